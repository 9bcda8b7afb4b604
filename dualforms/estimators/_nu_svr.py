"""Support vector regression that finds the width of its tube."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

from sklearn.base import RegressorMixin

from dualforms.estimators._base import target_task
from dualforms.estimators._libsvm import LibsvmEstimator
from dualforms.problem import nu_svr


class NuSVR(RegressorMixin, LibsvmEstimator):  # type: ignore[misc]
    """Nu support vector regression, with scikit-learn's parameters and a certificate for every fit.

    It solves `dualforms.nu_svr`, which is `SVR` with epsilon as a variable that costs C nu n.

    Parameters
    ----------
    nu : float, default 0.5
        At most this share of the rows' weight lies outside the tube. It is above 0, and at most 1.
    C : float, default 1.0
        The weight of the loss against the penalty, above 0.
    kernel, degree, gamma, coef0
        The kernel, as in `SVR`.
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    shrinking, cache_size, verbose, max_iter
        Accepted for scikit-learn's sake, with no effect.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        The model, as in `SVR`.
    kernel_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVR`.

    Examples
    --------
    >>> from dualforms.estimators import NuSVR
    >>> model = NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [0, 1, 2])
    >>> print(model.coef_.round(6), model.certificate_.verdict)
    [[1.]] optimal
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        max_time: float | None = None,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,)
            Real targets.
        sample_weight : array-like of shape (n,), optional
            How many rows each counts as. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import NuSVR
        >>> print(NuSVR().fit([[0], [1], [2]], [0, 1, 4]).certificate_.verdict)
        optimal
        """
        data = self._data(X, y, sample_weight, y_numeric=True)
        tasks = [target_task(data)]
        fits = self._train(self._training(partial(nu_svr, C=self.C, nu=self.nu), data), tasks)
        self._certify(tasks, fits)
        self._keep_one(fits[0], data)
        return self
