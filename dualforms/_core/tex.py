"""Numbers, sums and users' text in the LaTeX that amsmath, MathJax and KaTeX all read."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, repeat
from typing import Any

from dualforms._core.text import printable
from dualforms._core.types import Array

# A number that `_EXACT_DIGITS` digits or a simple fraction give to `_SAME` is shown so. Others are rounded.
DIGITS = 4
_EXACT_DIGITS = 6
_SAME = 1e-13
# A fraction is easier to read than a decimal only while it is this small, with a denominator this small.
_LARGEST_FRACTION = 100
_LARGEST_DENOMINATOR = 12
HALF = r"\tfrac{1}{2}"
# Written in math mode, since the renderers disagree about escapes inside \text.
_SPECIAL = {c: "\\" + c for c in "$_{}#%&"} | {c: "{" + c + "}" for c in "<>|"}
_SPECIAL |= {"\\": r"{\backslash}", "~": r"{\sim}", "^": r"\hat{\ }", "·": r"{\cdot}"}
_BEGIN = "\\begin{aligned}\n"
_END = "\n\\end{aligned}"
_OPENS = re.compile(r"[({]|\\l[vV]ert|\\begin")
_CLOSES = re.compile(r"[)}]|\\r[vV]ert|\\end")
_BREAKS = re.compile(f"([{re.escape(''.join(_SPECIAL))}])|(?<=[-`'])(?=[-`'])|(?<=[!?])(?=`)")


def text(value: Any) -> str:
    """Shows as typed: no character acts as markup, and none joins another in a ligature."""
    pieces = filter(None, _BREAKS.split(printable(value)))
    return "".join(_SPECIAL.get(piece) or rf"\text{{{piece}}}" for piece in pieces)


def number(x: float) -> str:
    """A short decimal or a simple fraction where one equals x, and otherwise x to `DIGITS` digits."""
    x = float(x)
    sign = "-" if x < 0 else ""
    if not math.isfinite(x):
        return rf"{sign}\infty"
    if (ratio := _fraction(x)) and not _is_short(x):
        return rf"{sign}\tfrac{{{abs(ratio.numerator)}}}{{{ratio.denominator}}}"
    digits = f"{x:z.{_EXACT_DIGITS if is_exact(x) else DIGITS}g}"
    if "e" not in digits:
        return digits
    mantissa, exponent = digits.split("e")
    factor = sign if mantissa in ("1", "-1") else rf"{mantissa} \cdot "
    return f"{factor}10^{{{int(exponent)}}}"


def is_exact(x: float) -> bool:
    return _is_short(x) or bool(_fraction(x))


def _is_short(x: float) -> bool:
    return _same(x, float(f"{x:.{_EXACT_DIGITS}g}"))


def _fraction(x: float) -> Fraction | None:
    ratio = Fraction(x).limit_denominator(_LARGEST_DENOMINATOR)
    return ratio if abs(x) < _LARGEST_FRACTION and _same(x, float(ratio)) else None


def _same(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_SAME)


def term(coefficient: float, name: str = "") -> str:
    """A signed term such as "- 2 w_1"."""
    size = number(abs(coefficient))
    return f"{'-' if coefficient < 0 else '+'} {product('' if size == '1' and name else size, name)}"


def signed(formula: str) -> str:
    return f"- {formula[1:].lstrip()}" if formula.startswith("-") else f"+ {formula}"


def terms(coefficients: Iterable[float], names: Iterable[str]) -> list[str]:
    return [term(c, name) for c, name in zip(coefficients, names, strict=True) if c]


def joined(terms: Iterable[str]) -> str:
    return " ".join(terms).removeprefix("+ ") or "0"


def split(formula: str, marks: Sequence[str]) -> list[str]:
    """A formula cut before each of these marks that stands between spaces and outside all brackets."""
    parts: list[list[str]] = []
    depth = 0
    for word in formula.split():
        if not parts or (word in marks and not depth):
            parts.append([])
        parts[-1].append(word)
        depth += len(_OPENS.findall(word)) - len(_CLOSES.findall(word))
    return [" ".join(words) for words in parts]


def product(*factors: str) -> str:
    return " ".join(filter(None, factors))


def bracket(inner: str) -> str:
    return rf"\left({inner}\right)"


def matrix(A: Array) -> str:
    return grid(map(number, row) for row in A.tolist())


def grid(rows: Iterable[Iterable[str]]) -> str:
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"


def aligned(rows: Iterable[Sequence[str]], squeezes: Iterable[int] = ()) -> str:
    """Left-aligned columns. `squeezes` gives the points to take from the space after each row."""
    lines = ["& " + " && ".join(row) for row in rows]
    gaps = chain(squeezes, repeat(0))
    ended = [
        line + (rf" \\[-{gap}pt]" if gap else r" \\") for line, gap in zip(lines[:-1], gaps, strict=False)
    ]
    return _BEGIN + "\n".join([*ended, *lines[-1:]]) + _END


def rows_of(formula: str) -> list[Sequence[str]]:
    """What `aligned` was given. Any other formula is one row of one cell."""
    if not formula.startswith(_BEGIN):
        return [(formula,)]
    lines = re.split(r" \\\\(?:\[-\d+pt\])?\n", formula.removeprefix(_BEGIN).removesuffix(_END))
    return [[cell.strip() for cell in line.removeprefix("&").split(" &&")] for line in lines]
