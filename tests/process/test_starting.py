"""Small work needs no compiler, gives the same bits with one, and no time limit counts compiling."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels
from dualforms._core import clock, jit
from dualforms.convex import backends
from dualforms.problem import separability
from dualforms.solvers import orthogonal
from tests.problems import blobs
from tests.support import ROOT

SMALL_WORK = """
import sys, numpy as np, dualforms as dfm
from dualforms._core import jit
from dualforms.cli import main
jit.REPAID_SECONDS = 1e9
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 20))
y = np.where(X[:, 0] > 0, 1, -1)
open("rows", "w").writelines(f"{label} 1:{a} 2:{b}\\n" for label, (a, b) in zip(y, X[:, :2]))
for method in "svm", "ridge":
    main(["fit", "rows", "-o", "model.npz", "--method", method], standalone_mode=False)
assert "sklearn" not in sys.modules
from dualforms import estimators, kernels
words = ["".join(rng.choice(list("abc"), 8)) for _ in range(40)]
for problem in [
    dfm.svm(X, y), dfm.logistic(X, y, kernels.RBF(0.1)), dfm.svm(words, y[:40], kernels.Subsequence()),
    dfm.nu_svm(X, y, kernels.Polynomial()), dfm.ridge(X, y, penalty="l1"), dfm.one_class(X, kernels.RBF(0.1)),
]:
    dfm.solve(problem).predict(problem.X)
dfm.leave_one_out(dfm.svm(X[:20], y[:20]))
estimators.SVC().fit(X, np.arange(300) % 5).predict(X)
assert "numba" not in sys.modules

import os
os.environ["NUMBA_DISABLE_JIT"] = "1"
X = rng.normal(size=(800, 3))
assert dfm.solve(dfm.svm(X, X[:, 0] > 0, kernels.RBF())).verdict == "optimal"
assert "numba" not in sys.modules
"""


def test_small_work_and_disabled_compiling_load_no_numba(tmp_path):
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", SMALL_WORK]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


X, y = blobs(50, 3)
WORDS = ["".join(np.random.default_rng(k).choice(list("abc"), k % 9)) for k in range(40)]
WORK = {
    "svm": lambda: dfm.solve(dfm.svm(X, y, kernels.RBF(), C=10), "smo").alpha,
    "no offset": lambda: dfm.solve(dfm.svr(X, X[:, 0] ** 2, kernels.RBF(), offset=False), "smo").alpha,
    "two groups": lambda: dfm.solve(dfm.nu_svm(X, y, kernels.RBF()), "smo").alpha,
    "held out": lambda: dfm.leave_one_out(dfm.svm(X[:24], y[:24], kernels.RBF())).f,
    "sequences": lambda: kernels.Subsequence(3, 0.7).normalized()(WORDS, WORDS[5:]),
}


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_interpreted_and_compiled_code_give_the_same_bits(work, monkeypatch):
    found = []
    for interpreted in True, False:
        monkeypatch.setattr(jit, "interprets", lambda small, choice=interpreted: choice)
        before = jit._interpreted_seconds
        found.append(work())
        assert (jit._interpreted_seconds > before) == interpreted
    assert np.array_equal(*found)


@pytest.mark.parametrize("is_cached", [False, True])
def test_compiling_begins_once_it_is_repaid(monkeypatch, tmp_path, is_cached):
    monkeypatch.delenv("NUMBA_DISABLE_JIT", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    if is_cached:
        (tmp_path / "solvers_0a1b").mkdir()
        (tmp_path / "solvers_0a1b" / "_small_native.advance-103.py311.nbi").touch()
    monkeypatch.setattr(jit, "has_cache", jit.has_cache.__wrapped__)
    monkeypatch.setattr(jit, "is_loaded", lambda: False)
    for seconds, repaid in (0, False), (jit.REPAID_SECONDS, is_cached), (jit.REPAID_UNCACHED_SECONDS, True):
        monkeypatch.setattr(jit, "_interpreted_seconds", seconds)
        assert jit.interprets(small=True) != repaid
        assert not jit.interprets(small=False)


@pytest.fixture
def watch(monkeypatch):
    """Time stands still, but for what is added to the list."""
    spent = []
    monkeypatch.setattr(
        clock, "time", type("Time", (), dict.fromkeys(["monotonic", "time"], lambda: sum(spent)))
    )
    monkeypatch.setattr(clock._clock, "lost", 0.0)
    return spent


def test_compiling_is_off_the_clock(watch):
    from numba.core import event

    class Slow(event.Listener):
        def on_start(self, _):
            watch.append(60)

        def on_end(self, _): ...

    function = jit.Native(eval("lambda x: x + 1"), set())  # it has no file, and so no cache
    deadline = clock.Deadline(5)
    with event.install_listener("numba:compile", Slow()):
        assert function(1) == 2
    assert watch
    watch.append(2)
    assert deadline.left() == pickle.loads(pickle.dumps(deadline)).left() == 3
    watch.append(4)
    assert deadline.passed()


@pytest.mark.parametrize(("seconds", "runs"), [(3, [1]), (8, [1, 5]), (1000, [1, 100])])
def test_ecos_gets_the_iterations_that_there_is_time_for(watch, monkeypatch, seconds, runs):
    """Here each iteration takes a second, and so does the starting point."""
    pytest.importorskip("ecos")
    real, asked = backends.cvxpy_run.solve, []

    def timed(problem, solver, **options):
        real(problem, solver, **options)
        asked.append(options["max_iters"])
        problem.solver_stats.solve_time = problem.solver_stats.num_iters + 1
        watch.append(problem.solver_stats.solve_time)

    monkeypatch.setattr(backends.cvxpy_run, "solve", timed)
    backends.run(dfm.primal(dfm.svm(X, y)).cvxpy, "ECOS", {}, seconds)
    assert asked == runs
    assert sum(watch) <= seconds


@pytest.mark.parametrize("solver", ["ECOS", "SCIPY", "HIGHS", "CLARABEL", "OSQP", "SCS", "orthogonal"])
def test_out_of_time_every_route_gives_a_true_bracket(solver, monkeypatch):
    if solver.isupper() and solver not in backends.installed():
        pytest.skip(f"{solver} is not installed")
    problem = dfm.svm(X, y, penalty="l1" if solver == "SCIPY" else "l2")
    optimum = dfm.solve(problem).objective
    monkeypatch.setattr(orthogonal, "_crossover", None)  # it would factor a matrix of all the rows
    low, high = dfm.solving.solve_quietly(problem, solver, max_time=1e-9).certificate.bracket
    assert low - 1e-9 <= optimum <= high + 1e-9


@pytest.mark.parametrize(("seconds", "sizes"), [(1, [300]), (25, [300, 600]), (1000, [300, 600, 700])])
def test_the_separability_test_takes_the_rows_that_there_is_time_for(watch, monkeypatch, seconds, sizes):
    """Here 300 rows take a second."""
    tested = []

    def timed(_, rows):
        tested.append(len(rows))
        watch.append(len(rows) / 300)

    monkeypatch.setattr(separability, "require_separable", timed)
    line = np.arange(700.0)
    separability.require_separable_by(dfm.svm(line[:, None], line > 9, C=np.inf), clock.now() + seconds)
    assert tested == sizes


def test_under_a_time_limit_overlapping_classes_are_still_refused():
    line = np.arange(700.0)
    with pytest.raises(dfm.NotSeparableError):
        dfm.solve(dfm.svm(line[:, None], line % 2, C=np.inf), max_time=1e-9)
