"""Writes a judgement down: a record for each constraint and variable, the findings, and the bracket."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from dualforms._core.types import Array, Indices
from dualforms._core.verdict import Verdict, worst
from dualforms.convex.optimality.answer import Multipliers
from dualforms.convex.optimality.judging import PASSES, Judgement
from dualforms.convex.optimality.report import (
    ConstraintRecord,
    KKTReport,
    Source,
    VariableRecord,
    entry_name,
    numbers,
)
from dualforms.convex.restating.model import ROUNDING, turned

_LAGRANGIAN = (
    "L = {}objective + sum(multiplier * g) + sum(multiplier * h), minimised over the variables, where\n"
    "a <= b and b >= a give g = a - b <= 0 with multiplier >= 0, and a == b gives h = a - b"
)
_CONES = (
    "; a cone\nsubtracts the inner product of its arguments and their multipliers, which lie in the dual cone"
)
_KINDS = {
    "<=": "inequality",
    "==": "equality",
    "soc": "second-order cone",
    "psd": "PSD cone",
    "exp": "exponential cone",
    "pow": "power cone",
}
_EXCUSED = "; a good solver can leave that much beside this problem's largest numbers, so rescale it"
_FADED = "; the objective has faded to nearly nothing, and may have no minimum"
_UNDERCUT = "the violations are small, but no point that meets the constraints does as well"
_NO_MULTIPLIERS = (
    "no better feasible point was found, yet no multipliers balance the gradient here: "
    "Slater's condition fails, and so an optimum need not have any"
)
_SHOWN = 4


class Writer:
    def __init__(self, judged: Judgement, multipliers: Multipliers, point: dict[str, Array]) -> None:
        self.judged = judged
        self.multipliers = multipliers
        self.point = point
        self.model = judged.model
        self.statement = judged.model.statement
        self.conditions = judged.conditions
        self.at = judged.position
        self.findings: list[tuple[Verdict, str]] = []
        self.unjudged = list(multipliers.unjudged)
        self.notes: list[str] = []
        self.summary: list[tuple[str, str]] = []
        self._block = np.zeros(self.model.m, np.intp)
        for k, block in enumerate(self.model.constraints):
            self._block[block.rows] = k
        # Solvers stop short of the boundary, so a row also binds if its multiplier outweighs its slack.
        binds = self.at.room <= np.clip(self.conditions.influence, self.at.tol, self.at.loose)
        self._active = binds | (self.at.margin <= self.at.noise) | self.at.equality
        # Without a value, a convex objective or multipliers, only feasibility can be judged.
        self._balanced = (
            judged.sound and not judged.lacks_multipliers and self.conditions.doubt <= self.at.loose
        )
        self._y = judged.y if self._balanced else np.where(judged.free, np.nan, judged.y)

    def report(self) -> KKTReport:
        primal = self.statement.primal
        records = {name: self._constraint(name, rows) for name, rows in self.multipliers.rows.items()}
        self._domains()
        variables = {name: self._variable(name) for name in self.point}
        self._totals()
        verdict = self._verdict()
        self._remarks(verdict)
        self.findings.sort(key=lambda finding: -list(Verdict).index(finding[0]))
        cones = any(block.is_cone and block.role != "domain" for block in self.model.constraints)
        parameters = {p.id: copy.copy(p.value) for p in primal.problem.parameters()}
        return KKTReport(
            verdict=verdict,
            objective=self.statement.sign * self._objective,
            lagrangian=_LAGRANGIAN.format("-" if primal.maximise else "") + (_CONES if cones else ""),
            constraints={name: c for name, c in records.items() if primal.reported[name].source is not None},
            attributes={name: c for name, c in records.items() if primal.reported[name].source is None},
            variables=variables,
            findings=tuple(f"{verdict}: {text}" for verdict, text in self.findings),
            tol=self.at.tol,
            **self._bracket(verdict),
            direction=self._direction(verdict),
            unique=self.judged.unique if verdict in PASSES else None,
            slater=self.judged.slater,
            interior=self._interior(),
            unjudged=tuple(self.unjudged),
            notes=tuple(self.notes),
            _summary=tuple(self.summary),
            _maximise=primal.maximise,
            _source=Source(self.model, self.conditions.y, parameters),
        )

    @property
    def _objective(self) -> float:
        return self.model.objective if self.judged.finite else np.inf if self.model.complete else np.nan

    def _say(self, verdict: Verdict, text: str) -> Verdict:
        if verdict != Verdict.OPTIMAL:
            excused = verdict == Verdict.UNDECIDED and not self.at.degenerate
            excuse = _FADED if self.judged.scales.faded else _EXCUSED
            self.findings.append((verdict, text + (excuse if excused else "")))
        return verdict

    def _find(self, verdict: Verdict, name: str, errors: Array, what: str, values: Array) -> Verdict:
        """Record a missed condition at its worst entry."""
        if verdict == Verdict.OPTIMAL:
            return verdict
        place = np.argmax(errors.ravel(order="F"))
        value = values.ravel(order="F")[place]
        return self._say(verdict, f"{entry_name(name, values.shape, place)} {what} {value:.3g}")

    def _constraint(self, name: str, parts: list[Indices]) -> ConstraintRecord:
        model = self.model
        c = self.conditions
        rows = parts[0]
        real = rows[rows >= 0]
        source = self.statement.primal.reported[name].source
        kind = model.constraints[self._block[real[0]]].kind if real.size else "<="
        cone = kind not in ("<=", "==")
        if cone:
            real = np.unique(model.cone[real])
            rows = real.reshape(() if real.size == 1 else -1)

        def shaped(values: Array, missing: Any = 0, rows: Indices = rows) -> Array:
            return np.where(rows >= 0, values[rows], missing) if values.size else np.full(rows.shape, missing)

        value = -shaped(model.s if kind == "==" else self.at.margin, np.inf) + 0.0
        residual = np.abs(value) if kind == "==" else np.maximum(value, 0)
        multipliers = turned(source, [shaped(self._y, 0.0, own) for own in parts], back=True)
        product = 0.0 - shaped(c.product)
        errors = shaped(self.at.distance) + shaped(c.bought)
        feasibility = self._find(c.feasibility(real), name, errors, "is violated by", residual)
        sign = slackness = Verdict.OPTIMAL
        if self._balanced:
            if cone:
                sign = self._say(c.sign(real), f"{name} has a multiplier outside the dual cone")
            else:
                wrong = shaped(c.wrong_sign)
                sign = self._find(c.sign(real), name, wrong, "has the negative multiplier", multipliers[0])
            slackness = self._find(
                c.slackness(real), name, shaped(c.slack), "has multiplier * value =", product
            )
        active = shaped(self._active, False)
        worth = active & (shaped(c.influence) > self.at.tol)
        price = (
            None
            if cone or not self._balanced
            else np.where(worth, -self.statement.sign * multipliers[0], 0.0)
        )
        label = "equality" if type(source).__name__ in ("Equality", "Zero") else _KINDS[kind]
        multiplier = multipliers[0] if len(parts) == 1 else multipliers
        return ConstraintRecord(
            name, label, value, residual, multiplier, product, active, feasibility, sign, slackness, price
        )

    def _domains(self) -> None:
        for block in (block for block in self.model.constraints if block.role == "domain"):
            rows = block.rows[:, 0]
            verdict = self.conditions.feasibility(rows)
            self._find(verdict, block.name, self.at.distance[rows], "is violated by", -self.at.margin[rows])

    def _variable(self, name: str) -> VariableRecord:
        c = self.conditions
        value = self.point[name]
        spread = self.statement.spreads[name][:, : self.model.n]

        def shaped(values: Array) -> Array:
            return np.asarray(spread @ values).reshape(value.shape, order="F")

        misfit = np.abs(value - shaped(self.model.z[: self.model.n]))
        misfit = np.maximum(misfit - ROUNDING * np.abs(value), 0)
        verdict = self.at.grade(float(np.linalg.norm(misfit)), Verdict.INFEASIBLE)
        self._find(verdict, name, misfit, "misses its declared symmetry or zeros by", misfit)
        if not self._balanced:
            return VariableRecord(name, value, np.full(value.shape, np.nan), np.nan, Verdict.UNDECIDED)
        residual = shaped(c.residual / np.maximum(spread.sum(axis=0), 1))
        relative = shaped(c.relative)
        verdict = c.stationarity(spread.sum(axis=0) > 0)
        self._find(verdict, name, relative, "has the stationarity residual", residual)
        return VariableRecord(name, value, residual, float(relative.max(initial=0)), verdict)

    def _totals(self) -> None:
        """Many small errors add up, so each sum is judged too."""
        c = self.conditions
        totals = [(c.feasibility(), "the constraints' violations add up")]
        if self._balanced:
            for atom, share in zip(self.model.atoms, c.terms, strict=True):
                text = f"{atom.name} is off the slope that stationarity needs, by {share * c.term_unit:.3g}"
                self._say(c.slackness(slice(0), share), f"{text} of the objective")
            totals.append((c.balance, "the shares of the gap add up"))
        for verdict, text in totals:
            found = worst(verdict for verdict, _ in self.findings)
            if worst([verdict, found]) != found:
                self._say(verdict, text)

    def _verdict(self) -> Verdict:
        judged = self.judged
        verdicts = [verdict for verdict, _ in self.findings]
        if judged.lacks_multipliers:
            self.notes.append(_NO_MULTIPLIERS)
            gap = np.inf if judged.bound is None else judged.bound.gap / judged.scales.objective
            return worst([*verdicts, self.at.grade(gap, Verdict.UNDECIDED)])
        if not self._balanced:
            self.unjudged += self._obstacles() or [
                "stationarity: the search for multipliers and slopes failed"
            ]
            return worst([*verdicts, Verdict.UNDECIDED])
        if worst(verdicts) in PASSES and judged.far_gain != Verdict.OPTIMAL:
            self.findings.append((judged.far_gain, f"the residuals are small, but {self._far_gain()}"))
            verdicts.append(judged.far_gain)
        if worst(verdicts) in PASSES and judged.undercut != Verdict.OPTIMAL:
            self.findings.append((judged.undercut, _UNDERCUT))
            verdicts.append(judged.undercut)
        return worst(verdicts)

    def _far_gain(self) -> str:
        best = self.judged.best
        if best is None:
            return "they add up in the gap"
        text = (
            f"a point {np.abs(best.found.step[: self.model.n]).max():.2g} away is better by {best.gain:.3g}"
        )
        return text + (": the problem seems unbounded" if best.unbounded else "")

    def _obstacles(self) -> list[str]:
        model = self.model
        found = [
            f"convexity: the matrix of {name} is not semidefinite as declared" for name in self.judged.saddles
        ]
        found += [
            f"stationarity: {a.name} is not finite here" for a in model.atoms if model.infinite[a.slot].any()
        ]
        if not model.complete:
            found.append("stationarity: a term that is itself an optimisation has no value here")
        return found

    def _remarks(self, verdict: Verdict) -> None:
        judged = self.judged
        if judged.replaced:
            self.notes.append(
                "the multipliers are those of a solve with gp=True, for the problem in logarithms; "
                "they were converted to this problem's"
            )
        if (missing := self.multipliers.missing) and self._balanced:
            which = (
                ""
                if len(missing) == len(self.statement.primal.names.constraints)
                else f" for {_some(missing)}"
            )
            outcome = "these were found" if verdict in PASSES else "the best that were found are shown"
            self.notes.append(f"no multipliers were given{which}; {outcome}")
        if verdict in PASSES and judged.unique is False:
            self.notes.append(
                "the multipliers are not unique, so a price may hold in one direction, or in neither"
            )
        if judged.scales.rough and self._balanced and self.conditions.y[self._epigraphs].any():
            self.notes.append("near a kink or a domain's edge, stationarity uses the best subgradient found")

    @property
    def _epigraphs(self) -> Indices:
        rows = [block.rows.ravel() for block in self.model.blocks if block.role == "epigraph"]
        return np.concatenate([np.zeros(0, np.intp), *rows])

    def _bracket(self, verdict: Verdict) -> dict[str, Any]:
        judged = self.judged
        model = self.model
        bound = judged.bound
        rounding = ROUNDING * float(np.abs(model.cost) @ model.sizes + abs(self.statement.offset))
        upper = np.inf
        if judged.feasible and judged.finite and verdict != Verdict.INFEASIBLE:
            # A small violation may have gained some objective. Twice its price covers the second order.
            prices = model.by_cone(np.abs((self.conditions if bound is None else bound).y[: model.m]))
            upper = model.objective + rounding + 2 * float(prices @ np.maximum(-self.at.margin, 0))
        lower = -np.inf
        found: dict[str, Any] = {}
        unbounded = judged.best is not None and judged.best.unbounded
        if bound is None or (bound.radius < np.inf and unbounded):
            why = "the problem is not known to be convex" if judged.saddles else "a term has no value here"
            text = f"none: {why if bound is None else self._blame(bound.loose)}"
        else:
            lower = min(model.objective - rounding - bound.gap, upper)
            whole = bound.radius == np.inf
            found = {
                "bound": "global" if whole else "radius",
                "radius": bound.radius,
                "shares": self._shares(),
            }
            text = f"holds for all points within {bound.radius:g} of this one: {self._blame(bound.loose)}"
            text = "holds for every feasible point" if whole else text
        ends = (-upper + 0.0, -lower + 0.0) if self.statement.primal.maximise else (lower, upper)
        self.summary.append(("optimum", f"in [{ends[0]:.10g}, {ends[1]:.10g}], a gap of {upper - lower:.2g}"))
        self.summary.append(("upper bound" if self.statement.primal.maximise else "lower bound", text))
        return found | {"bracket": (float(ends[0]), float(ends[1]))}

    def _blame(self, loose: Array) -> str:
        names = [name for name, spread in self.statement.spreads.items() if loose[spread.indices].any()]
        if not names:
            return "a residual is left in the cones of a nonlinear term"
        return f"a residual is left in {_some(names)}, with no bound in the direction that it points"

    def _shares(self) -> dict[str, float]:
        bound = self.judged.bound
        assert bound is not None
        shares = {
            name: float(sum(bound.rows[rows[rows >= 0]].sum() for rows in parts))
            for name, parts in self.multipliers.rows.items()
        }
        shares |= {atom.name: float(share) for atom, share in zip(self.model.atoms, bound.atoms, strict=True)}
        for block in (block for block in self.model.constraints if block.role == "domain"):
            name = block.name.removeprefix("the domain of ")
            shares[name] = shares.get(name, 0.0) + float(bound.rows[block.rows].sum())
        return shares | {"the stationarity residual": bound.residual}

    def _direction(self, verdict: Verdict) -> dict[str, Array] | None:
        judged = self.judged
        if verdict not in (Verdict.SUBOPTIMAL, Verdict.UNDECIDED) or judged.lacks_multipliers:
            return None
        if judged.best is None or not judged.best.found.solved:
            return None
        if judged.best.gain <= self.at.tol * judged.scales.objective and judged.far_gain in PASSES:
            if verdict == Verdict.SUBOPTIMAL and not judged.free.all():
                self.notes.append("no better point was found, so the fault may lie in the multipliers alone")
            return None
        step = judged.best.found.step[: self.model.n]
        size = np.abs(step).max() if judged.best.unbounded else 1.0
        direction = self.statement.unpacked(step / size)
        gain = "without end" if judged.best.unbounded else f"by {judged.best.gain:.4g}"
        self.summary.append(("direction", f"moving {_values(direction, 'by')} improves the objective {gain}"))
        return direction

    def _interior(self) -> dict[str, Array] | None:
        judged = self.judged
        step = judged.interior
        point = None if step is None else self.statement.unpacked((self.model.z + step)[: self.model.n])
        if not self.model.m:
            return point
        if point is not None:
            text = f"holds: {_values(point, '=')} is strictly feasible"
        elif judged.slater:
            text = "holds in its weak form, since every constraint is affine"
        elif judged.slater is None:
            text = "was not settled" if judged.small else "was not looked into, at this size"
        else:
            text = "fails: no point is strictly feasible, so multipliers need not exist"
        self.summary.append(("Slater's condition", text))
        return point


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")


def _values(point: dict[str, Array], link: str) -> str:
    return _some([f"{name} {link} {numbers(value, 6)}" for name, value in point.items()])
