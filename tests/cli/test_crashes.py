import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from askeval.cli.shared import Stopped
from askeval.evaluators.simulator.evaluator import SimulatorEvaluator
from tests.cli.support import askeval, edit, run, start, trials, write_study
from tests.simulator.support import processes_in, wait_for

# A trial above the number in the file `gate` hangs, and so do the strays that it starts.
GATED = """
echo $1 >> ../../started
if [ $1 -gt $(cat ../../gate) ]; then sleep 1000 & (setsid sleep 1000 &); echo 'f = -1'; wait; fi
"""


def started():
    return [int(n) for n in Path("started").read_text().split()] if Path("started").exists() else []


def nothing_runs():
    return not processes_in(Path("bowl.runs").absolute())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_process_and_goes_on_as_if_unbroken(number):
    write_study(GATED, budget=60)
    Path("gate").write_text("30")
    with start("run", "--json") as process:
        try:
            wait_for(lambda: 31 in started())
            assert "already running" in askeval("run", code=1).stderr
            assert "running, 1 under way; 30 of 60" in askeval("status").stdout
        finally:
            os.killpg(process.pid, number)  # as a terminal or a scheduler does
        output, errors = process.communicate()
    if number == signal.SIGKILL:
        wait_for(nothing_runs)
    else:
        assert nothing_runs()
        assert (process.returncode, json.loads(output)["evaluations"]) == (128 + number, 30)
    assert "Traceback" not in errors
    assert "stopped, not finished" in askeval("status").stdout

    Path("gate").write_text("60")
    resumed = run()
    assert (resumed["evaluations"], resumed["failed"]) == (60, 0)
    assert started() == [*range(1, 32), *range(31, 61)]
    edit('"bowl"', '"unbroken"')
    assert run() == resumed
    assert [t.params for t in trials("unbroken")] == [t.params for t in trials()]


def test_a_killed_simulator_is_run_again_at_no_cost():
    write_study("[ $1 = 3 ] && mkdir ../../died && echo 'f = -1' && kill -KILL $$")
    result = run()
    assert (result["evaluations"], result["failed"]) == (12, 0)
    assert (trials()[2].losses, trials()[2].outputs["f"] >= 0) == (1, True)


def test_a_script_edited_in_mid_run_stops_the_run_and_spoils_no_result():
    write_study("[ $1 = 5 ] && echo >> ../../sim.sh")
    assert "sim.sh has changed while the study was running" in askeval("run", code=1).stderr
    assert [trial.status for trial in trials()] == ["ok"] * 4 + ["running"]


def test_a_result_that_is_salvaged_at_a_stop_has_its_folder_cleared_like_any_other(monkeypatch):
    write_study()
    submit = SimulatorEvaluator.submit

    def stopping_at_the_fourth(self, job):
        if job.id == 4:
            raise Stopped(signal.SIGINT)
        future = submit(self, job)
        future.result()
        return future

    monkeypatch.setattr(SimulatorEvaluator, "submit", stopping_at_the_fourth)
    askeval("run", "--workers", "4", code=130)
    assert [trial.status for trial in trials()] == ["ok"] * 3 + ["running"]
    assert len(list(Path("bowl.runs").glob("0*"))) == 1


def test_workers_are_all_kept_busy():
    # Trial 1 ends only once the other workers have done all the rest.
    write_study("touch ../$1.up; [ $1 = 1 ] && until [ -e ../12.up ]; do sleep 0.01; done")
    assert run("--workers", "3")["failed"] == 0


@pytest.mark.slow
def test_twenty_kills_at_random_moments_lose_nothing():
    kills, step, rng = 20, 40, random.Random(0)
    budget = (kills + 1) * step
    write_study(GATED + "[ $(($1 % 7)) = 0 ] && exit 1", budget=budget)
    finished, attempts = {}, {}
    for kill in range(1, kills + 1):
        Path("gate").write_text(str(kill * step))  # so that no speed of machine ends it early
        with start("run", "--workers", "3") as process:
            if kill % 4:  # every fourth may fall in the start-up
                goal = len(started()) + rng.randint(1, step // 2)
                wait_for(lambda goal=goal: len(started()) >= goal)
            time.sleep(rng.uniform(0, 0.03 if kill % 4 else 0.8))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        wait_for(nothing_runs)
        counts = Counter(started())
        for trial in trials():
            if trial.status != "running" and trial.id not in finished:
                finished[trial.id] = trial.params, trial.outputs, trial.finished
                attempts[trial.id] = counts[trial.id]

    Path("gate").write_text(str(budget))
    result = run("--workers", "3")
    assert (result["evaluations"], result["failed"]) == (budget, budget // 7)
    record, counts = {trial.id: trial for trial in trials()}, Counter(started())
    assert list(record) == list(range(1, budget + 1))
    assert len(finished) > kills
    for id, stored in finished.items():
        assert (record[id].params, record[id].outputs, record[id].finished) == stored
        assert counts[id] == attempts[id]
    assert counts.total() <= budget + 3 * kills
    for trial in record.values():
        x, y = trial.params.values()
        assert trial.id % 7 == 0 or trial.outputs["f"] == pytest.approx((x - 1) ** 2 + y**2)
    assert nothing_runs()
