"""The rounds that it takes to close shares of the gap from a typical design to the best."""

import contextlib
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.evaluations.cases import Finished
from benchmarks.evaluations.counts import mean_ratio
from benchmarks.few_runs import development, held_out
from benchmarks.fronts.measure import feasible_goals

SPLITS = {"development": development.PROBLEMS, "held-out": held_out.PROBLEMS}
PROBLEMS = development.PROBLEMS | held_out.PROBLEMS
SEEDS = range(1, 11)
TARGETS = np.geomspace(0.3, 1e-4, 21)
"""The shares of the gap that are left."""
STORED = Path(__file__).parent / "counts"
REFERENCES = STORED / "references.json"


def rounds_of(name, workers):
    return 20 * len(PROBLEMS[name].parameters) if workers == 1 else 20


def designs(problem, unit):
    """The designs at points of the unit cube."""
    columns = [
        np.take(each, (t * len(each)).astype(int), mode="clip")
        if isinstance(each, list)
        else each[0] + t * (each[1] - each[0])
        for each, t in zip(problem.parameters, np.atleast_2d(unit).clip(0, 1).T, strict=True)
    ]
    return np.column_stack(columns)


@cache
def references():
    return json.loads(REFERENCES.read_text())


def hits(solve, name, seed, workers=1):
    """The round that first reached each target. A round is one call of the problem."""
    problem, rounds = PROBLEMS[name], rounds_of(name, workers)
    best, typical = references()[name]
    targets, leaders = best + TARGETS * (typical - best), [np.inf]

    def metered(*columns):
        if len(columns[0]) > workers:
            raise ValueError(f"{len(columns[0])} runs in a round of {workers}")
        outputs = problem(np.column_stack(columns))
        leaders.append(feasible_goals(outputs, 1).min(initial=leaders[-1]))
        if len(leaders) > rounds or leaders[-1] <= targets[-1]:
            raise Finished
        return outputs.T

    with contextlib.suppress(Finished):
        solve(replace(problem, function=metered), rounds * workers, seed, workers)
    return [int(np.argmax(leaders <= target)) for target in targets if leaders[-1] <= target]


def table(runs, cases, workers):
    """Rounds by case and target, and whether each was reached. A miss counts twice the budget."""
    misses = [2 * rounds_of(case.partition("/")[0], workers) for case in cases]
    rows = [
        (runs[c] + [miss] * len(TARGETS))[: len(TARGETS)]
        for c, miss in zip(cases, misses, strict=True)
    ]
    return np.array(rows), np.array(rows) < np.array(misses)[:, None]


def speed_up(ours, theirs, cases, workers):
    """The geometric mean of their rounds over ours, on the targets that either reached."""
    (ours, we_did), (theirs, they_did) = (table(runs, cases, workers) for runs in (ours, theirs))
    return mean_ratio(ours, theirs, we_did | they_did)
