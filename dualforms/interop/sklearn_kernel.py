"""Kernel models, scikit-learn's and ours, which keep multipliers and some of their training rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dualforms import kernels
from dualforms import problem as problems
from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Rows
from dualforms.errors import InputError
from dualforms.interop.sklearn_fits import (
    Fit,
    Fits,
    class_codes,
    in_textbook_scale,
    is_ours,
    other_data,
    own_weights,
    row_weights,
    stop_of,
    targets,
)
from dualforms.kernels import Kernel
from dualforms.kernels.base import width
from dualforms.post import pairwise

# Rows may have passed through float32, or through a transformer whose two routes round differently.
SAME_ROW = 1e-6


def svc(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """One SVM or nu-SVM for each pair of classes. C_i is C times the class and sample weights."""
    kernel, X, s = _libsvm_data(model, X, sample_weight)
    codes = class_codes(model, y, len(s), s)
    labels = model.classes_.tolist()
    support = _support(model, X, s)
    stored = np.repeat(np.arange(len(model.n_support_)), model.n_support_)
    if (empty := np.bincount(codes[codes >= 0], s[codes >= 0]) == 0).any():
        raise InputError(
            f"sample_weight is zero for all of class {labels[empty.argmax()]!r}. Drop that class."
        )
    if (wrong := codes[support] != stored).any():
        k = int(np.argmax(wrong))
        now = labels[codes[support[k]]]
        then = labels[stored[k]]
        raise other_data(model, f"row {support[k]} has the label {now!r}, and was fitted as {then!r}")
    coefficients = inputs.dense(model.dual_coef_)
    with_nu = "nu" in model.get_params()
    # LIBSVM's nu-SVC takes class weights, and does not use them.
    weights = s if with_nu else s * np.append(model.class_weight_, 0.0)[codes]
    state = partial(problems.nu_svm, nu=model.nu) if with_nu else partial(problems.svm, C=model.C)
    binary = len(labels) == 2

    def fit(part: int, i: int, j: int) -> Fit:
        # With more than two classes the earlier one of a pair is positive. With two, it is the later.
        sign = 1.0 if binary else -1.0
        b = np.zeros(len(s))
        b[support] = sign * pairwise.coefficients(coefficients, stored, i, j)
        rows = np.flatnonzero((codes == i) | (codes == j))
        problem = state(_some(kernel, X, rows), codes[rows], kernel, sample_weight=weights[rows])
        name = type(model).__name__ + ("" if binary else f", {labels[i]!r} against {labels[j]!r}")
        w0 = sign * model.intercept_[part]
        w = own_weights(model, part, sign)
        found = Fit(name, problem, problem.y * b[rows], w0, w, _unless_all(rows, X), **stop_of(model, part))
        return in_textbook_scale(found)

    pairs = enumerate(combinations(range(len(labels)), 2))
    return {None if binary else (labels[i], labels[j]): partial(fit, part, i, j) for part, (i, j) in pairs}


def svr(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    return _single(model, X, sample_weight, partial(problems.svr, y=y, C=model.C, epsilon=model.epsilon))


def nu_svr(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    return _single(model, X, sample_weight, partial(problems.nu_svr, y=y, C=model.C, nu=model.nu))


def one_class(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    return _single(model, X, sample_weight, partial(problems.one_class, nu=model.nu))


def _single(model: Any, X: Any, sample_weight: Any, state: Callable[..., problems.Problem]) -> Fits:
    kernel, X, s = _libsvm_data(model, X, sample_weight)
    alpha = np.zeros(len(s))
    alpha[_support(model, X, s)] = inputs.dense(model.dual_coef_).ravel()
    problem = state(X, kernel=kernel, sample_weight=s)
    fit = Fit(type(model).__name__, problem, alpha, model.intercept_[0], own_weights(model), **stop_of(model))
    return {None: partial(in_textbook_scale, fit)}


def kernel_ridge(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """Ridge with lam = alpha. scikit-learn's has no offset."""
    kernel = model.kernel_ if is_ours(model) else _pairwise_kernel(model)
    offset = bool(getattr(model, "fit_intercept", False))
    X = kernel.rows(X, "X")
    n = len(model.dual_coef_)
    kept = model.X_fit_.shape[0] > 0  # ours keeps no precomputed matrix
    _require_shape(model, X, model.X_fit_.shape if kept else (n, n))
    if kept and (row := _first_difference(model.X_fit_, X, np.arange(n))) is not None:
        raise other_data(model, f"row {row} of X differs from the row that it stores")
    A = np.asarray(model.dual_coef_).reshape(n, -1)
    Y = targets(model, y, n, A.shape[1])
    strengths = np.broadcast_to(model.alpha, A.shape[1])
    if not ((strengths > 0).all() or is_ours(model)):
        raise InputError("This KernelRidge has alpha=0, so it has no dual. Fit it with a positive alpha.")

    def fit(k: int) -> Fit:
        s = row_weights(sample_weight, n)
        problem = problems.ridge(
            X, Y[:, k], kernel, float(strengths[k]) or 1.0, sample_weight=s, offset=offset
        )
        w0 = np.ravel(model.intercept_)[k] if offset else None
        return Fit("KernelRidge", problem, A[:, k], w0, own_weights(model, k), unpenalised=not strengths[k])

    return {k if A.shape[1] > 1 else None: partial(fit, k) for k in range(A.shape[1])}


