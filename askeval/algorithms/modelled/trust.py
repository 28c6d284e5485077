"""How far a fit's model of the residuals is trusted, by how its steps have turned out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm

from askeval.algorithms.modelled.fit_model import HUGE, FitModel, Misfit
from askeval.algorithms.modelled.fit_tuning import STEP, WALL
from askeval.core.arrays import Floats
from askeval.core.state import Stateful


@dataclass
class Prediction(Stateful):
    """What the model expected of a step. Sums are in multiples of `unit` squared."""

    unit: float
    before: float
    gain: float
    length: float
    violation: float
    """At the centre."""
    excess: Floats
    walled: bool

    @classmethod
    def of(cls, model: FitModel, offset: Floats, best: Floats) -> "Prediction":
        """A step that strays from the `best` one still owes some of that one's gain."""
        before, wall = model.sum, model.wall
        gain = max(before - model.sum_at(offset), 0.3 * (before - model.sum_at(best)))
        walled = wall is not None and bool(wall.normal @ offset > wall.valid)
        excess = np.where(model.known, np.inf, model.excesses(offset)[0])
        return cls(model.unit, before, gain, float(norm(offset)), model.violation, excess, walled)


class Trust(Stateful):
    def __init__(self, parameters: int, constraints: int) -> None:
        self.radius = STEP.first_radius * math.sqrt(parameters)
        self.widest = math.sqrt(parameters) / 2
        self.margins = np.zeros(constraints)
        """By how much the modelled constraints have lately been too hopeful."""
        self.crossing = HUGE
        """The share of the gap to the failed runs that a step may cross."""
        self.success_rate = 1.0
        """A running share of the steps that did not fail."""

    def resize(self, radius: float) -> None:
        self.radius = min(max(radius, 1e-12), self.widest)

    def judge(self, prediction: Prediction, found: Misfit, excess: Floats) -> bool:
        """Learn from a step's result, and say whether it gained about as predicted."""
        violation, length = found
        self.success_rate += WALL.memory * ((length < math.inf) - self.success_rate)
        if length == math.inf:
            if self.success_rate < WALL.least_success:
                self.crossing = min(WALL.crossing, self.crossing / 2)
            else:  # it may have been chance
                self.resize(min(self.radius, STEP.shrink_failed * prediction.length))
            return False
        self.crossing = min(self.crossing * WALL.growth**prediction.walled, HUGE)
        errors = excess.clip(-HUGE, HUGE) - prediction.excess
        self.margins = np.maximum(STEP.margin_decay * self.margins, errors)
        gain = prediction.before - min(length / prediction.unit, HUGE) ** 2
        ratio = gain / max(prediction.gain, 1e-100)
        if prediction.violation:
            ratio = float(violation < prediction.violation)
        if ratio > STEP.good_ratio:
            self.resize(max(STEP.shrink_good * self.radius, STEP.growth * prediction.length))
        elif ratio < STEP.poor_ratio:
            shorter = STEP.shrink * min(self.radius, 3 * prediction.length)
            self.resize(max(shorter, self.radius / 2))
        return ratio > STEP.good_ratio
