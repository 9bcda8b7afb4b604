"""Terms as sparse affine maps of one long vector, which holds the variables and the atoms' values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Indices, Matrix
from dualforms.convex.algebra.linear import positions
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.terms import Node, Term, ones


def flat(value: Any) -> Array:
    """A value as a vector, in cvxpy's column-major order."""
    return np.array(value.toarray() if sparse.issparse(value) else value, dtype=float).ravel(order="F")


def picking(columns: Indices, width: int, entries: Array | float = 1.0) -> Matrix:
    """The matrix whose row i has one entry, in column columns[i]."""
    data = np.full(columns.size, entries, dtype=float)
    return sparse.csr_array((data, columns.ravel("F"), np.arange(columns.size + 1)), (columns.size, width))


def scaled(A: Matrix, rows: Array | None = None, columns: Array | None = None) -> Matrix:
    """diag(rows) A diag(columns), for a CSR matrix."""
    data = A.data if rows is None else A.data * np.repeat(rows, np.diff(A.indptr))
    data = data if columns is None else data * columns[A.indices]
    return sparse.csr_array((data, A.indices.copy(), A.indptr.copy()), A.shape)


def peaks(A: Matrix, columns: Array | None = None) -> Array:
    """The largest magnitude in each row of A diag(columns), for a CSR matrix."""
    sizes = np.abs(A.data if columns is None else A.data * columns[A.indices])
    found = np.zeros(A.shape[0])
    filled = np.diff(A.indptr) > 0
    found[filled] = np.maximum.reduceat(sizes, A.indptr[:-1][filled])
    return found


def stacked(matrices: Iterable[Matrix], width: int) -> Matrix:
    parts = list(matrices) or [sparse.csr_array((0, width))]
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


def joined(vectors: Iterable[Array], dtype: Any = float) -> Array:
    return np.concatenate([np.zeros(0, dtype), *vectors])


class Coordinates:
    """`places[node]` says where each entry of a leaf lies in the vector. Mirrored entries share a place."""

    def __init__(self, leaves: Iterable[Node]) -> None:
        self.places: dict[Node, Indices] = {}
        self.width = 0
        for node in leaves:
            own = positions(node.shape)
            if node.op == "unknown" and node.data.symmetric:
                own = np.unique(np.minimum(own, own.T), return_inverse=True)[1]
            self.places[node] = self.width + own.ravel(order="F")
            self.width += int(own.max(initial=-1)) + 1
        self._at_zero = Evaluator({node: np.zeros(node.shape) for node in self.places})
        self._done: dict[Node, Matrix] = {}

    def reserve(self, size: int) -> Indices:
        """Places that no term refers to. Ask for them before any matrix."""
        self.width += size
        return np.arange(self.width - size, self.width)

    def constant(self, term: Term) -> Array:
        return flat(self._at_zero(term))

    def matrix(self, term: Term) -> Matrix:
        parts = []
        for number, factors, node in term.split()[0].parts:
            factor = float(self._at_zero(ones().scaled(number, factors))) if factors else float(number)
            parts.append(self._node(node) if factor == 1 else factor * self._node(node))
        return sum(parts[1:], parts[0]) if parts else sparse.csr_array((term.size, self.width))

    def _node(self, node: Node) -> Matrix:
        if node not in self._done:
            if node in self.places:
                self._done[node] = picking(self.places[node], self.width)
            else:
                side = 0 if node.args[0].unknowns else 1
                self._done[node] = sparse.csr_array(self._operator(node, side)) @ self.matrix(node.args[side])
        return self._done[node]

    def _operator(self, node: Node, side: int) -> Matrix:
        """The matrix of a linear node, in the argument that has the unknowns."""
        argument = node.args[side]
        numbered = positions(argument.shape)
        match node.op:
            case "group":
                return picking(numbered, argument.size)
            case "transpose":
                return picking(numbered.T, argument.size)
            case "take":
                return picking(node.data.array, argument.size)
            case "diagonal":
                return picking(numbered.diagonal(), argument.size)
            case "put":
                return picking(node.data.array, node.size).T
            case "diag":
                return picking(positions(node.shape).diagonal(), node.size).T
            case "cumsum":
                sums = np.tri(node.shape[node.data])
                return _applied(sums, node.data, argument.size // len(sums))
        other = self._at_zero.matrix(node.args[1 - side])
        if node.op == "matmul":
            factor = other if side else other.T.reshape(-1, argument.shape[-1])
            return _applied(factor, 1 - side, argument.size // factor.shape[1])
        if node.op == "inner":
            return flat(other)[None]
        if node.op == "mul":
            return picking(numbered, argument.size, flat(other))
        return _applied(flat(other)[:, None], 1 - side, argument.size)  # "outer" and "times"


def _applied(A: Matrix, axis: int, copies: int) -> Matrix:
    """A, applied along one axis of a matrix whose other axis has this length."""
    if copies == 1:
        return A
    pair = [sparse.eye_array(copies), sparse.csr_array(A)]
    return sparse.kron(*(pair[::-1] if axis else pair), format="csr")
