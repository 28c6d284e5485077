import json
from collections import Counter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest

from askeval.core.optimizer import Optimizer
from askeval.core.result_table import ResultTable
from askeval.core.settings import Settings
from askeval.study.database import Database
from askeval.study.reader import Reader
from askeval.studyfile.loading import load
from askeval.studyfile.opening import open_study
from tests.cli.support import askeval, edit, run, trials, write_study

SIGMA = 0.5


def write_noisy(keys="", budget=40):
    write_study(budget=budget)
    edit("[parameters]", f"noisy = true\n{keys}\n[parameters]")
    edit("{{ y }}", "{{ y }} {{ seed }}", "deck.tpl")
    edit("+ $2 ^ 2", "+ $2 ^ 2 + $3 % 1000 / 1000", "sim.sh")


def runs_by_design():
    return Counter(tuple(trial.params.values()) for trial in trials())


def bowl(x):
    return ((x - 0.5) ** 2).sum(axis=-1)


def search(seed, keys="", function=None, outputs="f = { goal = 'minimize' }", workers=30):
    """A noisy study's report and its luckiest run, with results told here and out of order."""
    rng = np.random.default_rng(seed)
    Path("study.toml").write_text(
        f'name = "s{seed}"\nseed = {seed}\nbudget = 300\nnoisy = true\nfunction = "math:sin"\n'
        f"{keys}\n[parameters]\nx = [-2, 2]\ny = [-2, 2]\n[outputs]\n{outputs}"
    )
    plan = load(Path("study.toml"))
    with Database(plan.database) as database:
        study = open_study(database, plan)
        while not study.done:
            batch = study.ask(workers)
            rows = rng.permutation(len(batch.ids))
            true = function(batch.x[rows]) if function else bowl(batch.x[rows])[:, None]
            study.record(
                batch.ids[rows].tolist(), ResultTable(true + rng.normal(0, SIGMA, true.shape))
            )
        best, runs = study.best, study.history.runs
        row = runs.scores[:, 0].argmin()
        luckiest = SimpleNamespace(x=runs.x[row], value=runs.measured[row, 0])
    with Reader(plan.database) as reader:
        summary = reader.summary(study.name)
    assert (summary.best.id, summary.best.value) == (best.id, best.value)
    return summary, [each.estimate for each in summary.front], luckiest


def test_run_and_status_report_the_mean_of_runs_made_after_the_design_was_picked():
    write_noisy("repeats = 2\nconfirm = 12")
    result = run("--workers", "3")
    best = result["best"]
    values = [trial.outputs["f"] for trial in trials() if trial.params == best["params"]]
    assert (result["evaluations"], len(runs_by_design())) == (40, 14)
    assert len(set(values)) > 2 and best["value"] == pytest.approx(fmean(values[2:]))
    assert (best["runs"], best["confirmed"]) == (len(values) - 2, True)
    assert 0 < best["standard_error"] < 0.5
    assert json.loads(askeval("status", "--json").stdout)["best"] == best
    (exported,) = json.loads(askeval("export", "--best", "--format", "json").stdout)
    assert exported["params"] == best["params"]
    assert exported["outputs"]["f"] == pytest.approx(best["value"])
    assert Path("bowl.runs/best.txt").read_text().split() == [Path(exported["folder"]).name]
    assert Path(exported["folder"]).is_dir()
    for command in ("run", "status"):
        shown = askeval(command).stdout
        assert f"{best['value']:.8g}" in shown and f"means of {best['runs']} runs made" in shown


def test_a_rerun_gets_the_seed_of_its_trial():
    write_noisy(budget=4)
    run()
    assert "The same as stored" in askeval("rerun", "3").stdout


