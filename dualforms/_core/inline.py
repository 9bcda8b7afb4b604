"""Short formulas that stand in a line of a result: as they are typed, and as they are typeset."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from dualforms._core import tex
from dualforms._core.rational import fraction_text


@dataclass(frozen=True)
class Inline:
    """LaTeX shows `latex`, which is markup, in math mode. Text and HTML show `plain`."""

    plain: str
    latex: str

    def __str__(self) -> str:
        return self.plain


def fraction(x: Fraction) -> Inline | str:
    """With a slash, which keeps the rows of a table as close as those of text."""
    text = fraction_text(x)
    return Inline(text, text) if text.lstrip("-")[0].isdigit() else text


def linear(terms: Iterable[tuple[Fraction, Inline]]) -> list[Inline | str]:
    """A sum, which may break between its terms. A term whose name is empty is the constant."""
    pieces: list[Inline | str] = []
    for coefficient, name in terms:
        if not coefficient:
            continue
        size = abs(coefficient)
        text = "" if size == 1 and name.plain else fraction_text(size)
        typeset = rf"\tfrac{{{size.numerator}}}{{{size.denominator}}}" if "/" in text else text
        if text and not text[0].isdigit():  # a long fraction, by its first digits
            typeset = tex.text(text)
        sign = "-" if coefficient < 0 else "+"
        lead = f" {sign} " if pieces else sign.strip("+")
        plain = lead + tex.product(text, name.plain)
        pieces.append(Inline(plain, f"{'{}' * bool(pieces)}{lead}{typeset}\\,{name.latex}"))
    return pieces or ["0"]
