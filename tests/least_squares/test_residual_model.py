"""The model of the residuals, and the Jacobian that is estimated from stored runs."""

import numpy as np
import pytest

from askeval.models.gauss_newton import Anchor, SumOfSquares
from askeval.models.grouped_residuals import GroupedModel
from askeval.models.jacobian import estimate_jacobian
from askeval.models.residuals import ResidualModel, compressed
from askeval.models.wall import separate

N = 5
RNG = np.random.default_rng(0)
MIXING, ERRORS = RNG.normal(size=(N, 80)), RNG.normal(0, 0.01, 80)
BEST = np.full(N, 0.4)


def residuals(x):
    return np.expm1((x - BEST) @ MIXING) + ERRORS


def estimate(x, function=residuals):
    return estimate_jacobian(x, lambda rows: function(x[rows]), 0)


def around(count, spread, seed=1):
    return np.vstack([BEST, np.random.default_rng(seed).normal(BEST, spread, (count, N))])


def test_compression_keeps_the_inner_products_of_long_and_short_rows():
    rows = np.random.default_rng(2).normal(size=(6, 500)) * np.geomspace(1, 1e-12, 6)[:, None]
    rows[3] = 0
    short = compressed(rows)
    assert short.shape == (6, 5)
    np.testing.assert_allclose(short @ short.T, rows @ rows.T, rtol=1e-9)


def test_the_model_predicts_much_better_than_the_true_tangent():
    x = around(40, 0.1)
    model, offset = ResidualModel(x - BEST, residuals(x)), np.full(N, 0.06)
    truth = np.sum(residuals(BEST + offset) ** 2)
    tangent = np.sum((ERRORS + offset @ MIXING) ** 2)
    assert abs(np.sum(model.at(offset)[0] ** 2) - truth) < 0.2 * abs(tangent - truth)


def test_a_pending_run_removes_the_doubt_along_its_direction_only():
    x = BEST + 0.01 * np.eye(N + 1, N, -1)[:-2]
    model, axes = ResidualModel(x - BEST, residuals(x)), np.eye(N)
    before, after = (
        model.slope_covariance(0 * BEST),
        model.slope_covariance(0 * BEST, 0.01 * axes[[-1]]),
    )
    assert after[-1, -1] < 0.1 * before[-1, -1]
    assert after[-2, -2] > 0.9 * before[-2, -2]


@pytest.mark.parametrize("spread", [0.03, 1e-3, 1e-7])
def test_near_runs_give_the_jacobian(spread):
    found = estimate(around(25, spread))
    assert np.linalg.norm(found.matrix - MIXING.T) < 0.01 * np.linalg.norm(MIXING)
    assert not len(found.probes(BEST))


@pytest.mark.parametrize(("count", "spread"), [(6, 0.02), (8, 0.2), (20, 0.2), (40, 0.1)])
def test_the_doubt_is_about_the_true_error(count, spread):
    found = estimate(around(count, spread))
    assert 1 / 4 < np.linalg.norm(found.matrix - MIXING.T) / np.trace(found.covariance) ** 0.5 < 4


def test_it_names_the_direction_that_no_run_has_tried_and_its_probe_cures_that():
    untried = np.array([1, -1, 0, 0, 0]) / np.sqrt(2)
    x = around(20, 0.01)
    x -= np.outer((x - BEST) @ untried, untried)
    errors, directions = (found := estimate(x)).errors()
    assert errors[0] > 1 and abs(directions[0] @ untried) > 0.99
    probes = found.probes(BEST)
    assert len(probes) == 1
    cured = estimate(np.vstack([x, probes]))
    assert np.linalg.norm(cured.matrix - MIXING.T) < 0.02 * np.linalg.norm(MIXING)
    assert cured.errors()[0][0] < 0.1


def test_rounding_in_very_near_runs_does_not_spoil_the_slopes():
    x = np.vstack([around(20, 1e-5), around(15, 0.03, seed=2)[1:]])
    found = estimate(x, lambda x: residuals(x).round(4))
    assert np.linalg.norm(found.matrix - MIXING.T) < 0.03 * np.linalg.norm(MIXING)


def test_a_few_near_runs_give_the_slopes_of_a_narrow_peak_among_many_far_ones():
    def peak(x):
        return np.tanh(300 * (x - BEST) @ MIXING) / 300 + ERRORS / 100

    x = np.vstack([around(3 * N, 1e-4), around(40, 0.01, seed=2)[1:]])
    assert np.linalg.norm(estimate(x, peak).matrix - MIXING.T) < 0.01 * np.linalg.norm(MIXING)


def test_one_run_leaves_every_direction_to_probe():
    assert len(estimate(BEST[None]).probes(BEST)) == N


def test_an_anchor_settles_what_the_residuals_leave_open():
    slopes = np.array([[10.0, 10.0]])
    problem = SumOfSquares(
        np.full(2, 0.5),
        lambda d: (slopes @ d - 1, slopes),
        lambda d: (np.empty(0), np.empty((0, 2))),
        np.zeros((2, 2)),
        Anchor(np.array([0.2, -0.2]), 0.1),
    )
    assert problem.minimise(np.eye(2), np.zeros(2)) == pytest.approx([0.25, -0.15], abs=1e-3)


