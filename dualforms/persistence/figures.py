"""What a saved model remembers of its certificate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dualforms._core.description import Description, Figures
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.verdict import Verdict
from dualforms.persistence._fields import check, field, texts

_NUMBERS = ("primal", "dual", "relative_gap", "tol")


@dataclass(frozen=True, repr=False)
class StoredCertificate(Displayable):
    """The figures as the file states them. They are no proof: that needs the data, and `dualforms.verify`.

    Attributes
    ----------
    verdict, problem, primal, dual, relative_gap, tol, projected, notes
        Those of the Certificate when the model was fitted.
    parts : dict
        The same for each class, pair of classes or target, if there are several.

    Examples
    --------
    >>> import dualforms as dfm
    >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
    >>> round(dfm.load("model.npz").certificate.primal, 6)
    0.5
    """

    verdict: Verdict
    problem: str
    primal: float
    dual: float
    relative_gap: float
    tol: float
    projected: bool
    notes: tuple[str, ...]
    parts: dict[Any, StoredCertificate]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.save(dfm.solve(dfm.svm([[0], [2]], ["no", "yes"])), "model.npz")
        >>> dfm.load("model.npz").certificate.to_dict()["verdict"]
        'optimal'
        """
        return record(self, "problem", *_NUMBERS, "projected", "parts")

    def __repr__(self) -> str:
        return f"<StoredCertificate: {self.verdict} when fitted, relative gap {self.relative_gap:.1e}>"

    def _describe(self) -> Description:
        figures = [
            ("stored verdict", [self.verdict, " when fitted, and not checked again"]),
            ("problem", self.problem),
            ("primal", f"{self.primal:.12g}"),
            ("dual", f"{self.dual:.12g}"),
            ("relative gap", f"{self.relative_gap:.1e} (tol {self.tol:g})"),
            *(("note", note) for note in self.notes),
        ]
        return Description("Stored certificate", [Figures(figures)])


def encode(certificate: Any) -> dict[str, Any]:
    """From a Certificate or a StoredCertificate. JSON has no infinity, so that is written as text."""
    numbers = {name: float(getattr(certificate, name)) for name in _NUMBERS}
    return {
        "verdict": str(certificate.verdict),
        "problem": certificate.problem,
        **{name: x if math.isfinite(x) else str(x) for name, x in numbers.items()},
        "projected": bool(certificate.projected),
        "notes": list(certificate.notes),
        "parts": [encode(part) for part in certificate.parts.values()],
    }


def decode(data: Any, keys: Sequence[Any] = ()) -> StoredCertificate:
    check(field(data, "verdict", str) in list(Verdict), "verdict")
    check(len(parts := field(data, "parts", list)) == len(keys), "list of certificates")
    numbers = {name: field(data, name, float, str) for name in _NUMBERS}
    check(all(type(x) is float or x in ("inf", "-inf", "nan") for x in numbers.values()), "certificate")
    return StoredCertificate(
        verdict=Verdict(data["verdict"]),
        problem=field(data, "problem", str),
        **{name: float(x) for name, x in numbers.items()},
        projected=field(data, "projected", bool),
        notes=texts(field(data, "notes", list), "notes"),
        parts={key: decode(part) for key, part in zip(keys, parts, strict=True)},
    )
