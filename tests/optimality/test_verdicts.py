"""Inputs on which a check of residuals is apt to pass a wrong answer, or to reject a right one."""

import cvxpy as cp
import numpy as np
import pytest

import dualforms as dfm
from tests.support import ROOT

PASSED = ("optimal", "inexact")
REJECTED = ("suboptimal", "infeasible")
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.mark.parametrize("start", [0, 1.7e9, 1.7e12])
@pytest.mark.parametrize(("gain", "row"), [(1, 1), (1e-7, 1e6), (1e7, 1e-6)])
def test_a_schedule_is_judged_alike_in_any_epoch_and_units(start, gain, row):
    s = cp.Variable(2)
    rows = [s[0] >= start, row * s[1] >= row * (s[0] + 64), s >= -5]
    problem = cp.Problem(cp.Minimize(gain * (s[1] - s[0] + 1e9)), rows)
    given = {rows[0]: 0, rows[1]: gain / row, rows[2]: 0}
    for wait, verdict in {0: "infeasible", 63: "infeasible", 64: "optimal", 65: "suboptimal"}.items():
        assert dfm.kkt(problem, at={s: [start, start + wait]}, multipliers=given).verdict == verdict


@pytest.mark.parametrize(("origin", "apart"), [(1e6, 1), (0, 1e-5), (-1e11, 0.5)])
def test_no_point_of_an_infeasible_problem_passes(origin, apart):
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= origin + apart, x <= origin])
    assert dfm.kkt(problem, at={x: origin}).verdict == "infeasible"


@pytest.mark.parametrize("M", [1e4, 1e8])
def test_a_tiny_violation_that_buys_the_whole_objective(M):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[1]), [x[1] <= M * x[0], x[0] <= 0, x[1] <= 1])
    report = dfm.kkt(problem, at={x: [1 / M, 1]})
    assert report.verdict == "infeasible"
    assert report.bracket[0] == -np.inf
    assert report.bracket[1] >= 0


@pytest.mark.parametrize(("size", "origin"), [(1e-4, 0), (1e-4, 50), (1e-7, 0)])
def test_a_tiny_problem_is_judged_by_its_own_size(size, origin):
    v = cp.Variable(2)
    x = v - origin
    cover = cp.Problem(cp.Minimize(x @ [1, 2]), [cp.sum(x) >= size, x >= 0])
    ball = cp.Problem(cp.Minimize(x @ [3, 4]), [cp.norm(x) <= 5 * size])
    nearest = cp.Problem(cp.Minimize(cp.sum_squares(x - size)), [cp.sum(x) == 0])

    def verdict(problem, point):
        return dfm.kkt(problem, at={v: origin + size * np.array(point)}).verdict

    plain = size > 1e-5
    assert verdict(cover, [0, 1]) == ("suboptimal" if plain else "undecided")
    assert verdict(cover, [0.3, 0]) == ("infeasible" if plain else "undecided")
    assert verdict(ball, [0, 0]) not in PASSED
    assert verdict(nearest, [1, -1]) not in PASSED
    assert verdict(cover, [1, 0]) == verdict(ball, [-3, -4]) == verdict(nearest, [0, 0]) == "optimal"


def test_a_nearby_bound_makes_no_alarm_of_a_flat_minimum():
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum(x**4)), [x >= -1e-4])
    assert dfm.kkt(problem, at={x: 4e-3}).verdict in PASSED


def test_a_budget_over_thousands_of_entries_gets_a_global_bound():
    w = cp.Variable(3000)
    problem = cp.Problem(cp.Minimize(np.linspace(1, 2, 3000) @ w), [cp.sum(w) >= 1, w >= 0])
    report = dfm.kkt(problem, at={w: 1 / 3000})
    assert (report.verdict, report.bound) == ("suboptimal", "global")
    assert report.bracket == pytest.approx((1, 1.5))


def test_a_far_bound_excuses_no_violation():
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 1, x <= 1e12])
    assert dfm.kkt(problem, at={x: 0.99}).verdict == "infeasible"


@pytest.mark.parametrize(
    ("lost", "verdict"), [(0.2, "suboptimal"), (0.02, "suboptimal"), (-0.2, "infeasible")]
)
def test_small_errors_in_many_entries_add_up(lost, verdict):
    w = cp.Variable(2000)
    returns = np.r_[1, np.linspace(0, 0.5, 1999)]
    rows = [w >= 0, cp.sum(w) == 1]
    point = np.r_[1 - lost, np.full(1999, lost / 1999)]
    problem = cp.Problem(cp.Maximize(returns @ w), rows)
    report = dfm.kkt(problem, at={w: point}, multipliers={rows[0]: 1 - returns, rows[1]: 1})
    assert report.verdict == verdict
    assert report.bracket[0] <= 1 <= report.bracket[1]


