"""The certificate where b = 0 is infeasible or a width is free: its bounds hold, and no fault passes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from dualforms.post.candidate import Candidate
from dualforms.post.certify import certify
from dualforms.solving import solve_quietly
from tests.family.cases import METHODS, data, problem, state

FLOATING = METHODS[1:]


def answer(solution):
    found = solution._found
    return Candidate(solution._candidate.b, found.w, found.w0, width=found.placement.width)


@pytest.mark.parametrize("method", FLOATING)
@settings(max_examples=15)
@given(seed=st.integers(0, 10_000), rbf=st.booleans(), size=st.sampled_from([1e-12, 1e-6, 1e-3, 1, 1e3]))
def test_the_bracket_of_any_point_holds_the_optimum(method, seed, rbf, size):
    stated = problem(method, seed % 3, rbf, nu=0.55)
    best = dfm.solve(stated)
    rng = np.random.default_rng(seed)
    right = answer(best)

    def moved(value):
        return value + size * rng.normal(size=np.shape(value)) * rng.integers(2)

    candidate = Candidate(
        moved(right.b), moved(right.w), float(moved(right.w0)), width=float(moved(right.width))
    )
    certificate = certify(stated, candidate)
    assert certificate.dual <= best.certificate.primal
    assert certificate.primal >= best.certificate.dual
    if certificate.verdict == "optimal":
        assert certificate.rows.f == pytest.approx(best.certificate.rows.f, abs=1e-4)


@pytest.mark.parametrize("method", FLOATING)
@pytest.mark.parametrize("factor", [0.99, 1.01])
def test_the_optimum_of_another_nu_does_not_pass(method, factor):
    other = dfm.solve(problem(method, nu=0.45 * factor))
    assert certify(problem(method, nu=0.45), answer(other)).verdict in ("suboptimal", "infeasible")


@pytest.mark.parametrize(
    ("method", "factor", "broken"),
    [
        ("nu_svm", 0.9, "nu bound"),
        ("nu_svm", 1.1, "nu slackness"),
        ("nu_svr", 1.1, "nu bound"),
        ("nu_svr", 0.9, "nu slackness"),
        ("one_class", 0.9, "dual equality"),
        ("svdd", 0.9, "dual equality"),
    ],
)
def test_each_sum_has_a_condition_of_its_own(method, factor, broken):
    stated = problem(method)
    right = answer(dfm.solve(stated))
    assert certify(stated, right).verdict == "optimal"
    assert not certify(stated, replace(right, b=factor * right.b)).condition(broken).holds


@pytest.mark.parametrize("method", ["nu_svm", "nu_svr"])
def test_a_wrong_width_fails_and_a_negative_one_is_infeasible(method):
    stated = problem(method)
    right = answer(dfm.solve(stated))
    assert certify(stated, replace(right, width=1.1 * right.width)).verdict == "suboptimal"
    assert certify(stated, replace(right, width=-right.width)).verdict == "infeasible"
    assert certify(stated, replace(right, width=None)).verdict == "optimal"


@pytest.mark.parametrize("method", ["nu_svm", "one_class", "svdd"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_no_verdict_depends_on_the_units_of_x(method, scale):
    X, z, y = data(1)
    plain = dfm.solve(state(method, X, z, y))
    stated = state(method, scale * X, z, y)
    solution = dfm.solve(stated)
    assert solution.verdict == "optimal"
    assert solution.objective / scale**2 == pytest.approx(plain.objective, rel=1e-9)
    swapped = np.roll(solution._candidate.b, 1) if method != "nu_svm" else 0.4 / 24 * y
    assert certify(stated, Candidate(swapped)).verdict == "suboptimal"


def test_a_small_gap_does_not_pass_a_wrong_model_under_a_wide_kernel():
    # K is all but constant, so every feasible point is within 1e-6 of the optimum.
    X = data(2)[0]
    stated = dfm.one_class(X, kernels.RBF(1e-8), nu=0.4)
    even = certify(stated, Candidate(np.full(len(X), 1 / len(X))))
    assert even.relative_gap < 1e-6
    assert even.verdict != "optimal"
    assert dfm.solve(stated).verdict == "optimal"


def test_zero_is_not_passed_for_a_short_w():
    stated = dfm.nu_svm([[-1], [0], [1e-6], [1]], [0, 0, 1, 1], nu=0.4)
    best = dfm.solve(stated)
    assert (best.verdict, best.w[0]) == ("optimal", pytest.approx(2e-7))
    assert certify(stated, Candidate(best._candidate.b, np.zeros(1), 0.0, width=0.0)).verdict != "optimal"


@pytest.mark.parametrize("C", [0.3, np.inf])
def test_a_ball_through_every_row_is_certified_under_a_narrow_kernel(C):
    # K is the identity, so that f is constant and only its rounding could hide the model.
    solution = dfm.solve(dfm.svdd(data(0, 7)[0], kernels.RBF(1e4), C))
    assert solution.verdict == "optimal"
    assert solution.radius**2 == pytest.approx(6 / 7)


@pytest.mark.parametrize(("n", "gamma"), [(8, 1), (60, 8)])
def test_a_closed_tube_loses_no_digits_to_its_spare_budget(n, gamma):
    X, z, _ = data(0, n)
    solution = dfm.solve(dfm.nu_svr(X, z, kernels.RBF(gamma), C=1e8, nu=0.9), "smo")
    assert (solution.verdict, solution.epsilon) == ("optimal", 0)
    assert solution.decision_function(X) == pytest.approx(z, abs=1e-12)


@pytest.mark.parametrize("method", ["nu_svm", "one_class", "svdd"])
def test_a_form_that_runs_out_of_time_still_gives_a_feasible_answer(method):
    solution = solve_quietly(problem(method), "CLARABEL", max_time=1e-9)
    assert (solution.attempts[-1].settings, solution.attempts[-1].verdict) == ("from zero", "suboptimal")


def test_a_tiny_nu_does_not_charge_the_tubes_rounding_at_full_cost():
    # The objective is about C nu n epsilon, far below C times the last digit of a target.
    solution = dfm.solve(dfm.nu_svr([[0], [1], [2], [3]], [0, 1e5, 3, 2], C=1e4, nu=1e-11), "smo")
    assert (solution.verdict, solution.epsilon) == ("optimal", pytest.approx(5e4))


def test_the_last_digit_of_a_wide_tube_is_rounding():
    # A heavy contradictory pair sets the tube, and leaves f constant at a value far smaller than epsilon.
    X = [[0], [1], [2], [1], [1]]
    stated = dfm.nu_svr(X, [0, 0.2, 0.1, 458.3, -458.1], nu=0.3, sample_weight=[1, 1, 1, 50, 50])
    solution = dfm.solve(stated, "smo")
    assert (solution.verdict, solution.epsilon) == ("optimal", pytest.approx(458.2))


def test_no_model_is_certified_where_every_support_vector_is_at_the_centre():
    X = [[1], [3], [2], [2]]
    stated = dfm.nu_svm(X, [0, 1, 0, 1], kernels.Polynomial(2, 0.3), nu=0.3, sample_weight=[1, 1, 50, 50])
    assert certify(stated, Candidate(np.array([0, 0, -0.15, 0.15]))).verdict == "optimal"
