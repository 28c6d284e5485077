"""Workers and servers die, and no result is lost or counted twice."""

import ctypes
import json
import random
import subprocess
import sys
from collections import Counter

import pytest

import askeval
from askeval.service import askeval_pb2 as pb
from tests.loops import BOX, sphere
from tests.service.support import ROOT, Server, Stub, reserve_port, unique_name, until

BUDGET = 1500


@pytest.mark.slow
def test_64_workers_and_a_server_that_are_killed_at_random(tmp_path):
    log, rng = tmp_path / "acknowledged", random.Random(1)
    with Server(tmp_path, "--attempts", "100") as server, server.connect() as client:
        study = client.create_study("swarm", "de", BOX, budget=BUDGET, seed=1)
        command = [sys.executable, "-m", "tests.service.swarm", server.address, "swarm", "64", log]
        swarm = subprocess.Popen(command, cwd=ROOT, env=server.environment, stdout=subprocess.PIPE)
        try:
            for moment in sorted(rng.sample(range(100, BUDGET - 300), 4)):
                until(lambda moment=moment: study.evaluations >= moment)
                server.restart()
            kills = int(swarm.communicate()[0])
        finally:
            swarm.terminate()
            swarm.wait()
        assert swarm.returncode == 0
        assert (study.stop_reason, study.evaluations, study.failed) == ("budget", BUDGET, 0)

    with askeval.Reader(server.path) as reader:
        trials = {trial.id: trial for trial in reader.trials("swarm")}
    assert list(trials) == list(range(1, BUDGET + 1))
    assert {trial.status for trial in trials.values()} == {"ok"}
    assert len({trial.x.tobytes() for trial in trials.values()}) == BUDGET
    told = [json.loads(line) for line in log.read_text().splitlines()]
    stored = Counter(id for id, _, _, receipt in told if receipt != "repeated")
    assert max(stored.values()) == 1 and len(stored) > BUDGET / 2
    for id, x, value, receipt in told:
        assert trials[id].x.tolist() == x
        assert receipt == "repeated" or trials[id].outputs["value"] == value
    assert kills >= 10 and any(trial.losses for trial in trials.values())
    assert "Traceback" not in server.log.read_text()


def test_requests_that_are_repeated_after_a_crash_count_once(tmp_path):
    with Server(tmp_path) as server, server.connect(lease=3600, patience=0) as client:
        study, stub = client.create_study("a", "de", BOX, budget=10), Stub(server.address)
        known = [{"point": {"x": [0, 0, 0]}, "result": {"value": 7}}]

        def requests():
            stub.AddResults(study_id=study.id, known=known, request_id="add")
            stub.ExtendStudy(study_id=study.id, evaluations=5, request_id="extend")
            return stub.Ask(study_id=study.id, count=3, request_id="ask")

        first, held = requests(), study.ask(2)
        stub.Tell(study_id=study.id, results=[{"id": 4, "value": 0.5}])
        server.kill()
        with pytest.raises(askeval.UnavailableError, match=server.address):
            study.tell(held.ids, [0.5, 2])
        server.start()
        client.connection.patience = 60
        assert requests().points == first.points
        assert study.tell(held.ids, [0.5, 2]) == ["repeated", "stored"]
        assert [trial.id for trial in study.trials()] == [-1, 1, 2, 3, 4, 5]
        assert (study.progress.budget, study.progress.running, study.best.value) == (15, 3, 0.5)
        stub.channel.close()
        assert server.stop() == 0


def test_points_stay_held_while_compiled_code_keeps_the_interpreter(server, stub):
    with server.connect(lease=0.5) as client:
        study = client.create_study(unique_name(), "de", BOX, budget=1)
        batch = study.ask(1)
        ctypes.PyDLL(None).usleep(1_200_000)  # no thread of this process runs meanwhile
        assert not stub.Ask(study_id=study.id, count=1).points
    # The client has gone, so now the lease does run out.
    (point,) = stub.Ask(study_id=study.id, count=1, wait_seconds=60).points
    assert list(point.x) == batch.x[0].tolist()


def test_points_of_an_ask_that_was_cut_short_are_not_held_for_ever(client, monkeypatch):
    study = client.create_study(unique_name(), "de", BOX, budget=3)
    call = study._call

    def interrupted(request, response):
        call(request, response)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(study, "_call", interrupted)
        study.ask(3)
    assert study.progress.running == 3
    for id in (1, 2, 3):
        batch = study.ask(1)
        assert batch.ids.tolist() == [id]
        study.tell(batch.ids, sphere(batch.x))
    assert study.done


def test_a_lease_runs_out_a_bounded_number_of_times(client, stub):
    study = client.create_study(unique_name(), "de", BOX, budget=1)

    def ask():
        return stub.Ask(study_id=study.id, count=1, lease_seconds=0.1, wait_seconds=60)

    assert [ask().points[0].id for _ in range(3)] == [1, 1, 1]
    last = ask()
    assert not last.points and last.progress.done and last.progress.failed == 1
    (trial,) = study.trials()
    assert (trial.status, trial.losses) == ("lost", 3)
    assert [study.tell([1], [4.0]) for _ in range(2)] == [["late"], ["repeated"]]
    assert (study.evaluations, study.best.value) == (1, 4.0)


def test_a_lost_machine_is_tried_again_and_a_bad_design_is_not(client, stub):
    study = client.create_study(unique_name(), "de", BOX, budget=2)
    to = {"study_id": study.id}
    stub.Ask(**to, count=2, worker="a")
    results = [{"id": 1, "lost": True}, {"id": 2, "failure": "diverged"}]
    told = stub.Tell(**to, results=results, worker="a")
    assert told.receipts == [pb.RECEIPT_RELEASED, pb.RECEIPT_STORED]
    assert [point.id for point in stub.Ask(**to, count=2, worker="b").points] == [1]

    # Nothing that the first worker repeats takes the point from the second.
    assert stub.Tell(**to, results=results, worker="a").receipts == [pb.RECEIPT_REPEATED] * 2
    stub.ReleaseLeases(**to, ids=[1], worker="a")
    assert stub.RenewLeases(**to, ids=[1], worker="a").expired_ids == [1]
    assert stub.RenewLeases(**to, ids=[1], worker="b").expired_ids == []

    assert study.tell([1], [1.0]) == ["stored"]
    assert [(t.status, t.losses, t.failure) for t in study.trials()] == [
        ("ok", 1, None),
        ("failed", 0, "diverged"),
    ]


def test_a_closed_port_is_an_error_that_names_it():
    with reserve_port() as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(askeval.AskevalError, match=address):
            askeval.connect(address, token="t", wait=0)
