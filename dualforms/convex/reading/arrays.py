"""Finds the user's named arrays among a problem's constants. cvxpy copies data, so values are compared."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from dualforms._core.types import EPS, Array, Matrix
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.calls import squares
from dualforms.convex.algebra.terms import Leaf, Term, datum, full
from dualforms.convex.reading.names import Names, as_array

# NumPy may have worked on a named array before cvxpy saw it, as in 2 * X. This allows for its rounding.
_ROUNDING = 8 * EPS
# Of the largest entry. X'DX, computed in floats, is symmetric to about this.
_ASYMMETRY = 1e-13
# With fewer different entries, one array is a multiple of another too often by chance.
_TELLING = 4
# Unnamed arrays that look alike are compared with this many before them, which keeps reading linear.
_REMEMBERED = 8


class Arrays:
    """`term` gives one leaf for equal arrays, and writes an array through named ones where it can."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._named = {name: leaf(value, name) for name, value in names.arrays.items()}
        for name in self._named.keys() & names.offered.keys():
            self._named[name].parts[0].node.data.meaning = names.offered[name]
        self._items: dict[tuple[str, int], Term] = {}
        self._seen: dict[Any, list[tuple[Matrix, Term]]] = {}

    def term(self, value: Any, name: str | None = None) -> Term:
        value = as_array(value)
        if name is not None:
            return self._unnamed(value, name)
        if not value.ndim:
            return self._entry(float(value))
        for rule in (self.named, self._filled, self._diagonal, self._derived, self._item):
            if (found := rule(value)) is not None:
                return found
        return self._unnamed(value, None)

    def named(self, value: Matrix) -> Term | None:
        """A named array that this is, or is the transpose of."""
        for name, known in self._names.arrays.items():
            if _equal(value, known):
                return self._named[name]
        for name, known in self._names.arrays.items():
            if value.ndim == 2 and _equal(value.T, known):
                return linear.transpose(self._named[name])
        return None

    def described(self, value: Matrix, meaning: str, letters: str) -> Term:
        """An array of our own making, with its line for the legend, unless the user has named it."""
        found = self.named(value) or self._unnamed(value, None)
        if (node := found.node) is not None and node.op == "data" and node.data.name is None:
            node.data.meaning = meaning
            node.data.letters = letters
        return found

    def _entry(self, number: float) -> Term:
        """A number is shown as the entry of a named vector that it is, unless it is a whole or a half."""
        if 2 * number % 1:
            for name, known in self._names.arrays.items():
                if known.ndim == 1 and number in known:
                    return linear.take(self._named[name], np.argmax(known == number))
        return full(number)

    def _filled(self, value: Matrix) -> Term | None:
        if 0 in value.shape:
            return full(0, value.shape)
        return full(value.max(), value.shape) if value.max() == value.min() else None

    def _diagonal(self, value: Matrix) -> Term | None:
        if value.ndim != 2 or value.shape[0] != value.shape[1]:
            return None
        if _nonzeros(value) != np.count_nonzero(value.diagonal()):
            return None
        return linear.diag(self.term(value.diagonal()))

    def _derived(self, value: Matrix) -> Term | None:
        for name, known in self._names.arrays.items():
            if sparse.issparse(value) != sparse.issparse(known):
                continue
            for rule in (self._multiple, self._scaled_rows, self._some_rows, self._row_norms):
                if (found := rule(value, known, self._named[name])) is not None:
                    return found
                if value.ndim == 2 and (found := rule(value.T, known, self._named[name])) is not None:
                    return linear.transpose(found)
        return None

    def _multiple(self, value: Matrix, known: Matrix, term: Term) -> Term | None:
        """a N + b, such as -A, 2 * X or 1 - Y."""
        if value.shape != known.shape or known.max() == known.min():
            return None
        telling = len(np.unique(known.data if sparse.issparse(known) else known.flat[:1000])) >= _TELLING
        stretch = _rounded((value.max() - value.min()) / (known.max() - known.min()))
        for a in (stretch, -stretch):
            b = value.max() - a * (known.max() if a > 0 else known.min())
            b = 0.0 if abs(b) <= _ROUNDING * abs(value).max() else _rounded(b)
            plausible = telling or (a, b) == (-1, 0) or (known.size >= _TELLING and (a, b) == (-1, 1))
            if not plausible or (b and sparse.issparse(known)):
                continue
            if _close(value, a * known + b if b else a * known, abs(b)):
                return linear.product(self._number(a), term) + linear.spread(self._number(b), term.shape)
        return None

    def _number(self, number: float) -> Term:
        names = [name for name, value in self._names.scalars.items() if value == abs(number) != 1]
        return np.sign(number) * self.scalar(names[0]) if len(names) == 1 and number else full(number)

    def scalar(self, name: str) -> Term:
        if name not in self._named:
            self._named[name] = leaf(np.array(self._names.scalars[name]), name)
        return self._named[name]

    def _scaled_rows(self, value: Matrix, known: Matrix, term: Term) -> Term | None:
        """diag(y) X, which is written y[:, None] * X."""
        if value.ndim != 2 or value.shape != known.shape:
            return None
        for name, y in self._names.arrays.items():
            for sign in (1, -1) if y.shape == known.shape[:1] else ():
                if _close(value, sparse.diags_array(sign * y) @ known):
                    return sign * linear.matmul(linear.diag(self._named[name]), term)
        return None

    def _some_rows(self, value: Matrix, known: Matrix, term: Term) -> Term | None:
        """X[chosen], such as the rows of one class."""
        if value.ndim != 2 or known.ndim != 2 or value.shape[1] != known.shape[1] or sparse.issparse(value):
            return None
        if len(np.unique(known.flat[:1000])) < _TELLING or not (known == value[0]).all(axis=1).any():
            return None
        places = {row.tobytes(): i for i, row in enumerate(known)}
        rows = [places.get(row.tobytes()) for row in value]
        if None in rows:
            return None
        picks = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows)), (len(rows), len(known)))
        return linear.matmul(self.described(picks, "picks rows", "S T"), term)

    def _row_norms(self, value: Matrix, known: Matrix, term: Term) -> Term | None:
        if known.ndim != 2 or value.shape != known.shape[:1] or value.size < _TELLING:
            return None
        norms = (known * known).sum(axis=1)
        return squares(term, 1) if (abs(value - norms) <= _ROUNDING * norms).all() else None

    def _item(self, value: Matrix) -> Term | None:
        """One of a named list of arrays, or a slice of a named array, is shown with its number."""
        stacks = {name: a for name, a in self._names.arrays.items() if a.shape[1:] == value.shape}
        for name, items in (self._names.lists | stacks).items():
            if sparse.issparse(items):
                continue
            if name in stacks:  # the first entries rule out nearly all at once
                candidates = np.flatnonzero(
                    np.reshape(items, (len(items), -1))[:, 0] == value[(0,) * value.ndim]
                )
            else:
                candidates = np.arange(len(items))
            for i in candidates.tolist():
                if _equal(value, items[i]):
                    return self._items.setdefault((name, i), leaf(value, f"{name}_{i + 1}"))
        return None

    def _unnamed(self, value: Matrix, name: str | None) -> Term:
        sizes = abs(value)
        key = (name, tuple(sorted(value.shape)), sizes.max(), sizes.min(), _nonzeros(value))
        alike = self._seen.setdefault(key, [])
        for known, term in alike[-_REMEMBERED:]:
            for sign in (1, -1):
                if _equal(sign * value, known):
                    return sign * term
                if value.ndim == 2 and _equal(sign * value.T, known):
                    return sign * linear.transpose(term)
        alike.append((value, leaf(value, name)))
        return alike[-1][1]


def leaf(value: Matrix, name: str | None) -> Term:
    square = value.ndim == 2 and value.shape[0] == value.shape[1]
    with np.errstate(invalid="ignore"):
        symmetric = square and bool(abs(value - value.T).max() <= _ASYMMETRY * abs(value).max() < np.inf)
    return datum(value.shape, Leaf(name, symmetric=symmetric, value=value.copy()))


def _rounded(number: float) -> float:
    return float(f"{number:.12g}")


def _nonzeros(value: Matrix) -> int:
    return int(value.count_nonzero() if sparse.issparse(value) else np.count_nonzero(value))


def _equal(a: Matrix, b: Matrix) -> bool:
    if a.shape != b.shape:
        return False
    if sparse.issparse(a) or sparse.issparse(b):
        return not (sparse.csr_array(a) != sparse.csr_array(b)).nnz
    return bool(np.array_equal(a, b))


def _close(a: Matrix, b: Matrix, shift: float = 0.0) -> bool:
    excess: Array = abs(a - b) - _ROUNDING * abs(b)
    return bool(excess.max() <= _ROUNDING * shift)
