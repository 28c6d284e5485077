"""A server that is short of threads, or slow, or stuck."""

import signal
import time

import grpc
import psutil
import pytest

from askeval.core.errors import UnavailableError
from askeval.service import connection
from tests.loops import BOX
from tests.service.support import Server, Stub, until

LIMITS = {
    # The real limit counts all of a user's processes, and does not bind root.
    "ulimit": "import resource; resource.getrlimit = lambda _: (60, 60)",
    "cgroup": """
import threading
start = threading.Thread.start
def limited(thread):
    if threading.active_count() >= 40:
        raise RuntimeError("can't start new thread")
    start(thread)
threading.Thread.start = limited
""",
}
SLOW = """
import pathlib, time
from askeval.service import calls, server
server.CLOSING_SECONDS = 0.5
ask = calls.ask
def slow(study, *arguments):
    with study.locked_optimizer():
        while pathlib.Path({flag!r}).exists():
            pathlib.Path({flag!r} + ".seen").touch()
            time.sleep(0.02)
        return ask(study, *arguments)
calls.ask = slow
"""


def flood(stub, study):
    """The streams that were let in, of 80."""
    streams = [stub.HoldLeases(study_id=study.id, worker=f"w{each}") for each in range(80)]
    for stream in streams.copy():
        try:
            next(stream)
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE and "ulimit -u" in error.details()
            streams.remove(stream)
    return streams


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.slow
def test_too_many_streams_are_refused_and_the_server_recovers(tmp_path, limit):
    with Server(tmp_path, prelude=LIMITS[limit]) as server, server.connect(lease=3) as client:
        study, stub = client.create_study("a", "de", BOX, budget=1), Stub(server.address)
        streams = flood(stub, study)
        assert 20 <= len(streams) < 40

        # A worker that gets no stream keeps its point all the same, and can tell its result.
        batch = study.ask(1)
        assert not stub.Ask(study_id=study.id, count=1, wait_seconds=4).points
        assert study.tell(batch.ids, [1.0]) == ["stored"]

        for stream in streams:
            stream.cancel()
        streams = until(lambda: len(again := flood(stub, study)) >= 20 and again)
        assert server.stop() == 0
        stub.channel.close()
    assert "Traceback" not in server.log.read_text()


def test_a_slow_algorithm_outlasts_deadlines_and_a_stuck_one_does_not_outlast_sigterm(
    tmp_path, monkeypatch
):
    (flag := tmp_path / "slow").touch()
    with Server(tmp_path, prelude=SLOW.format(flag=str(flag))) as server:
        with server.connect(patience=0) as client:
            study, tries = client.create_study("a", "de", BOX), []
            meet = client.connection._new_session

            def counting():
                tries.append(time.monotonic())
                if len(tries) == 3:
                    flag.unlink()
                return meet()

            monkeypatch.setattr(client.connection, "_new_session", counting)
            monkeypatch.setattr(connection, "CALL_SECONDS", 0.1)
            assert study.ask(2).ids.tolist() == [1, 2]
            assert len(tries) >= 3 and study.progress.running == 2

        (seen := tmp_path / "slow.seen").unlink()
        flag.touch()
        stub = Stub(server.address)
        asking = stub.channel.unary_unary("/askeval.v1.StudyService/Ask").future(
            study._ask_request(1).SerializeToString(), metadata=stub.metadata
        )
        until(seen.exists)
        assert server.stop() == 0 and asking.exception()
        stub.channel.close()


def test_a_call_to_a_server_that_hangs_ends(tmp_path, monkeypatch):
    with Server(tmp_path) as server, server.connect(patience=0) as client:
        server.process.send_signal(signal.SIGSTOP)
        until(lambda: psutil.Process(server.process.pid).status() == psutil.STATUS_STOPPED)
        with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="Deadline"):
            patch.setattr(connection, "CALL_SECONDS", 0.2)
            patch.setattr(connection, "HANDSHAKE_SECONDS", 0.2)
            client.names()
        server.process.send_signal(signal.SIGCONT)
        assert client.names() == []
