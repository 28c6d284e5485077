"""For one objective: learns what kind of problem it has, and spends the budget on what suits that.

It opens with a descent, which is the cheapest way down a smooth slope and shows whether the
surface is smooth. While runs are few, Gaussian processes take turns with it: see guidance.py.

Separable problems then go to line searches, and rough ones to CMA-ES. From there
the methods take turns at restarts, and one that sets records gets more of the budget, as in
multiple offspring sampling (LaTorre, Muelas and Peña 2011). Their own rules are in methods.py.
"""

import math
from collections.abc import Iterable
from typing import Any

from askeval.algorithms.auto.findings import Findings
from askeval.algorithms.auto.guidance import GaussianMethod, runs_are_few
from askeval.algorithms.auto.interaction import Crossing
from askeval.algorithms.auto.methods import CmaesMethod, DescentMethod, Method, Offer, SweepMethod
from askeval.algorithms.modelled.brent_step import Sweep
from askeval.algorithms.modelled.descent import Descent
from askeval.algorithms.modelled.portfolio import Attempt, Portfolio
from askeval.algorithms.modelled.tuning import INTERACTION, PLAN

METHODS: tuple[type[Method], ...] = (GaussianMethod, SweepMethod, DescentMethod, CmaesMethod)
"""The last one must always offer to open."""


class Planner(Portfolio):
    """Decides which search runs next. One leads, and others may assist it."""

    def reset(self) -> None:
        """Drop the searches, which have run out of new points, but keep what they learned."""
        if not self.started:
            self.findings = Findings()
            self.methods = [method(self, self.findings) for method in METHODS]
        elif self.lead:
            self._review(self.lead)
        super().reset()
        self.lead: Attempt[Any] | None = None
        self.test: Attempt[Crossing] | None = None

    def choose(self) -> Attempt[Any]:
        if lead := self.lead:
            self.lead = _first(method.interrupt(lead) for method in self.methods) or lead
        if test := self._test_round():
            return test
        if self.lead is None or self.lead.search.finished:
            self.lead = self.restart(self.lead)
            self.started += 1
        return _first(method.assist(self.lead) for method in self.methods) or self.lead

    def restart(self, last: Attempt[Any] | None) -> Attempt[Any]:
        if not self.started:
            offer = _first(method.open() for method in self.methods)
        elif last and len(self.best):
            self._review(last)
            offer = _first(method.follow(last) for method in self.methods) or self._take_turns()
        else:
            offer = None
        return offer or self.methods[-1].restart()

    def _take_turns(self) -> Attempt[Any]:
        """The method that would be furthest behind its share after one more search."""

        def served(method: Method) -> float:
            share = method.share() * (1 + min(method.records, PLAN.most_records))
            return (method.spent + method.cost * self.task.dimension) / share if share else math.inf

        return min(reversed(self.methods), key=served).restart()

    def _review(self, attempt: Attempt[Any]) -> None:
        method = next(each for each in self.methods if isinstance(attempt.search, each.search))
        method.review(attempt)
        method.runs += 1
        method.spent += attempt.told
        method.records += attempt.improved and self.started > 1

    def _test_round(self) -> Offer:
        """The test of interaction, if a round is due.

        An easy descent is not held up for it, nor is any while runs are few.
        """
        task, findings, lead = self.task, self.findings, self.lead.search if self.lead else None
        if self.test and self.test.search.finished:
            findings.interaction, self.test = self.test.search.interaction, None
            if findings.separable and lead and not isinstance(lead, Sweep):
                lead.finished = True
        if not self.test and math.isnan(findings.interaction):
            descending = isinstance(lead, Descent) and not lead.finished
            easy = lead and descending and lead.poor_steps <= INTERACTION.after_setbacks
            due = lead and not easy and not (descending and runs_are_few(task))
            if due and len(self.best) and task.dimension > 1 and not task.constraints:
                self.test = self.begin(Crossing(task, self.options, self.rng))
        if not self.test or self.test.pending:
            return None
        self.test.absorb(self.best)
        return self.test

    def describe(self) -> str:
        return " ".join([*self.findings.sentences(), super().describe()]).strip()


def _first(offers: Iterable[Offer]) -> Offer:
    return next(filter(None, offers), None)
