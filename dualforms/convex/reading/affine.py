"""cvxpy's affine atoms, as operators on the terms of their arguments."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from dualforms._core.types import Expression, Indices
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import reciprocal
from dualforms.convex.algebra.functions import kind_of
from dualforms.convex.algebra.terms import Shape, Term, add, squeezed, zero

__all__ = ["SELECTIONS", "along", "broadcast", "fitted", "kind_of", "read_affine", "selected"]

SELECTIONS = (
    "index",
    "special_index",
    "reshape",
    "transpose",
    "Promote",
    "broadcast_to",
    "diag_mat",
    "upper_tri",
)
_ASSEMBLIES = ("Hstack", "Vstack", "Concatenate", "diag_vec")


@lru_cache(maxsize=8)
def _numbered(shape: Shape) -> Indices:
    """A loop picks from one shape many times."""
    return linear.positions(shape)


def selected(atom: Expression) -> Indices:
    """For each entry of a selection, its place in the argument."""
    places = atom.numeric([_numbered(atom.args[0].shape)])
    return np.asarray(places).astype(np.intp).reshape(atom.shape, order="F")


def broadcast(term: Term, shape: Shape, target: Shape) -> Term:
    """`shape` and `target` are cvxpy's, with their dimensions of 1."""
    if math.prod(shape) == math.prod(target):
        return term
    return linear.take(term, np.broadcast_to(linear.positions(shape), target))


def fitted(atom: Expression, args: list[Term]) -> list[Term]:
    """An entrywise atom's arguments, each in the atom's shape."""
    return [broadcast(term, arg.shape, atom.shape) for term, arg in zip(args, atom.args, strict=True)]


def along(atom: Expression, z: Term) -> tuple[Term, int | None] | None:
    """An axis atom's argument as a whole or as a matrix with an axis. None if it reduces single entries."""
    shape = atom.args[0].shape
    named = range(len(shape)) if atom.axis is None else np.atleast_1d(atom.axis) % max(len(shape), 1)
    long = [k for k, length in enumerate(shape) if length != 1]
    reduced = [i for i, k in enumerate(long) if k in named]
    kept = [i for i in range(len(long)) if i not in reduced]
    if not reduced:
        return None
    if not kept:
        return z, None
    if len(long) == 2:
        return z, reduced[0]
    fibres = linear.positions(z.shape).transpose(kept + reduced).reshape(atom.size, -1, order="F")
    return linear.take(z, fibres), 1


def read_affine(atom: Expression, args: list[Term]) -> Term | None:
    """None if the atom is not one of cvxpy's affine ones."""
    kind = kind_of(atom)
    shape = squeezed(atom.shape)
    z = args[0]
    if kind.endswith("_wrap") or kind in ("real", "conj"):
        return z
    if kind == "transpose" and atom.ndim <= 2:
        return z if atom.axes is not None and tuple(atom.axes) == (0, 1) else linear.transpose(z)
    if kind == "reshape" and z.shape == shape:
        return z
    if kind in SELECTIONS:
        return linear.take(z, selected(atom))
    if kind in _ASSEMBLIES:
        return _assembled(atom, args)
    match kind:
        case "AddExpression":
            return add(fitted(atom, args), shape)
        case "NegExpression":
            return -z
        case "imag":
            return zero(shape)
        case "multiply":
            return linear.product(*fitted(atom, args))
        case "DivExpression":
            top, bottom = fitted(atom, args)
            return linear.product(top, reciprocal(bottom))
        case "MulExpression" if max(arg.ndim for arg in atom.args) <= 2:
            return _matrix_product(atom, *args)
        case "MulExpression" | "kron" | "conv" | "convolve":
            return _bilinear(atom, *args)
        case "Sum":
            fibres = along(atom, z)
            return z if fibres is None else linear.reshape(linear.total(*fibres), shape)
        case "Trace":
            return _trace(atom, z)
        case "cumsum":
            return _cumsum(atom, z)
    return None


def _matrix_product(atom: Expression, a: Term, b: Term) -> Term:
    if a.shape and b.shape and atom.args[0].shape[-1] > 1:
        return linear.matmul(a, b)
    return linear.outer(a, b) if a.shape and b.shape else linear.product(a, b)


def _assembled(atom: Expression, args: list[Term]) -> Term:
    """Each argument is put where cvxpy's own code moves its entries."""
    starts = np.cumsum([1, *(arg.size for arg in atom.args)])
    labels = [linear.positions(arg.shape) + start for arg, start in zip(atom.args, starts, strict=False)]
    moved = np.asarray(atom.numeric(labels)).astype(np.intp).ravel(order="F")
    places = np.zeros(starts[-1], dtype=np.intp)
    places[moved] = np.arange(len(moved))
    shape = squeezed(atom.shape)
    return add((linear.put(term, places[own], shape) for term, own in zip(args, labels, strict=True)), shape)


def _bilinear(atom: Expression, a: Term, b: Term) -> Term:
    """Each entry of the result is a sum of products of one entry of a and one of b."""
    left, right = (linear.positions(arg.shape) for arg in atom.args)
    result = linear.positions(atom.shape)
    if kind_of(atom) == "kron":
        triples = [np.kron(left, np.ones_like(right)), np.kron(np.ones_like(left), right), result]
    elif kind_of(atom) == "MulExpression":
        batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        result = linear.positions((*batch, left.shape[-2], right.shape[-1]))
        triples = [left[..., :, :, None], right[..., None, :, :], result[..., :, None, :]]
    else:
        triples = [left.reshape(-1, 1), right.reshape(1, -1), np.add.outer(left.ravel(), right.ravel())]
    i, j, k = (places.ravel() for places in np.broadcast_arrays(*triples))
    return linear.put(linear.product(linear.take(a, i), linear.take(b, j)), k, squeezed(atom.shape))


def _trace(atom: Expression, z: Term) -> Term:
    if atom.args[0].shape[-1] == 1:
        return z
    if len(z.shape) == 2:
        return linear.inner(linear.eye(z.shape[0]), z)
    diagonals = linear.positions(atom.args[0].shape).diagonal(axis1=-2, axis2=-1)
    fibres = linear.take(z, diagonals.reshape(atom.size, -1, order="F"))
    return linear.reshape(linear.total(fibres, 1), atom.shape)


def _cumsum(atom: Expression, z: Term) -> Term:
    shape = atom.args[0].shape
    if atom.axis is None and z.shape:
        return linear.cumsum(linear.take(z, linear.positions(shape).ravel()), 0)
    if not z.shape or shape[atom.axis] == 1:
        return z
    return linear.cumsum(z, len(squeezed(shape[: atom.axis])))
