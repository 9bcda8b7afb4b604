"""Users' text, made safe for a terminal or a spreadsheet, and the phrases that messages share."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from dualforms._core.text import printable

_PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")

TARGET = "--target (target= in Python)"
IGNORE = "--ignore (ignore= in Python)"
SEQUENCE = "--sequence (sequence= in Python)"
KEEP = "--keep (keep= in Python)"
ENCODING = "--encoding (encoding= in Python)"
HEADER = "--input-header (header=True in Python)"
NO_HEADER = "--no-input-header (header=False in Python)"
DROP_MISSING = "--drop-missing (drop_missing=True in Python)"


def tidy(text: str) -> str:
    """A name or a label with one kind of accent, single blanks and no control characters."""
    return printable(" ".join(unicodedata.normalize("NFC", text).split()))


def folded(text: str) -> str:
    """What two spellings of one label share: they differ only in case, width or a final period."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def matched(cells: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """The known category or label that each cell spells, or the tidied cell where there is none."""
    spelled = {folded(text): text for text in known} | {text: text for text in known}
    tidied = {cell: tidy(cell) for cell in set(cells)}
    return {cell: spelled.get(text) or spelled.get(folded(text), text) for cell, text in tidied.items()}


def name_key(name: str) -> str:
    """What two spellings of one column name share, as `body_mass` and `Body mass` do."""
    return re.sub(r"[\s_]+", "", folded(name))


def quoted(value: object) -> str:
    text = str(value)
    return "'" + printable(text if len(text) <= 40 else text[:37] + "...") + "'"


def listed(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


def on_lines(lines: Iterable[int]) -> str:
    numbers = list(lines)
    return ("line " if len(numbers) == 1 else "lines ") + listed(numbers, 12)


def csv_cell(value: object) -> str:
    """The text to give a CSV writer, so that a spreadsheet does not run a label as a formula.

    Parameters
    ----------
    value : object
        A label, a name or a number.

    Returns
    -------
    str
        The text, after an apostrophe if it starts with =, +, - or @ and is no number or lone sign.

    Examples
    --------
    >>> from dualforms.data import csv_cell
    >>> csv_cell("=1+1"), csv_cell(-1)
    ("'=1+1", '-1')
    """
    text = printable(str(value))
    start = unicodedata.normalize("NFKC", text).lstrip()
    is_formula = start.startswith(("=", "+", "-", "@")) and start not in ("+", "-")
    return "'" + text if is_formula and not _PLAIN_NUMBER.fullmatch(text) else text
