"""Each native solver against the cvxpy forms, and against peers where the forms would be too slow."""

import math
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

import dualforms as dfm
from dualforms import kernels, losses, solvers
from dualforms.gram.base import cholesky
from tests.problems import blobs, hard_grid, small_data

LOSSES = [
    losses.Hinge(),
    losses.SquaredHinge(),
    losses.Logistic(),
    losses.Exponential(),
    losses.Squared(),
    losses.EpsilonInsensitive(0.2),
    losses.Huber(0.5),
    losses.Quantile(0.3),
    losses.Poisson(),
]


def solved(problem, solver=None, **options):
    solution = dfm.solve(problem, solver, **options)
    assert solution.certificate.relative_gap <= 1e-9
    assert solution.solver in ([solver] if solver else solvers.SOLVERS)
    return solution


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@given(data=small_data(), C=st.sampled_from([0.01, 1, 100]))
def test_every_able_solver_matches_the_raw_cvxpy_primal(loss, data, C):
    X, y, kernel, options = data
    target = y if loss.classifier else np.abs(X[:, 0] + y) + 0.1
    problem = dfm.Problem(X, target, loss, kernel, C=C, **options)
    reference = dfm.primal(problem).solve(
        polish=False, tol=1e-5
    )  # unpolished, so it shares no code with ours
    for solver in solvers.able(problem):
        solution = solved(problem, solver.name)
        assert solution.objective == pytest.approx(reference.objective, rel=2e-5)


@given(data=small_data())
def test_hard_margin_matches_the_form_or_both_refuse(data):
    X, y, kernel, options = data
    problem = dfm.svm(X + y[:, None], y, kernel, C=math.inf, **options)
    try:
        reference = dfm.dual(problem).solve()
    except dfm.NotSeparableError:
        with pytest.raises(dfm.NotSeparableError):
            dfm.solve(problem)
        return
    for solver in solvers.able(problem):
        assert dfm.solve(problem, solver.name).objective == pytest.approx(reference.objective, rel=2e-6)


def test_ill_conditioned_grid_agrees_with_the_forms():
    for name, problem in hard_grid(30):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dfm.NotCertifiedWarning)
            ours, reference = dfm.solve(problem).certificate, dfm.dual(problem).solve().certificate
        assert ours.verdict == "optimal", name
        assert max(ours.dual, reference.dual) <= min(ours.primal, reference.primal), name


@pytest.mark.parametrize(
    ("kernel", "peer"),
    [
        (kernels.RBF(0.5), {"gamma": 0.5}),
        (kernels.Polynomial(3, 0.1), {"kernel": "poly", "gamma": 0.1, "coef0": 1}),
        (kernels.Linear(), {"kernel": "linear"}),
    ],
)
@pytest.mark.parametrize("gib", [1, 0.004])
def test_large_svm_with_repeats_and_weights_matches_svc(kernel, peer, gib):
    X, y = blobs(2400, 12)
    X[::3], y[::3] = X[1::3], y[1::3]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    with dfm.memory_budget(gib):
        solution = solved(dfm.svm(X, y, kernel, C=0.5, sample_weight=weights))
    model = SVC(C=0.5, tol=1e-5, **peer).fit(X, y, sample_weight=weights)
    assert solution.decision_function(X[:300]) == pytest.approx(model.decision_function(X[:300]), abs=1e-3)


@pytest.mark.parametrize(("kernel", "peer"), [(kernels.RBF(0.3), "rbf"), (kernels.Linear(), "linear")])
def test_large_svr_matches_its_peer(kernel, peer):
    X, y = blobs(2100, 3)
    y = y + np.sin(X[:, 0])
    solution = solved(dfm.Problem(X, y, losses.EpsilonInsensitive(0.3), kernel, C=1))
    model = SVR(kernel=peer, gamma=0.3, epsilon=0.3, tol=1e-5).fit(X, y)
    assert solution.predict(X[:300]) == pytest.approx(model.predict(X[:300]), abs=1e-3)


@pytest.mark.parametrize("solver", ["smo", "proximal"])
@pytest.mark.parametrize("offset", [True, False])
def test_large_hard_margin_is_the_limit_of_the_soft_one(solver, offset):
    X, y = blobs(1500, 4, apart=5)
    hard = solved(dfm.svm(X, y, C=math.inf, offset=offset), solver)
    assert hard.w == pytest.approx(dfm.primal(dfm.svm(X, y, C=1e3, offset=offset)).solve().w, rel=1e-7)


