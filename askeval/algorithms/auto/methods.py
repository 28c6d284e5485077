"""The kinds of search that the planner chooses from, each with the rules for when it runs.

To add one, write an eager `Algorithm` for a single search, subclass `Method` to say when it starts,
list that in planner.py, and put its constants in modelled/tuning.py.
"""

import math
from typing import Any, ClassVar

import numpy as np

from askeval.algorithms.auto.findings import Findings
from askeval.algorithms.evolutionary.gaussian import default_population
from askeval.algorithms.modelled.brent_step import Sweep
from askeval.algorithms.modelled.descent import Descent
from askeval.algorithms.modelled.local_model import measured_constraints
from askeval.algorithms.modelled.lq_cmaes import CmaesRun, doubled
from askeval.algorithms.modelled.placing import continuous, ordered
from askeval.algorithms.modelled.portfolio import Attempt, Portfolio
from askeval.algorithms.modelled.tuning import DESCENT, GUIDE, INTERACTION, LINE, PLAN
from askeval.core.algorithm import Algorithm
from askeval.core.arrays import Floats, Ints
from askeval.core.state import Stateful
from askeval.models.polynomial import affordable

Offer = Attempt[Any] | None
"""A search that the method has begun, or None if it leaves the occasion to the next method."""


def has_workers_enough(lead: Attempt[Any]) -> bool:
    """A descent has no use for more than a step and a slope at once."""
    return type(lead.search) is Descent and len(lead.pending) > len(lead.search.free) + 1


class Method(Stateful):
    """On each occasion the planner asks the methods in order, and takes the first offer."""

    search: ClassVar[type[Algorithm]]
    cost: ClassVar[int] = 0
    """The evaluations per parameter that one search is expected to take."""

    def __init__(self, portfolio: Portfolio, findings: Findings) -> None:
        self.portfolio, self.findings = portfolio, findings
        self.task, self.rng = portfolio.task, portfolio.rng
        self.runs = self.spent = self.records = 0
        self.mixed = len(continuous(self.task)) < self.task.dimension
        """Some parameters are integers, on a coarse grid, or categories."""

    def open(self) -> Offer:
        """The first search of all."""
        return None

    def interrupt(self, lead: Attempt[Any]) -> Offer:
        """Before each point: it may end or adjust its own search, or pause the leading one."""
        return None

    def assist(self, lead: Attempt[Any]) -> Offer:
        """A search that makes the next point in place of the leading one, which goes on."""
        return None

    def follow(self, last: Attempt[Any]) -> Offer:
        """What the outcome of the last search calls for."""
        return None

    def share(self) -> float:
        """Its claim on the evaluations when the methods take turns to lead."""
        return 0.0

    def restart(self) -> Attempt[Any]:
        """It is this method's turn, which comes only if it has a share."""
        raise NotImplementedError

    def review(self, attempt: Attempt[Any]) -> None:
        """Draw findings from one of its own searches, which has ended."""


class SweepMethod(Method):
    """Line searches along each parameter: Brent-STEP (Baudiš and Pošík 2015).

    Letting them go first on a separable problem follows HCMA (Loshchilov, Schoenauer, Sebag 2013).
    """

    search, cost = Sweep, PLAN.sweep_cost

    swept = math.inf
    """The record from which a sweep has been tried in vain."""

    def open(self) -> Offer:
        return (
            self._sweep(self.portfolio.origin(), 1) if self.task.space.categorical.any() else None
        )

    def follow(self, last: Attempt[Any]) -> Offer:
        stale = isinstance(last.search, Sweep) and last.search.stale and last.improved
        suits = self.findings.nearly_separable or self.task.dimension == 1
        if suits and (not self.runs or (stale and self.runs < PLAN.resweeps)):
            return self._sweep(self.portfolio.best.x[0])
        return None

    def share(self) -> float:
        few_values = len(ordered(self.task)) < self.task.dimension
        if few_values or self.findings.nearly_separable or (self.mixed and self.task.constraints):
            return PLAN.sweep_share
        return 0.0 if self.task.constraints else PLAN.sweep_share_coupled

    def restart(self) -> Attempt[Any]:
        portfolio = self.portfolio
        untried = portfolio.fitness < self.swept
        return self._sweep(portfolio.best.x[0] if untried else portfolio.origin())

    def review(self, attempt: Attempt[Sweep]) -> None:
        if attempt.search.stale and self.findings.separable:  # only from afar, then
            self.findings.interaction = INTERACTION.separable
        self.swept = math.inf if attempt.improved else self.portfolio.fitness

    def _sweep(self, start: Floats, patience: int | None = None) -> Attempt[Sweep]:
        if self.findings.separable or self.task.dimension == 1:
            usual = LINE.thorough
        elif self.findings.nearly_separable:
            usual = PLAN.sweep_patience_weak
        else:
            usual = PLAN.sweep_patience_coupled
        return self.portfolio.begin(Sweep(self.task, self.rng, start, patience or usual), start)


