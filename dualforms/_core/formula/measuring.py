"""About how large TeX sets a formula, in ems of Beamer's default fonts. Other defaults differ little."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dualforms._core.formula.tree import NOTHING, STYLES, Kind, Node, parse

DISPLAY, TEXT, SCRIPT, TINY = range(4)
# The type's size in each style. Small type is cut a little wider than its size.
_SCALES = (1.0, 1.0, 0.78, 0.63)
_WIDTHS = {
    **dict.fromkeys("ijlI.,:;!'`|·[]", 0.28),
    **dict.fromkeys(" ", 0.34),
    **dict.fromkeys("ftr()", 0.39),
    **dict.fromkeys("aceszJ", 0.47),
    **dict.fromkeys("0123456789/‖xyv", 0.5),
    **dict.fromkeys("w", 0.7),
    **dict.fromkeys("m+=<>≤≥≠≈±⊙≻⪰#%&@\N{MINUS SIGN}\N{DOWN TACK}\N{MULTIPLICATION SIGN}", 0.79),
    **dict.fromkeys("MW∞\N{EM SPACE}", 1.0),
    **dict.fromkeys("…⋯", 1.3),
}
_SMALL_LETTER = 0.52
_CAPITAL = 0.7
_SLANT = 0.05  # what a letter's italics add in mathematics
_THIN = 3 / 18
_AROUND = {Kind.BINARY: 8 / 18, Kind.RELATION: 10 / 18, Kind.COMMA: _THIN, Kind.LARGE: 2 * _THIN}
_AROUND |= {Kind.FUNCTION: _THIN, Kind.FENCED: 2 * _THIN, Kind.GRID: 2 * _THIN}
_BEFORE_A_SIGN = (None, Kind.OPEN, Kind.RELATION, Kind.BINARY, Kind.COMMA)
AXIS = 0.25  # the height on which fractions and matrices are centred
LINE = 1.25  # from one baseline to the next
COLUMN_GAP = 0.92


class Size(NamedTuple):
    width: float
    height: float
    depth: float


def text_width(text: str) -> float:
    return sum(_WIDTHS.get(c, _CAPITAL if c.isupper() else _SMALL_LETTER) for c in text)


@lru_cache(maxsize=4096)
def size_of(formula: str, style: int = DISPLAY) -> Size:
    return _size(parse(formula), style)


def _size(node: Node, style: int) -> Size:
    return _of_parts(node, style) if node.parts else _of_leaf(node, style)


@lru_cache(maxsize=1024)
def _of_leaf(node: Node, style: int) -> Size:
    scale = _SCALES[style]
    if node.kind is Kind.GROUP:
        return Size(0, 0, 0)
    if node.kind is Kind.LARGE:
        return Size(1.45, 1.05, 0.55) if style == DISPLAY else Size(1.06 * scale, 0.75 * scale, 0.25 * scale)
    width = text_width(node.text) + _SLANT * (node.kind is Kind.LETTER)
    return Size(scale * width, 0.75 * scale, 0.25 * scale)


def _of_parts(node: Node, style: int) -> Size:
    scale = _SCALES[style]
    parts = node.parts
    match node.kind:
        case Kind.FENCED:
            return _fenced(_size(parts[1], style), scale)
        case Kind.SCRIPTS:
            return _scripts(parts[0], parts[1], parts[2], style)
        case Kind.FRACTION:
            inner = SCRIPT if node.text == r"\tfrac" else min(style + 1, TINY)
            top, bottom = (_size(part, inner) for part in parts)
            rise = 0.68 if inner == TEXT else 0.42 * scale
            return Size(max(top.width, bottom.width) + 0.22, top.height + rise, bottom.depth + rise)
        case Kind.ROOT | Kind.ACCENT:
            width, height, depth = _size(parts[0], style)
            return Size(width + scale * (node.kind is Kind.ROOT), height + 0.2, depth)
        case Kind.UNDER:
            return _stacked(_size(parts[1], style), _size(parts[0], _smaller(style)))
        case Kind.GRID:
            return _grid(node, style)
    return _row(parts, style)


def _row(parts: Sequence[Node], style: int) -> Size:
    sizes = [Size(0, 0, 0)]
    before = None
    for part in parts:
        if part.kind is Kind.STYLE:
            style = STYLES.index(part.text)
        elif part.kind is not Kind.BLANK:
            kind = part.parts[0].kind if part.kind is Kind.SCRIPTS else part.kind
            sign = kind is Kind.BINARY and before in _BEFORE_A_SIGN
            if not sign and (style < SCRIPT or kind in (Kind.LARGE, Kind.FUNCTION)):
                sizes.append(Size(_AROUND.get(kind, 0.0), 0, 0))
            sizes.append(_size(part, style))
            before = kind
    widths, heights, depths = zip(*sizes, strict=True)
    return Size(sum(widths), max(heights), max(depths))


def _fenced(inner: Size, scale: float) -> Size:
    tall = inner.height + inner.depth > LINE
    return inner._replace(width=inner.width + (1.5 if tall else 0.92 * scale))


def _stacked(base: Size, below: Size) -> Size:
    return Size(max(base.width, below.width), base.height, base.depth + below.height + below.depth + 0.05)


def _scripts(base: Node, below: Node, above: Node, style: int) -> Size:
    size = _size(base, style)
    lower, upper = (_size(script, _smaller(style)) for script in (below, above))
    if style == DISPLAY and (base.kind is Kind.LARGE or base.text in ("max", "min", "sup")):
        return _stacked(size, lower)
    height = max(size.height, 0.9 * _SCALES[style] * (above != NOTHING))
    return Size(
        size.width + max(lower.width, upper.width) + 0.02, height, max(size.depth, 0.3 * _SCALES[style])
    )


def _grid(node: Node, style: int) -> Size:
    small = node.text == "smallmatrix"
    cells = [[_size(cell, SCRIPT if small else TEXT) for cell in row.parts] for row in node.parts]
    columns = [max(cell.width for cell in column) for column in zip(*cells, strict=False)]
    inks = [max(cell.height for cell in row) + max(cell.depth for cell in row) for row in cells]
    width = sum(columns) + (0.28 if small else COLUMN_GAP) * (len(columns) - 1)
    half = sum(ink - 0.1 if small else max(ink, LINE) for ink in inks) / 2
    size = Size(width, half + AXIS, half - AXIS)
    return size if small else _fenced(size, _SCALES[style])


def _smaller(style: int) -> int:
    return SCRIPT if style < SCRIPT else TINY
