"""How a command ends: 0 for a pass, 1 for an answer that fails, 2 and a short message for all else."""

from __future__ import annotations

import io
import os
import sys
import warnings
from contextlib import suppress
from typing import Any, NoReturn

import click

from dualforms.cli import _console
from dualforms.errors import DualformsError, DualformsWarning

FAILED = 1
ERROR = 2


def examples(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  dualforms {command}" for command in commands)


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **options: Any) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a label that the console cannot show is spelled out
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", DualformsWarning)
                warnings.filterwarnings("ignore", module="openpyxl")  # of styles, which hold no value
                warnings.showwarning = _console.warning
                options["standalone_mode"] = False
                status: Any = super().main(*args, **options)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            status = ERROR
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("DUALFORMS_TRACEBACK"):
                raise
            _report(error)
            status = ERROR
        sys.exit(status or 0)

    def make_context(self, *args: Any, **options: Any) -> click.Context:
        with _console.own_errors():
            return super().make_context(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        _console.forget()
        with _console.own_errors():
            return super().invoke(ctx)


def _report(error: BaseException) -> None:
    with suppress(OSError):
        _console.say(f"Error: {_message(error)}")
        if isinstance(error, click.UsageError) and error.ctx:
            _console.say(f"See '{error.ctx.command_path} --help'.")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would flush it again at exit, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _message(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message().replace("\n", " ")
    if isinstance(error, DualformsError):
        return str(error).replace("\n", " ")
    if _was_interrupted(error):
        return "Interrupted."
    if isinstance(error, MemoryError):
        return "The memory ran out. Use fewer rows or features."
    first = str(error).partition("\n")[0]
    return f"A fault in dualforms: {type(error).__name__}: {first}. Set DUALFORMS_TRACEBACK=1 to see where."


def _was_interrupted(error: BaseException | None) -> bool:
    """Compiled code passes Ctrl-C on as the cause of another error."""
    if error is None or isinstance(error, KeyboardInterrupt | click.Abort):
        return error is not None
    return _was_interrupted(error.__cause__ or error.__context__)
