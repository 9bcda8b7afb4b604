import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import StandardScaler

from dualforms.data import Scaling, csv_cell
from dualforms.errors import InputError

X = np.column_stack([np.random.default_rng(0).poisson(1, (30, 3)), np.full(30, 0.1), np.zeros(30)])


def test_dense_scaling_agrees_with_scikit_learn():
    np.testing.assert_allclose(Scaling.fit(X).apply(X), StandardScaler().fit_transform(X), atol=1e-14)


def test_sparse_input_is_scaled_but_not_centred():
    sparse = csr_array(X)
    scaled = Scaling.fit(sparse).apply(sparse)
    np.testing.assert_allclose(scaled.toarray(), StandardScaler(with_mean=False).fit_transform(X))
    np.testing.assert_array_equal(sparse.toarray(), X)


def test_extra_sparse_columns_are_kept():
    assert Scaling([0], [2]).apply(csr_array([[4.0, 3.0]])).toarray().tolist() == [[2, 3]]


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_columns(size):
    np.testing.assert_allclose(Scaling.fit([[size], [3 * size]]).apply([[size]]), [[-1]])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Scaling.fit(["acgt"]),
        lambda: Scaling.fit([[np.nan]]),
        lambda: Scaling.fit(X).apply(X[:, :2]),
        lambda: Scaling([0], [0]),
    ],
)
def test_bad_input(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("value", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1"])
def test_formulas_stay_text(value):
    assert csv_cell(value) == "'" + value


@pytest.mark.parametrize("value", [-1, "+1", -2.5e-7, np.int64(3), "-", "+", "a=b"])
def test_numbers_and_plain_labels_are_unchanged(value):
    assert csv_cell(value) == str(value)


def test_control_characters_are_spelled_out(load):
    assert csv_cell("\t=1\x1b") == r"\t=1\x1b"
    data = load("x\x1b[2J,y\n1,\x1b[31ma\n2,b\n")
    assert (data.feature_names, data.y[0]) == ([r"x\x1b[2J"], r"\x1b[31ma")
