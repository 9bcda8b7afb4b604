"""Typed access to what a file holds, none of which is trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms.errors import InputError

NONE = type(None)


def damaged(part: str) -> InputError:
    return InputError(f"The model is damaged: its {part} is missing or invalid. Copy or save it again.")


def check(holds: Any, part: str) -> None:
    if not holds:
        raise damaged(part)


def field(data: Any, name: str, *kinds: type) -> Any:
    check(isinstance(data, dict) and name in data and type(data[name]) in kinds, f"field '{name}'")
    return data[name]


def texts(values: list[Any], name: str) -> tuple[str, ...]:
    check(all(type(value) is str for value in values), f"field '{name}'")
    return tuple(values)


def array(arrays: dict[str, Array], name: str, kind: str, *shape: int | None) -> Array:
    """Finite 64-bit floats (kind "f") or integers from 0 up ("i"). None in `shape` allows any length."""
    found, part = arrays.get(name), f"array '{name}'"
    if found is None or (found.dtype.kind, found.itemsize, found.ndim) != (kind, 8, len(shape)):
        raise damaged(part)
    check(all(wanted in (None, size) for wanted, size in zip(shape, found.shape, strict=True)), part)
    check(np.isfinite(found).all() if kind == "f" else (found >= 0).all(), part)
    return np.array(found, dtype=f"={kind}8", order="C")


def scalars(values: Any, what: str) -> list[Any]:
    """Labels or tokens as JSON holds them."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    for value in plain:
        if type(value) not in (str, int, bool) and not (type(value) is float and np.isfinite(value)):
            raise InputError(f"The {what} {repr(value)[:60]} cannot be stored. Use text or finite numbers.")
    return plain
