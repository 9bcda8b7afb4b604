"""Exact answers against known fractions, and against a proof written out plainly here."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels, losses
from dualforms._core.rational import rationals
from dualforms.exact import optimum, pivoting
from dualforms.exact.rational_dual import RationalDual
from dualforms.exact.vector import Ratios
from tests.problems import CASES, blobs, case_problem

RATIONAL = [name for name, case in CASES.items() if isinstance(case["expect"].get("optimum"), str)]


def fractions(texts):
    return tuple(map(F, texts))


def assert_no_gap(exact):
    """Feasible, with equal primal and dual values, by the textbook formulas in plain Fractions."""
    p = exact.problem
    K, y, s = p.kernel.finer(p.X, rationals), rationals(p.y), rationals(p.sample_weight)
    alpha = np.array(exact.alpha)
    b = alpha * y if p.method == "svm" else alpha
    g = K @ b
    assert (b.sum() if p.offset else exact.w0) == 0
    assert not alpha[s == 0].any()
    assert (exact.f, exact.squared_norm) == (tuple(g + exact.w0), b @ g)
    for w0 in exact.w0_interval:
        if p.method == "ridge":
            lam = rationals(p.lam)
            primal = s @ (y - g - w0) ** 2 / 2 + lam * (b @ g) / 2
            dual = lam * (b @ y - lam * (b[s > 0] ** 2 / s[s > 0]).sum() / 2 - b @ g / 2)
        else:
            hinge, C = s @ np.maximum(0, 1 - y * (g + w0)), 0 if p.hard_margin else rationals(p.C)
            assert (alpha >= 0).all()
            assert hinge == 0 if p.hard_margin else (alpha <= C * s).all()
            primal, dual = b @ g / 2 + C * hinge, alpha.sum() - b @ g / 2
        assert primal == dual == exact.objective


@pytest.mark.parametrize("name", RATIONAL)
def test_known_fractions(name):
    exact, expect = dfm.solve(case_problem(name)).exact(), CASES[name]["expect"]
    assert exact.objective == F(expect["optimum"])
    assert exact.w0_interval == fractions(expect["w0_interval"])
    assert exact.alpha in [fractions(a) for a in expect.get("alpha_vertices") or [expect["alpha"]]]
    assert exact.w == (fractions(expect["w"]) if "w" in expect else None)
    assert expect["optimum"] in str(exact)
    assert_no_gap(exact)


@st.composite
def grid_problems(draw):
    """Rows on a small grid, so that repeats, contradictions and ties are the rule."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(3, 14))
    X, y = rng.integers(-2, 3, (n, draw(st.integers(1, 3)))) / 2, np.r_[1, -1, rng.choice([-1, 1], n - 2)]
    weights = np.r_[1, 1, rng.choice([0, 1 / 3, 1, 2], n - 2)] if draw(st.booleans()) else None
    kernel = draw(
        st.sampled_from([kernels.Linear(), kernels.Polynomial(2, 0.5), 0.1 * kernels.Polynomial(3)])
    )
    strength = draw(st.sampled_from([0.01, 1 / 3, 1, 50]))
    method, y = draw(st.sampled_from([(dfm.svm, y), (dfm.svm, y), (dfm.ridge, rng.integers(0, 30, n) / 10)]))
    return method(X, y, kernel, strength, sample_weight=weights, offset=draw(st.booleans()))


@given(grid_problems())
def test_degenerate_problems_are_proved(problem):
    solution = dfm.solve(problem)
    exact = solution.exact()
    assert_no_gap(exact)
    assert float(exact.objective) == pytest.approx(solution.objective, rel=1e-6)


@given(grid_problems(), st.integers(0, 100))
def test_any_wrong_guess_leads_to_the_same_optimum(problem, seed):
    program, rng = RationalDual.of(problem), np.random.default_rng(seed)
    guess = rng.choice([0, 0.3, 1, 2], problem.n) * problem.costs * problem.y
    b = pivoting.optimum(program, pivoting.start(program, guess))
    assert_no_gap(optimum.checked(problem, program, b))


