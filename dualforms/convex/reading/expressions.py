"""Any cvxpy expression as a term."""

from __future__ import annotations

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from scipy import sparse

from dualforms._core.inputs import dense
from dualforms._core.types import Array, Expression
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.functions import function
from dualforms.convex.algebra.numbers import Evaluator, evaluate
from dualforms.convex.algebra.rewriting import Substitution
from dualforms.convex.algebra.terms import (
    LINEAR,
    Leaf,
    Node,
    Term,
    add,
    datum,
    nodes,
    ones,
    squeezed,
    unknown,
    zero,
)
from dualforms.convex.reading import loops
from dualforms.convex.reading.affine import broadcast, kind_of, read_affine
from dualforms.convex.reading.arrays import Arrays
from dualforms.convex.reading.atoms import expanded_distances, read_atom
from dualforms.convex.reading.differences import with_differences
from dualforms.convex.reading.names import Names
from dualforms.convex.reading.refusals import complex_error, quoted
from dualforms.convex.reading.scalars import named_scalars
from dualforms.errors import InputError

# On constants these stay operators, so that the names inside show. Other atoms of numbers are evaluated.
_KEPT = (
    "AddExpression",
    "NegExpression",
    "multiply",
    "MulExpression",
    "DivExpression",
    "transpose",
    "Promote",
    "broadcast_to",
    "psd_wrap",
    "nsd_wrap",
    "symmetric_wrap",
)


class Variable(NamedTuple):
    """`term` is the whole variable. It is `unknown` unless the variable is diagonal, sparse or batched."""

    source: Any
    unknown: Node
    term: Term

    def free_entries(self, value: Any) -> Array:
        """The value of `unknown`, given one for the whole variable."""
        whole = np.reshape(dense(value), self.term.shape, order="F")
        node = self.term.parts[0].node
        if node == self.unknown:
            return whole
        entries = unknown(node.shape, Leaf())
        pulled = Evaluator({entries.parts[0].node: whole})(linear.adjoint(node, entries)[1])
        return pulled / evaluate(linear.adjoint(node, ones(node.shape))[1])


