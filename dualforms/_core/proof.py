"""The result of proving: two floats that are certain to hold the optimum."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from dualforms._core.description import Description, Figures, Labelled, Notes
from dualforms._core.displayable import Displayable
from dualforms._core.records import json_ready


@dataclass(frozen=True, repr=False)
class Proof(Displayable):
    """Bounds on a problem's optimum, proved by ball arithmetic and rounded outward.

    `dualforms.prove` and `Solution.prove` make one. A poor answer gives a wide bracket, and a side that
    could not be proved is infinite.

    Attributes
    ----------
    problem : str
        The problem whose optimum is bounded.
    bracket : tuple of two floats
        A lower and an upper bound, in the primal's units.
    notes : tuple of str
        Why a side is infinite, and what was left out of the answer or added to it.

    Examples
    --------
    >>> import dualforms as dfm
    >>> proof = dfm.prove(dfm.svm([[0], [2]], [-1, 1]), alpha=[0.25, 0.25], w0=-0.5)
    >>> proof.bracket, proof.width, proof.relative_width
    ((0.375, 1.125), 0.75, 0.6666666666666666)
    """

    problem: str
    bracket: tuple[float, float]
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> float:
        """The upper bound less the lower."""
        lower, upper = self.bracket
        return upper - lower

    @property
    def relative_width(self) -> float:
        """The width over the larger bound's size."""
        if self.width == 0 or math.isinf(self.width):
            return self.width
        return self.width / max(map(abs, self.bracket))

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON data. A number that is not finite becomes None.

        Returns
        -------
        dict
            With the keys problem, bracket, width, relative_width and notes.

        Examples
        --------
        >>> import dualforms as dfm
        >>> dfm.prove(dfm.svm([[0], [2]], [-1, 1]), alpha=[0.5, 0.5]).to_dict()["bracket"]
        [0.5, 0.5]
        """
        names = ("problem", "bracket", "width", "relative_width", "notes")
        return {name: json_ready(getattr(self, name)) for name in names}

    def __repr__(self) -> str:
        return f"<Proof: the optimum is in [{self.bracket[0]!r}, {self.bracket[1]!r}]>"

    def _describe(self) -> Description:
        figures = [
            ("problem", self.problem),
            # Every digit is shown, because fewer would not be rounded outward.
            ("proved at least", repr(self.bracket[0])),
            ("proved at most", repr(self.bracket[1])),
            ("relative width", f"{self.relative_width:.1e}"),
        ]
        return Description("Proof", [Figures(figures), Notes([Labelled("Note:", n) for n in self.notes])])
