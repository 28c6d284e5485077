"""The ask/tell contract, written once for every algorithm."""

import logging
import re
from collections import deque
from contextlib import suppress
from itertools import accumulate, groupby
from time import monotonic
from typing import Any, Self

import numpy as np

from askeval.core import limits, saving, state
from askeval.core.algorithm import ALGORITHMS, Algorithm, Proposal, Results, Task
from askeval.core.arrays import Floats, as_count, as_ids
from askeval.core.batch import Batch
from askeval.core.best import Solution
from askeval.core.dispatch import Dispatcher, Scored
from askeval.core.errors import ConflictError, InvalidInputError, NotFoundError, StateError
from askeval.core.history import History
from askeval.core.points import fingerprints, stacked
from askeval.core.region import Region
from askeval.core.repeats import Repeats
from askeval.core.result_table import ResultTable, check_cases, read_values
from askeval.core.saving import Saved
from askeval.core.settings import Settings
from askeval.core.space import Bounds
from askeval.core.staging import Staging
from askeval.core.stop import Stop
from askeval.core.view import HistoryView

logger = logging.getLogger(__name__)

ADJUSTABLE = {"budget", "stop"}
SMALLEST_WINDOW = 20
"""The spread rules look at a generation, but at no fewer results than this."""


class Optimizer:
    """Gives points to evaluate, and takes their results in any order. Not thread-safe.

    `bounds` is a list of (low, high) pairs, or a mapping from names to pairs or tables. The other
    keywords are `maximize` and the fields of `Settings`, such as `budget`, `seed`, `constraints`
    and `subject_to`; any further one is an option of the algorithm.
    """

    def __init__(
        self,
        algorithm: str | type[Algorithm] | Settings = "auto",
        bounds: Bounds | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(algorithm, Settings):
            algorithm = Settings.of(algorithm, bounds, **keywords)
        elif bounds is not None or keywords:
            raise InvalidInputError("give Settings alone, or an algorithm with bounds and keywords")
        self._take_over(algorithm, algorithm.new_history())
        self._begin_search()

    @classmethod
    def resumed(cls, saved: Saved) -> Self:
        """Goes on from a history: with the saved search, or without one, with a new search."""
        self, settings, history = cls.__new__(cls), saved.settings, saved.history
        self._take_over(settings, history)
        self.elapsed, self._fired = saved.elapsed, saved.fired
        if saved.search is None:
            self._begin_search()
            return self
        with suppress(InvalidInputError):  # a class that has no name must be imported already
            settings.resolve()[1].footprint(len(settings.objectives))  # imports inner algorithms
        self._search, self._runs, history.pending = state.load(saved.search, self._shared)
        self._runs.reindex()
        return self

    def _take_over(self, settings: Settings, history: History) -> None:
        self.history = history
        self.space, self.goals = history.space, history.goals
        self._region = Region.of(self.space, self.goals)
        # With cases, the algorithm sees whole designs, and not their runs.
        self._seen = History(self.space, self.goals.design) if settings.cases else history
        self._unlearnt: deque[tuple[list[int], list[Scored]]] = deque()
        self._fired: str | None = None
        self._most = min(limits.BATCH, limits.CELLS // len(self.space.names))
        self._began = monotonic()
        self._adjust(settings)

    def _adjust(self, settings: Settings) -> None:
        self.settings, self._last_id = settings, settings.budget or limits.WHOLE_NUMBER
        self._has_rules = bool(settings.stop.model_dump(exclude_none=True))

    @property
    def _shared(self) -> list[object]:
        """What a saved search refers to, and does not hold."""
        return [self.space, self.goals.design, self.history, self._seen, self._region]

    def _begin_search(self) -> None:
        settings, space, history = self.settings, self.space, self.history
        if self._region:
            self._region.check()
        algorithm, options = settings.resolve()
        start = space.points(settings.start) if settings.start else None
        task = Task(
            *(space, self.goals.design, HistoryView(self._seen), self._region),
            start=None if start is None else space.encode(start)[0],
            budget=settings.budget,
            seed=settings.seed,
            noisy=settings.noisy,
            synchronous=settings.synchronous or algorithm.synchronous,
            evaluations=self._seen.evaluations,
            outstanding=len(self._seen.pending),
        )
        # After earlier runs, the same random numbers would only propose the same points again.
        begun = (history.issued or history.added) and not algorithm.replays
        seed = [settings.seed, history.issued, history.added] if begun else settings.seed
        repeats = bool(space.dimension and not settings.cases) and (
            settings.noisy or options.repeats
        )
        made = algorithm if space.dimension else _OnlyPoint
        self._search = Dispatcher(
            made(task, options, np.random.default_rng(seed)),
            self._seen,
            None if repeats and history.issued else start,
            repeats,
        )
        self._search.reindex()
        self._runs: Dispatcher | Repeats | Staging = self._search
        if settings.cases:
            self._runs = Staging(self._search, self._seen, history, settings)
        elif settings.noisy and space.dimension:
            self._runs = Repeats(self._search, history, settings)
        if len(history):
            self._runs.add(np.arange(len(history)))
            self.check_rules()

    def ask(self, count: int | None = None) -> Batch:
        """`count` new points, or the algorithm's natural batch.

        There are fewer only when the budget or the space runs out, when a stop rule has fired, or
        when a synchronous run waits for the rest of its generation.
        """
        if self.history.overfull:
            self.tidy()
        return self.propose(count if count is None else self.checked_count(count))

    def tidy(self) -> None:
        """Keep the history's size bounded. Nothing else may use the optimizer meanwhile."""
        if self.history.overfull and (self._runs.settled or not self._search.task.synchronous):
            self.history.forget()
            self._runs.reindex()

    def propose(self, count: int | None) -> Batch:
        """The slow part of `ask`. Meanwhile another thread may `note` results, or read the best."""
        history, runs, first = self.history, self._runs, self.history.issued
        last = 0 if self._has_rules and self._rule_met() else self._last_id
        end, x = last if count is None or first + count > last else first + count, []
        while (issued := history.issued) < end:
            if (points := runs.take(count and end - issued, last - issued)) is None:
                break
            history.issue(points)
            x.append(points.x)
            if count is None and not runs.queued:
                break
        table = x[0] if len(x) == 1 else np.concatenate([history.runs.x[:0], *x])
        ids = np.arange(first + 1, history.issued + 1)
        return Batch(
            ids, table, self.space, history.cases_of(ids.tolist()) if history.cases else None
        )

    def enqueue(self, points: Any) -> Batch:
        """Give out designs of the user's own, as if asked for. Known ones are left out."""
        x, history = self.space.points(points), self.history
        runs = len(x) * (self.settings.repeats or 1) * len(self.settings.cases or [None])
        if runs > (left := self._last_id - history.issued):
            raise InvalidInputError(
                f"these designs take {runs} runs, and the budget has {max(left, 0)} left: raise it"
            )
        history.issue(given := self._runs.take_given(x))
        return self.points(given.ids)

    def checked_count(self, count: int | None) -> int | None:
        return None if count is None else as_count(count, "the number of points", self._most)

    def tell(self, ids: Any, values: Any, constraints: Any = None) -> None:
        """Give the results of any outstanding points. NaN or infinity marks a failure.

        `values` has one number for each id; or one row, with several objectives or with residuals;
        or one mapping of outputs by name. `constraints` has one row, or one mapping, for each id.
        An id told before is ignored.
        """
        ids = as_ids(ids)
        self.record(ids, read_values(self.goals, len(ids), values, constraints))

    def record(self, ids: list[int], told: ResultTable) -> None:
        """`tell`, with checked results."""
        points = self.history.pending.get(ids[0]) if ids else None
        if (
            points is None
            or points.ids != ids
            or not all(map(self.history.pending.__contains__, ids))
        ):
            rows = self.untold(ids)
            if not rows:
                return
            ids, told = [ids[row] for row in rows], told.take(rows)
        self.note(ids, told)
        self.learn()
        if self._has_rules:
            self.check_rules()

    def untold(self, ids: list[int]) -> list[int]:
        """Where in `ids` each outstanding one first stands, by ascending id."""
        rows: dict[int, int] = {}
        pending, issued = self.history.pending, self.history.issued
        for row, id in enumerate(ids):
            if id in pending:
                rows.setdefault(id, row)
            elif not 1 <= id <= issued:
                known = f"ids run from 1 to {issued}" if issued else "none was asked for"
                raise NotFoundError(f"no point has the id {id}: {known}")
        return [rows[id] for id in sorted(rows)]

    def note(self, ids: list[int], told: ResultTable) -> None:
        """The quick part of `record`: outstanding ids, in ascending order, go into the history."""
        history, pending = self.history, self.history.pending
        if (points := pending[ids[0]]).ids == ids:
            keys = points.keys
            results = [(points, history.append(ids, points.x, keys, told))]
        else:
            groups = groupby(ids, pending.__getitem__)
            parts = [each.pick([id - each.ids[0] for id in group]) for each, group in groups]
            keys = [key for part in parts for key in part.keys]
            scores = history.append(ids, stacked([part.x for part in parts]), keys, told)
            ends = accumulate(map(len, parts))
            results = [(p, scores[end - len(p) : end]) for p, end in zip(parts, ends, strict=True)]
        for id in ids:
            del pending[id]
        self._unlearnt.append((keys, results))

    @property
    def unlearnt(self) -> bool:
        return bool(self._unlearnt)

    def learn(self) -> None:
        """The slow part of `record`: the algorithm gets the earliest results that were noted."""
        keys, results = self._unlearnt.popleft()
        self._runs.show(keys)
        self._runs.give(results)

    def add(self, points: Any, values: Any, constraints: Any = None) -> None:
        """Give results from elsewhere, as rows of numbers or mappings by name. They are free."""
        x = self.space.points(points)
        self.include(x, read_values(self.goals, len(x), values, constraints))

    def include(self, x: Floats, told: ResultTable) -> None:
        """`add`, with checked results."""
        if not len(x):
            return
        check_cases(self.goals, told)
        self.tidy()
        history, first = self.history, len(self.history)
        ids = list(range(-history.added - 1, -history.added - len(x) - 1, -1))
        history.added += len(x)
        history.expect(x)
        history.cases.update(
            (id, case) for id, case in zip(ids, told.cases or (), strict=False) if case
        )
        history.append(ids, x, keys := fingerprints(x), told)
        self._runs.show(keys)
        self._runs.add(np.arange(first, len(history)))
        self.check_rules()

    def extend(self, evaluations: int) -> None:
        """Add to the budget. A stop rule that has fired is dropped, so that the run goes on."""
        self.reconfigure(self.extended(evaluations))

    def extended(self, evaluations: int) -> Settings:
        """The settings that `extend` would give."""
        more = as_count(evaluations, "the number of evaluations", limits.WHOLE_NUMBER)
        stop = self.settings.stop.model_dump(exclude={self._rule_met() or ""})
        return self.settings.replace(budget=(self.settings.budget or self.issued) + more, stop=stop)

    def reconfigure(self, settings: Settings) -> None:
        """Go on with another budget or other stop rules."""
        changed = set(self.settings.differences(settings))
        if fixed := sorted(changed - ADJUSTABLE):
            raise ConflictError(f"{', '.join(fixed)} cannot change during a run")
        if not changed:
            return
        self._adjust(settings)
        self._runs.reconfigure(settings)
        self._fired = None
        self.check_rules()

    @property
    def done(self) -> bool:
        return self.stop_reason is not None

    @property
    def stop_reason(self) -> str | None:
        """A stop rule's name, "budget", "exhausted" (every point was tried) or "finished"."""
        if self._has_rules and (rule := self._rule_met()):
            return rule
        if self.history.pending:
            return None
        if self.history.issued >= self._last_id:
            return "budget"
        if self._runs.queued:
            return None
        if self._runs.finished:
            return "finished"
        return "exhausted" if self._runs.exhausted else None

    @property
    def issued(self) -> int:
        """The highest id so far. Ids count from 1."""
        return self.history.issued

    @property
    def evaluations(self) -> int:
        """Results told, failures included."""
        return self.history.evaluations

    @property
    def failed(self) -> int:
        return self.history.failed

    @property
    def generations(self) -> int:
        return self._search.generations

    @property
    def proposed(self) -> int:
        """Points that the algorithm has proposed, whether or not they were given out."""
        return self._search.proposed

    @property
    def best(self) -> Solution | None:
        """The best feasible design, or else the least violating; None before a valid result."""
        return self.history.best

    @property
    def front(self) -> list[Solution]:
        return self.history.front

    def uncertainty(self, **keywords: Any) -> Any:
        """How well a fit's data determine its parameters."""
        return self.history.uncertainty(**keywords)

    @property
    def outstanding(self) -> Batch:
        """The points that were asked for and not yet told."""
        return self.points(list(self.history.pending))

    def points(self, ids: list[int]) -> Batch:
        """Some of the outstanding points."""
        x, cases = self.history.pending_points(ids), self.history.cases_of(ids)
        return Batch(np.array(ids, np.int64), x, self.space, cases)

    @property
    def algorithm(self) -> Algorithm:
        return self._search.algorithm

    @property
    def elapsed(self) -> float:
        """Seconds since the start, without the time between saving and loading."""
        return monotonic() - self._began

    @elapsed.setter
    def elapsed(self, seconds: float) -> None:
        self._began = monotonic() - seconds

    def describe(self) -> str:
        """What the algorithm has found and is doing, or was doing at the end, in plain words."""
        account = self.algorithm.describe()
        if isinstance(self._runs, Repeats) and self._runs.confirming:
            account = f"{account} Now running the best designs again.".strip()
        return _in_the_past(account) if self.done else account

    def save(self) -> bytes:
        """The whole state. Loaded, it gives the same points as if it had never stopped."""
        search = state.dump([self._search, self._runs, self.history.pending], self._shared)
        return saving.write(Saved(self.settings, self.history, self.elapsed, self._fired, search))

    @classmethod
    def load(cls, saved: bytes) -> Self:
        """If the algorithm has changed since, its search starts again from the saved results."""
        content = saving.read(saved)
        if own := state.imported_class(content.settings.algorithm):
            ALGORITHMS.name_of(own)
        try:
            return cls.resumed(content)
        except StateError as error:
            logger.warning("The search starts again from the saved results, because %s.", error)
            return cls.resumed(content._replace(search=None))

    def _rule_met(self) -> str | None:
        seconds = self.settings.stop.seconds
        return self._fired or ("seconds" if seconds and self.elapsed >= seconds else None)

    def check_rules(self) -> None:
        # A synchronous run stops between generations, so that workers make no difference to it.
        if not self._has_rules or self._fired:
            return
        if self._runs.settled or not self._search.task.synchronous:
            self._fired = self._first_rule(self.settings.stop)

    def _first_rule(self, stop: Stop) -> str | None:
        leaders, runs = self.history.leaders, self._seen.runs
        if stop.target is not None and leaders.reached(stop.target * self.goals.signs[0]):
            return "target"
        if stop.generations and self.generations >= stop.generations:
            return "generations"
        if stop.stagnation and self.evaluations - leaders.improved_at >= stop.stagnation:
            return "stagnation"
        window = max(self._search.generation_size, SMALLEST_WINDOW)
        if not stop.watches_spread or self._seen.evaluations < window:
            return None
        latest = np.argpartition(runs.ids, -min(window, len(runs)))[-window:]
        return stop.converged(self.space.encode(runs.x[latest]), runs.scores[latest, 0])


def _in_the_past(account: str) -> str:
    """An algorithm does not know that its search has ended, and writes as if it would go on."""
    doing = r"(^|[.:] )(?:Now |(?=Evolving |Sampling ))(\w)"
    account = re.sub(doing, lambda found: f"{found[1]}It was {found[2].lower()}", account)
    return re.sub(r"\bis (?=\w+ing\b)", "was ", account)


class _OnlyPoint(Algorithm):
    """Stands in for any algorithm when every parameter is fixed."""

    def propose(self) -> Proposal:
        return np.empty((1, 0))

    def update(self, results: Results) -> None:
        pass
