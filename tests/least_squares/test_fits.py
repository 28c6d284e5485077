"""`auto` calibrates in few runs, on awkward fits too."""

import numpy as np
import pytest
from scipy import optimize

import askeval

TIMES = np.linspace(0.1, 6, 40)
BOX = [(0.1, 5), (0.05, 1), (0.1, 5), (1.2, 6)]
TRUTH = np.array([3.1, 0.3, 1.2, 2.5])
NOISE = np.random.default_rng(0).normal(0, 1, len(TIMES))


def curve(x):
    return x[0] * np.exp(-x[1] * TIMES) + x[2] * np.exp(-x[3] * TIMES)


def recession(x):
    return (curve(x) - curve(TRUTH)) / 0.02 + NOISE


def least(function, start=TRUTH, box=BOX):
    return 2 * optimize.least_squares(function, start, bounds=np.transpose(box)).cost


LEAST = least(recession)


def fitter(budget, bounds=BOX, residuals=40, seed=1, **keywords):
    return askeval.Optimizer(
        bounds=bounds, residuals=residuals, budget=budget, seed=seed, **keywords
    )


def run(optimizer, function=recession, count=1, rounds=10**6, constraints=None):
    points = []
    while not optimizer.done and (rounds := rounds - 1) >= 0:
        batch = optimizer.ask(count)
        limited = constraints and [constraints(x) for x in batch.x]
        optimizer.tell(batch.ids, np.array([function(x) for x in batch.x]), limited)
        points += list(batch.x)
    return np.array(points)


def fitted(budget, function=recession, count=1, **keywords):
    run(optimizer := fitter(budget, **keywords), function, count)
    return optimizer.best


def test_auto_fits_in_a_few_times_as_many_runs_as_there_are_parameters():
    assert fitted(25).value < LEAST + 0.1


def test_an_exact_fit_is_found_to_many_digits():
    assert fitted(70, lambda x: curve(x) - curve(TRUTH)).x == pytest.approx(TRUTH, rel=1e-7)


def test_a_linear_fit_from_a_far_corner_takes_few_runs_after_one_jacobian():
    n = 40
    mixing = np.linalg.qr(np.random.default_rng(6).normal(size=(n, n)))[0]
    best = fitted(n + 15, lambda x: mixing @ (x - 0.9), bounds=[(0, 1)] * n, start=[0.1] * n)
    assert best.x == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_size_of_the_residuals_does_not_matter(scale):
    assert fitted(50, lambda x: scale * recession(x)).value / scale**2 < LEAST + 0.1


def test_rounded_output():
    best = fitted(35, lambda x: (curve(x).round(3) - curve(TRUTH)) / 0.02 + NOISE)
    assert np.sum(recession(best.x) ** 2) < LEAST + 0.5


def test_a_threshold():
    def spilling(x):
        return (np.minimum(curve(x), x[4]) - np.minimum(curve(TRUTH), 3)) / 0.02 + NOISE

    box = [*BOX, (1, 4)]
    assert fitted(60, spilling, bounds=box).value < least(spilling, [*TRUTH, 3], box) + 0.5


@pytest.mark.parametrize("n", [3, 12])
def test_the_first_runs_try_every_direction(n):
    mixing = np.random.default_rng(7).normal(size=(40, n))
    points = run(fitter(100, [(0, 1)] * n), lambda x: np.expm1(mixing @ (x - 0.7)), rounds=n + 1)
    assert np.linalg.svd(points[1:] - points[0])[1].min() > 0.01


def test_parameters_that_cannot_be_told_apart_or_do_nothing():
    best = fitted(45, lambda x: recession([x[0] * x[4], *x[1:4]]), bounds=[*BOX, (0.5, 2), (0, 1)])
    assert best.value < LEAST + 0.1


def test_a_best_fit_on_a_bound():
    box = [(0.1, 2.9), *BOX[1:]]
    best = fitted(30, bounds=box)
    assert best.x[0] == 2.9 and best.value < least(recession, [2.8, 0.3, 1, 2], box) + 0.1


