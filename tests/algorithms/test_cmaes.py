import numpy as np
import pytest

import askeval
from askeval.algorithms.evolutionary.bounds import Mirror, fold, unfold
from askeval.algorithms.evolutionary.cmaes import CHECK_EVERY
from askeval.algorithms.evolutionary.gaussian import DiagonalCovariance
from benchmarks import cmaes_convergence as convergence
from tests.loops import drive, sphere


def evaluations(function, n, target=1e-8, budget=200_000, **options):
    stop = {"target": target}
    optimizer = askeval.Optimizer(
        "cmaes", [(-5, 5)] * n, seed=1, budget=budget, stop=stop, **options
    )
    drive(optimizer, function)
    return optimizer.evaluations if optimizer.stop_reason == "target" else np.inf


def rastrigin(x):
    return (10 + (x - 1.3) ** 2 - 10 * np.cos(2 * np.pi * (x - 1.3))).sum(axis=-1)


@pytest.mark.slow
@pytest.mark.parametrize("function", [convergence.ellipsoid, convergence.rosenbrock])
def test_it_needs_no_more_evaluations_than_pycma(function):
    ours, theirs = (
        convergence.median(run, function, 10, seeds=11)
        for run in (convergence.ours, convergence.pycma)
    )
    assert ours <= 1.1 * theirs < np.inf


def test_the_active_update_pays():
    function = convergence.ellipsoid(10, seed=1)
    assert evaluations(function, 10) < 0.85 * evaluations(function, 10, active=False) < np.inf


def test_sep_is_quicker_where_variables_are_separable():
    def function(x):
        return (x - 1.3) ** 2 @ np.logspace(0, 6, 20)

    assert evaluations(function, 20, sep=True) < 0.6 * evaluations(function, 20) < np.inf


def test_sep_takes_over_for_very_many_variables():
    optimizer = askeval.Optimizer("cmaes", [(0, 1)] * 5000, seed=1)
    assert isinstance(optimizer.algorithm.gaussian.covariance, DiagonalCovariance)


@pytest.mark.parametrize("restarts", ["ipop", "bipop"])
def test_restarts_solve_what_one_run_does_not(restarts):
    assert evaluations(rastrigin, 5, restarts="none") == np.inf
    assert evaluations(rastrigin, 5, restarts=restarts) < np.inf


def test_without_restarts_it_finishes():
    optimizer = askeval.Optimizer("cmaes", [(-5, 5)] * 2, seed=1, restarts="none")
    drive(optimizer)
    assert optimizer.stop_reason == "finished"
    assert optimizer.best.value < 1e-12


def test_a_variance_that_rounding_made_negative_ends_the_run_without_a_warning():
    optimizer = askeval.Optimizer("cmaes", [(-5, 5)] * 2, seed=1, restarts="none")
    cmaes = optimizer.algorithm
    cmaes.gaussian.generation = CHECK_EVERY - 1
    batch = optimizer.ask(cmaes.population)
    cmaes.gaussian.covariance.c[0, 0] = -100.0
    optimizer.tell(batch.ids, sphere(batch.x))
    assert cmaes.finished


def test_an_optimum_in_a_corner_is_reached():
    assert evaluations(lambda x: (x + 5).sum(axis=-1), 10, budget=5000) < np.inf


def test_the_published_preset_solves_a_sphere():
    assert evaluations(sphere, 10, target=1e-6, preset="published", population=10) < 3000


def test_folding_is_continuous_inside_the_cube_and_undone():
    genes = np.linspace(-5, 5, 100_001)[:, None]
    x = fold(genes)
    assert x.min() == pytest.approx(0, abs=1e-12) and x.max() == pytest.approx(1)
    assert np.abs(np.diff(x[:, 0])).max() <= 1.000001e-4
    assert unfold(x, near=genes) == pytest.approx(genes, abs=1e-6)


def test_every_integer_fills_as_much_of_the_line():
    mirror = Mirror(np.array([4.0]))
    x = mirror.fold(np.linspace(-50, 50, 100_001)[:, None])
    assert np.bincount((x[:, 0] * 4).astype(int)) / len(x) == pytest.approx(
        [0.18, 0.32, 0.32, 0.18], abs=0.02
    )  # each end is met half as often, and is as wide since its mirror image adjoins it
