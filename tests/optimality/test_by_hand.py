"""Problems solved on paper. No solver runs here unless its sign convention is the subject."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from dualforms.convex.optimality import kkt
from dualforms.errors import InputError

REJECTED = ("suboptimal", "infeasible")


def at(objective, values, multipliers=()):
    for variable, value in values:
        variable.save_value(np.array(value, dtype=float))
    for constraint, value in multipliers:
        constraint.dual_variables[0].save_value(np.array(value, dtype=float))
    return cp.Problem(objective, [c for c, _ in multipliers])


def lp(v, gain=1.0, row=1.0):
    x = cp.Variable(2, name="x")
    rows = [x[0] <= 4, row * 2 * x[1] <= row * 12, np.array([3, 2]) @ x <= 18, x >= 0]
    multipliers = [gain * v[2], gain * v[3] / row, gain * v[4], gain * v[5:]]
    return at(
        cp.Maximize(gain * np.array([3, 5]) @ x), [(x, v[:2])], list(zip(rows, multipliers, strict=True))
    )


def qp(v, gain=1.0, row=1.0):
    x = cp.Variable(3, name="x")
    rows = [
        (row * cp.sum(x) == row * 3, gain * v[3] / row),
        (x[0] >= 2, gain * v[4]),
        (x[1] <= 5, gain * v[5]),
    ]
    return at(cp.Minimize(gain * cp.quad_form(x, np.eye(3))), [(x, v[:3])], rows)


SOLVED = [(lp, np.array([2, 6, 0, 1.5, 1, 0, 0])), (qp, np.array([2, 0.5, 0.5, -1, 3, 0]))]
UNITS = st.integers(-9, 9).map(lambda k: 10.0**k)


@pytest.mark.parametrize(("build", "answer"), SOLVED)
@given(gain=UNITS, row=UNITS, entry=st.integers(0, 6), step=st.sampled_from([-1, -0.1, 0.1, 1]))
def test_passes_in_any_units_and_fails_once_disturbed(build, answer, gain, row, entry, step):
    nudge = step * (np.arange(answer.size) == entry % answer.size)
    assert kkt(build(answer, gain, row)).verdict == "optimal"
    assert kkt(build(answer + nudge, gain, row)).verdict in REJECTED
    assert kkt(build(answer + 1e-3 * nudge, gain, row)).verdict != "optimal"


def test_records_hold_the_numbers_on_paper():
    problem = lp(np.array([2, 6, 0.5, 1.5, 1, 0, -1]))
    problem.constraints[1].set_label("paint")
    report = kkt(problem, {"wood": problem.constraints[0]})
    assert list(report.constraints) == ["wood", "paint", "constraint 2", "constraint 3"]
    wood, paint, _, signs = report.constraints.values()
    assert (wood.value, wood.residual, wood.complementarity, wood.active) == (-2, 0, -1, False)
    assert (wood.feasibility, wood.sign, wood.slackness) == ("optimal", "optimal", "suboptimal")
    assert (paint.active, paint.verdict, signs.sign) == (True, "optimal", "suboptimal")
    assert report.variables["x"].residual == pytest.approx([0.5, 1])
    assert report.objective == 36
    assert "constraint 3[1] has the negative multiplier -1" in str(report)
    assert "L = -objective" in str(report)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_tol_separates_optimal_from_inexact():
    problem = qp(np.array([2, 0.5, 0.5, -1, 3.0001, 0]))
    assert (kkt(problem).verdict, kkt(problem, tol=1e-3).verdict) == ("inexact", "optimal")


@pytest.mark.filterwarnings("ignore:(?s).*NonPos")
@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "SCS"])
@pytest.mark.parametrize("sense", [cp.Minimize, lambda f: cp.Maximize(-f)])
def test_every_way_to_write_a_constraint(solver, sense):
    X, B = cp.Variable((2, 3)), np.array([[1.0, 2, -3], [-4, 5, 6]])
    ways = [X == B, cp.Constant(B) == X, X <= B, X >= B, cp.NonNeg(X - B), cp.NonPos(X - B), cp.Zero(X - B)]
    for constraint in [*ways, B[0] <= X]:
        problem = cp.Problem(sense(cp.sum_squares(X)), [constraint])
        problem.solve(solver=solver)
        assert kkt(problem, tol=1e-4).verdict == "optimal"
        constraint.dual_variables[0].save_value(-constraint.dual_value)
        assert kkt(problem).verdict == "suboptimal"


def test_matrix_entries_are_named_in_their_own_places():
    X = cp.Variable((2, 3), name="X")
    report = kkt(at(cp.Minimize(cp.sum_squares(X)), [(X, [[0, 0, 7], [0, 0, 0]])]))
    assert report.variables["X"].residual.tolist() == [[0, 0, 14], [0, 0, 0]]
    assert "X[0, 2]" in report.findings[0]


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    X, v = cp.Variable((3, 2), name="X"), cp.Variable(3, name="v")
    A, S = rng.normal(size=(3, 3)), sparse.csr_array(np.diag([1.0, 2, 3]))
    affine = [
        S @ v,
        v @ A,
        A @ X,
        X.T @ A,
        X / [2, 3],
        cp.cumsum(X, axis=1),
        X + v[:, None],
        X[[0, 2], [1, 0]],
    ]
    affine += [
        cp.hstack([v, X[:, 0], 1.0]),
        cp.diag(v),
        cp.reshape(X, (2, 3), order="C"),
        cp.kron(A, X),
        v @ S,
    ]
    affine += [cp.multiply(S, cp.diag(v)), cp.trace(A[:2] @ X), cp.mean(X, axis=0), cp.convolve([1, 2], v)]
    f = sum(cp.sum_squares(e - rng.normal(size=e.shape)) for e in affine)
    f += cp.quad_form(v, S) + cp.sum(cp.kl_div(v, X[:, 0])) + cp.quad_over_lin(X, v[0]) - cp.geo_mean(v)
    f += cp.sum(cp.inv_pos(v)) - cp.sum(cp.log1p(X)) + cp.exp(cp.norm(v)) + cp.sum(cp.maximum(X, v[0], 1.5))
    f += (
        cp.sum_squares(X, axis=0) @ [1, 2]
        + cp.log_sum_exp(X, axis=0) @ [1, 2]
        - cp.min(X, axis=1) @ [1, 2, 3]
    )
    problem = at(cp.Minimize(f), [(X, [[0.5, 2], [3, 1], [2.5, 4]]), (v, [1.25, 2, 0.7])])
    report = kkt(problem)
    for variable in (X, v):
        start, step = variable.value, rng.normal(size=variable.shape)
        ends = []
        for h in (1e-6, -1e-6, 0):
            variable.value = start + h * step
            ends.append(f.value)
        slope = (report.variables[variable.name()].residual * step).sum()
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    ("kink", "pull"),
    [
        (cp.norm1, [1, -1]),
        (cp.norm2, [0.6, 0.8]),
        (cp.norm_inf, [0.3, -0.7]),
        (lambda x: cp.sum(cp.pos(x)), [1, 0.2]),
        (lambda x: cp.norm2(cp.pos(x)), [0.6, 0.8]),
        (lambda x: -cp.min(cp.hstack([x, 0])), [-0.5, -0.5]),
        (lambda x: cp.pnorm(x, 3), [0.5 ** (2 / 3)] * 2),
    ],
)
@pytest.mark.parametrize("noise", [0, 1e-10])
def test_the_subdifferential_ends_where_it_should(kink, pull, noise):
    x = cp.Variable(2)
    for share, verdict in [(0.5, "optimal"), (0.999, "optimal"), (1.05, "suboptimal")]:
        objective = cp.Minimize(kink(x - 1) - share * np.array(pull) @ (x - 1))
        assert kkt(at(objective, [(x, [1 + noise, 1 - 2 * noise])])).verdict == verdict


def test_being_near_a_kink_is_not_being_on_it():
    x = cp.Variable()
    assert kkt(at(cp.Minimize(cp.abs(x - 1) + x / 2), [(x, 1.01)])).verdict == "suboptimal"


@pytest.mark.parametrize("edge", [0, -1e-12, 1e-12, 1e-30])
def test_entropy_at_the_edge(edge):
    p = cp.Variable(2)
    for price, verdict in [(60, "optimal"), (1, "suboptimal")]:  # the optimum is exp(-1 - price)
        objective = cp.Maximize(cp.sum(cp.entr(p)) - price * p[1])
        assert kkt(at(objective, [(p, [np.exp(-1), edge])])).verdict == verdict


def test_domains_and_attributes_are_constraints_too():
    p, x = cp.Variable(), cp.Variable(2, nonneg=True, name="x")
    assert kkt(at(cp.Maximize(cp.entr(p)), [(p, -0.1)])).verdict == "infeasible"
    assert kkt(at(cp.Maximize(cp.log(p) - p), [(p, 0)])).verdict == "undecided"
    objective = cp.Minimize(cp.sum_squares(x - [1, -1]))
    for value, verdict in [([1, 0], "optimal"), ([0, 0], "suboptimal"), ([1, -1], "infeasible")]:
        report = kkt(at(objective, [(x, value)]))
        assert report.verdict == verdict
        assert "nonneg of x" in report.unjudged[0]


def test_multipliers_that_cancel_hide_nothing():
    x = cp.Variable(2)
    rows = [(x[0] - x[1] <= 0, 1e10), (x[0] - x[1] >= 0, 1e10)]
    assert kkt(at(cp.Minimize(cp.sum_squares(x)), [(x, [1, 1])], rows)).verdict != "optimal"


def test_a_constant_or_a_far_bound_hides_nothing():
    x = cp.Variable()
    rows = [(x >= 1, 1), (x <= 1e12, 0), (x <= np.inf, 0)]
    assert kkt(at(cp.Minimize(x + 1e12), [(x, 1)], rows)).verdict == "optimal"
    assert kkt(at(cp.Minimize(x + 1e12), [(x, 2)], rows)).verdict == "suboptimal"


def test_parameters_are_read_now_and_the_status_never():
    x, target = cp.Variable(), cp.Parameter(value=2.0)
    problem = cp.Problem(cp.Minimize(cp.square(x - target)), [x <= 1])
    problem.solve()
    assert kkt(problem).verdict == "optimal"
    target.value = 3.0
    assert (problem.status, kkt(problem).verdict) == ("optimal", "suboptimal")


def test_answers_of_zero_and_problems_without_an_objective():
    x, y = cp.Variable(), cp.Variable()
    for f, rows in [
        (x, [x >= 0, x <= 5]),
        (x**2, [x >= -1]),
        (cp.abs(x), []),
        (0, [x + y == 1, x >= 0, y >= 0]),
    ]:
        problem = cp.Problem(cp.Minimize(f), rows)
        problem.solve(solver="CLARABEL")
        assert kkt(problem).verdict == "optimal"


def test_a_saddle_in_psd_wrap_is_not_optimal():
    x = cp.Variable(2)
    report = kkt(at(cp.Minimize(cp.quad_form(x, cp.psd_wrap(np.diag([1.0, -1])))), [(x, [0, 0])]))
    assert report.verdict == "undecided"
    assert "not semidefinite" in report.unjudged[0]


def test_long_reports_show_the_worst_and_names_stay_text():
    x = cp.Variable(30)
    problem = at(cp.Minimize(0), [(x, np.arange(30))], [(x[i] <= 28, 0) for i in range(30)])
    text = str(kkt(problem, {"last\x1b[2J": problem.constraints[-1]}))
    assert "last\\x1b[2J is violated by 1" in text
    assert "10 more" in text


def test_bad_input():
    x, bound = cp.Variable(name="x"), cp.Variable(name="t") >= 0
    infeasible = cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])
    infeasible.solve()
    cases = {
        "cvxpy.Problem": ("problem",),
        "'x' has no finite value.*infeasible": (infeasible,),
        "objective is not convex": (cp.Problem(cp.Maximize(x**2)),),
        "Constraint 0 is not convex": (cp.Problem(cp.Minimize(x), [x**2 == 1]),),
        "integer": (cp.Problem(cp.Minimize(cp.Variable(integer=True))),),
        "complex": (cp.Problem(cp.Minimize(cp.abs(cp.Variable(complex=True)))),),
        "Parameter": (cp.Problem(cp.Minimize(x + cp.Parameter())),),
        "not in problem.constraints": (infeasible, {"other": bound}),
        "same constraint": (infeasible, dict.fromkeys("ab", infeasible.constraints[0])),
        "must map": (infeasible, ["a", "b"]),
    }
    for message, args in cases.items():
        with pytest.raises(InputError, match=message):
            kkt(*args)
    with pytest.raises(InputError, match="tol"):
        kkt(infeasible, tol=0)


def test_ill_conditioning_does_not_pass_for_accuracy():
    x = cp.Variable(2)
    objective = cp.Minimize(1e12 * cp.square(x[0] - x[1]) + cp.sum_squares(x) - 2 * cp.sum(x))
    assert kkt(at(objective, [(x, [1, 1])])).verdict == "optimal"
    assert kkt(at(objective, [(x, [3, 3])])).verdict == "undecided"


def test_a_constraint_listed_twice():
    x = cp.Variable()
    for constraint in (x >= 2, x == 2):
        problem = cp.Problem(cp.Minimize(x), [constraint, constraint])
        problem.solve(solver="CLARABEL")
        report = kkt(problem)
        assert report.verdict == "optimal"
        assert "repeat of constraint 0" in report.unjudged[0]


def test_wrong_multipliers_fail_without_an_objective_too():
    x = cp.Variable()
    assert kkt(at(cp.Minimize(0), [(x, 1)], [(x >= 1, 1)])).verdict == "suboptimal"
