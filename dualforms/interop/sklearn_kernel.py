"""scikit-learn's kernel models, which keep multipliers and some of their training rows."""

from __future__ import annotations

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dualforms import kernels, losses
from dualforms import problem as problems
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Rows
from dualforms.errors import InputError
from dualforms.interop.sklearn_fits import (
    Fit,
    Fits,
    class_codes,
    other_data,
    reached_limit,
    row_weights,
    targets,
)
from dualforms.kernels import Kernel
from dualforms.post import pairwise

# Rows may have passed through float32, or through a transformer whose two routes round differently.
SAME_ROW = 1e-6


def svc(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """One soft-margin SVM for each pair of classes, with C_i = C times the class and sample weights."""
    kernel, X, s = _libsvm_data(model, X, sample_weight)
    codes = class_codes(model, y, len(s))
    labels = model.classes_.tolist()
    support = _support(model, X, s)
    stored = np.repeat(np.arange(len(model.n_support_)), model.n_support_)
    if (empty := np.bincount(codes, s) == 0).any():
        raise InputError(
            f"sample_weight is zero for all of class {labels[empty.argmax()]!r}. Drop that class."
        )
    if (wrong := codes[support] != stored).any():
        k = int(np.argmax(wrong))
        now = labels[codes[support[k]]]
        then = labels[stored[k]]
        raise other_data(model, f"row {support[k]} has the label {now!r}, and was fitted as {then!r}")
    coefficients = inputs.dense(model.dual_coef_)
    weights = s * model.class_weight_[codes]
    binary = len(labels) == 2

    def fit(part: int, i: int, j: int) -> Fit:
        # With more than two classes the earlier one of a pair is positive. With two, it is the later.
        sign = 1.0 if binary else -1.0
        b = np.zeros(len(s))
        b[support] = sign * pairwise.coefficients(coefficients, stored, i, j)
        rows = np.flatnonzero((codes == i) | (codes == j))
        data = X if binary else X[np.ix_(rows, rows)] if model.kernel == "precomputed" else X[rows]
        problem = problems.svm(data, codes[rows], kernel, model.C, sample_weight=weights[rows])
        name = "SVC" if binary else f"SVC, {labels[i]!r} against {labels[j]!r}"
        w0 = sign * model.intercept_[part]
        limit = reached_limit(model, part)
        return Fit(name, problem, problem.y * b[rows], w0, rows=None if binary else rows, limit=limit)

    pairs = enumerate(combinations(range(len(labels)), 2))
    return {None if binary else (labels[i], labels[j]): partial(fit, part, i, j) for part, (i, j) in pairs}


def svr(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    kernel, X, s = _libsvm_data(model, X, sample_weight)
    alpha = np.zeros(len(s))
    alpha[_support(model, X, s)] = inputs.dense(model.dual_coef_).ravel()
    loss = losses.EpsilonInsensitive(model.epsilon)
    problem = problems.Problem(X, y, loss, kernel, C=model.C, sample_weight=s)
    return {None: partial(Fit, "SVR", problem, alpha, model.intercept_[0], limit=reached_limit(model))}


def kernel_ridge(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """Ridge with lam = alpha and no offset."""
    kernel = _pairwise_kernel(model)
    X = kernel.rows(X, "X")
    n = len(model.dual_coef_)
    _require_shape(model, X, model.X_fit_.shape)
    if (row := _first_difference(model.X_fit_, X, np.arange(n))) is not None:
        raise other_data(model, f"row {row} of X differs from the row that it stores")
    A = model.dual_coef_.reshape(n, -1)
    Y = targets(model, y, n, A.shape[1])
    strengths = np.broadcast_to(model.alpha, A.shape[1])
    if not (strengths > 0).all():
        raise InputError("This KernelRidge has alpha=0, so it has no dual. Fit it with a positive alpha.")

    def fit(k: int) -> Fit:
        s = row_weights(sample_weight, n)
        problem = problems.ridge(X, Y[:, k], kernel, float(strengths[k]), sample_weight=s, offset=False)
        return Fit("KernelRidge", problem, A[:, k])

    return {k if A.shape[1] > 1 else None: partial(fit, k) for k in range(A.shape[1])}


def _libsvm_data(model: Any, X: Any, sample_weight: Any) -> tuple[Kernel, Rows, Array]:
    if callable(model.kernel):
        kernel: Kernel = kernels.Function(model.kernel)
    else:
        name = model.kernel
        gamma = float(model._gamma)
        kernel = _native(name, gamma, model.degree, model.coef0) or _borrowed(
            name, gamma=gamma, degree=model.degree, coef0=model.coef0
        )
    rows = kernel.rows(X, "X")
    _require_shape(model, rows, model.shape_fit_)
    return kernel, rows, row_weights(sample_weight, rows.shape[0])


def _pairwise_kernel(model: Any) -> Kernel:
    if callable(model.kernel):
        return _borrowed(model.kernel, **(model.kernel_params or {}))
    default = 1.0 if model.kernel == "chi2" else 1 / model.n_features_in_
    gamma = default if model.gamma is None else model.gamma
    return _native(model.kernel, gamma, model.degree, model.coef0) or _borrowed(
        model.kernel, gamma=gamma, degree=model.degree, coef0=model.coef0
    )


def _native(name: str, gamma: float, degree: float, coef0: float) -> Kernel | None:
    if name in ("linear", "precomputed"):
        return kernels.Linear() if name == "linear" else kernels.Precomputed()
    if name in ("poly", "polynomial") and gamma > 0 and degree >= 1 and degree == int(degree):
        return kernels.Polynomial(int(degree), gamma, coef0)
    if name in ("rbf", "sigmoid") and gamma > 0:
        return kernels.RBF(gamma) if name == "rbf" else kernels.Sigmoid(gamma, coef0)
    return None


def _borrowed(metric: Any, **options: Any) -> Kernel:
    """A kernel that scikit-learn evaluates for us."""
    from sklearn.metrics.pairwise import pairwise_kernels

    def function(A: Rows, B: Rows) -> Any:
        if metric == "poly" and options["degree"] == 0:  # LIBSVM takes this, and pairwise_kernels does not
            return np.ones((A.shape[0], B.shape[0]))
        return pairwise_kernels(A, B, metric=metric, filter_params=True, **options)

    function.__name__ = getattr(metric, "__name__", str(metric))
    return kernels.Function(function)


def _require_shape(model: Any, X: Rows, shape: tuple[int, ...]) -> None:
    if X.shape[: len(shape)] != shape:
        raise other_data(model, f"X has shape {X.shape}, and it was fitted to {shape}")


def _support(model: Any, X: Rows, s: Array) -> Indices:
    """The rows of the support vectors. LIBSVM drops rows of weight zero, and numbers those that are left."""
    given = model.support_.astype(np.intp)
    kept = np.flatnonzero(s > 0)
    readings = [kept[given], given] if given.max(initial=0) < len(kept) else [given]
    if callable(model.kernel) or model.kernel == "precomputed":
        return np.asarray(readings[0])
    differences = [_first_difference(model.support_vectors_, X, rows) for rows in readings]
    if None not in differences:
        raise other_data(model, f"row {differences[0]} of X differs from the support vector that it stores")
    return np.asarray(readings[differences.index(None)])


def _first_difference(stored: Any, X: Rows, rows: Indices) -> int | None:
    """The first of `rows` at which X is not the stored row."""
    sizes = inputs.dense(abs(X).max(axis=0)).ravel()
    step = max(1, 2**21 // X.shape[1])
    stored = stored.tocsr() if inputs.is_sparse(stored) else np.asarray(stored)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        apart = np.abs(inputs.dense(stored[start : start + step]) - inputs.dense(X[part]))
        if (differs := (apart > SAME_ROW * sizes).any(axis=1)).any():
            return int(part[np.argmax(differs)])
    return None
