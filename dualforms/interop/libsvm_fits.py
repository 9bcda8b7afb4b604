"""What a LIBSVM model claims: an answer to one problem for each pair of classes, or to a single one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dualforms import kernels
from dualforms import problem as problems
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError
from dualforms.interop import support
from dualforms.interop.libsvm_file import Model
from dualforms.interop.libsvm_rows import match, other_data
from dualforms.interop.sklearn_fits import Fit, Fits, in_textbook_scale
from dualforms.interop.training import Classes, Settings
from dualforms.post import pairwise
from dualforms.problem import Problem

TOLERANCE = 1e-3  # svm-train's default -e


def fits(model: Model, X: Any, y: Any, settings: Settings) -> Fits:
    options, notes = settings.options(model.method)
    state = partial(getattr(problems, model.method), kernel=model.kernel, **options)
    notes += _constant(model)
    X = inputs.matrix(X, "X")
    if model.svm_type != "one_class" and y is None:
        raise InputError(f"y is missing, and a {model.svm_type} model was trained on one. Pass it.")
    if model.labels:
        classes = Classes.of(model.labels, y, X.shape[0], settings.class_weight)
        return _pairs(model, X, classes._replace(notes=classes.notes + notes), state, settings.first_index)
    if model.svm_type != "one_class":
        state = partial(state, y=inputs.vector(y, "y", X.shape[0]))
    return {None: partial(_single, model, X, state, settings.first_index, notes)}


def _pairs(
    model: Model, X: Matrix, classes: Classes, state: Callable[..., Problem], first_index: int
) -> Fits:
    codes, weights, notes = classes
    labels = model.labels
    binary = len(labels) == 2
    stored = np.repeat(np.arange(len(labels)), model.n_support)
    X, groups = _located(model, X, stored, codes, first_index)
    places = np.zeros(len(stored), np.intp)
    for members, rows in groups:
        places[members] = rows[: len(members)]

    def fit(rho: float, i: int, j: int) -> Fit:
        b = np.zeros(len(codes))
        b[places] = pairwise.coefficients(model.coef, stored, i, j)
        rows = np.flatnonzero((codes == i) | (codes == j))
        data = X[np.ix_(rows, rows)] if isinstance(model.kernel, kernels.Precomputed) else X[rows]
        problem = state(data, np.array(labels)[codes[rows]], sample_weight=weights[codes[rows]])
        # LIBSVM's positive class is the one listed first, and ours is the larger label.
        sign = 1.0 if labels[i] > labels[j] else -1.0
        name = f"LIBSVM {model.svm_type}" + ("" if binary else f", {labels[i]} against {labels[j]}")
        alpha = sign * problem.y * b[rows]
        found = Fit(
            name, problem, alpha, -sign * rho, rows=None if binary else rows, notes=notes, tol=TOLERANCE
        )
        return in_textbook_scale(found)

    pairs = zip(model.rho.tolist(), combinations(range(len(labels)), 2), strict=True)
    return {None if binary else (labels[i], labels[j]): partial(fit, rho, i, j) for rho, (i, j) in pairs}


def _single(
    model: Model, X: Matrix, state: Callable[..., Problem], first_index: int, notes: tuple[str, ...]
) -> Fit:
    (coef,) = model.coef
    X, groups = _located(model, X, np.zeros(len(coef), np.intp), np.zeros(X.shape[0], np.intp), first_index)
    problem = state(X)
    alpha = support.placed(problem, groups, coef)
    return in_textbook_scale(
        Fit(f"LIBSVM {model.svm_type}", problem, alpha, -model.rho[0], notes=notes, tol=TOLERANCE)
    )


def _constant(model: Model) -> tuple[str, ...]:
    note = "The kernel has degree 0, so it is 1 everywhere, and the model does not depend on the features."
    return (note,) if model.is_constant else ()


def _located(
    model: Model, X: Matrix, stored: Indices, codes: Indices, first_index: int
) -> tuple[Matrix, list[tuple[Indices, Indices]]]:
    """X as the kernel takes it, and the groups of `match`."""
    from scipy.sparse import csr_array

    if isinstance(model.kernel, kernels.Precomputed):
        X, serials = _precomputed(inputs.dense(X))
        rows = csr_array(serials[:, None])
        first_index = 0
    else:
        rows = csr_array(X)
    V = model.vectors.copy()
    V.eliminate_zeros()
    columns = V.indices - first_index
    if (outside := (columns < 0) | (columns >= rows.shape[1])).any():
        span = f"{first_index} to {rows.shape[1] - 1 + first_index}"
        raise other_data(f"it has the feature {V.indices[np.argmax(outside)]}, and theirs run from {span}")
    groups = match(csr_array((V.data, columns, V.indptr), (V.shape[0], rows.shape[1])), rows, stored, codes)
    return np.ones((len(codes), 1)) if model.is_constant else X, groups


def _precomputed(K: Array) -> tuple[Array, Array]:
    """The Gram matrix, and each row's serial number, which LIBSVM's files put in a first column."""
    n = len(K)
    if K.shape[1] == n:
        return K, np.arange(1.0, n + 1)
    if K.shape[1] <= n or not np.isin(K[:, 0], np.arange(1, K.shape[1])).all():
        raise other_data(
            f"its kernel is precomputed, and their shape is {K.shape}, not that of a Gram matrix"
        )
    return K[:, K[:, 0].astype(np.intp)], K[:, 0]
