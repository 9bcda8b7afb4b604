"""What `kkt` returns: plain data, with no tie to the problem that it describes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from dualforms._core.description import Block, Description, Notes, Table, more
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict, worst

_TABLE_ROWS = 20


@dataclass(frozen=True, eq=False)
class ConstraintRecord:
    """A constraint, read as g <= 0 or h == 0. The arrays have its shape."""

    name: str
    kind: str  #: "inequality" or "equality"
    value: Array  #: g or h
    residual: Array  #: max(g, 0) or |h|
    multiplier: Array
    complementarity: Array  #: multiplier * value
    active: Array
    feasibility: Verdict
    sign: Verdict
    slackness: Verdict

    @property
    def verdict(self) -> Verdict:
        return worst([self.feasibility, self.sign, self.slackness])

    @property
    def notes(self) -> tuple[str, ...]:
        """Each of the three conditions whose verdict is not `optimal`."""
        conditions = {"feasibility": self.feasibility, "sign": self.sign, "slackness": self.slackness}
        return tuple(
            f"{name}: {verdict}" for name, verdict in conditions.items() if verdict != Verdict.OPTIMAL
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return record(self, *(field.name for field in fields(self)))


@dataclass(frozen=True, eq=False)
class VariableRecord:
    """Stationarity in one variable. The arrays have its shape, and hold NaN where nothing is known."""

    name: str
    value: Array
    residual: Array  #: the Lagrangian's gradient, or at a kink the best subgradient found
    relative: float  #: the largest residual, as a share of the terms that should cancel in it
    verdict: Verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """That stationarity is not `optimal`, if so."""
        return () if self.verdict == Verdict.OPTIMAL else (f"stationarity: {self.verdict}",)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return record(self, *(field.name for field in fields(self)))


@dataclass(frozen=True, eq=False, repr=False)
class KKTReport(Displayable):
    """The KKT conditions at a problem's current values and multipliers.

    Attributes
    ----------
    verdict : Verdict
        The conclusion for the whole problem.
    objective : float
        The objective at the current values.
    lagrangian : str
        The sign convention of the multipliers, in words.
    constraints : dict of str to ConstraintRecord
        Each constraint's value, residual, multiplier and verdicts.
    variables : dict of str to VariableRecord
        Each variable's value, and its residual of stationarity.
    findings : tuple of str
        Each condition that misses `tol`, and where, worst first.
    unjudged : tuple of str
        What could not be judged.
    notes : tuple of str
        What else the verdict rests on.
    tol : float
        The relative error that counted as optimal.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> x = cp.Variable()
    >>> floor = x >= 1
    >>> problem = cp.Problem(cp.Minimize(cp.square(x)), [floor])
    >>> _ = problem.solve("CLARABEL")
    >>> print(dfm.kkt(problem, {"floor": floor}).constraints["floor"].multiplier.round(3))
    2.0
    """

    verdict: Verdict
    objective: float
    lagrangian: str
    constraints: dict[str, ConstraintRecord]
    variables: dict[str, VariableRecord]
    findings: tuple[str, ...]
    unjudged: tuple[str, ...]
    notes: tuple[str, ...]
    tol: float

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import dualforms as dfm
        >>> x = cp.Variable()
        >>> floor = x >= 1
        >>> problem = cp.Problem(cp.Minimize(cp.square(x)), [floor])
        >>> _ = problem.solve("CLARABEL")
        >>> dfm.kkt(problem).to_dict()["verdict"]
        'optimal'
        """
        return record(self, *(field.name for field in fields(self)))

    def __repr__(self) -> str:
        counts = f"constraints={len(self.constraints)}, variables={len(self.variables)}"
        return f"KKTReport(verdict='{self.verdict}', objective={self.objective:.8g}, {counts})"

    def _describe(self) -> Description:
        findings = self.findings[:_TABLE_ROWS]
        columns = ["constraint", "kind", "active", "residual", "multiplier", "sign", "slackness"]
        blocks: list[Block] = [
            _table(columns, self.constraints.values(), _constraint_row),
            _table(["variable", "stationarity", "relative"], self.variables.values(), _variable_row),
            Notes(findings, "Findings", more(len(self.findings), len(findings))),
            Notes(self.unjudged, "Not judged"),
            Notes(self.notes, "Notes"),
        ]
        outcome = [self.verdict, f" (tol {self.tol:g}), objective {self.objective:.8g}"]
        return Description("KKT conditions:", blocks, lead=[outcome, *self.lagrangian.splitlines()])


def _constraint_row(c: ConstraintRecord) -> list[str]:
    span = dict.fromkeys(f"{end:.4g}" for end in (c.multiplier.min(), c.multiplier.max()))
    sign = "free" if c.kind == "equality" else "wrong" if c.sign == Verdict.SUBOPTIMAL else "ok"
    active = (
        f"{c.active.sum()} of {c.active.size}" if c.active.size > 1 else "yes" if c.active.all() else "no"
    )
    return [c.kind, active, _largest(c.residual), " to ".join(span), sign, _largest(c.complementarity)]


def _variable_row(v: VariableRecord) -> list[str]:
    return [_largest(v.residual), _largest(v.relative)]


def _largest(values: Array | float) -> str:
    largest = np.max(np.abs(values), initial=0.0)
    return "unknown" if np.isnan(largest) else f"{largest:.2g}"


def _table(headers: list[str], records: Iterable[Any], cells: Callable[[Any], list[str]]) -> Table:
    shown = list(records)
    total = len(shown)
    if total > _TABLE_ROWS:
        shown = sorted(shown, key=lambda r: -list(Verdict).index(r.verdict))[:_TABLE_ROWS]
    rows = [[r.name, *cells(r), r.verdict] for r in shown]
    return Table([*headers, "verdict"], rows, footer=more(total, len(shown), "more, none worse"))
