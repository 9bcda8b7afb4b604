"""Which rows a LIBSVM model's support vectors are. Its file has eight digits and no row numbers."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from dualforms._core.inputs import dense
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError

# Twice the most that eight digits can be off by.
ROUNDED = 1e-7
# Rows that print alike count as repeats if they are this close, as a part of each feature's range.
HARMLESS = 1e-6


def other_data(evidence: str) -> InputError:
    return InputError(
        f"The model was not trained on these data: {evidence}. Pass the training data, scaled as it was then."
    )


def match(vectors: Matrix, X: Matrix, stored: Indices, codes: Indices) -> list[tuple[Indices, Indices]]:
    """Groups (vectors, rows) that are all one point of one class, each in rising order.

    `vectors` and X are CSR with the same columns and no stored zeros, and `stored` and `codes` are their
    classes. A group has at least as many rows as vectors.
    """
    keys, rows, found = _keys(X, codes), defaultdict(list), defaultdict(list)
    for i, key in enumerate(keys):
        rows[key].append(i)
    for k, key in enumerate(_keys(vectors, stored)):
        found[key if key in rows else keys[_near(vectors, k, X, codes == stored[k])]].append(k)
    groups = [(np.array(members), np.array(rows[key])) for key, members in found.items()]
    for members, places in groups:
        if len(members) > len(places):
            raise other_data(f"it holds row {places[0]} {len(members)} times, and they hold it {len(places)}")
    _require_alike(X, [places for members, places in groups if len(members) < len(places)])
    return groups


def _keys(X: Matrix, codes: Indices) -> list[Any]:
    distinct, which = np.unique(X.data, return_inverse=True)
    printed = np.array([float(f"{value:.8g}") for value in distinct.tolist()])[which]
    indices, spans = X.indices.astype(np.int64), map(slice, X.indptr[:-1], X.indptr[1:])
    return [
        (c, indices[s].tobytes(), printed[s].tobytes()) for c, s in zip(codes.tolist(), spans, strict=True)
    ]


def _near(vectors: Matrix, k: int, X: Matrix, in_class: Array) -> int:
    """A row that rounds the other way, as one scaled in another order of operations can."""
    vector = vectors[[k]]
    rows = np.flatnonzero(np.diff(X.indptr) == vector.nnz)
    for place, (index, value) in enumerate(zip(vector.indices, vector.data, strict=True)):
        at = X.indptr[rows] + place
        rows = rows[(X.indices[at] == index) & np.isclose(X.data[at], value, ROUNDED, 0)]
    if not in_class[rows].any():
        fault = f"is row {rows[0]}, which has another label" if len(rows) else "is none of the rows"
        raise other_data(f"its support vector {k + 1} {fault}")
    return int(rows[in_class[rows]][0])


def _require_alike(X: Matrix, groups: list[Indices]) -> None:
    """Where there is a choice of rows, it must not matter."""
    if not groups:
        return
    others, firsts = np.concatenate(groups), np.concatenate([np.full(len(g), g[0]) for g in groups])
    apart = (X[others] - X[firsts]).tocoo()
    if not apart.nnz:
        return
    spread = (dense(X.max(axis=0)) - dense(X.min(axis=0))).ravel()
    if (far := np.abs(apart.data) > HARMLESS * spread[apart.col]).any():
        k = apart.row[np.argmax(far)]
        raise InputError(
            f"Rows {firsts[k]} and {others[k]} differ only past the eight digits that a LIBSVM model keeps, "
            "so the file cannot say which is the support vector. Centre the features, and train again."
        )
