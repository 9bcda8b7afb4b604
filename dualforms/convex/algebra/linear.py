"""The linear operators. Each distributes over sums and simplifies, so that terms have a normal form."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dualforms._core.types import Indices
from dualforms.convex.algebra.terms import (
    Node,
    Part,
    Positions,
    Shape,
    Term,
    add,
    common,
    full,
    multiplied,
    of,
    ones,
    squeezed,
    zero,
)

# A longer sum is operated on as a whole, or nested products would multiply its length without end.
MOST_DISTRIBUTED = 32


def _parts(term: Term, whole: bool = False) -> Sequence[Part]:
    if len(term.parts) <= (1 if whole else MOST_DISTRIBUTED):
        return term.parts
    number, factors, rest = common(term)
    return of(Node("group", (rest,), term.shape)).scaled(number, factors).parts


def _each(rule: Callable[[Node], Term], term: Term, shape: Shape) -> Term:
    return add((rule(part.node).scaled(part.number, part.factors) for part in term.parts), shape)


def _pairs(rule: Callable[[Node, Node], Term], a: Term, b: Term, shape: Shape, spread: bool = False) -> Term:
    """A constant sum stays whole against unknowns unless `spread`, since only its total has a sign."""
    left = _parts(a, whole=a.constant and not b.constant and not spread)
    right = _parts(b, whole=b.constant and not a.constant and not spread)
    products = (
        rule(p.node, q.node).scaled(p.number * q.number, multiplied(p.factors, q.factors))
        for p in left
        for q in right
    )
    return add(products, shape)


def _made(op: str, shape: Shape, *args: Node, data: Any = None) -> Term:
    return of(Node(op, tuple(map(of, args)), shape, data))


def positions(shape: Sequence[int]) -> Indices:
    return np.arange(math.prod(shape)).reshape(shape, order="F")


def eye(n: int) -> Term:
    return diag(ones((n,)))


def product(a: Term, b: Term) -> Term:
    """Entry by entry. Either may be a scalar."""
    if b.constant and not b.shape and (a.shape or not a.constant):
        return product(b, a)
    if a.constant and not a.shape:
        return add((b.scaled(p.number, p.factors) for p in _parts(a, whole=not b.constant)), b.shape)
    if a.shape and not b.shape:
        return product(b, a)
    if b.shape and not a.shape:
        return _pairs(_times, a, b, b.shape)
    return _pairs(_mul, a, b, a.shape)


def _times(scalar: Node, array: Node) -> Term:
    return of(array) if scalar.op == "ones" else _made("times", array.shape, scalar, array)


def _mul(a: Node, b: Node) -> Term:
    if a.op == "ones" or b.op == "ones":
        return of(b if a.op == "ones" else a)
    for repeated, other in ((a, b), (b, a)):
        if repeated.op == "times" and repeated.args[1] == ones(a.shape) and other.unknowns:
            return product(repeated.args[0], of(other))
    return _made("mul", a.shape, *((b, a) if a.unknowns and not b.unknowns else (a, b)))


def inner(a: Term, b: Term) -> Term:
    """The sum of the products of the entries."""
    if not a.shape:
        return product(a, b)
    return _pairs(_inner, a, b, (), spread=a.affine and b.affine)


def _inner(a: Node, b: Node) -> Term:
    if a.op == b.op == "ones":
        return full(a.size)
    constants = not a.unknowns and not b.unknowns and a.op == b.op == "data"
    if b.op == "ones" or (a.unknowns and not b.unknowns) or (constants and a.serial > b.serial):
        return _inner(b, a)
    if a.op == "ones" and b.op == "mul":
        return inner(*b.args)
    if a.op == "put" and b.unknowns and not a.unknowns:
        return inner(a.args[0], take(of(b), a.data.array))
    plain = b.op in ("times", "outer", "diag", "put", "transpose") or is_reshape(b)
    summed = b.op == "diagonal" or (b.op == "matmul" and b.args[1] == ones(b.args[1].shape))
    if b.unknowns and not a.unknowns and (plain or (summed and a.op == "ones")):
        argument, weight = adjoint(b, of(a))
        return inner(weight, argument)
    return _made("inner", (), a, b)


def matmul(a: Term, b: Term) -> Term:
    """NumPy's `@`, on vectors and matrices."""
    if len(a.shape) == 1:
        return inner(a, b) if len(b.shape) == 1 else matmul(transpose(b), a)
    return _pairs(_matmul, a, b, a.shape[:1] + b.shape[1:])


