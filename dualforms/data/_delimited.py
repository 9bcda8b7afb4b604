"""Delimited text to rows of cells. The standard csv module does the parsing."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from itertools import compress, islice, repeat
from operator import contains
from typing import Any, TypeAlias

from dualforms._core.files import check_size
from dualforms.data import _source
from dualforms.data._numbers import is_number
from dualforms.errors import InputError

# The rows that are not blank, by the line on which each starts.
Grid: TypeAlias = dict[int, list[str]]

# A tie goes to the earlier, which is the less likely to stand inside a cell.
SEPARATORS = "\t;,| "
_WRAPPED = re.compile(r'"((?:[^"]++|"")*+)";*\s*')


def prepared(lines: list[str], separator: str | None, may_be_one_column: bool) -> tuple[list[str], str]:
    """The lines to split, and the separator: the one given, the one declared, or the one that fits."""
    if declared := re.fullmatch(r'"?sep=([\t;,| ])"?\s*', lines[0], re.IGNORECASE):
        separator = separator or declared[1]
        lines = ["", *lines[1:]]
    lines = _unwrapped(lines, may_be_one_column)
    return lines, separator or _find_separator(lines)


def split(lines: list[str], separator: str) -> Grid:
    check_size(_least_cells(lines, separator), _source.MAX_CELLS, "cells")
    reader = _reader(lines, separator)
    grid: Grid = {}
    done = cells = 0
    try:
        for row in reader:
            if reader.line_num > done + 1:
                list(_reader(lines[done : reader.line_num], separator, strict=True))
            if any(row := list(map(str.strip, row))):
                grid[done + 1] = row
            done = reader.line_num
            cells += len(row)
            check_size(cells, _source.MAX_CELLS, "cells")
    except csv.Error:
        raise InputError(
            f"Line {done + 1} has a quote that is not closed, or a cell of more than "
            f"{csv.field_size_limit():,} characters. Correct that line."
        ) from None
    return grid


def _unwrapped(lines: list[str], may_be_one_column: bool) -> list[str]:
    """A spreadsheet that held each line in one cell quotes all the lines, or those that had quotes."""
    quoted = compress(enumerate(lines), map(contains, lines, repeat('"')))
    wrapped = {k: found[1] for k, line in quoted if (found := _WRAPPED.fullmatch(line))}
    if not wrapped or may_be_one_column:
        return lines
    if 2 * len(wrapped) <= sum(map(bool, lines)):
        wrapped = {k: text for k, text in wrapped.items() if '""' in text}
    return [wrapped[k].replace('""', '"') if k in wrapped else line for k, line in enumerate(lines)]


def _least_cells(lines: list[str], separator: str) -> int:
    """A quick count that stores nothing, so that too large a file is refused before it fills the memory."""
    # Splitting at the quotes leaves what is outside them at the even places.
    bare = ("x".join(line.split('"')[::2]) if '"' in line else line for line in lines if line)
    return sum(len(line.split()) if separator == " " else line.count(separator) + 1 for line in bare)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(
        (line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _find_separator(lines: list[str]) -> str:
    filled = (line for line in lines if line.strip(SEPARATORS) and not line.startswith("# "))
    sample = list(islice(filled, 60))
    scores = {separator: _score(sample, separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else "\t"


def _score(sample: list[str], separator: str) -> float:
    """The share of rows of the commonest width, times the share of their cells that look whole."""
    try:
        # Line by line, so that a stray quote spoils one row only.
        rows = [row for line in sample for row in _reader([line], separator)]
    except csv.Error:
        return 0.0
    width = usual_width(rows)
    if width < 2:
        return 0.0
    others = re.escape("\t;,|".replace(separator, ""))
    unsplit = re.compile(rf"[{others}]|\d +[-+]?\d")
    cells = [cell.strip() for row in rows if len(row) == width for cell in row[:50]]
    whole = sum(not unsplit.search(cell) or is_number(cell) for cell in cells)
    return (whole + 0.5) / (min(width, 50) * len(rows) + 0.5)


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells. A tie goes to the later rows, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
