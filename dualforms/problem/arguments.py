"""Checks of what a problem is stated with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array
from dualforms.errors import InputError

# Beyond this range the squares of multipliers leave float64.
_LARGEST = 1e100


def checked_strength(value: Any, name: str) -> float:
    x = inputs.number(value, name, above=0)
    if not 1 / _LARGEST <= x <= _LARGEST:
        raise InputError(f"{name} is {x:g}. Pass a number from {1 / _LARGEST:g} to {_LARGEST:g}.")
    return x


def column_names(X: Any, given: Iterable[Any] | None, d: int | None) -> tuple[str, ...] | None:
    if given is None:
        columns = getattr(X, "columns", None)
        return tuple(map(str, columns)) if columns is not None and len(columns) == d else None
    names = tuple(map(str, given)) if np.iterable(given) and not isinstance(given, str) else ()
    if len(names) != d:
        raise InputError(
            f"feature_names has {len(names)} names, but X has {d or 'no'} columns. "
            "Pass a list with one for each."
        )
    return names


def checked_weights(sample_weight: Any, n: int) -> Array:
    s = inputs.vector(np.ones(n) if sample_weight is None else sample_weight, "sample_weight", n)
    if (bad := (s < 0) | (s > _LARGEST)).any():
        row = int(np.argmax(bad))
        kind = "negative" if s[row] < 0 else "too large"
        raise InputError(f"sample_weight is {kind} in row {row}: {s[row]:g}. Use 0 to leave a row out.")
    if not s.any():
        raise InputError("sample_weight is zero from row 0 on. Give some row a positive weight.")
    return s
