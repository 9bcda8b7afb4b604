"""Losses from one line of cvxpy."""

import math
from dataclasses import replace
from decimal import Decimal

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.forms.conic import derived
from dualforms.losses import evaluation
from dualforms.post.certify import certify
from tests.modelling.cases import BUILT_IN, automatic, data, written

X, Y, _ = data(losses.Squared())
AUTOMATIC = {loss: automatic(loss) for loss in BUILT_IN}
FORMULAS = {
    "kink between curves": lambda y, f: cp.abs(y - f) + cp.square(y - f),
    "four kinks": lambda y, f: cp.maximum(cp.abs(y - f) - 0.3, 3 * cp.abs(y - f) - 2, 0),
    "power": lambda y, f: cp.power(cp.abs(y - f), 1.5),
    "power cone": lambda y, f: cp.power(cp.abs(y - f), 1.3, approx=False),
    "log cosh": lambda y, f: cp.log_sum_exp(cp.vstack([y - f, f - y]), axis=0),
    "pseudo-Huber": lambda y, f: cp.norm(cp.vstack([y - f, np.ones(len(y))]), axis=0) - 1,
    "positive f only": lambda y, f: cp.kl_div(np.exp(y), f),
    "a wall at f = y": lambda y, f: cp.power(y - f, 3),
    "negative values": lambda y, f: cp.exp(f) - cp.multiply(np.exp(y), f) - 5,
}


def huber(y, f):
    return cp.huber(y - f, 0.5)


def huber_conjugate(y, u):
    return cp.multiply(y, u) + cp.square(u) / 4


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_against_the_problem_written_by_hand(formula):
    w, w0 = cp.Variable(3), cp.Variable()
    by_hand = cp.Problem(cp.Minimize(cp.sum(formula(Y, X @ w + w0)) + 0.35 * cp.sum_squares(w)))
    optimum = by_hand.solve(solver="CLARABEL")
    form = dfm.dual(dfm.Problem(X, Y, losses.from_cvxpy(formula), lam=0.7))
    assert written(form) == pytest.approx(optimum, rel=1e-6)
    solution = form.solve()
    assert solution.certificate.relative_gap < 1e-9
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert [*solution.w, solution.w0] == pytest.approx([*w.value, float(w0.value)], abs=1e-3)
    assert "conjugate is numerical" in str(solution.certificate)


def test_the_derived_conjugate_is_cvxpys_support_function():
    y, u, C = Y[:4], np.array([0.3, -0.9, 0.0, 0.7]), np.array([1, 2, 0.5, 1.5])
    x = cp.Variable(8)
    support = cp.suppfunc(x, [huber(y, x[:4]) <= x[4:]])(cp.Constant(np.concatenate([C * u, -C])))
    value, constraints = derived(losses.from_cvxpy(huber), y, cp.Constant(u), C)
    ours = cp.Problem(cp.Minimize(value), list(constraints.values())).solve(solver="CLARABEL")
    assert ours == pytest.approx(support.value, abs=1e-6)


def true_conjugate(loss, y, u):
    """Poisson's own formula can be ten roundings off, which is more than is asked of the numerical one."""
    if not isinstance(loss, losses.Poisson):
        return loss.conjugate(y, u)

    def entropy(m):
        return m * m.ln() - m if m else m

    pairs = zip(map(Decimal, y), map(Decimal, u), strict=True)
    return np.array([float(entropy(count + slope) - entropy(count)) for count, slope in pairs])


@given(st.sampled_from(BUILT_IN), st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]))
def test_the_numerical_conjugate_is_never_below_the_true_one(loss, seed, scale):
    y = data(loss, seed=seed)[1] * (1 if loss.classifier else scale)
    least, most = loss.domain(y)
    assert np.array(AUTOMATIC[loss].domain(y)) == pytest.approx(np.array([least, most]), rel=1e-15)
    # Clipping puts many on the edge of the domain, and rounding puts some at zero.
    u = np.clip(np.random.default_rng(seed).normal(size=len(y)).round(1), least, most)
    true, size = true_conjugate(loss, y, u), 1 + np.abs(y) * (1 + np.abs(np.log(np.abs(y) + 1e-300)))
    excess = (AUTOMATIC[loss].conjugate(y, u) - true) / size
    assert excess.min() >= -4e-16
    assert excess.max() <= 1e-12


def test_the_conjugate_is_infinite_outside_its_domain():
    assert losses.from_cvxpy(huber).conjugate(Y[:2], np.array([1 + 1e-12, -2])).tolist() == [math.inf] * 2


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_smoothness_is_recognised(loss):
    assert AUTOMATIC[loss].smooth == loss.smooth


