"""Where the titles end, and which row, if any, names the columns."""

from __future__ import annotations

from collections import Counter
from itertools import count, takewhile

from dualforms.data._numbers import is_absent, is_number
from dualforms.data._text import name_key

_USUAL_NAMES = frozenset(["sequence", "seq", "string", "text", "label", "class", "target", "name", "id"])
_MOST_TITLES = 50


def locate(rows: list[list[str]], lines: list[int], width: int, known: set[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header.

    `known` holds the keys of the names that the caller expects to see.
    """
    sample = [row for row in rows[1:300] if len(row) >= width] or [rows[0] + [""] * width]
    numeric = [j for j in range(width) if _mostly_numbers([row[j] for row in sample])]
    used = sum(any(row[j] for row in sample) for j in range(width))
    top = rows[:_MOST_TITLES]
    wide = [i for i, row in enumerate(top) if width - 1 <= len(row) and 2 * _filled(row) > used]
    if len(known) > 1:
        for i in wide:
            names = {name_key(cell) for cell in top[i] if not is_number(cell)}
            if 2 * len(names & known) > len(known):
                return i, True
    if not numeric:
        first = next((i for i in wide if not any(top[i][width:])), 0)
        return first, _heads_text(rows[first], rows[first + 1 : first + 5000], known)

    def tally(row: list[str]) -> tuple[int, int]:
        cells = [row[j] for j in numeric if j < len(row) and not is_absent(row[j])]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def is_data(i: int) -> bool:
        numbers, words = tally(top[i])
        return numbers >= max(words, 1) and len(top[i]) >= width and not top[i][0].startswith("# ")

    data = next((i for i in wide if is_data(i)), len(top))
    if data + 1 < len(rows) and _counts_columns(rows[data], rows[data + 1]):
        return data, True
    # R leaves out the name of its row names, so a header may be one cell short.
    named = [i for i in range(data) if tally(top[i])[1] or (i in wide and not any(map(is_number, top[i])))]
    named = [i for i in named if _may_name(top[i], width, used)]
    if named:
        # The fullest row; of equals, the first after the last blank line.
        return max(named, key=lambda i: (_filled(top[i]), lines[i] - i, -i)), True
    return next(
        (i for i in range(data) if tally(top[i])[0] > tally(top[i])[1]), min(data, len(rows) - 1)
    ), False


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _may_name(row: list[str], width: int, used: int) -> bool:
    return 2 * _filled(row) > used or (len(row) == width and not row[0] and bool(row[-1]))


def _mostly_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell == "-" or not is_absent(cell)][:40]
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def _counts_columns(row: list[str], below: list[str]) -> bool:
    """Whether the row is 0, 1, 2, ..., which is how pandas names columns that have no names."""
    start = 0 if row[0] else 1
    run = len(list(takewhile(lambda pair: pair[0] == str(pair[1]), zip(row[start:], count()))))
    if run < 2 or any(map(is_number, row[start + run :])):
        return False
    return run >= 6 or all("." in cell or "," in cell for cell in below[start : start + run])


def _heads_text(row: list[str], below: list[list[str]], known: set[str]) -> bool:
    """With no numbers to go by: a header's cells never recur, even where the values below all do."""
    columns = [Counter(other[j] for other in below if j < len(other)) for j in range(len(row))]
    fresh = [cell not in column for cell, column in zip(row, columns, strict=True)]
    if any(new and name_key(cell) in known | _USUAL_NAMES for cell, new in zip(row, fresh, strict=True)):
        return True
    repeating = [j for j, column in enumerate(columns) if column and 2 * len(column) <= len(below)]
    return bool(repeating) and all(fresh)
