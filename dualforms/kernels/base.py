"""What a kernel is: one method, `matrix`, and optional knowledge that makes it faster or more exact."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.description import (
    Description,
    Math,
)
from dualforms._core.displayable import Displayable, display
from dualforms._core.types import Array, Indices, Matrix, Rows
from dualforms.errors import InputError

# Converts floats to a finer kind of number: Double or Fraction.
Convert = Callable[[Any], Any]
# (v, i, j) -> K[i, j] @ v
Product = Callable[[Array, Indices, Indices], Array]
BLOCK_ENTRIES = 2**21


class Kernel(Displayable, ABC):
    """The base class of kernels. Subclass it and write `matrix`.

    Combine kernels with `+`, `*`, `**` and positive constants.

    Examples
    --------
    >>> import numpy as np
    >>> from dualforms import kernels
    >>> class Minimum(kernels.Kernel):
    ...     def matrix(self, A, B):
    ...         return np.minimum(A, B.T)
    >>> (2 * Minimum())([[1], [3]]).tolist()
    [[2.0, 2.0], [2.0, 6.0]]
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel reaches __rmul__

    @abstractmethod
    def matrix(self, A: Rows, B: Rows) -> Array:
        """K(a, b) for every pair of rows. A subclass writes this, and users call the kernel itself.

        Parameters
        ----------
        A : ndarray or sparse matrix
            m rows, already checked by `rows`.
        B : ndarray or sparse matrix
            n rows, checked likewise.

        Returns
        -------
        ndarray of shape (m, n)
            The kernel's values.

        Examples
        --------
        >>> import numpy as np
        >>> from dualforms import kernels
        >>> kernels.Linear().matrix(np.array([[1.0, 2.0]]), np.eye(2)).tolist()
        [[1.0, 2.0]]
        """

    @property
    def psd(self) -> bool:
        """Whether every Gram matrix is PSD by construction. If not, each one is examined."""
        return False

    def rows(self, X: Any, name: str) -> Rows:
        """A checked private copy of the caller's data. Override it for rows that are not numbers.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        name : str
            What an error calls the data.

        Returns
        -------
        ndarray or sparse matrix
            The rows as `matrix` takes them.

        Examples
        --------
        >>> from dualforms import kernels
        >>> kernels.Linear().rows([[1, 2]], "X").tolist()
        [[1.0, 2.0]]
        """
        return inputs.matrix(X, name)

    def __call__(self, A: Any, B: Any = None) -> Array:
        """K(a, b) for every row a of A and b of B.

        Parameters
        ----------
        A : array-like, sparse matrix or list of sequences
            m rows.
        B : array-like, sparse matrix or list of sequences, optional
            n rows. By default, A again.

        Returns
        -------
        ndarray of shape (m, n)
            The kernel's values.

        Examples
        --------
        >>> from dualforms import kernels
        >>> kernels.Linear()([[1], [2]]).tolist()
        [[1.0, 2.0], [2.0, 4.0]]
        """
        left = self.rows(A, "A")
        right = left if B is None else self.rows(B, "B")
        require_width(left, width(right), "A")
        return self.pairs(left, right).block()

    def diagonal(self, X: Rows) -> Array:
        blocks = (X[i : i + 64] for i in range(0, X.shape[0], 64))
        return np.concatenate([np.diagonal(evaluated(self, block, block)) for block in blocks])

    def n_features(self, d: int) -> int | None:
        """The size of the explicit feature map on d inputs, or None where there is none."""
        return None

    def features(self, X: Rows) -> Matrix:
        """The explicit map Phi, with K = Phi Phi'.

        Parameters
        ----------
        X : array-like or sparse matrix
            One row for each example.

        Returns
        -------
        ndarray or sparse matrix
            One row for each row of X, and one column for each feature.

        Raises
        ------
        InputError
            If the kernel has no explicit features.

        Examples
        --------
        >>> from dualforms import kernels
        >>> print(kernels.Polynomial(2).features([[3]]).round(3))
        [[1.    4.243 9.   ]]
        """
        raise InputError(f"{self!r} has no explicit features. Use a Linear or Polynomial kernel.")

    def feature_names(self, names: Sequence[str]) -> list[str]:
        """Name the columns of `features`.

        Parameters
        ----------
        names : sequence of str
            The names of the input columns.

        Returns
        -------
        list of str
            One name for each explicit feature.

        Examples
        --------
        >>> from dualforms import kernels
        >>> kernels.Polynomial(2).feature_names(["a", "b"])
        ['1', 'a', 'b', 'a^2', 'a*b', 'b^2']
        """
        return [f"phi{k}" for k in range(self.n_features(len(names)) or 0)]

    def formula(self) -> str:
        """K(x, z) in plain text."""
        return f"{type(self).__name__}(x, z)"

    def __str__(self) -> str:
        return f"K(x, z) = {self.formula()}"

    def _describe(self) -> Description:
        return Description("Kernel", [Math(lambda: display("_kernels").definition(self), plain=str(self))])

    def normalized(self) -> Kernel:
        """Scale each feature vector to length 1.

        Returns
        -------
        Kernel
            K(x, z) / sqrt(K(x, x) K(z, z)), or 0 where K(x, x) = 0.

        Examples
        --------
        >>> from dualforms import kernels
        >>> print(kernels.Linear().normalized()([[3, 4]], [[2, 0]]).round(6))
        [[0.6]]
        """
        return _combinators().Normalized(self)  # type: ignore[no-any-return]

    def scaled(self, f: Callable[[Any], float]) -> Kernel:
        """Scale each feature vector by a function of its row.

        Parameters
        ----------
        f : callable
            Takes one row, and gives a number.

        Returns
        -------
        Kernel
            f(x) K(x, z) f(z).

        Examples
        --------
        >>> from dualforms import kernels
        >>> kernels.Linear().scaled(lambda x: x[0])([[2]], [[3]]).tolist()
        [[36.0]]
        """
        return _combinators().Scaled(self, f)  # type: ignore[no-any-return]

    def exp(self) -> Kernel:
        """Take the exponential of each value.

        Returns
        -------
        Kernel
            exp(K(x, z)).

        Examples
        --------
        >>> from dualforms import kernels
        >>> print(kernels.Linear().exp()([[0], [1]]).round(3))
        [[1.    1.   ]
         [1.    2.718]]
        """
        return _series().Exponential(self)  # type: ignore[no-any-return]

    def __add__(self, other: Any) -> Kernel:
        if callable(other):
            return _combinators().Sum(self, other)  # type: ignore[no-any-return]
        shifted = _series().Shifted(self, other)
        return shifted if shifted.constant else self  # sum([...]) starts at 0

    def __pow__(self, degree: int) -> Kernel:
        return _series().Power(self, degree)  # type: ignore[no-any-return]

    def __mul__(self, other: Any) -> Kernel:
        return _combinators().multiply(self, other)  # type: ignore[no-any-return]

    __radd__ = __add__
    __rmul__ = __mul__

    # The rest serves the library, not its users.

    def pairs(self, A: Rows, B: Rows) -> Pairs:
        return Pairs(self, A, B)

    def anchors(self, X: Rows, rows: Indices) -> Rows:
        """Training rows in the shape that `matrix` takes as its second argument."""
        return X[rows]

    def rounding(self, X: Rows) -> float | Array:
        """r(x) for each row. An entry is off by at most (r(x) + r(z)) / 2 times eps sqrt(K(x, x) K(z, z)).

        It is zero for a user's kernel, because the floats that it returns define the problem.
        """
        return 0.0

    @property
    def assumed(self) -> bool:
        """Whether `psd` rests on a user's word, here or in any part."""
        parts = [p for v in vars(self).values() for p in (v if isinstance(v, tuple) else [v])]
        return self.psd and (
            is_users(self) or any(part.assumed for part in parts if isinstance(part, Kernel))
        )

    @property
    def positive(self) -> bool:
        """Whether entries are never negative, with `rounding` relative to the entry itself."""
        return False

    @property
    def is_sum(self) -> bool:
        """Whether `formula` needs brackets as a factor."""
        return False

    @property
    def entrywise(self) -> bool:
        """Whether `matrix` is symmetric, and rounds an entry alike whichever other rows it is given."""
        return False

    def finer(self, X: Rows, convert: Convert) -> Any:
        """The Gram matrix computed in a finer kind of number, or None where that cannot be done."""
        return None


