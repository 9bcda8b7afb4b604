"""A saved model takes its own training table from pandas."""

import io

import numpy as np
import pandas as pd
import pytest

import dualforms as dfm
from dualforms.data import read
from dualforms.persistence.files import as_model


def fitted(tmp_path, header, cities):
    rows = "".join(f"{k * 0.7 % 3:.2f},{cities[k % len(cities)]},{k % 4}.5,{k % 3}\n" for k in range(30))
    (tmp_path / "f").write_text(header + rows, encoding="utf-8")
    data = read(tmp_path / "f")
    solution = dfm.solve(dfm.ridge(data.X, data.y))
    frame = pd.read_csv(io.StringIO(header + rows), header=0 if header else None)
    return as_model(solution, schema=data.schema), frame, solution.decision_function(data.X)


@pytest.mark.parametrize(
    ("header", "cities"),
    [
        ("x,city,z,y\n", ["San  Luis", " Oslo ", "Cafe\u0301", "a\xa0b", "\x1b[m"]),
        ("x,city,z,y\n", [*["Oslo"] * 15, "OSLO.", *["Rome"] * 14]),
        ("x,city,z,y\n", ["TRUE", "FALSE"]),
        ("x,city,z,y\n", ["None", "Brick"]),
        (" x , home  city,z, y\n", ["a", "b"]),
        ("x,,x,y\n", ["a", "b"]),
        ("", ["a", "b", "c"]),
        ("", ["a", "b"]),
    ],
)
def test_the_training_table(tmp_path, header, cities):
    model, frame, expected = fitted(tmp_path, header, cities)
    np.testing.assert_allclose(model.predict(frame), expected)
    np.testing.assert_allclose(model.predict(frame.iloc[:, :-1]), expected)


def test_categories_that_pandas_took_for_numbers(tmp_path):
    model, frame, expected = fitted(tmp_path, "x,doors,z,y\n", ["02", "4", "more"])
    np.testing.assert_allclose(model.predict(frame[:2].astype({"doors": float})), expected[:2])
    for cell in 3, np.nan:
        with pytest.raises(dfm.InputError, match="not among"):
            model.predict(frame.assign(doors=cell))
