"""The SVM's whole path: alpha is piecewise linear in C."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dualforms._core.description import Description, Table, more
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import frozen, number, tolerance
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError, NotCertifiedWarning
from dualforms.paths.certified import certified_pieces, judged
from dualforms.paths.tracing import Piece
from dualforms.polish.process import certified, rank, warn_unless_certified
from dualforms.post.certify import TOL
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.solving import solve_quietly

_PLACES = ("outside", "margin", "inside")
_SHOWN = 20


class Event(NamedTuple):
    """At one value of C, a row changes its place.

    Attributes
    ----------
    C : float
        The breakpoint.
    row : int
        The row of X.
    before, after : str
        "inside" (alpha at its cap), "margin" (alpha free) or "outside" (alpha = 0).

    Examples
    --------
    >>> import dualforms as dfm
    >>> event = dfm.exact_path(dfm.svm([[0], [2]], [0, 1])).events[0]
    >>> print(round(event.C, 6), event.before, event.after)
    0.5 inside margin
    """

    C: float
    row: int
    before: str
    after: str


@dataclass(frozen=True, eq=False, repr=False)
class ExactPath(Displayable):
    """What `exact_path` returns.

    alpha is linear in C from 0 to the first breakpoint, between breakpoints, and from the last to `C_max`.

    Attributes
    ----------
    problem : Problem
        The problem as it was passed.
    breakpoints : ndarray of shape (k,)
        The values of C at which some row changes its place. Each was certified.
    alpha : ndarray of shape (k, n)
        The multipliers at each breakpoint.
    events : tuple of Event
        Which rows move at each.
    C_max : float
        How far the path reaches. It is infinite for a whole path.

    Examples
    --------
    >>> import dualforms as dfm
    >>> path = dfm.exact_path(dfm.svm([[0], [2]], [0, 1]))
    >>> print(path.alpha.round(6), path.C_max)
    [[0.5 0.5]] inf
    """

    problem: Problem
    breakpoints: Array
    alpha: Array
    events: tuple[Event, ...]
    C_max: float
    _last_rates: Array
    _tol: float

    def alpha_at(self, C: float) -> Array:
        """The multipliers read off the path, with no certificate. This is the quick way to draw it.

        Parameters
        ----------
        C : float
            From 0 to `C_max`.

        Returns
        -------
        ndarray of shape (n,)
            One multiplier for each row.

        Examples
        --------
        >>> import dualforms as dfm
        >>> path = dfm.exact_path(dfm.svm([[0], [2]], [0, 1]))
        >>> print(path.alpha_at(0.25).round(6))
        [0.25 0.25]
        """
        if (C := number(C, "C", least=0)) > self.C_max:
            raise InputError(
                f"C is {C:g}, and the path was traced to {self.C_max:g}. Use at(C), which solves."
            )
        k = int(np.searchsorted(self.breakpoints, C, "right"))
        start, alpha = (self.breakpoints[k - 1], self.alpha[k - 1]) if k else (0.0, np.zeros(self.problem.n))
        if k == len(self.breakpoints):
            return np.asarray(alpha + (C - start) * self._last_rates)
        return np.asarray(alpha + (C - start) / (self.breakpoints[k] - start) * (self.alpha[k] - alpha))

    def at(self, C: float) -> Solution:
        """The certified Solution at any C. Beyond `C_max` it is solved from the end of the path.

        Parameters
        ----------
        C : float
            Above 0. `math.inf` is the hard margin.

        Returns
        -------
        Solution
            The answer and its certificate. A warning says if it is not optimal.

        Examples
        --------
        >>> import dualforms as dfm
        >>> path = dfm.exact_path(dfm.svm([[0], [2]], [0, 1]))
        >>> round(path.at(0.25).margin, 6)
        2.0
        """
        problem = self.problem.variant(C=C)
        if self.C_max < problem.C or (problem.hard_margin and self._last_rates.any()):
            start = self.alpha[-1] if len(self.alpha) else None
            solution = solve_quietly(problem, tol=self._tol, warm_start=start)
        else:
            alpha = self.alpha[-1] if problem.hard_margin else self.alpha_at(C)
            solution = judged(problem, alpha, self._tol)
            if not certified(solution):
                solution = min(solution, solve_quietly(problem, tol=self._tol, warm_start=solution), key=rank)
        warn_unless_certified(solution)
        return solution

    @property
    def verdict(self) -> Verdict:
        """`optimal` for the path up to `C_max`, or `undecided` if no piece of it could be certified."""
        return Verdict.OPTIMAL if self.C_max > 0 else Verdict.UNDECIDED

    @property
    def notes(self) -> tuple[str, ...]:
        """Where the path ends, unless it is whole."""
        return () if math.isinf(self.C_max) else (f"The path is certified only {self._reach}.",)

    def to_dict(self) -> dict[str, Any]:
        """The breakpoints, their multipliers and the events, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.exact_path(dfm.svm([[0], [2]], [0, 1])).to_dict()["events"][0]["after"]
        'margin'
        """
        events = [event._asdict() for event in self.events]
        return record(self, "problem", "C_max", "breakpoints", "alpha", events=events)

    def __repr__(self) -> str:
        return f"<ExactPath: {len(self.breakpoints):,} breakpoints, {self._reach}>"

    @property
    def _reach(self) -> str:
        return "for every C" if math.isinf(self.C_max) else f"for C up to {self.C_max:.6g}"

    def _describe(self) -> Description:
        rows = [(f"{e.C:.9g}", e.row, e.before, e.after) for e in self.events[:_SHOWN]]
        table = Table(
            ("C", "row", "from", "to"), rows, "rrll", more(len(self.events), len(rows), "more events")
        )
        return Description(
            "SVM path", [table], lead=[f"with {len(self.breakpoints):,} breakpoints, {self._reach}"]
        )


def exact_path(problem: Problem, C_max: float | None = None, *, tol: float = TOL) -> ExactPath:
    """Trace an SVM's multipliers, which are piecewise linear in C, from C = 0 upwards.

    Parameters
    ----------
    problem : Problem
        An SVM. Its own C plays no part.
    C_max : float, optional
        Where to stop. By default, as far as can be certified.
    tol : float, default 1e-6
        The relative duality gap to which each breakpoint is certified.

    Returns
    -------
    ExactPath
        The breakpoints, and a Solution at any C.

    Examples
    --------
    >>> import dualforms as dfm
    >>> path = dfm.exact_path(dfm.svm([[0], [2]], [0, 1]))
    >>> print(path.breakpoints.round(6))
    [0.5]
    """
    _require_svm(require_problem(problem))
    whole = C_max is None or (isinstance(C_max, float) and C_max == math.inf)
    tol = tolerance(tol)
    goal = math.inf if whole else number(C_max, "C_max", above=0)
    warn_if_projected(problem)
    pieces, reach = certified_pieces(problem, goal, tol)
    if reach < goal and (C_max is not None or not reach):
        message = (
            f"The path could be certified only up to C = {reach:g}, and at(C) solves beyond that. "
            "Standardise the features, or raise tol."
        )
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
    breakpoints = frozen(np.array([piece.start for piece in pieces[1:]]))
    alpha = frozen(np.array([piece.b for piece in pieces[1:]]).reshape(-1, problem.n))
    rates = pieces[-1].d if pieces else np.zeros(problem.n)
    return ExactPath(problem, breakpoints, alpha, tuple(_events(pieces)), reach, rates, tol)


def _require_svm(problem: Problem) -> None:
    if problem.nu is not None:
        grid = "C" if problem.ball else "nu"
        raise InputError(
            f"The exact path is for the SVM, not for {problem.method}. Use path() with {grid}=[...]."
        )
    if not _is_hinge(problem):
        raise InputError(f"The exact path is for the SVM, not for the loss {problem.loss!r}. Use path().")
    if not problem.penalty.kernelised:
        raise InputError("The exact path is for the l2 penalty. Use path() for any other.")


def _is_hinge(problem: Problem) -> bool:
    """By its box, so that a user's own statement of the loss counts too."""
    box = problem.loss.box(problem.y)
    if box is None or not problem.loss.classifier or box.curvature or box.epsilon:
        return False
    return bool((box.target == problem.y).all() and (box.lower + box.upper == problem.y).all())


def _events(pieces: list[Piece]) -> Iterator[Event]:
    for before, after in pairwise(pieces):
        for i in np.flatnonzero(before.side != after.side):
            yield Event(float(after.start), int(i), _PLACES[before.side[i]], _PLACES[after.side[i]])
