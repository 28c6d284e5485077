"""The searches use all that is known without a run: other results, formulas, grids, failures."""

import numpy as np
import pytest

import askeval
from askeval.algorithms.auto import planner
from askeval.algorithms.auto.methods import Method
from askeval.algorithms.modelled.evidence import valid_results
from askeval.algorithms.modelled.local_model import Ellipsoid
from askeval.algorithms.modelled.placing import cell_widths
from askeval.algorithms.modelled.tuning import GUIDE
from askeval.core.saving import Saved
from benchmarks.evaluations import designs
from tests.cli import support
from tests.loops import drive, drive_workers

MODELLED = ["auto", "trust-region", "lq-cmaes", "brent-step"]
BOX = [(-5, 5)] * 5
OPTIMUM = np.array([2.9, -3.3, 1.1, -0.7, 3.6])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]


def bowl(x):
    return ((x - OPTIMUM) @ TURN) ** 2 @ np.logspace(0, 2, 5)


def task_of(bounds, **keywords):
    return askeval.Optimizer("auto", bounds, **keywords).algorithm.task


def test_every_result_from_elsewhere_informs_the_first_steps():
    optimizer = askeval.Optimizer("auto", BOX, budget=5, seed=1)
    x = np.random.default_rng(1).uniform(-5, 5, (1000, 5))
    optimizer.add(x, bowl(x))
    assert len(valid_results(optimizer.algorithm.task)) == 1000
    drive(optimizer, bowl)
    assert optimizer.best.value < 1e-3 < 1 < bowl(x).min()


def test_results_outside_a_narrowed_range_inform_the_search():
    wide = askeval.Optimizer("random", BOX, budget=100, seed=1)
    drive(wide, bowl)
    runs = wide.history.runs
    settings = askeval.Optimizer("auto", np.c_[OPTIMUM - 1, OPTIMUM + 0.5], seed=1).settings
    history = settings.new_history()
    history.restore(runs.ids, runs.x, runs.measured, np.zeros(len(runs), bool))
    narrow = askeval.Optimizer.resumed(Saved(settings, history, 0.0, None, None))
    assert narrow.best is None
    points = drive(narrow, bowl, until=14)  # a quadratic has 21 coefficients
    assert narrow.best.value < 1e-6 and np.abs(points - OPTIMUM + 0.25).max() <= 0.75 + 1e-12


def test_models_see_the_mean_of_a_noisy_designs_runs():
    optimizer = askeval.Optimizer("auto", BOX, noisy=True, repeats=3, seed=1)
    optimizer.tell(optimizer.ask(6).ids, [1, 2, 6, 10, np.nan, 20])
    found = valid_results(optimizer.algorithm.task, marked=[2])
    assert found.fitness.tolist() == pytest.approx([15, 3])
    assert (found.notes[:, 0] > 0).tolist() == [False, True]


def test_a_batch_is_one_proposal(monkeypatch):
    sizes, propose = [], planner.Planner.propose
    monkeypatch.setattr(
        planner.Planner, "propose", lambda self: sizes.append(self.task.wanted) or propose(self)
    )
    assert len(askeval.Optimizer("auto", BOX, seed=1).ask(4)) == 4
    assert sizes == [4]


@pytest.mark.parametrize("centre", [[0.3, 0.6], [0.0, 1.0]])
def test_a_formulas_derivatives_are_exact_even_on_a_face(centre):
    task = task_of({"a": (0, 1), "b": (0, 1)}, expressions={"value": "a**2 + 3 * a * b - b"})
    (a, b), axes = centre, np.array([[0.2, 0.1], [0.0, 0.3]])
    value, gradient, hessian = Ellipsoid(task, np.array(centre), np.arange(2), axes).formulas
    assert value == pytest.approx(a**2 + 3 * a * b - b)
    np.testing.assert_allclose(gradient[0], [2 * a + 3 * b, 3 * a - 1] @ axes, atol=1e-9)
    np.testing.assert_allclose(hessian[0], axes.T @ [[2, 3], [3, 0]] @ axes, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "problem", "budget"),
    [
        ("auto", "shares that sum to 1", 45),
        ("auto", "shares that sum to at most 1", 45),
        ("auto", "on a known sphere", 35),
        ("auto", "known curved cost", 30),
        ("lq-cmaes", "shares that sum to 1", 60),
        ("lq-cmaes", "shares that sum to at most 1", 100),
        ("auto", "digits = 4", 80),
        ("auto", "step = 0.01", 80),
        ("auto", "step = 0.1", 80),
        ("auto", "step = 1", 80),
    ],
)
@pytest.mark.slow
def test_known_constraints_and_grids_take_few_runs(name, problem, budget):
    make = (designs.KNOWN | designs.GRIDS)[problem]
    assert np.median([designs.runs_needed(name, make, s, budget)[0] for s in (1, 2, 3)]) <= budget


