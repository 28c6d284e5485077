"""The models, against closed forms and moocore."""

import moocore
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from askeval.models import box_cox
from askeval.models.gaussian_process import (
    ADDITIVE,
    NOISY,
    PRIORS,
    Encoding,
    GaussianProcess,
    Likelihood,
    far_apart,
)
from askeval.models.hypervolume import Gaps

X, NEW = np.random.default_rng(0).random((2, 40, 3))
REAL = np.zeros(3, bool)
ENCODING = Encoding(X, REAL)


def fitted(values, priors=PRIORS):
    inputs = ENCODING.inputs(X)
    return GaussianProcess(inputs, values, Likelihood(inputs, values, priors).fit(None, 60)[1])


def predicted(model, x):
    return model.predict(ENCODING.inputs(x).columns)


def test_the_gradient_is_that_of_the_cost_also_with_a_category():
    x = np.c_[X[:, :2], X[:, 2].round(0)]
    likelihood = Likelihood(Encoding(x, np.array([0, 0, 1], bool)).inputs(x), np.sin(5 * x).sum(1))
    logs = np.random.default_rng(1).normal(-1, 1, 11)
    expected = approx_fprime(logs, lambda each: likelihood.cost(each)[0], 1e-6)
    assert likelihood.cost(logs)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x @ [1, -2, 0.5]) ** 2 + x[:, 0],
        lambda x: np.exp(x @ [9, 4, -3]),
        lambda x: -np.exp(x @ [9, 4, -3]),
    ],
)
def test_quadratics_and_exponentials_are_learned_exactly(function):
    model = fitted(function(X))
    found = model.map.backward(predicted(model, NEW)[0])
    assert found == pytest.approx(function(NEW), rel=0.01, abs=0.002)


def test_effects_that_add_up_are_learned_from_few_points():
    def waves(x):
        return np.sin([11, 9, 13] * x).sum(axis=1)

    def error(priors):
        model = fitted(waves(X), priors)
        return np.std(model.map.backward(predicted(model, NEW)[0]) - waves(NEW))

    assert error(ADDITIVE) < 0.1 < 0.5 < error(PRIORS)


def test_noise_is_measured_and_not_followed():
    model = fitted(X.sum(axis=1) + np.random.default_rng(2).normal(0, 0.1, len(X)), NOISY)
    assert np.sqrt(model.noise) * model.map.unit == pytest.approx(0.1, rel=0.3)
    assert np.std(model.map.backward(predicted(model, NEW)[0]) - NEW.sum(axis=1)) < 0.05


def test_believing_keeps_the_mean_and_removes_the_doubt():
    model = fitted(np.sin(7 * X).sum(axis=1))
    mean, variance = predicted(model, NEW)
    model.believe(ENCODING.inputs(NEW[:3]).columns)
    after, left = predicted(model, NEW)
    assert after == pytest.approx(mean)
    assert (left[:3] < 0.01 * variance[:3]).all() and left[3:].sum() > 0.5 * variance[3:].sum()


def test_each_map_rises_and_can_be_undone():
    values = np.sort(np.exp(3 * X[:, 0]))
    maps, columns, _ = box_cox.candidates(values)
    assert len(maps) > 20 and (np.diff(columns, axis=0) > 0).all()
    for each, column in zip(maps, columns.T, strict=True):
        assert each.forward(values) == pytest.approx(column)
        assert each.backward(column) == pytest.approx(values)


def test_a_cluster_counts_once():
    points = np.vstack([X[:5], X[0] + 1e-4 * X])
    assert len(far_apart(points, REAL, 30, nearest=0.01)) == 5


@pytest.mark.parametrize("goals", [2, 3, 4, 6])
@pytest.mark.parametrize("decimals", [1, 9])
def test_gains_are_differences_of_hypervolumes(goals, decimals):
    rng = np.random.default_rng(goals)
    front = moocore.filter_dominated(rng.random((15, goals)).round(decimals))
    points = rng.uniform(-0.2, 1.2, (50, goals))
    gaps, before = Gaps(front, np.full(goals, 1.1)), moocore.hypervolume(front, ref=1.1)
    gains = [moocore.hypervolume(np.vstack([front, p]), ref=1.1) - before for p in points]
    assert gaps.gains(points) == pytest.approx(gains, abs=1e-6)
    assert ((gaps.distances(points) < 0) == (np.array(gains) > 1e-12)).all()


def test_with_too_many_boxes_a_gain_is_never_overstated():
    front = np.random.default_rng(0).dirichlet(np.ones(6), 80)
    points = 0.9 * front[:20]
    before = moocore.hypervolume(front, ref=1.1)
    gains = np.array([moocore.hypervolume(np.vstack([front, p]), ref=1.1) - before for p in points])
    gaps = Gaps(front, np.full(6, 1.1))
    assert (gaps.gains(points) <= gains + 1e-6).all() and gaps.gains(points).sum() > 0
    assert not gaps.gains(front).any()
