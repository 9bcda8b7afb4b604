"""The literal forms, edited forms and the derivations of losses all answer to the one mechanism."""

import math

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm
from dualforms import losses
from dualforms.convex.duals import Dual
from dualforms.display._any_loss import stated
from dualforms.forms.form import every_form
from tests.display.test_mathematics import LABELS, METHODS, TARGETS, TEXTBOOK, WEIGHTS, X

# For each method, the multiplier of its primal that its literal dual's variable stands for.
MAPPINGS = {
    "hard": lambda v, p: {"margin": v["alpha"]},
    "svm": lambda v, p: {"margin": v["alpha"]},
    "ridge": lambda v, p: {"alpha": p.lam * v["alpha"]},
    "logistic": lambda v, p: {"alpha": p.lam * v["alpha"]},
}
LOSSES = [name for name, make in METHODS.items() if name not in (*MAPPINGS, *TEXTBOOK, "Logistic()")]


@pytest.mark.parametrize("method", [*MAPPINGS, "l1 svm", "lasso", "SquaredHinge()", "Huber with C"])
def test_each_literal_dual_is_the_derived_dual_of_its_primal(method):
    problem = METHODS[method](sample_weight=WEIGHTS)
    literal = dfm.dual(problem)
    signs = problem.signs[literal.rows]
    by_fit = {"fit": problem.lam * cp.multiply(signs, literal.variables["alpha"])}
    mapping = MAPPINGS[method](literal.variables, problem) if method in MAPPINGS else by_fit
    theirs = cp.Problem(cp.Maximize(literal.scale * literal.cvxpy.objective.expr), literal.cvxpy.constraints)
    check = dfm.dual(dfm.primal(problem)).check(theirs, mapping, samples=8)
    assert check, check


@pytest.mark.parametrize("method", ["svm", "ridge", "logistic", "lasso", "Quantile(tau=0.8)"])
def test_the_derived_dual_of_every_form_has_its_optimum(method):
    problem = METHODS[method]()
    optimum = dfm.solve(problem).objective
    for form in every_form(problem):
        assert form.scale * dfm.dual(form).cvxpy.solve("CLARABEL") == pytest.approx(optimum, rel=1e-5)


def test_an_edited_form_has_a_dual_and_a_derivation():
    form = dfm.primal(dfm.svm(X, LABELS, C=2))
    edited = form.edit({"sign": form.variables["w"] >= 0})
    dual = dfm.dual(edited)
    assert str(dual).startswith("maximize    sum(alpha) - 1/2 ||lambda + Phi'(y .* alpha)||^2")
    result = dual.solve()
    assert result.value == pytest.approx(edited.solve().objective, rel=1e-6)
    assert result.multipliers["sign"] == pytest.approx(edited.constraints["sign"].dual_value, abs=1e-4)
    assert "w = lambda + Phi'(y .* alpha)" in str(dfm.derive(edited))


@pytest.mark.parametrize(
    "options", [{}, {"sample_weight": WEIGHTS, "offset": False}], ids=["plain", "weighted"]
)
@pytest.mark.parametrize("method", LOSSES)
def test_the_derivation_of_a_loss_ends_in_the_solutions_alpha(method, options):
    problem = METHODS[method](**options)
    solution = dfm.solve(problem)
    rows = np.flatnonzero(problem.costs)
    work = stated(problem)
    (features,) = work.primal.problem.parameters()
    features.value = X[rows]
    dual = Dual(work)
    assert list(dual.variables) == (["alpha", "u"] if method == "elastic net" else ["alpha"])
    assert dual.cvxpy.solve("CLARABEL") == pytest.approx(solution.objective / problem.lam, rel=1e-5)
    dual.variables["alpha"].save_value(solution.alpha[rows])  # it need not be the only optimum
    assert dual.cvxpy.objective.value == pytest.approx(solution.objective / problem.lam, rel=1e-5)
    assert all(np.max(constraint.violation()) < 1e-6 for constraint in dual.cvxpy.constraints)


@pytest.mark.parametrize(
    ("loss", "outputs", "ending"),
    [
        (
            losses.SquaredHinge(),
            LABELS,
            "sum(alpha) - 1/(4 C) ||alpha||^2 - 1/2 (y .* alpha)' K (y .* alpha)",
        ),
        (losses.EpsilonInsensitive(2), TARGETS, "y'alpha - epsilon ||alpha||_1 - 1/2 alpha' K alpha"),
        (losses.Huber(2), TARGETS, "||alpha||_inf <= delta C"),
    ],
    ids=["squared hinge", "SVR", "Huber"],
)
def test_these_derivations_end_as_in_the_books(loss, outputs, ending):
    derivation = dfm.derive(dfm.Problem(X, outputs, loss, C=2))
    assert ending in str(derivation)
    assert r"\ell^*" not in derivation.latex()


def test_a_literal_derivation_states_when_there_is_no_gap():
    assert "separable" in dfm.derive(dfm.svm(X, LABELS, C=math.inf)).steps[-1].reason
    assert "Slater" in dfm.derive(dfm.ridge(X, TARGETS)).steps[-1].reason
