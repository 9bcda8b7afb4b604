"""Whatever the bytes, reading gives sound data or one of our errors, in printable words."""

import bz2
import gzip
import io
import lzma
import random
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualforms.data import Schema, read
from dualforms.errors import InputError

SEEDS = [
    b"Title\n\n,a,b,y\n0,1.5,red,no\n1,2,blue,yes\n2,NA,red,no\n3,4,red,yes\n",
    b"1,5;2;0\n2,5;3;1\n3;4;1\n",
    b"# a y\n1 2\n3 4\n",
    b"+1 1:0.5 3:2 # c\n-1\n-1 qid:1 2:1\n",
    b"+,n1,acgtacgt\n-,n2,ttgacagg\n+,n3,acgtaggt\n",
    b"% c\n@relation r\n@attribute 'a b' real\n@attribute s {0,1}\n@attribute y {u,v}\n"
    b"@data\n1.5,0,u\n{0 2,2 v}\n",
    b'"400.5,402,oil"\n"1,2,07"\n"3,4,007"\n"3,5,07"\n',
    b"0 1: .5 3: 2\n1 2: 1\n",
]
PIECES = [
    *(bytes([b]) for b in b",;\t \n\r\"#:.-_0e{}%@'\0\x1b\xff\x81"),
    b"nan",
    b"1e999",
    b"9" * 30,
    b"\xff\xfe",
    b"Total",
]
OPTIONS = [
    {},
    {"drop_missing": True},
    {"target": 1},
    {"sequence": True},
    {"task": "regression"},
    {"ignore": "-1"},
    {"keep": 1, "task": "classification"},
    {"header": True},
    {"header": False, "separator": ","},
    {"encoding": "cp1250"},
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 5)):
        at = rng.randint(0, len(content))
        piece = rng.choice([b"", *PIECES]) * rng.choice([1, 1, 3])
        content = content[:at] + piece + content[at + rng.choice([0, 0, 1, 4, 30]) :]
    return content


def is_read(load, content, **options):
    data, words = None, ""
    try:
        data = load(content, **options)
    except InputError as error:
        words = str(error)
    assert not any(char < " " for char in words + "".join(data.notes if data else []))
    if data:
        assert Schema.from_dict(data.schema.to_dict()) == data.schema
        assert np.shape(data.X)[0] == len(data.lines) == len(data.lines if data.y is None else data.y) > 0
        assert isinstance(data.X, list) or np.isfinite(abs(data.X).max())
    return data is not None


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_mutated_text(load, seed):
    rng = random.Random(seed)
    schema = load(SEEDS[seed], drop_missing=True, sequence=seed == 4, target=1 if seed == 4 else None).schema
    choices = [*OPTIONS, {"schema": schema}, {"schema": schema, "drop_missing": True}]
    results = {is_read(load, mutated(SEEDS[seed], rng), **rng.choice(choices)) for _ in range(400)}
    assert results == {True, False}


def test_mutated_gzip_and_workbooks(load):
    rng, book, file = random.Random(0), openpyxl.Workbook(), io.BytesIO()
    for row in ["a", "y"], [1.5, "u"], [2, "v"]:
        book.active.append(row)
    book.save(file)
    source, results = zipfile.ZipFile(file), set()
    for _ in range(80):
        changed, damaged = rng.choice(source.namelist()), io.BytesIO()
        with zipfile.ZipFile(damaged, "w") as archive:
            for name in source.namelist():
                archive.writestr(
                    name, mutated(source.read(name), rng) if name == changed else source.read(name)
                )
        packed = mutated(gzip.compress(SEEDS[1], mtime=0), rng)
        results |= {is_read(load, content) for content in (damaged.getvalue(), packed)}
    assert results == {True, False}


def test_mutated_arrays_and_archives(load):
    rng = random.Random(0)
    seeds = [bz2.compress(SEEDS[1]), lzma.compress(SEEDS[3], preset=0)]
    for array in np.arange(12.0).reshape(4, 3), np.array([(1.5, "u"), (2, "v")], "f4,U1"):
        np.save(file := io.BytesIO(), array)
        seeds.append(file.getvalue())
    for seed in seeds:
        assert is_read(load, seed)
        changed = [mutated(seed, rng) for _ in range(100)]
        for at in range(len(seed)):  # a flipped bit keeps the length, which the formats check first
            changed.append(seed[:at] + bytes([seed[at] ^ 1 << rng.randrange(8)]) + seed[at + 1 :])
        assert False in {is_read(load, content) for content in changed}


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", "."), (" ", "."), (";", ","), ("\t", ",")]),
)
def test_every_float_is_read_exactly(tmp_path, rows, marks):
    rows, (separator, mark) = [(0.5, 0.5, 0.5), *rows], marks
    lines = [separator.join(map(str, row)).replace(".", mark) for row in [("a", "b", "y"), *rows]]
    (tmp_path / "data").write_text("\n".join(lines))
    data = read(tmp_path / "data")
    np.testing.assert_array_equal(np.column_stack([data.X, data.y]), rows)
