"""A bound on the optimum from multipliers, and each part's share of the gap that it leaves.

A solver's dual objective is no bound, because of its residual. That is charged to the variables' bounds, or
made zero to rounding. Whatever is left can only be charged to a radius.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from dualforms._core.types import Array, Matrix
from dualforms.convex.optimality.scales import Scales
from dualforms.convex.restating.affine import peaks, scaled
from dualforms.convex.restating.model import ROUNDING

_REPAIRS = 3
_RIDGE = 1e-14
# A constraint with more entries than this, such as a budget, would fill the normal equations.
_LONG = 1000
# A residual is zero within this many times the rounding of one term, since it is a long sum.
_SUMMED = 4
# The radius is at least this many times the distance to the best point found.
_BEYOND = 10


class Bound(NamedTuple):
    """No feasible point within `radius` is better than the given one by more than `gap`.

    `rows` and `atoms` hold the shares, `residual` is what stationarity adds, and `loose` marks the entries of
    the step that have no bound to charge it to.
    """

    gap: float
    radius: float
    y: Array
    rows: Array
    atoms: Array
    residual: float
    loose: Array


def bound(scales: Scales, y: Array, step: Array, tol: float, repair: bool = True) -> Bound:
    """`step` is where the objective's squares take their tangents."""
    model = scales.model
    y = model.entered(y, dual=True)
    found = _charged(scales, y, step, tol)
    for _ in range(_REPAIRS * repair):
        if found.radius == np.inf:
            break
        y, step = _repaired(scales, y, step)
        if (mended := _charged(scales, y, step, tol)).radius == np.inf:
            found = mended
    return found


def _residual(scales: Scales, y: Array, step: Array) -> Array:
    model = scales.model
    residual = model.cost + model.Q @ step - model.J.T @ y
    noise = scales.gradient_noise(y) + ROUNDING * (
        abs(model.Q) @ np.abs(step) + scales.typical / scales.length
    )
    return np.where(np.abs(residual) <= _SUMMED * noise, 0, residual)


def _charged(scales: Scales, y: Array, step: Array, tol: float) -> Bound:
    model = scales.model
    shares = y * model.s
    bent = step * (model.Q @ step) / 2
    atoms = np.array([bent[model.statement.copies.get(atom, [])].sum() for atom in model.atoms])
    for block in (block for block in model.blocks if block.atom is not None):
        atoms[block.atom] += shares[block.rows].sum()
    residual = _residual(scales, y, step)
    far = np.full(residual.size, np.inf)  # how far each entry can go in the direction that gains
    far[: model.n] = np.where(residual[: model.n] > 0, -scales.lower, scales.upper)
    far[residual == 0] = 0
    loose = np.isinf(far)
    charge = float(np.abs(residual[~loose]) @ far[~loose])
    gap = float(shares.sum() + bent.sum() + charge + np.abs(y) @ model.noise)
    radius = np.inf
    if loose.any():
        # An atom's value moves by its length for each unit that the variables move.
        rate = np.where(np.arange(far.size) < model.n, 1, scales.length)
        cost = float((np.abs(residual) * rate)[loose].sum())
        affordable = max(gap, tol * scales.objective) / cost / _BEYOND
        radius = 10 ** np.ceil(np.log10(max(affordable / _BEYOND, _BEYOND * np.abs(step / rate).max(), 1)))
        charge += cost * radius
        gap += cost * radius
    return Bound(gap, float(radius), y, shares[: model.m], atoms, charge, loose)


def _repaired(scales: Scales, y: Array, step: Array) -> tuple[Array, Array]:
    """The least change that removes the residual. Each multiplier moves in proportion to its size."""
    model = scales.model
    size = np.abs(y)
    typical = scales.typical / np.maximum(peaks(model.J, scales.length), ROUNDING)
    for block in model.blocks:
        size[block.rows] = size[block.rows].max(axis=1, keepdims=True)
        if block.kind == "==":
            size[block.rows] += typical[block.rows]
    B = sparse.hstack(
        [scaled(model.J, size).T, -scaled(model.Q.tocsr(), columns=scales.length)], format="csr"
    )
    heights = peaks(B)
    weights = 1 / np.where(heights > 0, heights, np.inf)
    B = scaled(B, weights)
    residual = weights * (model.cost + model.Q @ step - model.J.T @ y)
    try:
        change = _least_change(B, residual)
    except RuntimeError:  # singular in spite of the ridge
        return y, step
    change = np.nan_to_num(change)
    return model.entered(y + size * change[: y.size], dual=True), step + scales.length * change[y.size :]


def _least_change(B: Matrix, residual: Array) -> Array:
    """The shortest solution of B change = residual. Long columns border the normal equations."""
    long = np.bincount(B.indices, minlength=B.shape[1]) > _LONG
    short = B[:, ~long]
    normal = short @ short.T + _RIDGE * sparse.eye_array(residual.size)
    if not long.any():
        return np.asarray(B.T @ splu(normal.tocsc()).solve(residual))
    border = B[:, long]
    whole = sparse.block_array([[normal, border], [border.T, -sparse.eye_array(long.sum())]], format="csc")
    # A pivot taken from the border would fill the factors just as much.
    solved = splu(whole, diag_pivot_thresh=0).solve(np.pad(residual, (0, long.sum())))
    change = B.T @ solved[: residual.size]
    change[long] = solved[residual.size :]
    return np.asarray(change)
