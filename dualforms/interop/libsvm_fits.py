"""What a LIBSVM model claims: an answer to one problem for each pair of classes, or to one regression."""

from __future__ import annotations

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dualforms import kernels, losses
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError
from dualforms.interop import support
from dualforms.interop.libsvm_file import Model
from dualforms.interop.libsvm_rows import match, other_data
from dualforms.interop.sklearn_fits import Fit, Fits
from dualforms.interop.training import Classes, Settings
from dualforms.post import pairwise
from dualforms.problem import Problem, svm

OPTIONS = {"c_svc": ("C", "class_weight"), "epsilon_svr": ("C", "epsilon")}


def fits(model: Model, X: Any, y: Any, settings: Settings) -> Fits:
    if model.svm_type not in ("c_svc", "epsilon_svr"):
        raise InputError(
            f"The model is a {model.svm_type}. Only c_svc (-s 0) and epsilon_svr (-s 3) are judged."
        )
    settings.require(model.svm_type, *OPTIONS[model.svm_type])
    X = inputs.matrix(X, "X")
    if model.labels:
        return _pairs(model, X, Classes.of(model.labels, y, X.shape[0], settings.class_weight), settings)
    return {None: partial(_regression, model, X, inputs.vector(y, "y", X.shape[0]), settings)}


def _pairs(model: Model, X: Matrix, classes: Classes, settings: Settings) -> Fits:
    codes, weights, notes = classes
    labels = model.labels
    binary = len(labels) == 2
    stored = np.repeat(np.arange(len(labels)), model.n_support)
    X, groups = _located(model, X, stored, codes, settings.first_index)
    places = np.zeros(len(stored), np.intp)
    for members, rows in groups:
        places[members] = rows[: len(members)]

    def fit(rho: float, i: int, j: int) -> Fit:
        b = np.zeros(len(codes))
        b[places] = pairwise.coefficients(model.coef, stored, i, j)
        rows = np.flatnonzero((codes == i) | (codes == j))
        data = X[np.ix_(rows, rows)] if isinstance(model.kernel, kernels.Precomputed) else X[rows]
        problem = svm(
            data,
            np.array(labels)[codes[rows]],
            model.kernel,
            settings.cost,
            sample_weight=weights[codes[rows]],
        )
        # LIBSVM's positive class is the one listed first, and ours is the larger label.
        sign = 1.0 if labels[i] > labels[j] else -1.0
        name = "LIBSVM c_svc" if binary else f"LIBSVM c_svc, {labels[i]} against {labels[j]}"
        alpha = sign * problem.y * b[rows]
        return Fit(
            name, problem, alpha, -sign * rho, rows=None if binary else rows, notes=notes + _constant(model)
        )

    pairs = zip(model.rho.tolist(), combinations(range(len(labels)), 2), strict=True)
    return {None if binary else (labels[i], labels[j]): partial(fit, rho, i, j) for rho, (i, j) in pairs}


def _regression(model: Model, X: Matrix, y: Array, settings: Settings) -> Fit:
    (coef,) = model.coef
    X, groups = _located(
        model, X, np.zeros(len(coef), np.intp), np.zeros(len(y), np.intp), settings.first_index
    )
    epsilon, notes = settings.assumed("epsilon")
    notes += _constant(model)
    problem = Problem(X, y, losses.EpsilonInsensitive(epsilon), model.kernel, C=settings.C)
    return Fit(
        "LIBSVM epsilon_svr", problem, support.placed(problem, groups, coef), -model.rho[0], notes=notes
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
