"""From scikit-learn's names and parameters for kernels to ours, without loading it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dualforms import kernels
from dualforms._core.columns import compact
from dualforms._core.inputs import is_sparse, number, squared_norms
from dualforms._core.types import Array, Matrix
from dualforms.errors import InputError
from dualforms.kernels import Kernel


def named(name: str, gamma: Any, degree: Any, coef0: Any, X: Matrix, weights: Array) -> Kernel:
    def g() -> float:
        return _gamma(gamma, X, weights)

    def borrowed(psd: bool, **options: float) -> Kernel:
        return kernels.Function(partial(_borrowed, metric=name, **options), assume_psd=psd)

    makers: dict[str, Callable[[], Kernel]] = {
        "linear": kernels.Linear,
        "poly": lambda: kernels.Polynomial(degree, g(), coef0),
        "polynomial": lambda: kernels.Polynomial(degree, g(), coef0),
        "rbf": lambda: kernels.RBF(g()),
        "sigmoid": lambda: kernels.Sigmoid(g(), coef0),
        "precomputed": kernels.Precomputed,
        "cosine": lambda: kernels.Linear().normalized(),
        "laplacian": lambda: borrowed(True, gamma=g()),
        "chi2": lambda: borrowed(True, gamma=1.0 if gamma is None else g()),
        "additive_chi2": lambda: borrowed(False),
    }
    if name not in makers:
        raise InputError(
            f"kernel is {name!r}. Pass one of {', '.join(makers)}, a kernel object or a function."
        )
    return makers[name]()


def _borrowed(A: Matrix, B: Matrix, **options: Any) -> Any:
    from sklearn.metrics.pairwise import pairwise_kernels

    return pairwise_kernels(A.copy(), B.copy(), **options)  # its chi2 refuses read-only arrays


def _gamma(gamma: Any, X: Matrix, weights: Array) -> float:
    if not (gamma is None or isinstance(gamma, str)):
        return number(gamma, "gamma", above=0)
    if gamma in (None, "auto"):
        return 1 / int(X.shape[1])
    if gamma != "scale":
        raise InputError(f"gamma is {gamma!r}. Pass 'scale', 'auto' or a number above 0.")
    with np.errstate(over="ignore", invalid="ignore"):
        variance = _variance(X, weights / weights.sum())
    if not np.isfinite(variance):
        raise InputError("The variance of X overflows, so gamma='scale' fails. Standardise the features.")
    return 1 / (int(X.shape[1]) * variance) if variance else 1.0


def _variance(X: Matrix, p: Array) -> float:
    """Of all the entries, with row i drawn with probability p_i."""
    d = X.shape[1]
    used = X[p > 0]
    if used.min() == used.max():
        return 0.0  # rounding in the mean would otherwise pass for spread
    mean = float((p @ compact(X)).sum()) / d
    if not is_sparse(X):
        return float(p @ squared_norms(X - mean) / d)
    stored = np.diff(X.indptr)
    return float(np.repeat(p, stored) @ (X.data - mean) ** 2 + p @ (d - stored) * mean**2) / int(d)
