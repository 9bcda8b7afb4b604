"""Rows of cells to named columns, without the titles, comments and empty margins."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from dualforms.data import _header
from dualforms.data._column import Column, settle_decimal_marks
from dualforms.data._delimited import Grid, usual_width
from dualforms.data._numbers import is_number
from dualforms.data._text import listed, name_key, on_lines, quoted, tidy
from dualforms.errors import InputError

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_PAIR = re.compile(r"\d+:[-+.\deE]*")
_TIME = re.compile(r"\d\d?:[0-5]\d")


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: list[int]
    has_header: bool

    def named(self, name: str) -> Column | None:
        """The column of that name, or else the only one whose name differs just in case and spacing."""
        if exact := [column for column in self.columns if column.name == name]:
            return exact[0]
        close = [column for column in self.columns if name_key(column.name) == name_key(tidy(name))]
        return close[0] if len(close) == 1 else None

    def names(self) -> str:
        return listed((quoted(column.name) for column in self.columns), 12)


class Top(NamedTuple):
    """What the first rows decide. `above` counts the titles and the header."""

    body: Grid
    header: list[str] | None
    width: int
    header_line: int
    above: int


def build(grid: Grid, expected: _header.Expected, notes: list[str]) -> Table:
    found = top(grid, expected, notes)
    return of(found.body, found.header, found.width, found.header_line)


def top(grid: Grid, expected: _header.Expected, notes: list[str]) -> Top:
    if not grid:
        raise InputError("It is empty. Save the data again.")
    width = _width(list(grid.values()))
    grid = _without_comments(grid, width, notes)
    rows = list(grid.values())
    lines = list(grid)
    start, has_header = _header.locate(rows, lines, width, expected, notes)
    if start:
        notes.append(f"Skipped {on_lines(lines[:start])} above the table, starting {quoted(_gist(rows[0]))}.")
    first = start + has_header
    if first == len(rows):
        raise InputError("It has a header but no rows of data. Save the data again.")
    if has_header and _header.is_second(rows[first:], width):
        raise InputError(
            f"Line {lines[first]} ({quoted(_gist(rows[first]))}) has words where later rows have numbers, "
            f"so it looks like units or a second header under line {lines[start]}. "
            "Keep only the line that names the columns."
        )
    body = dict(zip(lines[first:], rows[first:], strict=True))
    return Top(body, rows[start] if has_header else None, width, lines[start], first)


def of(body: Grid, header: list[str] | None, width: int, header_line: int = 1) -> Table:
    """The table of these rows of data."""
    return of_columns(_transposed(body, width), list(body), header, header_line)


def of_columns(
    cells: Sequence[Sequence[str]], lines: list[int], header: list[str] | None, header_line: int
) -> Table:
    width = len(cells)
    _refuse_summary(lines[-1], cells)
    given = _fitted_header(header, header_line, cells) if header else [""] * width
    kept = [j for j in range(width) if given[j] or any(cells[j])] or [0]
    if not header:  # Without names, an empty column in the middle must keep its place.
        kept = list(range(kept[0], kept[-1] + 1))
    names = distinct([given[j] for j in kept])
    columns = [Column(name, bool(given[j]), cells[j], lines) for name, j in zip(names, kept, strict=True)]
    settle_decimal_marks(columns)
    if not header:
        _refuse_pairs(columns)
    return Table(columns, lines, bool(header))


def _gist(row: list[str]) -> str:
    return " ".join(filter(None, row))


def _width(rows: list[list[str]]) -> int:
    """The usual number of cells, less the empty ones that trailing separators leave."""
    width = usual_width([row for row in rows if not row[0].startswith("#")] or rows)
    while width > 1 and not any(row[width - 1] for row in rows if len(row) >= width):
        width -= 1
    return width


def _without_comments(grid: Grid, width: int, notes: list[str]) -> Grid:
    """A line that starts with # is a comment, unless it has the table's shape."""
    marked = [line for line, row in grid.items() if row[0].startswith("#") and len(row) != width]
    comments = {line for line in marked if len(grid[line]) != width + 1 or not _is_numpy_header(grid, line)}
    if comments:
        notes.append(f"Skipped the comments on {on_lines(sorted(comments))}.")
    kept = {line: row for line, row in grid.items() if line not in comments}
    if not kept:
        raise InputError("It has only comments. Save the data again.")
    return kept | {line: grid[line][1:] for line in marked if line not in comments}


def _is_numpy_header(grid: Grid, line: int) -> bool:
    """Whether this is the `# x y label` that numpy.savetxt puts just above the numbers."""
    is_top = line == next(iter(grid)) and grid[line][0] == "#" and not any(map(is_number, grid[line]))
    return is_top and all(map(is_number, grid.get(line + 1, [""])))


def _transposed(body: Grid, width: int) -> list[tuple[str, ...]]:
    for line, row in body.items():
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"Line {line} ({quoted(_gist(row))}) does not have the usual {width} cells, but {len(row)}. "
                "Delete it if it is not data, or look for a lost cell or a separator inside an unquoted one."
            )
    return list(zip(*body.values(), strict=False))[:width]


def _fitted_header(row: list[str], line: int, cells: Sequence[Sequence[str]]) -> list[str]:
    names = [tidy(row[0].removeprefix("# ")), *map(tidy, row[1:])]
    # R writes no name over its row names, which hardly repeat or count, and are not measurements.
    first = Column("", False, cells[0], [])
    if len(names) == len(cells) - 1 and first.could_name_rows and (first.is_distinct or first.counts_up):
        return ["", *names]
    if len(names) < len(cells) or any(names[len(cells) :]):
        raise InputError(
            f"The header on line {line} has {len(names)} names, and the rows have {len(cells)} cells. "
            "Name each column, quote cells that hold the separator, or delete the line if it is a title."
        )
    return names[: len(cells)]


def _refuse_summary(line: int, cells: Sequence[Sequence[str]]) -> None:
    last = [column[-1] for column in cells]
    j = next((j for j, cell in enumerate(last) if cell), 0)
    if len(cells[j]) > 3 and _SUMMARY.fullmatch(last[j]) and cells[j].count(last[j]) == 1:
        raise InputError(f"Line {line} ({quoted(last[j])}) looks like a row of totals, not data. Delete it.")


def _refuse_pairs(columns: list[Column]) -> None:
    """A LIBSVM file that was saved with commas is not a table."""
    for column in columns[1:2]:
        cells = [cell for cell in islice(column.cells, 20) if cell]
        if all(map(_PAIR.fullmatch, cells)) and not all(map(_TIME.fullmatch, cells)):
            raise column.error(
                cells[0], "looks like LIBSVM. Write index:value pairs with blanks between them only."
            )


def distinct(names: list[str]) -> list[str]:
    """A name for each column: a second x becomes `x (2)`, and a blank `column 3`."""
    seen: Counter[str] = Counter()
    result = []
    for k, given in enumerate(names, 1):
        name = given or f"column {k}"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] = 1
        result.append(name)
    return result
