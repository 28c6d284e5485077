"""A kernel for output that jumps as a parameter passes thresholds, such as the day a crop ripens.

Each parameter adds a random walk (an Ornstein-Uhlenbeck process) of its own height. So a jump is
put down to the parameter that makes it, and is expected again wherever that has the same value.
"""

import numpy as np

from askeval.core.arrays import Floats

STAIRS = {
    "least_noise": 1e-6,  # a smooth model that finds less noise than this has met no stairs
    "most_parameters": 40,  # a few runs cannot tell which of more is to blame
    "height": 2.0,  # the first guess at a walk's variance: times that noise,
    "power": 0.85,  # to this power
    "frequency": 5.0,  # 1 / its length scale
    "rounds": 3,  # of updates to the heights
    "eagerness": 1.2,  # the power of each update
    "inertia": 0.03,  # the degrees of freedom that speak for leaving a height as it is
}


def first_heights(noise: float, parameters: int) -> Floats | None:
    if noise < STAIRS["least_noise"] or parameters > STAIRS["most_parameters"]:
        return None
    return np.full(parameters, STAIRS["height"] * noise ** STAIRS["power"])


def walks(gaps: Floats) -> tuple[Floats, Floats]:
    """The correlations across these gaps in a parameter, and their derivatives."""
    values = np.exp(-STAIRS["frequency"] * np.abs(gaps))
    return values, -STAIRS["frequency"] * np.sign(gaps) * values


def with_stairs(
    kernels: Floats, z: Floats, weights: Floats, sizes: Floats, products: Floats, heights: Floats
) -> tuple[Floats, Floats]:
    """The groups' kernels with the walks added, and the heights that the runs at `z` speak for.

    For each group, `weights` are those of the parameters, `sizes` the variance that its kernel is
    a multiple of, and `products` the inner products of its runs' vectors. A height is scaled by
    what its walk explains, over what it was expected to (MacKay 1992).
    """
    correlations = walks(z[:, None] - z)[0].reshape(-1, len(heights))

    def added() -> Floats:
        return np.asarray(kernels + (weights * heights @ correlations.T).reshape(kernels.shape))

    def by_parameter(matrices: Floats) -> Floats:
        traces = matrices.reshape(len(kernels), -1) @ correlations
        return np.asarray((weights * traces).sum(axis=0).clip(0.0) * heights / sizes.sum())

    for _ in range(int(STAIRS["rounds"])):
        inverses = np.linalg.inv(added())
        scale = np.vdot(inverses, products) / sizes.sum() / len(z)
        explained = by_parameter(inverses @ products @ inverses) / max(scale, 1e-100)
        expected = by_parameter(inverses * sizes[:, None, None])
        change = (explained + STAIRS["inertia"]) / (expected + STAIRS["inertia"])
        heights = heights * change ** STAIRS["eagerness"]
    return added(), heights
