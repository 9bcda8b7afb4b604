"""How much memory and how many threads a computation may use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from dualforms._core import blas, container
from dualforms._core.blas import serial_blas as serial_blas
from dualforms._core.inputs import number
from dualforms.errors import InputError, TooLargeError

GIB = 2**30
RAISE_BUDGET = "or raise the budget with dualforms.memory_budget(gib) or DUALFORMS_MEMORY_GIB."
_budget: ContextVar[float | None] = ContextVar("memory_budget", default=None)


@contextmanager
def memory_budget(gib: float) -> Iterator[None]:
    """Within this block, keep Gram matrices, factors and the kernel cache to `gib` GiB.

    Outside one, the budget is the variable DUALFORMS_MEMORY_GIB if set, else the lesser of 4 GiB and a
    quarter of the memory available, within any container's limit.

    Parameters
    ----------
    gib : float
        The budget in GiB, above 0.

    Returns
    -------
    context manager
        For a `with` statement. The earlier budget returns when the block ends.

    Examples
    --------
    >>> import dualforms as dfm
    >>> with dfm.memory_budget(0.5):
    ...     solution = dfm.solve(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1]))
    """
    token = _budget.set(number(gib, "gib", above=0) * GIB)
    try:
        yield
    finally:
        _budget.reset(token)


def budget() -> float:
    """The memory budget in bytes."""
    if (chosen := _budget.get()) is not None:
        return chosen
    if not (text := os.environ.get("DUALFORMS_MEMORY_GIB")):
        return _default_budget()
    try:
        return number(float(text), "gib", above=0) * GIB
    except ValueError:
        raise InputError(f"DUALFORMS_MEMORY_GIB is {text!r}. Set it to a positive number.") from None


@cache
def _default_budget() -> float:
    """Read once, so that the route taken does not drift as the process fills its memory."""
    import psutil

    return float(min(4 * GIB, min(psutil.virtual_memory().available, container.spare_memory()) / 4))


def require(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that needs more than the budget."""
    if n_bytes > budget():
        raise TooLargeError(
            f"{what} needs about {n_bytes / GIB:.3g} GiB, and the memory budget is {budget() / GIB:.3g} GiB.",
            remedy=f"{remedy}, {RAISE_BUDGET}",
        )


def threads() -> int:
    """The cores at hand, capped by a container, the usual variables, and any limit that is set on BLAS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = (os.environ.get(name, "").split(",")[0] for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    limits = [int(text) for text in asked if text.isdigit() and int(text) > 0]
    return int(min([cores, _quota(), *limits, *blas.counts()]))


@cache
def _quota() -> float:
    return container.cores()


@cache
def _pool(pid: int) -> Any:
    """One pool a process: a forked child inherits the parent's object but none of its threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="dualforms")


def in_parallel(work: Callable[[int, int], object], total: int, step: int) -> None:
    """Call work(start, stop) on each slice of range(total), sharing the slices among the threads.

    `work` must release the GIL to gain. numba's own thread pools are not used, because each is unsafe
    either after a fork or when called from several threads. Ctrl-C is seen between slices.
    """
    starts = list(range(0, total, step))[::-1]

    def drain() -> None:
        while True:
            try:
                start = starts.pop()
            except IndexError:
                return
            work(start, min(start + step, total))

    extra = min(threads(), len(starts)) - 1 if len(starts) > 1 else 0
    helpers = [_pool(os.getpid()).submit(drain) for _ in range(extra)]
    try:
        drain()
    finally:
        starts.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
