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
from dualforms._core.rendering import plain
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
# A type size, and about how many characters of it fit on a line of the article class.
_SIZES = {r"\normalsize": 72, r"\footnotesize": 86, r"\scriptsize": 96, r"\tiny": 112}
_GAP = 2  # between two columns, in characters


def render(block: Block) -> str:
    match block:
        case Description():
            return _description(block)
        case Figures(rows):
            return _figures(rows) if rows else ""
        case Table():
            return _table(block) if block.rows else ""
        case Notes(lines, heading, footer) if lines and heading:
            items = [rf"\item {_line(item)}" for item in lines]
            title = render(Notes([Labelled(f"{heading}:", "")]))
            return "\n".join([title, *_environment("itemize", items), _text(footer)]).rstrip()
        case Notes(lines):
            return "\n\n".join(rf"\noindent {_line(item)}" for item in lines)
        case Math():
            return f"\\[\n{block.formula}\n\\]"
        case Verbatim(text):
            lines = [r"\texttt{" + _text(item).replace(" ", "~") + r"}\mbox{}\\" for item in text.split("\n")]
            return "\n".join(_environment("flushleft", lines))
    assert_never(block)


def _description(description: Description) -> str:
    first, *others = description.lead or [""]
    text = render(Notes([Labelled(description.title, first), *others])) if description.title else ""
    for block in description.with_details():
        if part := render(block):
            gap = "\n" if isinstance(block, Math) else "\n\n"  # a formula belongs to its paragraph
            text = text + gap + part if text else part
    return text


def _line(value: Line) -> str:
    if isinstance(value, list):
        return "{}".join(map(_line, value))
    if isinstance(value, Labelled):
        return rf"\textbf{{{_text(value.label)}}} {_line(value.text)}"
    return _text(value.word if isinstance(value, State) else value)


def _text(value: Any) -> str:
    """Shows as typed: no character acts as markup, and none joins another in a ligature."""
    escaped = printable(value).translate(str.maketrans(_ESCAPES))
    return _LIGATURE.sub(r"\\kern0pt ", escaped)


def _figures(rows: Sequence[tuple[str, Line]]) -> str:
    # The values may be whole sentences, so they wrap in what the names leave of the line.
    names = max(len(name) for name, _ in rows) + _GAP
    share = 1 - names / _SIZES[r"\normalsize"]
    return _tabular(rf"lp{{{share:.2f}\linewidth}}", [_row(row) for row in rows], r"\normalsize")


def _table(block: Table) -> str:
    columns = zip(block.headers, *block.rows, strict=True)
    width = sum(max(len(plain.line(cell)) for cell in column) + _GAP for column in columns)
    size = next((size for size, fitting in _SIZES.items() if width <= fitting), r"\tiny")
    rows = [r"\hline", _row(block.headers), r"\hline", *map(_row, block.rows), r"\hline"]
    return _tabular(block.sides, rows, size, block.footer)


def _row(cells: Sequence[Line]) -> str:
    return " & ".join(map(_line, cells)) + r" \\"


def _tabular(columns: str, rows: list[str], size: str, footer: str = "") -> str:
    lines = [rf"{size}\setlength{{\tabcolsep}}{{0.4em}}"]
    lines += _environment("tabular", rows, f"{{@{{}}{columns}@{{}}}}")
    if footer:
        lines.append(rf"\par {_text(footer)}")
    return "\n".join(_environment("flushleft", lines))


def _environment(name: str, lines: list[str], argument: str = "") -> list[str]:
    return [rf"\begin{{{name}}}{argument}", *lines, rf"\end{{{name}}}"]
