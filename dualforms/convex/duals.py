"""The dual of a cvxpy problem, as `dualforms.dual` returns it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dualforms._core.description import Description, Math, Notes
from dualforms._core.displayable import Displayable
from dualforms._core.formula.fitting import fitted
from dualforms._core.inputs import choice, count
from dualforms._core.process import Lock
from dualforms._core.types import Array
from dualforms.convex import checking, solving
from dualforms.convex.algebra.emitting import Emitter, shaped
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.checking import DualCheck
from dualforms.convex.dualising import Dualisation
from dualforms.convex.gram import Gram
from dualforms.convex.projection import evaluated, factored
from dualforms.convex.solving import DualSolution
from dualforms.convex.writing.legend import legend
from dualforms.convex.writing.statements import headed
from dualforms.convex.writing.styles import LATEX, TEXT, Style
from dualforms.errors import InputError

_FROZEN = (
    "These parameter values leave a constant of the dual infinite, so the dual for these values was derived "
    "and solved in its place. The variables of dual.cvxpy have no values."
)


class Dual(Displayable):
    """The Lagrange dual of a cvxpy problem, tidied as a book would print it.

    Multipliers have cvxpy's signs, so each equals the constraint's `dual_value`.

    Attributes
    ----------
    problem : cvxpy.Problem
        The primal, which is never changed.

    Examples
    --------
    >>> import cvxpy as cp, numpy as np, dualforms as dfm
    >>> A, b, c = np.array([[1, 2, 3], [2, 0, 1]]), np.array([4, 3]), np.array([1, 1, 2])
    >>> x = cp.Variable(3)
    >>> problem = cp.Problem(cp.Minimize(c @ x), [supply := A @ x == b, x >= 0])
    >>> print(dfm.dual(problem, names={"A": A, "b": b, "c": c, "supply": supply}))
    maximize    -b'nu
    subject to  A'nu + c >= 0
    where       nu (2) is the multiplier of supply
    """

    def __init__(self, work: Dualisation, notes: tuple[str, ...] = ()) -> None:
        self.problem = work.primal.problem
        self._work = work
        self._notes = notes
        self._emitter = Emitter(name=work.name)
        self._cvxpy = self._emitter.problem(work.program)
        self._lock = Lock()  # a cvxpy Problem holds its answer, so threads must take turns

    @property
    def cvxpy(self) -> Any:
        """The dual as a `cvxpy.Problem`, with the primal's optimal value and the primal's own parameters."""
        return self._cvxpy

    @cached_property
    def variables(self) -> Mapping[str, Any]:
        """The variables of `cvxpy`, by the symbols that are printed."""
        return {self._work.name(node): self._emitter.variables[node] for node in self._work.program.unknowns}

    @cached_property
    def multipliers(self) -> Mapping[Any, Any]:
        """Each multiplier as an expression in `variables`, by name or by constraint. A cone has a list."""
        return self._work.multipliers(lambda term, shape: shaped(self._emitter(term), shape))

    @property
    def through_cones(self) -> tuple[str, ...]:
        """The atoms that the table of conjugates lacks, which were dualised through cvxpy's cones."""
        return tuple(self._work.lagrangian.through_cones)

    @property
    def K(self) -> Array | None:
        """The Gram matrix that the dual is shown with, or None if the data enter in other ways too."""
        if self._work.gram is None:
            return None
        X = Evaluator()(self._work.gram.X)
        return np.asarray(X @ X.T)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of this dual should know."""
        return (*self._work.notes, *self._notes)

    def latex(self) -> str:
        r"""The dual as LaTeX.

        Returns
        -------
        str
            One `aligned` block, which needs amsmath and goes inside display math.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable()
        >>> print(dfm.dual(cp.Problem(cp.Minimize(x**2), [x >= 3])).latex().splitlines()[1])
        & \text{maximize} && 3 \lambda - \tfrac{1}{4} \lambda^{2} \\
        """
        return fitted(self._written(LATEX))

    def solve(self, solver: str | None = None, **options: Any) -> DualSolution:
        """Solve the dual, and recover the primal point from it.

        Parameters
        ----------
        solver : str, optional
            One of cvxpy's. By default they are tried in turn, until the two sides agree.
        **options
            For the named solver, which then runs once.

        Returns
        -------
        DualSolution
            The value, the multipliers and the primal point. `variables` and `multipliers` get values too.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x = cp.Variable(name="x")
        >>> result = dfm.dual(cp.Problem(cp.Minimize(x**2), [x >= 3])).solve()
        >>> print(f"{result.value:.4f} at x = {result.primal['x']:.4f}")
        9.0000 at x = 3.0000
        """
        if not self._work.is_finite():  # a parameter that is divided by is zero, or a bound is infinite
            result = Dual(self._work.frozen()).solve(solver, **options)
            with self._lock:
                for variable in self._cvxpy.variables():
                    variable.value = None  # or an earlier solve's multipliers would pass for these
            return replace(result, notes=(*result.notes, _FROZEN))
        with self._lock, np.errstate(all="ignore"):
            return solving.solve(self._work, self._cvxpy, self._emitter, solver, options)

    def kernelize(self, K: Any, indefinite: str = "warn") -> Dual:
        """The same dual on another Gram matrix.

        Parameters
        ----------
        K : array-like of shape (n, n), or a kernel
            The inner products of the rows in a feature space. A kernel, or a function of two sets of rows,
            is called on the problem's own.
        indefinite : {"warn", "raise"}, default "warn"
            If K is not PSD: set its negative eigenvalues to zero with a warning, or refuse it.

        Returns
        -------
        Dual
            Its `solve` gives `coefficients` on the rows, in the place of a weight vector.

        Examples
        --------
        >>> import cvxpy as cp, numpy as np, dualforms as dfm
        >>> X, y = np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), np.array([1, 1, -1, -1])
        >>> w, b = cp.Variable(2), cp.Variable()
        >>> svm = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(y, X @ w + b) >= 1])
        >>> dfm.dual(svm).solve().status, round(dfm.dual(svm).kernelize((1 + X @ X.T) ** 2).solve().value, 4)
        ('unbounded', 5.3333)
        """
        gram = self._work.original.gram
        if gram is None:
            raise InputError(
                "This dual needs more of its data than the inner products of one matrix's rows, so it has no "
                "kernel version.",
                remedy="Let the weights enter only as X @ w and through their Euclidean norm.",
            )
        indefinite = choice(indefinite, "indefinite", ("warn", "raise"))
        if callable(K):
            K = evaluated(K, Evaluator().matrix(gram.X))
        L, kept, notes = factored(K, gram.size, indefinite)
        if not gram.is_named:
            notes += (
                "K replaces the inner products of the rows of a constant with no name. If that constant is "
                "made from your data, as y[:, None] * X is, pass X and y in names.",
            )
        return Dual(self._work.on_gram(Gram.of_factor(L), kept), notes)

    def check(self, theirs: Any, mapping: Mapping[Any, Any] | None = None, *, samples: int = 16) -> DualCheck:
        """Mark a hand-written dual, by comparing its feasible set and objective with these at sampled points.

        Parameters
        ----------
        theirs : cvxpy.Problem
            The dual to mark, which is not changed. It may be negated, or have slacks left in.
        mapping : dict, optional
            From a key of `multipliers` to their variable for it, or to an affine expression such as `-nu`.
            By default variables are matched by name, or else by shape.
        samples : int, default 16
            How many points to try, from near the optimum to beyond the largest bound.

        Returns
        -------
        DualCheck
            True if it passed. Otherwise it names the term at fault, and has a witness.

        Examples
        --------
        >>> import cvxpy as cp, dualforms as dfm
        >>> x, lam = cp.Variable(), cp.Variable(name="lam")
        >>> dual = dfm.dual(cp.Problem(cp.Minimize(x**2), [(x >= 3).set_label("floor")]))
        >>> bool(dual.check(cp.Problem(cp.Maximize(3 * lam - lam**2 / 4), [lam >= 0]), {"floor": lam}))
        True
        """
        work = self._work if self._work.is_finite() else self._work.frozen()
        return checking.check(work, theirs, mapping, count(samples, "samples"))

    def _written(self, style: Style) -> str:
        work = self._work
        page = work.page(style)
        rows = page.program(work.program)
        meanings = legend(page, work.program.unknowns, work.slopes)
        return page.block(rows + headed(style.words("where"), [(line,) for line in meanings]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is derived again, since terms are hashed by identity and a solved problem holds a solver."""
        work = self._work
        factor = None if work.original is work or work.gram is None else Evaluator()(work.gram.X)
        primal = type(self.problem)(self.problem.objective, self.problem.constraints)
        return _derived_again, (primal, work.names, factor, work.kept_directions, self._notes)

    def __repr__(self) -> str:
        return f"<Dual of {self._work.subject}>"

    def _describe(self) -> Description:
        return Description(
            "Dual", [Math(lambda: self._written(LATEX), self._written(TEXT)), Notes(self.notes)]
        )


def _derived_again(problem: Any, names: Any, factor: Any, kept: Any, notes: tuple[str, ...]) -> Dual:
    work = Dualisation(problem, names)
    return Dual(work if factor is None else work.on_gram(Gram.of_factor(factor), kept), notes)
