"""The flat faces of a dual's feasible set, so that `check` can aim at those that the other dual lacks.

Random points may miss one wrong bound among many, or one that lies far out.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dualforms._core.types import Array
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.emitting import Emitter, flat
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.relations import Relation
from dualforms.convex.algebra.terms import Node, Term, in_order

# Two faces are the same if they agree to this many digits. A pair that is missed costs only a sample.
_DIGITS = 9


class Facet(NamedTuple):
    """normal . point <= level, with a unit normal. `key` is None if unmapped unknowns can move the face."""

    normal: Any  # a sparse row
    level: float
    key: str | None


def facets(relations: tuple[Relation, ...], chosen: list[Term]) -> Iterator[Facet]:
    """In the coordinates of the `chosen` terms."""
    terms = [term for relation in relations for term in _half_spaces(relation) if term.unknowns]
    if not terms:
        return
    unknowns = in_order(frozenset().union(*(term.unknowns for term in (*terms, *chosen))))
    M, shift = coefficients(chosen, unknowns)
    G, offsets = coefficients(terms, unknowns)
    # This inverts M if it only picks and scales unknowns. Otherwise it still gives a direction worth trying.
    normals = G @ M.T @ sparse.diags_array(1 / np.maximum((M * M).sum(axis=1), np.finfo(float).tiny))
    lengths = np.sqrt((normals * normals).sum(axis=1))
    exact = abs(normals @ M - G).sum(axis=1) <= 10.0**-_DIGITS * abs(G).sum(axis=1)
    levels = normals @ shift - offsets
    prints = normals @ np.random.default_rng(0).uniform(1, 2, M.shape[0])
    for k in np.flatnonzero((lengths > 0) & np.isfinite(levels)):
        level = float(levels[k] / lengths[k]) + 0.0
        key = f"{prints[k] / lengths[k]:.{_DIGITS}g} {level:.{_DIGITS}g}" if exact[k] else None
        yield Facet(normals[[k]] / lengths[k], level, key)


def _half_spaces(relation: Relation) -> list[Term]:
    """Affine terms g with g <= 0. A bound on sizes, or on the largest of them, gives two."""
    term = relation.term
    if relation.kind not in ("<=", "=="):
        return []
    if term.affine:
        return [term, -term] if relation.kind == "==" else [term]
    curved = [part for part in term.summands() if not part.affine]
    number, factors, node = curved[0].parts[0]
    is_size = node.op == "abs" or (node.op == "norm" and node.data == (None, np.inf))
    if len(curved) > 1 or not is_size or not node.args[0].affine:
        return []
    z = node.args[0].scaled(number, factors)
    rest = term - curved[0]
    rest = rest if rest.shape == z.shape else linear.spread(rest, z.shape)
    return [rest + z, rest - z]


def coefficients(terms: list[Term], unknowns: list[Node]) -> tuple[Any, Array]:
    """A and b, where the terms' entries are A x + b in those of the unknowns."""
    emitter = Emitter()
    rows = []
    for term in terms:
        expression = flat(emitter(term.split()[0]))
        for variable in expression.variables():
            variable.value = np.zeros(variable.shape)
        slopes = {variable.id: slope for variable, slope in expression.grad.items()}
        row = []
        for node in unknowns:
            slope = slopes[emitter.variables[node].id] if node in term.unknowns else None
            shape = (node.size, term.size)
            row.append(sparse.csr_array(shape if slope is None else _as_matrix(slope)).T)
        rows.append(row)
    constants = [Evaluator()(term.split()[1]).ravel(order="F") for term in terms]
    return sparse.block_array(rows, format="csr"), np.concatenate(constants)


def _as_matrix(slope: Any) -> Any:
    return slope if sparse.issparse(slope) else np.atleast_2d(slope)
