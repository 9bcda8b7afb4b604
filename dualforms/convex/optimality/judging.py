"""Chooses the multipliers to judge, and tests what their residuals could hide against a second solve."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from dualforms._core.types import Array
from dualforms._core.verdict import Verdict
from dualforms.convex.optimality import searches
from dualforms.convex.optimality.answer import Multipliers
from dualforms.convex.optimality.bounds import Bound, bound
from dualforms.convex.optimality.conditions import Conditions, Position
from dualforms.convex.optimality.scales import NEAR, Scales
from dualforms.convex.restating.model import Model

PASSES = (Verdict.OPTIMAL, Verdict.INEXACT)
# Near a flat minimum a solver stops this many lengths away, where the gradient still accounts for its gain.
_FLAT = 0.1
# A gain below this share of the objective's scale is beyond what the second solve resolves.
_UNRESOLVED = 1e-14
# An optimum lies on the objective's floor if it is within this share of a typical term, or this of the gain.
_RESOLVED = 1e-9
_DWARFED = 1e-4
# A bound from a solver's own multipliers overstates the gain about this much, as it adds up every residual.
_OVERSTATED = 10
# A multiplier that we found is zero if it carries less than this share of the force on any variable.
_UNFELT = 1e-10
# Multipliers that were found have run away if they exert this many times the most force that is counted.
_RUNAWAY = 10


class Judgement:
    """`conditions` holds the errors under the multipliers that were judged, and `y` the constraints' ones."""

    def __init__(self, model: Model, multipliers: Multipliers, tol: float, unit: float = 1.0) -> None:
        self.model = model
        self.scales = Scales(model, unit)
        self.position = Position(self.scales, tol)
        self.small = model.J.nnz <= searches.LARGE
        self.finite = model.complete and not model.infinite[model.cost != 0].any()
        self.saddles = [atom.name for atom in model.atoms if not atom.is_convex()]
        self.sound = self.finite and not self.saddles and not np.isinf(self.position.margin).any()
        self.free = multipliers.free
        self.conditions = self._balanced(multipliers.y, self.free)
        self.replaced = False
        given = multipliers.y
        if self.conditions.balance not in PASSES and (y := multipliers.from_logarithms(model)) is not None:
            converted = self._balanced(y, self.free)
            if converted.balance in PASSES:
                self.replaced = True
                self.conditions = converted
                given = y
        felt = self.conditions.influence[model.cone[: model.m]] > _UNFELT
        self.y = np.where(self.free, self.conditions.y[: model.m] * felt, given)
        self.conditions.judge_signs(self.y)
        passed = self.conditions.balance in PASSES and self.conditions.feasibility() in PASSES
        self.slater, self.interior = self._slater() if self.small or not passed else (None, None)
        if not self.position.bent.any() and not any(block.role == "domain" for block in model.constraints):
            self.slater = True if self.interior is not None or self.feasible else self.slater
        self.position.degenerate = self.slater is False

    def _balanced(self, given: Array, free: Array) -> Conditions:
        first = searches.touching(self.position, given, free)
        choice = self.scales.rough or (free & ~searches.bounds(self.position)).any()
        if first.balance == Verdict.OPTIMAL or not choice or not self.sound:
            return first
        found = searches.balancing(first, free)
        if found is None or found.doubt > self.position.loose:
            first.doubt = first.doubt if first.balance in PASSES else np.inf
            return first
        if found.balance not in PASSES and self.scales.rough:
            # Slopes from far kinks would blur which condition is at fault.
            near = searches.balancing(first, free, NEAR**2)
            return near if near is not None and near.balance == found.balance else found
        return min(first, found, key=lambda conditions: conditions.rank)

    @property
    def feasible(self) -> bool:
        return self.conditions.feasibility() != Verdict.INFEASIBLE

    def _slater(self) -> tuple[bool | None, Array | None]:
        """Only the curved constraints need room, but a point inside all the inequalities is better."""
        position = self.position
        if not self.sound or not (self.small or position.bent.any()):
            return None, None
        unequal = ~position.equality & ((np.diff(self.model.A.indptr) > 0) | position.bent)
        holds, step = searches.interior(position, unequal)
        needed = position.bent & ~position.equality
        for block in (block for block in self.model.constraints if block.role == "domain"):
            needed[block.rows] = unequal[block.rows]
        if holds or np.array_equal(needed, unequal):
            return holds, step
        holds, step = searches.interior(position, needed)
        return holds, step if needed.any() else None

    @cached_property
    def _own_bound(self) -> Bound:
        """From the judged multipliers."""
        return bound(self.scales, self.conditions.y, 0 * self.model.z, self.position.tol, self.small)

    @cached_property
    def best(self) -> searches.Best | None:
        """A large problem is not solved again if its own multipliers leave a small gap."""
        if not self.sound:
            return None
        if not self.small and self.conditions.balance in PASSES:
            own = self._own_bound
            linear = not self.model.atoms and not self.position.bent.any()
            allowed = self.position.loose if linear else self.position.tol * (own.radius == np.inf)
            if own.gap <= allowed * self._unit(own.gap)[0]:
                return None
        return searches.best_step(self.scales)

    @cached_property
    def bound(self) -> Bound | None:
        if not self.sound:
            return None
        found = []
        if self.best is not None and self.best.found.solved:
            found.append(bound(self.scales, self.best.found.y, self.best.found.step, self.position.tol))
        if not found or found[0].radius < np.inf:
            found.append(self._own_bound)
        found = [b for b in found if np.isfinite(b.gap)]
        return min(found, key=lambda b: b.gap if b.radius == np.inf else np.inf, default=None)

    def _unit(self, gain: float) -> tuple[float, bool]:
        """What a gain is measured by, and whether that is the optimum's own height above the floor.

        Otherwise it is the forces and terms that are left at the point, not the steep sides of its valley.
        """
        scales = self.scales
        left = scales.height - gain
        if max(_RESOLVED * scales.typical, _DWARFED * gain) < left < self.conditions.term_unit:
            return left, True
        held = np.linalg.norm(scales.gradients(self.y).sum(axis=0) * scales.length[: self.model.n])
        return min(max(float(held), scales.terms), self.conditions.term_unit), False

    @cached_property
    def far_gain(self) -> Verdict:
        """The verdict on a better point that the residuals do not show, as along a flat valley."""
        scales = self.scales
        at = self.position
        if self.best is None:
            gap = self._own_bound.gap
            return Verdict.OPTIMAL if gap <= _OVERSTATED * at.tol * self._unit(gap)[0] else Verdict.INEXACT
        if self.best.gain <= _UNRESOLVED * scales.objective:
            return Verdict.OPTIMAL
        gain = self.best.gain
        if self.best.unbounded:
            return Verdict.SUBOPTIMAL if gain > scales.objective else Verdict.UNDECIDED
        unit, sized = self._unit(gain)
        if gain <= at.tol * unit:
            return Verdict.OPTIMAL
        if sized and gain <= at.loose * unit:
            return Verdict.INEXACT
        # What a step within a solver's error would gain is left to the residuals.
        length = scales.length[: self.model.n]
        radius = at.loose / np.sqrt(length.size if sized else 1)
        beyond = 0.0
        if np.abs(self.best.found.step[: length.size] / length).max() > radius:
            beyond = gain - 2 * searches.best_within(scales, radius, gain).gain
        if not sized:
            if beyond <= at.tol * unit:
                return Verdict.OPTIMAL
            beyond = min(beyond, gain - _FLAT * np.linalg.norm(self.conditions.residual * length))
        if beyond <= at.loose * unit:
            return Verdict.INEXACT
        return Verdict.UNDECIDED if scales.is_fine(gain) else Verdict.SUBOPTIMAL

    @cached_property
    def undercut(self) -> Verdict:
        """The verdict on a violation that is small, yet puts the objective beyond every feasible point's."""
        at = self.position
        if self.bound is None or not at.distance.any():
            return Verdict.OPTIMAL
        if self.best is not None and self.best.status == "infeasible" and at.distance.max() > at.tol:
            return Verdict.UNDECIDED
        error = -min(self.bound.gap, self.scales.height) / self.conditions.term_unit
        if at.degenerate and at.loose < error <= np.sqrt(at.loose):
            return Verdict.INEXACT
        return at.grade(error, Verdict.INFEASIBLE, at.degenerate)

    @cached_property
    def lacks_multipliers(self) -> bool:
        """Whether no feasible point is better, and yet no multipliers balance the gradient."""
        if self.slater is not False or not self.feasible:
            return False
        if self.conditions.balance in PASSES:  # ever larger multipliers may come ever closer
            influence = self.conditions.influence[self.free]
            return bool(influence.size and (self.model.vertical or influence.max() > _RUNAWAY))
        if self.best is None or self.best.gain > np.sqrt(self.position.loose) * self.scales.objective:
            return False
        everything = np.ones(self.model.m, bool)
        found = searches.balancing(searches.touching(self.position, 0 * self.y, everything), everything)
        return found is None or found.balance not in PASSES

    @cached_property
    def unique(self) -> bool | None:
        """Whether no other multipliers would do. None unless the point passes, with some to speak of."""
        if not (self.small and self.sound and self.model.m and self.feasible) or self.lacks_multipliers:
            return None
        if self.conditions.balance == Verdict.OPTIMAL:
            return searches.are_unique(self.conditions)
        return None
