"""Runs that go wrong while their command still exits with 0."""

import errno
import os
import platform
import re
import shutil
import signal

import pytest

from askeval.core.errors import StorageError
from askeval.core.outcome import Job
from askeval.evaluators.simulator import supervisor
from askeval.evaluators.simulator.truncation import BLOCK, is_cut
from tests.simulator.support import evaluate, evaluator, sh

LAST = {"y": {"pattern": r"y=(\S+)", "pick": "last"}}
SIGNALS = "HUP QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 ALRM TERM XCPU XFSZ VTALRM PROF SYS"
LINUX = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))

pytestmark = pytest.mark.usefixtures("signals_that_kill")


def wrapped(root, command, script, names, pause="", **options):
    """The outcomes of a solver that prints a result and dies, once for each signal."""
    (root / "solver").write_text(f"#!/bin/sh\nulimit -c 0; echo y=1; {pause} kill -$1 $$\n")
    (root / "solver").chmod(0o755)
    (root / "wrapper").write_text(f"{script}\n")
    numbers = [getattr(signal, f"SIG{name}", 0) for name in names.split()]
    parameters = {"x": {"low": 0, "high": 64, "integer": True}}
    options |= {"command": [*command, "wrapper", "{{ x }}"], "files": ["solver", "wrapper"]}
    with evaluator(root, LAST, parameters, **options) as simulator:
        return [simulator.submit(Job(n, {"x": int(n)})).result() for n in numbers]


@pytest.mark.parametrize("shell", ["bash", "dash", "ksh", "mksh", "tcsh", "busybox sh"])
def test_a_solver_that_dies_in_a_shell_script_fails_for_every_signal(tmp_path, shell):
    if not shutil.which(shell.split()[0]):
        pytest.skip("see .ci/install/simulators.sh")
    good, *bad = wrapped(tmp_path, shell.split(), "./solver $1\necho done", f"NONE {SIGNALS}")
    assert good.outputs == {"y": 1}
    assert [outcome for outcome in bad if not outcome.failure or outcome.lost] == []


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("dash", "./solver $1 > log 2>&1; grep y= log"),
        ("dash", "printf 'step 17' >&2; ./solver $1; true"),
        ("bash", "exec 2>&1; ./solver $1; true"),
        ("bash", "echo | ./solver $1; true"),
        ("bash", "echo $1 | xargs ./solver; true"),
        ("bash", "printf 'a:\\n\\t-@exec ./solver %s' $1 | make -f -"),
    ],
)
def test_the_report_is_found_wherever_the_wrapper_puts_it(tmp_path, shell, script):
    good, *bad = wrapped(tmp_path, [shell], script, "NONE ABRT TERM")
    assert good.outputs and all(outcome.failure for outcome in bad)


@pytest.mark.parametrize(("language", "word"), [("de", "Beendet"), ("fr", "Complété")])
def test_a_shell_that_speaks_another_language(tmp_path, language, word):
    env = {"LC_ALL": "C.UTF-8", "LANGUAGE": language}
    outcomes = wrapped(tmp_path, ["bash"], "./solver $1; true", f"{SIGNALS} NONE", env=env)
    if "Terminated" in outcomes[12].log:
        pytest.skip("see .ci/install/simulators.sh")
    assert word in outcomes[12].failure
    assert [outcome.failure is None for outcome in outcomes] == [False] * 18 + [True]


@pytest.mark.parametrize(
    ("command", "script"),
    [
        (["bash"], "./solver $1 | tee log"),
        (["bash"], "exec 2>/dev/null; ./solver $1; true"),
        (
            ["{{ python }}", "-S"],
            "import subprocess, sys; subprocess.run(['./solver', sys.argv[1]])",
        ),
    ],
)
def test_a_crash_that_no_wrapper_reports_is_seen_where_linux_tells(tmp_path, command, script):
    # It dies only once the supervisor holds a descriptor for it.
    seen = f"grep -qs '^Pid:.'$$'$' /proc/${{{supervisor.MARK}#*:}}/fdinfo/*"
    pause = f"until {seen}; do sleep 0.02; done;" if LINUX >= (6, 15) else ""
    good, bad = wrapped(tmp_path, command, script, "NONE ABRT", pause, timeout=60)
    assert good.outputs == {"y": 1}
    assert LINUX < (6, 15) or " crashed: Aborted" in bad.failure


@pytest.mark.parametrize(
    "script",
    [
        "yes | head -1 > /dev/null",
        "sleep 100 & sleep 0.05; kill $!",
        "echo 'trapFpe: Floating point exception trapping enabled (FOAM_SIGFPE).'",
        "echo 'Run Terminated'; echo '  3 Power failure'; echo 'Aborted steps: 0' >&2",
        "echo 'Error 100: 0.003'; echo '** Error estimate: 1e-9'; echo ' ** Warning   : shallow'",
        "echo '... EPA SWMM completed in 0.00 seconds. There are warnings.'",
    ],
)
def test_a_good_run_that_looks_alike_is_scored(tmp_path, script):
    assert evaluate(tmp_path, LAST, command=sh(f"echo y=$1; {script}")).outputs == {"y": 1.5}


