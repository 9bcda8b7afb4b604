"""Row numbers and identifiers are no features, and measurements that resemble them still are."""

import io

import numpy as np
import pandas as pd
import pytest

from dualforms.errors import InputError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(60, 2)), columns=["a", "b"]).assign(kind=np.repeat(["no", "yes"], 30))
BOOTSTRAP = FRAME.sample(frac=1, replace=True, random_state=0)
CODES = RNG.integers(100_000, 999_999, 55)[np.arange(60) % 55]


def again(frame):
    return pd.read_csv(io.StringIO(frame.to_csv()))


def in_r(frame):
    """R makes a repeated row name distinct: 3, 3.1, 3.2."""
    repeats = frame.groupby(level=0).cumcount()
    return frame.set_axis([f"{k + 1}.{n}" if n else str(k + 1) for k, n in repeats.items()])


def first(name, values):
    return pd.concat([pd.Series(values, name=name), FRAME], axis=1)


SAVED = {
    "one repeat": (pd.concat([FRAME, FRAME.tail(1)]), {}),
    "joined thrice": (pd.concat([FRAME] * 3), {}),
    "joined thrice, no header": (pd.concat([FRAME] * 3), {"header": False}),
    "joined with keys": (pd.concat([FRAME] * 2, keys=["u", "v"]), {}),
    "joined thrice, header one short": (pd.concat([FRAME] * 3), {"sep": " "}),
    "bootstrap": (BOOTSTRAP, {}),
    "bootstrap, no header": (BOOTSTRAP, {"header": False}),
    "bootstrap, header one short": (BOOTSTRAP, {"index_label": False}),
    "saved twice": (again(BOOTSTRAP), {}),
    "saved three times": (again(again(BOOTSTRAP)), {}),
    "reset twice": (BOOTSTRAP.reset_index().reset_index(), {"index": False}),
    "R's bootstrap": (in_r(BOOTSTRAP), {}),
    "R's bootstrap as a table": (in_r(BOOTSTRAP), {"sep": " ", "index_label": False}),
    "saved twice from R": (again(in_r(BOOTSTRAP)).rename(columns={"Unnamed: 0": "X"}), {}),
    "saved twice from readr": (again(BOOTSTRAP).rename(columns={"Unnamed: 0": "...1"}), {}),
    "codes, no header": (first("", CODES), {"index": False, "header": False}),
    "text codes": (first("id", [f"P{k % 20}" for k in range(60)]), {"index": False}),
    "a code is missing": (first("id", [np.nan, *CODES[1:]]), {"index": False}),
    "codes come last": (FRAME.assign(id=CODES), {"index": False}),
}
NAMES = ["ID", "PassengerId", "patient_id", "id_user", "Sample code number", "S.No", "No", "rownames"]
NAMES += ["ID #", "Row.names", "row_index", "uid", "Subject"]
SAVED |= {name: (first(name, CODES), {"index": False}) for name in NAMES}


@pytest.mark.parametrize("form", SAVED)
def test_left_out_with_a_note(load, form):
    frame, options = SAVED[form]
    data = load(frame.to_csv(**options))
    np.testing.assert_array_equal(data.X, frame[["a", "b"]])
    assert data.y.tolist() == frame["kind"].tolist()
    assert any(note.startswith("Left out") and "--keep" in note for note in data.notes)


def test_an_option_keeps_it(load):
    content = first("ID", CODES).to_csv()
    assert load(content, keep="ID").feature_names == ["ID", "a", "b"]
    assert load(content, keep="1,2").X[:, 1].tolist() == CODES.tolist()
    with pytest.raises(InputError, match="two roles"):
        load(content, keep="ID", ignore="ID")


@pytest.mark.parametrize(
    ("frame", "header"),
    [
        (first("index", RNG.uniform(1.4, 1.6, 60).round(3)), True),
        (first("NO", RNG.integers(0, 20, 60)), True),
        (first("acid", CODES), True),
        (first("case", RNG.integers(0, 2, 60)), True),
        (first("X", CODES).rename(columns={"a": "Y"}), True),
        (first("", np.arange(60) / 4 + 0.125), True),
        (first("age", RNG.integers(18, 60, 60)), False),
        (first("month", np.arange(60) % 12 + 1), False),
        (first("price", CODES * 100), False),
    ],
    ids=["refraction", "nitric oxide", "acid", "case", "coordinate", "times", "age", "month", "price"],
)
def test_measurements_stay(load, frame, header):
    np.testing.assert_array_equal(load(frame.to_csv(index=False, header=header)).X, frame.iloc[:, :3])


@pytest.mark.parametrize(
    ("name", "values", "noted"),
    [
        ("", CODES // 100, True),
        ("movieid", CODES, True),
        ("instant", np.arange(60), True),
        ("income", CODES, False),
    ],
)
def test_a_doubtful_first_column_stays_with_a_note(load, name, values, noted):
    data = load(first(name, values).to_csv(index=False, header=bool(name)))
    assert data.X.shape == (60, 3)
    assert ("If they are identifiers" in " ".join(data.notes)) == noted


@pytest.mark.parametrize("name", ["class_id", "Index"])
def test_a_last_column_of_classes_is_the_target_whatever_its_name(load, name):
    frame = FRAME[["a", "b"]].assign(**{name: np.arange(60) % 3})
    assert load(frame.to_csv()).schema.target == name
