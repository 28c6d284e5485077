"""A model of a fit's whole vector of residuals around one run, from the runs near it.

It is a Gaussian process (Rasmussen and Williams 2006, chapters 2 and 5) whose kernel, linear plus
Matérn 5/2, is shared by all residuals. So a prediction is a weighted sum of the runs' vectors, and
only their inner products matter: that is the one cost that grows with the observations.
"""

import math

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from askeval.core.arrays import Floats, Ints

PRIOR = {
    # mean and standard deviation of the logarithm, with slopes of about 1
    "curvature": (1.0, 1.0),  # the variance of what is not linear
    "frequency": (1.05, 0.9),  # 1 / its length scale
    "noise": (-15.0, 4.0),  # the variance of rounding and of steps
    "remote_noise": (-6.6, 3.0),  # more noise, in runs whose residuals are far from the centre's
}
TUNING = {
    "evidence": 1.5,  # a vector of residuals counts as so many independent outputs
    "least_relevance": 0.03,  # of a parameter with no slope, beside an average one
    "relevance_power": 0.75,  # a steep parameter also has a shorter length scale
    "evaluations": 5,  # of the likelihood in one fit, which starts from the last fit's result
}


def neighbours(offsets: Floats) -> Ints:
    """The runs that are worth modelling, nearest first."""
    n, distances = offsets.shape[1], np.linalg.norm(offsets, axis=1)
    most = max(min(5 * n + 10, 130), min(n + 100, 600))
    rows = distances.argsort(kind="stable")[:most]
    # Runs that are very much further than the rest would cost the near ones their precision.
    farthest = 3e4 * (distances[rows[: 2 * n + 2]].max() or math.inf)
    return np.asarray(rows[distances[rows] <= farthest])


def compressed(vectors: Floats) -> Floats:
    """Rows with the same inner products, and no more columns than there are rows."""
    if vectors.shape[1] <= len(vectors):
        return vectors
    products = vectors @ vectors.T
    lengths = np.sqrt(products.diagonal()).clip(1e-150)
    factor, pivots, rank, _ = lapack.dpstrf(products / lengths / lengths[:, None], lower=True)
    rows: Floats = np.tril(factor)[pivots.argsort(), : max(rank, 1)] * lengths[:, None]
    return rows


def matern(distances: Floats, variance: float, frequency: float) -> tuple[Floats, Floats]:
    """Covariances, and their derivatives by half the squared distance."""
    d = frequency * distances
    decay = variance * np.exp(-d)
    return (1 + d + d * d / 3) * decay, (1 + d) * decay * (frequency**2 / -3)


