"""SVR at C = inf, and kernel ridge at alpha = 0."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import dualforms as dfm
from dualforms.estimators import SVR, KernelRidge
from dualforms.kernels import RBF, Linear

LINE = np.linspace(0, 6, 40)[:, None]


def data(seed, n=20):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, X @ [1, 2, 3] + rng.uniform(-0.3, 0.3, n), rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("route", ["smo", "orthogonal", "primal", "dual"])
def test_a_hard_tube_by_hand(route):
    # The ends must come within 1/2 of 0 and 4, so the least slope is 3/4.
    problem = dfm.svr([[0], [1], [4]], [0, 1, 4], C=math.inf, epsilon=0.5)
    solution = getattr(dfm, route)(problem).solve() if hasattr(dfm, route) else dfm.solve(problem, route)
    assert solution.verdict == "optimal"
    np.testing.assert_allclose([*solution.w, solution.w0], [0.75, 0.5])
    low, high = map(Fraction, solution.certificate.bracket)
    assert low <= Fraction(9, 32) <= high


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([(Linear(), 0.4), (RBF(1), 0.1), (RBF(1), 0)]), st.booleans())
def test_a_hard_tube_is_the_soft_one_at_a_large_c(seed, choice, offset):
    X, y, s = data(seed)
    kernel, epsilon = choice
    problem = dfm.svr(X, y, kernel, math.inf, epsilon, offset=offset, sample_weight=s * (s > 0.6))
    hard = dfm.solve(problem)
    soft = dfm.solve(problem.replace(C=4 * np.abs(hard.alpha).max()))
    assert hard.verdict == soft.verdict == "optimal"
    assert max(hard.certificate.dual, soft.certificate.dual) <= min(hard.objective, soft.objective)
    np.testing.assert_allclose(hard.predict(X), soft.predict(X), atol=1e-7)


@pytest.mark.parametrize("shrink", [1e-13, 1e-11, 1e-5, 1e-2])
def test_an_answer_outside_the_tube_never_bounds_the_optimum_from_below(shrink):
    problem = dfm.svr([[0], [1], [4]], [0, 1, 4], C=math.inf, epsilon=0.5)
    certificate = dfm.verify(problem, alpha=[-3 / 16, 0, 3 / 16], w=[0.75 * (1 - shrink)], w0=0.5)
    assert Fraction(9, 32) <= certificate.primal
    assert (certificate.verdict == "optimal") == (shrink < 1e-7)


def test_a_tube_that_is_too_narrow_is_refused_with_the_width_that_fits():
    with pytest.raises(dfm.NotSeparableError, match=r"off by 0\.5 or more in one of rows 0, 1, 2"):
        SVR(kernel="linear", C=math.inf).fit([[0], [1], [2]], [0, 1, 0])
    with pytest.raises(dfm.NotSeparableError, match=r"rows 0 and 2.*epsilon above 1\.5"):
        SVR(C=math.inf).fit([[0], [1], [0]], [0, 1, 3])
    with pytest.raises(dfm.NotSeparableError, match="No f that float64 can find"):
        SVR(C=math.inf).fit(LINE, np.arange(40) % 2)
    fitted = SVR(kernel="linear", C=math.inf, epsilon=0.51).fit([[0], [1], [2]], [0, 1, 0])
    np.testing.assert_allclose(fitted.predict([[7]]), 0.5)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([2, 20]), st.booleans(), st.booleans())
def test_no_penalty_is_least_squares_of_least_norm(seed, n, offset, precomputed):
    X, y, s = data(seed, n)
    X = np.column_stack([X, X[:, 0] - X[:, 1]])
    centred, level = (X - s @ X / s.sum(), s @ y / s.sum()) if offset else (X, 0)
    w = np.linalg.lstsq(centred * np.sqrt(s)[:, None], (y - level) * np.sqrt(s), rcond=1e-10)[0]
    model = KernelRidge(0, kernel="precomputed" if precomputed else "linear", fit_intercept=offset)
    model.fit(X @ X.T if precomputed else X, y, s)
    assert model.certificate_.verdict == "optimal"
    np.testing.assert_allclose(model.certificate_.bracket, w @ w / 2, rtol=1e-8)
    np.testing.assert_allclose(X.T @ model.dual_coef_, w, atol=1e-8)
    np.testing.assert_allclose(model.predict(X @ X.T if precomputed else X), centred @ w + level, atol=1e-8)


def test_no_penalty_interpolates_the_means_of_copies_beside_a_penalised_target():
    X, y, _ = data(0)
    Y = np.column_stack([np.append(y, y + 2)] * 2)
    model = KernelRidge([0, 1], kernel="rbf", gamma=1).fit(np.vstack([X, X]), Y)
    assert [part.verdict for part in model.certificate_.parts.values()] == ["optimal"] * 2
    np.testing.assert_allclose(model.predict(X)[:, 0], y + 1)
    alone = KernelRidge(kernel="rbf", gamma=1).fit(np.vstack([X, X]), Y[:, 1])
    np.testing.assert_allclose(model.predict(X)[:, 1], alone.predict(X))


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        (LINE, np.sin(LINE[:, 0]), "rbf"),
        (LINE, np.arange(40) % 2, "rbf"),
        (data(0)[0] * [1, 1, 1e-17], data(0)[1], "linear"),
    ],
)
def test_a_fit_that_rounding_cut_short_is_not_certified(X, y, kernel):
    with pytest.warns(ConvergenceWarning):
        assert KernelRidge(0, kernel=kernel).fit(X, y).certificate_.verdict != "optimal"


def test_dependent_rows_at_the_edge_are_certified_if_the_tube_has_room():
    grid = np.array([[i, j] for i in range(3) for j in range(3)])
    solution = dfm.solve(dfm.svr(grid, grid[:, 0], C=math.inf, epsilon=0.5))
    assert solution.verdict == "optimal"
    assert solution.certificate.dual <= 1 / 8 <= solution.certificate.primal


def test_no_bound_is_claimed_where_a_last_digit_decides_the_optimum():
    # Only the second feature tells the rows apart, so a last digit of y calls for a weight near 1e6 on it.
    problem = dfm.svr([[1, 0], [1, 2**-72]], [1, 1 + 2**-52], C=math.inf, epsilon=0, offset=False)
    with pytest.warns(dfm.NotCertifiedWarning):
        solution = dfm.solve(problem)
    assert solution.certificate.primal >= solution.exact().objective > 1e11


def test_a_feature_that_a_timestamp_drowns_is_not_taken_for_rounding():
    x = data(0)[0][:, 0]
    X = np.column_stack([1.7e9 + x, np.ones(len(x))])  # y = x is in their span
    with pytest.warns(ConvergenceWarning):
        model = KernelRidge(alpha=0).fit(X, x)
    assert "standardise the features" in model.certificate_.notes[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_least_squares_passes_on_features_of_very_different_sizes():
    X, y, _ = data(0)
    scaled = X * [1e6, 1, 1e-6]
    model = KernelRidge(alpha=0).fit(scaled, y)
    assert model.certificate_.verdict in ("optimal", "inexact")
    np.testing.assert_allclose(model.predict(scaled), X @ np.linalg.lstsq(X, y, rcond=None)[0], atol=1e-8)


def test_a_tube_is_not_called_impossible_for_want_of_digits():
    X = data(0)[0]
    with pytest.raises(dfm.NotSeparableError, match=r"No f that float64 can find.*standardised"):
        dfm.solve(dfm.svr(X * [1e9, 1, 1e-9], X @ [1, 2, 3], C=math.inf, epsilon=0))
