"""Finds a matrix whose rows enter a dual only through their inner products, and puts another in its place."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import recall, squares
from dualforms.convex.algebra.rewriting import Substitution, summed_function
from dualforms.convex.algebra.terms import Leaf, Node, Term, add, datum, nodes, of, ones


class Use(NamedTuple):
    """A node that needs only K = X X'. It measures X'v, or if `v` is None it is the diagonal of K."""

    X: Term
    v: Term | None


def feature_product(z: Term) -> Use | None:
    """X and v, if z or its transpose is X'v for one constant matrix X."""
    for term in (z, linear.transpose(z)):
        if not term or any(part.node.op != "matmul" for part in term.parts):
            continue
        matrices = {part.node.args[0] for part in term.parts}
        if len(matrices) == 1 and _leaf(F := matrices.pop()) is not None:
            v = [part.node.args[1].scaled(part.number, part.factors) for part in term.parts]
            return Use(linear.transpose(F), add(v, v[0].shape))
    return None


def _leaf(matrix: Term) -> Node | None:
    node = matrix.node
    if node is not None and node.op == "transpose":
        node = node.args[0].node
    is_data = node is not None and node.op == "data" and not node.data.letters  # and not of our own making
    return node if is_data else None


def _use(node: Node) -> Use | None:
    inside = summed_function(node)
    if inside is not None and inside.op == "square":
        return feature_product(inside.args[0])
    if node.op == "squares_over" or (node.op == "norm" and node.data == (None, 2)):
        return feature_product(node.args[0])
    if node.op == "matmul" and not node.unknowns and node.args[1] == ones(node.args[1].shape):
        for X in (of(leaf) for leaf in nodes(node.args[:1]) if leaf.op == "data" and len(leaf.shape) == 2):
            for rows in (X, linear.transpose(X)):
                if squares(rows, 1) == of(node):
                    return Use(rows, None)
    return None


@dataclass(frozen=True)
class Gram:
    """K = X X'. `given` says that K came from the user, and that X is only a factor of it."""

    X: Term
    given: bool = False

    @staticmethod
    def find(terms: list[Term]) -> Gram | None:
        """The Gram matrix of the one data matrix that these terms need nothing else of."""
        uses = [use for node in nodes(terms) if (use := _use(node)) is not None]
        candidates = dict.fromkeys(use.X for use in uses if use.v is not None and use.v.unknowns)
        found = [gram for gram in map(Gram, candidates) if gram.suffices(terms)]
        return found[0] if len(found) == 1 else None

    @staticmethod
    def of_factor(L: Array) -> Gram:
        padded = np.pad(L, [(0, 0), (0, max(2 - L.shape[1], 0))])  # no term has a dimension of 1
        return Gram(datum(padded.shape, Leaf(value=padded)), given=True)

    @property
    def size(self) -> int:
        return self.X.shape[0]

    @property
    def is_named(self) -> bool:
        return any(leaf.data.name for leaf in nodes([self.X]) if leaf.op == "data")

    def use(self, node: Node) -> Use | None:
        found = _use(node)
        return found if found is not None and found.X == self.X else None

    def occurs_in(self, terms: Iterable[Term]) -> bool:
        return _leaf(self.X) in set(nodes(terms))

    def suffices(self, terms: Iterable[Term]) -> bool:
        """Whether X occurs in these terms only through K."""
        return not self.occurs_in(self.outside(terms))

    def outside(self, terms: Iterable[Term]) -> list[Term]:
        """Terms that hold all that these do, but for X inside K."""
        terms = list(terms)
        uses = {node: use for node in nodes(terms) if (use := self.use(node)) is not None}
        stand_ins = {node: datum(node.shape, Leaf(value=np.ones(node.shape))) for node in uses}
        denominators = [node.args[1] for node in uses if node.op == "squares_over"]
        return [
            *map(Substitution(stand_ins), terms),
            *denominators,
            *(use.v for use in uses.values() if use.v),
        ]

    def swap(self, other: Gram, terms: Iterable[Term]) -> Substitution:
        """What puts another Gram matrix in this one's place."""
        replacements: dict[Node, Any] = {}
        for node in nodes(terms):
            if (use := self.use(node)) is None:
                continue
            if use.v is None:
                replacements[node] = squares(other.X, 1)
                continue
            z = linear.matmul(linear.transpose(other.X), use.v)
            replacements[node] = squares(z) if node.op == "inner" else recall(node, z, *node.args[1:])
        return Substitution(replacements)
