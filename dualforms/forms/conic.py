"""The automatic conjugate: the support function of a loss's epigraph, by conic duality.

cvxpy writes sum C_i l(y_i, z_i) as the least value of x'Px / 2 + c'x + d with b - Ax in a cone K, where x
holds z. The conjugate of that, at C u, is the least value of

    x'Px / 2 + b'eta - d    with    Px + A'eta + c = C u on z and 0 elsewhere,    eta in the dual cone of K.

`cvxpy.suppfunc` does the same with one constraint for each cone, which takes far longer to compile.
"""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Expression
from dualforms.errors import InputError
from dualforms.losses import Loss


def total_conjugate(loss: Loss, y: Array, u: Expression, C: Array) -> tuple[Expression, dict[str, Any]]:
    """sum C_i l*(y_i, u_i) and its constraints: in closed form where the loss has one, else derived."""
    if closed := loss.conjugate_expression(y, u):
        return C @ closed[0], closed[1]
    value, constraints = derived(loss, y, u, C / C.mean())
    return C.mean() * value, constraints


def derived(loss: Loss, y: Array, u: Expression, C: Array) -> tuple[Expression, dict[str, Any]]:
    z = cp.Variable(len(y))
    data, _, inverse = cp.Problem(cp.Minimize(C @ loss.expression(y, z))).get_problem_data(cp.CLARABEL)
    A, P, start = data["A"], data.get("P"), data["param_prob"].var_id_to_col[z.id]
    balance = data["c"] - sparse.eye_array(A.shape[1], len(y), k=-start) @ cp.multiply(C, u)
    value, constraints = -cp.Constant(inverse[-1]["offset"]), {}
    if A.shape[0]:
        eta = cp.Variable(A.shape[0], name="eta")
        value, balance = value + data["b"] @ eta, balance + A.T @ eta
        constraints = _dual_cones(eta, data["dims"])
    if P is not None and P.nnz:
        curved = np.flatnonzero(P.diagonal())
        x, P = cp.Variable(len(curved), name="x"), sparse.csc_array(P)[:, curved]
        value, balance = value + cp.quad_form(x, cp.psd_wrap(P[curved])) / 2, balance + P @ x
    return value, {"conjugate": balance == 0} | constraints


def _dual_cones(eta: Expression, dims: Any) -> dict[str, Any]:
    """The cones come in cvxpy's order. The dual of the zero cone is everything."""
    if dims.psd or dims.pnd:
        raise InputError("The loss needs a matrix or many-way power cone. Pass its conjugate to from_cvxpy.")
    cones, at = {}, dims.zero + dims.nonneg
    if dims.nonneg:
        cones["orthant"] = eta[dims.zero : at] >= 0
    sizes = np.array(dims.soc, dtype=int)
    heads, at = at + np.cumsum(sizes) - sizes, at + sizes.sum()
    for size in np.unique(sizes):
        first = heads[sizes == size]
        tails = cp.vstack([eta[first + k] for k in range(1, size)])
        cones[f"second-order cones of size {size}"] = cp.SOC(eta[first], tails)
    if dims.exp:
        r, s, t = (eta[at + k : at + 3 * dims.exp : 3] for k in range(3))
        cones["exponential cones"], at = cp.ExpCone(r - s, -r, t), at + 3 * dims.exp
    if dims.p3d:
        (r, s, t), a = (eta[at + k :: 3] for k in range(3)), np.array(dims.p3d)
        cones["power cones"] = cp.PowCone3D(r / a, s / (1 - a), t, a)
    return cones
