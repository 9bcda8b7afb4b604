"""A formula as MathML Core, which browsers typeset with no script and no font to fetch."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from dualforms._core.formula.tree import NOTHING, Kind, Node, parse

_TAGS = {Kind.LETTER: "mi", Kind.NUMBER: "mn", Kind.SYMBOL: "mi", Kind.TEXT: "mtext", Kind.SPACE: "mtext"}
_ACCENTS = {r"\hat": "^", r"\tilde": "~"}
_THIN = '<mspace width="0.17em"></mspace>'
# Chromium aligns a cell's mathematics only by its own value. Other browsers skip that one.
_LEFT = "text-align: left; text-align: -webkit-left; padding: 0.15em 0.7em 0.15em 0"
_RIGHT = "text-align: right; text-align: -webkit-right; padding: 0.1em 0.4em"
# Brackets drawn as borders, since a font with no table for mathematics cannot stretch its own.
_BRACKETS = "border: solid; border-width: 0 1px; border-radius: 3px; margin: 0 0.2em"


def as_mathml(formula: str) -> str:
    return f'<math displaystyle="true">{_element(parse(formula))}</math>'


def _tag(name: str, *inner: str, attributes: str = "") -> str:
    return f"<{name}{' ' + attributes if attributes else ''}>{''.join(inner)}</{name}>"


def _element(node: Node) -> str:
    parts = node.parts
    match node.kind:
        case Kind.GROUP | Kind.FENCED:
            return _row(parts)
        case Kind.SCRIPTS:
            return _scripts(*parts)
        case Kind.FRACTION:
            small = 'displaystyle="false"' if node.text == r"\tfrac" else ""
            return _tag("mfrac", *map(_element, parts), attributes=small)
        case Kind.ROOT:
            return _tag("msqrt", _element(parts[0]))
        case Kind.ACCENT:
            return _tag(
                "mover", _element(parts[0]), _tag("mo", _ACCENTS[node.text]), attributes='accent="true"'
            )
        case Kind.UNDER:
            return _tag("munder", _element(parts[1]), _element(parts[0]))
        case Kind.GRID:
            return _grid(node)
    return _leaf(node)


def _leaf(node: Node) -> str:
    text = escape(node.text).replace(" ", "\N{NO-BREAK SPACE}")
    if node.kind in (Kind.OPEN, Kind.CLOSE):
        return _tag("mo", text, attributes='stretchy="false" lspace="0" rspace="0"')
    if node.kind in (Kind.FUNCTION, Kind.SYMBOL):
        return _tag("mi", text, attributes='mathvariant="normal"')
    return _tag(_TAGS.get(node.kind, "mo"), text)


def _row(parts: Sequence[Node]) -> str:
    shown = [part for part in parts if part.kind not in (Kind.BLANK, Kind.STYLE)]
    elements = []
    for k, part in enumerate(shown):
        before = shown[k - 1].kind if k else None
        if part.kind is Kind.BINARY and before in (Kind.OPEN, Kind.RELATION, Kind.COMMA):  # a sign
            elements.append(_tag("mo", part.text, attributes='form="prefix"'))
        elif Kind.FUNCTION in (part.kind, before) and k and Kind.OPEN not in (part.kind, before):
            elements.append(_THIN + _element(part))
        else:
            elements.append(_element(part))
    return _tag("mrow", *elements)


def _scripts(base: Node, below: Node, above: Node) -> str:
    given = [script for script in (below, above) if script != NOTHING]
    names = ("munder", "mover", "munderover") if base.kind is Kind.LARGE else ("msub", "msup", "msubsup")
    name = names[2] if len(given) == 2 else names[below == NOTHING]
    return _tag(name, *map(_element, (base, *given)))


def _grid(node: Node) -> str:
    """In an `aligned` block of ours every second cell is empty, and the others are flush left."""
    aligned = node.text == "aligned"
    style = f'style="{_LEFT if aligned else _RIGHT}"'
    rows = [
        _tag("mtr", *(_tag("mtd", _element(cell), attributes=style) for cell in cells))
        for cells in (row.parts[1::2] if aligned else row.parts for row in node.parts)
    ]
    return _tag("mtable", *rows, attributes='displaystyle="true"' if aligned else f'style="{_BRACKETS}"')
