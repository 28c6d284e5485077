"""The record of one study's trials."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from sqlite3 import Connection
from typing import Any, Literal

import numpy as np

from askeval.core import limits
from askeval.core.arrays import Floats, from_rows, to_rows
from askeval.core.errors import ConflictError
from askeval.core.goals import RAN, WORST_FEASIBLE
from askeval.core.history import History
from askeval.core.outcome import Named, Outcome
from askeval.core.result_table import ResultTable, extras_of
from askeval.core.settings import Settings
from askeval.core.space import Params, Space
from askeval.study.store import Store

Status = Literal["running", "ok", "failed", "lost"]
"""A trial is `lost` when it was given up because its workers kept dying. That is a failure too."""
FAILED = ("failed", "lost")
Revision = Callable[[Named], Named]
"""From all the outputs of a good run, those that are now worked out otherwise."""
BEFORE_ALL = -limits.WHOLE_NUMBER
PAGE_CELLS = 100_000
LATEST_ADDED = 30_000


@dataclass(frozen=True, eq=False)
class Trial:
    id: int
    """From 1 in the order asked; negative for a result from elsewhere."""
    status: Status
    x: Floats
    params: Params
    outputs: dict[str, float]
    """Every output that is one finite number, by name."""
    feasible: bool
    """It is valid, within today's bounds, and meets every limit."""
    started: float
    """Seconds since 1970, like `finished`."""
    finished: float | None
    duration: float | None
    losses: int
    """How often its worker or machine was lost."""
    worker: str | None
    failure: str | None
    folder: str | None
    log: str | None
    withdrawn: str | None = None
    """Why its result, or its failure, no longer counts."""
    corrected: str | None = None
    """What it had before its result was corrected, and when that was."""
    case: str | None = None


