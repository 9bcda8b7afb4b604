"""The working-set solver against the cvxpy forms and peers, on each of its routes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model

import dualforms as dfm
from dualforms import losses
from dualforms.penalties import ElasticNet
from dualforms.solvers.selecting import system, working_set
from tests.modelling.cases import BUILT_IN, automatic, data, written

SMOOTH = [loss for loss in BUILT_IN if loss.smooth]


@pytest.fixture
def descending(monkeypatch):
    """Small problems take the routes of large ones."""
    monkeypatch.setattr(working_set, "SMALL_ENTRIES", 0)


def solved(problem, **options):
    solution = dfm.solve(problem, **options)
    assert [(a.solver, a.settings) for a in solution.attempts] == [("working-set", "exact finish")]
    assert solution.certificate.relative_gap <= 1e-9
    return solution


def regression(n, d, correlation=0.0, density=1.0):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, d)) + np.sqrt(correlation) * rng.normal(size=(n, 1))
    X = (X + 1) * (rng.random((n, d)) < density)
    return sparse.csr_matrix(X) if density < 1 else X, X[:, :8] @ np.arange(8.0) + rng.normal(size=n)


@settings(max_examples=25)
@given(
    st.sampled_from(BUILT_IN),
    st.sampled_from([(30, 4), (12, 130)]),
    st.sampled_from([0, 0.5, 1, 1]),
    st.sampled_from([0.1, 1, 30]),
    st.integers(0, 1000),
)
def test_it_matches_the_raw_cvxpy_primal(loss, shape, ratio, C, seed):
    X, y, weights = data(loss, *shape, seed=seed)
    X = sparse.csr_array(X * (X > 1.2)) if seed % 3 == 0 else X
    options = {"C": C, "sample_weight": weights, "offset": seed % 2 == 0, "penalty": ElasticNet(ratio)}
    problem = dfm.Problem(X, y, loss, **options)
    assert solved(problem).objective == pytest.approx(written(dfm.primal(problem)), rel=2e-6, abs=1e-7)


@pytest.mark.parametrize("ratio", [1, 0.3])
@pytest.mark.parametrize("offset", [True, False])
@pytest.mark.parametrize(
    "shape",
    [(400, 150), (100, 12, 0.99), (30, 130), (200, 400, 0, 0.05)],
    ids=["covariance", "alike", "wide", "sparse"],
)
def test_weighted_least_squares_has_the_zeros_of_scikit_learn(descending, shape, offset, ratio):
    X, y = regression(*shape)
    weights = np.random.default_rng(1).choice([0, 1, 2.0], len(y))
    peer = linear_model.ElasticNet(0.5, l1_ratio=ratio, fit_intercept=offset, tol=1e-13, max_iter=10**6)
    peer.fit(X, y, sample_weight=weights)
    options = {"sample_weight": weights, "offset": offset, "penalty": ElasticNet(ratio)}
    solution = solved(dfm.ridge(X, y, lam=0.5 * weights.sum(), **options))
    assert [*solution.w, solution.w0] == pytest.approx([*peer.coef_, peer.intercept_], abs=1e-6)
    assert np.flatnonzero(solution.w).tolist() == np.flatnonzero(peer.coef_).tolist()


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_descent_alone_serves_where_no_square_matrix_fits(descending, monkeypatch, loss):
    X, y, weights = data(loss, n=80, d=120)
    problem = dfm.Problem(sparse.csr_array(X * (X > 1.3)), y, loss, sample_weight=weights, penalty="l1")
    wanted = dfm.primal(problem).solve()
    monkeypatch.setattr(system, "BYTES_PER_ENTRY", 1e30)
    assert solved(problem).predict(X) == pytest.approx(wanted.predict(X), abs=1e-6)


def test_it_goes_past_the_limit_of_cvxpy():
    X, y = regression(1500, 20)
    peer = linear_model.QuantileRegressor(quantile=0.31, alpha=0.02).fit(X, y)
    problem = dfm.Problem(X, y, losses.Quantile(0.31), lam=30, penalty="l1")
    with dfm.memory_budget(0.002):
        with pytest.raises(dfm.TooLargeError, match=r"Use dualforms.solve\(problem\)"):
            dfm.primal(problem)
        solution = solved(problem)
    assert solution.w == pytest.approx(peer.coef_, abs=1e-8)
    assert solution.selected.tolist() == np.flatnonzero(peer.coef_).tolist()


def test_a_step_that_does_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(system, "BYTES_PER_ENTRY", 1e30)
    X, y = regression(30, 10)
    with pytest.raises(dfm.TooLargeError, match="heavier penalty"):
        dfm.solve(dfm.Problem(X, y, losses.Quantile(0.5), penalty="l1"))


def test_at_the_least_penalty_that_selects_nothing_w_is_exactly_zero():
    X, y = regression(50, 10)
    largest = np.abs(X.T @ (y - y.mean())).max()
    assert not solved(dfm.ridge(X, y, lam=largest, penalty="l1")).w.any()
    assert len(solved(dfm.ridge(X, y, lam=0.999 * largest, penalty="l1")).selected) == 1


@pytest.mark.parametrize("loss", [losses.Logistic(), losses.Hinge()], ids=repr)
def test_a_warm_start_saves_factorisations(monkeypatch, loss):
    X, y, _ = data(loss, n=60, d=150)
    calls = []
    root = system._root
    monkeypatch.setattr(system, "_root", lambda *given: calls.append(1) or root(*given))
    problem = dfm.Problem(X, y, loss, penalty="l1")
    cold = solved(problem, record=True)
    assert cold.history[0].primal > cold.history[-1].primal == pytest.approx(cold.objective)
    count = len(calls)
    assert solved(problem, warm_start=cold).w == pytest.approx(cold.w, abs=1e-9)
    assert len(calls) - count <= 2 < count
    assert solved(problem, warm_start=-cold.alpha).w == pytest.approx(cold.w, abs=1e-9)


@pytest.mark.parametrize("loss", [losses.Squared(), losses.Quantile(0.5)], ids=repr)
def test_when_time_runs_out_the_bounds_still_hold(loss):
    problem = dfm.Problem(*regression(100, 20), loss, penalty="l1")
    with pytest.warns(dfm.NotCertifiedWarning, match="time ran out"):
        low, high = dfm.solve(problem, max_time=1e-9).certificate.bracket
    assert low <= solved(problem).objective < high


@pytest.mark.parametrize("penalty", ["l1", dfm.penalties.ElasticNet(0.5)], ids=str)
@pytest.mark.parametrize("method", [dfm.ridge, dfm.svm, dfm.logistic])
def test_a_stopped_solve_hands_back_a_feasible_point(method, penalty):
    X, y = regression(100, 20)
    with pytest.warns(dfm.NotCertifiedWarning, match="time ran out"):
        solution = dfm.solve(method(X, np.sign(y - np.median(y)), penalty=penalty), max_time=1e-9)
    assert solution.verdict == "suboptimal"


def test_a_kinked_loss_with_no_box_goes_to_cvxpy():
    problem = dfm.Problem(*regression(20, 8), automatic(losses.Quantile(0.3)), penalty="l1")
    assert dfm.solve(problem).solver == "CLARABEL"
