"""Kernels that the user supplies, as a matrix or as a function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms import _inputs
from dualforms._types import Array, Indices, Rows
from dualforms.errors import InputError
from dualforms.kernels.base import Convert, Kernel
from dualforms.kernels.subsequence import sequences


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the n x n Gram matrix itself, and new data is m x n."""

    def rows(self, X: Any, name: str) -> Rows:
        return _inputs.dense(_inputs.matrix(X, name))

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.array(A[:, B] if B.ndim == 1 else A)

    def anchors(self, X: Rows, rows: Indices) -> Rows:
        return rows

    def diagonal(self, X: Rows) -> Array:
        if X.shape[0] != X.shape[1]:
            raise InputError(f"X has shape {X.shape}. With Precomputed(), pass the square Gram matrix.")
        return np.diagonal(X)

    def finer(self, X: Rows, convert: Convert) -> Array:
        K = convert(X)
        return np.asarray((K + K.T) / 2)


@dataclass(frozen=True)
class Function(Kernel):
    """A user's function: function(A, B) gives the matrix or, if `pairwise`, function(x, z) one number.

    `assume_psd=True` skips examining the Gram matrix, which then need not fit in memory. Certificates
    rest on that promise, and say so.
    """

    function: Callable[[Any, Any], Any]
    pairwise: bool = False
    assume_psd: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"function is {self.function!r}. Pass a callable.")

    @property
    def psd(self) -> bool:
        return self.assume_psd

    @property
    def assumed(self) -> bool:
        return self.assume_psd

    def rows(self, X: Any, name: str) -> Rows:
        return sequences(X, name) if _holds_text(X) else _inputs.matrix(X, name)

    def matrix(self, A: Rows, B: Rows) -> Array:
        if self.pairwise:
            right = each_row(B)
            K = np.array([[self.function(x, z) for z in right] for x in each_row(A)], dtype=float)
        else:
            K = np.array(_inputs.dense(self.function(A, B)), dtype=float)
        if K.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"kernel returned shape {K.shape} for {A.shape[0]} and {B.shape[0]} rows. Return one value "
                "per pair of rows or, for a function of two single rows, use Function(f, pairwise=True)."
            )
        return K

    def formula(self) -> str:
        return f"{getattr(self.function, '__name__', 'function')}(x, z)"


def as_kernel(kernel: Any, X: Any = None) -> Kernel:
    """A Kernel as it is, and any other callable wrapped. Given X, find whether it takes single rows."""
    if isinstance(kernel, Kernel):
        return kernel
    if not callable(kernel) or isinstance(kernel, type):
        raise InputError(
            f"kernel is {kernel!r}. Pass a kernel object such as kernels.RBF(gamma=0.5), or a function."
        )
    whole = Function(kernel)
    return whole if X is None or _takes_matrices(whole, X) else Function(kernel, pairwise=True)


def _takes_matrices(whole: Function, X: Any) -> bool:
    rows = whole.rows(X, "X")
    # Unequal counts, so that an elementwise function cannot pass by broadcasting.
    A, B = (rows[np.arange(k) % rows.shape[0]] for k in (2, 3))
    try:
        whole.matrix(A, B)
    except Exception as error:
        try:
            Function(whole.function, pairwise=True).matrix(A, B)
        except Exception:
            raise InputError(
                f"kernel fails on the first rows of X, as matrices and as single rows: {error!r}. "
                "Make kernel(A, B) return the matrix, or kernel(x, z) a number."
            ) from error
        return False
    return True


def each_row(X: Rows) -> list[Any]:
    return list(_inputs.dense(X))


def _holds_text(X: Any) -> bool:
    if _inputs.is_sparse(X) or hasattr(X, "columns") or not np.iterable(X):
        return False
    first = next(iter(X), None)
    return isinstance(first, str) or (
        isinstance(first, list | tuple) and any(isinstance(t, str) for t in first)
    )
