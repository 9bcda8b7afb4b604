"""An exact solution as an answer key: f, the margin, and whether alpha is unique."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import dualforms as dfm
from dualforms import kernels
from dualforms.solving import solve_quietly
from tests.verifying.rounding_oracle import METHODS, alpha_distance, small_problem


def lines(problem):
    return [" ".join(line.split()) for line in str(dfm.solve(problem).exact()).splitlines()]


def test_it_prints_f_and_the_margin():
    four = lines(dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [0, 0, 1, 1], C=10, feature_names=["a", "b"]))
    assert {"f(x) a - b - 1", "margin 1/|w| = sqrt(1/2), about 0.707107", "3 1 0 2 0"} <= set(four)
    assert not [line for line in four if "not unique" in line]
    curve = lines(dfm.svm([[-1], [0], [1]], [1, 0, 1], kernels.Polynomial(2), C=np.inf))
    assert "f(x) 2 x0^2 - 1" in curve
    given = lines(dfm.svm([[0, 0], [0, 9]], [0, 1], kernels.Precomputed(), C=10))
    assert {"f(x) sum alpha_i y_i K(x_i, x) - 1", "margin 1/|w| = 3/2"} <= set(given)


def test_uniqueness_is_decided_with_no_tolerance():
    def exact(shift):
        return dfm.solve(dfm.svm([[0], [-shift], [2]], [0, 0, 1], C=10)).exact()

    assert "not unique" in str(exact(0))
    assert exact(1e-15).alpha_unique
    # Dependent rows on the margin, whose bounds leave their multipliers no room.
    assert dfm.solve(dfm.svm([[0, 0], [0, 1], [0, 2], [2, 0]], [0, 0, 0, 1], C=10)).exact().alpha_unique


@pytest.mark.parametrize("method", METHODS[:-1])
def test_uniqueness_agrees_with_a_linear_program(method):
    solution = solve_quietly(small_problem(method, 1))
    steps = np.vstack([np.eye(solution.problem.n), -np.eye(solution.problem.n)])
    # Another optimum is nearer than ours to some far point on an axis.
    nearer = any(alpha_distance(solution, solution.alpha + 50 * step) < 50 - 1e-6 for step in steps)
    assert solution.exact().alpha_unique != nearer


def test_it_needs_no_gram_matrix_in_its_pickle():
    exact = pickle.loads(pickle.dumps(dfm.solve(dfm.svm([[0], [0], [2]], [0, 0, 1])).exact()))
    del vars(exact)["_K"]
    assert not exact.alpha_unique
    assert exact.squared_margin == Fraction(1)


def test_names_stay_text_in_latex():
    key = dfm.solve(dfm.svm([[0], [3]], [0, 1], feature_names=[r"\input{x}$"])).exact().latex()
    assert r"\input" not in key
    assert r"\tfrac{2}{3}\,{\backslash}\text{input}\{\text{x}\}\$" in key
