"""Global line searches along every coordinate in turn: Brent-STEP (Baudiš and Pošík 2015).

Where a parabola through three results promises a new best, its vertex is tried (Brent). Otherwise
the interval is halved in which a better value would need the least curvature (STEP).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from askeval.algorithms.modelled.placing import permitted, placed
from askeval.algorithms.modelled.portfolio import Attempt, Portfolio
from askeval.algorithms.modelled.tuning import LINE, PORTFOLIO
from askeval.core.algorithm import Algorithm, Options, Proposal, Results, Task
from askeval.core.arrays import Floats
from askeval.core.goals import WORST_FEASIBLE
from askeval.core.state import Stateful

START, PROBE, REPAIRED, JOINED, AUDIT = range(5)
"""A repaired probe is moved off its line, to meet a constraint on the parameters."""


class Purpose(NamedTuple):
    """A sweep's notes on a point."""

    kind: float
    round: float = 0
    axis: float = 0
    place: float = 0
    base: float = 0
    """The line's value at the centre; for an audit, the rise that the line expects."""
    level: float = 0
    """The fitness at the centre."""


Planned = tuple[Floats, Purpose] | None


class Line(Stateful):
    """What is known along one coordinate, up to a constant that the other coordinates add."""

    state_version = 2

    def __init__(self, place: float, ordered: bool) -> None:
        self.places = np.array([place])
        self.values = np.zeros(1)
        """NaN while a result is awaited, and infinite for one that cannot be compared."""
        self.ordered = ordered
        self.closed: set[float] = set()
        """The left ends of intervals that hold no further point."""
        self.untried_ends = [0.0, 1.0]
        self.vertex = place
        self.gain = 0.0
        self.height = self.tallest = 0.0
        """The typical value above the best, which falls as results gather there; and its peak."""
        self.minima = 1

    @property
    def lowest(self) -> float:
        return float(self.places[np.nanargmin(self.values)])

    def index(self, place: float) -> int:
        return int(self.places.searchsorted(place))

    def claim(self, place: float) -> bool:
        """Await a result there, unless it has one already."""
        if np.abs(self.places - place).min() < LINE.narrowest:
            return False
        at = self.index(place)
        self.places = np.concatenate([self.places[:at], [place], self.places[at:]])
        self.values = np.concatenate([self.values[:at], [np.nan], self.values[at:]])
        return True

    def _heights(self) -> Floats:
        """Values above the best, in units of the typical one."""
        known, valid = ~np.isnan(self.values), np.isfinite(self.values)
        above = self.values - self.values[valid].min()
        ranked = np.sort(above[valid])
        self.height = float(ranked[len(ranked) // 2] or ranked[-1]) or 1.0
        self.tallest = max(self.tallest, self.height)
        heights = np.minimum(above, min(2 * ranked[-1] + self.height, 1e30 * self.height))
        return np.array(np.interp(self.places, self.places[known], heights[known] / self.height))

    def easiest(self) -> tuple[float, float] | None:
        """The left end and the middle of the interval that STEP halves next."""
        roots = np.sqrt(self._heights() + LINE.ambition)
        difficulty = (roots[1:] + roots[:-1]) / np.diff(self.places)
        for at in difficulty.argsort(kind="stable"):
            left, right = self.places[at : at + 2].tolist()
            if left not in self.closed:
                return left, (left + right) / 2
        return None

    def review(self) -> None:
        """Find the parabola that promises most."""
        t, h = self.places, self._heights()
        self.gain = 0.0
        dips = np.flatnonzero((h[1:-1] <= h[:-2]) & (h[1:-1] < h[2:])) + 1
        self.minima = len(dips)
        if not self.ordered or np.isnan(self.values).any():
            return
        t, h = t.tolist(), h.tolist()
        for at in dips.tolist():
            around = range(max(at - 2, 0), min(at + 3, len(t)))
            nearest = sorted(around, key=lambda other: abs(t[other] - t[at]))[:3]
            for trio in (nearest, [at, at - 1, at + 1]):
                vertex, value = _parabola([t[i] for i in trio], [h[i] for i in trio])
                if t[at - 1] < vertex < t[at + 1]:
                    if -value * self.height > self.gain:
                        self.vertex, self.gain = vertex, -value * self.height
                    break


def _parabola(t: list[float], h: list[float]) -> tuple[float, float]:
    """The place and value of the minimum, which is NaN if there is none."""
    first, second = (h[1] - h[0]) / (t[1] - t[0]), (h[2] - h[0]) / (t[2] - t[0])
    curvature = (second - first) / (t[2] - t[1])
    if not curvature > 0:
        return math.nan, math.nan
    slope = first - curvature * (t[1] - t[0])
    return t[0] - slope / (2 * curvature), h[0] - slope * slope / (4 * curvature)


class Sweep(Algorithm):
    """Line searches through the best point that they have found, which begins at `start`."""

    eager = True

    def __init__(self, task: Task, rng: np.random.Generator, start: Floats, patience: int) -> None:
        super().__init__(task, Options(), rng)
        self.patience = patience
        # The user's own starting point is evaluated by the optimizer.
        self.centre_wanted = start is not task.start or not permitted(task, start)
        self.turn = 0
        self.round = 0
        self.next_audit = 0
        self.stale = False
        self.audited = math.inf
        self._draw_lines(placed(task, start[None], rng)[0], math.inf)

    def _draw_lines(self, centre: Floats, level: float) -> None:
        unordered = self.task.space.categorical.tolist()
        self.lines = [Line(t, not flag) for t, flag in zip(centre.tolist(), unordered, strict=True)]
        self.centre, self.level = centre.copy(), level
        self.gains = np.zeros(len(centre))
        self.idle = np.zeros(len(centre))
        self.queue: list[int] = []
        self.behind = False
        """Gains on several lines were found side by side, and are yet to be joined."""
        self.round += 1

    def propose(self) -> Proposal:
        if planned := self._next_point():
            return np.array([planned[0]]), np.array([planned[1]], np.float64)
        return np.empty((0, len(self.centre)))

    def _next_point(self) -> Planned:
        if self.centre_wanted:
            self.centre_wanted = False
            return self.centre, Purpose(START)
        if self.behind:
            self.behind = False
            return np.array([line.lowest for line in self.lines]), Purpose(JOINED)
        self.turn += 1
        while self.gains.max() > 0 and self._refines(axis := int(self.gains.argmax())):
            self.gains[axis] = 0.0
            if probe := self._probe(axis, self.lines[axis].vertex):
                self.idle[axis] += 0.5  # so that parabolas through stale results cannot go on
                return probe
        return self._audit() or self._explore()

    def _audit(self) -> Planned:
        """Now and then, repeat an old probe from the new centre: do the lines still hold?"""
        if self.turn < self.next_audit or self.level == self.audited or self.idle.min() < 1:
            return None
        self.next_audit = self.turn + LINE.audit_every.at(len(self.lines))
        self.audited = self.level
        line = self.lines[axis := int(self.rng.integers(len(self.lines)))]
        rises = line.values - line.values[line.index(self.centre[axis])]
        rises[~(rises > LINE.notable * line.height)] = np.inf
        x = self.centre.copy()
        x[axis] = line.places[rises.argmin()]
        if rises.min() == np.inf or _kind(self.level) or not permitted(self.task, x):
            return None
        return x, Purpose(AUDIT, base=rises.min(), level=self.level)

    def _refines(self, axis: int) -> bool:
        line = self.lines[axis]
        if self.idle[axis] > self.patience:  # with coupling, small gains would never end
            return False
        if len(line.places) > 3 and any(each.untried_ends for each in self.lines):
            return False  # after one parabola, a line that is still unseen may promise far more
        if line.gain > LINE.notable * line.height or line.minima == 1:
            return self.turn % LINE.explore_every > 0
        return self.turn % LINE.refine_every == 0

    def _explore(self) -> Planned:
        allowance = self.patience + self.task.space.categorical * self.task.levels.clip(
            max=LINE.most_categories
        )
        while self.queue or (self.idle < allowance).any():
            self.queue = self.queue or self.rng.permutation(len(self.lines)).tolist()
            line = self.lines[axis := self.queue[-1]]
            if line.untried_ends:
                probe = self._probe(axis, line.untried_ends.pop())
            elif interval := line.easiest():
                if not (probe := self._probe(axis, interval[1])):
                    line.closed.add(interval[0])
            else:
                self.idle[self.queue.pop()] = np.inf
                continue
            if probe:
                if not line.untried_ends:
                    self.idle[self.queue.pop()] += 1
                return probe
        return None

    def _probe(self, axis: int, place: float) -> Planned:
        x, line = self.centre.copy(), self.lines[axis]
        base = line.values[line.index(x[axis])]
        x[axis] = place
        if self.task.space.coarse[self.task.space.free[axis]]:
            x[axis] = self.task.snap(x[None])[0, axis]
        if not line.claim(x[axis]):
            return None
        kind = PROBE if permitted(self.task, x) else REPAIRED
        return x, Purpose(kind, self.round, axis, x[axis], base, self.level)

    def update(self, results: Results) -> None:
        rows = zip(results.x, results.fitness.tolist(), results.notes.tolist(), strict=True)
        for x, fitness, notes in rows:
            purpose = Purpose(*notes)
            off_the_lines = purpose.kind == REPAIRED and fitness < self.level
            if purpose.kind == START or off_the_lines or _kind(fitness) < _kind(self.level):
                self._start_from(x, fitness)
            elif purpose.kind == JOINED:
                self._join(x, fitness)
            elif purpose.kind == AUDIT:
                self.stale |= (
                    abs(fitness - purpose.level - purpose.base) > LINE.stale * purpose.base
                )
                self.finished |= self.stale
            elif purpose.round == self.round:
                self._note(fitness, purpose)

    def absorb(self, results: Results) -> None:
        for x, fitness in zip(results.x, results.fitness.tolist(), strict=True):
            if permitted(self.task, x):
                self._start_from(x, fitness)

    def _start_from(self, x: Floats, fitness: float) -> None:
        if fitness >= self.level:
            return
        self.centre_wanted = False
        if np.allclose(x, self.centre, rtol=0, atol=1e-12):
            self.level = fitness
        else:
            self._draw_lines(x, fitness)

    def _note(self, fitness: float, purpose: Purpose) -> None:
        axis, place, base, level = int(purpose.axis), purpose.place, purpose.base, purpose.level
        line = self.lines[axis]
        if level == math.inf:  # it was asked for before the start's result was in
            level = self.level
        comparable = _kind(fitness) == _kind(level) < 2
        change = (fitness - level) / (WORST_FEASIBLE if _kind(level) else 1.0)
        value = base + change if comparable else math.inf
        gain = float(np.nanmin(line.values)) - value
        line.values[line.index(place)] = value
        line.review()
        if gain > 0:
            if gain > LINE.notable * line.tallest:
                self.idle[axis] = 0
            if level == self.level:
                self.centre[axis], self.level = place, fitness
            else:
                self.behind = True
        if _kind(self.level) == 0 and line.gain > PORTFOLIO.precision / 10 * abs(self.level):
            self.gains[axis] = line.gain

    def _join(self, x: Floats, fitness: float) -> None:
        places = [
            line.places[np.abs(line.places - t).argmin()]
            for line, t in zip(self.lines, x, strict=True)
        ]
        if not np.allclose(x, places, rtol=0, atol=1e-9):  # it was repaired
            self._start_from(x, fitness)
        elif fitness < self.level:
            self.centre, self.level = np.array(places), fitness

    def describe(self) -> str:
        return "searching along one parameter at a time"


def _kind(fitness: float) -> int:
    """0 for a feasible result, 1 for an infeasible one, 2 for a failure."""
    return (fitness > WORST_FEASIBLE) + (fitness == math.inf)


class BrentStep(Portfolio):
    """Global searches along each parameter: for separable problems, however many minima."""

    def restart(self, last: Attempt[Any] | None) -> Attempt[Any]:
        start = self.best.x[0] if last and last.improved else self.origin()
        return self.begin(Sweep(self.task, self.rng, start, LINE.thorough), start)
