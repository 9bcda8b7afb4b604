"""The form that users hold: one that can be edited, and solved with fallbacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dualforms._core.inputs import tolerance
from dualforms._core.types import Expression
from dualforms.forms import build
from dualforms.forms.edited import EditedForm
from dualforms.forms.fallback import solve_form
from dualforms.forms.stated import StatedForm
from dualforms.polish.process import warn_unless_certified
from dualforms.post.certify import TOL
from dualforms.post.solution import Solution
from dualforms.problem import Problem, warn_if_projected


class Form(StatedForm):
    """A primal or a dual. It is stated over `rows`, which are those of positive weight."""

    def edit(self, constraints: Any = None, term: Expression | None = None) -> EditedForm:
        """A new form with more constraints, by name or in a list, and `term` added to the objective.

        Write them in `variables` and `at`. The result is judged by `kkt` as the problem that it now is.
        """
        return EditedForm(self, {}, ()).edit(constraints, term)

    def solve(
        self, solver: str | None = None, *, polish: bool = True, tol: float = TOL, **options: Any
    ) -> Solution:
        """Solve, trying other settings and encodings until the certificate holds.

        With no solver named, other solvers and forms are tried too. A named one is never swapped.
        `polish=False` keeps the solver's raw answer. Any `options` go to the solver, which then runs once.
        """
        warn_if_projected(self.problem)
        solution = solve_form(self, solver, polish, tolerance(tol), options)
        warn_unless_certified(solution)
        return solution


def primal(problem: Problem, variant: str | None = None) -> Form:
    """The primal, over explicit features or the Gram factor. The SVM's `variant` is "slack" or "hinge"."""
    return build.primal(Form, problem, variant)


def dual(problem: Problem, encoding: str | None = None) -> Form:
    """The dual. `encoding` says how b'Kb is written: with the "matrix" K, or as the squares of a "factor"."""
    return build.dual(Form, problem, encoding)


def every_form(problem: Problem) -> Iterator[Form]:
    return build.every_form(Form, problem)
