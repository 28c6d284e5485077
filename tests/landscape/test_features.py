import tomllib

import numpy as np
import pytest

import askeval
from askeval import landscape, problems
from askeval.landscape import advice
from tests.landscape.support import noisy, printed, probe

SPHERE = problems.get("sphere", 4, shift=1)


def test_noise():
    assert probe(landscape.noise, SPHERE).kind == "none"
    assert probe(landscape.noise, problems.get("ackley", 4)).kind == "none"

    rounded = probe(landscape.noise, SPHERE, printed(SPHERE, 5))
    assert (rounded.kind, rounded.digits) == ("none", 5)

    random = probe(landscape.noise, SPHERE, noisy(SPHERE, 0.01))
    assert random.kind == "random" and random.relative == pytest.approx(0.01, rel=0.4)

    mesh = probe(landscape.noise, SPHERE, lambda x: SPHERE(x) + np.sin(1e7 * x.sum(axis=1)))
    assert mesh.kind == "numerical" and mesh.sigma == pytest.approx(0.7, rel=0.6)


def test_importance():
    found = landscape.importance(lambda x: 3 * x[0] + x[2], [(0, 1)] * 3, seed=1)
    assert found.shares == pytest.approx([0.9, 0, 0.1], abs=0.04)
    assert found.inert == [1] and "No effect was seen of x1" in str(found)


def test_an_effect_in_a_small_part_of_the_box_is_not_denied():
    def pressure(x):
        return 50 + np.pi * x[:, 0] - 66 * (x[:, 1] < 0.05)

    keywords = {"vectorized": True, "budget": 60}
    surveys = [landscape.survey(pressure, [(0, 1)] * 2, seed=seed, **keywords) for seed in range(5)]
    missed = [found for found in surveys if found.importance.inert == [1]]
    assert missed
    for found in missed:
        importance = found.importance
        assert (1 - importance.undetected_share) ** importance.rounds == pytest.approx(0.05)
        assert "No effect was seen of x1, but these rounds can miss one" in str(importance)
        assert "is a sum" not in str(found) and "none was seen" in str(found.noise)
    assert landscape.importance(pressure, [(0, 1)] * 2, seed=1, vectorized=True).inert == []


def test_noise_is_no_proof_that_a_variable_has_no_effect():
    function = noisy(lambda x: 10 + x[:, 0] + 0.01 * x[:, 1], 0.002)
    found = landscape.importance(function, [(0, 1)] * 2, seed=1, vectorized=True)
    assert found.inert == [] and found.shares[0] > 0.98


def test_ruggedness():
    smooth = probe(landscape.ruggedness, SPHERE)
    rugged = probe(landscape.ruggedness, problems.get("rastrigin", 4, shift=1))
    assert (smooth.rugged, smooth.dips, rugged.rugged) == (False, 1, True)
    assert "smooth on 20 lines of 25 points" in str(smooth)
    assert smooth.correlation_length > 5 * rugged.correlation_length
    assert smooth.fitness_distance > 0.9 and smooth.autocorrelation[0] == pytest.approx(1)
    assert probe(landscape.ruggedness, SPHERE, noisy(SPHERE, 0.0005)).rugged is False
    assert probe(landscape.ruggedness, SPHERE, noisy(SPHERE, 0.05)).rugged is None


def test_a_curved_valley_is_a_long_path():
    short, long = (
        probe(landscape.path_length, each, corners=4) for each in (SPHERE, problems.get("colville"))
    )
    assert len(short.steps) == 4 and long.mean_steps > 3 * short.mean_steps
    assert "unknown" in str(probe(landscape.path_length, SPHERE, budget=100))


@pytest.mark.parametrize("kind", ["additive", "nonlinear", "nonseparable", "unknown"])
@pytest.mark.parametrize("ruggedness", ["smooth", "rugged", "unknown"])
def test_every_candidate_of_the_evidence_can_be_run(kind, ruggedness):
    _, records = advice.evidence_for(kind, ruggedness)
    assert len({record.problems for record in records}) == 1
    assert records[0].problems >= advice.LEAST_PROBLEMS
    for record in records:
        askeval.Settings.of(record.algorithm, SPHERE.bounds, **record.options)


def test_one_lucky_run_does_not_decide_the_advice(monkeypatch):
    table = [
        advice.BenchmarkRun(str(number), 4, "additive", "smooth", name, "{}", count)
        for name, counts in [("auto", [400] * 8), ("de", [4] + [440] * 7)]
        for number, count in enumerate(counts)
    ]
    monkeypatch.setattr(advice, "shipped_runs", lambda: table)
    found = probe(landscape.survey, SPHERE, budget=200).advice
    de, auto = found.evidence
    assert de.cost * advice.MARGIN < auto.cost
    assert found.algorithm == "auto" and found.reason.endswith("None is clearly ahead.")


def test_the_advice_follows_the_evidence(monkeypatch):
    def runs(kind, winner):
        return [
            advice.BenchmarkRun(f"{kind} {number}", 4, kind, "smooth", name, options, count)
            for number in range(advice.LEAST_PROBLEMS)
            for name, options, count in [("auto", "{}", 400), ("de", '{"cr": 0.1}', winner)]
        ]

    table = runs("additive", 100) + runs("nonseparable", 390)
    monkeypatch.setattr(advice, "shipped_runs", lambda: table)
    found = probe(landscape.survey, SPHERE, budget=200).advice
    assert tomllib.loads(found.toml) == {"algorithm": {"name": "de", "cr": 0.1}}
    assert "solved 8 and typically needed 25 " in found.reason
    assert askeval.Optimizer(bounds=SPHERE.bounds, **found.keywords).settings.algorithm == "de"

    narrow_win = probe(landscape.survey, problems.get("schwefel_1_2", 4), budget=200).advice
    assert narrow_win.algorithm == "auto"

    unmeasured = probe(landscape.survey, SPHERE, noisy(SPHERE, 1e-4), budget=200).advice
    assert tomllib.loads(unmeasured.toml) == {"algorithm": "auto", "noisy": True}
    assert "noise" in unmeasured.reason
