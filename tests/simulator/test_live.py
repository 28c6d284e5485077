"""Simulators that stay alive."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import wait

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askeval import adapters
from askeval.core.errors import AskevalError, InvalidInputError
from askeval.core.outcome import Job
from tests.cli import support as cli
from tests.simulator.support import X, deck, evaluator, processes_in, wait_for

OUTPUTS = {"y": {}, "pid": {}}
ANSWER = 'echo "askeval: ok $number $x $$"'


def live(body=ANSWER, start="echo askeval: ready 1 2", end="", **options):
    script = f"{start}\nwhile read -r _ number seed count x folder; do\n{body}\ndone\n{end}"
    return {"command": ["sh", "-c", script], "protocol": "lines", **options}


def outcomes(root, xs, outputs=OUTPUTS, **options):
    with evaluator(root, outputs, **options) as simulator:
        found = [simulator.submit(Job(i, {"x": float(x)})).result() for i, x in enumerate(xs)]
    assert not processes_in(root)
    assert not list(root.glob("runs/live-*"))
    return found


def test_one_process_serves_many_designs_and_each_has_its_own_folder(tmp_path):
    (tmp_path / "mesh").write_text("4\n")
    (tmp_path / "in.tpl").write_text("{{ 2 * x }}\n")
    body = (
        f'cat "$folder/in" > "$folder/out"; cat mesh; printf "note $x" >&2; printf 50%%; {ANSWER}'
    )
    options = live(body, links="mesh", templates="in.tpl", end=f"touch {tmp_path}/tidied")
    found = outcomes(tmp_path, [1, 2, 3], OUTPUTS | {"z": {"file": "out"}}, **options)
    assert [(each.outputs["y"], each.outputs["z"]) for each in found] == [(1, 2), (2, 4), (3, 6)]
    assert len({each.outputs["pid"] for each in found}) == 1
    assert (tmp_path / found[1].folder / "askeval.err").read_text() == "note 2.0"
    assert (tmp_path / "tidied").exists()


@pytest.mark.parametrize(
    ("trouble", "message", "restarts"),
    [
        ("kill -SEGV $$", "crashed", True),
        ("echo oh >&2; exit 3", "exited with code 3: oh", True),
        ("exit 0", "ended without an answer", True),
        ("setsid sleep 500 & sleep 500", "ran past the timeout", True),
        ("while :; do echo askeval; done", "ran past the timeout", True),
        ("echo askeval: ok 1 5 5", "out of step", True),
        ("kill -9 $$", "killed from outside", True),
        ("echo askeval: fail $number dry", "reported a failure: dry", False),
        ("echo askeval: ok $number 5", "1 value, but", False),
        ("echo askeval: ok $number NaN 5", "not a finite number", False),
        (f"echo 'ERROR 1: bad' >&2; {ANSWER}", "ERROR 1", False),
    ],
)
def test_trouble_costs_one_design(tmp_path, trouble, message, restarts):
    body = f"if [ $x = 2.0 ]; then {trouble}; else {ANSWER}; fi"
    timeout = 2 if "timeout" in message else None
    first, second, third = outcomes(tmp_path, [1, 2, 3], **live(body, timeout=timeout))
    assert message in second.failure
    assert second.lost == ("outside" in message)
    assert third.outputs["y"] == 3
    assert (first.outputs["pid"] != third.outputs["pid"]) == restarts


@pytest.mark.parametrize("ending", ["exit 1", "sleep 0.1; exit 0"])
def test_dying_between_designs_costs_none(tmp_path, ending):
    found = outcomes(tmp_path, [1, 2, 3], **live(f"{ANSWER}; {ending}"))
    assert [each.outputs["y"] for each in found] == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (live(start="echo no licence >&2; exit 1"), "code 1: no licence"),
        (live(start="sleep 500", start_timeout=0.2), "start_timeout of 0.2 s"),
        (live(start="echo askeval: ready 2 2"), "call for 'askeval: ready 1 2'"),
        (live() | {"command": [["true"], ["./missing"]]}, "cannot start"),
    ],
)
def test_a_bad_start_is_not_held_against_a_design(tmp_path, options, message):
    with pytest.raises(AskevalError, match=message):
        outcomes(tmp_path, [1], **options)
    assert not processes_in(tmp_path)


def test_workers_have_a_process_each_and_closing_ends_the_busy_ones(tmp_path):
    with evaluator(tmp_path, OUTPUTS, **live('touch "$folder/busy"; sleep 500')) as simulator:
        futures = [simulator.submit(Job(trial, {"x": 1.0})) for trial in range(2)]
        wait_for(lambda: len(list(tmp_path.glob("runs/*/busy"))) == 2)
    assert all(future.result().lost for future in wait(futures).done)
    assert not processes_in(tmp_path)


def test_nothing_outlives_a_killed_askeval(tmp_path):
    (tmp_path / "sim.sh").write_text(
        "echo askeval: ready 1 1; read a; touch busy; sleep 500 & wait"
    )
    (tmp_path / "study.toml").write_text(
        'budget = 5\nparameters.x = [0, 1]\noutputs.y.goal = "minimize"\n'
        'simulator = { command = ["sh", "sim.sh"], protocol = "lines" }'
    )
    with cli.start("run", str(tmp_path / "study.toml")) as process:
        try:
            wait_for(lambda: list(tmp_path.glob("study.runs/*/busy")))
        finally:
            os.kill(process.pid, signal.SIGKILL)
    wait_for(lambda: not processes_in(tmp_path))


def test_a_request_longer_than_a_pipe(tmp_path):
    parameters = {f"x{index}": X["x"] for index in range(5000)}
    options = live(
        start="echo askeval: ready 5000 2; head -n 1 | wc -w | xargs echo askeval: ok 1 0"
    )
    with evaluator(tmp_path, OUTPUTS, parameters, **options) as simulator:
        outcome = simulator.submit(Job(1, dict.fromkeys(parameters, 1 / 3))).result()
    assert outcome.outputs["pid"] == 5005


def test_the_command_cannot_depend_on_the_design(tmp_path):
    with pytest.raises(InvalidInputError, match="one process serves many designs"):
        deck(tmp_path, command=["echo", "{{ x }}"], protocol="lines")


@pytest.fixture(scope="module")
def parrot(tmp_path_factory):
    root = tmp_path_factory.mktemp("parrot")
    options = live(f"cat {root}/said; echo; {ANSWER}")
    with evaluator(root, OUTPUTS, **options) as simulator:
        yield root / "said", simulator


@settings(max_examples=40)
@given(st.binary() | st.text("askevl: o1\r\n").map(str.encode), st.floats(0, 10))
def test_no_chatter_changes_an_answer(parrot, chatter, x):
    parrot[0].write_bytes(chatter)
    assert parrot[1].submit(Job(1, {"x": x})).result().outputs["y"] == x


@pytest.mark.parametrize(("adapter", "compiler"), [("live-c", "cc"), ("live-fortran", "gfortran")])
def test_a_shim_finds_the_best_channel(tmp_path, monkeypatch, adapter, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    root = tmp_path / "mes études, #1"
    adapters.write(adapter, root)
    cli.edit("budget = 200", "budget = 60\nstart = { width = 0.5, side = 0 }", root / "study.toml")
    cli.askeval("run", str(root / "study.toml"))
    monkeypatch.chdir(root)
    trials = cli.trials("channel")
    assert "the channel overflows" in trials[0].failure
    # Half a hexagon.
    depth = (10 * 0.015 / 0.001**0.5 * 2 ** (2 / 3) / 3**0.5) ** (3 / 8)
    best = min(trial.outputs["lining"] for trial in trials if trial.outputs)
    assert best == pytest.approx(2 * 3**0.5 * depth, rel=0.01)
    assert not processes_in(root)


ECHOES = {
    "echo.c": """#include "askeval.h"
        int main(void) { double x[200]; askeval_ready(200, 200);
            while (askeval_next(x)) { printf("%ld %s", askeval.seed, askeval.folder);
                askeval_answer(x); } }""",
    "echo.f90": """use askeval
        double precision :: x(200)
        call askeval_ready(200, 200)
        do while (askeval_next(x))
            write (*, '(i0, 1x, a)', advance='no') askeval_seed, trim(askeval_folder)
            call askeval_answer(x)
        end do
        end""",
}


@pytest.mark.parametrize(
    ("adapter", "build"),
    [
        ("live-c", "cc -std=c99 -pedantic -Wall -Werror echo.c"),
        ("live-c", "g++ -pedantic -Wall -Werror -x c++ echo.c"),
        ("live-fortran", "gfortran -std=f2003 -Wall -Werror -fcheck=all askeval.f90 echo.f90"),
    ],
)
def test_a_shim_passes_every_digit_the_seed_and_the_folder(tmp_path, adapter, build):
    command = build.split()
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    adapters.write(adapter, root := tmp_path / "a b")
    (root / command[-1]).write_text(ECHOES[command[-1]])
    subprocess.run(command, cwd=root, check=True)
    params = {f"x{i}": (-1) ** i * 10.0 ** (3 * i - 300) / 7 for i in range(200)}
    parameters, outputs = dict.fromkeys(params, X["x"]), {f"y{i}": {} for i in range(200)}
    with evaluator(root, outputs, parameters, command=["./a.out"], protocol="lines") as simulator:
        for job in (Job(1, params), Job(2, params)):
            outcome = simulator.submit(job).result()
            assert [*outcome.outputs.values()] == [*params.values()]
            folder = root / outcome.folder
            seed = simulator.deck.values(job, folder)["seed"]
            assert f"{seed} {folder}" in (folder / "askeval.out").read_text().splitlines()
