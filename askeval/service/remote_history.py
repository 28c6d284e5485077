"""The history of a study on a server."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from askeval.core.arrays import Floats
from askeval.core.goals import RAN
from askeval.core.history import History
from askeval.core.outcome import Named
from askeval.core.result_table import extras_of
from askeval.core.settings import Settings
from askeval.service import askeval_pb2 as pb
from askeval.service import limits
from askeval.service.connection import Connection
from askeval.study.trials import FAILED, Trial


class _RemoteOutputs:
    def __init__(self, connection: Connection, study_id: str, numbers: dict[int, Named]) -> None:
        self._connection, self._study_id, self._numbers = connection, study_id, numbers

    def numbers(self) -> dict[int, Named]:
        return self._numbers

    def vectors_of(self, ids: Sequence[int]) -> Iterator[tuple[int, Named]]:
        for first in range(0, len(ids), limits.BATCH):
            yield from self._fetch(ids[first : first + limits.BATCH])

    def _fetch(self, ids: Sequence[int]) -> Iterator[tuple[int, Named]]:
        # By id, name and offset, as a stream may begin again.
        pieces: dict[int, dict[str, dict[int, Floats]]] = {id: {} for id in ids}
        request = pb.GetVectorsRequest(study_id=self._study_id, ids=ids)
        for piece in self._connection.stream(request, pb.GetVectorsResponse):
            pieces[piece.id].setdefault(piece.name, {})[piece.offset] = np.array(piece.numbers[:])
        for id in list(pieces):
            yield id, {name: np.concatenate([*of.values()]) for name, of in pieces.pop(id).items()}


def read_history(
    settings: Settings, trials: Iterable[Trial], connection: Connection, study_id: str
) -> History:
    history, trials = settings.new_history(), list(trials)
    goals, cases = history.goals, settings.cases or [None]
    void = {t.id: t.status in FAILED for t in trials if t.withdrawn or t.case not in cases}
    history.count_withdrawn(list(void.items()))
    counted = [trial for trial in trials if trial.id not in void]
    history.cases.update((trial.id, trial.case) for trial in counted if trial.case)
    numbers = {t.id: extras_of(goals, t.outputs, failed=t.status != "ok") for t in counted}
    history.store = _RemoteOutputs(connection, study_id, numbers)
    if counted:
        history.restore(
            np.array([trial.id for trial in counted]),
            np.array([trial.x for trial in counted]),
            np.array([_measured(trial, goals.measured) for trial in counted]),
            np.array([trial.status == "running" for trial in counted]),
        )
    return history


def _measured(trial: Trial, names: list[str]) -> list[float]:
    outputs = {RAN: 0.0} | trial.outputs if trial.status == "ok" else {}
    return [outputs.get(name, np.nan) for name in names]
