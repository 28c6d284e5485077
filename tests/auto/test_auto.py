"""What `auto` and its parts owe: few evaluations on each kind of problem, whatever its disguise."""

import numpy as np
import pytest

import askeval
from tests.loops import drive, drive_workers

N = 5
BOX = [(-5, 5)] * N
OPTIMUM = np.array([2.9, -3.3, 1.1, -0.7, 3.6])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(N, N)))[0]


def ellipsoid(x):
    return ((x - OPTIMUM) @ TURN) ** 2 @ np.logspace(0, 5, N)


def rastrigin(x):
    z = x - OPTIMUM
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=-1)


def ridge(x):
    z = (x - OPTIMUM) @ TURN
    return z[..., 0] ** 2 + 20 * np.linalg.norm(z[..., 1:], axis=-1)


def solved(name, function, target, budget, bounds=BOX, limits=None, **keywords):
    keywords = {"seed": 1, "stop": {"target": target}} | keywords
    optimizer = askeval.Optimizer(name, bounds, budget=budget, **keywords)
    drive(optimizer, function, constraints=limits)
    assert optimizer.stop_reason == "target", optimizer.best
    return optimizer


# Plain CMA-ES needs over a thousand evaluations for each of these, or fails.
@pytest.mark.parametrize(
    ("name", "function", "budget"),
    [
        ("auto", ellipsoid, 150),
        ("trust-region", ellipsoid, 150),
        ("lq-cmaes", ellipsoid, 150),
        ("auto", rastrigin, 500),
        ("brent-step", rastrigin, 500),
    ],
)
def test_each_part_is_quick_on_its_kind_of_problem(name, function, budget):
    solved(name, function, 1e-7, budget)


@pytest.mark.parametrize("seed", range(3))
def test_line_searches_see_every_parameter_before_they_polish_one(seed):
    optimizer = askeval.Optimizer("brent-step", BOX, budget=1 + 4 * N, seed=seed)
    points = drive(optimizer, lambda x: (np.abs(x - OPTIMUM) ** 3).sum(axis=1))
    assert (np.ptp(points, axis=0) == 10).all()


def test_line_searches_do_not_crawl_where_parameters_interact():
    def first_sweep(seed):
        optimizer = askeval.Optimizer("brent-step", BOX, budget=1000, seed=seed)
        while optimizer.algorithm.started < 2:
            batch = optimizer.ask()
            z = batch.x - OPTIMUM
            optimizer.tell(batch.ids, (z**2).sum(axis=1) + 0.1 * z.sum(axis=1) ** 2)
        return optimizer.evaluations

    assert np.median([first_sweep(seed) for seed in range(5)]) < 25 * N


def test_a_sharp_ridge_does_not_trap_it():
    solved("auto", ridge, 1e-3, 1500)


@pytest.mark.parametrize(("power", "target"), [(0.5, 1e-5), (2, 1e-20)])
def test_a_root_or_a_square_of_a_bowl_costs_little_more(power, target):
    def bowl(x):
        return ((x - OPTIMUM) @ TURN) ** 2 @ np.logspace(0, 2, N)

    solved("auto", lambda x: bowl(x) ** power, target, 200)


def test_integers_move_together_along_a_constraint():
    """The least sum of x / w with a product of at least 1 has x = w."""
    weights = np.array([37, 12, 55, 8, 21.5])
    bounds = [{"low": 1, "high": 100, "integer": True}] * 4 + [(1, 100)]
    limit = {"constraints": [{"min": 0}], "limits": lambda x: np.log(x / weights).sum(axis=1)}
    solved("auto", lambda x: (x / weights).sum(axis=1), 5.001, 120, bounds, **limit)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_results_may_arrive_after_every_integer_has_settled(seed):
    bounds = [{"low": 0, "high": 9, "integer": True}] * 3
    optimizer = askeval.Optimizer("auto", bounds, budget=150, seed=seed, constraints=1)
    rng = np.random.default_rng(seed)
    while not optimizer.done:
        optimizer.ask(4 - len(optimizer.outstanding))
        one = optimizer.points([rng.choice(optimizer.outstanding.ids)])
        optimizer.tell(one.ids, ((one.x - 7) ** 2).sum(), one.x.sum() - 12)
    assert optimizer.best.x.tolist() == [4, 4, 4]


def test_cmaes_restarts_when_only_noise_is_left():
    rng = np.random.default_rng(0)
    optimizer = askeval.Optimizer("lq-cmaes", [(-5, 5)] * 3, budget=500, seed=1, start=[-1] * 3)
    drive(optimizer, lambda x: (5 + 100 * (x**2).sum(axis=1)) * rng.normal(1, 0.01, len(x)))
    assert optimizer.algorithm.started > 1


@pytest.mark.parametrize("name", ["auto", "trust-region", "lq-cmaes"])
def test_noise_and_rounding_do_not_stop_it(name):
    rng = np.random.default_rng(0)

    def printed(x):
        return [float(f"{value:.3e}") for value in ellipsoid(x) * rng.normal(1, 0.01, len(x))]

    solved(name, printed, 1e-6, 700)


