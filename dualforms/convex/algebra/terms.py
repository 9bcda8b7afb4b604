"""Terms: sums of parts, each a number times scalar constants times a node.

Terms are immutable and equal when their structure is, so like parts collect. No shape has a dimension of 1:
a column, a row and a vector are the same term. Entries are counted down the columns, as in cvxpy.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Shape: TypeAlias = tuple[int, ...]
# Scalar constants with their integer powers, such as C / n.
Factors: TypeAlias = tuple[tuple["Node", int], ...]

LINEAR = frozenset(
    {"group", "inner", "matmul", "outer", "times", "mul", "transpose"}
    | {"diag", "diagonal", "take", "put", "cumsum"}
)
_SHAPES_KEPT = 64
_serials = itertools.count()


@dataclass(eq=False)
class Leaf:
    """An unknown or a constant. Two leaves are the same only if they are one object."""

    name: str | None = None
    role: str = ""  # of an unknown: "variable", "slope", its relation's kind, or "cone" after a cone's first
    symmetric: bool = False
    value: Any = None  # of a fixed constant: a dense or sparse array
    parameter: Any = None  # of a live constant: the cvxpy Parameter
    meaning: str = ""  # for a legend
    letters: str = ""  # the customary ones, for a constant with no name


class Node:
    """A leaf, a linear operator on terms, or a function of them.

    `bends` has an entry for each argument of a function: 1 if it is convex, -1 if concave and 0 if affine.
    """

    def __init__(
        self, op: str, args: tuple[Term, ...], shape: Shape, data: Any = None, bends: tuple[int, ...] = ()
    ) -> None:
        self.op = op
        self.args = args
        self.shape = shape
        self.data = data
        self.bends = bends
        self.serial = next(_serials)
        self._key = (op, args, shape, data, bends)
        self._hash = hash(self._key)
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        self.unknowns: frozenset[Node] = _union([arg.unknowns for arg in args])
        self.affine: bool = not self.unknowns or (op in LINEAR and all(arg.affine for arg in args))
        self.live: bool = any(arg.live for arg in args) or (op == "data" and data.parameter is not None)
        if op == "unknown":
            self.unknowns = frozenset([self])

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, Node) and self._hash == other._hash and self._key == other._key

    def __repr__(self) -> str:
        if isinstance(self.data, Leaf):
            return self.data.name or f"{self.op}{self.serial}"
        return f"{self.op}({', '.join(map(repr, self.args))})"

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Part(NamedTuple):
    number: float
    factors: Factors
    node: Node


class Term:
    """`live` says that it depends on a parameter. Build terms with `add` and the operators, which collect."""

    def __init__(self, parts: tuple[Part, ...], shape: Shape) -> None:
        self.parts = parts
        self.shape = shape
        self._key = (frozenset(parts), shape)
        self._hash = hash(self._key)
        self.unknowns: frozenset[Node] = _union([part.node.unknowns for part in parts])
        self.depth: int = 0
        self.affine: bool = True
        self.live: bool = False
        for _, factors, node in parts:  # one pass, since most of the time of dualising goes here
            self.depth = max(self.depth, node.depth)
            self.affine &= node.affine
            self.live |= node.live or (bool(factors) and any(factor.live for factor, _ in factors))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, Term) and self._hash == other._hash and self._key == other._key

    def __repr__(self) -> str:
        return " + ".join(f"{p.number:g} {p.factors or ''}{p.node}" for p in self.parts) or "0"

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __add__(self, other: Term) -> Term:
        return add([self, other], self.shape)

    def __neg__(self) -> Term:
        return self.scaled(-1.0)

    def __sub__(self, other: Term) -> Term:
        return self + -other

    def __rmul__(self, number: float) -> Term:
        return self.scaled(number)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def constant(self) -> bool:
        return not self.unknowns

    @property
    def node(self) -> Node | None:
        """The node that this term is, if it is just one with no coefficient."""
        if len(self.parts) == 1 and self.parts[0].number == 1 and not self.parts[0].factors:
            return self.parts[0].node
        return None

    def scaled(self, number: float, factors: Factors = ()) -> Term:
        if number == 1 and not factors:
            return self
        parts = (Part(number * p.number, multiplied(p.factors, factors), p.node) for p in self.parts)
        return Term(tuple(part for part in parts if part.number), self.shape)

    def split(self) -> tuple[Term, Term]:
        """The parts with unknowns, and the constant ones."""
        varying = tuple(part for part in self.parts if part.node.unknowns)
        if len(varying) == len(self.parts):
            return self, zero(self.shape)
        fixed = tuple(part for part in self.parts if not part.node.unknowns)
        return Term(varying, self.shape), Term(fixed, self.shape)

    def summands(self) -> list[Term]:
        return [Term((part,), self.shape) for part in self.parts]


@dataclass(frozen=True)
class Positions:
    """An array of places in another array. It compares by value, so that nodes can hold one."""

    array: Any = field(compare=False)
    _key: tuple[Shape, bytes] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "array", np.asarray(self.array, dtype=np.intp))
        object.__setattr__(self, "_key", (self.array.shape, self.array.tobytes()))


def _union(sets: list[frozenset[Node]]) -> frozenset[Node]:
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)


def squeezed(shape: Iterable[int]) -> Shape:
    return tuple(int(length) for length in shape if length != 1)


def multiplied(left: Factors, right: Factors) -> Factors:
    if not left or not right:
        return left or right
    powers = dict(left)
    for node, power in right:
        powers[node] = powers.get(node, 0) + power
    # Equal nodes may have been made at different times, so only leaves are ordered by age.
    kept = ((node, power) for node, power in powers.items() if power)
    return tuple(sorted(kept, key=lambda pair: (pair[0].depth, 0 if pair[0].args else pair[0].serial)))


def raised(factors: Factors, power: int) -> Factors:
    return tuple((node, own * power) for node, own in factors)


def add(terms: Iterable[Term], shape: Shape) -> Term:
    numbers: dict[tuple[Factors, Node], float] = {}
    for term in terms:
        if term.shape != shape:
            raise ValueError(f"cannot add a term of shape {term.shape} to a sum of shape {shape}")
        for number, factors, node in term.parts:
            numbers[factors, node] = numbers.get((factors, node), 0.0) + number
    return Term(tuple(Part(number, *key) for key, number in numbers.items() if number), shape)


def of(node: Node) -> Term:
    """A node as a term. A scalar constant becomes a coefficient."""
    if not node.shape and not node.unknowns and node.op != "ones":
        return Term((Part(1.0, ((node, 1),), _ONE),), ())
    return Term((Part(1.0, (), node),), node.shape)


@lru_cache(maxsize=_SHAPES_KEPT)
def zero(shape: Shape = ()) -> Term:
    return Term((), shape)


@lru_cache(maxsize=_SHAPES_KEPT)
def ones(shape: Shape = ()) -> Term:
    return of(Node("ones", (), shape))


def full(number: float, shape: Shape = ()) -> Term:
    return ones(shape).scaled(float(number))


def unknown(shape: Shape, leaf: Leaf) -> Term:
    return of(Node("unknown", (), shape, leaf))


def datum(shape: Shape, leaf: Leaf) -> Term:
    return of(Node("data", (), shape, leaf))


def common(term: Term) -> tuple[float, Factors, Term]:
    """The positive number and the factors that all parts share, and the term without them."""
    if not term:
        return 1.0, (), term
    first, *others = term.parts
    size = abs(first.number) if all(abs(p.number) == abs(first.number) for p in others) else 1.0
    factors = tuple(factor for factor in first.factors if all(factor in p.factors for p in others))
    inverse = raised(factors, -1)
    rest = tuple(Part(p.number / size, multiplied(p.factors, inverse), p.node) for p in term.parts)
    return size, factors, Term(rest, term.shape)


def uniform(term: Term) -> Term | None:
    """The scalar that fills every entry of a term, if its structure shows that there is one."""
    scalars = []
    for number, factors, node in term.parts:
        if node.op == "ones":
            scalars.append(ones().scaled(number, factors))
        elif not node.shape:
            scalars.append(of(node).scaled(number, factors))
        elif node.op == "times" and node.args[1] == ones(node.shape):
            scalars.append(node.args[0].scaled(number, factors))
        else:
            return None
    return add(scalars, ())


def nodes(terms: Iterable[Term]) -> Iterator[Node]:
    """Each node in these terms once, in reading order, with those of the coefficients."""
    seen: set[Node] = set()
    waiting: list[Term | Node] = [*reversed(list(terms))]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Term):
            waiting += [n for p in item.parts for n in (*(f for f, _ in p.factors), p.node)][::-1]
        elif item not in seen:
            seen.add(item)
            yield item
            waiting += item.args[::-1]


def in_order(unknowns: Iterable[Node]) -> list[Node]:
    """As they were made. A set's own order changes from run to run."""
    return sorted(unknowns, key=lambda node: node.serial)


_ONE = Node("ones", (), ())
