"""Each atom's value and one subgradient, at arguments that may lie just outside its domain."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms.convex.algebra.functions import ALONG, ENTRYWISE, function
from dualforms.convex.algebra.linear import positions
from dualforms.convex.algebra.terms import Node

QUADRATIC = ("square", "quad")
SMOOTH = (*QUADRATIC, "exp", "logistic", "huber", "log_sum_exp")
# Smooth but at the edge of their domain.
EDGED = ("power", "log", "rel_entr", "geo_mean", "squares_over", "log_det")
# Only a solve gives their value: cvxpy's own would overwrite variables, or differ from what it solves with.
IMPLICIT = ("perspective", "SuppFunc", "quantum_rel_entr")


def is_implicit(node: Node) -> bool:
    return node.op == "foreign" and node.data.name in IMPLICIT


def curvature(node: Node) -> int:
    """1 for a convex atom, -1 for a concave one."""
    concave = not node.data.atom.is_atom_convex() if node.op == "foreign" else function(node).concave
    return -1 if concave else 1


def moved_inside(node: Node, args: list[Array], depths: list[Array]) -> list[Array]:
    """The arguments, at least these depths inside the atom's domain."""
    if node.op == "log_det":
        eigenvalues, vectors = np.linalg.eigh((args[0] + args[0].T) / 2)
        return [(vectors * np.maximum(eigenvalues, depths[0].max())) @ vectors.T]
    restricted = () if node.op == "foreign" else function(node).needs_nonnegative
    return [np.maximum(z, depths[k]) if k in restricted else z for k, z in enumerate(args)]


def value(node: Node, args: list[Array]) -> Array:
    if node.op != "foreign":
        return np.asarray(function(node).numeric(node.data, *args), dtype=float)
    try:
        found = np.asarray(node.data.atom.numeric(_shaped(node, args)), dtype=float)
    except (ValueError, np.linalg.LinAlgError):  # cvxpy's ways to refuse a point outside the domain
        return np.full(node.shape, np.nan)
    return found.reshape(node.shape, order="F")


def _shaped(node: Node, args: list[Array]) -> list[Array]:
    return [z.reshape(own.shape, order="F") for z, own in zip(args, node.data.atom.args, strict=True)]


def owners(node: Node, shape: tuple[int, ...]) -> Indices:
    """For each entry of an argument of this shape, the entry of the atom that it goes into."""
    kind = None if node.op == "foreign" else function(node).kind
    if kind == ENTRYWISE:
        return positions(shape)
    if kind == ALONG and node.data.axis is not None:
        return np.broadcast_to(np.expand_dims(np.arange(node.size), node.data.axis), shape)
    return np.zeros(shape, dtype=np.intp)


def slopes(node: Node, args: list[Array]) -> list[Array]:
    """A subgradient in each argument that can vary, in its shape. NaN where none is known."""
    if node.op == "foreign":
        return [np.full(z.shape, np.nan) for z in args]
    found = function(node).slope(node.data, *args)
    return [np.asarray(u, dtype=float) for u in (found if isinstance(found, list) else [found])]
