"""Constraints on terms, and whole problems."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms.convex.algebra.linear import spread
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.terms import Node, Term, add, in_order


@dataclass(frozen=True)
class Relation:
    """One constraint. Its `kind` says what holds of `args`:

    "<=": g <= 0.  "==": h = 0.  "psd": the symmetric part of G is PSD.
    "soc": (t, X), each norm of X along `axis` is at most t.
    "exp": (x, y, z), y exp(x / y) <= z.  "pow": (x, y, z, a), x^a y^(1 - a) >= |z|.
    "pownd": (W, z, a), the product of W^a along `axis` is at least |z|.
    """

    kind: str
    args: tuple[Term, ...]
    axis: int | None = None
    variable: Node | None = None  # the primal variable, if this is its stationarity row

    @property
    def term(self) -> Term:
        return self.args[0]

    @cached_property
    def unknowns(self) -> frozenset[Node]:
        return frozenset().union(*(arg.unknowns for arg in self.args))

    def mapped(self, change: Callable[[Term], Term]) -> Relation:
        return replace(self, args=tuple(map(change, self.args)))

    def violation(self, value: Evaluator) -> float:
        """How far the worst entry is from holding, in the constraint's own units."""
        with np.errstate(all="ignore"):
            excess = _excess(self.kind, [value(arg) for arg in self.args], self.axis)
        return float(np.max(np.where(np.isnan(excess), np.inf, excess), initial=0.0))

    def relative_violation(self, value: Evaluator) -> float:
        """The violation as a share of the largest part, or of 1 if all are smaller."""
        sizes = [np.abs(value(part)).max(initial=0.0) for arg in self.args for part in arg.summands()]
        return self.violation(value) / float(max([1.0, *filter(np.isfinite, sizes)]))


def _excess(kind: str, values: list[Array], axis: int | None) -> Any:
    match kind, values:
        case "<=", [g]:
            return g
        case "==", [h]:
            return np.abs(h)
        case "psd", [G]:
            return -np.linalg.eigvalsh((G + G.T) / 2)[0] if np.isfinite(G).all() else np.inf
        case "soc", [t, X]:
            return (np.abs(X) if X.shape == t.shape else np.sqrt(np.sum(X**2, axis))) - t
        case "exp", [x, y, z]:
            # The shortest of three moves into the cone: up in z, down in x, or onto the face y = 0.
            face = np.maximum(np.maximum(x, -z), np.abs(y))
            up = np.where(y > 0, y * np.exp(x / y) - z, np.inf)
            down = np.where((y > 0) & (z > 0), x - y * np.log(z / y), np.inf)
            return np.minimum(face, np.minimum(up, down))
        case "pow", [x, y, z, a]:
            return _excess("pownd", [np.stack([x, y]), z, np.stack([a, 1 - a])], 0)
    W, z, a = values
    return np.maximum(np.abs(z) - np.prod(np.maximum(W, 0) ** a, axis), -W.min(axis))


def at_most(left: Term, right: Term) -> Relation:
    return Relation("<=", (left - right,))


def equal(left: Term, right: Term) -> Relation:
    return Relation("==", (left - right,))


def nonnegative(term: Term) -> Relation:
    return Relation("<=", (-term,))


def entry_by_entry(relations: Mapping[int, Relation]) -> Iterator[tuple[list[int], Relation]]:
    """The keys of scalar relations that say the same of every entry of some vectors, and the one for all."""
    alike: dict[tuple[str, Term], dict[int, int]] = {}
    for key, relation in relations.items():
        varying, fixed = relation.term.split()
        picks = [part.node for part in varying.parts]
        if relation.kind not in ("<=", "==") or fixed.shape or any(node.op != "take" for node in picks):
            continue
        places = {(node.args[0].shape, int(node.data.array)) for node in picks}
        if len(places) == 1:
            shape, place = places.pop()
            wholes = [part.node.args[0].scaled(part.number, part.factors) for part in varying.parts]
            alike.setdefault((relation.kind, add([*wholes, spread(fixed, shape)], shape)), {})[place] = key
    for (_, term), keys in alike.items():
        if len(keys) == term.size:
            yield list(keys.values()), replace(relations[keys[0]], args=(term,))


@dataclass(frozen=True)
class Program:
    """An optimisation problem in terms."""

    maximise: bool
    objective: Term
    relations: tuple[Relation, ...]

    @property
    def terms(self) -> list[Term]:
        return [self.objective, *(arg for relation in self.relations for arg in relation.args)]

    @cached_property
    def unknowns(self) -> list[Node]:
        return in_order(frozenset().union(*(term.unknowns for term in self.terms)))

    def mapped(self, change: Callable[[Term], Term]) -> Program:
        return Program(self.maximise, change(self.objective), tuple(r.mapped(change) for r in self.relations))

    def violation(self, value: Evaluator) -> float:
        """The largest relative violation of any constraint."""
        return max((relation.relative_violation(value) for relation in self.relations), default=0.0)
