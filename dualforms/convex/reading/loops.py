"""Reads the expressions that one line of a loop made as a single term, with a row for each."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import cvxpy as cp
import numpy as np
from scipy import sparse

from dualforms._core.types import Expression
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import reciprocal
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.terms import Node, Term, add, of, ones, squeezed
from dualforms.convex.reading import atoms
from dualforms.convex.reading.affine import SELECTIONS, along, kind_of, selected
from dualforms.convex.reading.arrays import Arrays
from dualforms.convex.reading.names import as_array

# Two alike may be so by chance, as a lower and an upper bound are.
FEWEST = 3
# A problem with no more unknowns than this, and no named array, is shown entry by entry, as it was written.
SMALL = 12
# Fewer scalar variables than this are more likely to mean different things.
_FEWEST_LISTED = 6


class _Reader(Protocol):
    arrays: Arrays
    restricted: list[Node]

    def __call__(self, expression: Expression) -> Term: ...
    def build(self, atom: Expression, args: list[Term]) -> Term: ...
    def noted(self, term: Term) -> Term: ...
    def finished(self, term: Term) -> Term: ...


class _Unstackable(Exception):
    """The expressions are then read one by one."""


class _Rows(NamedTuple):
    """A term with a first axis for the loop, or else the term that all the expressions are."""

    term: Term
    stacked: bool


class Loops:
    def __init__(self, reader: _Reader, problem: Any, has_names: bool) -> None:
        self._reader = reader
        self._small = not has_names and sum(v.size for v in problem.variables()) <= SMALL
        self._small = self._small and len(problem.constraints) <= SMALL
        # A list of scalars beside a vector, such as a slack for each row, is as good as a vector.
        scalars = sum(v.size == 1 for v in problem.variables())
        self._lists = not self._small and _FEWEST_LISTED <= scalars < len(problem.variables())
        self._outlines: dict[int, tuple[Any, int]] = {}
        self._known: dict[Hashable, int] = {}

    def groups(
        self, parts: Sequence[Any], label: Callable[[Any], Hashable] = lambda _: None
    ) -> list[list[Any]]:
        """Expressions or constraints, with those together that differ only in numbers and indices."""
        if len(parts) < FEWEST:
            return [[part] for part in parts]
        found: dict[Hashable, list[Any]] = {}
        for part in parts:
            found.setdefault((self._outline(part), label(part)), []).append(part)
        groups = []
        for group in found.values():
            by_entries = self._small and all(constant.size == 1 for constant in group[0].constants())
            groups += [[part] for part in group] if len(group) < FEWEST or by_entries else [group]
        return groups

    def _outline(self, part: Any) -> int:
        if id(part) not in self._outlines:
            self._outlines[id(part)] = (part, self._outlined(part))
        return self._outlines[id(part)][1]

    def _outlined(self, part: Any) -> int:
        kind = kind_of(part)
        key: Hashable
        if isinstance(part, cp.Variable) and part.size == 1 and self._lists:
            key = (kind, part.shape)
        elif isinstance(part, cp.Variable) or kind in ("PartialProblem", "indicator"):
            key = id(part)
        elif isinstance(part, cp.Expression) and part.is_constant():
            key = part.shape
        elif kind == "AddExpression":  # cvxpy drops an added zero, so constants must not count
            key = tuple(self._outline(arg) for arg in _summands(part, constant=False))
            if len(key) == 1:
                return key[0]
            key = (kind, key)
        else:
            settings = [str(getattr(part, name, None)) for name in ("axis", "p_used", "original_p", "k")]
            key = (kind, part.shape, *settings, *map(self._outline, part.args))
        return self._known.setdefault(key, len(self._known))

    def read(self, expressions: list[Expression]) -> Term | None:
        """A vector for scalars, or a matrix for vectors. None if they cannot be stacked."""
        noted = len(self._reader.restricted)
        try:
            rows = self._rows(expressions)
            return _repeated(rows, len(expressions))
        except _Unstackable:
            del self._reader.restricted[noted:]
            return None

    def stack(self, atom: Expression) -> Term | None:
        """hstack or vstack of a loop's scalars, or vstack of its vectors."""
        args = atom.args
        rows = args[0].size == 1 or (kind_of(atom) == "Vstack" and atom.shape == (len(args), args[0].size))
        return self.read(args) if rows and len(args) > 1 and len(self.groups(args)) == 1 else None

    def _rows(self, column: list[Expression]) -> _Rows:
        first = column[0]
        if all(expression is first for expression in column):
            return _Rows(self._reader(first), False)
        if any(expression.shape != first.shape for expression in column):
            raise _Unstackable
        if all(e.is_constant() and not e.parameters() and not e.variables() for e in column):
            return self._numbers(column)
        if any(kind_of(expression) == "AddExpression" for expression in column):
            return self._sum(column)
        if self._lists and all(isinstance(e, cp.Variable) and e.size == 1 for e in column):
            entries = (linear.put(self._reader(e), i, (len(column),)) for i, e in enumerate(column))
            return _Rows(add(entries, (len(column),)), True)
        if not first.args or kind_of(first) in ("PartialProblem", "indicator"):
            raise _Unstackable
        if any(type(e) is not type(first) or len(e.args) != len(first.args) for e in column):
            raise _Unstackable
        args = [self._rows(list(arg)) for arg in zip(*(e.args for e in column), strict=True)]
        if kind_of(first) == "huber":
            args.append(self._rows([expression.M for expression in column]))
        if kind_of(first) in SELECTIONS:
            return self._selection(column, args[0])
        if any(_settings(expression) != _settings(first) for expression in column):
            raise _Unstackable
        if not any(arg.stacked for arg in args):
            return _Rows(self._reader.build(first, [arg.term for arg in args]), False)
        _require(len(squeezed(first.shape)) <= 1)
        return _Rows(self._operation(first, args, len(column)), True)

    def _numbers(self, column: list[Expression]) -> _Rows:
        first = as_array(column[0].value)
        _require(not any(c.is_complex() or c._name for expression in column for c in expression.constants()))
        if first.ndim > 1:
            _require(not any(abs(as_array(e.value) - first).max() for e in column[1:]))
            return _Rows(self._reader(column[0]), False)
        values = np.array([as_array(expression.value) for expression in column])
        _require(not np.isnan(values).any())
        if (values == first).all():
            return _Rows(self._reader(column[0]), False)
        _require(not first.ndim or self._reader.arrays.named(first) is None)  # a1, a2, a3 keep their names
        return _Rows(self._reader.arrays.term(values), True)

    def _sum(self, column: list[Expression]) -> _Rows:
        shape = column[0].shape
        varying = [_summands(expression, constant=False) for expression in column]
        fixed = [_summands(expression, constant=True) for expression in column]
        _require(len(set(map(len, varying))) == 1)
        if len(set(map(len, fixed))) > 1:
            fixed = [[sum(parts, cp.Constant(np.zeros(shape)))] for parts in fixed]
        columns = [list(parts) for lists in (varying, fixed) for parts in zip(*lists, strict=True)]
        _require(all(squeezed(parts[0].shape) == squeezed(shape) for parts in columns))
        args = [self._rows(parts) for parts in columns]
        if not any(arg.stacked for arg in args):
            return _Rows(add((arg.term for arg in args), squeezed(shape)), False)
        terms = [_repeated(arg, len(column)) for arg in args]
        return _Rows(self._as_matrices(add(terms, terms[0].shape)), True)

    def _selection(self, column: list[Expression], source: _Rows) -> _Rows:
        places = np.array([np.squeeze(selected(expression)) for expression in column])
        if not source.stacked and (places == places[0]).all():
            return _Rows(linear.take(source.term, places[0]), False)
        _require(places.ndim <= 2)
        if source.stacked:
            places = (np.arange(len(column)) + len(column) * places.T).T
        return _Rows(linear.take(source.term, places), True)

    def _operation(self, atom: Expression, args: list[_Rows], count: int) -> Term:
        kind = kind_of(atom)
        if kind == "NegExpression":
            return -args[0].term
        if kind == "MulExpression" and all(arg.size > 1 for arg in atom.args):
            return self._matrix_product(atom, *args)
        if kind == "Hstack":
            _require(all(arg.size == 1 for arg in atom.args) and len(args) > 1)
            places = linear.positions((count, len(args)))
            columns = (
                linear.put(_repeated(a, count), places[:, k], places.shape) for k, a in enumerate(args)
            )
            return add(columns, places.shape)
        if kind == "Sum" or kind in atoms.REDUCING:
            return self._reduction(atom, args)
        _require(kind in ("multiply", "DivExpression", "MulExpression", *atoms.ENTRYWISE))
        _require(all(squeezed(arg.shape) == squeezed(atom.shape) for arg in atom.args))
        terms = [_repeated(arg, count) for arg in args[: len(atom.args)]]
        if kind in atoms.ENTRYWISE:
            _require(kind != "huber" or not args[1].stacked)
            terms += [arg.term for arg in args[len(terms) :]]
            return self._noted(atoms.entrywise(atom, list(map(self._reader.finished, terms))))
        return linear.product(terms[0], reciprocal(terms[1]) if kind == "DivExpression" else terms[1])

    def _reduction(self, atom: Expression, args: list[_Rows]) -> Term:
        _require(atom.size == 1 and not any(arg.stacked for arg in args[1:]))
        terms = [self._reader.finished(arg.term) for arg in args]
        single = along(atom, ones(squeezed(atom.args[0].shape))) is None
        if kind_of(atom) == "Sum":
            return terms[0] if single else linear.total(terms[0], 1)
        _require(all(term.constant for term in terms[1:]))
        return self._noted(atoms.of_single_entries(atom, terms) if single else atoms.reducing(atom, terms, 1))

    def _noted(self, term: Term | None) -> Term:
        if term is None:
            raise _Unstackable
        return self._reader.noted(term)

    def _matrix_product(self, atom: Expression, a: _Rows, b: _Rows) -> Term:
        _require(atom.args[0].shape[-1] > 1 and max(arg.ndim for arg in atom.args) <= 2)
        if not b.stacked:
            return linear.matmul(a.term, b.term)
        if not a.stacked:
            return linear.matmul(b.term, linear.transpose(a.term))
        data, varying = (a.term, b.term) if a.term.constant else (b.term, a.term)
        return add((self._row_products(data, part) for part in varying.summands()), data.shape[:1])

    def _row_products(self, data: Term, varying: Term) -> Term:
        """Each row of the data times that of a term. If those are W's columns, these are entries of X W."""
        number, factors, node = varying.parts[0]
        if node.op == "take" and len(node.args[0].shape) == 2 and not data.live:
            for W, places in _as_columns(node):
                column = places[:, 0] // W.shape[0]
                if np.array_equal(places, linear.positions(W.shape).T[column]):
                    rows = evaluate(data)
                    starts = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
                    _require(starts.sum() > 1)
                    scores = linear.matmul(self._reader.arrays.term(rows[starts]), W)
                    chosen = np.cumsum(starts) - 1 + starts.sum() * column
                    return linear.take(scores, chosen).scaled(number, factors)
        return linear.total(linear.product(data, varying), 1)

    def _as_matrices(self, term: Term) -> Term:
        """A sum over single entries of x, such as sum(A[i, j] * x[j] for j in ...), is a matrix times x."""
        picks: dict[Term | None, list[tuple[Term, Any]]] = {}
        for part in term.summands():
            x, matrix = _picked_entries(part)
            picks.setdefault(x, []).append((part, matrix))
        parts = []
        for x, found in picks.items():
            if x is None or len(found) == 1:
                parts += [part for part, _ in found]
                continue
            whole = sum((matrix for _, matrix in found[1:]), found[0][1])
            full = whole.nnz * 4 >= whole.shape[0] * whole.shape[1]  # then the user's array was dense too
            parts.append(linear.matmul(self._reader.arrays.term(whole.toarray() if full else whole), x))
        return add(parts, term.shape)


