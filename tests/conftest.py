import gc
import os
import signal

import pytest
from hypothesis import settings

# Tests run side by side, so each keeps to one core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=20_000, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spares the garbage collector from walking thousands of collected tests again and again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A laptop may lack a simulator or a compiler; CI may not."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def signals_that_kill():
    """A background job ignores SIGQUIT, and nohup SIGHUP. A child process would inherit that."""
    before = {each: signal.signal(each, signal.SIG_DFL) for each in (signal.SIGQUIT, signal.SIGHUP)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)
