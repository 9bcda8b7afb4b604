"""Every expression as an affine map of z: the variables, followed by the values of the nonlinear atoms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from scipy import sparse

from dualforms._core.types import Array, Expression, Indices, Matrix
from dualforms.convex.optimality.reading import atom_name, flat
from dualforms.convex.optimality.tangents import evaluate

_SELECTIONS = {"index", "special_index", "transpose", "reshape", "Promote", "broadcast_to"}


@dataclass(frozen=True)
class Affine:
    value: Array
    jacobian: Matrix


@dataclass(frozen=True)
class Node:
    """A nonlinear atom. Its value is z[slot], and `argument` stacks its arguments."""

    atom: Any
    slot: slice
    argument: Affine
    values: list[Array]  #: each argument in its own shape


def stack(parts: list[Affine], width: int) -> Affine:
    parts = [Affine(np.zeros(0), sparse.csr_array((0, width))), *parts]
    jacobian = sparse.vstack([p.jacobian for p in parts], format="csr")
    return Affine(np.concatenate([p.value for p in parts]), jacobian)


class Graph:
    """`outputs` holds the given expressions at the given point, and `nodes` the atoms, inner ones first."""

    def __init__(self, expressions: list[Expression], point: dict[int, Array]) -> None:
        self.slots: dict[int, slice] = {}  # by a variable's id
        self.width = 0
        for key, value in point.items():
            self.slots[key] = self._reserve(value.size)
        self.n = self.width
        self._atoms: dict[int, slice] = {}
        self._plain: dict[int, Expression] = {}
        for expr in expressions:
            self._allocate(expr)
        self.z = np.concatenate([*point.values(), np.zeros(self.width - self.n)])
        self.nodes: list[Node] = []
        self._done: dict[int, Affine] = {}
        self.outputs = [self._affine(expr) for expr in expressions]
        self._done.clear()

    def _reserve(self, size: int) -> slice:
        self.width += size
        return slice(self.width - size, self.width)

    def _allocate(self, expr: Expression) -> None:
        if id(expr) in self._plain:
            return
        plain = self._plain[id(expr)] = _entrywise(expr)
        if not plain.is_constant():
            for arg in plain.args:
                self._allocate(arg)
            if plain.args and not isinstance(plain, AffAtom):
                self._atoms[id(plain)] = self._reserve(plain.size)

    def _affine(self, expr: Expression) -> Affine:
        if id(expr) not in self._done:
            self._done[id(expr)] = self._build(self._plain[id(expr)])
        return self._done[id(expr)]

    def _build(self, expr: Expression) -> Affine:
        if expr.is_constant():
            return Affine(flat(expr.value), sparse.csr_array((expr.size, self.width)))
        if isinstance(expr, cp.Variable):
            return self._entries(self.slots[expr.id])
        values = [self._value(arg) for arg in expr.args]
        if isinstance(expr, AffAtom):
            return Affine(flat(expr.numeric(values)), sparse.csr_array(self._jacobian(expr, values)))
        # The matrix of a quadratic form is data, and too large to carry as an argument.
        args = expr.args[:1] if atom_name(expr) == "QuadForm" and expr.args[1].is_constant() else expr.args
        values[: len(args)] = [
            flat(v).reshape(a.shape, order="F") for v, a in zip(values, args, strict=False)
        ]
        slot = self._atoms[id(expr)]
        self.z[slot] = evaluate(expr, values)
        self.nodes.append(Node(expr, slot, stack([self._affine(a) for a in args], self.width), values))
        return self._entries(slot)

    def _value(self, expr: Expression) -> Any:
        return expr.value if expr.is_constant() else self._affine(expr).value.reshape(expr.shape, order="F")

    def _entries(self, slot: slice) -> Affine:
        return Affine(
            self.z[slot], sparse.eye_array(slot.stop - slot.start, self.width, k=slot.start, format="csr")
        )

    def _jacobian(self, atom: Any, values: list[Any]) -> Matrix:
        """The chain rule. Common atoms are spelt out, since cvxpy compiles a problem for each gradient."""
        name = atom_name(atom)
        inner = {i: self._affine(a).jacobian for i, a in enumerate(atom.args) if not a.is_constant()}
        i, J = next(iter(inner.items()))
        if name in _SELECTIONS:
            return J[flat(atom.numeric([_positions(atom.args[0].shape)])).astype(np.intp)]
        if name == "NegExpression":
            return -J
        if name == "Sum" and atom.size == 1:
            return sparse.csr_array(np.ones((1, J.shape[0]))) @ J
        if name == "AddExpression":
            terms = [_spread(J, atom.args[i].shape, atom.shape) for i, J in inner.items()]
            return sum(terms[1:], terms[0])
        if name in ("multiply", "DivExpression"):
            other = flat(values[1 - i]).reshape(atom.args[1 - i].shape, order="F")
            factor = flat(np.broadcast_to(other if name == "multiply" else 1 / other, atom.shape))
            return sparse.diags_array(factor) @ _spread(J, atom.args[i].shape, atom.shape)
        if name == "MulExpression" and atom.args[i].ndim == 1 and atom.args[1 - i].ndim in (1, 2):
            A = values[0] if i == 1 else values[1].T
            return sparse.csr_array(A.reshape(-1, J.shape[0])) @ J
        gradients = atom._grad(values)
        terms = [sparse.csr_array(gradients[i]).T @ J for i, J in inner.items()]
        return sum(terms[1:], terms[0])


def _positions(shape: tuple[int, ...]) -> Indices:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F")


def _spread(J: Matrix, shape: tuple[int, ...], target: tuple[int, ...]) -> Matrix:
    return J if shape == target else J[np.broadcast_to(_positions(shape), target).ravel(order="F")]


def _entrywise(expr: Expression) -> Expression:
    """Norms that are sums or maxima over entries, written so."""
    name = atom_name(expr)
    if name not in ("norm1", "norm_inf", "quad_over_lin") or expr.is_constant():
        return expr
    along = {"axis": expr.axis, "keepdims": expr.keepdims}
    if name == "quad_over_lin":
        top, bottom = expr.args
        return cp.sum(cp.square(top), **along) / flat(bottom.value)[0] if bottom.is_constant() else expr
    return (cp.sum if name == "norm1" else cp.max)(cp.abs(expr.args[0]), **along)
