"""Leave-one-out against brute force, in which each row is really deleted."""

import math
import warnings

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.loo.unlearn import Unlearner
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify
from tests.problems import blobs, small_data


def brute_force(build, X, y, sample_weight=None, **options):
    X, y = np.asarray(X), np.asarray(y)
    s = np.ones(len(y)) if sample_weight is None else sample_weight
    kept = ~np.eye(len(y), dtype=bool)
    fits = [dfm.solve(build(X[k], y[k], sample_weight=s[k], **options)) for k in kept]
    return np.array([fit.decision_function(X[[i]])[0] for i, fit in enumerate(fits)])


def assert_equals_brute_force(build, X, y, **options):
    found = dfm.leave_one_out(build(X, y, **options))
    assert found.f == pytest.approx(brute_force(build, X, y, **options), rel=1e-5, abs=1e-5)
    assert found.certified.all()
    return found


@pytest.mark.parametrize("method", ["svm", "ridge", "logistic"])
@settings(max_examples=15)
@given(small_data(), st.sampled_from([0.01, 0.2, 1, 30]))
def test_equals_brute_force(method, data, strength):
    X, y, kernel, options = data
    if options["sample_weight"] is not None:
        options["sample_weight"][:4] = 1
    options["C" if method == "svm" else "lam"] = strength
    found = assert_equals_brute_force(getattr(dfm, method), X, y, kernel=kernel, **options)
    assert found.method == ("closed form" if method == "ridge" else "refits")
    assert (found.jaakkola_haussler is None) == (options["offset"] or method == "ridge")
    for bound in (found.support_bound, found.jaakkola_haussler):
        assert bound is None or found.error <= bound


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.RBF(0.5)])
@pytest.mark.parametrize("C", [0.03, 1, 100])
def test_svm_with_many_changes_of_support(kernel, C):
    X, y = blobs(61, 3)
    found = assert_equals_brute_force(dfm.svm, X, y, kernel=kernel, C=C)
    assert len(found.refitted) <= len(found.solution.support) + 2


def test_a_row_outside_the_margin_can_hold_the_offset():
    # Rows 1 and 2 are at the cap, with w = 0.4. Row 0 holds w0 below -0.4, and without it w0 may reach -0.2.
    X, y = [[-1.5], [1], [3], [9], [-9]], [-1, -1, 1, 1, -1]
    found = assert_equals_brute_force(dfm.svm, X, y, C=0.2)
    assert 0 not in found.solution.support
    assert found.f[0] - found.solution.decision_function(X)[0] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "loss", [losses.SquaredHinge(), losses.Huber(0.3), losses.EpsilonInsensitive(0.4), losses.Quantile(0.3)]
)
def test_other_losses(loss):
    X, y = blobs(14)
    y = y if loss.classifier else X[:, 0] + np.sin(3 * X[:, 1])
    assert_equals_brute_force(dfm.Problem, X, y, loss=loss, kernel=kernels.RBF(0.5), lam=0.3)


def test_the_l1_penalty_the_hard_margin_and_sparse_rows():
    X, y = blobs(12, 3, apart=3)
    assert assert_equals_brute_force(dfm.ridge, X, y, penalty="l1").method == "refits"
    assert_equals_brute_force(dfm.svm, X, y, C=math.inf)
    assert dfm.leave_one_out(dfm.ridge(csr_array(X), y)).f == pytest.approx(brute_force(dfm.ridge, X, y))


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge])
def test_an_indefinite_matrix_is_projected_without_the_row(method):
    with warnings.catch_warnings(action="ignore", category=dfm.IndefiniteKernelWarning):
        found = assert_equals_brute_force(method, *blobs(12), kernel=kernels.Sigmoid(1, -1))
    assert found.solution.certificate.projected


def test_ridge_refits_a_row_of_full_leverage():
    X, y = blobs(12)
    X = np.c_[X, np.eye(12)[0] * 1e5]
    assert assert_equals_brute_force(dfm.ridge, X, y, lam=1e-6).refitted.tolist() == [0]


@pytest.mark.parametrize("method", [dfm.svm, dfm.logistic])
def test_a_class_with_one_row(method):
    X, y = [[1], [2], [3], [-1]], ["many", "many", "many", "one"]
    found = dfm.leave_one_out(method(X, y))
    assert (found.f[3], found.predictions[3], found.loss) == (-math.inf, "many", math.inf)
    # With no offset, flipping a row and its label changes nothing, and gives both classes back.
    flipped = dfm.solve(method([[1], [2], [-3]], [0, 0, 1], offset=False))
    found = dfm.leave_one_out(method(X, y, offset=False))
    assert found.f[3] == pytest.approx(flipped.decision_function([[-1]])[0])


