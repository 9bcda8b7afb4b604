"""What a result says about itself, before it is written as plain text, HTML or LaTeX.

Every string here is text, and each renderer escapes it. Only `Math.latex` and `Inline.latex` are markup.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

# A value shown by its `str`, a `Verdict`, a `State`, a `Labelled`, an `Inline`, or a list run together.
Line: TypeAlias = Any


@dataclass(frozen=True)
class State:
    """A word of judgement such as "holds", coloured where there is colour. A `Verdict` needs no wrapping.

    `plain` replaces the word in plain text, where only capitals can make it stand out.
    """

    word: str
    plain: str | None = None

    def __str__(self) -> str:
        return self.plain or self.word


@dataclass(frozen=True)
class Figures:
    """Named values, one to a line."""

    rows: Sequence[tuple[Line, Line]]


@dataclass(frozen=True)
class Table:
    """Rows under headers. `align` has "l" or "r" for each column, and `footer` tells of rows left out.

    Where it is too wide, its first `keys` columns name a row in each part, and the `minor` ones give way.
    """

    headers: Sequence[Line]
    rows: Sequence[Sequence[Line]]
    align: str = ""
    footer: str = ""
    keys: int = 1
    minor: Collection[str] = ()

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.headers), "l")


@dataclass(frozen=True)
class Notes:
    """Lines of prose. Under a `heading` they are a list, whose `footer` tells of lines left out."""

    lines: Sequence[Line]
    heading: str = ""
    footer: str = ""


@dataclass(frozen=True)
class Labelled:
    """A line that opens with a word in bold, such as "Note:"."""

    label: str
    text: Line


@dataclass(frozen=True)
class Math:
    """A displayed formula. Plain text shows `plain` in its place, or else the formula spelt out.

    `latex` may be a function, so that printing need not typeset.
    """

    latex: str | Callable[[], str]
    plain: str | None = None

    @property
    def formula(self) -> str:
        return self.latex if isinstance(self.latex, str) else self.latex()


@dataclass(frozen=True)
class Verbatim:
    """Text whose spaces and line breaks matter."""

    text: str


@dataclass(frozen=True)
class Description:
    """A title and blocks. A block with no rows or lines is left out, and a block may be a Description.

    The first line of `lead` continues the title, and the others stand below it. With no `lead`, plain text
    has no title. `details` gives further blocks for which a page has room and a terminal has not.
    """

    title: str
    blocks: Sequence[Block] = ()
    lead: Sequence[Line] = ()
    details: Callable[[], Iterable[Block]] = tuple

    def with_details(self) -> list[Block]:
        return [*self.blocks, *self.details()]

    @property
    def has_math(self) -> bool:
        return any(isinstance(b, Math) or (isinstance(b, Description) and b.has_math) for b in self.blocks)


Block: TypeAlias = Figures | Table | Notes | Math | Verbatim | Description


def more(total: int, shown: int, what: str = "more") -> str:
    """The footer of a list that was cut short, or nothing if it is whole."""
    return f"... and {total - shown:,} {what}" if total > shown else ""


def listed(items: Sequence[Any], most: int, text: Callable[[Any], str] = str) -> str:
    """The first `most` items between commas, then "..." if there are others."""
    shown = ", ".join(map(text, items[:most]))
    return f"{shown}, ..." if len(items) > most else shown
