"""The best step within the unit ball, by quadratic models of an objective and its constraints.

Constraints are linearised and, where the ball cannot meet them, relaxed (Byrd and Omojokun). The
step is then corrected for their curvature. Each convex program is solved as a least-distance
problem (Lawson and Hanson 1974).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from askeval.core.arrays import Bools, Floats

NORMAL_SHARE = 0.8
"""How much of the radius may be spent on becoming feasible."""
FLAT = 0.1
"""Curvature below this share of the slope makes no difference within the ball."""


@dataclass
class Quadratics:
    """Functions of a step. The first is to be minimised, and the others kept at or below 0."""

    values: Floats
    gradients: Floats
    hessians: Floats

    def change(self, step: Floats) -> Floats:
        change: Floats = (self.gradients + 0.5 * self.hessians @ step) @ step
        return change

    def excess(self, step: Floats) -> Floats:
        return (self.values + self.change(step))[1:]

    def with_limits(self, rows: Floats, limits: Floats) -> "Quadratics":
        """These, and the constraints `rows @ step <= limits`."""
        flat = np.zeros((len(rows), *self.hessians.shape[1:]))
        return Quadratics(
            np.concatenate([self.values, -limits]),
            np.concatenate([self.gradients, rows]),
            np.concatenate([self.hessians, flat]),
        )

    def with_equalities(self, rows: Floats, values: Floats) -> "Quadratics":
        """These, and the constraints `rows @ step == values`."""
        return self.with_limits(np.concatenate([rows, -rows]), np.concatenate([values, -values]))


@dataclass
class ModelStep:
    z: Floats
    multipliers: Floats
    """One for each constraint, and then for each face of the cube."""
    hessian: Floats
    """Of the Lagrangian."""
    gradient: Floats

    def stretches(self, rate: float) -> tuple[Floats, Floats]:
        """Directions, and factors that bring the ball's shape closer to the curvature's."""
        curvatures, directions = np.linalg.eigh(self.hessian)
        sizes = np.abs(curvatures) + FLAT * math.sqrt(self.gradient @ self.gradient)
        logs = np.log(sizes + 1e-300)
        logs = (-0.5 * rate * (logs - logs.mean())).clip(-0.5, 0.5)
        return directions, np.exp(logs - logs.mean())


def ball_step(gradient: Floats, hessian: Floats) -> Floats:
    """The minimiser of a quadratic in the ball, by Newton's method on the secular equation."""
    curvatures, directions = np.linalg.eigh(hessian)
    slopes = gradient @ directions
    size = max(-curvatures[0], curvatures[-1], float(np.abs(slopes).max()))
    if not size > 0:
        return np.zeros(len(gradient))
    curvatures, slopes = curvatures / size, slopes / size
    curvatures += max(0.0, float((np.abs(slopes) - curvatures).max())) + 1e-15
    for _ in range(20):
        step = slopes / curvatures
        if (length := math.sqrt(step @ step)) < 1.01:
            break
        curvatures += (length - 1) * length**2 / (step @ (step / curvatures))
    z: Floats = directions @ step / -max(length, 1.0)
    return z


