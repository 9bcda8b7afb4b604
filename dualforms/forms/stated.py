"""One way of writing a problem in cvxpy, with the way back from its variables to an answer."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from dualforms._core.description import Description, Math, Notes
from dualforms._core.displayable import Displayable, display
from dualforms._core.inputs import frozen
from dualforms._core.process import Lock
from dualforms._core.types import Array, Expression, Indices
from dualforms.convex import backends
from dualforms.errors import InputError, SolverError
from dualforms.post.candidate import Candidate
from dualforms.post.features import coordinates_at
from dualforms.post.machine import Machine
from dualforms.problem import Problem

if TYPE_CHECKING:
    from dualforms.forms.statement import Statement


class StatedForm(Displayable):
    """All of a Form but `solve` and `edit`. The fallbacks that `solve` tries need no more."""

    def __init__(
        self,
        problem: Problem,
        kind: str,
        variant: str | None,
        encoding: str,
        rows: Indices,
        function: Callable[..., Statement],
        statement: Statement,
    ) -> None:
        import cvxpy as cp

        self.problem = problem
        self.kind = kind
        self.variant = variant
        self.encoding = encoding
        self.rows = rows
        self._function = function
        self._statement = statement
        for name, constraint in statement.constraints.items():
            constraint.set_label(name)
        self._cvxpy = cp.Problem(statement.objective, list(statement.constraints.values()))
        self._lock = Lock()  # a cvxpy Problem holds its answer, so threads must take turns

    @property
    def cvxpy(self) -> Any:
        """The real `cvxpy.Problem`."""
        return self._cvxpy

    @cvxpy.setter
    def cvxpy(self, problem: Any) -> None:
        raise InputError(
            "form.cvxpy cannot be replaced, since its answer would be judged as the original problem. "
            "Use form.edit(constraints=..., term=...), or solve your own and pass it to dualforms.kkt."
        )

    @property
    def name(self) -> str:
        """The kind, after the variant if there is one: "dual", or "slack primal"."""
        return f"{self.variant} {self.kind}" if self.variant else self.kind

    @property
    def constraints(self) -> Mapping[str, Any]:
        """The cvxpy constraints by name. The mapping is read-only."""
        return MappingProxyType(self._statement.constraints)

    @property
    def variables(self) -> dict[str, Expression]:
        """Variables and expressions by name. "w0" is for the features as given, not centred."""
        variables, gram = dict(self._statement.variables), self.problem.gram
        if self.problem.ball and "centre" in variables:
            del variables["w"], variables["w0"]  # those are the post-processor's terms for a ball
            return (
                variables | {"centre": variables["centre"] + gram.origin} if gram.origin.any() else variables
            )
        if "w0" in variables and gram.origin.any():
            variables["w0"] = variables["w0"] - gram.origin @ variables["w"]
        return variables

    @property
    def scale(self) -> float:
        """The primal's optimum is this times the form's."""
        return self.problem.lam if self.kind == "dual" and not self.problem.uses_C else 1.0

    @property
    def source(self) -> str:
        """The Python function that states this form."""
        return inspect.getsource(self._function)

    def latex(self) -> str:
        r"""The optimization problem as LaTeX, with each constraint's multiplier named.

        Returns
        -------
        str
            One `aligned` block, which needs amsmath and goes inside display math.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> print(dfm.dual(problem).latex().splitlines()[0])
        \begin{aligned}
        """
        return str(display("_typeset").latex(self))

    def at(self, X_new: Any) -> Expression:
        """f at new rows, as an expression in the primal's variables, for use in `edit`.

        Parameters
        ----------
        X_new : array-like, sparse matrix or list of sequences
            New rows, with the same columns as in training.

        Returns
        -------
        cvxpy.Expression
            One entry for each row of `X_new`. For `svdd` it is R^2 less the squared distance from the
            centre, which is concave, so it can be bounded only from below.

        Examples
        --------
        >>> import dualforms as dfm
        >>> form = dfm.primal(dfm.ridge([[0], [1], [2]], [0, 1, 2], lam=2))
        >>> pinned = form.edit([form.at([[4]]) == 3]).solve()
        >>> print(pinned.predict([[4]]).round(3))
        [3.]
        """
        if self.kind == "dual":
            raise InputError("In a dual, w0 is a multiplier, so f cannot be constrained. Edit the primal.")
        variables = self._statement.variables
        Phi, origin = coordinates_at(self.problem, X_new)
        w0 = variables["w0"] - origin @ variables["w"] if origin.any() else variables["w0"]
        f = Phi @ variables["w"] + w0
        if not self.problem.ball:
            return f
        # A ball of no radius about the origin has the value -K(x, x).
        zero = self.problem.gram.from_coordinates(np.zeros(Phi.shape[1]))
        return 2 * f + Machine.at_point(self.problem, zero, 0.0).decision_function(X_new)

    def _run(
        self, solver: str, options: dict[str, Any], seconds: float = math.inf
    ) -> tuple[Candidate, str, float]:
        """One run: the raw answer, the solver's status, and the objective as written."""
        with self._lock, np.errstate(all="ignore"):
            try:
                status = backends.run(self._cvxpy, solver, options, seconds)
            except backends.NoPointError as error:  # unlike an edited form, this one has an optimum
                raise SolverError(f"wrongly reported {error.status}") from None
            # Not problem.value, which is minus infinity if an entropy's argument ends at -1e-12.
            return self._candidate(), status, float(self._cvxpy.solution.opt_val)

    def _candidate(self) -> Candidate:
        problem, variables = self.problem, self._statement.variables
        b = np.zeros(problem.n)
        b[self.rows] = np.asarray(self._statement.alpha(), dtype=float) * problem.signs[self.rows]
        if not np.isfinite(b).all():
            raise SolverError("returned no finite multipliers")
        if self.kind == "dual":
            return Candidate(b, None if self._statement.w is None else np.asarray(self._statement.w()))
        w = problem.gram.from_coordinates(variables["w"].value)
        width = problem.offsets.width and float(variables[problem.offsets.width.name].value)
        return Candidate(b, w, float(variables["w0"].value), width=width)

    def _point(self) -> tuple[Array | None, Array | None, float | None]:
        """A dual's alpha, and (w, w0) as solved. After an edit, the loss no longer says what w0 should be."""
        problem, variables = self.problem, self._statement.variables
        if self.kind == "primal":
            return (
                None,
                problem.gram.from_coordinates(np.array(variables["w"].value)),
                float(variables["w0"].value),
            )
        alpha = np.zeros(problem.n)
        alpha[self.rows] = variables["alpha"].value
        if any(constraint.dual_value is None for constraint in self.constraints.values()):
            return frozen(alpha), None, None
        w = problem.gram.weights(alpha * problem.signs) if self._statement.w is None else self._statement.w()
        w0 = float(self.constraints["balance"].dual_value) if problem.offset else 0.0
        return frozen(alpha), w, w0 / 2 if problem.ball else w0  # a ball's dual has b'Kb, not half of it

    def _width(self) -> float | None:
        """nu-SVM's rho or nu-SVR's epsilon, as solved: a primal's variable, or a dual's multiplier."""
        if (width := self.problem.offsets.width) is None:
            return None
        value = (
            self.variables[width.name].value if self.kind == "primal" else self.constraints["nu"].dual_value
        )
        return None if value is None else max(float(value), 0.0)

    def __repr__(self) -> str:
        return f"<Form: {self.name} of {self.problem}>"

    def _describe(self) -> Description:
        return Description(
            f"The {self.name}",
            [Math(lambda: display("_typeset").unfitted(self))],
            lead=[f"of: {self.problem}"],
            details=lambda: [Notes(display("_typeset").remarks(self))],
        )
