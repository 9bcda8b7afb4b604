"""One certificate for a model of several problems, small enough to keep and to pickle."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from dualforms._core.types import Indices
from dualforms._core.verdict import Verdict
from dualforms.errors import IndefiniteKernelWarning, NotCertifiedWarning
from dualforms.post.certificate import Certificate
from dualforms.verifying.parts import on_rows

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
