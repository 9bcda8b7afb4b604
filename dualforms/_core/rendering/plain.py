"""A description as plain text for a terminal."""

from __future__ import annotations

from typing import assert_never

from dualforms._core.description import (
    Block,
    Description,
    Figures,
    Labelled,
    Line,
    Math,
    Notes,
    Table,
    Verbatim,
)
from dualforms._core.formula.plain import as_text
from dualforms._core.text import printable, table

_SIDES = {"l": "left", "r": "right"}


def render(block: Block) -> str:
    match block:
        case Description():
            return _description(block)
        case Figures(rows):
            return table([(line(name), line(value)) for name, value in rows])
        case Table():
            return _table(block)
        case Notes(lines, heading, footer) if lines and heading:
            items = render(Notes([f"{heading}:", *(["- ", item] for item in lines)]))
            return f"{items}\n{line(footer)}" if footer else items
        case Notes(lines):
            return "\n".join(map(line, lines))
        case Math():
            return _verbatim(as_text(block.formula) if block.plain is None else block.plain)
        case Verbatim(text):
            return _verbatim(text)
    assert_never(block)


def line(value: Line) -> str:
    if isinstance(value, list):
        return "".join(map(line, value))
    if isinstance(value, Labelled):
        return f"{printable(value.label)} {line(value.text)}"
    return printable(value)


def _description(description: Description) -> str:
    text = ""
    if description.lead:
        first, *others = description.lead
        text = render(Notes([Labelled(description.title, first), *others]))
    for block in description.blocks:
        if part := render(block):
            ends_a_sentence = isinstance(block, Math) and block.plain is None
            gap = "\n" if ends_a_sentence else "\n\n"
            text = text.removesuffix("\n") + gap + part if text else part
    return text


def _table(block: Table) -> str:
    if not block.rows:
        return ""
    cells = [[line(cell) for cell in row] for row in block.rows]
    body = table(cells, [line(header) for header in block.headers], [_SIDES[side] for side in block.sides])
    return f"{body}\n{line(block.footer)}" if block.footer else body


def _verbatim(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
