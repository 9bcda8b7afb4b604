"""The type size, the wrapped columns and the parts with which a result fits a default Beamer slide.

Lengths are in ems of normal type, as `formula.measuring` has them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dualforms._core.description import Block, Description, Figures, Line, Notes, Table, Verbatim
from dualforms._core.formula.fitting import SLIDE
from dualforms._core.formula.measuring import text_width
from dualforms._core.rendering import plain


class TypeSize(NamedTuple):
    command: str
    scale: float  # of widths
    line: float  # from one baseline to the next


SIZES = (
    TypeSize(r"\normalsize", 1.0, 1.25),
    TypeSize(r"\small", 0.92, 1.1),
    TypeSize(r"\footnotesize", 0.85, 1.01),
    TypeSize(r"\scriptsize", 0.78, 0.87),
)
NORMAL = SIZES[0]
GAP = 0.8  # between two columns
_AROUND = 0.8  # above and below a table or a list, together
_TYPEWRITER = 0.53  # each character's width
# A column of prose wraps only if it can still be this wide.
_LEAST_WRAPPED = 7.0
# Heights are estimated on the safe side, so the smallest type is worth trying up to this many slides.
_NEARLY = 1.25
# A ragged line is about this full.
_FILLED = 0.9


class Part(NamedTuple):
    """A table, or some of its columns and rows. A column with a share of the line wraps within it."""

    table: Table
    size: TypeSize
    shares: Sequence[float | None]


def size_for(block: Block) -> TypeSize:
    """The largest type in which it all goes on one slide. What needs several slides keeps normal type."""
    if isinstance(block, Verbatim):
        longest = _TYPEWRITER * max(map(len, block.text.split("\n")))
        return next((size for size in SIZES if longest * size.scale <= SLIDE.width), SIZES[-1])
    if not isinstance(block, Description) or block.has_math:
        return NORMAL
    whole = Description(block.title, block.with_details(), block.lead)
    if _height(whole, SIZES[-1]) > _NEARLY * SLIDE.height:
        return NORMAL
    return next((size for size in SIZES if _height(whole, size) <= SLIDE.height), SIZES[-1])


def _length(value: Line) -> float:
    return text_width(plain.line(value))


def _lines(value: Line, width: float) -> int:
    length = _length(value)
    return 1 if length <= width else math.ceil(length / (_FILLED * width))


def _height(block: Block, size: TypeSize) -> float:
    line = SLIDE.width / size.scale
    match block:
        case Description(title, _, lead):
            heading = Notes([[title, *lead[:1]], *lead[1:]])
            return sum(_height(part, size) for part in (heading, *block.with_details()))
        case Figures(rows) if rows:
            width = share_for_values(rows, size) * line
            return _AROUND + size.line * sum(_lines(value, width) for _, value in rows)
        case Table():
            return sum(_AROUND + part.size.line * _count_lines(part) for part in parts(block, size))
        case Notes(lines, heading) if lines:
            # Beamer sets a list in normal type, whatever surrounds it.
            listed = (2 + len(lines)) * _AROUND if heading else 0
            return listed + size.line * sum(_lines(text, line) for text in lines)
        case Verbatim(text):
            return _AROUND + size.line * (text.count("\n") + 2)
    return 0.0


def _count_lines(part: Part) -> int:
    widths = [(share or math.inf) * SLIDE.width / part.size.scale for share in part.shares]
    return 1 + bool(part.table.footer) + sum(max(map(_lines, row, widths)) for row in part.table.rows)


def share_for_values(rows: Sequence[tuple[Line, Line]], size: TypeSize) -> float:
    """Values may be whole sentences, so they wrap in what the names leave of the line."""
    names = max(_length(name) for name, _ in rows) + GAP
    return max(0.98 - names * size.scale / SLIDE.width, _LEAST_WRAPPED / SLIDE.width)


def parts(table: Table, largest: TypeSize) -> Iterator[Part]:
    """In the largest type that fits. Failing that its prose wraps, and failing that it is split."""
    if not table.rows:
        return
    widths = [max(map(_length, column)) for column in zip(table.headers, *table.rows, strict=True)]
    whole = [None] * len(widths)
    for size in SIZES[SIZES.index(largest) :]:
        if _total(widths) * size.scale <= SLIDE.width:
            yield from _by_slides(Part(table, size, whole))
            return
    size = SIZES[-1]
    if shares := _wrapped(table, widths, SLIDE.width / size.scale):
        yield from _by_slides(Part(table, size, shares))
        return
    for columns in _by_columns(table, widths, SLIDE.width / size.scale):
        some = _chosen(table, columns)
        shares = _wrapped(some, [widths[k] for k in columns], SLIDE.width / size.scale)
        yield from _by_slides(Part(some, size, shares or whole[: len(columns)]))


def _total(widths: Sequence[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _wrapped(table: Table, widths: Sequence[float], line: float) -> list[float | None] | None:
    """The shares of the line, if the widest columns of prose can wrap so that all fit."""
    prose = [k for k, side in enumerate(table.sides) if side == "l" and widths[k] > _LEAST_WRAPPED]
    prose.sort(key=widths.__getitem__, reverse=True)
    for count in range(1, len(prose) + 1):
        chosen = prose[:count]
        each = (line - _total([0 if k in chosen else width for k, width in enumerate(widths)])) / count
        if max([_LEAST_WRAPPED, *(widths[k] for k in prose[count:])]) <= each < widths[chosen[0]]:
            return [each / line if k in chosen else None for k in range(len(widths))]
    return None


def _by_columns(table: Table, widths: Sequence[float], line: float) -> Iterator[list[int]]:
    """The minor columns go last."""
    keys = table.keys
    columns = list(range(keys))
    for k in sorted(range(keys, len(widths)), key=lambda k: table.headers[k] in table.minor):
        if len(columns) > keys and _total([widths[j] for j in (*columns, k)]) > line:
            yield columns
            columns = list(range(keys))
        columns.append(k)
    yield columns


def _chosen(table: Table, columns: Sequence[int]) -> Table:
    headers, *rows = ([row[k] for k in columns] for row in (table.headers, *table.rows))
    return replace(table, headers=headers, rows=rows, align="".join(table.sides[k] for k in columns))


def _by_slides(part: Part) -> Iterator[Part]:
    """TeX breaks no table, so one that is taller than a slide is cut into several."""
    rows = part.table.rows
    count = math.ceil((_AROUND + part.size.line * (_count_lines(part) + 1)) / SLIDE.height)
    step = math.ceil(len(rows) / count)
    for start in range(0, len(rows), step):
        footer = part.table.footer if start + step >= len(rows) else ""
        yield part._replace(table=replace(part.table, rows=rows[start : start + step], footer=footer))
