"""How a solve behaves: routes, limits, records, interruption, threads and forks."""

import io
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from threadpoolctl import threadpool_info, threadpool_limits

import dualforms as dfm
from dualforms import kernels, solvers
from dualforms._core import resources
from dualforms.convex import backends
from dualforms.post.candidate import Candidate
from dualforms.solvers import monitor
from dualforms.solvers.outcome import Ending, Outcome
from tests.problems import blobs
from tests.support import ROOT


def medium(method=dfm.svm, n=1600):
    return method(*blobs(n, 5), kernels.RBF(0.5))


def medium_alpha(_=None):
    return dfm.solve(medium()).alpha


def test_the_route_is_chosen_and_named():
    X, y = blobs(1000)
    routes = [dfm.solve(p).solver for p in (dfm.svm(X, y, kernels.RBF()), dfm.svm(X, y), dfm.ridge(X, y))]
    assert routes == ["smo", "proximal", "newton"]
    assert dfm.solve(dfm.svm(*blobs()), "osqp").solver == "OSQP"


def test_a_forced_solver_that_does_not_fit_names_those_that_do():
    with pytest.raises(dfm.SolverError, match="These can take this problem: newton"):
        dfm.solve(dfm.logistic(*blobs()), "smo")


def test_native_solvers_are_rows_of_compare():
    rows = {run.solver: run for run in dfm.compare(dfm.svm(*blobs()))}
    assert rows["smo"].objective == pytest.approx(rows["CLARABEL"].objective, rel=1e-9)
    assert rows["proximal"].verdict == "optimal"


def test_a_stalled_solver_falls_back_to_the_forms_unless_it_was_named(monkeypatch):
    stalled = solvers.SOLVERS["smo"]._replace(
        run=lambda problem, start, _: Outcome(Candidate(start.b), Ending.NO_FINISH)
    )
    monkeypatch.setitem(solvers.SOLVERS, "smo", stalled)
    monkeypatch.setattr("dualforms.solving.polished", lambda solution, stop: solution)
    problem = dfm.svm(*blobs(), kernels.RBF())
    assert [attempt.solver for attempt in dfm.solve(problem).attempts] == ["smo", "CLARABEL"]
    with pytest.warns(dfm.NotCertifiedWarning):
        assert dfm.solve(problem, "smo").solver == "smo"


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
@pytest.mark.parametrize("kernel", [kernels.RBF(0.5), kernels.Polynomial(3)])
def test_running_out_of_time_gives_an_honest_bracket(method, kernel):
    problem = method(*blobs(1600, 5), kernel)
    optimum = dfm.solve(problem).objective
    early = dfm.solving.solve_quietly(problem, max_time=1e-9).certificate
    assert early.dual <= optimum <= early.primal * (1 + 1e-9)
    assert (early.verdict == "optimal") == (early.relative_gap <= 1e-6)


def test_running_out_of_time_warns():
    with pytest.warns(dfm.NotCertifiedWarning, match="max_time"):
        dfm.solve(medium(), max_time=1e-9)


@pytest.mark.parametrize("method", [dfm.svm, dfm.logistic])
def test_recorded_values_bracket_the_optimum_and_close(method):
    solution = dfm.solve(medium(method, 200), record=True)
    _, primal, dual = np.array(solution.history).T
    assert len(primal) > 4
    assert dual.max() <= primal.min()
    assert primal[-1] - dual[-1] < 1e-8 * (primal[0] - dual[0])


def test_a_warm_start_saves_iterations():
    problem = medium()
    cold = dfm.solve(problem, record=True)
    for start in (cold, cold.alpha):
        warm = dfm.solve(problem, warm_start=start, record=True)
        assert len(warm.history) == 2 < len(cold.history)
        assert warm.alpha == pytest.approx(cold.alpha, abs=1e-9)


@pytest.mark.parametrize("progress", [True, False])
def test_the_progress_bar_can_be_turned_off(monkeypatch, progress):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(monitor, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal)
    dfm.solve(medium(), progress=progress)
    assert ("solving" in terminal.getvalue()) == progress


def at_once():
    """The answers of separate and of shared problems, solved from several threads."""
    shared = medium()
    with ThreadPoolExecutor(4) as pool:
        return [*pool.map(medium_alpha, range(3)), *pool.map(lambda _: dfm.solve(shared).alpha, range(3))]


def test_results_repeat_to_the_bit():
    assert np.array_equal(medium_alpha(), medium_alpha())


def test_threads_give_the_serial_answer_and_leave_blas_as_it_was():
    expected = medium_alpha()
    before = [library["num_threads"] for library in threadpool_info()]
    # One solve's hold on BLAS can reach another's factorisation, whose last digits follow its thread count.
    assert all(np.abs(alpha - expected).max() < 1e-12 for alpha in at_once())
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_threads_give_the_same_bits_when_blas_has_one():
    with threadpool_limits(1):
        expected = medium_alpha()
        assert all(np.array_equal(alpha, expected) for alpha in at_once())


@pytest.mark.skipif(sys.platform != "linux", reason="fork is not the way on this platform")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_solving_after_a_fork():
    expected = medium_alpha()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(medium_alpha).get(120), expected)


def test_thread_limits_are_honoured(monkeypatch):
    resources.threads()
    with threadpool_limits(1):
        assert resources.threads() == 1
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert resources.threads() == 1


def test_a_matrix_that_cannot_fit_is_refused_with_the_figures():
    with dfm.memory_budget(0.01), pytest.raises(dfm.TooLargeError, match=r"5,000 rows needs .* is 0.01 GiB"):
        dfm.svm(*blobs(5000), kernels.Sigmoid())


def test_solving_where_no_cache_can_be_written(tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    package = shutil.copytree(ROOT / "dualforms", tmp_path / "dualforms", ignore=lambda *_: ["__pycache__"])
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__" / "home")
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | {
        "HOME": blocked,
        "XDG_CACHE_HOME": blocked,
    }
    code = """if True:
        import dualforms as d
        from dualforms._core import jit
        from dualforms.solvers._smo_native import _slopes
        print(d.__file__, d.solve(d.svm([[0], [1]], [0, 1])).route.solver)
        print(*jit.Native(_slopes.source, set())(1.0, 0.0, 2.0, 0.5), jit.is_loaded())
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.split() == [str(package / "__init__.py"), "smo", "-0.5", "-0.5", "True"], done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_solve():
    code = """if True:
        import signal, threading, numpy as np, dualforms as dfm
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).normal(size=(200_000, 8))
        problem = dfm.svm(X, X[:, 0] * 1000 % 1 > 0.5, dfm.kernels.RBF(), C=1000)
        threading.Timer(1, print, ["started"], {"flush": True}).start()
        dfm.solve(problem)
    """
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]  # the solve would take hours
        finally:
            child.kill()


@pytest.mark.parametrize("solver", ["ECOS", "OSQP"])
def test_ctrl_c_inside_a_cvxpy_solver_is_not_taken_for_a_failure(solver, monkeypatch):
    if solver not in backends.installed():
        pytest.skip(f"{solver} is not installed")
    real = SolvingChain.solve_via_data

    def interrupted(*args, **options):
        raw = real(*args, **options)
        if solver == "ECOS":
            raw["info"]["exitFlag"] = -4
        else:
            raw.info.status = "interrupted"
        return raw

    monkeypatch.setattr(SolvingChain, "solve_via_data", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dfm.compare(dfm.svm(*blobs()), [solver])
