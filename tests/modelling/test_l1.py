"""The l1 penalty against peers, hand solutions and disturbed answers."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import Lasso, QuantileRegressor

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify
from tests.modelling.cases import BUILT_IN, automatic, data, written

X, Y, WEIGHTS = data(losses.Squared(), n=40, d=8)
LABELS = np.where(Y > 0, 1.0, -1.0)


@pytest.mark.parametrize("build", [dfm.primal, dfm.dual])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_lasso(build, store):
    peer = Lasso(alpha=4 / len(Y), tol=1e-14, max_iter=10**5).fit(X, Y)
    solution = build(dfm.ridge(store(X), Y, lam=4, penalty="l1")).solve()
    assert [*solution.w, solution.w0] == pytest.approx([*peer.coef_, peer.intercept_], abs=1e-10)
    assert (
        solution.selected.tolist()
        == np.flatnonzero(peer.coef_).tolist()
        == np.flatnonzero(solution.w).tolist()
    )
    assert 0 < len(solution.selected) < 8


def test_quantile_regressor():
    peer = QuantileRegressor(quantile=0.31, alpha=2 / len(Y)).fit(X, Y)
    solution = dfm.solve(dfm.Problem(X, Y, losses.Quantile(0.31), lam=2, penalty="l1"))
    assert [*solution.w, solution.w0] == pytest.approx([*peer.coef_, peer.intercept_], abs=1e-9)
    assert solution.selected.tolist() == np.flatnonzero(peer.coef_).tolist()


def test_the_svm_is_a_linear_program():
    n, Z = len(Y), LABELS[:, None] * X
    rows = -np.column_stack([Z, -Z, LABELS, -LABELS, np.eye(n)])
    peer = linprog(np.concatenate([np.ones(16), [0, 0], np.full(n, 0.3)]), rows, -np.ones(n))
    solution = dfm.solve(dfm.svm(X, LABELS, C=0.3, penalty="l1"))
    assert solution.objective == pytest.approx(peer.fun, rel=1e-10)
    assert solution.w == pytest.approx(peer.x[:8] - peer.x[8:16], abs=1e-9)
    assert solution.alpha == pytest.approx(-peer.ineqlin.marginals, abs=1e-9)
    assert solution.alpha_unique
    assert (solution.loo_bound, solution.certificate.distance) == (None, math.inf)


def test_logistic_meets_its_optimality_conditions():
    solution = dfm.solve(dfm.logistic(X, LABELS, lam=2, penalty="l1"))
    gradient = X.T @ (solution.predict_proba(X)[:, 1] - (LABELS > 0))
    chosen = solution.selected
    assert gradient[chosen] == pytest.approx(-2 * np.sign(solution.w[chosen]), abs=1e-10)
    assert np.abs(np.delete(gradient, chosen)).max() < 2


@pytest.mark.parametrize(("lam", "w"), [(0.5, [2.5, -0.5]), (1, [2, 0]), (3, [0, 0]), (10, [0, 0])])
def test_orthonormal_features_are_soft_thresholded(lam, w):
    solution = dfm.solve(dfm.ridge(np.eye(2), [3, -1], lam=lam, offset=False, penalty="l1"))
    assert solution.w == pytest.approx(w, rel=1e-12, abs=0)


@pytest.mark.parametrize("loss", [*BUILT_IN, automatic(losses.Quantile(0.3))], ids=repr)
def test_both_forms_agree_as_written(loss):
    X, y, weights = data(loss, d=6)
    problem = dfm.Problem(X, y, loss, lam=1.5, sample_weight=weights, penalty="l1")
    solution = dfm.solve(problem)
    assert solution.certificate.relative_gap < 1e-10
    for form in (dfm.primal(problem), dfm.dual(problem)):
        assert written(form) == pytest.approx(solution.objective, rel=1e-6)
    raw = dfm.dual(problem).solve(polish=False)
    assert raw.selected.tolist() == solution.selected.tolist()


@settings(max_examples=25)
@given(st.sampled_from(BUILT_IN), st.integers(0, 1000), st.booleans(), st.sampled_from([1e-7, 1e-3, 0.3]))
def test_any_answer_brackets_the_optimum(loss, seed, offset, noise):
    X, y, weights = data(loss, n=15, d=20, seed=seed)
    problem = dfm.Problem(X, y, loss, C=2, sample_weight=weights, offset=offset, penalty="l1")
    best, rng = dfm.solve(problem), np.random.default_rng(seed)
    b, w = (v + noise * rng.normal(size=len(v)) for v in (best._candidate.b, best.w))
    certificate = certify(problem, Candidate(b, w))
    assert certificate.dual <= best.certificate.primal
    assert certificate.primal >= best.certificate.dual
    assert certificate.verdict != "optimal"


def test_wrong_answers_are_named():
    problem = dfm.ridge(X, Y, lam=4, penalty="l1")
    right = dfm.solve(problem)._candidate
    assert certify(problem, replace(right, w=1.2 * right.w)).verdict == "suboptimal"
    beyond = certify(problem, replace(right, b=1.1 * right.b))
    assert beyond.verdict == "infeasible"
    assert beyond.condition("feature bound").residual == pytest.approx(0.1)
    assert certify(problem, dfm.solve(dfm.ridge(X, Y, lam=4))._candidate).verdict == "suboptimal"
    alone = certify(problem, Candidate(right.b))
    assert alone.verdict == "undecided"
    assert "do not determine w" in str(alone)


def test_features_have_readable_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["age", "dose", "weight"])
    y = 2 * frame.age * frame.dose - frame.weight**2
    solution = dfm.solve(dfm.ridge(frame, y, kernels.Polynomial(2), lam=1, penalty="l1"))
    assert solution.selected_names == ["age*dose", "weight^2"]
    assert "2 of 10 features: age*dose, weight^2" in str(solution)
    for names, first in ((None, "x0"), (list("abcdefgh"), "a")):
        problem = dfm.ridge(X, Y, lam=4, penalty="l1", feature_names=names)
        assert dfm.solve(problem).selected_names[0] == first


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dfm.ridge(X, Y, kernels.RBF(), penalty="l1"), "needs explicit features"),
        (lambda: dfm.ridge(X, Y, penalty="l0"), "penalty is 'l0'"),
        (lambda: dfm.ridge(X, Y, feature_names=["a"]), "1 names, but X has 8"),
        (lambda: dfm.svm(X, LABELS, C=math.inf, penalty="l1"), "C is inf"),
        (lambda: dfm.solve(dfm.ridge(X, Y)).selected, "Only the l1 penalty"),
        (lambda: dfm.solve(dfm.ridge(X, Y, penalty="l1")).exact(), "l2 penalty"),
        (lambda: dfm.ridge(X, Y, kernels.Polynomial(60), penalty="l1"), "lower degree"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(dfm.InputError, match=message):
        make()