def failing(where):
    return lambda x: np.full(len(TIMES), np.nan) if where(x) else recession(x)


def test_a_start_that_fails():
    assert fitted(50, failing(lambda x: x[1] > 0.35)).value < LEAST + 0.1


def test_runs_that_fail_at_random():
    rng = np.random.default_rng(1)
    assert fitted(50, failing(lambda x: rng.random() < 0.25)).value < LEAST + 0.1


def on_the_plane(x):
    """x[0] + x[2] is 4.1, where the truth has 4.3."""
    return recession([x[0], x[1], 4.1 - x[0], x[2]])


LIMITED = least(on_the_plane, [3, 0.3, 2.5], [BOX[0], BOX[1], BOX[3]])


def test_a_best_fit_at_the_edge_of_a_region_that_fails():
    assert fitted(120, failing(lambda x: x[0] + x[2] > 4.1)).value < 1.1 * LIMITED


def test_steps_do_not_creep_back_from_a_region_that_fails():
    beyond = failing(lambda x: x[0] + x[2] > 4.1)
    assert np.median([fitted(30, beyond, seed=seed).value for seed in range(15)]) < 1.2 * LIMITED


@pytest.mark.parametrize("relation", ["<=", "=="])
def test_a_constraint_on_the_parameters_is_never_broken(relation):
    optimizer = fitter(
        35, dict(zip("abcd", BOX, strict=True)), subject_to=[f"a + c {relation} 4.1"]
    )
    points = run(optimizer)
    assert (points[:, 0] + points[:, 2]).max() < 4.101
    assert optimizer.best.value < LIMITED + 0.1


def test_a_constraint_that_needs_a_run():
    optimizer = fitter(45, constraints={"peak": {"max": 4.1**2}})
    run(optimizer, constraints=lambda x: [(x[0] + x[2]) ** 2])
    assert optimizer.best.feasible and optimizer.best.value < LIMITED + 0.5


def test_integers():
    def counted(x):
        return recession([x[0] / 10, x[1], x[2] * 0.4, x[3]])

    whole = [{"low": 1, "high": high, "integer": True} for high in (50, 9)]
    best = fitted(45, counted, bounds=[whole[0], BOX[1], whole[1], BOX[3]])
    at_truth = least(lambda x: counted([31, x[0], 3, x[1]]), [0.3, 2.5], BOX[1::2])
    assert best.value < at_truth + 0.1


def test_a_choice_of_formula():
    def chosen(x):
        return recession(x[:4]) + (0, 9, 20)[int(x[4])] * np.sin(3 * TIMES)

    bounds = [*BOX, {"choices": ["right", "wrong", "worse"]}]
    assert fitted(130, chosen, bounds=bounds).value < LEAST + 0.1


def test_it_leaves_a_local_minimum():
    def wave(x):
        return (x[0] * np.sin(x[1] * TIMES) - np.sin(5 * TIMES)) / 0.05 + NOISE

    box = [(0.2, 2), (0.5, 6)]
    assert least(wave, [1.1, 3.25], box) > 10 * least(wave, [1, 5], box)
    assert fitted(200, wave, bounds=box).value < least(wave, [1, 5], box) + 0.1


@pytest.mark.parametrize(("workers", "rounds"), [(4, 11), (16, 8), (100, 7)])
def test_more_workers_need_fewer_rounds(workers, rounds):
    assert fitted(workers * rounds, count=workers).value < LEAST + 0.1


def test_workers_that_end_in_any_order():
    optimizer, rng, running = fitter(80), np.random.default_rng(2), {}
    while not optimizer.done:
        batch = optimizer.ask(8 - len(running))
        running |= zip(batch.ids, batch.x, strict=True)
        ended = int(rng.choice(list(running)))
        optimizer.tell([ended], [recession(running.pop(ended))])
    assert optimizer.best.value < LEAST + 0.1


