"""The problem restated in the step from the given point, so that nothing depends on the origin.

The step has an entry for each variable and for each atom's value. In it the objective is linear but for its
own squares, and each constraint is a block of rows s + J step that must lie in a cone. So is each atom: by
its tangent, and exactly by its epigraph. For multipliers y in the dual cones, every feasible step has

    objective >= the objective here - <y, s> + <cost - J'y, step>,

so <y, s> is the gap, block by block, and cost - J'y is the stationarity residual.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from dualforms._core.types import EPS, Array, Indices, Matrix
from dualforms.convex.algebra.functions import kind_of
from dualforms.convex.algebra.linear import positions, symmetric_part
from dualforms.convex.algebra.numbers import Evaluator, evaluate
from dualforms.convex.algebra.relations import Relation
from dualforms.convex.algebra.terms import Node
from dualforms.convex.reading.primal import Primal
from dualforms.convex.restating import evaluation
from dualforms.convex.restating.affine import Coordinates, flat, joined, peaks, picking, scaled, stacked
from dualforms.convex.restating.atoms import EDGE, Atom, nonlinear, read_atoms
from dualforms.convex.restating.cones import Block

# Of the sum of a row's terms: the point, the data and the sum are each rounded.
ROUNDING = 4 * EPS
# Keeps the least-squares problem for the cones' own variables regular.
_RIDGE = 1e-14


class Statement:
    """What does not depend on the point. The variables come first in the vector, and number `n`."""

    def __init__(self, primal: Primal) -> None:
        self.primal = primal
        self.constraints = list(primal.constraints)
        unknowns = [variable.unknown for variable in primal.reader.variables.values()]
        self.atoms, inner = read_atoms(primal)
        hidden = [variable.unknown for variable in primal.reader.variables.values()][len(unknowns) :]
        self.coordinates = at = Coordinates([*unknowns, *(atom.node for atom in self.atoms), *inner, *hidden])
        self.n = max((int(at.places[node].max(initial=-1)) + 1 for node in unknowns), default=0)
        self.constrained = set(nonlinear(z for c in self.constraints for z in c.relation.args))
        self.copies = {atom: at.reserve(atom.varying[0].size) for atom in self._costs()}
        self.width = at.width
        self.sign = -1 if primal.maximise else 1
        self.cost = self.sign * at.matrix(primal.objective).toarray()[0]
        self.offset = self.sign * float(at.constant(primal.objective)[0])
        start = 0
        for atom in self.atoms:
            atom.slot = at.places[atom.node]
            atom.span = slice(start, start := start + sum(z.size for z in atom.varying))
        terms = [(atom, z) for atom in self.atoms for z in atom.varying]
        self.arguments = stacked((at.matrix(z) for _, z in terms), self.width)
        self.at_zero = joined(at.constant(z) for _, z in terms)
        self.owner = joined(
            (a.slot[evaluation.owners(a.node, z.shape).ravel("F")] for a, z in terms), np.intp
        )
        self.depth = EDGE * peaks(self.arguments)
        self.spreads = {name: at.matrix(variable.term) for name, variable in primal.variables.items()}
        self.hidden = np.arange(self.width) >= self.n + sum(atom.slot.size for atom in self.atoms)

    def _costs(self) -> list[Atom]:
        """The quadratics that only the objective holds. A solver takes those better than it takes cones."""
        elsewhere = self.constrained.union(nonlinear(z for atom in self.atoms for z in atom.varying))
        return [atom for atom in self.atoms if atom.quadratic and atom.node not in elsewhere]

    def packed(self, values: Mapping[str, Array]) -> Array:
        """The vector nearest to these values of the variables, with zeros for all else."""
        z = np.zeros(self.width)
        for name, spread in self.spreads.items():
            z += spread.T @ flat(values[name]) / np.maximum(spread.sum(axis=0), 1)
        return z

    def unpacked(self, x: Array) -> dict[str, Array]:
        z = np.pad(x, (0, self.width - x.size))
        shapes = {name: variable.source.shape for name, variable in self.primal.variables.items()}
        return {name: (spread @ z).reshape(shapes[name], order="F") for name, spread in self.spreads.items()}

    def chain(self, slope: Array) -> Matrix:
        """How each atom's value moves with the whole vector, given a slope for each argument."""
        return sparse.csr_array(picking(self.owner, self.width, slope).T) @ self.arguments


