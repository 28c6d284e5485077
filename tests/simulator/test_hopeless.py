"""A run that is certain to fail is ended at once, and no other is."""

import contextlib
import os
import random
import re
import signal
import time

import psutil
import pytest

from askeval.core.outcome import Job
from askeval.evaluators.files import growing
from askeval.evaluators.simulator import early_stop, processes, supervisor
from tests.simulator.support import evaluate, evaluator, processes_in, sh, wait_for

GUARDED = {"pattern": r"h = (\S+)", "pick": "max", "valid": [0, 10]}
COLUMN = {"column": "h", "pick": "mean", "valid": [0, 10]}
OUTSIDE = "y in standard output: 50.0 is outside the valid range, 0 to 10"
EARLY = ". The run was ended early"


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(processes, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(early_stop, "PAUSES", (0.02, 0, 0.02))


def awk(program):
    """No script, as far as askeval can tell."""
    return ["awk", "-v", "x={{ x }}", f"BEGIN {{ {program} }}"]


@pytest.mark.parametrize(
    ("script", "output", "options", "cause"),
    [
        ("echo it DIVERGED >&2", {}, {"forbid": "DIVERGED"}, "forbidden text: 'it DIVERGED'"),
        ("echo h = 1; echo h = 50", GUARDED, {}, OUTSIDE),
        ("printf 'h = 5'; sleep 0.1; echo 0", GUARDED | {"pick": "first"}, {}, OUTSIDE),
        ("echo h = NaN", GUARDED, {}, "'NaN' is not a finite number"),
        ("echo 50", {"valid": [0, 10]}, {}, OUTSIDE),
        ("echo h = 99; echo go; echo h = 50", GUARDED | {"after": "go"}, {}, OUTSIDE),
        ("echo t h; seq -f '%g 1' 99; sleep 0.1; echo 100 50", COLUMN, {}, OUTSIDE),
        ("echo h = 50 > log", GUARDED | {"file": "log"}, {"stop_early": True}, "y in log: 50.0"),
    ],
)
def test_a_hopeless_run_is_ended(tmp_path, script, output, options, cause):
    outcome = evaluate(tmp_path, {"y": output}, command=sh(f"{script}; sleep 999"), **options)
    assert cause in outcome.failure
    assert outcome.failure.endswith(EARLY)
    assert not outcome.lost
    assert not processes_in(tmp_path)


def test_a_log_that_grows_is_followed(tmp_path):
    command = awk('while (1) { print "ERROR" > "log"; fflush("log"); system("sleep 0.05") }')
    outcome = evaluate(tmp_path, command=command, forbid={"file": "log", "text": "ERROR"})
    assert outcome.failure == f"log has forbidden text: 'ERROR'{EARLY}"


def test_an_earlier_command_is_ended_by_its_own_output(tmp_path):
    steps = [{"args": sh("echo ERROR; sleep 999"), "stdout": "log"}, ["touch", "later"]]
    outcome = evaluate(tmp_path, command=steps, forbid={"file": "log", "text": "ERROR"})
    assert outcome.failure.endswith(EARLY)
    assert not (tmp_path / outcome.folder / "later").exists()


GROWS = "for i in 1 2 3; do echo h = 50 >> log; sleep 0.1; done"
REWRITES = 'print "h = 50" > "log"; close("log"); system("sleep 0.3"); print "h = 1.00" > "log"'


@pytest.mark.parametrize(
    ("command", "output", "options"),
    [
        (sh("echo h = 50; sleep 0.3; echo h = 1"), {"pick": "last"}, {}),
        (sh("echo h = 1; echo h = 50; sleep 0.3"), {"pick": "first"}, {}),
        (sh("printf 'h = 100'; sleep 0.3; echo e-2"), {}, {}),
        (sh("echo h = 1; echo end; echo h = 50; sleep 0.3"), {"before": "end"}, {}),
        (sh("echo h = 50; sleep 0.3; echo h = 1"), {"pattern": r"(?s).*h = (\S+)"}, {}),
        (
            sh("echo h = 1; echo ERR; sleep 0.3; echo ok"),
            {},
            {"forbid": {"pattern": r"ERR\n(?!ok)"}},
        ),
        (awk(REWRITES), {"file": "log"}, {}),
        (sh(f"{GROWS}; echo h = 1 > log"), {"file": "log"}, {}),
        (
            [
                {"args": sh("echo h = 50; sleep 0.3"), "stdout": "log"},
                ["sed", "-i", "s/50/1/", "log"],
            ],
            {"file": "log"},
            {},
        ),
    ],
)
def test_a_run_that_may_yet_be_good_goes_on(tmp_path, command, output, options):
    outcome = evaluate(tmp_path, {"y": GUARDED | output}, command=command, **options)
    assert outcome.outputs == {"y": 1}


def test_a_run_can_be_left_to_finish(tmp_path):
    command = sh("echo h = 50; sleep 0.3")
    assert evaluate(tmp_path, {"y": GUARDED}, command=command, stop_early=False).failure == OUTSIDE


def test_a_solver_that_ends_well_on_the_signal_is_never_picked_up(tmp_path):
    script = "trap 'echo 1 > out; exit 0' TERM; [ $1 = 1.0 ] && echo BAD && sleep 999; echo 2 > out"
    options = {"command": sh(script), "forbid": "BAD", "retries": 1}
    with evaluator(tmp_path, {"y": {"file": "out"}}, **options) as simulator:
        simulator.deck.signature = "study"
        outcome = simulator.submit(Job(0, {"x": 1.0})).result()
        assert outcome.failure.endswith(EARLY)
        assert not outcome.lost
        assert (tmp_path / outcome.folder / "out").read_text() == "1\n"
        assert not [*tmp_path.rglob(supervisor.EXIT_RECORD)]
        assert simulator.submit(Job(1, {"x": 2.0})).result().outputs == {"y": 2}


def test_a_halt_that_comes_late_spares_the_next_run(tmp_path):
    with evaluator(tmp_path, command=sh("sleep 0.1; echo $1")) as simulator:
        simulator.submit(Job(0, {"x": 1.0})).result()
        simulator._workers[0]._send(supervisor.HALT * 2)
        assert simulator.submit(Job(1, {"x": 2.0})).result().outputs == {"y": 2}


def test_a_complaint_of_a_full_disk_is_no_fault_of_the_design(tmp_path):
    command = sh("echo ERROR: No space left on device >&2; sleep 999")
    assert evaluate(tmp_path, command=command, forbid="ERROR").lost


def live(answer):
    script = f"echo askeval: ready 1 1; while read run n rest; do {answer}; done"
    return {"command": ["sh", "-c", script], "protocol": "lines"}


def test_a_simulator_that_stays_alive_is_ended_too(tmp_path):
    outcome = evaluate(tmp_path, forbid="BAD", **live("echo BAD; sleep 999"))
    assert outcome.failure.endswith(EARLY)
    assert not processes_in(tmp_path)


def test_a_short_run_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "POLL_SECONDS", 60)
    monkeypatch.setattr(growing, "follow", lambda *_: pytest.fail("it was followed"))
    assert evaluate(tmp_path, {"y": GUARDED}, command=sh("echo h = 1"), forbid="BAD").outputs


