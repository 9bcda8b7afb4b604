"""One certificate for a model of several problems, small enough to keep and to pickle."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dualforms._types import Indices
from dualforms.errors import IndefiniteKernelWarning, NotCertifiedWarning
from dualforms.post.certificate import Certificate, Row
from dualforms.verdict import Verdict

KEPT_ROWS = 10


class UncertifiedFitWarning(ConvergenceWarning, NotCertifiedWarning):  # type: ignore[misc]
    """Caught by a filter on either base."""


@dataclass(frozen=True, eq=False, repr=False)
class Excerpt(Certificate):
    """A certificate whose per-row figures are those of the rows `indices` of X alone."""

    indices: Indices = field(kw_only=True)

    def worst(self, k: int = 5) -> list[Row]:
        return [replace(row, index=int(self.indices[row.index])) for row in super().worst(k)]


def abridged(certificate: Certificate, rows: Indices) -> Excerpt:
    """All the figures, and the worst rows. With every row, k classes would keep k - 1 copies of each."""
    kept = np.array([row.index for row in certificate.worst(KEPT_ROWS)])
    data = {
        name: value[kept] for name, value in vars(certificate.rows).items() if isinstance(value, np.ndarray)
    }
    conditions = tuple(c if c.rows is None else replace(c, rows=c.rows[kept]) for c in certificate.conditions)
    return placed(
        replace(certificate, rows=replace(certificate.rows, **data), conditions=conditions), rows[kept]
    )


def placed(certificate: Certificate, rows: Indices) -> Excerpt:
    return Excerpt(**vars(certificate), indices=rows)


def combined(parts: dict[Any, Certificate]) -> Certificate:
    """The worst part, which holds them all."""

    def badness(key: Any) -> tuple[int, float]:
        gap = parts[key].relative_gap
        return list(Verdict).index(parts[key].verdict), gap if gap >= 0 else math.inf

    key = max(parts, key=badness)
    note = f"These figures are those of {key!r}, the worst of {len(parts)} parts."
    return replace(parts[key], parts=parts, notes=(note, *parts[key].notes))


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
