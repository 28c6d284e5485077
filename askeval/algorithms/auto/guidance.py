"""While runs are few, two Gaussian processes take turns with the leading search.

One models the whole box, and looks for a better basin. The other models the best result's
neighbours, and gains where a polynomial fits badly, as at a kink.
"""

import math
from typing import Any

import numpy as np

from askeval.algorithms.auto.findings import Findings
from askeval.algorithms.auto.methods import Method, Offer, has_workers_enough
from askeval.algorithms.auto.turns import Turn, next_turn
from askeval.algorithms.modelled.brent_step import Sweep
from askeval.algorithms.modelled.descent import Descent
from askeval.algorithms.modelled.evidence import valid_results
from askeval.algorithms.modelled.gp.steps import GaussianSteps
from askeval.algorithms.modelled.portfolio import Attempt, Portfolio
from askeval.algorithms.modelled.tuning import GUIDE
from askeval.core.algorithm import Options, Task
from askeval.core.goals import WORST_FEASIBLE


def runs_are_few(task: Task) -> bool:
    n, workers = task.dimension, task.workers
    return (
        task.evaluations < min(GUIDE.runs.at(n) * math.sqrt(workers), GUIDE.most_runs)
        and (task.budget or 0) <= GUIDE.rounds.at(n) * workers
        and n <= GUIDE.most_parameters
        and task.history.count <= GUIDE.most_results
        and not task.goals.tolerances.any()  # only a descent can keep to an equality
    )


class GaussianMethod(Method):
    """Expected improvement (Jones, Schonlau and Welch 1998). It assists, and never leads."""

    search = GaussianSteps

    def __init__(self, portfolio: Portfolio, findings: Findings) -> None:
        super().__init__(portfolio, findings)
        self.leading, self.near, self.wide = Turn(), Turn(), Turn()
        self.record = math.inf
        self.fall = 0.0
        """From a typical result among the first ones to the record, once that is feasible."""
        self.shape = np.eye(self.task.dimension)
        """That of the last descent from the record."""

    def _assists(self, lead: Attempt[Any]) -> bool:
        """On a separable problem, line searches find the best basin sooner than a model does."""
        sweeping = type(lead.search) is Sweep and self.findings.nearly_separable
        return runs_are_few(self.task) and not sweeping

    def interrupt(self, lead: Attempt[Any]) -> Offer:
        """It pauses nothing, but judges the results that have come in."""
        own = [turn.attempt for turn in (self.near, self.wide) if turn.attempt]
        # Their last results may set a record, which a descent must still take up.
        if runs_are_few(self.task) or not all(attempt.search.finished for attempt in own):
            self._judge(lead)
        if not self._assists(lead):
            for attempt in own:
                attempt.search.finished |= not attempt.pending
                attempt.record = math.inf
        return None

    def _judge(self, lead: Attempt[Any]) -> None:
        fitness, typical = self.portfolio.fitness, GUIDE.typical.at(self.task.dimension)
        before, self.record, gain = self.record, fitness, 0.0
        if fitness < before:  # any step towards feasibility counts
            gain = before - fitness if before < WORST_FEASIBLE else math.inf
        if fitness < WORST_FEASIBLE and (gain or self.task.evaluations <= typical):
            first = valid_results(self.task).objectives[-typical:, 0]
            self.fall = float(np.median(np.abs(first - fitness)))
        real, notable = (gain > share * self.fall for share in (GUIDE.settled, GUIDE.notable))
        for turn, enough in [(self.leading, True), (self.near, real), (self.wide, notable)]:
            won = gain > 0 and turn.attempt is not None and turn.attempt.fitness == fitness
            turn.count((won and enough) or (turn is self.leading and self._on_course(lead)))
            if won and turn is not self.leading:
                self.findings.found = real or bool(self._descent_from(lead, before))
        if notable:
            self.near.misses = 0

    def _on_course(self, lead: Attempt[Any]) -> bool:
        """A descent's probes, and its steps along a constraint, set no record and are no misses."""
        descent = self._descent_from(lead, self.portfolio.fitness)
        return bool(descent and not (descent.last_was_poor or self._has_settled(descent)))

    def _has_settled(self, descent: Descent) -> bool:
        return 0 < max(descent.gains[-2:], default=0) < GUIDE.settled * self.fall

    def assist(self, lead: Attempt[Any]) -> Offer:
        task, n = self.task, self.task.dimension
        if not self._assists(lead):
            return None
        self.leading.take(lead)
        descent = self._descent_from(lead, self.portfolio.fitness)
        if descent and (descent.centre_wanted or descent.unvaried):
            return None
        if descent and len(descent.free) == n:
            self.shape = descent.shape
        self._set_strides(descent)
        local = task.evaluations > n and not task.space.categorical.any()
        ready = [turn for turn in (self.near, self.wide)[not local :] if self._is_ready(turn)]
        if not (ready and has_workers_enough(lead)):
            ready.insert(0, self.leading)
        turn = next_turn(ready)
        return None if turn is self.leading else self._prepared(turn)

    def _descent_from(self, lead: Attempt[Any], record: float) -> Descent | None:
        going = type(lead.search) is Descent and not lead.search.finished
        return lead.search if going and lead.fitness <= record else None

    def _set_strides(self, descent: Descent | None) -> None:
        """Another basin is worth more than another digit, except in the budget's last runs."""
        task, n = self.task, self.task.dimension
        stride = GUIDE.other_stride * math.sqrt(task.workers)
        own_patience, patience, wide = math.inf, GUIDE.wide_patience, 1.0
        if descent and not self._has_settled(descent):
            stride, patience = GUIDE.descent_stride, GUIDE.wide_patience_descending
            own_patience = GUIDE.descent_patience
            if self.wide.attempt and self.fall > 0:  # with one basin, the model expects little
                hope = self.wide.attempt.search.hope / self.fall / GUIDE.hope
                wide = float(np.clip(hope, *GUIDE.hope_range)) ** -GUIDE.hope_power
            if descent.roughness < GUIDE.exact and descent.told > GUIDE.proven.at(n):
                stride = GUIDE.favoured_stride
        elif descent:
            reserve = max(GUIDE.reserve.at(n), GUIDE.reserve_share * task.horizon)
            late = task.horizon - task.evaluations <= reserve + 2 * task.outstanding
            stride = GUIDE.favoured_stride if late else GUIDE.settled_stride
        self.leading.back_off(stride, own_patience)
        self.near.back_off(GUIDE.near_stride, GUIDE.near_patience)
        self.wide.back_off(wide, patience.at(n))

    def _is_ready(self, turn: Turn) -> bool:
        """One that found no point worth a run rests until the record moves on."""
        if turn.attempt and turn.attempt.search.finished:
            return self.portfolio.fitness < turn.attempt.record
        return turn.pending < GUIDE.most_pending

    def _prepared(self, turn: Turn) -> Attempt[GaussianSteps]:
        portfolio, attempt = self.portfolio, turn.attempt
        if attempt is None or attempt.search.finished or attempt not in portfolio.attempts:
            turn.take(attempt := portfolio.begin(GaussianSteps(self.task, Options(), self.rng)))
        attempt.record, attempt.search.beside = portfolio.fitness, portfolio.batch.copy()
        attempt.search.negligible = GUIDE.settled * self.fall
        if turn is self.near:  # the symmetric root keeps each input nearest to its own parameter
            directions, lengths, _ = np.linalg.svd(self.shape)
            attempt.search.shape = directions * lengths @ directions.T
            attempt.search.reach = GUIDE.zoom ** (turn.misses % GUIDE.zoom_cycle)
        return attempt
