"""A Gaussian process for one output. Equations are those of Rasmussen and Williams 2006.

The kernel adds a Matérn 5/2 term, a linear and a quadratic trend, and noise. The first three have
a weight for each parameter. The overall scale and the map of the output are solved for, and the
other hyperparameters are the likeliest under a weak prior.

It can also have a Matérn term for each parameter alone (Duvenaud, Nickisch and Rasmussen 2011).
Where effects add up, that carries what one run shows of a parameter across the whole box.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.optimize import Bounds, minimize

from askeval.core.arrays import Bools, Floats, Ints
from askeval.models import box_cox


class Hyperprior(NamedTuple):
    """A normal distribution of a hyperparameter's logarithm, and its bounds."""

    mean: float
    deviation: float
    low: float
    high: float


PRIORS = {
    # The weights are for the sum over all parameters. Each one strays from their mean by SCATTER.
    "matern weights": Hyperprior(2.0, 1.5, -9.0, 9.0),
    "trend weights": Hyperprior(1.0, 1.0, -12.0, 4.0),
    "additive": Hyperprior(-30.0, 1.0, -30.0, -30.0),
    "matern": Hyperprior(0.0, 2.5, -18.0, 3.0),
    "linear": Hyperprior(-1.0, 4.0, -18.0, 1.0),
    "quadratic": Hyperprior(-2.0, 4.0, -18.0, 1.0),
    "noise": Hyperprior(-12.0, 3.5, -20.0, 2.0),
}
NOISY = {"noise": Hyperprior(-4.0, 2.0, -20.0, 2.0)}
"""For an output that is known to be noisy."""
ADDITIVE = {"additive": Hyperprior(-5.0, 3.0, -18.0, 3.0)}
"""For a model with the additive terms. They take time in proportion to the parameters."""
VARIANCES = 5
NEGLIGIBLE = 1e-12
SCATTER = 1.6
TREND_SCATTER = 2.0
WAVY = (4.0, -4.0)
"""The logarithms of the Matérn weights and the noise."""


class Inputs(NamedTuple):
    """Points as columns of about ±0.5. A category has a column for each choice."""

    columns: Floats
    owners: Ints
    """The parameter that each column belongs to, in rising order."""

    @property
    def dimension(self) -> int:
        return int(self.owners[-1]) + 1


class Encoding:
    """Makes inputs of points in the unit cube. Any two choices of a category are as far apart."""

    def __init__(self, seen: Floats, categorical: Bools) -> None:
        marks = [np.unique(seen[:, a]) if kind else [np.nan] for a, kind in enumerate(categorical)]
        self._marks = np.concatenate(marks)
        self._owners = np.repeat(np.arange(len(marks)), list(map(len, marks)))
        self._categorical = categorical[self._owners]

    def inputs(self, unit: Floats) -> Inputs:
        unit = unit.take(self._owners, axis=1)
        chosen = 0.5 * (np.abs(unit - self._marks) < 1e-9)
        return Inputs(np.where(self._categorical, chosen, unit - 0.5), self._owners)


def far_apart(unit: Floats, categorical: Bools, most: int, nearest: float = 0.0) -> Ints:
    """Each next row is the farthest from those before, so a converged cluster counts little.

    It stops at a root mean square distance below `nearest`.
    """
    chosen, distance = [0], np.full(len(unit), np.inf)
    while len(chosen) < min(most, len(unit)):
        gaps = unit - unit[chosen[-1]]
        gaps[:, categorical] = 0.5 * (gaps[:, categorical] != 0)
        distance = np.minimum(distance, np.einsum("ij,ij->i", gaps, gaps) / unit.shape[1])
        distance[chosen[-1]] = -1.0
        if distance.max() < nearest**2:
            break
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


class Matern:
    """Equation 4.17 at the distances `r`, which are scaled by √5."""

    def __init__(self, r: Floats, variance: float) -> None:
        self.r, self._decay = r, np.exp(-r)
        self._decay *= variance
        self.covariances: Floats = ((r / 3 + 1) * r + 1) * self._decay

    def slopes(self) -> Floats:
        """By r², times −6."""
        return self._decay * (1 + self.r)


class Parts(NamedTuple):
    """The covariances between two sets of points, and what their gradient needs."""

    total: Floats
    dots: Floats
    joint: Matern
    alone: Matern | None
    """By column, and then by the two points."""


