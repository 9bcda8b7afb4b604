"""What a form's function returns, and the pieces that several share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp

from dualforms._core.types import Array, Expression, Matrix

# b -> b'Kb in cvxpy.
Quad = Callable[[Expression], Expression]


class Statement(NamedTuple):
    objective: Any
    constraints: dict[str, Any]
    variables: dict[str, Expression]
    alpha: Callable[[], Array]  # reads the textbook multipliers, once solved
    w: Callable[[], Array] | None = None  # reads w from a dual where it is not Phi'b


def linear_model(Phi: Matrix, offset: bool) -> tuple[Expression, Expression, Expression]:
    """The variables w and w0, and f = Phi w + w0."""
    w = cp.Variable(Phi.shape[1], name="w")
    w0 = cp.Variable(name="w0") if offset else cp.Constant(0.0)
    return w, w0, Phi @ w + w0


def quad_by_factor(Phi: Matrix) -> Quad:
    return lambda b: cp.sum_squares(Phi.T @ b)


def quad_by_matrix(K: Array) -> Quad:
    # quad_form's own PSD test rejects most valid Gram matrices. Ours has already been made.
    return lambda b: cp.quad_form(b, cp.psd_wrap(K))