class ResidualModel:
    """`offsets` are the runs less the first of them, and `residuals` has a row for each.

    `shape` holds the kernel's parameters, in standard deviations from the means in `PRIOR`.
    The model's vectors are in a basis of its own, which keeps lengths and angles.
    """

    _alignment = 0.0
    """The weight of the slopes' cosines, with which a steep combination has a shorter scale too."""

    def __init__(self, offsets: Floats, residuals: Floats, shape: Floats | None = None) -> None:
        table = residuals - residuals[0]
        table[0] = residuals[0]
        table = compressed(table)
        self._residual = table[0].copy()
        table[0] = 0.0
        self._changes = table
        self._zoom = min(1.0, 20 * float(np.linalg.norm(offsets, axis=1).max())) or 1.0
        z = offsets / self._zoom
        self._size, relevance, cosines = _sensitivities(z, table)
        self.typical_slope = self._size / self._zoom
        self._y = table / self._size
        self._slopes = relevance
        scales = relevance ** (TUNING["relevance_power"] / 2)
        self._metric = self._alignment * cosines * np.outer(scales, scales)
        np.fill_diagonal(self._metric, scales**2)
        self._z, self._stretched = z, z @ self._metric
        self._linear = 1 + (z * self._slopes) @ z.T
        products = self._stretched @ z.T
        squares = products.diagonal()
        self._distances = np.sqrt((squares + squares[:, None] - 2 * products).clip(0.0))
        self._remoteness = np.vecdot(self._y, self._y).clip(max=1e30) ** 2

        self.shape = np.zeros(len(PRIOR)) if shape is None else shape
        if len(z) > 2:
            limit = int(TUNING["evaluations"]) if shape is not None else 40
            self.shape = minimize(
                self._loss,
                self.shape,
                jac=True,
                method="L-BFGS-B",
                bounds=[(-5, 5)] * len(PRIOR),
                options={"maxfun": limit, "maxiter": limit},
            ).x
        self._factorise(self.shape)
        self._coefficients = self._root.T @ (self._root @ table)
        self._at_centre = self._kernel(offsets[0] * 0)[0]

    def _factorise(self, shape: Floats) -> list[Floats]:
        """Sets the kernel's parameters. Gives its derivatives by their logarithms."""
        means, deviations = np.array(list(PRIOR.values())).T
        self._curvature, self._frequency, self._noise, remote_noise = np.exp(
            means + deviations * shape
        )
        self._remote_noise: Floats = remote_noise * self._remoteness
        rough, slope = matern(self._distances, self._curvature, self._frequency)
        kernel = self._linear + rough
        diagonal = kernel.diagonal() + self._noise + self._remote_noise
        for jitter in (1e-12, 1e-9, 1e-6, 1e-3):
            np.fill_diagonal(kernel, diagonal * (1 + jitter))
            factor, failed = lapack.dpotrf(kernel, lower=True, clean=True)
            if not failed:
                break
        self._root: Floats = lapack.dtrtri(factor, lower=True)[0]
        noises = [self._noise * np.eye(len(rough)), np.diag(self._remote_noise)]
        return [rough, slope * self._distances**2, *noises]

    def _loss(self, shape: Floats) -> tuple[float, Floats]:
        """Minus the log of the posterior (equation 5.8), and its gradient (5.9)."""
        derivatives = self._factorise(shape)
        inverse = self._root.T @ self._root
        alpha = inverse @ self._y
        loss = np.vdot(alpha, self._y) / 2 - np.log(self._root.diagonal()).sum()
        pull = (inverse - alpha @ alpha.T) / 2
        slopes = [
            np.vdot(pull, d) * sd for d, (_, sd) in zip(derivatives, PRIOR.values(), strict=True)
        ]
        weight = TUNING["evidence"]
        return float(weight * loss + shape @ shape / 2), weight * np.array(slopes) + shape

    def _separation(self, point: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Distances from the rows of `z` to a point, and the gradients of half their squares."""
        apart = point @ self._metric - (self._stretched if z is self._z else z @ self._metric)
        return np.sqrt(np.abs(np.vecdot(apart, point - z))), apart

    def _kernel(self, offset: Floats, more: Floats | None = None) -> tuple[Floats, Floats]:
        """Between a point and the runs, or else `more` offsets, and its gradient by the point."""
        z = self._z if more is None else more / self._zoom
        point = offset / self._zoom
        distances, apart = self._separation(point, z)
        rough, slope = matern(distances, self._curvature, self._frequency)
        values = 1 + z @ (self._slopes * point) + rough
        return values, (z * self._slopes + slope[:, None] * apart) / self._zoom

    def at(self, offset: Floats) -> tuple[Floats, Floats]:
        """The residuals at a point, and their Jacobian. At 0 they are exactly the first run's."""
        values, gradients = self._kernel(offset)
        change = (values - self._at_centre) @ self._coefficients
        return self._residual + change, self._coefficients.T @ gradients

    def credence(self, offset: Floats) -> Floats:
        """A weight for each of the residuals at a point. Here all are equally well known."""
        return np.ones(len(self._residual))

    def weights(self, offset: Floats) -> tuple[Floats, Floats]:
        """What each run adds to any output's change from the first run, and to its gradient."""
        values, gradients = self._kernel(offset)
        values = values - self._at_centre
        return self._root.T @ (self._root @ values), self._root.T @ (self._root @ gradients)

    def slope_covariance(self, offset: Floats, pending: Floats | None = None) -> Floats:
        """S, where d·Sd is the expected squared error of the Jacobian along d at this point.

        The `pending` offsets count as if their results were in.
        """
        rough = self._curvature * self._frequency**2 / 3 * self._metric
        explained = self._root @ self._kernel(offset)[1]
        if pending is not None and len(pending):
            known = np.array([self._kernel(each)[0] for each in pending]) @ self._root.T
            own = np.array([self._kernel(each, pending)[0] for each in pending])
            variances, axes = np.linalg.eigh(own - known @ known.T)
            deviations = np.sqrt(variances.clip(0.0) + self._noise + 1e-11 * own.max())
            news = (axes / deviations).T @ (self._kernel(offset, pending)[1] - known @ explained)
            explained = np.vstack([explained, news])
        before = (np.diag(self._slopes) + rough) / self._zoom**2
        return np.asarray(self._size**2 * (before - explained.T @ explained))

    def error_along_residuals(self, offset: Floats) -> float:
        """The expected (e·r)² at a point, for an error e of length 1 like the changes seen."""
        vector = ResidualModel.at(self, offset)[0]  # in the basis of those changes
        return float(np.sum((self._root @ (self._y @ vector)) ** 2))

    def spacing(self, directions: Floats) -> Floats:
        """For each row, the difference whose slope suffers least from noise and curvature."""
        bend = self._frequency**2 * np.vecdot(directions @ self._metric, directions)
        return np.asarray(self._zoom * (8 * self._noise / self._curvature / bend**2) ** 0.25)


def _sensitivities(z: Floats, changes: Floats) -> tuple[float, Floats, Floats]:
    """The Jacobian's columns: a typical length, their squares relative to that, their cosines.

    They come from a linear fit. A direction that no run has tried counts as an average one.
    """
    lengths = np.linalg.norm(z, axis=1).clip(1e-100)[:, None]
    directions, slopes = z / lengths, changes / lengths * (lengths > 1e-100)
    steepness = np.linalg.norm(slopes, axis=1, keepdims=True)
    if not steepness.any():
        return 1.0, np.ones(z.shape[1]), np.eye(z.shape[1])
    # A run that blew up says nothing about the slopes here.
    trust = 1 / np.maximum(1.0, steepness / (30 * np.median(steepness[steepness > 0])))
    left, sizes, right = np.linalg.svd(directions * trust, full_matrices=False)
    seen = sizes**2 / (sizes**2 + 1e-3 * np.mean(sizes**2))
    jacobian = (right.T * (seen / sizes.clip(1e-100))) @ (left.T @ (slopes * trust))
    squares = np.vecdot(jacobian, jacobian)
    squares += (1 - seen @ right**2) * squares.sum() / seen.sum()
    typical = float(squares.mean()) or 1.0
    relevance = squares / typical + TUNING["least_relevance"]
    columns = jacobian / np.sqrt(typical * relevance)[:, None]
    return math.sqrt(typical), relevance, columns @ columns.T
