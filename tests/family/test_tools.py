"""Edits, paths, leave-one-out and plots treat each of the SVM's relatives as what it is."""

import math

import cvxpy as cp
import numpy as np
import pytest
from matplotlib.figure import Figure

import dualforms as dfm
from dualforms import kernels, losses, plot
from tests.family import cases

NEW = np.array([[2.0, 2.5], [5.0, 0.0]])
WIDTHS = ("w0", "rho", "radius", "epsilon")


def axes():
    return Figure().add_subplot()


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_only_svr_has_the_literal_forms():
    X, z, _ = cases.data(0, 6)
    general = dfm.Problem(X, z, losses.EpsilonInsensitive(0.1), C=2)
    assert list(dfm.primal(general).constraints) == ["fit"]
    assert list(dfm.dual(general).variables) == ["u", "alpha"]
    assert list(dfm.dual(dfm.svr(X, z).replace(C=2)).variables) == ["a", "a_star", "alpha"]


@pytest.mark.parametrize(("method", "rbf"), [*((m, False) for m in cases.METHODS), ("svdd", True)])
def test_an_edit_that_binds_nothing_leaves_the_model(method, rbf):
    problem = cases.problem(method, rbf=rbf, nu=0.65, n=10)
    solution = dfm.solve(problem)
    primal, dual = dfm.primal(problem), dfm.dual(problem)
    f = solution.decision_function(NEW)
    for edited in (primal.edit([primal.at(NEW) >= f - 1]), dual.edit([dual.variables["alpha"] <= 99])):
        answer = edited.solve()
        assert answer.objective == pytest.approx(solution.objective, abs=1e-6)
        assert answer.decision_function(NEW) == pytest.approx(f, abs=2e-3)
        for name in WIDTHS:
            assert getattr(answer, name) == pytest.approx(getattr(solution, name), abs=2e-3), name
    assert primal.at(NEW).value == pytest.approx(f, abs=2e-3)
    assert primal.variables["f"].value == pytest.approx(solution.decision_function(problem.X), abs=2e-3)


def test_a_ball_can_be_made_to_hold_a_new_point():
    form = dfm.primal(dfm.svdd([[10, 10], [11, 11]], C=math.inf))
    answer = form.edit([form.at([[16, 18]]) >= 0]).solve()
    assert [*answer.w, answer.radius] == pytest.approx([13, 14, 5], abs=1e-3)
    with pytest.raises(dfm.InputError, match="not convex"):
        form.edit([form.at([[16, 18]]) <= 0])


@pytest.mark.parametrize("method", cases.METHODS)
def test_kkt_and_the_derived_dual_take_a_form(method):
    problem = cases.problem(method, rbf=False, nu=0.65, n=6)
    form = dfm.primal(problem)
    optimum = form.solve().objective
    report = dfm.kkt(form, tol=1e-4)
    assert report.verdict == "optimal"
    assert report.bracket == pytest.approx((optimum, optimum), abs=1e-4)
    assert dfm.dual(form).cvxpy.solve(cp.CLARABEL) == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize(
    ("method", "grid"),
    [("nu_svm", "nu"), ("one_class", "nu"), ("nu_svr", "nu"), ("nu_svr", "C"), ("svdd", "C"), ("svr", "C")],
)
def test_a_path_holds_the_single_solves(method, grid):
    problem = cases.problem(method, n=12)
    values = [0.5, 0.15, 0.8]
    path = dfm.path(problem, **{grid: values})
    singles = [dfm.solve(problem.replace(**{grid: value})).objective for value in values]
    assert path.certified.all()
    assert [solution.objective for solution in path] == pytest.approx(singles, rel=1e-9)


def test_a_path_warns_where_nu_leaves_no_model():
    problem = dfm.nu_svm([[0], [2], [1], [3]], [0, 0, 1, 1])
    with pytest.warns(dfm.DualformsWarning, match="At nu = 0.1, w is 0"):
        dfm.path(problem, nu=[0.1, 0.9])


@pytest.mark.parametrize("method", cases.METHODS)
def test_there_is_no_exact_path(method):
    with pytest.raises(dfm.InputError, match="Use path"):
        dfm.exact_path(cases.problem(method))