@pytest.mark.parametrize(
    "line",
    [
        "[1] --> FOAM FATAL ERROR: (openfoam-2412)",
        "[12] --> FOAM FATAL IO ERROR:",
        "3: forrtl: severe (174): SIGSEGV",
        " ** Error            : Illegal keyword: FRCTION",
        " ** No start of computation because of error level:  2",
        "... EPA SWMM completed in 0.00 seconds. There are errors.",
        "  Error 110: cannot solve network hydraulic equations",
        "... EPANET failed with Error 200: one or more errors in input file.",
        " Premature termination of simulation.",
        "------------------------------ Error Exit -------------------------------",
        "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        "mpirun noticed that process rank 1 with PID 0 on node a exited on signal 9 (Killed).",
        "srun: error: node7: task 0: Killed",
        "\x1b[31mERROR 211:\x1b[0m invalid number",
    ],
)
@pytest.mark.parametrize("where", ["", "> solver.log 2>&1"])
def test_a_fatal_message_fails_the_run(tmp_path, line, where):
    outcome = evaluate(tmp_path, LAST, command=sh(f"echo y=$1; echo '{line}' {where}"))
    assert line.strip()[-15:] in outcome.failure


@pytest.mark.parametrize(
    ("kills", "deaths"), [(0, []), (1, ["solver was killed when memory ran out"])]
)
def test_sigkill_counts_only_if_memory_ran_out(tmp_path, monkeypatch, kills, deaths):
    monitor = supervisor.Monitor(str(tmp_path))
    monitor._kills = 0
    monkeypatch.setattr(supervisor, "_kills_for_memory", lambda: kills)
    monitor._note("solver", signal.SIGKILL)
    assert monitor.deaths == deaths


def table(form):
    return "time,level\n" + "".join(f"{t},{form.format(100 + t / 8)}\n" for t in range(50))


@pytest.mark.parametrize("form", ["{:.4f}", "{:.5E}", "{!r}"])
def test_a_last_line_that_is_cut_anywhere_at_a_block_is_noticed(form):
    text = table(form) + f"50,{form.format(307.125)}"
    cuts = range(text.rindex("\n") + 2, len(text))
    assert all(is_cut(text[:cut], 3 * BLOCK) for cut in cuts)
    assert not is_cut(text, len(text))
    assert form == "{!r}" or not is_cut(text, 3 * BLOCK)


def test_a_number_that_is_shorter_than_its_fixed_format_is_cut_at_any_size():
    assert is_cut(table("{:.4f}") + "50,17", 999) and is_cut(table("{:.4f}") + "50,171.2", 999)
    for whole in ("3", table("{!r}") + "50,17", table("{:.4f}") + "total 17", "a=0.50\nb=0.5"):
        assert not is_cut(whole, 999)
    assert not is_cut('{"y": 1}', BLOCK)


def test_a_cut_file_fails_and_a_whole_line_without_a_newline_is_read(tmp_path):
    (tmp_path / "rows").write_text("y=307.0000\n" * 400)
    outcome = evaluate(tmp_path, LAST, command=sh(f"head -c {BLOCK} rows"), files="rows")
    assert "stops in the middle of a line, at 'y=30'" in outcome.failure
    outcome = evaluate(tmp_path, LAST, command=sh("cat rows; printf y=171.0000"), files="rows")
    assert outcome.outputs == {"y": 171}


# The supervisor's disk refuses a write while the run's scratch file is there, and says that it did.
QUOTA = """
import errno, glob, os
def write(descriptor, content, write=os.write):
    for scratch in glob.glob({!r}):
        open(scratch + ".refused", "w").close()
        raise OSError(errno.EDQUOT, "")
    return write(descriptor, content)
os.write = write
"""


def test_a_run_whose_quota_was_full_for_a_moment_is_lost(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(QUOTA.format(f"{tmp_path}/runs/*/scratch"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    script = "touch scratch; until [ -e scratch.refused ]; do sleep 0.02; done; rm scr*; echo y=$1"
    outcome = evaluate(tmp_path, LAST, command=sh(script), timeout=60)
    assert outcome.lost and "was full" in outcome.failure


@pytest.mark.parametrize("code", [0, 1])
def test_a_run_that_complains_of_its_quota_is_lost(tmp_path, code):
    script = f"echo y=$1; echo 'tee: log: Disk quota exceeded' >&2; exit {code}"
    assert evaluate(tmp_path, LAST, command=sh(script)).lost


def test_a_quota_that_stays_full_stops_the_study(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(supervisor, "_write", refuse)
    with pytest.raises(StorageError, match="quota"):
        evaluate(tmp_path, command=sh("exit 1"))


def test_neither_simulator_nor_supervisor_gets_our_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKEVAL_TOKEN", "sesame")
    monkeypatch.setenv("LICENCE", "theirs")
    script = "cat /proc/$$/environ /proc/$PPID/environ > seen; echo $1"
    seen = (tmp_path / evaluate(tmp_path, command=sh(script)).folder / "seen").read_bytes()
    assert b"sesame" not in seen and seen.count(b"LICENCE=theirs") == 2
