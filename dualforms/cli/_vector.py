"""A file of plain numbers, as a script or a spreadsheet writes one."""

from __future__ import annotations

import io
import re
from itertools import dropwhile

import numpy as np

from dualforms._core.types import Array
from dualforms.cli._options import real
from dualforms.data import _source
from dualforms.data._text import quoted
from dualforms.errors import InputError

Lines = list[tuple[int, list[str]]]
# Comments, and what printing a list or an array adds.
_AROUND_NUMBERS = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*|\b(array|np\.float\d+)\(|[][)]")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")


def read(path: str, n: int, per: str) -> Array:
    """n numbers or fractions, in a column, a row, a bracketed list or a .npy file."""
    try:
        content = _source.load(path)
        values = _array(content) if content.startswith(b"\x93NUMPY") else _text(content, n)
        if values.shape not in ((n,), (n, 1), (1, n)):
            raise InputError(f"It has {values.size:,} numbers. Give a list of {n:,}: one for each {per}.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return values.ravel()


def _array(content: bytes) -> Array:
    try:
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False).astype(float, casting="same_kind"))
    except Exception:  # a damaged header can raise nearly anything
        raise InputError(
            "It is a damaged .npy file, or not of real numbers. Save an array of floats."
        ) from None


def _text(content: bytes, n: int) -> Array:
    texts = (_AROUND_NUMBERS.sub(" ", line).strip() for line in _source.text_lines(content, []))
    lines = list(dropwhile(lambda line: _is_heading(line[1]), [(k, t) for k, t in enumerate(texts, 1) if t]))
    cells = [(k, re.findall(r'[^\s,;"]+', text)) for k, text in lines]
    if len(cells) == n and _is_indexed(cells):
        cells = [(k, row[1:]) for k, row in cells]
    elif len(lines) == n and all(_WITH_DECIMAL_COMMA.fullmatch(text.strip('"')) for _, text in lines):
        cells = [(k, [text.strip('"').replace(",", ".")]) for k, text in lines]
    return np.array([_number(cell, k) for k, row in cells for cell in row])


def _is_heading(line: str) -> bool:
    """A title, names, or the `,0` that pandas writes above an unnamed series. The count guards the rest."""
    return line == ",0" or bool(re.match(r'[\s,;"]*(?!(nan|inf)\b)[^\W\d]', line, re.IGNORECASE))


def _is_indexed(cells: Lines) -> bool:
    return any(
        all(len(row) == 2 and row[0] == str(i) for i, (_, row) in enumerate(cells, first)) for first in (0, 1)
    )


def _number(cell: str, line: int) -> float:
    try:
        return real(cell)
    except ValueError:
        raise InputError(f"Line {line} has {quoted(cell)}, which is not a number. Correct it.") from None
