"""Solves leave the process as they found it. Events, not the clock, put the threads in order."""

import ast
import io
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import permutations

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import dualforms as dfm
from dualforms._core import blas
from dualforms.estimators import SVC, _training
from tests.problems import blobs
from tests.support import ROOT


def count():
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.fixture
def two():
    """BLAS on two threads whatever the machine, with no thread in control of the count."""
    dfm.solve(dfm.svm(*blobs()))
    if blas._libraries(per_thread=True):
        pytest.skip("each thread has its own count in this BLAS")
    before = count()

    def set_from_outside(n):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, n, "blas").result()

    set_from_outside(2)
    yield
    set_from_outside(before)


@contextmanager
def threads(n):
    """Each is a function that enters a context in its thread, or with None leaves the last one."""
    with ExitStack() as stack:
        pools = [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(n)]

        def of(pool):
            entered = []

            def step(make):
                if make is None:
                    return entered.pop().__exit__(None, None, None)
                entered.append(make())
                return entered[-1].__enter__()

            return lambda make=None: pool.submit(step, make).result()

        yield map(of, pools)


def settles_at(n):
    deadline = time.monotonic() + 60
    while count() != n and time.monotonic() < deadline:
        time.sleep(0.01)
    return count() == n


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_last_holder_gives_the_threads_back(two, order):
    with threads(3) as each:
        holders = list(each)
        for holder in holders:
            holder(blas.serial_blas)
        for k in order:
            assert (count(), max(blas.counts())) == (1, 2)
            holders[k]()
        assert count() == 2


def test_the_users_limit_works_in_any_thread_after_a_solve(two):
    dfm.solve(dfm.svm(*blobs()))
    with threads(1) as (user,):
        user(lambda: threadpool_limits(1))
        assert count() == 1
        dfm.solve(dfm.svm(*blobs()))
        assert count() == 1
        user()
    assert count() == 2


@pytest.mark.parametrize("limit", [1, 3])
@pytest.mark.parametrize("user_solves", [False, True])
def test_a_limit_begun_during_a_solve_holds_and_then_goes(two, limit, user_solves):
    with threads(2) as (solver, user):
        solver(blas.serial_blas)
        user(lambda: threadpool_limits(limit, "blas"))
        if user_solves:
            user(blas.serial_blas)
        solver()
        if user_solves:
            user()
        assert count() == limit
        user()
        assert settles_at(2)


def test_a_solve_that_outlasts_a_limit_does_not_bring_it_back(two):
    with threads(2) as (solver, user):
        user(lambda: threadpool_limits(1))
        solver(blas.serial_blas)
        user()
        solver()
        assert count() == 2


def test_overlapping_parallel_fits_give_the_threads_back(two, monkeypatch):
    """The first fit to start is the first to end, which nested limits do not survive."""
    started = threading.Semaphore(0)
    turns = {name: threading.Event() for name in "ab"}

    def parallel(*_, **__):
        started.release()
        turns[threading.current_thread().name[0]].wait(60)
        return lambda jobs: [work(*args) for work, args, _ in jobs]

    monkeypatch.setattr(_training, "Parallel", parallel)
    with ExitStack() as stack:
        fits = {}
        for name in turns:
            pool = stack.enter_context(ThreadPoolExecutor(1, name))
            fits[name] = pool.submit(SVC(n_jobs=2).fit, blobs(30)[0], [0, 1, 2] * 10)
            assert started.acquire(timeout=60)
        for name, fit in fits.items():
            turns[name].set()
            fit.result()
        assert count() == 2


@pytest.mark.filterwarnings("error")
def test_cvxpy_solves_touch_no_filter_or_stream(capfd):
    def solve(solver):
        options = {"max_iter": 3} if solver == "CLARABEL" else {}  # "may be inaccurate"
        return dfm.dual(dfm.svm(*blobs(30))).solve(solver, **options).verdict

    solvers = ["CLARABEL", "OSQP", "SCS"]
    list(map(solve, solvers))  # imports add filters of their own
    before = warnings.filters, list(warnings.filters), sys.stdout
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(solve, solvers * 4)) == {"optimal"}
    assert (warnings.filters, list(warnings.filters), sys.stdout) == before
    assert capfd.readouterr() == ("", "")


def test_only_the_command_sets_warning_filters():
    setters = {"catch_warnings", "simplefilter", "filterwarnings", "resetwarnings"}
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "dualforms").rglob("*.py")
        if path.parent.name != "cli"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in setters
    ]
    assert not found


@pytest.mark.parametrize(
    ("members", "shown"),
    [({}, False), ({"isatty": lambda self: True}, True), ({"__module__": "ipykernel.iostream"}, True)],
    ids=["log", "terminal", "notebook"],
)
def test_progress_is_shown_only_to_someone_watching(monkeypatch, members, shown):
    monkeypatch.setattr(sys, "stderr", stream := type("Stream", (io.StringIO,), members)())
    before = {type(thread) for thread in threading.enumerate()}
    dfm.compare(dfm.svm(*blobs(20)), ["smo"], progress=True)
    assert bool(stream.getvalue()) == shown
    assert {type(thread) for thread in threading.enumerate()} <= before | {threading.Thread}
