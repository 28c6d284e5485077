"""One descent of a sum of squares, on a model of the residuals.

It does not wait for a whole Jacobian. In its opening, while some directions are untried, a run both
steps within those that are known and tries a new one. Workers that have no step to run measure the
slopes where the step is expected to land.
"""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import norm, orth

from askeval.algorithms.modelled.fit_model import FitModel, Misfit, cells, misfit
from askeval.algorithms.modelled.fit_tuning import FIT, OPENING, SLOPE_PROBE, STEP, SURVEY
from askeval.algorithms.modelled.trust import Prediction, Trust
from askeval.core.algorithm import Results, Task
from askeval.core.arrays import Floats
from askeval.core.state import Stateful
from askeval.models.gauss_newton import Anchor, outwards
from askeval.models.jacobian import UNIFORM

Plan = tuple[Floats, Prediction | None]
"""A point, and its prediction if it is a step."""


class Fitting(Stateful):
    """It ends when the length of the residuals no longer falls by the share `tolerance`.

    `start` is a point that is being run, and `incumbent` the best misfit of the earlier descents.
    With a `zoom` below 1 it is a closer look: its lengths are that much shorter, and it leaves
    earlier runs that are far away out of its model.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        start: Floats,
        tolerance: float,
        incumbent: Misfit,
        zoom: float = 1.0,
    ) -> None:
        self.task, self.rng, self.start = task, rng, start
        self.tolerance, self.incumbent = tolerance, incumbent
        self.best = Results.empty(task)
        self.size = int((~task.space.categorical).sum())
        self.trust = Trust(self.size, task.constraints)
        self.trust.resize(zoom * self.trust.radius)
        self.zoom, self.probe = zoom, zoom * OPENING.probe
        self.earlier = int(np.asarray(task.history.results(1).runs).max(initial=0))
        """Runs up to this number are from before it."""
        self.bare: list[int] = []
        """Valid runs that have no residuals."""
        self.shape: Floats | None = None
        """Of the last model's kernel."""
        self.opened = 0
        """How many of the opening's directions have been tried."""
        self.workers = 1
        self.failures = 0
        """Before the first valid result."""
        self.probed = False
        """The last point was no step."""
        self.waited = 0
        """Results since a step gained as predicted."""
        self.milestone = math.inf, math.inf
        """Its misfit after the last gain that mattered."""
        self.stalled = 0
        """Results since then, but for those of the opening."""

    def saved(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_directions"}

    @property
    def ended(self) -> bool:
        return self.stalled > self.size + FIT.patience + 2 * (self.workers - 1)

    @cached_property
    def _directions(self) -> Floats:
        """Of the opening, as rows. Those that the priors leave freest come first.

        Parameters that are alike in that move together, in ever shorter waves: neighbours in a
        list tend to be neighbours in the model, and the data see their sum first.
        """
        axes = np.eye(self.task.dimension)[~self.task.space.categorical]
        priors = self.task.space.priors()[0] @ axes.T
        stiffness = priors.T @ priors + UNIFORM * np.eye(self.size)
        real = axes @ cells(self.task) == 0  # rounding would bend a wave
        links = np.diff(np.diag(np.sqrt(stiffness.diagonal()))[real], axis=0)
        directions: Floats = np.linalg.eigh(stiffness + 0.1 * links.T @ links)[1].T @ axes
        return directions

    def suggest(self, count: int, running: list[Plan], workers: int) -> list[Plan]:
        self.workers, plans = workers, list(running)
        model = self._model()
        steps = self._steps(model) if model else []
        for _ in range(count):
            x, stepped = self._next(model, steps, plans)
            x, prediction, self.probed = self.task.snap(x[None])[0], None, not stepped
            if model and stepped:
                prediction = Prediction.of(model, x - model.centre, steps[0])
            plans.append((x, prediction))
        return plans[len(running) :]

    def _model(self) -> FitModel | None:
        """From the runs that share the best one's unordered choices, once there are two."""
        if not len(self.best):
            return None
        known, fixed = self.task.history.results(FIT.latest), self.task.space.categorical
        known = known[np.isclose(known.x[:, fixed], self.best.x[0, fixed]).all(axis=1)]
        assert known.runs is not None and self.best.runs is not None
        # An earlier descent's better runs would only lure this one into the same basin.
        worse = (known.fitness >= self.best.fitness[0]) | (self.milestone <= self.incumbent)
        others = known[worse & (known.fitness < math.inf) & (known.runs != self.best.runs[0])]
        others = others[~np.isin(np.asarray(others.runs), self.bare)]
        if self.zoom < 1:
            near = norm(others.x - self.best.x, axis=1) < SURVEY.zoom_reach * self.probe
            others = others[near | (np.asarray(others.runs) > self.earlier)]
        if not len(others):
            return None
        valid = self.best.join(others)
        valid.runs = np.concatenate([self.best.runs, np.asarray(others.runs)])
        latest = known[-(2 * self.size + 5 + self.workers) :]
        model = FitModel(self.task, valid, latest.x[latest.fitness == math.inf], self.shape)
        if self.shape is None:  # earlier runs may have tried some directions here
            near = model.offsets[norm(model.offsets, axis=1) < 2 * self.trust.radius]
            tried = norm(self._directions @ orth(near.T, 1e-3), axis=1) > 0.95
            self.opened = max(self.opened, int(tried.cumprod().sum()))
        self.shape = model.process.shape
        return model

    def _steps(self, model: FitModel) -> list[Floats]:
        """The best step; and for more workers, a longer and a shorter one.

        They are drawn towards the start and away from the faces, less and less as the gains fall,
        so that what the data hardly determine does not wander off (the iteratively regularised
        Gauss-Newton method). Neither pull can cost the whole gain.
        """
        trust, most = self.trust, STEP.workers * self.workers
        caution = OPENING.caution if self.opened < self.size else STEP.caution

        def step(radius: float) -> Floats:
            return model.step(radius, caution, trust.margins, trust.crossing, anchor)

        anchor = Anchor(self.start - model.centre, 0.0)
        free = step(trust.radius)
        gain, there = max(0.0, model.sum - model.sum_at(free)), model.centre + free
        gain /= self.workers  # more workers know the slopes better
        anchor = anchor._replace(
            weight=gain / (1 / STEP.pull + norm(there - self.start) ** 2),
            barrier=gain / (1 / STEP.barrier + norm(outwards(there)[0]) ** 2),
        )
        model.weigh_for(free)
        best = step(trust.radius)
        for _ in range(STEP.retreats):  # where the output jumps, a smooth model may never learn
            if model.is_refuted(best):
                best = step(STEP.shorter * float(norm(best)))
        steps, length = [best], float(norm(best))
        if most >= 2 and length > 0.9 * trust.radius:
            steps.append(step(STEP.longer * trust.radius))
        if most >= 1 + len(steps) and length > 0:
            steps.append(step(STEP.shorter * length))
        return steps

    def _next(
        self, model: FitModel | None, steps: list[Floats], running: list[Plan]
    ) -> tuple[Floats, bool]:
        """A point, and whether it is a step."""
        if len(running) > 2 * self.size + 6 or (self.failures > 1 and not len(self.best)):
            anywhere = self.rng.random(len(self.start))
            return np.where(self.task.space.categorical, self.start, anywhere), False
        if model is None:
            centre = self.best.x[0] if len(self.best) else self.start
            return self._open(centre, self.probe), False
        taken = [x - model.centre for x, prediction in running if prediction]
        free = steps if len(taken) < STEP.workers * self.workers else []
        free = [s for s in free if all(norm(s - t) > STEP.apart * norm(s) for t in taken)]
        best, step = steps[0], free[0] if free else None
        gain = model.sum - model.sum_at(best)
        if model.violation and best.any():
            gain = model.sum or 1.0  # becoming feasible is worth everything
        if self.opened < self.size:
            return self._next_in_opening(model, best, step, gain, bool(taken))

        trust, length = self.trust, float(norm(best))
        pending = np.array([x for x, _ in running]).reshape(len(running), len(best))
        stiffness = SLOPE_PROBE.stiffness / max(trust.radius, self.probe) ** 2
        direction, curvature, hidden_gain = model.least_known(best, pending, stiffness)
        # Shorter differences would see mostly the rounding of the outputs.
        least_probe = math.sqrt(SLOPE_PROBE.rise * self.tolerance * model.sum / curvature)
        least_probe = min(least_probe, self.probe)
        trust.resize(max(trust.radius, SLOPE_PROBE.least_radius * least_probe))
        probing = gain < SLOPE_PROBE.worth * hidden_gain and not self.probed and self.workers == 1
        if step is not None and not probing and gain > 1e-13 * model.sum:
            return model.centre + step, True
        size = SLOPE_PROBE.length * trust.radius
        if self.workers > 1:
            size = max(SLOPE_PROBE.beside * length, 0.1 * size)
        if not taken:
            trust.resize(trust.radius * SLOPE_PROBE.shrink ** (1 / self.workers))
        return self._aside(model.centre + best, max(size, least_probe) * direction, model), False

    def _next_in_opening(
        self, model: FitModel, best: Floats, step: Floats | None, gain: float, stepping: bool
    ) -> tuple[Floats, bool]:
        least = OPENING.gain / (1 + (self.waited / OPENING.patience) ** 3)
        least = max(least, OPENING.least_gain) / self.workers
        # What is learnt is of no use unless a step takes it before the budget ends.
        last = self.task.horizon - self.task.evaluations <= 3 * self.workers
        if not stepping and gain <= least * model.sum * (not last):
            return self._open(model.centre + OPENING.lean * best, self.probe, model), False
        if step is None:
            return self._open(model.centre + best, OPENING.beside * self.zoom, model), False
        if self.workers > 1 or self.waited > OPENING.plain or last:
            return model.centre + step, True
        sideways = self._sideways(model, float(norm(step)), gain)
        spare = math.sqrt(gain) * model.unit / 3
        return self._open(model.centre + step, sideways, model, max(1.0, spare)), True

    def _sideways(self, model: FitModel, length: float, gain: float) -> float:
        """How far a step goes in a new direction. An opening should set records on its way, so it
        goes less far when little of the sum would be left to hide the move."""
        left = max(model.sum - gain, 1e-3 * model.sum) / self.size
        hidden = math.sqrt(left) / model.process.typical_slope / OPENING.hidden
        share = float(np.clip(hidden**OPENING.hidden_power, *OPENING.shares))
        return max(share * self.probe, OPENING.sideways * length)

    def _open(
        self, x: Floats, length: float, model: FitModel | None = None, deviations: float = 1.0
    ) -> Floats:
        """`x`, moved along the next direction by at most so many `deviations` of the priors."""
        if self.opened < self.size:
            direction = self._directions[self.opened]
            direction = model.untried(direction) if model else direction
        else:
            direction = self.rng.normal(0, self.size**-0.5, self.size) @ self._directions
        self.opened += 1
        if stiffness := float(np.linalg.norm(self.task.space.priors()[0] @ direction)):
            length = min(length, deviations / stiffness)
        return self._aside(x, length * direction, model)

    def _aside(self, x: Floats, offset: Floats, model: FitModel | None = None) -> Floats:
        """`x` plus or minus `offset`, by the room and the fit there. A whole number moves fully."""
        main = np.abs(offset) >= 0.7 * np.abs(offset).max()
        whole = np.sign(offset) * np.maximum(np.abs(offset), cells(self.task))
        offset = np.where(main, whole, offset) * self.rng.choice([-1, 1])
        sides = self.task.snap(np.array([x + offset, x - offset]).clip(0.0, 1.0))
        room = (np.linalg.norm(sides - x, axis=1) / (norm(offset) or 1.0)).round(3)
        if model:
            room[np.argmax([model.sum_at(side - model.centre) for side in sides])] *= 0.8
        if model and (wall := model.wall):
            room *= np.where((sides - model.centre) @ wall.normal > wall.valid, 0.3, 1.0)
        if region := self.task.region:
            room *= np.where(region.permits(self.task.space.decode(sides)), 1.0, 0.3)
        side: Floats = sides[room.argmax()]
        return side

    def learn(self, result: Results, prediction: Prediction | None = None) -> None:
        violation, length = now = misfit(self.task, result)
        kept = prediction is not None and self.trust.judge(prediction, now, result.excess[0])
        self.waited = 0 if kept else self.waited + 1
        if not len(self.best):
            self.failures += length == math.inf
            self.opened *= self.failures < 2  # or it was spent on failures
        self.stalled += self.opened >= self.size and len(self.best) > 0
        if length == math.inf or (len(self.best) and result.fitness[0] >= self.best.fitness[0]):
            return
        self.best = result
        trailing = 0.0 if self.incumbent[0] else FIT.catch_up * (length - self.incumbent[1])
        enough = max(self.tolerance * length, trailing)
        if violation < 0.99 * self.milestone[0] or self.milestone[1] - length > enough:
            self.milestone, self.stalled = now, 0
