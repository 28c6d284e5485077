"""The least sum of squares that a model of the residuals predicts within a trust region."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askeval.core.arrays import Floats
from askeval.models.subproblem import ModelStep, Quadratics, best_step

Vector = Callable[[Floats], tuple[Floats, Floats]]
"""Gives values and their Jacobian at an offset from the centre."""

ITERATIONS = 6
CORRECTIONS = 2
FRACTIONS = (0.5, 0.2, 0.05)


class Anchor(NamedTuple):
    """A cost of weight × |d − offset|², and of barrier × |outwards(centre + d)|²."""

    offset: Floats
    weight: float
    barrier: float = 0.0


def outwards(x: Floats) -> tuple[Floats, Floats]:
    """Almost 0 in the middle of each range, and ±1 at its ends; and the derivatives."""
    u = 2 * x - 1
    return u**3, 6 * u * u


class _Iterate(NamedTuple):
    z: Floats
    cost: float
    residuals: Floats
    slopes: Floats
    excess: Floats
    normals: Floats

    def merit(self, prices: Floats) -> float:
        return float(self.cost + prices @ self.excess.clip(0.0))


@dataclass
class SumOfSquares:
    """|residuals(d)|² + d·(caution d) + the anchor's cost.

    The constraints are excesses(d) ≤ 0, and that centre + d is in the unit cube.
    """

    centre: Floats
    residuals: Vector
    excesses: Vector
    caution: Floats
    anchor: Anchor

    def minimise(self, region: Floats, base: Floats) -> Floats:
        """The best `base + region @ z` with |z| ≤ 1, by Gauss-Newton steps with a line search."""
        size, (towards, weight, barrier) = region.shape[1], self.anchor
        caution = region.T @ (self.caution @ region + weight * region)
        pull = (base @ self.caution + weight * (base - towards)) @ region

        def at(z: Floats) -> _Iterate:
            offset = base + region @ z
            (r, slopes), (excess, normals) = self.residuals(offset), self.excesses(offset)
            if barrier:
                out, rise = np.multiply(barrier**0.5, outwards(self.centre + offset))
                r, slopes = np.append(r, out), np.vstack([slopes, np.diag(rise)])
            cost = r @ r + offset @ self.caution @ offset + weight * np.sum((offset - towards) ** 2)
            return _Iterate(z, float(cost), r, slopes, excess, normals)

        def step_from(point: _Iterate) -> ModelStep:
            slopes, normals = point.slopes @ region, point.normals @ region
            hessians = np.zeros((1 + len(normals), size, size))
            hessians[0] = slopes.T @ slopes + caution
            gradients = np.vstack([(point.residuals - slopes @ point.z) @ slopes + pull, normals])
            values = np.append(0.0, point.excess - normals @ point.z)
            return best_step(Quadratics(values, gradients, hessians), region, self.centre + base)

        def trials(z: Floats, full: Floats) -> Iterator[_Iterate]:
            """A full step leaves a bent valley, and the next ones return to it further on."""
            yield (point := at(full))
            for _ in range(CORRECTIONS):
                yield (point := at(step_from(point).z))
            yield from (at(z + fraction * (full - z)) for fraction in FRACTIONS)

        here = first = at(np.zeros(size))
        for _ in range(ITERATIONS if size else 0):
            step = step_from(here)
            # With twice the multipliers as its price, no violation pays (Nocedal and Wright, 17.2).
            prices = 4 * step.multipliers[: len(here.excess)]
            prices += 1e-3 * here.cost / np.linalg.norm(here.normals @ region, axis=1).clip(1e-100)
            for trial in trials(here.z, step.z):
                if (gain := here.merit(prices) - trial.merit(prices)) > 0:
                    break
            else:
                break
            here = trial
            small = gain < min(0.003 * abs(first.cost - here.cost), 0.01 * here.cost)
            if small and (here.excess <= 0).all():
                break
        return np.asarray((self.centre + base + region @ here.z).clip(0.0, 1.0) - self.centre)
