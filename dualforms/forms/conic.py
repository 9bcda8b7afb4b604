"""The conjugate of a loss in cvxpy: the loss's own formula where it has one, and otherwise derived."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from dualforms._core.types import Array, Expression
from dualforms.convex.conjugating import conjugate
from dualforms.losses import Loss


def total_conjugate(loss: Loss, y: Array, u: Expression, C: Array) -> tuple[Expression, dict[str, Any]]:
    """sum C_i l*(y_i, u_i), and the constraints under which it is finite."""
    if closed := loss.conjugate_expression(y, u):
        return C @ closed[0], closed[1]
    value, constraints = derived(loss, y, u, C / C.mean())
    return C.mean() * value, constraints


def derived(loss: Loss, y: Array, u: Expression, C: Array) -> tuple[Expression, dict[str, Any]]:
    z = cp.Variable(len(y))
    value, constraints = conjugate(C @ loss.expression(y, z), z, cp.multiply(C, u))
    return value, {f"conjugate {k}" if k > 1 else "conjugate": c for k, c in enumerate(constraints, 1)}
