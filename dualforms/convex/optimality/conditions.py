"""How far a point, and multipliers for it, are from each KKT condition.

Every error is a pure number: a distance over a length, a residual over a force, or a share of the gap over
the objective's scale. Arrays have an entry for each row of the constraints; a cone's is at its first row.
"""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict, worst
from dualforms.convex.optimality.scales import FINE, LOOSE, Scales, lower_median, ratio
from dualforms.convex.restating.affine import peaks
from dualforms.convex.restating.model import ROUNDING

# A solver that meets its gap through cones leaves the square root of it in a smooth gradient.
_LOOSE_GRADIENT = 5e-3
# Solvers err in proportion to a problem's extent. Lengths are a tenth of it, but at most this many units,
_MOST_STRETCHED = 5
# and this share of it makes an error `undecided`, up to this many lengths.
_EXCUSED = 1e-5
_INEXCUSABLE = 0.05
# A bound this many lengths away stands for none, and adds nothing to the extent.
_NO_BOUND = 1e8


class Position:
    """Where the point lies. `margin` is negative outside a constraint, and `distance` says how far."""

    def __init__(self, scales: Scales, tol: float) -> None:
        self.scales = scales
        self.model = model = scales.model
        self.tol = tol
        self.loose = max(LOOSE, tol)
        self.degenerate = False  # set once Slater's condition is known to fail
        s = model.s[: model.m]
        self.equality = np.zeros(model.m, bool)
        self.bent = scales.curved.copy()
        self.noise = model.noise[: model.m].copy()
        for block in model.constraints:
            self.equality[block.rows] = block.kind == "=="
            if block.is_cone:
                self.bent[block.rows] = True
                self.noise[block.rows] += ROUNDING * np.abs(s[block.rows]).max(axis=1, keepdims=True)
        normals = model.normals(s)
        self.margin = model.by_cone(normals * s)
        self.margin[peaks(model.A, 1.0 * model.infinite) > 0] = -np.inf
        self.steepness = scales.steepness(normals)
        violation = np.maximum(-self.margin - model.by_cone(np.abs(normals) * self.noise), 0)
        self.distance = ratio(violation, self.steepness)
        self.plain_distance = ratio(violation, scales.steepness(normals, 1.0))
        self.room = ratio(np.maximum(self.margin, 0), self.steepness)
        away = self.room[(self.room > self.loose) & (self.room < _NO_BOUND)]
        self.extent = max(scales.fit, lower_median(away, 1.0))
        self.stretch = float(np.clip(self.extent / 10, 1, _MOST_STRETCHED))

    def grade(self, error: float, broken: Verdict, fine: bool = False, loose: float = 0.0) -> Verdict:
        """`fine` says that a good solver could leave this error, beside the problem's largest numbers."""
        if error <= max(self.loose * self.stretch, loose):
            return Verdict.OPTIMAL if error <= self.tol * self.stretch else Verdict.INEXACT
        excused = fine or np.isnan(error) or error <= min(_EXCUSED * self.extent, _INEXCUSABLE)
        return Verdict.UNDECIDED if excused else broken