@pytest.mark.parametrize("precomputed", [False, True])
def test_the_estimate_is_one_newton_step_and_labelled(precomputed):
    X, y = blobs(30)
    problem = dfm.logistic(X @ X.T, y, kernels.Precomputed()) if precomputed else dfm.logistic(X, y)
    quick, full = dfm.leave_one_out(problem, approximate=True), dfm.solve(dfm.logistic(X, y))
    Z, theta, penalty = np.c_[np.ones(30), X], np.r_[full.w0, full.w], np.diag([0, 1, 1])
    p = full.predict_proba(X)[:, 1]
    for i, k in enumerate(~np.eye(30, dtype=bool)):
        gradient = Z[k].T @ (p - (y > 0))[k] + penalty @ theta
        hessian = Z[k].T * (p * (1 - p))[k] @ Z[k] + penalty
        assert quick.f[i] == pytest.approx(Z[i] @ (theta - np.linalg.solve(hessian, gradient)))
    assert "one-step estimate" in str(quick)
    assert not quick.certified.any()


def test_the_jaakkola_haussler_bound_by_its_definition():
    X, y = blobs(30)
    found = dfm.leave_one_out(dfm.logistic(X, y, kernels.RBF(2), 0.1, offset=False))
    others = (kernels.RBF(2)(X) - np.eye(30)) @ (y * found.solution.alpha)
    assert found.jaakkola_haussler == np.mean(y * others <= 0) > 0
    assert "Jaakkola-Haussler" in str(found)


def test_fits_that_fail_are_reported():
    with pytest.warns(dfm.NotCertifiedWarning, match="held-out values"):
        found = dfm.leave_one_out(dfm.svm(*blobs(4), kernels.RBF(1)), tol=1e-30)
    assert not found.certified.any()


def assert_parallel_equals_serial():
    for method in (dfm.svm, dfm.logistic):
        problem = method(*blobs(20), kernels.RBF(0.5))
        serial, shared = dfm.leave_one_out(problem, n_jobs=1), dfm.leave_one_out(problem, n_jobs=2)
        assert shared.f == pytest.approx(serial.f, abs=1e-12)
        assert shared.certified.all()


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_agree_with_serial(backend):
    from threadpoolctl import threadpool_info

    dfm.leave_one_out(dfm.svm(*blobs(6)))
    before = threadpool_info()
    with joblib.parallel_config(backend):
        assert_parallel_equals_serial()
    assert all(library in threadpool_info() for library in before)


def test_dask_agrees_with_serial():
    distributed = pytest.importorskip("distributed")
    cluster = {
        "processes": False,
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.Client(host="127.0.0.1", protocol="tcp", **cluster), joblib.parallel_config("dask"):
        assert_parallel_equals_serial()


def test_bad_input():
    problem = dfm.svm(*blobs(8))
    for options in ({"approximate": True}, {"approximate": "no"}, {"n_jobs": 0}, {"n_jobs": 1.5}, {"tol": 2}):
        with pytest.raises(dfm.InputError):
            dfm.leave_one_out(problem, **options)
    with pytest.raises(dfm.InputError, match="at least two"):
        dfm.leave_one_out(dfm.ridge([[1]], [1]))


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.5, 20]), st.booleans())
def test_unlearning_alone_reaches_the_optimum(seed, C, offset):
    """A fault here would only slow `leave_one_out`, which falls back on a solver, so it is tested apart."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (16, 2)), np.arange(16) % 2
    kernel = [kernels.Linear(), kernels.Polynomial(2), kernels.RBF(0.5)][seed % 3]
    full = dfm.solve(dfm.svm(X, y, kernel, C, offset=offset))
    quick = Unlearner(full)
    for i in full.support:
        problem = full.problem.replace(sample_weight=np.arange(16) != i)
        assert certify(problem, Candidate(quick.without(i)), 1e-9).verdict == "optimal"


def test_with_no_room_for_the_matrix():
    X, y = blobs(100)
    roomy = dfm.leave_one_out(dfm.svm(X, y, C=3))
    with dfm.memory_budget(2e-4):
        assert dfm.leave_one_out(dfm.svm(X, y, C=3)).f == pytest.approx(roomy.f)
