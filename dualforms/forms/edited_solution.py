"""The answer to an edited form."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from dualforms._core.description import (
    Description,
    Figures,
)
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.convex.optimality import KKTReport
from dualforms.errors import InputError
from dualforms.forms.stated import StatedForm
from dualforms.post.predictor import Predictor, feature_weights
from dualforms.post.solution import Attempt


class Edited(Protocol):
    """What an answer needs of the EditedForm that gave it."""

    original: StatedForm


@dataclass(frozen=True, eq=False, repr=False)
class EditedSolution(Displayable):
    """`certificate` is the KKT report on the edited problem, and says nothing of the original.

    `objective` is in the primal's units. `values` holds each of the form's variables, and your own, by name.
    """

    form: Edited
    certificate: KKTReport
    route: Attempt
    objective: float
    values: dict[str, Array]
    alpha: Array | None  # a dual's variables, one for each input row
    _w: Array | None
    _w0: float | None
    attempts: tuple[Attempt, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return self.certificate.verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """The KKT report's notes."""
        return self.certificate.notes

    @property
    def w(self) -> Array | None:
        """The weights on the kernel's explicit features, or None if it has none that fit in memory."""
        return feature_weights(self.form.original.problem, self._point()[0])

    @property
    def w0(self) -> float:
        w, w0 = self._point()
        return w0 - self.form.original.problem.gram.shift(w)

    def _point(self) -> tuple[Array, float]:
        if self._w is None or self._w0 is None:
            raise InputError(
                f"A dual's model is in its multipliers, and {self.route.solver} gave none. Edit the primal."
            )
        return self._w, self._w0

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor.of(self.form.original.problem, *self._point())

    def decision_function(self, X_new: Any) -> Array:
        return self._predictor.decision_function(X_new)

    def predict(self, X_new: Any) -> Array:
        """Labels as they were given for a classifier, and f otherwise."""
        return self._predictor.predict(X_new)

    def predict_proba(self, X_new: Any) -> Array:
        """For the logistic loss: one column for each of the problem's `classes`."""
        return self._predictor.predict_proba(X_new)

    def to_dict(self) -> dict[str, Any]:
        """The variables' values, how they were found and the KKT report, as JSON data."""
        return record(self, "objective", "values", "alpha", "route", "attempts", "certificate")

    def __repr__(self) -> str:
        return f"<EditedSolution: {self.verdict}, objective {self.objective:.10g}, by {self.route}>"

    def _describe(self) -> Description:
        figures = [
            ("edited from", self.form.original.problem),
            ("solved by", self.route),
            ("verdict", [self.verdict, ", for the edited problem"]),
            ("objective", f"{self.objective:.10g}"),
        ]
        return Description("Solution of the edited problem", [Figures(figures), self.certificate._describe()])
