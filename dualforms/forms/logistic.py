"""Kernel logistic regression, with sample weights s. The primal's optimum is lam times the dual's."""

from __future__ import annotations

import cvxpy as cp
from scipy.special import expit

from dualforms._core.types import Array, Matrix
from dualforms.forms.statement import Quad, Statement, linear_model


def logistic_primal(Phi: Matrix, y: Array, s: Array, lam: float, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    objective = cp.Minimize(s @ cp.logistic(-cp.multiply(y, f)) + lam / 2 * cp.sum_squares(w))
    return Statement(objective, {}, {"w": w, "w0": w0, "f": f}, lambda: s * expit(-y * f.value) / lam)


def logistic_dual(quad: Quad, y: Array, s: Array, lam: float, offset: bool) -> Statement:
    # The variable is p, the probability given to the wrong label, since alpha is of size 1 / lam.
    p = cp.Variable(len(y), name="p")
    alpha = cp.multiply(s / lam, p)
    entropy = cp.entr(p) + cp.entr(1 - p)  # its domain is the box 0 <= p <= 1
    objective = cp.Maximize(s @ entropy / lam - quad(cp.multiply(y, alpha)) / 2)
    constraints = {"balance": y @ alpha == 0} if offset else {}
    return Statement(objective, constraints, {"p": p, "alpha": alpha}, lambda: alpha.value)
