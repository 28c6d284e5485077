"""The scales on which a model may see the parameters, and the region where it is trusted.

Engineering formulas are mostly power laws, which are planes in the logarithms of the parameters.
So each output is tried on the search's own scale, on logarithms, and on the plain values.
"""

import numpy as np

from askeval.algorithms.modelled.gp.tuning import GP, SINGLE
from askeval.core.arrays import Bools, Floats
from askeval.core.space import Space
from askeval.models.gaussian_process import Encoding, Inputs


class Scales:
    """`seen` holds the points of the unit cube that have been run."""

    def __init__(self, space: Space, seen: Floats) -> None:
        self._space, self._encoding = space, Encoding(seen, space.categorical)
        each = [space.parameters[space.names[column]] for column in space.free]
        self._catalogues = {
            axis: np.array(p.choices, float)
            for axis, p in enumerate(each)
            if p.order and all(type(choice) in (int, float) for choice in p.choices or ())
        }
        numeric = np.array([not p.choices or a in self._catalogues for a, p in enumerate(each)])
        uneven = np.array([p.log or a in self._catalogues for a, p in enumerate(each)])
        self._ends = self._numbers(np.outer([0.0, 1.0], np.ones(space.dimension)))
        positive = numeric & (self._ends[0] > 0) & (self._ends[1] > 1.001 * self._ends[0])
        self._others = [(axes, log) for axes, log in [(positive, 1), (uneven, 0)] if axes.any()]

    def __len__(self) -> int:
        return 1 + len(self._others)

    def covers(self, unit: Floats) -> Bools:
        """Whether each point is near enough to bear on the model."""
        return np.ones(len(unit), bool)

    def anywhere(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-GP.overshoot, 1 + GP.overshoot, (count, self._space.dimension))

    def steps(self, standard: Floats) -> Floats:
        """Offsets in the unit cube, for these in the model's inputs."""
        return standard

    def confined(self, unit: Floats) -> Floats:
        """Moved to where the model is trusted."""
        return unit

    def _numbers(self, unit: Floats) -> Floats:
        numbers = self._space.decode(unit)[:, self._space.free]
        for axis, choices in self._catalogues.items():
            numbers[:, axis] = choices[numbers[:, axis].astype(np.int64)]
        return numbers

    def inputs(self, unit: Floats, scale: int) -> Inputs:
        if scale:
            (axes, log), inside = self._others[scale - 1], unit.clip(0.0, 1.0)
            numbers = np.vstack([self._ends, self._numbers(inside)])[:, axes]
            numbers = np.log(numbers) if log else numbers
            unit = unit.copy()  # what lies beyond the bounds stays as far beyond
            unit[:, axes] += (numbers[2:] - numbers[0]) / (numbers[1] - numbers[0]) - inside[
                :, axes
            ]
        return self._encoding.inputs(unit)


class Neighbourhood:
    """The one scale of a local model: around the first of `seen`, and in units of their spread.

    `shape` maps a ball to the ellipsoid in which distances are measured. Steps go no further than
    the share `reach` of its usual radius.
    """

    def __init__(self, shape: Floats, seen: Floats, reach: float) -> None:
        offsets = np.linalg.solve(shape, (seen - seen[0]).T)
        self._centre: Floats = seen[0]
        self._axes: Floats = shape * (np.sqrt(np.mean(offsets**2)) / SINGLE.spread + 1e-15)
        self._inverse = np.linalg.inv(self._axes)
        self._radius = reach * SINGLE.reach * SINGLE.spread * len(shape) ** 0.5

    def __len__(self) -> int:
        return 1

    def inputs(self, unit: Floats, scale: int) -> Inputs:
        return Inputs((unit - self._centre) @ self._inverse.T, np.arange(len(self._centre)))

    def _distances(self, unit: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self.inputs(unit, 0).columns, axis=1) / self._radius)

    def covers(self, unit: Floats) -> Bools:
        return self._distances(unit) < SINGLE.bearing

    def anywhere(self, count: int, rng: np.random.Generator) -> Floats:
        return self._centre + self.steps(rng.normal(0, SINGLE.spread, (count, len(self._centre))))

    def steps(self, standard: Floats) -> Floats:
        return standard @ self._axes.T

    def confined(self, unit: Floats) -> Floats:
        offsets: Floats = (unit - self._centre) / self._distances(unit).clip(1.0)[:, None]
        return self._centre + offsets
