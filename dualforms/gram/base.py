"""What every representation of the Gram matrix offers.

A primal point is a vector `w` in the representation's own coordinates: the weights of explicit features,
or else the coefficients of an expansion over the training rows.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dualforms._core import tex
from dualforms._core.blas import wide_blas
from dualforms._core.description import (
    Block,
    Description,
    Figures,
    Math,
    Notes,
)
from dualforms._core.displayable import Displayable, display
from dualforms._core.resources import require
from dualforms._core.types import EPS, Array, Indices, Matrix, Rows
from dualforms.kernels import RBF, Kernel


@dataclass(frozen=True, eq=False)
class GramRecord(Displayable):
    """A Gram matrix's spectrum, and what projection changed.

    Attributes
    ----------
    least_eigenvalue : float
        That of the raw matrix.
    rank : int
        The number of positive eigenvalues above rounding.
    relative_change : float
        |K_psd - K| / |K|, in the Frobenius norm.
    projected : bool
        Whether the negative eigenvalues are more than rounding.
    eigenvalues : ndarray of shape (n,)
        Those of the raw matrix, in rising order.

    Examples
    --------
    >>> import dualforms as dfm
    >>> record = dfm.svm([[1], [2]], [0, 1]).gram.record
    >>> print(record.rank, record.projected)
    1 False
    """

    least_eigenvalue: float
    rank: int
    relative_change: float  # |K_psd - K| / |K| in the Frobenius norm
    projected: bool  # whether the negative eigenvalues are more than rounding
    eigenvalues: Array

    def _describe(self) -> Description:
        state = "not PSD, so projected" if self.projected else "PSD to rounding"
        summary = (
            f"{state}: least eigenvalue {self.least_eigenvalue:.3g}, rank {self.rank}, "
            f"relative change {self.relative_change:.3g}"
        )
        return Description("Gram matrix", [Notes([summary])], details=self._spectrum)

    def _spectrum(self) -> list[Block]:
        figures = [
            ("eigenvalues", f"from {self.least_eigenvalue:.3g} to {self.eigenvalues[-1]:.3g}"),
            ("rank", f"{self.rank:,} of {len(self.eigenvalues):,}"),
        ]
        return [Figures(figures)]


class Measured(NamedTuple):
    """A point's values w.phi(x_i) and |w|^2, each with a bound on its rounding error."""

    values: Array
    error: Array
    norm2: float
    norm2_error: float
    sizes: Array | float = 0.0  # of the terms that were summed for each value


