"""Exact answers and proofs for the SVM's relatives: by hand, by brute force, and by the textbook's gap."""

import itertools
import json
import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dualforms as dfm
from dualforms import kernels
from dualforms._core.rational import rationals
from dualforms.exact import optimum, pivoting
from dualforms.exact.rational_dual import RationalDual
from dualforms.exact.vector import Ratios
from dualforms.solving import solve_quietly
from tests.family.cases import METHODS, data, problem, state

LINE = [[0], [1], [3], [4]]


def fractions(text):
    return tuple(map(F, text.split()))


def holds(proof, value):
    return proof.bracket[0] <= value <= proof.bracket[1]


@pytest.mark.parametrize(
    ("stated", "alpha", "slacks", "others"),
    [
        (
            dfm.nu_svm(LINE, [0, 0, 1, 1], nu=0.6),
            "1/20 1/4 1/4 1/20",
            "0 7/10 7/10 0",
            {"w0": "-7/5", "rho": "7/5", "objective": "-49/200"},
        ),
        (dfm.one_class([[1], [2], [5]], nu=0.5), "2/3 1/3 0", "4/3 0 0", {"rho": "8/3"}),
        (
            dfm.nu_svr([[-1], [0], [1]], [-1, 0, 1], C=1, nu=0.1),
            "-3/20 0 3/20",
            "0 0 0",
            {"epsilon": "7/10", "objective": "51/200"},
        ),
        (
            dfm.svr([[0], [1], [2]], [0, 1, 2], C=0.1, epsilon=0.5),
            "-1/10 0 1/10",
            "3/10 0 3/10",
            {"epsilon": "1/2", "objective": "2/25"},
        ),
        (
            dfm.svdd([[0], [1], [2], [10]], C=0.4),
            "2/5 1/5 0 2/5",
            "37/5 0 0 117/5",
            {"squared_radius": "256/25", "objective": "564/25"},
        ),
        (
            dfm.svdd([[0, 0], [2, 0], [1, 2]], C=math.inf),
            "5/16 5/16 3/8",
            "0 0 0",
            {"squared_radius": "25/16"},
        ),
    ],
    ids=lambda value: getattr(value, "method", ""),
)
def test_by_hand(stated, alpha, slacks, others):
    exact = dfm.solve(stated).exact()
    assert (exact.alpha, exact.slacks) == (fractions(alpha), fractions(slacks))
    for name, value in others.items():
        assert getattr(exact, name) == F(value)
        assert json.loads(json.dumps(exact.to_dict()))[name] == value
        assert value in str(exact) or stated.method == "svr"


def assert_no_gap(exact):
    """Feasible, with equal primal and dual values, by the textbook's formulas in plain Fractions."""
    p = exact.problem
    K = p.kernel.finer(p.X, rationals)
    s = rationals(p.sample_weight)
    y = rationals(p.y)
    alpha = np.array(exact.alpha)
    b = alpha * rationals(p.signs)
    half = b @ K @ b / 2
    f = K @ b + exact.w0
    nu = None if p.ball or p.nu is None else rationals(p.nu)
    if p.method == "nu_svm":
        C = 1 / s.sum()
        xi = np.maximum(exact.rho - y * f, 0)
        assert (b.sum(), alpha.sum()) == (0, nu)
        assert exact.rho >= 0
        primal = half - nu * exact.rho
        dual = -half
    elif p.method == "one_class":
        C = 1 / (nu * s.sum())
        xi = np.maximum(exact.rho - K @ b, 0)
        primal = half - exact.rho
        dual = -half
    elif p.method == "svdd":
        C = rationals(min(p.C, 1e6))
        f = exact.squared_radius - (K.diagonal() - 2 * K @ b + 2 * half)
        xi = np.maximum(-f, 0)
        primal = exact.squared_radius
        dual = b @ K.diagonal() - 2 * half
    else:
        C = rationals(p.C)
        xi = np.maximum(np.abs(y - f) - exact.epsilon, 0)
        assert (b.sum() if p.offset else exact.w0) == 0
        assert exact.epsilon >= 0
        assert nu is None or np.abs(b).sum() <= C * nu * s.sum()
        primal = half + (C * nu * s.sum() * exact.epsilon if nu else 0)
        dual = y @ b - half - (0 if nu else exact.epsilon * np.abs(b).sum())
    assert not p.loss.novelty or alpha.sum() == 1
    assert "svr" in p.method or (alpha >= 0).all()
    assert (np.abs(alpha) <= C * s).all()
    assert primal + C * (s @ xi) == dual == exact.objective
    assert (exact.f, exact.slacks) == (tuple(f), tuple(xi))


