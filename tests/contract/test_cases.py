"""Several cases for one design, in every back end."""

from collections import Counter

import numpy as np
import pytest

import askeval
from askeval.core.settings import Settings

STORMS = {"small": {"rain": 1.0}, "long": {"rain": 2.0}, "large": {"rain": 3.0}}
POND = {
    "cases": STORMS,
    "over_cases": {"peak": "max"},
    "objectives": {"cost": "minimize"},
    "constraints": {"peak": {"max": 1}},
    "expressions": {"cost": "area + 2 * depth"},
}
BOUNDS = {"area": (0.5, 6), "depth": (0.5, 6)}


def peak(params, case):
    return {"peak": STORMS[case]["rain"] / (params["area"] * params["depth"])}


def drive(optimizer, count=1, until=np.inf, run=peak):
    runs = []
    while not optimizer.done and len(runs) < until:
        batch = optimizer.ask(count)
        assert len(batch) or optimizer.done
        optimizer.tell(batch.ids, list(map(run, batch.params, batch.cases)))
        runs += zip(map(tuple, batch.x.tolist()), batch.cases, strict=True)
    return runs


@pytest.mark.parametrize("count", [1, 5])
def test_no_case_is_run_twice_and_the_best_has_them_all(create, backend, count, caplog):
    optimizer = create(BOUNDS, budget=50, **POND)
    runs = drive(optimizer, count, until=20)
    optimizer = backend.restart(optimizer)
    runs += drive(optimizer, count)
    best = optimizer.best
    assert len(runs) == len(set(runs)) == optimizer.evaluations == 50
    assert [runs[id - 1] for id in best.cases.values()] == [(tuple(best.x), c) for c in STORMS]
    assert best.constraints == peak(best.params, "large")
    assert "starts again" not in caplog.text


def test_a_design_with_a_case_missing_is_never_the_best(create):
    optimizer = create(BOUNDS, budget=50, **POND)
    cheap, dear = {"area": 2, "depth": 2}, {"area": 5, "depth": 5}
    for params, cases in [(cheap, ["small", "large"]), (dear, STORMS)]:
        optimizer.add([params] * len(cases), [{"case": c} | peak(params, c) for c in cases])
    assert optimizer.best.params == dear
    with pytest.raises(askeval.AskevalError, match="Did you mean 'long'"):
        optimizer.add([cheap], [{"case": "lung", "peak": 0.5}])
    batch = optimizer.ask(1)
    assert (batch.params, batch.cases) == ([cheap], ["long"])
    optimizer.tell(batch.ids, [peak(cheap, "long")])
    assert optimizer.best.params == cheap
    frame = optimizer.history.by_design().to_frame()
    assert sorted(frame["peak"]) == [3 / 25, 3 / 4] and frame["peak[small]"].max() == 1 / 4


def test_the_deciding_case_goes_first_and_a_broken_design_waits():
    optimizer = askeval.Optimizer("de", BOUNDS, budget=90, seed=1, **POND)
    runs = drive(optimizer)[6:]
    firsts = dict(reversed(runs))
    broken = [run for run in runs if run[0][0] * run[0][1] < 3]
    assert set(firsts.values()) == {"large"} and len(firsts) > 45
    assert broken and {case for _, case in broken} == {"large"}


@pytest.mark.slow
def test_a_case_that_decides_only_elsewhere_is_not_missed():
    def run(params, case):
        sudden = 40 * max(0, 2.2 - params["area"]) * (case == "small")
        return {"peak": peak(params, case)["peak"] + sudden}

    optimizer = askeval.Optimizer(bounds=BOUNDS, budget=200, seed=1, start=[5, 5], **POND)
    drive(optimizer, run=lambda params, case: run(params | {"area": params["area"] - 0.4}, case))
    best = optimizer.best
    assert best.feasible and best.params["area"] > 2.55
    assert best.value == pytest.approx(0.4 + 2 * 6**0.5, rel=0.02)


