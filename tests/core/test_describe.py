import re

import pytest

import askeval
from tests.loops import BOX, drive, sphere

GOING_ON = re.compile(r"\b(Now|Evolving|Sampling|is \w+ing)\b")


@pytest.mark.parametrize(
    ("algorithm", "keywords"),
    [
        ("auto", {}),
        ("auto", {"noisy": True}),
        ("cmaes", {}),
        ("de", {"population": 5}),
        ("islands", {"island": "de"}),
    ],
)
def test_an_ended_search_is_told_in_the_past_until_it_is_extended(algorithm, keywords):
    optimizer = askeval.Optimizer(algorithm, BOX, budget=12, seed=1, **keywords)
    drive(optimizer, sphere)
    assert "It was " in optimizer.describe() and not GOING_ON.search(optimizer.describe())
    optimizer.extend(10)
    assert "It was " not in optimizer.describe() and GOING_ON.search(optimizer.describe())


def test_a_probe_that_is_cut_short_is_told_in_the_past():
    optimizer = askeval.Optimizer("landscape.survey", BOX, seed=1, stop={"target": 1e9})
    assert optimizer.describe().startswith("The probe is ")
    drive(optimizer, sphere)
    assert optimizer.describe().startswith("The probe was ")
