"""Runs a design's cases in turn, and leaves those that can teach the search nothing for later.

The case that usually decides goes first. The algorithm gets the design, with its missing cases
imputed, once it has broken a limit or no missing case could matter. The best of such designs is
completed now and then, and at the end of the budget, as only a whole design can be the best.
"""

import math
from typing import NamedTuple

import numpy as np

from askeval.core.arrays import Floats, Ints
from askeval.core.designs import Design
from askeval.core.dispatch import Dispatcher, Scored
from askeval.core.goals import WORST_FEASIBLE
from askeval.core.history import History
from askeval.core.imputation import DesignIndex, Imputed
from askeval.core.points import Points
from askeval.core.result_table import ResultTable
from askeval.core.settings import Settings
from askeval.core.state import Stateful

SEARCH_PER_COMPLETION = 4
"""Runs that the search gets for each run that only completes a design."""
LAST_COMPLETIONS = 2
"""So many designs can be completed with the end of the budget."""
NEGLIGIBLE = 0.2
"""A margin below this share of what a design differs from its neighbour is not worth a run."""
FAILURE_RADIUS = 4.0
"""A case is run first if it has failed within so many times the way to its nearest success."""
REVISED = 10
"""After each design, so many of the nearest are imputed again."""
RESTART_ERROR = 0.01
"""The search starts again if an imputed objective was off by this share of its value."""


class Risk(NamedTuple):
    """What may hide in the imputed outputs of a missing case."""

    matters: bool
    """It could break a limit or change an objective."""
    excess: float
    """The highest that it could bring about."""
    misleading: bool
    """It is the worst breach, of a limit that may well hold, and so may keep the search away."""


