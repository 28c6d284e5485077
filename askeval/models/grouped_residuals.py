"""A sharper mean for the model of the residuals, from a kernel for each group of like residuals.

A gauge answers to the parameters of its own catchment, and to hardly any others. So what a step
shows of a residual is put down to the parameters in which that residual is steep, and each slope is
taken to change in proportion to itself. The shared kernel gives the slopes and the length scales.
"""

import numpy as np

from askeval.core.arrays import Floats, Ints
from askeval.models.residuals import ResidualModel, compressed, matern

GROUPS = {
    "most": 32,
    "columns": 400,  # of all groups together, since each costs time in every prediction
    "runs": 80,  # at most
    "places": 5,  # the nearest runs, at which the slopes are averaged
    "power": 0.88,  # of a squared slope, in its weight
    "floor": 0.008,  # of the shared weight, which every group keeps
    # These are multiples of the shared kernel's parameters.
    "bend": 7.0,  # the variance of a slope's relative change,
    "bend_frequency": 0.9,  # and 1 / its length scale
    "parabola": 1.7,  # the variance of a parameter's own curvature
    "rest": 0.45,  # that of whatever else is not linear,
    "rest_frequency": 1.15,  # and 1 / its length scale
    "noise": 4.5,
    "remote_noise": 0.3,
}


def residual_model(offsets: Floats, residuals: Floats, shape: Floats | None) -> ResidualModel:
    """Guesses at the structure save runs at first. Later they would only cost the last digits."""
    few = len(offsets) < min(5 * offsets.shape[1] + 10, GROUPS["runs"])
    kind = GroupedModel if few else ResidualModel
    return kind(offsets, residuals, shape)


class GroupedModel(ResidualModel):
    """Only `at` differs. Each group's vectors are in a basis of their own."""

    _alignment = 0.6

    def __init__(self, offsets: Floats, residuals: Floats, shape: Floats | None = None) -> None:
        super().__init__(offsets, residuals, shape)
        z, table = self._z, residuals - residuals[0]
        gradients = [self.weights(offset)[1] for offset in offsets[: int(GROUPS["places"])]]
        squares = np.sum([(table.T @ each) ** 2 for each in gradients], axis=0)
        most = GROUPS["most"] if len(squares) <= GROUPS["columns"] else GROUPS["columns"] // len(z)
        groups = _alike(squares, int(min(most, GROUPS["most"])))
        members = groups == np.unique(groups)[:, None]
        squares = members @ squares
        squares /= squares.mean(axis=1, keepdims=True).clip(1e-300)
        weights = squares ** GROUPS["power"] + GROUPS["floor"] * self._slopes

        (bend, _), (rest, _) = self._bend_and_rest(self._distances)
        noise = GROUPS["noise"] * self._noise + GROUPS["remote_noise"] * self._remote_noise
        self._parabolas = GROUPS["parabola"] * self._curvature * z * z
        kernels = (z * weights[:, None]) @ z.T * (1 + bend) + (1 + rest + np.diag(noise))
        kernels += (z * z * weights[:, None]) @ self._parabolas.T
        kernels *= 1 + 1e-12 * np.eye(len(z))

        table[0] = residuals[0]
        tables = [compressed(table[:, each]) for each in members]
        self._own_weights = weights.repeat([each.shape[1] for each in tables], axis=0)
        self._own_coefficients = np.vstack(
            [
                np.linalg.solve(kernel, np.vstack([0 * each[0], each[1:]])).T
                for kernel, each in zip(kernels, tables, strict=True)
            ]
        )
        self._level = np.zeros(len(self._own_weights))
        self._level = np.concatenate([each[0] for each in tables]) - self.at(offsets[0] * 0)[0]

    def _bend_and_rest(self, distances: Floats) -> list[tuple[Floats, Floats]]:
        return [
            matern(
                distances,
                GROUPS[term] * self._curvature,
                GROUPS[f"{term}_frequency"] * self._frequency,
            )
            for term in ("bend", "rest")
        ]

    def at(self, offset: Floats) -> tuple[Floats, Floats]:
        z, point = self._z, offset / self._zoom
        alpha, weights = self._own_coefficients, self._own_weights
        distances, apart = self._separation(point, z)
        (bend, bend_slope), (rest, rest_slope) = self._bend_and_rest(distances)
        slopes = weights * (alpha @ (z * (1 + bend)[:, None]))
        parabolas = weights * (alpha @ (self._parabolas * point))
        turning = alpha * (weights @ (z * point).T * bend_slope + rest_slope) @ apart
        values = self._level + (slopes + parabolas) @ point + alpha @ rest
        return values, (slopes + 2 * parabolas + turning) / self._zoom


def _alike(squares: Floats, most: int) -> Ints:
    """A group for each row. Each begins at the steep row that is least like those before."""
    sizes = squares.sum(axis=1)
    profiles = np.sqrt(squares / sizes.clip(1e-300)[:, None])
    groups, gaps = np.zeros(len(sizes), np.int64), np.ones(len(sizes))
    for group in range(min(most, len(sizes))):
        new = 1 - profiles @ profiles[(gaps * sizes**0.25).argmax()]
        groups[new < gaps], gaps = group, np.minimum(gaps, new)
    return groups
