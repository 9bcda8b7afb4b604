"""The optimum of an LP or a QP, in fractions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dualforms._core.description import Description, Figures, Line, Notes, Table, more
from dualforms._core.displayable import Displayable
from dualforms._core.inline import fraction
from dualforms._core.rational import fraction_text
from dualforms._core.records import record
from dualforms._core.rendering import latex
from dualforms._core.verdict import Verdict

_SHOWN = 30
_ENTRIES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class ExactOptimum(Displayable):
    """An optimum in Fractions: x is feasible, and the multipliers' bound equals its objective exactly.

    Attributes
    ----------
    objective : Fraction
        The optimum.
    x : mapping
        From a variable, or its name, to a Fraction or an array of them.
    multipliers : mapping
        Likewise from a constraint, with cvxpy's signs. A variable's own bounds are there too, as "x >= 0".
    notes : tuple of str
        What the proof takes on trust.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> x = cp.Variable(2, nonneg=True)
    >>> problem = cp.Problem(cp.Maximize(cp.sum(x)), [x[0] + 2 * x[1] <= 1, 2 * x[0] + x[1] <= 1])
    >>> answer = dfm.kkt(problem, at={x: 0}).exact()
    >>> print(*answer.x[x], answer.objective)
    1/3 1/3 2/3
    """

    objective: Fraction
    x: Mapping[Any, Any]
    multipliers: Mapping[Any, Any]
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Always `optimal`: without a proof there is no ExactOptimum."""
        return Verdict.OPTIMAL

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data, with each fraction as text.

        Returns
        -------
        dict
            Ready for `json.dumps`.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import dualforms as dfm
        >>> x = cp.Variable(name="x")
        >>> dfm.kkt(cp.Problem(cp.Minimize(x), [3 * x >= 1]), at={x: 1}).exact().to_dict()["x"]
        {'x': '1/3'}
        """
        return record(self, "objective", "x", "multipliers")

    def __reduce__(self) -> tuple[Any, ...]:
        """Only names survive a pickle, since the objects that they stood for do not."""
        return ExactOptimum, (self.objective, dict(self.x), dict(self.multipliers), self.notes)

    def latex(self) -> str:
        r"""The answer key, for a Beamer frame or an article that loads amsmath.

        Returns
        -------
        str
            Paragraphs and tables. A small problem's fit one slide.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import dualforms as dfm
        >>> x = cp.Variable(name="x")
        >>> report = dfm.kkt(cp.Problem(cp.Minimize(x), [3 * x >= 1]), at={x: 1})
        >>> "1/3" in report.exact().latex()
        True
        """
        return latex.render(self._describe())

    def __repr__(self) -> str:
        return f"<ExactOptimum: {fraction_text(self.objective)}>"

    def _describe(self) -> Description:
        figures: list[tuple[str, Line]] = [
            ("proof", "every KKT condition holds in exact arithmetic"),
            ("objective", fraction(self.objective)),
        ]
        tables = [
            _table(("variable", "value"), self.x),
            _table(("constraint", "multiplier"), self.multipliers),
        ]
        return Description("Exact optimum", [Figures(figures), *tables, Notes(self.notes, "Notes")])


def _table(headers: tuple[str, str], values: Mapping[Any, Any]) -> Table:
    rows = [(name, _text(values[name])) for name in list(values)[:_SHOWN]]
    return Table(headers, rows, footer=more(len(values), len(rows)))


def _text(value: Any) -> Line:
    if not np.ndim(value):
        return fraction(value)
    entries = [part for entry in value[:_ENTRIES_SHOWN] for part in (", ", _text(entry))][1:]
    return ["[", *entries, ", ...]" if len(value) > _ENTRIES_SHOWN else "]"]
