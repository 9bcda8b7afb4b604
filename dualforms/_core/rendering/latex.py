"""A description as LaTeX, for the body of a document that loads amsmath and nothing else."""

from __future__ import annotations

import re
from collections.abc import Sequence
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
from dualforms._core.formula.fitting import SLIDE, Room, pages
from dualforms._core.inline import Inline
from dualforms._core.rendering import layout
from dualforms._core.rendering.layout import Part, TypeSize
from dualforms._core.text import printable

_ESCAPES = {
    **{character: "\\" + character for character in "$_{}#%&"},
    # After the \\ that ends a row, or after \item, these would be read as an argument.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # The symbols in our own prose that pdflatex does not know.
    "·": r"$\cdot$",
    "λ": r"$\lambda$",
    "φ": r"$\phi$",
    "₀": "${}_0$",
    "ᵢ": "${}_i$",
    "ᵀ": r"${}^\top$",
}
_LIGATURE = re.compile(r"(?<=[-`',])(?=[-`',])|(?<=[!?])(?=`)")
# The ems left for the paragraph before a formula, from which TeX will not part it.
_LEAD_IN = 7.0


def render(block: Block, room: Room = SLIDE) -> str:
    """It suits a default Beamer slide, and so an article too. `room` is for its formulas."""
    size = layout.size_for(block)
    body = _render(block, size, room)
    return body if size == layout.NORMAL else f"\\begingroup{size.command}\n{body}\\par\\endgroup"


def _render(block: Block, size: TypeSize, room: Room) -> str:
    match block:
        case Description():
            return _description(block, size, room)
        case Figures(rows):
            return _figures(rows, size) if rows else ""
        case Table():
            return "\n\n".join(map(_table, layout.parts(block, size)))
        case Notes(lines, heading, footer) if lines and heading:
            items = [rf"\item {_line(item)}" for item in lines]
            title = _paragraphs([Labelled(f"{heading}:", "")])
            return "\n".join([title, *_environment("itemize", items), _text(footer)]).rstrip()
        case Notes(lines):
            return _paragraphs(lines)
        case Math():
            below_text = room._replace(height=room.height - _LEAD_IN)
            return "\n\n".join(
                f"\\[\n{page}\n\\]" for page in map(_standing, pages(block.formula, below_text))
            )
        case Verbatim(text):
            lines = [r"\texttt{" + _text(item).replace(" ", "~") + r"}\mbox{}\\" for item in text.split("\n")]
            return "\n".join(_environment("flushleft", lines))
    assert_never(block)


def _standing(formula: str) -> str:
    """To end a slide, Beamer counts nothing below a baseline. So blocks and tables stand on theirs."""
    return formula.replace("\\begin{aligned}\n", "\\begin{aligned}[b]\n")


def _paragraphs(lines: Sequence[Line]) -> str:
    return "\n\n".join(rf"\noindent {_line(item)}" for item in lines)


def _description(description: Description, size: TypeSize, room: Room) -> str:
    first, *others = description.lead or [""]
    text = _paragraphs([Labelled(description.title, first), *others]) if description.title else ""
    for block in description.with_details():
        if part := _render(block, size, room):
            gap = "\n" if isinstance(block, Math) else "\n\n"  # a formula belongs to its paragraph
            text = text + gap + part if text else part
    return text


def _line(value: Line) -> str:
    if isinstance(value, list):
        return "{}".join(map(_line, value))
    if isinstance(value, Inline):
        return f"${value.latex}$"
    if isinstance(value, Labelled):
        return rf"\textbf{{{_text(value.label)}}} {_line(value.text)}"
    return _text(value.word if isinstance(value, State) else value)


def _text(value: Any) -> str:
    """Shows as typed: no character acts as markup, and none joins another in a ligature."""
    escaped = printable(value).translate(str.maketrans(_ESCAPES))
    return _LIGATURE.sub(r"\\kern0pt ", escaped)


def _figures(rows: Sequence[tuple[Line, Line]], size: TypeSize) -> str:
    shares = [None, layout.share_for_values(rows, size)]
    return _tabular("ll", [_row(row, shares) for row in rows], size)


def _table(part: Part) -> str:
    table = part.table
    headers, *rows = (_row(row, part.shares) for row in (table.headers, *table.rows))
    return _tabular(table.sides, [r"\hline", headers, r"\hline", *rows, r"\hline"], part.size, table.footer)


def _row(cells: Sequence[Line], shares: Sequence[float | None]) -> str:
    """A cell with a share of the line wraps within it."""
    written = (
        text if share is None else rf"\parbox[t]{{{share:.2f}\linewidth}}{{\raggedright\strut {text}\strut}}"
        for text, share in zip(map(_line, cells), shares, strict=True)
    )
    return " & ".join(written) + r" \\"


def _tabular(columns: str, rows: list[str], size: TypeSize, footer: str = "") -> str:
    lines = [rf"{size.command}\setlength{{\tabcolsep}}{{{layout.GAP / 2}em}}"]
    lines += _environment("tabular", rows, f"[b]{{@{{}}{columns}@{{}}}}")
    if footer:
        lines.append(rf"\par {_text(footer)}")
    return "\n".join(
        [r"\begingroup\par\smallskip\noindent" + lines[0] + "%", *lines[1:], r"\par\smallskip\endgroup"]
    )


def _environment(name: str, lines: list[str], argument: str = "") -> list[str]:
    return [rf"\begin{{{name}}}{argument}", *lines, rf"\end{{{name}}}"]
