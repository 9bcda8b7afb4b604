"""The quick reading of large tables gives just what the careful one does, errors and notes included."""

import random

import numpy as np
import pytest

from dualforms.data import _bulk, read
from dualforms.errors import InputError

ODD_CELLS = [
    *["", " ", "NA", "nan", "inf", "-", "?", "1e999", "word", "1_0", "0x10", "1d3", "1.2.3", "2020-01-02"],
    *["1,5", '"1,5"', '"2"', '""', '"3', '4"', ' "5"', '"6" ', '"a""b"', '"7\n8"', "1 000", "1.250", "# 9"],
    *[
        "\u0663",
        "\u22121",
        "\xa02",
        "3\x0c",
        "\x1c4",
        "+.5",
        "5.",
        "-0",
        "Total",
        "3:1",
        "1" * 400,
        "\t6",
        "1.0",
    ],
]
COLUMNS = [
    lambda rng, i: repr(rng.gauss(0, 1)),
    lambda rng, i: f"{rng.gauss(0, 1):.2e}",
    lambda rng, i: f"{rng.uniform(1, 9):.3f}",
    lambda rng, i: str(rng.randrange(999)),
    lambda rng, i: str(rng.randrange(2)),
    lambda rng, i: str(i),
    lambda rng, i: f'"{i + 1}"',
    lambda rng, i: rng.choice(["yes", "no"]),
]


def random_file(rng):
    width = rng.choice([2, 3, 3, 4, 11])
    makers = rng.choices(COLUMNS, k=width)
    rows = [[make(rng, i) for make in makers] for i in range(rng.choice([30, 400]))]
    for _ in range(rng.choice([0, 1, 1, 2])):
        rng.choice([rows[0], rows[-1], *rng.sample(rows[-40:], 3)])[rng.randrange(width)] = rng.choice(
            ODD_CELLS
        )
    if rng.random() < 0.3:
        odd_row = rng.choice([[], [""] * width, ["1"] * (width + 1), ["1"] * (width - 1), ["# note"], [" "]])
        rows.insert(rng.choice([1, len(rows) - 5]), odd_row)
    names = [f"x{j}" for j in range(width)]
    top = rng.choice(
        [[], [names], [names], [names[1:]], [["Title"], [], names], [["# note"], ["id", *names[1:]]]]
    )
    separator = rng.choice([",", ",", ", ", ";", "\t", " ", "  \t", "|"])
    return rng.choice(["\n", "\r\n"]).join(map(separator.join, top + rows)) + rng.choice(["", "\n"])


def outcome(path, **options):
    try:
        data = read(path, **options)
    except InputError as error:
        return str(error), None
    y = None if data.y is None else (data.y.dtype, data.y.tobytes())
    return (data.X.shape, data.X.tobytes(), y, data.lines, data.dropped, data.notes), data.schema


@pytest.fixture
def both_ways(monkeypatch, tmp_path):
    """Reads a text twice, asserts that the outcomes are equal, and says whether the quick way was taken."""
    monkeypatch.setattr(_bulk, "CHUNK_CELLS", 256)
    quick, taken = _bulk.table, []
    monkeypatch.setattr(_bulk, "table", lambda *args: taken.append(quick(*args)) or taken[-1])

    def compare(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        monkeypatch.setattr(_bulk, "LEAST_CHARACTERS", np.inf)
        careful = outcome(path, **options)
        monkeypatch.setattr(_bulk, "LEAST_CHARACTERS", 0)
        assert outcome(path, **options) == careful, text
        return bool(taken and taken[-1]), careful[1]

    return compare


def test_random_tables_with_odd_cells_and_rows(both_ways):
    rng = random.Random(0)
    quick = 0
    for _ in range(TRIALS := 120):
        text = random_file(rng)
        task = rng.choice([None, None, "regression", "classification"])
        taken, schema = both_ways(text, task=task, drop_missing=rng.random() < 0.5)
        quick += taken
        if schema and rng.random() < 0.3:
            both_ways(text, schema=schema)
    assert quick > TRIALS / 2


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_plain_numbers_are_never_split_into_cells(tmp_path, monkeypatch, separator):
    table = np.random.default_rng(0).normal(size=(500, 12))
    np.savetxt(tmp_path / "table", table, delimiter=separator)
    monkeypatch.setattr(_bulk._Block, "text", None)
    data = read(tmp_path / "table")
    assert np.array_equal(np.column_stack([data.X, data.y]), table)
    assert data.lines == list(range(1, 501))
