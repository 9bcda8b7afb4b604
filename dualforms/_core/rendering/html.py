"""A description as HTML. Styles are inline and text takes the page's colour, to suit any theme."""

from __future__ import annotations

import re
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
from dualforms._core.formula.fitting import NOTEBOOK, fitted
from dualforms._core.text import printable
from dualforms._core.verdict import Verdict

_CELL = "padding: 3px 10px; border-bottom: 1px solid rgba(128, 128, 128, 0.35)"
_NOT_MATH = 'class="mathjax_ignore tex2jax_ignore"'
# Numbers stand on the right, and must not break at the minus sign of an exponent.
_SIDES = {"l": "left", "r": "right; white-space: nowrap"}
_SIGNED = re.compile(r"(?<![\w.])(?:-?\d[\d.]*e[-+]\d+|-\d[\d.]*)")  # nor may those among words
# The last column of a wide table is its verdict, which stays in view while the rest scrolls.
_SIDES["pinned"] = "left; position: sticky; right: 0; background: var(--jp-layout-color0, transparent)"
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
            body = _table(_cells("th", headers, block), [_cells("td", row, block) for row in rows])
            return body + _paragraph(block.footer)
        case Notes(lines, heading, footer) if lines and heading:
            items = "".join(f"<li>{_line(item)}</li>" for item in lines)
            bullets = f'<ul {_NOT_MATH} style="margin: 6px 0">{items}</ul>'
            return _paragraph(Labelled(f"{heading}:", "")) + bullets + _paragraph(footer)
        case Notes(lines):
            return "".join(map(_paragraph, lines))
        case Math():
            formula = escape(fitted(block.formula, NOTEBOOK), quote=False)
            return f'<div style="overflow-x: auto">$${formula}$$</div>'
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
    text = escape(printable(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")
    return _SIGNED.sub(r'<span style="white-space: nowrap">\g<0></span>', text)


def _badge(word: str) -> str:
    colours = f"background-color: {_COLOURS.get(word, _NEUTRAL)}; color: #ffffff"
    return f'<span style="{colours}; padding: 1px 7px; border-radius: 4px">{_text(word)}</span>'


def _paragraph(value: Line) -> str:
    text = _line(value)
    return f'<div {_NOT_MATH} style="margin: 6px 0">{text}</div>' if text else ""


def _cell(tag: str, value: Line, side: str = "l", marks: str = "") -> str:
    return f'<{tag}{marks} style="{_CELL}; text-align: {_SIDES[side]}">{_line(value)}</{tag}>'


def _cells(tag: str, values: Sequence[Line], table: Table) -> str:
    """A minor cell carries its heading, so that a narrow page can set it apart from its column."""
    marks = (f' data-minor="{escape(name)}"' if name in table.minor else "" for name in table.headers)
    sides = [*table.sides[:-1], "pinned"] if table.minor and table.sides[-1] == "l" else table.sides
    return "".join(_cell(tag, *cell) for cell in zip(values, sides, marks, strict=True))


def _table(headers: str, rows: list[str]) -> str:
    if not rows:
        return ""
    head = f"<thead><tr>{headers}</tr></thead>" if headers else ""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    style = "border-collapse: collapse; margin: 8px 0; table-layout: auto"
    whole = f'<table style="{style}">{head}<tbody>{body}</tbody></table>'
    return f'<div {_NOT_MATH} style="overflow-x: auto">{whole}</div>'