class Model:
    """`s` and `J` hold all blocks' rows, and `noise` the rounding in `s`. `z` is the point.

    The first `m` rows are the constraints', and `A` is that part of `J`.
    """

    def __init__(self, statement: Statement, z: Array) -> None:
        self.statement = statement
        self.atoms = statement.atoms
        self.n = statement.n
        self.cost = statement.cost
        self.z = z.copy()
        self.infinite = np.zeros(z.size, bool)  # atoms with no finite value here, which `z` holds as zero
        self.complete = True  # whether what the user cannot set has its best value
        self.vertical = False  # whether an atom is on an edge where its slope is infinite
        self.blocks: list[Block] = []
        self.multipliers: dict[Node, Indices] = {}  # the rows of each of the primal's multipliers
        self._rows: list[tuple[Array, Matrix]] = []
        self._count = 0
        self._evaluate()
        self.objective = statement.offset + float(self.cost @ self.z)
        for c in statement.constraints:
            numbered = self._add_relation(c.name, "domain" if c.origin == "atom" else c.origin, c.relation)
            self.multipliers |= {
                m.parts[0].node: rows for m, rows in zip(c.multipliers, numbered, strict=True)
            }
        for atom in self.atoms:
            for relation in atom.domain:
                self._add_relation(f"the domain of {atom.name}", "domain", relation)
        self.constraints = list(self.blocks)
        self.m = self._count
        self.Q = sparse.csr_array((z.size, z.size))
        for k, atom in enumerate(self.atoms):
            self._add_atom(k, atom)
        self.s = joined(s for s, _ in self._rows)
        self.J = stacked((J for _, J in self._rows), z.size).copy()
        self.J.eliminate_zeros()
        self.A = self.J[: self.m]
        self.noise = ROUNDING * (abs(self.J) @ self.sizes + np.abs(self.s))
        self._centre_hidden()
        self.cone = np.zeros(self._count, np.intp)  # each row's cone, by its first row
        for block in self.blocks:
            self.cone[block.rows] = block.rows[:, :1]

    def _evaluate(self) -> None:
        """The atoms' values and tangents. `sizes` is what the rounding of each value is a share of."""
        st = self.statement
        self.args = np.zeros(st.at_zero.size)
        self.slope = np.zeros(st.at_zero.size)
        self.arg_sizes = np.zeros(st.at_zero.size)
        self.sizes = np.abs(self.z)
        self.lift = np.zeros(self.z.size)  # how far each atom lies from its tangent
        for atom in self.atoms:
            A = st.arguments[atom.span]
            depth = st.depth[atom.span]
            args = self.args[atom.span] = st.at_zero[atom.span] + A @ self.z
            found = self.z[atom.slot] if evaluation.is_implicit(atom.node) else atom.value(args, depth)
            self.infinite[atom.slot] = ~np.isfinite(found)
            self.z[atom.slot] = np.where(np.isfinite(found), found, 0)
            inside = atom.inside(args, depth)
            slope = self.slope[atom.span] = np.where(depth > 0, atom.slope(inside), 0)
            own = st.owner[atom.span] - atom.slot[0]
            if (inside != args).any():
                self.vertical |= bool(np.isinf(atom.slope(args)).any())
                tangent = atom.value(inside, depth) + np.bincount(own, slope * (args - inside))
                self.lift[atom.slot] = self.z[atom.slot] - tangent
            self.arg_sizes[atom.span] = abs(A) @ self.sizes + np.abs(args)
            steep = abs(atom.hessian) @ np.abs(args) if atom.quadratic else 0
            steep = np.maximum(steep, np.abs(np.nan_to_num(atom.slope(atom.inside(args, depth / EDGE**0.5)))))
            self.sizes[atom.slot] = np.abs(self.z[atom.slot]) + np.bincount(
                own, steep * self.arg_sizes[atom.span]
            )
        self.tangents = st.chain(np.nan_to_num(self.slope, posinf=0, neginf=0))

    def _add(self, s: Array, J: Matrix, rows: Indices | None = None, **fields: Any) -> None:
        rows = np.arange(s.size)[:, None] if rows is None else rows
        self.blocks.append(Block(rows=rows + self._count, **fields))
        self._rows.append((s, J))
        self._count += s.size

    def _add_relation(
        self, name: str, role: str, relation: Relation, atom: int | None = None
    ) -> list[Indices]:
        """Returns the rows of each argument."""
        kind = relation.kind[:3]
        terms = relation.args[:-1] if kind == "pow" else relation.args
        if kind in ("<=", "==", "psd"):
            terms = (symmetric_part(terms[0]) if kind == "psd" else -terms[0],)
        at = self.statement.coordinates
        J = stacked(map(at.matrix, terms), self.z.size)
        starts = np.cumsum([0, *(term.size for term in terms)])
        numbered = [start + positions(term.shape) for start, term in zip(starts, terms, strict=False)]
        rows, powers = _layout(relation, numbered)
        numbered = [own + self._count for own in numbered]
        s = joined(map(at.constant, terms)) + J @ self.z
        self._add(s, J, rows, name=name, kind=kind, role=role, powers=powers, atom=atom)
        return numbered

    def _add_atom(self, k: int, atom: Atom) -> None:
        st = self.statement
        sign = evaluation.curvature(atom.node)
        above = sign * (picking(atom.slot, st.width) - self.tangents[atom.slot])
        about: dict[str, Any] = {"name": atom.name, "atom": k}
        if np.isfinite(self.slope[atom.span]).all() and np.isfinite(self.lift[atom.slot]).all():
            # For a square in the objective, the atom's entry stands for its tangent, and `Q` has the rest.
            kind = "==" if atom in st.copies else "<="
            self._add(sign * self.lift[atom.slot], above, kind=kind, role="tangent", **about)
        for relation in atom.epigraph:
            self._add_relation(atom.name, "epigraph", relation, k)
        A = st.arguments[atom.span]
        if atom in st.copies:
            copy = picking(st.copies[atom], st.width)
            self._add(np.zeros(A.shape[0]), copy - A, kind="==", role="epigraph", **about)
            self.Q = self.Q + 2 * copy.T @ scaled(atom.hessian, self.cost[st.owner[atom.span]]) @ copy
        elif atom.quadratic:
            self._add(*_under_square(atom, above, A), kind="soc", role="epigraph", **about)

    def _centre_hidden(self) -> None:
        """The cones' own variables get the values that leave their rows least, wherever the origin is."""
        if not any(atom.epigraph for atom in self.atoms) or not np.isfinite(self.s).all():
            return
        H = self.J[:, np.flatnonzero(self.statement.hidden)]
        if H.nnz:
            normal = H.T @ H
            normal = normal + sparse.diags_array(_RIDGE * normal.diagonal() + (normal.diagonal() == 0))
            self.s -= H @ np.atleast_1d(spsolve(normal.tocsc(), H.T @ self.s))

    def change(self, step: Array) -> Array:
        """The step with the true change in each atom's value, given its change in the variables."""
        st = self.statement
        step = step.copy()
        for atom in self.atoms:
            move = st.arguments[atom.span] @ step
            if atom.quadratic:  # in this form a far origin costs no digits
                own = st.owner[atom.span] - atom.slot[0]
                step[atom.slot] = np.bincount(own, self.slope[atom.span] * move) + atom.square(move)
            elif not evaluation.is_implicit(atom.node):
                found = atom.value(self.args[atom.span] + move, st.depth[atom.span])
                step[atom.slot] = np.where(np.isnan(found), step[atom.slot], found - self.z[atom.slot])
        return step

    def by_cone(self, values: Array) -> Array:
        """Each cone's sum, at its first row."""
        return np.asarray(np.bincount(self.cone[: values.size], values, values.size), dtype=float)

    def normals(self, s: Array) -> Array:
        """For the constraints' rows, the members of the dual cones that these values are least within."""
        found = np.zeros(self.m)
        for block in self.constraints:
            found[block.rows] = block.normals(np.nan_to_num(s[block.rows]))
        return found

    def entered(self, values: Array, dual: bool = False) -> Array:
        """Values of the leading rows, or multipliers, moved into their cones."""
        found = values.copy()
        for block in self.blocks if values.size > self.m else self.constraints:
            found[block.rows] = block.entered(values[block.rows], dual)
        return found

    def reported_rows(self) -> dict[str, list[Indices]]:
        """The row of each entry of each reported multiplier, in cvxpy's shape, or -1 for a missing bound."""
        number = Evaluator({node: rows + 1 for node, rows in self.multipliers.items()})
        found = {}
        for name, (terms, shapes, source) in self.statement.primal.reported.items():
            if name not in self.statement.primal.names.groups:
                parts = [
                    flat(number(term)).reshape(shape, order="F")
                    for term, shape in zip(terms, shapes, strict=True)
                ]
                found[name] = [np.rint(part).astype(np.intp) - 1 for part in turned(source, parts)]
        return found


