"""The problems that have no dual here, each refused with the term at fault."""

from __future__ import annotations

import textwrap
from typing import Any

import cvxpy as cp
from cvxpy.constraints import FiniteSet

from dualforms._core.text import printable
from dualforms._core.types import Expression
from dualforms.errors import InputError

_QUOTED_WIDTH = 120


def quoted(part: Any) -> str:
    """A cvxpy expression or constraint, short enough for a message."""
    return printable(textwrap.shorten(str(part), _QUOTED_WIDTH, placeholder=" ..."))


def require_dualisable(problem: Any, constraints: dict[str, Any], variables: dict[str, Any]) -> None:
    """`constraints` and `variables` are the problem's, by name."""
    for name, variable in variables.items():
        for kind in ("boolean", "integer"):
            if variable.attributes[kind] is not False:
                raise InputError(
                    f"Variable {name!r} is {kind}, so the problem is not convex. Pass its relaxation."
                )
    _require_convex("The objective", problem.objective)
    for name, constraint in constraints.items():
        place = name.capitalize() if name.startswith("constraint ") else f"Constraint {name!r}"
        if isinstance(constraint, FiniteSet):
            raise InputError(
                f"{place} keeps {quoted(constraint.args[0])} to a finite set, as an integer variable would. "
                "Pass its relaxation."
            )
        _require_convex(place, constraint)


def complex_error(leaf: Any) -> InputError:
    return InputError(
        f"{type(leaf).__name__} {quoted(leaf)} is complex. State the problem in real and imaginary parts."
    )


def _require_convex(place: str, part: Any) -> None:
    if part.is_dcp():
        return
    remedy = (
        "Rewrite it by those rules: x'Qx is cvxpy.quad_form(x, Q), and a matrix that is PSD up to rounding "
        "goes in cvxpy.psd_wrap."
    )
    for side in part.args:
        if not side.is_dcp():
            raise InputError(
                f"{place} is not convex by cvxpy's DCP rules: {quoted(_innermost_fault(side))} is neither "
                f"convex nor concave by them. {remedy}"
            )
    term, needed = _wrongly_curved(part)
    found = "convex" if term.is_convex() else "concave"
    raise InputError(
        f"{place} is not convex by cvxpy's DCP rules: {quoted(term)} is {found}, where it must be {needed}. "
        + remedy
    )


def _innermost_fault(expression: Expression) -> Expression:
    faulty = (arg for arg in expression.args if isinstance(arg, cp.Expression) and not arg.is_dcp())
    return next(map(_innermost_fault, faulty), expression)


def _wrongly_curved(part: Any) -> tuple[Expression, str]:
    """A summand of an objective or constraint that curves the wrong way, and the curvature that it needs."""
    needs = {
        "Minimize": ["convex"],
        "Maximize": ["concave"],
        "Inequality": ["convex", "concave"],
        "NonPos": ["convex"],
        "NonNeg": ["concave"],
    }.get(type(part).__name__, ["affine"] * len(part.args))
    return next(
        (term, needed)
        for side, needed in zip(part.args, needs, strict=True)
        for term in (side.args if type(side).__name__ == "AddExpression" else [side])
        if not getattr(term, f"is_{needed}")()
    )
