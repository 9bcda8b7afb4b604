"""Results go to standard output. Notes, warnings and progress go to standard error."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

from dualforms._core.files import STANDARD, write_text
from dualforms._core.process import bar_type, is_watched, progress_bar
from dualforms._core.records import json_ready
from dualforms._core.text import printable
from dualforms.errors import InputError

# Remarks wait for this long, so that a run that fails at once prints its error alone.
PATIENCE = 2.0
_waiting: list[str] = []


def say(line: str) -> None:
    click.echo(printable(line), err=True)


def note(*texts: str) -> None:
    _waiting.extend(f"Note: {text}" for text in texts)


def warning(message: Any, *_: Any, **__: Any) -> None:
    """In place of `warnings.showwarning`."""
    if (line := "Warning: " + " ".join(str(message).split())) not in _waiting:
        _waiting.append(line)


def forget() -> None:
    _waiting.clear()


def flush() -> None:
    while _waiting and sys.stderr:
        # On a terminal, any progress bar is cleared first.
        with bar_type().external_write_mode(sys.stderr) if is_watched() else nullcontext():
            say(_waiting.pop(0))


def result(text: str, aside: bool = False) -> None:
    """Print the result. It goes `aside`, to standard error, when a file takes standard output."""
    flush()
    if sys.stdout is None:
        raise InputError("Standard output is closed, so the result cannot be written.")
    click.echo(text, err=aside)


def json_result(data: dict[str, Any]) -> None:
    result(json.dumps(json_ready(data), indent=2, allow_nan=False))


@contextmanager
def own_errors() -> Iterator[None]:
    """Takes these before click does, which would exit with the status of a failed answer."""
    try:
        yield
    except KeyboardInterrupt:
        raise click.Abort from None
    except BrokenPipeError:
        raise InputError("The output was closed before all of it was written.") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or 'Input or output failed'}: {error.strerror or error}."
        ) from None


@contextmanager
def working(activity: str | None = None, jobs: int | None = None) -> Iterator[None]:
    """Around long work. A terminal shows the `activity` with a clock."""
    done = threading.Event()
    clock = threading.Thread(target=_tick, args=(activity, done), daemon=True)
    clock.start()
    try:
        with _stdout_to_stderr(), _deaf_workers(jobs):
            yield
    finally:
        done.set()
        clock.join()


@contextmanager
def _deaf_workers(jobs: int | None) -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, and each would print a traceback. We stop them ourselves.

    They inherit this thread's block on the signal. The command's other threads still receive it.
    """
    if (jobs or 1) == 1 or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):  # each lifts the block when it starts
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _tick(activity: str | None, done: threading.Event) -> None:
    if done.wait(PATIENCE):
        return
    flush()
    if activity and is_watched():
        with progress_bar(desc=activity, bar_format="{desc}: {elapsed}") as bar:
            bar.start_t -= PATIENCE
            while not done.wait(0.5):
                bar.refresh()


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Solvers print from C as well as from Python, and would spoil JSON."""
    with ExitStack() as stack:
        if sys.stdout and sys.stderr:
            stack.callback(os.close, kept := os.dup(1))
            stack.callback(os.dup2, kept, 1)
            os.dup2(2, 1)
            stack.enter_context(redirect_stdout(sys.stderr))
        yield


def check_files(path: str | None, *inputs: str | None, as_json: bool = False) -> None:
    """Check the file to write before the work, so that a slip in a name costs neither time nor an input."""
    if inputs.count(STANDARD) > 1:
        raise InputError("Standard input can be read once. Give - for one file, and name the others.")
    if path == STANDARD and as_json:
        raise InputError("--json and the file - both go to standard output. Name the file, or drop --json.")
    if path is None or path == STANDARD:
        return
    target = Path(path)
    if target.is_dir() or path.endswith(("/", os.sep)):
        raise InputError(f"'{path}' is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {target.parent}. Make it first.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: permission is denied. Choose another place.")
    if target.exists() and any(name and os.path.exists(name) and target.samefile(name) for name in inputs):
        raise InputError(f"{path} is an input of this command, and would be lost. Write to another file.")


def write_report(path: str | None, subject: Any, problem: Any = None, data: str | None = None) -> None:
    if path is not None:
        from dualforms._core.displayable import display

        with working("drawing"):
            page = display("_page").report(subject, problem=problem, data=data)
        write_text(path, page)
        note(f"Wrote the report to {place(path)}.")


def place(path: str) -> str:
    return "standard output" if path == STANDARD else path
