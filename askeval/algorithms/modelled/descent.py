"""A local search that steps to the optimum of models of the objective and the constraints.

It is a derivative-free trust-region method (Conn, Scheinberg and Vicente 2009, chapter 10): the
radius follows the ratio of a step's gain to its forecast, and after a poor step the results are
made well poised before the radius is blamed. Here the region is an ellipsoid that takes the shape
of the curvature, and the models are regressions, so rounding or noise does little harm.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import qr

from askeval.algorithms.modelled.evidence import limited, valid_results
from askeval.algorithms.modelled.local_model import Ellipsoid, LocalModel, known_equalities
from askeval.algorithms.modelled.merit import Merit
from askeval.algorithms.modelled.placing import cell_widths, permitted, placed
from askeval.algorithms.modelled.rounding import rounded_step
from askeval.algorithms.modelled.tuning import DESCENT, GRID, PORTFOLIO
from askeval.algorithms.modelled.worst_case import WorstCase
from askeval.core.algorithm import Algorithm, Options, Proposal, Results, Task
from askeval.core.arrays import Bools, Floats, Ints
from askeval.models.polynomial import Surrogate, points_wanted
from askeval.models.subproblem import ModelStep, Quadratics, best_step
from askeval.models.wall import Wall, separate


class Descent(Algorithm):
    """One descent from `start`, along the coordinates `free`.

    A step's notes are its forecast: the gain, the length, and the outputs before and after. Any
    other point has NaN.
    """

    eager = True
    state_version = 4

    def __init__(
        self, task: Task, rng: np.random.Generator, start: Floats, free: Ints, radius: float
    ) -> None:
        super().__init__(task, Options(), rng)
        self.free = free
        self.centre = placed(task, start[None], rng)[0]
        self.outputs: Floats | None = None
        """The objective and the excesses at the centre."""
        # The user's own starting point is evaluated by the optimizer.
        self.centre_wanted = start is not task.start or not permitted(task, start)
        self.cells = cell_widths(task, self.centre)
        self.radius = radius
        self.shape, self.inverse = np.eye(len(free)), np.eye(len(free))
        self.surrogate, self.case_surrogate = Surrogate(), Surrogate()
        self.merit = Merit(task.constraints)
        self.unvaried = self._independent_axes()
        self.fresh = True
        """There are results that no step has used."""
        self.aim = np.zeros(len(start))
        """The last step's offset."""
        self.beside = 0
        """How many points have been run beside that step."""
        self.last_was_poor = False
        self.streak = 0
        """Poor steps in a row."""
        self.poor_steps = self.pending = self.told = self.idle = 0
        self.gains: list[float] = []
        self.rival = math.inf
        """A value that it must be able to catch up with."""
        self.roughness = 0.0
        """A running mean of the model's error on its own data, as a share of their spread."""
        self.has_failed = self.walled = False
        """A run of its own has failed; its last step kept to the edge of such runs."""
        self.converged = self.stalled = False
        self.marks = [self.centre, self.centre]
        """The centre when the number of results last doubled, and the time before."""

    @property
    def stride(self) -> float:
        """How far it has come in the later half, or somewhat more, of its results."""
        return float(np.linalg.norm(self.centre - self.marks[0]))

    def _ellipsoid(self) -> Ellipsoid:
        return Ellipsoid(self.task, self.centre, self.free, self.radius * self.shape)

    def _independent_axes(self) -> list[int]:
        """Those to vary first, in reverse: all but one for each known equality."""
        tangents, axes = self._ellipsoid().tangents, self.free
        if tangents.shape[1] < len(axes):
            pivots: Any = qr(tangents.T, pivoting=True)[-1] if tangents.size else []
            axes = axes[pivots[: tangents.shape[1]]]
        return list(axes.tolist()[::-1])

    def use_known_slopes(self) -> None:
        """Vary no axis, if the results around the start determine the slopes already."""
        z, tangents = self._neighbours()[0], self._ellipsoid().tangents
        if len(z) > tangents.shape[1] > 0 and _least_known(z, tangents)[1] >= DESCENT.poised:
            self.unvaried = []

    def propose(self) -> Proposal:
        x, forecast = self._next_point()
        if x is None:
            return np.empty((0, len(self.centre)))
        self.pending += 1
        blank = np.full(4 + 2 * self.task.constraints, np.nan)
        return x[None], (blank if forecast is None else forecast)[None]

    def _next_point(self) -> tuple[Floats | None, Floats | None]:
        if self.centre_wanted:
            self.centre_wanted = False
            return self.centre, None
        if self.unvaried:
            return self._vary(self.unvaried.pop()), None
        cells = self._leave_settled_axes()
        tangents = (ellipsoid := self._ellipsoid()).tangents
        if self.converged or not tangents.size:
            return None, None
        z, y = self._neighbours()
        if self.outputs is None or not self.fresh or len(z) <= tangents.shape[1]:
            return self._spare_point(tangents @ self.rng.standard_normal(tangents.shape[1])), None
        if self.last_was_poor:
            self.last_was_poor = False
            direction, spread = _least_known(z, tangents)
            if spread < DESCENT.poised and self.task.wanted == 1:  # in a batch, probes follow
                self.radius *= self._paced(DESCENT.shrink_unpoised)
                return self._probe(direction), None
            shrink = self._paced(DESCENT.shrink_poised)
            self.radius, z = shrink * self.radius, z / shrink
            ellipsoid = self._ellipsoid()
        if self._is_due_to_look_further():
            return self._probe(_least_known(z, tangents)[0], DESCENT.far_probe), None
        self.fresh = False
        return self._step(ellipsoid, z, y, cells)

    def _is_due_to_look_further(self) -> bool:
        """Steps alone come to lie along one line, and with many parameters it would then crawl."""
        n, count = len(self.free), self.told + self.pending
        return (
            n >= DESCENT.many and count > DESCENT.far_after.at(n) and not count % DESCENT.far_every
        )

    def _leave_settled_axes(self) -> Floats:
        """A value on a grid stays as it is once the region no longer reaches its neighbours.

        Gives the width of a cell along each axis that is left.
        """
        cells = self.cells[self.free]
        if not cells.any():
            return cells
        if (settled := self._ellipsoid().extents < cells / 2).all():
            self.converged = True
        elif (left := settled & (cells > GRID.much_finer * cells[~settled].min())).any():
            self.free, self.idle, cells = self.free[~left], 0, cells[~left]
            shadow: Any = np.linalg.qr(self.shape[~left].T).R.T  # of the ellipsoid
            self.shape, self.inverse = shadow, np.linalg.inv(shadow)
        return cells

    def _vary(self, axis: int) -> Floats:
        x: Floats = self.centre.copy()
        step = max(self.radius, self.cells[axis])
        room = step < x[axis] < 1 - step
        upwards = self.rng.random() < 0.5 if room else x[axis] < 0.5
        x[axis] += step if upwards else -step
        if not self.unvaried:  # the next step moves every coordinate as far
            self.radius *= math.sqrt(len(self.free))
        if permitted(self.task, x):
            return x
        return self._farther(x, (2 * self.centre - x).clip(0.0, 1.0))

    def _neighbours(self) -> tuple[Floats, Floats]:
        """The nearest valid results, in units of the trust region, and their outputs.

        If the objective is the worst of several cases, a column for each of those follows.
        """
        task, known = self.task, valid_results(self.task)
        offsets, outputs = known.x - self.centre, known.scores[:, 1:]
        if task.goals.worst_of and known.runs is not None:
            cases = task.goals.by_case(
                task.space.decode(known.x), task.history.measured(known.runs)
            )
            outputs = np.hstack([outputs, limited(cases)])
        if len(self.free) < len(self.centre):
            level = (np.abs(np.delete(offsets, self.free, axis=1)) < 1e-12).all(axis=1)
            offsets, outputs = offsets[level][:, self.free], outputs[level]
        z = offsets @ self.inverse.T / self.radius
        wanted = min(points_wanted(len(self.free)), DESCENT.most_points)
        rows = np.vecdot(z, z).argsort(kind="stable")[:wanted]
        return z[rows], outputs[rows]

    def _spare_point(self, direction: Floats) -> Floats:
        """For a worker that has no step to run: what the model will need if the step succeeds.

        Before that, a step that the region cut short is tried further.
        """
        aim = self.inverse @ self.aim[self.free] / self.radius
        if self.fresh or not (length := math.sqrt(aim @ aim)):
            return self._probe(direction)
        self.beside += 1
        if self.beside == 1 and length > DESCENT.cut_short:
            return self._farther(self._ellipsoid().point(DESCENT.growth * aim))
        return self._probe(direction, max(DESCENT.beside * length, DESCENT.least_beside), aim)

    def _probe(
        self, direction: Floats, length: float = DESCENT.probe, around: Floats | float = 0.0
    ) -> Floats:
        z = direction * (length / math.sqrt(direction @ direction))
        point, signs = self._ellipsoid().point, self.rng.permutation([-1.0, 1.0])
        return self._farther(*(point(around + sign * z) for sign in signs))

    def _farther(self, *sides: Floats) -> Floats:
        """The one that the bounds, grids and known constraints cut less."""
        points: list[Floats] = list(placed(self.task, np.array(sides), self.rng))
        return max(points, key=lambda x: np.abs(x - self.centre).sum().round(14))

    def _step(
        self, ellipsoid: Ellipsoid, z: Floats, y: Floats, cells: Floats
    ) -> tuple[Floats, Floats | None]:
        n, outputs = len(self.free), self.outputs
        assert outputs is not None
        y, cases = y[:, : len(outputs)], y[:, len(outputs) :]
        if self.task.goals.cases and np.abs(z[0]).max() < 1e-6:  # its guessed cases may be revised
            outputs = self.outputs = y[0].copy()
        if cases.size:
            y[:, 0] = cases[:, cases[0].argmax()]
        # An output such as a flood's volume is 0 wherever its limit is met, so it shows no slope.
        censored = (outputs[1:] == 0) & (y[:, 1:].min(axis=0) == 0) & ~self.task.goals.known[1:]
        y[:, 1:][:, censored] = 0.0
        wall = self._wall(censored) if self.has_failed or censored.any() else None
        self.walled = wall is not None
        model = LocalModel(self.surrogate, ellipsoid, z, y)
        _, gradients, hessians = model.taylor()
        models = Quadratics(np.append(0.0, outputs[1:] / model.scale[1:]), gradients, hessians)
        if cases.size:
            fit = self.case_surrogate.fit(z, cases, ellipsoid.axes)
            worst = WorstCase(fit, model.scale.item(0), models)
            steps = (
                self._solve(ellipsoid, each, model.scale, wall) for each in worst.smooth_problems()
            )
            step, aims = min(steps, key=lambda each: worst.merit(each[0].z))
        else:
            step, aims = self._solve(ellipsoid, models, model.scale, wall)
        x = rounded_step(ellipsoid, step.z, aims, cells, self.rng)
        taken = self.inverse @ (x - self.centre)[self.free] / self.radius
        change = models.change(taken)
        if cases.size:
            change[0] = worst.change(taken)
        self.merit.weigh(models.values, change, step, model.scale)
        change = model.forecast(outputs, change, x)
        gain = self.merit.gain(outputs, change)
        if len(z) > n + 1:
            self._reshape(step)
        self.roughness += (model.fit.noise - self.roughness) / DESCENT.memory.at(n)
        self._check_convergence(gain, outputs, model.scale.item(0) * bool(np.ptp(y[:, 0])))
        if not gain > 0 or not taken.any():
            self.radius *= GRID.shrink_no_gain if cells.all() else DESCENT.shrink_no_gain
            self.fresh = True
            return self._probe(_least_known(z, ellipsoid.tangents)[0]), None
        self.aim, self.beside = x - self.centre, 0
        length = self.radius * math.sqrt(taken @ taken)
        return x, np.concatenate([[gain, length], outputs, outputs + change])

    def _solve(
        self, ellipsoid: Ellipsoid, models: Quadratics, scale: Floats, wall: Wall | None
    ) -> tuple[ModelStep, Quadratics]:
        """The best step, and the models that it aims by: those with margins to the constraints."""
        axes, centre = ellipsoid.axes, self.centre[self.free]
        held = known_equalities(self.task)  # their tolerance is for rounding, not for gain
        aims = Quadratics(models.values.copy(), models.gradients, models.hessians)
        if wall:
            edge = wall.valid + DESCENT.wall_daring * (wall.failed - wall.valid)
            aims = aims.with_limits(wall.normal[None], np.array([edge]))
        limits = aims.values[: len(held)]  # further rows keep one case the worst, or to the wall
        limits[held] = 0.0
        step = best_step(aims, axes, centre)
        if step.multipliers.any():
            slopes = np.abs(models.gradients[1 : len(held)] @ self.inverse).sum(axis=1)
            margins = self.merit.margins(models, step, scale) + 1e-15 / self.radius * slopes
            limits += np.append(0.0, margins) * ~held
            step = best_step(aims, axes, centre, step)
        return step, aims

    def _wall(self, censored: Bools) -> Wall | None:
        """The edge of where runs fail or break a `censored` constraint, if a plane marks it."""
        latest = self.task.history.results(DESCENT.wall_memory.at(len(self.free)))
        z = (latest.x - self.centre)[:, self.free] @ self.inverse.T / self.radius
        rows = np.vecdot(z, z).argsort(kind="stable")[: DESCENT.wall_near.at(len(self.free))]
        z, failed = z[rows], latest.fitness[rows] == math.inf
        broken = (latest.excess[rows][:, censored] > 0).any(axis=1) & ~failed
        if failed.sum() < DESCENT.wall_failures and not broken.any():
            return None
        failed |= broken
        return separate(z[failed], np.vstack([0 * z[0], z[~failed]]))

    def _reshape(self, step: ModelStep) -> None:
        """A fitted curvature is noisier with more parameters. That of a formula is exact."""
        least, most = DESCENT.shape_rates
        fitted = min(max(DESCENT.shape_rate / len(self.free), least), most)
        rate = most if self.task.goals.known.any() else fitted
        directions, factors = step.stretches(rate)
        shape, inverse = self.shape @ directions * factors, (directions / factors).T @ self.inverse
        if np.abs(shape).max() * np.abs(inverse).max() < DESCENT.most_condition:
            self.shape, self.inverse = shape, inverse

    def _check_convergence(self, gain: float, outputs: Floats, spread: float) -> None:
        value, window = outputs.item(0), len(self.free) + 2
        self.gains = [*self.gains[1 - window :], gain]
        rounding = PORTFOLIO.precision * abs(value)
        least = max((value - self.rival) / DESCENT.catch_up / window, rounding)
        settled = len(self.gains) == window and max(self.gains) < least
        if (settled or spread <= 10 * rounding) and self.merit.has_been_feasible:
            self.finished = self.converged = True

    def update(self, results: Results) -> None:
        self.pending -= len(results)
        self._count(len(results))
        for x, scores, notes in zip(results.x, results.scores, results.notes, strict=True):
            (gain, length), (before, after) = notes[:2], notes[2:].reshape(2, -1)
            was_step = not math.isnan(gain)
            self.idle += 1
            if scores[0] == math.inf:
                # Without a wall the model will not change, so only a shorter step can do better.
                self.has_failed = True
                shorter = DESCENT.after_wall if self.walled else DESCENT.after_failure
                self.radius = min(self.radius, shorter * length) if was_step else self.radius
                self.finished |= self.outputs is None and not self.pending
                continue
            if was_step:
                self._resize(self.merit.gain(before, scores[1:] - before) / gain, length)
                self.merit.errors = np.abs(scores[1:] - after)[1:] * ~self.task.goals.known[1:]
            self._move_if_better(x, scores[1:])
        self.stalled = self.idle > DESCENT.patience.at(len(self.free)) + self.pending
        widest = self.radius * np.abs(self.shape).max()
        self.finished |= self.stalled or bool(widest < DESCENT.least_radius)

    def absorb(self, results: Results) -> None:
        for x, scores in zip(results.x, results.scores, strict=True):
            if scores[0] < math.inf and permitted(self.task, x):
                self.fresh, self.centre_wanted = True, False
                self._move_if_better(x, scores[1:])

    def _count(self, results: int) -> None:
        self.fresh, self.told = True, self.told + results
        if self.told.bit_length() > (self.told - results).bit_length():
            self.marks = [self.marks[1], self.centre]

    def _move_if_better(self, x: Floats, outputs: Floats) -> None:
        self.merit.has_been_feasible |= bool((outputs[1:] <= 0).all())
        if self.outputs is None or self.merit.gain(self.outputs, outputs - self.outputs) > 0:
            self.centre, self.outputs, self.idle = x.copy(), outputs.copy(), 0
            self.cells = cell_widths(self.task, x)

    def _paced(self, shrink: float) -> float:
        """With more parameters, a model takes more results to follow a region that shrinks."""
        return float(shrink ** min(1.0, DESCENT.paced_from / len(self.free)))

    def _resize(self, ratio: float, length: float) -> None:
        """The radius shrinks slowly: a small one sees a valley's ripples, and not its slope."""
        if ratio > DESCENT.good_ratio:
            radius = max(self._paced(DESCENT.shrink_good) * self.radius, DESCENT.growth * length)
        elif ratio > DESCENT.poor_ratio:
            radius = max(self._paced(DESCENT.shrink_other) * self.radius, length)
        else:
            radius = min(self.radius, DESCENT.after_poor * length)
            radius = max(self._paced(DESCENT.shrink_other) * self.radius, radius)
            radius *= self._paced(DESCENT.shrink_streak ** min(self.streak, DESCENT.longest_streak))
            self.last_was_poor = True
            self.poor_steps += 1
        self.streak = 0 if ratio > DESCENT.poor_ratio else self.streak + 1
        most = DESCENT.most_radius * math.sqrt(len(self.free)) / np.abs(self.shape).max()
        self.radius = float(min(radius, most))

    def describe(self) -> str:
        return "descending on a model of the nearest results"


def _least_known(z: Floats, tangents: Floats) -> tuple[Floats, float]:
    """The direction in which near results say least about the slope, and their spread along it."""
    weighted = z @ tangents / (1 + np.vecdot(z, z) ** 1.5 / 8)[:, None]
    spreads, directions = np.linalg.eigh(weighted.T @ weighted)
    return tangents @ directions[:, 0], math.sqrt(max(spreads[0], 0.0))
