"""Stands between an algorithm, which thinks in generations, and workers, which do not."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count as count_up
from itertools import groupby, islice, repeat
from operator import itemgetter

import numpy as np
from xxhash import xxh3_64_intdigest as fingerprint

from askeval.core.algorithm import Algorithm, Results, with_notes
from askeval.core.arrays import Floats, from_rows, to_rows
from askeval.core.errors import AskevalError
from askeval.core.state import Stateful

REMEMBERED = 10_000
"""At least this many of the latest points are recognised. More would slow saving and resuming."""
ENUMERABLE = 100_000
"""A space of up to this many points is remembered whole, so that it can be exhausted."""
PATIENCE = 30
"""Generations without a new point, after which an algorithm has converged."""


@dataclass(eq=False)
class Block(Stateful):
    """Points that were proposed together."""

    first_serial: int
    unit: Floats
    notes: Floats


Ticket = tuple[int, int, bytes, Block]
"""A point's serial number, fingerprint, x and block.

Single rows are kept as bytes, which Python splits, hashes and joins far faster than arrays. A
point that the algorithm did not propose has a negative serial number.
"""
Scored = tuple[Ticket, bytes]
x_of, _key_of, _block_of = itemgetter(2), itemgetter(1), itemgetter(3)


@dataclass(slots=True)
class Generation:
    """Points that are still in one piece. Tickets for them would cost more than the algorithm."""

    first_serial: int
    x: Floats
    unit: Floats
    notes: Floats
    keys: Collection[int] = ()

    def tickets(self, sign: int = 1) -> list[Ticket]:
        rows, first = to_rows(self.x), self.first_serial
        serials = range(sign * first, sign * (first + len(rows)), sign)
        block = Block(first, self.unit, self.notes)
        return list(zip(serials, map(fingerprint, rows), rows, repeat(block)))


class Dispatcher(Stateful):
    """Hands out an algorithm's points, and collects their results into generations.

    A point that is proposed again is not handed out again: it gets the known result for nothing.
    """

    def __init__(self, algorithm: Algorithm, start: Floats | None, repeats: bool) -> None:
        self.algorithm = algorithm
        self.task = algorithm.task
        self.space = algorithm.task.space
        self.generations = 0
        self.generation_size = 1
        self._uncounted = 0  # results that an eager algorithm has had of this generation
        self._start = start
        self._repeats = repeats
        self._serial = 1
        self._first_serial = 1  # of the present search; lower ones are strangers to it
        self._queue: list[Ticket] = []
        self._taken = 0  # how much of the queue is handed out
        self._inbox: list[Scored] = []
        self._strangers: list[Scored] = []
        self._known: dict[int, bytes | None] = {}  # None while the result is awaited
        self._twins: dict[int, list[Ticket]] = {}
        self._dry = False
        self._memory = int(self.space.size) if self.space.size <= ENUMERABLE else REMEMBERED

    @property
    def proposed(self) -> int:
        return self._serial - 1

    @property
    def queued(self) -> int:
        return len(self._queue) - self._taken

    @property
    def settled(self) -> bool:
        """No result is awaited."""
        return not self.task.outstanding and self._taken == len(self._queue)

    @property
    def exhausted(self) -> bool:
        return self._dry or len(self._known) >= self.space.size

    def take(self, count: int | None, most: int) -> list[Ticket]:
        """`count` new points, or what is left of a generation; never more than `most`."""
        tickets: list[Ticket] = []
        while len(tickets) < (count or 1) and len(tickets) < most:
            wanted = min(count or most, most) - len(tickets)
            if not self.queued:
                self._refill(wanted if count else 1)
                if not self.queued:
                    break
            taken = self._queue[self._taken : self._taken + wanted]
            self._taken += len(taken)
            self.task.outstanding += len(taken)
            tickets += taken
        return tickets

    def give(self, tickets: list[Ticket], scores: Floats) -> None:
        """Take the results of points that were handed out."""
        self.task.outstanding -= len(tickets)
        rows = to_rows(scores)
        self._inbox += zip(tickets, rows, strict=True)
        if not self._repeats:
            self._known.update(zip(map(_key_of, tickets), rows, strict=True))
        if self._twins:
            for ticket, row in zip(tickets, rows, strict=True):
                self._inbox += [(twin, row) for twin in self._twins.pop(ticket[1], ())]
        self._deliver()

    def take_whole(self, most: int) -> Generation | None:
        """The next generation, if nothing is awaited and it has at most `most` points, all new.

        Until it is given back or split, nothing else may be taken or given.
        """
        return self._refill(1, most) if most > 0 and self.settled else None

    def give_whole(self, whole: Generation, scores: Floats) -> None:
        self.task.outstanding = 0
        if whole.keys:
            self._known.update(zip(whole.keys, to_rows(scores), strict=True))
        self._count_generation(len(scores))
        self.algorithm.update(Results(whole.unit, scores, whole.notes, self.task.objectives))

    def split(self, whole: Generation) -> list[Ticket]:
        """As if its points had come from `take`."""
        self._known |= dict.fromkeys(whole.keys)
        return whole.tickets()

    def add(self, x: Floats, scores: Floats) -> None:
        """Take results from elsewhere."""
        self._withdraw()
        for ticket, row in zip(self._strange(x), to_rows(scores), strict=True):
            self._strangers.append((ticket, row))
            if not self._repeats:
                self._known[ticket[1]] = row

    def adopt(self, x: Floats) -> list[Ticket]:
        """Await points that were handed out by another dispatcher."""
        tickets = self._strange(x)
        self.task.outstanding += len(tickets)
        if not self._repeats:
            self._known |= {ticket[1]: None for ticket in tickets}
        return tickets

    def _refill(self, wanted: int, largest_whole: int = 0) -> Generation | None:
        """Fill the queue, if there is anything to propose; or else hand out a whole generation."""
        algorithm, task = self.algorithm, self.task
        if task.synchronous and task.outstanding:
            return None
        self._queue, self._taken = [], 0
        if len(self._known) > 2 * self._memory + task.outstanding:
            self._forget()
        if self._start is not None:
            self._enqueue(self._strange(self._start))
            self._start = None
        generations = self.generations
        # A probe follows a plan, so known points are no sign that it has converged.
        for attempt in count_up() if algorithm.synchronous else range(PATIENCE):
            if algorithm.finished or self.exhausted:
                return None
            if proposed := self._propose():
                if len(proposed.x) <= largest_whole and self._stays_whole(proposed):
                    task.outstanding = len(proposed.x)
                    return proposed
                self._enqueue(proposed.tickets())
            elif attempt >= PATIENCE:
                raise AskevalError("the algorithm proposes nothing, but has not finished")
            if self._queue or (not proposed and task.outstanding):
                return None
            self._deliver()
        if self.generations > generations:
            self._first_serial = self._serial
            algorithm.reset()
        self._enqueue_unseen(1 if task.synchronous else wanted)
        return None

    def _stays_whole(self, proposed: Generation) -> bool:
        if self._queue or self._inbox:
            return False
        if self._repeats:
            return True
        proposed.keys = keys = dict.fromkeys(fingerprints(proposed.x))
        return len(keys) == len(proposed.x) and self._known.keys().isdisjoint(keys)

    def _propose(self) -> Generation | None:
        if self._strangers:
            strangers, self._strangers = sorted(self._strangers, key=_age), []
            self.algorithm.absorb(self._results(strangers))
        unit, notes = with_notes(self.algorithm.propose())
        count = len(unit)
        if not count:
            return None
        if unit.shape != (count, self.space.dimension):
            raise AskevalError(
                f"{type(self.algorithm).__name__} proposed an array of the shape {unit.shape}, "
                f"not rows of {self.space.dimension}"
            )
        self.generation_size = count
        # Copies, since the algorithm may go on to change its own arrays.
        unit, notes = np.array(unit, np.float64, order="C"), np.array(notes, np.float64, order="C")
        return self._numbered(self.space.decode(unit), unit, notes)

    def _strange(self, x: Floats) -> list[Ticket]:
        return self._numbered(x, self.space.encode(x), np.empty((len(x), 0))).tickets(-1)

    def _numbered(self, x: Floats, unit: Floats, notes: Floats) -> Generation:
        self._serial += len(x)
        return Generation(self._serial - len(x), x, unit, notes)

    def _enqueue(self, tickets: list[Ticket]) -> None:
        if self._repeats:
            self._queue += tickets
            return
        known, queue = self._known, self._queue
        for ticket in tickets:
            key = ticket[1]
            if key not in known:
                known[key] = None
                queue.append(ticket)
            elif (row := known[key]) is not None:
                self._inbox.append((ticket, row))
            else:
                self._twins.setdefault(key, []).append(ticket)

    def _enqueue_unseen(self, wanted: int) -> None:
        """Random new points, so that no worker waits for an algorithm that has run out."""
        draws = 1000 + 30 * self._memory  # misses the last point of a space once in e^30
        while draws > 0 and len(self._queue) < wanted and not self.exhausted:
            x = self.space.sample(self.algorithm.rng, max(wanted, 100))
            unseen = [
                row for row in dict.fromkeys(to_rows(x)) if fingerprint(row) not in self._known
            ]
            if unseen:
                self._enqueue(self._strange(from_rows(unseen[: wanted - len(self._queue)])))
            else:
                draws -= len(x)
        self._dry = draws <= 0

    def _deliver(self) -> None:
        due = 1 if self.algorithm.eager else self.generation_size
        early = not self.task.synchronous and len(self._inbox) >= due
        if not self._inbox or not (early or self.settled):
            return
        inbox, self._inbox = sorted(self._inbox), []
        if inbox[0][0][0] < self._first_serial:
            self._strangers += [self._estranged(*e) for e in inbox if e[0][0] < self._first_serial]
            inbox = [each for each in inbox if each[0][0] >= self._first_serial]
            if len(inbox) < due and not self.settled:
                self._inbox, inbox = inbox, []
        if inbox:
            self._count_generation(len(inbox))
            self.algorithm.update(self._results(inbox))
            self._withdraw()

    def _count_generation(self, results: int) -> None:
        self._uncounted += results
        if not self.algorithm.eager or self._uncounted >= self.generation_size:
            self.generations, self._uncounted = self.generations + 1, 0

    def _estranged(self, ticket: Ticket, score: bytes) -> Scored:
        """The result without its notes, which mean nothing to the present search."""
        serial, key, x, block = ticket
        row = abs(serial) - block.first_serial
        alone = Block(abs(serial), block.unit[row : row + 1].copy(), np.empty((1, 0)))
        return (serial, key, x, alone), score

    def _withdraw(self) -> None:
        """Drop the points that nobody has taken: the algorithm can now propose better ones."""
        if not self.queued or self.task.synchronous or self.algorithm.eager:
            return
        for ticket in self._queue[self._taken :]:
            self._twins.pop(ticket[1], None)
            if self._known.get(ticket[1], b"") is None:
                del self._known[ticket[1]]
        self._queue, self._taken = [], 0

    def _forget(self) -> None:
        oldest = islice(self._known.items(), len(self._known) - self._memory)
        for key in [key for key, row in oldest if row is not None]:
            del self._known[key]

    def _results(self, scored: list[Scored]) -> Results:
        """`scored` must be in the order proposed."""
        tickets, scores = zip(*scored, strict=True)
        block = tickets[0][3]
        unit, notes = block.unit, block.notes
        if block is not tickets[-1][3] or len(tickets) != len(unit):
            parts = [
                (block, [abs(ticket[0]) - block.first_serial for ticket in group])
                for block, group in groupby(tickets, _block_of)
            ]
            unit = np.concatenate([block.unit.take(rows, 0) for block, rows in parts])
            notes = np.concatenate([block.notes.take(rows, 0) for block, rows in parts])
        return Results(unit, from_rows(scores), notes, self.task.objectives)


def fingerprints(x: Floats) -> Iterator[int]:
    """Short rows are quicker to copy into bytes than to view."""
    return map(fingerprint, to_rows(x) if x.shape[1] < 200 else x)


def _age(scored: Scored) -> int:
    return abs(scored[0][0])
