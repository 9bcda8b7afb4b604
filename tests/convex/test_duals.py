"""What a user of `dual`, `derive` and `compare` relies on, beyond the optimum."""

import copy
import json
import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import dualforms as dfm
from tests.convex.test_textbook import statement
from tests.convex.textbook import CASES, A, G, P, X, b, c, h, n, noise, targets

F = [np.outer(row, row) for row in X[:3]]


def vector(size, **attributes):
    return cp.Variable(size, name="x", **attributes)


def minimum_volume():
    E = cp.Variable((4, 4), PSD=True)
    return cp.Minimize(-cp.log_det(E)), [G[i] @ E @ G[i] <= 1 for i in range(9)], {"A": G}


x4, x8, x9, xn = map(vector, (4, 8, 9, n))
DESIGN = G.T @ cp.diag(x9) @ G
# Exercises whose duals are known by hand: the objective, the constraints, the names, and the dual.
EXERCISES = {
    "analytic centre": (
        (cp.Minimize(-cp.sum(cp.log(h - G @ x4))), [], {"A": G, "b": h}),
        "sum_i log(u_i) - b'u + 9 | A'u = 0",
    ),
    "Chebyshev fit": (
        (cp.Minimize(cp.norm(G @ x4 - h, "inf")), [], {"A": G, "b": h}),
        "b'u | A'u = 0 | ||u||_1 <= 1",
    ),
    "geometric program": (
        (cp.Minimize(cp.log_sum_exp(G @ x4 + h)), [], {"A": G, "b": h}),
        "b'u - sum_i u_i log(u_i) | A'u = 0 | sum(u) = 1 | u >= 0",
    ),
    "least ellipsoid": (minimum_volume(), "log det(A'diag(lambda) A) - sum(lambda) + 4 | lambda >= 0"),
    "E-optimal design": (
        (cp.Maximize(cp.lambda_min(DESIGN)), [x9 >= 0, cp.sum(x9) == 1], {"V": G}),
        "nu | diag(V U V') <= nu | U >> 0 | tr(U) = 1",
    ),
    "A-optimal design": (
        (cp.Minimize(cp.tr_inv(DESIGN)), [x9 >= 0, cp.sum(x9) == 1], {"V": G}),
        "-nu - tr(Z_(1:4,5:8) + Z_(5:8,1:4)) | Z_(5:8,5:8) = I | diag(V Z_(1:4,1:4) V') <= nu | Z >> 0",
    ),
    "matrix inequality": (
        (cp.Maximize(cp.sum(x4[:3])), [sum(x4[i] * F[i] for i in range(3)) << P], {"F": F, "G": P}),
        "tr(G Z) | tr(F_1 Z) = 1 | tr(F_2 Z) = 1 | tr(F_3 Z) = 1 | Z >> 0",
    ),
    "total variation": (
        (cp.Minimize(cp.sum_squares(xn - targets) / 2 + 0.3 * cp.tv(xn)), [], {"y": targets, "lam": 0.3}),
        "y'D'u - 1/2 ||D'u||^2 | ||u||_inf <= lam",
    ),
    "trend filter": (
        (cp.Minimize(cp.sum_squares(xn - targets) / 2 + cp.norm1(cp.diff(xn, 2))), [], {"y": targets}),
        "y'D'u - 1/2 ||D'u||^2 | ||u||_inf <= 1",
    ),
    "least cost for a utility": (
        (cp.Minimize(noise @ x8), [cp.sum(cp.sqrt(x8)) >= 3], {"p": noise}),
        "3 lambda - 1/4 sum_i lambda^2/p_i | lambda >= 0",
    ),
}


@pytest.mark.parametrize("name", EXERCISES)
def test_exercises_have_the_duals_worked_by_hand(name):
    (objective, constraints, names), expected = EXERCISES[name]
    problem = cp.Problem(objective, constraints)
    dual = dfm.dual(problem, names=names)
    assert statement(dual) == expected
    assert dual.solve().value == pytest.approx(problem.solve("CLARABEL"), rel=1e-5)


def test_a_small_problem_keeps_its_numbers_as_fractions():
    x = cp.Variable(2, nonneg=True)
    rows = np.array([[1, 1 / 3], [0.5, 2]])
    dual = dfm.dual(cp.Problem(cp.Maximize(np.array([2 / 7, 1]) @ x), [rows @ x <= [1.25, 3]]))
    assert statement(dual) == (
        "5/4 lambda_1 + 3 lambda_2 | lambda_1 + 1/2 lambda_2 >= 2/7 | 1/3 lambda_1 + 2 lambda_2 >= 1 "
        "| lambda_1 >= 0,  lambda_2 >= 0"
    )
    assert r"\tfrac{2}{7}" in dual.latex()


