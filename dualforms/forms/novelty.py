"""Novelty detection: the one-class SVM, and the ball of SVDD. C holds one cost for each row."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array, Matrix
from dualforms.forms.statement import Quad, Statement


def one_class_primal(Phi: Matrix, C: Array) -> Statement:
    w = cp.Variable(Phi.shape[1], name="w")
    rho = cp.Variable(name="rho")
    xi = cp.Variable(len(C), name="xi")
    objective = cp.Minimize(cp.sum_squares(w) / 2 - rho + C @ xi)  # C is 1 / (nu n)
    margin = Phi @ w >= rho - xi
    variables = {"w": w, "rho": rho, "xi": xi, "w0": -rho, "f": Phi @ w - rho}
    return Statement(objective, {"margin": margin, "slack": xi >= 0}, variables, lambda: margin.dual_value)


def one_class_dual(quad: Quad, C: Array) -> Statement:
    alpha = cp.Variable(len(C), name="alpha")
    objective = cp.Maximize(-quad(alpha) / 2)
    constraints = {"lower": alpha >= 0, "upper": alpha <= C, "balance": cp.sum(alpha) == 1}
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)


def svdd_primal(Phi: Matrix, C: Array) -> Statement:
    centre = cp.Variable(Phi.shape[1], name="centre")
    R2 = cp.Variable(name="R2")
    xi = cp.Variable(len(C), name="xi")
    objective = cp.Minimize(R2 + C @ xi)
    distances = _squared_distances(Phi, centre)
    ball = distances <= R2 + xi
    variables = {"centre": centre, "R2": R2, "xi": xi, "f": R2 - distances, **_as_linear_model(centre, R2)}
    return Statement(objective, {"ball": ball, "slack": xi >= 0}, variables, lambda: ball.dual_value)


def svdd_dual(quad: Quad, diagonal: Array, C: Array) -> Statement:
    alpha = cp.Variable(len(C), name="alpha")
    objective = cp.Maximize(diagonal @ alpha - quad(alpha))
    constraints = {"lower": alpha >= 0, "upper": alpha <= C, "balance": cp.sum(alpha) == 1}
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)


def least_ball_primal(Phi: Matrix) -> Statement:
    centre = cp.Variable(Phi.shape[1], name="centre")
    R2 = cp.Variable(name="R2")
    distances = _squared_distances(Phi, centre)
    ball = distances <= R2
    variables = {"centre": centre, "R2": R2, "f": R2 - distances, **_as_linear_model(centre, R2)}
    return Statement(cp.Minimize(R2), {"ball": ball}, variables, lambda: ball.dual_value)


def least_ball_dual(quad: Quad, diagonal: Array) -> Statement:
    alpha = cp.Variable(len(diagonal), name="alpha")
    objective = cp.Maximize(diagonal @ alpha - quad(alpha))
    constraints = {"lower": alpha >= 0, "balance": cp.sum(alpha) == 1}
    return Statement(objective, constraints, {"alpha": alpha}, lambda: alpha.value)


def _squared_distances(Phi: Matrix, centre: cp.Variable) -> cp.Expression:
    """|phi_i - centre|^2, multiplied out, so that all rows share one cone."""
    lengths = np.square(dense(Phi)).sum(axis=1)
    distances: cp.Expression = lengths - 2 * Phi @ centre + cp.sum_squares(centre)
    return distances


def _as_linear_model(centre: cp.Variable, R2: cp.Variable) -> dict[str, cp.Expression]:
    """The ball is where w.phi(x) + w0 >= K(x, x) / 2."""
    return {"w": centre, "w0": (R2 - cp.sum_squares(centre)) / 2}
