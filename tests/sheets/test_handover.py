"""Sheets that come while another process writes the study's file."""

from pathlib import Path

import pytest

from askeval.cli import by_hand
from askeval.study.database import Database
from tests.cli import support
from tests.service.support import until
from tests.sheets.support import ask, give, trials, write_study


@pytest.mark.slow
def test_a_run_takes_designs_and_results_and_waits_for_those_that_are_out_by_hand():
    support.write_study("touch ../../begun; until [ -e ../../go ]; do sleep 0.05; done", budget=4)
    ask()
    with support.start("run") as run:
        try:
            until(Path("begun").exists)
            assert "line 2" in give("add", "x,y\n5,0\n", code=1)
            said = give("add", "x,y,f\n0.5,0.25,\n1,0,-1\n")
            assert said == "1 result stored, 1 design to run next"
            until(lambda: len(support.trials()) == 4)
            give("tell", "trial,f\n-1,-2\n", "--correct")
            until(lambda: support.trials()[0].corrected)
            Path("go").touch()
            until(lambda: [trial.status for trial in support.trials()].count("ok") == 4)
            assert run.poll() is None
            give("tell", "trial,f\n1,7\n")
            assert "Best: trial -1" in run.communicate(timeout=100)[0]
        finally:
            run.terminate()
    results = {trial.id: trial.outputs["f"] for trial in support.trials()}
    assert (results[-1], results[1], results[3]) == (-2, 7, 0.5**2 + 0.25**2)
    assert not any(Path("bowl.db.inbox").iterdir())


@pytest.fixture
def asked(monkeypatch):
    monkeypatch.setattr(by_hand, "HANDOVER_SECONDS", 0)
    write_study()
    ask("--count", "2")


def test_what_a_run_never_took_is_taken_by_the_next_command(asked, caplog):
    with Database("lab.db"):
        give("tell", "trial,loss,flow\n1,5,2\n")
        give("tell", "trial,loss,flow\n1,6,2\n2,1,2\n")
    assert trials()[1].status == "running"
    ask()
    assert trials()[1].outputs["loss"] == 5 and trials()[2].status == "running"
    assert "trial 1 has loss = 5.0, not 6.0" in caplog.text
    assert [file.suffix for file in Path("lab.db.inbox").iterdir()] == [".refused"]
