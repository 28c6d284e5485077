"""The XFOIL adapter, with the real program."""

import os
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from tests.cli.support import askeval, edit, run, trials

pytestmark = pytest.mark.skipif(
    not (shutil.which("xfoil") and shutil.which("xvfb-run")), reason="see .ci/install/simulators.sh"
)


@pytest.fixture(autouse=True)
def adapter(in_a_folder_with_an_awkward_name, monkeypatch):
    askeval("init", "xfoil")
    monkeypatch.delenv("DISPLAY", raising=False)


@pytest.mark.slow
def test_a_short_study_trades_lift_against_drag_without_cavitation():
    edit("budget = 300", "budget = 24")
    front = run("--workers", "2")["front"]
    assert len(front) > 1
    for less, more in pairwise(each["values"] for each in front):
        assert less["lift"] < more["lift"] and less["drag"] < more["drag"]
    pressures = [(t.params, t.outputs["pressure"]) for t in trials("hydrofoil") if t.status == "ok"]
    boiling = [params for params, pressure in pressures if pressure < -1.41]
    assert boiling and not any(each["params"] in boiling for each in front)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ITER 100", "ITER 2", "Convergence failed"),
        ("VISC 1.5e6\n", "", "drag in polar.txt: 0.0 is outside"),
        ("N 4", "M 4", "command not recognized"),
        ("QUIT", "", "exited with code 2"),  # at a terminal, it would wait for ever
    ],
)
def test_its_ways_of_misleading_fail_the_run(old, new, message):
    edit(old, new, "commands.tpl")
    assert message in askeval("check", code=1).stderr


def test_an_old_polar_does_not_pass_for_that_of_a_run_that_did_not_converge():
    askeval("check")
    shutil.copy("hydrofoil.runs/check/000000/polar.txt", ".")
    edit("ITER 100", "ITER 2", "commands.tpl")
    edit("forbid", "# forbid")
    assert "lift in polar.txt" in askeval("check", code=1).stderr
    edit("timeout", 'files = ["polar.txt"]\ntimeout')
    assert "a copy could pass for a result" in askeval("check", code=1).stderr


def test_a_run_does_not_depend_on_the_removal_of_a_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "rm").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert "lift" in askeval("check").stdout


def test_without_a_display_there_is_no_result():
    edit('"xvfb-run", "-a", "-f", "Xauthority", ', "")
    assert "Cannot open display" in askeval("check", code=1).stderr
    Path("commands.tpl").write_text("PLOP\nG\n\n" + Path("commands.tpl").read_text())
    assert "xfoil crashed" in askeval("check", code=1).stderr