def _matmul(a: Node, b: Node) -> Term:
    vector = len(b.shape) == 1
    if a.op == "diag" and vector:
        return product(a.args[0], of(b))
    if of(a) == eye(a.shape[0]):
        return of(b)
    if of(b) == eye(b.shape[0]):
        return of(a)
    if a.op == "matmul" and (vector or b.unknowns or a.unknowns):
        return matmul(a.args[0], matmul(a.args[1], of(b)))
    if a.op == "mul" and vector and b.op == "ones" and (w := _row_weights(transpose(a.args[1]))):
        return matmul(a.args[0], w)  # each row's sum of X .* (1 w')
    if a.op in ("outer", "ones"):
        column, row = a.args or (ones(a.shape[:1]), ones(a.shape[1:]))
        return product(inner(row, of(b)), column) if vector else outer(column, matmul(row, of(b)))
    if b.op == "outer":
        return outer(matmul(of(a), b.args[0]), b.args[1])
    if (
        b.op == "mul"
        and not vector
        and (weights := _row_weights(b.args[1]))
        and b.args[0] == transpose(of(a))
    ):
        return matmul(of(a), matmul(diag(weights), b.args[0]))  # A'diag(v) A, which is plainly symmetric
    return _made("matmul", a.shape[:1] + b.shape[1:], a, b)


def _row_weights(matrix: Term) -> Term | None:
    """v, if the matrix is v 1'."""
    node = matrix.node
    repeats = node is not None and node.op == "outer" and node.args[1] == ones(node.shape[1:])
    return node.args[0] if node is not None and repeats else None


def outer(a: Term, b: Term) -> Term:
    shape = a.shape + b.shape
    return _pairs(
        lambda p, q: ones(shape) if p.op == q.op == "ones" else _made("outer", shape, p, q), a, b, shape
    )


def transpose(term: Term) -> Term:
    return term if len(term.shape) < 2 else _each(_transpose, term, term.shape[::-1])


def _transpose(node: Node) -> Term:
    shape = node.shape[::-1]
    match node.op:
        case "ones":
            return ones(shape)
        case "transpose":
            return node.args[0]
        case "group":
            return transpose(node.args[0])
        case "matmul":
            return matmul(transpose(node.args[1]), transpose(node.args[0]))
        case "outer":
            return outer(node.args[1], node.args[0])
        case "mul" | "times":
            return product(*map(transpose, node.args))
    return of(node) if _plainly_symmetric(node) else _made("transpose", shape, node)


def _plainly_symmetric(node: Node) -> bool:
    if node.op in ("unknown", "data"):
        return bool(node.data.symmetric)
    if node.op in ("abs", "square", "inverse"):
        return is_symmetric(node.args[0])
    if node.op == "take" and is_symmetric(node.args[0]):  # a block on its diagonal
        rows, columns = np.unravel_index(node.data.array, node.args[0].shape, order="F")
        return np.array_equal(rows, columns.T)
    return node.op == "diag"


def is_symmetric(term: Term) -> bool:
    return len(term.shape) == 2 and term.shape[0] == term.shape[1] and transpose(term) == term


def symmetric_part(term: Term) -> Term:
    return 0.5 * (term + transpose(term))


def diag(vector: Term) -> Term:
    def rule(node: Node) -> Term:
        if node.op == "times":
            return product(node.args[0], diag(node.args[1]))
        return _made("diag", node.shape * 2, node)

    return _each(rule, vector, vector.shape * 2)


def diagonal(matrix: Term) -> Term:
    def rule(node: Node) -> Term:
        if node.op == "ones":
            return ones(node.shape[:1])
        return node.args[0] if node.op == "diag" else _made("diagonal", node.shape[:1], node)

    return _each(rule, matrix, matrix.shape[:1])


def total(term: Term, axis: int | None = None) -> Term:
    """The sum of all entries, or of a matrix's along an axis."""
    if axis is None:
        return inner(ones(term.shape), term)
    return matmul(term if axis else transpose(term), ones((term.shape[axis],)))


def spread(term: Term, shape: Shape, axis: int | None = None) -> Term:
    """The adjoint of `total`: a scalar or a vector, repeated."""
    if axis is None:
        return product(term, ones(shape))
    return outer(term, ones(shape[1:])) if axis else outer(ones(shape[:1]), term)


def cumsum(term: Term, axis: int) -> Term:
    return _each(lambda node: _made("cumsum", node.shape, node, data=axis), term, term.shape)


def reshape(term: Term, shape: Sequence[int]) -> Term:
    return term if term.shape == squeezed(shape) else take(term, positions(shape))


