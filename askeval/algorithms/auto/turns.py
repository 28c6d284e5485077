"""Sharing the runs among searches that work side by side, by how each one fares."""

from typing import Any

from askeval.algorithms.modelled.portfolio import Attempt
from askeval.core.state import Stateful


class Turn(Stateful):
    """Stride scheduling (Waldspurger and Weihl 1995): the search that is due first runs next.

    A run moves its clock on by a stride, unless it gains. So a search goes on while it gains.
    """

    def __init__(self) -> None:
        self.attempt: Attempt[Any] | None = None
        self.stride = 1.0
        self.clock = 0.0
        self.told = 0
        self.misses = 0
        """Results since its last gain."""

    def take(self, attempt: Attempt[Any]) -> None:
        if attempt is not self.attempt:
            self.attempt, self.told = attempt, attempt.told

    def count(self, gained: bool) -> None:
        """Take in its results since the last call."""
        if self.attempt:
            misses, self.told = max(0, self.attempt.told - self.told - gained), self.attempt.told
            self.misses = 0 if gained else self.misses + misses
            self.clock += misses * self.stride

    def back_off(self, stride: float, patience: float) -> None:
        """Its stride doubles with each so many misses in a row."""
        self.stride = stride * 2 ** min(self.misses / patience, 30)

    @property
    def pending(self) -> int:
        return len(self.attempt.pending) if self.attempt else 0

    @property
    def due(self) -> float:
        """Its clock, if all of its pending runs miss."""
        return self.clock + self.pending * self.stride


def next_turn(ready: list[Turn]) -> Turn:
    """Clocks are kept within a stride of each other, so a new stride takes effect at once."""
    now = min(turn.clock for turn in ready)
    for turn in ready:
        turn.clock = min(turn.clock - now, turn.stride)
    return min(ready, key=lambda turn: turn.due)
