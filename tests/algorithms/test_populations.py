"""What is particular to de, jade, lshade, rcga, ma, es, nsga2 and microga."""

import numpy as np
import pytest
from moocore import hypervolume

import askeval
from askeval import problems
from askeval.algorithms.evolutionary.de import closest_other
from askeval.algorithms.evolutionary.ma import extinction
from askeval.algorithms.pareto import crowded_order, crowding, fronts
from askeval.core.algorithm import Results
from tests.loops import BOX, ENDLESS, cases, distinct, drive, drive_workers, sphere

BASES = ["rand", "best", "current-to-rand", "current-to-best", "current-to-pbest"]
BASES += ["closest", "current-to-closest"]


def run(name, problem, budget, **keywords):
    goals = {"objectives": problem.objectives, "constraints": problem.constraints}
    optimizer = askeval.Optimizer(name, problem.bounds, budget=budget, seed=1, **goals, **keywords)
    drive(optimizer, problem, constraints=problem.constraint_values)
    return optimizer


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[("de", {"base": base, "differences": 2, "crossover": "exp"}) for base in BASES],
        ("jade", {"archive": 0, "population": 8}),
        ("lshade", {"memory": 1}),
        ("ma", {"colonist": "best"}),
        ("ma", {"colonist": "closest"}),
        ("es", {"plus": True, "parents": 1, "population": 2}),
        ("es", {"steps": "one", "recombination": "none"}),
        ("es", {"recombination": "discrete"}),
        ("nsga2", {"crowding": "parameters"}),
    ],
    ids=str,
)
def test_a_variant_converges_with_several_workers(name, options):
    optimizer = askeval.Optimizer(name, BOX, budget=4000, seed=1, stop={"target": 0.01}, **options)
    drive_workers(optimizer, 3, seed=0)
    assert optimizer.stop_reason == "target"


@pytest.mark.parametrize(
    ("name", "options", "published"),
    [
        ("rcga", {"population": 120}, 15_300),
        ("de", {"population": 20, "cr": 0.1}, 6900),
        pytest.param("ma", {"population": 10}, 72_600, marks=pytest.mark.slow),
    ],
)
def test_the_published_settings_need_about_the_published_evaluations(name, options, published):
    """The figures are those of Caamaño Sobrino (2010), on the sphere in ten variables."""
    sphere_10, stop = problems.get("sphere", dim=10), {"target": 1e-6}
    optimizer = run(name, sphere_10, 100_000, preset="published", stop=stop, **options)
    assert optimizer.evaluations == pytest.approx(published, rel=0.25)


def test_an_unchanged_child_costs_an_evaluation_only_in_the_published_settings():
    for repeats in (True, False):
        optimizer = askeval.Optimizer(
            "rcga", BOX, budget=300, seed=1, preset="published", repeats=repeats
        )
        assert (distinct(drive(optimizer)) < 250) == repeats


def test_a_choice_mutates_to_any_other_and_an_integer_to_a_neighbour():
    bounds = [{"choices": list("abcdefghi")}, {"low": 0, "high": 9, "integer": True}]
    tiny = {"name": "gaussian", "sigma": 1e-9}
    optimizer = askeval.Optimizer(
        "rcga", bounds, seed=1, population=200, pm=1, mutation=tiny, repeats=True
    )
    optimizer.add(np.full((200, 2), 4), np.zeros(200))
    choices, integers = optimizer.ask().x.T
    assert (set(choices), set(integers)) == (set(range(9)) - {4}, {3, 5})


def test_de_can_start_from_the_closest_other_member():
    x = np.array([[0.0, 0], [0.3, 0.3], [0.5, 0], [1, 1], [1, 1]])
    assert closest_other(x).tolist() == [1, 2, 1, 4, 3]
    options = {"base": "closest", "f": 0, "cr": 1, "population": 4, "repeats": True}
    optimizer = askeval.Optimizer("de", [(0, 1)] * 2, seed=1, **options)
    optimizer.add(x[:4], np.arange(4.0))
    assert optimizer.ask().x == pytest.approx(x[[1, 2, 1, 1]])


def test_the_closest_survivor_colonises():
    options = {"colonist": "closest", "tau": 0, "rho": 0, "population": 4, "repeats": True}
    optimizer = askeval.Optimizer("ma", [(0, 1)], seed=1, **options)
    optimizer.add([[0.1], [0.2], [0.8], [0.9]], [0.0, 6, 5, 1])
    assert optimizer.ask().x.ravel() == pytest.approx([0.9, 0.1])


def test_a_species_dies_by_its_neighbours_and_not_by_its_rank():
    x = np.array([[0.0], [0.01], [0.99], [1.0], [1.0]])
    assert extinction(x, np.array([0.0, 1, 5, 9, 9])).tolist() == [False, True, False, True, True]


def test_lshade_shrinks_to_four_and_grows_when_extended():
    optimizer = askeval.Optimizer("lshade", [(-5, 5)] * 5, budget=6000, seed=1, repeats=True)
    assert len(drive(optimizer, until=1)) == 90
    drive(optimizer, until=2900)
    assert len(optimizer.algorithm.members) == pytest.approx(47, abs=1)
    while not optimizer.done:
        drive(optimizer, until=1)
        assert optimizer.algorithm.members.fitness.min() == optimizer.best.value
    assert len(optimizer.algorithm.members) == 4
    optimizer.extend(6000)
    drive(optimizer, until=100)
    assert len(optimizer.algorithm.members) > 40


