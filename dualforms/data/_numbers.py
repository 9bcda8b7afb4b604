"""Numbers as people write them: with a decimal point or a decimal comma, and with grouped thousands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from dualforms._core.types import Array

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
# These can be real categories, so they mean "missing" only among numbers.
_NO_NUMBER = frozenset([*map(str.lower, MISSING), "none", "-", "."])
_SIGNS = str.maketrans({"\u2212": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"})
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}([{group} '])\d{{3}}(?:\1\d{{3}})*)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


_PLAIN_LINES = re.compile(r"(?:-?[0-9]++(?:\.[0-9]*+)?+(?:[eE][+-]?[0-9]++)?+\n)++")
_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse(cell: str, mark: str) -> float | None:
    """The cell's value if `mark` is the decimal mark, or None if it is then no number."""
    cell = cell if cell.isascii() else cell.translate(_SIGNS).translate(_FULL_WIDTH)
    if not (match := _PATTERNS[mark].fullmatch(cell)):
        return None
    return float(cell.replace(match[1] or " ", "").replace(mark, "."))


def are_plain(cells: Sequence[str]) -> bool:
    """A quick way to see that every cell is a number. False says nothing."""
    text = "\n".join(cells) + "\n"
    return text.count("\n") == len(cells) and bool(_PLAIN_LINES.fullmatch(text))


def is_number(cell: str) -> bool:
    return parse(cell, ".") is not None or parse(cell, ",") is not None


def is_whole(cell: str) -> bool:
    value = parse(cell, ".")
    return value is not None and value.is_integer()


def is_absent(cell: str) -> bool:
    """Whether the cell stands for a missing number."""
    return cell.lower() in _NO_NUMBER


def plain(cells: Sequence[str]) -> Array | None:
    """The values if every cell is a finite number with a decimal point: the common, fast case."""
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    # Python alone reads 1_2 as twelve.
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def proven_marks(cells: Iterable[str]) -> list[str]:
    """The decimal mark of each cell that can be read in only one way. 1,5 proves a comma; 1,500 nothing."""
    marks = []
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark in ".," if parse(cell, mark) is not None]
            marks += fitting if len(fitting) == 1 else []
    return marks
