"""Bounds and optima of LPs and QPs with no tolerance, against hand solutions and published values."""

import itertools
import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import dualforms as dfm
from dualforms.convex.rational import pivoting, proving
from tests.convex.atoms import AFFINE, NONLINEAR, Space
from tests.support import ROOT, data_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
PROGRAMS = ["netlib_afiro", "netlib_recipe", "netlib_kb2", "mm_hs118", "mm_qafiro", "mm_lotschd"]
PIECEWISE = ("abs", "cummax", "cvar", "dotsort", "huber", "max", "maximum", "min", "norm1", "norm_inf", "pos")
ATOMS = AFFINE | {name: NONLINEAR[name] for name in (*PIECEWISE, "quad_form", "sum_squares")}


def exact(problem, names=None):
    return dfm.kkt(problem, names, at=dict.fromkeys(problem.variables(), 0)).exact()


def test_an_lp_in_fractions():
    x = cp.Variable(2, name="x", nonneg=True)
    limits = {"wood": 0.3 * x[0] + 0.1 * x[1] <= 1, "paint": x[0] + 4 * x[1] <= 5}
    answer = exact(cp.Problem(cp.Maximize(x[0] + x[1]), list(limits.values())), limits)
    assert list(answer.x[x]) == [Fraction(35, 11), Fraction(5, 11)]
    assert (answer.multipliers["wood"], answer.multipliers[limits["paint"]]) == (
        Fraction(30, 11),
        Fraction(2, 11),
    )
    assert (answer.objective, list(answer.multipliers["x >= 0"])) == (Fraction(40, 11), [0, 0])
    assert "[35/11, 5/11]" in str(pickle.loads(pickle.dumps(answer)))


def test_a_lasso_in_fractions():
    w = cp.Variable(3)
    answer = exact(cp.Problem(cp.Minimize(cp.norm(w - np.array([2, 0.3, -1])) ** 2 / 2 + cp.norm1(w) / 3)))
    assert list(answer.x[w]) == [Fraction(5, 3), 0, Fraction(-2, 3)]


def test_an_optimal_point_is_kept_and_parameters_are_those_that_were_judged():
    x = cp.Variable(2)
    total = cp.Parameter(value=1.0)
    report = dfm.kkt(cp.Problem(cp.Maximize(cp.sum(x)), [cp.sum(x) <= total, x >= 0]), at={x: [1 / 3, 2 / 3]})
    total.value = 2.0
    assert list(report.exact().x[x]) == [Fraction(1, 3), Fraction(2, 3)]


@pytest.mark.parametrize("name", ATOMS)
def test_each_atom_is_read_as_cvxpy_solves_it(name):
    space = Space()
    problem = space.problem(ATOMS[name](space), constrained=False)
    bracket = dfm.prove(problem).bracket
    problem.solve(solver="CLARABEL")
    assert bracket == pytest.approx((problem.solution.opt_val,) * 2, rel=1e-6, abs=1e-6)


def by_vertices(A, b, c):
    """The least c'x over A x <= b in the plane, or None if it is empty. The rows must bound it."""
    values = []
    for (p, u), (q, v) in itertools.combinations(zip(A.tolist(), b.tolist(), strict=True), 2):
        if determinant := p[0] * q[1] - p[1] * q[0]:
            x = np.array(
                [Fraction(u * q[1] - v * p[1], determinant), Fraction(p[0] * v - q[0] * u, determinant)]
            )
            values += [c @ x] if (A @ x <= b).all() else []
    return min(values, default=None)


@settings(max_examples=25)
@given(seed=st.integers(0, 9999), guided=st.booleans())
def test_degenerate_lps_against_their_vertices(seed, guided):
    rng = np.random.default_rng(seed)
    A = np.vstack([rng.integers(-2, 3, (5, 2)), np.eye(2, dtype=int), -np.eye(2, dtype=int)])
    b = np.r_[rng.integers(-1, 3, 5), [3] * 4]
    c = rng.integers(-2, 3, 2)
    x = cp.Variable(2)
    with pytest.MonkeyPatch.context() as patch:
        if not guided:  # the pivots alone must find the way
            patch.setattr(pivoting.Guess, "ranked", lambda _: ([], rng.permutation(9).tolist()))
        proof = dfm.prove(cp.Problem(cp.Minimize(c @ x), [A @ x <= b]))
    if (optimum := by_vertices(A, b, c)) is None:
        assert proof.bracket[1] == np.inf
        assert "no point meets" in proof.notes[0]
    else:
        assert proof.bracket[0] <= optimum <= proof.bracket[1] <= np.nextafter(proof.bracket[0], np.inf)


