"""Dual cones, and the way through cvxpy's own cones for an atom that is not in the table."""

from __future__ import annotations

import copy

import cvxpy as cp
import numpy as np
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.utilities.solver_context import SolverInfo

from dualforms._core.types import Expression
from dualforms.convex.algebra.calls import call, reciprocal
from dualforms.convex.algebra.emitting import Emitter, atom
from dualforms.convex.algebra.functions import kind_of
from dualforms.convex.algebra.linear import product
from dualforms.convex.algebra.relations import Relation, at_most, nonnegative
from dualforms.convex.algebra.terms import Node, Term, ones
from dualforms.convex.reading.expressions import Reader
from dualforms.convex.reading.primal import Constraint
from dualforms.convex.reading.refusals import quoted
from dualforms.errors import InputError

# cvxpy writes a support function's set in the cones of a given solver.
_EVERY_CONE = SolverInfo(
    supported_constraints={cp.Zero, cp.NonNeg, cp.SOC, cp.PSD, cp.ExpCone, cp.PowCone3D, cp.PowConeND}
)


def dual_cone(constraint: Constraint) -> tuple[Relation, ...]:
    """Where a constraint's multipliers must lie."""
    relation = constraint.relation
    match relation.kind, constraint.multipliers:
        case "<=", [multiplier]:
            return (nonnegative(multiplier),)
        case "psd", [Z]:
            return (Relation("psd", (Z,)),)
        case "soc", [t, X]:
            size = call("abs", X) if X.shape == t.shape else call("norm", X, axis=relation.axis, p=2)
            return (at_most(size, t),)
        case "exp", [x, y, z]:
            return (Relation("exp", (x - y, -x, z)),)
        case "pow", [x, y, z]:
            a = relation.args[3]
            return (
                Relation("pow", (product(reciprocal(a), x), product(reciprocal(ones(a.shape) - a), y), z, a)),
            )
        case "pownd", [W, z]:
            a = relation.args[2]
            return (Relation("pownd", (product(reciprocal(a), W), z, a), relation.axis),)
    return ()


def atom_name(node: Node) -> str:
    return str(node.data.name) if node.op == "foreign" else node.op


def through_cones(node: Node, reader: Reader) -> Term:
    """The term that cvxpy puts in an atom's place. Its constraints join `reader.inner`."""
    if node.op == "foreign" and node.data.is_implicit:
        original = _implicit(node.data.atom, reader)
    else:
        bends = node.bends or (0,) * len(node.args)
        original = atom(node, [_stand_in(z, bend, reader) for z, bend in zip(node.args, bends, strict=True)])
        while type(original) is cp.reshape:
            original = original.args[0]
    if type(original) not in CANON_METHODS:
        raise InputError(f"cvxpy has no cones for {quoted(original)}, so it has no dual. Restate that term.")
    if kind_of(original) == "tr_inv":
        return reader(_trace_of_inverse(original.args[0], reader))
    context = _EVERY_CONE if kind_of(original) == "SuppFunc" else None
    replacement, constraints = CANON_METHODS[type(original)](original, original.args, solver_context=context)
    reader.inner += constraints
    return reader(replacement)


def _trace_of_inverse(X: Expression, reader: Reader) -> Expression:
    """By one Schur complement, as in the books. cvxpy has one for each column."""
    T = cp.Variable(X.shape, symmetric=True)
    identity = np.eye(X.shape[0])
    reader.inner.append(cp.bmat([[X, identity], [identity, T]]) >> 0)
    return cp.trace(T)


def _implicit(original: Expression, reader: Reader) -> Expression:
    """An atom that holds a set or a function of its own. cvxpy writes on the first, so that is copied."""
    if kind_of(original) == "SuppFunc":
        return type(original)(original.args[0], copy.copy(original._parent))
    if original.f.parameters():
        raise InputError(
            f"cvxpy fixes the parameters inside {quoted(original)}, so they could not stay live in the dual. "
            "Write their values in the function."
        )
    return original


def _stand_in(z: Term, bend: int, reader: Reader) -> Expression:
    """An affine cvxpy expression for an argument: itself, or a new variable that bounds it."""
    if z.constant:
        return Emitter()(z)
    itself = cp.Variable(z.shape)
    reader.bind(itself, z)
    if not bend:
        return itself
    bound = cp.Variable(z.shape)
    reader.inner.append(itself <= bound if bend > 0 else bound <= itself)
    return bound
