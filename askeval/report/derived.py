"""What an export says of a trial beyond its own record."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from askeval.core.noise import mean_and_error
from askeval.report.designs import designs_by_run
from askeval.study.reader import Reader, Summary
from askeval.study.trials import Trial

OVER_CASES = "_over_cases"
"""Tells a design's value from its runs' values of the same name."""


class DerivedTrials:
    """To be used while its reader is open.

    Each trial's outputs take in its design's values over the cases, and a calibration's
    predictions.
    """

    def __init__(self, reader: Reader, summary: Summary) -> None:
        self._reader, self._name = reader, summary.name
        self.history = reader.history(summary.name) if summary.settings.cases else None
        """It is read only for a study with cases."""
        self.designs = {} if self.history is None else designs_by_run(self.history)
        self._kept: list[Trial] | None = None
        self._observations = None
        if summary.meta.get("observations"):  # other studies can do without its imports
            from askeval.studyfile.observations import StoredObservations

            self._observations = StoredObservations.of(reader, summary.name)

    def __iter__(self) -> Iterator[Trial]:
        if self._kept is not None:
            return iter(self._kept)
        return map(self._completed, self._reader.trials(self._name))

    def detached(self, trials: Iterable[Trial]) -> Self:
        """Keeps `trials`, which the caller has read, so that the reader may be closed."""
        self._kept = list(map(self._completed, trials))
        return self

    def _completed(self, trial: Trial) -> Trial:
        more: dict[str, float] = {}
        if self._observations and trial.status == "ok":
            more = self._observations.predicted(trial.id)
        elif self.history is not None and (design := self.designs.get(trial.id)):
            of_a_run = self.history.goals.of_a_run
            more = {k + OVER_CASES * (k in of_a_run): v for k, v in design.outputs.items()}
        more = {name: value for name, value in more.items() if name not in trial.outputs}
        return replace(trial, outputs=trial.outputs | more) if more else trial

    def means(self, ids: Iterable[int]) -> dict[str, float]:
        """Of these trials' outputs."""
        trials = map(self._completed, read_trials(self._reader, self._name, ids))
        return {name: mean for name, (mean, _) in estimates(trials).items()}

    def feasible(self, trial: Trial) -> bool | None:
        """Whether its design meets the limits. None while that is unknown."""
        if trial.status != "ok" or trial.withdrawn:
            return None
        if not trial.case:
            return trial.feasible
        return self.designs[trial.id].feasible if trial.id in self.designs else None


def read_trials(reader: Reader, study: str, ids: Iterable[int]) -> list[Trial]:
    return [next(reader.trials(study, id - 1, 1)) for id in ids]


def estimates(trials: Iterable[Trial]) -> dict[str, tuple[float, float]]:
    """The mean and its standard error, for each output of the last trial."""
    runs, found = [trial.outputs for trial in trials], {}
    for name in runs[-1]:
        mean, error = mean_and_error(np.array([run[name] for run in runs if name in run], float))
        found[name] = float(mean), float(error)
    return found