@pytest.mark.parametrize(
    ("alpha", "broken"),
    [
        (["0", "8/9", "1", "8/9", "0", "1000001/1000000"], "bounds"),
        (["0", "8/9", "1", "7/9", "0", "1"], "equality"),
        (["0", F(8, 9) + F(1, 10**40), "1", F(8, 9) + F(1, 10**40), "0", "1"], "slackness"),
    ],
)
def test_the_check_rejects_the_slightest_fault(alpha, broken):
    problem = case_problem("w0_mean_over_all_sv")
    b = Ratios.of(np.array(fractions(alpha)) * rationals(problem.y))
    with pytest.raises(dfm.SolverError, match=broken):
        optimum.checked(problem, RationalDual.of(problem), b)


def test_a_difference_that_floats_cannot_see():
    X, y = [[0, 0], [2, 0], [2 - 1e-15, 0], [4, 3]], [-1, 1, 1, 1]
    exact = dfm.solve(dfm.svm(X, y, C=math.inf)).exact()
    assert exact.support.tolist() == [0, 2]
    assert_no_gap(exact)


def test_an_unpolished_answer_is_enough():
    solution = dfm.dual(case_problem("gap_not_exposed")).solve(polish=False)
    assert solution.exact().objective == F(5215, 1098)


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge])
def test_two_hundred_rows(method):
    X, y = blobs(200, 4)
    exact = dfm.solve(method(X.round(2), y, kernels.Polynomial(2))).exact()
    assert_no_gap(exact)
    assert "about" in str(exact)


def test_polynomial_coefficients_give_f():
    assert dfm.solve(case_problem("xor")).exact().coefficients == {
        **dict.fromkeys(["1", "x0", "x1", "x0^2", "x1^2"], 0),
        "x0*x1": -1,
    }
    exact = dfm.solve(dfm.ridge([[0], [1], [2], [4]], [1, 0, 2, 7], kernels.Polynomial(3, 0.5, 2))).exact()
    values = [
        exact.w0 + sum(c * x**k for k, c in enumerate(exact.coefficients.values())) for x in (0, 1, 2, 4)
    ]
    assert tuple(values) == exact.f


def test_other_kernels_and_inputs():
    X, y = blobs(12, 2)
    X = (2 * X).round()
    plain = dfm.solve(dfm.svm(X, y)).exact()
    assert dfm.solve(dfm.svm(csr_array(X), y)).exact().w == plain.w
    assert dfm.solve(dfm.svm(X @ X.T, y, kernels.Precomputed())).exact().objective == plain.objective
    words = ["cat", "car", "bat", "bar", "cart"]
    assert_no_gap(dfm.solve(dfm.svm(words, [1, 1, 0, 0, 1], kernels.Subsequence(2, 0.5), C=10)).exact())
    assert_no_gap(dfm.solve(dfm.ridge(kernels.RBF(1)(X), y, kernels.Precomputed())).exact())


def test_squared_hinge():
    # By symmetry w0 = 0, and w minimises w^2 / 2 + 2 (1 - w)^2.
    exact = dfm.solve(dfm.Problem([[-1], [1], [5]], [-1, 1, 1], losses.SquaredHinge(), C=1)).exact()
    assert (exact.w, exact.w0, exact.objective) == ((F(4, 5),), 0, F(2, 5))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda X, y: dfm.logistic(X, y), "not for the loss"),
        (lambda X, y: dfm.Problem(X, y, losses.Quantile(0.1)), "not for the loss"),
        (lambda X, y: dfm.svm(X, y, kernels.RBF(1)), "rational Gram"),
        (lambda X, y: dfm.svm(X @ X.T, y, kernels.Precomputed()), "not PSD"),
    ],
)
def test_says_when_it_does_not_apply(build, message):
    solution = dfm.solve(build(*blobs(12)))
    with pytest.raises(dfm.InputError, match=message):
        solution.exact()


def test_a_projected_matrix_is_refused():
    with pytest.warns(dfm.IndefiniteKernelWarning):
        solution = dfm.solve(dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed()))
    with pytest.raises(dfm.InputError, match="projection"):
        solution.exact()
