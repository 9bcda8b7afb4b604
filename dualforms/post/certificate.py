"""The certificate: what is known about an answer, as plain data."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dualforms._core.displayable import Displayable
from dualforms._core.inputs import count
from dualforms._core.text import printable, table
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
        names = (
            "problem primal dual relative_gap objective tol bracket distance w0 w0_interval projected notes"
        )
        data = {"verdict": str(self.verdict)} | {name: getattr(self, name) for name in names.split()}
        data["conditions"] = [
            {key: getattr(c, key) for key in ("name", "statement", "residual", "limit", "holds")}
            for c in self.conditions
        ]
        data["worst"] = [asdict(row) for row in self.worst()]
        data["diagnosis"] = [asdict(finding) for finding in self.diagnosis]
        data["parts"] = {str(key): part.to_dict() for key, part in self.parts.items()}
        return dict(json_ready(data))

    def __repr__(self) -> str:
        return f"<Certificate: {self.verdict}, relative gap {self.relative_gap:.1e}>"

    def __str__(self) -> str:
        figures = [
            ("verdict", str(self.verdict)),
            ("problem", self.problem),
            ("primal", f"{self.primal:.12g}"),
            ("dual", f"{self.dual:.12g}"),
            ("relative gap", f"{self.relative_gap:.1e} (tol {self.tol:g})"),
            ("|w - w*|", f"at most {self.distance:.1e}" if math.isfinite(self.distance) else "no bound"),
        ]
        sections = [table(figures), self._conditions_table()]
        if self.verdict != Verdict.OPTIMAL:
            sections.append(self._worst_table())
        parts = [(key, part.verdict, f"{part.relative_gap:.1e}") for key, part in self.parts.items()]
        sections.append(table(parts, ("part", "verdict", "relative gap")) if parts else "")
        remarks = [f"Diagnosis: {finding}" for finding in self.diagnosis] + [f"Note: {n}" for n in self.notes]
        return "\n\n".join(filter(None, [*sections, "\n".join(map(printable, remarks))]))

    def _conditions_table(self) -> str:
        rows = [
            (c.name, c.statement, f"{c.residual:.1e}", "holds" if c.holds else "BROKEN")
            if math.isfinite(c.limit)
            else (c.name, c.statement, f"{c.residual:.1e}", "")
            for c in self.conditions
        ]
        return table(rows, ("condition", "statement", "residual", "state"))

    def _worst_table(self) -> str:
        rows = [
            (row.index, f"{row.alpha:.6g}", f"{row.margin:.6g}", f"{row.residual:.1e}", row.condition)
            for row in self.worst()
            if row.condition
        ]
        margin = "margin y f" if self.rows.loss.classifier else "y - f"
        return table(rows, ("worst rows", "alpha", margin, "residual", "condition")) if rows else ""


def json_ready(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value
