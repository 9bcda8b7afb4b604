"""What `SVC` and `NuSVC` share: one problem for each pair of classes, their vote, and Platt's sigmoids."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from dualforms._core.inputs import choice, flag
from dualforms._core.types import Array, Indices
from dualforms.errors import InputError
from dualforms.estimators._base import Data, as_input_error
from dualforms.estimators._classifier import Classifier, class_task
from dualforms.estimators._libsvm import LibsvmEstimator
from dualforms.estimators._platt import Calibration
from dualforms.estimators._tasks import Task
from dualforms.estimators._training import Fitted
from dualforms.post.machine import Machine
from dualforms.problem import Problem


class _NoSigmoidsError(NotFittedError, InputError):  # type: ignore[misc]
    """Caught as scikit-learn's error, or as ours."""


class Voting(Classifier, LibsvmEstimator):
    probability: bool | str
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def _pairs(self, codes: Indices) -> list[Task]:
        """As in scikit-learn, f is positive for the second of two classes, but for the first of each pair."""
        labels = self.classes_.tolist()
        if len(labels) == 2:
            return [class_task(tuple(labels), codes, codes >= 0, positive=1)]
        members = [codes == k for k in range(len(labels))]
        signs = [np.where(own, 1, -1).astype(np.int8) for own in members]
        tasks = []
        for i, j in itertools.combinations(range(len(labels)), 2):
            (rows,) = (members[i] | members[j]).nonzero()
            tasks.append(Task((labels[i], labels[j]), rows, signs[i][rows]))
        return tasks

    def _train_pairs(
        self, state: Callable[..., Problem], data: Data, codes: Indices, tasks: Sequence[Task], **options: Any
    ) -> list[Fitted]:
        self._voting()  # so that a bad parameter is refused before the work
        calibration = self._calibration(data, codes) if self._calibrates() else None
        return self._train(self._training(state, data, calibration=calibration, **options), tasks)

    def _keep_pairs(self, fits: Sequence[Fitted], data: Data, codes: Indices) -> None:
        scheme = "binary" if len(fits) == 1 else "ovo"
        machine = Machine.of([fit.part for fit in fits], data.kernel, data.X, scheme, self.classes_, codes)
        platt = np.array([fit.platt for fit in fits]) if self._calibrates() else None
        self._keep(replace(machine, platt=platt), data)

    def _voting(self) -> dict[str, Any]:
        shape = choice(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        break_ties = flag(self.break_ties, "break_ties")
        return {"by_class": shape == "ovr", "break_ties": break_ties}

    def predict(self, X: Any) -> Array:
        machine = self._fitted()
        if machine.break_ties and not machine.by_class:
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        return super().predict(X)

    def _probabilities(self, X: Any) -> Array:
        if self._fitted().platt is None:
            raise _NoSigmoidsError(
                "predict_proba is not available when fitted with probability=False. Fit the model again."
            )
        return super()._probabilities(X)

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
