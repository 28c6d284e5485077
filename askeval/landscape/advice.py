"""Which algorithm to use, from measured runs on problems that the probe saw as the same kind."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from askeval.core.algorithm import Task
from askeval.core.noise import mean_and_error
from askeval.landscape.noise_estimation import Noise
from askeval.landscape.separability_classes import Separability
from askeval.landscape.walks import Ruggedness

RUNS = Path(__file__).with_name("evidence.csv")
"""Written by `python -m benchmarks.landscape evidence`."""
BUDGET = 1000
"""Evaluations per variable of each of those runs. One that misses counts twice this."""
DEFAULT = "auto"
MARGIN = 1.2
"""Another algorithm must beat the default by this much, since the default also adapts."""
LEAST_PROBLEMS = 8
COARSE = 1e-6
"""Relative noise or rounding past which runs on exact functions are no guide."""


class BenchmarkRun(NamedTuple):
    problem: str
    dim: int
    separability: str
    ruggedness: str
    algorithm: str
    options: str
    """As JSON."""
    evaluations: int
    """Until the error was below 1e-6; 0 if it never was."""

    @property
    def cost(self) -> float:
        return self.evaluations / self.dim or 2 * BUDGET


class Record(NamedTuple):
    """How an algorithm did on the problems of one kind."""

    algorithm: str
    options: dict[str, Any]
    solved: int
    problems: int
    cost: float
    """The geometric mean of the evaluations per variable."""
    lead: float
    """The default's cost over this one's, less a standard error: a few lucky runs are no lead."""

    @property
    def label(self) -> str:
        return " ".join([self.algorithm, *(f"{k}={v}" for k, v in self.options.items())])


@dataclass(frozen=True)
class Advice:
    algorithm: str
    options: dict[str, Any]
    noisy: bool
    kind: str
    """The kind of problem that `evidence` is from, in words."""
    evidence: list[Record]
    """Every candidate, the cheapest first."""
    caveat: str
    """Why the evidence does not decide, if it does not."""

    @property
    def keywords(self) -> dict[str, Any]:
        """For `askeval.minimize` and `Optimizer`."""
        return {"algorithm": self.algorithm, **self.options, "noisy": self.noisy}

    @property
    def toml(self) -> str:
        """Lines for study.toml, above its first [table]."""
        options = "".join(f", {key} = {json.dumps(value)}" for key, value in self.options.items())
        name = json.dumps(self.algorithm)
        value = f"{{ name = {name}{options} }}" if options else name
        return f"algorithm = {value}" + "\nnoisy = true" * self.noisy

    @property
    def reason(self) -> str:
        if self.caveat:
            return f"The default, {DEFAULT}, is advised: {self.caveat}."
        chosen = next(each for each in self.evidence if each[:2] == (self.algorithm, self.options))
        others = "; ".join(
            f"{each.label} solved {each.solved} and needed {each.cost:.0f}"
            for each in [each for each in self.evidence if each is not chosen][:3]
        )
        return (
            f"On {chosen.problems} {self.kind}, {chosen.label} solved {chosen.solved} and"
            f" typically needed {chosen.cost:.0f} evaluations per variable."
            f" Of the others, {others}."
        ) + " None is clearly ahead." * (chosen is not self.evidence[0])

    def __str__(self) -> str:
        return f"Advice: {self.reason}\nFor study.toml, above its first [table]:\n\n{self.toml}"


@cache
def shipped_runs() -> list[BenchmarkRun]:
    with RUNS.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [BenchmarkRun(p, int(n), s, r, a, o, int(count)) for p, n, s, r, a, o, count in rows]


def features(separability: Separability, ruggedness: Ruggedness) -> tuple[str, str]:
    return separability.kind, {True: "rugged", False: "smooth", None: "unknown"}[ruggedness.rugged]


def records(runs: Sequence[BenchmarkRun]) -> list[Record]:
    by_candidate = defaultdict(list)
    for run in runs:
        by_candidate[run.algorithm, run.options].append(run)
    default = {run.problem: run.cost for run in runs if run.algorithm == DEFAULT}
    found = []
    for (algorithm, options), own in by_candidate.items():
        solved = sum(run.evaluations > 0 for run in own)
        cost = geometric_mean(run.cost for run in own)
        gain, error = mean_and_error(np.log([default[run.problem] / run.cost for run in own]))
        lead = math.exp(gain - error)
        found.append(Record(algorithm, json.loads(options), solved, len(own), cost, lead))
    return sorted(found, key=lambda record: record.cost)


def evidence_for(separability: str, ruggedness: str) -> tuple[str, list[Record]]:
    """A feature is left out if it is unknown, or if too few problems would be left."""
    runs, words = shipped_runs(), []
    for column, value in (("separability", separability), ("ruggedness", ruggedness)):
        alike = [run for run in runs if getattr(run, column) == value]
        if value != "unknown" and len({run.problem for run in alike}) >= LEAST_PROBLEMS:
            runs = alike
            words.append(value)
    kind = f"{', '.join(words)} test problems" if words else "test problems of all kinds"
    return kind, records(runs)


def advise(task: Task, separability: Separability, ruggedness: Ruggedness, noise: Noise) -> Advice:
    kind, evidence = evidence_for(*features(separability, ruggedness))
    chosen = next(each for each in evidence if each.algorithm == DEFAULT)
    caveat = _caveat(task, noise)
    if not caveat and evidence[0].lead > MARGIN:
        chosen = evidence[0]
    return Advice(chosen.algorithm, chosen.options, noise.kind == "random", kind, evidence, caveat)


def _caveat(task: Task, noise: Noise) -> str:
    largest = max(run.dim for run in shipped_runs())
    lacking = {
        "several objectives": task.objectives > 1,
        "constraints": task.constraints > 0,
        "whole numbers or choices": task.levels.any(),
        "noise": noise.kind == "random" or noise.relative > COARSE,
        "so few digits": noise.digits is not None and 10.0**-noise.digits > COARSE,
        f"more than {largest} variables": task.dimension > 2 * largest,
    }
    found = " or ".join(what for what, applies in lacking.items() if applies)
    return found and f"the measured runs include no problem with {found}"
