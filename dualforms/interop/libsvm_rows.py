"""Which rows a model's support vectors are. LIBSVM's file has rounded features and no row numbers."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError

Groups = list[tuple[Indices, Indices]]

# LIBSVM writes eight digits. Its ports, and svm-scale, write six.
DIGITS = {8: "eight", 6: "six"}
# These tell any two floats apart.
ALL_DIGITS = 17
# Rows that print alike count as repeats if they are this close, as a part of each feature's range.
HARMLESS = 1e-6
# A vector within this of a row, as a part of each feature's size, is likely to be that row with fewer digits.
SIMILAR = 1e-2
# Vectors written with this many decimals can be further than that from their rows.
FEW_DECIMALS = (1, 2, 3)


def other_data(evidence: str) -> InputError:
    return InputError(
        f"The model was not trained on these data: {evidence}. Pass the training data, scaled as it was then."
    )


def match(vectors: Matrix, X: Matrix, stored: Indices, codes: Indices, exact: bool = False) -> Groups:
    """Groups (vectors, rows) that are all one point of one class, each in rising order.

    `vectors` and X are CSR with the same columns, and `stored` and `codes` are their
    classes. A group has at least as many rows as vectors. `exact` says that the vectors may be copies that
    were never rounded, which then tell apart even rows that print alike.
    """
    points = _Points(vectors, X, stored, codes)
    if exact and points.are_copies():
        return points.groups(ALL_DIGITS)
    try:
        return points.groups(8)
    except _TooFewDigitsError:
        raise
    except InputError:
        return points.groups(6)


class _TooFewDigitsError(InputError):
    """The file leaves a choice between rows that differ."""


class _Points:
    """The vectors and the rows, on the columns that either uses."""

    def __init__(self, vectors: Matrix, X: Matrix, stored: Indices, codes: Indices) -> None:
        from scipy.sparse import csr_array

        used = np.union1d(vectors.indices, X.indices)
        self.vectors, self.X = (
            csr_array(
                (A.data, np.searchsorted(used, A.indices), A.indptr), (A.shape[0], len(used) + 1), copy=True
            )
            for A in (vectors, X)
        )
        for matrix in (self.vectors, self.X):
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        self.stored = stored
        self.codes = codes

    def are_copies(self) -> bool:
        rows = set(_keys(self.X, self.codes, ALL_DIGITS))
        return rows.issuperset(_keys(self.vectors, self.stored, ALL_DIGITS))

    def groups(self, digits: int) -> Groups:
        keys = _keys(self.X, self.codes, digits)
        rows = defaultdict(list)
        for i, key in enumerate(keys):
            rows[key].append(i)
        found = defaultdict(list)
        for k, key in enumerate(_keys(self.vectors, self.stored, digits)):
            found[key if key in rows else keys[self._nearest(k, digits)]].append(k)
        groups = [(np.array(members), np.array(rows[key])) for key, members in found.items()]
        for members, places in groups:
            if len(members) > len(places):
                self._refuse_surplus(members, places, digits)
        self._require_alike([places for members, places in groups if len(members) < len(places)], digits)
        return groups

    @cached_property
    def _sizes(self) -> Array:
        """The largest size of each feature, which is the unit of distance."""
        sizes: Array = np.zeros(self.X.shape[1])
        for A in (self.X, self.vectors):
            np.maximum.at(sizes, A.indices, np.abs(A.data))
        return np.maximum(sizes, np.finfo(float).tiny)

    @cached_property
    def _shadows(self) -> tuple[Array, Array]:
        """The vectors and the rows on one line. Points that are near stay near, and few others do."""
        direction = np.cos(np.arange(len(self._sizes))) / self._sizes
        return self.vectors @ direction, self.X @ direction

    def _within(self, k: int, reach: float) -> tuple[Indices, Array]:
        """The rows that differ from vector k by at most `reach` in each feature, and by how much."""
        of_vectors, of_rows = self._shadows
        terms = np.diff(self.X.indptr) + self.vectors.indptr[k + 1] - self.vectors.indptr[k]
        rows = np.flatnonzero(np.abs(of_rows - of_vectors[k]) <= reach * terms)
        apart = (self.X[rows] - self.vectors[np.full(len(rows), k)]).tocoo()
        distances = np.zeros(len(rows))
        np.maximum.at(distances, apart.row, np.abs(apart.data) / self._sizes[apart.col])
        return rows[distances <= reach], distances[distances <= reach]

    def _nearest(self, k: int, digits: int) -> int:
        """A row that rounds another way: to fixed decimals, through float32, or in the data file itself."""
        rows, distances = self._within(k, 10.0 ** (1 - digits))
        in_class = self.codes[rows] == self.stored[k]
        if in_class.any():
            return int(rows[in_class][distances[in_class].argmin()])
        if len(rows):
            raise other_data(f"its support vector {k + 1} is row {rows[0]}, which has another label")
        rows, distances = self._within(k, SIMILAR)
        if not len(rows):
            self._refuse_few_decimals(k)
            raise other_data(f"its support vector {k + 1} is none of the rows")
        raise InputError(
            f"Support vector {k + 1} is none of the rows, but agrees with row {rows[distances.argmin()]} to "
            f"about {math.ceil(-math.log10(distances.min()))} digits, and six are needed. Save the model and "
            "the data with more digits, and check that the data are scaled as in training."
        )

    def _refuse_few_decimals(self, k: int) -> None:
        """Raise if the vectors are written with few decimals, and a row rounds to this one."""
        values = self.vectors.data
        decimals = next((d for d in FEW_DECIMALS if np.array_equal(values.round(d), values)), None)
        if decimals is None:
            return
        apart = abs(self.X - self.vectors[np.full(self.X.shape[0], k)]).max(axis=1).toarray().ravel()
        if len(rows := np.flatnonzero((apart <= 10.0**-decimals / 2) & (self.codes == self.stored[k]))):
            raise InputError(
                f"Support vector {k + 1} is none of the rows, but could be row {rows[0]} rounded to "
                f"{10.0**-decimals:g}, and six digits are needed. Save the model with more digits."
            )

    def _refuse_surplus(self, members: Indices, places: Indices, digits: int) -> None:
        rows, _ = self._within(members[0], 10.0 ** (1 - digits))
        others = np.setdiff1d(rows[self.codes[rows] == self.stored[members[0]]], places)
        if len(others) and digits in DIGITS:
            raise _too_few_digits(places[0], others[0], digits)
        raise other_data(f"it holds row {places[0]} {len(members)} times, and they hold it {len(places)}")

    def _require_alike(self, groups: list[Indices], digits: int) -> None:
        """Where there is a choice of rows, it must not matter."""
        if not groups:
            return
        others = np.concatenate(groups)
        firsts = np.concatenate([np.full(len(group), group[0]) for group in groups])
        apart = (self.X[others] - self.X[firsts]).tocoo()
        if not apart.nnz:
            return
        spread = (self.X.max(axis=0) - self.X.min(axis=0)).toarray().ravel()
        if (far := np.abs(apart.data) > HARMLESS * spread[apart.col]).any():
            k = apart.row[np.argmax(far)]
            raise _too_few_digits(firsts[k], others[k], digits)


def _too_few_digits(one: int, other: int, digits: int) -> InputError:
    return _TooFewDigitsError(
        f"Rows {one} and {other} differ only past the {DIGITS[digits]} digits that the model keeps, "
        "so it cannot say which is the support vector. Centre the features, and train again."
    )


def _keys(X: Matrix, codes: Indices, digits: int) -> list[Any]:
    printed = X.data
    if digits < ALL_DIGITS:
        distinct, which = np.unique(X.data, return_inverse=True)
        printed = np.array([float(f"{value:.{digits}g}") for value in distinct.tolist()])[which]
    indices = X.indices.astype(np.int64)
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return [
        (c, indices[s].tobytes(), printed[s].tobytes()) for c, s in zip(codes.tolist(), spans, strict=True)
    ]
