"""Headers of numbers, labels that only look like numbers, typed formats, and what is said outright."""

import bz2
import io
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff

from dualforms._core.files import decoded
from dualforms.data import _source
from dualforms.errors import InputError, TooLargeError


def body(width, last="01", n=20, whole=False):
    X = np.random.default_rng(0).integers(0, 40, (n, width)) / (1 if whole else 41)
    return "".join(",".join([*map("{:g}".format, row), last[k % 2]]) + "\n" for k, row in enumerate(X))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (",".join(map(str, [*range(30), 0])), body(30)),
        (",".join(map(str, [*range(30), 0])), body(30, whole=True)),
        ("0,1,2,0", body(3)),
        ("0,1,2,0", body(3, "uv")),
        ("0,1,2,0,1,0", body(5)),
        ("a,b,0,1,2", body(4)),
        ("400.5,402.1,protein", body(2, n=3)),
        ("400.5,402.1,kind", body(2, "uv", n=3)),
        ("4000.2,3998.1,3996.3,3994.2,3992.4,3990.3,3988.2", body(6)),
        ("weight,2020,2021", body(2, whole=True)),
        ("x,y,10,20", body(3, whole=True)),
    ],
    ids=range(11),
)
def test_a_clear_header_of_numbers(load, header, rows):
    data = load(f"{header}\n{rows}")
    np.testing.assert_array_equal(data.X, load(rows, header=False).X)
    assert data.schema.has_header
    one_row = f"{header}\n{rows.splitlines()[0]}\n"
    np.testing.assert_array_equal(load(one_row, schema=data.schema).X, data.X[:1])


@pytest.mark.parametrize(
    ("top", "rows"),
    [("0,0", body(1)), ("0,1,0", body(2)), ("0,1,2,0", body(3, whole=True)), ("900,700,1", body(2))],
    ids=range(4),
)
def test_a_doubtful_first_row_gets_a_note_and_an_option(load, top, rows):
    content = f"{top}\n{rows}"
    assert "Took line 1 as data" in " ".join(load(content).notes)
    for header, n in (True, 20), (False, 21):
        data = load(content, header=header)
        assert len(data.y) == n
        assert "Took line" not in " ".join(data.notes)


def test_ordinary_first_rows_are_never_headers(load):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.choice([3, 12, 40]), rng.integers(2, 8)
        X = rng.choice([rng.normal(size=shape), rng.integers(0, 5, shape), rng.lognormal(0, 2, shape)]).round(
            2
        )
        rows = (",".join([*map("{:g}".format, row), "uv"[k % 2]]) for k, row in enumerate(X))
        assert len(load("\n".join(rows), target=-1).y) == len(X)


def test_separator_and_encoding_said_outright(load):
    content = "město:x:y\nPlzeň:1,5:a\nŘíčany:2,5:b\n".encode("cp1250")
    data = load(content, separator=":", encoding="cp1250")
    assert data.feature_names == ["město=Plzeň", "město=Říčany", "x"]
    assert data.X[:, 2].tolist() == [1.5, 2.5]
    for options, message in [
        ({"encoding": "utf-8"}, "not text in utf-8"),
        ({"encoding": "klingon"}, "unknown"),
        ({"encoding": "zip"}, "unknown"),
        ({"separator": "::"}, "one character"),
        ({"header": 0}, "True or False"),
    ]:
        with pytest.raises(InputError, match=message):
            load(content, **options)


@given(st.text("aé€ñ°µÉß½“,;1.\n", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_that_is_no_prose_is_decoded(text, encoding):
    text += "é,"  # without it, some Windows-1252 is also UTF-8
    assert decoded(text.encode(encoding))[0] == text


def labelled(labels):
    return "x,y\n" + "".join(f"{k}.5,{labels[k % len(labels)]}\n" for k in range(12))


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["1.1", "1.10", "2.0"], "classification"),
        (["07", "007", "8"], "classification"),
        (["07", "007", "8"], None),
        (["12345678901234567890", "12345678901234567891"], None),
        (["9007199254740993", "9007199254740992", "1"], "classification"),
    ],
)
def test_labels_that_differ_as_text_stay_apart(load, labels, task):
    data = load(labelled(labels), task=task)
    assert data.y[: len(labels)].tolist() == labels
    assert f"'{labels[0]}'" in " ".join(data.notes)
    assert load(labelled(labels), schema=data.schema).y.tolist() == data.y.tolist()


