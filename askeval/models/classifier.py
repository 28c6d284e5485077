"""The chance that a point is of one kind and not another, such as a run that does not fail.

A Gaussian process for the log odds, by Laplace's method (Rasmussen and Williams 2006, section 3.4).
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, log_expit

from askeval.core.arrays import Bools, Floats
from askeval.models.gaussian_process import NEGLIGIBLE, Inputs, Kernel

SHAPES = {
    # The Matérn weight, the variances of the Matérn, linear and quadratic terms, and their scale.
    "chance alone": (1.0, 0.01, 0.01, 0.01, 4.0),
    "a plane": (4.0, 0.1, 20.0, 1.0, 400.0),
    "a smooth edge": (8.0, 1.0, 1.0, 1.0, 400.0),
    "patches": (60.0, 10.0, 1.0, 1.0, 4.0),
}
MOST_STEPS = 30


class Classifier:
    """Takes the likeliest of a few shapes of the border: few points tell little more about it."""

    def __init__(self, inputs: Inputs, labels: Bools) -> None:
        self._x, fits = inputs.columns, []
        for weight, *variances, scale in SHAPES.values():
            weights = np.repeat([weight, 1.0], inputs.dimension)
            kernel = Kernel(np.log(np.r_[weights, NEGLIGIBLE / 2, variances, 1.0]), inputs.owners)
            evidence, slopes = _mode(scale * kernel.parts(self._x, self._x).total, labels)
            fits.append((evidence, kernel, scale * slopes))
        _, self._kernel, self._slopes = max(fits, key=lambda fit: fit[0])

    def chance(self, columns: Floats) -> Floats:
        return np.asarray(expit(self._kernel.parts(columns, self._x).total @ self._slopes))


def _mode(covariances: Floats, labels: Bools) -> tuple[float, Floats]:
    """The log evidence, and the weights that give the likeliest log odds (algorithm 3.1)."""
    odds = np.zeros(len(labels))
    for _ in range(MOST_STEPS):
        chance = expit(odds)
        root = np.sqrt(chance * (1 - chance))
        factor = cho_factor(np.eye(len(odds)) + np.outer(root, root) * covariances)
        pull = root**2 * odds + labels - chance
        slopes = pull - root * cho_solve(factor, root * (covariances @ pull))
        odds, before = covariances @ slopes, odds
        if np.abs(odds - before).max() < 0.1:
            break
    fit = log_expit(np.where(labels, odds, -odds)).sum() - 0.5 * slopes @ odds
    return float(fit - np.log(factor[0].diagonal()).sum()), slopes
