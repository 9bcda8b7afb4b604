"""Where the titles end, and which row, if any, names the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from dualforms.data._numbers import MISSING, are_plain, is_absent, is_number, parse
from dualforms.data._text import HEADER, NO_HEADER, name_key

_USUAL_NAMES = frozenset(["sequence", "seq", "string", "text", "label", "class", "target", "name", "id"])
_MOST_TITLES = 50
_SAMPLE = 300  # rows that the table is judged by
ROWS_SEEN = _MOST_TITLES + _SAMPLE + 2  # by `locate`, as a rule
_JOINED = ["0", "1", "0"]
_PRESENT = 40  # cells that show whether a column is numeric
_FEW = 10  # fewer rows than this show neither the range of a column nor the usual order within a row
_LONG = 6  # this many numbers are seldom in order by chance
# Points of evidence that a row with numbers is a header: enough for a note, and enough to take it as one.
_DOUBTFUL = 2
_CLEAR = 4


@dataclass(frozen=True)
class Expected:
    """What the caller knows: the keys of some names, some labels and categories, and if there is a header.

    `features` holds the names of a training file's features, which may be numbers.
    """

    names: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    features: tuple[str, ...] = ()
    header: bool | None = None


def locate(
    rows: list[list[str]], lines: list[int], width: int, expected: Expected, notes: list[str]
) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header. A doubt gets a note."""
    shape = _Shape(rows, width, expected)
    start, has_header = _first_row(rows, lines, shape)
    if expected.header is not None:
        return start, expected.header
    row = rows[start]
    if has_header and (not shape.numeric or 2 * sum(map(is_number, row)) > width):
        although = ", although they are numbers" if shape.numeric else ""
        notes.append(
            f"Took line {lines[start]} as the names of the columns{although}. "
            f"If it is data, pass {NO_HEADER}."
        )
    elif not has_header and shape.is_doubtful(row, rows[start + 1 :]):
        notes.append(f"Took line {lines[start]} as data, not as a header. If it is one, pass {HEADER}.")
    return start, has_header


