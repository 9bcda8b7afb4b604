"""Kernel logistic regression."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Self

from dualforms._core.inputs import flag, number
from dualforms.estimators._base import KernelEstimator
from dualforms.estimators._classifier import Classifier, against_the_rest
from dualforms.post.machine import Machine
from dualforms.problem import logistic


class KernelLogisticRegression(Classifier, KernelEstimator):
    """Kernel logistic regression, with the kernels of `SVC` and a certificate for every fit.

    It minimises 1/2 |w|^2 + C sum log(1 + exp(-y f)), one-vs-rest for several classes.

    Parameters
    ----------
    C : float, default 1.0
        The weight of the loss against the penalty, above 0.
    kernel : str, Kernel or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", "cosine", "laplacian", "chi2" or "additive_chi2"; a
        kernel object, whose fields are parameters such as `kernel__gamma`; or a function.
    degree : int, default 3
        The degree of the kernel "poly".
    gamma : float or {"scale", "auto"}, default "scale"
        The scale of a named kernel. "auto" is 1 / n_features, and "scale" divides that by the variance of X.
    coef0 : float, default 0.0
        The constant in the kernels "poly" and "sigmoid".
    fit_intercept : bool, default True
        Whether f has an unpenalised offset.
    class_weight : dict or "balanced", optional
        A factor on the weights of each label's rows. "balanced" gives every class the same total.
    tol : float, default 1e-4
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    max_iter : int, default 100
        No effect: `max_time` limits a fit.
    n_jobs : int, optional
        The number of joblib workers that share the classes, or -1 for one on each core.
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
        The coefficients of the expansion, in scikit-learn's layout and signs.
    intercept_ : ndarray
        The offset of each problem.
    coef_ : ndarray
        The weights w, for the linear kernel only.
    n_iter_ : ndarray of int
        The solver runs of each problem, usually one.
    n_features_in_ : int
        The number of columns of X. It is absent for sequences.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.
    classes_ : ndarray
        The labels that have any weight, sorted.
    class_weight_ : ndarray
        The factor that each class got from `class_weight`.

    Examples
    --------
    >>> from dualforms.estimators import KernelLogisticRegression
    >>> X = [[0], [1], [3], [4]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> print(KernelLogisticRegression().fit(X, y).predict_proba([[2]]).round(3))
    [[0.5 0.5]]
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem of each class against the rest.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            One row for each example. A DataFrame serves too.
        y : array-like of shape (n,)
            Labels, of two classes or more.
        sample_weight : array-like of shape (n,), optional
            Multiplies each row's loss. A row of weight zero is left out.

        Returns
        -------
        self
            Fitted. A `ConvergenceWarning` says if `certificate_` is not optimal.

        Examples
        --------
        >>> from dualforms.estimators import KernelLogisticRegression
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(KernelLogisticRegression().fit(X, y).certificate_.verdict)
        optimal
        """
        lam = 1 / number(self.C, "C", above=0)
        offset = flag(self.fit_intercept, "fit_intercept")
        data, codes = self._labelled(self._data(X, y, sample_weight))
        tasks = against_the_rest(self.classes_, codes)
        fits = self._train(self._training(partial(logistic, lam=lam, offset=offset), data), tasks)
        self._certify(tasks, fits)
        parts = [fit.part for fit in fits]
        scheme = "binary" if len(tasks) == 1 else "ovr"
        self._machine = replace(Machine.of(parts, data.kernel, data.X, scheme, self.classes_), logistic=True)
        return self
