"""The best result so far, and the Pareto front."""

from dataclasses import dataclass

import numpy as np

from askeval.core.arrays import Floats, Rows, from_rows, to_rows
from askeval.core.goals import WORST_FEASIBLE, Goals
from askeval.core.space import Params, Space
from askeval.core.state import Stateful


@dataclass(frozen=True, eq=False)
class Solution:
    """An evaluated point, with its outputs as they were told."""

    id: int
    x: Floats
    params: Params
    objectives: dict[str, float]
    constraints: dict[str, float]
    feasible: bool

    @property
    def value(self) -> float:
        """The objective; with several, the first."""
        return next(iter(self.objectives.values()))

    @property
    def values(self) -> Floats:
        return np.array(list(self.objectives.values()))


Entry = tuple[int, bytes, bytes]
"""A trial's id, x and outputs."""


class Leaders(Stateful):
    """Of equal results the lowest id leads, so the order of telling makes no difference."""

    def __init__(self, space: Space, goals: Goals) -> None:
        self._space = space
        self._goals = goals
        self.fitness = np.inf
        self._best: Entry | None = None
        self._candidates: list[Entry] = []
        self._pruned = 0  # how many candidates there were after the last pruning

    def consider(self, ids: list[int], x: Rows, outputs: Floats, fitness: list[float]) -> None:
        """`ids` must be in ascending order."""
        if (lowest := min(fitness)) <= self.fitness:
            row = fitness.index(lowest)
            if lowest < self.fitness or (self._best and ids[row] < self._best[0]):
                self.fitness, self._best = lowest, (ids[row], bytes(x[row]), outputs[row].tobytes())
        if len(self._goals.objectives) > 1:
            rows = zip(ids, map(bytes, x), to_rows(outputs), fitness, strict=True)
            self._candidates += [row[:3] for row in rows if row[3] <= WORST_FEASIBLE]
            if len(self._candidates) > 2 * self._pruned + 1000:
                self._prune()

    @property
    def best(self) -> Solution | None:
        return self._solutions([self._best])[0] if self._best else None

    @property
    def front(self) -> list[Solution]:
        """The feasible results that no other dominates; without any, the best."""
        return sorted(self._solutions(self._leading()), key=lambda solution: solution.value)

    @property
    def ids(self) -> list[int]:
        """The ids of the front, in ascending order."""
        return [entry[0] for entry in self._leading()]

    def _leading(self) -> list[Entry]:
        self._prune()
        return self._candidates or ([self._best] if self._best else [])

    def _prune(self) -> None:
        if len(self._candidates) == self._pruned:
            return
        from moocore import is_nondominated

        entries = sorted(self._candidates)
        signs = self._goals.signs
        values = from_rows([entry[2] for entry in entries])[:, : len(signs)] * signs
        _, firsts = np.unique(values, axis=0, return_index=True)
        firsts.sort()
        self._candidates = [entries[row] for row in firsts[is_nondominated(values[firsts])]]
        self._pruned = len(self._candidates)

    def _solutions(self, entries: list[Entry]) -> list[Solution]:
        if not entries:
            return []
        ids, x_rows, output_rows = zip(*entries, strict=True)
        x, feasible = from_rows(x_rows), self.fitness <= WORST_FEASIBLE
        rows = zip(ids, x, self._space.params(x), from_rows(output_rows).tolist(), strict=True)
        return [
            Solution(id, point, params, *self._goals.by_name(outputs), feasible)
            for id, point, params, outputs in rows
        ]
