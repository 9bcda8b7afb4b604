"""The polish for a penalty with a kink: exact zeros in w, by Newton steps on the features that stay.

On the chosen features A and the rows E at a kink, the optimum solves

    Phi_A'b = r'(w_A),    sum b = 0,    f_E = the kinks,    b_i = -C_i l'(f_i) elsewhere.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.resources import require
from dualforms._core.types import EPS, Array
from dualforms.post.candidate import Candidate
from dualforms.post.local import Pieces, pieces
from dualforms.post.support import chosen_signs
from dualforms.problem import Problem
from dualforms.problem.feasible import dual_bounds

# Newton's method needs a few rounds, and each change in the chosen features a few more.
ROUNDS = 20
# Changes in f, in the loss's unit: one that is rounding, and one that is if it no longer halves.
SETTLED = 1e-13
STALLED = 1e-9


def polish_selection(
    problem: Problem, b: Array, w: Array, w0: float, stop: Callable[[], bool]
) -> Candidate | None:
    gram = problem.gram
    penalty = problem.penalty
    used = problem.costs > 0
    unit = problem.loss.unit(problem.y[used])
    f = gram.values(w) + w0
    last = np.inf
    for _ in range(ROUNDS):
        signs = chosen_signs(problem, w, b)
        near = pieces(problem, b, f)
        if not (np.isfinite(near.b).all() and np.isfinite(near.W).all()):
            return None
        chosen = np.flatnonzero(signs)
        what = f"Polishing {len(chosen):,} features"
        require(32.0 * len(chosen) * (problem.n + len(chosen)), what, "Use a heavier penalty")
        w = np.where(signs != 0, w, 0.0)
        # The offset is one more feature, with no penalty.
        Z = np.column_stack([dense(gram.coordinates[:, chosen]), np.full(problem.n, float(problem.offset))])
        slopes = np.append(penalty.kink * signs[chosen] + penalty.smooth_slope(w[chosen]), 0.0)
        curvature = np.append(penalty.curvature(w[chosen]), 0.0)
        step, b = _newton_step(Z, slopes, curvature, near, gram.values(w) + w0)
        w[chosen] += step[:-1]
        w0 += float(step[-1])
        before = f
        f = gram.values(w) + w0
        change = float(np.abs(f - before)[used].max())
        settled = change <= SETTLED * unit or last / 2 < change <= STALLED * unit
        if (settled and np.array_equal(signs, chosen_signs(problem, w, b))) or stop():
            break
        last = change
    return Candidate(np.clip(b, *dual_bounds(problem)), w)


def _newton_step(Z: Array, slopes: Array, curvature: Array, near: Pieces, f: Array) -> tuple[Array, Array]:
    """The least change in the weights on Z that meets the equations, and the multipliers after it."""
    from scipy.linalg import pinvh

    # Columns of equal size, so that the rank does not depend on the features' units.
    size = np.abs(Z[near.kink | (near.b != 0) | (near.W != 0)]).max(axis=0, initial=0)
    size = np.where(size > 0, size, 1.0)
    Z = Z / size
    slopes = slopes / size
    curvature = curvature / size**2
    # First put the rows E on their kinks.
    inverse, null_space = _pseudoinverse(Z[near.kink], max(Z.shape) * EPS)
    step = inverse @ (near.point - f)[near.kink]
    b = near.b + near.W * (near.point - f - Z @ step)
    # Then minimise over the directions that keep them there.
    if null_space.shape[1] and (near.W.any() or curvature.any()):
        reduced = Z @ null_space
        hessian = reduced.T * near.W @ reduced + null_space.T * curvature @ null_space
        along = pinvh(hessian) @ (null_space.T @ (Z.T @ b - slopes - curvature * step))
        step = step + null_space @ along
        b = b - near.W * (reduced @ along)
    # The multipliers of E take up what is left of Z'b = slopes.
    b[near.kink] += inverse.T @ (slopes + curvature * step - Z.T @ b)
    return step / size, b


def _pseudoinverse(A: Array, cutoff: float) -> tuple[Array, Array]:
    """The pseudoinverse of A and a basis of its null space, from one SVD."""
    from scipy.linalg import svd

    U, s, Vt = svd(A, full_matrices=len(A) < A.shape[1])
    rank = int((s > cutoff * s.max(initial=0)).sum())
    return Vt[:rank].T / s[:rank] @ U[:, :rank].T, Vt[rank:].T
