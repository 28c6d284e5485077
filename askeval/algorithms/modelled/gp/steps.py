"""Single points from a Gaussian process, for a portfolio in which other searches run too."""

import math
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from askeval.algorithms.modelled.gp.candidates import Candidates
from askeval.algorithms.modelled.gp.gain import ExpectedGain
from askeval.algorithms.modelled.gp.observations import Observations
from askeval.algorithms.modelled.gp.surrogate import Hyperparameters, OutputModels
from askeval.algorithms.modelled.gp.tuning import GP, SINGLE
from askeval.core.algorithm import Algorithm, Proposal, Results
from askeval.core.arrays import Floats


class GaussianSteps(Algorithm):
    """The point of greatest expected improvement, by a model of the whole box.

    With a `shape`, it is by a model of the best result's neighbours, and among them: the search
    step of Acerbi and Ma 2017.
    """

    eager = True
    state_version = 3

    def reset(self) -> None:
        self.shape: Floats | None = None
        self.reach = 1.0
        """The share of the neighbourhood's radius within which it steps."""
        self.beside: list[Floats] = []
        """The points that are about to be run with its next one."""
        self.hyperparameters: dict[int, Hyperparameters] = {}
        self.negligible = 0.0
        """If it expects less gain, a local model rests, and the other tries an empty place."""
        self.hope = math.inf
        """The gain that it expected of its last point."""
        self.pending = 0

    def propose(self) -> Proposal:
        point = self._next_point()
        self.pending += len(point)
        return point

    def _next_point(self) -> Floats:
        task, rng, n = self.task, self.rng, self.task.dimension
        seen = Observations(task, self.shape, SINGLE.apart, self.reach)
        if seen.valid.sum() < GP.fewest_results:
            widths = np.where(task.space.categorical, 1.0, SINGLE.opening_width)
            centre = np.where(task.space.categorical, 0.5, seen.x[0] if seen.valid.any() else 0.5)
            return np.asarray((centre + rng.uniform(-0.5, 0.5, (1, n)) * widths).clip(0.0, 1.0))
        pending = np.vstack([task.history.pending, *self.beside])
        local = self.shape is not None
        additive = not local and n > 1 and not task.space.categorical.any()
        surrogate = OutputModels(
            task, seen, self.hyperparameters, rng, afresh=True, relative=True, additive=additive
        )
        gain = ExpectedGain(task, seen, surrogate, rng, SINGLE.samples)
        if len(near := pending[seen.scales.covers(pending)][-GP.most_believed :]):
            gain.await_results(near)
        candidates = Candidates(task, seen, pending, rng)
        tried = np.vstack([seen.run, pending])
        afar = partial(_afar, gain=gain, tried=tried, best=seen.x[0])
        points, worth = candidates.search(gain if local else afar, effort=SINGLE.effort)
        self.hope = float(worth.max(initial=0.0) * gain.extent[0])
        if self.pending or self.hope >= self.negligible:
            return points[:1]
        if local:
            return points[:0]
        room = partial(_room, tried=tried, surrogate=surrogate)
        return candidates.search(room, effort=GP.later_effort)[0][:1]

    def update(self, results: Results) -> None:
        self.pending -= len(results)

    def describe(self) -> str:
        if self.shape is None:
            return "looking for a better basin with a Gaussian process"
        return "refining the best result with a Gaussian process"


def _afar(unit: Floats, gain: ExpectedGain, tried: Floats, best: Floats) -> Floats:
    """Short steps are the business of the local searches.

    A model is least sure on the faces, yet a run there shows only half as much. So they count less,
    unless the best result is near them too.
    """
    depths = (np.abs(unit - 0.5) - (0.5 - SINGLE.margin)).clip(0.0) / SINGLE.margin
    moves = (np.abs(unit - best) / SINGLE.far).clip(max=1.0)
    share, worth = np.exp(-SINGLE.face_cost * np.vecdot(depths, moves)), gain(unit)
    short = cdist(unit, tried).min(axis=1) < SINGLE.least_step * unit.shape[1] ** 0.5
    return np.where(short, -1e9, np.where(worth > 0, worth * share, worth + share - 1))


def _room(unit: Floats, tried: Floats, surrogate: OutputModels) -> Floats:
    """Where a model expects no gain, it may be wrong: most of all, far from every run."""
    inner = unit.clip(SINGLE.margin, 1 - SINGLE.margin)
    room = cdist(inner, tried).min(axis=1) * np.exp(-np.abs(unit - inner).sum(axis=1))
    infeasible = (surrogate.expected(unit)[:, 1:] > 0).any(axis=1)
    return np.asarray(room * surrogate.chance(unit) * np.where(infeasible, SINGLE.infeasible, 1.0))