def is_reshape(node: Node) -> bool:
    return node.op == "take" and _in_place(node.data.array, node.args[0].size)


def _in_place(places: Indices, size: int) -> bool:
    return places.size == size and np.array_equal(places.ravel(order="F"), np.arange(size))


def _on_diagonal(places: Indices, shape: Shape) -> bool:
    square = len(shape) == 2 and shape[0] == shape[1] and places.shape == shape[:1]
    return square and np.array_equal(places, np.arange(shape[0]) * (shape[0] + 1))


def is_distinct(places: Indices) -> bool:
    return len(np.unique(places)) == places.size


def take(term: Term, places: Any) -> Term:
    """The entries at these places, in the shape of `places`."""
    places = np.squeeze(places)
    if not term.shape:
        return spread(term, places.shape)
    if not places.size:
        return zero(places.shape)
    if places.shape == term.shape and _in_place(places, term.size):
        return term
    if _on_diagonal(places, term.shape):
        return diagonal(term)
    if places.ndim == 2:
        if places.shape == term.shape[::-1] and _in_place(places.T, term.size):
            return transpose(term)
        for axis in (0, 1):
            first = places.take([0], axis)
            if (places == first).all():
                return spread(take(term, first), places.shape, axis)
    whole = Term(tuple(_parts(term)), term.shape)
    return _each(lambda node: _take(node, places), whole, places.shape)


def _take(node: Node, places: Indices) -> Term:
    if node.op == "ones":
        return ones(places.shape)
    if node.op == "times":
        return product(node.args[0], take(node.args[1], places))
    if node.op == "take":
        return take(node.args[0], node.data.array.ravel(order="F")[places])
    if node.op == "transpose":
        return take(node.args[0], positions(node.shape[::-1]).T.ravel(order="F")[places])
    if node.op == "put" and is_distinct(node.data.array):
        source = np.full(node.size, -1)
        source[node.data.array] = positions(node.data.array.shape)
        picked = source[places]
        if (picked >= 0).all():
            return take(node.args[0], picked)
        if (picked < 0).all():
            return zero(places.shape)
        found = _as_block(picked >= 0)
        return put(take(node.args[0], picked[found]), positions(places.shape)[found], places.shape)
    return _made("take", places.shape, node, data=Positions(places))


def _as_block(mask: Any) -> Any:
    """An index that picks what the mask does, and keeps a rectangle's shape."""
    if mask.ndim != 2:
        return mask
    block = np.ix_(mask.any(axis=1), mask.any(axis=0))
    return block if mask[block].all() else mask


def put(term: Term, places: Any, shape: Shape) -> Term:
    """The adjoint of `take`: an array of zeros, with each entry of the term added at its place."""
    places = np.squeeze(places)
    if not places.size:
        return zero(shape)
    if not shape:
        return total(term)
    if places.size == math.prod(shape) and is_distinct(places):
        return take(term, np.argsort(places.ravel(order="F")).reshape(shape, order="F"))
    if _on_diagonal(places, shape):
        return diag(term)

    def rule(node: Node) -> Term:
        if node.op == "put":
            return put(node.args[0], places.ravel(order="F")[node.data.array], shape)
        return _made("put", shape, node, data=Positions(places))

    return _each(rule, Term(tuple(_parts(term)), term.shape), shape)


def adjoint(node: Node, weight: Term) -> tuple[Term, Term]:
    """The argument e of a linear node that has the unknowns, and V such that <weight, node> = <V, e>."""
    side = 0 if node.args[0].unknowns else 1
    argument = node.args[side]
    other = node.args[-1 - side]
    match node.op:
        case "group":
            pulled = weight
        case "inner" | "mul":
            pulled = product(other, weight)
        case "times":
            pulled = inner(other, weight)
        case "outer":
            pulled = matmul(transpose(weight) if side else weight, other)
        case "matmul" if side:
            pulled = matmul(transpose(other), weight)
        case "matmul":
            pulled = outer(weight, other) if len(other.shape) == 1 else matmul(weight, transpose(other))
        case "transpose":
            pulled = transpose(weight)
        case "diag":
            pulled = diagonal(weight)
        case "diagonal":
            pulled = diag(weight)
        case "take":
            pulled = put(weight, node.data.array, argument.shape)
        case "put":
            pulled = take(weight, node.data.array)
        case _:
            backwards = np.flip(positions(node.shape), node.data)
            pulled = take(cumsum(take(weight, backwards), node.data), backwards)
    return argument, pulled
