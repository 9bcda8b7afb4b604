"""A formula for a terminal, spelt as the duals of cvxpy problems are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from dualforms._core import tex
from dualforms._core.formula.breaking import broken
from dualforms._core.formula.tree import NOTHING, Kind, Node, parse

_COLUMNS = 100  # of a terminal
_GAP = "  "
_ACCENTS = {r"\hat": "^", r"\tilde": "~"}


def as_text(formula: str) -> str:
    """An `aligned` block keeps its columns, and its long lines are broken."""
    rows = tex.rows_of(formula)
    body = 1 if max(map(len, rows)) > 1 else 0
    heads = max(_length(row[0]) + len(_GAP) for row in rows) if body else 0
    labels = max((_length(row[2]) + len(_GAP) for row in rows if len(row) > 2), default=0)
    cells = []
    for row in rows:
        first, *others = broken(row[body], _COLUMNS - heads - labels, _length) if row[body:] else [""]
        cells.append([_written(cell) for cell in (*row[:body], first, *row[body + 1 :])])
        cells += [[""] * body + [_GAP + _written(line)] for line in others]
    return "\n".join(_in_columns(cells))


def _written(formula: str) -> str:
    return _text(parse(formula)).strip()


def _length(formula: str) -> float:
    return _width(_written(formula)) + 1  # with the space after it


def _width(text: str) -> int:
    return max(map(len, text.split("\n")))


def _in_columns(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    """A row's last cell may run on, past the column that it starts in."""
    count = max(map(len, rows))
    widths = [max((_width(row[k]) for row in rows if any(row[k + 1 :])), default=0) for k in range(count)]
    for row in rows:
        padded = [
            cell + " " * (width - len(cell.split("\n")[-1])) for cell, width in zip(row, widths, strict=False)
        ]
        for line in _beside(cell + _GAP for cell in padded).split("\n"):
            yield line.rstrip()


def _beside(texts: Iterable[str]) -> str:
    """Texts of one line or several, in a row."""
    blocks = [(text.split("\n"), _width(text)) for text in texts]
    lines = zip_longest(*(lines for lines, _ in blocks), fillvalue="")
    return "\n".join(
        "".join(part.ljust(width) for part, (_, width) in zip(line, blocks, strict=True)) for line in lines
    )


def _text(node: Node) -> str:
    parts = node.parts
    match node.kind:
        case Kind.GROUP | Kind.FENCED:
            return _beside(_text(part) for k, part in enumerate(parts) if not _is_idle(parts, k))
        case Kind.SCRIPTS:
            base, below, above = parts
            return _beside([_text(base), _script("_", below), _script("^", above)])
        case Kind.FRACTION:
            top, bottom = map(_enclosed, parts)
            # In 1/lambda x, the x could be read as under the line.
            return f"{top}/{bottom}" if bottom.isdigit() or node.text != r"\tfrac" else f"({top}/{bottom})"
        case Kind.ROOT:
            return f"sqrt({_text(parts[0])})"
        case Kind.ACCENT:
            return _text(parts[0]).strip() + _ACCENTS[node.text]
        case Kind.UNDER:
            return f"{_text(parts[1])}\n over {_text(parts[0])}"
        case Kind.GRID:
            return _matrix([[_text(cell).strip() for cell in row.parts] for row in parts])
        case Kind.STYLE:
            return ""
    return node.spelling or node.text


def _is_idle(parts: Sequence[Node], k: int) -> bool:
    """Whether this is a space that only ends a command such as lVert, or doubles one in a text."""
    if parts[k].kind is not Kind.BLANK or not 0 < k < len(parts) - 1:
        return False
    after = parts[k + 1].parts[0] if parts[k + 1].kind is Kind.SCRIPTS else parts[k + 1]
    before = parts[k - 1]
    doubled = before.text.endswith(" ") or (after.kind is Kind.TEXT and after.text.startswith((" ", ":")))
    return doubled or before.kind is Kind.OPEN or after.kind is Kind.CLOSE


def _script(mark: str, script: Node) -> str:
    if script == NOTHING:
        return ""
    text = _enclosed(script)
    return text if text in ("'", "*") else mark + text


def _enclosed(node: Node) -> str:
    text = _text(node).strip()
    return text if re.fullmatch(r"-?[\w.]+|.", text) else f"({text})"


def _matrix(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("[" + _GAP.join(map(str.rjust, row, widths)) + "]" for row in rows)
