"""What the runs of a fit say about the surroundings of one of them: where to step, and to probe."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, norm, orth

from askeval.algorithms.modelled.fit_tuning import STEP
from askeval.core.algorithm import Results, Task
from askeval.core.arrays import Floats
from askeval.models.gauss_newton import Anchor, SumOfSquares
from askeval.models.grouped_residuals import residual_model
from askeval.models.residuals import neighbours
from askeval.models.wall import Wall, separate

DIFFERENCE = 1e-7
HUGE = 1e30
"""Its square can still be squared."""


Misfit = tuple[float, float]
"""A result's violation, and the length of its residuals with the priors'."""


def misfit(task: Task, result: Results) -> Misfit:
    """Both are infinite for a failure, and for a run whose residuals are no longer kept."""
    if not len(result) or result.fitness[0] == math.inf or result.runs is None:
        return math.inf, math.inf
    slopes, offsets = task.space.priors()
    residuals = np.append(task.history.residuals(result.runs), slopes @ result.x[0] + offsets)
    if not np.isfinite(residuals).all():
        return math.inf, math.inf
    return float(result.excess.clip(0.0, HUGE).sum()), float(norm(residuals))


def cells(task: Task) -> Floats:
    """The distance between each coordinate's values, or 0 for a real one."""
    return np.divide(1.0, task.levels, out=np.zeros(task.dimension), where=task.levels > 0)


class UncertainSlope(NamedTuple):
    direction: Floats
    curvature: float
    """Of the expected sum along it."""
    gain: float
    """What a step is expected to gain once that slope is known."""