def test_spellings_of_one_number_are_one_label(load):
    assert load(labelled(["+1", "1", "1.0", "1e0", "-1"]), task="classification").schema.labels == (-1, 1)
    content = labelled(["1.1", "1.10", "2.5", "3"])
    assert load(content, task="regression").y[:2].tolist() == [1.1, 1.1]
    assert "'1.1', '1.10' in column 'y' as numbers" in " ".join(load(content).notes)


ARFF = """% a comment, it's free text
@RELATION 'two words'
@attribute 'body mass' NUMERIC
@attribute doors {2,4}
@attribute kind {'big cat',dog}

@data
1.5,4,'big cat'
?,2,dog
0,2,'big cat'
2.5,2,dog
"""


def test_arff_agrees_with_scipy(load):
    rows = np.delete(arff.loadarff(io.StringIO(ARFF))[0], 1)
    sparse = ARFF.replace("0,2,'big cat'", "{}").replace("2.5,2,dog", "{0 2.5, 2 dog} % the last")
    for content in ARFF, sparse, ARFF.replace("'big cat'", '"big cat"').replace(",", " , "):
        data = load(content, drop_missing=True)
        assert data.feature_names == ["body mass", "doors=2", "doors=4"]
        assert data.X.tolist() == [[mass, doors == b"2", doors == b"4"] for mass, doors, _ in rows]
        assert data.y.tolist() == [kind.decode() for kind in rows["kind"]]
        assert (data.lines, data.dropped) == ([8, 10, 11], [9])
    assert load(ARFF, target="doors", drop_missing=True).schema.labels == (2, 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5,4,", "1.5,", "Line 8 .* usual 3 cells"),
        ("2.5,2,dog", "{0 2.5, 3 dog}", "Line 11 is not"),
        ("2.5,2,dog", "{0 2.5, 0 1}", "Line 11 is not"),
        ("NUMERIC", "relational", "Line 3 is not"),
        ("@data\n", "", "Line 7 is not @data"),
    ],
)
def test_a_bad_arff_line_is_named(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(ARFF.replace(old, new))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("dtype", [float, np.float32, ">f8", int, bool])
def test_npy_keeps_every_bit(load, dtype):
    array = np.asfortranarray(np.vstack([range(8), np.random.default_rng(0).normal(0, 9, (9, 8))]), dtype)
    data = load(npy(array), target=-1)
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), array)


def test_npy_with_names_and_npy_that_is_no_table(load):
    data = load(npy(np.array([(1.5, "u"), (2, "v")], [("mass", float), ("kind", "U1")])))
    assert (data.feature_names, data.y.tolist()) == (["mass"], ["u", "v"])
    for array, message in (np.ones((2, 2, 2)), "shape"), (np.eye(2) * 1j, "real"), ([[None]], "objects"):
        with pytest.raises(InputError, match=message):
            load(npy(array))


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_the_limit_on_size_holds_after_unpacking(load, monkeypatch, pack):
    monkeypatch.setattr(_source, "MAX_BYTES", 1000)
    with pytest.raises(TooLargeError, match="1,000 bytes"):
        load(pack(b"1,2\n" * 251))


def test_a_lone_column_of_quoted_cells_is_not_split(load):
    assert load('"0,5"\n"1,5"\n', schema=load("1.5,a\n2.5,b\n").schema).X.tolist() == [[0.5], [1.5]]


@pytest.mark.parametrize(("top", "labels"), [("0,1,0", "01"), ("5,3,kind2", "pq")])
def test_a_first_row_that_is_only_a_little_odd_gets_a_note(load, top, labels):
    data = load(top + "".join(f"\n{2 + k % 7},{k % 5},{labels[k % 2]}" for k in range(20)))
    assert len(data.y) == 21
    assert "Took line 1 as data" in " ".join(data.notes)


def test_two_spellings_of_one_number_merge_with_a_note(load):
    data = load("x,y\n.5,1E1\n1.5,10\n2.5,2\n3.5,2\n", task="classification")
    assert data.y.tolist() == [10, 10, 2, 2]
    assert "'10' as '1E1'" in " ".join(data.notes)


def test_keels_arff(load):
    data = load(
        "@relation r\n@attribute a real[0, 5]\n@attribute c {p,q}\n@inputs a\n@outputs c\n@data\n1, p\n2, q"
    )
    assert (data.X.tolist(), data.y.tolist()) == ([[1], [2]], ["p", "q"])
