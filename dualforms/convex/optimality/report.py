"""What `kkt` returns, and how it prints. Solving or changing the problem afterwards leaves it as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dualforms._core.description import Block, Description, Figures, Labelled, Notes, Table, more
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.rendering import latex
from dualforms._core.types import Array
from dualforms._core.verdict import Verdict, worst
from dualforms.errors import InputError

if TYPE_CHECKING:
    from dualforms.convex.rational import ExactOptimum
    from dualforms.convex.restating.model import Model

_TABLE_ROWS = 20
_IN_FULL = 10
_PRICES_ON_A_SLIDE = 3
_MINOR = ("kind", "residual", "sign", "slackness", "relative")
# Beside the largest of its array, a number this small is printed as zero.
_NOISE = 1e-7


class Source(NamedTuple):
    """The problem as it was when it was judged, for `exact` and the plot."""

    model: Model
    y: Array
    parameters: dict[int, Any]


@dataclass(frozen=True, eq=False)
class ConstraintRecord:
    """A constraint, read as g <= 0, h == 0 or a cone. Arrays have its shape, or an entry per cone."""

    name: str
    kind: str  #: "inequality", "equality", or a cone such as "second-order cone"
    value: Array  #: g or h; for a cone, how far it is outside, or minus how far inside
    residual: Array  #: max(g, 0) or |h|
    multiplier: Any  #: as cvxpy's `dual_value`: an array, or for a cone of several arguments a list of them
    complementarity: Array  #: multiplier * value; for a cone, minus their inner product
    active: Array
    feasibility: Verdict
    sign: Verdict
    slackness: Verdict
    price: Array | None = None  #: the optimum's change for each unit that g <= 0 or h == 0 has on its right

    @property
    def verdict(self) -> Verdict:
        return worst([self.feasibility, self.sign, self.slackness])

    @property
    def notes(self) -> tuple[str, ...]:
        """Each of the three conditions whose verdict is not `optimal`."""
        conditions = {"feasibility": self.feasibility, "sign": self.sign, "slackness": self.slackness}
        return tuple(
            f"{name}: {verdict}" for name, verdict in conditions.items() if verdict != Verdict.OPTIMAL
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return record(self, *(own.name for own in fields(self)))


@dataclass(frozen=True, eq=False)
class VariableRecord:
    """Stationarity in one variable. The arrays have its shape, and hold NaN where nothing is known."""

    name: str
    value: Array
    residual: Array  #: the Lagrangian's gradient, or at a kink the best subgradient found
    relative: float  #: the largest residual, as a share of the terms that should cancel in it
    verdict: Verdict

    @property
    def notes(self) -> tuple[str, ...]:
        """That stationarity is not `optimal`, if so."""
        return () if self.verdict == Verdict.OPTIMAL else (f"stationarity: {self.verdict}",)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data."""
        return record(self, *(own.name for own in fields(self)))


