"""The value of a term, and what can be said of its sign."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Matrix
from dualforms.convex.algebra.functions import function
from dualforms.convex.algebra.terms import LINEAR, Node, Part, Term, of
from dualforms.errors import InputError

EITHER = frozenset({1, -1})
# A solver's point may be outside a logarithm's domain by its own tolerance.
DOMAIN_SLACK = 1e-6


class Evaluator:
    """Call it on a term for its value at `point`, which holds an array for each unknown.

    An argument that is outside a function's domain by at most `slack` is taken to be on its edge.
    """

    def __init__(self, point: Mapping[Node, Any] | None = None, slack: float = 0.0) -> None:
        self._values: dict[Node, Any] = {
            node: _dense(value).reshape(node.shape, order="F") for node, value in (point or {}).items()
        }
        self._slack = slack

    def __call__(self, term: Term) -> Array:
        return _dense(self.matrix(term))

    def matrix(self, term: Term) -> Matrix:
        """The value, left sparse where the data are."""
        with np.errstate(all="ignore"):
            values = [self._part(part) for part in term.parts]
            if len(values) == 1:
                return values[0]
            if values and all(map(sparse.issparse, values)):
                return sum(values[1:], values[0])
            return sum(map(_dense, values), np.zeros(term.shape))

    def _part(self, part: Part) -> Matrix:
        scale = np.float64(part.number)
        for factor, power in part.factors:
            scale = scale * np.float64(self._node(factor)) ** power
        return self._node(part.node) if scale == 1 else scale * self._node(part.node)

    def _node(self, node: Node) -> Matrix:
        if node not in self._values:
            self._values[node] = self._computed(node)
        return self._values[node]

    def _computed(self, node: Node) -> Matrix:
        if node.op == "ones":
            return np.ones(node.shape)
        if node.op == "data":
            return _leaf_value(node)
        if node.op == "unknown":
            raise KeyError(node)
        if node.op in LINEAR:
            return _linear(node, [self.matrix(arg) for arg in node.args])
        if node.op == "quad":
            z = self(node.args[0])
            return z @ (self.matrix(node.args[1]) @ z)
        values = [self(arg) for arg in node.args]
        if node.op == "foreign":
            atom = node.data.atom
            shaped = [v.reshape(a.shape, order="F") for v, a in zip(values, atom.args, strict=True)]
            return _dense(atom.numeric(shaped)).reshape(node.shape, order="F")
        known = function(node)
        for k in known.needs_nonnegative:
            values[k] = np.where((values[k] < 0) & (values[k] >= -self._slack), 0.0, values[k])
        value = known.numeric(node.data, *values)
        if node.unknowns and node.op in ("power", "geo_mean") and known.needs_nonnegative:
            outside = values[0] < 0 if node.shape else (values[0] < 0).any()
            return np.where(outside, -np.inf if known.concave else np.inf, value)
        return value


def evaluate(term: Term, point: Mapping[Node, Any] | None = None) -> Array:
    return Evaluator(point)(term)


def _dense(value: Any) -> Array:
    return np.asarray(value.toarray() if sparse.issparse(value) else value, dtype=float)


def _leaf_value(node: Node) -> Matrix:
    parameter = node.data.parameter
    if parameter is None:
        return node.data.value
    value = parameter.value_sparse if parameter.attributes["sparsity"] else parameter.value
    if value is None:
        raise InputError(f"Parameter {node.data.name or parameter.name()!r} has no value. Set its .value.")
    return _dense(value).reshape(node.shape, order="F")


def _linear(node: Node, values: list[Matrix]) -> Matrix:
    match node.op:
        case "group":
            return values[0]
        case "matmul":
            return values[0] @ values[1]
        case "transpose":
            return values[0].T
        case "diag":
            return sparse.diags_array(values[0], format="csr")
    first, *others = map(_dense, values)
    match node.op:
        case "inner":
            return np.vdot(first, others[0])
        case "outer":
            return np.outer(first, others[0])
        case "diagonal":
            return first.diagonal()
        case "take":
            return first.ravel(order="F")[node.data.array]
        case "put":
            return np.bincount(node.data.array.ravel(), first.ravel(), node.size).reshape(
                node.shape, order="F"
            )
        case "cumsum":
            return first.cumsum(node.data)
    return first * others[0]


def signs(term: Term, nonnegative: Collection[Node] = ()) -> frozenset[int]:
    """The signs that a term's entries can have, given unknowns that are not negative."""
    if term.constant and not term.live:
        value = Evaluator().matrix(term)
        entries = value.data if sparse.issparse(value) else value
        return frozenset(sign for sign in EITHER if np.any(sign * entries > 0))
    found: frozenset[int] = frozenset()
    for part in term.parts:
        found |= _times(_coefficient_signs(part), _node_signs(part.node, nonnegative))
    return found


def _times(left: frozenset[int], right: frozenset[int]) -> frozenset[int]:
    return frozenset(a * b for a in left for b in right)


def _coefficient_signs(part: Part) -> frozenset[int]:
    found = frozenset({1 if part.number > 0 else -1})
    for factor, power in part.factors:
        if power % 2:
            found = _times(found, _node_signs(factor, ()))
    return found


def _node_signs(node: Node, nonnegative: Collection[Node]) -> frozenset[int]:
    found = frozenset({1})
    if not node.unknowns and not node.live:
        return signs(of(node))
    if node.op == "data":
        parameter = node.data.parameter
        return found if parameter.is_nonneg() else frozenset({-1}) if parameter.is_nonpos() else EITHER
    if node.op in LINEAR or (node.op == "power" and node.data.p == -1):
        for arg in node.args:
            found = _times(found, signs(arg, nonnegative))
        return found
    if node.op in ("unknown", "foreign"):
        return found if node in nonnegative else EITHER
    return found if function(node).nonnegative else EITHER


def trends(term: Term, unknown: Node, nonnegative: Collection[Node] = ()) -> frozenset[int]:
    """The ways that a term's entries can move when an unknown's entries rise. Both, if it is not known."""
    found: frozenset[int] = frozenset()
    for part in term.parts:
        if unknown in part.node.unknowns:
            found |= _times(_coefficient_signs(part), _node_trends(part.node, unknown, nonnegative))
    return found


def _node_trends(node: Node, unknown: Node, nonnegative: Collection[Node]) -> frozenset[int]:
    if node == unknown:
        return frozenset({1})
    if node.op == "foreign":
        return EITHER
    found: frozenset[int] = frozenset()
    for k, arg in enumerate(node.args):
        if unknown in arg.unknowns:
            found |= _times(_rises(node, k, nonnegative), trends(arg, unknown, nonnegative))
    return found


def _rises(node: Node, k: int, nonnegative: Collection[Node]) -> frozenset[int]:
    if node.op in LINEAR:
        return signs(node.args[1 - k], nonnegative) if len(node.args) == 2 else frozenset({1})
    rises = 1 if node.op == "maximum" else function(node).rises[k]
    if isinstance(rises, str):
        return signs(node.args[k], nonnegative)
    return frozenset({rises}) if rises else EITHER
