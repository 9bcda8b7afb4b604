"""The table of conjugates: t f(z) is the largest <u, z> - t f*(u / t), for a convex f and a weight t >= 0.

A concave atom is handled as -f. Each entry serves a weight that is a positive constant, and one that holds
multipliers or zeros. An entry that returns None leaves its atom to cvxpy's cones.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import call, reciprocal
from dualforms.convex.algebra.functions import is_even
from dualforms.convex.algebra.linear import inner, product, spread, total
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.relations import Relation, at_most, equal, nonnegative
from dualforms.convex.algebra.terms import Leaf, Node, Shape, Term, add, full, ones, uniform, unknown, zero

# Past this condition number, after scaling, P's inverse would cost the dual half of its digits.
_WELL_CONDITIONED = 1e8
# The inverse is dense, so a larger P keeps the dual that needs none.
_LARGEST_INVERTED = {"dense": 2000, "sparse": 200}


class Conjugate(NamedTuple):
    """`slopes` has the u for each argument, or None. `value` is the scalar subtracted, finite on `domain`."""

    slopes: tuple[Term | None, ...]
    value: Term
    domain: tuple[Relation, ...] = ()


class Weight(NamedTuple):
    t: Term
    positive: bool  # a constant with no zeros, which may be divided by


def slope(shape: Shape, symmetric: bool = False) -> Term:
    return unknown(shape, Leaf(role="slope", symmetric=symmetric))


def _even_slope(node: Node, t: Term) -> tuple[Term, Term]:
    """u, and an even function's slope. That is -u for f(Ax - b), which then has the dual of f(b - Ax)."""
    z = node.args[0]
    u = slope(z.shape, linear.is_symmetric(z) and t.shape == z.shape and linear.is_symmetric(t))
    fixed = z.split()[1]
    return u, -u if fixed and fixed.parts[0].number < 0 and not node.bends else u


def _squares_over(u: Term, weight: Weight) -> Term:
    """The sum of u^2 / 4t."""
    t, positive = weight
    if positive:
        return 0.25 * inner(reciprocal(t), call("square", u))
    scalar = uniform(t)
    return 0.25 * (total(call("square_over", u, t)) if scalar is None else call("squares_over", u, scalar))


def _exp_over(u: Term, weight: Weight) -> Term:
    """t exp(u / t - 1)"""
    t, positive = weight
    if positive:
        return product(t, call("exp", product(reciprocal(t), u) - ones(u.shape)))
    return call("exp_over", u - t, t)


def _square(node: Node, weight: Weight) -> Conjugate:
    u, signed = _even_slope(node, weight.t)
    return Conjugate((signed,), _squares_over(u, weight))


def _abs(node: Node, weight: Weight) -> Conjugate:
    u, signed = _even_slope(node, weight.t)
    return Conjugate((signed,), zero(), (at_most(call("abs", u), weight.t),))


def _huber(node: Node, weight: Weight) -> Conjugate:
    u, signed = _even_slope(node, weight.t)
    steepest = 2 * product(node.args[1], weight.t)
    return Conjugate((signed, None), _squares_over(u, weight), (at_most(call("abs", u), steepest),))


def _power(node: Node, weight: Weight) -> Conjugate | None:
    p = node.data.p
    if not weight.positive:
        return _root(node, weight.t) if p == 0.5 else None
    p = Fraction(p) if isinstance(p, int) else p
    q = p / (p - 1)
    u = slope(node.shape)
    scale = float(abs(p - 1) * abs(p) ** -q) * call("power", weight.t, p=1 - q)
    if p > 1:
        size = call("abs", u) if is_even(p) else call("maximum", u, zero(u.shape))
        return Conjugate((u,), inner(scale, call("power", size, p=q)))
    value = inner(scale, call("power", u, p=q))
    return Conjugate((-u,), value if p > 0 else -value, (nonnegative(u),))


def _root(node: Node, t: Term) -> Conjugate:
    u = slope(node.shape)
    return Conjugate((-u,), 0.25 * total(call("square_over", t, u)), (nonnegative(u),))


def _exp(node: Node, weight: Weight) -> Conjugate:
    u = slope(node.shape)
    return Conjugate((u,), total(call("rel_entr", u, weight.t) - u), (nonnegative(u),))


def _log(node: Node, weight: Weight) -> Conjugate:
    u = slope(node.shape)
    t = weight.t
    if weight.positive:
        return Conjugate((-u,), inner(t, call("log", t) - call("log", u)) - total(t))
    return Conjugate((-u,), total(call("rel_entr", t, u) - t), (nonnegative(u),))


def _rel_entr(node: Node, weight: Weight) -> Conjugate:
    u = slope(node.shape)
    if node.args[1].constant:
        return Conjugate((u, None), inner(node.args[1], _exp_over(u, weight)))
    v = slope(node.shape)
    t = weight.t
    return Conjugate((u, -v), zero(), (at_most(u + call("rel_entr", t, v), t),))


def _logistic(node: Node, weight: Weight) -> Conjugate:
    u = slope(node.shape)
    t = weight.t
    value = total(call("rel_entr", u, t) + call("rel_entr", t - u, t))
    return Conjugate((u,), value, (nonnegative(u), at_most(u, t)))


