"""x[1:] - x[:-1] as D x, which is how books write total variation, smoothing and monotone fits."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.terms import Part, Term
from dualforms.convex.reading.arrays import Arrays

_ORDERS = ("first", "second", "third")


def with_differences(term: Term, arrays: Arrays) -> Term:
    """`cvxpy.diff(x, 2)` is a difference of differences, and gets one matrix too."""
    for x, parts in _slices(term).items():
        order = x.size - term.size
        if not 0 < order <= len(_ORDERS) or len(parts) != order + 1:
            continue
        scale = parts[order].number
        if any(parts[k].number != scale * weight for k, weight in enumerate(_stencil(order))):
            continue
        inner, source = _undifferenced(x, len(_ORDERS) - order)
        order += inner
        D = sparse.diags_array(_stencil(order), offsets=range(order + 1), shape=(term.size, source.size))
        matrix = arrays.described(sparse.csr_array(D), _meaning(order), "D")
        term += scale * linear.matmul(matrix, source) - Term(tuple(parts.values()), term.shape)
    return term


def _slices(term: Term) -> dict[Term, dict[int, Part]]:
    """The parts that are runs of a vector's entries, by the vector and by where they start."""
    found: dict[Term, dict[int, Part]] = {}
    for part in term.parts if len(term.shape) == 1 else ():
        node = part.node
        if node.op == "take" and node.unknowns and len(node.args[0].shape) == 1 and not part.factors:
            places = node.data.array
            if np.array_equal(places, places[0] + np.arange(node.size)):
                found.setdefault(node.args[0], {})[int(places[0])] = part
    return found


def _undifferenced(x: Term, most: int) -> tuple[int, Term]:
    """k and y, where x holds the k-th differences of y."""
    node = x.node
    matrix = node.args[0].node if node is not None and node.op == "matmul" else None
    for order in range(1, most + 1):
        if node and matrix and matrix.op == "data" and matrix.data.meaning == _meaning(order):
            return order, node.args[1]
    return 0, x


def _stencil(order: int) -> list[float]:
    return [(-1.0) ** (order - k) * math.comb(order, k) for k in range(order + 1)]


def _meaning(order: int) -> str:
    return f"takes {_ORDERS[order - 1]} differences"
