"""At a kink, looks through the subdifferential for the element nearest zero.

A solver proposes the weights. They are made valid and measured without it, so it cannot cause a false pass.
"""

from __future__ import annotations

import warnings

import cvxpy as cp
import numpy as np
from scipy import sparse

from dualforms._core.types import Array
from dualforms.convex.optimality.lagrangian import Lagrangian, Scale
from dualforms.convex.optimality.scales import LENIENT, LOOSE, STRICT, Yardstick


def best_weights(L: Lagrangian, tol: float) -> tuple[Array, bool]:
    """The best weights found, and whether it is settled that no others would turn a rejection."""

    def error(theta: Array, yardstick: Yardstick) -> float:
        return float(L.errors(theta, L.scale(theta, yardstick)).max(initial=0))

    theta, loose = L.weights(), max(LOOSE, tol)
    if not L.has_choice or error(theta, STRICT) <= tol:
        return theta, True
    # The scale depends on the weights, so a search can be worth repeating from its own result.
    for _ in range(3):
        if error(theta, LENIENT) <= tol:
            break
        found = _search(L, theta, L.scale(theta, LENIENT))
        if found is None:
            return theta, False
        theta, least = found
        if error(theta, LENIENT) <= loose:
            break
        if least > loose / 2:
            return theta, not L.doubtful.any()
    if error(theta, STRICT) > tol and error(theta, LENIENT) <= 10 * tol:
        found = _search(L, theta, L.scale(theta, STRICT))
        if found is not None and error(found[0], STRICT) <= tol:
            theta = found[0]
    return theta, False


def _search(L: Lagrangian, start: Array, scale: Scale) -> tuple[Array, float] | None:
    """Minimise the largest relative error. Returns the weights, and the solver's least error."""
    n, seen = L.graph.n, np.flatnonzero(~L.blind)
    free = _free(L)
    force = np.where(scale.force > 0, scale.force, scale.force.max() or 1.0)
    A = (sparse.diags_array(1 / force) @ L.cuts[np.flatnonzero(free)].T).tocsr()
    b = (L.base + L.cuts.T @ np.where(free, 0, start)) / force
    gaps = L.gaps[free] / (scale.objective or 1.0)
    # Each unknown is measured in the unit that moves some error by one.
    unit = 1 / np.maximum(abs(A).max(axis=0).toarray().ravel(), np.abs(gaps))
    unit[~np.isfinite(unit)] = 1
    step, t = cp.Variable(unit.size), cp.Variable()
    A, theta = A @ sparse.diags_array(unit), cp.multiply(unit, step)
    r = cp.Variable(seen.size)
    constraints = [r == A[seen] @ step + b[seen], r <= t, -r <= t, (gaps * unit) @ step <= t, t >= 0]
    atoms = n + np.flatnonzero(abs(A[n:]).sum(axis=1))
    if atoms.size:
        constraints.append(A[atoms] @ step + b[atoms] == 0)
    place, signed = np.cumsum(free) - 1, np.ones(unit.size, bool)
    for term in L.terms:
        for ball in term.tangents.balls:
            rows, centre = place[term.span.start + ball.rows], place[term.span.start + ball.centre]
            signed[rows] = False
            constraints.append(cp.pnorm(theta[rows] / unit[centre], ball.dual_norm) <= step[centre])
    # The small second term keeps entries that can vanish from sharing the blame for those that cannot.
    objective = t + 1e-2 * cp.norm1(r) / seen.size
    problem = cp.Problem(cp.Minimize(objective), [*constraints, step[np.flatnonzero(signed)] >= 0])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-6, tol_feas=1e-10)
    except (cp.SolverError, ValueError):
        return None
    if step.value is None:
        return None
    proposal = start.copy()
    proposal[free] = unit * step.value
    return L.weights(proposal), float(t.value) if problem.status in cp.settings.SOLUTION_PRESENT[:2] else 0.0


def _free(L: Lagrangian) -> Array:
    """The weights that can vary: where there are several tangents, and within the arguments of those."""
    free = np.ones(L.gaps.size, bool)
    moving = abs(L.cuts[L.first_bound :]).sum(axis=0) > 0
    for term in reversed(L.terms):
        owner = term.tangents.owner
        varies = moving[term.node.slot] | (np.bincount(owner + 1)[1:] > 1)
        free[term.span] = (owner < 0) | varies[owner]
        moving |= abs(L.cuts[term.span]).T @ free[term.span].astype(float) > 0
    return free