class Conditions:
    """The errors under multipliers `y`, which has an entry for every row of the model."""

    def __init__(self, position: Position, y: Array) -> None:
        self.position = position
        self.y = y
        self.scales = scales = position.scales
        model = position.model
        n = model.n
        m = model.m
        residual = model.cost - model.J.T @ y
        self.residual = residual[:n]
        self.force = scales.forces(y)
        self._plain = np.maximum(np.abs(residual) - scales.gradient_noise(y), 0)
        self.relative = self._plain[:n] / self.force
        # What the atoms' own rows leave unbalanced is no fault of the point, but it leaves the rest unproved.
        self.doubt = float(self._plain[n:] @ scales.length[n:] / scales.objective)

        self.product = model.by_cone(y[:m] * model.s[:m])
        share = np.maximum(np.abs(self.product) - model.by_cone(np.abs(y[:m]) * position.noise), 0)
        gradients = scales.gradients(y)
        own = peaks(gradients, scales.length[:n])
        self.influence = peaks(gradients, 1 / self.force)
        # A row among small variables answers to their forces, and one with a large multiplier to its own.
        local = np.where(own > 0, own / self.influence, np.inf) * scales.objective / scales.typical
        self._unit = np.maximum(own, np.minimum(scales.objective, local))
        outside = position.equality | ((position.margin < 0) & (self.product < 0))
        self.bought = np.where(outside, share, 0) / self._unit  # what a violation gains the objective
        self.slack = np.where(outside, 0, share) / self._unit
        self.wrong_sign = np.zeros(m)

        self.terms = np.zeros(len(model.atoms))
        for block in (block for block in model.blocks if block.atom is not None):
            rows = block.rows.ravel()
            self.terms[block.atom] += y[rows] @ model.s[rows] - np.abs(y[rows]) @ model.noise[rows]
        self.term_unit = scales.objective * max(1, LOOSE * scales.fit)
        self.terms = np.maximum(self.terms, 0) / self.term_unit

    def judge_signs(self, given: Array) -> None:
        """How much force, or for a cone how much gap, it takes to move these into the dual cones."""
        model = self.position.model
        wrong = given - model.entered(given, dual=True)
        share = np.abs(model.by_cone(wrong * model.s[: model.m])) * self.position.bent
        self.wrong_sign = np.maximum(peaks(self.scales.gradients(wrong), 1 / self.force), share / self._unit)

    def feasibility(self, rows: Array | slice = slice(None)) -> Verdict:
        at = self.position
        distance = float(np.linalg.norm(at.distance[rows]))
        bought = float(self.bought[rows].sum())
        if max(distance, bought) <= at.tol:
            return Verdict.OPTIMAL
        # With no room inside a curved constraint, a solver's violation of e moves its point by the root of e.
        straight = (at.distance[rows] + self.bought[rows])[~at.bent[rows]].max(initial=0)
        rooted = at.degenerate and straight <= at.loose and max(distance, bought) <= np.sqrt(at.loose)
        near = rooted or at.plain_distance[rows].max() <= FINE
        cheap = rooted or self.scales.is_fine(self.bought[rows] @ self._unit[rows])
        return worst(
            [at.grade(distance, Verdict.INFEASIBLE, near), at.grade(bought, Verdict.INFEASIBLE, cheap)]
        )

    def sign(self, rows: Array | slice = slice(None)) -> Verdict:
        return self.position.grade(self.wrong_sign[rows].max(initial=0), Verdict.SUBOPTIMAL)

    def slackness(self, rows: Array | slice = slice(None), terms: float = 0.0) -> Verdict:
        """For these constraints' shares of the gap, with this much from the atoms."""
        share = self.slack[rows] @ self._unit[rows] + terms * self.term_unit
        return self.position.grade(
            self.slack[rows].sum() + terms, Verdict.SUBOPTIMAL, self.scales.is_fine(share)
        )

    def stationarity(self, entries: Array | slice = slice(None)) -> Verdict:
        relative = self.relative[entries]
        plain = self._plain[: self.relative.size][entries][relative > _LOOSE_GRADIENT]
        grade = self.position.grade
        return grade(
            relative.max(initial=0), Verdict.SUBOPTIMAL, self.scales.is_fine(plain.sum()), _LOOSE_GRADIENT
        )

    @property
    def balance(self) -> Verdict:
        """The verdict on all that the search for multipliers can change."""
        if self.doubt > self.position.loose:
            return Verdict.UNDECIDED
        return worst([self.stationarity(), self.slackness(terms=self.terms.sum() + self.doubt)])

    @property
    def rank(self) -> tuple[int, float]:
        error = self.relative.max(initial=0) + self.slack.sum() + self.terms.sum() + self.doubt
        unproved = self.doubt > self.position.loose
        return len(Verdict) if unproved else list(Verdict).index(self.balance), float(error)
