"""Any term as a formula. The nonlinear functions and the Gram matrix are written here."""

from __future__ import annotations

import math

from dualforms.convex.algebra.calls import number_of
from dualforms.convex.algebra.functions import ALONG, ENTRYWISE, FUNCTIONS
from dualforms.convex.algebra.terms import Node, Term, common, raised
from dualforms.convex.writing.operators import OperatorWriter
from dualforms.convex.writing.styles import as_fraction
from dualforms.convex.writing.sums import ATOM, HADAMARD, POWER, PRODUCT, Formula

_NAMES = {"maximum": "max", "log_det": "log det"}


class Writer(OperatorWriter):
    def _node(self, node: Node, index: str) -> Formula:
        index = index if node.shape else ""
        if self.notation.gram and (use := self.notation.gram.use(node)):
            return self._kernel(node, use.v, index)
        if node.op in FUNCTIONS:
            return self._function(node, index)
        if index:
            return self._entry(node, index)
        if node.op in ("unknown", "data"):
            self.leaves[node] = None
            return Formula(self.style.symbol(self.notation(node)), ATOM)
        return self._operator(node)

    def _kernel(self, node: Node, v: Term | None, index: str) -> Formula:
        K = self.style.symbol(self.notation.K)
        if v is None:
            diagonal = Formula(self.style.indexed(self.notation.K, [index * 2]), ATOM)
            return diagonal if index else Formula(self.style.function("diag", K), ATOM)
        if all(part.number < 0 for part in v.parts):
            v = -v
        form = Formula(f"{self._transposed(v)} {K} {self._tight(v, POWER)}", PRODUCT)
        form = self._call("tr", form.written) if len(v.shape) == 2 else form
        if node.op == "norm":
            return Formula(self.style("sqrt", form.written), POWER)
        return form if node.op == "inner" else self._fraction(form, self._term(node.args[1]))

    def _function(self, node: Node, index: str) -> Formula:
        kind = FUNCTIONS[node.op].kind
        if node.op == "inverse":
            return self._indexed(node, *index) if index else self._power(self._term(node.args[0]), "-1")
        if kind == ENTRYWISE:
            return self._entrywise(node, index)
        if kind == ALONG and node.shape and not index:
            return Formula(self.style("_", self.style("()", self._function(node, "i").written), "i"), ATOM)
        z = node.args[0]
        if node.op in ("max", "log_sum_exp"):
            return self._over_entries(node, index)
        if kind == ALONG and node.shape:
            return self._reduction(
                node, self._indexed(z, *((index, ":") if node.data.axis else (":", index))), index
            )
        return self._reduction(node, self._term(z), "")

    def _over_entries(self, node: Node, index: str) -> Formula:
        style = self.style
        if (array := node.args[0].node) is not None and array.op == "array":
            entries = [self(entry) for entry in array.args]
            if node.op == "max":
                return self._call("max", *entries)
            return self._call("log", " + ".join(style.function("exp", entry) for entry in entries))
        over = ("j" if index == "i" else "i") if node.shape else "ijklmn"[: len(node.args[0].shape)]
        entry = self._term(node.args[0], over + index if node.data.axis == 0 else index + over)
        if node.op == "max":
            return Formula(style("max over", over, self._at(POWER, entry)), PRODUCT)
        return self._call("log", style("sum over", over, style.function("exp", entry.written)))

    def _entrywise(self, node: Node, index: str) -> Formula:
        style = self.style
        z = node.args[0]
        args = [self._term(arg, index if arg.shape else "") for arg in node.args]
        array = bool(node.shape) and not index

        def times(a: Formula, b: Formula) -> Formula:
            if array:
                return Formula(style(".*", self._at(POWER, a), self._at(POWER, b)), HADAMARD)
            return self._product(self._at(POWER, a), self._at(POWER, b))

        match node.op:
            case "square":
                return self._power(args[0], "2")
            case "abs":
                return Formula(style("abs", args[0].written), ATOM)
            case "power" if node.data.p == 0.5:
                return Formula(style("sqrt", args[0].written), POWER)
            case "power" if node.data.p == -1:
                return self._fraction(Formula("1", ATOM), args[0])
            case "power":
                return self._power(args[0], style.number(float(node.data.p)))
            case "rel_entr":
                return times(args[0], self._call("log", self._ratio(z, node.args[1], index)))
            case "logistic":
                return self._call("log", f"1 + {style.function('exp', args[0].written)}")
            case "square_over":
                return self._fraction(self._power(args[0], "2"), args[1])
            case "exp_over":
                t = node.args[1]
                shifted = len((z + t).parts) < len(z.parts)  # exp(u / t - 1), as it was before it was stored
                power = self._fraction(self._term(z + t, index) if shifted else args[0], args[1]).written
                return times(args[1], self._call("exp", f"{power} - 1" if shifted else power))
        return self._call(_NAMES.get(node.op, node.op), *(arg.written for arg in args))

    def _ratio(self, top: Term, bottom: Term, index: str) -> str:
        """With no fraction in the denominator, and no denominator of 1."""
        number, factors, _ = common(bottom)
        divisor = ratio.denominator if (ratio := as_fraction(number)) else 1
        divisors = raised(tuple(factor for factor in factors if factor[1] < 0), -1)
        top = top.scaled(divisor, divisors)
        bottom = bottom.scaled(divisor, divisors)
        if math.isclose(number_of(bottom) or 0, 1):
            return self(top, index)
        return self._fraction(self._term(top, index), self._term(bottom, index)).written

    def _reduction(self, node: Node, z: Formula, index: str) -> Formula:
        style = self.style
        norm = style("norm", z.written)
        matrix = len(node.args[0].shape) > 1 and not index
        p = node.data.p
        match node.op:
            case "norm" if matrix and p != 2:
                return Formula(
                    style("_", style("norm", style.function("vec", z.written)), style.order(p)), POWER
                )
            case "norm":
                return Formula(style("_", norm, "F" if matrix else style.order(p)), POWER)
            case "sigma_max" | "nuclear":
                return Formula(style("_", norm, "2" if node.op == "sigma_max" else "*"), POWER)
            case "squares_over":
                size = Formula(style("_", norm, "F") if matrix else norm, ATOM)
                top = self._power(size if node.args[0].shape else z, "2")
                return self._fraction(top, self._term(node.args[1]))
            case "quad" | "quad_over":
                left = style("'", self._base(z))
                form = Formula(f"{left} {self._operand(node.args[1])} {self._at(POWER, z)}", PRODUCT)
                return form if node.op == "quad" else self._fraction(form, self._term(node.args[2]))
            case "sum_largest":
                return self._call(node.op, z.written, style.number(p))
            case "geo_mean" if len(set(p)) > 1:
                return self._call(node.op, z.written, style.matrix([[style.number(float(w))] for w in p]))
        return self._call(_NAMES.get(node.op, node.op), z.written)