def test_numeric_choices_do_as_well_as_their_index(monkeypatch):
    def needed(kind):
        return designs.runs_needed("auto", designs.GRIDS[f"pipes, {kind}"], 1, 100)[0]

    assert needed("as choices") <= needed("by index") <= 100
    monkeypatch.setattr(GUIDE, "most_runs", 0)  # a Gaussian process also sees the sizes themselves
    assert needed("as choices") == needed("by index") <= 100


def test_a_repaired_probe_does_not_mislead_a_line_search():
    optimum = np.array([0.1, 0.25, 0.05, 0.3, 0.12])
    optimizer = askeval.Optimizer(
        "brent-step", designs.box(0, 1), budget=100, seed=1, subject_to=f"{designs.TOTAL} <= 1"
    )
    drive(optimizer, lambda x: ((x - optimum) ** 2).sum(axis=1))
    assert optimizer.best.value < 1e-10


def test_interaction_is_not_judged_from_repaired_points():
    design = designs.rippled_shares(np.random.default_rng(1))
    optimizer = askeval.Optimizer("auto", design.bounds, budget=120, seed=1, **design.keywords)
    drive(optimizer, lambda x: [design.run(row) for row in x])
    assert np.isnan(optimizer.algorithm.chosen.findings.interaction)


def test_the_width_of_a_cell():
    each = [{}, {"step": 0.01}, {"digits": 2}, {"integer": True}]
    task = task_of([{"low": 1, "high": 101, **more} for more in each])
    assert cell_widths(task, np.full(4, 0.5)) == pytest.approx([0, 1e-4, 1 / 99, 1 / 101])


def test_it_moves_on_once_the_best_cell_is_found():
    optimizer = askeval.Optimizer("auto", [{"low": -5, "high": 5, "step": 0.01}] * 2, seed=1)
    drive(optimizer, lambda x: ((x - 1.3) ** 2).sum(axis=1) + x.prod(axis=1), until=300)
    assert optimizer.proposed < 2 * optimizer.evaluations


def runs_to_first_valid(name, works, seed):
    optimizer = askeval.Optimizer(name, BOX, seed=seed)
    while optimizer.best is None:
        drive(optimizer, lambda x: np.where(works(x), 1.0, np.nan), count=1, until=1)
    return optimizer.evaluations


@pytest.mark.parametrize("name", MODELLED)
def test_while_nothing_is_valid_it_spreads_out(name):
    def needed(works):
        return [runs_to_first_valid(name, works, seed) for seed in range(10)]

    assert max(needed(lambda x: np.abs(x).max(axis=1) > 2.5)) <= 3
    assert np.median(needed(lambda x: x[:, 0] > 4)) <= 10


@pytest.mark.parametrize("workers", [1, 6])
def test_it_searches_from_the_first_valid_result(workers):
    optimizer = askeval.Optimizer("auto", BOX, budget=120, seed=1, stop={"target": 1e-6})
    optimizer.tell(optimizer.ask(1).ids, [np.nan])
    assert "spreading out" in optimizer.describe()
    drive_workers(optimizer, workers, seed=1, function=lambda x: bowl(x) if x[4] > 2 else np.nan)
    assert optimizer.stop_reason == "target"


def test_a_study_whose_centre_fails_is_not_given_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    support.write_study("awk '{ exit $1^2 + $2^2 < 2 }' deck || exit 1", algorithm='"auto"')
    summary = support.run()
    assert summary["evaluations"] == 12 and 0 < summary["failed"] < 12


class Corners(askeval.Algorithm):
    eager = True

    def propose(self):
        self.finished = True
        return np.array([[0.0, 0.0], [1.0, 1.0]])

    def update(self, results):
        pass


class CornersFirst(Method):
    search, cost = Corners, 1

    def open(self):
        return self.restart()

    def share(self):
        return 0.0

    def restart(self):
        return self.portfolio.begin(Corners(self.task, self.portfolio.options, self.rng))


def test_a_method_is_added_by_listing_it(monkeypatch):
    monkeypatch.setattr(planner, "METHODS", (CornersFirst, *planner.METHODS))
    optimizer = askeval.Optimizer("auto", BOX[:2], budget=40, seed=1)
    assert drive(optimizer)[:2].tolist() == [[-5, -5], [5, 5]]
    assert optimizer.best.value < 1e-10
