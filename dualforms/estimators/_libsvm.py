"""The fitted attributes that scikit-learn gives its five LIBSVM machines."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.inputs import is_sparse
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.estimators._base import Data, KernelEstimator
from dualforms.estimators._training import Fitted
from dualforms.post.machine import Machine


class Coefficients(np.ndarray[Any, np.dtype[np.float64]]):
    """A dense array that also answers the calls by which programs read scikit-learn's sparse one."""

    def toarray(self) -> Array:
        return np.array(self)

    def todense(self) -> Array:
        return np.array(self)

    def tocsr(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array(np.asarray(self))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Without this, a sum would be an array of no dimensions, and not a number."""
        return array[()] if array.ndim == 0 else array.view(Coefficients)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """So that a pickle of the numbers opens without dualforms."""
        return np.asarray(self).__reduce_ex__(protocol)


class LibsvmEstimator(KernelEstimator):
    def _keep(self, machine: Machine, data: Data) -> None:
        self._machine = machine
        self.shape_fit_ = data.X.shape
        self.fit_status_ = int(self.certificate_.verdict != Verdict.OPTIMAL)

    def _keep_one(self, fit: Fitted, data: Data) -> None:
        self._keep(Machine.of([fit.part], data.kernel, data.X, "single"), data)
        self.n_iter_ = fit.iterations

    @property
    def n_support_(self) -> Array:
        return np.array([len(self.support_)])

    @property
    def dual_coef_(self) -> Array:
        return self._as_fitted(super().dual_coef_)

    @property
    def coef_(self) -> Array:
        """A copy, which a caller may rescale in place without changing the certified model."""
        return self._as_fitted(super().coef_.copy())

    def _as_fitted(self, values: Array) -> Array:
        return values.view(Coefficients) if is_sparse(self._machine.vectors) else values