class Pairs:
    """A kernel bound to two sets of rows, evaluated a piece at a time. None selects every row."""

    threaded = False
    """Whether compiled code does the work, on our own threads."""

    cheap = False
    """Whether computing a value costs about as little as reading a stored one."""

    symmetric = False
    """Whether one triangle, in tiles, gives the whole matrix."""

    def __init__(self, kernel: Kernel, A: Rows, B: Rows) -> None:
        self.kernel = kernel
        self.A = A
        self.B = B
        self.symmetric = A is B and kernel.entrywise and not is_users(kernel)

    def tile(self, i: slice, j: slice) -> Array:
        """A small block, and never by compiled code."""
        return self._checked(self.A[i], self.B[j], np.arange(*i.indices(self.A.shape[0])))

    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        A = select(self.A, i)
        B = A if i is j and self.A is self.B else select(self.B, j)
        step = max(16, BLOCK_ENTRIES // max(B.shape[0], 1))
        if step >= A.shape[0] or A.dtype == object or not self.kernel.psd:
            return self._checked(A, B, i)
        # In pieces, so that a kernel's temporaries stay small and Ctrl-C is seen.
        K = np.empty((A.shape[0], B.shape[0]))
        rows = np.arange(A.shape[0]) if i is None else i
        for start in range(0, len(K), step):
            part = slice(start, start + step)
            K[part] = self._checked(A[part], B, rows[part])
        return K

    def product(self, V: Array, i: Indices | None = None, j: Indices | None = None) -> Array:
        """K[i, j] @ V, without ever holding K[i, j]."""
        rows = np.arange(self.A.shape[0]) if i is None else i
        out = np.zeros((len(rows), *V.shape[1:]))
        if len(V):
            B = select(self.B, j)
            step = max(16, BLOCK_ENTRIES // len(V))
            for start in range(0, len(rows), step):
                part = rows[start : start + step]
                out[start : start + step] = self._checked(self.A[part], B, part) @ V
        return out

    def among(self, j: Indices) -> Callable[[Indices], Array]:
        """Gives rows of `block(j, j)`, for a solver that asks for a few at a time."""
        return lambda i: self.block(j[i], j)

    def rough(self, size: float) -> Product | None:
        """A quicker `product` for A against itself, if one errs by at most `size` for each unit of |v|."""
        return None

    def _checked(self, A: Rows, B: Rows, i: Indices | None) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            K = evaluated(self.kernel, A, B)
        require_finite(self.kernel, K, i)
        return K


def evaluated(kernel: Kernel, A: Rows, B: Rows) -> Array:
    """`matrix` as dense float64, whatever a user's subclass returned."""
    rows = writable(A, B) if is_users(kernel) else (A, B)
    K = np.asarray(inputs.dense(kernel.matrix(*rows)), dtype=float)
    if K.shape != (A.shape[0], B.shape[0]):
        raise InputError(
            f"kernel {kernel!r} returned shape {K.shape} for {A.shape[0]} and {B.shape[0]} rows. "
            "Return one value for each pair of rows."
        )
    return K


def writable(A: Rows, B: Rows) -> tuple[Rows, Rows]:
    """Copies for a user's code, which may need to write. They are one object if A and B were."""
    return copy.deepcopy((A, B))


def is_users(kernel: Kernel) -> bool:
    return not type(kernel).__module__.startswith("dualforms.")


def select(X: Rows, rows: Indices | None) -> Rows:
    return X if rows is None else X[rows]


def width(X: Rows) -> int | None:
    """The number of columns, or None for sequences."""
    return int(X.shape[1]) if X.ndim == 2 else None


def require_width(X: Rows, expected: int | None, name: str) -> None:
    if width(X) != expected:
        raise InputError(
            f"{name} has {width(X)} columns from row 0 on, but {expected} are expected. Pass the same "
            "features as in training (with a precomputed kernel, one column per training row)."
        )


def require_finite(kernel: Kernel, values: Array, rows: Indices | None = None) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        first = int(np.argmin(finite.reshape(len(values), -1).all(axis=1)))
        raise InputError(
            f"kernel {kernel!r} overflows or gives NaN at row {first if rows is None else rows[first]} of X. "
            "Standardise the features, or lower the kernel's degree or gamma."
        )


def _combinators() -> Any:
    from dualforms.kernels import combinators

    return combinators


def _series() -> Any:
    from dualforms.kernels import series

    return series
