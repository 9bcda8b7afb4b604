"""The one hold on BLAS threads.

Idle BLAS threads spin for tens of milliseconds after each call, which starves our own. So a solve holds BLAS
to one thread, and lifts the hold for a large operation. Most libraries have one count for the whole process:
the first holder lowers it and the last, in whichever thread, gives it back.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from dualforms._core.process import Lock, after_fork

WIDE_ROWS = 1000  # on fewer rows, several BLAS threads cost more than they save
RETRY_SECONDS = 0.02  # how often to try again to give back a count that another thread has locked


@cache
def _libraries(per_thread: bool) -> list[Any]:
    """The BLAS libraries whose count is each thread's own, or the others."""
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in found if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    on_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    return bool(on_openmp or library.internal_api == "mkl")


def _set(library: Any, count: int) -> bool:
    """Whether the count was set. It is not, while the user's own limit is in force in another thread."""
    library.set_num_threads(count)
    if library.internal_api == "openblas":
        # threadpoolctl now lets no other thread change the count, until this one gives up that right.
        library.clear_controlling_thread()
    return bool(library.num_threads == count)


class _Hold:
    """Counts the holders of some libraries, and remembers each count that it lowered."""

    def __init__(self, per_thread: bool) -> None:
        self.per_thread = per_thread
        self.lock = Lock()
        self.holders = 0
        self.is_joint = False  # whether the latest holder found the count lowered already
        self.owed: dict[Any, int] = {}
        self.waiter: threading.Thread | None = None

    def change(self, by: int) -> None:
        libraries = _libraries(self.per_thread)
        with self.lock:
            if by > 0:
                self.is_joint = bool(self.holders or self.owed)
            self.holders += by
            if self.holders:
                self._lower(libraries)
                return
            if self.is_joint and self.owed:
                # This thread may be inside a limit of the user's, which only another thread would respect.
                outsider = threading.Thread(target=self._give_back)
                outsider.start()
                outsider.join()
            else:
                self._give_back()
            if self.owed and not (self.waiter and self.waiter.is_alive()):
                self.waiter = threading.Thread(target=self._wait, name="dualforms-blas", daemon=True)
                self.waiter.start()

    def _lower(self, libraries: list[Any]) -> None:
        for library in libraries:
            count = library.num_threads or 1
            if count > 1 and library not in self.owed and _set(library, 1):
                self.owed[library] = count

    def _give_back(self) -> None:
        for library, count in list(self.owed.items()):
            found = library.num_threads
            if _set(library, count):
                del self.owed[library]
                if found != 1:  # the user chose this meanwhile
                    _set(library, found)

    def _wait(self) -> None:
        """A limit that the user began during a hold will end by restoring our 1. Mend that when it does."""
        while True:
            time.sleep(RETRY_SECONDS)
            with self.lock:
                if not self.holders:
                    self._give_back()
                if self.holders or not self.owed:
                    self.waiter = None
                    return


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.is_holding = False
        self.hold = _Hold(per_thread=True)


_shared = _Hold(per_thread=False)
_own = _ThisThread()


def _drop_other_holders() -> None:
    if _shared.holders or _shared.owed:
        _shared.is_joint = False
        _shared.change(_own.is_holding - _shared.holders)


after_fork(_drop_other_holders)


def _switch(holding: bool) -> None:
    if by := holding - _own.is_holding:
        _libraries(False)  # the first call imports, and Ctrl-C there must find nothing half done
        _own.is_holding = holding
        _shared.change(by)
        _own.hold.change(by)


@contextmanager
def serial_blas(wanted: bool = True) -> Iterator[None]:
    """Keep BLAS to one thread or, with False, lift this thread's hold on it."""
    before = _own.is_holding
    try:
        _switch(wanted)
        yield
    finally:
        _switch(before)


def wide_blas(rows: int) -> AbstractContextManager[None]:
    """Lift this thread's hold for an operation on more than WIDE_ROWS rows."""
    return serial_blas(False) if rows > WIDE_ROWS else nullcontext()


def counts() -> list[int]:
    """The threads that each library would have without our hold."""
    found = []
    for hold in (_shared, _own.hold):
        libraries = _libraries(hold.per_thread)
        with hold.lock:
            owed = hold.owed if hold.holders else {}
            found += [owed.get(library) or library.num_threads for library in libraries]
    return [count for count in found if count]
