"""How an exact solution reads: as the answer key to an exercise."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from typing import Any, TypeAlias

from dualforms._core import tex
from dualforms._core.description import Description, Figures, Line, Table, more
from dualforms._core.inline import Inline, fraction, linear
from dualforms._core.rational import rational
from dualforms.exact.polytope import Interval
from dualforms.kernels import Linear, Polynomial

# An ExactSolution, whose module imports this one.
Exact: TypeAlias = Any

_SHOWN = 30
# Every row of a problem up to this size is listed, and otherwise only the support.
_ALL_ROWS = 12
# A root is written out only of a fraction this short.
_LONGEST_ROOT = 10**6
ALPHA = Inline("alpha", r"\alpha")
WIDTHS = {
    "rho": Inline("rho", r"\rho"),
    "squared_radius": Inline("R^2", "R^2"),
    "epsilon": Inline("epsilon", r"\varepsilon"),
}


def described(exact: Exact) -> Description:
    figures: list[tuple[Line, Line]] = [
        ("problem", str(exact.problem)),
        ("proof", "every KKT condition holds in exact arithmetic"),
        ("objective", fraction(exact.objective)),
        *_offsets(exact),
    ]
    if (w := exact.w) is not None:
        entries = [part for weight in w[:_SHOWN] for part in (", ", fraction(weight))][1:]
        figures.append((Inline("w", "w"), entries + [", ..."] * (len(w) > _SHOWN)))
    figures.append((Inline("f(x)", "f(x)"), _function(exact)))
    if exact.squared_margin is not None:
        top = WIDTHS["rho"] if exact.problem.nu else Inline("1", "1")
        name = Inline(f"{top}/|w| = ", rf"{top.latex}/\lVert w\rVert = {{}}")
        figures.append(("margin", [name, *_root(exact.squared_margin)]))
    figures.append(("support", f"{len(exact.support):,} of {exact.problem.n:,} rows"))
    if not exact.alpha_unique:
        figures.append((ALPHA, "not unique: other multipliers give the same w"))
    return Description("Exact solution", [Figures(figures), _rows(exact)])


def _offsets(exact: Exact) -> Iterator[tuple[Line, Line]]:
    novelty = exact.problem.loss.novelty
    if not novelty:
        yield Inline("w0", "w_0"), [fraction(exact.w0), *_others(exact.w0_interval)]
    low, high = exact.w0_interval
    others = [", one of a range that is optimal"] if novelty and low < high else _others(exact._widths)
    for name, label in WIDTHS.items():
        if exact.problem.nu is not None and (value := getattr(exact, name)) is not None:
            yield label, [fraction(value), *others]


def _others(interval: Interval) -> list[Line]:
    low, high = (
        fraction(end) if isinstance(end, Fraction) else Inline(str(end), tex.number(end)) for end in interval
    )
    return [", or any from ", low, " to ", high] if interval[0] < interval[1] else []


def _root(square: Fraction) -> list[Line]:
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    if root * root == square:
        return [fraction(root)]
    digits = Context(prec=6).sqrt(Context().divide(square.numerator, square.denominator))
    if max(square.numerator, square.denominator) > _LONGEST_ROOT:
        return [f"about {digits:g}"]
    return [Inline(f"sqrt({square})", rf"\sqrt{{{square}}}"), f", about {digits:g}"]


def _function(exact: Exact) -> Line:
    """As a polynomial in the columns where it is a short one, and otherwise in terms of alpha."""
    problem = exact.problem
    if problem.ball:
        return Inline("R^2 - |phi(x) - centre|^2", r"R^2 - \lVert\phi(x) - \text{centre}\rVert^2")
    if (monomials := _monomials(exact)) is None:
        y = "y_i " * problem.loss.classifier
        expansion = Inline(f"sum alpha_i {y}K(x_i, x)", rf"\sum_i \alpha_i {y}K(x_i, x)")
        return linear([(Fraction(1), expansion), (exact.w0, Inline("", ""))])
    terms = list(zip((exact.coefficients or {}).values(), monomials, strict=True))
    constant = exact.w0 + sum(c for c, monomial in terms if not monomial)
    names = [Inline(f"x{k}", f"x_{{{k}}}") for k in range(problem.X.shape[1])]
    if problem.feature_names:
        names = [Inline(name, tex.text(name)) for name in problem.feature_names]
    products = [(c, _product(names, monomial)) for c, monomial in terms if monomial]
    return linear([*products, (constant, Inline("", ""))])


def _monomials(exact: Exact) -> list[list[int]] | None:
    kernel = exact.problem.kernel
    if type(kernel) not in (Linear, Polynomial):
        return None
    d = exact.problem.X.shape[1]
    if (kernel.n_features(d) or math.inf) > _SHOWN:
        return None
    return list(kernel._monomials(d)) if isinstance(kernel, Polynomial) else [[k] for k in range(d)]


def _product(names: list[Inline], monomial: list[int]) -> Inline:
    powers = [(names[k], monomial.count(k)) for k in dict.fromkeys(monomial)]
    plain = "*".join(name.plain + (f"^{power}" if power > 1 else "") for name, power in powers)
    typeset = (f"{{{name.latex}}}^{{{power}}}" if power > 1 else name.latex for name, power in powers)
    return Inline(plain, r"\,".join(typeset))


def _rows(exact: Exact) -> Table:
    problem = exact.problem
    listed = range(problem.n) if problem.n <= _ALL_ROWS else exact.support.tolist()
    shown = listed[:_SHOWN]
    columns: dict[Line, list[Line]] = {"row": list(shown)}
    if not problem.loss.novelty:
        columns[Inline("y", "y")] = [fraction(rational(problem.y[i])) for i in shown]
    for name, values in (
        (ALPHA, exact._alpha),
        (Inline("f", "f"), exact._f),
        (Inline("slack", r"\xi"), exact._slacks),
    ):
        if values is not None and not (values is exact._slacks and problem.slackless):
            columns[name] = [fraction(values.at(i)) for i in shown]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, "l" + "r" * (len(columns) - 1), more(len(listed), len(shown)))