class DescentMethod(Method):
    """Trust-region descents on models (Conn, Scheinberg and Vicente 2009)."""

    search, cost = Descent, PLAN.descent_cost

    def __init__(self, portfolio: Portfolio, findings: Findings) -> None:
        super().__init__(portfolio, findings)
        self.polished = math.inf
        """The record from which a descent has been tried."""
        self.next_polish = PLAN.first_polish.at(self.task.dimension)
        self.combination: list[float] = []
        self.changes: list[tuple[int, int]] = []
        """Steps from that combination of discrete values that no descent has tried."""

    @property
    def _movable(self) -> Ints:
        """The reals, and the parameters with enough ordered values; or none, if too many."""
        task, real, every = self.task, continuous(self.task), ordered(self.task)
        if affordable(len(every), task.constraints + 2 * (len(every) - len(real))):
            return every
        return real if affordable(len(real), task.constraints) else real[:0]

    def open(self) -> Offer:
        movable = len(self._movable)
        if not movable or (movable < self.task.dimension and not self.task.constraints):
            return None
        attempt = self._descend(self.portfolio.origin(), self._movable, DESCENT.first_radius)
        attempt.search.use_known_slopes()
        return attempt

    def interrupt(self, lead: Attempt[Any]) -> Offer:
        if self.findings.found and (descent := self._from_record(lead)):
            return descent
        if type(lead.search) is Descent:
            lead.search.finished |= self._gives_up(lead.search) or self._is_back_at_the_best(lead)
        # CMA-ES is slow to settle the reals while integers move, so it pauses for a descent.
        due = type(lead.search) is CmaesRun and self.task.evaluations >= self.next_polish
        if due and self.mixed and (polish := self._polish()):
            self.next_polish = PLAN.polish_growth * self.task.evaluations
            return polish
        return None

    def follow(self, last: Attempt[Any]) -> Offer:
        inexact = isinstance(last.search, Sweep) or self.mixed or self.task.constraints
        return self._polish() if inexact and last.improved else None

    def share(self) -> float:
        if not len(self._movable):
            return 0.0
        share = PLAN.descent_share_rough if self.findings.rough else PLAN.descent_share
        if measured_constraints(self.task) or (self.mixed and not self.findings.rough):
            share = PLAN.descent_share_constrained
        cheap = PLAN.cheap * self.task.dimension
        return share * (cheap / max(cheap, self.task.evaluations)) ** 2

    def restart(self) -> Attempt[Any]:
        start = self._one_change() if self.mixed else self.portfolio.origin()
        # Along a constraint, integers cannot improve one at a time.
        real = continuous(self.task)
        free = real if len(real) and not self.task.constraints else self._movable
        attempt = self._descend(start, free, DESCENT.first_radius)
        attempt.search.rival = self.portfolio.fitness
        return attempt

    def review(self, attempt: Attempt[Descent]) -> None:
        descent, findings, best = attempt.search, self.findings, self.portfolio.best
        gave_up = (self._gives_up(descent) or descent.stalled) and not descent.converged
        if findings.rough is None:
            findings.rough = gave_up
        if descent.converged and len(attempt.best):
            findings.multimodal |= bool(np.abs(attempt.best.x - best.x).max() > PLAN.distinct)
        if attempt.fitness <= self.portfolio.fitness:
            self.polished = attempt.fitness
            whole = len(descent.free) == self.task.dimension
            if gave_up and attempt.improved and whole and not measured_constraints(self.task):
                findings.valley = descent

    def _from_record(self, lead: Attempt[Any]) -> Offer:
        """A descent goes on from a record that is near it. Any other record gets a new one."""
        search, best, free = lead.search, self.portfolio.best, self._movable
        self.findings.found = False
        goes_on = type(search) is Sweep or not len(free)
        if type(search) is Descent and not search.finished:
            reach = max(GUIDE.reach * search.radius, GUIDE.least_reach)
            goes_on = bool(np.linalg.norm(best.x[0] - search.centre) < reach)
            search.finished = not goes_on
        if goes_on:
            lead.absorb(best)
            return None
        attempt = self._descend(best.x[0], free, GUIDE.radius * math.sqrt(len(free)))
        if len(free) == self.task.dimension:  # the results that led there give the slopes
            attempt.search.unvaried = []
        return attempt

    def _gives_up(self, descent: Descent) -> bool:
        # With constraints the objective alone says little, and CMA-ES would do no better.
        rough = descent.roughness > PLAN.rough and not measured_constraints(self.task)
        return bool(rough or descent.told > PLAN.longest_descent * len(descent.free))

    def _is_back_at_the_best(self, attempt: Attempt[Descent]) -> bool:
        """On a grid, a restart may come to the very point that earlier searches have settled."""
        level = attempt.search.rival == attempt.fitness < math.inf and attempt.told > 0
        return level and np.array_equal(attempt.best.x, self.portfolio.best.x)

    def _descend(self, start: Floats, free: Ints, radius: float) -> Attempt[Descent]:
        return self.portfolio.begin(Descent(self.task, self.rng, start, free, radius), start)

    def _polish(self) -> Offer:
        """A short descent on the real parameters, from a record that has had none."""
        real, portfolio = continuous(self.task), self.portfolio
        if not (len(real) and len(self._movable) and portfolio.fitness < self.polished):
            return None
        self.polished = portfolio.fitness
        return self._descend(portfolio.best.x[0], real, PLAN.polishing_radius)

    def _one_change(self) -> Floats:
        """The best point with one discrete parameter changed, which may suit other real values.

        Once every such change has been tried, any point.
        """
        task, x = self.task, self.portfolio.best.x[0].copy()
        discrete = np.setdiff1d(np.arange(len(x)), continuous(task)).tolist()
        if x[discrete].tolist() != self.combination:
            self.combination = x[discrete].tolist()
            self.changes = [
                (axis, step)
                for axis in self.rng.permutation(discrete).tolist()[: PLAN.most_changes]
                for levels in [min(int(task.levels[axis]), PLAN.most_changes)]
                for step in (
                    range(1, levels) if task.space.categorical[axis] else (-1, 1)[: levels - 1]
                )
            ]
        if not self.changes:
            return self.portfolio.origin()
        axis, step = self.changes.pop()
        x[axis] = (x[axis] + step / task.levels[axis]) % 1
        return np.array(x)


