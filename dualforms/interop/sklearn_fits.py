"""What a fitted model claims: an answer to one problem."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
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


# By class pair, class or target, or under None alone. Each is built when it is judged, to spare memory.
Fits: TypeAlias = dict[Any, Callable[[], Fit]]


class OtherDataError(InputError):
    """The model's stored rows or shapes show that it was fitted to other data."""


def other_data(model: Any, evidence: str) -> InputError:
    return OtherDataError(
        f"This {type(model).__name__} was not fitted to these data: {evidence}. "
        "Pass the X, y and sample_weight that it was fitted to, in the same order."
    )


def class_codes(model: Any, y: Any, n: int) -> Indices:
    """Each row's position in `model.classes_`."""
    labels = np.asarray(y)
    if labels.shape not in ((n,), (n, 1)):
        raise InputError(f"y has shape {labels.shape}. Pass {n} labels, one per row of X.")
    known = {label: k for k, label in enumerate(model.classes_.tolist())}
    codes = np.array([known.get(label, -1) for label in labels.ravel().tolist()], dtype=np.intp)
    if (codes < 0).any():
        row = int(np.argmin(codes))
        raise other_data(
            model, f"row {row} has the label {labels.ravel().tolist()[row]!r}, which it never saw"
        )
    if absent := sorted(set(known.values()) - set(codes.tolist())):
        raise other_data(model, f"no row has its class {list(known)[absent[0]]!r}")
    return codes


def targets(model: Any, y: Any, n: int, expected: int) -> Array:
    """y with one column for each target."""
    Y = np.asarray(y)
    if Y.ndim not in (1, 2) or len(Y) != n:
        raise InputError(f"y has shape {Y.shape}. Pass {n} rows, one per row of X.")
    if (found := Y.size // n) != expected:
        raise other_data(model, f"it has {expected} targets and y has {found}")
    return Y.reshape(n, expected)


def reached_limit(model: Any, part: int = 0) -> int | None:
    """`max_iter`, if the model's solver used all of it."""
    used = getattr(model, "n_iter_", None)
    limit = model.max_iter
    if used is None or limit is None or limit < 0:
        return None
    counts = np.atleast_1d(used)
    return int(limit) if counts[min(part, len(counts) - 1)] >= limit else None


def row_weights(sample_weight: Any, n: int) -> Array:
    """scikit-learn also takes one number for all the rows."""
    given = 1.0 if sample_weight is None else sample_weight
    return inputs.vector(np.full(n, given) if np.isscalar(given) else given, "sample_weight", n)


def with_constant(X: Matrix, value: float) -> Matrix:
    """X with one more column, whose weight is then a penalised offset."""
    from scipy import sparse

    column = np.full((X.shape[0], 1), value)
    return sparse.hstack([X, column], format="csr") if inputs.is_sparse(X) else np.hstack([X, column])
