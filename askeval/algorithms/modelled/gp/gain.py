"""What a run is worth: the hypervolume that it is expected to add (Emmerich et al. 2006).

With one goal that is the expected improvement. The expectation is over samples of the outputs,
and a sample that breaks a constraint adds nothing.
"""

import numpy as np
from moocore import is_nondominated
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from askeval.algorithms.modelled.gp.observations import Observations
from askeval.algorithms.modelled.gp.surrogate import OutputModels
from askeval.algorithms.modelled.gp.tuning import GP
from askeval.core.algorithm import Task
from askeval.core.arrays import Floats
from askeval.models.box_cox import TIE
from askeval.models.hypervolume import Gaps


class ExpectedGain:
    def __init__(
        self,
        task: Task,
        seen: Observations,
        surrogate: OutputModels,
        rng: np.random.Generator,
        samples: int = GP.samples,
    ) -> None:
        self._surrogate, self._goals = surrogate, task.objectives
        self._visited = seen.x[seen.valid]
        strata = rng.random((samples, seen.outputs.shape[1])).argsort(axis=0)
        self._normals = ndtri((strata + 0.5) / samples)

        # With noise, the front is that of the model: the results' own holds the luckiest.
        scores = surrogate.expected(self._visited) if task.noisy else seen.scores[seen.valid]
        goals, excess = np.hsplit(scores, [self._goals])
        self._excess_units = _or_one(excess.std(axis=0))
        front = self._front_of(scores[seen.inside[seen.valid]])
        few = goals[: max(self._goals + 1, len(goals) // 4)]
        span = front if len(front) > self._goals else np.vstack([front, few])
        self._best, extent = span.min(axis=0), np.ptp(span, axis=0)
        self.extent = np.where(extent > 0, extent, _or_one(goals.std(axis=0)))

        # A least value that several designs share is mostly a limit, such as no overflow.
        least = goals.min(axis=0)
        shared = (goals <= least + TIE * np.ptp(goals, axis=0)).sum(axis=0) > 1
        self._floor = np.where(shared, least, -np.inf)
        self._set_front(front)

    def _front_of(self, scores: Floats) -> Floats:
        feasible = scores[(scores[:, self._goals :] <= 0).all(axis=1), : self._goals]
        if self._goals == 1 or not len(feasible):
            return np.sort(feasible, axis=0)[:1]
        return np.asarray(feasible[is_nondominated(feasible)])

    def _set_front(self, front: Floats) -> None:
        self._front = front
        self._gaps = Gaps(self._placed(front), np.full(self._goals, 1 + GP.margin))

    def _placed(self, goals: Floats) -> Floats:
        """The front spans 0 to 1, and all that is worse is squeezed into the margin beyond.

        So there is no reference point to guess: a new end of the front counts however far out.
        """
        placed = ((goals - self._best) / self.extent).clip(-GP.deepest, 1e4)
        beyond = np.maximum(placed - 1, 0.0)
        return np.asarray(placed - beyond**2 / (GP.margin + beyond))

    def await_results(self, unit: Floats) -> None:
        """Count on what these pending points are expected to give."""
        expected = self._front_of(self._surrogate.expected(unit))
        self._surrogate.believe(unit)
        self._set_front(self._front_of(np.vstack([self._front, expected])))

    def __call__(self, unit: Floats) -> Floats:
        """Where no sample gains, it is negative: minus how far the nearest one is from gaining."""
        scores = self._surrogate.sample(unit, self._normals)
        goals, excess = scores[..., : self._goals], scores[..., self._goals :]
        floor = np.minimum(self._floor, goals.max(axis=1, keepdims=True))  # unless all pass it
        placed = self._placed(np.maximum(goals, floor))
        violation = (np.maximum(excess, 0.0) / self._excess_units).sum(axis=2)
        gains = np.zeros(violation.shape)
        gains[violation == 0] = self._gaps.gains(placed[violation == 0])

        distance = cdist(unit, self._visited, "sqeuclidean").min(axis=1) / unit.shape[1]
        chance = self._surrogate.chance(unit)
        worth = gains.mean(axis=1) * chance**GP.caution * np.exp(-GP.locality * distance)
        if (idle := worth <= 0).any():
            behind = np.maximum(self._gaps.distances(placed[idle].min(axis=1)), 0.0)
            worth[idle] = chance[idle] - 1 - behind - violation[idle].min(axis=1)
        return np.asarray(worth)


def _or_one(units: Floats) -> Floats:
    return np.where(units > 0, units, 1.0)
