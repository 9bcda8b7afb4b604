"""The Lagrangian's subgradients at one point.

With atoms' values as extra coordinates, each tangent is a linear constraint on z with a weight of its own,
as is each bound that has no multiplier. Weights that cancel the gradient in the extra coordinates leave
a subgradient r in the variables, and a gap e, with L(x') >= L(x) + r.(x' - x) - e for every x'.
"""

from __future__ import annotations

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

from dualforms._core.types import Array
from dualforms.convex.optimality import scales
from dualforms.convex.optimality.graph import Graph, Node, stack
from dualforms.convex.optimality.reading import Program, atom_name
from dualforms.convex.optimality.scales import LENIENT, STRICT, Yardstick, magnitude, rss
from dualforms.convex.optimality.tangents import NEAR, Tangents, tangents


@dataclass(frozen=True)
class Term:
    """An atom and its tangents, whose weights are theta[span]."""

    node: Node
    tangents: Tangents
    sign: int  #: +1 if convex, -1 if concave
    span: slice


@dataclass(frozen=True)
class Scale:
    force: Array  #: of each entry of the gradient in z
    objective: float


class Lagrangian:
    """With `zeros`, a variable that is tiny beside its data may be a solver's rendering of zero."""

    def __init__(
        self, program: Program, point: dict[int, Array], multipliers: Array, *, zeros: bool = True
    ) -> None:
        objective = cp.Constant(0.0) if program.objective is None else program.objective
        self.graph = graph = Graph([objective, *(c.expr for c in program.conditions)], point)
        self.objective, self.rows = graph.outputs[0], stack(graph.outputs[1:], graph.width)
        counts = [c.expr.size for c in program.conditions]
        self.equality = np.repeat([c.equality for c in program.conditions], counts).astype(bool)
        self.implied = np.repeat([c.multiplier is None for c in program.conditions], counts).astype(bool)
        self.multipliers = multipliers
        self.unit = scales.units(graph, self.rows, self.equality) * zeros
        self.blind = self._mask(program.blind)
        self.doubtful = self._mask(set())
        self.unjudged: list[str] = []
        self.terms: list[Term] = []
        self.sizes = {y: np.zeros(graph.width) for y in (STRICT, LENIENT)}
        for yardstick, sizes in self.sizes.items():
            sizes[: graph.n] = scales.variable_sizes(graph, self.unit, yardstick)
        for node in graph.nodes:
            self._add(node)
        self.row_sizes = {y: magnitude(self.rows, sizes) for y, sizes in self.sizes.items()}
        self._assemble()

    def _mask(self, variables: set[int]) -> Array:
        mask = np.zeros(self.graph.n, bool)
        for key in variables:
            mask[self.graph.slots[key]] = True
        return mask

    def _add(self, node: Node) -> None:
        value, m = self.graph.z[node.slot], node.atom.size
        size = magnitude(node.argument, self.sizes[LENIENT])
        finite = np.isfinite(value).all() and not np.isnan(node.argument.value).any()
        found = tangents(node.atom, node.values, node.argument.value, size) if finite else None
        if found is None or not np.isfinite(found.slopes.data).all():
            self.blind |= self._mask({v.id for v in node.atom.variables()})
            self.unjudged.append(
                f"stationarity through {atom_name(node.atom)}, which has no known gradient here"
            )
            found = Tangents(np.arange(m), sparse.csr_array((m, size.size)), np.zeros(m))
        if not found.whole:
            self.doubtful |= self._mask({v.id for v in node.atom.variables()})
        for sizes in self.sizes.values():
            moved = rss(found.slopes[:m], rss(node.argument.jacobian, sizes))
            sizes[node.slot] = np.abs(np.where(np.isfinite(value), value, 0)) + moved
        start = self.terms[-1].span.stop if self.terms else 0
        sign = 1 if node.atom.is_convex() else -1
        self.terms.append(Term(node, found, sign, slice(start, start + found.gap.size)))

    def _assemble(self) -> None:
        """The gradient in z is base + cuts.T @ theta, and its gap is gaps @ theta."""
        self.bounds = np.flatnonzero(self.implied & (-self.rows.value <= NEAR * self.row_sizes[LENIENT]))
        blocks = []
        for term in self.terms:
            owner = term.tangents.owner
            rows = np.flatnonzero(owner >= 0)
            own = (np.ones(rows.size), (rows, term.node.slot.start + owner[rows]))
            linear = term.tangents.slopes @ term.node.argument.jacobian
            blocks.append(term.sign * (linear - sparse.csr_array(own, shape=linear.shape)))
        self.cuts = sparse.vstack([*blocks, self.rows.jacobian[self.bounds]], format="csr")
        slack = np.maximum(-self.rows.value[self.bounds], 0)
        self.gaps = np.concatenate([*(t.tangents.gap for t in self.terms), slack])
        self.first_bound = self.gaps.size - self.bounds.size
        # A negative multiplier on a curved constraint would make L non-convex, so only its sign is judged.
        curved = abs(self.rows.jacobian[:, self.graph.n :]).sum(axis=1) > 0
        usable = np.where(curved, np.maximum(self.multipliers, 0), self.multipliers)
        self.cost = self.objective.jacobian.toarray()[0]
        self.base = self.cost + self.rows.jacobian.T @ usable

    @property
    def has_choice(self) -> bool:
        return bool(self.gaps.size > self.graph.width - self.graph.n)

    def weights(self, proposal: Array | None = None) -> Array:
        """Valid weights, in the proportions of `proposal`; by default, on the touching tangents alone."""
        proposal = np.zeros(self.gaps.size) if proposal is None else proposal
        theta = np.maximum(proposal, 0)
        gradient = self.base + self.cuts[self.first_bound :].T @ theta[self.first_bound :]
        for term in reversed(self.terms):
            total = np.maximum(term.sign * gradient[term.node.slot], 0)
            theta[term.span] = _shares(term.tangents, proposal[term.span], total)
            gradient += self.cuts[term.span].T @ theta[term.span]
        return theta

    def residual(self, theta: Array) -> Array:
        return np.asarray(self.base + self.cuts.T @ theta)[: self.graph.n]

    def scale(self, theta: Array, yardstick: Yardstick) -> Scale:
        graph, n, sizes = self.graph, self.graph.n, self.sizes[yardstick]
        multipliers = self.multipliers.copy()
        multipliers[self.bounds] = theta[self.first_bound :]
        own = np.abs(self.cost)
        for term in self.terms:
            found, weight, argument = term.tangents, np.abs(theta[term.span]), term.node.argument
            total = np.bincount(found.owner + 1, weight)[1:]
            bend = np.nan_to_num(found.bend(total, magnitude(argument, sizes)), posinf=0)
            own += rss(argument.jacobian.T, abs(found.slopes).T @ weight + yardstick.bend * bend)
        force = own + rss(self.rows.jacobian.T, multipliers)
        if yardstick is STRICT:  # huge multipliers that cancel each other must not hide the objective
            force[:n] = np.minimum(force[:n], 1e3 * own[:n].max(initial=0))
        force[:n] += yardstick.force_peers * scales.peak(graph, force)
        force += yardstick.force_others * force[:n].max(initial=0)
        terms = np.abs(self.cost) @ np.abs(np.where(np.isfinite(graph.z), graph.z, 0))
        return Scale(force, float(terms + yardstick.objective * own[:n] @ sizes[:n]))

    def errors(self, theta: Array, scale: Scale) -> Array:
        """Each entry's relative stationarity error. Gaps are charged to the entries that they serve."""
        errors = scales.ratio(self.residual(theta), scale.force[: self.graph.n])
        served = abs(self.cuts).T @ np.abs(theta * self.gaps) > 0
        for term in reversed(self.terms):  # a flat tangent serves the atom's arguments all the same
            if served[term.node.slot].any():
                served |= abs(term.node.argument.jacobian).sum(axis=0) > 0
        gap = scales.ratio(self.gaps @ theta, scale.objective)
        return np.where(self.blind, 0, np.maximum(errors, np.where(served[: self.graph.n], gap, 0)))

    def stake(self, theta: Array) -> float:
        """All the residuals together, in the objective's units and as a share of its terms.

        In an ill-conditioned problem each residual can be small beside its own terms while this is large.
        """
        z, used = np.abs(self.graph.z), self.cost != 0
        products = np.abs(self.multipliers * self.rows.value)[self.multipliers != 0]
        total = products.sum() + self.gaps @ theta + np.abs(self.residual(theta)) @ z[: self.graph.n]
        return float(scales.ratio(total, np.abs(self.cost[used]) @ z[used]))

    def vanishes(self, share: float) -> bool:
        """Whether every term of the objective is zero to this share of its scale, as in an exact fit."""
        return bool((np.abs(self.graph.z) <= share * self.sizes[LENIENT])[self.cost != 0].all())

    def influence(self, scale: Scale) -> Array:
        """The largest share that each multiplier has in an entry of the gradient."""
        if not self.multipliers.size or not self.graph.width:
            return np.zeros(self.multipliers.size)
        shares = abs(self.rows.jacobian) @ sparse.diags_array(1 / np.maximum(scale.force, 1e-150))
        return np.asarray(np.abs(self.multipliers) * shares.max(axis=1).toarray().ravel())


def _shares(found: Tangents, proposal: Array, total: Array) -> Array:
    """Weights that sum to each entry's total, and stay within the balls."""
    owned = found.owner >= 0
    weight = np.where(owned, np.maximum(proposal, 0), proposal)
    weight[: total.size] += np.bincount(found.owner + 1, weight)[1:] == 0
    weight[owned] *= (total / np.bincount(found.owner + 1, weight)[1:])[found.owner[owned]]
    for ball in found.balls:
        norm = np.linalg.norm(weight[ball.rows], ball.dual_norm)
        if norm > weight[ball.centre]:
            weight[ball.rows] *= weight[ball.centre] / norm
    return weight
