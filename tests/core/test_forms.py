"""Every form with every solver, against independent answers."""

import math
from functools import cache, partial

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

import dualforms as dfm
from dualforms import kernels
from dualforms.convex import backends
from tests.core import oracle
from tests.problems import blobs, small_data

X, y = blobs(16)
RBF = kernels.RBF(0.7)
METHODS = {
    "hard": partial(dfm.svm, C=math.inf),
    "soft": partial(dfm.svm, C=2),
    "ridge": partial(dfm.ridge, lam=0.3),
    "logistic": partial(dfm.logistic, lam=0.3),
}
FORMS = {
    "primal": dfm.primal,
    "hinge": partial(dfm.primal, variant="hinge"),
    "dual": partial(dfm.dual, encoding="matrix"),
    "factor": partial(dfm.dual, encoding="factor"),
}
PAIRS = [(method, form) for method in METHODS for form in FORMS if form != "hinge" or method == "soft"]


def need(solver):
    if solver not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")


@cache
def optimum(method, offset=True):
    """Pinned between bounds that share no code with the library."""
    lower, upper = oracle.bounds(dfm.solve(METHODS[method](X, y, RBF, offset=offset)))
    assert 0 <= (upper - lower) / upper < 1e-11
    return float(upper)


@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "ECOS", "SCS"])
@pytest.mark.parametrize(("method", "name"), PAIRS)
def test_every_form_with_every_solver(method, name, solver):
    need(solver)
    form = FORMS[name](METHODS[method](X, y, RBF))
    if (method, solver) == ("logistic", "OSQP"):
        with pytest.raises(dfm.SolverError, match=r"OSQP cannot take.*CLARABEL.*SCS"):
            form.solve(solver)
        return
    solution = form.solve(solver.lower())
    assert solution.certificate.verdict == "optimal"
    assert solution.objective == pytest.approx(optimum(method), rel=1e-9)
    assert [attempt.solver for attempt in solution.attempts] == [solver]


@pytest.mark.parametrize("offset", [True, False])
@pytest.mark.parametrize(("method", "name"), PAIRS)
def test_form_is_right_without_any_polish(method, name, offset):
    problem = METHODS[method](X, y, RBF, offset=offset)
    form = FORMS[name](problem)
    assert isinstance(form.cvxpy, cp.Problem)
    assert form.scale == (0.3 if form.kind == "dual" and method in ("ridge", "logistic") else 1)
    raw = form.solve("CLARABEL", polish=False, tol=1e-4)
    assert not raw.polished
    assert form.scale * form.cvxpy.value == pytest.approx(optimum(method, offset), rel=1e-6)
    assert raw.alpha == pytest.approx(dfm.solve(problem).alpha, rel=2e-3, abs=2e-3)
    assert offset or raw.w0 == 0


def test_unpolished_answer_is_the_solvers_own():
    form = dfm.dual(dfm.svm(X, y, RBF, C=2))
    raw = form.solve("CLARABEL", polish=False)
    assert np.array_equal(raw.alpha, form.variables["alpha"].value)
    assert raw.alpha.all()
    assert raw.support.tolist() == np.flatnonzero(form.solve().alpha).tolist() != list(range(16))


@pytest.mark.parametrize("offset", [True, False])
@pytest.mark.parametrize(("method", "name"), PAIRS)
def test_weights_equal_repeated_rows(method, name, offset):
    weights = np.arange(16) % 3
    rows = np.repeat(np.arange(16), weights)
    form = FORMS[name](METHODS[method](X, y, RBF, sample_weight=weights, offset=offset))
    weighted, repeated = form.solve(), dfm.solve(METHODS[method](X[rows], y[rows], RBF, offset=offset))
    assert form.scale * form.cvxpy.value == pytest.approx(repeated.objective, rel=1e-6)
    assert weighted.alpha == pytest.approx(np.bincount(rows, repeated.alpha, 16), abs=1e-7)
    assert weighted.decision_function(X + 1) == pytest.approx(repeated.decision_function(X + 1), abs=1e-7)


@pytest.mark.parametrize("form", [dfm.primal, dfm.dual])
@pytest.mark.parametrize(
    ("problem", "peer"),
    [
        (dfm.svm(X, y, RBF, C=2), SVC(C=2, gamma=0.7, tol=1e-9)),
        (dfm.svm(X, y, kernels.Polynomial()), SVC(kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-9)),
        (dfm.ridge(X, y, lam=0.3), Ridge(0.3)),
        (dfm.ridge(X, y, RBF, lam=0.3, offset=False), KernelRidge(0.3, kernel="rbf", gamma=0.7)),
        (dfm.logistic(X, y, lam=0.25), LogisticRegression(C=4, tol=1e-10)),
    ],
)
def test_against_scikit_learn(problem, peer, form):
    expected = getattr(peer.fit(X, y), "decision_function", peer.predict)(X / 2)
    assert form(problem).solve().decision_function(X / 2) == pytest.approx(expected, abs=2e-5)


