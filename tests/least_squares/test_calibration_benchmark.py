"""The search keeps its lead on the development models of benchmarks/calibration."""

import numpy as np
import pytest

import askeval
from askeval.algorithms.modelled.fit_tuning import SURVEY
from askeval.models.jacobian import estimate_jacobian
from benchmarks.calibration import least, ours
from benchmarks.calibration.cases import Case, cases
from benchmarks.calibration.run import STORED, measure, speed_up
from benchmarks.evaluations import counts

CASES = {case.name: case for case in cases("development")}


def test_the_stored_least_sums_belong_to_these_models():
    stored = least.stored()
    for case in list(CASES.values())[::4]:
        assert least.find(case, [1e-2, 1e-3, 1e-6]) == pytest.approx(stored[case.name], rel=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("peer", "workers", "lead"), [("dfo-ls", 1, 1.25), ("marquardt", 8, 1.5)])
def test_it_needs_fewer_rounds_than_the_peers(peer, workers, lead):
    wanted = list(CASES.values())
    runs, theirs = measure(ours.solve, wanted, workers), counts.read(STORED / f"{peer}.txt")
    assert speed_up(runs, theirs, wanted, workers) > lead


def doubts(budget, truths):
    """The largest relative error of a slope at the best fit, for each truth of the aquifer."""
    for truth in range(truths):
        case, rows = Case("aquifer", CASES["aquifer/0"].model, truth), []
        optimizer = askeval.Optimizer(
            bounds=[(0, 1)] * case.n, residuals=len(case.measured[1]), budget=budget, seed=1
        )
        while not optimizer.done:
            batch = optimizer.ask(1)
            rows.append((batch.x[0], case.residuals(batch.x[0])))
            optimizer.tell(batch.ids, rows[-1][1][None])
        x, table = map(np.array, zip(*rows, strict=True))
        best = np.vecdot(table, table).argmin()
        yield estimate_jacobian(x, table.__getitem__, best).errors()[0][0]


@pytest.mark.slow
def test_the_end_of_the_budget_measures_the_slopes_that_intervals_need(monkeypatch):
    surveyed = sum(doubts(48, 24))
    monkeypatch.setattr(SURVEY, "error", np.inf)
    assert surveyed < 0.7 * sum(doubts(48, 24))


@pytest.mark.slow
def test_slopes_are_measured_even_if_the_budget_ends_before_the_descent(monkeypatch):
    surveyed = list(doubts(38, 8))
    monkeypatch.setattr(SURVEY, "error", np.inf)
    assert np.less(surveyed, list(doubts(38, 8))).sum() >= 6