def is_settled(above: int, body: list[list[str]], is_all: bool) -> bool:
    """Whether further rows like these would leave what `locate` found, given that a column is all numbers."""
    is_enough = above + len(body) >= ROWS_SEEN - _PRESENT // 2 and body[0] != _JOINED
    return is_all or (is_enough and above <= _PRESENT // 2)


def _first_row(rows: list[list[str]], lines: list[int], shape: _Shape) -> tuple[int, bool]:
    width = shape.width
    expected = shape.expected
    top = rows[:_MOST_TITLES]
    wide = [i for i, row in enumerate(top) if shape.is_wide(row)]
    for i in wide if len(expected.names) > 1 else []:
        if 2 * len(expected.names & set(map(name_key, top[i]))) > len(expected.names):
            return i, True
    if not shape.numeric:
        first = next((i for i in wide if len(top[i]) >= width and not any(top[i][width:])), 0)
        return first, _heads_text(rows[first], rows[first + 1 : first + 5000], expected)
    data = next((i for i, row in enumerate(top) if shape.is_data(row)), len(top))
    if data < len(top) and shape.evidence(top[data], rows[data + 1 :]) >= _CLEAR:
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
    shape = _Shape(rows, width, Expected())
    numbers, words = shape.tally(rows[0])
    return len(shape.numeric) > 1 and words > 0 and not numbers and not shape.is_data(rows[0])


class _Shape:
    """What the body of the table looks like, judged from a sample."""

    def __init__(self, rows: list[list[str]], width: int, expected: Expected) -> None:
        sample = [row for row in rows[1:_SAMPLE] if len(row) >= width] or [rows[0] + [""] * width]
        columns = list(zip(*sample, strict=False))[:width]
        self.width = width
        self.expected = expected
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

    def is_doubtful(self, row: list[str], below: list[list[str]]) -> bool:
        """Whether a first row that passes for data might be a header. `0,1,0` names two joined frames."""
        is_joined = row == _JOINED and len(below) >= _FEW and row not in below
        return not self.numeric or is_joined or self.evidence(row, below) >= _DOUBTFUL

    def evidence(self, row: list[str], below: list[list[str]]) -> int:
        """Points for a row with numbers being a header, such as `0,1,2,0` or `400.5,402.1,protein`.

        They come from its order, from numbers that are unlike their columns, and from words that are.
        """
        below = [other for other in below[:_SAMPLE] if len(other) >= self.width]
        cells = {j: cell for j, cell in enumerate(row[: self.width]) if cell}
        words = {j: cell for j, cell in cells.items() if not is_number(cell)}
        columns = list(zip(*below, strict=False))
        known = self.expected.values | MISSING
        if not below or any(word in known or columns[j].count(word) > 1 for j, word in words.items()):
            return 0
        features = self.expected.features
        if features and tuple(cell for cell in row if cell in features)[: len(features)] == features:
            return _CLEAR
        points = _order(row)
        if points and ((points < 3 and len(below) < _FEW) or any(_order(other) >= points for other in below)):
            points = 0
        numbers = cells.keys() - words.keys()
        odd = sum(_is_odd(row[j], columns[j]) for j in numbers)
        if odd and 2 * odd >= len(numbers):
            points += 2 if odd > 1 or points or set(row) == {"0"} else 1
        for j, word in words.items():
            if name_key(word) in self.expected.names | _USUAL_NAMES:
                points += _CLEAR
            elif j in self.numeric:
                points += 3 if word[0].isalpha() and "inf" not in word.lower() else 0
            elif word not in columns[j] and len(set(columns[j])) < len(below):
                is_alone = len(below) >= _FEW and min(Counter(columns[j]).values()) > 1
                points += 2 if points > 1 else is_alone
        return points + (points > 0 and (bool(words) or not row[0]))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _are_words(row: list[str]) -> bool:
    return len(row) > 1 and all(cell and not is_number(cell) for cell in row)


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    if are_plain(cells[:_PRESENT]):
        return True
    present = list(islice((cell for cell in cells if cell == "-" or not is_absent(cell)), _PRESENT))
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def _order(row: list[str]) -> int:
    """Points for the row's numbers being in order: 3 for even steps, 1 for any, and 1 more if they are many.

    Joined frames of pandas start again at 0, so each run from a 0 is taken alone.
    """
    values = [value for cell in row if (value := _value(cell)) is not None]
    runs = np.split(values, [k for k, value in enumerate(values) if k and value == 0])
    longest = max(map(len, runs))
    steps = {round(b - a, 6) for run in runs for a, b in pairwise(run.tolist())}
    counts = steps == {1} and (longest > 2 or values == [0, 1])
    if counts or (len(steps) == 1 and 0 not in steps and longest > 4):
        return 3 + (longest >= _LONG)
    return (1 + (longest >= _LONG)) if longest > 2 and (min(steps) > 0 or max(steps) < 0) else 0


def _is_odd(cell: str, column: Sequence[str]) -> bool:
    """Whether a number is far outside its column's range, or is bare where the column has decimals."""
    if _is_among(cell, column) and not (cell.isdecimal() and _has_marks(column)):
        return False
    values = [value for other in column if (value := _value(other)) is not None]
    if not values:
        return not all(map(is_absent, column))
    if cell.isdecimal() and 2 * sum("." in other or "," in other for other in column) > len(values):
        return True
    reach = (max(values) - min(values)) / 2 if len(values) >= _FEW else 10 * max(1, *map(abs, values))
    return not min(values) - reach <= (_value(cell) or 0) <= max(values) + reach


def _is_among(cell: str, column: Sequence[str]) -> bool:
    """Whether it is within the column's range, which the first few cells nearly always show."""
    own = _value(cell) or 0
    values = (value for other in column if (value := _value(other)) is not None)
    first = next(values, None)
    return first is not None and (first == own or any(first < own <= v or v <= own < first for v in values))


def _has_marks(column: Sequence[str]) -> bool:
    text = "".join(column)
    return "." in text or "," in text


def _value(cell: str) -> float | None:
    return parse(cell, "," if "," in cell else ".")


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
