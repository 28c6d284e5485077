"""A case is a model with one truth and its noisy measurements. A meter counts the runs."""

import contextlib
import itertools
import zlib
from functools import cached_property

import numpy as np

from benchmarks.calibration import development, devices, held_out, other_fields, real
from benchmarks.calibration.model import CrashError

SPLITS = {
    "development": development.MODELS | other_fields.MODELS | devices.MODELS,
    "held-out": held_out.MODELS,
    "real": real.MODELS,
}
TARGETS = np.geomspace(100, 0.01, 21)
"""How far the sum of squares may be above the least, in multiples of the least."""
ROUNDS = 40


class FinishedError(Exception):
    """The last target is reached, or the budget is spent."""


def rounded(values, digits):
    unit = 10.0 ** (np.floor(np.log10(np.abs(values) + 1e-300)) + 1 - digits)
    return np.round(values / unit) * unit


class Case:
    def __init__(self, name, model, number):
        self.name, self.model, self.n = f"{name}/{number}", model, model.parameters
        self.seed = zlib.crc32(self.name.encode())

    def draw(self, rng):
        return rng.uniform(0.1, 0.9, self.n)

    @cached_property
    def measured(self):
        """The truth, the measurements and their standard deviations."""
        rng = np.random.default_rng(self.seed)
        for truth in (self.draw(rng) for _ in itertools.count()):
            with contextlib.suppress(CrashError):
                groups = self.model.simulate(truth)
                break
        sd = np.concatenate([np.full(len(g), self.model.noise * g.std()) for g in groups])
        return truth, rng.normal(np.concatenate(groups), sd), sd

    def residuals(self, x, exact=False):
        """Weighted, and all NaN where the model fails."""
        _, values, sd = self.measured
        try:
            simulated = np.concatenate(self.model.simulate(np.clip(x, 0, 1)))
        except CrashError:
            return np.full(len(sd), np.nan)
        if self.model.digits and not exact:
            simulated = rounded(simulated, self.model.digits)
        return (simulated - values) / sd

    def budget(self, workers):
        """In runs for one worker, and in rounds for several."""
        return 30 * (self.n + 1) if workers == 1 else ROUNDS


def cases(split):
    models = SPLITS[split].items()
    return [Case(name, model, i) for name, model in models for i in range(model.truths)]


class Meter:
    """Runs points, `workers` to a round, and notes the round that first reaches each target."""

    def __init__(self, case, least, workers=1):
        self.case, self.workers = case, workers
        self.targets = least * (1 + TARGETS)
        self.rounds, self.hits, self.best = 0, [], np.inf

    def __call__(self, points):
        rows = []
        for first in range(0, len(points), self.workers):
            rows += map(self.case.residuals, points[first : first + self.workers])
            self.rounds += 1
            self.best = np.nanmin([self.best, *(row @ row for row in rows[first:])])
            self.hits += [self.rounds] * (np.sum(self.best <= self.targets) - len(self.hits))
            if len(self.hits) == len(TARGETS) or self.rounds == self.case.budget(self.workers):
                raise FinishedError
        return np.array(rows)