@pytest.mark.parametrize("name", ["jade", "lshade"])
def test_cr_falls_on_a_separable_problem_and_rises_on_a_coupled_one(name):
    def learnt(problem, evaluations):
        optimizer = askeval.Optimizer(name, problem.bounds, budget=10**6, seed=1, population=30)
        drive(optimizer, problem, until=evaluations)
        return optimizer.algorithm.means[1].mean()

    assert learnt(problems.get("rastrigin"), 5000) < 0.3
    assert learnt(problems.get("schwefel_1_2"), 12_500) > 0.7


@pytest.mark.parametrize("name", ["g06", "g24"])
def test_lshade_solves_a_constrained_problem(name):
    problem = problems.get(name)
    optimizer = run("lshade", problem, 20_000, stop={"target": problem.optimum_value + 1e-4})
    assert optimizer.stop_reason == "target"


def test_es_learns_the_scale_of_each_parameter_and_restarts_when_converged():
    optimizer = askeval.Optimizer("es", BOX, budget=20_000, seed=1)
    drive(optimizer, lambda x: (x - 1.3) ** 2 @ [1, 1e4, 1e8], until=1500)
    assert (np.diff(optimizer.algorithm.log_steps.mean(axis=0)) < -1).all()
    points = drive(optimizer, lambda x: (x - 1.3) ** 2 @ [1, 1e4, 1e8])
    assert optimizer.best.value < 1e-15 and sphere(points).max() > 1


def test_fronts_and_crowding():
    values = np.array([[0, 4], [1, 2], [2, 1.5], [4, 0], [3, 3], [1, 2], [0, 0], [0, 0], [0, 0]])
    fitness = np.append(values[:6, 0], [1.002e303, 1.001e303, np.inf])
    results = Results(np.empty((9, 0)), np.c_[fitness, values], np.empty((9, 0)), 2)
    assert fronts(results)[:6].tolist() == [0, 0, 0, 0, 1, 0]
    room = crowding(values[:4], np.zeros(4, int))
    assert room.tolist() == [np.inf, (2 + 2.5) / 4, (3 + 2) / 4, np.inf]
    assert crowded_order(results).tolist() == [0, 3, 2, 1, 4, 7, 6, 8, 5]


@pytest.mark.parametrize(
    ("name", "options", "share"),
    [
        ("nsga2", {}, 0.98),
        ("nsga2", {"crowding": "parameters"}, 0.9),
        ("microga", {"archive": 20}, 0.9),
        ("islands", {}, 0.95),
    ],
    ids=str,
)
def test_the_front_of_zdt1_is_found(name, options, share):
    optimizer = run(name, problems.get("zdt1", dim=5), 4000, **options)
    volume = hypervolume([each.values for each in optimizer.front], ref=[1.1, 1.1])
    assert volume > share * (0.21 + 2 / 3)


def test_the_archive_of_microga_stays_small_and_spread():
    optimizer = askeval.Optimizer("microga", [(0, 1)], budget=600, seed=1, objectives=2, archive=10)
    drive(optimizer, lambda x: np.c_[x, 1 - x])
    archive = optimizer.algorithm.archive.x.ravel()
    assert len(archive) == 10 and np.ptp(archive) > 0.5


@pytest.mark.parametrize("name", ["nsga2", "microga"])
def test_a_front_is_found_amid_failures_and_constraints(name):
    def both(x):
        return np.where(x[:, 1:2] < 0, np.nan, np.c_[sphere(x), sphere(x + 2)])

    optimizer = askeval.Optimizer(name, BOX, budget=1500, seed=1, objectives=2, constraints=1)
    drive(optimizer, both, constraints=lambda x: 1 - x[:, 0])
    front = np.array([each.x for each in optimizer.front])
    assert len(front) > 20 and front[:, 0].min() >= 1 and np.median(front[:, 0]) < 1.3


@pytest.mark.parametrize("name", cases(ENDLESS))
def test_no_run_gets_below_the_optimum(name):
    for problem in [problems.get("schwefel", dim=2, shift=1), problems.get("dejong_3")]:
        assert run(name, problem, 300).best.value >= problem.optimum_value - 1e-9


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("de", {"population": 5, "differences": 2}, "at least 6"),
        ("lshade", {"population": 3}, "population: must be at least 4"),
        ("ma", {"population": 50_000}, "population: must be at most 5000"),
        ("es", {"population": 5, "parents": 5}, "parents must be fewer"),
        ("ga", {"population": 100_000, "policy": "elite", "depth": 8}, "above the limit"),
    ],
)
def test_a_mistake_is_named(name, options, message):
    with pytest.raises(askeval.AskevalError, match=message):
        askeval.Optimizer(name, BOX, **options)


@pytest.mark.parametrize("name", ["jade", "lshade"])
def test_a_population_that_has_shrunk_to_a_point_starts_again(name):
    optimizer = askeval.Optimizer(name, [(-5, 5)] * 2, budget=20_000, seed=1, population=20)
    drive(optimizer)
    assert optimizer.best.value < 1e-24
    assert optimizer.proposed < 1.2 * optimizer.evaluations
