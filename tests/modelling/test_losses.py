"""The built-in losses against their peers, and their closed-form duals against derived ones."""

from dataclasses import dataclass
from decimal import Decimal, getcontext

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.svm import SVR

import dualforms as dfm
from dualforms import kernels, losses
from dualforms.losses.base import Box
from dualforms.losses.piecewise import PiecewiseLoss
from tests.modelling.cases import BUILT_IN, automatic, data, written


def test_the_list_holds_every_built_in_loss():
    kinds = [getattr(losses, name) for name in losses.__all__]
    built_in = {k for k in kinds if isinstance(k, type) and issubclass(k, losses.Loss)} - {losses.Loss}
    assert {type(loss) for loss in BUILT_IN} == built_in


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_contract(loss):
    assert losses.check(loss)
    assert losses.check(loss, data(loss)[1])


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.RBF(0.4)], ids=["linear", "rbf"])
@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_automatic_dual_matches_the_closed_form(loss, kernel):
    X, y, weights = data(loss)
    closed, derived = (
        dfm.Problem(X, y, each, kernel, lam=0.3, sample_weight=weights) for each in (loss, automatic(loss))
    )
    truth = dfm.solve(closed)
    assert truth.certificate.verdict == "optimal"
    assert truth.solver in ("smo", "newton", "proximal")
    # As written, so that no polish can mend a wrong dual.
    for form in (dfm.primal(closed), dfm.dual(closed), dfm.dual(derived)):
        assert written(form) == pytest.approx(truth.objective, rel=1e-6)
    solution = dfm.dual(derived).solve()
    assert solution.certificate.dual <= truth.certificate.primal
    assert solution.certificate.primal >= truth.certificate.dual
    assert solution.alpha == pytest.approx(truth.alpha, abs=1e-6)
    assert solution.w0_interval == pytest.approx(truth.w0_interval, abs=1e-6)
    assert solution.support.tolist() == truth.support.tolist()
    assert f"{len(truth.support)} of 30 rows" in str(solution)
    assert solution.roles[weights > 0].tolist() == truth.roles[weights > 0].tolist()


@pytest.mark.parametrize("offset", [True, False])
@pytest.mark.parametrize(("method", "strength"), [(dfm.svm, "C"), (dfm.ridge, "lam"), (dfm.logistic, "lam")])
def test_generic_forms_match_the_literal_ones(method, strength, offset):
    X, y, weights = data(losses.Hinge())
    options = {strength: 0.4, "sample_weight": weights, "offset": offset}
    literal = method(X, y, kernels.RBF(0.4), **options)
    unnamed = type("Unnamed", (type(literal.loss),), {})()  # the same loss, but no textbook method
    generic = dfm.Problem(X, y, unnamed, kernels.RBF(0.4), **options)
    for build in (dfm.primal, dfm.dual):
        forms = build(literal), build(generic)
        assert forms[0].source != forms[1].source
        assert written(forms[0]) == pytest.approx(written(forms[1]), rel=1e-6)
        first, second = (form._run("CLARABEL", {})[0].b for form in forms)
        assert first == pytest.approx(second, abs=2e-3)


def test_svr():
    X, y, _ = data(losses.Squared())
    peer = SVR(C=3, gamma=0.4, epsilon=0.2, tol=1e-9).fit(X, y)
    solution = dfm.solve(dfm.Problem(X, y, losses.EpsilonInsensitive(0.2), kernels.RBF(0.4), C=3))
    assert solution.predict(X + 0.1) == pytest.approx(peer.predict(X + 0.1), abs=1e-5)
    assert solution.support.tolist() == sorted(peer.support_)


def test_poisson_regressor():
    X, y, _ = data(losses.Poisson())
    peer = PoissonRegressor(alpha=2 / len(y), solver="newton-cholesky", tol=1e-12).fit(X, y)
    solution = dfm.solve(dfm.Problem(X, y, losses.Poisson(), lam=2))
    assert solution.w == pytest.approx(peer.coef_, abs=1e-8)
    assert np.exp(solution.decision_function(X)) == pytest.approx(peer.predict(X), rel=1e-8)


@pytest.mark.parametrize("f", [1e-9, -1e-5, 0.49, -0.51, 3.0])
def test_poisson_keeps_its_digits_near_its_minimum(f):
    getcontext().prec = 60
    wanted = float(Decimal(f).exp() - 1 - Decimal(f))
    assert losses.Poisson().value(np.ones(1), np.array([f])) == pytest.approx(wanted, rel=2e-15, abs=0)


def test_quantile_leaves_its_share_of_rows_below():
    X, y, _ = data(losses.Squared(), n=100)
    residual = y - dfm.solve(dfm.Problem(X, y, losses.Quantile(0.8))).predict(X)
    assert (residual < -1e-9).sum() <= 80 <= (residual < 1e-9).sum()


def test_one_small_class_is_a_whole_loss():
    @dataclass(frozen=True)
    class Lopsided(PiecewiseLoss):
        def box(self, y):
            return Box(y, np.full(len(y), -0.5), np.full(len(y), 2.0))

        def expression(self, y, f):
            return cp.maximum(2 * (y - f), (f - y) / 2)

    X, y, _ = data(losses.Squared())
    assert losses.check(Lopsided())
    ours, same = (dfm.Problem(X, y, loss, C=C) for loss, C in ((Lopsided(), 1), (losses.Quantile(0.8), 2.5)))
    assert dfm.solve(ours).objective == pytest.approx(dfm.solve(same).objective, rel=1e-10)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"slope": lambda self, y, f: 1.01 * (f - y)}, "slope is wrong"),
        ({"conjugate": lambda self, y, u: y * u + u * u / 2 - 1e-5}, "conjugate is"),
        ({"expression": lambda self, y, f: cp.square(y - f)}, "cvxpy expression is"),
        ({"domain": lambda self, y: (0 * y - 1, 0 * y + 1)}, "domain"),
    ],
)
def test_the_check_finds_each_slip(wrong, message):
    found = losses.check(type("Wrong", (losses.Squared,), wrong)())
    assert not found
    assert message in str(found)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: losses.Huber(0), "delta is 0"),
        (lambda: losses.Quantile(1), "tau is 1"),
        (lambda: dfm.Problem([[0], [1]], [1, -2], losses.Poisson()), "-2 in row 1"),
        (lambda: losses.check(losses.Hinge(), [0, 1]), "other than -1 and"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(dfm.InputError, match=message):
        make()


def test_poisson_certifies_large_counts_and_not_an_unattained_minimum():
    X = data(losses.Poisson())[0]
    counts = np.random.default_rng(0).poisson(1e8 * np.exp(X[:, 0]))
    solution = dfm.solve(dfm.Problem(X, counts, losses.Poisson()))
    assert solution.certificate.verdict == "optimal"
    assert solution.w == pytest.approx([1, 0, 0], abs=1e-3)
    with pytest.warns(dfm.NotCertifiedWarning):
        dfm.solve(dfm.Problem(X, 0 * counts, losses.Poisson()), "newton")


@pytest.mark.parametrize("loss", [losses.Squared(), losses.Huber(0.5), losses.Quantile(0.3)], ids=repr)
def test_targets_far_from_zero_have_the_optimum_of_centred_ones(loss):
    X, y, _ = data(loss)
    far = y + 1.7e9
    moved, truth = (dfm.solve(dfm.Problem(X, each, loss)).certificate for each in (far, far - 1.7e9))
    assert moved.verdict == "optimal"
    assert moved.dual <= truth.primal
    assert moved.primal >= truth.dual
    assert moved.w0 - 1.7e9 == pytest.approx(truth.w0, abs=1e-4)
