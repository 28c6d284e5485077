from contextlib import ExitStack
from functools import partial

import pytest

from tests.contract.backends import BACKENDS
from tests.loops import ENDLESS, cases

# A back end never sees which algorithm it carries, so the costlier ones run with a few.
CARRIED = {"memory": ENDLESS, "stored": ["auto", "cmaes", "de"], "remote": ["de"]}
CASES = [(backend, algorithm) for backend in BACKENDS for algorithm in CARRIED[backend]]


@pytest.fixture(params=cases(CASES, slow=[("memory", "gp"), ("stored", "auto")]), ids="-".join)
def case(request):
    return request.param


@pytest.fixture
def algorithm(case):
    return case[1]


@pytest.fixture
def backend(case, tmp_path):
    with ExitStack() as stack:
        yield BACKENDS[case[0]](tmp_path, stack)


@pytest.fixture
def create(backend, algorithm):
    return partial(backend.create, algorithm, seed=1)
