"""The primal and the dual for any loss and any penalty on explicit features."""

from __future__ import annotations

import math

import cvxpy as cp

from dualforms._core.types import Array, Matrix
from dualforms.forms.conic import total_conjugate
from dualforms.forms.statement import Statement, linear_model
from dualforms.losses import Loss
from dualforms.penalties import Penalty


def penalised_primal(
    Phi: Matrix, y: Array, loss: Loss, penalty: Penalty, C: Array, lam: float, offset: bool
) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    z = cp.Variable(len(y), name="z")
    objective = cp.Minimize(lam * C @ loss.expression(y, z) + lam * penalty.expression(w))
    fit = z == f  # naming the values gives each row a multiplier, which is lam b
    signs = y if loss.classifier else 1
    variables = {"w": w, "w0": w0, "z": z, "f": f}
    return Statement(objective, {"fit": fit}, variables, lambda: signs * fit.dual_value / lam)


def penalised_dual(Phi: Matrix, y: Array, loss: Loss, penalty: Penalty, C: Array, offset: bool) -> Statement:
    u = cp.Variable(len(y), name="u")  # the loss's slopes, which keep their size whatever C is
    v = cp.Variable(Phi.shape[1], name="v")  # the penalty's slopes
    b = cp.multiply(-C, u)
    conjugate, constraints = total_conjugate(loss, y, u, C)
    constraints["slopes"] = slopes = Phi.T @ b == v  # its multiplier is w
    if penalty.bound < math.inf:
        constraints["bound"] = cp.abs(v) <= penalty.bound
    if offset:
        constraints["balance"] = cp.sum(b) == 0
    alpha = cp.multiply(y, b) if loss.classifier else b
    return Statement(
        cp.Maximize(-conjugate - penalty.conjugate_expression(v)),
        constraints,
        {"u": u, "v": v, "alpha": alpha},
        lambda: alpha.value,
        lambda: slopes.dual_value,
    )
