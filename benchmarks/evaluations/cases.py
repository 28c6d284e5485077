"""The problems, and the meter that counts evaluations until each target is reached."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import ioh
import numpy as np

from askeval import problems

TARGETS = np.logspace(2, -8, 51)
"""Values of f − f*."""

# (dimension, instance). `auto` is developed on the first split and reported on the second.
BBOB = {
    "development": [(3, 1), (3, 2), (8, 3)],
    "held-out": [(2, 11), (2, 12), (5, 13), (10, 14), (20, 15)],
}
NOISY = {"development": [(4, 1), (6, 2)], "held-out": [(5, 11), (5, 12)]}
CLASSIC = {"development": [(6, 1)], "held-out": [(10, 11)]}
BUDGETS = {"bbob": 1000, "noisy": 200, "classic": 1000, "constrained": 1000}
"""Evaluations per variable."""
SPLITS = list(BBOB)


@dataclass(frozen=True)
class Case:
    suite: str
    function: str
    dim: int
    instance: int

    def __str__(self):
        return f"{self.suite}/{self.function}/{self.dim}/{self.instance}"

    @property
    def budget(self):
        return BUDGETS[self.suite] * self.dim

    def seed(self, run=0):
        return zlib.crc32(f"{self}/{run}".encode()) // 2 + 1


@dataclass(frozen=True)
class Problem:
    """`function` maps rows of x to values, and to constraints that are met at or below 0."""

    function: Callable
    bounds: np.ndarray
    optimum: float
    inequalities: int = 0
    equalities: int = 0


def cases(suite, split):
    if suite in ("bbob", "noisy"):
        sizes = (BBOB if suite == "bbob" else NOISY)[split]
        return [Case(suite, str(f), *size) for size in sizes for f in range(1, 25)]
    if suite == "constrained":
        # These have no instances, so the split is by number. g20 has no known feasible point.
        numbers = set(range(1 + SPLITS.index(split), 25, 2)) - {20}
        members = [problems.get(f"g{number:02}") for number in sorted(numbers)]
        return [Case(suite, problem.name, problem.dim, 0) for problem in members]
    return [
        Case(suite, problem.name, problem.dim, instance)
        for dim, instance in CLASSIC[split]
        for problem in problems.suite("classic", dim)
    ]


def load(case):
    if case.suite == "constrained":
        g = problems.get(case.function)
        equalities = sum(each.equals is not None for each in g.constraints.values())
        return Problem(
            lambda x: (g(x), g.constraint_values(x)),
            np.array(g.bounds),
            g.optimum_value,
            len(g.constraints) - equalities,
            equalities,
        )
    if case.suite == "classic":
        classic = problems.get(case.function, case.dim, shift=case.instance)
        return Problem(
            lambda x: (classic(x), None), np.array(classic.bounds), classic.optimum_value
        )
    bbob = ioh.get_problem(int(case.function), case.instance, case.dim)
    bounds = np.array([(-5.0, 5.0)] * case.dim)
    return Problem(lambda x: (np.array(bbob(x)), None), bounds, bbob.optimum.y)


class Finished(Exception):
    """The budget is spent, or the last target is reached."""


class Meter:
    """Evaluates a case, and notes in `hits` the evaluation that first reached each target."""

    def __init__(self, case, budget=None, run=0, targets=TARGETS, problem=None):
        self.problem = problem or load(case)
        self.bounds = self.problem.bounds
        self.budget = budget or case.budget
        self.targets = targets
        self.noise = np.random.default_rng(case.seed(run)) if case.suite == "noisy" else None
        self.evaluations = 0
        self.hits = []

    def __call__(self, x):
        """The value at one point."""
        return float(self.many(np.asarray(x, dtype=float)[None])[0][0])

    def many(self, x):
        """The values and constraints at rows of x."""
        x = x[: self.budget - self.evaluations].clip(*self.bounds.T)
        values, constraints = self.problem.function(x)
        errors = values - self.problem.optimum
        if constraints is not None:
            errors = np.where(self.feasible(constraints), errors, np.inf)
        for error in errors.tolist():
            self.evaluations += 1
            while error <= self.targets[len(self.hits)]:
                self.hits.append(self.evaluations)
                if len(self.hits) == len(self.targets):
                    raise Finished
        if self.evaluations >= self.budget:
            raise Finished
        if self.noise is not None:
            noisy = errors * (1 + 0.01 * self.noise.standard_normal(len(x)))
            values = np.array([float(f"{value:.3e}") for value in noisy])
        return values, constraints

    def feasible(self, constraints):
        split = self.problem.inequalities
        met = (constraints[:, :split] <= 0).all(axis=1)
        return met & (np.abs(constraints[:, split:]) <= 1e-4).all(axis=1)
