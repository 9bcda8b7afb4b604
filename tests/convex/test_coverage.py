"""Every atom, cone and attribute, and random compositions of them, give the primal's optimum."""

import inspect

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import dualforms as dfm
from tests.convex.atoms import AFFINE, IMPLICIT, NONLINEAR, A, B, Space, b, c
from tests.support import ROOT, data_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
USES = NONLINEAR | AFFINE
# These are not convex by cvxpy's rules, whatever their argument, and the docs list them.
REFUSED = {
    **dict.fromkeys(["ceil", "floor", "sign", "length", "cumprod", "prod", "one_minus_pos"], lambda s: [s.x]),
    **dict.fromkeys(["condition_number", "eye_minus_inv", "pf_eigenvalue"], lambda s: [s.S]),
    "diff_pos": lambda s: [s.x, s.M[0]],
    "dist_ratio": lambda s: [s.x, c, -c],
    "gen_lambda_max": lambda s: [s.M, s.S],
    "gmatmul": lambda s: [B, cp.Variable(3, pos=True)],
    "resolvent": lambda s: [s.M, 2],
}


def optimum(problem):
    problem.solve("CLARABEL")
    assert problem.status.startswith("optimal")
    return problem.solution.opt_val


def assert_same_optimum(problem):
    dual = dfm.dual(problem)
    assert str(dual)
    assert dual.cvxpy.is_dcp()
    assert dual.cvxpy.solve("CLARABEL") == pytest.approx(optimum(problem), rel=2e-5, abs=2e-5)
    return dual


@pytest.mark.parametrize("constrained", [False, True], ids=["objective", "constraint"])
@pytest.mark.parametrize("name", USES)
def test_each_atom(name, constrained):
    space = Space()
    assert_same_optimum(space.problem(USES[name](space), constrained))


@pytest.mark.parametrize("name", IMPLICIT)
def test_atoms_with_hidden_constraints(name):
    space = Space()
    assert_same_optimum(space.problem(IMPLICIT[name](space), constrained=False))


def test_a_partial_minimisation():
    x = cp.Variable(3)
    y = cp.Variable(3)
    inner = cp.Problem(cp.Minimize(cp.norm1(y - x)), [cp.sum(y) == 1])
    nearest = cp.transforms.partial_optimize.partial_optimize(inner, [y])
    assert dfm.dual(cp.Problem(cp.Minimize(nearest + cp.norm(x - 1)))).solve().value == pytest.approx(
        2 / 3**0.5
    )


@pytest.mark.parametrize("name", REFUSED)
def test_atoms_that_are_never_convex_are_refused_and_listed(name):
    term = getattr(cp, name)(*REFUSED[name](Space()))
    with pytest.raises(dfm.InputError, match="neither convex nor concave"):
        dfm.dual(cp.Problem(cp.Minimize(cp.sum(term))))
    assert f"`{name}`" in (ROOT / "docs" / "duals.md").read_text(encoding="utf-8")


def test_no_exported_atom_is_left_untried():
    exported = {
        name
        for name, value in vars(cp).items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and value.__module__.startswith("cvxpy.atoms")
    }
    classes = {name for name in exported if name[0].isupper()}  # each is made by a function
    wraps = {name for name in exported if name.endswith("_wrap")}  # these only assert a property
    tried = {name.split()[0] for name in (*USES, *IMPLICIT, *REFUSED)}
    assert exported - classes - wraps - tried == {"real", "imag"}  # cvxpy solves these only when complex