ATOMS = [
    *(formula for name, formula in FORMULAS.items() if "wall" not in name),
    lambda y, f: cp.xexp(cp.pos(f)) - cp.entr(f + 3) - cp.log1p(f + 3) - cp.log(f + 3) + cp.inv_pos(f + 3),
    lambda y, f: cp.rel_entr(f + 3, 2) + cp.logistic(f / 3) - cp.minimum(f, y) + cp.scalene(f - y, 1, 2),
    lambda y, f: sum(cp.norm(cp.vstack([f, y - 2 * f]), p, axis=0) for p in (1, 2, "inf")),
    lambda y, f: cp.max(cp.vstack([f, y]).T, axis=1) - cp.min(cp.vstack([f, y]), axis=0),
    lambda y, f: np.array([1.0, 2.0]) @ cp.square(cp.vstack([f, y - f])),
]


@pytest.mark.parametrize("formula", ATOMS)
def test_evaluation_agrees_with_cvxpy(formula):
    f, at = cp.Variable(len(Y)), np.abs(X[:, 1]) + 0.1
    expression, values = formula(Y, f), []
    for step in (-1e-6, 0, 1e-6):
        f.value = at + step
        values.append(expression.value)
    jet = evaluation.compiled(expression)(at, True)
    assert jet.value == pytest.approx(values[1], rel=1e-13, abs=1e-14)
    assert jet.slope == pytest.approx((values[2] - values[0]) / 2e-6, abs=1e-6)
    assert 0 < jet.error.max() < 1e-11


def test_an_atom_without_a_rule_goes_through_cvxpy(monkeypatch):
    monkeypatch.delitem(evaluation.ELEMENTWISE, "exp")
    jet = evaluation.compiled(cp.exp(2 * cp.Variable(len(Y))))(Y, True)
    assert (jet.value, jet.slope) == (pytest.approx(np.exp(2 * Y)), pytest.approx(2 * np.exp(2 * Y)))


def test_a_formula_that_cancels_is_not_certified_beyond_its_digits():
    blurred = losses.from_cvxpy(lambda y, f: (cp.square(y - f) + 1e14) - 1e14)
    truth = dfm.solve(dfm.ridge(X, Y, lam=0.5))
    with pytest.warns(dfm.NotCertifiedWarning):
        certificate = dfm.primal(dfm.Problem(X, Y, blurred)).solve("CLARABEL", max_iter=50).certificate
    assert certificate.dual <= 2 * truth.objective <= certificate.primal


def test_a_closed_form_gives_the_full_certificate_by_newton():
    problem = dfm.Problem(X, Y, losses.from_cvxpy(huber, huber_conjugate), kernels.RBF(0.4))
    solution = dfm.solve(problem)
    truth = dfm.solve(dfm.Problem(X, Y, losses.Huber(0.5), kernels.RBF(0.4), lam=0.5))
    assert (solution.solver, solution.certificate.verdict) == ("newton", "optimal")
    assert not solution.certificate.notes
    assert solution.objective == pytest.approx(2 * truth.objective, rel=1e-11)
    assert written(dfm.dual(problem)) == pytest.approx(solution.objective, rel=1e-6)
    assert set(dfm.dual(problem).constraints) == {"lower", "upper", "balance"}


@pytest.mark.parametrize(
    "wrong",
    [
        lambda y, u: cp.multiply(y, u) + cp.square(u) / 2,
        lambda y, u: -cp.multiply(y, u) + cp.square(u) / 4,
        lambda y, u: huber_conjugate(y, u) - 1e-6,
    ],
)
def test_a_wrong_conjugate_is_refused(wrong):
    with pytest.raises(dfm.InputError, match=r"The conjugate is .* but the loss makes it"):
        losses.from_cvxpy(huber, wrong)


def test_a_conjugate_that_is_wrong_between_the_slopes_of_a_kink_is_refused():
    with pytest.raises(dfm.InputError, match="The conjugate is"):
        losses.from_cvxpy(lambda y, f: cp.abs(y - f), lambda y, u: cp.multiply(y, u) + cp.square(u) - 1)


def test_a_conjugate_that_is_wrong_only_at_the_real_targets_is_refused():
    loss = losses.from_cvxpy(huber, lambda y, u: huber_conjugate(np.abs(y), u))
    with pytest.raises(dfm.InputError, match="at y = -"):
        dfm.Problem(X, Y, loss)


