"""The runs of a fit that tell about its best one, and the coordinates in which they do."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from askeval.core.arrays import Bools, Floats, Ints
from askeval.core.best import Solution
from askeval.core.errors import NotFoundError
from askeval.core.history import History
from askeval.core.outcome import RESIDUALS

MOST_RUNS = 2000
"""Only so many are used: those nearest the best."""
Read = Callable[[Ints], Floats]
"""An output of some of the runs, a row for each; of NaN where one lacks it."""
ReadTrials = Callable[[list[int]], Floats]
"""Likewise, by the trials' ids."""


class FitRuns:
    """The runs with residuals and the best one's choices, best first. The axes are the ranges."""

    def __init__(self, history: History, best: Solution) -> None:
        self._history, space, runs = history, history.space, history.runs
        self.chosen: Bools = np.array([bool(each.choices) for each in space.parameters.values()])
        self._axes = np.flatnonzero(~self.chosen[space.free])
        self.columns = space.free[self._axes]
        """Of `x`, for each axis."""
        self.stepped: Bools = space.levels[self._axes] > 0
        slopes, offsets = space.priors()
        self.priors = slopes[:, self._axes], offsets

        unit = space.locate(runs.x)[:, self._axes]
        alike = (runs.x == best.x)[:, self.chosen].all(axis=1) & np.isfinite(unit).all(axis=1)
        rows = np.flatnonzero(alike & (runs.scores[:, 0] < np.inf))
        distances = np.linalg.norm(unit[rows] - unit[runs.ids == best.id], axis=1)
        rows = rows[distances.argsort(kind="stable")[: MOST_RUNS + len(self._axes)]]
        history.prefetch(runs.ids[rows].tolist())
        kept = (history.vectors(id).get(RESIDUALS, np.nan) for id in runs.ids[rows].tolist())
        rows = rows[[bool(np.isfinite(each).all()) for each in kept]]
        if not len(runs.eligible(rows)):
            raise NotFoundError("no run has residuals yet")
        stray = np.isin(runs.ids[rows], runs.out_of_bounds)
        rows = rows[np.lexsort((runs.scores[rows, 0], runs.ids[rows] != best.id, stray))]
        self.ids: list[int] = runs.ids[rows].tolist()
        self.unit, self._x, self._measured = unit[rows], runs.x[rows], runs.measured[rows]

    def decode(self, unit: Floats, rounded: bool = False) -> Floats:
        """As rows of `x`, within the bounds."""
        space, x = self._history.space, np.tile(self._x[0], (len(unit), 1))
        whole = space.encode(x)
        whole[:, self._axes] = unit.clip(0.0, 1.0)
        x[:, self.columns] = space.decode(whole, rounded)[:, self.columns]
        return x

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """A column for each of the best run's outputs that is one number."""
        history = self._history
        held = history.store.numbers() if history.store else history.extras
        extras = {
            name: np.array([np.mean(held.get(id, {}).get(name, np.nan)) for id in self.ids])
            for name, value in held.get(self.ids[0], {}).items()
            if not isinstance(value, np.ndarray)
        }
        named = extras | history.goals.named(self._x, self._measured)
        return {name: column for name, column in named.items() if np.isfinite(column[0])}

    def by_row(self, read: ReadTrials) -> Read:
        return lambda rows: read([self.ids[row] for row in rows.tolist()])

    def vectors(self, name: str) -> Read:
        width = len(self._history.vector(self.ids[0], name))

        def read(rows: Ints) -> Floats:
            table = np.full((len(rows), width), np.nan)
            for at, row in enumerate(rows.tolist()):
                if len(vector := self._history.vectors(self.ids[row]).get(name, ())) == width:
                    table[at] = vector
            return table

        return read