def test_a_barrier_keeps_what_the_residuals_hardly_see_off_the_faces():
    def step(barrier):
        slopes, free = np.diag([10.0, 0.01]), (np.empty(0), np.empty((0, 2)))
        anchor = Anchor(np.zeros(2), 0.0, barrier)
        problem = SumOfSquares(
            np.full(2, 0.5),
            lambda d: (slopes @ d - [4.5, 0.01], slopes),
            lambda d: free,
            np.zeros((2, 2)),
            anchor,
        )
        return problem.minimise(np.eye(2), np.zeros(2))

    assert step(0.0) == pytest.approx([0.45, 0.5], abs=1e-3)
    assert step(0.01)[0] == pytest.approx(0.45, abs=1e-3) and step(0.01)[1] < 0.4


def test_a_step_follows_a_narrow_bent_valley_to_its_end():
    def valley(d):
        slopes = np.array([[-2e5 * d[0], 1e5], [1, 0]])
        return np.array([1e5 * (d[1] - d[0] ** 2), d[0] - 0.4]), slopes

    free = np.empty(0), np.empty((0, 2))
    problem = SumOfSquares(
        np.full(2, 0.5), valley, lambda d: free, np.zeros((2, 2)), Anchor(np.zeros(2), 0.0)
    )
    assert problem.minimise(np.eye(2), np.zeros(2)) == pytest.approx([0.4, 0.16], abs=1e-3)


def test_errors_are_expected_along_the_changes_seen_and_not_across_them():
    x = around(30, 0.1)
    changes = np.c_[residuals(x)[:, :3] - ERRORS[:3], np.zeros(len(x))]
    along, across = (
        ResidualModel(x - BEST, changes + np.eye(4)[k]).error_along_residuals(0 * BEST)
        for k in (0, 3)
    )
    assert along > 0.1 and across == 0


def local_gauges(x, copies=1):
    """Each answers to one parameter, and bends."""
    return np.expm1(2 * (x - BEST)).repeat(copies, axis=-1) + 0.3


@pytest.mark.parametrize("copies", [1, 300])
def test_a_step_is_put_down_to_the_parameter_that_a_gauge_answers_to(copies):
    x = np.vstack([BEST + 0.1 * np.eye(N + 1, N, -1), around(4, 0.2)[1:]])

    def crosstalk(kind):
        jacobian = kind(x - BEST, local_gauges(x, copies)).at(x[-1] - BEST)[1]
        return np.linalg.norm(np.triu(jacobian.T @ jacobian, 1))

    assert crosstalk(GroupedModel) < 0.5 * crosstalk(ResidualModel)


@pytest.mark.parametrize("spread", [0.1, 1e-4])
def test_the_groups_keep_the_runs_and_give_their_own_derivative(spread):
    x = around(12, spread)
    model, offset = GroupedModel(x - BEST, residuals(x)), np.full(N, spread / 2)
    sums = [np.sum(model.at(each - BEST)[0] ** 2) for each in x]
    assert sums == pytest.approx(np.sum(residuals(x) ** 2, axis=1), rel=0.01)
    steps = 1e-3 * spread * np.eye(N)
    differences = np.array([model.at(offset + d)[0] - model.at(offset - d)[0] for d in steps])
    np.testing.assert_allclose(model.at(offset)[1], differences.T / (2e-3 * spread), atol=1e-3)


@pytest.mark.parametrize("culprit", [0, 3])
def test_jumps_are_put_down_to_the_parameter_that_makes_them(culprit):
    x = around(30, 0.1)
    felt = np.where(np.arange(N) == culprit, (x * 25).round() / 25, x)
    heights = GroupedModel(x - BEST, (felt - BEST) @ MIXING + ERRORS)._heights
    assert heights[culprit] > 3 * np.delete(heights, culprit).max()


def test_smooth_output_gets_no_stairs():
    x = around(30, 0.01)
    assert GroupedModel(x - BEST, residuals(x))._heights is None


def test_a_step_counts_least_on_a_gauge_that_is_hard_to_predict():
    x = around(20, 0.15)
    table = x - [0.7, 0.7, 0.4, 0.4, 0.4]
    table[:, 1] += 0.1 * np.sin(25 * x[:, 1])
    model, offset = GroupedModel(x - BEST, table), np.array([0.3, 0.3, 0, 0, 0])
    weights, change = model.credence(offset), model.at(offset)[0] - model.at(0 * offset)[0]
    wavy = np.argmin(np.abs(model.at(0 * offset)[0] - table[0, 1]))
    assert weights[wavy] < 0.7 * np.delete(weights, wavy).min()
    assert np.linalg.norm(weights * change) == pytest.approx(np.linalg.norm(change))


def test_bounds_that_are_far_too_wide_for_one_parameter_do_not_spoil_the_slopes():
    steepness = np.array([1, 1e4, 1, 1, 1])
    x = BEST + (around(40, 0.03) - BEST) / steepness
    x[::8] = BEST + (x[::8] - BEST) * np.array([0.01, 100, 0.01, 0.01, 0.01])
    found = estimate(x, lambda x: residuals(BEST + (x - BEST) * steepness))
    assert np.linalg.norm(found.matrix / steepness - MIXING.T) < 0.02 * np.linalg.norm(MIXING)


def test_a_wall_parts_failures_from_valid_runs_if_a_plane_can():
    x = np.random.default_rng(3).uniform(-1, 1, (200, 2))
    fails = x @ [0.6, 0.8] > 0.3
    wall = separate(x[fails], x[~fails])
    assert wall.normal == pytest.approx([0.6, 0.8], abs=0.05)
    assert 0.2 < wall.valid < wall.failed < 0.4
    assert separate(x[::2], x[1::2]) is None
