"""Against a real Slurm with two processors, so that a third job waits in the queue.

It has no cgroups and no accounting, so the memory limit is not tested. Limits on submitted jobs,
rate limits and other clusters are tested with scripts in Slurm's place.
"""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.cli.support import askeval, edit, run, trials
from tests.clusters.slurm import jobs, slurm
from tests.clusters.support import (
    assert_true_results,
    finish,
    release,
    running,
    simulators,
    started,
    wait_for,
    write,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("empty_queue")]


def on_slurm(more="", poll=0.5, **study):
    write(f'{{ name = "slurm", poll = {poll}{more and ", "}{more} }}', **study)


def intercept(monkeypatch, program, script):
    """Puts `script` in front of one of Slurm's programs, which it can call as $real."""
    Path("bin").mkdir(exist_ok=True)
    Path("bin", program).write_text(f"#!/bin/sh\nreal={shutil.which(program)}\n{script}\n")
    Path("bin", program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")


def two_run_and_one_waits():
    return len(started()) == 2 and len(jobs("PENDING")) == 1


def test_each_evaluation_is_a_job_with_its_resources_and_a_bad_design_fails_once():
    prologue = 'echo "$SLURM_CPUS_PER_TASK $LICENCE" >> ../../seen; [ $1 = 2 ] && exit 3'
    on_slurm('cpus_per_task = 2, time = "5", setup = "export LICENCE=yes"', prologue=prologue)
    assert run()["failed"] == 1
    assert Path("seen").read_text() == "2 yes\n" * 3
    failed = trials()[1]
    assert (failed.failure, failed.losses) == ("sh exited with code 3", 0)
    kept = {path.name for path in Path("bowl.runs").iterdir() if path.name.isdecimal()}
    assert len(kept) == 2 and Path(failed.folder).name in kept
    assert not list(Path("bowl.runs/slurm").iterdir())


def test_a_job_is_given_its_case():
    on_slurm(prologue="echo $2 >> ../../seen", budget=2)
    edit("[simulator]", "[cases]\nwet = { rain = 81 }\ndry = { rain = 5 }\n[simulator]")
    edit('"{{ trial }}"', '"{{ trial }}", "{{ case }}{{ rain }}"')
    edit("goal =", 'over_cases = "max", goal =')
    assert run()["failed"] == 0
    assert sorted(Path("seen").read_text().split()) == ["dry5", "wet81"]


@pytest.mark.usefixtures("signals_that_kill")
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_restart_picks_up_finished_running_and_queued_jobs(number):
    prologue = "[ $1 = 1 ] || until [ -e ../../go ]; do sleep 0.1; done"
    on_slurm(prologue=prologue, budget=4, workers=4, hold=True)
    before = set(jobs("all"))
    with running() as process:
        wait_for(lambda: len(started()) == 2 and len(jobs("PENDING")) == 2)
        process.send_signal(number)
        process.wait()
    release()
    wait_for(lambda: len(started()) == 3)
    with running("--workers", "3") as process:
        wait_for(lambda: trials()[0].status == "ok")
        Path("go").touch()
        assert "Picking up 4" in finish(process)[1]
    assert_true_results(4)
    assert started().total() == len(set(jobs("all")) - before) == 4


def test_a_stop_cancels_its_own_jobs_and_costs_nothing():
    on_slurm(workers=3, hold=True)
    other = slurm("sbatch", "--parsable", "--hold", "--wrap=true").strip()
    with running() as process:
        wait_for(lambda: len(started()) == 2 and len(jobs()) == 4)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    wait_for(lambda: list(jobs()) == [other] and not simulators())
    release()
    run("--local")
    assert_true_results(3)
    assert not any(trial.losses for trial in trials())


def test_jobs_for_other_inputs_are_cancelled_and_not_picked_up():
    on_slurm(budget=1, hold=True)
    with running():
        wait_for(started)
    (old,) = jobs()
    edit("awk", "exec awk", "sim.sh")
    with running() as process:
        wait_for(lambda: old in jobs("CANCELLED"))
        release()
        finish(process)
    assert_true_results(1)


def test_preempted_and_cancelled_jobs_are_run_again_and_their_output_is_not_believed():
    on_slurm(budget=1, hold=True)
    with running() as process:
        wait_for(lambda: started()[1] == 1)
        slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
        wait_for(lambda: started()[1] == 2)
        slurm("scancel", *jobs("RUNNING"))
        wait_for(lambda: started()[1] == 3)
        release()
        result, errors = finish(process)
    assert "pre-empted" in errors and "ended as CANCELLED" in errors
    assert (result["evaluations"], result["failed"], trials()[0].losses) == (1, 0, 1)
    assert_true_results(1)


# Only what srun starts is signalled in a grace time.
UNDER_SRUN = """
[ -e ../../storm ] && exec srun sh -c 'trap "echo f = -1; exit 0" TERM; echo >> ../../ready
  while [ -e ../../storm ]; do sleep 0.1; done'
"""


def preempt(times):
    for count in range(1, times + 1):
        wait_for(lambda n=count: Path("ready").exists() and len(Path("ready").read_text()) == n)
        (victim,) = jobs("RUNNING")
        urgent = ["--partition=urgent", "--cpus-per-task=2", "--output=/dev/null"]
        slurm("sbatch", *urgent, "--wrap=true")
        wait_for(lambda id=victim: id not in jobs())
    Path("storm").unlink()


def test_a_run_that_ends_in_its_grace_time_is_never_scored_however_often():
    on_slurm('partition = "lenient"', prologue=UNDER_SRUN, budget=1)
    Path("storm").touch()
    with running() as process:
        preempt(4)
        finish(process)
    assert (started()[1], trials()[0].losses) == (5, 0)
    assert_true_results(1)


@pytest.mark.parametrize(
    ("squeue", "losses"),
    [
        ('case "$*" in *--me*) $real "$@" | grep -v COMPLETED; true;; *) $real "$@"; esac', 0),
        ('case "$*" in *--me*) $real "$@";; *) exit 1; esac', 0),
        (
            '[ -e ready -a ! -e calm ] || exec $real "$@"; case "$*" in *--me*) ;; *) exit 1; esac',
            1,
        ),
    ],
    ids=["slurm forgets", "the nodes cannot ask", "both"],
)
def test_a_grace_time_is_noticed_after_a_restart(monkeypatch, squeue, losses):
    on_slurm('partition = "lenient"', prologue=UNDER_SRUN, budget=1)
    Path("storm").touch()
    with monkeypatch.context() as patch:
        intercept(patch, "squeue", squeue)
        with running():
            wait_for(Path("ready").exists)
        patch.undo()
        preempt(1)
        intercept(patch, "sbatch", 'touch calm; exec $real "$@"')
        run()
    assert (started()[1], trials()[0].losses) == (2, losses)
    assert_true_results(1)


def test_a_drained_partition_is_waited_for_and_jobs_get_no_token(monkeypatch):
    monkeypatch.setenv("ASKEVAL_TOKEN", "a secret")
    on_slurm('setup = "env >> seen"', budget=1)
    slurm("scontrol", "update", "PartitionName=main", "State=DRAIN")
    try:
        with running() as process:
            assert any("inactive or drain" in line for line in iter(process.stderr.readline, ""))
            slurm("scontrol", "update", "PartitionName=main", "State=UP")
            finish(process)
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")
    assert_true_results(1)
    assert "SLURM_JOB_ID" in Path("seen").read_text() and "a secret" not in Path("seen").read_text()


def test_a_job_on_a_node_that_fails_is_lost_and_one_past_its_time_limit_is_a_failure():
    on_slurm('time = "10"', budget=1, hold=True)
    with running() as process:
        wait_for(started)
        slurm("scontrol", "update", "NodeName=node", "State=DOWN", "Reason=test")
        wait_for(lambda: not simulators())
        slurm("scontrol", "update", "NodeName=node", "State=RESUME")
        wait_for(lambda: started()[1] == 2)
        slurm("scontrol", "update", f"JobId={max(jobs('RUNNING'))}", "EndTime=now+1")
        assert "ended as NODE_FAIL" in process.communicate()[1]
    (trial,) = trials()
    assert (trial.status, trial.losses) == ("failed", 1)
    assert "ran past its time limit" in trial.failure


def test_it_asks_seldom_and_outlasts_a_controller_that_does_not_answer(monkeypatch):
    # The first submission gets through, but its answer does not; and the next query fails.
    timed_out = "echo 'error: Socket timed out on send/recv operation' >&2; exit 1"
    before, poll = set(jobs("all")), 3
    on_slurm(poll=poll, workers=3)
    with monkeypatch.context() as patch:
        intercept(patch, "sbatch", f'$real "$@" || exit; if mkdir once; then {timed_out}; fi')
        by_a_job = 'case "$*" in *--jobs=*) exec $real "$@"; esac'
        failing = f"{by_a_job}; if [ -d once ] && mkdir twice; then echo >> asked; {timed_out}; fi"
        intercept(patch, "squeue", f'{failing}; echo >> asked; exec $real "$@"')
        patch.setenv("SQUEUE_PARTITION", "urgent")  # which would hide every job
        began = time.monotonic()
        run()
    assert Path("twice").exists()
    assert len(Path("asked").read_text()) <= 2 + (time.monotonic() - began) / poll
    assert started().total() == len(set(jobs("all")) - before) == 3
    assert_true_results(3)


def test_jobs_that_slurm_has_forgotten_are_judged_by_their_files(monkeypatch):
    on_slurm(workers=3, hold=True)
    with running():
        wait_for(two_run_and_one_waits)
    slurm("scancel", *jobs("PENDING"))
    slurm("scancel", *jobs("RUNNING"))
    wait_for(lambda: not jobs())
    release()
    with monkeypatch.context() as patch:
        intercept(patch, "squeue", '$real "$@" | grep -v CANCELLED; true')
        run()
    assert [trial.losses for trial in trials()] == [1, 1, 0]
    assert_true_results(3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('partition = "nowhere"', "invalid partition"),
        ('tiem = "5"', "--tiem"),
        ('setup = "modul load solver"', "modul: command not found"),
    ],
)
def test_a_broken_set_up_stops_the_run_and_spends_no_budget(keys, message):
    on_slurm(keys, workers=1)
    assert message in askeval("run", code=1).stderr
    assert [trial.status for trial in trials()] == ["running"]


def test_check_and_rerun_use_a_program_that_only_the_jobs_have():
    on_slurm("setup = 'PATH=$PATH:$PWD/nodes'", budget=1)
    Path("nodes").mkdir()
    Path("nodes/solver").write_text("#!/bin/sh\necho >> $SLURM_JOB_ID.ran; echo f = 2\n")
    Path("nodes/solver").chmod(0o755)
    edit('"sh", "sim.sh"', '"solver"')
    assert "neither on PATH" in askeval("check", "--local", code=1).stderr
    askeval("check")
    run()
    assert "The same as stored" in askeval("rerun", "1").stdout
    assert len({path.name for path in Path().rglob("*.ran")}) == 3