@pytest.mark.parametrize("kernel", [kernels.RBF(1e-3), kernels.Linear(), lambda A, B: A @ B.T])
def test_large_inseparable_data_gets_a_witness(kernel):
    with pytest.raises(dfm.NotSeparableError):
        dfm.solve(dfm.svm(*blobs(900), kernel, C=math.inf))


@pytest.mark.parametrize("gib", [1, 0.002])
def test_conjugate_gradients_match_kernel_ridge(gib):
    X, y = blobs(1700, 4)
    weights = np.random.default_rng(0).choice([0, 1, 2.0], len(y))
    with dfm.memory_budget(gib):
        solution = solved(dfm.ridge(X, y, kernels.RBF(0.3), 0.1, sample_weight=weights, offset=False))
    assert solution.route.settings == "conjugate gradients"
    model = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.3).fit(X, y, sample_weight=weights)
    assert solution.predict(X) == pytest.approx(model.predict(X), abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES[1:5], ids=repr)
def test_iterative_newton_meets_the_first_order_conditions(loss):
    X, y = blobs(1700, 4)
    solution = solved(dfm.Problem(X, y, loss, kernels.RBF(0.3), lam=0.1), "newton")
    b = solution.problem.signs * solution.alpha
    f = rbf_kernel(X, gamma=0.3) @ b + solution.w0
    assert 0.1 * b == pytest.approx(-loss.slope(y, f), abs=1e-4)
    assert b.sum() == pytest.approx(0, abs=1e-8)


def test_wide_sparse_input_is_never_made_dense():
    X = sparse.random_array((2000, 100_000), density=1.5e-4, rng=0, format="csr")
    X = sparse.hstack([X, blobs(2000)[0]], format="csr")
    y = blobs(2000)[1]
    narrow = X[:, np.unique(X.indices)]
    narrow.indices, narrow.indptr = narrow.indices.astype(np.int32), narrow.indptr.astype(np.int32)
    for problem, model in [
        (dfm.ridge(X, y), Ridge(tol=1e-10)),
        (dfm.logistic(X, y), LogisticRegression(tol=1e-10, max_iter=1000)),
        (dfm.svm(X, y), SVC(kernel="linear", tol=1e-6)),
    ]:
        model.fit(narrow, y)
        expected = getattr(model, "decision_function", model.predict)(narrow)
        assert solved(problem).decision_function(X) == pytest.approx(expected, abs=1e-3)
    tracemalloc.start()
    try:
        dfm.solve(dfm.svm(X, y)), dfm.solve(dfm.ridge(X, y))
        assert tracemalloc.get_traced_memory()[1] < 2e8  # dense, X alone would take 1.6e9 bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gamma", [1e-4, 0.3, 60])
def test_compiled_rbf_is_within_its_stated_rounding(form, gamma):
    X = blobs(1031, 5)[0] * (np.random.default_rng(1).random((1031, 5)) < 0.6)
    kernel, Z = kernels.RBF(gamma), X.astype(np.longdouble)
    exact = np.exp(-gamma * ((Z[:, None] - Z) ** 2).sum(axis=2))
    rows = kernel.rows(form(X), "X")
    pairs, v = kernel.pairs(rows, rows), np.random.default_rng(2).normal(size=(1031, 7))
    assert pairs.threaded
    allowed = np.finfo(float).eps * kernel.rounding(rows)
    assert (np.abs(pairs.block() - exact).sum(axis=1) <= allowed * exact.sum(axis=1)).all()
    for V in (v[:, 0], v[:, :2], v):
        assert pairs.product(V) == pytest.approx((exact @ V).astype(float), abs=1e-10)


def test_cholesky_by_panels_matches_numpy_and_refuses_an_indefinite_matrix():
    K = rbf_kernel(blobs(50)[0]) + np.eye(50)
    factored = K.copy()  # row-major, which takes the route of a large matrix
    assert cholesky(factored, panel=16)
    assert np.tril(factored) == pytest.approx(np.linalg.cholesky(K))
    K[40, 40] = -1
    assert not cholesky(K, panel=16)


def test_slow_conjugate_gradients_give_way_to_cholesky():
    X, y = blobs(1600, 4)
    solution = dfm.solve(dfm.ridge(X, y, kernels.RBF(3), 1e-5, offset=False))
    assert solution.route.settings == "Cholesky"
    assert solution.predict(X) == pytest.approx(
        KernelRidge(1e-5, kernel="rbf", gamma=3).fit(X, y).predict(X), abs=1e-6
    )
