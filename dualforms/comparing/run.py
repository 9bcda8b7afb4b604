"""One row of a comparison."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from dualforms._core.records import record
from dualforms.post.solution import Solution


@dataclass(frozen=True)
class Run:
    """One solver on one form, at its default settings. A figure that does not exist is None.

    Attributes
    ----------
    form, solver : str
        What ran.
    variables, constraints : int
        Scalar counts, as the form is written.
    objective_as_written : float
        The solver's own figure, in the form's units.
    objective : float
        The certificate's bound on this form's side, in the primal's units.
    raw_gap, gap : float
        The true relative gap before and after the polish.
    support : int
        The number of support vectors.
    max_difference : float
        The largest difference from the best run in decision values on the training rows.
    seconds : float
        The time to solve, polish and certify, but not to import or compile. A quick run is the best of three.
    verdict : str
        The certificate's, or "failed" or "unsupported".
    status : str
        What the solver said, or why there is no answer.
    solution : Solution
        The polished answer.
    solver_seconds : float
        The solver's own part of `seconds`.
    raw_verdict : str
        The certificate's verdict on a cvxpy solver's answer before the polish.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> run = dfm.compare(problem, ["CLARABEL"])[-1]
    >>> print(run.form, run.verdict, run.support)
    dual optimal 2
    """

    form: str
    solver: str
    variables: int | None = None
    constraints: int | None = None
    objective_as_written: float | None = None  # the solver's own figure
    objective: float | None = None  # this form's side of the certificate, in the primal's units
    raw_gap: float | None = None  # the true relative gap before the polish
    gap: float | None = None
    support: int | None = None
    max_difference: float | None = None  # in decision values on the training rows, from the best run
    seconds: float | None = None
    verdict: str = "failed"
    status: str = ""  # what the solver said, or why there is no answer
    solution: Solution | None = field(default=None, repr=False, compare=False)
    solver_seconds: float | None = None
    raw_verdict: str | None = None
    _sizes: tuple[tuple[str, int], ...] = field(default=(), repr=False)  # of each cvxpy variable, by name

    @property
    def our_seconds(self) -> float | None:
        """The time to polish and certify."""
        return None if self.seconds is None else self.seconds - (self.solver_seconds or 0.0)

    @property
    def notes(self) -> tuple[str, ...]:
        """The certificate's notes, or else why there is no answer."""
        if self.solution:
            return self.solution.notes
        return (f"{self.solver} on the {self.form}: {self.status}",)

    def to_dict(self) -> dict[str, Any]:
        """The columns as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"])[0].to_dict()["support"]
        2
        """
        return record(self, **self._columns())

    def _columns(self) -> dict[str, Any]:
        return {column.name: getattr(self, column.name) for column in fields(self) if column.repr}
