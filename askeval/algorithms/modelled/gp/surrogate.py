"""A Gaussian process for each output, and one for whether a run gives a result at all."""

import numpy as np

from askeval.algorithms.modelled.gp.observations import Observations
from askeval.algorithms.modelled.gp.tuning import GP
from askeval.core.algorithm import Task
from askeval.core.arrays import Floats
from askeval.core.state import Stateful
from askeval.models.classifier import Classifier
from askeval.models.gaussian_process import ADDITIVE, NOISY, GaussianProcess, Likelihood


class Hyperparameters(Stateful):
    """Of one output, on each scale. They are slow to fit, so they are kept and improved."""

    def __init__(self) -> None:
        self.logs: dict[int, Floats] = {}
        self.scale = 0
        self.results = 0
        """How many there were at the last fit."""

    def refit(self, likelihoods: list[Likelihood], steps: int, rng: np.random.Generator) -> None:
        costs = []
        for scale, likelihood in enumerate(likelihoods):
            starts = [self.logs.get(scale)]
            if scale in self.logs and rng.random() < GP.restart_chance:
                starts.append(None)
            fits = [likelihood.fit(start, steps) for start in starts]
            cost, self.logs[scale] = min(fits, key=lambda fit: fit[0])
            costs.append(cost)
        self.scale = int(np.argmin(costs))


class OutputModels:
    """`kept` has the hyperparameters by output, and is brought up to date.

    With `afresh`, each fit starts from the prior, so a poor optimum of the likelihood cannot last.
    With `relative`, the models see only differences, so a constant in an output changes nothing.
    With `additive`, they can learn that the parameters' effects add up.
    """

    def __init__(
        self,
        task: Task,
        seen: Observations,
        kept: dict[int, Hyperparameters],
        rng: np.random.Generator,
        afresh: bool = False,
        relative: bool = False,
        additive: bool = False,
    ) -> None:
        self._seen, self._rng, self._noisy, self._afresh = seen, rng, task.noisy, afresh
        self._priors = (NOISY if task.noisy else {}) | (ADDITIVE if additive else {})
        rows = seen.telling(seen.valid, GP.most_points)
        x, outputs = seen.x[rows], seen.outputs[rows]
        self._scales = seen.scales
        self._widening = 1 + GP.doubt / len(rows)
        self._origins = np.median(outputs, axis=0) * relative
        self._constants, outputs = outputs[0], outputs - self._origins
        varied = np.flatnonzero(np.ptp(outputs, axis=0)).tolist()
        fits = max(1, len(varied)) * len(self._scales)
        self._steps = min(GP.fit_steps, GP.all_fit_steps // fits)
        self._models = {
            column: self._model(x, outputs[:, column], kept.setdefault(column, Hyperparameters()))
            for column in varied
        }
        self._success = None
        if not seen.valid.all():
            half = GP.most_points // 2
            failed = seen.telling(~seen.valid, half)
            rows = np.append(failed, seen.telling(seen.valid, 2 * half - len(failed)))
            self._success = Classifier(self._scales.inputs(seen.x[rows], 0), seen.valid[rows])
            self.believe(seen.x[failed])  # or the unknown outputs there would stay tempting

    def _model(
        self, x: Floats, values: Floats, kept: Hyperparameters
    ) -> tuple[GaussianProcess, int]:
        scales, count = self._scales, self._seen.count
        if not kept.results <= count < kept.results * GP.refit_growth:
            if self._afresh:
                kept.logs.clear()
            some = np.sort(self._rng.permutation(len(x))[: GP.most_fitted])
            tried = [scales.inputs(x[some], scale) for scale in range(len(scales))]
            kept.refit(
                [Likelihood(each, values[some], self._priors) for each in tried],
                self._steps,
                self._rng,
            )
            kept.results = count
        inputs = scales.inputs(x, kept.scale)
        return GaussianProcess(inputs, values, kept.logs[kept.scale]), kept.scale

    def _columns(self, unit: Floats) -> dict[int, Floats]:
        used = {scale for _, scale in self._models.values()}
        return {scale: self._scales.inputs(unit, scale).columns for scale in used}

    def sample(self, unit: Floats, normals: Floats) -> Floats:
        """Goals and excesses by point and sample. `normals` has a row for each sample."""
        outputs = np.tile(self._constants, (len(unit), len(normals), 1))
        columns = self._columns(unit)
        for output, (model, scale) in self._models.items():
            mean, variance = model.predict(columns[scale])
            # What a model of an exact simulator takes for noise is fine detail, and may be a gain.
            deviation = self._widening * np.sqrt(variance + (0.0 if self._noisy else model.noise))
            bent = mean[:, None] + np.outer(deviation, normals[:, output])
            outputs[:, :, output] = self._origins[output] + model.map.backward(bent)
        return self._seen.scores_of(unit, outputs)

    def expected(self, unit: Floats) -> Floats:
        """The goals and excesses if each output has its median."""
        return self.sample(unit, np.zeros((1, len(self._constants))))[:, 0]

    def chance(self, unit: Floats) -> Floats:
        """That a run gives a result."""
        if not self._success:
            return np.ones(len(unit))
        return self._success.chance(self._scales.inputs(unit, 0).columns)

    def believe(self, unit: Floats) -> None:
        """As if these points had given what is expected (Ginsbourger et al. 2010)."""
        columns = self._columns(unit)
        for model, scale in self._models.values():
            model.believe(columns[scale])
