"""Proposals: multipliers for the point, a better point, a point inside the constraints."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dualforms._core.types import Array
from dualforms.convex.optimality.conditions import Conditions, Position
from dualforms.convex.optimality.scales import FINE, NEAR, Scales
from dualforms.convex.restating import evaluation
from dualforms.convex.restating.affine import peaks, scaled, stacked
from dualforms.convex.restating.atoms import EDGE
from dualforms.convex.restating.cones import Block
from dualforms.convex.restating.model import ROUNDING, Model
from dualforms.convex.restating.solving import ConeProgram, Found

# Past this many coefficients, a solve is spent only where the verdict needs one.
LARGE = 20_000
# A quadratic form squares the condition number. In steps this long, Clarabel's ridge hides no flat valley.
_STRIDE = 1e4
# A problem that Clarabel cannot solve whole, or finds unbounded, is solved within this many lengths.
_WIDE = {"failed": 1e3, "infeasible": 1e3, "unbounded": 1e6}
# The bounds are moved by this much either way, and multipliers that then differ by its root are not unique.
_TILT = 1e-4
# Up to this many binding rows, their rank is cheaper to find than those two solves.
_DENSE_ROWS = 500
# A point is strictly inside if its margin is this many times what it misses any other constraint by.
_CLEAR = 1e2


def _part(blocks: Iterable[Block], chosen: Array) -> list[Block]:
    """The cones whose rows are chosen."""
    kept = ((block, chosen[block.rows[:, 0]]) for block in blocks)
    return [
        replace(block, rows=block.rows[mask], powers=None if block.powers is None else block.powers[mask])
        for block, mask in kept
        if mask.any()
    ]


def exact_blocks(model: Model) -> list[Block]:
    """Those that describe the atoms exactly."""
    return [b for b in model.blocks if b.role == "epigraph" or (b.role == "tangent" and b.kind == "==")]


def completed(model: Model) -> Model:
    """With the best values for what the user cannot set: implicit atoms, and variables minimised out."""
    st = model.statement
    fixed = sum((spread.sum(axis=0) for spread in st.spreads.values()), np.zeros(st.width)) > 0
    if fixed[: st.n].all() and not any(evaluation.is_implicit(atom.node) for atom in model.atoms):
        return model
    length = np.where(fixed, 0.0, 1.0)
    loose = peaks(model.J, 1.0 * (~fixed & (np.arange(st.width) < st.n))) > 0
    inside = _part((b for b in model.constraints if b.role == "domain"), model.by_cone(loose) > 0)
    pressed = np.zeros(model.s.size)
    for block in model.constraints:
        pressed[block.rows] = block.role == "problem" and block.kind == "<="
    # Every atom is pressed the way that its curvature allows, so that each ends on its graph.
    cost = model.cost - model.J.T @ pressed
    found = ConeProgram(cost, model.s, model.J, inside + exact_blocks(model), length, Q=model.Q).solve()
    done = Model(st, np.where(st.hidden, 0, model.z + found.step * found.solved))
    done.complete = found.solved
    return done


def touching(position: Position, given: Array, free: Array) -> Conditions:
    """Each atom takes its gradient, and a bound with no multiplier takes what is left in its variable."""
    model = position.model
    y = np.zeros(model.s.size)
    y[: model.m] = usable(position, given)
    left = model.cost - model.J.T @ y
    for block in (block for block in reversed(model.blocks) if block.role == "tangent"):
        atom = model.atoms[block.atom or 0]
        rows = block.rows.ravel()
        y[rows] = np.maximum(evaluation.curvature(atom.node) * left[atom.slot], 0)
        left -= model.J[rows].T @ y[rows]
    rows = np.flatnonzero(free & bounds(position) & (position.room <= NEAR))
    rows = rows[np.argsort(position.room[rows], kind="stable")]
    A = model.J[rows]
    pull = left[A.indices] / A.data
    helps = np.flatnonzero((pull > 0) | position.equality[rows])
    nearest = helps[np.unique(A.indices[helps], return_index=True)[1]]
    y[rows[nearest]] = pull[nearest]
    return Conditions(position, y)


def usable(position: Position, given: Array) -> Array:
    """A negative multiplier on a curved constraint would make L non-convex, so only its sign is judged."""
    return np.where(position.scales.curved & ~position.equality, np.maximum(given, 0), given)


def bounds(position: Position) -> Array:
    """The rows that bound one variable."""
    return np.asarray(~position.bent & (np.diff(position.model.A.indptr) == 1))


def balancing(
    start: Conditions, free: Array, reach: float = 1.0, tilt: Array | float = 0.0
) -> Conditions | None:
    """The free multipliers, and slopes at kinks, with the least gap plus residual. None if Clarabel fails.

    By duality that is the least Lagrangian within a box. Smooth atoms keep their gradients.
    """
    scales = start.scales
    model = scales.model
    y = np.zeros(model.s.size)
    y[: model.m] = np.where(free, 0, start.y[: model.m])
    roles = ["epigraph" if k in scales.rough else "tangent" for k in range(len(model.atoms))]
    atoms = [block for block in model.blocks if block.atom is not None and block.role == roles[block.atom]]
    s = np.append(model.entered(model.s[: model.m]) + tilt, model.s[model.m :])
    box = reach * scales.objective / start.force
    blocks = _part(model.constraints, free) + atoms
    found = ConeProgram(
        model.cost - model.J.T @ y, s, model.J, blocks, scales.length, scales.objective, box=box
    )
    result = found.solve()
    return Conditions(start.position, y + model.entered(result.y, dual=True)) if result.solved else None


def are_unique(conditions: Conditions) -> bool:
    """Whether the multipliers stay put when the bounds move a little either way, as they do if unique."""
    position = conditions.position
    model = position.model
    if not conditions.scales.rough and not any(block.is_cone for block in model.constraints):
        G = conditions.scales.G[position.equality | (position.room <= position.loose)]
        if G.shape[0] <= min(model.n, _DENSE_ROWS) and (position.steepness > 0).all():
            G = scaled(G, 1 / np.maximum(peaks(G), EDGE))
            if np.linalg.eigvalsh((G @ G.T).toarray()).min(initial=1) > _TILT:
                return True  # the gradients of the rows that bind are independent
    tilt = np.zeros(model.m)
    shift = _TILT * position.steepness * np.random.default_rng(0).uniform(1, 2, model.m)
    shift *= np.where(position.equality, np.random.default_rng(1).choice([-1, 1], model.m), 1)
    for block in (block for block in model.constraints if block.role != "domain"):
        tilt[block.rows] = np.outer(shift[block.rows[:, 0]], block.centre)
    low, high = (balancing(conditions, np.ones(model.m, bool), tilt=side * tilt) for side in (-1, 1))
    if low is None or high is None:
        return False
    moved = peaks(conditions.scales.gradients(high.y - low.y), 1 / conditions.force)
    return bool(moved.max(initial=0) <= NEAR)


class Best(NamedTuple):
    """A solve of the whole problem. `gain` is what its step truly gains, less the price of any violation.

    `status` is that of the problem as stated. If that is not "solved", `found` is for an easier one.
    """

    found: Found
    gain: float
    status: str

    @property
    def unbounded(self) -> bool:
        return self.status == "unbounded"


def best_step(scales: Scales) -> Best:
    """If the problem is not solved, its constraints are widened to the point, then its steps bounded."""
    model = scales.model
    best = best_within(scales, None, scales.objective, forgive=False)
    status = best.status
    if status in ("failed", "infeasible") and (model.entered(model.s[: model.m]) != model.s[: model.m]).any():
        best = best_within(scales, None, scales.objective)
    if not best.found.solved:
        status = best.status if best.unbounded else status
        best = best_within(scales, _WIDE[best.status], scales.objective)
    elif model.J.nnz <= LARGE and any(atom.node.op == "quad" for atom in model.atoms):
        far = best_within(scales, None, scales.objective, forgive=status != "solved", stride=_STRIDE)
        best = far if far.gain > 2 * best.gain + EDGE * scales.typical else best
    return best._replace(status=status)


def best_within(
    scales: Scales, radius: float | None, unit: float, forgive: bool = True, stride: float = 1.0
) -> Best:
    """With `forgive`, the constraints are widened by what the point violates them by."""
    model = scales.model
    s = np.append(model.entered(model.s[: model.m]), model.s[model.m :]) if forgive else model.s
    length = scales.length * min(radius or 1, 1) * stride
    box = None if radius is None else radius * scales.length[: model.n]
    blocks = model.constraints + exact_blocks(model)
    found = ConeProgram(model.cost, s, model.J, blocks, length, unit, model.Q, box).solve()
    if not found.solved:
        return Best(found, 0.0, found.status)
    step = model.change(found.step)
    moved = s[: model.m] + model.A @ step
    violation = np.maximum(-model.by_cone(model.normals(moved) * moved), 0)
    price = model.by_cone(np.abs(found.y[: model.m])) @ violation
    # A rounded argument tilts its square, which matters only as far as that argument moves.
    tilted = scales.slope_noise(found.y) @ np.abs(model.statement.arguments @ step)
    rounding = tilted + ROUNDING * (np.abs(model.cost) + np.abs(found.y[: model.m]) @ abs(model.A)) @ np.abs(
        step
    )
    gain = -model.cost[model.cost != 0] @ step[model.cost != 0] - price - rounding
    return Best(found, float(gain) if gain > 0 else 0.0, found.status)


def interior(position: Position, strict: Array) -> tuple[bool | None, Array | None]:
    """Whether some feasible step leaves these constraints strictly, and one that does. None if unknown."""
    model = position.model
    scales = position.scales
    lift = np.zeros(model.s.size + 1)
    unit = np.maximum(position.steepness, peaks(model.A, scales.length))
    for block in _part(model.constraints, strict):
        lift[block.rows] = unit[block.rows].max(axis=1, keepdims=True) * block.centre
    # One more unknown, the depth, is maximised up to 1.
    lift[-1] = 1
    width = model.z.size
    J = sparse.hstack([stacked([model.J, sparse.csr_array((1, width))], width), -lift[:, None]], format="csr")
    cap = Block("depth", "<=", "domain", np.array([[model.s.size]]))
    blocks = [*model.constraints, *(b for b in exact_blocks(model) if not _only_costs(model, b)), cap]
    cost = -np.eye(1, width + 1, width)[0]
    found = ConeProgram(cost, np.append(model.s, 1), J, blocks, np.append(scales.length, 1)).solve()
    if not found.solved:
        return (False if found.status == "infeasible" else None), None
    step = model.change(found.step[:-1])
    s = model.s[: model.m] + model.A @ step
    normals = model.normals(s)
    margin = model.by_cone(normals * s) / np.where(unit > 0, unit, 1)
    noise = model.by_cone(np.abs(normals) * position.noise) / np.where(unit > 0, unit, 1)
    first = model.cone[: model.m] == np.arange(model.m)
    missed = np.max(-margin[first & ~strict], initial=0)
    if (margin - noise)[first & strict].min(initial=np.inf) > _CLEAR * max(missed, EDGE):
        return True, step
    return (False if found.step[-1] <= FINE else None), None


def _only_costs(model: Model, block: Block) -> bool:
    """Whether the block describes an atom that no constraint holds."""
    return block.atom is not None and model.atoms[block.atom].node not in model.statement.constrained
