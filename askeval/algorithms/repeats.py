"""Any algorithm on a noisy function: it learns from means, and its best designs are run again."""

from dataclasses import replace
from itertools import cycle, islice
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from askeval.algorithms.evidence import DIGITS, Evidence, designs_of
from askeval.core import limits
from askeval.core.algorithm import Algorithm, Footprint, Options, Proposal, Results, find_algorithm
from askeval.core.arrays import Floats, from_rows, to_rows
from askeval.core.dispatch import Dispatcher, Ticket
from askeval.core.errors import InvalidInputError

NAME = "noise.repeats"
MOST_CONFIRMING = 200
FINALISTS = 8
STAGES = 4
"""The finalists are halved after each: 8, 4, 2, 1."""
REMEMBERED = 1000
"""At least so many of the best designs can become finalists."""
_CONFIRMING = -1


class RepeatsOptions(Options):
    search: dict[str, Any] = Field(description="The algorithm's name and options.")
    runs: int = Field(default=1, ge=1, le=limits.BATCH, description="Of each design.")
    confirm: int | None = Field(
        default=None,
        ge=0,
        description="Runs at the end of the budget that go to the best designs. "
        f"By default a fifth of it, and {MOST_CONFIRMING} at most.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        vars(self)["population"] = self.resolve()[1].population  # its limit is checked here
        return self

    def resolve(self) -> tuple[type[Algorithm], Options]:
        table = dict(self.search)
        return find_algorithm(str(table.pop("name", "auto")), table)

    def footprint(self, objectives: int) -> Footprint:
        generation, copies, sweep = self.resolve()[1].footprint(objectives)
        return Footprint(self.runs * generation, copies, self.runs * sweep)


class Repeats(Algorithm):
    """Every run is a trial of its own, so runs go to any worker and none is lost in a crash."""

    Options = RepeatsOptions
    options: RepeatsOptions
    multi_objective = True
    eager = True  # the search has generations of its own

    def reset(self) -> None:
        algorithm, options = self.options.resolve()
        if self.task.objectives > 1 and not algorithm.multi_objective:
            raise InvalidInputError(f"{algorithm.__name__} takes one objective")
        synchronous = self.task.synchronous or algorithm.synchronous
        task = replace(self.task, budget=self._designs, synchronous=synchronous, outstanding=0)
        self._search = Dispatcher(algorithm(task, options, self.rng), None, repeats=True)
        self._evidence = Evidence(task.objectives, task.constraints)
        self._awaited: dict[int, tuple[Ticket, list[bytes]]] = {}
        self._runs: dict[bytes, tuple[bytes, list[bytes]]] = {}  # a design's point and scores
        self._cut_off: int | None = None  # in place of the budget, if the search ends early
        self._confirming = False

    @property
    def _reserve(self) -> int:
        confirm = self.options.confirm
        return min(self.task.horizon // 5, MOST_CONFIRMING) if confirm is None else confirm

    @property
    def _designs(self) -> int | None:
        budget = self.task.budget
        return budget and max(1, (budget - self._reserve) // self.options.runs)

    def propose(self) -> Proposal:
        task, search, runs = self.task, self._search, self.options.runs
        issued = task.evaluations + task.outstanding
        left = (self._cut_off or task.budget or limits.WHOLE_NUMBER) - issued
        room = (left - self._reserve) // runs
        finalists = self._finalists(left) if room < 1 else None
        self._confirming = finalists is not None
        if finalists is not None:
            self.finished = self._cut_off is not None and left <= len(finalists)
            return finalists, np.full((len(finalists), 1), _CONFIRMING)
        search.task.budget, search.task.evaluations = self._designs, task.evaluations // runs
        tickets = search.take(None, max(1, min(room, limits.BATCH // runs)))
        if not (tickets or self._awaited):
            self.finished = self._cut_off is not None or not self._reserve
            self._cut_off = issued + min(left, self._reserve)
            if not self.finished:
                return self.propose()
        self._awaited |= {abs(ticket[0]): (ticket, []) for ticket in tickets}
        unit = [block.unit[abs(serial) - block.first_serial] for serial, _, _, block in tickets]
        notes = np.array([abs(ticket[0]) for ticket in tickets], float)[:, None]
        return np.array(unit).reshape(-1, task.dimension).repeat(runs, 0), notes.repeat(runs, 0)

    def _finalists(self, left: int) -> Floats | None:
        """One round of successive halving. In its first stage, newcomers replace the lucky."""
        if not self._runs:
            return None
        points, designs = zip(*self._runs.values(), strict=True)
        stage = STAGES * max(0, self._reserve - left) // max(1, self._reserve)
        leaders = self._evidence.leaders(list(map(from_rows, designs)), wary=stage > 0)
        size = min(FINALISTS, max(1, self._reserve // STAGES))
        if self.task.objectives > 1:
            leaders.sort(key=lambda row: len(designs[row]))
        else:
            leaders = leaders[: max(1, size >> stage)]
        chosen = [points[row] for row in islice(cycle(leaders), max(1, min(size, left)))]
        return from_rows(chosen) if chosen else None

    def update(self, results: Results) -> None:
        self._remember(results)
        for note, scores in zip(results.notes[:, 0].tolist(), to_rows(results.scores), strict=True):
            if note != _CONFIRMING:
                ticket, runs = self._awaited[int(note)]
                runs.append(scores)
                if len(runs) == self.options.runs:
                    del self._awaited[int(note)]
                    self._search.give([ticket], self._evidence.means([from_rows(runs)]))

    def absorb(self, results: Results) -> None:
        self._remember(results)
        designs = designs_of(results.x)
        x = self.task.space.decode(results.x[[rows[0] for rows in designs]])
        self._search.add(x, self._evidence.means([results.scores[rows] for rows in designs]))

    def _remember(self, results: Results) -> None:
        keys = to_rows(self.task.snap(results.x).round(DIGITS))
        for key, x, scores in zip(keys, to_rows(results.x), to_rows(results.scores), strict=True):
            self._runs.setdefault(key, (x, []))[1].append(scores)
        if len(self._runs) > 2 * REMEMBERED:
            entries = list(self._runs.items())
            means = self._evidence.means([from_rows(runs) for _, (_, runs) in entries])
            best = self._evidence.ranks(means).argsort(kind="stable")[:REMEMBERED]
            self._runs = dict(entries[row] for row in best)

    def describe(self) -> str:
        search = self._search.algorithm.describe()
        return f"{search} The best designs are run again.".strip() if self._confirming else search
