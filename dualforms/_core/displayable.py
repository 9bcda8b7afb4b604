"""The base of everything that can be shown, and its one door up to `dualforms.display`."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from dualforms._core.description import Description, Verbatim
from dualforms._core.formula.fitting import NOTEBOOK
from dualforms._core.rendering import html, latex, plain


def display(module: str) -> Any:
    """A module of `dualforms.display`, which knows how kernels and forms are typeset."""
    return import_module(f"dualforms.display.{module}")


class Displayable:
    """Write `_describe`, and `print`, notebooks and `display.latex` all follow from it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # IPython prefers a class's own __repr__ to a hook that it only inherits.
        cls._repr_pretty_ = Displayable._repr_pretty_  # type: ignore[method-assign]

    def _describe(self) -> Description | Verbatim:
        """A class that writes only `__str__` shows that text as it stands."""
        return Verbatim(str(self))

    def __str__(self) -> str:
        return plain.render(self._describe())

    def _repr_html_(self) -> str:
        return html.render(self._describe())

    def _repr_latex_(self) -> str | None:
        """For a notebook that is exported to LaTeX. A result with no formula goes as its text."""
        description = self._describe()
        typeset = isinstance(description, Description) and description.has_math
        return latex.render(description, NOTEBOOK) if typeset else None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
