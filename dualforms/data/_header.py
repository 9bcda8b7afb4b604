"""Where the titles end, and which row, if any, names the columns."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import count, pairwise, takewhile

from dualforms.data._numbers import MISSING, is_absent, is_number, parse
from dualforms.data._text import name_key

_USUAL_NAMES = frozenset(["sequence", "seq", "string", "text", "label", "class", "target", "name", "id"])
_MOST_TITLES = 50


@dataclass(frozen=True)
class Expected:
    """What the caller knows of the file: the keys of some column names, and some labels and categories."""

    names: set[str]
    values: set[str]


def locate(rows: list[list[str]], lines: list[int], width: int, expected: Expected) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    shape = _Shape(rows, width, expected)
    top = rows[:_MOST_TITLES]
    wide = [i for i, row in enumerate(top) if shape.is_wide(row)]
    for i in wide if len(expected.names) > 1 else []:
        if 2 * len(expected.names & set(map(name_key, top[i]))) > len(expected.names):
            return i, True
    if not shape.numeric:
        first = next((i for i in wide if len(top[i]) >= width and not any(top[i][width:])), 0)
        return first, _heads_text(rows[first], rows[first + 1 : first + 5000], expected)
    data = next((i for i, row in enumerate(top) if shape.is_data(row)), len(top))
    if data + 1 < len(rows) and shape.has_numbers_for_names(rows[data], rows[data + 1]):
        return data, True
    if named := [i for i in range(data) if shape.may_be_header(top[i])]:
        # The fullest row; of equals, the first after the last blank line.
        return max(named, key=lambda i: (_filled(top[i]), lines[i] - i, -i)), True
    # Too few names just above the numbers: a header over rows cut at their decimal commas, not a title.
    if 0 < data < len(top) and lines[data] == lines[data - 1] + 1 and _are_words(top[data - 1]):
        return data - 1, True
    # A row of numbers is never a title, however few they are.
    with_numbers = (i for i in range(data) if shape.tally(top[i])[0] > shape.tally(top[i])[1])
    return next(with_numbers, min(data, len(rows) - 1)), False


def is_second(rows: list[list[str]], width: int) -> bool:
    """Whether the first of the rows under a header has words, and no number, in several numeric columns."""
    shape = _Shape(rows, width, Expected(set(), set()))
    numbers, words = shape.tally(rows[0])
    return len(shape.numeric) > 1 and words > 0 and not numbers and not shape.is_data(rows[0])


class _Shape:
    """What the body of the table looks like, judged from a sample."""

    def __init__(self, rows: list[list[str]], width: int, expected: Expected) -> None:
        sample = [row for row in rows[1:300] if len(row) >= width] or [rows[0] + [""] * width]
        columns = list(zip(*sample, strict=False))[:width]
        self.width, self.expected = width, expected
        self.used = sum(map(any, columns))
        self.numeric = [j for j, cells in enumerate(columns) if _mostly_numbers(cells)]
        self.text = {j: Counter(columns[j]) for j in set(range(width)) - set(self.numeric)}

    def is_wide(self, row: list[str]) -> bool:
        # R leaves out the name of its row names, so a header may be one cell short.
        return len(row) >= self.width - 1 and 2 * _filled(row) > self.used

    def tally(self, row: list[str]) -> tuple[int, int]:
        """The numbers and the words that the row has in the numeric columns."""
        cells = [row[j] for j in self.numeric if j < len(row) and not is_absent(row[j])]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def is_data(self, row: list[str]) -> bool:
        if len(row) < self.width or row[0].startswith("# "):
            return False
        numbers, words = self.tally(row)
        texts = [(row[j], seen) for j, seen in self.text.items() if row[j]]
        recurs = any(seen[cell] > 2 or cell in self.expected.values for cell, seen in texts)
        only_gaps = all(cell in MISSING for cell in row)
        return (self.is_wide(row) and numbers >= max(words, 1)) or (recurs and words < 2) or only_gaps

    def may_be_header(self, row: list[str]) -> bool:
        if not self.tally(row)[1]:
            return False
        return 2 * _filled(row) > self.used or (len(row) == self.width and not row[0] and bool(row[-1]))

    def has_numbers_for_names(self, row: list[str], below: list[str]) -> bool:
        """Whether the row is a header such as `0,1,2` from pandas, or `400,410,420,species`."""
        if _counts_columns(row, below):
            return True
        words = {j: cell for j, cell in enumerate(row[: self.width]) if cell and not is_number(cell)}
        if not words or any(self.text[j][cell] > 1 for j, cell in words.items() if j in self.text):
            return False
        if set(words.values()) & (self.expected.values | MISSING):
            return False
        is_named = any(name_key(cell) in self.expected.names | _USUAL_NAMES for cell in words.values())
        counts = _run(row) > 2 and not _run(below) > 2
        return is_named or counts or (_evenly_spaced(row) and not _evenly_spaced(below))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _are_words(row: list[str]) -> bool:
    return len(row) > 1 and all(cell and not is_number(cell) for cell in row)


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    present = [cell for cell in cells if cell == "-" or not is_absent(cell)][:40]
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def _evenly_spaced(row: list[str]) -> bool:
    values = [value for cell in row if (value := parse(cell, ".")) is not None]
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    return len(values) > 4 and len(steps) == 1 and 0 not in steps


def _run(row: list[str]) -> int:
    """How many cells count up by one, as 0, 1, 2 or years do, if the row has no other number."""
    cells = row if row[0] else row[1:]
    if not (cells and cells[0].isdecimal() and len(cells[0]) < 5):
        return 0
    run = len(list(takewhile(lambda pair: pair[0] == str(pair[1]), zip(cells, count(int(cells[0]))))))
    return 0 if any(map(is_number, cells[run:])) else run


def _counts_columns(row: list[str], below: list[str]) -> bool:
    start = 0 if row[0] else 1
    if (run := _run(row)) < 2:
        return False
    decimals = sum("." in cell or "," in cell for cell in below[start : start + run])
    if row[start] == "0" and (run >= 6 or decimals == run or (start and run > 2)):
        return True
    return run > 2 and 2 * decimals >= run and _run(below) < run


def _heads_text(row: list[str], below: list[list[str]], expected: Expected) -> bool:
    """With no numbers to go by: a header's cells never recur, even where the values below all do."""
    if set(row) & expected.values:
        return False
    columns = [Counter(other[j] for other in below if j < len(other)) for j in range(len(row))]
    fresh = [cell for cell, column in zip(row, columns, strict=True) if cell not in column]
    if any(name_key(cell) in expected.names | _USUAL_NAMES for cell in fresh):
        return True
    if not below:
        return not expected.names
    return len(fresh) >= _filled(row) and any(2 * len(column) <= len(below) for column in columns if column)