def test_a_growing_file_is_read_once(tmp_path, monkeypatch):
    log, lines, sizes, pread = tmp_path / "log", "a line\n" * 50_000, [], os.pread
    monkeypatch.setattr(os, "pread", lambda *args: sizes.append(args[1]) or pread(*args))

    def grow():
        with log.open("a") as file:
            file.write(lines)

    blocks = growing.follow(log, grow, trusted=True)
    assert [next(blocks) for _ in range(20)] == [lines] * 20
    assert sum(sizes) < 1.1 * log.stat().st_size


@pytest.mark.parametrize(
    "pattern",
    [
        r"h (\S+)",
        r"^h\s*(\d+)$",
        r"h.*\s*(\S+)",
        r"h\n.*\n(\d*)",
        r"h(?:\s+\d)+",
        r"h[^x]*(\d)",
        r"h[\s\S]*(\d)",
        r"h(?!\s*x)",
        r"(\d)\s*\Z",
        r"^$",
    ],
)
def test_no_match_is_given_that_the_whole_file_lacks(pattern):
    regex, rng = re.compile(pattern, re.MULTILINE), random.Random(0)
    for _ in range(300):
        blocks = rng.choices(["h\n", "h 1\n", "2\n", "\n", "x 3\nh 4\n"], k=8)
        whole = [match[0] for match in regex.finditer("".join(blocks))]
        so_far = blocks[: rng.randrange(9)]
        early = [match[0] for match in growing.matches(so_far, regex)]
        assert early == whole[: len(early)]
        assert whole or not [*growing.matches(so_far, regex, any_will_do=True)]


@pytest.mark.slow
def test_time_for_which_a_job_is_suspended_does_not_count(tmp_path):
    wait = "touch ../../begun; until [ -e ../../go ]; do sleep 0.05; done"
    with evaluator(tmp_path, command=[sh(wait), ["echo", "1"]], timeout=3) as simulator:
        future = simulator.submit(Job(0, {"x": 1.0}))
        wait_for((tmp_path / "begun").exists)
        parent = psutil.Process(simulator._workers[0]._supervisor.pid)
        parent.suspend()
        children = parent.children()
        try:
            for child in children:
                child.suspend()
            time.sleep(3.2)
            (tmp_path / "go").touch()
        finally:
            for process in (parent, *children):
                with contextlib.suppress(psutil.Error):
                    process.send_signal(signal.SIGCONT)
        assert future.result().outputs == {"y": 1}
