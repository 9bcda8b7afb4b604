"""One certificate for a model of several problems, small enough to keep and to pickle."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dualforms._core.inputs import frozen
from dualforms._core.stacked import Each, at
from dualforms._core.types import Array, Indices
from dualforms._core.verdict import Verdict
from dualforms.errors import IndefiniteKernelWarning, NotCertifiedWarning
from dualforms.post import certify, notes
from dualforms.post.certificate import Certificate, RowData, ranking
from dualforms.post.conditions import Condition
from dualforms.post.stack import Judged
from dualforms.verifying.parts import SubsetCertificate, on_rows

KEPT_ROWS = 10


class UncertifiedFitWarning(ConvergenceWarning, NotCertifiedWarning):  # type: ignore[misc]
    """Caught by a filter on either base."""


def abridged(certificate: Certificate, rows: Indices) -> Certificate:
    """All the figures, and the worst rows. With every row, k classes would keep k - 1 copies of each."""
    kept = np.array([row.index for row in certificate.worst(KEPT_ROWS)])
    data = {name: x[kept] for name, x in vars(certificate.rows).items() if isinstance(x, np.ndarray)}
    conditions = tuple(c if c.rows is None else replace(c, rows=c.rows[kept]) for c in certificate.conditions)
    return on_rows(
        replace(certificate, rows=replace(certificate.rows, **data), conditions=conditions), rows[kept]
    )


def of_stack(judged: Judged, chosen: Indices, names: Indices) -> list[Certificate]:
    """`abridged` for some settled problems of a stack, whose rows `names` numbers."""
    if not len(chosen):
        return []
    evidence = judged.evidence
    conditions = evidence.checked.conditions
    whole = certify.certificate_of(evidence, Verdict.OPTIMAL, conditions, judged.shift, "", ())
    worst = ranking(conditions, whole.rows.gap, judged.stack.real)[0][:KEPT_ROWS]

    def each(values: Each) -> list[Each]:
        return list(np.broadcast_to(values, judged.optimal.shape)[chosen].tolist())

    def by_row(values: Array) -> list[Array]:
        rows = list(frozen(np.ascontiguousarray(at(values, worst).T[chosen])))
        if judged.stack.n.min() >= len(worst):
            return rows
        return [own[:n] for own, n in zip(rows, judged.stack.n[chosen], strict=True)]

    def split(c: Condition) -> list[Condition]:
        if c.rows is None and not np.ndim(c.residual):
            return [c] * len(chosen)
        rows = [None] * len(chosen) if c.rows is None else by_row(c.rows)
        pairs = zip(each(c.residual), rows, strict=True)
        return [
            Condition(c.name, c.statement, residual, c.limit, c.constraint, own) for residual, own in pairs
        ]

    data = whole.rows
    arrays = zip(*map(by_row, (data.alpha, data.margin, data.f, data.gap, data.costs, data.y)), strict=True)
    described = judged.stack.names()
    columns = zip(
        [Verdict.OPTIMAL if judged.optimal[p] else Verdict.SUBOPTIMAL for p in chosen],
        [described[p] for p in chosen],
        *map(each, (whole.primal, whole.dual, whole.objective, whole.tol, whole.distance, whole.w0)),
        zip(*map(each, whole.w0_interval), strict=True),
        zip(*map(split, conditions), strict=True),
        [RowData(alpha, margin, f, gap, costs, y, data.loss) for alpha, margin, f, gap, costs, y in arrays],
        strict=True,
    )
    said = tuple(notes.assumptions(evidence.scales))
    return [
        SubsetCertificate(*fields, notes=said, indices=rows)  # type: ignore[misc]
        for fields, rows in zip(columns, by_row(names), strict=True)
    ]


def warn(certificate: Certificate, name: str) -> None:
    parts = list(certificate.parts.values()) or [certificate]
    if any(part.projected for part in parts):
        message = f"The Gram matrix is indefinite, so {name} solved the projected problem. See certificate_."
        warnings.warn(message, IndefiniteKernelWarning, stacklevel=4)
    if failed := sum(part.verdict != Verdict.OPTIMAL for part in parts):
        where = f" in {failed} of {len(parts)} parts" if certificate.parts else ""
        message = (
            f"{name} is not certified{where}: it is {certificate.verdict}, with a relative gap of "
            f"{certificate.relative_gap:.1e}. See certificate_. Standardise the features, regularise more, "
            "or allow more time."
        )
        warnings.warn(message, UncertifiedFitWarning, stacklevel=4)
