import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from askeval import AskevalError
from askeval.characterization import bench, characterize, kinds
from askeval.characterization.conclusions import traits_by_case
from askeval.characterization.notation import spelt, table_of
from askeval.characterization.outcome import TABLES
from askeval.characterization.plan import Conditions
from askeval.characterization.run import SHARES
from askeval.cli.main import main
from askeval.report import characterization as report
from tests.characterization import own

SMALL = {
    "algorithms": ["de", "cmaes", "random"],
    "problems": ["sphere", "matyas"],
    "dims": 2,
    "runs": 3,
    "budget": "400n",
    "populations": [10, 40],
    "variations": "random budget_factor=2",
}


def tables_in(folder):
    return {name: (folder / f"{name}.csv").read_text() for name in TABLES}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return characterize(**SMALL, folder=folder, workers=1), folder


def test_what_was_run_is_stated(done):
    study, _ = done
    de = study.setups.set_index("algorithm").loc["de"]
    assert "base=current-to-pbest" in de.options and "f={low = 0.4, high = 1.0}" in de.options
    assert (de.populations, de.budget, de.runs) == ("10, 40", "400n", 12)
    assert study.setups.evaluations.sum() == study.runs.evaluations.sum()
    assert "2 of 2 shifted (seed 1), none rotated" in str(study)
    assert "de differs from its published setting (preset=published) in repeats, base, f," in str(
        study
    )
    assert "random differs" not in str(study)


def test_the_stated_options_run_the_same_search():
    small = {"dims": 2, "runs": 1, "budget": 61, "populations": "default", "workers": 1}
    given = ["de preset=published", "rcga mutation=['gaussian', 'polynomial']"]
    study = characterize(given, "sphere", shift=None, **small)
    assert study.remarks[0] == "Cases: none shifted, none rotated."
    assert [each.split()[0] for each in study.remarks[1:]] == ["rcga"]
    assert (set(study.setups.budget), set(study.setups.populations)) == ({"61"}, {"its own"})
    again = characterize(study.setups.options, "sphere", shift=None, **small)
    assert again.runs.error.tolist() == study.runs.error.tolist()


def test_the_best_population_is_kept_and_failures_are_varied(done):
    study, _ = done
    results = study.results.set_index(["algorithm", "problem"])
    assert results.loc["cmaes"].population.tolist() == [10, 10]
    assert results.loc["cmaes"].success_rate.tolist() == [1, 1]
    assert results.loc["de"].separability.tolist() == ["additive", "nonseparable"]
    assert len(study.sweep) == 12
    assert study.runs[study.runs.variation != ""].budget.tolist() == [1600] * 6
    assert "random solves 0% of its runs, and 0 of 2 cases every time." in study.conclusions
    assert study.ranks.algorithm.iloc[-1] == "random"


@pytest.mark.slow
def test_the_default_sweep_does_not_stop_at_a_failure():
    study = characterize("rcga preset=published", "beale", runs=5, shift=None, workers=1)
    tried = study.sweep.cpem_mean.to_numpy()
    first_worse = (tried[1:] >= tried[:-1]).argmax() + 1
    assert study.sweep.success_rate[: first_worse + 1].max() < 0.5
    assert study.results.success_rate.item() == 1


def test_the_table_of_traits_agrees_with_their_plot():
    small = {"dims": 5, "runs": 1, "budget": "2000n", "populations": [20], "workers": 1}
    traits = characterize(["rcga", "cmaes"], "sphere", **small).traits
    table = traits_by_case(traits).set_index("algorithm")
    plotted = traits.pivot_table("diversity", "share", "algorithm").dropna()
    assert table.diversity.to_dict() == plotted.iloc[-1].to_dict()
    assert table.diversity["cmaes"] < table.diversity["rcga"] / 10


def test_cases_of_two_sizes_share_the_points_of_the_runtime_plot():
    small = {"runs": 1, "budget": "333n", "populations": "default", "workers": 1}
    study = characterize("cmaes", "sphere", dims=[2, 3], **small)
    (line,) = report._runtimes(study).figure.axes[1].lines
    assert line.get_xdata() == pytest.approx(333 * SHARES)


def test_processes_give_the_same_tables(done, tmp_path):
    characterize(**SMALL, folder=tmp_path, workers=2)
    assert tables_in(tmp_path) == tables_in(done[1])


def test_an_interrupted_study_goes_on_and_repeats_no_run(done, tmp_path, monkeypatch):
    made, measure = [], bench.measure

    def counted(setup, run):
        made.append((setup.id, run))
        if len(made) == 10:
            raise KeyboardInterrupt
        return measure(setup, run)

    monkeypatch.setattr(bench, "measure", counted)
    with pytest.raises(KeyboardInterrupt):
        characterize(**SMALL, folder=tmp_path, workers=1)
    with ThreadPoolExecutor(3) as threads:
        study = characterize(**SMALL, folder=tmp_path, executor=threads)
    assert len(made) == len(study.runs) + 1
    assert tables_in(tmp_path) == tables_in(done[1])


