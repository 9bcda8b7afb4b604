"""A form with a user's own constraints and terms. It is another problem, so only `kkt` judges it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from dualforms._core.description import Description, Math, Notes
from dualforms._core.displayable import Displayable, display
from dualforms._core.inputs import frozen, tolerance
from dualforms._core.types import Expression
from dualforms._core.verdict import Verdict
from dualforms.convex import backends
from dualforms.convex.optimality import kkt
from dualforms.errors import InputError, NotCertifiedWarning, SolverError
from dualforms.forms.edited_solution import EditedSolution
from dualforms.forms.ladder import Settings, Step, climb, no_answer, steps
from dualforms.forms.stated import StatedForm
from dualforms.post.certify import TOL
from dualforms.post.solution import Attempt
from dualforms.problem import warn_if_projected


class EditedForm(Displayable):
    """What `Form.edit` returns.

    Attributes
    ----------
    original : Form
        The form that was edited. It stays as it was, and the two share their variables.

    Examples
    --------
    >>> import dualforms as dfm
    >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
    >>> edited = form.edit({"steep": form.variables["w"] >= 1})
    >>> print(edited.name, list(edited.constraints)[-1])
    edited primal steep
    """

    def __init__(self, original: StatedForm, added: dict[str, Any], terms: tuple[Expression, ...]) -> None:
        import cvxpy as cp

        self.original, self._added, self._terms = original, added, terms
        objective = original.cvxpy.objective
        self._cvxpy = cp.Problem(type(objective)(sum(terms, objective.expr)), list(self.constraints.values()))

    @property
    def cvxpy(self) -> Any:
        """The real `cvxpy.Problem`."""
        return self._cvxpy

    @property
    def name(self) -> str:
        """ "edited", and then the original's name."""
        return f"edited {self.original.name}"

    @property
    def constraints(self) -> Mapping[str, Any]:
        """The original's constraints and the added ones, by name."""
        return MappingProxyType({**self.original.constraints, **self._added})

    @property
    def variables(self) -> dict[str, Expression]:
        """The original's variables and expressions, by name."""
        return self.original.variables

    def latex(self) -> str:
        """The original problem as LaTeX, with the edits.

        Returns
        -------
        str
            One `aligned` block, which needs amsmath and goes inside display math.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> "steep" in edited.latex()
        True
        """
        return str(display("_typeset").latex(self))

    def at(self, X_new: Any) -> Expression:
        """f at new rows, as an expression in the primal's variables.

        Parameters
        ----------
        X_new : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in training.

        Returns
        -------
        cvxpy.Expression
            One entry for each row of `X_new`.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> edited.at([[4], [5]]).shape
        (2,)
        """
        return self.original.at(X_new)

    def edit(self, constraints: Any = None, term: Expression | None = None) -> EditedForm:
        """Add more constraints, or another term.

        Parameters
        ----------
        constraints : dict or list of cvxpy constraints, optional
            By name, or in a list. Write them in `variables` and `at`.
        term : cvxpy.Expression, optional
            Added to the objective: convex for a primal, and concave for a dual.

        Returns
        -------
        EditedForm
            A new form, which `kkt` judges as the problem that it now is. This one stays as it was.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> list(edited.edit({"low": edited.at([[0]]) <= 0}).constraints)[-2:]
        ['steep', 'low']
        """
        added = self._named(constraints)
        if not added and term is None:
            raise InputError("There is nothing to add. Pass constraints={'name': ...}, or term=...")
        for name, constraint in added.items():
            self._check_constraint(name, constraint)
        terms = () if term is None else (self._checked_term(term),)
        edited = EditedForm(self.original, self._added | added, self._terms + terms)
        edited._require_joined()
        return edited

    def _require_joined(self) -> None:
        parts = [*self._added.values(), *self._terms]
        own = {variable.id for variable in self.original.cvxpy.variables()}
        if not any(variable.id in own for part in parts for variable in part.variables()):
            raise InputError("The edit uses none of this form's variables. Write it in form.variables.")

    def _named(self, constraints: Any) -> dict[str, Any]:
        if isinstance(constraints, Mapping):
            pairs = [(str(name), constraint) for name, constraint in constraints.items()]
        else:
            listed = constraints if isinstance(constraints, list | tuple) else [constraints]
            numbered = enumerate(listed if constraints is not None else [], len(self._added) + 1)
            pairs = [(getattr(c, "label", None) or f"edit {k}", c) for k, c in numbered]
        names = [*self.constraints, *(name for name, _ in pairs)]
        if taken := [name for name, _ in pairs if names.count(name) > 1]:
            raise InputError(f"A constraint is already named {taken[0]!r}. Choose another name.")
        return dict(pairs)

    def _check_constraint(self, name: str, constraint: Any) -> None:
        import cvxpy as cp

        if not isinstance(constraint, cp.Constraint):
            raise InputError(
                f"Constraint {name!r} is a {type(constraint).__name__}. Pass one cvxpy constraint for "
                "each name, such as form.variables['w'] >= 0."
            )
        if not constraint.is_dcp():
            raise InputError(
                f"Constraint {name!r} is not convex by cvxpy's rules. "
                "Write convex <= concave, or affine == affine."
            )
        self._check_variables(f"Constraint {name!r}", constraint)

    def _checked_term(self, term: Any) -> Expression:
        import cvxpy as cp

        if not isinstance(term, cp.Expression) or not term.is_scalar():
            raise InputError(
                "term is not a scalar cvxpy expression. Build it from form.variables, with cp.sum."
            )
        primal = self.original.kind == "primal"
        if not (term.is_convex() if primal else term.is_concave()):
            shape, sense = ("convex", "minimised") if primal else ("concave", "maximised")
            raise InputError(
                f"term is not {shape} by cvxpy's rules. It is added to an objective that is {sense}."
            )
        self._check_variables("term", term)
        return cp.sum(term)

    def _check_variables(self, what: str, part: Any) -> None:
        """Each call of primal() or dual() makes new variables, and an edit in another's would do nothing."""
        own = {variable.name(): variable for variable in self.original.cvxpy.variables()}
        for variable in part.variables():
            if own.get(variable.name(), variable) is not variable:
                raise InputError(
                    f"{what} uses a variable {variable.name()} that is not this form's. Take it from "
                    "form.variables of the form that you edit, or give a variable of your own another name."
                )

    def solve(self, solver: str | None = None, *, tol: float = TOL, **options: Any) -> EditedSolution:
        """Solve, with tighter settings and then other solvers if none is named, until `kkt` passes.

        Parameters
        ----------
        solver : str, optional
            A cvxpy solver, which is never swapped.
        tol : float, default 1e-6
            The relative error in the KKT conditions that counts as optimal.
        **options
            Passed to the named solver, which then runs once.

        Returns
        -------
        EditedSolution
            The answer and its KKT report. A warning says if it is not optimal.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> edited = form.edit({"steep": form.variables["w"] >= 1})
        >>> print(edited.solve().verdict)
        optimal
        """
        warn_if_projected(self.original.problem)
        answers, attempts = climb(self._ladder(solver, options), partial(self._run, tol=tolerance(tol)))
        if not answers:
            raise no_answer(attempts, "Check that the edits can all hold, and leave a finite optimum.")
        best = min(answers, key=_rank)[1]
        if best.verdict != Verdict.OPTIMAL:
            message = f"The answer of {best.route} is not certified: it is {best.verdict}."
            warnings.warn(f"{message} See solution.certificate.", NotCertifiedWarning, stacklevel=2)
        return replace(best, attempts=tuple(attempts))

    def _ladder(self, solver: str | None, options: dict[str, Any]) -> Iterator[Step]:
        named = backends.chosen(solver, options, self._cvxpy, self.name)
        able = [named] if named else [s for s in backends.installed() if backends.accepts(s, self._cvxpy)]
        if not able:
            raise SolverError(
                f"No installed solver can take the {self.name}. Install one that has its cones."
            )
        for name in [s for s in able if s in backends.FIRST_CLASS] or able[:1]:
            yield from steps(self, self.name, name, options)

    def _run(self, step: Step, attempt: Attempt, tol: float) -> EditedSolution:
        form = self.original
        with form._lock, np.errstate(all="ignore"):
            status = backends.run(self._cvxpy, step.solver, step.options)
            report = kkt(self._cvxpy, self.constraints, tol=tol)
            named = {variable.name(): variable for variable in self._cvxpy.variables()} | self.variables
            values = {name: frozen(np.array(part.value, dtype=float)) for name, part in named.items()}
            route = replace(attempt, status=status, verdict=report.verdict)
            objective = form.scale * float(self._cvxpy.solution.opt_val)
            return EditedSolution(
                self, report, route, objective, values, *form._point(), _width=form._width()
            )

    def __repr__(self) -> str:
        return f"<EditedForm: {self.name} of {self.original.problem}>"

    def _describe(self) -> Description:
        return Description(
            self.name.capitalize(),
            [Math(lambda: display("_typeset").unfitted(self))],
            lead=[f"of: {self.original.problem}"],
            details=lambda: [Notes(display("_typeset").remarks(self.original, edited=True))],
        )


def _rank(answer: tuple[Step, EditedSolution]) -> tuple[int, bool]:
    """The best verdict first, and among equals an answer from tight settings."""
    step, solution = answer
    return list(Verdict).index(solution.verdict), step.settings is not Settings.TIGHT
