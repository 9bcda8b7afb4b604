"""The one door from the numerical layers up to `dualforms.display`, opened only when something is shown."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def display() -> Any:
    return import_module("dualforms.display")


class Displayable:
    """Shows as HTML in notebooks, and as its `str` at an IPython prompt."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # IPython prefers a class's own __repr__ to a hook that it only inherits.
        cls._repr_pretty_ = Displayable._repr_pretty_  # type: ignore[method-assign]

    def _repr_html_(self) -> str:
        return str(display().html(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
