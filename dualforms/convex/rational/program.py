"""A quadratic program in fractions, and the two checks that every proof rests on.

Minimise x'Px / 2 + q'x + r, where each row a'x + b is at most zero, or is zero.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from dualforms._core.balls import to_array
from dualforms._core.semidefinite import is_psd
from dualforms._core.types import Matrix
from dualforms.errors import InputError

# An affine function: a coefficient for each column, for CONSTANT, and for squares, whose keys lie below that.
Form = dict[int, Any]
Vector = Sequence[fmpq]
CONSTANT = -1
ZERO = fmpq(0)
# Bounds are passed along the rows this often.
_PASSES = 3
# A matrix in psd_wrap is believed unless an eigenvalue is negative by this share of the largest.
_PLAINLY_NEGATIVE = 1e-8
# A product inside flint's matrix routine costs about this share of one made from Python.
_DENSE_COST = 1 / 50


def combined(terms: Iterable[tuple[Any, Form]]) -> Form:
    """The sum of these multiples. An infinite entry is a float, and makes what it touches one."""
    found: Form = {}
    for factor, form in terms:
        for key, entry in form.items() if factor else ():
            try:
                found[key] = found.get(key, ZERO) + factor * entry
            except TypeError:  # flint mixes with no floats
                found[key] = float(found.get(key, 0)) + float(factor) * float(entry)
    return {key: entry for key, entry in found.items() if entry}


def value(form: Form, x: Vector) -> fmpq:
    return sum((entry if key == CONSTANT else entry * x[key] for key, entry in form.items()), ZERO)


def floats(forms: Sequence[Form], width: int) -> Matrix:
    """The coefficients, rounded, with a row for each form."""
    entries = [(i, j, float(a)) for i, form in enumerate(forms) for j, a in form.items() if j != CONSTANT]
    rows, columns, data = np.reshape(entries, (-1, 3)).T
    return sparse.csr_array((data, (rows.astype(int), columns.astype(int))), (len(forms), width))


def matrix(forms: Sequence[Form], columns: Sequence[int]) -> fmpq_mat:
    places = {column: k for k, column in enumerate(columns)}
    found = fmpq_mat(len(forms), len(columns))
    for i, form in enumerate(forms):
        for j in form.keys() & places.keys():
            found[i, places[j]] = form[j]
    return found


class Square(NamedTuple):
    """z'Mz, with M listed by columns. `trusted` says that the user vouches for its curvature."""

    z: list[Form]
    M: list[fmpq]
    trusted: bool


