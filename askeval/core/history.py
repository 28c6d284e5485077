"""The one record of a problem's runs. The best, the front and every model are derived from it."""

from collections.abc import Iterable, Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from askeval.core.arrays import Bools, Floats, Ints
from askeval.core.best import Leaders, Solution
from askeval.core.designs import CaseLeaders
from askeval.core.errors import NotFoundError, suggest
from askeval.core.goals import WORST_FEASIBLE, Goals
from askeval.core.noise import NoisyLeaders
from askeval.core.outcome import Named
from askeval.core.points import Block, Points, fingerprints
from askeval.core.result_table import ResultTable
from askeval.core.runs import Runs
from askeval.core.space import Space

if TYPE_CHECKING:
    import pandas as pd

KEPT = 10_000
"""In memory, at least so many of the latest results are kept, and the best ones."""
KEPT_CELLS, FEWEST_KEPT = 1_200_000, 1_000
"""With over a hundred parameters or outputs, fewer are kept."""
ENUMERABLE = 100_000
"""A space of up to this many points is kept whole, so that it can be exhausted."""
EXTRA_NUMBERS = 50_000_000
"""Past so many numbers in vectors and other extra outputs, the oldest are dropped."""


class ExtraOutputs(Protocol):
    """Where a study keeps the outputs beside `Goals.measured`."""

    def vectors_of(self, ids: Sequence[int]) -> Iterable[tuple[int, Named]]: ...
    def numbers(self) -> dict[int, Named]: ...


