"""Each atom's subgradients, as affine functions that bound it.

A tangent lies below a convex atom (above a concave one) everywhere, and misses it by `gap` at the current
argument. A mixture of tangents is a subgradient up to its gap. That covers points near a kink, where solvers
leave their answers, as well as points on it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, special

from dualforms._core.types import Array, Indices, Matrix
from dualforms.convex.optimality.reading import atom_name, flat

# A kink or an edge within this share of an argument's size is taken into account. Its gap is charged, so a
# wide reach costs only time.
NEAR = 0.03
_STEP = 1e-6
_SMOOTH = {"log_sum_exp", "log_det", "MatrixFrac", "tr_inv", "xexp", "QuadForm"}
_SMOOTH_INSIDE = {"kl_div", "rel_entr", "quad_over_lin", "GeoMean", "Pnorm"}


@dataclass(frozen=True)
class Ball:
    """A norm near zero: the tangents `rows` take any weights of dual norm at most the weight of `centre`."""

    centre: int
    rows: Indices
    dual_norm: float


@dataclass(frozen=True)
class Tangents:
    """The first tangents, one for each entry of the atom's value, are the ones that touch it."""

    owner: Indices  #: the entry that each tangent bounds, or -1 within a ball
    slopes: Matrix  #: tangents x arguments
    gap: Array
    #: Given the entries' weights and the arguments' sizes, how far the gradient moves over those sizes.
    bend: Callable[[Array, Array], Array] = lambda weight, size: np.zeros_like(size)
    balls: list[Ball] = field(default_factory=list)
    whole: bool = True  #: whether no subgradient is missing


@dataclass(frozen=True)
class _Curve:
    """A smooth function of one number. With an `edge`, it is defined above that and steep there."""

    f: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    edge: float | None = None


def _curve(atom: Any) -> _Curve | None:
    match atom_name(atom):
        case "exp":
            return _Curve(np.exp, np.exp)
        case "logistic":
            return _Curve(lambda u: np.logaddexp(0, u), special.expit)
        case "huber" if atom.M.is_constant():
            M = float(atom.M.value)
            return _Curve(lambda u: 2 * special.huber(M, u), lambda u: 2 * np.clip(u, -M, M))
        case "entr":
            return _Curve(special.entr, lambda u: -np.log(u) - 1, 0.0)
        case "log":
            return _Curve(np.log, lambda u: 1 / u, 0.0)
        case "log1p":
            return _Curve(np.log1p, lambda u: 1 / (1 + u), -1.0)
        case "Power":
            p = float(atom.p.value if atom.p_used is None else atom.p_used)
            return _Curve(
                lambda u: u**p, lambda u: p * u ** (p - 1) if p else 0 * u, 0.0 if atom._domain() else None
            )
    return None


def evaluate(atom: Any, values: list[Array]) -> Array:
    """The atom's value. An argument beyond its domain is put on the edge: the domain is judged apart."""
    if curve := _curve(atom):
        u = flat(values[0])
        return curve.f(u if curve.edge is None else np.maximum(u, curve.edge))
    if atom_name(atom) in _SMOOTH_INSIDE and atom._domain():
        first = int(atom_name(atom) == "quad_over_lin")
        values = [*values[:first], *(np.maximum(v, 0) for v in values[first:])]
    return flat(atom.numeric(values))


def tangents(atom: Any, values: list[Array], u: Array, size: Array) -> Tangents | None:
    """The tangents at the stacked arguments `u`, or None if not even one is known."""
    name = atom_name(atom)
    if curve := _curve(atom):
        return _smooth(curve, u, size) if curve.edge is None else _steep(curve, curve.edge, u, size)
    if name == "abs":
        return _largest(np.repeat(np.arange(u.size)[:, None], 2, axis=1), np.array([1.0, -1.0]), 1, u, size)
    if name in ("maximum", "minimum", "max", "min"):
        columns = _along_axis(atom) if name in ("max", "min") else _across_arguments(atom)
        return _largest(columns, np.ones(columns.shape[1]), 1 if name.startswith("max") else -1, u, size)
    if name == "Pnorm" and atom.p > 1:
        return _norm(_along_axis(atom), float(atom.p), u, size)
    if name == "QuadForm" and atom.args[1].is_constant():
        P = values[1] + values[1].T
        P = P if sparse.issparse(P) else np.atleast_2d(P)
        slopes = sparse.csr_array((P @ u)[None])
        return Tangents(np.zeros(1, np.intp), slopes, np.zeros(1), lambda c, s: c * np.sqrt(P**2 @ s**2))
    return _from_cvxpy(atom, values, u, size)


def _along_axis(atom: Any) -> Indices:
    """Row i holds the positions of the arguments that entry i reduces."""
    positions = np.arange(atom.args[0].size).reshape(atom.args[0].shape, order="F")
    if atom.axis is not None:
        axes = np.atleast_1d(atom.axis).tolist()
        positions = np.moveaxis(positions, axes, range(-len(axes), 0))
    return positions.reshape(atom.size, -1, order="F")


def _across_arguments(atom: Any) -> Indices:
    ends = np.cumsum([arg.size for arg in atom.args])
    blocks = [
        np.arange(e - a.size, e).reshape(a.shape, order="F") for a, e in zip(atom.args, ends, strict=True)
    ]
    return np.column_stack([np.broadcast_to(b, atom.shape).ravel(order="F") for b in blocks])


def _one_per_row(slopes: Array, columns: Indices, width: int) -> Matrix:
    return sparse.csr_array((slopes, (np.arange(slopes.size), columns)), shape=(slopes.size, width))


