"""What the runs so far have shown, in the form that the models take."""

import numpy as np

from askeval.algorithms.modelled.gp.scales import Neighbourhood, Scales
from askeval.algorithms.modelled.gp.tuning import GP, SINGLE
from askeval.algorithms.pareto import fronts
from askeval.core.algorithm import Task
from askeval.core.arrays import Bools, Floats, Ints
from askeval.models.gaussian_process import far_apart

LARGEST = 1e100
"""Values are cut off here, so that their squares are numbers."""


class Observations:
    """The results, best first, and the outputs that are to be modelled.

    Those are the measured ones: a goal or constraint that is an expression is worked out from them.
    With a `shape`, only the best result's neighbours are kept. Without, of results that are less
    than `apart` from each other only the first is kept.
    """

    def __init__(
        self, task: Task, shape: Floats | None = None, apart: float = 0.0, reach: float = 1.0
    ) -> None:
        self._task, results = task, task.history.results()
        self.count, self.run = len(results), results.x
        """Of all the results, also those that are left out."""
        results = results[np.abs(results.x - 0.5).max(axis=1) <= 0.5 + GP.farthest]
        inside = np.abs(results.x - 0.5).max(axis=1) <= 0.5 + 1e-9
        ranks = np.full(len(results), len(results))
        ranks[inside] = fronts(results[inside])
        order = ranks.argsort(kind="stable")
        if shape is not None and len(order):
            offsets = np.linalg.solve(shape, (results.x[order] - results.x[order[0]]).T)
            nearest = np.linalg.norm(offsets, axis=0).argsort(kind="stable")
            order = order[np.sort(nearest[: SINGLE.neighbours.at(task.dimension)])]
        elif apart and len(order):
            rows = far_apart(results.x[order], task.space.categorical, GP.most_points, apart)
            order = order[np.sort(rows)]
        results, self.inside, self.leading = results[order], inside[order], ranks[order] == 0
        self.x, self.scores = results.x, results.scores[:, 1:].clip(-LARGEST, LARGEST)
        self.valid = results.fitness < np.inf
        self.scales: Scales | Neighbourhood
        if shape is not None and len(order):
            self.scales = Neighbourhood(shape, self.x, reach)
        else:
            self.scales = Scales(task.space, self.x)

        self._condensed = len(task.goals.measured) > GP.most_outputs
        if self._condensed:
            goals, excess = np.hsplit(self.scores, [task.objectives])
            self.scores = np.c_[goals, excess.max(axis=1, initial=-1.0)]
            self.outputs = self.scores
        else:
            assert results.runs is not None
            self.outputs = task.history.measured(results.runs).clip(-LARGEST, LARGEST)
        for column in self.outputs.T:
            self.valid &= self.leading | (np.abs(column) < _least_penalty(column[self.valid]))

    def scores_of(self, unit: Floats, outputs: Floats) -> Floats:
        """The goals and excesses, by point and sample, if the outputs were these."""
        goals, (count, samples, width) = self._task.goals, outputs.shape
        if self._condensed:
            known = np.flatnonzero(goals.known[: self._task.objectives])
            if len(known):
                outputs[:, :, known] = np.nan_to_num(
                    self._task.foreseen(unit)[:, None, known], nan=LARGEST
                )
            return outputs
        x = self._task.space.decode(unit).repeat(samples, axis=0)
        scores = goals.scores(goals.values(x, outputs.reshape(-1, width)))[:, 1:]
        return scores.clip(-LARGEST, LARGEST).reshape(count, samples, -1)

    def telling(self, among: Bools, most: int) -> Ints:
        """Rows that are far apart: two thirds from the best results, and the rest from all."""
        rows = np.flatnonzero(among)
        if len(rows) <= most:
            return rows
        best, categorical = rows[:most], self._task.space.categorical
        best = best[far_apart(self.x[best], categorical, 2 * most // 3)]
        rest = np.setdiff1d(rows, best)
        return np.append(best, rest[far_apart(self.x[rest], categorical, most // 3)])


def _least_penalty(values: Floats) -> float:
    """Simulators mark a failure with a number such as 1e30, which would be all a model sees."""
    sizes = np.unique(np.abs(values[values != 0]))
    first = max(GP.fewest_results, len(sizes) - 2)
    jumps = np.flatnonzero(sizes[first:] > GP.penalty_ratio * sizes[first - 1 : -1])
    return float(sizes[first + jumps[0]]) if len(jumps) else np.inf
