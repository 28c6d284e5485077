"""Every algorithm must find things, on awkward problems too."""

import numpy as np
import pytest

import askeval
from tests.loops import BOX, ENDLESS, cases, distinct, drive, drive_workers, sphere

LEARNING = [name for name, each in askeval.ALGORITHMS.items() if each.learns]
every = pytest.mark.parametrize("name", cases(ENDLESS))
learning = pytest.mark.parametrize("name", cases(LEARNING))

# Chance alone reaches this on the sphere in BOX once in 240,000 evaluations.
CLOSE = 0.01


def solving(name, bounds=BOX, target=CLOSE, budget=6000, **keywords):
    stop = {"target": target}
    return askeval.Optimizer(name, bounds, budget=budget, seed=1, stop=stop, **keywords)


def solves(optimizer, function=sphere, **keywords):
    drive(optimizer, function, **keywords)
    return optimizer.stop_reason == "target"


@learning
def test_it_converges(name):
    assert solves(solving(name))


@learning
def test_it_converges_with_workers_that_end_in_any_order(name):
    optimizer = solving(name)
    drive_workers(optimizer, 16, seed=0)
    assert optimizer.stop_reason == "target"


@learning
def test_it_maximises(name):
    assert solves(solving(name, target=-CLOSE, maximize=True), lambda x: -sphere(x))


@learning
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_the_size_of_the_values_does_not_matter(name, scale):
    assert solves(solving(name, target=CLOSE * scale), lambda x: scale * sphere(x))


@learning
def test_it_converges_when_half_of_the_box_fails(name):
    assert solves(solving(name), lambda x: np.where(x[:, 0] < 0.5, np.nan, sphere(x)))


@learning
def test_unequal_ranges_are_as_good_as_equal_ones(name):
    low, high = np.array([0, 500, -1e-6]), np.array([10, 20_000, 1e-6])
    optimizer = solving(name, np.c_[low, high])
    assert solves(optimizer, lambda x: sphere(10 * (x - low) / (high - low) - 5))


@every
def test_one_variable_is_enough(name):
    optimizer = solving(name, [(9.9, 10.1)], target=1e-8)
    assert solves(optimizer, lambda x: (x[:, 0] - 10.03) ** 2)


@learning
def test_it_reaches_an_active_constraint(name):
    optimizer = solving(name, target=1.15, constraints={"width": {"min": 2.3}})
    assert solves(optimizer, constraints=lambda x: x[:, 0])
    assert optimizer.best.feasible and optimizer.best.x[0] >= 2.3


@learning
def test_it_meets_an_equality(name):
    equality = {"sum": {"equals": 1.0, "tolerance": 0.01}}
    optimizer = askeval.Optimizer(name, BOX, budget=1500, seed=1, constraints=equality)
    drive(optimizer, constraints=lambda x: x.sum(axis=1))
    assert optimizer.best.feasible
    assert abs(optimizer.best.x.sum() - 1) <= 0.01


@learning
def test_binary_and_real_variables_together(name):
    bits = np.array([0, 1] * 5)
    bounds = [{"low": 0, "high": 1, "integer": True}] * 10 + [(0, 2)] * 10
    optimizer = solving(name, bounds, target=0.3, budget=15_000)
    assert solves(optimizer, lambda x: np.abs(x[:, :10] - bits).sum(axis=1) + sphere(x[:, 10:]))
    assert optimizer.best.x[:10].tolist() == bits.tolist()


@pytest.mark.parametrize("name", cases(LEARNING, slow=["auto", "gp"]))
def test_a_warm_start_helps(name):
    known = 1.3 + np.random.default_rng(0).normal(0, 0.3, (30, 10))
    cold, warm = (askeval.Optimizer(name, [(-1, 9)] * 10, budget=300, seed=1) for _ in range(2))
    warm.add(known, sphere(known))
    assert sphere(drive(warm)).min() < max(sphere(drive(cold)).min(), sphere(known).min())


@every
def test_identical_points_and_flat_values_do_not_stall_it(name):
    optimizer = askeval.Optimizer(name, BOX, budget=600, seed=1)
    optimizer.add(np.ones((200, 3)), np.zeros(200))
    assert distinct(drive(optimizer, lambda x: np.zeros(len(x)))) == 600


@every
def test_a_thousand_variables_with_the_optimum_in_a_corner(name):
    optimizer = askeval.Optimizer(name, [(0, 1)] * 1000, budget=300, seed=1)
    points = drive(optimizer, lambda x: x.sum(axis=1), count=10)
    assert points.shape == (300, 1000)
    assert points.min() >= 0 and points.max() <= 1


@every
def test_a_noisy_problem_may_repeat_points(name):
    bounds = [{"choices": [False, True]}] * 2
    optimizer = askeval.Optimizer(name, bounds, budget=60, seed=1, noisy=True)
    assert len(drive(optimizer)) == 60


@pytest.mark.parametrize("name", cases(ENDLESS, slow=["auto", "gp"]))
def test_several_objectives_give_a_front_or_a_refusal(name):
    if not askeval.ALGORITHMS[name].multi_objective:
        with pytest.raises(askeval.AskevalError, match="takes one objective"):
            askeval.Optimizer(name, BOX, objectives=2)
        return

    def both(x):
        return np.c_[sphere(x), sphere(x + 2)]

    optimizer = askeval.Optimizer(name, BOX, budget=400, seed=1, objectives=2)
    values = both(drive(optimizer, both))
    undominated = [v for v in values if not ((values <= v).all(1) & (values < v).any(1)).any()]
    front = sorted(solution.values.tolist() for solution in optimizer.front)
    assert front == np.unique(undominated, axis=0).tolist()
