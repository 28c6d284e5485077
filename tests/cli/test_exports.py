"""What `export`, `status` and `run` say of cases, calibrations, sweeps and studies with no best."""

import csv
import io
import zipfile
from pathlib import Path

import pytest

from askeval.report.study import Report
from askeval.study.reader import Reader
from tests.cli.support import askeval, edit, write_study

CASES = """\
budget = 20
[parameters]
area = { low = 1, high = 9 }
[cases]
small = { rain = 1 }
large = { rain = 2 }
[outputs]
depth = { over_cases = "max", max = 5 }
peak = {}
everyday = { expression = "peak[small]", max = 1 }
cost = { expression = "2 * area", goal = "minimize" }
"""
WELLS = """\
budget = 15
seed = 1
[parameters]
k = { low = 0.0001, high = 50 }
[simulator]
command = ["awk", "BEGIN { print \\"well head\\"; print \\"a\\", {{ k }}; print \\"b\\", {{ k }} }"]
[gauges.heads]
measured = { file = "wells.csv", name = "well", column = "head" }
simulated = { name = "well", column = "head" }
[outputs]
phi = { metric = "phi", goal = "minimize" }
"""
PEST = """\
budget = 15
seed = 1
parameters.k = [0, 9]
simulator.command = ["awk", "BEGIN { print {{ k }}, {{ k }}, 2 * {{ k }} }"]
simulator.instructions = [{ source = "out.ins", file = "askeval.out" }]
outputs.phi = { phi = "case.pst", goal = "minimize" }
"""


def sheet(*args):
    return list(csv.DictReader(io.StringIO(askeval("export", *args).stdout)))


def add(text):
    Path("add.csv").write_text(text)
    askeval("add", "add.csv")


@pytest.mark.parametrize("cases", [True, False])
def test_a_design_outside_todays_range_is_not_feasible(cases):
    if cases:
        Path("study.toml").write_text(CASES)
        add("area,case,depth,peak\n1,small,1,0\n1,large,1,0\n3,small,1,0\n3,large,1,0\n")
    else:
        Path("study.toml").write_text(CASES.split("[cases]")[0] + "[outputs]\nf.goal = 'minimize'")
        add("area,f\n1,1\n3,3\n")
    edit("low = 1", "low = 2")
    askeval("ask")
    rows = [(r["area"], r["feasible"], r["best"]) for r in sheet() if r["status"] == "ok"]
    assert set(rows) == {("1.0", "False", "False"), ("3.0", "True", "True")}
    with Reader("study.db") as reader:
        assert {t.params["area"] for t in reader.trials("study") if t.feasible} == {3}
        frame = reader.history("study").to_frame().query("status == 'ok'")
    assert frame["feasible"].tolist() == (frame["area"] == 3).tolist()


def test_with_cases_feasible_and_the_values_over_them_are_the_designs():
    Path("study.toml").write_text(CASES)
    add(
        "area,case,depth,peak\n1,small,1,2\n1,large,2,3\n2,small,1,0.5\n2,large,4,3\n"
        "3,large,2,3\n4,large,6,3\n"
    )
    rows = sheet()
    found = {(r["area"], r["feasible"], r["depth_over_cases"], r["everyday"]) for r in rows}
    assert found == {
        ("1.0", "False", "2.0", "2.0"),
        ("2.0", "True", "4.0", "0.5"),
        ("3.0", "", "", ""),
        ("4.0", "False", "", ""),
    }
    assert list(rows[0])[:5] == ["trial", "status", "feasible", "best", "case"]
    frame = Report("study.db").trials
    assert [frame.index.name, *frame] == [*rows[0], "worker", "log"]
    assert frame.query("feasible")["depth_over_cases"].tolist() == [4, 4]

    askeval("export", "-o", "all.csv")
    Path("again.toml").write_text(CASES)
    askeval("add", "all.csv", "again.toml")
    assert {row["area"] for row in sheet("again.toml", "--best")} == {"2.0"}


