"""Every error and warning that dualforms raises."""

from __future__ import annotations

import copy
from typing import Any, Self


class DualformsError(Exception):
    """The base of all our errors. The message is `reason`, followed by `remedy` where that is held apart.

    Parameters
    ----------
    *args : object
        The reason, as for any exception.
    remedy : str, optional
        What to do about it.

    Examples
    --------
    >>> import dualforms as dfm
    >>> try:
    ...     dfm.svm([[0], [1]], [0, 1], C=-1)
    ... except dfm.DualformsError as error:
    ...     print(type(error).__name__)
    InputError
    """

    remedy = ""

    def __init__(self, *args: object, remedy: str = "") -> None:
        super().__init__(*args)
        self.remedy = remedy

    @property
    def reason(self) -> str:
        """The message without its remedy."""
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}" if self.remedy else self.reason

    def _at(self, place: str) -> Self:
        """The same error, with the place where it arose named first."""
        placed = copy.copy(self)
        placed.args = (f"{place}: {self.reason}",)
        return placed


class InputError(DualformsError, ValueError):
    """Bad input. The message names the cause, the place and the remedy.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.svm([[0], [float("nan")]], [0, 1])
    Traceback (most recent call last):
    dualforms.errors.InputError: X has NaN in row 1, column 0. Drop that row or replace the value.
    """


class TooLargeError(InputError):
    """Work that would not fit in the memory budget, refused before allocating.

    Examples
    --------
    >>> import numpy as np
    >>> import dualforms as dfm
    >>> problem = dfm.svm(np.arange(5000)[:, None], np.arange(5000) % 2)
    >>> with dfm.memory_budget(0.01):
    ...     problem.gram.matrix
    Traceback (most recent call last):
    dualforms.errors.TooLargeError: Holding the Gram matrix of 5,000 rows ...
    """


class IndefiniteKernelError(InputError):
    """The Gram matrix has really negative eigenvalues, and `indefinite="raise"` was asked for.

    Examples
    --------
    >>> import dualforms as dfm
    >>> from dualforms import kernels
    >>> dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed(), indefinite="raise")
    Traceback (most recent call last):
    dualforms.errors.IndefiniteKernelError: The Gram matrix is not PSD...
    """


class SolverError(DualformsError, RuntimeError):
    """A solver cannot take the problem, or returned no answer at all.

    Examples
    --------
    >>> import dualforms as dfm
    >>> try:
    ...     dfm.dual(dfm.logistic([[0], [1]], [0, 1])).solve("OSQP")
    ... except dfm.SolverError as error:
    ...     print(error)
    OSQP cannot take the dual...
    """


class NotSeparableError(DualformsError, ValueError):
    """No hard margin exists, or no f within the tube of an SVR at C = inf, or float64 cannot tell.

    Parameters
    ----------
    message : str
        The reason.
    witness : Witness, optional
        A point of both classes' convex hulls: its `weights` on the rows sum to 1 over each class. Its
        `proved` is True where that holds in exact arithmetic, and so no margin exists.
    remedy : str, optional
        What to do about it.

    Examples
    --------
    >>> import math
    >>> import dualforms as dfm
    >>> try:
    ...     dfm.solve(dfm.svm([[0], [1], [2]], [0, 1, 0], C=math.inf))
    ... except dfm.NotSeparableError as error:
    ...     print(error.witness.weights.round(3))
    [0.5 1.  0.5]
    """

    def __init__(self, message: str, witness: Any = None, *, remedy: str = "") -> None:
        super().__init__(message, remedy=remedy)
        self.witness = witness


class DualformsWarning(UserWarning):
    """The base of all our warnings.

    Examples
    --------
    >>> import warnings
    >>> import dualforms as dfm
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", dfm.DualformsWarning)  # any doubt now stops the program
    ...     solution = dfm.solve(dfm.svm([[0], [1]], [0, 1]))
    """


class IndefiniteKernelWarning(DualformsWarning):
    """The Gram matrix was not PSD, so its projection was solved instead.

    Examples
    --------
    >>> import warnings
    >>> import dualforms as dfm
    >>> from dualforms import kernels
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", dfm.IndefiniteKernelWarning)
    ...     solution = dfm.solve(dfm.svm([[1, 2], [2, 1]], [0, 1], kernels.Precomputed()))
    >>> solution.certificate.projected
    True
    """


class NotCertifiedWarning(DualformsWarning):
    """An answer was returned that its certificate does not call optimal.

    Examples
    --------
    >>> import warnings
    >>> import dualforms as dfm
    >>> form = dfm.dual(dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10))
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", dfm.NotCertifiedWarning)
    ...     form.solve("CLARABEL", polish=False, max_iter=1)
    Traceback (most recent call last):
    dualforms.errors.NotCertifiedWarning: ...
    """
