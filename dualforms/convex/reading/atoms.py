"""cvxpy's nonlinear atoms, as functions of the terms of their arguments."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from dualforms._core.types import Expression
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import call, reciprocal, squares
from dualforms.convex.algebra.functions import Foreign, is_even
from dualforms.convex.algebra.terms import Node, Term, full, of, ones, squeezed, zero
from dualforms.convex.reading.affine import along, fitted, kind_of

ENTRYWISE = (
    "abs",
    "exp",
    "log",
    "log1p",
    "entr",
    "logistic",
    "Power",
    "huber",
    "maximum",
    "minimum",
    "rel_entr",
    "kl_div",
)
REDUCING = ("norm1", "norm_inf", "Pnorm", "max", "min", "sum_largest", "log_sum_exp", "quad_over_lin")
_SPECTRAL = {"lambda_max": "lambda_max", "log_det": "log_det", "sigma_max": "sigma_max", "normNuc": "nuclear"}


def bends(atom: Expression) -> tuple[int, ...]:
    return tuple(0 if arg.is_affine() else 1 if arg.is_convex() else -1 for arg in atom.args)


def read_atom(atom: Expression, args: list[Term]) -> Term:
    """The atom as one of our functions, or else as a foreign node. Huber's M is a last argument."""
    kind = kind_of(atom)
    found = None
    if kind in ENTRYWISE:
        found = entrywise(atom, args if len(atom.args) == 1 else fitted(atom, args))
    elif kind in REDUCING and (fibres := along(atom, args[0])) is not None:
        found = reducing(atom, [fibres[0], *args[1:]], fibres[1])
        found = None if found is None else linear.reshape(found, atom.shape)
    elif kind in REDUCING:
        found = of_single_entries(atom, args)
    elif kind == "QuadForm":
        found = _quad_form(atom, *args)
    elif kind == "GeoMean" and len(args[0].shape) == 1 and atom.size == 1 and len(atom.w) == args[0].size:
        found = call("geo_mean", *args, p=tuple(atom.w), bends=bends(atom)) if all(atom.w) else None
    elif kind in _SPECTRAL and len(args[0].shape) == 2 == atom.args[0].ndim:
        found = call(_SPECTRAL[kind], *args)
    if found is not None:
        return found
    return of(
        Node("foreign", tuple(args[: len(atom.args)]), squeezed(atom.shape), Foreign(atom), bends(atom))
    )


def entrywise(atom: Expression, args: list[Term]) -> Term | None:
    kind = kind_of(atom)
    z = args[0]
    bent = bends(atom)
    match kind:
        case "Power" if atom.p_used is None or loses_its_domain(atom):
            return None
        case "Power":
            return call("power", z, p=atom.p_used, bends=bent) if atom.p_used else ones(z.shape)
        case "log1p":
            return call("log", ones(z.shape) + z, bends=bent)
        case "entr":
            return -call("rel_entr", z, ones(z.shape))
        case "huber":
            return call("huber", z, args[1], bends=(*bent, 0))
        case "minimum":
            return -call("maximum", *(-arg for arg in args), bends=tuple(-bend for bend in bent))
        case "kl_div":
            return call("rel_entr", *args, bends=bent) - z + args[1]
    return call(kind, *args, bends=bent)


def loses_its_domain(power: Expression) -> bool:
    """With approx=False, cvxpy's cones for x^6 leave out the x >= 0 that it otherwise requires."""
    p = power.p_used
    return type(power).__name__ == "Power" and p > 2 and p % 2 == 0 and not is_even(p)


def reducing(atom: Expression, args: list[Term], axis: int | None) -> Term | None:
    kind = kind_of(atom)
    z = args[0]
    bent = bends(atom)
    match kind:
        case "norm1" | "norm_inf":
            return call("norm", z, axis=axis, p=1 if kind == "norm1" else np.inf, bends=bent)
        case "Pnorm":
            return call("norm", z, axis=axis, p=atom.p, bends=bent) if atom.p > 1 else None
        case "min":
            return -call("max", -z, axis=axis, bends=(-bent[0],))
        case "sum_largest":
            if isinstance(atom.k, cp.Expression):
                return None
            if atom.k >= (z.size if axis is None else z.shape[axis]):
                return linear.total(z, axis)
            return call(kind, z, axis=axis, p=float(atom.k), bends=bent)
        case "quad_over_lin" if args[1].constant:
            return linear.product(reciprocal(args[1]), linear.total(call("square", z, bends=bent[:1]), axis))
        case "quad_over_lin":
            return call("squares_over", *args, bends=bent) if axis is None else None
    pair = _pair(z, axis)
    if pair is not None and kind == "max":
        return call("maximum", *pair, bends=bent * 2)
    if pair is not None and not pair[1]:
        return call("logistic", pair[0], bends=bent)
    return call(kind, z, axis=axis, bends=bent)


def _pair(z: Term, axis: int | None) -> tuple[Term, Term] | None:
    """The two halves of a stack such as vstack([0, z]), with a zero last."""
    if (z.shape if axis is None else (z.shape[axis],)) != (2,) or any(p.node.op != "put" for p in z.parts):
        return None
    first, second = (linear.take(z, linear.positions(z.shape).take(k, axis)) for k in range(2))
    return (first, second) if first else (second, first)


def of_single_entries(atom: Expression, args: list[Term]) -> Term | None:
    """A reducing atom that has one entry to reduce each time."""
    kind = kind_of(atom)
    if kind in ("max", "min", "log_sum_exp"):
        return args[0]
    if kind in ("norm1", "norm_inf") or (kind == "Pnorm" and atom.p > 1):
        return call("abs", args[0], bends=bends(atom))
    if kind == "quad_over_lin" and (args[1].constant or atom.size == 1):
        scalar = not args[1].constant
        squared = call("square", args[0], bends=bends(atom)[:1])
        return reducing(atom, args, None) if scalar else linear.product(reciprocal(args[1]), squared)
    return None


def _quad_form(atom: Expression, z: Term, P: Term) -> Term:
    bent = bends(atom)[:1]
    if not z.shape:
        return linear.product(P, call("square", z, bends=bent))
    if not P:
        return zero()
    sign = 1 if atom.is_atom_convex() else -1
    return sign * call("quad", z, sign * linear.symmetric_part(P), bends=(*bent, 0))


def expanded_distances(node: Node) -> Term | None:
    """|x_i - c|^2 for each row x_i, multiplied out. Then c has one slope, not one for each row."""
    if node.op != "matmul" or node.args[1] != ones(node.args[1].shape):
        return None
    inside = node.args[0].node
    axis = 1
    if inside is not None and inside.op == "transpose":
        inside = inside.args[0].node
        axis = 0
    if inside is None or inside.op != "square" or not inside.args[0].affine:
        return None
    varying, points = inside.args[0].split()
    if axis == 0:
        varying = linear.transpose(varying)
        points = linear.transpose(points)
    rows = ones(node.shape)
    if not varying or any(p.node.op != "outer" or p.node.args[0] != rows for p in varying.parts):
        return None
    centre = sum(
        (p.node.args[1].scaled(p.number, p.factors) for p in varying.parts), full(0, varying.shape[1:])
    )
    return squares(points, 1) + 2 * linear.matmul(points, centre) + linear.product(squares(centre), rows)
