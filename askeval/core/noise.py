"""What repeated runs of a noisy function say about its designs."""

import math

import numpy as np

from askeval.core.arrays import Bools, Floats, Ints
from askeval.core.best import Estimate, Leaders, Solution, undominated
from askeval.core.goals import WORST_FEASIBLE, Goals
from askeval.core.runs import Runs
from askeval.core.space import Space

POOLED = 20
"""The noise is measured on so many of the best designs, since it may be another far from them."""
FINALISTS = 8
REMEMBERED = 200
"""The runs of so many of the best designs outlast older results."""
TARGET_ERRORS = 2.0
"""A target counts as reached when a confirmed mean is so many standard errors beyond it."""


def mean_scores(goals: Goals, scores: Floats, design: Ints) -> Floats:
    """A row for each design, from its runs' scores. One that mostly fails is a failure."""
    valid = scores[:, 0] < np.inf
    counts, failures = np.bincount(design, valid), np.bincount(design, ~valid)
    means = np.zeros((len(counts), scores.shape[1]))
    np.add.at(means, design[valid], scores[valid] / counts[design[valid], None])
    goals.ranked(means)[counts < np.maximum(1, failures)] = np.inf
    return means


def mean_and_error(values: Floats) -> tuple[Floats, Floats]:
    """Of each column. The standard error of one row is NaN."""
    # Scaling by a power of two is exact, and keeps sums and squares within a float's range.
    _, powers = np.frexp(np.abs(values).max(axis=0))
    scaled, count = np.ldexp(values, -powers), len(values)
    error = scaled.std(axis=0, ddof=1) / math.sqrt(count) if count > 1 else np.nan
    return np.ldexp(scaled.mean(axis=0), powers), np.ldexp(error, powers)


class DesignMeans:
    """The designs among some rows of the history, each with the means of its runs.

    With `first` above 0, a design's first runs are left out once it has enough later ones: they
    are what made it look good.
    """

    def __init__(self, runs: Runs, rows: Ints, goals: Goals, first: int = 0) -> None:
        self._goals = goals
        rows = rows[runs.ids[rows].argsort()]
        keys = np.array(runs.keys, np.uint64)[rows]
        _, starts, design = np.unique(keys, return_index=True, return_inverse=True)
        self.first_rows: Ints = rows[np.sort(starts)]
        design = starts.argsort().argsort()[design]  # numbered in the order of their first runs
        order = design.argsort(kind="stable")
        rows, design = rows[order], design[order]
        later = np.arange(len(rows)) - design.searchsorted(design) >= first
        valid = runs.scores[rows, 0] < np.inf
        self.confirmed: Bools = np.bincount(design, later & valid) >= max(2, first)
        counted = later | ~self.confirmed[design]
        self.failures = np.bincount(design, counted & ~valid).astype(np.int64)
        self.rows, self.design = rows[counted & valid], design[counted & valid]
        self.counts = np.bincount(self.design, minlength=len(starts))
        self._runs = runs.scores[self.rows]
        self.scores = mean_scores(goals, runs.scores[rows[counted]], design[counted])

    def noise(self) -> Floats:
        """The standard deviation of one run, by objective and excess; 0 until one is repeated."""
        order = self.scores[:, 0].argsort(kind="stable")
        repeated = order[((self.counts > 1) & (self.scores[:, 0] < np.inf))[order]][:POOLED]
        pooled = np.isin(self.design, repeated)
        errors = self._runs[pooled, 1:] - self.scores[self.design[pooled], 1:]
        freedom = max(1, (self.counts[repeated] - 1).sum())
        return np.asarray(np.sqrt((errors.clip(-1e150, 1e150) ** 2).sum(axis=0) / freedom))

    def ranking(self, conservative: bool) -> Ints:
        """The designs that are no failures, best first. With several objectives, only the front.

        The luckiest of N means is up to sqrt(2 ln N) standard errors too good, so a constraint
        must hold with that margin. If `conservative`, a single objective has twice that added to
        it, which no luck makes up for: within the noise, the design that was run most often wins.
        """
        count = len(self._goals.objectives)
        luck = np.sqrt(2 * math.log(max(1, len(self.counts))) / np.maximum(1, self.counts))
        margins = luck[:, None] * self.noise()
        margins[:, :count] *= 2 if conservative and count == 1 else 0
        usable = np.flatnonzero(self.scores[:, 0] < np.inf)
        scores = self._goals.ranked(self.scores[usable] + np.c_[0 * luck, margins][usable])
        feasible = np.flatnonzero(scores[:, 0] <= WORST_FEASIBLE)
        order = scores[:, 0].argsort(kind="stable")
        if count > 1:
            front = feasible[undominated(scores[feasible, 1 : 1 + count])]
            order = order[np.isin(order, front)] if len(front) else order[:1]
        return usable[order]