class Kernel:
    """`logs` holds a Matérn and a trend weight for each parameter, then the variances."""

    def __init__(self, logs: Floats, owners: Ints) -> None:
        values = np.exp(logs)
        weights, variances = values[:-VARIANCES].reshape(2, -1), values[-VARIANCES:].tolist()
        self.weights, self.trend_weights = weights[:, owners] / weights.shape[1]
        self.additive, self.matern, self.linear, self.quadratic, self.noise = variances
        self._inverse_lengths = np.sqrt(5 * weights[0, owners])

    def parts(self, a: Floats, b: Floats) -> Parts:
        weights = 5 * self.weights
        r = a @ (b * (-2 * weights)).T
        r += ((a * a) @ weights)[:, None]
        r += (b * b) @ weights
        joint, alone = Matern(np.sqrt(np.abs(r, out=r), out=r), self.matern), None
        dots = a @ (b * self.trend_weights).T
        total = joint.covariances + ((self.quadratic * dots + self.linear) * dots + 1)
        if self.additive > NEGLIGIBLE:
            a, b = (np.ascontiguousarray((each * self._inverse_lengths).T) for each in (a, b))
            alone = Matern(np.abs(a[:, :, None] - b[:, None]), self.additive / len(a))
            total += alone.covariances.sum(axis=0)
        return Parts(total, dots, joint, alone)

    def variances(self, a: Floats) -> Floats:
        dots: Floats = (a * a) @ self.trend_weights
        constant = 1 + self.matern + self.additive
        return np.asarray((self.quadratic * dots + self.linear) * dots + constant)

    def whitener(self, covariances: Floats) -> Floats:
        """The inverse of the Cholesky factor, with the noise, and more if rounding needs it."""
        noise = self.noise
        while True:
            noisy = covariances.copy()
            noisy.flat[:: len(noisy) + 1] += noise
            factor, failed = dpotrf(noisy.T, lower=True, overwrite_a=True)
            if not failed:
                return np.asarray(dtrtri(factor, lower=True, overwrite_c=True)[0])
            noise *= 100


