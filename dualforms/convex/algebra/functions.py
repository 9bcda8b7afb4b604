"""The nonlinear functions that terms may hold, with what is known of each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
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


_CONVEX_IN_SIZE: dict[str, Any] = {"rises": ("size", -1, -1), "nonnegative": True}
FUNCTIONS = {
    "square": Function(ENTRYWISE, lambda _, z: z**2, **_CONVEX_IN_SIZE),
    "abs": Function(ENTRYWISE, lambda _, z: abs(z), **_CONVEX_IN_SIZE),
    "huber": Function(ENTRYWISE, lambda _, z, M: 2 * special.huber(M, z), **_CONVEX_IN_SIZE),
    "power": Function(ENTRYWISE, lambda o, z: z ** float(o.p), nonnegative=True),
    "exp": Function(ENTRYWISE, lambda _, z: np.exp(z), (1,), nonnegative=True),
    "log": Function(ENTRYWISE, lambda _, z: np.log(np.maximum(z, 0)), (1,), True, needs_nonnegative=(0,)),
    "rel_entr": Function(
        ENTRYWISE, lambda _, x, y: special.rel_entr(x, y), (0, -1), needs_nonnegative=(0, 1)
    ),
    "logistic": Function(ENTRYWISE, lambda _, z: np.logaddexp(0, z), (1,), nonnegative=True),
    "maximum": Function(ENTRYWISE, lambda _, *z: reduce(np.maximum, z), (1,)),
    # The perspectives u^2 / t and t exp(u / t).
    "square_over": Function(
        ENTRYWISE, lambda _, u, t: _ratio(u**2, t), needs_nonnegative=(1,), **_CONVEX_IN_SIZE
    ),
    "exp_over": Function(ENTRYWISE, _exp_over, (1, 0), nonnegative=True, needs_nonnegative=(1,)),
    "norm": Function(ALONG, _norm, **_CONVEX_IN_SIZE),
    "max": Function(ALONG, lambda o, z: z.max(o.axis), (1,)),
    "sum_largest": Function(ALONG, _sum_largest, (1,)),
    "log_sum_exp": Function(ALONG, lambda o, z: special.logsumexp(z, o.axis), (1,)),
    "geo_mean": Function(WHOLE, lambda o, z: np.prod(z ** np.array(o.p, float)), (1,), True, True, (0,)),
    # |u|^2 / t, z'Pz and z'Pz / t.
    "squares_over": Function(
        WHOLE, lambda _, u, t: _ratio((u**2).sum(), t), needs_nonnegative=(1,), **_CONVEX_IN_SIZE
    ),
    "quad": Function(WHOLE, lambda _, z, P: z @ P @ z, nonnegative=True),
    "quad_over": Function(
        WHOLE, lambda _, z, P, t: _ratio(z @ P @ z, t), (0, 0, -1), nonnegative=True, needs_nonnegative=(2,)
    ),
    "lambda_max": Function(WHOLE, lambda _, Z: np.linalg.eigvalsh(Z)[-1]),
    "log_det": Function(WHOLE, _log_det, concave=True),
    "sigma_max": Function(WHOLE, lambda _, Z: np.linalg.norm(Z, 2), nonnegative=True),
    "nuclear": Function(WHOLE, lambda _, Z: np.linalg.norm(Z, "nuc"), nonnegative=True),
    "inverse": Function(ENTRYWISE, _inverse),  # of a definite matrix; it keeps the shape
}


def function(node: Node) -> Function:
    """What is known of a function node. A power's shape depends on its exponent."""
    found = FUNCTIONS[node.op]
    if node.op != "power":
        return found
    p = node.data.p
    if is_even(p):
        return Function(ENTRYWISE, found.numeric, **_CONVEX_IN_SIZE)
    return Function(ENTRYWISE, found.numeric, (1 if p > 0 else -1,), 0 < p < 1, True, (0,))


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
