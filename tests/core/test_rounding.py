"""The allowance for rounding is a bound. The references are fractions, and decimals of 50 digits."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from dualforms._core import routing
from dualforms._core.double import DOUBLE_EPS, Double, running_sum
from dualforms._core.summation import fine_product, fine_summation
from dualforms._core.types import EPS
from dualforms.gram import FeatureGram, KernelGram
from dualforms.kernels._rbf_native import Fused
from tests.support import ROOT

seeds = st.integers(0, 2**32 - 1)
fractions = np.frompyfunc(Fraction, 1, 1)


def exactly(number):
    return fractions(number.high) + fractions(number.low)


def rbf(X, gamma):
    distances = ((fractions(X)[:, None] - fractions(X)) ** 2).sum(axis=2) * Fraction(gamma)
    with localcontext(prec=50):
        return np.frompyfunc(lambda d: Fraction((-Decimal(d.numerator) / d.denominator).exp()), 1, 1)(
            distances
        )


@given(seeds, st.sampled_from([np.asarray, sp.csr_array, sp.csc_array]))
def test_a_fine_product_is_within_its_bound_however_its_terms_cancel(seed, form):
    rng = np.random.default_rng(seed)
    half = rng.normal(size=(3, 15)) * 10.0 ** rng.integers(-15, 15, 15)
    A = np.hstack([half, -half * (1 + 1e-14 * rng.normal(size=15))])
    x = np.tile(rng.normal(size=15), 2)
    error = exactly(fine_product(form(A), x)) - fractions(A) @ fractions(x)
    assert (abs(error) <= EPS * fine_summation(30) * (abs(A) @ abs(x))).all()


@given(seeds)
def test_the_double_exponential(seed):
    rng = np.random.default_rng(seed)
    x = Double.of(-(10 ** rng.uniform(-20, 2.7, 10))) * (1 + rng.random() / 4)
    with localcontext(prec=50):
        right = [Fraction((Decimal(a) + Decimal(b)).exp()) for a, b in zip(x.high, x.low, strict=True)]
    assert (abs(exactly(x.exp()) / np.array(right) - 1) <= DOUBLE_EPS).all()


def test_a_running_sum_of_one_value():
    assert running_sum(np.full(10**5, 0.1))[[9, 9999, -1]].tolist() == [1.0, 1000.0, 10000.0]


@given(seeds, st.booleans(), st.sampled_from(["rbf", "polynomial", "mixed"]))
def test_kernel_values_are_within_their_error(seed, fine, kind):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(7, 3)) + rng.choice([0, 1e3])
    X[0] *= rng.choice([1, 30])
    w = rng.normal(size=7) * 10.0 ** rng.integers(-3, 9, 7)
    cubic = (1 + fractions(X) @ fractions(X).T / 2) ** 3
    kernel, K = {
        "rbf": (kernels.RBF(0.3), rbf(X, 0.3)),
        "polynomial": (kernels.Polynomial(3, 0.5, 1), cubic),
        "mixed": (3 * kernels.RBF(0.3) + kernels.Polynomial(3, 0.5, 1), 3 * rbf(X, 0.3) + cubic),
    }[kind]
    found = KernelGram(kernel, X).measure(w, fine)
    values = K @ fractions(w)
    assert (abs(fractions(found.values) - values) <= found.error).all()
    assert abs(Fraction(found.norm2) - fractions(w) @ values) <= found.norm2_error


def test_twice_the_precision_keeps_what_cancels():
    X = np.array([[0.0], [1e-5], [2e-5]])
    w = np.array([1e10, -2e10, 1e10])
    gram = KernelGram(kernels.RBF(1.0), X)
    fine = gram.measure(w, fine=True)
    assert fine.error.max() < 1e-4 * gram.measure(w).error.min()
    assert fine.values == pytest.approx((rbf(X, 1.0) @ fractions(w)).astype(float), abs=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("value", [0.1, 0.7, 1 / 3])
def test_errors_that_line_up_in_a_long_sum(value, form):
    n = 4000
    for X, transposed in ((np.full((n, 1), value), True), (np.full((1, n), value), False)):
        total, error, _ = FeatureGram(kernels.Linear(), form(X), None).sums(np.ones(n), False, transposed)
        assert abs(Fraction(total[0]) - n * Fraction(value)) <= error[0]


@pytest.mark.parametrize(
    ("n", "value", "lam"), [(20_000, 0.7, 6e3), (200_000, 0.1, 6e5), (50_000, 1 / 3, 4e3)]
)
def test_the_bracket_on_one_repeated_row(n, value, lam):
    problem = dfm.ridge(sp.csr_array(np.full((n, 1), value)), np.ones(n), lam=lam, offset=False)
    lower, upper = dfm.solve(problem).certificate.bracket
    assert (
        Fraction(lower)
        <= n * Fraction(lam) / (Fraction(lam) + n * Fraction(value) ** 2) / 2
        <= Fraction(upper)
    )


def test_nothing_depends_on_the_platforms_long_double():
    sources = (ROOT / "dualforms").rglob("*.py")
    assert not [path.name for path in sources if "longdouble" in path.read_text("utf-8")]


@pytest.mark.filterwarnings("ignore::dualforms.NotCertifiedWarning")
@pytest.mark.parametrize(("n", "d"), [(1100, 2), (1300, 40)], ids=["recomputed", "cached"])
def test_an_error_in_the_compiled_exponential_cannot_certify_itself(n, d, monkeypatch):
    monkeypatch.setattr(routing, "STORED_ROWS", 0)
    monkeypatch.setattr(routing, "STORED_CHEAP_ROWS", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    X[:, 0] += 3 * np.sign(X[:, 0])
    y = X[:, 0] > 0
    optimum = dfm.solve(dfm.svm(X, y, kernels.RBF(0.3 / d), C=10)).objective
    start = Fused.__init__
    monkeypatch.setattr(Fused, "__init__", lambda self, gamma, A, B: start(self, gamma * (1 + 1e-4), A, B))
    certificate = dfm.solve(dfm.svm(X, y, kernels.RBF(0.3 / d), C=10), "smo").certificate
    assert certificate.verdict != "optimal"
    assert certificate.dual <= optimum <= certificate.primal
