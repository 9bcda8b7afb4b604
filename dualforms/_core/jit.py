"""Functions that numba compiles, and that can also run as they are written, on NumPy.

Loading numba takes most of a second, and the first compilation several. So small work is interpreted, until
that has cost about as much as loading would. Both ways give the same bits, provided that a function has no
fast-math flag and rounds only as its source says: see `simd`. Nothing here loads numba before it is needed.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from dualforms._core import clock

F = TypeVar("F", bound=Callable[..., Any])

# Up to this many rows, one interpreted solve takes less time than loading numba.
FEW_ROWS = 500
# About what it costs to load numba and compiled code from its cache.
REPAID_SECONDS = 0.5
# With nothing in the cache, the first fit would wait many times as long, so it takes more to repay that.
REPAID_UNCACHED_SECONDS = 5.0


class _ThisThread(threading.local):
    is_interpreting = False


_thread = _ThisThread()
_interpreted_seconds = 0.0


def is_disabled() -> bool:
    """Whether numba's own switch asks for no compiling at all."""
    return os.environ.get("NUMBA_DISABLE_JIT", "0").strip() not in ("", "0")


def is_loaded() -> bool:
    return bool(_numba.cache_info().currsize)


@cache
def _numba() -> Any:
    import numba

    import dualforms._core.lowering  # noqa: F401

    return numba


class Native:
    """A function that is compiled when it is first called, from Python or from other compiled code."""

    def __init__(self, source: Callable[..., Any], fastmath: set[str]) -> None:
        update_wrapper(self, source)
        self.source = source
        self.options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath or False}
        self.options["no_cfunc_wrapper"] = True  # no function is passed as a value
        self.is_inner = False
        self._dispatcher: Any = None

    @property
    def dispatcher(self) -> Any:
        if self._dispatcher is None:
            with clock.paused():
                self._dispatcher = self._new_dispatcher()
        return self._dispatcher

    def _new_dispatcher(self) -> Any:
        numba = _numba()
        if numba.config.DISABLE_JIT:
            return self.interpreted
        try:
            dispatcher = numba.njit(cache=True, **self.options)(self.source)
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            dispatcher = numba.njit(**self.options)(self.source)
        dispatcher.compile = clock.paused()(dispatcher.compile)  # which also loads from the cache
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """How numba asks an object what it stands for."""
        return _numba().typeof(self.dispatcher)

    def __call__(self, *args: Any) -> Any:
        if _thread.is_interpreting or self.is_inner:
            return self.source(*args)
        if self._dispatcher is None and is_disabled():
            return self.interpreted(*args)
        return self.dispatcher(*args)

    def interpreted(self, *args: Any) -> Any:
        """Run the source, and that of each function that it calls."""
        global _interpreted_seconds
        started = time.thread_time()
        _thread.is_interpreting = True
        try:
            with np.errstate(all="ignore"):
                return self.source(*args)
        finally:
            _thread.is_interpreting = False
            _interpreted_seconds += time.thread_time() - started


def compiled(*fastmath: str) -> Callable[[F], F]:
    """Compile without the GIL, allowing the named LLVM fast-math flags, and cache on disk if possible."""

    def decorate(function: F) -> F:
        return cast(F, Native(function, set(fastmath)))

    return decorate


def inner(function: F) -> F:
    """`compiled`, for a function that only other such functions call. It compiles in half the time."""
    native = Native(function, set())
    native.options["no_cpython_wrapper"] = True
    native.is_inner = True
    return cast(F, native)


def stop_interpreting() -> None:
    """Compile even small work from now on."""
    global _interpreted_seconds
    _interpreted_seconds = max(_interpreted_seconds, REPAID_UNCACHED_SECONDS)


def interprets(small: bool) -> bool:
    """Whether work is interpreted now. No result may depend on the answer, since it changes with time."""
    return is_disabled() or (small and not is_loaded() and not _is_repaid())


def _is_repaid() -> bool:
    if _interpreted_seconds < REPAID_SECONDS:
        return False
    return _interpreted_seconds >= REPAID_UNCACHED_SECONDS or has_cache()


@cache
def has_cache() -> bool:
    """Whether the small solver was compiled before, into the folder that numba tries first."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parents[1] / "solvers"
    return any(Path(folder).glob("*/_small_native.*.nbi"))


def interpreted(function: F) -> F:
    """A `compiled` function, run as it is written."""
    return cast(F, cast(Native, function).interpreted)


def when_repaid(function: F, small: bool) -> F:
    """A `compiled` function, to be interpreted if the work is small and compiling has not yet paid."""
    return interpreted(function) if interprets(small) else function