def test_the_users_problem_is_never_changed():
    problem, names = CASES["SVM", "plain"][0]()
    before = str(problem)
    dual = dfm.dual(problem, names=names)
    dual.solve()
    dual.check(dual.cvxpy, samples=2)
    dfm.derive(problem, names)
    dfm.compare(problem, "CLARABEL")
    assert (str(problem), problem.status) == (before, None)
    assert all(variable.value is None for variable in problem.variables())
    assert all(constraint.dual_value is None for constraint in problem.constraints)


def test_an_eliminated_multiplier_is_still_an_expression():
    x = vector(8)
    problem = cp.Problem(cp.Minimize(c @ x), [A @ x == b, x >= 0])
    dual = dfm.dual(problem, names={"signs": problem.constraints[1]})
    dual.variables["nu"].value = np.arange(5.0)
    assert dual.multipliers["signs"].value == pytest.approx(c + A.T @ np.arange(5.0))


def test_parameters_stay_live_even_at_zero():
    w = vector(4)
    weight = cp.Parameter(nonneg=True, name="gamma")
    data = cp.Parameter(n, name="y")
    problem = cp.Problem(cp.Minimize(cp.norm1(X @ w - data) + weight * cp.sum_squares(w)))
    dual = dfm.dual(problem)
    assert "1/(4 gamma)" in str(dual)
    with pytest.raises(dfm.InputError, match="has no value"):
        dual.solve()
    for weight.value, data.value in [(2, targets), (0.1, -targets[::-1]), (0, targets)]:
        assert dual.solve().value == pytest.approx(problem.solve("CLARABEL"), rel=1e-6)
    assert [variable.value for variable in dual.variables.values()] == [None], "left from an earlier value"


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_solved_dual_and_its_solution_can_be_copied(copied):
    w = vector(4)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w)), [fit := X[:3] @ w == targets[:3]])
    problem.solve("CLARABEL")
    dual = dfm.dual(problem, names={"X": X[:3], "fit": fit})
    result = dual.solve()
    assert copied(result).multipliers["fit"] == pytest.approx(fit.dual_value, rel=1e-5)
    assert copied(result).primal["x"] == pytest.approx(w.value, abs=1e-6)
    assert str(copied(dual)) == str(dual)
    assert copied(dual.kernelize(np.eye(3))).solve().value == pytest.approx(targets[:3] @ targets[:3])


def test_kernelize_takes_a_function_of_two_sets_of_rows():
    w = vector(4)
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.sum_squares(w)), [X[:3] @ w == targets[:3]]))
    value = targets[:3] @ np.linalg.solve((1 + X[:3] @ X[:3].T) ** 2, targets[:3])
    pairwise = dfm.kernels.Function(lambda u, v: (1 + u @ v) ** 2, pairwise=True)
    for kernel in (lambda U, V: (1 + U @ V.T) ** 2, pairwise):
        assert dual.kernelize(kernel).solve().value == pytest.approx(value)
    with pytest.raises(dfm.InputError, match="pairwise=True"):
        dual.kernelize(pairwise.function)


def test_a_list_that_does_not_fit_a_multiplier_is_refused():
    cone, floor = cp.SOC(x4[0], x4[1:]), x4 >= 1
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.sum_squares(x4)), [cone, floor]))
    t, u = cp.Variable(), cp.Variable(3)
    theirs = cp.Problem(cp.Maximize(t), [cp.norm(u) <= t])
    for mapping, words in [
        ({floor: []}, "a variable"),
        ({floor: [t, u]}, "shape"),
        ({cone: [t, u, u]}, "2 parts"),
    ]:
        with pytest.raises(dfm.InputError, match=words):
            dual.check(theirs, mapping)


def test_sparse_data_stay_sparse():
    size = 50_000  # dense, this matrix would take 20 GB
    x = vector(size)
    rows = sparse.eye_array(size, k=1) + 2 * sparse.eye_array(size)
    dual = dfm.dual(cp.Problem(cp.Minimize(cp.sum(x)), [rows @ x >= 1, x >= 0]), names={"A": rows})
    assert statement(dual) == "sum(lambda) | A'lambda <= 1 | lambda >= 0"


