"""Choosing columns for training, and finding them again for prediction."""

import json

import pytest

from dualforms.data import Schema, _source, read
from dualforms.errors import InputError, TooLargeError

TABLE = "a,colour,b,y\n1,red,10,no\n2,blue,20,yes\n3,red,35,no\n"


@pytest.mark.parametrize("target", ["b", "B ", 3, "3", -2, "-2"])
def test_the_target_by_name_or_position(load, target):
    data = load(TABLE, target=target, ignore="y,2")
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == ([[1], [2], [3]], [10, 20, 35], ["a"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 0}, "a position from 1 to 4"),
        ({"target": "z"}, "no column 'z'.*'a', 'colour'"),
        ({"target": "y", "ignore": ["y"]}, "two roles"),
        ({"ignore": [1, 2, 3]}, "at least one feature"),
        ({"task": "regression"}, "column 'y', holds text such as 'no'"),
        ({"task": "ranking"}, "task is 'ranking'"),
    ],
)
def test_bad_options(load, options, message):
    with pytest.raises(InputError, match=message):
        load(TABLE, **options)


def test_dropped_rows_keep_their_lines(load):
    data = load(TABLE + '\n4,NA,1,no\n"5\n",red,1,no\n6,green,1,\n', drop_missing=True)
    assert (data.lines, data.dropped) == ([2, 3, 4, 7], [6, 9])
    assert data.feature_names == ["a", "colour=blue", "colour=red", "b"]


def test_identifiers_are_not_categories_and_measurements_are_not_classes(load):
    content = "who,x,y\n" + "".join(f"{'ab'[i % 2] * (i + 1)},{i},{i / 7}\n" for i in range(30))
    with pytest.raises(InputError, match=r"column 'who'.*--ignore"):
        load(content)
    with pytest.raises(InputError, match=r"not classes.*regression"):
        load(content, ignore="who", task="classification")


def test_a_label_column_that_is_not_last_is_pointed_out(load):
    with pytest.raises(InputError, match=r"column 'label'.*--target"):
        load("label,a,b\n0,1,2\n1,3,4\n")


def test_sequences_keep_their_case_and_need_no_label_to_predict(load):
    data = load("label,seq\n+,acGTac\n-,ttgaca\n", sequence=True)
    assert (data.X, data.y.tolist()) == (["acGTac", "ttgaca"], ["+", "-"])
    for content in "gg\ncc\n", "seq\ngg\ncc\n", "-,gg\n+,cc\n":
        assert load(content, schema=data.schema).X == ["gg", "cc"]


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("y,extra,B,colour,a\nYES,0,7,Red,5\n", ["yes"]),
        ("b,colour,a\n7,red,5\n", None),
        ("a,colour,b,y\n5,red,7,\n", None),
        ("5,red,7,maybe\n", ["maybe"]),
        ("5,red,7,?\n", None),
        ("5,red,7\n", None),
    ],
)
def test_prediction_files(load, content, y):
    data = load(content, schema=load(TABLE).schema)
    assert data.X.tolist() == [[5, 0, 1, 7]]
    assert (None if data.y is None else data.y.tolist()) == y


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,colour,b\n1,pink,2\n", "Line 2, column 'colour': 'pink' is not among"),
        ("a,colour,y\n1,red,no\n", "lacks the column 'b'"),
        ("1,red\n", "has 2 columns"),
        ("1 1:2\n", "LIBSVM file, and the model was fitted on a table"),
    ],
)
def test_prediction_files_that_do_not_fit(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content, schema=load(TABLE).schema)


def test_libsvm_files_of_other_widths(load):
    schema = load("1 1:1 3:2\n0 2:1\n").schema
    assert load("1 1:4\n", schema=schema).X.toarray().tolist() == [[4, 0, 0]]
    assert load("1\n", schema=schema).X.toarray().tolist() == [[0, 0, 0]]
    wider = load("4:7\n", schema=schema)
    assert (wider.X.toarray().tolist(), wider.y, wider.feature_names[-1]) == ([[0, 0, 0, 7]], None, "4")
    assert "index 4" in wider.notes[0]
    with pytest.raises(InputError, match="index 0"):
        load("1 0:1\n", schema=schema)


@pytest.mark.parametrize("content", [TABLE, "1 0:1\n2 4:1\n", "1,0.5\n2,1.5\n"])
def test_a_schema_survives_json(load, content):
    schema = load(content, task="classification").schema
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema


@pytest.mark.parametrize(
    "value", [None, -1, 1.0, "", "\x1b", [[]], ["a", "a"], [1, "a"], {"a": 1}, {"z": ["u"]}]
)
def test_a_damaged_schema_is_refused(load, value):
    stored = load(TABLE).schema.to_dict()
    for name in stored.keys() - ({"labels"} if value is None else set()):
        with pytest.raises(InputError, match="Fit the model again"):
            Schema.from_dict(stored | {name: value})


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(load, monkeypatch, limit):
    monkeypatch.setattr(_source, limit, 10)
    with pytest.raises(TooLargeError, match="more than 10"):
        load(TABLE)


def test_paths_that_are_no_file(tmp_path):
    for path in tmp_path, tmp_path / "absent":
        with pytest.raises(InputError, match="cannot be read"):
            read(path)
