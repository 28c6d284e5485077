"""CMA-ES with restarts: IPOP (Auger and Hansen 2005) and BIPOP (Hansen 2009)."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from statistics import median_low
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from askeval.algorithms.constraint_handling import ConstrainedOptions, ConstraintHandler
from askeval.algorithms.evolutionary.bounds import Mirror
from askeval.algorithms.evolutionary.gaussian import Distribution, default_population
from askeval.algorithms.threads import one_thread
from askeval.core import limits
from askeval.core.algorithm import Algorithm, Proposal, Results
from askeval.core.arrays import Floats

LARGEST_FULL_MATRIX = 1000
MOST_DOUBLINGS = 9
TOO_SMALL_FOR_THREADS = 300  # numbers in a generation
_AS_THEY_ARE = nullcontext()
WIDEST = 1 / 3
"""With longer steps, the mirror images of the cube would look like noise."""
CHECK_EVERY = 8
"""Generations between looks at the distribution's size, which cost as much as an update."""


class CmaesOptions(ConstrainedOptions):
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "published": {
            "sigma": 0.5,
            "parents": 1,
            "active": False,
            "restarts": "ipop",
            "x_tolerance": 5e-7,
            "repeats": True,
        }
    }

    sigma: float = Field(
        default=0.25, ge=1e-12, le=1, description="The first step size, as a share of each range."
    )
    parents: int | None = Field(
        default=None, ge=1, description="μ, the points that move the mean; by default half."
    )
    active: bool = Field(default=True, description="Learn from the worst points too.")
    restarts: Literal["bipop", "ipop", "none"] = Field(
        default="bipop",
        description="ipop doubles the population; bipop also makes short, local runs.",
    )
    sep: bool | None = Field(
        default=None,
        description=f"Learn no correlations. The default above {LARGEST_FULL_MATRIX} parameters.",
    )
    x_tolerance: float = Field(
        default=1e-13, gt=0, description="Restart when steps are below this share of each range."
    )


