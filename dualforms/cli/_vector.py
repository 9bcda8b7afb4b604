"""A file of plain numbers, as a script or a spreadsheet writes one."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import dropwhile

import numpy as np

from dualforms._core import files
from dualforms._core.types import Array
from dualforms.cli._options import real
from dualforms.data import _delimited, _source, _table
from dualforms.data._header import Expected
from dualforms.data._text import quoted
from dualforms.errors import InputError

# Comments, and what printing a list or an array adds.
_AROUND_NUMBERS = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*|\b(array|np\.float\d+)\(|[][)]")
# A blank line, a title, names, or the `,0` that pandas writes above an unnamed series.
_HEADING = re.compile(r'(,0)?\s*$|[\s,;"]*(?!(nan|inf)\b)[^\W\d]', re.IGNORECASE)


def read(path: str, n: int, per: str) -> Array:
    """n numbers or fractions: a plain or bracketed list, a table's column, or a .npy array."""
    with files.reading(path) as file:
        content = files.unpacked(file)
        values = _array(content) if content.startswith(files.NPY) else _text(content, n)
        if values.shape not in ((n,), (n, 1), (1, n)):
            raise InputError(f"It has {values.size:,} numbers. Give a list of {n:,}: one for each {per}.")
    return values.ravel()


def _array(content: bytes) -> Array:
    values = files.npy_array(content)
    if not np.can_cast(values.dtype, float, "same_kind"):
        raise InputError("It is not an array of real numbers. Save an array of floats.")
    return values.astype(float)


def _text(content: bytes, n: int) -> Array:
    lines = [_AROUND_NUMBERS.sub(" ", line) for line in _source.decoded(content, None, []).split("\n")]
    body = list(dropwhile(_HEADING.match, lines))
    lines = [""] * (len(lines) - len(body)) + body
    cells = [(k, cell) for k, line in enumerate(lines, 1) for cell in re.findall(r'[^\s,;"]+', line)]
    if len(cells) > n:
        cells = _column(lines, n) or cells
    return np.array([_number(cell, line) for line, cell in cells])


def _column(lines: list[str], n: int) -> list[tuple[int, str]] | None:
    """The last column of a table whose others number its n rows."""
    numberings = [tuple(map(str, range(first, n + first))) for first in (0, 1)]
    for separator in (None, ";"):  # the second keeps a lone column of decimal commas whole
        with suppress(InputError):
            grid = _delimited.split(*_delimited.prepared(lines, separator, may_be_one_column=True))
            *others, last = _table.build(grid, Expected(header=False), []).columns
            if len(last.cells) == n and all(other.cells in numberings for other in others):
                return [(k, cell.replace(",", ".")) for k, cell in zip(last.lines, last.cells, strict=True)]
    return None


def _number(cell: str, line: int) -> float:
    try:
        return real(cell)
    except ValueError:
        raise InputError(f"Line {line} has {quoted(cell)}, which is not a number. Correct it.") from None
