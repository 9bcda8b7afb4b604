"""Solvers' answers to learning problems pass; spoilt ones do not."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualforms.optimality import kkt
from tests.optimality.problems import CONIC, QUADRATIC, hinge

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