class Likelihood:
    """Judges hyperparameters by an output's values, under the map that suits them best."""

    def __init__(
        self, inputs: Inputs, values: Floats, priors: Mapping[str, Hyperprior] = PRIORS
    ) -> None:
        self.inputs = inputs
        self._kinds = np.array([priors.get(name, usual) for name, usual in PRIORS.items()])
        self.maps, bent, self._jacobians = box_cox.candidates(values)
        self.centres = bent.mean(axis=0)
        self.bent = bent - self.centres

    @property
    def _priors(self) -> Floats:
        return np.repeat(self._kinds, [self.inputs.dimension] * 2 + [1] * VARIANCES, axis=0)

    @property
    def usual(self) -> Floats:
        """A start for `fit`. Additive terms begin large: small ones have no slope to grow by."""
        logs, _, _, highs = self._priors.T
        logs[-VARIANCES] = min(0.0, highs[-VARIANCES])
        return np.asarray(logs)

    @property
    def wavy(self) -> Floats:
        """A start for `fit` with short length scales, and some noise."""
        logs = self.usual
        logs[: self.inputs.dimension], logs[-1] = WAVY
        return logs

    @property
    def cost_as_noise(self) -> float:
        """If the values had nothing to do with the points."""
        return self.choose(np.eye(len(self.bent)))[-1]

    def choose(self, whitener: Floats) -> tuple[int, Floats, float, float]:
        """The likeliest map, its whitened values, their scale, and minus the log likelihood."""
        white, count = whitener @ self.bent, len(whitener)
        scales = np.einsum("ij,ij->j", white, white) / count + 1e-300
        costs = 0.5 * count * np.log(scales) - self._jacobians  # eq. 5.8
        best = int(costs.argmin())
        cost = costs[best] - np.log(whitener.diagonal()).sum()
        return best, white[:, best], float(scales[best]), float(cost)

    def cost(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient (eq. 5.9)."""
        (x, owners), kernel = self.inputs, Kernel(logs, self.inputs.owners)
        covariances, dots, joint, alone = kernel.parts(x, x)
        whitener = kernel.whitener(covariances)
        _, white, scale, cost = self.choose(whitener)
        alpha = white @ whitener
        slope = whitener.T @ whitener - np.outer(alpha, alpha / scale)

        by_distance = slope * joint.slopes()
        squares = by_distance.sum(axis=0) @ (x * x) - ((by_distance @ x) * x).sum(axis=0)
        by_dot = slope * (kernel.linear + 2 * kernel.quadratic * dots)
        by_weight, by_additive = -5 / 3 * kernel.weights * squares, 0.0
        if alone:
            by_weight -= np.tensordot(alone.slopes() * alone.r**2, slope) / 6
            by_additive = np.tensordot(alone.covariances, slope).sum()
        gradient = np.r_[
            np.bincount(owners, by_weight),
            np.bincount(owners, kernel.trend_weights * ((by_dot @ x) * x).sum(axis=0)),
            by_additive,
            np.vdot(slope, joint.covariances),
            kernel.linear * np.vdot(slope, dots),
            kernel.quadratic * np.vdot(slope * dots, dots),
            kernel.noise * slope.trace(),
        ]
        penalty, pull = _penalty(logs, self._kinds)
        return cost + penalty, 0.5 * gradient + pull

    def fit(self, start: Floats | None, steps: int) -> tuple[float, Floats]:
        """The least cost that so many steps find, and its hyperparameters."""
        priors = self._priors
        found = minimize(
            self.cost,
            self.usual if start is None else start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(priors[:, 2], priors[:, 3]),
            options={"maxfun": steps, "ftol": 1e-5, "gtol": 0.03},
        )
        return float(found.fun), found.x


def _penalty(logs: Floats, priors: Floats) -> tuple[float, Floats]:
    """Minus the log prior, and its gradient."""
    means, deviations = priors.T[:2]
    weights = logs[:-VARIANCES].reshape(2, -1)
    shared = weights.mean(axis=1)
    scatter = np.array([[SCATTER], [TREND_SCATTER]])
    strays = (weights - shared[:, None]) / scatter
    offsets = (np.concatenate([shared, logs[-VARIANCES:]]) - means) / deviations
    pulls = offsets / deviations
    by_weight = strays / scatter + pulls[:2, None] / weights.shape[1]
    penalty = 0.5 * (np.vdot(strays, strays) + offsets @ offsets)
    return float(penalty), np.concatenate([by_weight.ravel(), pulls[2:]])


class GaussianProcess:
    """The posterior of the mapped output, for given hyperparameters."""

    def __init__(self, inputs: Inputs, values: Floats, logs: Floats) -> None:
        self._x, self._kernel = inputs.columns, Kernel(logs, inputs.owners)
        self._whitener = self._kernel.whitener(self._kernel.parts(self._x, self._x).total)
        likelihood = Likelihood(inputs, values)
        best, self._white, self._scale, _ = likelihood.choose(self._whitener)
        self.map, self._centre = likelihood.maps[best], likelihood.centres[best]
        self._variance = likelihood.bent[:, best].var()

    @property
    def noise(self) -> float:
        """The variance of a result about the mapped output's true value."""
        return float(self._scale * self._kernel.noise)

    @property
    def explained(self) -> float:
        """The share of the mapped variance that it predicts in points left out (eq. 5.12)."""
        errors = self._white @ self._whitener / (self._whitener**2).sum(axis=0)
        return float(1 - np.mean(errors**2) / self._variance)

    def predict(self, columns: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the mapped output, without noise (eq. 2.25, 2.26)."""
        white = self._kernel.parts(columns, self._x).total @ self._whitener.T
        variances = self._kernel.variances(columns) - np.einsum("ij,ij->i", white, white)
        return self._centre + white @ self._white, self._scale * np.maximum(variances, 0)

    def believe(self, columns: Floats) -> None:
        """Take its own mean at these points for a result: only the uncertainty changes."""
        kernel = self._kernel
        white = kernel.parts(columns, self._x).total @ self._whitener.T
        corner = kernel.whitener(kernel.parts(columns, columns).total - white @ white.T)
        self._whitener = np.block(
            [[self._whitener, np.zeros(white.T.shape)], [-corner @ white @ self._whitener, corner]]
        )
        self._x = np.vstack([self._x, columns])
        self._white = np.append(self._white, np.zeros(len(columns)))
