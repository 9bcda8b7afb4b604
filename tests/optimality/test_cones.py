"""Every atom, cone and attribute is judged: a solver's answer passes, and a disturbed one does not."""

import inspect

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.tests import solver_test_helpers

import dualforms as dfm
from tests.convex.atoms import IMPLICIT, NONLINEAR, Space
from tests.convex.test_coverage import ATTRIBUTES, CONES, near

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore:Reading from a sparse", "ignore::DeprecationWarning"
)
PASSED = ("optimal", "inexact")
ARGUMENTS = {"socp_3": [(0,), (1,)], "sdp_1": [("min",), ("max",)]}
# All of cvxpy's own test problems but the integer ones, and three that have no optimum.
SHIPPED = [
    pytest.param(build, arguments, id=f"{name}{list(arguments) or ''}")
    for name, build in inspect.getmembers(solver_test_helpers, inspect.isfunction)
    if not name.startswith("mi_") and name not in ("lp_3", "lp_4", "lp_6")
    for arguments in ARGUMENTS.get(name, [()])
]


def assert_judged(problem):
    problem.solve(solver="CLARABEL")
    optimum = problem.solution.opt_val
    rng = np.random.default_rng(0)
    solved = dfm.kkt(problem)
    values = {name: own.value for name, own in solved.variables.items()}
    moved = {
        name: x + 0.1 * np.abs(x).max(initial=1) * rng.normal(size=x.shape) for name, x in values.items()
    }
    disturbed = dfm.kkt(problem, at=moved)
    assert solved.verdict in PASSED
    assert disturbed.verdict in ("suboptimal", "infeasible")
    assert solved.bracket == pytest.approx((optimum, optimum), rel=1e-4, abs=1e-4)
    slack = 1e-5 * max(1, abs(optimum))
    assert disturbed.bracket[0] - slack <= optimum <= disturbed.bracket[1] + slack
    return solved


@pytest.mark.parametrize(("build", "arguments"), SHIPPED)
def test_cvxpys_own_problems(build, arguments):
    assert_judged(build(*arguments).prob)


@pytest.mark.parametrize("name", NONLINEAR)
def test_each_atom(name):
    """By turns in the objective and in a constraint."""
    space = Space()
    assert_judged(space.problem(NONLINEAR[name](space), constrained=len(name) % 2))


@pytest.mark.parametrize("name", IMPLICIT)
def test_atoms_with_hidden_constraints(name):
    space = Space()
    assert_judged(space.problem(IMPLICIT[name](space), constrained=False))


@pytest.mark.parametrize("name", CONES)
def test_each_cone_reports_cvxpys_multipliers(name):
    x = cp.Variable(3)
    M = cp.Variable((3, 3))
    cone = CONES[name](x, M)
    ours = assert_judged(cp.Problem(near(x, M), [cone])).constraints["constraint 0"].multiplier
    for own, theirs in zip(ours if isinstance(ours, list) else [ours], cone.dual_variables, strict=True):
        assert np.ravel(own) == pytest.approx(np.ravel(theirs.value), abs=1e-7)


@pytest.mark.parametrize("attributes", ATTRIBUTES, ids=lambda attributes: " ".join(attributes))
def test_each_attribute(attributes):
    assert_judged(cp.Problem(near(cp.Variable(**{"shape": (3, 3)} | attributes))))


def test_cvar_at_its_kink():
    w = cp.Variable(2)
    losses = np.array([[3.0, -1], [-1, 3], [2, 0], [-2, -2]]) @ w
    assert_judged(cp.Problem(cp.Minimize(cp.cvar(losses, 0.5)), [w >= 0, cp.sum(w) == 1]))


def test_a_broken_cone_is_infeasible_whatever_else_is_unknown():
    x = cp.Variable(2)
    saddle = cp.quad_form(x, cp.psd_wrap(np.diag([1.0, -1])))
    problem = cp.Problem(cp.Minimize(saddle), [cp.SOC(cp.Constant(1), x)])
    assert dfm.kkt(problem, at={x: [0, 0]}).verdict == "undecided"
    assert dfm.kkt(problem, at={x: [3, 4]}).constraints["constraint 0"].residual == pytest.approx(4)
    assert dfm.kkt(problem, at={x: [3, 4]}).verdict == "infeasible"


def test_a_multiplier_outside_the_dual_cone():
    x = cp.Variable(2)
    ball = cp.SOC(cp.Constant(1), x)
    problem = cp.Problem(cp.Minimize(3 * x[0] + 4 * x[1]), [ball])
    point = {x: [-0.6, -0.8]}
    assert dfm.kkt(problem, at=point, multipliers={ball: [5, [3, 4]]}).verdict == "optimal"
    report = dfm.kkt(problem, at=point, multipliers={ball: [4, [3, 4]]})
    assert report.constraints["constraint 0"].sign == "suboptimal"
