"""A loss and its conjugate as formulas, read from the cvxpy expressions that the forms use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dualforms._core import tex
from dualforms.display._notation import Row
from dualforms.losses import Loss
from dualforms.losses.base import Box
from dualforms.problem import Problem

SUPREMUM = r"\sup_f \left(u f - \ell(y, f)\right)"
HUBER = (
    r"\operatorname{huber}(r, M) = \min(\lvert r \rvert, M) (2 \lvert r \rvert - \min(\lvert r \rvert, M))"
)


def loss_definition(loss: Loss) -> list[str]:
    formula = _formula(loss.expression, "f")
    name = tex.text(repr(loss))
    if formula is None:
        return [rf"\ell \text{{ is the loss }} {name}"]
    definitions = [rf"\ell(y, f) = {formula} \quad \text{{for }} {name}"]
    if r"\operatorname{huber}" in formula:
        definitions.append(HUBER)
    return definitions


def conjugate_definition(problem: Problem) -> str:
    def closed(y: Any, u: Any) -> Any:
        found = problem.loss.conjugate_expression(y, u)
        return found[0] if found else None

    if box := _uniform_box(problem):
        parts = tex.terms([1, box.epsilon, box.curvature / 2], ["y u", r"\lvert u \rvert", "u^2"])
        return rf"\ell^*(y, u) = {tex.joined(parts)}"
    return rf"\ell^*(y, u) = {_formula(closed, 'u') or SUPREMUM}"


def domain(problem: Problem, row: Row) -> list[tuple[str, str]]:
    """The constraints that keep a row's u where the conjugate is finite."""
    box = _uniform_box(problem)
    u = row("u")
    if box is None:
        return [(rf"{u} \in \operatorname{{dom}} \ell^*({row.y}, \cdot)", "")]
    signed = {"y_i": f"-y_i {u}", "1": f"-{u}", "-1": u}[row.y] if problem.loss.classifier else f"-{u}"
    ends = [(r"\ge", box.lower[0], r"\nu"), (r"\le", box.upper[0], r"\mu")]
    return [(f"{signed} {op} {tex.number(end)}", row(name)) for op, end, name in ends if np.isfinite(end)]


def _uniform_box(problem: Problem) -> Box | None:
    """The box at y = 1, if that of every row follows from it."""
    y = problem.y
    signs = problem.signs
    box = problem.loss.box(y)
    one = problem.loss.box(np.ones(1))
    if box is None or one is None or not np.array_equal(box.target, y):
        return None
    ends = np.sort([signs * box.lower, signs * box.upper], axis=0)
    return one if (ends == [one.lower, one.upper]).all() else None


def _formula(expression: Callable[[Any, Any], Any], name: str) -> str | None:
    """expression(y, x) with y as a symbol, or None if it needs the numbers."""
    import cvxpy as cp

    from dualforms.display._expressions import Writer

    # Scalars, so that y * y is the plain product that it is for arrays, and cvxpy has no cause to warn.
    y = cp.Parameter(name="y")
    x = cp.Variable(name=name)
    try:
        tree = expression(y, x)
    except Exception:  # a user's function may do anything with y, which it expects to be an array
        return None
    if not isinstance(tree, cp.Expression) or {v.id for v in tree.variables()} != {x.id}:
        return None
    return Writer().write(tree)
