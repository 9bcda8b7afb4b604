"""Edited forms against independent answers."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNet

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.convex.optimality import KKTReport
from dualforms.forms.form import every_form
from tests.modelling.cases import automatic, data

X, Y, WEIGHTS = data(losses.Squared())
LABELS = np.where(Y > 0, "yes", "no")
NEW = X[:7] + 0.3
PROBLEMS = {
    "svm": dfm.svm(X, LABELS, kernels.RBF(0.4), C=3, sample_weight=WEIGHTS),
    "hard margin": dfm.svm(X, LABELS, kernels.RBF(2), C=math.inf),
    "sparse ridge": dfm.ridge(sparse.csr_array(X), Y, lam=0.3, offset=False),
    "logistic": dfm.logistic(X, LABELS, kernels.Polynomial(2), lam=0.3),
    "Huber": dfm.Problem(X, Y, losses.Huber(0.5), lam=0.3),
    "automatic": dfm.Problem(X, Y, automatic(losses.Huber(0.5)), lam=0.3),
    "lasso": dfm.ridge(X, Y, lam=3, penalty="l1"),
}


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_an_edit_that_does_not_bind_changes_nothing(problem):
    truth = dfm.solve(problem)
    for form in every_form(problem):
        x = form.variables["w" if form.kind == "primal" else "alpha"]
        solution = form.edit({"loose": x[0] <= 500}).solve()
        assert solution.verdict == "optimal"
        assert not solution.certificate.constraints["loose"].active
        assert solution.objective == pytest.approx(truth.objective, rel=1e-6)
        assert solution.w0 == pytest.approx(truth.w0, abs=1e-3)
        assert solution.decision_function(NEW) == pytest.approx(truth.decision_function(NEW), abs=1e-3)
        if form.kind == "primal":
            assert form.at(NEW).value == pytest.approx(solution.decision_function(NEW), abs=1e-8)


def test_non_negative_weights():
    form = dfm.primal(dfm.ridge(X, Y, lam=2))
    solution = form.edit({"non-negative": form.variables["w"] >= 0}).solve()
    w, _ = nnls(np.vstack([X - X.mean(axis=0), math.sqrt(2) * np.eye(3)]), [*(Y - Y.mean()), 0, 0, 0])
    assert solution.w == pytest.approx(w, abs=1e-6)
    assert solution.w0 == pytest.approx(np.mean(Y - X @ w), abs=1e-6) == solution.values["w0"]
    assert isinstance(solution.certificate, KKTReport)
    assert solution.certificate.constraints["non-negative"].active.tolist() == (w == 0).tolist()
    assert "for the edited problem" in str(solution)
    # The original is still itself, and solving it leaves the edited answer alone.
    assert form.solve().objective < solution.objective - 0.1
    assert solution.predict(NEW) == pytest.approx(NEW @ w + solution.w0, abs=1e-5)


def test_a_term_gives_the_elastic_net():
    form = dfm.primal(dfm.ridge(X, Y, lam=2))
    solution = form.edit(term=3 * cp.norm1(form.variables["w"])).solve()
    peer = ElasticNet(alpha=5 / len(Y), l1_ratio=0.6, tol=1e-12).fit(X, Y)
    assert solution.predict(NEW) == pytest.approx(peer.predict(NEW), abs=1e-5)


def test_monotone_predictions_at_new_points():
    x, grid = X[:, :1], np.linspace(-2, 3, 25)[:, None]
    form = dfm.primal(dfm.ridge(x, Y, kernels.RBF(2), lam=0.05))
    assert np.diff(form.solve().predict(grid)).min() < -0.05
    solution = form.edit({"rising": cp.diff(form.at(grid)) >= 0}).solve()
    assert np.diff(solution.predict(grid)).min() > -1e-6


def test_edits_stack_and_may_bring_their_own_variables():
    form, t = dfm.primal(dfm.logistic(X, LABELS)), cp.Variable(name="t")
    first, second = (X[side] for side in (X[:, 0] > 0.5, X[:, 0] <= 0.5))
    difference = cp.mean(form.at(first)) - cp.mean(form.at(second))
    edited = form.edit([cp.abs(difference) <= t]).edit({"fair": t <= 0.2})
    solution = edited.solve()
    assert list(edited.constraints) == ["edit 1", "fair"]
    f = solution.decision_function
    assert f(first).mean() - f(second).mean() == pytest.approx(0.2, abs=1e-6) == solution.values["t"]
    assert set(solution.predict(X)) <= {"yes", "no"}
    assert solution.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_capping_the_duals_multipliers_lowers_C():
    form = dfm.dual(dfm.svm(X, LABELS, C=10))
    solution = form.edit({"cap": form.variables["alpha"] <= 0.5}).solve()
    truth = dfm.solve(dfm.svm(X, LABELS, C=0.5))
    assert [*solution.alpha, *solution.w, solution.w0] == pytest.approx(
        [*truth.alpha, *truth.w, truth.w0], abs=1e-4
    )


def test_an_early_stop_is_not_certified():
    form = dfm.primal(PROBLEMS["svm"])
    with pytest.warns(dfm.NotCertifiedWarning):
        assert form.edit(form.variables["w0"] == 1).solve("CLARABEL", max_iter=2).verdict != "optimal"


def test_edits_that_cannot_hold():
    form = dfm.primal(dfm.ridge(X, Y))
    with pytest.raises(dfm.SolverError, match="reported infeasible") as caught:
        form.edit([form.variables["w"] >= 1, form.variables["w"] <= 0]).solve()
    assert "wrongly" not in str(caught.value)


def test_a_form_cannot_be_changed_in_place():
    form = dfm.primal(dfm.ridge(X, Y))
    with pytest.raises(dfm.InputError, match=r"form\.edit"):
        form.cvxpy = cp.Problem(form.cvxpy.objective, [form.variables["w"] >= 0])
    with pytest.raises(TypeError):
        form.constraints["positive"] = form.variables["w"] >= 0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda form, w: form.edit(), "nothing to add"),
        (lambda form, w: form.edit({"margin": w >= 0}), "already named 'margin'"),
        (lambda form, w: form.edit({"big": cp.norm(w) >= 1}), "'big' is not convex"),
        (lambda form, w: form.edit({"true": True}), "'true' is a bool"),
        (lambda form, w: form.edit(term=cp.abs(w)), "not a scalar"),
        (lambda form, w: form.edit(term=-cp.norm(w)), "not convex"),
        (lambda form, w: dfm.primal(form.problem).edit(w >= 0), "not this form's"),
        (lambda form, w: dfm.dual(form.problem).edit(w >= 0), "this form's"),
        (lambda form, w: dfm.dual(form.problem).at(X), "Edit the primal"),
        (lambda form, w: form.at(X[:, :2]), "2 columns"),
    ],
)
def test_bad_edits(edit, message):
    form = dfm.primal(PROBLEMS["svm"])
    with pytest.raises(dfm.InputError, match=message):
        edit(form, form.variables["w"])


@pytest.mark.parametrize("make", [dfm.ridge, dfm.logistic])
@pytest.mark.parametrize("side", [dfm.primal, dfm.dual])
def test_an_edit_that_changes_nothing_brackets_the_original_optimum(make, side):
    problem = make([[0], [1], [2], [3]], [0, 1, 0, 1], lam=0.25)
    form = side(problem)
    answer = form.edit([form.cvxpy.variables()[0] <= 100]).solve()
    optimum = dfm.solve(problem).objective
    assert answer.bracket == pytest.approx((optimum, optimum), rel=1e-6)
    assert 0 <= answer.gap < 1e-6