@dataclass(frozen=True, eq=False, repr=False)
class KKTReport(Displayable):
    """The KKT conditions at a point and its multipliers, and a bracket on the optimum.

    Attributes
    ----------
    verdict : Verdict
        On the point and the multipliers together.
    objective : float
        Its value at the point.
    lagrangian : str
        The Lagrangian that the multipliers belong to, in words.
    constraints : dict of str to ConstraintRecord
        Each constraint's value, multiplier, price and verdicts.
    variables : dict of str to VariableRecord
        Each variable's value and stationarity residual.
    findings : tuple of str
        Each condition that misses `tol`, and where, worst first.
    unjudged : tuple of str
        What could not be checked.
    notes : tuple of str
        How the check was made, where that matters.
    tol : float
        The relative error up to which the verdict is `optimal`.
    attributes : dict of str to ConstraintRecord
        The constraints that variables declare, such as "x >= 0", with the multipliers found for them.
    bracket : tuple of two floats
        A lower and an upper end for the optimum. One is the objective here, and one is the dual's bound.
    bound : str
        What the dual's end is: "global", "radius" or "none".
    radius : float
        That end holds for all points this near in every entry. It is infinite for a global bound.
    shares : dict of str to float
        Each constraint's and each nonlinear term's share of the gap, and that of the residual.
    direction : dict of str to ndarray, or None
        For a point that is plainly not the best, a step in each variable that improves it.
    unique : bool or None
        Whether no other multipliers would do. None if that was not looked into.
    slater : bool or None
        Whether Slater's condition holds. None if that is not known.
    interior : dict of str to ndarray, or None
        A strictly feasible point.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import dualforms as dfm
    >>> x = cp.Variable(name="x")
    >>> report = dfm.kkt(cp.Problem(cp.Minimize(x**2), [x >= 1]), at={x: 3})
    >>> print(report.verdict, [round(end, 6) for end in report.bracket], report.direction["x"].round(6))
    suboptimal [1.0, 9.0] -2.0
    """

    verdict: Verdict
    objective: float
    lagrangian: str
    constraints: dict[str, ConstraintRecord]
    variables: dict[str, VariableRecord]
    findings: tuple[str, ...]
    unjudged: tuple[str, ...]
    notes: tuple[str, ...]
    tol: float
    attributes: dict[str, ConstraintRecord] = field(default_factory=dict)
    bracket: tuple[float, float] = (-np.inf, np.inf)
    bound: str = "none"
    radius: float = 0.0
    shares: dict[str, float] = field(default_factory=dict)
    direction: dict[str, Array] | None = None
    unique: bool | None = None
    slater: bool | None = None
    interior: dict[str, Array] | None = None
    _summary: tuple[tuple[str, str], ...] = ()
    _maximise: bool = False
    _source: Source | None = None

    @property
    def gap(self) -> float:
        """The bracket's width."""
        return self.bracket[1] - self.bracket[0]

    def exact(self) -> ExactOptimum:
        """The optimum of an LP or a QP in fractions, with every KKT condition checked in exact arithmetic.

        A float in the data is read as the simple fraction that it stands for, so 0.1 is 1/10.

        Returns
        -------
        ExactOptimum
            With `objective`, and `x` and `multipliers` by name. It is an optimum even if the point was not.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import dualforms as dfm
        >>> x = cp.Variable(name="x")
        >>> problem = cp.Problem(cp.Minimize(x**2), [3 * x >= 1])
        >>> answer = dfm.kkt(problem, at={x: 0.3333}).exact()
        >>> print(answer.x["x"], answer.multipliers["constraint 0"], answer.objective)
        1/3 2/9 1/9
        """
        from dualforms.convex.rational import exact_optimum

        source = self._require_source()
        primal = source.model.statement.primal
        point = {name: variable.value for name, variable in self.variables.items()}
        return exact_optimum(primal.names, primal.problem, source.parameters, point)

    def _require_source(self) -> Source:
        if self._source is None:
            raise InputError("A report that was pickled has left its problem behind. Call kkt again.")
        return self._source

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_source": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks these two, which have no default in the class."""
        self.__dict__.update({"attributes": {}, "shares": {}} | state)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON data. A number that is not finite becomes None.

        Returns
        -------
        dict
            Ready for `json.dumps`.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import dualforms as dfm
        >>> x = cp.Variable()
        >>> dfm.kkt(cp.Problem(cp.Minimize(x**2)), at={x: 0}).to_dict()["bound"]
        'global'
        """
        return record(self, *(own.name for own in fields(self) if not own.name.startswith("_")), "gap")

    def latex(self) -> str:
        r"""The report, for a Beamer frame or an article that loads amsmath.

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
        >>> r"\begin{tabular}" in report.latex()
        True
        """
        description = self._describe(_PRICES_ON_A_SLIDE)
        return latex.render(replace(description, blocks=[*map(_for_a_slide, description.blocks)]))

    def __repr__(self) -> str:
        counts = f"constraints={len(self.constraints)}, variables={len(self.variables)}"
        return f"KKTReport(verdict='{self.verdict}', objective={self.objective:.8g}, {counts})"

    def _describe(self, most_prices: int = _TABLE_ROWS) -> Description:
        findings = self.findings[:_TABLE_ROWS]
        columns = ["constraint", "kind", "active", "residual", "multiplier", "sign", "slackness"]
        constraints = [*self.constraints.values(), *self.attributes.values()]
        passed = self.verdict in (Verdict.OPTIMAL, Verdict.INEXACT)
        prices = [line for c in constraints if passed for line in _prices(c, self._maximise)]
        blocks: list[Block] = [
            _table(columns, constraints, _constraint_row),
            _table(["variable", "value", "stationarity", "relative"], self.variables.values(), _variable_row),
            Figures(self._summary),
            Notes(findings, "Findings", more(len(self.findings), len(findings))),
            Notes([] if passed else _largest_shares(self.shares), "Shares of the gap"),
            Notes(prices[:most_prices], "Prices", more(len(prices), most_prices)),
            Notes(self.unjudged, "Not judged"),
            Notes(self.notes, "Notes"),
        ]
        outcome = [self.verdict, f" (tol {self.tol:g}), objective {self.objective:.8g}"]
        return Description("KKT conditions:", blocks, lead=[outcome, *self.lagrangian.splitlines()])


def _for_a_slide(block: Block) -> Block:
    """A table without its minor columns, whose faults the findings tell of, and a list as one paragraph."""
    if isinstance(block, Table):
        kept = [k for k, header in enumerate(block.headers) if header not in _MINOR]
        headers, *rows = ([row[k] for k in kept] for row in (block.headers, *block.rows))
        return Table(headers, rows, footer=block.footer)
    if not (isinstance(block, Notes) and block.lines and block.heading):
        return block
    items = [str(line).removesuffix(".") for line in (*block.lines, block.footer) if line]
    return Notes([Labelled(f"{block.heading}:", "; ".join(items) + ".")])


def numbers(values: Any, digits: int = 4) -> str:
    """A short array in full, and a long one by its range."""
    if isinstance(values, list):
        return f"({', '.join(numbers(part, digits) for part in values)})"
    values = np.squeeze(values) + 0.0
    if values.size > _IN_FULL:
        return " to ".join(dict.fromkeys(numbers(end, digits) for end in (values.min(), values.max())))
    if values.ndim:
        shown = np.where(np.abs(values) <= _NOISE * np.abs(values).max(initial=0), 0, values)
        return f"[{', '.join(numbers(entry, digits) for entry in shown)}]"
    return "unknown" if np.isnan(values) else f"{values:.{digits}g}"


def entry_name(name: str, shape: tuple[int, ...], place: Any) -> str:
    """`place` counts down the columns."""
    if np.prod(shape) <= 1:
        return name
    return f"{name}[{', '.join(map(str, np.unravel_index(place, shape, order='F')))}]"


def _prices(c: ConstraintRecord, maximise: bool) -> list[str]:
    if c.price is None:
        return []
    price = c.price.ravel(order="F")
    places = np.flatnonzero(c.price.ravel(order="F"))
    action = "each unit added to its right side" if c.kind == "equality" else "each unit that it is loosened"
    lines = [
        f"{entry_name(c.name, c.price.shape, i)}: {action} {'raises' if price[i] > 0 else 'lowers'} "
        f"the {'maximum' if maximise else 'minimum'} by {abs(price[i]):.4g}"
        for i in places[np.argsort(-np.abs(price[places]), kind="stable")][:_IN_FULL]
    ]
    if places.size > _IN_FULL:
        return [f"{lines[0]}; that is the dearest of {places.size:,} prices"]
    return lines or [f"{c.name}: loosening it is worth nothing"]


def _largest_shares(shares: dict[str, float]) -> list[str]:
    largest = sorted(shares.items(), key=lambda pair: -abs(pair[1]))[:_IN_FULL]
    return [f"{name}: {share:.4g}" for name, share in largest if abs(share) > _NOISE * abs(largest[0][1])]


def _constraint_row(c: ConstraintRecord) -> list[str]:
    sign = "free" if c.kind == "equality" else "wrong" if c.sign == Verdict.SUBOPTIMAL else "ok"
    active = (
        f"{c.active.sum()} of {c.active.size}" if c.active.size > 1 else "yes" if c.active.all() else "no"
    )
    return [c.kind, active, _largest(c.residual), numbers(c.multiplier), sign, _largest(c.complementarity)]


def _variable_row(v: VariableRecord) -> list[str]:
    return [numbers(v.value, 6), _largest(v.residual), _largest(v.relative)]


def _largest(values: Array | float) -> str:
    largest = np.max(np.abs(values), initial=0.0)
    return "unknown" if np.isnan(largest) else f"{largest:.2g}"


def _table(headers: list[str], records: Iterable[Any], cells: Callable[[Any], list[str]]) -> Table:
    shown = list(records)
    total = len(shown)
    if total > _TABLE_ROWS:
        shown = sorted(shown, key=lambda r: -list(Verdict).index(r.verdict))[:_TABLE_ROWS]
    rows = [[r.name, *cells(r), r.verdict] for r in shown]
    return Table([*headers, "verdict"], rows, footer=more(total, len(shown), "more, none worse"))
