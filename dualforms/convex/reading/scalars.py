"""Decides which of a problem's numbers are the named ones.

With C = 1, the 1 in `C * sum(xi)` is C, and the 1 in `margin >= 1` is not. Each name takes only the numbers
that fit it best. A wrong guess would misname a number, and could not change it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cvxpy as cp
from scipy import sparse

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import reciprocal
from dualforms.convex.algebra.functions import kind_of
from dualforms.convex.algebra.terms import Term, squeezed
from dualforms.convex.reading.arrays import Arrays
from dualforms.convex.reading.names import as_array, own_name

_PASSING = ("Promote", "broadcast_to", "NegExpression")
_PRODUCTS = ("multiply", "MulExpression", "DivExpression")
_SQUARES = ("quad_over_lin", "QuadForm", "Power", "huber")
# C / n is one rounding from the product of C and 1 / n.
_SAME = 1e-15


class _Use(NamedTuple):
    constant: Any
    value: float
    coefficient: bool
    customary: bool  # the half before a square, or a 1 that is added: it needs no name to explain it


def named_scalars(problem: Any, scalars: dict[str, float], arrays: Arrays) -> dict[int, Term]:
    """A term for each constant that is a named number or a simple multiple of one, by the constant's id()."""
    scalars = {name: value for name, value in scalars.items() if value and math.isfinite(value)}
    if not scalars:
        return {}
    seen: set[int] = set()
    uses = [use for root in (problem.objective, *problem.constraints) for use in _uses(root, None, seen)]
    uses = [
        use for use in uses if use.constant.size == 1 or arrays.named(as_array(use.constant.value)) is None
    ]
    lengths = {n for leaf in (*problem.variables(), *problem.constants()) for n in leaf.shape if n > 2}
    ratios = [1, 0.5, 2, *(ratio for n in sorted(lengths) for ratio in (1 / n, 0.5 / n, n))]
    found: dict[int, Term] = {}
    for customary, exact in [(False, True), (False, False), (True, True), (True, False)]:
        tier = [use for use in uses if use.customary == customary and id(use.constant) not in found]
        fits = {
            name: _fits(tier, value, arrays.scalar(name), [] if exact else ratios)
            for name, value in scalars.items()
        }
        for name, fitting in fits.items():
            if not fitting or (customary and len(fitting) > 1):
                continue
            rivals = {key for other in fits if other != name for key in fits[other]}
            found |= {key: term for key, term in fitting.items() if key not in rivals}
            del scalars[name]
    return found


def _fits(uses: list[_Use], value: float, symbol: Term, ratios: list[float]) -> dict[int, Term]:
    """With no ratios, the uses of the value itself. Otherwise those of its multiples and its reciprocal's."""
    forms = [(value, symbol)]
    if ratios:
        forms = [(r * value, r * symbol) for r in ratios] + [
            (r / value, r * reciprocal(symbol)) for r in ratios
        ]
    fitting = {}
    for use in uses:
        for number, term in forms if use.coefficient or not ratios else ():
            if math.isclose(abs(use.value), abs(number), rel_tol=_SAME):
                signed = math.copysign(1, use.value * number) * term
                fitting[id(use.constant)] = linear.spread(signed, squeezed(use.constant.shape))
                break
    return fitting


def _uses(node: Any, parent: Any, seen: set[int]) -> Iterator[_Use]:
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, cp.Constant) and own_name(node) is None:
        yield from _use(node, parent)
    extra = [node.M] if hasattr(node, "M") else []
    for arg in (*node.args, *extra):
        if not isinstance(arg, cp.Problem):
            yield from _uses(arg, parent if type(node).__name__ in _PASSING else node, seen)


def _use(constant: Any, parent: Any) -> Iterator[_Use]:
    value = constant.value
    if sparse.issparse(value) or not value.size or constant.is_complex() or value.max() != value.min():
        return
    number = float(value.max())
    kind = kind_of(parent)
    if not number or (number == 1 and (value.size > 1 or kind == "quad_over_lin")):
        return
    if kind in _PRODUCTS:
        half = number == (2 if kind == "DivExpression" else 0.5)
        yield _Use(constant, number, True, half and any(map(_is_square, parent.args)))
    else:
        yield _Use(constant, number, False, abs(number) == 1 and kind != "huber")


def _is_square(expression: Any) -> bool:
    kind = kind_of(expression)
    return _is_square(expression.args[0]) if kind == "Sum" else kind in _SQUARES