class Trials:
    """Reads in pages, so that a reader never holds up a run. Writes join a caller's transaction."""

    def __init__(self, file: Store, key: int, settings: Settings) -> None:
        self._file = file
        self._key = key
        self._settings = settings
        self.space, self.goals = settings.problem()
        self._page = max(1, PAGE_CELLS // (20 + len(self.space.names) + len(self.goals.measured)))

    def start(
        self,
        sql: Connection,
        ids: list[int],
        x: Floats,
        cases: Sequence[str | None] | None,
        holder: Sequence[Any],
    ) -> None:
        """`holder` is the lease, the request and the worker."""
        common = (self._key, time.time(), *holder)
        rows = zip(ids, to_rows(x), cases or [None] * len(ids), strict=True)
        sql.executemany(
            "INSERT INTO trials (id, x, case_name, study, started, lease, request, worker, status)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running')",
            [row + common for row in rows],
        )

    def restart(self, sql: Connection, ids: list[int], holder: Sequence[Any]) -> None:
        sql.executemany(
            "UPDATE trials SET started = ?, lease = ?, request = ?, worker = ?"
            " WHERE study = ? AND id = ?",
            [(time.time(), *holder, self._key, id) for id in ids],
        )

    def lose(self, sql: Connection, ids: list[int]) -> None:
        sql.executemany(
            "UPDATE trials SET losses = losses + 1, lease = NULL, request = NULL"
            " WHERE study = ? AND id = ?",
            [(self._key, id) for id in ids],
        )

    def release(self, sql: Connection, ids: list[int]) -> None:
        sql.executemany(
            "UPDATE trials SET lease = NULL, request = NULL WHERE study = ? AND id = ?",
            [(self._key, id) for id in ids],
        )

    def supersede(self, sql: Connection, id: int, successor: int) -> None:
        sql.execute(
            "UPDATE trials SET status = 'failed', failure = failure || ?"
            " WHERE study = ? AND id = ?",
            [f"; its result came later, and is trial {successor}", self._key, id],
        )

    def withdraw(self, sql: Connection, ids: list[int], reason: str) -> None:
        sql.executemany(
            "UPDATE trials SET withdrawn = ? WHERE study = ? AND id = ? AND status != 'running'",
            [(reason, self._key, id) for id in ids],
        )

    def correct(
        self,
        sql: Connection,
        before: list[Trial],
        ids: list[int],
        told: ResultTable,
        ends: list[Outcome],
    ) -> None:
        """`before` are the trials as they are. When and where they ran stays."""
        keys = [(self._key, id) for id in ids]
        sql.executemany("DELETE FROM vectors WHERE study = ? AND id = ?", keys)
        self.finish(sql, ids, told, ends)
        now = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        for old in before:
            had = ", ".join(
                f"{k} = {v!r}" for k, v in old.outputs.items() if k not in self.goals.derived
            )
            note = "; ".join(filter(None, [old.corrected, f"{old.failure or had} until {now}"]))
            sql.execute(
                "UPDATE trials SET corrected = ?, withdrawn = NULL, finished = ?, duration = ?,"
                " folder = ? WHERE study = ? AND id = ?",
                [note, old.finished, old.duration, old.folder, self._key, old.id],
            )

    def finish(
        self, sql: Connection, ids: list[int], told: ResultTable, outcomes: Sequence[Outcome | None]
    ) -> None:
        now, valid = time.time(), [all(map(math.isfinite, row)) for row in told.measured.tolist()]
        extras = told.extras or [{}] * len(ids)
        rows = zip(ids, to_rows(told.measured), valid, outcomes, extras, strict=True)
        sql.executemany(
            "UPDATE trials SET finished = ?3, outputs = ?4, status = ?5, failure = ?6,"
            " duration = coalesce(?7, CASE WHEN id > 0 THEN ?3 - started END),"
            " folder = ?8, log = ?9, extras = ?10,"
            " request = CASE WHEN id < 0 THEN request END WHERE study = ?1 AND id = ?2",
            [
                (
                    *(self._key, id, now, row),
                    *(_OK if ok and not outcome else self._ending(row, outcome or Outcome())),
                    self._put_extras(sql, id, more) if more else None,
                )
                for id, row, ok, outcome, more in rows
            ],
        )

    def _ending(self, row: bytes, outcome: Outcome) -> tuple[Any, ...]:
        failure = outcome.failure or self.goals.fault(from_rows([row])[0].tolist())
        status = "lost" if outcome.lost else "failed" if failure else "ok"
        return status, failure, outcome.duration, outcome.folder, outcome.log

    def _put_extras(self, sql: Connection, id: int, extras: Named) -> str | None:
        """Stores the vectors, and gives the numbers as the `extras` column holds them."""
        numbers = {}
        for name, value in extras.items():
            if isinstance(value, np.ndarray):
                row = [self._key, id, name, value.astype("<f8").tobytes()]
                sql.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)
            else:
                numbers[name] = value
        return json.dumps(numbers) if numbers else None

    def vectors(self, id: int) -> Named:
        with self._file.transaction() as sql:
            return self._vectors(sql, id)

    def vectors_of(self, ids: Sequence[int]) -> Iterator[tuple[int, Named]]:
        return ((id, self.vectors(id)) for id in ids)

    def _vectors(self, sql: Connection, id: int) -> Named:
        query = "SELECT name, numbers FROM vectors WHERE study = ? AND id = ?"
        return {
            name: np.frombuffer(data, "<f8") for name, data in sql.execute(query, [self._key, id])
        }

    def numbers(self) -> dict[int, Named]:
        rows = (row for page in self.pages("id, extras") for row in page)
        return {id: json.loads(extras) for id, extras in rows if extras}

    def rewrite(
        self, sql: Connection, new: "Trials", revise: Revision | None, rounding: Space | None
    ) -> None:
        """Lay every trial out for the settings of `new`. No measured output is lost."""
        old, after = self.goals, BEFORE_ALL
        while rows := self._page_after(sql, "id, status, x, outputs, extras", after, self._page):
            after, changes = rows[-1][0], []
            x = _converted(from_rows([row[2] for row in rows]), self.space, new.space)
            x = rounding.as_written(x) if rounding else x
            for point, (id, status, _, measured, extras) in zip(to_rows(x), rows, strict=True):
                outputs: Named = json.loads(extras or "{}")
                if status == "ok":
                    outputs |= zip(old.measured, np.frombuffer(measured).tolist(), strict=True)
                    outputs.pop(RAN, None)
                    outputs |= revise(outputs | self._vectors(sql, id)) if revise else {}
                row = new._row(id, outputs, status == "ok").tobytes() if measured else None
                kept = new._put_extras(sql, id, extras_of(new.goals, outputs, status != "ok"))
                changes.append((point, row, kept, self._key, id))
            sql.executemany(
                "UPDATE trials SET x = ?, outputs = ?, extras = ? WHERE study = ? AND id = ?",
                changes,
            )

    def _row(self, id: int, outputs: Named, valid: bool) -> Floats:
        names = self.goals.measured
        if not valid:
            return np.full(len(names), np.nan)
        for name in sorted({*names} - {*outputs, RAN}):
            raise ConflictError(
                f"trial {id} has no output '{name}', which only a new run could give. "
                "Do without it, or start a study with another name"
            )
        return np.array([outputs.get(name, 0.0) for name in names])

    def history(self, whole: bool = False) -> History:
        """Unless it is to be `whole`, it keeps only as much as a history in memory does."""
        history = self._settings.new_history()
        history.store = self
        for rows in self.pages("id, x, outputs, withdrawn, status, case_name"):
            if history.overfull and not whole:
                history.forget()
            counts = [not row[3] and row[5] in (self.goals.cases or [None]) for row in rows]
            void = (row for row, counted in zip(rows, counts, strict=True) if not counted)
            history.count_withdrawn([(row[0], row[4] in FAILED) for row in void])
            if any(counts):
                ids, x, outputs, _, statuses, cases = zip(*compress(rows, counts), strict=True)
                history.cases.update(zip(ids, cases, strict=True) if self.goals.cases else ())
                running = np.array(statuses) == "running"
                history.restore(np.array(ids), from_rows(x), self.outputs(outputs), running)
        return history

    def was_added(self, request: str) -> bool:
        """Whether this request brought any of the latest results from elsewhere."""
        with self._file.transaction() as sql:
            found = sql.execute(
                "SELECT 1 FROM (SELECT request FROM trials WHERE study = ? AND id < 0"
                " ORDER BY id LIMIT ?) WHERE request = ?",
                [self._key, LATEST_ADDED, request],
            )
            return found.fetchone() is not None

    def columns(self, columns: str, ids: Sequence[int]) -> list[Any]:
        """Some columns of the trials that have these ids, in ascending order."""
        with self._file.transaction() as sql:
            return sql.execute(
                f"SELECT {columns} FROM trials WHERE study = ?"
                " AND id IN (SELECT value FROM json_each(?)) ORDER BY id",
                [self._key, json.dumps(list(ids))],
            ).fetchall()

    def pages(self, columns: str, after: int = BEFORE_ALL, limit: int = -1) -> Iterator[list[Any]]:
        """Rows of `columns`, of which the first must be the id. A limit of -1 is none."""
        while limit:
            with self._file.transaction() as sql:
                size = self._page if limit < 0 else min(limit, self._page)
                rows = self._page_after(sql, columns, after, size)
            if not rows:
                return
            yield rows
            after, limit = rows[-1][0], limit - len(rows)

    def _page_after(self, sql: Connection, columns: str, after: int, size: int) -> list[Any]:
        query = f"SELECT {columns} FROM trials WHERE study = ? AND id > ? ORDER BY id LIMIT ?"
        return sql.execute(query, [self._key, after, size]).fetchall()

    def read(self, after: int | None = None, limit: int | None = None) -> Iterator[Trial]:
        """The trials by ascending id, from the first one above `after`."""
        first = BEFORE_ALL if after is None else after
        for rows in self.pages(_COLUMNS, first, -1 if limit is None else limit):
            yield from self._trials(rows)

    def get(self, ids: Sequence[int]) -> list[Trial]:
        return self._trials(self.columns(_COLUMNS, ids)) if ids else []

    def outputs(self, rows: Sequence[bytes | None]) -> Floats:
        """A table from the `outputs` column, with NaN for a running trial."""
        blank = np.full(len(self.goals.measured), np.nan).tobytes()
        return from_rows([row or blank for row in rows])

    def _trials(self, rows: list[Any]) -> list[Trial]:
        if not rows:
            return []
        goals = self.goals
        x, measured = from_rows([row[2] for row in rows]), self.outputs([row[3] for row in rows])
        fitness = goals.judge(x, measured, [row[-1] for row in rows])[:, 0].tolist()
        named = goals.named(x, measured)
        table = np.column_stack([np.empty((len(x), 0)), *named.values()]).tolist()
        trials, inside = [], self.space.contains(x).tolist()
        for at, (row, params) in enumerate(zip(rows, self.space.params(x), strict=True)):
            id, status, _, _, extras, *rest = row
            pairs = zip(named, table[at], strict=True) if status == "ok" else ()
            outputs = {name: value for name, value in pairs if math.isfinite(value)}
            outputs |= json.loads(extras) if extras else {}
            feasible = inside[at] and fitness[at] <= WORST_FEASIBLE
            trial = Trial(id, status, x[at], params, outputs, feasible, *rest)
            # Until the expression is mended, which need have no value outside today's bounds.
            if status == "ok" and fitness[at] == math.inf and inside[at]:
                failure = goals.undefined(x[[at]], measured[[at]])
                trial = replace(trial, status="failed", failure=failure)
            trials.append(trial)
        return trials


def _converted(x: Floats, old: Space, new: Space) -> Floats:
    """The same designs, although parameters and choices may have moved."""
    x = x[:, [old.names.index(name) for name in new.names]]
    for column, (name, parameter) in enumerate(new.parameters.items()):
        if labels := parameter.labels:
            places = np.array([labels.index(label) for label in old.parameters[name].labels])
            x[:, column] = places[x[:, column].astype(np.int64)]
    return x


_OK = ("ok", None, None, None, None)
_COLUMNS = (
    "id, status, x, outputs, extras,"
    " started, finished, duration, losses, worker, failure, folder, log,"
    " withdrawn, corrected, case_name"
)