@pytest.mark.parametrize("method", cases.METHODS)
def test_leave_one_out_is_training_on_the_other_rows(method):
    X, z, y = cases.data(1, 9)
    kernel = kernels.RBF(cases.GAMMA)

    def stated(rows):
        if method == "svdd":
            return dfm.svdd(X[rows], kernel, C=0.3)
        return cases.state(method, X[rows], z[rows], y[rows], kernel)

    result = dfm.leave_one_out(stated(np.arange(9)))
    models = [dfm.solve(stated(np.arange(9) != i)) for i in range(9)]
    assert result.certified.all()
    assert result.f == pytest.approx([m.decision_function([x])[0] for m, x in zip(models, X, strict=True)])
    assert result.predictions == pytest.approx([m.predict([x])[0] for m, x in zip(models, X, strict=True)])
    if method in ("one_class", "svdd"):
        assert result.error == np.mean(result.predictions < 0)


def test_a_held_out_twin_on_the_boundary_is_an_inlier():
    result = dfm.leave_one_out(dfm.svdd([[0.1], [0.1], [0.7], [0.7], [0.3]], C=math.inf))
    assert result.error == 0


def test_leave_one_out_refuses_a_nu_that_a_refit_could_not_have():
    with pytest.raises(dfm.InputError, match=r"Without row .*infeasible"):
        dfm.leave_one_out(cases.problem("nu_svm", nu=1.0))


def test_the_margins_are_drawn_at_rho_and_the_ball_at_its_radius():
    solution = dfm.solve(cases.problem("nu_svm"))
    margins = plot.boundary(solution, axes()).collections[2].get_paths()[1].vertices
    assert np.median(solution.decision_function(margins)) == pytest.approx(solution.rho, rel=0.01)
    ball = dfm.solve(cases.problem("svdd", rbf=False))
    circle = plot.boundary(ball, axes()).collections[1].get_paths()[0].vertices
    assert np.linalg.norm(circle - ball.w, axis=1) == pytest.approx(ball.radius, rel=0.01)


def test_the_tube_is_the_one_that_was_found():
    X, z, _ = cases.data(0)
    solution = dfm.solve(dfm.nu_svr(X[:, :1], z))
    x, y = plot.fit(solution, axes()).collections[0].get_paths()[0].vertices.T
    assert np.abs(y - solution.decision_function(x[:, None])) == pytest.approx(solution.epsilon)


@pytest.mark.parametrize("method", [*cases.METHODS, "least ball", "hard tube"])
def test_the_rows_lie_on_the_curve_that_kkt_demands(method):
    X, z, _ = cases.data(0)
    slackless = {"least ball": dfm.svdd(X, C=math.inf), "hard tube": dfm.svr(X, z, C=math.inf, epsilon=0.7)}
    ax = plot.kkt(dfm.solve(slackless.get(method) or cases.problem(method)), axes())
    curve = ax.lines[0].get_xydata()
    scale = np.ptp(curve, axis=0)
    along = np.cumsum(np.abs(np.diff(curve, axis=0, prepend=curve[:1]) / scale).sum(axis=1))
    dense = np.column_stack([np.interp(np.linspace(0, along[-1], 500), along, x) for x in curve.T])
    for point in ax.collections[0].get_offsets():
        assert (np.abs(dense - point) / scale).max(axis=1).min() < 0.01


def test_the_reduced_hulls_are_as_far_apart_as_the_nu_svm_says():
    problem = cases.problem("nu_svm", rbf=False, nu=0.6)
    w = dfm.solve(problem).w
    low, high = (patch.get_xy() @ w for patch in plot.hulls(problem, axes()).patches)
    assert high.min() - low.max() == pytest.approx(2 * (w @ w) / problem.nu, rel=1e-3)


def test_the_explorer_has_a_slider_for_nu():
    pytest.importorskip("ipywidgets")
    X, _, _ = cases.data(0, 12)
    explorer = plot.explorer(X, np.arange(12) < 3, method="nu_svm", nu=0.2)
    explorer.controls["nu"].value = 1
    assert explorer.solution.problem.nu == 0.5
    with pytest.raises(dfm.InputError, match="one_class has no C"):
        plot.explorer(method="one_class", C=2)
