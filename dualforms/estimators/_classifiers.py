"""The support vector classifier and kernel logistic regression."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from dualforms._core.inputs import choice, flag, number
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.estimators._base import Data, KernelEstimator, as_input_error
from dualforms.estimators._platt import Calibration
from dualforms.post import pairwise
from dualforms.post.machine import Machine
from dualforms.problem import logistic, svm
from dualforms.solvers.pairs import Task


class _Classifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    class_weight: Any

    def decision_function(self, X: Any) -> Array:
        """The decision values at new rows.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray
            For two classes, one value a row, which is positive for the second of `classes_`. For more, one
            column for each class, or for each pair with `decision_function_shape="ovo"`.

        Examples
        --------
        >>> from dualforms.estimators import SVC
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(SVC(kernel="linear", C=10).fit(X, y).decision_function([[5]]).round(6))
        [3.]
        """
        return self._fitted().decision_function(self._new_rows(X))

    def _gives_probabilities(self) -> bool:
        return True

    @available_if(lambda self: self._gives_probabilities())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class at new rows. An `SVC` needs `probability=True`.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (m, n_classes)
            One column for each of `classes_`. Each row sums to one.

        Examples
        --------
        >>> from dualforms.estimators import KernelLogisticRegression
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(KernelLogisticRegression().fit(X, y).predict_proba([[2]]).round(3))
        [[0.5 0.5]]
        """
        return self._fitted().predict_proba(self._new_rows(X))

    @available_if(lambda self: self._gives_probabilities())  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray of shape (m, n_classes)
            One column for each of `classes_`.

        Examples
        --------
        >>> from dualforms.estimators import KernelLogisticRegression
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(KernelLogisticRegression().fit(X, y).predict_log_proba([[2]]).round(3))
        [[-0.693 -0.693]]
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[Data, Indices]:
        """The data with class weights applied, and each row's class number, or -1 if it has no weight."""
        data = self._data(X, y, sample_weight)
        with as_input_error():
            check_classification_targets(data.y)
        labels, codes = np.unique(data.y, return_inverse=True)
        totals = np.bincount(codes, data.weights)
        factors = _class_weights(self.class_weight, labels.tolist(), totals)
        kept = totals * factors > 0
        weights = data.weights * factors[codes]
        if kept.sum() < 2:
            raise InputError(
                f"y has {kept.sum()} class with a positive weight: {labels[kept].tolist()}. "
                "The number of classes has to be greater than one, so add rows of another."
            )
        self.classes_ = labels[kept]
        self.class_weight_ = factors[kept]
        return data._replace(weights=weights), np.where(weights > 0, np.cumsum(kept)[codes] - 1, -1)


def _class_weights(given: Any, labels: list[Any], totals: Array) -> Array:
    if given is None:
        return np.ones(len(labels))
    if isinstance(given, str) and given == "balanced":
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf))
    if not isinstance(given, dict):
        raise InputError(f"class_weight is {given!r}. Pass 'balanced', or a dict from labels to weights.")
    # A fold may lack a class, so a spare key is taken for a slip only while some class has no key.
    if (spare := [key for key in given if key not in labels]) and set(labels) - set(given):
        raise InputError(f"class_weight names {spare}, which y does not hold. Use the labels {labels}.")
    return np.array([number(given.get(label, 1.0), f"class_weight[{label!r}]", least=0) for label in labels])


def _task(key: Any, codes: Indices, used: Array, positive: int) -> Task:
    rows = np.flatnonzero(used)
    return Task(key, rows, np.where(codes[rows] == positive, 1, -1).astype(np.int8))