def test_the_worst_case_is_minimised_onto_its_kink():
    corners = {"a": {"u": 0, "v": 0}, "b": {"u": 4, "v": 0}, "c": {"u": 1, "v": 3}}

    def far(given):
        return {"far": (given["x"] - given["u"]) ** 2 + (given["y"] - given["v"]) ** 2}

    result = askeval.minimize(
        far,
        {"x": (-3, 5), "y": (-3, 5)},
        cases=corners,
        over_cases={"far": "max"},
        objectives={"far": "minimize"},
        budget=60,
        seed=1,
    )
    assert result.x == pytest.approx([2, 1], abs=1e-4)  # the circle through all three corners


@pytest.mark.parametrize("budget", [38, 39, 40])  # some end on a better design that lacks a case
def test_a_case_added_later_is_run_for_the_former_best_first(tmp_path, budget):
    with askeval.Database(tmp_path / "pond.db") as database:
        two = POND | {"cases": {name: STORMS[name] for name in ("large", "long")}}
        study = database.create("pond", Settings.of("auto", BOUNDS, budget=budget, seed=1, **two))
        drive(study)
        best = study.best
        study.reconfigure(study.settings.replace(cases=STORMS, budget=60))
        assert study.best is None
        assert drive(study, until=1) == [(tuple(best.x), "small")]
        assert study.best.value == best.value


def test_the_search_leaves_a_region_where_a_harmless_case_crashes():
    def crashing(params, case):
        return {"peak": np.nan} if case == "small" and params["area"] < 3.5 else peak(params, case)

    optimizer = askeval.Optimizer("auto", BOUNDS, budget=100, seed=1, **POND)
    drive(optimizer, run=crashing)
    assert optimizer.best.value == pytest.approx(3.5 + 2 * 3 / 3.5, rel=0.05)


def test_a_failed_case_fails_its_design_and_spares_the_others():
    optimizer = askeval.Optimizer("de", BOUNDS, budget=60, seed=1, **POND)
    runs = drive(
        optimizer, run=lambda p, case: {"peak": np.nan} if p["area"] < 3 else peak(p, case)
    )
    assert optimizer.best.params["area"] >= 3
    assert {count for x, count in Counter(x for x, _ in runs).items() if x[0] < 3} == {1}


def test_means_sums_and_expressions_of_single_cases():
    result = askeval.minimize(
        lambda given: {"flow": given["rain"] * given["area"]},
        {"area": (2, 2)},
        budget=2,
        cases={"wet": {"rain": 5, "weight": 1}, "dry": {"rain": 1, "weight": 3}},
        objectives={"flow": "minimize"},
        constraints={name: {"min": 0} for name in ("total", "spread", "ratio")},
        expressions={"total": "flow", "spread": "flow[wet] - flow['dry']", "ratio": "flow / rain"},
        over_cases={"flow": "mean", "total": "sum", "ratio": "min"},
    )
    assert (result.value, result.constraints) == (4, {"total": 16, "spread": 8, "ratio": 2})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"over_cases": None}, "peak: has a value for each case"),
        ({"over_cases": {"peek": "max"}}, "Did you mean 'peak'"),
        ({"cases": None}, "over_cases needs cases"),
        ({"cases": STORMS | {"odd": {"rian": 1}}}, "lacks"),
        ({"cases": {"a": {"area": 1}}}, "'area' names two things"),
        ({"expressions": {"cost": "peak[huge]"}}, "one case of an output"),
        ({"budget": 2}, "a design takes 3"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(askeval.AskevalError, match=message):
        askeval.Optimizer(bounds=BOUNDS, **POND | changes)


def test_a_run_is_feasible_if_its_design_is():
    optimizer = askeval.Optimizer("de", BOUNDS, budget=50, **POND)
    for area, cases in [(1, STORMS), (2, STORMS), (3, ["small"])]:
        params = {"area": area, "depth": 2}
        optimizer.add([params] * len(cases), [{"case": c} | peak(params, c) for c in cases])
    feasible = optimizer.history.to_frame().groupby("area")["feasible"]
    assert (feasible.count().tolist(), feasible.sum().tolist()) == ([3, 3, 0], [0, 3, 0])


def test_a_case_that_is_removed_while_it_runs_has_not_failed():
    with askeval.Database(None) as database:
        study = database.create("pond", Settings.of("de", BOUNDS, budget=9, **POND))
        assert study.ask(1).cases == ["small"]
        study.reconfigure(study.settings.replace(cases={"large": STORMS["large"]}))
        assert study.failed == 0
