"""Kernels that the user supplies, as a matrix or as a function."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Rows
from dualforms.errors import InputError
from dualforms.kernels.base import Convert, Kernel, width, writable
from dualforms.kernels.subsequence import sequences


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the n x n Gram matrix itself, and new data is m x n.

    Parameters
    ----------
    assume_psd : bool, default False
        Skip showing that the matrix is PSD, which takes a Cholesky factor and is most of the time of an SVM
        on thousands of rows. Certificates rest on that promise, and say so.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import kernels
    >>> solution = dfm.solve(dfm.svm([[2, 1], [1, 2]], ["a", "b"], kernels.Precomputed()))
    >>> solution.predict([[0.5, 1.5]]).tolist()
    ['b']
    """

    assume_psd: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "assume_psd", inputs.flag(self.assume_psd, "assume_psd"))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'assume_psd=True' if self.assume_psd else ''})"

    @property
    def psd(self) -> bool:
        return self.assume_psd

    @property
    def assumed(self) -> bool:
        return self.assume_psd

    def rows(self, X: Any, name: str) -> Rows:
        return inputs.dense(inputs.matrix(X, name))

    def matrix(self, A: Rows, B: Rows) -> Array:
        return np.array(A[:, B] if B.ndim == 1 else A)

    def anchors(self, X: Rows, rows: Indices) -> Rows:
        return rows

    def diagonal(self, X: Rows) -> Array:
        if X.shape[0] != X.shape[1]:
            raise InputError(f"X has shape {X.shape}. With Precomputed(), pass the square Gram matrix.")
        return np.diagonal(X)

    def finer(self, X: Rows, convert: Convert) -> Any:
        return convert(0.5) * (convert(X) + convert(X.T))


@dataclass(frozen=True)
class Function(Kernel):
    """A kernel from a function of your own.

    Parameters
    ----------
    function : callable
        function(A, B) gives the matrix or, if `pairwise`, function(x, z) gives one number.
    pairwise : bool or None, default False
        Whether it takes single rows. With None, as for a bare function, a trial on a few rows tells.
    assume_psd : bool, default False
        Skip examining the Gram matrix, which then need not fit in memory. Certificates rest on that promise,
        and say so.

    Examples
    --------
    >>> from dualforms import kernels
    >>> kernels.Function(lambda x, z: min(x[0], z[0]), pairwise=True)([[1], [3]]).tolist()
    [[1.0, 1.0], [1.0, 3.0]]
    """

    function: Callable[[Any, Any], Any]
    pairwise: bool | None = False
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
        return sequences(X, name) if _holds_text(X) else inputs.matrix(X, name)

    def matrix(self, A: Rows, B: Rows) -> Array:
        if not A.shape[0] or not B.shape[0]:
            return np.zeros((A.shape[0], B.shape[0]))
        if self.pairwise is None:
            return _settled(self, B).matrix(A, B)
        if self.pairwise:
            right = each_row(B)
            K = returned([[self.function(copy(x), copy(z)) for z in right] for x in each_row(A)], "kernel")
            K = K.reshape(K.shape[:2]) if K.size == A.shape[0] * B.shape[0] else K
        else:
            K = returned(self.function(*writable(A, B)), "kernel")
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
    wrapped = Function(kernel, pairwise=None)
    return wrapped if X is None else _settled(wrapped, wrapped.rows(X, "X"))


def _settled(kernel: Function, rows: Rows) -> Function:
    """The kernel with `pairwise` set to whichever way of calling it works."""
    # Counts unlike each other and the width, so that a function of single rows cannot pass by broadcasting.
    counts = (4, 5) if width(rows) in (2, 3) else (2, 3)
    A, B = (rows[np.arange(k) % rows.shape[0]] for k in counts)
    errors = []
    for pairwise in (False, True):
        tried = replace(kernel, pairwise=pairwise)
        try:
            with np.errstate(all="ignore"):
                tried.matrix(A, B)
        except Exception as error:
            errors.append(error)
        else:
            return tried
    raise InputError(
        f"kernel fails on the first rows of X, as matrices ({errors[0]!r}) and as single rows "
        f"({errors[1]!r}). Make kernel(A, B) return the matrix, or kernel(x, z) a number."
    ) from errors[0]


def returned(values: Any, name: str) -> Array:
    """What a user's function gave, as a private array of floats."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        array = inputs.dense(values)
        if array.dtype.kind in "biuf" or (array.dtype == object and None not in array):
            return np.array(array, dtype=float, order="C")
    raise InputError(f"{name} returned {repr(values)[:60]}. Make it return real numbers.")


def each_row(X: Rows) -> list[Any]:
    return list(inputs.dense(X))


def _holds_text(X: Any) -> bool:
    if inputs.is_sparse(X) or hasattr(X, "columns") or not np.iterable(X) or isinstance(X, Iterator):
        return False
    first = next((x for x in X if not isinstance(x, list | tuple) or len(x)), "")
    return isinstance(first, str) or (
        isinstance(first, list | tuple) and any(isinstance(t, str) for t in first)
    )