class Reader:
    """Call it on an expression. What the expressions bring with them gathers in its lists.

    `inner` has the cvxpy constraints inside atoms, and `restricted` the functions that have a domain, which
    holds even where their weight is zero. With `literal`, nothing is multiplied out. With `frozen`,
    parameters are read as their present values.
    """

    def __init__(self, problem: Any, names: Names, literal: bool = False, frozen: bool = False) -> None:
        self.names = names
        self.arrays = Arrays(names)
        self.variables: dict[int, Variable] = {}
        self.inner: list[Any] = []
        self.restricted: list[Node] = []
        self.loops = loops.Loops(self, problem, bool(names.arrays))
        self._literal = literal
        self._frozen = frozen
        self._scalars = named_scalars(problem, names.scalars, self.arrays)
        self._done: dict[int, tuple[Expression, Term]] = {}  # holds each expression, so that its id() stays

    def __call__(self, expression: Expression) -> Term:
        if id(expression) not in self._done:
            self.bind(expression, self._read(expression))
        return self._done[id(expression)][1]

    def bind(self, expression: Expression, term: Term) -> None:
        self._done[id(expression)] = (expression, term)

    def _read(self, expression: Expression) -> Term:
        kind = kind_of(expression)
        if isinstance(expression, cp.Variable | cp.Parameter | cp.Constant):
            return self._leaf(expression)
        if not expression.size:
            return zero(squeezed(expression.shape))
        if kind == "indicator":
            self.inner += expression.args
            return zero()
        if kind == "PartialProblem":
            self.inner += expression.args[0].constraints
            return self(expression.args[0].objective.expr)
        if kind not in _KEPT and _is_plain_number(expression):
            return self.arrays.term(expression.value)
        if kind == "AddExpression":
            return self._sum(expression)
        if kind == "maximum" and not expression.shape and len(self.loops.groups(expression.args)) == 1:
            return self(cp.max(cp.hstack(expression.args)))
        if kind in ("Hstack", "Vstack") and (stacked := self.loops.stack(expression)) is not None:
            return stacked
        if kind == "MulExpression" and (repeated := self._hidden_broadcast(expression)) is not None:
            return repeated
        return self.build(expression, [self(arg) for arg in arguments(expression)])

    def build(self, atom: Expression, args: list[Term]) -> Term:
        """The atom's operation, on these terms."""
        if isinstance(atom, AffAtom) and (found := read_affine(atom, args)) is not None:
            return found
        if kind_of(atom) == "lambda_max" and not linear.is_symmetric(args[0]) and len(args[0].shape) == 2:
            if not atom.args[0].is_symmetric():
                self.inner.append(cp.upper_tri(atom.args[0]) == cp.upper_tri(atom.args[0].T))
            args = [linear.symmetric_part(args[0])]
        return self.noted(read_atom(atom, [self.finished(arg) for arg in args]))

    def noted(self, term: Term) -> Term:
        for part in term.parts:
            if part.node.op in LINEAR and not part.node.affine:
                self.noted(part.node.args[0])
            elif not part.node.affine and _has_domain(part.node):
                self.restricted.append(part.node)
        return term

    def finished(self, term: Term) -> Term:
        """With the restatements that lead to the dual that books print."""
        if self._literal or term.constant:
            return term
        found = {node: new for node in nodes([term]) if (new := self._restated(node)) is not None}
        return Substitution(found)(term) if found else term

    def _restated(self, node: Node) -> Term | None:
        if node.op != "take" or len(node.shape) != 1 or len(node.args[0].shape) != 2 or not node.unknowns:
            return expanded_distances(node)
        # One entry from each row of a matrix, as in scores[range(n), labels], is a sum against a one-hot Y.
        shape = node.args[0].shape
        places = np.unravel_index(node.data.array, shape, order="F")
        for axis in (0, 1):
            if np.array_equal(places[1 - axis], np.arange(shape[1 - axis])) and np.ptp(places[axis]):
                chosen = np.zeros(shape)
                chosen[places] = 1
                Y = linear.transpose(self.arrays.term(chosen.T)) if axis == 0 else self.arrays.term(chosen)
                return linear.total(linear.product(Y, node.args[0]), axis)
        return None

    def _sum(self, expression: Expression) -> Term:
        terms = []
        for group in self.loops.groups(expression.args):
            stacked = self.loops.read(group) if len(group) > 1 and group[0].size == 1 else None
            if stacked is None:
                terms += [broadcast(self(arg), arg.shape, expression.shape) for arg in group]
            else:
                terms.append(broadcast(linear.total(stacked), (), expression.shape))
        total = add(terms, squeezed(expression.shape))
        return total if self._literal else with_differences(total, self.arrays)

    def _hidden_broadcast(self, product: Expression) -> Term | None:
        """cvxpy repeats a row or a column by a product with ones, which must not take a user's name."""
        if any(arg.ndim != 2 for arg in product.args) or product.args[0].shape[1] != 1:
            return None
        for repeats, repeated in (product.args, product.args[::-1]):
            plain = isinstance(repeats, cp.Constant) and not sparse.issparse(repeats.value)
            if plain and (repeats.value == 1).all():
                return broadcast(self(repeated), repeated.shape, product.shape)
        return None

    def _leaf(self, leaf: Any) -> Term:
        if leaf.is_complex():
            raise complex_error(leaf)
        if isinstance(leaf, cp.Variable):
            if leaf.id not in self.variables:
                self.variables[leaf.id] = _variable(leaf, self.names.leaf(leaf))
            return self.variables[leaf.id].term
        name = self.names.leaf(leaf)
        if isinstance(leaf, cp.Parameter) and not self._frozen:
            symmetric = leaf.ndim == 2 and leaf.size > 1 and leaf.is_symmetric()
            return datum(squeezed(leaf.shape), Leaf(name, symmetric=symmetric, parameter=leaf))
        value = leaf.value
        if np.isnan(value.data if sparse.issparse(value) else value).any():
            raise InputError(f"The constant {quoted(leaf)} holds NaN. Replace it with a number.")
        if isinstance(leaf, cp.Parameter):
            return self.arrays.term(value)
        return self._scalars.get(id(leaf)) or self.arrays.term(value, name)


def arguments(atom: Expression) -> list[Expression]:
    return [*atom.args, atom.M] if kind_of(atom) == "huber" else list(atom.args)


def _is_plain_number(expression: Expression) -> bool:
    if not expression.is_constant() or expression.parameters() or expression.variables():
        return False
    return not any(constant._name or constant.is_complex() for constant in expression.constants())


def _has_domain(node: Node) -> bool:
    return node.op in ("foreign", "log_det") or bool(function(node).needs_nonnegative)


def _variable(source: Any, name: str | None) -> Variable:
    attributes = source.attributes
    shape = squeezed(source.shape)
    symmetric = any(attributes[key] for key in ("symmetric", "PSD", "NSD")) and source.shape[-1] > 1
    places = linear.positions(source.shape) if attributes["sparsity"] or symmetric else None
    if attributes["sparsity"] and places is not None:
        free = unknown(squeezed(places[source.sparse_idx].shape), Leaf(name, "variable"))
        term = linear.put(free, places[source.sparse_idx], shape)
    elif attributes["diag"] and shape:
        free = unknown(shape[:1], Leaf(name, "variable"))
        term = linear.diag(free)
    elif symmetric and places is not None and len(shape) > 2:
        upper, mirrored = np.unique(np.minimum(places, places.swapaxes(-1, -2)), return_inverse=True)
        free = unknown(upper.shape, Leaf(name, "variable"))
        term = linear.take(free, mirrored)
    else:
        free = unknown(shape, Leaf(name, "variable", symmetric))
        term = free
    return Variable(source, free.parts[0].node, term)