def kernel_logistic(model: Any, X: Any, y: Any, sample_weight: Any) -> Fits:
    """Ours alone: each class against the rest, at lam = 1 / C."""
    kernel, X, s = _libsvm_data(model, X, sample_weight)
    codes = class_codes(model, y, len(s), s)
    weights = s * np.append(model.class_weight_, 0.0)[codes]
    support = _support(model, X, s)
    labels = model.classes_.tolist()

    def fit(part: int, k: int) -> Fit:
        options: Any = {"sample_weight": weights, "offset": model.fit_intercept}
        problem = problems.logistic(X, codes == k, kernel, 1 / model.C, **options)
        b = np.zeros(len(s))
        b[support] = inputs.dense(model.dual_coef_)[part]
        name = type(model).__name__ + ("" if len(labels) == 2 else f", {labels[k]!r} against the rest")
        w0 = model.intercept_[part]
        if (w := own_weights(model, part)) is None:
            return Fit(name, problem, w0=w0, coef=b)
        return Fit(name, problem, problem.y * b, w0, w)

    if len(labels) == 2:
        return {None: partial(fit, 0, 1)}
    return {label: partial(fit, k, k) for k, label in enumerate(labels)}


def _some(kernel: Kernel, X: Rows, rows: Indices) -> Rows:
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if isinstance(kernel, kernels.Precomputed) else X[rows]


def _unless_all(rows: Indices, X: Rows) -> Indices | None:
    return None if len(rows) == X.shape[0] else rows


def _libsvm_data(model: Any, X: Any, sample_weight: Any) -> tuple[Kernel, Rows, Array]:
    if is_ours(model):
        kernel: Kernel = model.kernel_
    elif callable(model.kernel):
        kernel = kernels.Function(model.kernel)
    else:
        name = model.kernel
        gamma = float(model._gamma)
        kernel = _native(name, gamma, model.degree, model.coef0) or _borrowed(
            name, gamma=gamma, degree=model.degree, coef0=model.coef0
        )
    rows = kernel.rows(X, "X")
    if hasattr(model, "shape_fit_"):
        _require_shape(model, rows, model.shape_fit_)
    elif width(rows) != getattr(model, "n_features_in_", None):
        raise other_data(model, f"X has shape {rows.shape}, and not the columns that it was fitted to")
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
    if given.max(initial=0) >= len(s):
        raise other_data(model, f"row {given.max()} is one of its support vectors, and X has {len(s)} rows")
    kept = np.arange(len(s)) if is_ours(model) else np.flatnonzero(s > 0)
    readings = [kept[given], given] if given.max(initial=0) < len(kept) else [given]
    if not model.support_vectors_.shape[0]:  # none are kept for a precomputed kernel, or for a function
        return np.asarray(readings[0])
    differences = [_first_difference(model.support_vectors_, X, rows) for rows in readings]
    if None not in differences:
        raise other_data(model, f"row {differences[0]} of X differs from the support vector that it stores")
    return np.asarray(readings[differences.index(None)])


def _first_difference(stored: Any, X: Rows, rows: Indices) -> int | None:
    """The first of `rows` at which X is not the stored row."""
    if X.dtype == object:
        return next((int(row) for row, own in zip(rows, stored, strict=True) if X[row] != own), None)
    sizes = inputs.dense(abs(X).max(axis=0)).ravel()
    step = max(1, 2**21 // X.shape[1])
    stored = stored.tocsr() if inputs.is_sparse(stored) else np.asarray(stored)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        apart = np.abs(inputs.dense(stored[start : start + step]) - inputs.dense(X[part]))
        if (differs := (apart > SAME_ROW * sizes).any(axis=1)).any():
            return int(part[np.argmax(differs)])
    return None