class CmaesMethod(Method):
    """lq-CMA-ES (Hansen 2019), with a population that doubles (Auger and Hansen 2005)."""

    search, cost = CmaesRun, PLAN.evolution_cost

    wide_runs = 0
    """Those that began with long steps."""

    @property
    def _running(self) -> Attempt[CmaesRun] | None:
        for attempt in self.portfolio.attempts:
            if type(attempt.search) is CmaesRun and not attempt.search.finished:
                return attempt
        return None

    def open(self) -> Offer:
        return self.restart()

    def interrupt(self, lead: Attempt[Any]) -> Offer:
        if running := self._running:
            running.search.rival = self.portfolio.fitness
            running.search.modelled &= self.task.evaluations <= PLAN.cheap * self.task.dimension
        return None

    def assist(self, lead: Attempt[Any]) -> Offer:
        return self.restart() if has_workers_enough(lead) else None

    def follow(self, last: Attempt[Any]) -> Offer:
        paused, findings = self.mixed and self._running, self.findings
        wanted = paused or findings.valley or (findings.rough and not self.wide_runs)
        return self.restart() if wanted else None

    def share(self) -> float:
        return PLAN.evolution_share

    def restart(self) -> Attempt[Any]:
        if running := self._running:
            return running
        n, portfolio = self.task.dimension, self.portfolio
        valley, self.findings.valley = self.findings.valley, None
        # A descent that got far is deep in a valley. One that gave up early is only on a bump.
        deep = valley is not None and valley.told > PLAN.deep * (n + 1)
        if (deep or not self.wide_runs) and len(portfolio.best):
            start = portfolio.best.x[0]
        elif portfolio.started:
            start = self.rng.uniform(PLAN.evolution_margin, 1 - PLAN.evolution_margin, n)
        else:
            start = portfolio.origin()
        # Where descents work, the small basins are their business.
        doublings = 0 if deep else self.wide_runs + (self.findings.rough is False)
        population = doubled(portfolio.options.population or default_population(n), doublings)
        run = CmaesRun(self.task, self.rng, start, population, portfolio.fitness)
        if valley and deep:
            run.inherit(valley.shape, max(PLAN.evolution_reach * valley.stride, PLAN.least_reach))
        self.wide_runs += not deep
        return portfolio.begin(run)
