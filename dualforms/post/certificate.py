"""The certificate: what is known about an answer, as plain data."""

from __future__ import annotations

import math
from collections.abc import Sequence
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
from dualforms._core.inline import Inline
from dualforms._core.inputs import count
from dualforms._core.records import record
from dualforms._core.rendering import latex
from dualforms._core.types import Array, Indices
from dualforms._core.verdict import Verdict
from dualforms.errors import InputError
from dualforms.losses import Loss
from dualforms.post.bounds import relative
from dualforms.post.conditions import Condition
from dualforms.post.scales import ROUNDING

# The statements that are formulas. Any other is shown as its text.
_LATEX = {
    "|w - w*|": r"\lVert w - w^*\rVert",
    "w0 = 0": "w_0 = 0",
    "every (w, w0) is feasible": r"\text{every } (w, w_0) \text{ is feasible}",
    "y_i f_i >= 1": r"y_i f_i \ge 1",
    "|y_i - f_i| <= epsilon": r"\lvert y_i - f_i\rvert \le \varepsilon",
    "|phi(x_i) - centre| <= R": r"\lVert\phi(x_i) - \text{centre}\rVert \le R",
    "rho >= 0": r"\rho \ge 0",
    "epsilon >= 0": r"\varepsilon \ge 0",
    "alpha within its bounds": r"\alpha \text{ within its bounds}",
    "y.alpha = 0": r"\sum_i y_i \alpha_i = 0",
    "sum alpha = 0": r"\sum_i \alpha_i = 0",
    "sum alpha = 1": r"\sum_i \alpha_i = 1",
    "sum alpha >= nu": r"\sum_i \alpha_i \ge \nu",
    "sum |alpha| <= C nu n": r"\sum_i \lvert\alpha_i\rvert \le C \nu n",
    "w = sum b_i phi(x_i)": r"w = \sum_i b_i \phi(x_i)",
    "b_i = -C_i l'(y_i, f_i)": r"b_i = -C_i \ell'(y_i, f_i)",
    "each alpha_i suits its row's margin": r"\text{each } \alpha_i \text{ suits its row's margin}",
}


@dataclass(frozen=True)
class Row:
    """One row's part in the gap, as `Certificate.worst` lists it.

    Attributes
    ----------
    index : int
        The row of X, counting from 0.
    alpha : float
        Its multiplier.
    margin : float
        y f for a classifier, f for novelty detection, and y - f otherwise.
    gap : float
        Its share of the duality gap.
    residual : float
        By how much it breaks `condition`.
    condition : str or None
        The condition that it breaks most, or None if it meets all to rounding.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
    >>> certificate.worst(1)[0].condition
    'complementary slackness'
    """

    index: int
    alpha: float
    margin: float
    gap: float
    residual: float
    condition: str | None  # the one that it breaks most, or None if it meets all to rounding


