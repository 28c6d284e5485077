"""A Bayesian polynomial model of a few hundred results around a centre.

It is a Gaussian process whose kernel is a weighted sum of the terms below. The weights follow the
evidence (MacKay 1992), so one model interpolates exact results, smooths noisy ones, and gets by
on n + 2 points where a full quadratic needs n²/2.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs, dtrtrs

from askeval.core.arrays import Floats, Ints
from askeval.core.state import Stateful
from askeval.models.warp import AS_IT_IS, Warp, candidates

(
    SLOPE,
    BOWL,  # the same curvature in every direction of z, whose shape holds what was learned before
    ROUND,  # the same along every parameter
    AXES,  # any curvature along each parameter, without interactions
    QUADRATIC,
    CUBIC,
    REMAINDER,  # an error that grows as the fourth power of the distance
    RELATIVE_NOISE,  # one that grows with the height above the best result
    NOISE,
) = range(9)
_FEW_FEATURES = np.array([SLOPE, BOWL, ROUND, AXES])
FIRST_WEIGHTS = (1.0, 0.5, 0.5, 0.03, 0.01, 1e-4, 1e-6, 1e-6, 1e-8)
LEAST_FREEDOM = 0.02
"""Degrees of freedom that every term keeps, so that it can come back when it is needed."""
MOST_RELATIVE_NOISE = 0.1
"""Left free, an error in proportion to the height would explain any result at all."""
DAMPING, LARGEST_CHANGE = 0.7, 5.0
MOST_POINTS = 300
STRIP = 40
"""Rows of a kernel that are worked on at once. So few stay in the cache."""
CHEAP = 80
"""A fit of fewer points costs little more than the calls that make it."""


def affordable(n: int, constraints: int) -> bool:
    """Whether a fit takes milliseconds, and a few hundred results can inform it."""
    return n <= 100 and constraints * n * n <= 200_000


def points_wanted(n: int) -> int:
    """Half as many again as a quadratic has coefficients, as long as a fit stays affordable."""
    return min(3 * (n + 1) * (n + 2) // 4 + 4, MOST_POINTS)


class Surrogate(Stateful):
    """The weights of the terms and the warp, which carry over from one fit to the next."""

    warp = AS_IT_IS

    def __init__(self) -> None:
        self.weights = np.array(FIRST_WEIGHTS)
        self.fits = 0

    def fit(self, z: Floats, y: Floats, axes: Floats) -> "PolynomialFit":
        """Model each column of `y`. The rows of `axes` turn z into the parameters' offsets."""
        count, n = z.shape
        self.fits += 1
        model = PolynomialFit(z, y, axes, self.weights, self.warp)
        if count > n + 2 and self.fits % (1 + count // CHEAP) == 0:
            may_warp = y.shape[1] == 1 and count > min(3 * n + 2, 200)
            if may_warp and (likeliest := model.likeliest_warp()) != self.warp:
                self.warp = likeliest
                model = PolynomialFit(z, y, axes, self.weights, self.warp)
            self.weights = model.better_weights()
            # The first weights are a guess: an exact fit should not have to wait for it to fade.
            for _ in range(3 if count < min(2 * n + 5, CHEAP) else 0):
                model = PolynomialFit(z, y, axes, self.weights, self.warp)
                self.weights = model.better_weights()
        return model


class PolynomialFit:
    """One fit. Its values are (y − offset) / scale, which cannot overflow; then warped."""

    def __init__(self, z: Floats, y: Floats, axes: Floats, weights: Floats, warp: int) -> None:
        count, n = z.shape
        squares = np.vecdot(z, z)
        self._near = near = squares.argsort(kind="stable")[: 2 * n + 1]
        self.length = float(np.sqrt(squares[near].sum() / len(near))) or 1.0
        self.offset = y[near[0]]
        y = y - self.offset
        self.scale = np.maximum(np.abs(y[near]).max(axis=0), 1e-30 * np.abs(y).max(axis=0))
        self.scale[self.scale == 0] = 1.0
        y = y / self.scale
        self._unwarped = y[:, 0]
        self._warp = None if warp == AS_IT_IS else Warp(warp, self._unwarped, near)
        self._y = y = self._warp.values[:, None] if self._warp else y
        self._z = z = z / self.length
        ranges = np.vecdot(axes, axes)
        self._axes, self._ranges = axes.T / np.sqrt(ranges), ranges / (ranges.sum() / len(ranges))

        # The first four terms have few features, and the others are written as kernels.
        self._weights = weights
        self._terms = _FEW_FEATURES.repeat([n, 1, 1, n])
        self._level = weights.max()
        self._features = self._featurize(z)
        self._weighted = self._features * weights[self._terms]
        height = (y[:, 0] - y[:, 0].min()) * (y.shape[1] == 1)
        self._errors = np.array([self._features[:, n] ** 4, height**2, np.ones(count)])
        self._nugget = weights[REMAINDER:] @ self._errors

        self._strips = [slice(first, first + STRIP) for first in range(0, count, STRIP)]
        kernel = np.empty((count, count))
        for jitter in (1e-15, 1e-12, 1e-8, 1.0):
            for rows in self._strips:  # one triangle is enough
                kernel[rows, rows.start :] = self._kernel(z[rows], self._features[rows], rows.start)
            kernel.flat[:: count + 1] = (kernel.diagonal() + self._nugget) * (1 + jitter)
            self._factor, failed = dpotrf(kernel.T, lower=1, overwrite_a=1)
            if not failed:
                break
        self._alpha = dpotrs(self._factor, y, 1)[0]

    def _featurize(self, z: Floats) -> Floats:
        along = (z @ self._axes) ** 2
        bowl, round_ = np.vecdot(z, z)[:, None], (along @ self._ranges)[:, None]
        return np.concatenate([z, bowl, round_, along], axis=1)

    def _kernel(self, z: Floats, features: Floats, first: int = 0) -> Floats:
        products = z @ self._z[first:].T
        kernel: Floats = self._weights[CUBIC] * products
        kernel += self._weights[QUADRATIC]
        kernel *= products
        kernel *= products
        kernel += np.matmul(features, self._weighted[first:].T, out=products)
        kernel += self._level
        return kernel

    @property
    def noise(self) -> float:
        """The typical error of the nearest results, as a share of their spread."""
        residuals = (self._nugget * self._alpha[:, 0])[self._near]
        return min(1.0, float(np.sqrt(np.mean(residuals**2))))

    def predict(self, z: Floats) -> Floats:
        z = z / self.length
        values: Floats = self._kernel(z, self._featurize(z)) @ self._alpha
        return values

    def left_out(self, rows: Ints) -> Floats:
        """What the other results predict for each of these."""
        units = np.zeros((len(self._y), len(rows)))
        units[rows, np.arange(len(rows))] = 1.0
        solved = dtrtrs(self._factor, units, 1)[0]
        values: Floats = self._y[rows] - self._alpha[rows] / (solved**2).sum(axis=0)[:, None]
        return values

    def taylor(self) -> tuple[Floats, Floats, Floats]:
        """The value, gradient and Hessian at the centre, with one row for each output."""
        z, alpha, n = self._z, self._alpha.T, self._z.shape[1]
        terms = alpha @ self._weighted
        slope, bowl, round_, along = (
            terms[:, a:b] for a, b in pairwise([0, n, n + 1, n + 2, None])
        )
        half = self._weights[QUADRATIC] * (z.T * alpha[:, None, :]) @ z
        half += (self._axes * (along + round_ * self._ranges)[:, None, :]) @ self._axes.T
        half += bowl[:, :, None] * np.eye(n)
        return self._level * alpha.sum(axis=1), slope / self.length, 2 / self.length**2 * half

    def in_units_of_y(self, start: Floats, change: Floats) -> Floats:
        """What a change of the model's values stands for, from a point whose y is `start`."""
        if self._warp:
            value = ((start - self.offset) / self.scale).item()
            change = np.array([self._warp.undo(value, change.item())])
        scaled: Floats = change * self.scale
        return scaled

    def likeliest_warp(self) -> int:
        columns, jacobians = candidates(self._unwarped)
        solved = dtrtrs(self._factor, columns - columns[self._near[0]], 1)[0]
        misfits = np.vecdot(solved.T, solved.T) + 1e-300
        return int((jacobians - len(columns) / 2 * np.log(misfits)).argmax())

    def better_weights(self) -> Floats:
        """Scale each weight by what its term explains, over what it was expected to."""
        alpha, weights, features = self._alpha, self._weights, self._features
        variances = np.vecdot(alpha.T, self._y.T) / len(alpha)
        if not (variances > 0).any():
            return weights
        alpha = alpha[:, variances > 0] / np.sqrt(variances[variances > 0])
        inverse = dpotri(self._factor, 1)[0].T  # one triangle, so its diagonal is to count half
        inverse.flat[:: len(inverse) + 1] = inverse.diagonal() / 2
        expected, explained = np.zeros((2, len(weights)))
        expected[:QUADRATIC] = 2 * np.bincount(
            self._terms, ((inverse @ features) * features).sum(0)
        )
        explained[:QUADRATIC] = np.bincount(self._terms, ((alpha.T @ features) ** 2).sum(0))
        for rows in self._strips:
            kernel = products = self._z[rows] @ self._z.T
            for term in (QUADRATIC, CUBIC):
                kernel = kernel * products
                expected[term] += 2 * np.vdot(inverse[rows], kernel)
                explained[term] += np.vdot(alpha[rows], kernel @ alpha)
        expected[REMAINDER:] = 2 * self._errors @ inverse.diagonal()
        explained[REMAINDER:] = self._errors @ np.vecdot(alpha, alpha)
        explained /= alpha.shape[1]

        freedom = (weights * expected).clip(1e-100)
        change = ((weights * explained).clip(0.0) / freedom) ** DAMPING
        change = np.maximum(change, LEAST_FREEDOM / freedom)
        change[expected == 0] = 1.0
        weights = weights * change.clip(1 / LARGEST_CHANGE, LARGEST_CHANGE)
        most = MOST_RELATIVE_NOISE**2 / max(variances.max(), 1e-100)
        weights[RELATIVE_NOISE] = min(weights[RELATIVE_NOISE], most)
        # The evidence on a single coefficient is too thin to rule it out.
        weights[BOWL] = max(weights[BOWL], 0.2 * weights[QUADRATIC])
        weights[SLOPE] = max(weights[SLOPE], 0.1 * weights[BOWL], 0.1 * weights[ROUND])
        better: Floats = (weights / weights.max()).clip(1e-20)
        return better
