"""Random sequences of calls, with saving and loading between them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import askeval
from tests.loops import ENDLESS, cases, distinct

BUDGET = 150
SPACES = [
    [(-1, 1)] * 2,
    [(0, 1), {"low": 1, "high": 1000, "log": True, "integer": True}, {"choices": ["a", "b", "c"]}],
    [{"low": 0, "high": 4, "integer": True}] * 3,
]
calls = st.lists(
    st.tuples(st.sampled_from(["ask", "ask", "tell", "tell", "add", "reload"]), st.integers(0, 40)),
    min_size=15,
    max_size=40,
)


@pytest.mark.parametrize("name", cases(ENDLESS, slow=["auto", "gp"]))
@settings(max_examples=15)
@given(calls, st.sampled_from(SPACES), st.booleans())
def test_saving_changes_nothing_and_the_contract_holds(name, calls, bounds, synchronous):
    keywords = {"budget": BUDGET, "seed": 2, "synchronous": synchronous, "constraints": 1}
    kept, reloaded = (askeval.Optimizer(name, bounds, **keywords) for _ in range(2))
    rng, pending, asked, added = np.random.default_rng(0), {}, [], 0

    def evaluate(x):
        return np.where(x[:, 0] * 7 % 1 > 0.8, np.nan, np.sin(x).sum(axis=1)), x[:, 0] - 0.6

    for call, size in calls:
        if call == "ask":
            batch = kept.ask(size or None)
            assert batch.x.tolist() == reloaded.ask(size or None).x.tolist()
            if size and not synchronous and len(asked) + added + size < kept.space.size:
                assert len(batch) == min(size, BUDGET - len(asked))
            pending |= zip(batch.ids.tolist(), batch.x, strict=True)
            asked += batch.x.tolist()
        elif call == "tell" and pending:
            ids = rng.permutation(list(pending))[: size + 1].tolist()
            results = evaluate(np.array([pending.pop(id) for id in ids]))
            kept.tell(ids, *results)
            reloaded.tell(ids, *results)
        elif call == "add":
            x = kept.space.sample(rng, 2)
            kept.add(x, *evaluate(x))
            reloaded.add(x, *evaluate(x))
            added += 2
        elif call == "reload":
            reloaded = askeval.Optimizer.load(reloaded.save())

    assert reloaded.outstanding.ids.tolist() == sorted(pending)
    assert reloaded.evaluations == len(asked) - len(pending)
    assert (kept.best and kept.best.id) == (reloaded.best and reloaded.best.id)
    if asked:
        assert distinct(kept.space.points(asked)) == len(asked) <= BUDGET


@pytest.mark.parametrize("name", cases(ENDLESS, slow=["auto", "gp"]))
@pytest.mark.parametrize("bounds", SPACES)
def test_looking_at_the_outstanding_points_changes_nothing(name, bounds):
    """A generation that is told in one piece takes a shorter way, unless it was looked at."""
    quick, watched = (askeval.Optimizer(name, bounds, budget=BUDGET, seed=3) for _ in range(2))
    while not quick.done:
        batch = quick.ask()
        assert watched.ask().x.tolist() == watched.outstanding.x.tolist() == batch.x.tolist()
        for optimizer in quick, watched:
            optimizer.tell(batch.ids, np.sin(batch.x).sum(axis=1))
    assert watched.stop_reason == quick.stop_reason
    assert (watched.best.id, watched.generations) == (quick.best.id, quick.generations)
