"""What a fitted model claims: an answer to one problem."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array, Indices, Matrix
from dualforms.errors import InputError
from dualforms.problem import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    name: str
    problem: Problem
    alpha: Array | None = None
    w0: float | None = None
    w: Array | None = None
    rows: Indices | None = None  # those of the user's data that the problem holds, if not all
    limit: int | None = None  # max_iter, if the solver ran into it
    notes: tuple[str, ...] = ()
    coef: Array | None = None
    rho: float | None = None
    tol: float | None = None  # that of the solver's own stopping rule
    advice: str | None = None  # for a failure that nothing explains
    unpenalised: bool = False  # whether the problem is meant in the limit lam = 0
    otherwise: Fit | None = None  # the same model, read with a setting that it does not record


# By class pair, class or target, or under None alone. Each is built when it is judged, to spare memory.
Fits: TypeAlias = dict[Any, Callable[[], Fit]]


def in_textbook_scale(fit: Fit) -> Fit:
    """From LIBSVM's, in which a one-class answer is nu n times as large, and a nu-SVM's is divided by rho."""
    problem = fit.problem
    if not problem.offsets.anchored:
        return fit
    assert fit.w0 is not None
    assert problem.nu is not None
    k = problem.C
    if problem.loss.classifier:  # the model does not keep its rho, but sum alpha = nu gives it back
        assert fit.alpha is not None
        if not fit.alpha.any():  # at w = 0 there was no rho to divide by, and no multipliers were kept
            return replace(fit, alpha=None, coef=fit.alpha if fit.w is None else None)
        k = problem.nu / float(np.abs(fit.alpha).sum())
    note = f"The figures are in the textbook's scale, which is {k:.6g} times the model's own."
    return replace(
        fit,
        alpha=None if fit.alpha is None else k * fit.alpha,
        w0=k * fit.w0,
        w=None if fit.w is None else k * fit.w,
        rho=None if problem.loss.novelty else k,
        notes=(*fit.notes, note),
    )


class OtherDataError(InputError):
    """The model's stored rows or shapes show that it was fitted to other data."""


def other_data(model: Any, evidence: str) -> InputError:
    return OtherDataError(
        f"This {type(model).__name__} was not fitted to these data: {evidence}. "
        "Pass the X, y and sample_weight that it was fitted to, in the same order."
    )


def class_codes(model: Any, y: Any, n: int, weights: Array | None = None) -> Indices:
    """Each row's position in `model.classes_`. It is -1 for a class that had no weight and was left out."""
    labels = np.asarray(y)
    if labels.shape not in ((n,), (n, 1)):
        raise InputError(f"y has shape {labels.shape}. Pass {n} labels, one per row of X.")
    known = {label: k for k, label in enumerate(model.classes_.tolist())}
    codes = np.array([known.get(label, -1) for label in labels.ravel().tolist()], dtype=np.intp)
    dropped = np.zeros(n, dtype=bool) if weights is None else weights == 0
    if weights is not None and isinstance(by_class := model.class_weight, dict):
        dropped |= [by_class.get(label) == 0 for label in labels.ravel().tolist()]
    if (unseen := (codes < 0) & ~dropped).any():
        row = int(np.argmax(unseen))
        raise other_data(
            model, f"row {row} has the label {labels.ravel().tolist()[row]!r}, which it never saw"
        )
    if absent := sorted(set(known.values()) - set(codes.tolist())):
        raise other_data(model, f"no row has its class {list(known)[absent[0]]!r}")
    return codes


def indicators(model: Any, y: Any, columns: int) -> Array:
    """0 or 1 for each row and each of the model's binary problems. A multilabel y is that already."""
    given = inputs.dense(y) if inputs.is_sparse(y) else np.asarray(y)
    if given.ndim == 2 and given.shape[1] > 1:
        return targets(model, given, len(given), columns)
    codes = class_codes(model, given, len(np.atleast_1d(given)))
    return np.asarray(np.eye(len(model.classes_), dtype=int)[codes][:, -columns:])


def targets(model: Any, y: Any, n: int, expected: int) -> Array:
    """y with one column for each target."""
    Y = np.asarray(y)
    if Y.ndim not in (1, 2) or len(Y) != n:
        raise InputError(f"y has shape {Y.shape}. Pass {n} rows, one per row of X.")
    if (found := Y.size // n) != expected:
        raise other_data(model, f"it has {expected} targets and y has {found}")
    return Y.reshape(n, expected)


def is_ours(model: Any) -> bool:
    return any(kind.__module__.startswith("dualforms.") for kind in type(model).__mro__)


def stop_of(model: Any, part: int = 0) -> dict[str, Any]:
    """The `limit` and `tol` of a Fit. Our estimators take both settings and are bound by neither."""
    return {} if is_ours(model) else {"limit": reached_limit(model, part), "tol": model.tol}


def reached_limit(model: Any, part: int = 0) -> int | None:
    """`max_iter`, if the solver used all of it. LIBLINEAR records only the most that any class took."""
    used = getattr(model, "n_iter_", None)
    limit = model.max_iter
    if used is None or limit is None or limit < 0:
        return None
    counts = np.atleast_1d(used)
    return int(limit) if counts[min(part, len(counts) - 1)] >= limit else None


def own_weights(model: Any, part: int = 0, sign: float = 1.0) -> Array | None:
    """The weights that an estimator of ours predicts with, if it has them as well as `dual_coef_`."""
    weights = model._machine.weights if is_ours(model) else None
    return None if weights is None else sign * weights[part]


def row_weights(sample_weight: Any, n: int) -> Array:
    """scikit-learn also takes one number for all the rows."""
    given = 1.0 if sample_weight is None else sample_weight
    return inputs.vector(np.full(n, given) if np.isscalar(given) else given, "sample_weight", n)


def with_constant(X: Matrix, value: float) -> Matrix:
    """X with one more column, whose weight is then a penalised offset."""
    from scipy import sparse

    column = np.full((X.shape[0], 1), value)
    return sparse.hstack([X, column], format="csr") if inputs.is_sparse(X) else np.hstack([X, column])