def test_status_says_what_is_missing_what_is_out_and_what_was_edited():
    Path("study.toml").write_text(CASES)
    add("area,case,depth,peak\n3,large,2,3\n")
    askeval("ask", "--count", "2")
    result = askeval("status")
    assert "no design has a result for every case yet" in result.stdout
    assert "Out to be run by hand: 2." in result.stdout
    assert result.stderr == ""
    edit("high = 9", "high = 8")
    assert "edited: parameters.area has changed" in askeval("status").stderr
    edit("high = 8", "hihg = 8")
    assert "askeval check" in askeval("status").stderr


def test_a_list_without_designs_says_so():
    write_study(algorithm='"list"')
    assert "give some with `askeval add`" in askeval("run", code=1).stderr


def test_run_says_that_the_budget_cut_a_grid_short():
    write_study(budget="3", algorithm='{ name = "grid", levels = 3 }')
    edit(', goal = "minimize"', "")
    edit("seed = 1", 'seed = 1\nsubject_to = ["x + y <= 9"]')
    said = askeval("run").stdout
    assert "The sweep has 9 designs, more than the budget." in said
    assert "Sweep of 3 designs:" in said
    assert askeval("status").stderr == ""


@pytest.mark.parametrize(
    ("old", "new", "half"),
    [
        ('"head" }\nsim', '"head", sd = "sd" }\nsim', 1.645 * 0.2 / 2**0.5),
        ("[gauges.heads]", "[gauges.heads]\nsd = 0.2", 1.645 * 0.2 / 2**0.5),
        ("[gauges.heads]", "[gauges.heads]\nsd = 0.2\nweight = 9", 1.645 * 0.2 / 2**0.5),
        ("[gauges.heads]", "[gauges.heads]\nsd = 0.0001", 6.314 * 0.001),
        ("[gauges.heads]", "[gauges.heads]\nweight = 25", 6.314 * 0.001),
    ],
)
def test_a_lucky_fit_is_no_surer_than_a_stated_sd_allows(old, new, half):
    Path("study.toml").write_text(WELLS)
    Path("wells.csv").write_text("well,head,sd\na,10.001,0.2\nb,9.999,0.2\n")
    edit(old, new)
    askeval("run")
    (row,) = sheet("--intervals")
    assert (float(row["high"]) - float(row["low"])) / 2 == pytest.approx(half, rel=0.05)
    assert row["correlation with k"] == "1.0"


def test_an_interval_ends_exactly_on_a_bound():
    Path("study.toml").write_text(WELLS)
    Path("wells.csv").write_text("well,head\na,-40\nb,60\n")
    edit("high = 50", "high = 50, log = true")
    askeval("run")
    (row,) = sheet("--intervals")
    assert (row["low"], row["high"]) == ("0.0001", "50.0")


def test_predictions_are_columns_and_an_ensemble_is_marked():
    Path("study.toml").write_text(PEST)
    Path("case.pst").write_text("pcf\n* observation data\na 5.1 1 heads\nb 4.9 1 heads\n")
    Path("out.ins").write_text("pif @\nl1 !a! !b! !far!\n")
    askeval("run")
    askeval("export", "--ensemble", "3", "-o", "ensemble.csv")
    edit("budget = 15", "budget = 18")
    askeval("add", "ensemble.csv")
    askeval("run")
    members = [row for row in sheet() if row["given"] == "True"]
    assert len(members) == 3
    for row in members:
        assert float(row["far"]) == pytest.approx(2 * float(row["k"]), rel=1e-4)


def test_a_released_calibration_says_how_to_get_intervals():
    studies = Path(__file__).parents[1] / "study/formats/1-studies.zip"
    for file in zipfile.Path(studies, "calibration/").iterdir():
        Path(file.name).write_bytes(file.read_bytes())
    assert "hold no residuals" in askeval("export", "--intervals", code=1).stderr
    assert askeval("status").stderr == ""
