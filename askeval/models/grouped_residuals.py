"""A sharper mean for the model of the residuals, from a kernel for each group of like residuals.

A gauge answers to the parameters of its own catchment, and to hardly any others. So what a step
shows of a residual is put down to the parameters in which that residual is steep, and each slope is
taken to change in proportion to itself. The shared kernel gives the slopes and the length scales.
"""

import numpy as np

from askeval.core.arrays import Floats, Ints
from askeval.models.residuals import ResidualModel, compressed, matern
from askeval.models.stairs import first_heights, walks, with_stairs

GROUPS = {
    "most": 32,
    "columns": 400,  # of all groups together, since each costs time in every prediction
    "runs": 80,  # at most
    "places": 5,  # the nearest runs, at which the slopes are averaged
    "power": 1.05,  # of a squared slope, in its weight
    "floor": 0.008,  # of the shared weight, which every group keeps
    "doubt": 0.9,  # a step weighs a group by 1 + this × its variance / the mean square left,
    "doubt_power": 0.42,  # to minus this power
    # These are multiples of the shared kernel's parameters.
    "bend": 8.0,  # the variance of a slope's relative change,
    "bend_frequency": 0.9,  # and 1 / its length scale
    "parabola": 1.3,  # the variance of a parameter's own curvature
    "rest": 0.055,  # that of whatever else is not linear, as a share of the bend's
    "noise": 2.5,
    "remote_noise": 8.0,
}


def residual_model(offsets: Floats, residuals: Floats, shape: Floats | None) -> ResidualModel:
    """Guesses at the structure save runs at first. Later they would only cost the last digits."""
    few = len(offsets) < min(5 * offsets.shape[1] + 10, GROUPS["runs"])
    kind = GroupedModel if few else ResidualModel
    return kind(offsets, residuals, shape)


class GroupedModel(ResidualModel):
    """Only `at` and `credence` differ. Each group's vectors are in a basis of their own."""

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
        sizes = squares.mean(axis=1).clip(1e-300)
        weights = (squares / sizes[:, None]) ** GROUPS["power"] + GROUPS["floor"] * self._slopes

        bend = self._bend(self._distances)[0]
        noise = GROUPS["noise"] * self._noise + GROUPS["remote_noise"] * self._remote_noise
        self._parabola = GROUPS["parabola"] * self._curvature
        kernels = (z * weights[:, None]) @ z.T * (1 + bend)
        kernels += 1 + GROUPS["rest"] * bend + np.diag(noise)
        kernels += (z * z * weights[:, None]) @ (self._parabola * z * z).T
        kernels *= 1 + 1e-12 * np.eye(len(z))

        table[0] = residuals[0]
        tables = [compressed(table[:, each]) for each in members]
        changes = [np.vstack([0 * each[0], each[1:]]) for each in tables]
        self._heights = first_heights(self._noise, z.shape[1])
        if self._heights is not None:
            products = np.array([each @ each.T for each in changes])
            kernels, self._heights = with_stairs(
                kernels, z, weights, sizes, products, self._heights
            )
        solved = list(map(np.linalg.solve, kernels, changes))
        self._kernels, self._group_weights, self._counts = kernels, weights, members.sum(axis=1)
        self._scales = np.array(list(map(np.vdot, solved, changes))) / len(z) / self._counts
        self._owners = np.arange(len(tables)).repeat([each.shape[1] for each in tables])
        self._own_weights, self._own_coefficients = weights[self._owners], np.hstack(solved).T
        self._level = np.zeros(len(self._owners))
        self._level = np.concatenate([each[0] for each in tables]) - self.at(offsets[0] * 0)[0]

    def _bend(self, distances: Floats) -> tuple[Floats, Floats]:
        frequency = GROUPS["bend_frequency"] * self._frequency
        return matern(distances, GROUPS["bend"] * self._curvature, frequency)

    def _terms(self, point: Floats, z: Floats, bend: Floats) -> tuple[Floats, Floats]:
        """Each parameter's part in the covariances with the rows of `z`, and its derivative."""
        lines, parabolas = z * (1 + bend)[:, None], self._parabola * z * z * point
        terms, slopes = (lines + parabolas) * point, lines + 2 * parabolas
        if self._heights is None:
            return terms, slopes
        stairs, risers = walks(point - z)
        return terms + self._heights * stairs, slopes + self._heights * risers

    def at(self, offset: Floats) -> tuple[Floats, Floats]:
        z, point = self._z, offset / self._zoom
        alpha, weights, rest = self._own_coefficients, self._own_weights, GROUPS["rest"]
        distances, apart = self._separation(point, z)
        bend, bend_slope = self._bend(distances)
        terms, slopes = self._terms(point, z, bend)
        values = self._level + np.vecdot(weights, alpha @ terms) + rest * (alpha @ bend)
        turning = alpha * ((weights @ (z * point).T + rest) * bend_slope) @ apart
        return values, (weights * (alpha @ slopes) + turning) / self._zoom

    def credence(self, offset: Floats) -> Floats:
        """A group counts less if its error there may exceed what will be left of a residual.

        The weights keep the length of the change that is predicted.
        """
        z = np.vstack([self._z, point := offset / self._zoom])
        bend = self._bend(self._separation(point, z)[0])[0]
        known = self._group_weights @ self._terms(point, z, bend)[0].T + 1 + GROUPS["rest"] * bend
        known, own = known[:, :-1], known[:, -1]
        explained = np.vecdot(known, np.linalg.solve(self._kernels, known[..., None])[..., 0])
        variances = (self._scales * (own - explained)).clip(0.0)[self._owners]
        there = self.at(offset)[0]
        left = there @ there / self._counts.sum() + 1e-12 * variances.max() + 1e-300
        weights = (1 + GROUPS["doubt"] * variances / left) ** -GROUPS["doubt_power"]
        change = (there - self.at(0 * offset)[0]) ** 2 + 1e-200
        return np.asarray(weights * np.sqrt(change.sum() / (change @ weights**2)))


def _alike(squares: Floats, most: int) -> Ints:
    """A group for each row. Each begins at the steep row that is least like those before."""
    sizes = squares.sum(axis=1)
    profiles = np.sqrt(squares / sizes.clip(1e-300)[:, None])
    groups, gaps = np.zeros(len(sizes), np.int64), np.ones(len(sizes))
    for group in range(min(most, len(sizes))):
        new = 1 - profiles @ profiles[(gaps * sizes**0.25).argmax()]
        groups[new < gaps], gaps = group, np.minimum(gaps, new)
    return groups
