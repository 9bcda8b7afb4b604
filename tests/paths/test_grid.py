"""Paths on a grid, against single solves."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import kernels
from tests.problems import blobs, small_data


@given(small_data(), st.sampled_from(["svm", "ridge", "logistic"]), st.permutations([0.01, 0.3, 0.3, 2, 100]))
def test_equals_single_solves_in_the_order_given(data, method, grid):
    X, y, kernel, options = data
    build, name = getattr(dfm, method), "C" if method == "svm" else "lam"
    path = dfm.path(build(X, y, kernel, **options), **{name: grid})
    assert (path.parameter, path.grid.tolist(), path.certified.all()) == (name, grid, True)
    for value, solution in zip(grid, path, strict=True):
        single = dfm.solve(build(X, y, kernel, value, **options))
        assert solution.objective == pytest.approx(single.objective, rel=1e-7)
        assert solution.decision_function(X) == pytest.approx(single.decision_function(X), abs=1e-5)


def test_is_a_sequence_on_one_gram():
    problem = dfm.svm(*blobs(20), kernels.RBF(1))
    path = dfm.path(problem, C=[math.inf, 1, 10])
    assert path[0].problem.hard_margin
    assert all(solution.problem.gram is problem.gram for solution in path)
    assert (list(path[1:]), path[1:].grid.tolist()) == ([path[1], path[-1]], [1, 10])
    assert np.array_equal(path.alpha[2], path[2].alpha)
    assert str(path).count("optimal") == 3


def test_the_lasso_drops_features_as_lam_rises():
    X, _ = blobs(30, 3, apart=0)
    path = dfm.path(dfm.ridge(X, X @ [5, 0.5, 0], penalty="l1"), lam=[1e4, 40, 1])
    assert [solution.selected.tolist() for solution in path] == [[], [0], [0, 1]]
    assert "features" in str(path)


def test_warns_once_of_the_points_that_fail():
    with pytest.warns(dfm.NotCertifiedWarning, match=r"C = 1e\+40") as caught:
        path = dfm.path(dfm.svm(*blobs(20, 1), kernels.RBF(1e-6)), C=[1, 1e40])
    assert (len(caught), path.certified.tolist()) == (1, [True, False])


@pytest.mark.parametrize(
    "grid",
    [{}, {"C": [1], "lam": [1]}, {"lam": [1]}, *({"C": C} for C in ([], 3, "12", [1, -1], [None], [[1]]))],
)
def test_bad_grids(grid):
    with pytest.raises(dfm.InputError):
        dfm.path(dfm.svm(*blobs(10)), **grid)
