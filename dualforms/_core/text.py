"""Plain text for terminals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters, the marks that reorder or break a line on screen, and lone surrogates. Joiners and
# no-break spaces are spelling in many scripts, and stay. Saved schemas hold names that were cleaned by this
# rule, so it cannot change.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: Any) -> str:
    """Text with its control characters spelled out, so that a label cannot drive the terminal."""
    return _UNSAFE.sub(lambda match: ascii(match.group())[1:-1], str(value))


def table(
    rows: Iterable[Sequence[Any]], headers: Sequence[str] = (), align: Sequence[str] | None = None
) -> str:
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    style = "simple" if headers else "plain"
    return str(tabulate(cells, headers, style, disable_numparse=True, colalign=align if cells else None))
