"""What `kkt` returns: plain data, with no tie to the problem that it describes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dualforms._core.displayable import Displayable
from dualforms._core.text import printable
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict

_TABLE_ROWS = 20
# Headers, rows, and a line on the rows left out.
_Table = tuple[list[str], list[list[str]], str]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.OPTIMAL)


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


@dataclass(frozen=True, eq=False)
class VariableRecord:
    """Stationarity in one variable. The arrays have its shape, and hold NaN where nothing is known."""

    name: str
    value: Array
    residual: Array  #: the Lagrangian's gradient, or at a kink the best subgradient found
    relative: float  #: the largest residual, as a share of the terms that should cancel in it
    verdict: Verdict


@dataclass(frozen=True, eq=False, repr=False)
class KKTReport(Displayable):
    """The KKT conditions at a problem's current values and multipliers."""

    verdict: Verdict
    objective: float
    lagrangian: str
    constraints: dict[str, ConstraintRecord]
    variables: dict[str, VariableRecord]
    findings: tuple[str, ...]  #: each condition that misses `tol`, and where, worst first
    unjudged: tuple[str, ...]
    notes: tuple[str, ...]
    tol: float

    def __repr__(self) -> str:
        counts = f"constraints={len(self.constraints)}, variables={len(self.variables)}"
        return f"KKTReport(verdict='{self.verdict}', objective={self.objective:.8g}, {counts})"

    def __str__(self) -> str:
        head = f"KKT conditions: {self.verdict} (tol {self.tol:g}), objective {self.objective:.8g}"
        tables = [_text_table(*parts) for parts in self._tables()]
        lists = [_bullets(*parts) for parts in self._lists()]
        return "\n\n".join(filter(None, [f"{head}\n{self.lagrangian}", *tables, *lists]))

    def _tables(self) -> list[_Table]:
        middle = ["kind", "active", "residual", "multiplier", "sign", "slackness"]
        return [
            _table(["constraint", *middle, "verdict"], self.constraints.values(), _constraint_row),
            _table(
                ["variable", "stationarity", "relative", "verdict"], self.variables.values(), _variable_row
            ),
        ]

    def _lists(self) -> list[tuple[str, tuple[str, ...], int]]:
        """Each list's title, the lines shown, and how many there are."""
        return [
            ("Findings", self.findings[:_TABLE_ROWS], len(self.findings)),
            ("Not judged", self.unjudged, len(self.unjudged)),
            ("Notes", self.notes, len(self.notes)),
        ]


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


def _table(headers: list[str], records: Iterable[Any], cells: Any) -> _Table:
    shown = list(records)
    hidden = len(shown) - _TABLE_ROWS
    if hidden > 0:
        shown = sorted(shown, key=lambda r: -list(Verdict).index(r.verdict))[:_TABLE_ROWS]
    rows = [[printable(r.name), *cells(r), str(r.verdict)] for r in shown]
    return headers, rows, f"... and {hidden} more, none worse" if hidden > 0 else ""


def _text_table(headers: list[str], rows: list[list[str]], more: str) -> str:
    from tabulate import tabulate

    return str(tabulate(rows, headers, disable_numparse=True)) + f"\n{more}" * bool(more) if rows else ""


def _bullets(title: str, lines: tuple[str, ...], total: int) -> str:
    more = [f"... and {total - len(lines)} more"] if total > len(lines) else []
    return "\n".join([f"{title}:", *(f"- {printable(line)}" for line in lines), *more]) if lines else ""
