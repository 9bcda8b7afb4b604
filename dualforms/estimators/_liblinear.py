"""What LIBLINEAR's machines share. Their offset is the weight of a constant feature, and so is penalised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dualforms._core.columns import widened
from dualforms._core.inputs import dense, flag, frozen, number, vector
from dualforms._core.types import Array
from dualforms.errors import InputError
from dualforms.estimators._base import Data, Estimator
from dualforms.estimators._training import Fitted, Training
from dualforms.interop.sklearn_fits import with_constant
from dualforms.post.machine import Explicit, Machine, Part
from dualforms.problem import Problem


class LiblinearEstimator(Estimator):
    fit_intercept: bool
    intercept_scaling: float
    _sparse_coef = False

    def _constant(self) -> float:
        """The value of the constant feature, or 0 for none."""
        if not flag(self.fit_intercept, "fit_intercept"):
            return 0.0
        return number(self.intercept_scaling, "intercept_scaling", above=0)

    def _linear_training(self, data: Data, **terms: Any) -> Training:
        X = with_constant(data.X, constant) if (constant := self._constant()) else data.X
        return self._training(partial(Problem, offset=False, **terms), data._replace(X=X))

    def _keep(self, fits: Sequence[Fitted], data: Data, scheme: str, classes: Array | None = None) -> None:
        parts = [_on_own_columns(fit.part, self._constant()) for fit in fits]
        self._machine = Machine.of(parts, data.kernel, data.X, scheme, classes)
        self._sparse_coef = False
        self.n_iter_ = max(fit.iterations for fit in fits)

    @property
    def _explicit(self) -> Explicit:
        explicit = self._fitted().explicit
        assert explicit is not None
        return explicit

    @property
    def coef_(self) -> Any:
        if self._sparse_coef:
            return widened(self._explicit.weights, self._explicit.columns, self.n_features_in_)
        weights = self._explicit.on(None, self.n_features_in_).weights
        return frozen(weights[0] if self._machine.classes is None else weights.view())

    @coef_.setter
    def coef_(self, values: Any) -> None:
        old = self._explicit.on(None, self.n_features_in_)
        self._overwrite(old, old._replace(weights=_like(old.weights, values, "coef_")))

    @property
    def intercept_(self) -> Any:
        """As in scikit-learn, a plain 0.0 where none was fitted."""
        intercept = self._explicit.intercept
        return frozen(intercept.view()) if self.fit_intercept or intercept.any() else 0.0

    @intercept_.setter
    def intercept_(self, values: Any) -> None:
        old = self._explicit.intercept
        new = _like(old, np.full(len(old), values) if np.ndim(values) == 0 else values, "intercept_")
        self._overwrite(self._explicit, self._explicit._replace(intercept=new))

    def _overwrite(self, old: Explicit, explicit: Explicit) -> None:
        """The certificate was of the fitted weights, and says nothing of others."""
        if not all(map(np.array_equal, explicit[:3], old[:3])):
            self.__dict__.pop("certificate_", None)
            self._machine = replace(self._machine, explicit=explicit, intercept=explicit.intercept)


def _like(old: Array, values: Any, name: str) -> Array:
    new = dense(values)
    if new.squeeze().shape != old.squeeze().shape:
        raise InputError(f"{name} has shape {new.shape}, and the model's has {old.shape}. Pass that shape.")
    return vector(new.ravel(), name, old.size).reshape(old.shape)


def _on_own_columns(part: Part, constant: float) -> Part:
    """w alone, with the constant feature's weight as the offset. The model then holds no training row."""
    assert part.explicit is not None
    w, _, _, columns = part.explicit
    w0 = constant * float(w[-1]) if constant else 0.0
    own = slice(-1 if constant else None)
    if columns is not None and not len(columns[own]):  # X is all zeros
        w = np.append(0.0, w)
        columns = np.append(0, columns)
    explicit = Explicit(
        w[own], np.zeros(len(w[own])), np.array(w0), None if columns is None else columns[own]
    )
    return Part(np.arange(0), np.zeros(0), w0, explicit)
