"""Kernel ridge regression, with sample weights s. The primal's optimum is lam times the dual's."""

from __future__ import annotations

import cvxpy as cp

from dualforms._core.types import Array, Matrix
from dualforms.forms.statement import Quad, Statement, linear_model


def ridge_primal(Phi: Matrix, y: Array, s: Array, lam: float, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    objective = cp.Minimize(s @ cp.square(y - f) / 2 + lam / 2 * cp.sum_squares(w))
    return Statement(objective, {}, {"w": w, "w0": w0, "f": f}, lambda: s * (y - f.value) / lam)


def ridge_dual(quad: Quad, y: Array, s: Array, lam: float, offset: bool) -> Statement:
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(y @ alpha - (lam / s) @ cp.square(alpha) / 2 - quad(alpha) / 2)
    constraints = {"balance": cp.sum(alpha) == 0} if offset else {}
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)
