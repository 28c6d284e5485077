"""What `askeval.connect` does beyond the contract in tests/contract."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import askeval
from askeval.core import history
from askeval.core.outcome import Outcome
from askeval.service import askeval_pb2 as pb
from askeval.service import remote
from tests.loops import BOX, drive, sphere
from tests.service.support import Server, unique_name, until


@pytest.fixture
def count_calls(monkeypatch):
    def watch(study):
        calls, call = [], study._call
        monkeypatch.setattr(study, "_call", lambda *both: calls.append(both[0]) or call(*both))
        return calls

    return watch


def test_a_remote_run_has_the_points_of_a_local_one(client):
    bounds = {"a": {"choices": [1, 2.0, "2", False]}, "b": {"low": 1, "high": 9, "log": True}}
    keywords = {"budget": 30, "seed": 2**63 + 1, "population": 7, "start": {"a": 2.0, "b": 3}}
    local = askeval.Optimizer("de", bounds, **keywords)
    study = client.create_study(unique_name(), "de", bounds, **keywords)
    assert study.settings.model_dump_json() == local.settings.model_dump_json()
    assert drive(study).tolist() == drive(local).tolist()
    assert repr(study.best) == repr(local.best)


def test_a_turn_of_the_loop_is_two_calls(client, count_calls, monkeypatch):
    monkeypatch.setattr(remote, "FRESH_SECONDS", 1000)  # however slow this machine is
    study = client.create_study(unique_name(), "de", BOX, budget=20)
    calls = count_calls(study)
    drive(study, count=1)
    assert len(calls) == 1 + 2 * 20


@pytest.mark.parametrize("room", [10**6, 1000])
def test_the_uncertainty_takes_two_calls_for_all_residuals_that_fit(client, monkeypatch, room):
    study = client.create_study(unique_name(), "random", [(0, 1)] * 2, residuals=30, budget=40)
    local = askeval.Optimizer(study.settings)
    batch, t = study.ask(40), np.linspace(0, 1, 30)
    residuals = (batch.x - 0.5) @ [t, 1 - t] + 0.1 * np.sin(99 * t)
    study.tell(batch.ids, residuals)
    local.tell(local.ask(40).ids, residuals)
    monkeypatch.setattr(history, "EXTRA_NUMBERS", room)
    asked, stream = [], study._connection.stream

    def noted(request, response):
        asked.extend([request] * isinstance(request, pb.GetVectorsRequest))
        return stream(request, response)

    monkeypatch.setattr(study._connection, "stream", noted)
    assert study.uncertainty().intervals() == pytest.approx(local.uncertainty().intervals())
    assert len(asked) == 2 or room < residuals.size
    assert max(len(request.ids) for request in asked) * len(t) <= room


def test_a_loop_waits_on_the_server_while_another_holds_the_last_point(client, count_calls):
    holder = client.create_study(unique_name(), "de", BOX, budget=1)
    batch, idle = holder.ask(), client.study(holder.name)
    calls = count_calls(idle)

    def loop():
        while not idle.done:
            assert len(idle.ask()) == 0

    with ThreadPoolExecutor() as threads:
        looping = threads.submit(loop)
        until(lambda: len(calls) >= 2)
        holder.tell(batch.ids, [1.0])
        looping.result()
    assert calls[1].wait_seconds == remote.WAIT_SECONDS
    assert idle.evaluations == 1


def test_threads_share_a_study(client):
    study = client.create_study(unique_name(), "de", BOX, budget=100)

    def loop(_):
        while not study.done:
            batch = study.ask(2)
            assert set(study.tell(batch.ids, sphere(batch.x))) <= {"stored"}

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(loop, range(8)))
    assert [trial.status for trial in study.trials()] == ["ok"] * 100


def test_batches_beyond_one_message_are_split(client):
    study = client.create_study(unique_name(), "random", [(0, 1)], budget=10_500)
    batch = study.ask(10_200)
    assert batch.ids.tolist() == list(range(1, 10_201))
    with pytest.raises(askeval.AskevalError, match="10201"):
        study.tell(batch.ids + 1, batch.x[:, 0])
    assert study.evaluations == 0
    assert study.tell(batch.ids, batch.x[:, 0]) == ["stored"] * 10_200
    assert study.best.value == batch.x.min()


def test_a_front_longer_than_a_page_arrives_whole(client):
    objectives = {"near": "minimize", "far": "maximize"}
    study = client.create_study(unique_name(), "nsga2", [(0, 1)], objectives=objectives)
    x = np.linspace(0, 1, 1100)
    study.add(x[:, None], np.c_[x, x])
    study.add([[0.5]], [[2, -2]])
    assert [solution.values.tolist() for solution in study.front] == np.c_[x, x].tolist()
    assert study.leading == list(range(-1100, 0))


def test_outcomes_keep_their_details_and_long_texts_are_cut(client):
    study = client.create_study(unique_name(), "de", BOX)
    study.ask(2)
    failed = Outcome(failure="bad \udcff" * 500, log="x" * 10**7 + "end", folder="runs/2")
    study.finish({1: Outcome({"value": 1.5, "mass": 3}, duration=2.5), 2: failed})
    good, bad = study.trials()
    assert (good.outputs, good.duration) == ({"value": 1.5, "mass": 3}, 2.5)
    assert bad.failure.startswith("bad ?") and bad.log.endswith("end") and bad.folder == "runs/2"
    assert good.worker == study.worker


def test_released_points_go_to_the_next_worker(client):
    study = client.create_study(unique_name(), "de", BOX, budget=3)
    batch = study.ask(3)
    study.release()
    assert client.study(study.name).ask(3).x.tolist() == batch.x.tolist()


def test_a_probe_is_driven_like_any_algorithm_and_says_what_it_found(client):
    study = client.create_study(unique_name(), "landscape.separability", BOX, budget=300, seed=1)
    local = askeval.Optimizer(study.settings)
    drive(study), drive(local)
    (last,) = study.watch()
    assert last.description == study.describe() == local.describe() != ""


PLUGIN = """
import os, time
from pathlib import Path
import askeval

class Slow(askeval.Algorithm):
    def propose(self):
        Path(os.environ["HOME"], "began").touch()
        while not Path(os.environ["HOME"], "go").exists():
            time.sleep(0.01)
        return self.rng.random((100, self.task.dimension))

    def update(self, results):
        raise ZeroDivisionError("its own fault")
"""


def test_a_slow_or_faulty_algorithm_that_only_the_server_has_harms_no_other(tmp_path):
    (tmp_path / "slow.py").write_text(PLUGIN)
    (info := tmp_path / "slow-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: slow\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[askeval.algorithms]\nslow = slow:Slow\n")
    with (
        Server(tmp_path, variables={"PYTHONPATH": str(tmp_path)}) as server,
        server.connect() as client,
        ThreadPoolExecutor(100) as threads,
    ):
        slow = client.create_study("slow", "slow", BOX)
        try:
            asks = [threads.submit(slow.ask, 1) for _ in range(100)]
            until((tmp_path / "began").exists)
            assert len(drive(client.create_study("quick", "de", BOX, budget=20))) == 20
            assert client.names() == ["slow", "quick"] and not any(ask.done() for ask in asks)
        finally:
            (tmp_path / "go").touch()
        ids = [ask.result().ids[0] for ask in asks]
        with pytest.raises(askeval.AskevalError, match="ZeroDivisionError"):
            slow.tell(ids, np.ones(100))
        with askeval.Reader(server.path) as reader:
            assert reader.summary("slow").evaluations == 100
        assert client.study("quick").done
