"""Support vector regression and kernel ridge."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from dualforms._core import inputs
from dualforms._core.inputs import flag
from dualforms._core.types import Array, Rows
from dualforms.errors import InputError
from dualforms.estimators import _kernel
from dualforms.estimators._base import KernelEstimator
from dualforms.kernels import Kernel, Precomputed
from dualforms.losses import EpsilonInsensitive
from dualforms.post.machine import Machine
from dualforms.problem import Problem, ridge
from dualforms.solvers.pairs import Task


class SVR(RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Minimise 1/2 |w|^2 + C sum max(0, |y - f| - epsilon). The other parameters are as in `SVC`."""

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        max_time: float | None = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.epsilon, self.tol, self.max_time = epsilon, tol, max_time
        self.shrinking, self.cache_size, self.verbose, self.max_iter = (
            shrinking,
            cache_size,
            verbose,
            max_iter,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        state = partial(Problem, loss=EpsilonInsensitive(self.epsilon), C=inputs.number(self.C, "C", above=0))
        data = self._data(X, y, sample_weight, y_numeric=True)
        rows = np.flatnonzero(data.weights)
        (fit,) = self._train(state, data, [Task(0, rows, inputs.vector(data.y, "y", len(data.y))[rows])])
        self._machine, self.n_iter_ = Machine.of([fit.part], data.kernel, data.X, "single"), fit.iterations
        self.shape_fit_, self.fit_status_ = data.X.shape, int(self.certificate_.verdict != "optimal")
        return self

    @property
    def n_support_(self) -> Array:
        return np.array([len(self.support_)])


class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Minimise sum (y - f)^2 + alpha |w|^2, with scikit-learn's parameters.

    `fit_intercept=True` adds an unpenalised offset. Several targets share one Gram matrix, and may have an
    `alpha` each. `kernel`, `tol`, `n_jobs` and `max_time` are as in `SVC`.
    """

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        fit_intercept: bool = False,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.alpha, self.kernel, self.degree, self.gamma, self.coef0 = alpha, kernel, degree, gamma, coef0
        self.kernel_params, self.fit_intercept = kernel_params, fit_intercept
        self.tol, self.n_jobs, self.max_time = tol, n_jobs, max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        state = partial(ridge, offset=flag(self.fit_intercept, "fit_intercept"))
        data = self._data(X, y, sample_weight, y_numeric=True, multi_output=True)
        Y, rows = inputs.matrix(data.y.reshape(len(data.y), -1), "y"), np.flatnonzero(data.weights)
        tasks = [Task(t, rows, Y[rows, t], lam) for t, lam in enumerate(_penalties(self.alpha, Y.shape[1]))]
        parts = [fit.part for fit in self._train(state, data, tasks)]
        self._machine = Machine.of(parts, data.kernel, data.X, "single" if data.y.ndim == 1 else "targets")
        self._n_rows = len(Y)
        shared = len(self.support_) == len(Y) or isinstance(data.kernel, Precomputed)
        self.X_fit_ = self.support_vectors_ if shared else data.X
        return self

    def _resolved_kernel(self, X: Rows, weights: Array) -> Kernel:
        if isinstance(self.kernel, str | Kernel):
            return super()._resolved_kernel(X, weights)
        return _kernel.of_single_rows(partial(self.kernel, **(self.kernel_params or {})), X)

    def _by_target(self, values: Array) -> Any:
        return values[0] if self._machine.scheme == "single" else values

    @property
    def dual_coef_(self) -> Array:
        """One row for each row of `X_fit_`, and for a matrix y one column for each target."""
        coef = np.zeros((len(self._fitted().coef), self._n_rows))
        coef[:, self.support_] = self._machine.coef
        return np.asarray(self._by_target(coef).T)

    @property
    def intercept_(self) -> Any:
        return self._by_target(super().intercept_)

    @property
    def coef_(self) -> Any:
        return self._by_target(super().coef_)


def _penalties(alpha: Any, n_targets: int) -> list[float]:
    values = np.ravel(np.array(alpha, dtype=object)).tolist()
    if len(values) not in (1, n_targets):
        raise InputError(
            f"alpha has {len(values)} values for {n_targets} targets. Pass one, or one for each."
        )
    return [inputs.number(value, "alpha", above=0) for value in values] * (n_targets // len(values))
