"""With few runs, `auto` weighs another basin against another digit."""

import numpy as np
import pytest

import askeval
from askeval.algorithms.auto.turns import Turn, next_turn
from askeval.algorithms.modelled.gp.steps import _afar
from askeval.algorithms.modelled.tuning import DESCENT, GUIDE
from tests.loops import drive, drive_workers

SQUARE = [(0, 1)] * 2
SEEDS = range(6)


def two_basins(x):
    """The middle of the box drains to a basin of depth 1, and a corner to one of depth 2."""
    near, far = (((x - centre) ** 2).sum(axis=1) for centre in ([0.42, 0.55], [0.88, 0.13]))
    return -np.exp(-near / 0.1) - 2 * np.exp(-far / 0.02)


def bests(function, budget, rounds_of=1, bounds=SQUARE):
    found = []
    for seed in SEEDS:
        optimizer = askeval.Optimizer("auto", bounds, budget=budget, seed=seed)
        while not optimizer.done:
            batch = optimizer.ask(rounds_of)
            optimizer.tell(batch.ids, function(batch.x))
        found.append(optimizer.best.value)
    return np.array(found)


@pytest.mark.parametrize(("budget", "workers"), [(40, 1), (96, 8)])
@pytest.mark.slow
def test_it_finds_the_deeper_basin_more_often_than_without_the_models(budget, workers, monkeypatch):
    guided = np.count_nonzero(bests(two_basins, budget, workers) < -2)
    monkeypatch.setattr(GUIDE, "most_runs", 0)
    assert guided >= 5 and guided > np.count_nonzero(bests(two_basins, budget, workers) < -2)


def test_a_short_run_still_ends_with_many_digits():
    def valley(x):
        return np.cosh(3 * (x[:, 0] - 0.7)) + (x[:, 1] - x[:, 0] ** 2) ** 2 - 1

    assert bests(valley, 50).max() < 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_a_record_from_the_models_last_runs_is_taken_up(seed, monkeypatch):
    optimizer = askeval.Optimizer("auto", SQUARE, budget=160, seed=seed)
    while optimizer.evaluations < 120 and (
        not optimizer.evaluations or optimizer.best.value > -1.3
    ):
        batch = optimizer.ask(8)
        optimizer.tell(batch.ids, two_basins(batch.x))
    monkeypatch.setattr(GUIDE, "most_runs", 0)
    later = optimizer.ask(8).x
    assert np.median(np.linalg.norm(later - optimizer.best.x, axis=1)) < 0.3


def test_a_face_is_worth_less_unless_the_best_is_on_it():
    best = np.array([[0.0, 0.5]])
    points = np.array([[0.5, 0.5], [0.0, 0.8], [0.5, 1.0], [1.0, 1.0]])
    inner, own_face, face, corner = _afar(points, lambda x: np.ones(len(x)), best, best[0])
    assert inner == own_face == 1 and 0 < corner < face < 0.1


def test_spare_workers_try_a_longer_step_and_then_its_surroundings(monkeypatch):
    monkeypatch.setattr(DESCENT, "first_radius", 0.01)
    optimizer = askeval.Optimizer("trust-region", [(0, 100)] * 2, start=[3, 3], seed=1)
    drive(optimizer, lambda x: -x.sum(axis=1), until=6)
    step, longer, *beside = optimizer.ask(5).x - optimizer.best.x
    assert longer == pytest.approx(2 * step)
    assert np.linalg.norm(beside - step, axis=1).max() < np.linalg.norm(step)


def test_a_large_budget_gets_no_gaussian_process():
    def is_used(budget):
        optimizer, accounts = askeval.Optimizer("auto", SQUARE, budget=budget, seed=1), ""
        for _ in range(25):
            drive(optimizer, two_basins, until=1)
            accounts += optimizer.describe()
        return "Gaussian process" in accounts

    assert is_used(50) and is_used(None) and not is_used(5000)


def test_it_resumes_while_the_models_take_turns():
    whole, resumed = (askeval.Optimizer("auto", SQUARE, budget=45, seed=2) for _ in range(2))
    points = []
    while not resumed.done:
        points += drive(resumed, two_basins, until=4).tolist()
        resumed = askeval.Optimizer.load(resumed.save())
    assert points == drive(whole, two_basins).tolist()


def test_a_model_with_no_new_point_near_the_best_rests():
    bounds = [{"low": 0, "high": 5, "integer": True}] * 2
    optimizer = askeval.Optimizer("auto", bounds, budget=36, seed=1)
    drive_workers(optimizer, 8, seed=0, function=lambda x: ((x - [4, 1]) ** 2).sum(axis=-1))
    assert optimizer.best.x.tolist() == [4, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_descent_slides_along_the_edge_of_a_failing_region(seed):
    def cliff(x):
        return np.where(x.sum(axis=1) < 1, np.nan, (x**2).sum(axis=1))

    optimizer = askeval.Optimizer("trust-region", [(-5, 5)] * 3, budget=120, seed=seed)
    drive(optimizer, cliff)
    assert optimizer.best.value < 1 / 3 + 1e-3


def test_an_output_that_is_zero_wherever_its_limit_is_met_does_not_stall_a_descent():
    def limits(x):
        spill = 50 * (0.5 - x[:, 0] - x[:, 1]).clip(0.0)
        return np.c_[spill, x[:, 0] * (2 - x[:, 1]) - 0.5]

    needed = []
    for seed in range(8):
        optimizer = askeval.Optimizer(
            "trust-region", SQUARE, budget=60, seed=seed, constraints=2, stop={"target": 0.225}
        )
        drive(optimizer, lambda x: x[:, 1], constraints=limits)
        needed.append(optimizer.evaluations)
    assert np.median(needed) <= 20 and max(needed) < 60, needed


@pytest.mark.parametrize("level", [0.0, 1.0])
@pytest.mark.slow
def test_it_leaves_a_plateau_to_find_a_dip(level):
    def dip(x):
        return level + np.minimum(0.0, ((x - 0.8) ** 2).sum(axis=1) - 0.02)

    assert bests(dip, 50).max() < level - 0.019


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_it_finds_the_corner_that_passes_a_test_with_no_slope(seed):
    optimizer = askeval.Optimizer("auto", SQUARE, budget=50, seed=seed, constraints=[{"max": 0.5}])
    drive(
        optimizer,
        lambda x: ((x - 0.63) ** 2).sum(axis=1),
        constraints=lambda x: 1.0 * ((x[:, 0] < 0.8) | (x[:, 1] > 0.3)),
    )
    assert optimizer.best.feasible


def test_misses_are_shared_by_the_strides():
    slow, quick = Turn(), Turn()
    slow.stride, taken = 3.0, []
    for _ in range(40):
        taken.append(turn := next_turn([slow, quick]))
        turn.clock += turn.stride
    assert taken.count(slow) == 10
