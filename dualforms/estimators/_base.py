"""What the estimators share: parameters, input checks, and the fitted machine."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from dualforms._core import inputs
from dualforms._core.clock import Deadline
from dualforms._core.types import Array, Rows
from dualforms.errors import DualformsError, InputError
from dualforms.estimators import _certificates, _kernel
from dualforms.estimators._tasks import Task
from dualforms.estimators._training import Fitted, Training
from dualforms.kernels import Kernel, Linear, Precomputed
from dualforms.kernels.supplied import as_kernel
from dualforms.post.certify import TOL
from dualforms.post.machine import Machine
from dualforms.problem import Problem
from dualforms.verifying.parts import overall


class Data(NamedTuple):
    kernel: Kernel
    X: Rows
    y: Array
    weights: Array


@contextmanager
def as_input_error() -> Iterator[None]:
    """scikit-learn's complaints about input, in their words and our type."""
    try:
        yield
    except DualformsError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A fit leaves a Machine, which predicts, and a certificate."""

    tol: float
    max_time: float | None
    _machine: Machine
    _penalty = "l2"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_machine")

    def _fitted(self) -> Machine:
        check_is_fitted(self)
        return self._machine

    def predict(self, X: Any) -> Array:
        """Predict at new rows.

        Parameters
        ----------
        X : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in `fit`.

        Returns
        -------
        ndarray
            A label for each row or, from a regressor, f.

        Examples
        --------
        >>> from dualforms.estimators import SVC
        >>> X = [[0], [1], [3], [4]]
        >>> y = ["no", "no", "yes", "yes"]
        >>> SVC().fit(X, y).predict([[0.5], [3.5]]).tolist()
        ['no', 'yes']
        """
        return self._fitted().predict(self._new_rows(X))

    @property
    def intercept_(self) -> Array:
        return self._fitted().intercept

    def _new_rows(self, X: Any) -> Any:
        if self._fitted().n_inputs is None:
            return X
        with as_input_error():
            return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def _data(self, X: Any, y: Any, sample_weight: Any, **y_options: bool) -> Data:
        for name in ("_machine", "certificate_"):  # a failed fit must not leave the last one's behind
            self.__dict__.pop(name, None)
        sequences = self._sequences(X)
        if sequences is not None:
            self.__dict__.pop("n_features_in_", None)
        with as_input_error():
            X, y = self._validated(X, y, sequences, y_options)
        if y.shape[0] != X.shape[0]:
            raise InputError(f"y has {y.shape[0]} rows and X has {X.shape[0]}. Pass one target per row of X.")
        weights = _weights(sample_weight, X.shape[0])
        kernel = self._resolved_kernel(X, weights)
        X = kernel.rows(X, "X")
        if isinstance(kernel, Precomputed):
            kernel.diagonal(X)  # refuses a matrix that is not square
        return Data(kernel, X, inputs.dense(y), weights)

    def _validated(self, X: Any, y: Any, sequences: Rows | None, y_options: Any) -> tuple[Rows, Array]:
        if sequences is not None:
            return sequences, validate_data(self, y=y, **y_options)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, **y_options)
        return inputs.matrix(X, "X"), y

    def _sequences(self, X: Any) -> Rows | None:
        """X as sequences, if the kernel reads it so."""
        return None

    def _resolved_kernel(self, X: Rows, weights: Array) -> Kernel:
        return Linear()

    def _training(self, state: Callable[..., Problem], data: Data, **options: Any) -> Training:
        # Any tol that scikit-learn takes is accepted, since a loose one is only ever tightened.
        tol = min(inputs.number(self.tol, "tol", above=0), TOL)
        deadline = Deadline(self.max_time)
        return Training(state, data.kernel, data.X, data.weights, tol, deadline, **options)

    def _train(self, training: Training, tasks: Sequence[Task]) -> list[Fitted]:
        return training.run(tasks, inputs.jobs(getattr(self, "n_jobs", None)))

    def _certify(self, tasks: Sequence[Task], fits: Sequence[Fitted]) -> None:
        """`fit` calls this itself, so that a warning names the line of its caller."""
        parts = {task.key: fit.certificate for task, fit in zip(tasks, fits, strict=True)}
        self.certificate_ = fits[0].certificate if len(fits) == 1 else overall(parts)
        self.n_iter_: Any = np.array([fit.iterations for fit in fits])
        _certificates.warn(self.certificate_, type(self).__name__)


class KernelEstimator(Estimator):
    """The model is an expansion over rows, in a kernel of the user's choice."""

    kernel: Any
    gamma: Any
    degree: Any
    coef0: float

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters.

        Parameters
        ----------
        deep : bool, default True
            Whether to include the fields of a kernel object, as `kernel__gamma` and the like.

        Returns
        -------
        dict
            The values by name.

        Examples
        --------
        >>> from dualforms import kernels
        >>> from dualforms.estimators import SVC
        >>> SVC(kernel=kernels.RBF(gamma=2)).get_params()["kernel__gamma"]
        2.0
        """
        return dict(super().get_params(deep)) | (_kernel.parameters(self.kernel) if deep else {})

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Kernels are immutable, so `kernel__gamma` and the like put a changed copy in place.

        Parameters
        ----------
        **params
            New values, by the names that `get_params` lists.

        Returns
        -------
        self
            The same estimator.

        Examples
        --------
        >>> from dualforms import kernels
        >>> from dualforms.estimators import SVC
        >>> SVC(kernel=kernels.RBF()).set_params(kernel__gamma=2).kernel
        RBF(gamma=2.0)
        """
        kernel = params.get("kernel", self.kernel)
        if not hasattr(kernel, "set_params") and any(key.startswith("kernel__") for key in params):
            kernel = _kernel.changed(kernel, params)
            params = {k: v for k, v in params.items() if not k.startswith("kernel__")} | {"kernel": kernel}
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed" or isinstance(self.kernel, Precomputed)
        return tags

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was used, with gamma as a number."""
        return self._fitted().kernel

    @property
    def support_(self) -> Array:
        return self._fitted().support

    @property
    def support_vectors_(self) -> Rows:
        return np.empty((0, 0)) if isinstance(self.kernel_, Precomputed) else self._machine.vectors

    @property
    def dual_coef_(self) -> Array:
        return self._fitted().coef

    @property
    def coef_(self) -> Array:
        if not isinstance(self.kernel_, Linear) or (weights := self._fitted().weights) is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return weights

    def _sequences(self, X: Any) -> Rows | None:
        if isinstance(self.kernel, str):
            return None
        kernel = as_kernel(self.kernel)
        try:
            rows = kernel.rows(X, "X")
        except InputError:
            if _takes_numbers(kernel):
                return None  # scikit-learn's check then gives the message that its users know
            raise
        return rows if rows.ndim == 1 else None

    def _resolved_kernel(self, X: Rows, weights: Array) -> Kernel:
        if isinstance(self.kernel, str):
            return _kernel.named(self.kernel, self.gamma, self.degree, self.coef0, X, weights)
        return as_kernel(self.kernel, X)


def cost(C: Any) -> float:
    """C, where infinity allows no row any slack."""
    return math.inf if isinstance(C, float) and math.inf == C else inputs.number(C, "C", above=0)


def target_task(data: Data) -> Task:
    """The one problem of a regressor with one target."""
    rows = np.flatnonzero(data.weights)
    return Task(0, rows, inputs.vector(data.y, "y", len(data.y))[rows])


def _takes_numbers(kernel: Kernel) -> bool:
    try:
        return bool(kernel.rows(np.zeros((1, 2)), "X").ndim == 2)
    except InputError:
        return True


def _weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None or isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n, 1.0 if sample_weight is None else sample_weight)
    weights = inputs.vector(sample_weight, "sample_weight", n)
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"sample_weight is negative in row {row}: {weights[row]:g}. Use 0 to leave a row out."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some row a positive weight.")
    return weights
