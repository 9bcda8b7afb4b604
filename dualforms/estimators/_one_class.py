"""The one-class SVM."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import validate_data

from dualforms._core import inputs
from dualforms._core.types import Array, Rows
from dualforms._core.verdict import Verdict
from dualforms.errors import DualformsWarning
from dualforms.estimators._base import target_task
from dualforms.estimators._libsvm import LibsvmEstimator
from dualforms.post.machine import NOVELTY_CLASSES, Machine
from dualforms.post.solution import Solution
from dualforms.problem import Problem, one_class


class OneClassSVM(OutlierMixin, LibsvmEstimator):  # type: ignore[misc]
    """The one-class SVM, with scikit-learn's parameters and a certificate for every fit.

    It solves `dualforms.one_class`. As in LIBSVM, the model is that problem's times nu n, so that no
    coefficient exceeds its row's weight. The certificate is in the problem's own scale. `predict` gives 1 for
    an inlier, which a row on the boundary is, and -1 for an outlier.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        The kernel, as in `SVC`.
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    nu : float, default 0.5
        At most this share of the rows' weight is in outliers, and at least this share in support vectors.
    shrinking, cache_size, verbose, max_iter
        Accepted for scikit-learn's sake, with no effect.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit.
    offset_ : ndarray of shape (1,)
        The `score_samples` of the boundary, which is minus `intercept_`.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        The model, as in `SVR`.
    kernel_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVR`.

    Examples
    --------
    >>> from dualforms.estimators import OneClassSVM
    >>> model = OneClassSVM(gamma=0.1, nu=0.25).fit([[0], [1], [2], [3]])
    >>> print(model.predict([[1.5], [9]]), model.certificate_.verdict)
    [ 1 -1] optimal
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        max_time: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve and certify the problem.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : None
            Not used.
        sample_weight : array-like of shape (n,), optional
            How many rows each counts as. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import OneClassSVM
        >>> print(OneClassSVM(nu=0.5).fit([[0], [1], [2], [3]]).dual_coef_.sum().round(6))
        2.0
        """
        data = self._data(X, None, sample_weight)
        tasks = [target_task(data)]
        (fit,) = self._train(self._training(partial(_state, nu=self.nu), data, divisor=_cost), tasks)
        self._certify(tasks, [fit])
        machine = Machine.of([fit.part], data.kernel, data.X, "binary", NOVELTY_CLASSES)
        self._keep(_inclusive(machine), data)
        self.n_iter_ = fit.iterations
        if self.certificate_.verdict == Verdict.OPTIMAL and self.certificate_.primal >= 0:  # it is -|w|^2 / 2
            message = (
                f"At nu = {self.nu:g}, w = 0, so the model decides nothing: the rows surround the origin. "
                "Use the RBF kernel, or dualforms.svdd."
            )
            warnings.warn(message, DualformsWarning, stacklevel=2)
        return self

    def _validated(self, X: Any, y: Any, sequences: Rows | None, y_options: Any) -> tuple[Rows, Array]:
        if sequences is not None:
            return sequences, np.zeros(len(sequences))
        X = inputs.matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float64), "X")
        return X, np.zeros(X.shape[0])

    def decision_function(self, X: Any) -> Array:
        """The value of f at new rows: `score_samples` less `offset_`.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (m,)
            Positive for an inlier, and negative for an outlier.

        Examples
        --------
        >>> from dualforms.estimators import OneClassSVM
        >>> print(OneClassSVM(kernel="linear").fit([[1], [1]]).decision_function([[3]]).round(6))
        [2.]
        """
        return self._fitted().decision_function(self._new_rows(X))

    def score_samples(self, X: Any) -> Array:
        """The value of w.phi(x) at new rows, which is lower for a more unusual row.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (m,)
            `decision_function` plus `offset_`.

        Examples
        --------
        >>> from dualforms.estimators import OneClassSVM
        >>> print(OneClassSVM(kernel="linear").fit([[1], [1]]).score_samples([[3]]).round(6))
        [3.]
        """
        return np.asarray(self.decision_function(X) + self.offset_)

    @property
    def offset_(self) -> Array:
        return -self.intercept_


def _state(X: Rows, y: Array, **options: Any) -> Problem:
    return one_class(X, **options)


def _cost(solution: Solution) -> float:
    """1 / (nu n), which LIBSVM's scale makes 1."""
    return solution.problem.C


def _inclusive(machine: Machine) -> Machine:
    """f raised by its own rounding, so that its sign alone tells that a row on the boundary is an inlier."""
    lift = machine.boundary
    explicit = machine.explicit and machine.explicit._replace(intercept=machine.explicit.intercept + lift)
    return replace(machine, intercept=machine.intercept + lift, explicit=explicit, boundary=0.0, novelty=True)
