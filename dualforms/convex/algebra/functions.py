"""The nonlinear functions that terms may hold, with what is known of each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from dualforms._core.types import Array
from dualforms.convex.algebra.terms import Node

ENTRYWISE = "entrywise"
ALONG = "along an axis"
WHOLE = "whole"


class Options(NamedTuple):
    """A function node's `data`. `p` is a power, a norm's order, the k of sum_largest, or a mean's weights."""

    axis: int | None = None
    p: Any = None


@dataclass(frozen=True)
class Function:
    """`rises` has an entry for each argument: 1 or -1 if monotone, "size" if it rises with |z|, else 0."""

    kind: str
    numeric: Callable[..., Any]  # takes the options, then the arguments
    rises: tuple[int | str, ...] = (0, 0, 0)
    concave: bool = False
    nonnegative: bool = False
    needs_nonnegative: tuple[int, ...] = ()  # the arguments that its domain restricts
    slope: Any = None  # a subgradient, called as `numeric` is; None for what only a dual holds


def is_even(p: float | Fraction) -> bool:
    """Whether cvxpy reads x^p as |x|^p. Other powers need x >= 0."""
    return p >= 2 and p == int(p) and int(p).bit_count() == 1


def _ratio(top: Array, bottom: Array) -> Array:
    """top / bottom for top >= 0, closed as a perspective is: 0 / 0 is 0."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), np.where(top + abs(bottom), np.inf, 0))


def _exp_over(_: Options, u: Array, t: Array) -> Array:
    return np.where(t > 0, t * np.exp(u / np.where(t > 0, t, 1)), np.where((u <= 0) & (t == 0), 0, np.inf))


def _norm(options: Options, z: Array) -> Any:
    return np.linalg.norm(z.ravel() if options.axis is None else z, float(options.p), options.axis)


def _sum_largest(options: Options, z: Array) -> Any:
    falling = -np.sort(-z, axis=options.axis)
    weights = np.clip(options.p - np.arange(falling.shape[options.axis or 0]), 0, 1)
    return np.tensordot(weights, falling, (0, options.axis or 0))


def _log_det(_: Options, Z: Array) -> float:
    eigenvalues = np.linalg.eigvalsh((Z + Z.T) / 2)
    return float(np.log(eigenvalues).sum()) if eigenvalues[0] > 0 else -np.inf


def _inverse(_: Options, P: Array) -> Array:
    inverse = np.linalg.inv(P)
    return np.asarray(inverse + inverse.T) / 2


def _largest(options: Options, z: Array) -> Array:
    """1 at the k largest entries along the axis, and the rest of a fractional k at the next."""
    ranks = np.argsort(np.argsort(-z, options.axis), options.axis).reshape(z.shape)
    return np.asarray(np.clip((options.p or 1) - ranks, 0, 1))


def _norm_slope(options: Options, z: Array) -> Array:
    p = float(options.p)
    if p == np.inf:
        return np.asarray(np.sign(z) * _largest(Options(options.axis), np.abs(z)))
    size = np.sum(np.abs(z) ** p, options.axis, keepdims=True) ** (1 / p)
    return np.asarray(np.sign(z) * (np.abs(z) / np.where(size > 0, size, 1)) ** (p - 1))


def _geo_mean(options: Options, z: Array) -> Any:
    return np.prod(z ** np.array(options.p, float))


def _singular(Z: Array, count: int | None) -> Array:
    U, _, V = np.linalg.svd(Z, full_matrices=False)
    return np.asarray(U[:, :count] @ V[:count])


def _top_projector(_: Options, Z: Array) -> Array:
    top = np.linalg.eigh(Z)[1][:, -1]
    return np.outer(top, top)


_CONVEX_IN_SIZE: dict[str, Any] = {"rises": ("size", -1, -1), "nonnegative": True}
_ON_NONNEGATIVES: dict[str, Any] = {"concave": True, "needs_nonnegative": (0,)}
FUNCTIONS = {
    "square": Function(ENTRYWISE, lambda _, z: z**2, slope=lambda _, z: 2 * z, **_CONVEX_IN_SIZE),
    "abs": Function(ENTRYWISE, lambda _, z: abs(z), slope=lambda _, z: np.sign(z), **_CONVEX_IN_SIZE),
    "huber": Function(
        ENTRYWISE,
        lambda _, z, M: 2 * special.huber(M, z),
        slope=lambda _, z, M: 2 * np.clip(z, -M, M),
        **_CONVEX_IN_SIZE,
    ),
    "power": Function(
        ENTRYWISE,
        lambda o, z: z ** float(o.p),
        nonnegative=True,
        slope=lambda o, z: float(o.p) * z ** float(o.p - 1),
    ),
    "exp": Function(ENTRYWISE, lambda _, z: np.exp(z), (1,), nonnegative=True, slope=lambda _, z: np.exp(z)),
    "log": Function(
        ENTRYWISE, lambda _, z: np.log(np.maximum(z, 0)), (1,), slope=lambda _, z: 1 / z, **_ON_NONNEGATIVES
    ),
    "rel_entr": Function(
        ENTRYWISE,
        lambda _, x, y: special.rel_entr(x, y),
        (0, -1),
        needs_nonnegative=(0, 1),
        slope=lambda _, x, y: [np.log(x / y) + 1, -x / y],
    ),
    "logistic": Function(
        ENTRYWISE,
        lambda _, z: np.logaddexp(0, z),
        (1,),
        nonnegative=True,
        slope=lambda _, z: special.expit(z),
    ),
    "maximum": Function(
        ENTRYWISE,
        lambda _, *z: reduce(np.maximum, z),
        (1,),
        slope=lambda _, *z: [np.argmax(z, axis=0) == k for k in range(len(z))],
    ),
    # The perspectives u^2 / t and t exp(u / t).
    "square_over": Function(
        ENTRYWISE, lambda _, u, t: _ratio(u**2, t), needs_nonnegative=(1,), **_CONVEX_IN_SIZE
    ),
    "exp_over": Function(ENTRYWISE, _exp_over, (1, 0), nonnegative=True, needs_nonnegative=(1,)),
    "norm": Function(ALONG, _norm, slope=_norm_slope, **_CONVEX_IN_SIZE),
    "max": Function(ALONG, lambda o, z: z.max(o.axis), (1,), slope=_largest),
    "sum_largest": Function(ALONG, _sum_largest, (1,), slope=_largest),
    "log_sum_exp": Function(
        ALONG, lambda o, z: special.logsumexp(z, o.axis), (1,), slope=lambda o, z: special.softmax(z, o.axis)
    ),
    "geo_mean": Function(
        WHOLE,
        _geo_mean,
        (1,),
        nonnegative=True,
        slope=lambda o, z: _geo_mean(o, z) * np.array(o.p, float) / z,
        **_ON_NONNEGATIVES,
    ),
    # |u|^2 / t, z'Pz and z'Pz / t.
    "squares_over": Function(
        WHOLE,
        lambda _, u, t: _ratio((u**2).sum(), t),
        needs_nonnegative=(1,),
        slope=lambda _, u, t: [2 * u / t, -np.sum(u**2) / t**2],
        **_CONVEX_IN_SIZE,
    ),
    "quad": Function(WHOLE, lambda _, z, P: z @ P @ z, nonnegative=True, slope=lambda _, z, P: P @ z + z @ P),
    "quad_over": Function(
        WHOLE, lambda _, z, P, t: _ratio(z @ P @ z, t), (0, 0, -1), nonnegative=True, needs_nonnegative=(2,)
    ),
    "lambda_max": Function(WHOLE, lambda _, Z: np.linalg.eigvalsh(Z)[-1], slope=_top_projector),
    "log_det": Function(WHOLE, _log_det, concave=True, slope=lambda _, Z: np.linalg.pinv(Z, hermitian=True)),
    "sigma_max": Function(
        WHOLE, lambda _, Z: np.linalg.norm(Z, 2), nonnegative=True, slope=lambda _, Z: _singular(Z, 1)
    ),
    "nuclear": Function(
        WHOLE, lambda _, Z: np.linalg.norm(Z, "nuc"), nonnegative=True, slope=lambda _, Z: _singular(Z, None)
    ),
    "inverse": Function(ENTRYWISE, _inverse),  # of a definite matrix; it keeps the shape
}


def function(node: Node) -> Function:
    """What is known of a function node. A power's shape depends on its exponent."""
    found = FUNCTIONS[node.op]
    if node.op != "power":
        return found
    p = node.data.p
    if is_even(p):
        return replace(found, **_CONVEX_IN_SIZE)
    return replace(found, rises=(1 if p > 0 else -1,), concave=0 < p < 1, needs_nonnegative=(0,))


def kind_of(expression: Any) -> str:
    """The exact class, since `multiply` subclasses the matrix product and `log1p` subclasses `log`."""
    kind = type(expression).__name__.removesuffix("Approx").removesuffix("Atom")
    return kind.lower() if kind in ("Huber", "Perspective") else kind  # as they were before cvxpy 1.10


@dataclass(frozen=True, eq=False)
class Foreign:
    """The `data` of a "foreign" node: a cvxpy atom that only cvxpy understands."""

    atom: Any

    @property
    def name(self) -> str:
        return kind_of(self.atom)

    @property
    def is_implicit(self) -> bool:
        """Whether it holds a set or a function. To evaluate that, cvxpy would overwrite variables."""
        return self.name in ("perspective", "SuppFunc")
