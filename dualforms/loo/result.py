"""The held-out predictions, beside the bounds that the full fit gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.description import Description, Figures
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.types import Array, Indices
from dualforms._core.verdict import Verdict
from dualforms.polish.process import certified
from dualforms.post.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Displayable):
    """What `leave_one_out` returns.

    Attributes
    ----------
    solution : Solution
        The fit to all the rows.
    f : ndarray of shape (n,)
        For each row, the decision value of the model trained without it.
    method : {"closed form", "refits", "one-step estimate"}
        How the values were found.
    certified : ndarray of bool
        Whether the fit behind each value has the verdict "optimal", which an estimate never has.
    refitted : ndarray of int
        The rows that were solved anew.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> result = dfm.leave_one_out(problem)
    >>> print(result.error, result.support_bound, result.refitted)
    0.0 0.5 [1 2]
    """

    solution: Solution
    f: Array
    method: str
    certified: Array
    refitted: Indices

    @property
    def predictions(self) -> Array:
        """Labels as they were given for a classifier, 1 for an inlier and -1 for an outlier, or else f."""
        if self.solution.problem.loss.novelty:
            return np.where(self.f >= 0, 1, -1)
        classes = self.solution.problem.classes
        return self.f if classes is None else classes[(self.f > 0).astype(int)]

    @property
    def error(self) -> float:
        """The share misclassified or called outliers, or the mean squared error. Each row counts once."""
        problem = self.solution.problem
        if problem.loss.novelty:
            return self._mean(self.f < 0)
        errors = (self.f > 0) != (problem.y > 0) if problem.loss.classifier else (problem.y - self.f) ** 2
        return self._mean(errors)

    @property
    def loss(self) -> float:
        """The mean of the problem's own loss over the held-out rows, weighted by `sample_weight`.

        Where rho or epsilon is a variable, the loss has the full fit's.
        """
        problem = self.solution.problem
        used = problem.costs > 0
        rows = self.solution.certificate.rows
        losses = rows.loss.value(rows.y[used], self.f[used])
        return float(np.average(losses, weights=problem.sample_weight[used]))

    @property
    def support_bound(self) -> float | None:
        """For the SVM, the share of rows that are support vectors. `error` cannot exceed it."""
        return self.solution.loo_bound

    @property
    def jaakkola_haussler(self) -> float | None:
        """For a classifier with no offset, the share misclassified once their own term leaves f."""
        problem = self.solution.problem
        rows = self.solution.certificate.rows
        applies = problem.loss.classifier and not problem.offset and problem.penalty.kernelised
        if not (applies and certified(self.solution)) or problem.gram.was_projected:
            return None
        # A tie is an error here, and so is a margin that only rounding keeps from one.
        own = rows.alpha * problem.gram.diagonal
        return self._mean(rows.margin - own <= 1e-9 * (np.abs(rows.margin) + np.abs(own)))

    @property
    def verdict(self) -> Verdict:
        """`optimal` if the fit behind every held-out value is certified, and otherwise `undecided`."""
        return Verdict.OPTIMAL if self.certified.all() else Verdict.UNDECIDED

    @property
    def notes(self) -> tuple[str, ...]:
        """How many held-out values are not certified, if any, and then the full fit's notes."""
        if unproved := np.count_nonzero(~self.certified):
            return (
                f"{unproved:,} of {len(self.f):,} held-out values are not certified.",
                *self.solution.notes,
            )
        return self.solution.notes

    def to_dict(self) -> dict[str, Any]:
        """The held-out values, the error and its bounds, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2)
        >>> dfm.leave_one_out(problem).to_dict()["method"]
        'closed form'
        """
        figures = ("method", "error", "loss", "support_bound", "jaakkola_haussler")
        return record(self, *figures, "f", "certified", "refitted", problem=self.solution.problem)

    def _mean(self, values: Array) -> float:
        return float(values[self.solution.problem.costs > 0].mean())

    def __repr__(self) -> str:
        return f"<LeaveOneOut: error {self.error:.6g}, by {self.method}>"

    def _describe(self) -> Description:
        problem = self.solution.problem
        refits = f", with {len(self.refitted):,} rows refitted" if len(self.refitted) else ""
        figures = [
            ("problem", str(problem)),
            ("method", self.method + refits),
            ("certified", f"{self.certified.sum():,} of {problem.n:,} rows"),
        ]
        if problem.loss.classifier:
            figures.append(("error", self._share(self.error)))
        elif problem.loss.novelty:
            figures.append(("called outliers", self._share(self.error)))
        else:
            figures.append(("mean squared error", f"{self.error:.6g}"))
        figures.append(("mean loss", f"{self.loss:.6g}"))
        bounds = {
            "support-vector bound": self.support_bound,
            "Jaakkola-Haussler bound": self.jaakkola_haussler,
        }
        figures += [(name, self._share(value)) for name, value in bounds.items() if value is not None]
        return Description("Leave-one-out", [Figures(figures)])

    def _share(self, value: float) -> str:
        n = np.count_nonzero(self.solution.problem.costs)
        return f"{value:.2%}, {round(value * n):,} of {n:,} rows"
