"""An LP or a QP in fractions, read from cvxpy's expressions with no rounding.

The dual's reader folds numbers in floating point, so a proof cannot rest on it. Here cvxpy says only which
entry goes where, and all arithmetic on the data is exact.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from flint import fmpq
from scipy import sparse

from dualforms.convex.algebra.functions import kind_of
from dualforms.convex.rational.program import CONSTANT, Form, Program, Square, combined
from dualforms.convex.reading.names import Names, unique
from dualforms.convex.reading.refusals import complex_error, quoted, require_dualisable
from dualforms.errors import InputError

# cvxpy restates these by linear constraints, and computes nothing from the data as it does so.
_PIECEWISE = (
    "abs",
    "maximum",
    "minimum",
    "max",
    "min",
    "norm1",
    "norm_inf",
    "sum_largest",
    "cummax",
    "dotsort",
)
_PRODUCTS = ("MulExpression", "multiply", "kron", "conv", "convolve")
_ORIENTED = {"Inequality": 1, "Equality": 1, "NonPos": 1, "Zero": 1, "NonNeg": -1}
_ONE = fmpq(1)


class Reader:
    """`program` is the problem as a minimisation. `number` says which fraction a float stands for.

    An expression is read as a list of forms, down its columns. An entry that is infinite stays a float.
    """

    def __init__(
        self, names: Names, problem: Any, number: Callable[[float], fmpq], parameters: Mapping[int, Any]
    ) -> None:
        require_dualisable(problem, names.constraints, names.variables)
        self.program = Program(isinstance(problem.objective, cp.Maximize))
        self._number = number
        self._parameters = parameters
        self._titles = {id(variable): name for name, variable in names.variables.items()}
        self._done: dict[int, tuple[Any, list[Form]]] = {}  # holds each expression, so that its id() stays
        self._taken = set(names.constraints)
        (objective,) = self(problem.objective.expr)
        for name, constraint in names.constraints.items():
            self._constrain(constraint, name)
        for name, variable in names.variables.items():
            self.program.variables[name] = (variable.shape, self(variable))
        self.program.set_objective(objective)

    def __call__(self, expression: Any) -> list[Form]:
        if id(expression) not in self._done:
            self._done[id(expression)] = (expression, self._read(expression) if expression.size else [])
        return self._done[id(expression)][1]

    def _read(self, e: Any) -> list[Form]:
        kind = kind_of(e)
        if not e.args and e.is_complex():
            raise complex_error(e)
        if isinstance(e, cp.Variable):
            return self._variable(e)
        if kind in ("indicator", "PartialProblem"):
            raise _refusal(f"{quoted(e)} holds a problem of its own")
        if not e.args:
            return self._constant(self._parameters[e.id] if isinstance(e, cp.Parameter) else e.value)
        if kind == "AddExpression":
            terms = [self._spread(arg, e.shape) for arg in e.args]
            return [combined((_ONE, form) for form in entry) for entry in zip(*terms, strict=True)]
        if kind in ("multiply", "DivExpression"):
            return self._entrywise(e)
        if kind.endswith("_wrap"):
            return self(e.args[0])
        if isinstance(e, AffAtom):
            return self._product(e) if kind in _PRODUCTS else self._rearranged(e)
        if kind in _PIECEWISE and e.variables():
            return self._piecewise(e)
        if (found := self._quadratic(e)) is not None:
            return found
        if not e.variables():
            self.program.assumed.add(
                f"The constant {quoted(e)} is taken as the float that cvxpy computes for it."
            )
            return self._constant(self._float_value(e))
        raise _refusal(f"{quoted(e)} is neither piecewise linear nor a square")

    def _float_value(self, e: Any) -> Any:
        """With the parameters as they were given."""
        if isinstance(e, cp.Parameter):
            return self._parameters[e.id]
        return e.numeric([self._float_value(arg) for arg in e.args]) if e.args else e.value

    def _constant(self, value: Any) -> list[Form]:
        values = np.ravel(value.toarray() if sparse.issparse(value) else value, order="F").astype(float)
        if np.isnan(values).any():
            raise InputError("A constant holds NaN. Replace it with a number.")
        return [{CONSTANT: self._number(v) if np.isfinite(v) else v} if v else {} for v in values.tolist()]

    def _spread(self, e: Any, shape: tuple[int, ...]) -> list[Form]:
        forms = self(e)
        places = np.arange(e.size).reshape(e.shape, order="F")
        return (
            forms
            if len(forms) == np.prod(shape)
            else [forms[k] for k in np.broadcast_to(places, shape).ravel("F")]
        )

    def _entrywise(self, e: Any) -> list[Form]:
        left, right = (self._spread(arg, e.shape) for arg in e.args)
        if kind_of(e) == "DivExpression":
            return [combined([(1 / _divisor(b, e), a)]) for a, b in zip(left, right, strict=True)]
        pairs = zip(right, left, strict=True) if e.args[1].is_constant() else zip(left, right, strict=True)
        return [combined([(factor.get(CONSTANT, 0), form)]) for factor, form in pairs]

    def _rearranged(self, e: Any) -> list[Form]:
        """An atom that picks, repeats or adds up entries."""
        stand_ins = [cp.Variable(arg.shape) for arg in e.args]
        terms: list[list[tuple[Any, Form]]] = [[] for _ in range(e.size)]
        for arg, matrix in zip(e.args, _matrices(e.copy(stand_ins), stand_ins), strict=True):
            forms = self(arg)
            for source, target, count in matrix:
                terms[target].append((self._number(count), forms[source]))
        return list(map(combined, terms))

    def _product(self, e: Any) -> list[Form]:
        """The constant's entries are replaced by their numbers, so that the matrix says where each goes."""
        side = 0 if e.args[0].is_constant() else 1
        constant = e.args[side]
        factors, numbered = self._numbered(constant)
        x = cp.Variable(e.args[1 - side].shape)
        forms = self(e.args[1 - side])
        terms: list[list[tuple[Any, Form]]] = [[] for _ in range(e.size)]
        for source, target, place in _matrices(e.copy([x, numbered] if side else [numbered, x]), [x])[0]:
            terms[target].append((factors[int(place) - 1], forms[source]))
        return list(map(combined, terms))

    def _numbered(self, constant: Any) -> tuple[list[Any], Any]:
        """The entries that are not zero, and a constant with their numbers from 1 in their places."""
        if isinstance(constant, cp.Constant) and sparse.issparse(constant.value) and constant.is_real():
            A = sparse.coo_array(constant.value)
            A.sum_duplicates()
            places = sparse.coo_array((np.arange(1.0, A.nnz + 1), A.coords), A.shape)
            return [form.get(CONSTANT, 0) for form in self._constant(A.data)], cp.Constant(places)
        forms = self(constant)
        filled = np.array(list(map(bool, forms)))
        numbered = (np.cumsum(filled) * filled).reshape(constant.shape, order="F")
        return [form[CONSTANT] for form in forms if form], cp.Constant(numbered.astype(float))

    def _piecewise(self, e: Any) -> list[Form]:
        args = [cp.Variable(arg.shape) if arg.variables() else arg for arg in e.args]
        self._done |= {id(own): (own, self(arg)) for own, arg in zip(args, e.args, strict=True)}
        replacement, constraints = CANON_METHODS[type(e)](e.copy(args), args)
        for constraint in constraints:
            self._constrain(constraint)
        return self(replacement)

    def _quadratic(self, e: Any) -> list[Form] | None:
        z = e.args[0]
        match kind_of(e):
            case "huber" if len(e.args) == 1 and z.variables():
                excess = cp.Variable(z.shape)
                return self(cp.square(z - excess) + 2 * (e.M * cp.abs(excess)))
            case "QuadForm" if z.variables():
                P = [form.get(CONSTANT, fmpq(0)) for form in self(e.args[1])]
                trusted = kind_of(e.args[1]) in ("psd_wrap", "nsd_wrap")
                return [self.program.add_square(Square(self(z), P, trusted))]
            case "quad_over_lin" if e.args[1].is_constant():
                total = cp.sum(cp.square(z), axis=getattr(e, "axis", None))
                return self(total / cp.reshape(e.args[1], (), order="F"))
            case "Power" if e.p_used == 1:
                return self(z)
            case "Power" if e.p_used == 2 and kind_of(z) == "Pnorm" and z.p == 2:
                return self(cp.sum(cp.square(z.args[0]), axis=z.axis))
            case "Power" if e.p_used == 2 and z.variables():
                return [self.program.add_square(Square([form], [_ONE], False)) for form in self(z)]
        return None

    def _variable(self, variable: Any) -> list[Form]:
        attributes = variable.attributes
        name = self._titles.get(id(variable))
        if attributes["PSD"] or attributes["NSD"]:
            raise _refusal(f"the variable {name!r} is declared semidefinite")
        places = np.arange(variable.size).reshape(variable.shape, order="F")
        free = np.ones(variable.shape, bool)
        if attributes["symmetric"]:
            places = np.minimum(places, places.swapaxes(-1, -2))
        if attributes["diag"]:
            free = np.eye(variable.shape[0], dtype=bool)
        if attributes["sparsity"]:
            free = np.isin(places, places[variable.sparse_idx])
        columns = {place: self.program.add_column() for place in np.unique(places[free]).tolist()}
        forms: list[Form] = [{columns[k]: _ONE} if k in columns else {} for k in places.ravel("F").tolist()]
        lower, upper = attributes["bounds"] or (None, None)
        for title, sign, end in [
            (">= 0", -1, 0 if attributes["nonneg"] or attributes["pos"] else None),
            ("<= 0", 1, 0 if attributes["nonpos"] or attributes["neg"] else None),
            (">= lower", -1, lower),
            ("<= upper", 1, upper),
        ]:
            if end is not None:
                ends = self._spread(cp.Expression.cast_to_const(end), variable.shape)
                rows = [
                    combined([(sign, x), (-sign, b)]) if x else {} for x, b in zip(forms, ends, strict=True)
                ]
                self.program.add_rows(
                    name and unique(f"{name} {title}", self._taken), variable.shape, rows, False
                )
        return forms

    def _constrain(self, constraint: Any, name: str | None = None) -> None:
        kind = kind_of(constraint)
        if kind not in _ORIENTED:
            raise _refusal(f"{quoted(constraint)} is a cone")
        rows = [combined([(_ORIENTED[kind], form)]) for form in self(constraint.expr)]
        if any(map(self.program.has_squares, rows)):
            raise _refusal(f"{name or 'a piecewise linear term'} holds a square")
        self.program.add_rows(name, constraint.shape, rows, kind in ("Equality", "Zero"))


def _matrices(linear: Any, variables: list[Any]) -> list[Iterable[tuple[int, int, float]]]:
    """For each variable: which of its entries goes into which of the expression's, and with what weight."""
    for variable in variables:
        variable.value = np.zeros(variable.shape)
    gradients = linear.grad
    found = []
    for variable in variables:
        given = gradients[variable]
        A = sparse.coo_array(given if sparse.issparse(given) else np.reshape(given, (variable.size, -1)))
        A.eliminate_zeros()
        found.append(list(zip(A.row.tolist(), A.col.tolist(), A.data.tolist(), strict=True)))
    return list(found)


def _divisor(form: Form, quotient: Any) -> Any:
    if not form:
        raise InputError(f"{quoted(quotient)} divides by zero. Restate it.")
    return form[CONSTANT]


def _refusal(cause: str) -> InputError:
    return InputError(
        f"Proofs and fractions are for LPs and QPs, and {cause}. `kkt` gives a bracket in floats."
    )
