"""Large tables of numbers, parsed by NumPy and without a string for each cell.

This decides nothing. The top of the file is read as any other is, and a column still gives its text to
whatever asks for it. Where the rest is not plain rows of one width, the whole file is read the slow way.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import compress, count, islice
from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms.data import _delimited, _header, _numbers, _source, _table
from dualforms.data._column import Parsed
from dualforms.errors import InputError

# A file of fewer characters is read in a few milliseconds anyway.
LEAST_CHARACTERS = 20_000
# The cells in a chunk. One that NumPy refuses is split in Python, to find the columns that hold text.
CHUNK_CELLS = 2**15
# So many first rows are split at once: they are the first chunk, and show the text of most columns.
FIRST_ROWS = 20
# Once the text of this many columns has been asked for, splitting every line once is quicker.
FEW_COLUMNS = 8
# Blanks to `str.split` that do not separate cells.
_ODD_BLANKS = "\v\f\x1c\x1d\x1e\x1f"


class _IrregularError(Exception):
    """The lines need the full parser."""


def table(
    lines: list[str], separator: str, expected: _header.Expected, notes: list[str]
) -> _table.Table | None:
    """What `_table.build` would make of these lines, or None."""
    size = sum(map(len, lines))
    if separator not in _delimited.SEPARATORS or size < LEAST_CHARACTERS:
        return None
    rows = (k for k, line in enumerate(lines) if line.strip() and line[0] != "#")
    end = next(islice(rows, _header.ROWS_SEEN, None), len(lines))
    own_notes: list[str] = []
    try:
        top = _table.top(_delimited.split(lines[:end], separator), expected, own_notes)
        if not _header.is_settled(top.above, list(top.body.values()), is_all=end == len(lines)):
            return None
        start = min(top.body)
        is_row = list(map(bool, map(str.strip, lines[start - 1 :])))
        numbers = list(compress(count(start), is_row))
        body = list(compress(lines[start - 1 :], is_row))
        others = size + len(lines) - sum(map(len, body))  # outside the rows, any character may be a cell
        if len(body) * (top.width - 1) + others > _source.MAX_CELLS:
            return None
        block = _Block(body, separator, top.width)
    except (InputError, _IrregularError):  # a fault further down may be the one to report
        return None
    notes += own_notes
    cells = [_Cells(block, j) for j in range(top.width)]
    return _table.of_columns(cells, numbers, top.header, top.header_line)


class _Block:
    """Lines of `width` cells each. `values` holds the columns that are `numeric`: finite numbers alone."""

    def __init__(self, lines: list[str], separator: str, width: int) -> None:
        self.lines = lines
        self.separator = None if separator == " " else separator
        self.width = width
        self.values = np.zeros((len(lines), width))
        self.numeric = np.ones(width, dtype=bool)
        self.has_point = False
        self._texts: dict[int, Sequence[str]] = {}
        starts = [0, *range(FIRST_ROWS, len(lines), max(1, CHUNK_CELLS // width))]
        for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
            self._parse(slice(start, stop))
        self.first = [self._split(line) for line in lines[:FIRST_ROWS]]
        self.last = self._split(lines[-1])

    def _parse(self, rows: slice) -> None:
        lines = self.lines[rows] = self._plain(self.lines[rows])
        try:
            self._convert(lines, self.values[rows])
        except ValueError:
            self._convert_by_columns(lines, self.values[rows])
        self.numeric &= np.isfinite(self.values[rows]).all(axis=0)
        if not self.numeric.any():  # a row might then be blank
            raise _IrregularError

    def _plain(self, lines: list[str]) -> list[str]:
        """The lines without their quotes, if splitting at each separator is then all there is to do."""
        text = "\n".join(lines)
        self.has_point |= "." in text
        limit = csv.field_size_limit()
        cells = (cell for line in lines for cell in line.split(self.separator))
        is_long = max(map(len, lines)) > limit and max(map(len, cells)) > limit
        has_odd_blank = not self.separator and not (text.isascii() and not any(map(text.count, _ODD_BLANKS)))
        if is_long or has_odd_blank or "#" in text:
            raise _IrregularError
        return self._unquoted(text).split("\n") if '"' in text else lines

    def _unquoted(self, text: str) -> str:
        """Quotes must stand around whole cells, and hold nothing that needs them."""
        ends = re.escape(self.separator or " \t") + "\n"
        bare, found = re.subn(rf'"(?<![^{ends}]")([^"{ends}]+)"(?![^{ends}])', r"\1", text)
        if 2 * found != text.count('"'):
            raise _IrregularError
        return bare

    def _convert(self, lines: list[str], out: Array) -> None:
        used = None if self.numeric.all() else np.flatnonzero(self.numeric).tolist()
        if used:  # NumPy then no longer minds how wide a row is
            self._require_width(lines)
        values = np.loadtxt(lines, delimiter=self.separator, comments=None, usecols=used, ndmin=2)
        if values.shape != (len(lines), self.numeric.sum()):
            raise _IrregularError
        out[:, used or slice(None)] = values

    def _convert_by_columns(self, lines: list[str], out: Array) -> None:
        self._require_width(lines)
        for j, cells in enumerate(zip(*map(self._split, lines), strict=True)):
            values = _numbers.plain(cells) if self.numeric[j] else None
            out[:, j] = np.nan if values is None else values

    def _require_width(self, lines: list[str]) -> None:
        mark = self.separator
        widths = {line.count(mark) + 1 for line in lines} if mark else set(map(len, map(str.split, lines)))
        if widths != {self.width}:
            raise _IrregularError

    def _split(self, line: str) -> list[str]:
        return list(map(str.strip, line.split(self.separator)))

    def text(self, j: int) -> Sequence[str]:
        if j not in self._texts:
            if len(self._texts) >= FEW_COLUMNS:
                self._texts = dict(enumerate(zip(*map(self._split, self.lines), strict=True)))
            elif j == self.width - 1 and self.separator:  # the usual target, by the quickest way
                self._texts[j] = [line.rpartition(self.separator)[2].strip() for line in self.lines]
            elif (k := self.width - j) < j:
                self._texts[j] = [line.rsplit(self.separator, k)[-k].strip() for line in self.lines]
            else:
                self._texts[j] = [line.split(self.separator, j + 1)[j].strip() for line in self.lines]
        return self._texts[j]


class _Cells(Parsed):
    """One column of a block. Its first cells and its last cost nothing."""

    def __init__(self, block: _Block, j: int) -> None:
        self.block = block
        self.j = j
        self.values = block.values[:, j] if block.numeric[j] else None
        self.may_have_point = block.has_point

    def __len__(self) -> int:
        return len(self.block.lines)

    def __getitem__(self, k: Any) -> Any:
        return self.block.last[self.j] if k == -1 else self.block.text(self.j)[k]

    def __iter__(self) -> Iterator[str]:
        yield from (row[self.j] for row in self.block.first)
        yield from islice(self.block.text(self.j), FIRST_ROWS, None)
