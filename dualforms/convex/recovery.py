"""The primal point. Each variable is minus the multiplier of its stationarity row in the untidied dual."""

from __future__ import annotations

from typing import Any

import numpy as np

from dualforms._core.types import Array
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.emitting import Emitter
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.relations import Program, Relation, equal
from dualforms.convex.algebra.terms import Leaf, Node, add, unknown
from dualforms.convex.dualising import Dualisation
from dualforms.convex.gram import Gram, feature_product
from dualforms.convex.tidying import Tidier


class Twin:
    """The untidied dual. `program` is None if it needs features that another Gram matrix has replaced.

    On another Gram matrix, a row u + X'v = 0 is split into v = p and u + X'p = 0, and u is solved for.
    The multiplier of v = p is then X w, the fitted values, which need no features.
    """

    def __init__(self, work: Dualisation) -> None:
        self._work = work
        self._weights: dict[Node, Node] = {}  # each p, and the variable w that it stands for
        self._emitter = Emitter()
        self.program: Program | None = work.lagrangian.dual
        if work.original is not work and work.original.gram is not None:
            program = self._without_features(work.lagrangian.dual, work.original.gram)
            self.program = None if work.needs_features(program.terms) else work.swapped(program)

    def _without_features(self, program: Program, gram: Gram) -> Program:
        relations = []
        for row in program.relations:
            featured = add((p for p in row.term.summands() if gram.occurs_in([p])), row.term.shape)
            use = feature_product(featured)
            if row.variable is None or use is None or use.v is None:
                relations.append(row)
                continue
            p = unknown(use.v.shape, Leaf(role="=="))
            product = linear.matmul(linear.transpose(use.X), p)
            upright = linear.matmul(linear.transpose(use.X), use.v) == featured
            shortened = row.term - featured + (product if upright else linear.transpose(product))
            relations.append(Relation("==", (shortened,), variable=row.variable))
            relations.append(Relation("==", equal(use.v, p).args, variable=p.parts[0].node))
            self._weights[p.parts[0].node] = row.variable
        tidier = Tidier(Program(True, program.objective, tuple(relations)))
        tidier.solve_for_slopes(lambda row: gram.occurs_in(row.args))
        return tidier.program

    def problem(self) -> Any:
        assert self.program is not None
        self._emitter = Emitter()
        return self._emitter.problem(self.program)

    def point(self) -> dict[Node, Array]:
        """After a solve: each primal unknown that has a row, and zero for those that matter nowhere."""
        rows = self._work.lagrangian.rows
        point = {node: np.zeros(node.shape) for node, row in rows.items() if not row}
        for relation, constraint in self._emitter.constraints.items():
            node = relation.variable
            if node is not None and relation.term.shape == node.shape:
                value = np.zeros(node.shape) if constraint.dual_value is None else constraint.dual_value
                x = -np.reshape(value, node.shape, order="F")
                point[node] = (x + x.T) / 2 if node.data.symmetric else x
        return point

    def coefficients(self, point: dict[Node, Array]) -> dict[Node, Array]:
        """c with w = X'c, for each w that the Gram matrix hides. It is a multiple of p, fitted to X w."""
        found = {}
        for p, w in self._weights.items():
            assert self._work.gram is not None
            L = evaluate(self._work.gram.X)
            direction = np.asarray(self._emitter.variables[p].value)
            if self._work.kept_directions is not None:  # new points must pass through the projection too
                direction = self._work.kept_directions @ (self._work.kept_directions.T @ direction)
            fitted = L @ (L.T @ direction)
            size = np.vdot(fitted, fitted)
            found[w] = direction * (np.vdot(point[p], fitted) / size if size else 0.0)
        return found