@dataclass(frozen=True)
class Finding:
    """A cause that explains a failure, as `Certificate.diagnosis` lists it.

    Attributes
    ----------
    cause : str
        A short name that programs can test.
    evidence : str
        The same in words, with the remedy.
    value : float or None
        The number found, such as the right w0.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> finding = dfm.verify(problem, alpha=[0, 0.5, 0.5, 0], w0=2).diagnosis[0]
    >>> round(finding.value, 6)
    -2.0
    """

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
        if self.loss.novelty:
            return "f"
        return "margin y f" if self.loss.classifier else "y - f"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Displayable):
    """What is known about an answer: bounds on the optimum, the KKT conditions, and a verdict.

    Attributes
    ----------
    verdict : Verdict
        "optimal", "inexact", "undecided", "suboptimal" or "infeasible".
    problem : str
        The problem that was judged, in words.
    primal, dual : float
        Bounds on the optimum from above and from below, in the primal's units, rounding included.
    objective : float
        The primal objective of the answer exactly as given.
    tol : float
        The relative gap that counted as optimal.
    distance : float
        A bound on |w - w*|, or infinity where there is none.
    w0 : float
        The offset that was judged.
    w0_interval : tuple of float
        The least and the greatest of the best offsets for this w.
    conditions : tuple of Condition
        Each KKT condition with its residual.
    rows : RowData
        Arrays of each row's `alpha`, `margin`, `f` and share of the `gap`.
    convex : bool
        False on an indefinite matrix, where `primal` and `dual` bound nothing.
    projected : bool
        Whether the PSD projection of the Gram matrix was judged in its place.
    notes : tuple of str
        What the verdict rests on, or leaves out.
    diagnosis : tuple of Finding
        For an answer that fails `verify`, the likely causes.
    parts : dict
        For a model of several problems, the Certificate of each class pair, class or target.
    zero_size : float
        Where the optimum is 0 to rounding, as a nu machine's is at w = 0, what the gap is held against.
    given : tuple of str
        For a hand answer that fails and was rounded or incomplete, its parts. The report blames no others.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
    >>> print(certificate.verdict)
    suboptimal
    >>> certificate.dual < 0.5 < certificate.primal
    True
    """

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
    zero_size: float = 0.0
    given: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        """The duality gap, `primal` - `dual`."""
        return self.primal - self.dual

    @property
    def relative_gap(self) -> float:
        """The gap as a share of `primal`."""
        return float(relative(self.gap, self.zero_size or self.primal))

    @property
    def bracket(self) -> tuple[float, float]:
        """An interval that holds the optimum."""
        return (self.dual, self.primal) if self.convex else (-math.inf, math.inf)

    def condition(self, name: str) -> Condition:
        """One KKT condition, by name.

        Parameters
        ----------
        name : str
            The name of one of `conditions`, as `print(certificate)` lists them.

        Returns
        -------
        Condition
            Its statement, its residual, and whether it holds.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
        >>> print(certificate.condition("dual equality").holds)
        True
        """
        named = {condition.name: condition for condition in self.conditions}
        if name not in named:
            raise InputError(f"There is no condition {name!r}. Pass one of {list(named)}.")
        return named[name]

    def worst(self, k: int = 5) -> list[Row]:
        """The rows that break a condition most and, among equals, those with most of the gap.

        Parameters
        ----------
        k : int, default 5
            How many rows to list at most.

        Returns
        -------
        list of Row
            The worst first.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
        >>> sorted(row.index for row in certificate.worst(2))
        [1, 2]
        """
        judged = [c for c in self.conditions if c.rows is not None]
        order, residuals, which = ranking(judged, self.rows.gap)
        data = self.rows
        return [
            Row(
                int(i),
                alpha=float(data.alpha[i]),
                margin=float(data.margin[i]),
                gap=float(data.gap[i]),
                residual=float(residuals[which[i], i]),
                condition=judged[which[i]].name if residuals[which[i], i] > ROUNDING else None,
            )
            for i in order[: count(k, "k")]
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures, conditions, worst rows, diagnosis and parts, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> certificate = dfm.verify(problem, alpha=[0, 0.25, 0.25, 0])
        >>> certificate.to_dict()["verdict"]
        'suboptimal'
        """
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

    def latex(self) -> str:
        r"""The certificate, for a Beamer frame or an article that loads amsmath.

        Returns
        -------
        str
            Paragraphs and tables. A small problem's fit one slide.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> r"\begin{tabular}" in dfm.verify(problem, alpha=[0, 0.5, 0.5, 0]).latex()
        True
        """
        return latex.render(self._describe())

    def __repr__(self) -> str:
        return f"<Certificate: {self.verdict}, relative gap {self.relative_gap:.1e}>"

    def _describe(self) -> Description:
        figures: list[tuple[Line, Line]] = [
            ("verdict", self.verdict),
            ("problem", self.problem),
            ("primal", f"{self.primal:.12g}"),
            ("dual", f"{self.dual:.12g}"),
            ("relative gap", f"{self.relative_gap:.1e} (tol {self.tol:g})"),
            (
                _typeset("|w - w*|"),
                f"at most {self.distance:.1e}" if math.isfinite(self.distance) else "no bound",
            ),
        ]
        conditions = [(c.name, _typeset(c.statement), _residual(c), _state(c)) for c in self._shown()]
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

    def _shown(self) -> list[Condition]:
        """For a hand answer, those that rest on nothing filled in. Its diagnosis tells of the rest."""
        if not self.given:
            return list(self.conditions)
        own = {"rounding", "no offset"}
        if "alpha" in self.given:
            own |= {"dual feasibility", "dual equality", "nu bound", "feature bound", "stationarity"}
        return [c for c in self.conditions if c.name in own]

    def _worst_table(self) -> Table:
        rows = [
            (row.index, f"{row.alpha:z.6g}", f"{row.margin:z.6g}", f"{row.residual:.1e}", row.condition)
            for row in (self.worst() if self.verdict != Verdict.OPTIMAL and not self.given else [])
            if row.condition
        ]
        return Table(("worst rows", "alpha", self.rows.margin_name, "residual", "condition"), rows)


def ranking(
    conditions: Sequence[Condition], gap: Array, real: Array | None = None
) -> tuple[Indices, Array, Indices]:
    """The rows, worst first and any padding last; the residuals; and the condition that each breaks most."""
    judged = [c for c in conditions if c.rows is not None]
    residuals = np.nan_to_num(np.array([c.rows for c in judged]), nan=np.inf, posinf=np.inf)
    with np.errstate(over="ignore"):
        severity = np.array([rows / c.limit for rows, c in zip(residuals, judged, strict=True)])
    worst = severity.max(axis=0)
    order = np.lexsort((-gap, -worst if real is None else np.where(real, -worst, np.inf)), axis=0)
    return order, residuals, severity.argmax(axis=0)


def _typeset(statement: str) -> Line:
    return Inline(statement, _LATEX[statement]) if statement in _LATEX else statement


def _residual(condition: Condition) -> str:
    return "unknown" if math.isnan(condition.residual) else f"{condition.residual:.1e}"


def _state(condition: Condition) -> Line:
    if not math.isfinite(condition.limit):
        return ""
    return State("holds") if condition.holds else State("broken", plain="BROKEN")