class Staging(Stateful):
    """Takes the dispatcher's place. The search's own history holds the imputed values."""

    def __init__(
        self, search: Dispatcher, guessed: History, history: History, settings: Settings
    ) -> None:
        self.search, self._guessed, self._history = search, guessed, history
        self._goals, self._cases = search.task.goals, list(history.goals.cases)
        self._designs = DesignIndex(history.space)
        self._asked: dict[int, Points] = {}  # by a design's key, until the algorithm gets it
        self._rows: dict[int, int] = {}  # in the search's history, once it has got it
        self._running: set[tuple[int, str]] = set()
        self._queue: list[tuple[int, str]] = []
        self._completing: int | None = None
        self._completed_at = 0.0
        self._shown = self._told = len(history)
        self._lazy = search.algorithm.learns and not search.task.synchronous
        for points in history.pending.values():
            self._design(points.x[0], points.keys[0])
            self._running.add((points.keys[0], history.cases[points.ids[0]]))
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._budget, target = settings.budget, settings.stop.target
        self._target = -np.inf if target is None else target * float(self._goals.signs[0])

    def saved(self) -> dict[str, object]:
        guessed, runs = self._guessed, self._guessed.runs
        return vars(self) | {"_table": [runs.ids, runs.x, runs.measured, guessed.pending]}

    def reindex(self) -> None:
        if table := vars(self).pop("_table", None):
            *columns, pending = table
            self._guessed.restore(*columns, np.zeros(len(columns[0]), bool))  # type: ignore[call-arg]
            self._guessed.pending = pending
            self._guessed.issued = max([self._guessed.issued, *pending])
        self.search.reindex()

    @property
    def queued(self) -> int:
        return len(self._queue)

    @property
    def settled(self) -> bool:
        return not (self._running or self._queue or self.search.queued)

    @property
    def finished(self) -> bool:
        return self.search.finished and not self.search.queued and self._incomplete_leader() is None

    @property
    def exhausted(self) -> bool:
        return (
            self.search.exhausted and not self.search.queued and self._incomplete_leader() is None
        )

    def take(self, wanted: int | None, most: int) -> Points | None:
        self._complete_if_due(most)
        while not self._queue and self._begin(wanted, most):
            pass
        if not self._queue and (key := self._incomplete_leader()) is not None:
            self._complete(key)
        count = min(wanted or (1 if self._lazy else most), most)
        runs, self._queue = self._queue[:count], self._queue[count:]
        return self._points(runs) if runs else None

    def take_given(self, x: Floats) -> Points:
        given = self.search.take_given(x)
        self._guessed.issue(given)
        keys = [self._adopt(given.pick([row])).key for row in range(len(given))]
        return self._points([(key, case) for key in keys for case in self._missing(key)])

    def _points(self, runs: list[tuple[int, str]]) -> Points:
        self._running.update(runs)
        space = self._history.space
        x = np.vstack([np.empty((0, len(space.names))), *(self._designs[key].x for key, _ in runs)])
        points = Points.of(x)
        points.cases = [case for _, case in runs]
        return points

    def _design(self, x: Floats, key: int) -> Design:
        return self._designs.get(key) or self._designs.add(Design.new(x, key, self._goals))

    def _adopt(self, point: Points) -> Design:
        self._asked[point.keys[0]] = point
        return self._design(point.x[0], point.keys[0])

    def _missing(self, key: int) -> list[str]:
        ended = self._designs[key].runs
        return [c for c in self._cases if c not in ended and (key, c) not in self._running]

    def _begin(self, wanted: int | None, left: int) -> bool:
        """Take the algorithm's next designs."""
        task = self.search.task
        each = self._told / len(self._rows) if self._lazy and self._rows else len(self._cases)
        most = max(1, int(left / max(each, 1)))
        task.budget = self._budget and len(self._designs) + most
        count = 1 if wanted is None and self._lazy else wanted and -(-wanted // max(1, int(each)))
        if not (points := self.search.take(count and min(count, most), most)):
            return False
        self._guessed.issue(points)
        for row in range(len(points)):
            self._plan(self._adopt(points.pick([row])))
        return True

    def show(self, keys: list[int]) -> None:
        self._shown += len(keys)

    def give(self, results: list[Scored]) -> None:
        self.add(np.arange(self._told, self._shown))

    def add(self, rows: Ints) -> None:
        runs, touched = self._history.runs, {}
        self._told = self._shown
        for row in rows.tolist():
            id, key = runs.ids.item(row), runs.keys[row]
            touched[key] = design = self._design(runs.x[row], key)
            design.enter(id, self._history.cases[id], runs.measured[row], self._goals)
            self._designs.note(design)
            self._running.discard((key, self._history.cases[id]))
        for design in sorted(touched.values(), key=lambda design: not design.ended):
            self._plan(design)

    def _plan(self, design: Design) -> None:
        """Queue the cases that it needs now; with none, pass it on to the algorithm."""
        key = design.key
        self._queue = [run for run in self._queue if run[0] != key]
        if design.ended:
            self._report(design, design.measured)
            return
        # One from before the search began, such as before a case was added, waits to be the best.
        inherited = key not in self._asked and key != self._completing and design.runs
        outside = not self._history.space.contains(design.x)[0]
        if not outside and not (self._lazy and (self._designs.whole or inherited)):
            needed = self._missing(key)
        elif not design.runs:
            begun = len(self._missing(key)) < len(self._cases) or outside
            needed = [] if begun else [self._deciding(design)]
        else:
            imputed = self._designs.impute(design, around := self._designs.around(design))
            if outside or inherited:
                if key not in self._rows:  # it may be the best, so a completion is due
                    self._completed_at = -math.inf
                self._report(design, imputed.measured)
                return
            risks = self._risks(design, imputed)
            if design.feasible(self._goals) is False:
                doubtful = [c for c in risks if risks[c].misleading]
            else:
                doubtful = [c for c in risks if risks[c].matters or key == self._completing]
                doubtful = self._likely_to_fail(design, around) or doubtful
            if not doubtful:
                self._report(design, imputed.measured)
                return
            missing = self._missing(key)
            needed = sorted((c for c in doubtful if c in missing), key=risks.__getitem__)[::-1]
        self._queue += [(key, case) for case in needed]

    def _deciding(self, design: Design) -> str:
        """A case that has failed nearby, or else the worst for the nearest whole design."""
        if failing := self._likely_to_fail(design, around := self._designs.around(design)):
            return failing[0]
        near = next(each for each in around if each.seen.all())
        blank = Design.new(near.x[0], near.key, self._goals)
        risks = self._risks(blank, Imputed(near.measured, 1e-6 * np.abs(near.measured)))
        return max(risks, key=risks.__getitem__)

    def _likely_to_fail(self, design: Design, around: list[Design]) -> list[str]:
        return [self._cases[at] for at in self._designs.may_fail(design, around, FAILURE_RADIUS)]

    def _risks(self, design: Design, imputed: Imputed) -> dict[str, Risk]:
        """By missing case."""
        goals, count, cases = self._goals, len(self._goals.objectives), np.flatnonzero(~design.seen)
        tables = np.tile(imputed.measured, (1 + 2 * len(cases), 1, 1))
        margin = np.minimum(imputed.margin[cases], 1e6 * (1 + np.abs(imputed.measured[cases])))
        tables[1 + np.arange(len(cases)), cases] += margin
        tables[1 + len(cases) + np.arange(len(cases)), cases] -= margin
        scores = goals.judge(design.x.repeat(len(tables), 0), tables.reshape(len(tables), -1), None)
        ends = scores[1:, 1:].reshape(2, len(cases), -1)
        shifts = np.abs(ends - scores[0, 1:]).max(axis=0)
        excess = np.where(shifts > 0, ends.max(axis=0), -np.inf)[:, count:].max(
            axis=1, initial=-np.inf
        )
        relevant = shifts > NEGLIGIBLE * self._novelty(design, scores[0, 1:])
        relevant[:, count:] &= ends.max(axis=0)[:, count:] > 0
        matters = relevant.any(axis=1) | (count > 1)
        broken = np.nanmax(design.so_far(goals)[count:], initial=0.0)
        misleading = ((scores[0, 1:] > broken) & (ends.min(axis=0) <= 0))[:, count:].any(axis=1)
        risks = map(Risk, matters.tolist(), excess.tolist(), misleading.tolist())
        return dict(zip((self._cases[case] for case in cases), risks, strict=True))

    def _novelty(self, design: Design, scores: Floats) -> Floats:
        """How much the objectives and excesses differ from the nearest that the search knows."""
        runs = self._guessed.runs
        if not design.runs or not len(rows := np.flatnonzero(runs.scores[:, 0] < np.inf)):
            return np.zeros(len(scores))
        units = np.nan_to_num(self._history.space.locate(runs.x[rows]), nan=2.0)
        nearest = rows[np.linalg.norm(units - self._designs.place(design), axis=1).argmin()]
        return np.asarray(np.abs(scores - runs.scores[nearest, 1:]))

    def _report(self, design: Design, measured: Floats) -> None:
        key, guessed, search = design.key, self._guessed, self.search
        measured = measured.reshape(1, -1)
        self._completing = None if key == self._completing else self._completing
        if (row := self._rows.get(key)) is not None:
            before = guessed.runs.scores.item(row, 0)
            self._revise(design, measured)
            self._impute_again_near(design)
            limit = before + RESTART_ERROR * abs(before)
            if before <= WORST_FEASIBLE and guessed.runs.scores.item(row, 0) > limit:
                search.restart()
            return
        if key in self._asked:
            self._impute_again_near(design)
        point, self._rows[key] = self._asked.pop(key, None), len(guessed)
        guessed.added += point is None
        guessed.expect(design.x)
        ids = point.ids if point else [-guessed.added]
        scores = guessed.append(ids, design.x, [key], ResultTable(measured))
        guessed.pending.pop(ids[0], None)
        search.show([key])
        if point:
            search.give([(point, scores)])
        else:
            search.add(np.array([self._rows[key]]))

    def _revise(self, design: Design, measured: Floats) -> None:
        runs, row, measured = self._guessed.runs, self._rows[design.key], measured.reshape(1, -1)
        runs.measured[row], runs.scores[row] = measured, self._goals.judge(design.x, measured, None)
        self._guessed.leaders.reset()

    def _impute_again_near(self, design: Design) -> None:
        """A wrong imputed value that stood beside better ones would bend the search's models."""
        around, first = self._designs.around(design), self._designs.whole == [design.key]
        partial = [each for each in around if each.key in self._rows and not each.ended]
        for near in partial if first or design.failed else partial[:REVISED]:
            others = [each for each in [design, *around] if each is not near]
            measured = self._designs.impute(near, others).measured
            measured[self._designs.may_fail(near, others, 1.0)] = np.nan
            self._revise(near, measured)

    def _incomplete_leader(self) -> int | None:
        """A design that seems to lead, and has cases missing, unless one is under way."""
        if self._completing is not None:
            return None
        runs = self._guessed.runs
        rows = self._guessed.leaders.rows if self._designs.whole else self._nearest_to_whole()
        rows = [r for r in rows if runs.scores[r, 0] <= WORST_FEASIBLE]
        return next((runs.keys[r] for r in rows if not self._designs[runs.keys[r]].ended), None)

    def _nearest_to_whole(self) -> list[int]:
        """After a case is added there is no best, and these rows give one with the fewest runs."""
        runs = self._guessed.runs
        rows = runs.eligible(np.flatnonzero(runs.scores[:, 0] <= WORST_FEASIBLE)).tolist()
        return sorted(
            rows, key=lambda r: (-len(self._designs[runs.keys[r]].runs), runs.scores[r, 0])
        )

    def _complete_if_due(self, left: int) -> None:
        if (key := self._incomplete_leader()) is None:
            return
        missing, since = len(self._missing(key)), self._history.issued - self._completed_at
        at_target = self._guessed.runs.scores.item(self._rows[key], 0) <= self._target
        ending = left <= LAST_COMPLETIONS * len(self._cases)
        due = since >= SEARCH_PER_COMPLETION * missing or len(self._goals.objectives) > 1
        if missing <= left and (at_target or ending or due or not self._designs.whole):
            self._completed_at = self._history.issued + missing
            self._complete(key)

    def _complete(self, key: int) -> None:
        self._completing, rest, self._queue = key, self._queue, []
        self._plan(self._designs[key])
        self._queue += [run for run in rest if run[0] != key]
