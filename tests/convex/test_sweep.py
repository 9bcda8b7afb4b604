"""The untidied dual: its value, and the shares into which it splits the gap."""

import cvxpy as cp
import numpy as np
import pytest

from dualforms.convex.algebra.emitting import Emitter
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.terms import of
from dualforms.convex.reading.primal import Primal
from dualforms.convex.sweep import Lagrangian
from tests.convex.atoms import NONLINEAR, A, Space, b

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", ["huber", "entr", "quad_form singular", "max by rows", "log_det", "pnorm 3"])
def test_the_table_agrees_with_cvxpys_cones(name):
    space = Space()
    problem = space.problem(NONLINEAR[name](space), constrained=False)
    by_table = Lagrangian(Primal(problem))
    by_cones = Lagrangian(Primal(problem), table={})
    assert by_cones.through_cones
    assert not by_table.through_cones
    values = [Emitter().problem(lagrangian.dual).solve("CLARABEL") for lagrangian in (by_table, by_cones)]
    assert values[0] == pytest.approx(values[1], rel=1e-6)


def test_the_gap_is_the_sum_of_shares_that_are_not_negative():
    x = cp.Variable(3, nonneg=True)
    objective = cp.sum_squares(A @ x - b) + cp.sum(cp.exp(cp.abs(x - 1))) - cp.sum(cp.sqrt(x))
    primal = Primal(cp.Problem(cp.Minimize(objective), [cp.norm(x) <= 2, cp.sum(x) == 2]), literal=True)
    lagrangian = Lagrangian(primal)
    emitter = Emitter()
    dual = emitter.problem(lagrangian.dual).solve("CLARABEL")
    point = {node: variable.value for node, variable in emitter.variables.items()}
    value = Evaluator(point | {variable.unknown: [0.2, 0.7, 1.1] for variable in primal.variables.values()})

    shares = [-np.vdot(value(c.multipliers[0]), value(c.relation.term)) for c in primal.constraints]
    for node, weight, conjugate in lagrangian.atoms:
        pairs = [(u, z) for u, z in zip(conjugate.slopes, node.args, strict=True) if u is not None]
        linear = sum(np.vdot(value(u), value(z)) for u, z in pairs)
        shares.append(np.vdot(value(weight), value(of(node))) + value(conjugate.value) - linear)
    assert min(shares) > -1e-7
    assert sum(shares) == pytest.approx(value(primal.objective) - dual, abs=1e-6)
    assert sum(shares) > 0.1
