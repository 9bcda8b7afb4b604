"""One certificate for a model that is several problems: class pairs, classes or targets."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from dualforms._core.types import Indices
from dualforms.post.certificate import Certificate, Row
from dualforms.verifying.judging import severity


@dataclass(frozen=True, eq=False, repr=False)
class SubsetCertificate(Certificate):
    """For a problem on some of the user's rows. `indices` says which, and `worst` numbers rows by it."""

    indices: Indices = field(default_factory=lambda: np.arange(0))

    def worst(self, k: int = 5) -> list[Row]:
        return [replace(row, index=int(self.indices[row.index])) for row in super().worst(k)]


def on_rows(certificate: Certificate, rows: Indices | None) -> Certificate:
    """The certificate of a problem that was built from `rows` of the user's data; None is all of them."""
    if rows is None:
        return certificate
    return SubsetCertificate(
        **{f.name: getattr(certificate, f.name) for f in fields(Certificate)}, indices=rows
    )


def overall(parts: dict[Any, Certificate]) -> Certificate:
    """The worst part's certificate, holding all the parts."""
    key = max(parts, key=lambda key: severity(parts[key]))
    note = f"The figures are those of {key!r}, the worst of {len(parts)} parts."
    return replace(parts[key], parts=parts, notes=(note, *parts[key].notes))
