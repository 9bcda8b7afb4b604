"""Marking a hand-written dual: right ones pass however they are written, and each slip is named."""

import json

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm
from tests.convex.textbook import CASES, A, S, W, X, b, c, d, eps, lam, n, targets, y


def svm(C, rows=X):
    w = cp.Variable(d)
    xi = cp.Variable(n)
    margin = cp.multiply(y, rows @ w + cp.Variable()) >= 1 - xi
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.multiply(C, xi))), [margin, xi >= 0])
    return dfm.dual(problem, names={"X": rows, "y": y, "C": C, "margin": margin})


def marked(change, C=1.5, rows=X):
    """The check of the SVM's dual, after `change(alpha)` replaces some of its parts."""
    alpha = cp.Variable(n, name="alpha")
    parts = {
        "linear": cp.sum(alpha),
        "square": -cp.sum_squares(rows.T @ cp.multiply(y, alpha)) / 2,
        "lower": alpha >= 0,
        "upper": alpha <= C,
        "balance": y @ alpha == 0,
    }
    parts = [part for part in (parts | change(alpha)).values() if part is not None]
    objective = sum(part for part in parts if isinstance(part, cp.Expression))
    theirs = cp.Problem(cp.Maximize(objective), [p for p in parts if isinstance(p, cp.Constraint)])
    check = svm(C, rows).check(theirs, {"margin": alpha})
    assert alpha.value is None
    return check


Q = np.outer(y, y) * (X @ X.T)
SLACK = cp.Variable(n, nonneg=True)
RIGHT = {
    "as printed": lambda a: {},
    "with Q": lambda a: {"square": -cp.quad_form(a, cp.psd_wrap(Q)) / 2},
    "with the slack left in": lambda a: {"upper": a + SLACK == 1.5},
    "with a needless constraint": lambda a: {"more": cp.sum(a) <= 1.5 * n},
    "with the box as a norm": lambda a: {"lower": None, "upper": cp.norm(a - 0.75, "inf") <= 0.75},
}
WRONG = {
    "no cap": (lambda a: {"upper": None}, "missing constraint", "alpha <= C"),
    "no balance": (lambda a: {"balance": None}, "missing constraint", "y'alpha = 0"),
    "half a balance": (lambda a: {"balance": y @ a <= 0}, "missing constraint", "y'alpha = 0"),
    "no sign": (lambda a: {"lower": None}, "missing constraint", "alpha >= 0"),
    "a low cap": (lambda a: {"upper": a <= 1.49}, "wrong constraint", "alpha <= 1.49"),
    "a free slack": (lambda a: {"upper": a + cp.Variable(n) == 1.5}, "missing constraint", "alpha <= C"),
    "no linear term": (lambda a: {"linear": None}, "wrong objective", "sum(alpha) is missing"),
    "a sign": (lambda a: {"linear": -cp.sum(a)}, "wrong objective", "sum(alpha) has the wrong sign"),
    "no half": (lambda a: {"square": -cp.quad_form(a, cp.psd_wrap(Q))}, "wrong objective", "is 2 times it"),
    "a constant": (lambda a: {"more": cp.Constant(0.01)}, "wrong objective", "constant 0.01"),
    "a ridge": (lambda a: {"more": -1e-3 * cp.sum_squares(a)}, "wrong objective", "does not belong"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_dual_passes_and_says_that_it_sampled(name):
    check = marked(RIGHT[name])
    assert check.verdict == "passed"
    assert "rests on sampling" in str(check)


@pytest.mark.parametrize("name", WRONG)
def test_each_slip_is_named(name):
    change, fault, words = WRONG[name]
    check = marked(change)
    assert (bool(check), check.fault) == (False, fault)
    assert words in check.message
    assert json.loads(json.dumps(check.to_dict()))["verdict"] == "failed"


def test_a_forgotten_cap_is_found_where_the_optimum_is_right():
    apart = X + 3 * y[:, None]
    assert svm(1e6, apart).solve().multipliers["margin"].max() < 1
    witness = marked(lambda a: {"upper": None}, 1e6, apart).witness["margin"]
    assert witness.max() > 1e6
    assert witness.min() >= -1e-3
    assert abs(y @ witness) < 1e-6 * witness.max()


@pytest.mark.parametrize("row", [0, 5, n - 1])
def test_one_wrong_bound_among_many_is_found(row):
    caps = np.full(n, 1e4)
    caps[row] *= 1.01
    assert marked(lambda a: {"upper": a <= caps}, 1e4, X + 3 * y[:, None]).fault == "missing constraint"


def test_a_bound_far_beyond_all_the_constants_is_found():
    nu = cp.Variable(5)
    x = cp.Variable(8)
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.sum_squares(x)), [A @ x == b]))
    objective = cp.Maximize(-b @ nu - cp.sum_squares(A.T @ nu) / 4)
    assert dual.check(cp.Problem(objective))
    assert dual.check(cp.Problem(objective, [1e-5 * nu[2] <= 1])).fault == "wrong constraint"


