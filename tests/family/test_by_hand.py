"""Answers that can be worked out on paper, the ends of each range, and what is refused."""

import json
import math
import pickle

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels
from tests.family.cases import METHODS, data, problem

LINE = [[0], [1], [3], [4]]


def test_nu_svm_joins_the_nearest_points_of_the_reduced_hulls():
    # Each class carries 0.3, and a row at most 1/4: w = (3 - 1) / 4 + (4 - 0) / 20.
    solution = dfm.solve(dfm.nu_svm(LINE, [0, 0, 1, 1], nu=0.6))
    assert solution.alpha == pytest.approx([0.05, 0.25, 0.25, 0.05])
    assert (solution.w[0], solution.w0, solution.rho, solution.margin) == pytest.approx((0.7, -1.4, 1.4, 2))
    assert solution.slacks == pytest.approx([0, 0.7, 0.7, 0])
    assert solution.objective == pytest.approx(-(0.7**2) / 2)
    assert solution.roles.tolist() == ["margin", "inside", "inside", "margin"]
    assert "0.6, with 0.5 margin errors and 1 support vectors" in str(solution)


def test_one_class_finds_the_point_of_the_reduced_hull_nearest_the_origin():
    solution = dfm.solve(dfm.one_class([[1], [2], [5]], nu=0.5))
    assert solution.alpha == pytest.approx([2 / 3, 1 / 3, 0])
    assert (solution.w[0], solution.rho) == pytest.approx((4 / 3, 8 / 3))
    assert solution.roles.tolist() == ["outlier", "margin", "inlier"]
    assert solution.predict([[1], [2], [5]]).tolist() == [-1, 1, 1]


def test_nu_svr_trades_slope_against_width():
    # With w below 1 the tube must be 1 - w wide on each side, so w^2 / 2 + 0.3 (1 - w) is least at 0.3.
    solution = dfm.solve(dfm.nu_svr([[-1], [0], [1]], [-1, 0, 1], C=1, nu=0.1))
    assert (solution.w[0], solution.epsilon, solution.objective) == pytest.approx((0.3, 0.7, 0.255))
    assert solution.alpha == pytest.approx([-0.15, 0, 0.15])
    assert solution.alpha_unique


def test_nu_svr_closes_its_tube_when_nu_is_more_than_it_needs():
    solution = dfm.solve(dfm.nu_svr([[-1], [0], [1]], [-1, 0, 1], C=10, nu=0.9))
    assert (solution.verdict, solution.epsilon) == ("optimal", 0)
    assert solution.objective == pytest.approx(0.5)


@pytest.mark.parametrize("C", [1, 1e30, math.inf])
@pytest.mark.parametrize("far", [0, 1e8])
def test_the_least_ball_of_a_right_triangle_has_the_hypotenuse_for_diameter(C, far):
    X = np.array([[0, 0], [6, 0], [0, 8], [1, 1]]) + far
    solution = dfm.solve(dfm.svdd(X, C=C))
    assert solution.verdict == "optimal"
    assert solution.w - far == pytest.approx([3, 4])
    assert (solution.radius, solution.objective) == pytest.approx((5, 25))
    assert solution.decision_function(np.array([[3, 4], [3, 10]]) + far) == pytest.approx([25, -11])
    assert solution.predict(X).tolist() == [1, 1, 1, 1]


def test_the_least_ball_has_forms_with_no_slack():
    stated = dfm.svdd([[0, 0], [6, 8], [3, 3]], C=math.inf)
    primal = dfm.primal(stated)
    assert primal.solve().radius == pytest.approx(5)
    assert primal.variables["centre"].value == pytest.approx([3, 4], abs=1e-3)
    assert list(dfm.dual(stated).constraints) == ["lower", "balance"]


def test_a_ball_leaves_out_a_row_that_costs_too_much():
    solution = dfm.solve(dfm.svdd([[0], [1], [2], [10]], C=0.4))
    assert solution.alpha == pytest.approx([0.4, 0.2, 0, 0.4])
    assert (solution.w[0], solution.radius) == pytest.approx((4.2, 3.2))
    assert solution.slacks == pytest.approx([4.2**2 - 3.2**2, 0, 0, 5.8**2 - 3.2**2])