CONES = {
    "SOC": lambda x, M: cp.SOC(x[0] + 1, A @ x - b),
    "SOC by columns": lambda x, M: cp.SOC(x, M - 1),
    "SOC by rows": lambda x, M: cp.SOC(x[:2], M[:2] - 1, axis=1),
    "SOC of single entries": lambda x, M: cp.SOC(x, M[:1] - 3),
    "PSD": lambda x, M: M + cp.diag(x) >> 2 * np.eye(3),
    "PSD batched": lambda x, M: cp.PSD(cp.stack([M - 3 * np.eye(3), cp.diag(x) - 1])),
    "ExpCone": lambda x, M: cp.ExpCone(x, M[0], M[1]),
    "PowCone3D": lambda x, M: cp.PowCone3D(x, M[0], M[1] + 3, [0.2, 0.5, 0.7]),
    "PowConeND": lambda x, M: cp.PowConeND(M, x + 3, np.array([[0.2, 0.3, 0.5]] * 3), axis=1),
    "PowConeND single": lambda x, M: cp.PowConeND(x, M[0, 0] + 3, np.array([0.2, 0.3, 0.5])),
    "NonNeg": lambda x, M: cp.NonNeg(M - 1),
    "NonPos": lambda x, M: cp.NonPos(x + M[0]),
    "Zero": lambda x, M: cp.Zero(M @ c - x),
    "broadcast": lambda x, M: x[None, :] - 1 >= M,
    "missing bounds": lambda x, M: np.where(B > 0, -2, np.inf) >= -M,
}
if hasattr(cp, "RSOC"):  # since cvxpy 1.10
    CONES["RSOC"] = lambda x, M: cp.RSOC(x[0], x[1], M[0] - 3)
    CONES["RSOC by columns"] = lambda x, M: cp.RSOC(x, M[2], M[:2] - 3)
    CONES["RSOC by rows"] = lambda x, M: cp.RSOC(x[:2], M[2, :2], M[:2] - 3, axis=1)


def near(*variables):
    return cp.Minimize(sum(cp.sum_squares(v - np.resize(B, v.shape)) for v in variables))


@pytest.mark.parametrize("name", CONES)
def test_each_cone_has_cvxpys_multipliers(name):
    x = cp.Variable(3)
    M = cp.Variable((3, 3))
    cone = CONES[name](x, M)
    problem = cp.Problem(near(x, M), [cone])
    result = assert_same_optimum(problem).solve()
    ours = result.multipliers[cone]
    for own, theirs in zip(ours if isinstance(ours, list) else [ours], cone.dual_variables, strict=True):
        assert own.shape == theirs.shape
        assert own == pytest.approx(np.reshape(theirs.value, own.shape), abs=2e-3)
    assert result.primal[M] == pytest.approx(M.value, abs=1e-3)
    assert dfm.derive(problem).latex()


def test_the_cones_that_approximate_relative_entropy():
    x = cp.Variable(3)
    t = cp.Variable(3)
    S = cp.Variable((2, 2), symmetric=True)
    T = cp.Variable((2, 2), symmetric=True)
    cones = [cp.RelEntrConeQuad(x, c, t, 2, 2), cp.OpRelEntrConeQuad(S, cp.Constant(np.eye(2)), T, 2, 2)]
    distance = near(x, S).expr
    approximate = dfm.dual(cp.Problem(cp.Minimize(cp.sum(t) + cp.trace(T) + distance), cones))
    exact = cp.Problem(cp.Minimize(cp.sum(cp.rel_entr(x, c)) - cp.von_neumann_entr(S) + distance))
    assert approximate.solve().value == pytest.approx(optimum(exact), rel=1e-3)


