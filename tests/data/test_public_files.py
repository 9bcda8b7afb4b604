"""The public data sets read as they stand, to the values that other readers give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

from dualforms.data import read
from dualforms.errors import InputError
from tests.support import data_file


@pytest.mark.parametrize(
    "name", ["heart_scale", "svmguide1", "svmguide1.t", "a1a", "a5a", "a9a", "w8a", "cpusmall"]
)
def test_libsvm_files_agree_with_scikit_learn(name):
    data, (X, y) = read(data_file(name)), load_svmlight_file(str(data_file(name)))
    assert (data.X != X).nnz == 0
    np.testing.assert_array_equal(data.y, y)


@pytest.mark.parametrize(
    ("name", "separator", "header", "target"),
    [
        ("magic04.data", ",", 0, None),
        ("spambase.data", ",", None, None),
        ("phoneme.csv", ",", None, None),
        ("shuttle.csv", ",", 0, None),
        ("abalone.csv", ",", None, None),
        ("winequality-red.csv", ";", 0, None),
        ("winequality-white.csv", ";", 0, None),
        ("synth.tr", r"\s+", 0, None),
        ("letter-recognition.data", ",", None, 1),
        ("features.train", r"\s+", None, 1),
        ("features.test", r"\s+", None, 1),
        ("penguins.csv", ",", 0, 1),
        ("longley.csv", ",", 0, 2),
    ],
)
def test_tables_agree_with_pandas(name, separator, header, target):
    frame = pd.read_csv(data_file(name), sep=separator, header=header).dropna()
    y = frame.pop(frame.columns[target - 1 if target else -1])
    X = pd.concat([pd.get_dummies(frame[[c]]) for c in frame if c != "Obs"], axis=1).to_numpy(float)
    data = read(data_file(name), target=target, drop_missing=True)
    np.testing.assert_allclose(data.X, X, rtol=1e-14)
    assert data.y.tolist() == y.tolist()
    np.testing.assert_array_equal(read(data_file(name), schema=data.schema, drop_missing=True).X, data.X)


@pytest.mark.parametrize("name", ["promoters.data", "splice.data"])
def test_sequences_are_found(name):
    rows = [line.split(",") for line in data_file(name).read_text().splitlines()]
    data = read(data_file(name), sequence=True)
    assert list(zip(data.y, data.X, strict=True)) == [(row[0], row[2].strip()) for row in rows]
    assert read(data_file(name), schema=data.schema).X == data.X


@pytest.mark.parametrize(
    "name",
    [
        "letter-recognition.data",
        "features.train",
        "promoters.data",
        "splice.data",
        "longley.csv",
        "penguins.csv",
    ],
)
def test_a_last_column_that_is_not_the_target_is_questioned(name):
    with pytest.raises(InputError, match="--target"):
        read(data_file(name))
