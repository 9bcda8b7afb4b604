"""The answer to an edited form."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from dualforms._core.description import Description, Figures
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.convex.optimality import KKTReport
from dualforms.errors import InputError
from dualforms.forms.stated import StatedForm
from dualforms.losses import EpsilonInsensitive
from dualforms.post.features import feature_weights
from dualforms.post.machine import Machine
from dualforms.post.solution import Attempt
from dualforms.problem.offsets import MARGIN, TUBE


class Edited(Protocol):
    """What an answer needs of the EditedForm that gave it."""

    original: StatedForm


@dataclass(frozen=True, eq=False, repr=False)
class EditedSolution(Displayable):
    """The answer to an edited form.

    Attributes
    ----------
    form : EditedForm
        What was solved.
    certificate : KKTReport
        The KKT report on the edited problem. It says nothing of the original.
    route : Attempt
        The run that gave this answer.
    objective : float
        The edited optimum, in the primal's units.
    values : dict of str to ndarray
        The form's variables, and your own, by name.
    alpha : ndarray of shape (n,) or None
        An edited dual's multipliers, one for each input row. None for a primal.
    attempts : tuple of Attempt
        Every run, in order.

    Examples
    --------
    >>> import dualforms as dfm
    >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
    >>> edited = form.edit({"steep": form.variables["w"] >= 1})
    >>> round(edited.solve().objective, 3)
    1.0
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
    _width: float | None = None

    @property
    def verdict(self) -> Verdict:
        """The KKT report's verdict on the edited problem."""
        return self.certificate.verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """The KKT report's notes."""
        return self.certificate.notes

    @property
    def bracket(self) -> tuple[float, float]:
        """The KKT report's bounds on the edited optimum, in the primal's units."""
        scale = self.form.original.scale
        lower, upper = self.certificate.bracket
        return scale * lower, scale * upper

    @property
    def gap(self) -> float:
        """The bracket's width."""
        return self.form.original.scale * self.certificate.gap

    @property
    def w(self) -> Array | None:
        """The weights on the kernel's explicit features, or None if it has none that fit in memory."""
        return feature_weights(self.form.original.problem, self._point()[0])

    @property
    def w0(self) -> float:
        """The offset."""
        w, w0 = self._point()
        problem = self.form.original.problem
        return w0 - problem.shift(problem.gram, w)

    @property
    def rho(self) -> float | None:
        """The margin of an edited `nu_svm` or `one_class`. None for other methods."""
        problem = self.form.original.problem
        if problem.offsets.width == MARGIN:
            return self._width
        return -self.w0 if problem.loss.novelty and not problem.ball else None

    @property
    def radius(self) -> float | None:
        """The radius of an edited `svdd`, whose centre is `w`. None for other methods."""
        problem = self.form.original.problem
        if not problem.ball:
            return None
        w, w0 = self._point()
        return math.sqrt(max(2 * w0 + problem.gram.inner(w, w, problem.gram.values(w)), 0.0))

    @property
    def epsilon(self) -> float | None:
        """Half the tube's width: as given to `svr`, or as an edited `nu_svr` found it. Else None."""
        problem = self.form.original.problem
        if problem.offsets.width == TUBE:
            return self._width
        return problem.tube if isinstance(problem.loss, EpsilonInsensitive) else None

    def _point(self) -> tuple[Array, float]:
        if self._w is None or self._w0 is None:
            raise InputError(
                f"A dual's model is in its multipliers, and {self.route.solver} gave none. Edit the primal."
            )
        return self._w, self._w0

    @cached_property
    def _machine(self) -> Machine:
        return Machine.at_point(self.form.original.problem, *self._point())

    def decision_function(self, X_new: Any) -> Array:
        """The edited model's f at new rows.

        Parameters
        ----------
        X_new : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in training.

        Returns
        -------
        ndarray of shape (m,)
            f for each row. For a classifier, a positive value means the second of the problem's `classes`.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> print(edited.solve().decision_function([[4]]).round(3))
        [4.]
        """
        return self._machine.decision_function(X_new)

    def predict(self, X_new: Any) -> Array:
        """The edited model's predictions.

        Parameters
        ----------
        X_new : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in training.

        Returns
        -------
        ndarray of shape (m,)
            Labels as they were given for a classifier, 1 for an inlier and -1 for an outlier, or else f.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> print(edited.solve().predict([[4]]).round(3))
        [4.]
        """
        return self._machine.predict(X_new)

    def predict_proba(self, X_new: Any) -> Array:
        """The edited model's probabilities, for the logistic loss.

        Parameters
        ----------
        X_new : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in training.

        Returns
        -------
        ndarray of shape (m, 2)
            One column for each of the problem's `classes`.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.logistic([[0], [1], [3], [4]], [0, 0, 1, 1]))
        >>> print(form.edit([form.at([[1]]) == 0]).solve().predict_proba([[1]]).round(3))
        [[0.5 0.5]]
        """
        return self._machine.predict_proba(X_new)

    def to_dict(self) -> dict[str, Any]:
        """The variables' values, how they were found and the KKT report, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> edited.solve().to_dict()["verdict"]
        'optimal'
        """
        return record(
            self, "objective", "bracket", "gap", "values", "alpha", "route", "attempts", "certificate"
        )

    def __repr__(self) -> str:
        return f"<EditedSolution: {self.verdict}, objective {self.objective:.10g}, by {self.route}>"

    def _describe(self) -> Description:
        figures = [
            ("edited from", self.form.original.problem),
            ("solved by", self.route),
            ("verdict", [self.verdict, ", for the edited problem"]),
            ("objective", f"{self.objective:.10g}"),
            ("gap", f"{self.gap:.2g}"),
        ]
        return Description("Solution of the edited problem", [Figures(figures), self.certificate._describe()])
