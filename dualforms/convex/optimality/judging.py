"""Measures each KKT condition, and words the result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict, worst
from dualforms.convex.optimality.lagrangian import Lagrangian
from dualforms.convex.optimality.reading import Condition, Program, atom_name, flat
from dualforms.convex.optimality.report import ConstraintRecord, KKTReport, VariableRecord
from dualforms.convex.optimality.scales import LENIENT, LOOSE, STRICT, peak, ratio
from dualforms.convex.optimality.search import best_weights

_LAGRANGIAN = (
    "L = {}objective + sum(multiplier * g) + sum(multiplier * h), minimised over the variables, where\n"
    "a <= b and b >= a give g = a - b <= 0 with multiplier >= 0, and a == b gives h = a - b"
)


def judge(program: Program, tol: float) -> KKTReport:
    point = {v.id: flat(v.value) for v in program.variables.values()}
    given = [np.zeros(c.expr.size) if c.multiplier is None else c.multiplier for c in program.conditions]
    with np.errstate(all="ignore"):  # infinite and undefined values are judged, not warned about
        multipliers = np.concatenate([np.zeros(0), *given])
        first = _Judge(program, Lagrangian(program, point, multipliers), tol)
        if first.is_small_but_not_zero():
            first = _Judge(program, Lagrangian(program, point, multipliers, zeros=False), tol)
        report = first.report()
        if report.verdict == Verdict.OPTIMAL or (tidy := first.without_noise()) is None:
            return report
        second = _Judge(program, tidy, tol).report()
    if second.verdict != Verdict.OPTIMAL:
        return report
    return replace(second, notes=(*second.notes, "negligible values and multipliers were read as zero"))


class _Judge:
    def __init__(self, program: Program, L: Lagrangian, tol: float) -> None:
        self.program, self.L, self.tol, self.loose = program, L, tol, max(LOOSE, tol)
        self.theta, self.settled = best_weights(L, tol)
        self.strict, self.lenient = (L.scale(self.theta, y) for y in (STRICT, LENIENT))
        self.findings: list[tuple[Verdict, str]] = []
        self.unjudged = program.unjudged + L.unjudged
        g = L.rows.value
        self.violation = np.where(L.equality, np.abs(g), np.maximum(g, 0))
        self.product = np.where(L.multipliers == 0, 0, L.multipliers * g)
        self.influence = L.influence(self.strict), L.influence(self.lenient)
        self.errors = L.errors(self.theta, self.strict), L.errors(self.theta, self.lenient)
        self.residual = np.where(L.blind, np.nan, L.residual(self.theta))

    def is_small_but_not_zero(self) -> bool:
        """Whether the answer is tiny beside its data, though zero is not stationary."""
        L, graph = self.L, self.L.graph
        tiny = peak(graph, graph.z) <= LOOSE * L.unit
        if not (tiny.any() and L.cost.any() and L.vanishes(LOOSE)):
            return False
        x = np.where(tiny, 0, graph.z[: graph.n])
        point = {key: x[slot] for key, slot in graph.slots.items()}
        quiet = np.where(self.influence[1] <= self.loose, 0, L.multipliers)
        for multipliers in (L.multipliers, quiet, np.zeros_like(quiet)):
            zero = Lagrangian(self.program, point, multipliers, zeros=False)
            theta, _ = best_weights(zero, self.tol)
            if zero.errors(theta, zero.scale(theta, LENIENT)).max(initial=0) <= self.loose:
                return False
        return True

    def without_noise(self) -> Lagrangian | None:
        """The same point with mere noise set to zero, if it has any and that could make it optimal.

        Nothing is small relative to an exact answer of zero, so only the zero itself can pass.
        """
        L, graph = self.L, self.L.graph
        x = np.where(peak(graph, graph.z) <= self.tol * L.unit, 0, graph.z[: graph.n])
        # Without an objective, the multipliers have no scale but the absolute one.
        noise = self.influence[1] <= self.tol if L.cost.any() else np.abs(L.multipliers) <= self.loose
        multipliers = np.where(noise, 0, L.multipliers)
        unchanged = (x == graph.z[: graph.n]).all() and (multipliers == L.multipliers).all()
        hopeless = L.cost.any() and self.errors[1].max(initial=0) > self.loose
        if unchanged or hopeless or not self.program.complete:
            return None
        return Lagrangian(self.program, {key: x[slot] for key, slot in graph.slots.items()}, multipliers)

    def report(self) -> KKTReport:
        program, start, constraints = self.program, 0, {}
        for condition in program.conditions:
            record = self._constraint(condition, slice(start, start := start + condition.expr.size))
            if condition.multiplier is not None:
                constraints[condition.name] = record
        variables = {name: self._variable(name, v) for name, v in program.variables.items()}
        verdicts = [v for v, _ in self.findings] + [v.verdict for v in variables.values()]
        objective = np.nan if program.objective is None else float(self.L.objective.value[0])
        if not program.complete or not np.isfinite(objective):
            verdicts.append(Verdict.UNDECIDED)
        elif worst(verdicts) in (Verdict.OPTIMAL, Verdict.INEXACT):
            verdicts.append(self._overall())
        self.findings.sort(key=lambda finding: -list(Verdict).index(finding[0]))
        kinked = any(self.theta[t.span][t.node.atom.size :].any() for t in self.L.terms)
        return KKTReport(
            verdict=worst(verdicts),
            objective=-objective if program.maximise else objective,
            lagrangian=_LAGRANGIAN.format("-" if program.maximise else ""),
            constraints=constraints,
            variables=variables,
            findings=tuple(f"{verdict}: {text}" for verdict, text in self.findings),
            unjudged=tuple(dict.fromkeys(self.unjudged)),
            notes=("near a kink or a domain's edge, stationarity uses the best subgradient found",) * kinked,
            tol=self.tol,
        )

    def _overall(self) -> Verdict:
        L, stake = self.L, self.L.stake(self.theta)
        if L.vanishes(self.tol):  # there is no share to take of an objective of zero
            return Verdict.OPTIMAL
        # A first-order sum overstates the error in the objective, hence the allowance.
        verdict = self._grade(stake / 10, 0 if L.vanishes(LOOSE) else stake / 3, Verdict.UNDECIDED)
        if verdict != Verdict.OPTIMAL:
            advice = "; rescale the data, or solve more tightly" if verdict == Verdict.UNDECIDED else ""
            self.findings.append((verdict, f"the residuals add up to {stake:.2g} of the objective{advice}"))
        return verdict

    def _grade(self, strict: float, lenient: float, broken: Verdict) -> Verdict:
        if np.isnan(strict) or np.isnan(lenient):
            return Verdict.UNDECIDED
        return Verdict.OPTIMAL if strict <= self.tol else Verdict.INEXACT if lenient <= self.loose else broken

    def _find(self, verdict: Verdict, name: str, errors: Array, what: str, values: Array) -> Verdict:
        """Record a missed condition at its worst entry. `values` has the shape of what is named."""
        if verdict != Verdict.OPTIMAL:
            at = np.unravel_index(np.argmax(errors), values.shape or (1,), order="F")
            entry = f"[{', '.join(map(str, at))}]" if values.size > 1 else ""
            self.findings.append((verdict, f"{name}{entry} {what} {np.atleast_1d(values)[at]:.3g}"))
        return verdict

    def _constraint(self, c: Condition, rows: slice) -> ConstraintRecord:
        def shaped(values: Array) -> Array:
            return values[rows].reshape(c.expr.shape, order="F").copy()

        def check(strict: Array, lenient: Array, broken: Verdict, what: str, values: Array) -> Verdict:
            verdict = self._grade(strict.max(), lenient.max(), broken)
            return self._find(verdict, c.name, lenient if verdict == broken else strict, what, shaped(values))

        L = self.L
        g, multiplier, product = L.rows.value[rows], L.multipliers[rows], np.abs(self.product[rows])
        violation, size = self.violation[rows], L.row_sizes[LENIENT][rows]
        strict, lenient = ratio(violation, L.row_sizes[STRICT][rows]), ratio(violation, size)
        feasibility = check(strict, lenient, Verdict.INFEASIBLE, "is violated by", self.violation)

        strict, lenient = (np.where((multiplier < 0) & (not c.equality), i[rows], 0) for i in self.influence)
        sign = check(strict, lenient, Verdict.SUBOPTIMAL, "has the negative multiplier", L.multipliers)

        # The products add up to the duality gap, so each constraint answers for its share of their sum.
        slack = (-g > self.loose * size) & (not c.equality)
        gap = ratio(np.abs(self.product).sum(), self.strict.objective)
        to_blame = product.sum() * len(self.program.conditions) >= np.abs(self.product).sum() * (1 - 1e-9)
        grade = self._grade(
            float(gap) if to_blame else float(ratio(product.sum(), self.strict.objective)),
            float(ratio(product[slack].sum(), self.lenient.objective)),
            Verdict.SUBOPTIMAL,
        )
        slackness = self._find(grade, c.name, product, "has multiplier * value =", shaped(self.product))

        # Solvers stop short of the boundary, so a row also binds if its multiplier outweighs its slack.
        binds = ratio(g, size) <= np.clip(self.influence[1][rows], self.tol, self.loose)
        active = (binds | (g >= 0) | c.equality).reshape(c.expr.shape, order="F")
        kind = "equality" if c.equality else "inequality"
        arrays = (shaped(a) for a in (L.rows.value, self.violation, L.multipliers, self.product))
        value, residual, multipliers, products = arrays
        return ConstraintRecord(
            c.name, kind, value, residual, multipliers, products, active, feasibility, sign, slackness
        )

    def _variable(self, name: str, variable: Any) -> VariableRecord:
        L, slot = self.L, self.L.graph.slots[variable.id]
        value, residual = (
            a[slot].reshape(variable.shape, order="F").copy() for a in (L.graph.z, self.residual)
        )
        if L.blind[slot].any():
            self.unjudged.append(f"stationarity in {name}")
            return VariableRecord(name, value, residual, np.nan, Verdict.UNDECIDED)
        strict, lenient = (errors[slot] for errors in self.errors)
        verdict = self._grade(strict.max(initial=0), lenient.max(initial=0), Verdict.SUBOPTIMAL)
        if verdict == Verdict.INEXACT and self._is_masked(slot):
            verdict = Verdict.SUBOPTIMAL
        elif verdict == Verdict.SUBOPTIMAL and (L.doubtful[slot].any() or not self.settled):
            verdict = Verdict.UNDECIDED
            atoms = ", ".join(sorted({atom_name(t.node.atom) for t in L.terms if not t.tangents.whole}))
            why = (
                f"only one subgradient of {atoms} is known"
                if atoms
                else "the search for a subgradient failed"
            )
            self.unjudged.append(f"stationarity in {name}: {why}")
            return VariableRecord(name, value, residual, float(strict.max(initial=0)), verdict)
        self._find(verdict, name, strict, "has the stationarity residual", residual)
        return VariableRecord(name, value, residual, float(strict.max(initial=0)), verdict)

    def _is_masked(self, slot: slice) -> bool:
        """Whether larger neighbours hide a plainly wrong entry that matters to the objective."""
        L, plain = self.L, 10 * self.loose
        strict, lenient = (errors[slot] for errors in self.errors)
        # At a kink, a lenient error near zero means that the search had no reason to go on.
        searched = not L.has_choice or lenient.max(initial=0) > 10 * self.tol
        if not searched or L.doubtful[slot].any() or L.vanishes(LOOSE):
            return False
        stakes = ratio(self.residual[slot] * L.graph.z[slot], self.strict.objective)
        return bool(((strict > plain) & (stakes > self.loose)).any())
