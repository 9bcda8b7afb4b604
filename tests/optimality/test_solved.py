"""Solvers' answers to learning problems pass; spoilt ones do not."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualforms.convex.optimality import kkt
from tests.optimality.problems import CONIC, QUADRATIC, data, hinge

ALL = QUADRATIC | CONIC
CASES = [(name, solver) for name in ALL for solver in ("CLARABEL", "ECOS")] + [
    (name, "OSQP") for name in QUADRATIC
]


@pytest.mark.parametrize(("name", "solver"), CASES)
def test_solved_problems_pass_until_disturbed(name, solver):
    if solver not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")
    problem = ALL[name](1, 60)
    problem.solve(solver=solver)
    variable = problem.variables()[0]
    value = variable.value.copy()
    assert kkt(problem).verdict in ("optimal", "inexact")
    assert np.array_equal(variable.value, value)
    value.flat[1] += 0.1
    variable.save_value(value)
    assert kkt(problem).verdict in ("suboptimal", "infeasible")


@given(seed=st.integers(0, 999), C=st.sampled_from([1e-2, 1, 1e4]), digits=st.integers(1, 9))
def test_optimal_means_that_the_objective_is_the_least(seed, C, digits):
    problem = hinge(seed, 30, C)
    least = problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    w = problem.var_dict["w"]
    w.value = w.value * (1 + 10.0**-digits * np.random.default_rng(seed).normal(size=5))
    verdict, excess = kkt(problem).verdict, problem.objective.value / least - 1
    assert verdict != "optimal" or excess < 1e-5
    assert verdict in ("optimal", "inexact") or excess > 1e-8


@pytest.mark.parametrize("scale", [1, 1e3, 1e5])
@pytest.mark.parametrize("factor", [0, 0.5, 1.05, 3])
def test_a_tiny_dual_answer_is_not_mistaken_for_zero(scale, factor):
    a = cp.Variable(2)  # the points -scale and +scale, both on the margin
    rows = [a >= 0, a <= 1, a[0] == a[1]]
    problem = cp.Problem(cp.Maximize(cp.sum(a) - cp.square(scale * cp.sum(a)) / 2), rows)
    for row in rows:
        row.dual_variables[0].save_value(np.zeros(row.shape))
    a.value = np.full(2, 0.5 / scale**2)
    assert kkt(problem).verdict == "optimal"
    a.value = factor * a.value
    assert kkt(problem).verdict in ("suboptimal", "infeasible")


@pytest.mark.parametrize("units", [1, [1000, 1, 1, 1, 1]])
def test_a_nudged_hinge_weight_is_rejected_beside_a_larger_feature(units):
    X, y, _ = data(0, 60)
    w, b = cp.Variable(5), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(y, (X * units) @ w + b)))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))
    problem.solve(solver="CLARABEL")
    assert kkt(problem).verdict in ("optimal", "inexact")
    w.value = w.value + 0.05 * np.eye(5)[1]
    assert kkt(problem).verdict == "suboptimal"


def test_a_near_fit_is_not_an_exact_one():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(1e12 * cp.square(x[0] - x[1]) + cp.square(cp.sum(x) - 2000)))
    x.value = [1000, 1000]
    assert kkt(problem).verdict == "optimal"
    x.value = [1000.5, 1000.5]
    assert kkt(problem).verdict != "optimal"