@pytest.mark.parametrize("n", [3, 7, 49])
def test_the_end_of_a_range_is_feasible_however_it_rounds(n):
    X = np.arange(1.0, n + 1)[:, None]
    for stated in (dfm.one_class(X, nu=1), dfm.svdd(X, C=1 / n)):
        solution = dfm.solve(stated)
        assert (solution.verdict, solution.w0_interval[0]) == ("optimal", -math.inf)
        assert solution.w == pytest.approx([X.mean()])
    assert dfm.solve(dfm.nu_svm(X, X[:, 0] > 1, nu=2 / n)).verdict == "optimal"


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: dfm.nu_svm(LINE, [0, 1, 1, 1], nu=0.6), "infeasible.*up to 0.5"),
        (lambda: dfm.nu_svm(LINE, [0, 0, 1, 1], nu=0.9).replace(sample_weight=[1, 0, 1, 2]), "up to 0.5"),
        (lambda: dfm.nu_svm(LINE, [0, 0, 1, 1], sample_weight=[0, 0, 1, 2]), "one whole class"),
        (lambda: dfm.one_class(LINE, nu=0), "above 0, up to 1"),
        (lambda: dfm.nu_svr(LINE, [0, 1, 2, 3], nu=1.5), "above 0, up to 1"),
        (lambda: dfm.nu_svr(LINE, [0, 1, 2, 3], C=math.inf), "C is inf"),
        (lambda: dfm.svdd(LINE, C=0.2), "infeasible.*from 1 / 4 = 0.25"),
        (lambda: dfm.one_class(LINE, [0, 0, 1, 1]), "kernel is"),
        (lambda: dfm.one_class(LINE).replace(C=2), "stated with nu. Pass nu="),
        (lambda: dfm.svm(LINE, [0, 0, 1, 1]).replace(nu=0.5), "stated with C. Pass C="),
        (lambda: dfm.svdd([[1, 2], [2, 1]], kernels.Precomputed()), "no distances"),
        (
            lambda: dfm.solve(dfm.svdd([[1, 0], [0, 2]], kernels.Precomputed())).predict([[1, 0]]),
            r"K\(x, x\)",
        ),
    ],
)
def test_what_is_infeasible_is_refused_with_the_range(make, says):
    with pytest.raises(dfm.InputError, match=says):
        make()


@pytest.mark.parametrize(
    "stated",
    [
        dfm.nu_svm([[0], [1], [2], [3], [4], [5]], [0, 1, 0, 1, 0, 1], nu=0.1),
        dfm.nu_svm([[0], [0], [1], [2]], [0, 1, 0, 1], kernels.RBF(1), nu=0.3),
        dfm.one_class(data(0)[0] - 2, nu=0.3),
    ],
)
def test_a_nu_that_leaves_no_model_is_certified_with_a_warning(stated):
    with pytest.warns(dfm.DualformsWarning, match="w = 0 and rho = 0"):
        solution = dfm.solve(stated)
    assert solution.verdict == "optimal"
    assert solution.certificate.relative_gap <= 1e-6
    assert solution.decision_function(stated.X) == pytest.approx(0, abs=1e-13)


@pytest.mark.parametrize(("label", "sign"), [(1, 1), (-1, -1), (0, -1), (True, 1), ("cat", 1), (7.0, 1)])
def test_one_class_of_labels_is_a_problem_when_there_is_no_offset(label, sign):
    solution = dfm.solve(dfm.svm([[2], [3]], [label, label], C=10, offset=False))
    assert solution.w == pytest.approx([sign / 2])
    assert solution.predict([[1]]).tolist() == [label]
    assert solution.predict([[-1]]).tolist() != [label]
    with pytest.raises(dfm.InputError, match="one class"):
        dfm.svm([[2], [3]], [label, label])


@pytest.mark.parametrize("method", METHODS)
def test_a_solution_prints_and_pickles(method):
    solution = dfm.solve(problem(method, n=8))
    name = {"svdd": "radius", "svr": "epsilon", "nu_svr": "epsilon"}.get(method, "rho")
    assert json.loads(json.dumps(solution.to_dict()))[name] == getattr(solution, name)
    assert name in str(solution)
    assert "<table" in solution._repr_html_()
    assert pickle.loads(pickle.dumps(solution)).predict([[2, 2]]) == solution.predict([[2, 2]])
