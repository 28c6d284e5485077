"""The Jacobian of a fit's residuals at one run, from the stored runs, and how well it is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from askeval.core.arrays import Floats, Ints
from askeval.models.residuals import ResidualModel, neighbours

UNIFORM = 12.0
"""The precision of a coordinate that may be anywhere in the unit cube."""
SHORTEST, LONGEST = 1e-3, 0.2
"""Of a probe."""
MOST_STRETCH = 1e4
"""Of one coordinate over another."""
SURE = 0.05
"""If a slope has a larger relative error, other choices of runs are tried."""
CHOICES = ((False, 0, 0.7), (False, 0.5, 1), (False, 1, 1), (True, 0, 1), (False, 0, 0))
"""Whether to stretch the steep coordinates; the nearest runs to pass over, and the neighbours to
take then, as shares of the usual number. At least three are taken for each coordinate.

A far run, where the model is quite another, can spoil what the near ones show. A tight cluster
around the best can crowd out the runs that show anything. And where bounds are far too wide for a
parameter, runs that look near are far.
"""


@dataclass
class Jacobian:
    matrix: Floats
    """A row for each residual, and a column for each coordinate of the unit cube."""
    covariance: Floats
    """S, where d·Sd is the expected squared length of the error in `matrix @ d`."""
    variance: float
    """Of a residual, estimated from the fit."""
    spacing: Callable[[Floats], Floats]
    """The best length of a difference along each of some directions."""

    def errors(self, priors: Floats | None = None) -> tuple[Floats, Floats]:
        """Relative errors, the largest first, and their directions as rows of length 1.

        An error is relative to all that holds the parameters along its direction: the data, the
        bounds, and the slopes of the `priors`. So it is about that of an interval's width there.
        """
        hold = self.matrix.T @ self.matrix + (0.0 if priors is None else priors.T @ priors)
        floor = UNIFORM * self.variance + 1e-13 * np.trace(hold) + 1e-200
        squares, directions = eigh(self.covariance, hold + floor * np.eye(len(hold)))
        directions = directions / np.linalg.norm(directions, axis=0)
        return np.sqrt(squares.clip(0.0))[::-1], directions.T[::-1]

    @property
    def typical_error(self) -> float:
        """The geometric mean. By the largest, a model that takes all for noise could look best."""
        return float(np.exp(np.log(self.errors()[0] + 1e-9).mean()))

    def probes(
        self, x: Floats, tolerance: float = 0.1, priors: Floats | None = None, zoom: float = 1.0
    ) -> Floats:
        """Points to run beside `x`: one for each direction whose error is above `tolerance`.

        Once nearer runs have shown the noise, a `zoom` below 1 allows shorter differences.
        Rounded output may leave an error that no probe cures, so limit the rounds of probing.
        """
        errors, directions = self.errors(priors)
        directions = directions[errors > tolerance]
        steps = self.spacing(directions).clip(zoom * SHORTEST, LONGEST)[:, None] * directions
        forth, back = (x + steps).clip(0.0, 1.0), (x - steps).clip(0.0, 1.0)
        roomier = np.vecdot(forth - x, steps) >= np.vecdot(x - back, steps)
        return np.asarray(np.where(roomier[:, None], forth, back))


def estimate_jacobian(x: Floats, residuals: Callable[[Ints], Floats], best: int) -> Jacobian:
    """`x` has a row for each valid run, in the unit cube, and `best` is the row to estimate it at.

    `residuals` gives the vectors of some rows. It is asked only for the near ones, and may
    give NaN for any but the best.
    """
    offsets, count = x - x[best], x.shape[1]
    others = np.delete(np.arange(len(x)), best)

    def nearest(stretch: Floats, skipped: int = 0) -> Ints:
        order = np.linalg.norm(offsets[others] * stretch, axis=1).argsort(kind="stable")
        rows = np.append(best, others[order[skipped:]])
        return rows[neighbours(offsets[rows] * stretch)]

    def read(rows: Ints) -> tuple[Floats, Floats]:
        kept = np.isfinite(table := residuals(rows)).all(axis=1)
        return offsets[rows[kept]], table[kept]

    found = _from_runs(*read(usual := nearest(even := np.ones(count))), even)
    for stretched, skipped, taken in CHOICES:
        if found.errors()[0][0] <= SURE or len(usual) <= 3 * count:
            break
        stretch = _steepness(*read(usual)) if stretched else even
        wanted = max(int(taken * len(usual)), 3 * count + 1)
        rows = nearest(stretch, int(skipped * len(usual)))[:wanted]
        if len(rows) > 3 * count:
            other = _from_runs(*read(rows), stretch)
            found = other if other.typical_error < found.typical_error / 2 else found
    return found


def _from_runs(offsets: Floats, table: Floats, stretch: Floats) -> Jacobian:
    """By a model that sees each coordinate multiplied by its `stretch`."""
    model = ResidualModel(offsets * stretch, table)
    return Jacobian(
        (table - table[0]).T @ model.weights(offsets[0])[1] * stretch,
        model.slope_covariance(offsets[0]) * np.outer(stretch, stretch),
        float(table[0] @ table[0] / max(1, table.shape[1] - len(stretch))),
        lambda directions: model.spacing(directions * stretch),
    )


def _steepness(offsets: Floats, table: Floats) -> Floats:
    """Of each coordinate in a linear fit, as a multiple of the gentlest."""
    slopes = np.linalg.norm(np.linalg.lstsq(offsets, table - table[0])[0], axis=1)
    return np.asarray((slopes / max(slopes.min(), slopes.max() / MOST_STRETCH, 1e-300)).clip(1))
