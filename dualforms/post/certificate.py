"""The certificate: what is known about an answer, as plain data."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dualforms._core.description import (
    Block,
    Description,
    Figures,
    Labelled,
    Line,
    Notes,
    State,
    Table,
)
from dualforms._core.displayable import Displayable
from dualforms._core.inputs import count
from dualforms._core.records import record
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.losses import Loss
from dualforms.post.bounds import relative
from dualforms.post.conditions import ROUNDING, Condition


@dataclass(frozen=True)
class Row:
    """One row's part in the gap. `margin` is y f for a classifier and y - f otherwise."""

    index: int
    alpha: float
    margin: float
    gap: float
    residual: float
    condition: str | None  # the one that it breaks most, or None if it meets all to rounding


@dataclass(frozen=True)
class Finding:
    """A cause that explains a failure, the evidence, and the number found, such as the right w0."""

    cause: str
    evidence: str
    value: float | None = None

    def __str__(self) -> str:
        return self.evidence


@dataclass(frozen=True, eq=False)
class RowData:
    """The per-row figures, one entry for each input row."""

    alpha: Array
    margin: Array
    f: Array
    gap: Array
    costs: Array
    y: Array
    loss: Loss

    @property
    def margin_name(self) -> str:
        return "margin y f" if self.loss.classifier else "y - f"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Displayable):
    """`primal` and `dual` bound the optimum from above and below, in its own units, rounding included."""

    verdict: Verdict
    problem: str
    primal: float
    dual: float
    objective: float  # the primal objective of the answer exactly as given
    tol: float
    distance: float  # a bound on |w - w*|
    w0: float
    w0_interval: tuple[float, float]  # the best offsets for this w
    conditions: tuple[Condition, ...]
    rows: RowData
    convex: bool = True  # false on an indefinite matrix, where `primal` and `dual` bound nothing
    projected: bool = False
    notes: tuple[str, ...] = ()
    diagnosis: tuple[Finding, ...] = ()
    parts: dict[Any, Certificate] = field(default_factory=dict)  # one per class pair or target

    @property
    def gap(self) -> float:
        return self.primal - self.dual

    @property
    def relative_gap(self) -> float:
        return relative(self.gap, self.primal)

    @property
    def bracket(self) -> tuple[float, float]:
        """An interval that holds the optimum."""
        return (self.dual, self.primal) if self.convex else (-math.inf, math.inf)

    def condition(self, name: str) -> Condition:
        named = {condition.name: condition for condition in self.conditions}
        if name not in named:
            raise InputError(f"There is no condition {name!r}. Pass one of {list(named)}.")
        return named[name]

    def worst(self, k: int = 5) -> list[Row]:
        """The k rows that break a condition most; among equals, those with most of the gap."""
        judged = [c for c in self.conditions if c.rows is not None]
        residuals = np.nan_to_num(np.array([c.rows for c in judged]), nan=np.inf, posinf=np.inf)
        with np.errstate(over="ignore"):
            severity = residuals / np.array([[c.limit] for c in judged])
        which, data = severity.argmax(axis=0), self.rows
        return [
            Row(
                int(i),
                alpha=float(data.alpha[i]),
                margin=float(data.margin[i]),
                gap=float(data.gap[i]),
                residual=float(residuals[which[i], i]),
                condition=judged[which[i]].name if residuals[which[i], i] > ROUNDING else None,
            )
            for i in np.lexsort((-data.gap, -severity.max(axis=0)))[: count(k, "k")]
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON data. A number that is not finite becomes None."""
        bounds = ("primal", "dual", "relative_gap", "objective", "tol", "bracket", "distance")
        keys = ("name", "statement", "residual", "limit", "holds")
        return record(
            self,
            *("problem", *bounds, "w0", "w0_interval", "projected"),
            conditions=[{key: getattr(c, key) for key in keys} for c in self.conditions],
            worst=[asdict(row) for row in self.worst()],
            diagnosis=[asdict(finding) for finding in self.diagnosis],
            parts=self.parts,
        )

    def __repr__(self) -> str:
        return f"<Certificate: {self.verdict}, relative gap {self.relative_gap:.1e}>"

    def _describe(self) -> Description:
        figures = [
            ("verdict", self.verdict),
            ("problem", self.problem),
            ("primal", f"{self.primal:.12g}"),
            ("dual", f"{self.dual:.12g}"),
            ("relative gap", f"{self.relative_gap:.1e} (tol {self.tol:g})"),
            ("|w - w*|", f"at most {self.distance:.1e}" if math.isfinite(self.distance) else "no bound"),
        ]
        conditions = [(c.name, c.statement, f"{c.residual:.1e}", _state(c)) for c in self.conditions]
        parts = [(key, part.verdict, f"{part.relative_gap:.1e}") for key, part in self.parts.items()]
        remarks = [Labelled("Diagnosis:", finding) for finding in self.diagnosis]
        remarks += [Labelled("Note:", note) for note in self.notes]
        blocks: list[Block] = [
            Figures(figures),
            Table(("condition", "statement", "residual", "state"), conditions),
            self._worst_table(),
            Table(("part", "verdict", "relative gap"), parts),
            Notes(remarks),
        ]
        return Description("Certificate", blocks)

    def _worst_table(self) -> Table:
        rows = [
            (row.index, f"{row.alpha:z.6g}", f"{row.margin:z.6g}", f"{row.residual:.1e}", row.condition)
            for row in (self.worst() if self.verdict != Verdict.OPTIMAL else [])
            if row.condition
        ]
        return Table(("worst rows", "alpha", self.rows.margin_name, "residual", "condition"), rows)


def _state(condition: Condition) -> Line:
    if not math.isfinite(condition.limit):
        return ""
    return State("holds") if condition.holds else State("broken", plain="BROKEN")
