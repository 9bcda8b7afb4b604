"""Looks for a point at which two duals differ, and names the term or the constraint that is the cause."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualforms._core.types import Array
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.rewriting import gathered
from dualforms.convex.algebra.terms import Term
from dualforms.convex.facets import facets
from dualforms.convex.sampling import Height, Surface
from dualforms.convex.writing.statements import Page

# Two duals agree to this share of their terms. It is a hundred times the solver's own accuracy.
AGREEMENT = 1e-6
# The solver's absolute accuracy, with the same margin.
_FLOOR = 1e-8
# A term explains a difference if it leaves less than this share of it.
_EXPLAINED = 1e-3
# Samples reach this far beyond the largest bound.
_REACH = 30.0
# The shares of the way from the optimum to a sample at which the objectives are tried, in turn.
_RETREATS = (0.9, 0.1, 0.01)
# Objectives are also tried at these shares, for a few samples. Further out a steep term can hide a gentle
# one, and nearer in its rounding can.
_CLOSE = (1e-2, 1e-3)
_CLOSE_SAMPLES = 2
# For each random sample, this many more may be aimed at faces that only one of the duals has.
_AIMED = 4
# A bound between these sizes is not rounding, and yet is too small for the solver to tell from zero.
_UNRESOLVED = (1e-13, 1e-6)


class Side(NamedTuple):
    """One dual. `shown` and `objective` are as its reader knows them. `sign` is -1 for a minimisation."""

    surface: Surface
    shown: Surface | None
    objective: Term
    sign: int
    page: Page


class Fault(NamedTuple):
    kind: str
    message: str
    witness: Array | None


class Search:
    """`fault` is None if all samples agree. `compared` counts the points that the solver settled.

    `doubt` says why agreement is not enough for a pass, if it is not.
    """

    def __init__(self, ours: Side, theirs: Side, samples: int) -> None:
        self._ours = ours
        self._theirs = theirs
        self._rng = np.random.default_rng(0)
        self._inside: list[Array] = []
        self._best = ours.surface.best()
        self._near = 1.0  # the optimum's size
        self._unit = 1.0  # the objective's size there, if that is less
        self.compared = 0
        self.doubt = ""
        empty = [side.surface.is_empty() for side in (ours, theirs)]
        self.fault = (
            self._emptiness(empty) if any(empty) else self._feasible_sets(samples) or self._objectives()
        )
        if all(empty):
            self.doubt = "Neither dual has a feasible point, so nothing can be compared. Try other data."
        elif 2 * self.compared < samples:
            self.doubt = f"The solver settled only {self.compared} of {samples} points. Rescale the data."

    def _emptiness(self, empty: list[bool]) -> Fault | None:
        if all(empty):
            return None
        inside = self._theirs if empty[0] else self._ours
        point = inside.surface.nearest(np.zeros(sum(term.size for term in inside.surface.chosen)))
        return None if point is None else self._outside(point, in_theirs=empty[0])

    def _scattered(self, centre: Array, count: int) -> Iterator[tuple[Array, float]]:
        """Points near and far, each with its distance from the optimum."""
        bounds = [_largest_bound(side.surface) for side in (self._ours, self._theirs)]
        for k, radius in enumerate(np.geomspace(self._near / 3, _REACH * max(self._near, *bounds), count)):
            direction = self._rng.normal(size=centre.size)
            if k % 3 == 1:  # all one way, which a bound on a sum needs
                direction = np.abs(direction) * (-1) ** (k // 3)
            yield centre + radius * direction, radius

    def _aimed(self, centre: Array, count: int) -> Iterator[tuple[Array, float]]:
        """Points beyond the faces that the other dual does not state."""
        surfaces = (self._ours.shown or self._ours.surface, self._theirs.surface)
        ours, theirs = (list(facets(surface.relations, surface.chosen)) for surface in surfaces)
        shared = {facet.key for facet in ours} & {facet.key for facet in theirs} - {None}
        lone = [facet for facet in (*ours, *theirs) if facet.key not in shared]
        if any(_UNRESOLVED[0] < abs(facet.level) < _UNRESOLVED[1] for facet in lone):
            self.doubt = "The duals state bounds differently that are too small to compare. Rescale the data."
        shuffled = [lone[k] for k in self._rng.permutation(len(lone))]
        for facet in sorted(shuffled, key=lambda facet: facet.key is None)[:count]:
            normal = facet.normal.toarray().ravel()
            radius = _REACH * (abs(facet.level - normal @ centre) + self._near)
            yield centre + radius * normal, radius

    def _feasible_sets(self, samples: int) -> Fault | None:
        size = sum(term.size for term in self._ours.surface.chosen)
        centre = np.zeros(size) if self._best is None else self._best
        if np.abs(centre).max() > AGREEMENT:
            self._near = float(np.abs(centre).max())
        for target, radius in self._scattered(centre, samples):
            fault, settled = self._sample(target, radius)
            if fault is not None:
                return fault
            self.compared += settled
        inside = len(self._inside)
        faults = (self._sample(*aim)[0] for aim in self._aimed(centre, _AIMED * samples))
        fault = next(filter(None, faults), None)
        del self._inside[inside:]
        return fault

    def _sample(self, target: Array, radius: float) -> tuple[Fault | None, bool]:
        """Each set's nearest point must be in the other. Also whether the solver settled that."""
        settled = True
        for own, other in ((self._theirs, self._ours), (self._ours, self._theirs)):
            point = own.surface.nearest(target)
            distance = None if point is None else other.surface.distance(point)
            if point is None or distance is None:
                settled = False
            elif distance <= AGREEMENT * np.abs(point).max() + _FLOOR * max(radius, 1.0):
                self._inside += [point] if own is self._ours else []
            elif (stray := own.surface.distance(point)) is not None and stray < _EXPLAINED * distance:
                return self._outside(point, in_theirs=own is self._theirs), True
            else:
                settled = False
        return None, settled

    def _outside(self, point: Array, in_theirs: bool) -> Fault:
        side = self._ours if in_theirs else self._theirs
        surfaces = [surface for surface in (side.shown, side.surface) if surface is not None]
        broken = next(filter(None, (surface.broken_by(point) for surface in surfaces)), [])
        named = " and ".join(line for relation in broken[:2] for line in side.page.relations([relation])[:2])
        if in_theirs:
            cause = f"The constraint {named} is missing, or too loose: y" if named else "Y"
            return Fault(
                "missing constraint", f"{cause}our dual allows a point that the dual does not.", point
            )
        cause = f"Your constraint {named} is wrong, or too tight: it" if named else "Your dual"
        return Fault("wrong constraint", f"{cause} rules out a point that the dual allows.", point)

    def _objectives(self) -> Fault | None:
        """Mixtures of feasible points are inside the set, where a solver is reliable."""
        points = []
        self._unit = min(self._typical_size(), 1.0)
        for k in range(len(self._inside)):
            nearer = self._inside[: max(k + 1, 3)]
            points.append(
                (self._inside[k] + self._rng.dirichlet(np.ones(len(nearer))) @ np.array(nearer)) / 2
            )
        heights = list(filter(None, (self._heights(point, _RETREATS) for point in points)))
        self.compared = min(self.compared, len(heights))
        heights += filter(
            None, (self._heights(p, (share,)) for p in points[:_CLOSE_SAMPLES] for share in _CLOSE)
        )
        apart = [(self._apart(ours, theirs), k) for k, (_, ours, theirs) in enumerate(heights)]
        wrong = [k for share, k in apart if share > 1]
        if not wrong:
            return None
        point, ours, theirs = heights[wrong[0]]
        values = (
            f"At the witness it is {theirs.value:.6g}, and should be {ours.value:.6g}, as a maximisation."
        )
        finite = [
            (a.at, b.at, b.value - a.value) for _, a, b in heights if a.at is not None and b.at is not None
        ]
        return Fault("wrong objective", f"{self._cause(finite)} {values}", point)

    def _heights(self, point: Array, shares: tuple[float, ...]) -> tuple[Array, Height, Height] | None:
        """Towards the optimum, until both are known: a logarithm's edge or a large exponent is not."""
        anchor = self._inside[0] if self._best is None else self._best
        for share in shares:
            moved = anchor + share * (point - anchor)
            ours = self._ours.surface.height(moved, self._unit)
            theirs = ours and self._theirs.surface.height(moved, self._unit)
            if ours and theirs:
                return moved, ours, theirs
        return None

    def _typical_size(self) -> float:
        """Of the objective's terms, where the unknowns are as large as at the optimum."""
        program = self._ours.surface.program
        value = Evaluator({v: self._near * self._rng.uniform(0.5, 1, v.shape) for v in program.unknowns})
        parts = (abs(float(value(part))) for part in program.objective.summands())
        return sum(filter(math.isfinite, parts)) or 1.0

    def _apart(self, ours: Height, theirs: Height) -> float:
        """The difference, in units of what is allowed."""
        if ours.at is None or theirs.at is None:
            return 0.0 if ours.value == theirs.value else math.inf
        parts = [abs(float(ours.at(part))) for part in self._ours.surface.program.objective.summands()]
        size = max(abs(ours.value), sum(filter(math.isfinite, parts)))
        return abs(ours.value - theirs.value) / (AGREEMENT * size + 10 * _FLOOR * self._unit)

    def _cause(self, samples: list[tuple[Evaluator, Evaluator, float]]) -> str:
        if not samples:
            return "The objective is unbounded in a variable of yours that is not mapped to a multiplier."
        difference = np.array([d for *_, d in samples])
        ours = _part_values(self._ours, [at for at, *_ in samples])
        theirs = _part_values(self._theirs, [at for _, at, _ in samples])
        if (shift := _multiple(difference, np.ones(len(samples)))) is not None:
            return f"The objective is off by the constant {shift:.6g}."
        for name, values in ours.items():
            if (change := _multiple(difference, values)) is not None:
                return _changed(name, 1 + change)
        for name, values in theirs.items():
            if _is(_multiple(difference, values), 1):
                return f"Your term {name} does not belong in the objective."
        if (change := _multiple(difference, sum(ours.values(), np.zeros(len(samples))))) is not None:
            return f"The whole objective is {1 + change:.6g} times what it should be."
        needed, extra = (
            [name for name, v in own.items() if not any(_is(_multiple(v, w), 1) for w in other.values())]
            for own, other in ((ours, theirs), (theirs, ours))
        )
        if not needed and not extra:
            return "The objectives differ."
        wanted, found = (", ".join(names) or "nothing" for names in (needed, extra))
        return f"The objective needs {wanted} where yours has {found}."