def test_a_dual_without_an_optimum_says_what_that_means():
    x = cp.Variable()
    infeasible = dfm.dual(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])).solve()
    assert (infeasible.value, infeasible.status) == (math.inf, "unbounded")
    assert "no feasible point" in infeasible.notes[0]
    assert dfm.dual(cp.Problem(cp.Maximize(x), [x >= 1])).solve().value == math.inf
    with pytest.raises(dfm.InputError, match=r"^'constraint 0' has no value"):
        infeasible.multipliers["constraint 0"]
    endless = dfm.dual(cp.Problem(cp.Maximize(cp.log(x)))).solve()
    assert (endless.value, endless.status) == (math.inf, "infeasible")


def test_an_atom_outside_the_table_is_named():
    dual = dfm.dual(cp.Problem(cp.Maximize(cp.harmonic_mean(x8)), [noise @ x8 <= 1]))
    assert dual.through_cones == ("Pnorm",)
    assert "Pnorm" in str(dual)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (cp.Problem(cp.Minimize(cp.Variable(name="k", integer=True))), "'k' is integer"),
        (cp.Problem(cp.Minimize(cp.abs(cp.Variable(name="z", complex=True)))), "z is complex"),
        (cp.Problem(cp.Minimize(x4[0] + cp.sqrt(x4[1]))), r"x\[1\].* is concave"),
        (cp.Problem(cp.Minimize(0), [(x4[0] * x4[1] <= 1).set_label("area")]), r"'area'.*x\[0\] \* x\[1\]"),
        (cp.Problem(cp.Minimize(x4[0]), [x4 == np.inf]), "infinite"),
        ("minimize x", "Pass a cvxpy.Problem"),
    ],
    ids=["integer", "complex", "concave", "product", "infinite", "text"],
)
@pytest.mark.parametrize("call", ["dual", "derive", "compare"])
def test_a_problem_with_no_dual_names_the_term_at_fault(call, problem, words):
    with pytest.raises(dfm.InputError, match=words):
        getattr(dfm, call)(problem)


def test_names_that_match_nothing_are_reported_or_refused():
    problem = cp.Problem(cp.Minimize(c @ x8), [A @ x8 == b, x8 >= 0])
    assert "no constant of the problem is clearly it: G" in dfm.dual(problem, names={"G": G}).notes[0]
    with pytest.raises(dfm.InputError, match="very same object"):
        dfm.dual(problem, names={"signs": x8 >= 0})


def steps(name):
    problem, names = CASES[name, "plain"][0]()
    derivation = dfm.derive(problem, names)
    return " ".join(str(derivation).split()), {step.title: step for step in derivation.steps}


def test_the_derivation_of_the_svm_is_the_one_in_the_books():
    text, _ = steps("SVM")
    for line in [
        "L = 1/2 ||w||^2 + C sum(xi) + alpha'(1 - xi - y .* (X w + b)) - lambda'xi",
        "in w: w = X'(y .* alpha) in xi: alpha + lambda = C in b: y'alpha = 0",
        "g = sum(alpha) - 1/2 (y .* alpha)' K (y .* alpha)",
        "lambda = C - alpha (only a slack)",
        "alpha .* (1 - xi - y .* (X w + b)) = 0 lambda .* xi = 0",
    ]:
        assert line in text


@pytest.mark.parametrize(
    ("name", "words", "strict"),
    [
        ("standard LP", "linear program", ""),
        ("QP", "only for a feasible point", ""),
        ("lasso", "no constraints", ""),
        ("maximum entropy", "inside the objective's domain", "x > 0"),
        ("SOCP", "Convexity is not enough", r"\rVert_{2} < "),
        ("max-cut", "Convexity is not enough", r"X \succ 0"),
    ],
)
def test_a_derivation_states_this_problems_condition_for_strong_duality(name, words, strict):
    step = steps(name)[1]["Strong duality"]
    assert words in step.reason
    assert strict in step.latex if strict else not step.latex


def test_compare_sets_the_primal_beside_the_dual():
    problem, _ = CASES["least norm", "plain"][0]()
    comparison = dfm.compare(problem, ["CLARABEL", "scs", "SCIPY"])
    least = np.linalg.lstsq(A, b)[0]
    assert [(run.form, run.variables) for run in comparison][:2] == [("primal", 8), ("dual", 5)]
    assert [run.value for run in comparison][:4] == pytest.approx([least @ least] * 4, rel=1e-3)
    assert max(max(run.residual, run.gap) for run in comparison.rows[:2]) < 1e-6
    assert comparison[4].status == "unsupported"
    assert len(json.loads(json.dumps(comparison.to_dict()))["rows"]) == 6
