"""Islands: who sends what to whom, and when."""

import numpy as np
import pytest

import askeval
from askeval.algorithms.evolutionary.topology import neighbours
from tests.loops import BOX, ENDLESS, cases, distinct, drive, drive_workers, sphere

GUESTS = [name for name in ENDLESS if name != "islands"]


def islands(**keywords):
    return askeval.Optimizer("islands", BOX, **{"budget": 5000, "seed": 1} | keywords)


def populations(optimizer):
    return [set(each.algorithm.members.fitness) for each in optimizer.algorithm.islands]


@pytest.mark.parametrize(
    ("topology", "count", "island", "expected"),
    [
        ("ring", 5, 4, [0]),
        ("grid", 12, 0, [1, 3, 4, 8]),
        ("grid", 12, 6, [2, 5, 7, 10]),
        ("grid", 5, 0, [1, 4]),
        ("hypercube", 8, 5, [1, 4, 7]),
        ("full", 4, 2, [0, 1, 3]),
    ],
)
def test_neighbours(topology, count, island, expected):
    assert neighbours(topology, count, island) == expected


@pytest.mark.parametrize("name", cases(GUESTS, slow=["auto", "gp"]))
def test_any_algorithm_runs_on_islands_and_resumes(name):
    options = {"island": name, "count": 2, "interval": 2, "migrants": 2, "budget": 400}
    optimizer = islands(**options)
    points = drive(optimizer, count=7, until=200)
    optimizer = askeval.Optimizer.load(optimizer.save())
    points = np.concatenate([points, drive(optimizer, count=7)])
    assert points.tolist() == drive(islands(**options), count=7).tolist()
    assert distinct(points) == 400
    assert optimizer.algorithm.migrations > 0
    assert distinct(drive_workers(islands(**options), 40, seed=0)) == 400


@pytest.mark.parametrize("topology", ["ring", "grid", "hypercube", "full"])
def test_the_best_replace_the_worst_of_their_neighbours(topology):
    apart, joined = (islands(count=8, topology=topology, interval=1, migrants=m) for m in (0, 1))
    for optimizer in (apart, joined):
        drive(optimizer, until=1)
    before = populations(apart)
    for home, after in enumerate(populations(joined)):
        arrivals = {min(before[i]) for i in range(8) if home in neighbours(topology, 8, i)}
        assert after == arrivals | set(sorted(before[home])[: -len(arrivals)])


def test_random_migrants_replace_random_members_but_never_the_best():
    apart = islands(count=8, migrants=0)
    joined = islands(count=8, interval=1, migrants=8, leave="random", replace="random")
    for optimizer in (apart, joined):
        drive(optimizer, until=1)
    before = populations(apart)
    for home, after in enumerate(populations(joined)):
        arrivals = after - before[home]
        assert len(arrivals) == 8 and arrivals < before[home - 1]
        assert arrivals != set(sorted(before[home - 1])[:8])
        assert min(before[home]) in after and after - arrivals != set(sorted(before[home])[:8])


@pytest.mark.parametrize(("migration", "early"), [("synchronous", 0), ("asynchronous", 3)])
def test_only_synchronous_migration_waits_for_a_slow_island(migration, early):
    optimizer = islands(migration=migration, interval=1)
    batch = optimizer.ask()
    optimizer.tell(batch.ids[1:], sphere(batch.x[1:]))
    assert optimizer.algorithm.migrations == early
    optimizer.tell(batch.ids[:1], sphere(batch.x[:1]))
    assert optimizer.algorithm.migrations == 4


def test_it_finishes_when_every_island_has():
    optimizer = islands(island={"name": "cmaes", "restarts": "none", "x_tolerance": 1e-3})
    drive(optimizer)
    assert optimizer.stop_reason == "finished"


def test_the_options_of_the_islands_apply():
    optimizer = islands(island={"name": "rcga", "preset": "published"}, population=10, budget=400)
    assert len(drive(optimizer, until=1)) == 40
    assert distinct(drive(optimizer)) < 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"island": "cmaess"}, "Did you mean 'cmaes'"),
        ({"island": {"name": "de", "f": -1}}, "options of de: f: must stay"),
        ({"island": {"f": 1}}, "a table with its name"),
        ({"island": "islands"}, "cannot run on an island"),
        ({"island": "de", "objectives": 2}, "'de' takes one objective"),
        ({"topology": "hypercube", "count": 6}, "not 6"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(askeval.AskevalError, match=message):
        islands(**options)
