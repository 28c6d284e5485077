"""The ask/tell contract, written once for every algorithm."""

from time import monotonic
from typing import Any, Self

import numpy as np

from askeval.core import limits, state
from askeval.core.algorithm import Algorithm, Proposal, Results, Task
from askeval.core.arrays import Bools, Floats, Ints, Rows, as_count, as_ids, from_rows
from askeval.core.batch import Batch
from askeval.core.best import Leaders, Solution
from askeval.core.dispatch import Dispatcher, Generation, Ticket, x_of
from askeval.core.errors import ConflictError, InvalidInputError, NotFoundError, StateError
from askeval.core.goals import Goals
from askeval.core.settings import Settings
from askeval.core.space import Bounds, Space
from askeval.core.stop import Stop

ADJUSTABLE = {"budget", "stop"}
SMALLEST_WINDOW = 20
"""The spread rules look at a generation, but at no fewer results than this."""


class Optimizer(state.Stateful):
    """Gives points to evaluate, and takes their results in any order. Not thread-safe.

    `bounds` is a list of (low, high) pairs, or a mapping from names to pairs or tables. The other
    keywords are `budget`, `seed`, `maximize`, `objectives`, `constraints`, `start`, `stop`,
    `synchronous` and `noisy`; any further one is an option of the algorithm.
    """

    _whole: Generation | None = None
    """The only outstanding points, for as long as they may be told in one piece."""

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
        self.settings = settings = algorithm
        self.space = Space(settings.parameters)
        self.goals = Goals(settings.objectives, settings.constraints)
        self.leaders = Leaders(self.space, self.goals)
        self.failed = 0
        self.issued = 0
        """The highest id so far. Ids count from 1."""
        self.added = 0
        """Results from elsewhere. Their ids count down from -1."""
        self._pending: dict[int, Ticket] = {}
        self._dispatcher = self._new_dispatcher(np.random.default_rng(settings.seed))
        self._task = self._dispatcher.task
        self._fired: str | None = None
        self._has_rules = bool(settings.stop.model_dump(exclude_none=True))
        self._recent: list[tuple[int, float, bytes]] = []
        self._began = monotonic()

    def _new_dispatcher(self, rng: np.random.Generator) -> Dispatcher:
        settings, space = self.settings, self.space
        algorithm, options = settings.resolve()
        start = space.points(settings.start) if settings.start else None
        task = Task(
            space,
            objectives=len(settings.objectives),
            constraints=self.goals.sides,
            start=None if start is None else space.encode(start)[0],
            budget=settings.budget,
            noisy=settings.noisy,
            synchronous=settings.synchronous or algorithm.synchronous,
        )
        if not space.dimension:
            return Dispatcher(_OnlyPoint(task, options, rng), start, repeats=False)
        return Dispatcher(algorithm(task, options, rng), start, settings.noisy or options.repeats)

    def ask(self, count: int | None = None) -> Batch:
        """`count` new points, or the algorithm's natural batch.

        There are fewer only when the budget or the space runs out, when a stop rule has fired, or
        when a synchronous run waits for the rest of its generation.
        """
        count = self.checked_count(count)
        self._split()
        left = (self._task.budget or limits.WHOLE_NUMBER) - self.issued
        if count == 0 or (self._has_rules and self._rule_met()):
            left = 0
        first = self.issued + 1
        if count is None and (whole := self._dispatcher.take_whole(left)):
            self._whole = whole
            self.issued += len(whole.x)
            return Batch(np.arange(first, self.issued + 1), whole.x, self.space)
        tickets = self._dispatcher.take(count, left)
        self.issued += len(tickets)
        self._pending.update(enumerate(tickets, first))
        return self._batch(np.arange(first, self.issued + 1), tickets)

    def _split(self) -> None:
        if whole := self._whole:
            self._whole = None
            first = self.issued - len(whole.x) + 1
            self._pending.update(enumerate(self._dispatcher.split(whole), first))

    def _batch(self, ids: Ints, tickets: list[Ticket]) -> Batch:
        x = from_rows(list(map(x_of, tickets))) if tickets else np.empty((0, len(self.space.names)))
        return Batch(ids, x, self.space)

    def checked_count(self, count: int | None) -> int | None:
        if count is None:
            return None
        most = min(limits.BATCH, limits.CELLS // len(self.space.names))
        return as_count(count, "the number of points", most)

    def tell(self, ids: Any, values: Any, constraints: Any = None) -> None:
        """Give the results of any outstanding points. NaN or infinity marks a failure.

        `values` has one number for each id, or one row with several objectives. `constraints`
        has one row, or one mapping by name, for each id. An id told before is ignored.
        """
        ids = as_ids(ids)
        self.record(ids, self.goals.outputs(len(ids), values, constraints))

    def record(self, ids: list[int], outputs: Floats) -> None:
        """`tell`, with the objectives and the constrained values already in one table."""
        whole, end = self._whole, self.issued + 1
        if whole and ids == list(range(end - len(whole.x), end)):
            self._whole = None
            self._dispatcher.give_whole(whole, self._score(ids, whole.x, outputs))
        else:
            self._split()
            if len(ids) != len(self._pending) or ids != list(self._pending):
                rows = self.untold(ids)
                ids, outputs = [ids[row] for row in rows], outputs.take(rows, axis=0)
            if not ids:
                return
            tickets = list(map(self._pending.pop, ids))
            self._dispatcher.give(tickets, self._score(ids, list(map(x_of, tickets)), outputs))
        if self._has_rules:
            self._check_rules()

    def _score(self, ids: list[int], x: Rows, outputs: Floats) -> Floats:
        scores = self.goals.scores(outputs)
        fitness = scores[:, 0].tolist()
        self._task.evaluations += len(ids)
        self.failed += fitness.count(np.inf)
        self.leaders.consider(ids, x, outputs, fitness)
        if self._has_rules and self.settings.stop.watches_spread:
            self._recent += zip(ids, fitness, map(bytes, x), strict=True)
        return scores

    def untold(self, ids: list[int]) -> list[int]:
        """Where in `ids` each outstanding one first stands, by ascending id."""
        self._split()
        rows: dict[int, int] = {}
        for row, id in enumerate(ids):
            if id in self._pending:
                rows.setdefault(id, row)
            elif not 1 <= id <= self.issued:
                known = f"ids run from 1 to {self.issued}" if self.issued else "none was asked for"
                raise NotFoundError(f"no point has the id {id}: {known}")
        return [rows[id] for id in sorted(rows)]

    def add(self, points: Any, values: Any, constraints: Any = None) -> None:
        """Give results from elsewhere, as rows of numbers or mappings by name. They are free."""
        x = self.space.points(points)
        self.include(x, self.goals.outputs(len(x), values, constraints))

    def include(self, x: Floats, outputs: Floats) -> None:
        """`add`, with checked tables."""
        if not len(x):
            return
        self._split()
        scores = self.goals.scores(outputs)
        ids = list(range(-self.added - len(x), -self.added))
        self.added += len(x)
        self.leaders.consider(ids, x[::-1], outputs[::-1], scores[::-1, 0].tolist())
        self._dispatcher.add(x, scores)
        self._check_rules()

    def recover(self, ids: Ints, x: Floats, outputs: Floats, told: Bools) -> None:
        """Take over trials that another optimizer gave out, by ascending id, as a warm start."""
        self._split()
        self.issued, self.added = max(self.issued, int(ids[-1])), max(self.added, -int(ids[0]))
        # The same random numbers would only propose the same points again.
        fresh = np.random.default_rng([self.settings.seed, self.issued, self.added])
        self.algorithm.rng.bit_generator.state = fresh.bit_generator.state
        self._pending |= zip(ids[~told].tolist(), self._dispatcher.adopt(x[~told]), strict=True)
        if told.any():
            ids, x, outputs = ids[told], x[told], outputs[told]
            scores = self.goals.scores(outputs)
            self._task.evaluations += int((ids > 0).sum())
            self.failed += int(np.isinf(scores[ids > 0, 0]).sum())
            self.leaders.consider(ids.tolist(), x, outputs, scores[:, 0].tolist())
            self._dispatcher.add(x, scores)
        self._check_rules()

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
        self.settings = settings
        self._task.budget = settings.budget
        self._has_rules = bool(settings.stop.model_dump(exclude_none=True))
        self._fired = None
        self._check_rules()

    @property
    def done(self) -> bool:
        return self.stop_reason is not None

    @property
    def stop_reason(self) -> str | None:
        """A stop rule's name, "budget", "exhausted" (every point was tried) or "finished"."""
        if self._has_rules and (rule := self._rule_met()):
            return rule
        if self._whole or self._pending:
            return None
        if self.issued >= (self._task.budget or limits.WHOLE_NUMBER):
            return "budget"
        if self._dispatcher.queued:
            return None
        if self.algorithm.finished:
            return "finished"
        return "exhausted" if self._dispatcher.exhausted else None

    @property
    def evaluations(self) -> int:
        """Results told, failures included."""
        return self._task.evaluations

    @property
    def generations(self) -> int:
        return self._dispatcher.generations

    @property
    def proposed(self) -> int:
        """Points that the algorithm has proposed, whether or not they were given out."""
        return self._dispatcher.proposed

    @property
    def best(self) -> Solution | None:
        """The best feasible result, or else the least violating; None before a valid one."""
        return self.leaders.best

    @property
    def front(self) -> list[Solution]:
        return self.leaders.front

    @property
    def outstanding(self) -> Batch:
        """The points that were asked for and not yet told."""
        self._split()
        return self.points(list(self._pending))

    def points(self, ids: list[int]) -> Batch:
        """Some of the outstanding points."""
        self._split()
        return self._batch(np.array(ids, np.int64), [self._pending[id] for id in ids])

    @property
    def algorithm(self) -> Algorithm:
        return self._dispatcher.algorithm

    @property
    def elapsed(self) -> float:
        """Seconds since the start, without the time between saving and loading."""
        return monotonic() - self._began

    @elapsed.setter
    def elapsed(self, seconds: float) -> None:
        self._began = monotonic() - seconds

    def describe(self) -> str:
        """What the algorithm has found and is doing, in plain words."""
        return self.algorithm.describe()

    def save(self) -> bytes:
        """The whole state. Loaded, it gives the same points as if it had never stopped."""
        self._split()
        return state.dump([self, self.elapsed])

    @classmethod
    def load(cls, saved: bytes) -> Self:
        match state.load(saved):
            case [optimizer, float(elapsed)] if isinstance(optimizer, cls):
                optimizer.elapsed = elapsed
                return optimizer
        raise StateError("these bytes are not a saved optimizer")

    def _rule_met(self) -> str | None:
        seconds = self.settings.stop.seconds
        return self._fired or ("seconds" if seconds and self.elapsed >= seconds else None)

    def _check_rules(self) -> None:
        # A synchronous run stops between generations, so that workers make no difference to it.
        if not self._fired and (self._dispatcher.settled or not self._task.synchronous):
            self._fired = self._first_rule(self.settings.stop)

    def _first_rule(self, stop: Stop) -> str | None:
        if stop.target is not None and self.leaders.fitness <= stop.target * self.goals.signs[0]:
            return "target"
        if stop.generations and self.generations >= stop.generations:
            return "generations"
        if stop.stagnation and self.evaluations - max([0, *self.leaders.ids]) >= stop.stagnation:
            return "stagnation"
        window = max(self._dispatcher.generation_size, SMALLEST_WINDOW)
        if len(self._recent) < window:
            return None
        self._recent = sorted(self._recent)[-window:]
        _, fitness, x = zip(*self._recent, strict=True)
        return stop.converged(self.space.encode(from_rows(x)), np.array(fitness))


class _OnlyPoint(Algorithm):
    """Stands in for any algorithm when every parameter is fixed."""

    def propose(self) -> Proposal:
        return np.empty((1, 0))

    def update(self, results: Results) -> None:
        pass