class Program:
    """`gradient[j]` is the form (Px + q)[j]. `reported` has each named constraint's shape and rows.

    `assumed` holds what a proof takes on trust, and `doubt` says why the objective may not be convex.
    """

    def __init__(self, maximise: bool) -> None:
        self.maximise = maximise
        self.n = 0
        self.rows: list[Form] = []
        self.equal: list[bool] = []
        self.gradient: list[Form] = []
        self.r = ZERO
        self.variables: dict[str, tuple[tuple[int, ...], list[Form]]] = {}
        self.reported: dict[str, tuple[tuple[int, ...], range]] = {}
        self.assumed: set[str] = set()
        self.doubt: str | None = None
        self._squares: list[Square] = []

    def add_column(self) -> int:
        self.n += 1
        return self.n - 1

    def add_square(self, square: Square) -> Form:
        if any(map(self.has_squares, square.z)):
            raise InputError("Proofs and fractions are for LPs and QPs, and this has the square of a square.")
        self._squares.append(square)
        return {CONSTANT - len(self._squares): fmpq(1)}

    def has_squares(self, form: Form) -> bool:
        return min(form, default=0) < CONSTANT

    def add_rows(self, name: str | None, shape: tuple[int, ...], rows: list[Form], equal: bool) -> None:
        if name:
            self.reported[name] = (shape, range(len(self.rows), len(self.rows) + len(rows)))
        for row in rows:
            missing = isinstance(row.get(CONSTANT), float) and row[CONSTANT] == -math.inf and not equal
            self.rows.append({} if missing else _finite(row))
        self.equal += [equal] * len(rows)

    def set_objective(self, objective: Form) -> None:
        objective = _finite(combined([(-1 if self.maximise else 1, objective)]))
        self.r = objective.get(CONSTANT, ZERO)
        terms: list[list[tuple[Any, Form]]] = [
            [(objective.get(j), {CONSTANT: fmpq(1)})] for j in range(self.n)
        ]
        left: list[Form] = []
        right: list[Form] = []
        for key, weight in objective.items():
            if key < CONSTANT:
                z, entries, trusted = self._squares[CONSTANT - key - 1]
                M = fmpq_mat(len(z), len(z), entries)
                M = (M + M.transpose()) * weight
                self._check_convex(M, trusted)
                left += map(_finite, z)
                right += [combined(zip(row, z, strict=True)) for row in M.tolist()]
        for j, form in _gram(left, right).items():
            if j == CONSTANT:
                self.r += form.get(CONSTANT, ZERO) / 2
            else:
                terms[j].append((1, form))
        self.gradient = list(map(combined, terms))

    def _check_convex(self, M: fmpq_mat, trusted: bool) -> None:
        if M.nrows() == 1 and M[0, 0] >= 0:
            return
        if trusted:
            eigenvalues = np.linalg.eigvalsh(to_array(M).astype(float))
            if eigenvalues[0] >= -_PLAINLY_NEGATIVE * eigenvalues[-1]:
                self.assumed.add("A matrix in psd_wrap is taken to be semidefinite, on your word.")
            else:
                self.doubt = "A matrix in psd_wrap is plainly not semidefinite, whatever its word."
        elif not is_psd(to_array(M.numer_denom()[0])):
            self.doubt = (
                "A matrix in quad_form is not exactly semidefinite. Rounding does that to a singular one: "
                "use sum_squares of its factor, or vouch for it with psd_wrap."
            )

    @cached_property
    def linear(self) -> bool:
        return all(form.keys() <= {CONSTANT} for form in self.gradient)

    def objective(self, x: Vector) -> fmpq:
        slopes = (value(form, x) + form.get(CONSTANT, ZERO) for form in self.gradient)
        return self.r + sum((slope * entry for slope, entry in zip(slopes, x, strict=True)), ZERO) / 2

    def upper(self, x: Vector) -> fmpq | None:
        """The objective at x, if x is feasible."""
        pairs = ((value(row, x), equal) for row, equal in zip(self.rows, self.equal, strict=True))
        return self.objective(x) if all(g == 0 if equal else g <= 0 for g, equal in pairs) else None

    def lower(self, x: Vector, y: Vector) -> fmpq | None:
        """A bound from any x and y: the least value of the Lagrangian's tangent at x, if it has one."""
        y = [m if equal else max(m, ZERO) for m, equal in zip(y, self.equal, strict=True)]
        priced = combined(zip(y, self.rows, strict=True))
        bound = self.objective(x) + value(priced, x)
        for j, form in enumerate(self.gradient):
            if residual := value(form, x) + priced.get(j, ZERO):
                if (end := self._ends[residual < 0].get(j)) is None:
                    return None
                bound += residual * (end - x[j])
        return None if self.doubt else bound

    @cached_property
    def _ends(self) -> tuple[dict[int, fmpq], dict[int, fmpq]]:
        """The lower and the upper bounds that the rows imply for the variables, one row at a time."""
        ends: tuple[dict[int, fmpq], dict[int, fmpq]] = ({}, {})
        negated = [combined([(-1, row)]) for row, equal in zip(self.rows, self.equal, strict=True) if equal]
        for row in sorted(self.rows + negated, key=len) * _PASSES:
            entries = [(j, a, ends[a < 0].get(j)) for j, a in row.items() if j != CONSTANT]
            open_ended = [entry for entry in entries if entry[2] is None]
            if len(open_ended) <= 1:
                least = sum((a * end for _, a, end in entries if end is not None), row.get(CONSTANT, ZERO))
                for j, a, end in open_ended or entries:
                    ends[a > 0].setdefault(j, (end or ZERO) - least / a)
        return ends


def _finite(form: Form) -> Form:
    if any(isinstance(entry, float) for entry in form.values()):
        raise InputError("The problem has an infinite number that is not a missing bound. Remove it.")
    return form


def _gram(left: list[Form], right: list[Form]) -> dict[int, Form]:
    """The rows of left' right."""
    keys = sorted({key for form in left for key in form})
    if (
        sum(len(a) * len(b) for a, b in zip(left, right, strict=True))
        > _DENSE_COST * len(left) * len(keys) ** 2
    ):
        rows = (matrix(left, keys).transpose() * matrix(right, keys)).tolist()
        return {j: dict(zip(keys, row, strict=True)) for j, row in zip(keys, rows, strict=True)}
    terms = defaultdict(list)
    for a, b in zip(left, right, strict=True):
        for j, entry in a.items():
            terms[j].append((entry, b))
    return {j: combined(own) for j, own in terms.items()}
