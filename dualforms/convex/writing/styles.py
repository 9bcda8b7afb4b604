"""The two ways of writing a formula. Each is a table of patterns, with its own numbers and symbols."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from dualforms._core import tex
from dualforms._core.text import printable

DIGITS = 6
# Sums of a few rounded products stay this close to the fraction that they stand for.
_ROUNDING = 1e-13
_LARGEST_DENOMINATOR = 10_000
# A short decimal such as 0.37 is shown as typed, unless it is a half, a quarter, a fifth or the like.
_HOMELY_DENOMINATORS = (2, 4, 5, 8, 16)

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
)
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_GREEK = {name: name for name in (*_LOWER.split(), *_UPPER.split())}
_GREEK |= dict.fromkeys(["lam", "lamb", "lambd", "lamda", "lmbda", "lambda_"], "lambda") | {"eps": "epsilon"}


class Symbol(NamedTuple):
    """A name as typed, and the subscripts that we add to it."""

    name: str
    subscripts: tuple[str, ...] = ()

    def under(self, *subscripts: object) -> Symbol:
        return Symbol(self.name, (*self.subscripts, *map(str, subscripts)))

    @property
    def text(self) -> str:
        return "_".join([self.name, ",".join(self.subscripts)]) if self.subscripts else self.name

    @property
    def latex(self) -> str:
        name, star, _ = re.split(r"(_?star$|\*$|$)", self.name, maxsplit=1)[:3]
        subscripts = self.subscripts
        split = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))", name)
        if name not in _GREEK and split and _letter(split[1]):
            name = split[1]
            subscripts = (split[2] or split[3], *subscripts)
        if not _letter(name):
            name = self.name
            star = ""
        below = ",".join(
            s if re.fullmatch(r"[0-9:]+|[ij]{2}|ijkl?m?n?", s) else _letter(s) or tex.text(s)
            for s in subscripts
        )
        base = _letter(name) or "{" + tex.text(name) + "}"
        return base + (f"_{{{below}}}" if below else "") + ("^*" if star else "")


def _letter(name: str) -> str | None:
    """One Latin or Greek letter, in LaTeX."""
    if len(name) == 1 and name.isascii():
        return name if name.isalpha() else None
    if len(name) == 1 and (found := re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(name, ""))):
        name = found[2].replace("LAMDA", "LAMBDA")
        name = name.lower() if found[1] == "SMALL" else name.title()
    return f"\\{_GREEK[name]}" if name in _GREEK else None


def as_fraction(x: float) -> Fraction | None:
    """The fraction that x is better shown as, if there is one."""
    if not 1 / _LARGEST_DENOMINATOR <= abs(x) <= _LARGEST_DENOMINATOR:
        return None
    ratio = Fraction(x).limit_denominator(_LARGEST_DENOMINATOR)
    if not math.isclose(x, ratio, rel_tol=_ROUNDING):
        return None
    short = math.isclose(x, float(f"{x:.{DIGITS}g}"), rel_tol=_ROUNDING)
    homely = ratio.denominator in _HOMELY_DENOMINATORS and abs(ratio.numerator) < 100
    return ratio if ratio.denominator == 1 or homely or not short else None


# What is written -> its pattern in text, and in LaTeX.
_PATTERNS = {
    "()": ("({})", r"\left({}\right)"),
    "'": ("{}'", r"{}^\top"),
    "^": ("{}^{}", "{}^{{{}}}"),
    "_": ("{}_{}", "{}_{{{}}}"),
    "/": ("{}/{}", r"\frac{{{}}}{{{}}}"),
    ".*": ("{} .* {}", r"{} \odot {}"),
    "ones": ("1", r"\mathbf{{1}}"),
    "sum over": ("sum_{} {}", r"\sum_{{{}}} {}"),
    "max over": ("max_{} {}", r"\max_{{{}}} {}"),
    "abs": ("|{}|", r"\lvert {} \rvert"),
    "norm": ("||{}||", r"\lVert {} \rVert"),
    "sqrt": ("sqrt({})", r"\sqrt{{{}}}"),
    "inf": ("inf", r"\infty"),
    "...": ("...", r"\cdots"),
    "<=": ("<=", r"\le"),
    ">=": (">=", r"\ge"),
    "==": ("=", "="),
    "<": ("<", "<"),
    ">": (">", ">"),
    "psd": (">> 0", r"\succeq 0"),
    "definite": ("is positive definite", r"\succ 0"),
    "in": ("in", r"\in"),
    "cone": ("K_{}", r"\mathcal{{K}}_{{\text{{{}}}}}"),
    "and": (",  ", r",\quad "),
    "best": ("{} over {} of {}", r"\{}_{{{}}} \left[{}\right]"),
}
_OPERATORS = {
    "exp": r"\exp",
    "log": r"\log",
    "max": r"\max",
    "min": r"\min",
    "log det": r"\log\det",
    "lambda_max": r"\lambda_{\max}",
    "lambda_min": r"\lambda_{\min}",
}


@dataclass(frozen=True)
class Style:
    """Call it with a pattern's name and the formulas that fill it."""

    is_latex: bool

    def __call__(self, pattern: str, *parts: str) -> str:
        if pattern == "()" and self.is_latex and not re.search(r"\\(frac|sum|begin)", parts[0]):
            return f"({parts[0]})"
        return _PATTERNS[pattern][self.is_latex].format(*parts)

    def symbol(self, symbol: Symbol) -> str:
        if self.is_latex:
            return symbol.latex
        return printable(symbol.text if re.fullmatch(r"[\w,*]+", symbol.text) else f'"{symbol.text}"')

    def indexed(self, symbol: Symbol, subscripts: Sequence[str]) -> str:
        """An entry or a slice of an array."""
        if self.is_latex:
            return symbol.under(*subscripts).latex
        base = self.symbol(symbol)
        return self.below(f"({base})" if "_" in base else base, subscripts)

    def below(self, base: str, subscripts: Sequence[str]) -> str:
        joined = ",".join(subscripts)
        return self("_", base, joined if self.is_latex or joined.isalnum() else f"({joined})")

    def order(self, p: float) -> str:
        """A norm's subscript."""
        written = self.number(float(p))
        return f"({written})" if "/" in written else written

    def words(self, text: str) -> str:
        return tex.text(text) if self.is_latex else printable(text)

    def function(self, name: str, *arguments: str) -> str:
        if self.is_latex:
            name = _OPERATORS.get(name) or rf"\operatorname{{{name}}}".replace("_", r"\_")
        return name + self("()", ", ".join(arguments))

    def beside(self, *factors: str) -> str:
        """A product. In text nothing follows a prime, as in A'b."""
        written = ""
        for factor in filter(None, factors):
            written += factor if not written or written.endswith("'") else f" {factor}"
        return written

    def number(self, x: float) -> str:
        if not math.isfinite(x):
            return ("-" if x < 0 else "") + self("inf")
        if (ratio := as_fraction(x)) is not None and ratio.denominator > 1:
            top = f"{abs(ratio.numerator)}"
            written = (
                rf"\tfrac{{{top}}}{{{ratio.denominator}}}" if self.is_latex else f"{top}/{ratio.denominator}"
            )
            return ("-" if x < 0 else "") + written
        whole = abs(x) < 1e15 and math.isclose(x, round(x), rel_tol=_ROUNDING)
        digits = str(round(x)) if whole and abs(x) < 1e9 else f"{x:.{DIGITS}g}"
        if not self.is_latex or "e" not in digits:
            return digits
        mantissa, exponent = digits.split("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}"

    def matrix(self, rows: list[list[str]], stacked: bool = False) -> str:
        """In text a column is a list, unless its entries are `stacked` blocks."""
        if self.is_latex:
            return tex.grid(rows)
        if len(rows[0]) == 1 and not stacked:
            return "[" + ", ".join(row[0] for row in rows) + "]"
        return "[" + "; ".join(", ".join(row) for row in rows) + "]"


TEXT = Style(False)
LATEX = Style(True)