def best_step(
    models: Quadratics, region: Floats, centre: Floats, guess: ModelStep | None = None
) -> ModelStep:
    """A step z that keeps `centre + region @ z` in the unit cube.

    A `guess` tells which constraints bind, and how hard.
    """
    count = len(models.values) - 1
    gradient, hessian = models.gradients[0], models.hessians[0]
    rows = np.concatenate([models.gradients[1:], region, -region])
    limits = np.concatenate([-models.values[1:], 1 - centre, centre])
    multipliers = np.zeros(len(rows))
    if guess is None:
        z = ball_step(gradient, hessian)
        if (rows @ z <= limits).all() and (models.excess(z) <= 0).all():
            return ModelStep(z, multipliers, hessian, models.gradients[0])

    norms = np.sqrt(np.vecdot(rows, rows))
    reach = (limits < 2 * norms) & (norms > 1e-14 * np.abs(limits))
    rows, limits = rows[reach] / norms[reach, None], limits[reach] / norms[reach]
    soft = np.flatnonzero(reach) < count
    relaxed = limits
    if (limits < 0).any():
        relaxed = np.maximum(limits, rows @ _towards_feasible(rows, limits, soft, NORMAL_SHARE))

    convex = hessian
    if guess is not None:
        convex = hessian = hessian + np.tensordot(guess.multipliers[:count], models.hessians[1:], 1)
        # Curvature across a binding constraint is free to choose, and need not slow the step.
        binding = guess.multipliers[reach] > 0
        stiffness = 3 * max(0.0, -np.linalg.eigvalsh(hessian)[0])
        convex = hessian + stiffness * rows[binding].T @ rows[binding]
        gradient = gradient - stiffness * relaxed[binding] @ rows[binding]
    z, forces = _damped_step(gradient, convex, rows, relaxed)
    multipliers[reach] = forces / norms[reach]

    if soft.any():
        curved = np.flatnonzero(reach[:count])
        slack = relaxed - limits
        for _ in range(2):
            bent, gaps = rows.copy(), relaxed - rows @ z
            bent[soft] += models.hessians[1 + curved] @ z / norms[curved, None]
            gaps[soft] = slack[soft] - models.excess(z)[curved] / norms[curved]
            if gaps.min() >= -1e-14:
                break
            z = z + _towards_feasible(bent, gaps, soft, 0.5 * math.sqrt(z @ z))
    return ModelStep(z, multipliers, hessian, models.gradients[0])


def _towards_feasible(rows: Floats, limits: Floats, soft: Bools, longest: float) -> Floats:
    """The shortest step that meets the limits, or else a short one that violates them least."""
    n, worst = rows.shape[1], -limits.min()
    for give in (1e-7, 1e-2, 0.1, 1.0):
        z = _least_distance(np.hstack([rows, np.diag(-give * soft)[:, soft]]), limits)[0][:n]
        if 0 < (length := math.sqrt(z @ z)) <= longest or length > worst > longest:
            break
    return z * (longest / length) if length > longest else z


def _damped_step(
    gradient: Floats, hessian: Floats, rows: Floats, limits: Floats
) -> tuple[Floats, Floats]:
    """Raises the damping until the step fits in the ball. Gives it, and its multipliers."""
    curvatures, directions = np.linalg.eigh(hessian)
    slopes, turned = gradient @ directions, rows @ directions
    steepness = math.sqrt(slopes @ slopes)
    size = max(-curvatures[0], curvatures[-1], steepness) or 1.0
    curvatures, slopes = (curvatures - 1.05 * min(curvatures[0], 0.0)) / size, slopes / size
    low, high, damping = 0.0, math.inf, 1e-7 * (steepness / size) + 1e-14
    for _ in range(12):
        root = 1 / np.sqrt(curvatures + damping)
        free = -slopes * root**2
        shift, forces = _least_distance(turned * root, limits - turned @ free)
        step = free + shift * root
        length = math.sqrt(step @ step)
        if length <= 1.1 and (length >= 0.9 or not low):
            break
        low, high = (damping, high) if length > 1 else (low, damping)
        damping = math.sqrt(low * high) if high < math.inf else max(damping * 30, 1e-4)
    return directions @ step / max(1.0, length / 1.1), forces * size


def _least_distance(rows: Floats, limits: Floats) -> tuple[Floats, Floats]:
    """The shortest w with `rows @ w <= limits` and its multipliers, or zeros if there is none."""
    nothing = np.zeros(rows.shape[1]), np.zeros(len(rows))
    norms = np.sqrt(np.vecdot(rows, rows)).clip(1e-150)
    worst = -(limits / norms).min(initial=0.0)
    if not worst > 1e-100:
        return nothing
    system = np.vstack([rows.T, limits / worst]) / -norms
    target = np.zeros(len(system))
    target[-1] = 1.0
    try:
        dual = nnls(system, target, maxiter=30 * len(rows))[0]
    except RuntimeError:  # it cycles on degenerate constraints
        return nothing
    residual = system @ dual - target
    if residual[-1] > -1e-14:
        return nothing
    factor = worst / -residual[-1]
    return residual[:-1] * factor, dual * factor / norms