def _largest(columns: Indices, factors: Array, sign: int, u: Array, size: Array) -> Tangents:
    """Entry i is the largest (with sign -1, the least) of factors * u[columns[i]]."""
    pieces = sign * factors * u[columns]
    entries, best = np.arange(len(columns)), pieces.argmax(axis=1)
    gap = pieces[entries, best, None] - pieces
    near = np.isfinite(gap) & (gap <= NEAR * (size[columns] + size[columns[entries, best], None]))
    near[entries, best] = False
    i, k = (np.concatenate(pair) for pair in zip((entries, best), np.nonzero(near), strict=True))
    return Tangents(i, _one_per_row(factors[k], columns[i, k], u.size), gap[i, k])


def _smooth(curve: _Curve, u: Array, size: Array) -> Tangents:
    def bend(weight: Array, size: Array) -> Array:
        return np.asarray(weight * np.abs(curve.slope(u + _STEP * size) - curve.slope(u)) / _STEP)

    return Tangents(
        np.arange(u.size), sparse.diags_array(curve.slope(u), format="csr"), np.zeros(u.size), bend
    )


def _steep(curve: _Curve, edge: float, u: Array, size: Array) -> Tangents:
    """Near the edge a negligible move changes the slope wholly, so tangents at nearby points count too."""
    depth = np.maximum(u - edge, 0)
    start = np.where(np.isfinite(curve.slope(edge + depth)), depth, 1e-16 * size)
    near = np.flatnonzero(depth <= NEAR * size)
    ladder = [start[near] * r for r in (1e-100, 1e-6, 0.5, 0.95, 1.05, 2)]
    ladder += [start[near] + r * size[near] for r in (1e-9, 1e-7, 1e-5, 1e-3)]
    owner = np.concatenate([np.arange(u.size), np.tile(near, len(ladder))])
    at, here = edge + np.concatenate([start, *ladder]), edge + depth[owner]
    slope = curve.slope(at)
    gap = np.abs(curve.f(at) + slope * (here - at) - curve.f(here))
    # Slopes far steeper than the touching one would only spoil the search's conditioning.
    keep = np.isfinite(gap) & (np.abs(slope) <= 1e3 * np.abs(curve.slope(edge + start + 1e-9 * size))[owner])
    keep[: u.size] = True

    def bend(weight: Array, size: Array) -> Array:
        return np.asarray(weight * np.abs(curve.slope(edge + start * 1.01) - slope[: u.size]) / 0.01)

    return Tangents(owner[keep], _one_per_row(slope[keep], owner[keep], u.size), gap[keep], bend)


def _norm(groups: Indices, p: float, u: Array, size: Array) -> Tangents:
    m, k = groups.shape
    norm = np.linalg.norm(u[groups], p, axis=1)
    near = norm <= NEAR * np.linalg.norm(size[groups], p, axis=1)
    # A ball offers every slope, so it also serves p < 2, whose gradient is steep wherever an entry is zero.
    near = np.flatnonzero(near | (p < 2))
    slope = np.sign(u[groups]) * (np.abs(u[groups]) / np.where(norm > 0, norm, 1)[:, None]) ** (p - 1)
    touching = sparse.csr_array(
        (slope.ravel(), (np.repeat(np.arange(m), k), groups.ravel())), shape=(m, u.size)
    )
    inside = groups[near].ravel()
    slopes = [
        touching,
        sparse.csr_array((near.size, u.size)),
        _one_per_row(np.ones(inside.size), inside, u.size),
    ]
    balls = [Ball(m + i, m + near.size + i * k + np.arange(k), p / (p - 1)) for i in range(near.size)]

    def bend(weight: Array, size: Array) -> Array:
        moved = np.zeros_like(size)
        moved[groups] = weight[:, None] * np.minimum(
            1, size[groups] / np.where(norm > 0, norm, np.inf)[:, None]
        )
        return moved

    owner = np.concatenate([np.arange(m), near, np.full(inside.size, -1)])
    gap = np.concatenate([np.zeros(m), norm[near], -u[inside]])
    return Tangents(owner, sparse.vstack(slopes, format="csr"), gap, bend, balls)


def _gradient(atom: Any, values: list[Array]) -> Matrix | None:
    try:
        given = list(atom._grad(values))
    except (NotImplementedError, ValueError, TypeError, np.linalg.LinAlgError):
        return None
    blocks = []
    for arg, block in zip(atom.args, given + [None] * len(atom.args), strict=False):
        if arg.is_constant():
            block = sparse.csr_array((arg.size, atom.size))
        if block is None or np.prod(np.shape(block)) != arg.size * atom.size:
            return None
        blocks.append(
            sparse.csr_array(block if sparse.issparse(block) else np.reshape(block, (arg.size, -1)))
        )
    slopes = sparse.vstack(blocks).T.tocsr()
    return slopes if np.isfinite(slopes.data).all() else None


def _from_cvxpy(atom: Any, values: list[Array], u: Array, size: Array) -> Tangents | None:
    """cvxpy gives one subgradient. It is the only one just where the atom is known to be smooth."""
    name = atom_name(atom)
    slopes = _gradient(atom, values)
    if slopes is None:
        return None
    bounded = slice(-1, None) if name == "quad_over_lin" else slice(None)
    inside = name in _SMOOTH_INSIDE and bool((u > 1e-3 * size)[bounded].all())
    owner, gap = np.arange(atom.size), np.zeros(atom.size)
    if name not in _SMOOTH and not inside:
        return Tangents(owner, slopes, gap, whole=False)
    moved = _gradient(atom, [v * (1 + _STEP / (i + 1)) for i, v in enumerate(values)])
    change = abs(slopes if moved is None else (moved - slopes) / _STEP)
    return Tangents(owner, slopes, gap, lambda weight, size: change.T @ weight)
