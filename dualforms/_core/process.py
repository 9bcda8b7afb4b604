"""What we share with the rest of the process: its forks and its standard error."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any


def after_fork(repair: Callable[[], None]) -> None:
    """Run `repair` in each forked child, where the parent's other threads no longer exist."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=repair)


class Lock:
    """A reentrant lock that a forked child finds open, even if another of the parent's threads held it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        with suppress(RuntimeError):  # it is open already in a child forked by the thread that held it
            self._lock.release()


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


def _open_locks() -> None:
    for lock in _locks:
        lock._lock = threading.RLock()
    if sys.version_info < (3, 12):  # until then, each cached_property held a lock while it computed
        modules = [vars(module) for name, module in sys.modules.items() if name.startswith("dualforms.")]
        classes = {item for names in modules for item in names.values() if isinstance(item, type)}
        for member in (member for each in classes for member in vars(each).values()):
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


after_fork(_open_locks)


class _Hidden:
    """A progress bar that shows nothing."""

    n = 0

    def update(self, steps: int = 1) -> None: ...

    def set_description(self, text: str) -> None: ...

    def close(self) -> None: ...


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook, and not a pipe or a log."""
    in_notebook = any(kind.__module__.startswith("ipykernel") for kind in type(sys.stderr).__mro__)
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def progress_bar(wanted: bool = True, **options: Any) -> Any:
    """A bar with tqdm's `options`, shown only to someone who is watching. The caller closes it."""
    return bar_type()(leave=False, **options) if wanted and is_watched() else _Hidden()


@cache
def bar_type() -> Any:
    """tqdm without its monitor thread, and without its process lock, which would fix how processes start."""
    from tqdm.auto import tqdm

    bar: Any = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())
    after_fork(lambda: bar.set_lock(threading.RLock()))
    return bar