def turned(constraint: Any, parts: list[Array], back: bool = False) -> list[Array]:
    """A rotated cone's multipliers as those of the plain cone that it is read as. Others stay as they are."""
    if kind_of(constraint) != "RSOC":
        return parts
    t, u, X = parts
    factor = 1 if back else 0.5
    return [factor * (t + u), factor * (t - u), factor * np.sqrt(2) * X]


def _layout(relation: Relation, numbered: list[Indices]) -> tuple[Indices, Array | None]:
    """A row of entries for each cone, and a power cone's exponents."""

    def fibres(values: Array) -> Array:
        if relation.axis is None:
            return values.reshape(1, -1, order="F")
        return values.T if relation.axis == 0 else values.reshape(len(values), -1)

    match relation.kind:
        case "psd":
            return fibres(numbered[0]), None
        case "soc":
            return np.column_stack([numbered[0].ravel(), fibres(numbered[1])]), None
        case "pownd":
            rows = np.column_stack([fibres(numbered[0]), numbered[1].ravel()])
            return rows, fibres(evaluate(relation.args[2]))
    rows = np.column_stack([own.ravel(order="F") for own in numbered])
    if relation.kind != "pow":
        return rows, None
    power = np.broadcast_to(flat(evaluate(relation.args[3])), len(rows))
    return rows, np.column_stack([power, 1 - power])


def _under_square(atom: Atom, above: Matrix, A: Matrix) -> tuple[Array, Matrix, Indices]:
    """|A step|^2 <= above step, as the cone |(t - k, 2 A step)| <= t + k with t = above step / k."""
    if atom.data:
        eigenvalues, vectors = np.linalg.eigh(atom.hessian.toarray())
        A = sparse.csr_array((vectors * np.sqrt(np.maximum(eigenvalues, 0))).T) @ A
    count = atom.slot.size
    k = peaks(A).reshape(count, -1).max(axis=1)
    k[k == 0] = 1
    t = scaled(above, 1 / k)
    s = np.concatenate([k, -k, np.zeros(A.shape[0])])
    return s, stacked([t, t, 2 * A], A.shape[1]), positions((count, s.size // count))
