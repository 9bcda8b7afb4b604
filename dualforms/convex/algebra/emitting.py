"""Terms as cvxpy expressions, and programs as cvxpy problems."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.expressions.constants.callback_param import CallbackParam
from scipy import sparse

from dualforms._core.types import Array, Expression
from dualforms.convex.algebra.functions import function
from dualforms.convex.algebra.numbers import Evaluator, evaluate
from dualforms.convex.algebra.relations import Program, Relation
from dualforms.convex.algebra.rewriting import gathered, summed_function
from dualforms.convex.algebra.terms import LINEAR, Node, Part, Term, nodes, of, ones

# cvxpy's default. A larger denominator is passed on, so that a fraction is not approximated again.
_MAX_DENOMINATOR = 1024
# A longer sum of scalars is one inner product, which cvxpy builds and compiles much sooner.
_MOST_ADDED = 32


class Emitter:
    """Call it on a term for a cvxpy expression. `variables` holds the expression for each unknown.

    A function that cvxpy has no atom for becomes a new variable, with a cone in `epigraphs`.
    """

    def __init__(
        self, variables: Mapping[Node, Expression] | None = None, name: Callable[[Node], str] | None = None
    ) -> None:
        self.variables: dict[Node, Expression] = dict(variables or {})
        self.epigraphs: list[Any] = []
        self.constraints: dict[Relation, Any] = {}  # of the last problem
        self._name = name or (lambda node: node.data.name)
        self._done: dict[Node, Expression] = {}
        self._constants: dict[Term, Expression] = {}
        self._numbers = Evaluator()

    def __call__(self, term: Term) -> Expression:
        if term.constant and not term.live:
            if term not in self._constants:
                self._constants[term] = cp.Constant(self._numbers.matrix(term))
            return self._constants[term]
        if len(term.parts) > _MOST_ADDED and term.affine and not term.shape and not term.live:
            numbers = np.array([self._number(part) for part in term.parts])
            return numbers @ cp.hstack([self._node(part.node) for part in term.parts])
        parts = [self._part(part) for part in gathered(term).parts]
        return parts[0] if len(parts) == 1 else AddExpression(parts)

    def problem(self, program: Program) -> Any:
        """The constraints come in the program's order, but for any that became a variable's bounds."""
        relations = self._declare_bounds(program)
        objective = (cp.Maximize if program.maximise else cp.Minimize)(self(program.objective))
        self.constraints = {relation: self.constraint(relation) for relation in relations}
        return cp.Problem(objective, [*self.constraints.values(), *self.epigraphs])

    def constraint(self, relation: Relation) -> Any:
        if relation.kind in ("<=", "=="):
            varying, fixed = relation.term.split()
            if relation.kind == "<=" and all(part.number < 0 for part in varying.parts):
                return self(-varying) >= self(fixed)
            left = self(varying)
            return left <= self(-fixed) if relation.kind == "<=" else left == self(-fixed)
        args = [self(arg) for arg in relation.args]
        match relation.kind:
            case "psd":
                return args[0] >> 0
            case "soc" if args[0].shape == args[1].shape:
                return cp.SOC(flat(args[0]), shaped(args[1], (1, args[1].size)))
            case "soc":
                return cp.SOC(
                    args[0], args[1] if relation.axis is not None else flat(args[1]), relation.axis or 0
                )
            case "exp":
                return cp.ExpCone(*map(flat, args))
            case "pow":
                return cp.PowCone3D(*map(flat, args))
        return cp.PowConeND(*args, axis=relation.axis or 0)

    def _declare_bounds(self, program: Program) -> list[Relation]:
        """Bounds on an entropy's argument become attributes, and the other relations are returned.

        cvxpy then clips the solver's -1e-12, at which it would report an objective of minus infinity.
        """
        delicate = {
            unknown
            for node in nodes([program.objective])
            if node.op in ("rel_entr", "power", "geo_mean")
            for k in function(node).needs_nonnegative
            for unknown in node.args[k].unknowns - self.variables.keys()
        }
        bounds: dict[Node, list[Any]] = {}
        others = []
        for relation in program.relations:
            varying, fixed = relation.term.split()
            side = 1 if varying.node in delicate else 0
            node = (varying if side else -varying).node
            if (
                relation.kind != "<="
                or node not in delicate
                or fixed.live
                or node is None
                or node.data.symmetric
            ):
                others.append(relation)
                continue
            ends = bounds.setdefault(node, [np.full(node.shape, -np.inf), np.full(node.shape, np.inf)])
            end = np.minimum(ends[1], evaluate(-fixed)) if side else np.maximum(ends[0], evaluate(fixed))
            if (ends[0] > end).any() if side else (end > ends[1]).any():
                others.append(
                    relation
                )  # cvxpy refuses bounds that cross, where the problem is just infeasible
            else:
                ends[side] = end
        for node, ends in bounds.items():
            self.variables[node] = cp.Variable(node.shape, name=self._name(node), bounds=ends)
        return others

    def _number(self, part: Part) -> float:
        """The coefficient, but for any parameters."""
        fixed = tuple((factor, power) for factor, power in part.factors if not factor.live)
        return float(self._numbers(ones().scaled(part.number, fixed))) if fixed else part.number

    def _part(self, part: Part) -> Expression:
        number = self._number(part)
        result = self._node(part.node)
        for factor, power in part.factors:
            for _ in range(abs(power) if factor.live else 0):
                result = self._node(factor) * result if power > 0 else result / self._node(factor)
        return result if number == 1 else -result if number == -1 else number * result

    def _node(self, node: Node) -> Expression:
        if node not in self._done:
            self._done[node] = self._built(node)
        return self._done[node]

    def _built(self, node: Node) -> Expression:
        if node.op == "unknown":
            if node not in self.variables:
                symmetric = node.data.symmetric
                self.variables[node] = cp.Variable(node.shape, name=self._name(node), symmetric=symmetric)
            return shaped(self.variables[node], node.shape)
        if not node.unknowns and not node.live:
            return self(of(node))
        if node.op == "data":
            return shaped(node.data.parameter, node.shape)
        inside = summed_function(node)
        if inside is not None and inside.op in ("square", "abs"):
            return (cp.sum_squares if inside.op == "square" else cp.norm1)(self(inside.args[0]))
        if node.op == "inner" and node.args[0] == ones(node.args[0].shape):
            return cp.sum(self(node.args[1]))
        if node.op == "rel_entr" and node.args[1] == ones(node.shape):
            return -cp.entr(self(node.args[0]))
        if node.op == "matmul" and (left := node.args[0].node) and left.op == "diag" and left.unknowns:
            return cp.multiply(shaped(self(left.args[0]), (left.shape[0], 1)), self(node.args[1]))
        if node.op == "quad_over":
            return cp.quad_over_lin(_root(node.args[1]) @ self(node.args[0]), self(node.args[2]))
        args = [self(arg) for arg in node.args]
        if node.op in ("square_over", "exp_over"):
            return self._epigraph(node, *map(flat, args))
        return _linear(node, *args) if node.op in LINEAR else atom(node, args)

    def _epigraph(self, node: Node, u: Expression, t: Expression) -> Expression:
        above = cp.Variable(node.size, name=f"epigraph {len(self.epigraphs) + 1}")
        if node.op == "exp_over":
            self.epigraphs.append(cp.ExpCone(u, t, above))
        else:
            self.epigraphs.append(cp.SOC(t + above, cp.vstack([2 * u, t - above])))
        return shaped(above, node.shape)


def shaped(expression: Expression, shape: tuple[int, ...]) -> Expression:
    return expression if expression.shape == shape else cp.reshape(expression, shape, order="F")


def flat(expression: Expression) -> Expression:
    return shaped(expression, (expression.size,))


def _root(P: Term) -> Expression:
    """R with R'R = P. It follows P's parameters."""

    def value() -> Array:
        eigenvalues, vectors = np.linalg.eigh(evaluate(P))
        return np.asarray(vectors * np.sqrt(np.maximum(eigenvalues, 0))).T

    return CallbackParam(value, P.shape) if P.live else cp.Constant(value())


def _linear(node: Node, first: Expression, second: Expression = None) -> Expression:
    match node.op:
        case "group":
            return first
        case "inner":
            return first @ second if first.ndim == 1 else cp.sum(cp.multiply(first, second))
        case "matmul":
            return first @ second
        case "outer":
            return cp.outer(first, second)
        case "transpose":
            return first.T
        case "diag" | "diagonal":
            return cp.diag(first)
        case "cumsum":
            return cp.cumsum(first, node.data)
        case "take":
            places = node.data.array.ravel(order="F")
            return shaped(flat(first)[places if node.shape else int(places[0])], node.shape)
        case "put":
            places = node.data.array.ravel(order="F")
            entries = (np.ones(len(places)), (places, np.arange(len(places))))
            return shaped(sparse.csc_array(entries, (node.size, len(places))) @ flat(first), node.shape)
    return cp.multiply(first, second)


def atom(node: Node, args: list[Expression]) -> Expression:
    """A function node's cvxpy atom, on these arguments."""
    if node.op == "foreign":
        original = node.data.atom
        return shaped(original.copy(list(map(_like, args, original.args))), node.shape)
    axis, p = node.data
    z = args[0]
    match node.op:
        case "power":
            return cp.power(z, p, **_exactly(p))
        case "norm":
            return cp.pnorm(flat(z) if axis is None else z, p, axis, **_exactly(p))
        case "geo_mean":
            return cp.geo_mean(z, list(p), **_exactly(*p))
        case "sum_largest":
            return cp.sum_largest(z, p, axis)
        case "max" | "log_sum_exp":
            return getattr(cp, node.op)(z, axis)
        case "quad":
            return cp.quad_form(z, cp.psd_wrap(args[1]))
    return getattr(cp, {"squares_over": "quad_over_lin", "nuclear": "normNuc"}.get(node.op, node.op))(*args)


def _like(argument: Expression, original: Expression) -> Expression:
    """In the original's shape, and known to be symmetric if that was."""
    argument = shaped(argument, original.shape)
    lost = (
        original.ndim == 2 and original.size > 1 and original.is_hermitian() and not argument.is_hermitian()
    )
    return cp.symmetric_wrap(argument) if lost else argument


def _exactly(*powers: float | Fraction) -> dict[str, Any]:
    """Fractions go to second-order cones and floats to power cones, as in the problem that they came from."""
    if not all(isinstance(p, int | Fraction) for p in powers):
        return {"approx": False}
    sizes = [abs(Fraction(p).numerator) + Fraction(p).denominator for p in powers]
    return {"max_denom": max(_MAX_DENOMINATOR, *sizes)}
