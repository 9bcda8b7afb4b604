"""The polish for the l1 penalty: exact zeros in w, by Newton steps on the features that stay.

On the chosen features A and the rows E at a kink, the optimum solves

    Phi_A'b = sign(w_A),    sum b = 0,    f_E = the kinks,    b_i = -C_i l'(f_i) elsewhere.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import EPS, Array
from dualforms.post.candidate import Candidate
from dualforms.post.local import Pieces, pieces
from dualforms.post.support import chosen_signs
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds


def polish_selection(
    problem: Problem, b: Array, w: Array, w0: float, stop: Callable[[], bool]
) -> Candidate | None:
    gram, unit, last = problem.gram, problem.loss.unit(problem.y[problem.costs > 0]), np.inf
    f = gram.values(w) + w0
    for _ in range(20):
        signs, near = chosen_signs(problem, w, b), pieces(problem, b, f)
        if not (np.isfinite(near.b).all() and np.isfinite(near.W).all()):
            return None
        chosen, w = np.flatnonzero(signs), np.where(signs != 0, w, 0.0)
        Z = np.column_stack([dense(gram.coordinates[:, chosen]), np.full(problem.n, float(problem.offset))])
        step, b = _newton_step(Z, np.append(signs[chosen], 0.0), near, gram.values(w) + w0)
        w[chosen] += step[:-1]
        w0, before = w0 + float(step[-1]), f
        f = gram.values(w) + w0
        change = float(np.abs(f - before)[problem.costs > 0].max())
        settled = change <= 1e-13 * unit or last / 2 < change <= 1e-9 * unit
        if (settled and np.array_equal(signs, chosen_signs(problem, w, b))) or stop():
            break
        last = change
    return Candidate(np.clip(b, *dual_bounds(problem)), w)


def _newton_step(Z: Array, signs: Array, near: Pieces, f: Array) -> tuple[Array, Array]:
    """The least change in the weights on Z that meets the equations, and the multipliers after it."""
    from scipy.linalg import pinvh, svd

    size = np.abs(Z[near.kink | (near.b != 0) | (near.W != 0)]).max(axis=0, initial=0)
    size = np.where(size > 0, size, 1.0)
    Z, signs, E = Z / size, signs / size, near.kink
    U, s, Vt = svd(Z[E], full_matrices=E.sum() < Z.shape[1])
    rank = int((s > max(Z.shape) * EPS * s.max(initial=0)).sum())
    inverse, N = Vt[:rank].T / s[:rank] @ U[:, :rank].T, Vt[rank:].T
    step = inverse @ (near.point - f)[E]
    b = near.b + near.W * (near.point - f - Z @ step)
    if N.shape[1] and near.W.any():
        free = Z @ N
        along = pinvh(free.T * near.W @ free) @ (N.T @ (Z.T @ b - signs))
        step, b = step + N @ along, b - near.W * (free @ along)
    b[E] += inverse.T @ (signs - Z.T @ b)
    return step / size, b