class FitModel:
    """The first of the `valid` runs is the centre, and offsets are from it. Nothing is saved.

    Residuals, the priors' included, are in multiples of `unit`, which keeps them from overflowing.
    """

    def __init__(self, task: Task, valid: Results, failed: Floats, shape: Floats | None) -> None:
        self.task, self.centre = task, valid.x[0]
        near = valid[neighbours(valid.x - self.centre)]
        assert near.runs is not None
        table = task.history.residuals(near.runs)
        slopes, offsets = task.space.priors()
        priors = slopes @ self.centre + offsets
        self.unit = float(np.abs(np.append(table[0], priors)).max()) or 1.0
        if not (
            usable := np.maximum(table.max(axis=1), -table.min(axis=1)) / HUGE < self.unit
        ).all():
            near, table = near[usable], table[usable]
        table /= self.unit
        self.offsets = near.x - self.centre
        self.process = residual_model(self.offsets, table, shape)
        self._priors = priors / self.unit, slopes / self.unit
        self._sums = np.vecdot(table, table)
        self._sums += np.sum(((priors + self.offsets @ slopes.T) / self.unit) ** 2, axis=1)
        self.known = task.goals.known[1:]
        self._excess = near.excess.clip(-HUGE, HUGE)
        self.violation = float(self._excess[0].clip(0.0).sum())
        self._covariance = self.process.slope_covariance(0 * self.centre)
        self.sum = self.sum_at(0 * self.centre)
        self._credence = np.ones(1)
        self.wall = self._wall(failed - self.centre)

    def _wall(self, failed: Floats) -> Wall | None:
        """From as many of the nearest failures as a plane can part from the nearest valid runs."""
        valid = self.offsets[: 3 * len(self.centre) + 5]
        failed = failed[np.vecdot(failed, failed).argsort(kind="stable")]
        while len(failed):
            if wall := separate(failed, valid):
                return wall
            failed = failed[: len(failed) // 2]
        return None

    def residuals(self, offset: Floats) -> tuple[Floats, Floats]:
        (values, jacobian), (priors, slopes) = self.process.at(offset), self._priors
        return np.append(values, priors + slopes @ offset), np.vstack([jacobian, slopes])

    def sum_at(self, offset: Floats) -> float:
        return float(np.sum(self.residuals(offset)[0] ** 2))

    def excesses(self, offset: Floats) -> tuple[Floats, Floats]:
        """And their gradients. Those that need a run are modelled, and the others are exact."""
        if not self._excess.size:
            return np.empty(0), np.empty((0, len(offset)))
        weights, gradients = self.process.weights(offset)
        changes = (self._excess - self._excess[0]).T
        values, normals = self._excess[0] + changes @ weights, changes @ gradients
        if self.known.any():
            x = (self.centre + offset).clip(0.0, 1.0)
            steps = np.where(x > 0.5, -DIFFERENCE, DIFFERENCE)
            rows = self.task.foreseen(np.vstack([x, x + np.diag(steps)]))[:, 1:][:, self.known]
            rows = np.nan_to_num(rows, nan=HUGE).clip(-HUGE, HUGE)
            values[self.known], normals[self.known] = rows[0], (rows[1:] - rows[0]).T / steps
        return values, normals

    def weigh_for(self, offset: Floats) -> None:
        """From now on, steps count most on the residuals that are best known there."""
        self._credence = np.append(self.process.credence(offset), np.ones(len(self._priors[0])))

    def _weighed(self, offset: Floats) -> tuple[Floats, Floats]:
        values, jacobian = self.residuals(offset)
        return values * self._credence, jacobian * self._credence[:, None]

    def step(
        self, radius: float, caution: float, margins: Floats, crossing: float, anchor: Anchor
    ) -> Floats:
        """The best offset within `radius`.

        `caution` weighs the model's expected error, `margins` tighten the constraints, and
        `crossing` is the share of the gap to the failed runs that it may cross.
        """

        def limits(offset: Floats) -> tuple[Floats, Floats]:
            values, normals = self.excesses(offset)
            if not (wall := self.wall):
                return values + margins, normals
            beyond = wall.normal @ offset - wall.valid - crossing * (wall.failed - wall.valid)
            return np.append(values + margins, beyond), np.vstack([normals, wall.normal])

        problem = SumOfSquares(
            self.centre, self._weighed, limits, caution * self._covariance, anchor
        )
        widths, base = cells(self.task), np.zeros(len(self.centre))
        reach = np.maximum(radius, 1.5 * widths) * ~self.task.space.categorical
        offset = problem.minimise(self._region(reach), base)
        if not len(whole := np.flatnonzero(widths * reach)):
            return offset
        # The steepest whole numbers are rounded first, and the others make up for it (Babai 1986).
        steepness = widths * np.linalg.norm(self.residuals(offset)[1], axis=0)
        whole = whole[(-steepness[whole]).argsort(kind="stable")]
        for axes in np.array_split(whole, min(len(whole), 4)):
            base[axes] = (self.task.snap((self.centre + offset)[None])[0] - self.centre)[axes]
            reach[axes] = 0.0
            offset = problem.minimise(self._region(reach), base)
        return offset

    def _region(self, reach: Floats) -> Floats:
        free = reach > 0
        if free.sum() <= max(STEP.subspace, len(self.offsets) + 1):
            return np.diag(reach)[:, free]
        priors, slopes = self._priors
        tried = np.vstack([self.offsets, priors @ slopes, self.excesses(0 * reach)[1]]) * free
        tried /= np.linalg.norm(tried, axis=1, keepdims=True).clip(1e-100)
        region: Floats = reach[:, None] * orth(tried.T, 1e-6)
        return region

    def is_refuted(self, step: Floats) -> bool:
        """Whether it promises much of this step's gain at a run nearby, which gained nothing."""
        gaps = np.linalg.norm(self.offsets - step, axis=1)
        if gaps[run := gaps.argmin()] >= STEP.apart * norm(step) or self._sums[run] < self._sums[0]:
            return False
        promised, gain = (self.sum - self.sum_at(each) for each in (self.offsets[run], step))
        return promised > STEP.refuted * gain > 0

    def untried(self, direction: Floats) -> Floats:
        """What is left of it beside the directions that the runs have tried, with a length of 1."""
        tried = self.offsets / norm(self.offsets, axis=1, keepdims=True).clip(1e-100)
        products = tried @ tried.T + 1e-3 * np.eye(len(tried))
        left = direction - np.linalg.solve(products, tried @ direction) @ tried
        return np.asarray(left / norm(left))

    def least_known(self, offset: Floats, pending: Floats, stiffness: float) -> UncertainSlope:
        """The direction whose slope is most worth learning at a point.

        `stiffness` is the share of the sum that a step of length 1 is taken to cost in any case.
        """
        axes = np.eye(len(offset))[:, ~self.task.space.categorical]
        covariance = axes.T @ self.process.slope_covariance(offset, pending - self.centre) @ axes
        values, jacobian = self.residuals(offset)
        curvature = (jacobian @ axes).T @ (jacobian @ axes) + covariance
        floor = stiffness * (values @ values) + 1e-6 * np.abs(curvature).max() + 1e-100
        costs, last = curvature + floor * np.eye(len(covariance)), len(covariance) - 1
        direction = eigh(covariance, costs, subset_by_index=(last, last))[1][:, 0]
        direction /= np.linalg.norm(direction)
        bend = max(float(direction @ curvature @ direction), 1e-100)
        # An error e in the slope hides a gain of (e·r)² / bend, where r is the residuals.
        spread = self.process.error_along_residuals(offset)
        hidden = spread * float(direction @ covariance @ direction) / bend
        return UncertainSlope(axes @ direction, bend, hidden)