class Cmaes(Algorithm):
    """Covariance matrix adaptation: for coupled, badly scaled, rugged or noisy problems."""

    Options = CmaesOptions
    options: CmaesOptions
    constraint_handler: ConstraintHandler | None = None

    def reset(self) -> None:
        n = self.task.dimension
        self.base_population = self.options.population or default_population(n)
        self.constraint_handler = ConstraintHandler.if_needed(
            self.task, self.options, self.base_population
        )
        self.doublings = 0
        self.spent = {"large": 0, "small": 0}
        self.regime = "large"
        self.injected = Results.empty(self.task)
        """Results from elsewhere, which join the next generation (Hansen 2011)."""
        self.stamp = 0  # counts distributions, so that a result shows which one it came from
        self.mirror = Mirror(self.task.levels)
        start = np.full(n, 0.5) if self.task.start is None else self.task.start
        self.begin(start, self.options.sigma, self.base_population)

    def begin(self, centre: Floats, sigma: float, population: int) -> None:
        options, n = self.options, len(centre)
        sep = n > LARGEST_FULL_MATRIX if options.sep is None else options.sep
        self.gaussian = Distribution(
            self.mirror.unfold(centre),
            sigma,
            parents=options.parents,
            active=options.active,
            sep=sep,
        )
        self.population = min(population, limits.POPULATION, limits.CELLS // n)
        self.bests: list[float] = []
        self.value_tolerance = 1e-12
        self.stamp += 1
        self.first_stamp = self.stamp

    def propose(self) -> Proposal:
        # Results that lag several updates behind mislead, so many workers share one generation.
        count = max(self.population, 0 if self.options.population else self.task.outstanding)
        with self._threads():
            genes = self.gaussian.sample(self.rng, count)
        notes = np.empty((count, 1 + genes.shape[1]))
        notes[:, 0] = self.stamp
        notes[:, 1:] = genes
        return self.mirror.fold(genes), notes

    def update(self, results: Results) -> None:
        if self.constraint_handler:
            results = self.constraint_handler.ranked(self.rng, results, self.injected)
        genes, fitness, foreign = results.notes[:, 1:], results.fitness, None
        if results.notes.item(0) != self.stamp or len(self.injected.x):
            stamps = results.notes[:, 0]
            # Points of an earlier run would pull this one back to where that one ended.
            ours = stamps >= self.first_stamp
            injected_genes = self.mirror.unfold(self.injected.x, near=self.gaussian.mean)
            genes = np.concatenate([genes[ours], injected_genes])
            fitness = np.concatenate([fitness[ours], self.injected.fitness])
            foreign = np.concatenate(
                [stamps[ours] != self.stamp, np.ones(len(injected_genes), bool)]
            )
            self.injected = Results.empty(self.task)
        if len(fitness) < 2:
            return
        order = fitness.argsort(kind="stable")
        with self._threads():
            ranked = genes.take(order, axis=0)
            self.gaussian.adapt(ranked, None if foreign is None else foreign[order])
        self.stamp += 1
        self.spent[self.regime] += len(fitness)
        self.bests.append(fitness.item(order[0]))
        if len(self.bests) == 1 and (spread := fitness.item(order[-1]) - self.bests[0]) > 0:
            self.value_tolerance *= min(1.0, spread)  # an objective may be tiny throughout
        if self.mirror.has_integers:  # keep them moving: Marty, Hansen, Auger et al. (2024)
            share = min(0.2, self.population / (3 * self.task.dimension))
            self.gaussian.confine(share * self.mirror.steps, np.inf)
        if self.gaussian.generation % CHECK_EVERY == 0 and self._converged():
            self._restart()

    def absorb(self, results: Results) -> None:
        if self.constraint_handler:
            results = self.constraint_handler.ranked(self.rng, results, self.injected)
        valid = results[np.isfinite(results.fitness)]
        if len(valid) and self.stamp == 1:
            self.gaussian.mean = self.mirror.unfold(valid.best(1).x[0])
        else:
            self.injected = self.injected.join(valid).best(max(1, self.population // 4))

    def _threads(self) -> AbstractContextManager[None]:
        small = self.population * self.gaussian.mean.size <= TOO_SMALL_FOR_THREADS
        return _AS_THEY_ARE if small else one_thread()

    def _converged(self) -> bool:
        patience = 10 + math.ceil(30 * self.task.dimension / self.population)
        if len(self.bests) >= patience:
            lowest, highest = min(latest := self.bests[-patience:]), max(latest)
            if not highest - lowest > max(self.value_tolerance, 1e-15 * abs(lowest)):
                return True
        if len(self.bests) >= 2 * (long := 110 + patience):  # noise keeps the values apart
            earlier, self.bests = self.bests[:long], self.bests[long:]
            if median_low(self.bests) >= median_low(earlier):
                return True
        if self.gaussian.degenerate:  # rounding may have left a variance below 0
            return True
        widest = self.gaussian.deviations.max()
        if widest > (most := max(WIDEST, self.options.sigma)):
            self.gaussian.confine(0.0, most)
        return bool(widest < self.options.x_tolerance)

    def _restart(self) -> None:
        if self.options.restarts == "none":
            self.finished = True
            return
        sigma, centre = self.options.sigma, self.rng.uniform(0.1, 0.9, self.task.dimension)
        local = self.options.restarts == "bipop" and self.spent["small"] < self.spent["large"]
        if local and self.doublings:
            self.regime = "small"
            growth = 2 ** ((self.doublings - 1) * self.rng.random() ** 2)
            sigma *= 10 ** (-2 * self.rng.random())
        else:
            self.regime = "large"
            self.doublings = min(self.doublings + 1, MOST_DOUBLINGS)
            growth = 2**self.doublings
        self.begin(centre, sigma, int(self.base_population * growth))

    def describe(self) -> str:
        return (
            f"Sampling {self.population} points a generation, with steps of up to "
            f"{self.gaussian.deviations.max():.2g} of a parameter's range."
        )
