"""The linear support vector classifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from dualforms import losses
from dualforms._core.inputs import choice, number
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.estimators._base import as_input_error
from dualforms.estimators._classifier import Classifier, against_the_rest
from dualforms.estimators._liblinear import LiblinearEstimator
from dualforms.estimators._tasks import Task
from dualforms.estimators._training import Fitted, Training

_LOSSES = {"hinge": losses.Hinge, "squared_hinge": losses.SquaredHinge}


class LinearSVC(Classifier, LiblinearEstimator):
    """The linear support vector classifier, with scikit-learn's parameters and a certificate for every fit.

    It minimises 1/2 |w|^2, or sum |w_j|, plus C sum loss(y f), one-vs-rest for several classes. The offset
    is the weight of a constant feature, and is penalised like the others.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default "l2"
        "l1" sets weights to exactly zero. Either goes with either loss.
    loss : {"squared_hinge", "hinge"}, default "squared_hinge"
        max(0, 1 - y f), squared or not.
    tol : float, default 1e-4
        The relative duality gap that counts as optimal. At most 1e-6 is used, and a loose one saves no time.
    C : float, default 1.0
        The weight of the loss against the penalty, above 0.
    multi_class : {"ovr", "crammer_singer"}, default "ovr"
        "crammer_singer" is for two classes only, where it is the hinge loss at 2 C with the l2 penalty.
    fit_intercept : bool, default True
        Whether to add the constant feature.
    intercept_scaling : float, default 1
        That feature's value. The larger it is, the less the offset is penalised.
    class_weight : dict or "balanced", optional
        A factor on the weights of each label's rows. Of three classes or more, each one's factor counts only
        in its own problem, as in LIBLINEAR.
    dual, verbose, random_state, max_iter
        Accepted for scikit-learn's sake, with no effect.
    max_time : float, optional
        After this many seconds, the best answer so far is certified and kept.

    Attributes
    ----------
    certificate_ : Certificate
        That of the fit. For several problems it is the worst one's, with all of them in `parts`.
    coef_ : ndarray of shape (1, d) or (n_classes, d)
        The weights w of each problem.
    intercept_ : ndarray or float
        The offset of each problem, or 0.0 without `fit_intercept`.
    classes_ : ndarray
        The labels that have any weight, sorted.
    class_weight_ : ndarray
        The factor that each class got from `class_weight`.
    n_iter_ : int
        The most solver runs that a problem took, usually one.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had any.

    Examples
    --------
    >>> from dualforms.estimators import LinearSVC
    >>> model = LinearSVC().fit([[-1], [1]], ["no", "yes"])
    >>> print(model.coef_.round(6), model.certificate_.verdict)
    [[0.8]] optimal
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        max_time: float | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.max_time = max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify the problem of each class against the rest.

        Parameters
        ----------
        X : array-like or sparse matrix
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
        >>> from dualforms.estimators import LinearSVC
        >>> list(LinearSVC().fit([[0, 0], [0, 2], [2, 0]], ["a", "b", "c"]).certificate_.parts)
        ['a', 'b', 'c']
        """
        plain = self._data(X, y, sample_weight)
        data, codes = self._labelled(plain)
        terms = self._terms()
        tasks = against_the_rest(self.classes_, codes)
        training = self._linear_training(data, **terms)
        if len(tasks) == 1 or np.array_equal(data.weights, plain.weights):
            fits = self._train(training, tasks)
        else:
            fits = _each_with_its_weights(training, tasks, codes, plain.weights)
        self._certify(tasks, fits)
        self._keep(fits, data, "binary" if len(tasks) == 1 else "ovr", self.classes_)
        self._penalty = terms["penalty"]
        return self

    def _terms(self) -> dict[str, Any]:
        C = number(self.C, "C", above=0)
        loss = _LOSSES[choice(self.loss, "loss", tuple(_LOSSES))]()
        penalty = choice(self.penalty, "penalty", ("l2", "l1"))
        if choice(self.multi_class, "multi_class", ("ovr", "crammer_singer")) == "ovr":
            return {"loss": loss, "C": C, "penalty": penalty}
        if len(self.classes_) > 2:
            raise InputError(
                f"multi_class='crammer_singer' joins the {len(self.classes_)} classes in one loss, which "
                "dualforms cannot solve or certify. Use multi_class='ovr', or scikit-learn's LinearSVC."
            )
        # The two classes' weights are w/2 and -w/2, so their penalty is a quarter of |w|^2.
        return {"loss": losses.Hinge(), "C": 2 * C, "penalty": "l2"}

    def _gives_probabilities(self) -> bool:
        return False

    def sparsify(self) -> Self:
        """Give `coef_` as a CSR array from now on. Predictions are unchanged.

        Returns
        -------
        self
            The same estimator.

        Examples
        --------
        >>> from dualforms.estimators import LinearSVC
        >>> LinearSVC("l1").fit([[-1, 0], [1, 0]], [0, 1]).sparsify().coef_.nnz
        1
        """
        self._fitted()
        self._sparse_coef = True
        return self

    def densify(self) -> Self:
        """Give `coef_` as a dense array again, as `fit` leaves it.

        Returns
        -------
        self
            The same estimator.

        Examples
        --------
        >>> from dualforms.estimators import LinearSVC
        >>> print(LinearSVC().fit([[-1], [1]], [0, 1]).sparsify().densify().coef_.round(6))
        [[0.8]]
        """
        self._fitted()
        self._sparse_coef = False
        return self


def _each_with_its_weights(
    training: Training, tasks: Sequence[Task], codes: Indices, plain: Array
) -> list[Fitted]:
    """LIBLINEAR weights a class in its own problem, and leaves the rest at their `plain` weights."""
    fits = []
    for k, task in enumerate(tasks):
        weights = np.where(codes == k, training.weights, plain)
        rows = np.flatnonzero(weights)
        own = Task(task.key, rows, np.where(codes[rows] == k, 1, -1))
        fits += replace(training, weights=weights).run([own], None)
    return fits


def l1_min_c(
    X: Any, y: Any, *, loss: str = "squared_hinge", fit_intercept: bool = True, intercept_scaling: float = 1.0
) -> float:
    """The C up to which the l1 penalty leaves every weight at zero. This calls scikit-learn's function.

    Parameters
    ----------
    X : array-like or sparse matrix
        One row for each example.
    y : array-like of shape (n,)
        Labels.
    loss : {"squared_hinge", "log"}, default "squared_hinge"
        The loss of `LinearSVC`, or that of logistic regression.
    fit_intercept, intercept_scaling
        As in `LinearSVC`.

    Returns
    -------
    float
        Any larger C gives some feature, or the offset, a weight.

    Examples
    --------
    >>> from dualforms.estimators import l1_min_c
    >>> l1_min_c([[-1], [1]], ["no", "yes"])
    0.25
    """
    from sklearn import svm

    options = {"loss": loss, "fit_intercept": fit_intercept, "intercept_scaling": intercept_scaling}
    with as_input_error():
        return float(svm.l1_min_c(X, y, **options))
