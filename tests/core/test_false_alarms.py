"""Sound input that must not be refused, warned about, or met with another library's error."""

import contextlib
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

import dualforms as dfm
from dualforms import kernels
from tests.problems import blobs

X, y = blobs(30)
GRID = np.array([[i, j] for i in (0.1, 0.2, 0.3) for j in (0.1, 0.2, 0.3)])
ROUNDED = {
    "far from the origin": lambda: rbf_kernel(X + 1000, gamma=0.1),
    "centred and flat": lambda: KernelCenterer().fit_transform(rbf_kernel(X, gamma=1e-5)),
    "centred on a row": lambda: KernelCenterer().fit_transform(GRID @ GRID.T),
    "float32": lambda: (X @ X.T).astype(np.float32),
}


@pytest.mark.parametrize("indefinite", ["warn", "raise"])
@pytest.mark.parametrize("name", ROUNDED)
def test_rounding_in_a_gram_matrix_is_repaired_quietly(name, indefinite):
    K = ROUNDED[name]()
    problem = dfm.ridge(K, y[: len(K)], kernels.Precomputed(), indefinite=indefinite)
    assert dfm.solve(problem).certificate.verdict == "optimal"


def test_rbf_on_distinct_rows_is_never_said_to_have_no_margin():
    problem = dfm.svm(np.linspace(0, 1, 12)[:, None], np.arange(12) % 2, kernels.RBF(1), C=math.inf)
    with pytest.raises(dfm.NotSeparableError, match="float64") as caught:
        dfm.solve(problem)
    assert "No hard margin exists" not in str(caught.value)


def test_hard_margin_that_rounding_leaves_just_short_is_certified():
    rows, labels = blobs(10, 8, seed=597, apart=5)
    solution = dfm.solve(dfm.svm(rows * 1e-5, labels, kernels.RBF(0.1), C=math.inf))
    assert solution.certificate.verdict == "optimal"


@pytest.mark.filterwarnings("ignore::dualforms.NotCertifiedWarning")
def test_features_whose_squares_underflow_end_in_our_own_terms():
    with contextlib.suppress(dfm.DualformsError):
        assert dfm.solve(dfm.svm(blobs(12)[0] * 1e-200, y[:12], C=math.inf)).certificate.verdict != "optimal"


@pytest.mark.parametrize("kind", [int, np.float32])
@pytest.mark.parametrize("method", [dfm.svm, dfm.ridge])
def test_subclass_may_return_any_real_type(method, kind):
    class Counts(kernels.Kernel):
        def matrix(self, A, B):
            return (A @ B.T).astype(kind)

    ours, linear = dfm.solve(method(X.round(), y, Counts())), dfm.solve(method(X.round(), y))
    assert ours.objective == pytest.approx(linear.objective, rel=1e-9)


def test_subclass_that_returns_the_wrong_shape_is_told_so():
    class Flat(kernels.Kernel):
        def matrix(self, A, B):
            return (A @ B.T)[:, 0]

    with pytest.raises(dfm.InputError, match="shape"):
        dfm.svm(X, y, Flat())


def test_columns_in_another_order_are_not_silently_mispredicted():
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(dfm.InputError, match="X_new"):
        dfm.solve(dfm.svm(frame, y)).predict(frame[["b", "a"]])


@pytest.mark.filterwarnings("ignore::dualforms.NotCertifiedWarning")
def test_solvers_print_nothing(capfd):
    dfm.compare(dfm.ridge(X, y * 1e40), ["OSQP"])
    assert capfd.readouterr().out == ""
