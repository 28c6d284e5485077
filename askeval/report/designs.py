"""What is known of each design of a study with cases, from those of its cases that have run."""

import math
from typing import NamedTuple

import numpy as np

from askeval.core.designs import Design
from askeval.core.goals import RAN, Goals
from askeval.core.history import History
from askeval.core.parameters import member

_EXTREMES = {"max": max, "min": min}


class DesignSoFar(NamedTuple):
    runs: list[int]
    """The id of each case's run."""
    partial: bool
    """Some cases have not run, and none has failed."""
    feasible: bool | None
    """None while the cases that have not run may decide it."""
    outputs: dict[str, float]
    """The goals and expressions that need no further case."""
    provisional: dict[str, float]
    """Each other maximum or minimum over the cases, taken over those that have run."""


def designs_by_run(history: History) -> dict[int, DesignSoFar]:
    runs, goals, designs = history.runs, history.goals.design, dict[int, Design]()
    ids = runs.ids.tolist()
    for id, key, x, measured in zip(ids, runs.keys, runs.x, runs.measured, strict=True):
        designs[key] = designs.get(key) or Design.new(x, key, goals)
        designs[key].enter(id, history.cases[id], measured, goals)
    inside = dict(zip(runs.keys, history.space.contains(runs.x).tolist(), strict=True))
    known = {key: _so_far(design, goals, inside[key]) for key, design in designs.items()}
    return {id: known[key] for id, key in zip(ids, runs.keys, strict=True)}


def _so_far(design: Design, goals: Goals, inside: bool) -> DesignSoFar:
    columns = zip(goals.measured, design.measured.reshape(-1, 1), strict=True)
    found = goals.formulas.evaluate(design.x, {k: v for k, v in columns if np.isfinite(v[0])})

    def value(name: str) -> float:
        return float(found[name][0]) if name in found else math.nan

    names = [name for name in [*goals.names, *goals.derived] if not name.startswith(RAN)]
    outputs = {name: value(name) for name in names if math.isfinite(value(name))}
    provisional = {}
    for name, kind in goals.formulas.over_cases.items():
        seen = [v for case in goals.cases if math.isfinite(v := value(member(name, case)))]
        if seen and kind in _EXTREMES and name not in outputs:
            provisional[name] = _EXTREMES[kind](seen)
    feasible = inside and design.feasible(goals)
    return DesignSoFar(list(design.runs.values()), not design.ended, feasible, outputs, provisional)