def test_small_numbers_do_not_hide_a_slip():
    assert not marked(lambda a: {"upper": a <= 2e-9}, C=1e-9)
    x = cp.Variable(8)
    nu = cp.Variable(5)
    dual = dfm.dual(cp.Problem(cp.Minimize(c @ x), [A @ x == 1e-9 * b, x >= 0]))
    assert dual.check(cp.Problem(cp.Maximize(-1e-9 * b @ nu), [A.T @ nu + c >= 0]))
    assert not dual.check(cp.Problem(cp.Maximize(-2e-9 * b @ nu), [A.T @ nu + c >= 0]))


def textbook(name):
    problem, names = CASES[name, "plain"][0]()
    return dfm.dual(problem, names=names)


def test_the_negated_minimisation_passes_and_the_wrong_sense_does_not():
    nu = cp.Variable(5)
    dual = textbook("standard LP")
    check = dual.check(cp.Problem(cp.Minimize(b @ nu), [A.T @ nu + c >= 0]))
    assert check
    assert "negated minimisation" in check.notes[0]
    assert not dual.check(cp.Problem(cp.Minimize(-b @ nu), [A.T @ nu + c >= 0]))


def test_the_other_sign_convention_is_pointed_out_and_can_be_mapped():
    price = cp.Variable(5)
    theirs = cp.Problem(cp.Maximize(b @ price), [A.T @ price <= c])
    dual = textbook("standard LP")
    check = dual.check(theirs, {"nu": price})
    assert not check
    assert "reversed" in check.notes[0]
    assert dual.check(theirs, {"nu": -price})


def test_duals_with_norms_entropies_and_matrices():
    u = cp.Variable(n)
    objective = cp.Maximize(targets @ u - cp.sum_squares(u) / 2)
    assert textbook("lasso").check(cp.Problem(objective, [cp.abs(X.T @ u) <= lam]))
    assert not textbook("lasso").check(cp.Problem(objective, [cp.norm(X.T @ u) <= lam]))

    square = cp.sum_squares(X.T @ cp.multiply(y, u)) / (2 * lam)
    dual = textbook("logistic regression")
    assert dual.check(cp.Problem(cp.Maximize(cp.sum(cp.entr(u) + cp.entr(1 - u)) - square), [y @ u == 0]))
    half = dual.check(cp.Problem(cp.Maximize(cp.sum(cp.entr(u)) - square), [y @ u == 0, u <= 1]))
    assert "log(1 - alpha_i) is missing" in half.message

    nu = cp.Variable(d)
    assert textbook("max-cut").check(cp.Problem(cp.Maximize(-cp.sum(nu)), [W + cp.diag(nu) >> 0]))
    assert not textbook("max-cut").check(cp.Problem(cp.Maximize(-cp.sum(nu)), [nu >= 0]))

    U = cp.Variable((d, d), symmetric=True)
    dual = textbook("graphical lasso")
    assert dual.check(cp.Problem(cp.Maximize(cp.log_det(S + U) + d), [cp.abs(U) <= eps]))
    assert "constant -4" in dual.check(cp.Problem(cp.Maximize(cp.log_det(S + U)), [cp.abs(U) <= eps])).message


def test_two_empty_sets_are_not_a_pass():
    x = cp.Variable()
    price = cp.Variable()
    dual = dfm.dual(cp.Problem(cp.Minimize(x), [x <= 1]))
    assert dual.check(cp.Problem(cp.Maximize(7 * price), [price >= 1, price <= 0])).verdict == "undecided"


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        (lambda a: {"margins": a}, "is not one of"),
        (lambda a: {"margin": a[:3]}, "has shape"),
        (lambda a: {"margin": cp.Variable(n)}, "not in your dual"),
        (lambda a: {"margin": cp.abs(a)}, "affine"),
        (lambda a: {}, "Say which"),
    ],
)
def test_a_bad_mapping_is_refused(mapping, words):
    alpha = cp.Variable(n)
    with pytest.raises(dfm.InputError, match=words):
        svm(1.5).check(cp.Problem(cp.Maximize(cp.sum(alpha)), [alpha <= 1]), mapping(alpha))


@pytest.mark.parametrize(("weight", "verdict"), [(1 / 2, "passed"), (1 / 4, "failed"), (0, "failed")])
def test_a_gentle_term_is_not_hidden_by_a_steep_one(weight, verdict):
    rng = np.random.default_rng(3)
    rows, C = rng.normal(size=(20, 2)), 1e6
    w, slack, alpha = cp.Variable(2), cp.Variable(20), cp.Variable(20)
    margin = rows @ w >= 1 - slack
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C / 2 * cp.sum_squares(slack)), [margin]))
    objective = cp.sum(alpha) - cp.sum_squares(rows.T @ alpha) / 2 - weight / C * cp.sum_squares(alpha)
    assert dual.check(cp.Problem(cp.Maximize(objective), [alpha >= 0]), {margin: alpha}).verdict == verdict
