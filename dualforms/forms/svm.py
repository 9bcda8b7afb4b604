"""The support vector machine. C holds one cost for each row, and quad(b) is b'Kb."""

from __future__ import annotations

import cvxpy as cp

from dualforms._core.types import Array, Matrix
from dualforms.forms.statement import Quad, Statement, linear_model


def hard_margin_primal(Phi: Matrix, y: Array, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    objective = cp.Minimize(cp.sum_squares(w) / 2)
    margin = cp.multiply(y, f) >= 1
    return Statement(objective, {"margin": margin}, {"w": w, "w0": w0, "f": f}, lambda: margin.dual_value)


def hard_margin_dual(quad: Quad, y: Array, offset: bool) -> Statement:
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - quad(cp.multiply(y, alpha)) / 2)
    constraints = {"lower": alpha >= 0}
    if offset:
        constraints["balance"] = y @ alpha == 0
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)


def slack_primal(Phi: Matrix, y: Array, C: Array, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C @ xi)
    constraints = {"margin": cp.multiply(y, f) >= 1 - xi, "slack": xi >= 0}
    variables = {"w": w, "w0": w0, "xi": xi, "f": f}
    return Statement(objective, constraints, variables, lambda: constraints["margin"].dual_value)


def hinge_primal(Phi: Matrix, y: Array, C: Array, offset: bool) -> Statement:
    w, w0, f = linear_model(Phi, offset)
    m = cp.Variable(len(y), name="m")
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C @ cp.pos(1 - m))
    margin = m == cp.multiply(y, f)  # naming the margins gives each row a multiplier, which is alpha
    variables = {"w": w, "w0": w0, "m": m, "f": f}
    return Statement(objective, {"margin": margin}, variables, lambda: margin.dual_value)


def soft_margin_dual(quad: Quad, y: Array, C: Array, offset: bool) -> Statement:
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(cp.sum(alpha) - quad(cp.multiply(y, alpha)) / 2)
    constraints = {"lower": alpha >= 0, "upper": alpha <= C}
    if offset:
        constraints["balance"] = y @ alpha == 0
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)


def nearest_points_dual(Phi: Matrix, y: Array, offset: bool) -> Statement:
    """The hard margin's dual with its scale taken out, which no solver can mistake for unbounded."""
    mix = cp.Variable(len(y), name="mix")
    apart = Phi.T @ cp.multiply(y, mix)  # from a point in one class's convex hull to one in the other's
    constraints = {"lower": mix >= 0, "total": cp.sum(mix) == 2}
    if offset:
        constraints["balance"] = y @ mix == 0
    objective = cp.Minimize(cp.norm(apart))
    return Statement(objective, constraints, {"mix": mix}, lambda: 2 * mix.value / objective.value**2)


def nu_svm_primal(Phi: Matrix, y: Array, C: Array, nu: float) -> Statement:
    w, w0, f = linear_model(Phi, True)
    rho = cp.Variable(name="rho")
    xi = cp.Variable(len(y), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 - nu * rho + C @ xi)  # C is 1 / n
    constraints = {"margin": cp.multiply(y, f) >= rho - xi, "slack": xi >= 0, "width": rho >= 0}
    variables = {"w": w, "w0": w0, "rho": rho, "xi": xi, "f": f}
    return Statement(objective, constraints, variables, lambda: constraints["margin"].dual_value)


def nu_svm_dual(quad: Quad, y: Array, C: Array, nu: float) -> Statement:
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.Maximize(-quad(cp.multiply(y, alpha)) / 2)
    constraints = {"lower": alpha >= 0, "upper": alpha <= C, "balance": y @ alpha == 0}
    constraints["nu"] = cp.sum(alpha) >= nu
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)