class Gram(Displayable, ABC):
    """A problem's Gram matrix, as `problem.gram` and `problem.raw_gram` hold it.

    `matrix`, `factor` and `record` are computed on first use, and kept.

    Attributes
    ----------
    kernel : Kernel
        The kernel.
    X : ndarray or sparse matrix
        The training rows.
    n : int
        How many they are.
    explicit : bool
        Whether solvers work on the kernel's explicit features.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.svm([[1], [2]], [0, 1]).gram.matrix.tolist()
    [[1.0, 2.0], [2.0, 4.0]]
    """

    explicit = False
    columns: Indices | None = None  # of the explicit features, where only those in use are held
    diagonal: Array  # of `block`

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        self.kernel = kernel
        self.X = X
        self.n = int(X.shape[0])

    @property
    @abstractmethod
    def matrix(self) -> Array:
        """The symmetric n x n matrix K."""

    @property
    @abstractmethod
    def factor(self) -> Matrix:
        """L, with K = L L'."""

    @property
    @abstractmethod
    def record(self) -> GramRecord: ...

    @property
    def psd(self) -> bool:
        """Whether the matrix is PSD to rounding, so that a duality gap proves something."""
        return True

    @property
    def was_projected(self) -> bool:
        return False

    def projection(self) -> Gram:
        """The nearest PSD Gram, which is this one unless it is really indefinite."""
        return self

    @property
    def coordinates(self) -> Matrix:
        """The rows' coordinates for a primal form: a factor of `block`."""
        return self.factor

    @abstractmethod
    def block(self, i: Indices | None = None, j: Indices | None = None) -> Array:
        """Inner products as solvers see them: explicit features are centred when there is an offset."""

    @abstractmethod
    def product(self, V: Array, i: Indices | None, j: Indices, keep: bool = True) -> Array:
        """block(i, j) @ V, without holding the block. `keep` lets rows j into the kernel cache."""

    @property
    def threaded(self) -> bool:
        """Whether products run on our own threads, and not on those of BLAS."""
        return False

    def with_jobs(self, n_jobs: int | None) -> Gram:
        """The same Gram, with large kernel products run through joblib."""
        return self

    @abstractmethod
    def weights(self, b: Array) -> Array:
        """The primal point sum b_i phi(x_i)."""

    @abstractmethod
    def from_coordinates(self, w: Array) -> Array:
        """The primal point with the given weights on `coordinates`."""

    @abstractmethod
    def values(self, w: Array) -> Array:
        """w.phi(x_i) for each training row."""

    @abstractmethod
    def moved(
        self, w: Array, g: Array, b: Array, rows: Indices, step: Array, among: Indices | None
    ) -> tuple[Array, Array]:
        """w and its values g, at least on `among`, once b[rows] has moved by `step` to its present value."""

    @abstractmethod
    def inner(self, u: Array, w: Array, values: Array) -> float:
        """u.w in feature space, given the values of w."""

    @abstractmethod
    def measure(self, w: Array, fine: bool = False) -> Measured:
        """Recompute from the data. `fine` asks for twice the precision, where `refinable`."""

    def measure_dual(self, b: Array, fine: bool = False) -> Measured:
        """`measure` of sum b_i phi(x_i), counting the rounding of that sum."""
        return self.measure(b, fine)

    @property
    @abstractmethod
    def refinable(self) -> bool: ...

    @property
    @abstractmethod
    def refining_cost(self) -> float:
        """About how many multiplications a fine `measure` takes."""

    def shift(self, w: Array) -> float:
        """The offset that solvers see, less the w0 that users see."""
        return 0.0

    @property
    def origin(self) -> Array:
        """`shift` for weights on `coordinates`: it is their inner product with this."""
        return np.zeros(self.coordinates.shape[1])

    @cached_property
    def norms(self) -> Array:
        return np.asarray(np.sqrt(np.abs(self.diagonal)))

    @cached_property
    def diagonal_error(self) -> Array:
        """A bound on the rounding of `diagonal`."""
        if type(self.kernel) is RBF:  # exp(0), however far apart the rows are
            return np.asarray(np.abs(self.diagonal - 1))
        return np.asarray(EPS * self.kernel.rounding(self.X) * np.abs(self.diagonal))

    def root(self, rows: Indices, ridge: Array, constant: float = 0.0) -> Array:
        """Lower triangular L, with L L' just above block(rows, rows) + diag(ridge) + constant."""
        require(8.0 * len(rows) ** 2, f"Factoring the Gram matrix of {len(rows):,} rows", "Use fewer rows")
        size = positive(self.diagonal[rows] + constant)
        jitter = 4 * EPS * math.sqrt(len(rows))
        while True:
            H = np.ascontiguousarray(self.block(rows, rows))
            if constant:
                H += constant
            H[np.diag_indices(len(rows))] += ridge + jitter * size
            with wide_blas(len(rows)):
                if cholesky(H.T):
                    return H.T
            if jitter > 1:
                raise np.linalg.LinAlgError("The Gram matrix is far from PSD.")
            jitter *= 30

    def _describe(self) -> Description:
        return Description("Gram matrix", lead=[f"of {self.n:,} rows, {self.record}"], details=self._entries)

    def _entries(self) -> list[Block]:
        blocks: list[Block] = [Notes([self.kernel])]
        if self.n <= display("_notation").TINY:
            blocks.append(Math(f"K = {tex.matrix(self.matrix)}"))
        return blocks + self.record._spectrum()

    def _require_square(self, copies: float) -> None:
        what = f"Holding the Gram matrix of {self.n:,} rows"
        remedy = "Use fewer rows" if self.kernel.psd else "Use fewer rows or a kernel that is known to be PSD"
        require(8.0 * copies * self.n**2, what, remedy)


def cholesky(H: Array, panel: int = 1024) -> bool:
    """Factor a column-major matrix into its own lower triangle. False if it is not positive definite."""
    from scipy.linalg import solve_triangular
    from scipy.linalg.lapack import dpotrf

    if len(H) <= 5000 and H.flags.f_contiguous:
        return not dpotrf(H, lower=True, overwrite_a=True, clean=False)[1]
    for k in range(0, len(H), panel):  # by panels, since Ctrl-C cannot reach into one long LAPACK call
        end = k + panel
        P = H[k:, k:end] - H[k:, :k] @ H[k:end, :k].T
        H[k:end, k:end], failed = dpotrf(P[:panel], lower=True)
        if failed:
            return False
        H[end:, k:end] = solve_triangular(H[k:end, k:end], P[panel:].T, lower=True, check_finite=False).T
    return True


def positive(sizes: Array) -> Array:
    """Sizes with each zero replaced by a typical one."""
    return np.where(sizes > 0, sizes, sizes.mean() or 1.0)
