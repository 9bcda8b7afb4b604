"""What a LIBSVM model claims: an answer to one problem for each pair of classes, or to one regression."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dualforms import kernels, losses
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError
from dualforms.interop.libsvm_file import MAX_INDEX, Model
from dualforms.interop.libsvm_rows import match, other_data
from dualforms.interop.sklearn_fits import Fit, Fits
from dualforms.post import pairwise
from dualforms.problem import Problem, svm

EPSILON = 0.1  # svm-train's default


def fits(
    model: Model,
    X: Any,
    y: Any,
    C: float,
    epsilon: float | None,
    class_weight: Mapping[Any, float] | None,
    first_index: int,
) -> Fits:
    """Column j of X is the file's feature j + `first_index`."""
    if model.svm_type not in ("c_svc", "epsilon_svr"):
        raise InputError(
            f"The model is a {model.svm_type}. Only c_svc (-s 0) and epsilon_svr (-s 3) are judged."
        )
    if first_index not in (0, 1):
        raise InputError(
            f"first_index is {first_index!r}. Pass 1, or 0 if the features were numbered from 0."
        )
    X = inputs.matrix(X, "X")
    if model.labels:
        if epsilon is not None:
            raise InputError("epsilon does not apply to a classifier. Leave it out.")
        whole = _whole_labels(y, X.shape[0])
        codes = _codes(model, y, whole)
        weights = _weights(model, class_weight, whole)
        return _pairs(model, X, codes, C, weights, first_index, _truncation(whole))
    if class_weight:
        raise InputError("class_weight does not apply to a regression. Leave it out.")
    return {None: partial(_regression, model, X, inputs.vector(y, "y", X.shape[0]), C, epsilon, first_index)}


def _pairs(
    model: Model,
    X: Matrix,
    codes: Indices,
    C: float,
    weights: Array,
    first_index: int,
    notes: tuple[str, ...],
) -> Fits:
    labels = model.labels
    binary = len(labels) == 2
    stored = np.repeat(np.arange(len(labels)), model.n_support)
    X, groups = _located(model, X, stored, codes, first_index)
    support = np.zeros(len(stored), np.intp)
    for members, rows in groups:
        support[members] = rows[: len(members)]

    def fit(rho: float, i: int, j: int) -> Fit:
        b = np.zeros(len(codes))
        b[support] = pairwise.coefficients(model.coef, stored, i, j)
        rows = np.flatnonzero((codes == i) | (codes == j))
        data = X[np.ix_(rows, rows)] if isinstance(model.kernel, kernels.Precomputed) else X[rows]
        problem = svm(
            data, np.array(labels)[codes[rows]], model.kernel, C, sample_weight=weights[codes[rows]]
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


def _regression(model: Model, X: Matrix, y: Array, C: float, epsilon: float | None, first_index: int) -> Fit:
    (coef,) = model.coef
    alpha = np.zeros(len(y))
    X, groups = _located(model, X, np.zeros(len(coef), np.intp), np.zeros(len(y), np.intp), first_index)
    for members, rows in groups:
        # Repeated rows share f, so at the optimum the larger target has the larger coefficient.
        padded = np.append(coef[members], np.zeros(len(rows) - len(members)))
        alpha[rows[np.argsort(y[rows], kind="stable")]] = np.sort(padded)
    notes = _constant(model)
    if epsilon is None:
        epsilon = EPSILON
        notes += (f"The file does not hold epsilon, so LIBSVM's default of {EPSILON} is assumed.",)
    problem = Problem(X, y, losses.EpsilonInsensitive(epsilon), model.kernel, C=C)
    return Fit("LIBSVM epsilon_svr", problem, alpha, -model.rho[0], notes=notes)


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
        rows = csr_array(X, copy=True)
    V = model.vectors.copy()
    for matrix in (rows, V):
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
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


def _whole_labels(y: Any, n: int) -> dict[Any, int]:
    """What LIBSVM makes of each label: it reads a number, and truncates it to a C int."""
    whole = {}
    for label in dict.fromkeys(inputs.flat(np.asarray(y), "y", n).tolist()):
        try:
            whole[label] = int(float(label))
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"The data have the label {label!r}, and LIBSVM's labels are numbers. Pass those of training."
            ) from None
        if abs(whole[label]) > MAX_INDEX:
            raise InputError(
                f"LIBSVM cannot hold the label {label!r} in its 32 bits. Number the classes, and train again."
            )
    return whole


def _truncation(whole: dict[Any, int]) -> tuple[str, ...]:
    """A note if labels were cut. Where that made two into one, the model answers another question."""
    first: dict[int, Any] = {}
    for label, value in whole.items():
        if first.setdefault(value, label) != label:
            raise InputError(
                f"LIBSVM truncates labels to whole numbers, so it trained on {first[value]!r} and {label!r} "
                f"as one class, {value}. Number the classes, and train again."
            )
    cut = [f"{label} to {value}" for label, value in whole.items() if float(label) != value]
    return (f"LIBSVM truncated the labels: {', '.join(cut[:8])}.",) if cut else ()


def _codes(model: Model, y: Any, whole: dict[Any, int]) -> Indices:
    labels = np.ravel(y).tolist()
    known = {label: k for k, label in enumerate(model.labels)}
    codes = np.array([known.get(whole[label], -1) for label in labels], dtype=np.intp)
    if (codes < 0).any():
        row = int(np.argmin(codes))
        raise other_data(f"row {row} has the label {labels[row]!r}, and the model has {sorted(known)}")
    if absent := set(known.values()) - set(codes.tolist()):
        raise other_data(f"no row has its label {model.labels[min(absent)]}")
    return codes


def _weights(model: Model, given: Mapping[Any, float] | None, whole: dict[Any, int]) -> Array:
    given = {} if given is None else given
    if isinstance(given, Mapping):
        given = {whole.get(label, label): weight for label, weight in given.items()}
    if not isinstance(given, Mapping) or set(given) - set(model.labels):
        raise InputError(
            f"class_weight is {given!r}. Pass a dict whose keys are among {sorted(model.labels)}."
        )
    return np.array([inputs.number(given.get(k, 1.0), f"class_weight[{k}]", above=0) for k in model.labels])
