"""Calibration: descents on a model of the residuals, from one start after another."""

import math
from typing import Any

import numpy as np

from askeval.algorithms.evolutionary.gaussian import default_population
from askeval.algorithms.modelled.fit_model import cells, misfit
from askeval.algorithms.modelled.fit_tuning import FIT, SURVEY
from askeval.algorithms.modelled.fitting import Fitting, Plan
from askeval.algorithms.modelled.trust_region import TrustRegion
from askeval.algorithms.threads import one_thread
from askeval.core.algorithm import Algorithm, Proposal, Results, Task
from askeval.core.arrays import Floats
from askeval.models.jacobian import Jacobian, estimate_jacobian


def fittable(task: Task) -> bool:
    """Whether there are residuals to model, and a parameter with an order to model them along."""
    ordered = not task.space.categorical.all()
    return bool(task.goals.residuals) and ordered and task.dimension <= FIT.most_parameters


class LeastSquares(Algorithm):
    """Models every residual of a fit: for calibration. With no residuals, it is `trust-region`."""

    eager = True
    state_version = 2

    def __init__(self, task: Task, options: Any, rng: np.random.Generator) -> None:
        self.substitute = None if fittable(task) else TrustRegion(task, options, rng)
        self.best = Results.empty(task)
        self.ends: list[float] = []
        """The length of the residuals where each feasible descent ended."""
        self.started = 0
        self.serial = 0
        self.surveyed = math.inf
        """The length of the residuals where the slopes were last measured for the intervals."""
        self.queue: list[Floats] = []
        """Points for that."""
        self.zooms = 0
        """Closer zooms that the best fit has had."""
        self.bare: list[int] = []
        """Valid runs from elsewhere that have no residuals."""
        self.hint: Floats | None = None
        """The best of those, if it is better than any with residuals and has not been tried."""
        chi_squared = FIT.chi_squared / (task.goals.residuals or 1)
        self.tolerance = min(FIT.least_gain, chi_squared / 2)
        super().__init__(task, options, rng)

    def reset(self) -> None:
        self.fitting: Fitting | None = None
        self.plans: dict[int, Plan] = {}
        """Of the present descent's points that are running, by serial number."""
        if self.substitute:
            self.substitute.reset()

    @one_thread()
    def propose(self) -> Proposal:
        if self.substitute:
            return self.substitute.propose()
        task, first = self.task, self.serial
        count = min(task.wanted, FIT.batch)
        if task.synchronous:  # the workers get one batch at a time
            count = self.options.population or default_population(task.dimension)
        workers = max(task.outstanding, len(self.plans)) + count
        self._survey_if_due(workers)
        points, self.queue = self.queue[:count], self.queue[count:]
        self.serial += len(points)
        if len(points) < count:
            plans = self._restart() if self._lost() else []
            if more := count - len(points) - len(plans):
                assert self.fitting
                plans += self.fitting.suggest(more, [*self.plans.values(), *plans], workers)
            self.plans.update(enumerate(plans, self.serial))
            self.serial += len(plans)
            points += [x for x, _ in plans]
        return np.array(points), np.arange(float(first), self.serial)[:, None]

    def _lost(self) -> bool:
        """There is no descent, or its best run's residuals are no longer kept."""
        if not (fitting := self.fitting):
            return True
        return len(fitting.best) > 0 and misfit(self.task, fitting.best)[1] == math.inf

    def _restart(self) -> list[Plan]:
        """Begins a descent, and gives its start if that has to be run."""
        task, incumbent = self.task, misfit(self.task, self.best)
        unexplored = not self.started or self._better(incumbent[1], min(self.ends, default=0.0))
        onwards, zoom = unexplored and incumbent[1] < math.inf and self.hint is None, 1.0
        if not onwards and self.hint is None and self._in_doubt():
            self.zooms, self.surveyed = self.zooms + 1, math.inf
            onwards, zoom = True, SURVEY.zoom**self.zooms
        start = self.best.x[0] if onwards else self._start()
        self.fitting, self.plans = (
            Fitting(task, self.rng, start, self.tolerance, incumbent, zoom),
            {},
        )
        self.fitting.bare = list(self.bare)
        self.started += zoom == 1
        if onwards:
            self.fitting.learn(self.best)
        return [] if onwards or start is task.start else [(start, None)]

    def _start(self) -> Floats:
        """At first what the user gave, or else the priors' means. Later a draw from the priors.

        Most later starts change one unordered choice of the best fit, if there are any.
        """
        task, choices = self.task, np.flatnonzero(self.task.space.categorical)
        if (hint := self.hint) is not None:  # the very point would be answered without a run
            self.hint, nudge = None, np.maximum(FIT.nudge, cells(task))
            axis = np.arange(len(hint)) == np.where(task.space.categorical, 2, nudge).argmin()
            return np.asarray(task.snap((hint + axis * np.copysign(nudge, 0.5 - hint))[None])[0])
        if not self.started and task.start is not None:
            return task.start  # the optimizer runs it
        if self.started % 4 and len(self.best) and len(choices):
            levels, x = task.levels.astype(np.int64), self.best.x[0].copy()
            changes = [(axis, k / levels[axis]) for axis in choices for k in range(1, levels[axis])]
            axis, shift = changes[(self.started - self.started // 4) % len(changes)]
            x[axis] = (x[axis] + shift) % 1
        else:
            later, (slopes, offsets) = bool(self.started), task.space.priors()
            reach = 0.5 - FIT.restart_margin
            x = 0.5 + later * self.rng.uniform(-reach, reach, task.dimension)
            wanted = later * self.rng.standard_normal(len(offsets))
            x += np.linalg.lstsq(slopes, wanted - offsets - slopes @ x)[0]
        start: Floats = task.snap(x.clip(0.0, 1.0)[None])[0]
        return start

    def _better(self, length: float, than: float) -> bool:
        return length * (1 + FIT.same * self.tolerance) < than

    def _survey_if_due(self, workers: int) -> None:
        """Intervals need the slopes at the best fit. Those that are in doubt are measured when a
        descent has ended there, or near the end of the budget if the fit has stopped improving."""
        task, fitting = self.task, self.fitting
        left = task.horizon - task.evaluations - task.outstanding
        closing = left <= min(task.dimension, SURVEY.share * task.horizon) + workers - 1
        settled = not fitting or fitting.stalled > workers or fitting.milestone > fitting.incumbent
        if fitting and not (closing and settled):
            return
        violation, length = misfit(task, self.best)
        if violation or not self.started or not self._better(length, self.surveyed):
            return
        self.surveyed = length
        jacobian, priors = self._slopes()
        error = SURVEY.fine_error if self._spare else SURVEY.error
        self.queue = list(jacobian.probes(self.best.x[0], error, priors, SURVEY.zoom**self.zooms))

    @property
    def _spare(self) -> bool:
        task = self.task
        return bool(task.horizon - task.evaluations > SURVEY.spare * task.dimension)

    def _in_doubt(self) -> bool:
        """Whether the slopes at the best fit are unknown, although they have been measured.

        Once other starts have found nothing better, the runs are as well spent on a closer look.
        """
        violation, length = misfit(self.task, self.best)
        measuring = self.task.outstanding and len(self.ends) < 2
        if violation or measuring or not self._spare or self.zooms >= SURVEY.zooms:
            return False
        jacobian, priors = self._slopes()
        allowed = SURVEY.zoom_error * bool(self.zooms or len(self.ends) < SURVEY.ends)
        return bool(length > 0 and jacobian.errors(priors)[0][0] > allowed)

    def _slopes(self) -> tuple[Jacobian, Floats]:
        """At the best fit: of the residuals, and of the priors."""
        task, known, fixed = self.task, self.task.history.results(FIT.latest), self.task.levels > 0
        alike = np.isclose(known.x, self.best.x)[:, task.space.categorical].all(axis=1)
        assert known.runs is not None and self.best.runs is not None
        alike &= (known.fitness < math.inf) & ~np.isin(known.runs, [*self.bare, *self.best.runs])
        x, runs = np.vstack([self.best.x, known.x[alike]]), np.r_[self.best.runs, known.runs[alike]]
        jacobian = estimate_jacobian(x, lambda rows: task.history.residuals(runs[rows]), 0)
        # Whole numbers are held still, as if by a prior.
        held = np.diag(1e5 * (1 + np.abs(jacobian.matrix).max()) * fixed)[fixed]
        return jacobian, np.vstack([task.space.priors()[0], held])

    @one_thread()
    def update(self, results: Results) -> None:
        if self.substitute:
            return self.substitute.update(results)
        for row, serial in enumerate(results.notes[:, 0].astype(np.int64).tolist()):
            self._learn(results[np.array([row])], self.plans.pop(serial, None))
        return None

    @one_thread()
    def absorb(self, results: Results) -> None:
        if self.substitute:
            return self.substitute.absorb(results)
        results = results[results.fitness < math.inf].best(FIT.latest)
        rows = np.arange(len(results))[:, None]
        bare = np.array([misfit(self.task, results[row])[1] == math.inf for row in rows], bool)
        self.bare += np.asarray(results.runs)[bare].tolist()
        if bare[:1].any() and results.fitness[0] < self.best.fitness.min(initial=math.inf):
            self.hint = results.x[0].clip(0.0, 1.0)
            self.reset()
        return None if bare.all() else self._learn(results[~bare].best(1), None)

    def _learn(self, result: Results, plan: Plan | None) -> None:
        """A descent also takes a record that it did not plan, if it held the last one."""
        result.x, fitting = self.task.snap(result.x), self.fitting
        before = self.best.fitness.min(initial=math.inf)
        if record := result.fitness[0] < before and misfit(self.task, result)[1] < math.inf:
            self.best = result
        if fitting and (plan or (record and fitting.best.fitness.min(initial=math.inf) == before)):
            fitting.learn(result, plan[1] if plan else None)
            if fitting.ended:
                self._end(fitting)
                self.reset()
        elif record and self._better(misfit(self.task, result)[1], min(self.ends, default=0.0)):
            self.reset()

    def _end(self, fitting: Fitting) -> None:
        violation, length = fitting.milestone
        if fitting.zoom < 1 and self.ends:  # it went on from the best end
            self.ends[int(np.argmin(self.ends))] = min(length, *self.ends)
        elif not violation:
            self.zooms *= not self._better(length, min(self.ends, default=math.inf))
            self.ends.append(length)

    def describe(self) -> str:
        if self.substitute:
            return self.substitute.describe()
        least, fitting = min(self.ends, default=math.inf), self.fitting
        if not self.ends or self._better(misfit(self.task, self.best)[1], least):
            doing = "Now stepping on a model of the residuals"
            if fitting and fitting.opened < fitting.size:
                return f"{doing}, with {fitting.opened} of {fitting.size} directions tried."
            return f"{doing}."
        if fitting and fitting.zoom < 1:
            return "The fit no longer improves. Now measuring its slopes with shorter steps."
        if (same := sum(not self._better(least, end) for end in self.ends)) > 1:
            return (
                f"The fit has converged, and {same} of {len(self.ends)} starts ended at it. "
                "More runs are unlikely to improve it."
            )
        return (
            "The fit has converged: more runs near it will not improve it. "
            "Now trying other starts, in case there is a better fit elsewhere."
        )
