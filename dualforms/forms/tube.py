"""Support vector regression, with a tube that is given or found. C holds one cost for each row."""

from __future__ import annotations

import cvxpy as cp

from dualforms._core.types import Array, Matrix
from dualforms.forms.statement import Quad, Statement, linear_model


def hard_tube_primal(Phi: Matrix, y: Array, epsilon: float, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    objective = cp.Minimize(cp.sum_squares(w) / 2)
    above = y - f <= epsilon
    below = f - y <= epsilon
    constraints = {"above": above, "below": below}
    variables = {"w": w, "w0": w0, "f": f}
    return Statement(objective, constraints, variables, lambda: above.dual_value - below.dual_value)


def hard_tube_dual(quad: Quad, y: Array, epsilon: float, offset: bool) -> Statement:
    a = cp.Variable(len(y), name="a")
    a_star = cp.Variable(len(y), name="a_star")
    alpha = a - a_star
    objective = cp.Maximize(y @ alpha - epsilon * cp.sum(a + a_star) - quad(alpha) / 2)
    constraints = {"lower": a >= 0, "lower_star": a_star >= 0}
    if offset:
        constraints["balance"] = cp.sum(alpha) == 0
    return Statement(objective, constraints, {"a": a, "a_star": a_star, "alpha": alpha}, lambda: alpha.value)


def svr_primal(Phi: Matrix, y: Array, C: Array, epsilon: float, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    xi = cp.Variable(len(y), name="xi")
    xi_star = cp.Variable(len(y), name="xi_star")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C @ (xi + xi_star))
    above = y - f <= epsilon + xi
    below = f - y <= epsilon + xi_star
    constraints = {"above": above, "below": below, "slack": xi >= 0, "slack_star": xi_star >= 0}
    variables = {"w": w, "w0": w0, "xi": xi, "xi_star": xi_star, "f": f}
    return Statement(objective, constraints, variables, lambda: above.dual_value - below.dual_value)


def svr_dual(quad: Quad, y: Array, C: Array, epsilon: float, offset: bool) -> Statement:
    a = cp.Variable(len(y), name="a")
    a_star = cp.Variable(len(y), name="a_star")
    alpha = a - a_star
    objective = cp.Maximize(y @ alpha - epsilon * cp.sum(a + a_star) - quad(alpha) / 2)
    constraints = {"lower": a >= 0, "upper": a <= C, "lower_star": a_star >= 0, "upper_star": a_star <= C}
    if offset:
        constraints["balance"] = cp.sum(alpha) == 0
    return Statement(objective, constraints, {"a": a, "a_star": a_star, "alpha": alpha}, lambda: alpha.value)


def nu_svr_primal(Phi: Matrix, y: Array, C: Array, nu: float) -> Statement:
    w, w0, f = linear_model(Phi, True)
    epsilon = cp.Variable(name="epsilon")
    xi = cp.Variable(len(y), name="xi")
    xi_star = cp.Variable(len(y), name="xi_star")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + nu * C.sum() * epsilon + C @ (xi + xi_star))
    above = y - f <= epsilon + xi
    below = f - y <= epsilon + xi_star
    constraints = {"above": above, "below": below, "slack": xi >= 0, "slack_star": xi_star >= 0}
    constraints["width"] = epsilon >= 0
    variables = {"w": w, "w0": w0, "epsilon": epsilon, "xi": xi, "xi_star": xi_star, "f": f}
    return Statement(objective, constraints, variables, lambda: above.dual_value - below.dual_value)


def nu_svr_dual(quad: Quad, y: Array, C: Array, nu: float) -> Statement:
    a = cp.Variable(len(y), name="a")
    a_star = cp.Variable(len(y), name="a_star")
    alpha = a - a_star
    objective = cp.Maximize(y @ alpha - quad(alpha) / 2)
    constraints = {"lower": a >= 0, "upper": a <= C, "lower_star": a_star >= 0, "upper_star": a_star <= C}
    constraints["balance"] = cp.sum(alpha) == 0
    constraints["nu"] = cp.sum(a + a_star) <= nu * C.sum()
    return Statement(objective, constraints, {"a": a, "a_star": a_star, "alpha": alpha}, lambda: alpha.value)
