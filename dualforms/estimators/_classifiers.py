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
from dualforms.post import pairwise
from dualforms.post.machine import Machine
from dualforms.problem import logistic, svm
from dualforms.solvers.pairs import Task


class _Classifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]
    class_weight: Any

    def decision_function(self, X: Any) -> Array:
        return self._fitted().decision_function(self._new_rows(X))

    def _gives_probabilities(self) -> bool:
        return True

    @available_if(lambda self: self._gives_probabilities())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """One column for each of `classes_`. Each row sums to one."""
        return self._fitted().predict_proba(self._new_rows(X))

    @available_if(lambda self: self._gives_probabilities())  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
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
        kept, weights = totals * factors > 0, data.weights * factors[codes]
        if kept.sum() < 2:
            raise InputError(
                f"y has {kept.sum()} class with a positive weight: {labels[kept].tolist()}. "
                "The number of classes has to be greater than one, so add rows of another."
            )
        self.classes_, self.class_weight_ = labels[kept], factors[kept]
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
    """The support vector classifier, one-vs-one for several classes, with scikit-learn's parameters.

    `kernel` is a name, a kernel object or a function. `C=math.inf` is the hard margin. `n_jobs` spreads the
    class pairs over joblib's workers, and `max_time` limits a fit in seconds. The fit is polished and
    certified to the lesser of `tol` and 1e-6: see `certificate_`. `shrinking`, `cache_size`, `verbose` and
    `max_iter` steer LIBSVM's solver, and have no effect here.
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
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.probability, self.class_weight, self.random_state = probability, class_weight, random_state
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.tol, self.n_jobs, self.max_time = tol, n_jobs, max_time
        self.shrinking, self.cache_size, self.verbose, self.max_iter = (
            shrinking,
            cache_size,
            verbose,
            max_iter,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._voting()
        C = math.inf if isinstance(self.C, float) and math.inf == self.C else number(self.C, "C", above=0)
        data, codes = self._labelled(X, y, sample_weight)
        labels = self.classes_.tolist()
        binary = len(labels) == 2
        tasks = [
            _task((labels[i], labels[j]), codes, (codes == i) | (codes == j), j if binary else i)
            for i, j in zip(*pairwise.pairs(len(labels)), strict=True)
        ]
        with as_input_error():
            seed = check_random_state(self.random_state).randint(2**31 - 1) if self._calibrates() else None
        fits = self._train(partial(svm, C=C), data, tasks, pair_C=C, platt_seed=seed)
        parts, scheme = [fit.part for fit in fits], "binary" if binary else "ovo"
        machine = Machine.of(parts, data.kernel, data.X, scheme, self.classes_, codes)
        self._machine = replace(
            machine, platt=None if seed is None else np.array([fit.platt for fit in fits])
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
    """Minimise 1/2 |w|^2 + C sum log(1 + exp(-y f)), one-vs-rest for several classes.

    The kernel's parameters are those of `SVC`, and the others those of scikit-learn's `LogisticRegression`.
    `max_iter` has no effect: `max_time` limits a fit in seconds.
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
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.fit_intercept, self.class_weight = fit_intercept, class_weight
        self.tol, self.max_iter, self.n_jobs, self.max_time = tol, max_iter, n_jobs, max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        lam, offset = 1 / number(self.C, "C", above=0), flag(self.fit_intercept, "fit_intercept")
        data, codes = self._labelled(X, y, sample_weight)
        binary = len(self.classes_) == 2
        tasks = [_task(label, codes, codes >= 0, k) for k, label in enumerate(self.classes_.tolist())]
        fits = self._train(partial(logistic, lam=lam, offset=offset), data, tasks[1:] if binary else tasks)
        parts, scheme = [fit.part for fit in fits], "binary" if binary else "ovr"
        self._machine = replace(Machine.of(parts, data.kernel, data.X, scheme, self.classes_), logistic=True)
        return self
