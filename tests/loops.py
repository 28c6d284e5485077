"""Functions and ask/tell loops that many tests use."""

import numpy as np
import pytest

import askeval

BOX = [(-5, 5)] * 3
# The others end with their plan, whatever the budget. tests/sheets/test_sweeps.py has them.
ENDLESS = [name for name, each in askeval.ALGORITHMS.items() if not getattr(each, "finite", False)]


def cases(names, slow=("gp",)):
    """Parameters for a test. Those that fit a Gaussian process for every point are slow."""
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in slow)) for name in names]


def sphere(x):
    return ((x - 1.3) ** 2).sum(axis=-1)


def drive(optimizer, function=sphere, count=None, until=np.inf, constraints=None):
    """Ask and tell until it is done, or has `until` results. Gives the points evaluated."""
    points = []
    while not optimizer.done and len(points) < until:
        batch = optimizer.ask(count)
        assert len(batch) or optimizer.done, "nothing to ask, nothing outstanding, and not done"
        optimizer.tell(batch.ids, function(batch.x), constraints and constraints(batch.x))
        points += batch.x.tolist()
    return np.array(points)


def drive_workers(optimizer, workers, seed, function=sphere):
    """Keep workers busy, which end in random order. Gives the points by id."""
    rng, running, points = np.random.default_rng(seed), [], {}
    while not optimizer.done or running:
        batch = optimizer.ask(workers - len(running))
        running += zip(batch.ids.tolist(), batch.x, strict=True)
        if running:
            id, x = running.pop(rng.integers(len(running)))
            optimizer.tell([id], [function(x)])
            points[id] = x
    return np.array([points[id] for id in sorted(points)])


def distinct(points):
    return len(np.unique(points, axis=0))
