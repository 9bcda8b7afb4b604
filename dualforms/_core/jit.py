"""How we compile with numba. Importing this module loads numba, so import its users late."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(*fastmath: str) -> Callable[[F], F]:
    """Compile without the GIL, allowing the named LLVM fast-math flags, and cache on disk if possible."""

    def decorate(function: F) -> F:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath) or False}
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            return cast(F, numba.njit(**options)(function))

    return decorate