@settings(max_examples=15)
@given(small_data(), st.sampled_from(["soft", "ridge", "logistic"]))
def test_primal_and_dual_meet(data, method):
    X, y, kernel, options = data
    problem = METHODS[method](X, y, kernel, **options)
    primal, dual = dfm.primal(problem).solve(), dfm.dual(problem).solve()
    assert primal.certificate.primal == pytest.approx(dual.certificate.dual, rel=1e-8)
    assert primal.decision_function(X) == pytest.approx(dual.decision_function(X), abs=1e-6)


@pytest.mark.parametrize(
    ("method", "name", "constraints", "function"),
    [
        ("hard", "primal", ["margin"], "hard_margin_primal"),
        ("hard", "dual", ["lower", "balance"], "hard_margin_dual"),
        ("soft", "primal", ["margin", "slack"], "slack_primal"),
        ("soft", "hinge", ["margin"], "hinge_primal"),
        ("soft", "dual", ["lower", "upper", "balance"], "soft_margin_dual"),
        ("ridge", "primal", [], "ridge_primal"),
        ("ridge", "dual", ["balance"], "ridge_dual"),
        ("logistic", "primal", [], "logistic_primal"),
        ("logistic", "dual", ["balance"], "logistic_dual"),
    ],
)
def test_constraints_by_name_and_source(method, name, constraints, function):
    form = FORMS[name](METHODS[method](X, y, RBF))
    assert list(form.constraints) == constraints
    assert [c.id for c in form.constraints.values()] == [c.id for c in form.cvxpy.constraints]
    assert form.source.startswith(f"def {function}(")
    assert "balance" not in FORMS[name](METHODS[method](X, y, RBF, offset=False)).constraints


@pytest.mark.parametrize("method", METHODS)
def test_multiplier_of_the_balance_is_w0(method):
    form = dfm.dual(METHODS[method](X, y, RBF))
    assert form.solve().w0 == pytest.approx(form.constraints["balance"].dual_value, abs=1e-4)


@pytest.fixture
def broken_clarabel(monkeypatch):
    run = backends.run

    def failing(problem, solver, *rest):
        if solver == "CLARABEL":
            raise dfm.SolverError("failed: out of order")
        return run(problem, solver, *rest)

    monkeypatch.setattr(backends, "run", failing)


@pytest.mark.usefixtures("broken_clarabel")
def test_fallback_records_what_ran():
    solution = dfm.dual(dfm.svm(X, y, RBF, C=2)).solve()
    *failures, last = solution.attempts
    assert {(a.solver, a.status) for a in failures} == {("CLARABEL", "failed: out of order")}
    assert {a.settings for a in failures} == {"default", "tight"}
    assert {a.form for a in failures} == {"dual", "dual by factor", "slack primal", "hinge primal"}
    assert (last, solution.solver, last.verdict) == (solution.route, "OSQP", "optimal")
    assert solution.objective == pytest.approx(optimum("soft"))


@pytest.mark.usefixtures("broken_clarabel")
@pytest.mark.parametrize("route", [dfm.solve, lambda problem, solver: dfm.dual(problem).solve(solver)])
def test_named_solver_is_never_swapped(route):
    with pytest.raises(dfm.SolverError, match=r"CLARABEL.*out of order"):
        route(dfm.svm(X, y), "CLARABEL")


def test_options_reach_the_solver_and_a_poor_answer_warns():
    form = dfm.dual(dfm.svm(X, y, RBF, C=2))
    with pytest.warns(dfm.NotCertifiedWarning):
        poor = form.solve("CLARABEL", polish=False, max_iter=2)
    assert poor.certificate.verdict != "optimal"
    assert not oracle.faults(poor)
    assert len(poor.attempts) == 1
    assert form.solve("CLARABEL", polish=False).route.settings == "default"  # max_iter did not persist


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: dfm.dual(p).solve("nope"), "not installed.*CLARABEL, OSQP"),
        (lambda p: dfm.dual(p).solve(max_iter=3), "no solver"),
        (lambda p: dfm.dual(p).solve(tol=2), "tol is 2"),
        (lambda p: dfm.primal(p, "squared"), "slack"),
        (lambda p: dfm.dual(p, "cholesky"), "factor"),
        (lambda p: dfm.dual(p.X), "dualforms.svm"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(dfm.InputError, match=message):
        call(dfm.svm(X, y))
