"""Every error and warning that dualforms raises."""

from __future__ import annotations

import copy
from typing import Any, Self


class DualformsError(Exception):
    """The base of all our errors. The message is `reason`, followed by `remedy` where that is held apart."""

    remedy = ""

    def __init__(self, *args: object, remedy: str = "") -> None:
        super().__init__(*args)
        self.remedy = remedy

    @property
    def reason(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}" if self.remedy else self.reason

    def _at(self, place: str) -> Self:
        """The same error, with the place where it arose named first."""
        placed = copy.copy(self)
        placed.args = (f"{place}: {self.reason}",)
        return placed


class InputError(DualformsError, ValueError):
    """Bad input. The message names the cause, the place and the remedy."""


class TooLargeError(InputError):
    """Work that would not fit in the memory budget, refused before allocating."""


class IndefiniteKernelError(InputError):
    """The Gram matrix has really negative eigenvalues, and `indefinite="raise"` was asked for."""


class SolverError(DualformsError, RuntimeError):
    """A solver cannot take the problem, or returned no answer at all."""


class NotSeparableError(DualformsError, ValueError):
    """No hard margin exists. `witness` holds a point of both classes' convex hulls."""

    def __init__(self, message: str, witness: Any = None, *, remedy: str = "") -> None:
        super().__init__(message, remedy=remedy)
        self.witness = witness


class DualformsWarning(UserWarning):
    """The base of all our warnings."""


class IndefiniteKernelWarning(DualformsWarning):
    """The Gram matrix was not PSD, so its projection was solved instead."""


class NotCertifiedWarning(DualformsWarning):
    """An answer was returned that its certificate does not call optimal."""