def _maximum(node: Node, weight: Weight) -> Conjugate:
    """The slopes share out t. A constant argument, or else the last, takes what the others leave."""
    last = max(range(len(node.args)), key=lambda k: (node.args[k].constant, k))
    shares = [slope(node.shape) for _ in node.args[1:]]
    shares.insert(last, weight.t - add(shares, node.shape))
    ordered = [*shares[:last], *shares[last + 1 :], shares[last]]
    return Conjugate(tuple(shares), zero(), tuple(map(nonnegative, ordered)))


def _norm(node: Node, weight: Weight) -> Conjugate:
    axis, p = node.data
    u, signed = _even_slope(node, weight.t)
    q = 1 if p == np.inf else (Fraction(p) if isinstance(p, int) else p) / (p - 1)
    return Conjugate((signed,), zero(), (at_most(call("norm", u, axis=axis, p=q), weight.t),))


def _simplex(node: Node, weight: Weight) -> Conjugate:
    """max, sum_largest and log_sum_exp, whose slopes share out the weight."""
    axis, k = node.data
    u = slope(node.args[0].shape)
    each = spread(weight.t, u.shape, axis)
    domain = [nonnegative(u), equal(total(u, axis), (k or 1) * weight.t)]
    if node.op == "sum_largest":
        domain.insert(1, at_most(u, each))
    value = total(call("rel_entr", u, each)) if node.op == "log_sum_exp" else zero()
    return Conjugate((u,), value, tuple(domain))


def _geo_mean(node: Node, weight: Weight) -> Conjugate:
    p = node.data.p
    u = slope(node.args[0].shape)
    scale = float(np.prod([float(share) ** -float(share) for share in p]))
    return Conjugate((-u,), zero(), (nonnegative(u), at_most(weight.t, scale * call("geo_mean", u, p=p))))


def _quad_over_lin(node: Node, weight: Weight) -> Conjugate:
    u, signed = _even_slope(node, weight.t)
    v = slope(())
    least = _squares_over(u, weight._replace(t=spread(weight.t, u.shape)))
    return Conjugate((signed, -v), zero(), (at_most(least, v),))


def _quad(node: Node, weight: Weight) -> Conjugate:
    z, P = node.args
    t = weight.t
    u = slope(z.shape)
    if _is_invertible(P):
        diagonal = all(part.node.op == "diag" for part in P.parts)
        inverse = linear.diag(reciprocal(linear.diagonal(P))) if diagonal else call("inverse", P)
        return Conjugate((u, None), 0.25 * call("quad_over", u, inverse, t))
    if weight.positive:  # u is then a copy of z, as in Dorn's dual
        return Conjugate((2 * product(t, linear.matmul(P, u)), None), product(t, call("quad", u, P)))
    return Conjugate((linear.matmul(P, u), None), 0.25 * call("quad_over", u, P, t))


def _is_invertible(P: Term) -> bool:
    if P.live:
        return False
    value = Evaluator().matrix(P)
    if not (value.diagonal() > 0).all():
        return False
    if all(part.node.op == "diag" for part in P.parts):
        return True
    if P.shape[0] > _LARGEST_INVERTED["sparse" if sparse.issparse(value) else "dense"]:
        return False
    scale = np.sqrt(value.diagonal())
    eigenvalues = np.linalg.eigvalsh(Evaluator()(P) / scale / scale[:, None])
    return bool(eigenvalues[0] * _WELL_CONDITIONED > eigenvalues[-1])


def _lambda_max(node: Node, weight: Weight) -> Conjugate:
    U = slope(node.args[0].shape, symmetric=True)
    trace = inner(linear.eye(U.shape[0]), U)
    return Conjugate((U,), zero(), (Relation("psd", (U,)), equal(trace, weight.t)))


def _log_det(node: Node, weight: Weight) -> Conjugate | None:
    if not weight.positive:
        return None
    U = slope(node.args[0].shape, symmetric=True)
    n = U.shape[0]
    return Conjugate((-U,), product(weight.t, n * call("log", weight.t) - full(n) - call("log_det", U)))


def _spectral_norm(node: Node, weight: Weight) -> Conjugate:
    U, signed = _even_slope(node, weight.t)
    dual_norm = call("nuclear" if node.op == "sigma_max" else "sigma_max", U)
    return Conjugate((signed,), zero(), (at_most(dual_norm, weight.t),))


TABLE: dict[str, Callable[[Node, Weight], Conjugate | None]] = {
    "square": _square,
    "abs": _abs,
    "huber": _huber,
    "power": _power,
    "exp": _exp,
    "log": _log,
    "rel_entr": _rel_entr,
    "logistic": _logistic,
    "maximum": _maximum,
    "norm": _norm,
    "max": _simplex,
    "sum_largest": _simplex,
    "log_sum_exp": _simplex,
    "geo_mean": _geo_mean,
    "squares_over": _quad_over_lin,
    "quad": _quad,
    "lambda_max": _lambda_max,
    "log_det": _log_det,
    "sigma_max": _spectral_norm,
    "nuclear": _spectral_norm,
}
