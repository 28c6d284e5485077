"""Fronts, sweeps, cases, long parameters, and trials that no longer count."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from askeval import Database, Settings
from askeval.core.goals import RAN
from askeval.core.outcome import Outcome
from askeval.report.progress import progress
from askeval.report.study import Report
from tests.cli.support import askeval
from tests.report.studies import drawn, make, of_values

TWO = {"objectives": {"cost": "minimize", "lift": "maximize"}, "algorithm": "nsga2"}
SWEEP = {"objectives": {RAN: "minimize"}, "algorithm": "random"}
BOX = dict.fromkeys("abc", (0, 1))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(*arguments):
    return list(csv.DictReader(io.StringIO(askeval("export", "s.db", *arguments).stdout)))


def last_bar(capsys, results, **keywords):
    with Database(None) as database:
        study = database.create("s", Settings.of(bounds=BOX, budget=len(results), **keywords))
        with progress(study, []) as on_result:
            for outputs in results:
                (job,) = study.jobs(1)
                study.finish({job.id: Outcome(outputs)})
                on_result(job, Outcome(outputs))
    return capsys.readouterr().err.split("\r")[-1]


def test_the_pareto_plot_is_scaled_to_the_front_and_names_it():
    points = [(1, 1, 0), (2, 3, 0), (-500, 900, 1), (4, 4, 0), (3, 2, 0), (1e6, -1e3, 0)]
    results = [dict(zip(["cost", "lift", "g"], point, strict=True)) for point in points]
    report = of_values("s.db", results, constraints={"g": {"max": 0}}, **TWO)
    (axes,) = report.plot("pareto").axes
    assert 0 < min(axes.get_xlim() + axes.get_ylim()) < max(axes.get_xlim() + axes.get_ylim()) < 5
    names = {text.get_text(): list(text.xy) for text in axes.texts}
    assert names == {"1": [1, 1], "2": [2, 3], "4": [4, 4]}
    assert axes.get_title() == "2 of 6 lie outside this view"


def test_the_fronts_growth_is_that_of_its_volume(capsys):
    results = [{"cost": c, "lift": -d} for c, d in [(0, 10), (10, 0), (20, 20), (5, 5)]]
    shares = np.array([11, 21, 21, 46]) / 46  # up to the corner (11, 11)
    curve = drawn(of_values("s.db", results, **TWO).plot("growth").axes[0], "front")
    assert curve == pytest.approx(np.c_[1:5, shares])
    assert "front of 3, 54.3% of it from the last 1" in last_bar(capsys, results, **TWO)


def swept(job):
    a, b, _ = job.params.values()
    return {"peak": 3 * a + b, "time": b**2, "same": 1.0} | ({"rare": a} if a > 0.9 else {})


def test_a_sweep_shows_every_output_and_no_best(capsys):
    report = make("s.db", swept, BOX, budget=40, **SWEEP)
    labels = [(each.get_ylabel(), each.get_xlabel()) for each in report.plot("parameters").axes]
    assert labels == [(y, x) for y in ("peak", "time", "same", "rare") for x in "abc"]
    found = json.loads(askeval("status", "s.db", "--json").stdout)
    a = found["outputs"]["peak"]["importance"]["a"]
    assert found["best"] is None and 0.7 < a["low"] < 0.9 < a["high"]
    assert found["outputs"]["rare"]["importance"] is None
    bar = last_bar(capsys, [{"peak": 2.0}, {"peak": 5.0}], **SWEEP)
    status, page = askeval("status", "s.db").stdout, report.write("s.html").read_text()
    assert "it did not change" in status
    assert "peak 2 to 5" in bar and "b 100% (" in status
    for text in (bar, status, page, askeval("export", "s.db").stdout, str(list(report.trials))):
        assert RAN not in text and "Best" not in text and "True,True" not in text
    assert "best" not in [line.get_label() for line in report.plot("parameters").axes[0].lines]
    assert "has no goal" in askeval("export", "s.db", "--best", code=1).stderr


def test_withdrawn_trials_and_those_outside_the_ranges_are_no_contenders():
    with Database("s.db") as database:
        study = database.create("s", Settings.of("de", {"x": (0, 1)}))
        ids = study.enqueue([[0.1], [0.2], [0.9], [0.3], [0.4]])
        study.finish({id: Outcome({"value": id}) for id in ids[:4]} | {5: Outcome(failure="no")})
        study.correct({2: Outcome({"value": 20.0})})
        study.withdraw([1, 5], "<b>loose</b> gauge")
        study.reconfigure(study.settings.replace(parameters={"x": (0, 0.5)}))
    rows, report = exported(), Report("s.db")
    assert [row["status"] for row in rows] == ["withdrawn", "ok", "ok", "ok", "withdrawn"]
    assert rows[0]["withdrawn"] == "<b>loose</b> gauge" and "= 2.0" in rows[1]["corrected"]
    assert report.trials["status"].tolist() == [row["status"] for row in rows]
    (axes,) = report.plot("parameters").axes
    assert drawn(axes, "trial") == [[0.2, 20], [0.3, 4]]
    assert (drawn(axes, "best"), drawn(axes, "corrected")) == ([[0.3, 4]], [[0.2, 20]])
    assert {y for _, y in drawn(report.plot("progress").axes[0], "best so far")} == {20, 4}
    page = report.write("s.html").read_text()
    assert "&lt;b&gt;loose" in page and "value = 2.0 until" in page and "There are 1." in page
    assert "Failures" not in page + askeval("status", "s.db").stdout


def test_export_names_only_folders_that_exist():
    Path("sub/kept").mkdir(parents=True)
    Path("gone").mkdir()  # but not beside the database
    results = [Outcome({"value": 1}, folder=name) for name in ("kept", "gone")]
    report = of_values("sub/s.db", results)
    records = json.loads(askeval("export", "sub/s.db", "--format=json").stdout)
    assert [each["folder"] for each in records] == ["kept", None]
    assert report.trials["folder"].isna().tolist() == [False, True]


def test_a_study_with_cases_goes_by_designs():
    goals = {
        "cases": {"small": {"rain": 1}, "large": {"rain": 3}},
        "over_cases": {"peak": "max"},
        "objectives": {"peak": "minimize"},
    }
    runs = [(1, "small", 2), (1, "large", 6), (2, "large", 3), (2, "small", 1), (3, "small", 0)]
    with Database("s.db") as database:
        study = database.create("s", Settings.of("de", {"area": (0, 4)}, **goals))
        for area, case, peak in runs:
            study.add([[area]], [{"case": case, "peak": peak, "spill": 10 * peak}])
    report = Report("s.db")
    (axes,) = report.plot("parameters").axes
    assert (sorted(drawn(axes, "trial")), drawn(axes, "best")) == ([[1, 6], [2, 3]], [[2, 3]])
    best = [(row["case"], row["peak"]) for row in exported("--best")]
    assert sorted(best) == [("large", "3.0"), ("small", "1.0")]
    lines = [line.split() for line in askeval("status", "s.db").stdout.splitlines()]
    assert ["peak", "3", "minimize"] in lines and ["small", "-4", "1", "10"] in lines
    assert "Its cases" in report.write("s.html").read_text()


def test_designs_with_cases_missing_are_drawn_and_counted():
    goals = {
        "cases": {"small": {}, "large": {}},
        "over_cases": {"peak": "max", "spill": "mean"},
        "expressions": {"cost": "10 * area"},
        "objectives": {"cost": "minimize"},
        "constraints": {"peak": {"max": 5}, "spill": {"max": 5}},
    }
    runs = [(4, "small", 1), (4, "large", 3), (1, "large", 9), (2, "large", 6), (3, "small", 2)]
    with Database("s.db") as database:
        study = database.create("s", Settings.of("de", {"area": (0, 4)}, **goals))
        for area, case, peak in runs:
            study.add([[area]], [{"case": case, "peak": peak, "spill": peak}])
    report = Report("s.db")
    (axes,) = report.plot("parameters").axes
    assert sorted(drawn(axes, "infeasible, not all cases run")) == [[1, 10], [2, 20]]
    assert (drawn(axes, "not all cases run"), drawn(axes, "feasible")) == ([[3, 30]], [[4, 40]])
    peak, spill = report.plot("constraints").axes
    assert sorted(y for _, y in drawn(peak, "infeasible, not all cases run")) == [6, 9]
    assert peak.get_title() == "met by 1, broken by 2, unknown for 1"
    assert spill.get_title() == "met by 1, broken by 0, unknown for 3"
    assert {y for _, y in drawn(report.plot("progress").axes[0], "best so far")} == {40}


def test_a_finished_study_does_not_say_what_it_is_doing_now():
    report = make("s.db", lambda job: job.params["x"] ** 2, algorithm="auto", budget=8)
    _, doing = report.summary.description.split("It was ")
    for text in (askeval("status", "s.db").stdout, report.write("s.html").read_text()):
        assert "Algorithm, at the end: " in text and f"It was {doing}" in text
        assert "Now " not in text


def test_long_parameters_and_many_stay_readable():
    bounds = {"k": {"low": 1, "high": 100, "log": True, "size": 300}}
    bounds |= {f"p{at}": (0, 1) for at in range(200)}
    report = of_values("s.db", [2, 1], bounds=bounds)
    lines = askeval("status", "s.db").stdout.splitlines()
    assert len(lines) < 40 and lines[2].split()[0] == "k[0…299]"
    assert any("171 more parameters" in line for line in lines)
    best = [y for _, y in drawn(report.plot("items").axes[0], "best")]
    assert best == report.summary.best.params["k"]
    of_values("f.db", [{"cost": 1, "lift": 1}, {"cost": 2, "lift": 2}], bounds=bounds, **TWO)
    assert max(map(len, askeval("status", "f.db").stdout.splitlines())) < 200
