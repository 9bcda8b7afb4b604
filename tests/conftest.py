import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

os.environ.setdefault("MPLBACKEND", "Agg")
# Idle threads sleep at once. Spinning, they would take the core of the other test worker.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis would parse each loaded module of ours for constants to try. That is slow, and it makes the
# examples depend on which tests the process has run before.
providers._get_local_constants = lambda: providers._local_constants

# cvxpy, numba and matplotlib make many small objects, and at Python's default of 700 the collector keeps
# walking through all that they have loaded.
gc.set_threshold(100_000, 10, 10)

# A worker takes a whole file, so that a module's browser, cluster or child process starts once. These take
# longest, and go first so that no worker ends alone on one.
LONGEST = ("test_notebooks.py", "test_browser.py", "test_distributed.py", "test_study.py", "test_signals.py")


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would put the files with the most tests first


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_collection_finish():
    gc.freeze()