def test_a_problem_that_is_unbounded_by_a_hair():
    x = cp.Variable(2)
    x.value = np.array([0.5, 0.5])
    proof = dfm.prove(cp.Problem(cp.Minimize(cp.sum(x)), [x[0] + (1 + 1e-15) * x[1] >= 1]))
    assert proof.bracket[0] == -np.inf
    assert proof.bracket[1] <= 1
    assert "without end" in proof.notes[0]


def test_the_data_are_combined_without_rounding():
    x = cp.Variable()
    # 0.1 * 3 rounds to the second factor, so in floats the objective is zero and the problem is bounded.
    assert dfm.prove(cp.Problem(cp.Minimize(0.1 * (3 * x) - (0.1 * 3) * x))).bracket[0] == -np.inf
    assert dfm.prove(cp.Problem(cp.Minimize((x + 1e17 + 1) - 1e17), [x >= 0])).bracket == (1, 1)


def test_a_maximum_far_from_the_origin_with_sparse_data_and_missing_bounds():
    s = cp.Variable(2, bounds=[1.7e12, np.array([np.inf, 2e12])])
    rows = [sparse.csr_array([[-1.0, 1]]) @ s >= 60, s <= np.inf]
    assert dfm.prove(cp.Problem(cp.Maximize(s[0] - s[1]), rows)).bracket == (-60, -60)


def test_convexity_is_proved_or_taken_on_trust():
    x = cp.Variable(2)

    def proof(P):
        return dfm.prove(cp.Problem(cp.Minimize(cp.quad_form(x, P)), [x >= 1, x <= 2]))

    assert (proof(np.ones((2, 2))).bracket, proof(np.ones((2, 2))).notes) == ((4, 4), ())
    nearly = np.array([[1, 1], [1, 1 - 1e-15]])
    assert proof(nearly).bracket[0] == -np.inf
    assert proof(cp.psd_wrap(nearly)).bracket == pytest.approx((4, 4))
    assert "on your word" in proof(cp.psd_wrap(nearly)).notes[0]
    assert proof(cp.psd_wrap(np.diag([1.0, -1]))).bracket[0] == -np.inf


def test_past_the_limit_the_residual_is_charged_to_bounds(monkeypatch):
    monkeypatch.setattr(proving, "MOST_UNKNOWNS", 2)
    w = cp.Variable(3)
    problem = cp.Problem(cp.Minimize([0.3, 0.7, 0.9] @ w), [w >= 0, cp.sum(w) == 1])
    assert 0.3 - 1e-9 < dfm.prove(problem).bracket[0] <= 0.3
    with pytest.raises(dfm.TooLargeError, match="prove"):
        exact(problem)


@pytest.mark.parametrize("name", PROGRAMS)
def test_published_optima(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from kkt_programs import program

    problem, optimum = program(data_file(f"programs/{name}.npz"))
    assert dfm.prove(problem).bracket == pytest.approx((optimum, optimum), rel=1e-7)


def test_refusals():
    x = cp.Variable(2)
    cases = {
        "neither piecewise linear": cp.Problem(cp.Minimize(cp.norm(x))),
        "is a cone": cp.Problem(cp.Minimize(x[0]), [cp.SOC(cp.Constant(1), x)]),
        "holds a square": cp.Problem(cp.Minimize(x[0]), [cp.sum_squares(x) <= 1]),
        "without end": cp.Problem(cp.Minimize(x[0])),
        "no point meets": cp.Problem(cp.Minimize(0), [x == 1, x == 2]),
    }
    for message, problem in cases.items():
        with pytest.raises(dfm.InputError, match=message):
            exact(problem)
    with pytest.raises(dfm.InputError, match="kernel problem"):
        dfm.prove(cases["without end"], alpha=[1])
