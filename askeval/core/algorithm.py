"""What an algorithm is: it proposes points of the unit cube, and learns from their results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from askeval.core import limits
from askeval.core.arrays import Floats
from askeval.core.errors import InvalidInputError, suggest
from askeval.core.goals import Goals
from askeval.core.model import Model
from askeval.core.region import Region
from askeval.core.registry import Registry
from askeval.core.results import Results as Results
from askeval.core.space import Space
from askeval.core.state import Stateful
from askeval.core.view import HistoryView

Proposal = Floats | tuple[Floats, Floats]
"""Points, one per row; or points and their notes, which come back with the results."""


def with_notes(proposal: Proposal) -> tuple[Floats, Floats]:
    """The points and their notes, which may have no columns."""
    return proposal if isinstance(proposal, tuple) else (proposal, np.empty((len(proposal), 0)))


@dataclass
class Task(Stateful):
    """What an algorithm may know of the problem. The optimizer keeps it up to date."""

    space: Space
    goals: Goals
    history: HistoryView
    region: Region | None = None
    """The designs that meet the constraints on the parameters alone, if there are any."""
    start: Floats | None = None
    """The user's starting point, in the unit cube. The optimizer sees that it is evaluated."""
    budget: int | None = None
    seed: int = 0
    """The study's own, for a sequence that must go on when the search starts again."""
    noisy: bool = False
    synchronous: bool = False
    evaluations: int = 0
    outstanding: int = 0
    """Points that are being evaluated now: about the number of workers."""
    wanted: int = 1
    """How many points are wanted now. In a synchronous run that is always 1: any generation."""

    @property
    def dimension(self) -> int:
        return self.space.dimension

    @property
    def workers(self) -> int:
        """The points that will be running once those that are wanted have been given out."""
        return self.outstanding + self.wanted

    @property
    def objectives(self) -> int:
        return len(self.goals.objectives)

    @property
    def constraints(self) -> int:
        """The number of excesses in a result; a range or an equality has two."""
        return self.goals.sides

    @property
    def levels(self) -> Floats:
        """How many values each coordinate takes, in cells of equal width unless log; 0 if real."""
        return self.space.levels

    @property
    def horizon(self) -> int:
        """The evaluations to plan for: the budget, or the customary 10000 n without one."""
        return self.budget or 10_000 * self.dimension

    @property
    def progress(self) -> float:
        return min(1.0, self.evaluations / self.horizon)

    def snap(self, x: Floats) -> Floats:
        """Where points really are, once they are rounded to their grids and digits."""
        return self.space.encode(self.space.decode(x))

    def foreseen(self, x: Floats) -> Floats:
        """The objectives and excesses that are `goals.known` without a run. The others are NaN."""
        return self.goals.foreseen(self.space.decode(x, rounded=False))

    def scores(self, x: Floats, measured: Floats) -> Floats:
        """The scores that points would have if their runs gave `measured`, as a model predicts."""
        return self.goals.scores(self.goals.values(self.space.decode(x), measured))


class Footprint(NamedTuple):
    """What decides an algorithm's memory, so that a server can refuse too much."""

    generation: int
    copies: int = 1
    sweep: int = 0
    """The points that a landscape probe proposes at once."""


class Options(Model):
    """The settings of an algorithm, as plain data."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    preset: str | None = Field(
        default=None, description="A named set of options, which those given override."
    )
    population: int | None = Field(
        default=None,
        ge=2,
        le=limits.POPULATION,
        description="Points per generation. By default it follows the number of parameters.",
    )
    repeats: bool = Field(
        default=False, description="Evaluate a point again although its result is known."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        name = given.get("preset") if isinstance(given, Mapping) else None
        if not isinstance(name, str):
            return given
        if name not in cls.presets:
            raise ValueError(f"unknown preset '{name}'. {suggest(name, cls.presets)}")
        return {**cls.presets[name], **given}

    def footprint(self, objectives: int) -> Footprint:
        return Footprint(self.population or 1)


class Algorithm(Stateful, ABC):
    """A search in the unit cube. Its attributes are its state, and `rng` its only randomness.

    Attributes may be numbers, text, lists, tuples, dicts, sets, deques, arrays and `Stateful`s.
    Set `finished` when there is nothing more to propose. For several objectives, set
    `multi_objective` and read `results.objectives`. `propose` may return `(points, notes)`, with a
    row of floats for each point, and those come back as `results.notes`.

    `task.history.results()` has every result so far, `task.history.residuals(results.runs)` a fit's
    residuals, and `task.history.pending` the points that are being evaluated. An algorithm that
    works from these sets `eager`, proposes `task.wanted` points, and needs no memory of its own.
    """

    Options: ClassVar[type[Options]] = Options

    multi_objective: ClassVar[bool] = False
    learns: ClassVar[bool] = True
    """A design of experiments does not, so it needs no goal."""
    replays: ClassVar[bool] = False
    """Begun again, it gets the same random numbers, so the history answers what it had asked."""
    synchronous: ClassVar[bool] = False
    """It needs all of a generation's results before it can propose the next, so workers wait."""
    eager: ClassVar[bool] = False
    """It gets each result as it arrives, and no point that it proposed is withdrawn.

    A point outside `task.region` is moved into it. Others get it back as infeasible, for nothing.
    """

    finished = False
    """Set this when there is nothing more to propose."""

    def __init__(self, task: Task, options: Any, rng: np.random.Generator) -> None:
        self.task = task
        self.options = options
        self.rng = rng
        self.reset()

    def reset(self) -> None:
        """Begin the search: at first, and again if it finds only points that are known."""

    @abstractmethod
    def propose(self) -> Proposal:
        """The next generation, or `task.wanted` points. Notes always have the same width.

        It is called again before the results are in whenever a worker is free. Points that no
        worker has taken by the next `update` are withdrawn, unless the algorithm is `eager`.
        """

    @abstractmethod
    def update(self, results: Results) -> None:
        """Learn from about a generation's worth of results, in the order proposed.

        With several workers there may be more or fewer, and some from earlier generations.
        """

    def absorb(self, results: Results) -> None:
        """Learn from points that it did not propose, such as a warm start. They have no notes."""

    def describe(self) -> str:
        """What it has found and is doing, in plain words. At the end, "Now" becomes "It was"."""
        return ""


ALGORITHMS: Registry[Algorithm] = Registry(
    "algorithm", "askeval.algorithms", "askeval.algorithms:BUILT_IN"
)


def find_algorithm(name: str, options: Mapping[str, Any]) -> tuple[type[Algorithm], Options]:
    """Its class, and its options checked."""
    algorithm = ALGORITHMS.find(name)
    if not issubclass(algorithm, Algorithm):
        raise InvalidInputError(f"{name} is not a subclass of askeval.Algorithm")
    return algorithm, algorithm.Options.parse(options, f"options of {name}")