ATTRIBUTES = [
    *({name: True} for name in ("nonneg", "nonpos", "pos", "neg", "symmetric", "PSD", "NSD", "diag")),
    {"bounds": [0.1, None]},
    {"bounds": [np.where(B > 0, -np.inf, 0), 0.5]},
    {"bounds": [cp.Parameter(value=-0.1), cp.Parameter((3, 3), value=abs(B) / 2)]},
    {"sparsity": ([0, 1, 2], [1, 1, 0])},
    {"sparsity": ([0, 1, 2], [1, 1, 0]), "nonneg": True},
    {"symmetric": True, "shape": (2, 3, 3)},
    {"PSD": True, "shape": (2, 3, 3)},
    {"PSD": True, "shape": (1, 1)},
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("attributes", ATTRIBUTES, ids=lambda attributes: " ".join(attributes))
def test_each_attribute(attributes):
    M = cp.Variable(**{"shape": (3, 3)} | attributes)
    problem = cp.Problem(near(M))
    point = assert_same_optimum(problem).solve().primal[M]
    assert point == pytest.approx(M.value.toarray() if sparse.issparse(M.value) else M.value, abs=1e-3)
    assert dfm.compare(problem, "CLARABEL")[0].residual < 1e-6


def affine(rng, x):
    maps = [
        lambda: x,
        lambda: rng.normal(size=(3, 3)) @ x + rng.normal(size=3),
        lambda: cp.multiply(rng.choice([-1, 1, 2], 3), x[::-1]) - 1,
        lambda: x[[0, 0, 1]] + x[2],
        lambda: cp.hstack([x[0], 1, x[1] - x[2]]),
    ]
    return maps[rng.integers(len(maps))]()


def convex(rng, variables, depth):
    """A convex vector of length 3."""
    z = affine(rng, variables[rng.integers(len(variables))])
    if not depth:
        leaves = [cp.abs, cp.square, cp.pos, cp.huber, cp.logistic, lambda z: z, lambda z: -cp.log(z + 9)]
        leaves += [lambda z: cp.norm(z) + z, lambda z: -cp.entr(z + 9) / 9, lambda z: cp.sum_squares(z) + z]
        return leaves[rng.integers(len(leaves))](z)
    f = convex(rng, variables, depth - 1)
    rules = [
        lambda: f + convex(rng, variables, depth - 1),
        lambda: cp.maximum(f, z),
        lambda: cp.square(cp.pos(f)) / 4,
        lambda: cp.pos(f - 1),
        lambda: cp.multiply(rng.choice([0, 1, 2], 3), f),
        lambda: rng.uniform(size=(3, 3)) @ f,
        lambda: cp.log_sum_exp(f) + z,
        lambda: cp.max(f) + z,
        lambda: cp.norm(cp.pos(f)) + z,
        lambda: cp.huber(cp.pos(f)),
        lambda: cp.hstack([f[i] * (i + 1) for i in range(3)]),
        lambda: -cp.minimum(-f, 1, z),
    ]
    return rules[rng.integers(len(rules))]()


def composed(seed):
    """A problem in which zero is strictly feasible. Sometimes a constraint is written as a loop."""
    rng = np.random.default_rng(seed)
    variables = [cp.Variable(3, nonneg=rng.random() < 0.3) for _ in range(rng.integers(1, 3))]
    for variable in variables:
        variable.value = np.zeros(3)
    constraints = []
    for _ in range(rng.integers(3)):
        g = convex(rng, variables, rng.integers(3))
        level = g.value + rng.uniform(0.2, 1, 3)
        constraints += [g[i] <= level[i] for i in range(3)] if rng.random() < 0.3 else [g <= level]
    size = [cp.sum_squares, lambda v: cp.norm(v) ** 2, lambda v: cp.sum_squares(v - 1)][rng.integers(3)]
    objective = cp.sum(convex(rng, variables, rng.integers(3))) + sum(map(size, variables))
    return cp.Problem(cp.Minimize(objective) if seed % 2 else cp.Maximize(-objective), constraints)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_random_compositions_have_the_optimum_and_weak_duality(seed):
    problem = composed(seed)
    dual = assert_same_optimum(problem).cvxpy
    sign = 1 if isinstance(problem.objective, cp.Minimize) else -1
    rng = np.random.default_rng(seed)
    values = []
    for side in (problem, dual):  # a random feasible point of each: its optimum when pulled aside
        pull = sum(cp.sum_squares(v - rng.normal(size=v.shape)) for v in side.variables())
        own = side.objective if isinstance(side.objective, cp.Minimize) else -side.objective
        cp.Problem(own + cp.Minimize(pull), side.constraints).solve("CLARABEL")
        values.append(side.objective.value)
    assert sign * (values[0] - values[1]) >= -1e-5


PROGRAMS = [
    *(f"netlib_{name}" for name in ("adlittle", "afiro", "capri", "israel", "kb2", "recipe", "sc50a")),
    *(
        f"mm_{name}"
        for name in ("dual1", "hs118", "hs21", "hs52", "lotschd", "primal1", "qafiro", "qpcblend")
    ),
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_published_programs_reach_their_optima_through_the_dual(name):
    data = np.load(data_file(f"programs/{name}.npz"))
    rows = sparse.csr_array(data["A"])
    x = cp.Variable(rows.shape[1])
    objective = data["q"] @ x + float(data["r"])
    if data["P"].any():
        objective += cp.quad_form(x, cp.psd_wrap(data["P"])) / 2
    result = dfm.dual(
        cp.Problem(cp.Minimize(objective), [rows @ x >= data["l"], rows @ x <= data["u"]])
    ).solve()
    digits = 1e-9 if name.startswith("netlib") else 1e-7
    assert result.value == pytest.approx(float(data["optimum"]), rel=digits, abs=digits)
    assert result.gap < 1e-6
    assert result.primal_residual < 1e-6