@pytest.mark.slow
def test_dask_gives_the_same_tables(done, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        characterize(**SMALL, folder=tmp_path, executor=client.get_executor())
    assert tables_in(tmp_path) == tables_in(done[1])


@pytest.mark.parametrize("never", [np.inf, np.nan])
def test_a_trait_without_a_value_has_no_panel(done, never):
    study = done[0]
    whole = next(report._traits(replace(study, traits=study.traits.assign(takeover=2.0))))
    assert len(whole.figure.axes) == 4 and "takeover" not in whole.caption
    plot = next(report._traits(replace(study, traits=study.traits.assign(takeover=never))))
    assert [axes.get_title() for axes in plot.figure.axes] == list(report.TRAITS.values())[:3]
    assert "takeover" in plot.caption


@pytest.mark.slow
def test_the_command_with_a_users_code_and_its_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "my code.py"
    file.write_text(Path(own.__file__).read_text())
    arguments = ["my code.py:Climber label==<b>$x_{$", "de", "--runs=2", "--budget=200"]
    arguments += ["-p", "my code.py:ramp bounds=[[0, 10], [0, 10]] optimum=3", "-p", "shekel_5"]
    result = CliRunner().invoke(main, ["characterize", *arguments, "--workers=2", "--figures=svg"])
    assert result.exit_code == 0, result.output
    html = (tmp_path / "characterization/report.html").read_text()
    assert "&lt;b&gt;" in html and "<b>" not in html
    assert "base=current-to-pbest" in html and "de differs from its published setting" in html
    assert not re.search(r'(src|href)="(?!data:|#)', html)
    saved = {path.stem.split("-")[0] for path in (tmp_path / "characterization/figures").iterdir()}
    assert saved == {
        "runtimes",
        "convergence",
        "generations",
        "sweep",
        "traits",
        "curves",
        "basins",
    }
    assert pd.read_csv("characterization/results.csv").algorithm[0] == "'=<b>$x_{$"


def test_runs_of_edited_code_are_not_reused(tmp_path):
    file, source = tmp_path / "mine.py", Path(own.__file__).read_text()

    def error(text):
        file.write_text(text)
        small = {"runs": 1, "budget": 100, "populations": "default", "workers": 1}
        return characterize(f"{file}:Climber", "matyas", folder=tmp_path, **small).runs.error[0]

    assert error(source) != error(source.replace("= 0.1", "= 0.3"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "problem"), [("nsga2", "zdt1 dim=3"), ("random", "g06"), ("de", "dejong_4")]
)
def test_reports_of_other_kinds_of_problem(tmp_path, algorithm, problem):
    study = characterize(algorithm, problem, runs=1, budget=100, populations="default", workers=1)
    assert f"{algorithm} solves 0%" in report.write(study, tmp_path).read_text()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"algorithms": "cmase"}, "Did you mean 'cmaes'"),
        ({"algorithms": "de cr=7"}, "de cr=7 on sphere.*between 0 and 1"),
        ({"algorithms": ["de", "de"]}, "given twice"),
        ({"algorithms": []}, "give an algorithm"),
        ({"algorithms": "cr=0.1"}, "name first"),
        ({"algorithms": "absent.py:Mine"}, "cannot import"),
        ({"algorithms": "json:loads"}, "not a subclass"),
        ({"problems": "rastrign"}, "Did you mean 'rastrigin'"),
        ({"problems": "clasic"}, "Did you mean 'classic'"),
        ({"problems": "zdt1"}, "takes one objective"),
        ({"problems": {"name": own.ramp, "bounds": [(0, 1)]}}, "optimum: is required"),
        ({"variations": "ma rho=1"}, "not in the study"),
        ({"variations": "de rho=1"}, "unknown key 'rho'"),
        ({"budget": "lots"}, "budget: give"),
        ({"populations": [2]}, "at least 4"),
        ({"run": 3}, "Did you mean 'runs'"),
    ],
)
def test_bad_input_is_refused_before_any_run(tmp_path, given, message):
    with pytest.raises(AskevalError, match=message):
        characterize(**SMALL | {"variations": ()} | given, folder=tmp_path, workers=1)
    assert not list(tmp_path.rglob("*.csv"))


def test_cases():
    def chosen(*given, **conditions):
        return Conditions.parse(conditions).cases(given)

    assert len(chosen("classic", "sphere")) == 72
    assert [case.dim for case in chosen("sphere", "easom", dims=[3, 5])] == [3, 5, 2]
    assert [case.spec.get("shift") for case in chosen("sphere", "g06", "generated")] == [
        1,
        None,
        None,
    ]
    assert "shift" not in chosen("sphere", shift=None)[0].spec
    assert [case.name for case in chosen("levy", "levy rotate=2")] == ["levy", "levy rotate=2"]


def test_notation():
    table = {"f": {"low": 0.4, "high": 1}, "base": "current-to-best", "repeats": True, "a": "1"}
    assert table_of(spelt("de", table)) == {"name": "de", **table}
    assert table_of(" de, cr = 0.1, base=rand ") == {"name": "de", "cr": 0.1, "base": "rand"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sphere", ["additive", "unimodal", "short path", None]),
        ("six_hump_camel", ["nonseparable", "multimodal", None, "not deceptive"]),
    ],
)
def test_measured_kinds(name, expected):
    assert list(kinds.measured({"name": name, "dim": 2}).values()) == expected