class NoisyLeaders(Leaders):
    """Designs are judged by all their runs, and not by the luckiest."""

    def __init__(self, runs: Runs, space: Space, goals: Goals, repeats: int) -> None:
        self._repeats = repeats
        super().__init__(runs, space, goals)

    def reset(self) -> None:
        self._seen = -1

    def _catch_up(self) -> None:
        runs = self._runs
        if self._seen != len(runs):
            self._seen, rows = len(runs), runs.eligible(np.arange(len(runs)))
            self._designs = DesignMeans(runs, rows, self._goals, self._repeats)
            self._ranking = self._designs.ranking(conservative=True)

    def _leaders(self, most: int = 1) -> list[int]:
        self._catch_up()
        ranking: list[int] = self._ranking.tolist()
        return ranking if len(self._goals.objectives) > 1 else ranking[:most]

    def _latest(self, designs: list[int]) -> list[int]:
        """The row of each design's latest valid run."""
        ends = self._designs.design.searchsorted(designs, side="right")
        return list(self._designs.rows[ends - 1].tolist())

    @property
    def rows(self) -> list[int]:
        return sorted(self._latest(self._leaders()), key=self._runs.ids.item)

    @property
    def best(self) -> Solution | None:
        return next(iter(self._means(self._leaders()[:1])), None)

    @property
    def front(self) -> list[Solution]:
        return sorted(self._means(self._leaders()), key=lambda solution: solution.value)

    def contenders(self, final: bool) -> list[int]:
        rows = self._latest(self._leaders(1 if final else FINALISTS))
        return [self._runs.ids.item(row) for row in rows]

    @property
    def improved_at(self) -> int:
        leaders = self._leaders()
        return int(self._runs.ids[self._designs.first_rows[leaders]].max(initial=0))

    def reached(self, target: float) -> bool:
        self._catch_up()
        designs = self._designs
        doubt = TARGET_ERRORS * designs.noise()[0]
        return any(
            designs.confirmed[best]
            and designs.scores[best, 0] + doubt / math.sqrt(designs.counts[best]) <= target
            for best in self._leaders()
        )

    def rows_to_keep(self) -> Ints:
        keys = np.array(self._runs.keys, np.uint64)
        leaders = self._leaders(REMEMBERED)
        rows = np.flatnonzero(np.isin(keys, keys[self._designs.first_rows[leaders]]))
        self.best_kept = len(rows)
        return rows

    def _means(self, chosen: list[int]) -> list[Solution]:
        runs, designs, latest = self._runs, self._designs, self._latest(chosen)
        means, estimates = [], []
        for design in chosen:
            rows = designs.rows[designs.design == design]
            mean, errors = mean_and_error(self._goals.values(runs.x[rows], runs.measured[rows]))
            error = errors.item(0) if len(rows) > 1 else None
            trials, failed = tuple(runs.ids[rows].tolist()), int(designs.failures[design])
            means.append(mean)
            estimates.append(Estimate(trials, failed, error, bool(designs.confirmed[design])))
        fitness = designs.scores[chosen, 0]
        return self._named(runs.ids[latest], runs.x[latest], np.array(means), fitness, estimates)
