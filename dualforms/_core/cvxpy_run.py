"""Running a cvxpy problem with no warning, no chatter, no lost Ctrl-C and no global filter."""

from __future__ import annotations

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dualforms._core import timing
from dualforms._core.process import Lock, after_fork

# The options of `Problem.solve` that cvxpy uses to compile. The solver takes the rest.
_FOR_COMPILING = ("gp", "enforce_dpp", "ignore_dpp", "canon_backend")
# These ask cvxpy for more than one run of one solver.
_FOR_CVXPY_ALONE = {"qcp", "nlp", "requires_grad", "bibtex", "method", "solver_path"}
_SETUP_POLL_SECONDS = 0.001


def _c_flag(module: str, function: str) -> bool:
    """A solver's own record of Ctrl-C, where its build exports one. Its status can hide that."""
    path = getattr(sys.modules.get(module), "__file__", None)
    read = getattr(ctypes.CDLL(path), function, None) if path else None
    return bool(read and read())


def _ecos_caught(raw: Any) -> bool:
    return raw["info"]["exitFlag"] == -4 or _c_flag("_ecos", "check_ctrlc")


def _osqp_caught(raw: Any) -> bool:
    return raw.info.status == "interrupted" or _c_flag("osqp.ext_builtin", "osqp_is_interrupted")


# These install their own handler for Ctrl-C while they run. Each function tells whether it fired.
_CAUGHT_CTRL_C: dict[str, Callable[[Any], bool]] = {
    "ECOS": _ecos_caught,
    "ECOS_BB": _ecos_caught,
    "OSQP": _osqp_caught,
    "SCS": lambda raw: raw["info"]["status_val"] == -5,
}
# They take turns. Two at once would restore each other's handler, and Python's would be gone for good.
_TURN = Lock()
_running: list[_Muted] = []


def solve(problem: Any, solver: str, **options: Any) -> None:
    """`problem.solve(solver=solver, **options)`, cold by default. Read `problem.status` for the outcome.

    It takes cvxpy's steps one by one: only the raw result shows an interruption, and the last step would
    warn of an inaccurate answer, which is for our own checks to judge.
    """
    import cvxpy as cp

    # With a warm start, Clarabel keeps the options of the solve before.
    warm_start = options.pop("warm_start", False)
    if options.keys() & _FOR_CVXPY_ALONE:
        problem.solve(solver=solver, warm_start=warm_start, **options)
        return
    verbose = options.pop("verbose", False)
    compiling = {name: options.pop(name) for name in _FOR_COMPILING if name in options}
    for parameter in problem.parameters():
        if parameter.value is None:
            raise cp.error.ParameterError(f"The parameter {parameter.name()} has no value. Give it one.")
    with timing.compiling():
        data, chain, inverse = problem.get_problem_data(
            solver, verbose=verbose, solver_opts=options, **compiling
        )
    verbose = options.pop("solver_verbose", verbose)
    name = chain.solver.name()
    with timing.solving():
        raw = _guarded(
            name, verbose, lambda: chain.solve_via_data(problem, data, warm_start, verbose, options)
        )
    solution = chain.invert(raw, inverse)
    if solution.status in cp.settings.ERROR:
        raise cp.SolverError(f"Solver {name} failed.")
    problem.unpack(solution)
    problem._solver_stats = cp.problems.problem.SolverStats.from_dict(solution.attr, name)


def _guarded(solver: str, verbose: bool, run: Callable[[], Any]) -> Any:
    if solver not in _CAUGHT_CTRL_C:
        return run()
    with _TURN:
        with ExitStack() as stack:
            stack.enter_context(_Muted(not verbose and solver in ("OSQP", "SCS")))
            if solver == "SCS":
                stack.enter_context(_handler_kept_during_setup())
            raw = run()
        if _CAUGHT_CTRL_C[solver](raw):
            _pass_on_ctrl_c()
            raise KeyboardInterrupt
    return raw


def _pass_on_ctrl_c() -> None:
    """The signal was meant for the program's own handler, in the main thread."""
    main = threading.main_thread().ident
    if main and hasattr(signal, "pthread_kill"):
        signal.pthread_kill(main, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def _handler_kept_during_setup() -> Iterator[None]:
    """SCS catches Ctrl-C while it factorises, in `SCS.__init__`, and then forgets it.

    So a second thread puts the program's handler back. Only the C functions may do that outside the main one.
    """
    pointer = ctypes.c_void_p
    handler = ctypes.PYFUNCTYPE(pointer, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    install = ctypes.PYFUNCTYPE(pointer, ctypes.c_int, pointer)(("PyOS_setsig", ctypes.pythonapi))
    own = handler(signal.SIGINT)
    caller = threading.get_ident()
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_SETUP_POLL_SECONDS):
            if handler(signal.SIGINT) != own:
                if sys._current_frames()[caller].f_code.co_name == "__init__":
                    install(signal.SIGINT, own)
                return

    watcher = threading.Thread(target=watch, name="dualforms-scs", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


class _Muted:
    """Stands in for standard output and drops what this thread writes. OSQP prints even when told not to."""

    def __init__(self, wanted: bool) -> None:
        self._stream = sys.stdout
        self._thread = threading.get_ident() if wanted and sys.stdout else None

    def __enter__(self) -> None:
        _running.append(self)
        if self._thread:
            sys.stdout = self

    def __exit__(self, *error: object) -> None:
        # Another thread may have redirected the stream meanwhile, and will put this object back.
        self._thread = None
        if sys.stdout is self:
            sys.stdout = self._stream
        _running.clear()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _end_inherited_run() -> None:
    """The solver that another thread was running will never put back the stream or the handler."""
    if _running:
        _running[0].__exit__()
        if (handler := signal.getsignal(signal.SIGINT)) is not None:
            signal.signal(signal.SIGINT, handler)


after_fork(_end_inherited_run)