@pytest.mark.parametrize("cost", [cp.sum_squares, cp.norm, lambda w: -cp.sum(cp.entr(w))])
def test_tiny_weights_that_are_all_half_wrong(cost):
    w = cp.Variable(1000)
    problem = cp.Problem(cp.Minimize(cost(w)), [cp.sum(w) == 1])
    assert dfm.kkt(problem, at={w: 1e-3}).verdict == "optimal"
    assert dfm.kkt(problem, at={w: np.repeat([0.5e-3, 1.5e-3], 500)}).verdict == "suboptimal"


@pytest.mark.parametrize("cost", [cp.sum_squares, cp.norm])
def test_a_point_far_along_a_flat_valley(cost):
    t = np.linspace(0, 1, 40)
    A = np.vander(t, 10)
    b = np.sin(12 * t) + 0.01 * np.random.default_rng(0).normal(size=40)
    x = cp.Variable(10)
    problem = cp.Problem(cp.Minimize(cost(A @ x - b)))
    best = dfm.kkt(problem, at={x: np.linalg.lstsq(A, b)[0]})
    truncated = dfm.kkt(problem, at={x: np.linalg.lstsq(A, b, rcond=1e-5)[0]})
    assert best.verdict in PASSED
    assert truncated.verdict == "suboptimal"
    assert truncated.bracket[0] <= best.objective < truncated.objective / 2


def test_a_flat_valley_in_normal_equations():
    t = np.linspace(0, 1, 40)
    A = np.vander(t, 12)
    b = np.sin(12 * t)
    x = cp.Variable(12)
    problem = cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(A.T @ A)) - 2 * (A.T @ b) @ x))
    assert dfm.kkt(problem, at={x: np.linalg.lstsq(A, b, rcond=1e-6)[0]}).verdict not in PASSED


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("cost", [lambda z: z**4, lambda z: cp.abs(z) ** 3, lambda z: cp.pos(z) ** 2])
def test_a_solvers_answer_at_a_flat_minimum_passes(solver, cost):
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum(cost(x - 3))))
    problem.solve(solver=solver)
    assert dfm.kkt(problem).verdict in PASSED
    assert dfm.kkt(problem, at={x: 3.5}).verdict == "suboptimal"


def test_an_infimum_that_is_not_attained_raises_no_alarm():
    w = cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.sum(cp.logistic(-w * np.array([1, 2])))))
    report = dfm.kkt(problem, at={w: 20})
    assert report.verdict == "undecided"
    assert "may have no minimum" in report.findings[0]
    assert dfm.kkt(problem, at={w: 1}).verdict == "suboptimal"


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize(
    "rows", [lambda x: [cp.sum_squares(x) <= 0], lambda x: [cp.norm(x - 1) <= 2**0.5, cp.sum(x) <= 0]]
)
def test_a_solvers_answer_on_a_single_feasible_point_passes(solver, rows):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(x[0]), rows(x))
    problem.solve(solver=solver)
    assert dfm.kkt(problem).verdict in PASSED
    assert dfm.kkt(problem, at={x: [-0.5, 0.5]}).verdict == "infeasible"


def test_multipliers_from_a_geometric_solve_are_converted():
    a = cp.Variable(pos=True)
    b = cp.Variable(pos=True)
    problem = cp.Problem(cp.Minimize(a + 2 * b), [a >= 2, b >= 3])
    problem.solve(gp=True, solver="CLARABEL")
    report = dfm.kkt(problem)
    assert report.verdict in PASSED
    assert [c.multiplier for c in report.constraints.values()] == pytest.approx([1, 2], rel=1e-3)
    assert "gp=True" in str(report)
    problem.constraints[0].dual_variables[0].value = 0.5
    assert dfm.kkt(problem).verdict == "suboptimal"


def test_an_unbounded_problem_has_no_bound():
    x = cp.Variable(2, name="x")
    report = dfm.kkt(cp.Problem(cp.Minimize(cp.sum(x)), [x[0] + 1.001 * x[1] >= 1]), at={x: [1, 0]})
    assert report.verdict not in PASSED
    assert (report.bound, report.bracket[0]) == ("none", -np.inf)
    assert "a residual is left in x" in str(report)


@pytest.mark.parametrize("seed", range(6))
def test_a_slice_of_the_study(seed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from kkt_study import trial

    outcomes = trial(seed)
    assert (outcomes[0].truth, outcomes[0].verdict) == ("right", "optimal")
    assert not [outcome for outcome in outcomes if outcome.failure]