class History:
    """Results in the order told, and the points that are pending.

    `repeats` is the number of runs of each design of a noisy problem, and 0 for an exact one.
    """

    def __init__(self, space: Space, goals: Goals, repeats: int = 0) -> None:
        self.space, self.goals = space, goals
        self.runs = Runs(len(space.names), len(goals.measured), goals.width)
        self.cases: dict[int, str] = {}
        """In a study with cases, each run's."""
        self.leaders = Leaders(self.runs, space, goals)
        if repeats:
            self.leaders = NoisyLeaders(self.runs, space, goals, repeats)
        elif goals.design is not goals:
            self.leaders = CaseLeaders(self.runs, self.cases, space, goals.design)
        self.pending: dict[int, Points] = {}
        """By id, the points with which each was given out."""
        self.issued = 0
        """The highest id so far. Ids count from 1."""
        self.added = 0
        """Results from elsewhere. Their ids count down from -1."""
        self.evaluations = 0
        self._failed, self._counted = 0, 0  # up to that row
        self.extras: dict[int, Named] = {}
        """By id, the outputs beside `Goals.measured`. With a `store`, a cache of its vectors."""
        self.store: ExtraOutputs | None = None
        self._extra_numbers = 0
        self._check_bounds = False  # some designs are from before the bounds were changed
        cells = len(space.names) + len(goals.measured) + goals.width
        self.kept = max(FEWEST_KEPT, min(KEPT, KEPT_CELLS // cells))
        if space.size <= ENUMERABLE:
            self.kept = max(self.kept, int(space.size))

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def failed(self) -> int:
        """How many of the evaluations failed."""
        runs, first = self.runs, self._counted
        self._counted = len(runs)
        if first < self._counted and np.inf in runs.scores[first:, 0].tolist():
            self._failed += int((self._failures(first) & (runs.ids[first:] > 0)).sum())
        return self._failed

    @failed.setter
    def failed(self, count: int) -> None:
        self._failed, self._counted = count, len(self.runs)

    def _failures(self, first: int = 0) -> Bools:
        """From that row on. Outside today's bounds, an expression need not have a value."""
        runs = self.runs
        failed: Bools = runs.scores[first:, 0] == np.inf
        if runs.out_of_bounds:
            outside = np.isin(runs.ids[first:], runs.out_of_bounds)
            failed &= ~(outside & self.goals.valid(runs.measured[first:]))
        return failed

    def issue(self, points: Points) -> None:
        first, pending = self.issued + 1, self.pending
        self.issued += len(points.keys)
        points.ids = ids = [*range(first, self.issued + 1)]
        for id in ids:
            pending[id] = points
        if points.cases:
            self.cases.update(zip(points.ids, points.cases, strict=True))

    def append(self, ids: list[int], x: Floats, keys: list[int], told: ResultTable) -> Floats:
        """Record runs, all from elsewhere or none, and give their scores."""
        measured = told.measured
        scores = self.goals.judge(x, measured, self.cases_of(ids) if self.cases else None)
        self.runs.append(ids, keys, x, measured, scores)
        if self._check_bounds:
            self.runs.out_of_bounds += np.compress(~self.space.contains(x), ids).tolist()
        if ids[0] > 0:
            self.evaluations += len(ids)
        if told.extras and not self.store:
            for id, extras in zip(ids, told.extras, strict=True):
                self.keep_extras(id, extras)
        return scores

    def cases_of(self, ids: Iterable[int]) -> list[str] | None:
        return [self.cases[id] for id in ids] if self.cases else None

    def by_design(self) -> "History":
        """With a row for each design whose cases have all run, or of which one has failed."""
        if not isinstance(self.leaders, CaseLeaders):
            return self
        designs, ended = History(self.space, self.goals.design), self.leaders.ended
        designs.restore(ended.ids, ended.x, ended.measured, np.zeros(len(ended), bool))
        return designs

    def expect(self, x: Floats) -> None:
        """Designs that the space did not give out may lie outside it."""
        self._check_bounds |= not self.space.contains(x).all()

    def restore(self, ids: Ints, x: Floats, measured: Floats, running: Bools) -> None:
        """Take over stored runs, which other settings may have given out."""
        self.issued = max(self.issued, int(ids.max(initial=0)))
        self.added = max(self.added, -int(ids.min(initial=0)))
        self.expect(x)
        for row in np.flatnonzero(running).tolist():
            point = Points.of(
                x[[row]], Block(np.nan_to_num(self.space.encode(x[[row]])), x[:1, :0], 0)
            )
            point.ids = [int(ids[row])]
            point.cases = self.cases_of(point.ids)
            self.pending[point.ids[0]] = point
        ended = np.flatnonzero(~running)
        for rows in np.split(ended, np.flatnonzero(np.diff(ids[ended] > 0)) + 1):
            if len(rows):
                self.append(
                    ids[rows].tolist(), x[rows], fingerprints(x[rows]), ResultTable(measured[rows])
                )

    def count_withdrawn(self, withdrawn: list[tuple[int, bool]]) -> None:
        """Count runs that say nothing any more, each by its id and whether it had failed."""
        for id, failed in withdrawn:
            self.issued, self.added = max(self.issued, id), max(self.added, -id)
            self.evaluations += id > 0
            self.failed += id > 0 and failed

    def keep_extras(self, id: int, extras: Named) -> None:
        if extras:
            self.extras[id] = extras
            self._extra_numbers += _numbers_in(extras)
        while self._extra_numbers > EXTRA_NUMBERS and len(self.extras) > 1:
            oldest = next(each for each in self.extras if each != self.leaders.last_best)
            self._extra_numbers -= _numbers_in(self.extras.pop(oldest))

    def prefetch(self, ids: Sequence[int]) -> None:
        """Get these runs' vectors from the store at once: as many as fit, judged by the first."""
        if ids:
            self._load(ids[: EXTRA_NUMBERS // max(1, _numbers_in(self.vectors(ids[0])))])

    def _load(self, ids: Sequence[int]) -> None:
        if self.store:
            for id, vectors in self.store.vectors_of([id for id in ids if id not in self.extras]):
                self.keep_extras(id, vectors)

    def vectors(self, id: int) -> dict[str, Floats]:
        self._load([id])
        return {k: v for k, v in self.extras.get(id, {}).items() if isinstance(v, np.ndarray)}

    def vector(self, id: int, name: str) -> Floats:
        """A run's output that is a vector, such as "residuals"."""
        vectors = self.vectors(id)
        if name not in vectors:
            raise NotFoundError(f"trial {id} has no vector '{name}'. {suggest(name, vectors)}")
        return vectors[name].copy()

    def detached(self) -> Self:
        """With the extra outputs that fit in memory, so that its store may be closed."""
        if store := self.store:
            self.store, self.extras, self._extra_numbers, numbers = None, {}, 0, store.numbers()
            for id, vectors in store.vectors_of(self.runs.ids.tolist()):
                self.keep_extras(id, numbers.get(id, {}) | vectors)
        return self

    @property
    def overfull(self) -> bool:
        return len(self.runs.keys) > 3 * self.kept + 2 * self.leaders.best_kept and not self.cases

    def forget(self) -> None:
        """Drop all but the latest results and the best."""
        ids = self.runs.ids
        kept = (ids > self.issued - self.kept) | (ids < min(0, self.kept - self.added))
        kept[self.leaders.rows_to_keep()] = True
        for id in ids[~kept].tolist() if self.extras else ():
            self._extra_numbers -= _numbers_in(self.extras.pop(id, {}))
        failed = self.failed
        self.runs.keep(kept)
        self.failed = failed
        self.leaders.reset()

    @property
    def best(self) -> Solution | None:
        return self.leaders.best

    @property
    def front(self) -> list[Solution]:
        return self.leaders.front

    def uncertainty(self, **keywords: Any) -> Any:
        """How well a fit's data determine its parameters. The analysis is loaded on first use."""
        return resolve_name("askeval.analysis.uncertainty:estimate")(self, **keywords)

    def pending_points(self, ids: Sequence[int]) -> Floats:
        rows = [(points := self.pending[id]).x[id - points.ids[0]] for id in ids]
        return np.array(rows).reshape(len(rows), len(self.space.names))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run, indexed by its id: its status, parameters and outputs."""
        import pandas as pd

        runs, waiting = self.runs, list(self.pending)
        ids, fitness, leaders = runs.ids.tolist(), runs.scores[:, 0], self.leaders
        met = leaders.feasible() if isinstance(leaders, CaseLeaders) else fitness <= WORST_FEASIBLE
        feasible = pd.Series(met, ids, "boolean") & self.space.contains(runs.x)
        held = self.store.numbers() if self.store else self.extras
        numbers = [
            {k: v for k, v in held.get(id, {}).items() if not isinstance(v, np.ndarray)}
            for id in ids
        ]
        outputs = pd.DataFrame(self.goals.named(runs.x, runs.measured), index=ids)
        outputs = outputs.where(np.isfinite(outputs))
        extras = pd.DataFrame(numbers, index=ids, dtype=float)
        x = np.vstack([runs.x, self.pending_points(waiting)])
        status: dict[str, Any] = {
            "status": [
                *np.where(self._failures(), "failed", "ok").tolist(),
                *["running"] * len(waiting),
            ],
            "feasible": feasible.mask(self._failures()),
            "best": np.isin([*ids, *waiting], leaders.contenders(final=True)),
        }
        status |= {"case": self.cases_of([*ids, *waiting])} if self.cases else {}
        parts = [
            pd.DataFrame(self.space.params(x), index=[*ids, *waiting], columns=self.space.names),
            outputs.combine_first(extras)[list(dict.fromkeys([*outputs, *extras]))],
        ]
        taken = {name for part in parts for name in part}
        own = {name + "_" * (name in taken): column for name, column in status.items()}
        frame = pd.concat([pd.DataFrame(own, index=[*ids, *waiting]), *parts], axis=1)
        return frame.sort_index().rename_axis("trial")


def _numbers_in(extras: Mapping[str, object]) -> int:
    """A Python float in a dict takes the room of about twenty in an array."""
    return sum(getattr(value, "size", 0) + 20 for value in extras.values())
