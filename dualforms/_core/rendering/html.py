"""A description as HTML. Styles are inline and text takes the page's colour, to suit any theme."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any, assert_never

from dualforms._core.description import (
    Block,
    Description,
    Figures,
    Labelled,
    Line,
    Math,
    Notes,
    State,
    Table,
    Verbatim,
)
from dualforms._core.text import printable
from dualforms._core.verdict import Verdict

_CELL = "padding: 3px 10px; border-bottom: 1px solid rgba(128, 128, 128, 0.35)"
_NOT_MATH = 'class="mathjax_ignore tex2jax_ignore"'
# Numbers stand on the right, and must not break at the minus sign of an exponent.
_SIDES = {"l": "left", "r": "right; white-space: nowrap"}
# Each is dark enough for white text. The word carries the meaning, and the colour only repeats it.
_NEUTRAL = "#5f6368"
_COLOURS = {
    **dict.fromkeys(["optimal", "holds", "passed"], "#00695c"),
    "inexact": "#8a5a00",
    **dict.fromkeys(["suboptimal", "infeasible", "broken", "failed", "error"], "#b3261e"),
}


def render(block: Block) -> str:
    """A fragment of HTML. Formulas are LaTeX between double dollars, which Jupyter typesets."""
    match block:
        case Description():
            return _description(block)
        case Figures(rows):
            return _table("", [_cell("th", name) + _cell("td", value) for name, value in rows])
        case Table(headers, rows):
            body = _table(_cells("th", headers, block.sides), [_cells("td", r, block.sides) for r in rows])
            return body + _paragraph(block.footer)
        case Notes(lines, heading, footer) if lines and heading:
            items = "".join(f"<li>{_line(item)}</li>" for item in lines)
            bullets = f'<ul {_NOT_MATH} style="margin: 6px 0">{items}</ul>'
            return _paragraph(Labelled(f"{heading}:", "")) + bullets + _paragraph(footer)
        case Notes(lines):
            return "".join(map(_paragraph, lines))
        case Math():
            return f'<div style="overflow-x: auto">$${escape(block.formula, quote=False)}$$</div>'
        case Verbatim(text):
            return f"<pre {_NOT_MATH}>" + "\n".join(map(_text, text.split("\n"))) + "</pre>"
    assert_never(block)


def _description(description: Description) -> str:
    first, *others = description.lead or [""]
    heading = [Labelled(description.title, first), *others] if description.title else []
    body = "".join(map(render, [Notes(heading), *description.with_details()]))
    return f'<div class="dualforms">{body}</div>'


def _line(value: Line) -> str:
    if isinstance(value, list):
        return "".join(map(_line, value))
    if isinstance(value, Labelled):
        return f"<strong>{_text(value.label)}</strong> {_line(value.text)}"
    if isinstance(value, State | Verdict):
        return _badge(value.word if isinstance(value, State) else value)
    return _text(value)


def _text(value: Any) -> str:
    # MathJax never matches a delimiter across tags, so this holds even where the classes above are unknown.
    return escape(printable(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _badge(word: str) -> str:
    colours = f"background-color: {_COLOURS.get(word, _NEUTRAL)}; color: #ffffff"
    return f'<span style="{colours}; padding: 1px 7px; border-radius: 4px">{_text(word)}</span>'


def _paragraph(value: Line) -> str:
    text = _line(value)
    return f'<div {_NOT_MATH} style="margin: 6px 0">{text}</div>' if text else ""


def _cell(tag: str, value: Line, side: str = "l") -> str:
    return f'<{tag} style="{_CELL}; text-align: {_SIDES[side]}">{_line(value)}</{tag}>'


def _cells(tag: str, values: Sequence[Line], sides: str) -> str:
    return "".join(_cell(tag, value, side) for value, side in zip(values, sides, strict=True))


def _table(headers: str, rows: list[str]) -> str:
    if not rows:
        return ""
    head = f"<thead><tr>{headers}</tr></thead>" if headers else ""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    style = "border-collapse: collapse; margin: 8px 0; table-layout: auto"
    whole = f'<table style="{style}">{head}<tbody>{body}</tbody></table>'
    return f'<div {_NOT_MATH} style="overflow-x: auto">{whole}</div>'