class SVC(_Classifier):
    """The support vector classifier, with scikit-learn's parameters and a certificate for every fit.

    It minimises 1/2 |w|^2 + C sum max(0, 1 - y f), one-vs-one for several classes.

    Parameters
    ----------
    C : float, default 1.0
        The cost of each unit of margin violation. `math.inf` is the hard margin.
    kernel : str, Kernel or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", "cosine", "laplacian", "chi2" or "additive_chi2"; a
        kernel object, whose fields are parameters such as `kernel__gamma`; or a function.
    degree : int, default 3
        The degree of the kernel "poly".
    gamma : float or {"scale", "auto"}, default "scale"
        The scale of a named kernel. "auto" is 1 / n_features, and "scale" divides that by the variance of X.
    coef0 : float, default 0.0
        The constant in the kernels "poly" and "sigmoid".
    shrinking : bool, default True
        Accepted for scikit-learn's sake, with no effect.
    probability : bool, default False
        Whether to fit Platt's sigmoid on five folds, which `predict_proba` needs.
    tol : float, default 1e-3
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    cache_size : float, default 200
        No effect: `dualforms.memory_budget` limits the memory.
    class_weight : dict or "balanced", optional
        A factor on the weights of each label's rows. "balanced" gives every class the same total.
    verbose : bool, default False
        No effect.
    max_iter : int, default -1
        No effect: `max_time` limits a fit.
    decision_function_shape : {"ovr", "ovo"}, default "ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default False
        Whether a tied vote goes to the class with the largest decision value, and not to the first.
    random_state : int or RandomState, optional
        Seeds the folds of `probability`.
    n_jobs : int, optional
        The number of joblib workers that share the class pairs, or -1 for one on each core.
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
    n_support_ : ndarray of int
        The number of support vectors, by class for a classifier.
    shape_fit_ : tuple of int
        The shape of X.
    fit_status_ : int
        0 if the fit is certified, and otherwise 1.

    Examples
    --------
    >>> from dualforms.estimators import SVC
    >>> X = [[0], [1], [3], [4]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> model = SVC(kernel="linear", C=10).fit(X, y)
    >>> print(model.predict([[5]]), model.certificate_.verdict)
    ['yes'] optimal
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.probability = probability
        self.class_weight = class_weight
        self.random_state = random_state
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.tol = tol
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the SVM of each pair of classes.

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
        >>> from dualforms.estimators import SVC
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> print(SVC(kernel="linear", C=10).fit(X, y).support_)
        [1 2]
        """
        self._voting()
        C = math.inf if isinstance(self.C, float) and math.inf == self.C else number(self.C, "C", above=0)
        data, codes = self._labelled(X, y, sample_weight)
        labels = self.classes_.tolist()
        binary = len(labels) == 2
        tasks = [
            _task((labels[i], labels[j]), codes, (codes == i) | (codes == j), j if binary else i)
            for i, j in zip(*pairwise.pairs(len(labels)), strict=True)
        ]
        calibration = self._calibration(data, codes) if self._calibrates() else None
        fits = self._train(partial(svm, C=C), data, tasks, pair_C=C, calibration=calibration)
        parts = [fit.part for fit in fits]
        scheme = "binary" if binary else "ovo"
        machine = Machine.of(parts, data.kernel, data.X, scheme, self.classes_, codes)
        self._machine = replace(
            machine, platt=None if calibration is None else np.array([fit.platt for fit in fits])
        )
        self.shape_fit_, self.fit_status_ = data.X.shape, int(self.certificate_.verdict != "optimal")
        return self

    def _voting(self) -> dict[str, Any]:
        shape = choice(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        break_ties = flag(self.break_ties, "break_ties")
        if break_ties and shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        return {"by_class": shape == "ovr", "break_ties": break_ties}

    def _fitted(self) -> Machine:
        return replace(super()._fitted(), **self._voting())  # as in scikit-learn, these need no new fit

    def _calibration(self, data: Data, codes: Indices) -> Calibration:
        with as_input_error():
            seed = check_random_state(self.random_state).randint(2**31 - 1)
        return Calibration(seed, data.weights / self.class_weight_[codes])

    def _calibrates(self) -> bool:
        # scikit-learn's own default is now this word, which arrives with SVC(**theirs.get_params()).
        return self.probability != "deprecated" and flag(self.probability, "probability")

    def _gives_probabilities(self) -> bool:
        if not self.probability or self.probability == "deprecated":
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @property
    def n_support_(self) -> Array:
        return np.asarray(self._fitted().n_support)


class KernelLogisticRegression(_Classifier):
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
        data, codes = self._labelled(X, y, sample_weight)
        binary = len(self.classes_) == 2
        tasks = [_task(label, codes, codes >= 0, k) for k, label in enumerate(self.classes_.tolist())]
        fits = self._train(partial(logistic, lam=lam, offset=offset), data, tasks[1:] if binary else tasks)
        parts = [fit.part for fit in fits]
        scheme = "binary" if binary else "ovr"
        self._machine = replace(Machine.of(parts, data.kernel, data.X, scheme, self.classes_), logistic=True)
        return self
