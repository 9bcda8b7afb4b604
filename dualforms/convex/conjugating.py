"""The conjugate of a cvxpy expression, as the dual of minimising it less a linear term."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from dualforms._core.types import Expression
from dualforms.convex.algebra.emitting import Emitter
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.terms import Leaf, unknown
from dualforms.convex.reading.primal import Primal
from dualforms.convex.sweep import Lagrangian
from dualforms.convex.tidying import Tidier


def conjugate(f: Expression, z: Any, slope: Expression) -> tuple[Expression, list[Any]]:
    """The largest <slope, z> - f over the variable z, for an affine `slope`.

    It is the least value of the expression that is returned, over any new variables, under the constraints.
    """
    primal = Primal(cp.Problem(cp.Minimize(f + 0 * cp.sum(z))), literal=True)
    lagrangian = Lagrangian(primal)
    variable = primal.reader.variables[z.id].unknown
    given = unknown(variable.shape, Leaf(role="given"))
    others = (relation for relation in lagrangian.dual.relations if relation.variable != variable)
    row = Relation("==", (lagrangian.rows[variable] - given,), variable=variable)
    program = Program(True, lagrangian.dual.objective, (row, *others))
    tidy = Tidier(program, kept=given.unknowns).tidy().program
    emitter = Emitter(
        dict.fromkeys(given.unknowns, slope), name=lambda node: f"eta{tidy.unknowns.index(node)}"
    )
    problem = emitter.problem(Program(False, -tidy.objective, tidy.relations))
    return problem.objective.expr, problem.constraints