def _largest_bound(surface: Surface) -> float:
    constants = [arg.split()[1] for relation in surface.relations for arg in relation.args]
    return max((float(np.abs(Evaluator()(term)).max(initial=0.0)) for term in constants), default=0.0)


def _part_values(side: Side, points: list[Evaluator]) -> dict[str, Array]:
    """Each part of an objective as it is printed, with its values as part of a maximisation."""
    parts = gathered(side.objective).summands()
    return {side.page.formula(p): side.sign * np.array([float(at(p)) for at in points]) for p in parts}


def _multiple(values: Array, of: Array) -> float | None:
    """c, if values = c * of. Each sample counts alike, however far out it is."""
    sizes = np.abs(values) + np.abs(of)
    if not np.isfinite(sizes).all() or not of.any():
        return None
    weights = 1 / np.maximum(sizes, AGREEMENT * sizes.max())
    c = float(np.vdot(weights * of, weights * values) / np.vdot(weights * of, weights * of))
    left = np.linalg.norm(weights * (values - c * of))
    return c if left <= _EXPLAINED * np.linalg.norm(weights * values) else None


def _is(value: float | None, number: float) -> bool:
    return value is not None and abs(value - number) < _EXPLAINED


def _changed(name: str, factor: float) -> str:
    if _is(factor, 0):
        return f"The term {name} is missing from the objective."
    if _is(factor, -1):
        return f"The term {name} has the wrong sign in your objective."
    return f"The term {name} has the wrong coefficient: yours is {factor:.4g} times it."