def test_compare_and_raw_answers_have_the_support_set():
    problem = dfm.Problem(X, Y, AUTOMATIC[losses.EpsilonInsensitive(0.3)])
    truth = dfm.solve(dfm.Problem(X, Y, losses.EpsilonInsensitive(0.3)))
    assert {(run.verdict, run.support) for run in dfm.compare(problem, ["CLARABEL"])} == {
        ("optimal", len(truth.support))
    }
    raw = dfm.dual(problem).solve(polish=False)
    assert np.count_nonzero(raw.alpha) > len(truth.support)
    assert raw.support.tolist() == truth.support.tolist()


def test_a_disturbed_answer_is_rejected():
    problem = dfm.Problem(X, Y, losses.from_cvxpy(FORMULAS["four kinks"]))
    solution = dfm.solve(problem)
    for change in ({"w0": solution._found.w0 + 0.1}, {"b": 0.8 * solution.alpha}):
        certificate = certify(problem, replace(solution._candidate, **change))
        assert certificate.verdict == "suboptimal"
        assert certificate.dual <= solution.objective <= certificate.primal


def test_a_classifier_predicts_its_own_labels():
    labels = np.where(Y > 0, "yes", "no")
    solution = dfm.solve(dfm.Problem(X, labels, AUTOMATIC[losses.Hinge()], C=2))
    assert solution.predict(X).tolist() == dfm.solve(dfm.svm(X, labels, C=2)).predict(X).tolist()
    with pytest.raises(dfm.InputError, match="C is inf"):
        dfm.Problem(X, labels, AUTOMATIC[losses.Hinge()], C=math.inf)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda y, f: cp.sqrt(cp.abs(y - f)), "not convex"),
        (lambda y, f: -cp.square(y - f), "not convex"),
        (lambda y, f: cp.sum_squares(y - f), "not elementwise"),
        (lambda y, f: cp.pos(1 - y * f), "not elementwise.*cp.multiply"),
        (lambda y, f: cp.square(y - f + cp.sum(f)), "not elementwise"),
        (lambda y, f: cp.abs(cp.cumsum(y - f)), "not elementwise"),
        (lambda y, f: cp.abs(y - f[::-1]), "not elementwise"),
        (lambda y, f: cp.abs(y - y.mean() - f), "not elementwise"),
        (lambda y, f: y - f, "unbounded below"),
        (lambda y, f: -cp.log(f), "unbounded below"),
        (lambda y, f: cp.exp(f) + f, "unbounded below"),
        (lambda y, f: cp.abs(y), "does not depend on f"),
        (lambda y, f: cp.abs(f - cp.Variable()), "of its own"),
        (lambda y, f: cp.abs(f - cp.Parameter(value=1)), "of its own"),
        (lambda y: y, "raised TypeError"),
        ("huber", "Pass a function"),
    ],
)
def test_each_fault_is_named(formula, message):
    with pytest.raises(dfm.InputError, match=message):
        losses.from_cvxpy(formula)


def test_faults_that_depend_on_the_targets_are_named():
    for formula, message in [
        (lambda y, f: cp.exp(f) - cp.multiply(y, f), "unbounded below: at y = -"),
        (lambda y, f: cp.multiply(y, cp.square(f)), "not convex"),
    ]:
        loss = losses.from_cvxpy(formula)
        with pytest.raises(dfm.InputError, match=message):
            dfm.Problem(X, Y, loss)


def test_a_formula_that_changes_is_refused():
    delta = [0.5]
    problem = dfm.Problem(X, Y, losses.from_cvxpy(lambda y, f: cp.huber(y - f, delta[0])))
    delta[0] = 2
    with pytest.raises(dfm.InputError, match="has changed"):
        dfm.dual(problem)


@pytest.mark.parametrize("formula", [lambda y, f: cp.abs(y - f), lambda y, f: cp.pos(y - f)])
def test_an_optimum_of_zero_at_a_kink(formula):
    solution = dfm.solve(dfm.Problem(X, 0 * Y + 2, losses.from_cvxpy(formula)))
    assert (solution.objective, solution.w0, len(solution.support)) == (0, pytest.approx(2), 0)


def test_a_closed_form_that_slips_past_the_check_cannot_raise_the_lower_bound():
    loss, u = losses.from_cvxpy(huber, huber_conjugate), np.linspace(-1, 1, len(Y))
    loss._conjugate = lambda y, u: huber_conjugate(y, u) - 1e-3
    assert loss.conjugate(Y, u) == pytest.approx(Y * u + u * u / 4, abs=1e-12)
