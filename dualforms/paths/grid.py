"""A grid of C, lam or nu, solved with warm starts on one shared Gram matrix."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from dualforms._core.description import Description, Table, listed
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import frozen
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict, worst
from dualforms.errors import DualformsWarning, InputError, NotCertifiedWarning
from dualforms.paths.warm import guess, share_matrix
from dualforms.polish.process import certified, rank
from dualforms.post.certify import TOL
from dualforms.post.notes import no_model
from dualforms.post.solution import Solution
from dualforms.problem import Problem, require_problem, warn_if_projected
from dualforms.solving import solve_quietly

_MOST_LISTED = 5  # values of the grid in one warning


@dataclass(frozen=True, eq=False, repr=False)
class Path(Displayable, Sequence[Solution]):
    """What `path` returns: a sequence with one Solution for each value in the grid. A slice is a Path.

    Attributes
    ----------
    problem : Problem
        The problem as it was passed.
    parameter : {"C", "lam", "nu"}
        What the grid varies.
    grid : ndarray
        Its values, in the order given.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> path = dfm.path(problem, C=[0.25, 10])
    >>> print(path.alpha.shape, path[-1].support)
    (2, 4) [1 2]
    """

    problem: Problem
    parameter: str
    grid: Array
    _solutions: tuple[Solution, ...]

    @overload
    def __getitem__(self, index: int) -> Solution: ...

    @overload
    def __getitem__(self, index: slice) -> Path: ...

    def __getitem__(self, index: int | slice) -> Solution | Path:
        if isinstance(index, slice):
            return Path(self.problem, self.parameter, self.grid[index], self._solutions[index])
        return self._solutions[index]

    def __len__(self) -> int:
        return len(self._solutions)

    @property
    def alpha(self) -> Array:
        """The multipliers, one row for each value in the grid."""
        return np.array([solution.alpha for solution in self]).reshape(len(self), self.problem.n)

    @property
    def certified(self) -> Array:
        """Whether each solution's verdict is `optimal`."""
        return np.array([certified(solution) for solution in self], dtype=bool)

    @property
    def verdict(self) -> Verdict:
        """The worst verdict among the solutions."""
        return worst((solution.verdict for solution in self), default=Verdict.UNDECIDED)

    @property
    def notes(self) -> tuple[str, ...]:
        """Each solution's notes, after its value in the grid."""
        points = zip(self.grid, self, strict=True)
        return tuple(
            f"{self.parameter} = {value:g}: {note}" for value, point in points for note in point.notes
        )

    def to_dict(self) -> dict[str, Any]:
        """The grid and each solution, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.path(problem, C=[0.25, 10]).to_dict()["grid"]
        [0.25, 10.0]
        """
        return record(self, "problem", "parameter", "grid", solutions=self._solutions)

    def __repr__(self) -> str:
        return f"<Path: {len(self)} values of {self.parameter}, {self.certified.sum()} certified>"

    def _describe(self) -> Description:
        sparse = not self.problem.penalty.kernelised
        # What the problem finds in place of a margin or a tube that is given.
        first = self[0] if len(self) and self.problem.nu is not None else None
        widths = [name for name in ("rho", "radius", "epsilon") if getattr(first, name, None) is not None]
        rows = [
            (
                f"{value:.6g}",
                f"{solution.objective:.10g}",
                *(f"{getattr(solution, name):.6g}" for name in widths),
                len(solution.selected if sparse else solution.support),
                solution.certificate.verdict,
                f"{solution.certificate.relative_gap:.1e}",
            )
            for value, solution in zip(self.grid, self, strict=True)
        ]
        headers = (
            self.parameter,
            "objective",
            *widths,
            "features" if sparse else "support",
            "verdict",
            "gap",
        )
        table = Table(headers, rows, "r" * len(widths) + "rrrlr")
        return Description(f"Path over {len(self):,} values of {self.parameter}", [table])


def path(
    problem: Problem,
    *,
    C: Any = None,
    lam: Any = None,
    nu: Any = None,
    solver: str | None = None,
    tol: float = TOL,
) -> Path:
    """Solve the problem at each C, lam or nu, and warn of any point that is not certified.

    The work runs from the strongest regularisation to the weakest, whatever the order given.

    Parameters
    ----------
    problem : Problem
        Of any method.
    C : iterable of float, optional
        The grid, for a problem that was stated with C.
    lam : iterable of float, optional
        The grid, for a problem that was stated with lam.
    nu : iterable of float, optional
        The grid, for `nu_svm`, `nu_svr` or `one_class`.
    solver : str, optional
        Forces one solver, as in `solve`.
    tol : float, default 1e-6
        The relative duality gap that counts as optimal, above 0 and below 1.

    Returns
    -------
    Path
        A Solution for each value, in the order given.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> [round(solution.margin, 6) for solution in dfm.path(problem, C=[0.25, 10])]
    [2.0, 1.0]
    """
    require_problem(problem)
    parameter, values = _grid({"C": C, "lam": lam, "nu": nu})
    problems = [problem.replace(**{parameter: value}) for value in values]
    warn_if_projected(problem)
    share_matrix(problem, len(problems))
    solved: dict[float, Solution] = {}
    grid = frozen(np.array(values, float))
    # A low C regularises most, as does a high lam or nu.
    for k in np.argsort(grid if parameter == "C" else -grid):
        if grid[k] not in solved:
            solved[grid[k]] = _next(problems[k], list(solved.values())[-2:], solver, tol)
    found = Path(problem, parameter, grid, tuple(solved[value] for value in grid))
    if len(failed := found.grid[~found.certified]):
        where = listed(failed.tolist(), _MOST_LISTED, "{:g}".format)
        message = f"The path is not certified at {parameter} = {where}. See the certificates there."
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
    if empty := [
        f"{value:g}" for value, point in solved.items() if certified(point) and _has_no_model(point)
    ]:
        message = (
            f"At {parameter} = {listed(empty, _MOST_LISTED)}, w is 0 and there is no model. See `notes`."
        )
        warnings.warn(message, DualformsWarning, stacklevel=2)
    return found


def _has_no_model(solution: Solution) -> bool:
    return bool(no_model(solution._judgement.scales))


def _grid(grids: dict[str, Any]) -> tuple[str, list[Any]]:
    named = [(name, grid) for name, grid in grids.items() if grid is not None]
    if len(named) != 1:
        raise InputError("A path needs one grid. Pass either C=[...] or lam=[...] or nu=[...].")
    name, given = named[0]
    values = list(given) if np.iterable(given) and not isinstance(given, str) else []
    if not values or any(value is None for value in values):
        example = "np.linspace(0.1, 0.9, 9)" if name == "nu" else "np.logspace(-2, 2, 9)"
        raise InputError(f"{name} is {given!r}. Pass a list of numbers, such as {example}.")
    return name, values


def _next(problem: Problem, before: list[Solution], solver: str | None, tol: float) -> Solution:
    if not before:
        return solve_quietly(problem, solver, tol=tol)
    warm = solve_quietly(problem, solver, tol=tol, warm_start=guess(problem, before))
    # A poor start must never cost a certificate that a single solve would have got.
    return warm if certified(warm) else min(warm, solve_quietly(problem, solver, tol=tol), key=rank)
