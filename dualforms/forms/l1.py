"""The primal and the dual with the l1 penalty. Its conjugate is the constraint |Phi'b| <= 1."""

from __future__ import annotations

import cvxpy as cp

from dualforms._core.types import Array, Matrix
from dualforms.forms.conic import total_conjugate
from dualforms.forms.statement import Statement, linear_model
from dualforms.losses import Loss


def l1_primal(Phi: Matrix, y: Array, loss: Loss, C: Array, lam: float, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    z = cp.Variable(len(y), name="z")
    objective = cp.Minimize(lam * C @ loss.expression(y, z) + lam * cp.norm1(w))
    fit = z == f  # naming the values gives each row a multiplier, which is lam b
    signs = y if loss.classifier else 1
    variables = {"w": w, "w0": w0, "z": z, "f": f}
    return Statement(objective, {"fit": fit}, variables, lambda: signs * fit.dual_value / lam)


def l1_dual(Phi: Matrix, y: Array, loss: Loss, C: Array, offset: bool) -> Statement:
    u = cp.Variable(len(y), name="u")  # the loss's slopes, which keep their size whatever C is
    b = cp.multiply(-C, u)
    conjugate, constraints = total_conjugate(loss, y, u, C)
    # The multipliers of these two are the positive and the negative part of w.
    positive, negative = Phi.T @ b <= 1, Phi.T @ b >= -1
    constraints |= {"positive": positive, "negative": negative}
    if offset:
        constraints["balance"] = cp.sum(b) == 0
    alpha = cp.multiply(y, b) if loss.classifier else b
    return Statement(
        cp.Maximize(-conjugate),
        constraints,
        {"u": u, "alpha": alpha},
        lambda: alpha.value,
        lambda: positive.dual_value - negative.dual_value,
    )