@st.composite
def grid_problems(draw):
    """Binary fractions on a small grid, so that ties are the rule, and a proof reads what `exact` reads."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.integers(2, 10))
    X = rng.integers(-2, 4, (n, draw(st.integers(1, 3)))) / 2
    z = rng.integers(0, 9, n) / 4
    y = np.r_[1, -1, rng.choice([-1, 1], n - 2)]
    s = np.r_[1, 1, rng.choice([0, 0.25, 1, 3], n - 2)] if draw(st.booleans()) else np.ones(n)
    kernel = draw(st.sampled_from([kernels.Linear(), kernels.Polynomial(2, 0.5)]))
    nu = draw(st.sampled_from([1 / 64, 0.25, 0.5, 0.75, 1]))
    method = draw(st.sampled_from(METHODS))
    if method == "svdd":
        return dfm.svdd(
            X, kernel, max(draw(st.sampled_from([0, 0.5, 1, math.inf])), 1 / s.sum()), sample_weight=s
        )
    if method == "nu_svm":
        nu = min(nu, 2 * min(s[y > 0].sum(), s[y < 0].sum()) / s.sum())
    options = {"offset": draw(st.booleans())} if method == "svr" else {}
    return state(
        method, X, z, y, kernel, nu, draw(st.sampled_from([0.125, 2, 64])), sample_weight=s, **options
    )


@settings(max_examples=30)
@given(grid_problems(), st.integers(0, 100))
def test_any_guess_leads_to_the_optimum_and_any_answer_brackets_it(stated, seed):
    rng = np.random.default_rng(seed)
    guess = rng.choice([0, 0.3, 1, 2, -1], stated.n) * np.minimum(stated.costs, 1)
    exact = optimum.exact_optimum(stated, lambda: guess * stated.signs)
    assert_no_gap(exact)
    for alpha in (guess, np.array(exact.alpha, dtype=float) * (1 + 1e-9 * guess)):
        for w0 in (None, float(exact.w0) + 1e-9 * rng.normal()):
            assert holds(dfm.prove(stated, alpha, w0), exact.objective)


@settings(max_examples=30)
@given(grid_problems())
def test_a_solution_gives_the_optimum_and_a_narrow_bracket(stated):
    solution = solve_quietly(stated)
    exact = solution.exact()
    assert_no_gap(exact)
    proof = solution.prove()
    assert holds(proof, exact.objective)
    assert proof.width < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_the_least_ball_is_the_least_through_two_or_three_rows(seed):
    X = np.random.default_rng(seed).integers(-9, 10, (7, 2))
    points = rationals(X)
    centres = [(p + q) / 2 for p, q in itertools.combinations(points, 2)]
    for p, q, r in itertools.combinations(points, 3):
        u = q - p
        v = r - p
        if area := 2 * (u[0] * v[1] - u[1] * v[0]):
            centres.append(p + (u @ u * v - v @ v * u)[::-1] * [1, -1] / area)
    least = min(((points - centre) ** 2).sum(axis=1).max() for centre in centres)
    solution = dfm.solve(dfm.svdd(X, C=math.inf))
    assert solution.exact().squared_radius == least
    assert holds(solution.prove(), least)


@pytest.mark.parametrize("weights", [[1, 1, 1], [0.1, 0.7, math.pi]])
def test_the_end_of_a_range_is_that_end_however_it_rounds(weights):
    X = [[1], [2], [6]]
    n = sum(weights)
    shares = rationals(weights) / rationals(weights).sum()
    for nudge in (1 - 2e-16, 1, 1 + 3e-16):
        ball = dfm.solve(dfm.svdd(X, C=nudge / n, sample_weight=weights))
        assert (ball.exact().alpha, ball.exact().w0_interval[0]) == (tuple(shares), -math.inf)
        margin = dfm.solve(dfm.nu_svm(X, [0, 1, 1], nu=nudge * 2 * weights[0] / n, sample_weight=weights))
        assert margin.exact().alpha[0] == shares[0]
        assert "to inf" in str(margin.exact())
        assert max(ball.prove().relative_width, margin.prove().relative_width) < 1e-14


@pytest.mark.parametrize(("method", "b"), [("nu_svm", "-1/20 -1/4 1/4 1/20"), ("one_class", "1/2 1/2 0 0")])
def test_the_check_holds_each_group_to_its_total(method, b):
    stated = state(method, np.array(LINE), None, [0, 0, 1, 1], nu=0.6 if method == "nu_svm" else 0.5)
    dual = RationalDual.of(stated)
    right = Ratios.of(fractions(b))
    assert optimum.checked(stated, dual, right).objective < 0
    assert pivoting.start(dual, np.zeros(4)).top.any()
    with pytest.raises(dfm.SolverError, match="equality"):
        optimum.checked(stated, dual, right * (1 - F(1, 10**40)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["rbf", "sparse", "precomputed"])
def test_every_method_is_proved_to_twelve_digits(method, kind):
    X, z, y = data(0, 12)
    rows, kernel = {
        "rbf": (X, kernels.RBF(0.5)),
        "sparse": (csr_array(X), None),
        "precomputed": (kernels.RBF(0.5)(X), kernels.Precomputed()),
    }[kind]
    solution = dfm.solve(state(method, rows, z, y, kernel, 0.55, sample_weight=np.arange(12) / 7))
    for proof in (solution.prove(), dfm.prove(solution.problem, solution.alpha, solution.w0)):
        assert 0 <= proof.relative_width < 1e-12
        assert proof.bracket[1] == pytest.approx(solution.objective, rel=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_no_multipliers_at_all_still_bracket_the_optimum(method):
    stated = problem(method, n=8)
    lower, upper = dfm.prove(stated, np.full(8, np.nan)).bracket
    assert -math.inf < lower < dfm.solve(stated).objective < upper < math.inf


@pytest.mark.parametrize(("epsilon", "slope"), [(0, "1"), (0.3, "7/10"), (0.5, "1/2")])
def test_a_hard_tube_on_dependent_rows(epsilon, slope):
    stated = dfm.svr([[0], [1], [2]], [0, 1, 2], C=math.inf, epsilon=epsilon)
    assert optimum.exact_optimum(stated, lambda: np.array([-1.0, 3, -2])).w == (F(slope),)
    outside = dfm.prove(stated, alpha=[-0.2, 0, 0.2], w=[0.4], w0=0.6)
    assert (outside.bracket[1], "outside" in outside.notes[0]) == (math.inf, True)
    assert dfm.prove(stated, alpha=[-0.2, 0, 0.2], w=[1], w0=0).bracket[1] == 0.5


def test_a_ball_far_from_the_origin_keeps_its_digits():
    assert dfm.solve(dfm.svdd(data(0, 12)[0] + 1e9, C=0.3)).prove().relative_width < 1e-14


def test_one_class_needs_more_than_a_matrix_that_is_psd_on_balanced_multipliers():
    stated = dfm.one_class([[0, -1], [-1, 0]], kernels.Precomputed(assume_psd=True))
    assert dfm.prove(stated, [0.5, 0.5]).bracket == (-math.inf, math.inf)
    with pytest.raises(dfm.InputError, match="not PSD"):
        RationalDual.of(stated)
