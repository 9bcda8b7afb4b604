"""What the classifiers share: labels, class weights, decision values and probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from dualforms._core.inputs import number
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.estimators._base import Data, Estimator, as_input_error
from dualforms.estimators._tasks import Task


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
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
        return self._probabilities(X)

    def _probabilities(self, X: Any) -> Array:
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

    def _labelled(self, data: Data) -> tuple[Data, Indices]:
        """The data with class weights applied, and each row's class number, or -1 if it has no weight."""
        with as_input_error():
            check_classification_targets(data.y)
        labels, codes = np.unique(data.y, return_inverse=True)
        totals = np.bincount(codes, data.weights)
        factors = self._class_factors(labels.tolist(), totals)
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

    def _class_factors(self, labels: list[Any], totals: Array) -> Array:
        return _class_weights(self.class_weight, labels, totals)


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


def class_task(key: Any, codes: Indices, used: Array, positive: int) -> Task:
    rows = np.flatnonzero(used)
    return Task(key, rows, np.where(codes[rows] == positive, 1, -1).astype(np.int8))


def against_the_rest(classes: Array, codes: Indices) -> list[Task]:
    """One task for each class. Of two classes, the second's says all."""
    tasks = [class_task(label, codes, codes >= 0, k) for k, label in enumerate(classes.tolist())]
    return tasks[1:] if len(tasks) == 2 else tasks
