"""Kernel ridge regression."""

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
from dualforms.estimators._least_squares import least_squares
from dualforms.estimators._tasks import Task
from dualforms.estimators._training import Fitted, Training
from dualforms.kernels import Kernel, Precomputed
from dualforms.post.machine import Machine
from dualforms.post.parts import part_of
from dualforms.problem import ridge
from dualforms.verifying.parts import on_rows


class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Kernel ridge regression, with scikit-learn's parameters and a certificate for every fit.

    It minimises sum (y - f)^2 + alpha |w|^2. Several targets share one Gram matrix.

    Parameters
    ----------
    alpha : float or array-like, default 1
        The weight of the penalty: one for all targets, or one for each. At 0, the model is the least-squares
        fit of least |w|.
    kernel : str, Kernel or callable, default "linear"
        "linear", "poly", "rbf", "sigmoid", "precomputed", "cosine", "laplacian", "chi2" or "additive_chi2"; a
        kernel object, whose fields are parameters such as `kernel__gamma`; or a function.
    gamma : float or {"scale", "auto"}, optional
        The scale of a named kernel. By default 1 / n_features, and 1 for "chi2".
    degree : int, default 3
        The degree of the kernel "poly".
    coef0 : float, default 1
        The constant in the kernels "poly" and "sigmoid".
    kernel_params : dict, optional
        Keywords for a kernel that is a function.
    fit_intercept : bool, default False
        Whether f has an unpenalised offset.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    n_jobs : int, optional
        The number of joblib workers that share the targets, or -1 for one on each core.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit. For several problems it is the worst one's, with all of them in `parts`.
    kernel_ : Kernel
        The kernel that was used, with gamma as a number.
    support_ : ndarray of int
        The rows of X that are support vectors.
    support_vectors_ : ndarray or sparse matrix
        Those rows. It is empty for a precomputed kernel.
    dual_coef_ : ndarray
        One row for each row of `X_fit_`, and for a matrix y one column for each target.
    intercept_ : float or ndarray
        The offset of each target, which is 0 without `fit_intercept`.
    coef_ : ndarray
        The weights w, for the linear kernel only.
    n_iter_ : ndarray of int
        The solver runs of each problem, usually one.
    n_features_in_ : int
        The number of columns of X. It is absent for sequences.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.
    X_fit_ : ndarray or sparse matrix
        The training rows. It is empty for a precomputed kernel.

    Examples
    --------
    >>> from dualforms.estimators import KernelRidge
    >>> model = KernelRidge(alpha=5).fit([[0], [1], [2]], [0, 1, 2])
    >>> print(model.predict([[4]]).round(6), model.certificate_.verdict)
    [2.] optimal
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
        self.alpha = alpha
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.n_jobs = n_jobs
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem of each target.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,) or (n, n_targets)
            Real targets.
        sample_weight : array-like of shape (n,), optional
            Multiplies each row's loss. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import KernelRidge
        >>> list(KernelRidge().fit([[0], [1], [2]], [[0, 1], [1, 0], [2, 2]]).certificate_.parts)
        [0, 1]
        """
        state = partial(ridge, offset=flag(self.fit_intercept, "fit_intercept"))
        data = self._data(X, y, sample_weight, y_numeric=True, multi_output=True)
        Y = inputs.matrix(data.y.reshape(len(data.y), -1), "y")
        rows = np.flatnonzero(data.weights)
        tasks = [Task(t, rows, Y[rows, t], lam) for t, lam in enumerate(_penalties(self.alpha, Y.shape[1]))]
        training = self._training(state, data)
        fitted = _unpenalised(training, [task for task in tasks if not task.lam])
        if penalised := [task for task in tasks if task.lam]:
            fitted |= dict(
                zip([task.key for task in penalised], self._train(training, penalised), strict=True)
            )
        fits = [fitted[task.key] for task in tasks]
        self._certify(tasks, fits)
        parts = [fit.part for fit in fits]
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


def _unpenalised(training: Training, tasks: list[Task]) -> dict[int, Fitted]:
    if not tasks:
        return {}
    rows = tasks[0].rows
    X = training.X[np.ix_(rows, rows)] if isinstance(training.kernel, Precomputed) else training.X[rows]
    problem = training.state(X, tasks[0].y, kernel=training.kernel, sample_weight=training.weights[rows])
    subset = rows if len(rows) < len(training.weights) else None
    return {
        task.key: Fitted(part_of(solution, rows), on_rows(solution.certificate, subset), 1, None)
        for task, solution in zip(
            tasks, least_squares(problem, [t.y for t in tasks], training.tol), strict=True
        )
    }


def _penalties(alpha: Any, n_targets: int) -> list[float]:
    values = np.ravel(np.array(alpha, dtype=object)).tolist()
    if len(values) not in (1, n_targets):
        raise InputError(
            f"alpha has {len(values)} values for {n_targets} targets. Pass one, or one for each."
        )
    return [inputs.number(value, "alpha", least=0) for value in values] * (n_targets // len(values))