def test_a_synchronous_run():
    assert fitted(80, count=None, synchronous=True).value < LEAST + 0.1


def test_a_noisy_simulator():
    rng = np.random.default_rng(3)
    best = fitted(150, lambda x: recession(x) + rng.normal(0, 0.3, 40), noisy=True)
    assert np.sum(recession(best.x) ** 2) < LEAST + 3


def test_priors_give_a_fit_in_fewer_runs_than_there_are_parameters():
    n, rng = 150, np.random.default_rng(4)
    blur = np.exp(-(((np.linspace(0, 1, 20)[:, None] - rng.permutation(n) / n) / 0.15) ** 2)) / 20
    measured = np.exp(blur @ rng.normal(0, 1, n)) + rng.normal(0, 0.01, 20)

    def misfit(x):
        return (np.exp(blur @ x) - measured) / 0.01

    bounds = [{"low": -4, "high": 4, "prior": {"mean": 0, "sd": 1}}] * n
    best = fitted(50, misfit, bounds=bounds, residuals=20)
    assert np.sum(misfit(np.zeros(n)) ** 2) > 1000
    assert np.sum(misfit(best.x) ** 2) < 30 and best.value < 80


def test_a_prior_is_weighed_exactly():
    prior = {"low": 0.1, "high": 5, "prior": {"mean": 2.5, "sd": 0.05}}
    wanted = least(lambda x: np.append(recession(x), (x[0] - 2.5) / 0.05))
    assert fitted(30, bounds=[prior, *BOX[1:]]).value == pytest.approx(wanted, abs=0.1)


def test_runs_from_elsewhere_spare_it_the_opening():
    known = TRUTH * np.random.default_rng(5).uniform(0.9, 1.1, (12, 4))
    optimizer = fitter(4)
    optimizer.add(known, np.array([recession(x) for x in known]))
    run(optimizer)
    assert optimizer.best.value < LEAST + 0.5


def test_it_begins_at_the_users_start():
    optimizer = fitter(16, start=1.1 * TRUTH)
    assert run(optimizer)[0] == pytest.approx(1.1 * TRUTH)
    assert optimizer.best.value < LEAST + 0.1


def test_it_says_when_more_runs_will_not_help_and_not_before():
    optimizer = fitter(150)
    while "converged" not in optimizer.describe():
        assert len(run(optimizer, rounds=1))
    assert optimizer.best.value < LEAST + 0.01 and len(optimizer.history) < 45
    run(optimizer)
    assert "More runs are unlikely to improve it" in optimizer.describe()


@pytest.mark.parametrize("residuals", [np.zeros(40), np.ones(40), np.full(40, np.nan)])
def test_a_model_that_never_changes_does_not_stall_it(residuals):
    assert len(np.unique(run(fitter(60), lambda x: residuals), axis=0)) == 60


def test_one_parameter_and_one_residual():
    best = fitted(15, lambda x: np.exp(x) - 2, bounds=[(0, 5)], residuals=1)
    assert best.x[0] == pytest.approx(np.log(2), abs=1e-4)


def test_runs_that_blow_up_do_not_mislead_it():
    best = fitted(50, lambda x: recession(x) * (1e100 if x[1] < 0.25 or x[0] > 3.3 else 1))
    assert best.value < LEAST + 0.1


@pytest.mark.parametrize("count", [1, 5])
def test_a_saved_fit_goes_on_with_the_same_points(count):
    whole, resumed, points = run(fitter(60), count=count), fitter(60), []
    while not resumed.done:
        resumed = askeval.Optimizer.load(resumed.save())
        points += list(run(resumed, count=count, rounds=3))
    assert np.array_equal(whole, points)


def test_the_saved_search_holds_no_residuals():
    def size(copies):
        optimizer = fitter(20, residuals=40 * copies)
        run(optimizer, lambda x: np.tile(recession(x), copies))
        return len(askeval.core.state.dump(optimizer.algorithm, optimizer._shared))

    assert size(100) < size(1) + 1000