def test_it_gains_nothing_from_the_centre_or_from_an_optimum_of_zero():
    def first_points(offset):
        optimizer = askeval.Optimizer("auto", BOX, budget=12, seed=1)
        return drive(optimizer, lambda x: offset + ellipsoid(x))

    points = first_points(0.0)
    assert np.abs(points).max(axis=1).min() > 0.1
    np.testing.assert_allclose(first_points(-1e4), points, atol=1e-5)


def test_curved_constraints_are_met_exactly_and_soon():
    def limits(x):
        return np.c_[(x**2).sum(axis=1), x[:, 0] * x[:, 1]]

    # With x0 x1 = 1, the least sum in a ball of radius √5 is at (−1, ..., −1).
    constraints = [{"max": 5.0}, {"equals": 1.0, "tolerance": 1e-6}]
    optimizer = solved(
        "auto", lambda x: x.sum(axis=1), -5 + 1e-6, 300, limits=limits, constraints=constraints
    )
    assert optimizer.best.feasible


def test_an_optimum_at_the_edge_of_a_failing_region():
    def cliff(x):
        return np.where(x.sum(axis=1) < 1, np.nan, (x**2).sum(axis=1))

    solved("auto", cliff, 1 / 3 + 1e-3, 1000, bounds=BOX[:3])


def test_categories_integers_and_reals_together():
    costs = np.random.default_rng(0).permuted(np.tile(np.arange(6.0), (3, 1)), axis=1)
    bounds = [{"choices": list("abcdef")}] * 3 + [{"low": 0, "high": 40, "integer": True}] * 2

    def design(x):
        choice = costs[np.arange(3), x[:, :3].astype(int)]
        coupled = (x[:, 5] - 0.1 * x[:, 3]) ** 2 + (x[:, 6] + x[:, 5] - choice[:, 0]) ** 2
        return choice.sum(axis=1) + 0.05 * ((x[:, 3:5] - [31, 7]) ** 2).sum(axis=1) + coupled

    solved("auto", design, 1e-6, 1000, bounds=bounds + BOX[:2])


@pytest.mark.parametrize(("function", "budget"), [(ellipsoid, 400), (rastrigin, 1500)])
def test_many_workers_cost_few_more_evaluations(function, budget):
    optimizer = askeval.Optimizer("auto", BOX, budget=budget, seed=1, stop={"target": 1e-6})
    drive_workers(optimizer, 16, seed=0, function=function)
    assert optimizer.stop_reason == "target"


def test_it_says_what_it_found():
    def account(function):
        optimizer = askeval.Optimizer("auto", BOX, budget=1000, seed=1)
        drive(optimizer, function, until=100)
        return optimizer.describe()

    assert "act separately. Now searching along one parameter at a time." in account(rastrigin)
    rough = account(lambda x: rastrigin(3 * x @ TURN))
    assert "rough or noisy" in rough and "parameters interact" in rough and "CMA-ES" in rough


def test_it_resumes_in_every_phase():
    def rugged(x):
        return rastrigin(np.c_[x, x, x[:, :1]] @ TURN)

    whole, resumed = (askeval.Optimizer("auto", BOX[:2], budget=600, seed=2) for _ in range(2))
    points = []
    while not resumed.done:
        points += drive(resumed, rugged, until=13).tolist()
        resumed = askeval.Optimizer.load(resumed.save())
    assert points == drive(whole, rugged).tolist()
    planner = whole.algorithm.chosen
    _, sweeps, descents, evolutions = planner.methods
    assert descents.runs and sweeps.runs and evolutions.wide_runs


def test_it_does_not_polish_rounding_errors():
    optimizer = askeval.Optimizer("auto", BOX[:2], budget=400, seed=1)
    points = drive(optimizer, lambda x: rastrigin(np.c_[x, x, x[:, :1]] @ TURN))
    crowds = (np.abs(points[:, None] - points).max(axis=2) < 1e-6).sum(axis=1)
    assert crowds.max() < optimizer.evaluations / 4


@pytest.mark.parametrize("name", ["auto", "trust-region", "lq-cmaes", "brent-step"])
def test_the_largest_floats_overflow_nothing(name):
    optimizer = askeval.Optimizer(name, [(-1, 1)] * 3, budget=60, seed=1, constraints=1)
    with np.errstate(over="raise", invalid="raise"):
        points = drive(
            optimizer, lambda x: 1.7e308 * x[:, 0], constraints=lambda x: 1.7e308 * x[:, 1]
        )
    assert points.shape == (60, 3) and np.abs(points).max() <= 1


@pytest.mark.parametrize("seed", range(3))
def test_a_short_run_with_an_integer_ends_on_its_constraint(seed):
    def waves(x):
        return np.hypot(0.9 - 0.8 * np.tanh(0.45 * x[:, 0]), np.exp(-x[:, 1] / 6)).round(4)

    bounds = [(-2, 4), {"low": 2, "high": 20, "integer": True}]
    optimizer = askeval.Optimizer("auto", bounds, budget=60, seed=seed, constraints=[{"max": 0.5}])
    drive(optimizer, lambda x: x[:, 1] * (x[:, 0] + 6) ** 2, constraints=waves)
    assert 0.499 <= waves(optimizer.best.x[None]) <= 0.5
