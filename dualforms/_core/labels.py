"""Two classes of any type, as -1 and +1."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.inputs import flat, frozen, is_missing
from dualforms._core.types import Array
from dualforms.errors import InputError


def signs(y: Any, n: int, one_suffices: bool = False) -> tuple[Array, Array]:
    """y as -1 and +1, and the two labels in sorted order."""
    try:
        labels = np.array(y)
        # Among strings, NumPy would turn NaN into the label "nan", and 1 into the same label as "1".
        if labels.dtype.kind in "US" and not isinstance(y, np.ndarray):
            given = np.array(y, dtype=object)
            labels = labels if all(isinstance(v, str | bytes) for v in given.flat) else given
    except ValueError:
        raise InputError(f"y has rows of different lengths. Pass {n} labels, one per row of X.") from None
    labels = flat(labels, "y", n)
    _require_present(labels, np.ma.getmaskarray(y).reshape(n) if np.ma.isMaskedArray(y) else False)
    try:
        classes, first = np.unique(labels, return_index=True)
    except TypeError:
        row = next((i for i, v in enumerate(labels) if type(v) is not type(labels[0])), 0)
        raise InputError(f"y has labels that cannot be sorted, from row {row}. Use one type.") from None
    if len(classes) == 1 and one_suffices:
        classes = _with_second(classes)
    elif len(classes) == 1:
        raise InputError(f"y has one class, {classes.tolist()[0]!r}, from row 0 on. Add rows of a second.")
    if len(classes) > 2:
        row = int(np.sort(first)[2])
        raise InputError(
            f"y has {len(classes)} classes; the third, {labels.tolist()[row]!r}, first occurs in row {row}. "
            "Keep two classes, or use dualforms.estimators for more."
        )
    return frozen(np.where(labels == classes[1], 1.0, -1.0)), frozen(classes)


def _with_second(classes: Array) -> Array:
    """A lone label and a name for the other side. It is the positive class, unless it is 0, False or less."""
    label = classes[0]
    if classes.dtype.kind == "b":
        return np.array([False, True])
    if classes.dtype.kind in "iuf":
        signed = classes.astype(int) if classes.dtype.kind == "u" else classes
        return np.sort(np.append(signed, -signed if label else signed + 1))
    return np.array([f"not {label}", label], dtype=None if classes.dtype.kind == "U" else object)


def _require_present(labels: Array, masked: Array | bool) -> None:
    missing = np.zeros(len(labels), dtype=bool) | masked
    if labels.dtype.kind in "fcmM":
        missing |= ~np.isfinite(labels)
    elif labels.dtype == object:
        missing |= [is_missing(label) or label in (np.inf, -np.inf) for label in labels]
    if missing.any():
        row = int(np.argmax(missing))
        raise InputError(f"y has NaN, infinity or a missing label in row {row}. Drop that row or label it.")
