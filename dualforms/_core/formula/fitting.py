"""Make a formula fit a slide or a notebook: by line breaks, by moving columns, and last by smaller type."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from dualforms._core import tex
from dualforms._core.formula.breaking import INDENT, broken
from dualforms._core.formula.measuring import COLUMN_GAP, DISPLAY, LINE, SCRIPT, TEXT, TINY, Size, size_of
from dualforms._core.formula.tree import STYLES

Rows = list[Sequence[str]]
POINTS = 10.95  # in an em
# Every row of an `aligned` block holds a strut, and this much space follows it.
_STRUT = Size(0, 0.7 * LINE, 0.3 * LINE)
_ROW_GAP = 3.3 / POINTS
# The most points taken from that space in each style, and the ems that must remain between two rows' ink.
_SQUEEZE = {DISPLAY: 0, TEXT: 4, SCRIPT: 7, TINY: 9}
_CLEAR = 0.05
# Columns are kept unless the lines between them would be narrower than this share of the room.
_LEAST_BODY = 0.5


class Room(NamedTuple):
    """In ems, and the smallest style that is allowed."""

    width: float
    height: float = math.inf
    smallest: int = TEXT


# Beamer's default slide is 307 pt wide, with 235 pt below a title. The rest allows for error in measuring.
SLIDE = Room(27.2, 20.4, TINY)
# JupyterLab's output, beside the file browser, in a window of 1,100 pixels.
NOTEBOOK = Room(37.0)


def fitted(formula: str, room: Room = SLIDE) -> str:
    """A formula or an `aligned` block, in the largest style that fits. One that fits already is unchanged.

    What is too tall in every style keeps the largest that is narrow enough.
    """
    whole = within(formula, room)
    return _written(*_narrow_enough(tex.rows_of(formula), room)) if whole is None else whole


def within(formula: str, room: Room) -> str | None:
    """As `fitted`, or None if it cannot be made to fit."""
    rows = tex.rows_of(formula)
    if _width(rows, DISPLAY) <= room.width and _height(rows, DISPLAY) <= room.height:
        return formula
    for style in range(room.smallest + 1):
        for layout in _layouts(_restyled(rows, style), room, style):
            if _width(layout, style) <= room.width and _height(layout, style) <= room.height:
                return _written(layout, style)
    return None


def pages(formula: str, room: Room) -> list[str]:
    """As `fitted`, but what is too tall is cut into several blocks, between which TeX can end a page."""
    if (whole := within(formula, room._replace(smallest=TEXT))) is not None:
        return [whole]
    rows, style = _narrow_enough(tex.rows_of(formula), room)
    blocks: list[Rows] = [[]]
    for row in rows:
        if blocks[-1] and _height([*blocks[-1], row], style) > room.height:
            blocks.append([])
        blocks[-1].append(row)
    return [_written(block, style) for block in blocks]


def _narrow_enough(rows: Rows, room: Room) -> tuple[Rows, int]:
    """The first layout and style that are, or else the narrowest."""
    tried = []
    for style in range(room.smallest + 1):
        for layout in _layouts(_restyled(rows, style), Room(room.width), style):
            if _width(layout, style) <= room.width:
                return layout, style
            tried.append((layout, style))
    return min(tried, key=lambda attempt: _width(*attempt))


def _restyled(rows: Rows, style: int) -> Rows:
    """Matrices and fractions do not follow the style around them, so they are told."""

    def small(matrix: re.Match[str]) -> str:
        entries = re.sub(r"(^|&|\\\\) ", rf"\1 \{STYLES[TINY]} ", matrix[1]) if style == TINY else matrix[1]
        return rf"\left[\begin{{smallmatrix}}{entries}\end{{smallmatrix}}\right]"

    def restyled(cell: str) -> str:
        cell = re.sub(r"\\begin\{bmatrix\}((?:(?!\\begin).)*?)\\end\{bmatrix\}", small, cell)
        return cell.replace(r"\tfrac", r"\frac")

    return rows if style == DISPLAY else [[restyled(cell) for cell in row] for row in rows]


def _layouts(rows: Rows, room: Room, style: int) -> Iterator[Rows]:
    """A row is a heading, a body and a label. First labels join their bodies, then headings stand alone."""

    def attempt(rows: Rows) -> Iterator[Rows]:
        if _height(rows, style) <= room.height:  # breaking lines can only add to it
            yield from _with_lines_broken(rows, room.width, style)

    count = max(map(len, rows))
    if count > 2:
        yield from attempt(rows)
        labelled = [len(row) > 2 and bool(row[2]) for row in rows]
        rows = [(row[0], f" {INDENT}".join(filter(None, row[1:]))) for row in rows]
        yield from attempt(rows)
        if room.height < math.inf:
            yield from attempt(_packed(rows, labelled, room.width, style))
    elif count > 1:
        rows = [(*row, "")[:2] for row in rows]
        yield from attempt(rows)
    if count > 1:
        cells = (cell for head, body in rows for cell in (head, body and INDENT + body))
        rows = [(cell,) for cell in cells if cell]
    yield from attempt(rows)


def _packed(rows: Rows, labelled: Sequence[bool], width: float, style: int) -> Rows:
    """Short constraints, each with its label, side by side."""
    space = width - _columns(rows, style)[0] - COLUMN_GAP
    packed = [rows[0]]
    for (head, body), both in zip(rows[1:], map(all, pairwise(labelled)), strict=True):
        joined = rf"{packed[-1][1]}, \quad \quad {body}"
        if both and not head and _length(joined, style) <= space:
            packed[-1] = (packed[-1][0], joined)
        else:
            packed.append((head, body))
    return packed


def _with_lines_broken(rows: Rows, width: float, style: int) -> Iterator[Rows]:
    """Nothing, if the other columns leave too little room."""
    columns = _columns(rows, style)
    body = 1 if len(columns) > 1 else 0
    left = width - (_width(rows, style) - columns[body])
    if left < min(_LEAST_BODY * width, columns[body]):
        return
    layout: Rows = []
    for row in rows:
        text = row[body] if row[body:] else ""
        inset = INDENT if text.startswith(INDENT) else ""
        space = left - _length(inset, style)
        first, *others = broken(text.removeprefix(inset), space, partial(_length, style=style))
        lines = [[*row[:body], inset + first], *([""] * body + [inset + INDENT + line] for line in others)]
        lines[-1] += row[body + 1 :]
        layout += lines
    yield layout


def _size(cell: str, style: int) -> Size:
    return size_of("{}" + cell, style)  # as amsmath opens each cell


def _length(cell: str, style: int) -> float:
    return _size(cell, style).width


def _columns(rows: Rows, style: int) -> list[float]:
    count = max(map(len, rows))
    return [max(_length(row[k], style) for row in rows if len(row) > k) for k in range(count)]


def _width(rows: Rows, style: int) -> float:
    columns = _columns(rows, style)
    return sum(columns) + COLUMN_GAP * (len(columns) - 1)


def _inks(rows: Rows, style: int) -> list[Size]:
    sizes = ([_size(cell, style) for cell in row] for row in rows)
    return [Size(0, max(cell.height for cell in row), max(cell.depth for cell in row)) for row in sizes]


def _squeezes(rows: Rows, style: int) -> list[int]:
    """The points to take out after each row but the last."""
    spare = (
        max(_STRUT.depth - above.depth, 0) + max(_STRUT.height - below.height, 0) + _ROW_GAP - _CLEAR
        for above, below in pairwise(_inks(rows, style))
    )
    return [min(_SQUEEZE[style], math.floor(POINTS * ems)) for ems in spare]


def _height(rows: Rows, style: int) -> float:
    boxes = sum(max(ink.height, _STRUT.height) + max(ink.depth, _STRUT.depth) for ink in _inks(rows, style))
    return boxes + sum(_ROW_GAP - points / POINTS for points in _squeezes(rows, style))


def _written(rows: Rows, style: int) -> str:
    def styled(cell: str) -> str:
        changes = style > TEXT or (style == TEXT and re.search(r"\\(sum|frac|max_|min_|sup_)", cell))
        return f"{STYLES[style]} {cell}" if cell and changes else cell

    return tex.aligned(([styled(cell) for cell in row] for row in rows), _squeezes(rows, style))
