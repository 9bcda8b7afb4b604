"""The form that users hold: one that can be edited, and solved with fallbacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, overload

from dualforms._core.inputs import tolerance
from dualforms._core.types import Expression
from dualforms.errors import InputError
from dualforms.forms import build
from dualforms.forms.edited import EditedForm
from dualforms.forms.fallback import solve_form
from dualforms.forms.general import in_cvxpy
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import warn_unless_certified
from dualforms.post.certify import TOL
from dualforms.post.solution import Solution
from dualforms.problem import Problem, warn_if_projected

if TYPE_CHECKING:
    from dualforms.convex.duals import Dual


class Form(StatedForm):
    """A primal or a dual as a cvxpy problem. `primal` and `dual` make one.

    Attributes
    ----------
    problem : Problem
        What it is a form of.
    kind : {"primal", "dual"}
        Which side it is.
    rows : ndarray of int
        The rows of positive weight, over which it is stated.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> form = dfm.primal(problem)
    >>> print(form.name, form.cvxpy.is_dcp())
    slack primal True
    """

    def edit(self, constraints: Any = None, term: Expression | None = None) -> EditedForm:
        """Add constraints, or a term in the objective.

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
        >>> print(edited.solve().w.round(3))
        [1.]
        """
        return EditedForm(self, {}, ()).edit(constraints, term)

    def solve(
        self, solver: str | None = None, *, polish: bool = True, tol: float = TOL, **options: Any
    ) -> Solution:
        """Solve, trying other settings and encodings until the certificate holds.

        Parameters
        ----------
        solver : str, optional
            A cvxpy solver, which is never swapped. With none, other solvers and forms are tried too.
        polish : bool, default True
            False keeps the solver's raw answer.
        tol : float, default 1e-6
            The relative duality gap that counts as optimal, above 0 and below 1.
        **options
            Passed to the named solver, which then runs once.

        Returns
        -------
        Solution
            The answer and its certificate. A warning says if it is not optimal.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> print(dfm.dual(problem).solve("CLARABEL").verdict)
        optimal
        """
        warn_if_projected(self.problem)
        solution = solve_form(self, solver, polish, tolerance(tol), options)
        warn_unless_certified(solution)
        return solution


def primal(problem: Problem, variant: str | None = None) -> Form:
    """State the primal in cvxpy, over explicit features or else a factor of the Gram matrix.

    Parameters
    ----------
    problem : Problem
        As `svm`, `ridge`, `logistic` or `Problem` states it.
    variant : {"slack", "hinge"}, optional
        For the soft-margin SVM: with slack variables, which is the default, or with the hinge in the
        objective.

    Returns
    -------
    Form
        To solve, edit or typeset. `form.cvxpy` is the cvxpy problem.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> list(dfm.primal(problem).constraints)
    ['margin', 'slack']
    """
    return build.primal(Form, problem, variant)


@overload
def dual(problem: Problem, encoding: str | None = None) -> Form: ...
@overload
def dual(problem: Any, *, names: Mapping[str, Any] | None = None) -> Dual: ...
def dual(problem: Any, encoding: str | None = None, *, names: Mapping[str, Any] | None = None) -> Form | Dual:
    """State the dual of one of our problems, or derive that of any convex cvxpy problem.

    Parameters
    ----------
    problem : Problem, cvxpy.Problem or form
        As `svm`, `ridge`, `logistic` or `Problem` states it; a continuous, real DCP problem; or a form,
        edited or not.
    encoding : {"matrix", "factor"}, optional
        For a Problem, how b'Kb is written: with K itself, or as the squares of a factor. By default it is
        chosen for the problem.
    names : dict, optional
        For the others, the names to show for arrays, numbers, variables, parameters, constraints, lists of
        constraints and terms.

    Returns
    -------
    Form or Dual
        A Form for a Problem, and else a Dual. Either can be solved and typeset, and has `cvxpy`.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> round(dfm.dual(problem).solve().objective, 4)
    0.5
    >>> import cvxpy as cp
    >>> x, y = cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    >>> print(dfm.dual(cp.Problem(cp.Maximize(3 * x + 5 * y), [x + y <= 4, x + 3 * y <= 6])))
    minimize    4 lambda_1 + 6 lambda_2
    subject to  lambda_1 + lambda_2 >= 3
                lambda_1 + 3 lambda_2 >= 5
                lambda_1 >= 0,  lambda_2 >= 0
    where       lambda_1 is the multiplier of constraint 0
                lambda_2 is the multiplier of constraint 1
    """
    general = in_cvxpy(problem, names)
    if general is None:
        return build.dual(Form, problem, encoding)
    if encoding is not None:
        raise InputError(
            "encoding is only for a dualforms.Problem. Leave it out, and pass any names as names=..."
        )
    from dualforms.convex.dualising import Dualisation
    from dualforms.convex.duals import Dual

    return Dual(Dualisation(*general))


def every_form(problem: Problem) -> Iterator[Form]:
    return build.every_form(Form, problem)