def _require(condition: Any) -> None:
    if not condition:
        raise _Unstackable


def _settings(atom: Expression) -> list[Any]:
    """What an atom holds beside its arguments. One that we do not know is like no other."""
    kind = kind_of(atom)
    known = (
        "NegExpression",
        "multiply",
        "DivExpression",
        "MulExpression",
        "Sum",
        "Hstack",
        "Trace",
        "psd_wrap",
        "QuadForm",
    )
    if kind not in (*known, *atoms.ENTRYWISE, *atoms.REDUCING) or (kind == "Power" and atom.p_used is None):
        return [id(atom)]
    values = [getattr(atom, name, None) for name in ("axis", "p_used", "original_p", "k")]
    return [*(id(v) if isinstance(v, cp.Expression) else v for v in values), atoms.bends(atom)]


def _summands(expression: Expression, constant: bool) -> list[Expression]:
    parts = expression.args if kind_of(expression) == "AddExpression" else [expression]
    return [part for part in parts if part.is_constant() == constant]


def _repeated(rows: _Rows, count: int) -> Term:
    if rows.stacked:
        return rows.term
    _require(len(rows.term.shape) <= 1)
    return linear.spread(rows.term, (count, *rows.term.shape), 0 if rows.term.shape else None)


def _as_columns(take: Node) -> list[tuple[Term, Any]]:
    """The matrix that a take picks from, and its transpose, each with the places in it."""
    W = take.args[0]
    across = linear.positions(W.shape[::-1]).T.ravel(order="F")
    pairs = [(W, take.data.array), (linear.transpose(W), across[take.data.array])]
    return [(matrix, places) for matrix, places in pairs if matrix.shape[0] == take.shape[1]]


def _picked_entries(part: Term) -> tuple[Term | None, Any]:
    """x and the sparse M with part = M x, if each entry of the part is a number times an entry of x."""
    number, factors, node = part.parts[0]
    weights = ones(part.shape)
    if node.op in ("mul", "times") and node.unknowns:
        weights, picked = node.args if node.op == "mul" else node.args[::-1]
        node = picked.parts[0].node
        if node.op == "times" and node.args[1] == ones(node.shape):
            node = node.args[0].parts[0].node
    source = node.args[0].node if node.op == "take" else node
    if len(part.shape) != 1 or factors or weights.live or source is None or source.op != "unknown":
        return None, None
    if len(source.shape) != 1 or node.op != "take":
        return None, None
    places = (np.arange(part.size), np.broadcast_to(node.data.array, part.shape))
    return of(source), sparse.csr_array((number * evaluate(weights), places), (part.size, source.size))
