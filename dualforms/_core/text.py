"""Plain text for terminals."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any


def printable(value: Any) -> str:
    """Text with its control characters spelled out, so that a label cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(value))


def table(
    rows: Iterable[Sequence[Any]], headers: Sequence[str] = (), align: Sequence[str] | None = None
) -> str:
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    style = "simple" if headers else "plain"
    return str(tabulate(cells, headers, style, disable_numparse=True, colalign=align if cells else None))
