"""Bad input, the caller's arrays, and problems too large to state."""

import math
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dualforms as dfm
from dualforms import kernels
from tests.problems import blobs

X, y = blobs(8)


def changed(array, place, value):
    copy = np.array(array)
    copy[place] = value
    return copy


def refused(message):
    """The message must also end in a remedy, which is a sentence of its own."""
    return pytest.raises(dfm.InputError, match=rf"(?s){message}.*\. [A-Z].*\.$")


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge, dfm.logistic])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": changed(X, ([3, 6], 1), np.nan)}, "X has NaN in row 3, column 1"),
        ({"X": sparse.csc_array(changed(X, (5, 0), -np.inf))}, "X has infinity in row 5, column 0"),
        ({"X": np.ma.masked_equal(X, X[2, 1])}, "X has NaN in row 2, column 1"),
        ({"X": pd.DataFrame(changed(X, (4, 1), np.nan), dtype="Float64")}, "X has .* row 4, column 1"),
        ({"X": pd.DataFrame(X).assign(name="x")}, "X is not numeric in row 0, column 2: 'x'"),
        ({"X": [[1, 2], [3]]}, "X has 1 values in row 1"),
        ({"X": X[:, 0]}, r"X has shape \(8,\)"),
        ({"X": X + 1j}, "X holds complex"),
        ({"X": X[:0], "y": []}, "X has no rows"),
        ({"X": X[:, :0]}, "X has no columns"),
        ({"y": y[:7]}, r"y has shape \(7,\)"),
        ({"y": changed(y, 4, np.inf)}, "y has .*infinity.* in row 4"),
        ({"y": np.ma.masked_array(y, np.arange(8) == 3)}, "y has NaN.* in row 3"),
        ({"sample_weight": changed(y**2, 2, -1)}, "sample_weight is negative in row 2"),
        ({"sample_weight": changed(y**2, 2, np.nan)}, "sample_weight has NaN in row 2"),
        ({"sample_weight": [1, 1]}, "sample_weight has shape"),
        ({"sample_weight": 0 * y}, "sample_weight is zero"),
        (
            {"X": changed(np.eye(8), (2, 5), 0.5), "kernel": kernels.Precomputed()},
            "symmetric: row 2, column 5",
        ),
        ({"kernel": kernels.Precomputed()}, r"X has shape \(8, 2\)"),
        ({"X": changed(X, 6, 1e60), "kernel": kernels.Polynomial(8)}, "overflows .* row 6 of X"),
        ({"X": changed(X, 6, 1e6), "kernel": kernels.Polynomial(80)}, "overflows .* row 6 of X"),
        ({"kernel": "rbf"}, "kernel is 'rbf'"),
        ({"offset": "no"}, "offset is 'no'"),
    ],
)
def test_bad_data(method, change, message):
    with refused(message):
        method(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("method", [dfm.svm, dfm.logistic])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1] * 8}, "y has one class"),
        ({"y": changed(y, 5, 0)}, "y has 3 classes.* row 5"),
        ({"y": ["a", "b"] * 3 + [np.nan, "a"]}, "missing label in row 6"),
        ({"y": ["a", None] * 4}, "missing label in row 1"),
        ({"y": pd.Series([True, None] * 4, dtype="boolean")}, "missing label in row 1"),
        ({"y": np.array(["2020", "NaT"] * 4, dtype="M8[D]")}, "missing label in row 1"),
        ({"y": [0, 1, "1", 0] * 2}, "cannot be sorted, from row 2"),
        ({"sample_weight": y > 0}, "zero for one whole class"),
    ],
)
def test_bad_classes(method, change, message):
    with refused(message):
        method(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("value", [0, -1, math.nan, -math.inf, "1", True, 1e300, 10**400])
@pytest.mark.parametrize(("method", "name"), [(dfm.svm, "C"), (dfm.ridge, "lam"), (dfm.logistic, "lam")])
def test_strength_out_of_range(method, name, value):
    with refused(f"^{name} is "):
        method(X, y, **{name: value})


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (-2.5, 7.0)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
def test_later_label_is_positive(labels, container):
    solution = dfm.solve(dfm.svm([[1], [-1]], container(list(labels[::-1]))))
    assert solution.w[0] > 0
    assert tuple(solution.predict([[-5], [5]])) == labels


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.Polynomial(), kernels.RBF()])
@pytest.mark.parametrize(
    ("new", "message"),
    [
        (np.ones((2, 3)), "X_new has 3 columns.* 2 are expected"),
        ([[0, 0], [0, np.nan]], "X_new has NaN in row 1"),
    ],
)
def test_bad_rows_at_prediction(kernel, new, message):
    with refused(message):
        dfm.solve(dfm.svm(X, y, kernel)).predict(new)


def test_overflow_at_prediction():
    with refused("overflows .* row 1"):
        dfm.solve(dfm.svm(X, y, kernels.Polynomial(4))).predict([[0, 0], [1e100, 1]])


@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge])
@pytest.mark.parametrize("kind", ["linear", "rbf", "sparse", "precomputed"])
def test_callers_arrays_are_neither_changed_nor_kept(method, kind):
    kernel = {"rbf": kernels.RBF(), "precomputed": kernels.Precomputed()}.get(kind)
    data = {"sparse": sparse.csr_array(X), "precomputed": X @ X.T}.get(kind, X).copy()
    arrays = [data.data if kind == "sparse" else data, y.copy(), np.arange(1.0, 9)]
    before = [array.copy() for array in arrays]
    used, unused = (method(data, arrays[1], kernel, sample_weight=arrays[2]) for _ in range(2))
    objective = dfm.solve(used).objective
    dfm.dual(used).solve().predict(data)
    for array, original in zip(arrays, before, strict=True):
        assert np.array_equal(array, original)
        array[:] = np.nan
    assert dfm.solve(unused).objective == objective


def test_token_lists_are_copied():
    rows = [["a", "b"], ["c", "d"]]
    problem = dfm.svm(rows, [0, 1], kernels.Subsequence())
    rows[0][:] = rows[1]
    assert problem.gram.matrix[0, 1] == 0


@pytest.mark.parametrize("form", [dfm.primal, dfm.dual, dfm.compare])
def test_too_large_a_form_is_refused_before_allocating(form):
    problem = dfm.svm(*blobs(20000), kernels.RBF())
    tracemalloc.start()
    try:
        with dfm.memory_budget(1), pytest.raises(dfm.TooLargeError, match=r"limit is [\d,]+ rows"):
            form(problem)
        assert tracemalloc.get_traced_memory()[1] < 20000**2 / 10
    finally:
        tracemalloc.stop()


def test_stated_limit_is_the_real_one():
    with dfm.memory_budget(0.001):
        with pytest.raises(dfm.TooLargeError) as caught:
            dfm.dual(dfm.svm(*blobs(200), kernels.RBF()))
        limit = int(re.search(r"limit is (\d+) rows", str(caught.value))[1])
        assert dfm.dual(dfm.svm(*blobs(limit), kernels.RBF())).solve().certificate.verdict == "optimal"
        with pytest.raises(dfm.TooLargeError):
            dfm.dual(dfm.svm(*blobs(limit + 1), kernels.RBF()))