def test_a_best_without_further_runs_is_marked_and_a_larger_budget_confirms_one():
    write_noisy("confirm = 0", budget=10)
    assert run()["best"]["confirmed"] is False
    assert "NOT CONFIRMED" in askeval("status").stdout
    edit("confirm = 0", "confirm = 8")
    edit("budget = 10", "budget = 18")
    assert run()["best"]["confirmed"] is True


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("repeats = 3", "add noisy = true"),
        ("noisy = true\nrepeats = 0", "repeats: input should be greater"),
        ("noisy = true\nconfirm = 12", "counts every run"),
    ],
)
def test_a_mistake_is_named(keys, message):
    write_study()
    edit("[parameters]", f"{keys}\n[parameters]")
    assert message in askeval("run", code=1).stderr


def test_the_reported_value_is_unbiased_where_the_luckiest_run_is_far_too_good():
    found = [search(seed, 'algorithm = "de"', workers=8) for seed in range(10)]
    assert abs(fmean(s.best.value - bowl(s.best.x) for s, _, _ in found)) < 0.3 * SIGMA
    assert fmean(lucky.value - bowl(lucky.x) for _, _, lucky in found) < -2 * SIGMA
    assert all(estimates[0].confirmed for _, estimates, _ in found)


def test_a_design_that_met_a_noisy_constraint_by_luck_is_not_reported():
    def limited(x):
        return np.column_stack([5 * x[:, 0], 5 * x[:, 0]])

    outputs = "f = { goal = 'minimize' }\ng = { min = 1 }"
    found = [search(seed, 'algorithm = "cmaes"', limited, outputs) for seed in range(6)]
    assert all(1 <= 5 * summary.best.x[0] < 1 + 5 * SIGMA for summary, _, _ in found)
    assert any(5 * lucky.x[0] < 1 for _, _, lucky in found)


def test_a_front_is_one_of_means():
    def two(x):
        return np.column_stack([bowl(x), bowl(x + 1)])

    outputs = "f = { goal = 'minimize' }\ng = { goal = 'minimize' }"
    summary, estimates, _ = search(1, 'algorithm = "nsga2"\nrepeats = 3', two, outputs)
    assert len(summary.front) > 1 and min(len(each.trials) for each in estimates) >= 3
    assert all(np.diff([each.values[1] for each in summary.front]) < 0)


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "islands", "random"])
def test_a_synchronous_noisy_search_is_the_same_for_any_workers_and_after_saving(algorithm):
    write_noisy("repeats = 2\nsynchronous = true\nstart = { x = 1, y = 1 }", budget=150)
    edit('"de"', f'"{algorithm}"')

    def points(workers):
        optimizer, asked = Optimizer(load(Path("study.toml")).settings), []
        while not optimizer.done:
            batch = optimizer.ask(workers)
            asked += batch.x.tolist()
            optimizer = Optimizer.load(optimizer.save()) if workers > 1 else optimizer
            optimizer.tell(batch.ids, bowl(batch.x) + np.sin(batch.ids * 1e3))
        return asked

    assert len(alone := points(1)) == 150 and alone == points(7)


def test_a_design_that_mostly_fails_is_not_the_best():
    write_noisy("repeats = 3\nconfirm = 0", budget=12)
    edit("awk", "case $1 in 1|2) exit 1;; 3) echo f = -9; exit;; esac\nawk", "sim.sh")
    result = run()
    assert result["failed"] == 2 and result["best"]["value"] > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-200, 1e200, 1e304, -1e308])
def test_means_and_their_errors_hold_for_values_of_any_size(scale):
    settings = Settings.of("random", [(0, 1)], budget=4, noisy=True, repeats=4, confirm=0)
    with Database("s.db") as database:
        study = database.create("s", settings)
        study.tell(study.ask(4).ids, scale * np.array([1.0, 1.0, 1.0, 1.4]))
        best = study.best
    assert [best.value / scale, best.estimate.standard_error / abs(scale)] == pytest.approx(
        [1.1, 0.1]
    )
    assert f"Standard errors: value {0.1 * abs(scale):.2g}" in askeval("status", "s.db").stdout
    (row,) = json.loads(askeval("export", "s.db", "--best", "--format=json").stdout)
    assert row["outputs"]["value"] == best.value
