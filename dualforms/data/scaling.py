"""Standardizing features."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dualforms._core.columns import in_use, located, narrowed, scattered
from dualforms._core.types import EPS, Array, Indices, Matrix
from dualforms.errors import InputError


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map x -> (x - mean) / scale, column by column.

    Parameters
    ----------
    mean, scale : array
        One finite value for each column. Each scale is positive.

    Examples
    --------
    >>> from dualforms.data import Scaling
    >>> Scaling.fit([[1], [5]]).apply([[7]]).tolist()
    [[2.0]]
    """

    mean: Array
    scale: Array

    def __post_init__(self) -> None:
        try:
            mean = np.asarray(self.mean, float)
            scale = np.asarray(self.scale, float)
        except (TypeError, ValueError):
            raise InputError("A scaling's mean and scale must be arrays of numbers.") from None
        if (
            mean.ndim != 1
            or mean.shape != scale.shape
            or not np.isfinite([mean, scale]).all()
            or (scale <= 0).any()
        ):
            raise InputError("A scaling needs one finite mean and one positive scale for each column.")
        object.__setattr__(self, "mean", mean)
        object.__setattr__(self, "scale", scale)

    @classmethod
    def fit(cls, X: Matrix) -> Scaling:
        """The Scaling that gives X zero mean and unit variance. A constant column has scale 1.

        Parameters
        ----------
        X : array or sparse matrix
            The training rows. Sparse X gets the same scale but is not centred, since that would fill in its
            zeros.

        Returns
        -------
        Scaling
            To apply to these rows and to new ones.

        Examples
        --------
        >>> from dualforms import data
        >>> data.Scaling.fit([[-2], [2]]).scale.tolist()
        [2.0]
        """
        X = _matrix(X)
        n, d = X.shape
        if (columns := in_use(X)) is not None:
            return WideScaling(columns, cls.fit(narrowed(X, columns)).scale, d)
        is_dense = isinstance(X, np.ndarray)
        # In units of each column's largest value, no square overflows or underflows.
        size = np.abs(X).max(axis=0) if is_dense else abs(X).max(axis=0).toarray().ravel()
        size[size == 0] = 1.0
        if is_dense:
            mean = (X / size).mean(axis=0)
            deviation = (X / size).std(axis=0)
        else:
            values = X.data / size[X.indices]
            mean = np.bincount(X.indices, values, d) / n
            zeros = n - np.bincount(X.indices, minlength=d)
            deviation = np.sqrt(
                (np.bincount(X.indices, (values - mean[X.indices]) ** 2, d) + zeros * mean**2) / n
            )
        scale = np.where(deviation > 4 * EPS, deviation * size, 1.0)
        return cls(mean * size if is_dense else np.zeros(d), scale)

    def apply(self, X: Matrix) -> Matrix:
        """Scale rows.

        Parameters
        ----------
        X : array or sparse matrix
            With the columns that were fitted. Any further columns of a sparse X stay as they are.

        Returns
        -------
        array or sparse matrix
            A scaled copy.

        Examples
        --------
        >>> from dualforms import data
        >>> data.Scaling(mean=[3], scale=[2]).apply([[7]]).tolist()
        [[2.0]]
        """
        X = _matrix(X)
        d = self._width
        if not isinstance(X, np.ndarray):
            if X.shape[1] >= d and not self._centres:
                X.data /= self._scale_at(X.indices)
                return X
            X = X.toarray() if X.shape[1] == d else X
        if X.shape[1] != d:
            raise InputError(f"X has {X.shape[1]} columns, and the scaling has {d}. Use the same features.")
        return (X - self.mean) / self.scale

    def _on_raw_features(self, W: Matrix) -> tuple[Matrix, Array]:
        """Sparse rows of weights on scaled features as weights on raw ones, and what each offset gains."""
        W = W.copy()
        W.data /= self._scale_at(W.indices)
        return W, -(W @ self.mean) if self._centres else np.zeros(W.shape[0])

    @property
    def _width(self) -> int:
        return len(self.mean)

    @property
    def _centres(self) -> bool:
        return bool(self.mean.any())

    def _scale_at(self, columns: Indices) -> Array:
        """Past the last column it is 1."""
        return np.asarray(np.append(self.scale, 1.0)[np.minimum(columns, self._width)])


class WideScaling(Scaling):
    """That of a very wide sparse matrix. `mean` and `scale` are made only for those who ask."""

    columns: Indices
    scales: Array  # of those columns. All others have the scale 1.
    n_features: int

    def __init__(self, columns: Indices, scales: Array, n_features: int) -> None:
        checked = Scaling(np.zeros(len(columns)), scales)
        vars(self).update(columns=columns, scales=checked.scale, n_features=n_features)

    @cached_property
    def mean(self) -> Array:
        return np.zeros(self.n_features)

    @cached_property
    def scale(self) -> Array:
        return scattered(self.scales, self.columns, self.n_features, rest=1.0)

    @property
    def _width(self) -> int:
        return self.n_features

    @property
    def _centres(self) -> bool:
        return False

    def _scale_at(self, columns: Indices) -> Array:
        places, known = located(self.columns, columns)
        return np.where(known, self.scales[places], 1.0)

    def __repr__(self) -> str:
        return f"<Scaling of {self.n_features:,} sparse columns, of which {len(self.columns):,} are in use>"


def _matrix(X: Matrix) -> Matrix:
    """X as a float array, or as a CSR array of our own."""
    from scipy.sparse import csr_array, issparse

    if issparse(X):
        X = csr_array(X, dtype=float, copy=True)
        X.sum_duplicates()
        values = X.data
    else:
        try:
            X = values = np.asarray(X, dtype=float)
        except (TypeError, ValueError):
            raise InputError(
                "Only numbers can be standardized. Do not standardize sequences or text."
            ) from None
    if X.ndim != 2 or 0 in X.shape or not np.isfinite(values).all():
        raise InputError("To be standardized, X must be a matrix of finite numbers with at least one row.")
    return X
