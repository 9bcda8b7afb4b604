"""Linear operators as formulas: with matrices, or with indices inside a sum of functions."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Indices
from dualforms.convex.algebra import linear
from dualforms.convex.algebra.functions import FUNCTIONS
from dualforms.convex.algebra.rewriting import summed_function
from dualforms.convex.algebra.terms import Node, Positions, Shape, Term, ones
from dualforms.convex.writing.sums import ATOM, HADAMARD, POWER, PRODUCT, Formula, SumWriter


class OperatorWriter(SumWriter):
    def _entry(self, node: Node, index: str) -> Formula:
        """The general entry of a linear node."""
        match node.op, node.args:
            case "group", [inside]:
                return self._term(inside, index)
            case "transpose", [inside]:
                return self._term(inside, index[::-1])
            case (("mul" | "times" | "outer"), [a, b]):
                indices = index if node.op == "outer" else (index, index)
                factors = [(t, i) for t, i in zip((a, b), indices, strict=True) if t != ones(t.shape)]
                if len(factors) == 1:
                    return self._term(*factors[0])
                return self._product(*(self._tight(term, POWER, i) for term, i in factors))
            case "matmul", [a, b] if b == ones(b.shape) and len(node.shape) == 1 and not a.affine:
                other = "j" if index == "i" else "i"
                return Formula(
                    self.style("sum over", other, self._tight(a, PRODUCT, index + other)), HADAMARD
                )
        return self._indexed(node, *index)

    def _operator(self, node: Node) -> Formula:
        style = self.style
        match node.op, node.args:
            case "ones", _:
                one = style("ones")
                return self._product(one, style("'", one)) if len(node.shape) == 2 else Formula(one, ATOM)
            case "group", [inside]:
                return self._term(inside)
            case "inner", [a, b]:
                return self._inner(node, a, b)
            case "matmul", [a, b]:
                return self._product(self._operand(a), self._operand(b))
            case "outer", [a, b]:
                row = style("'", style("ones")) if b == ones(b.shape) else self._transposed(b)
                return self._product(self._operand(a), row)
            case "times", [s, c] if c == ones(c.shape) and not style.is_latex:
                return self._term(s)
            case "times", [s, c]:
                return self._product(self._tight(s, POWER), self._operand(c))
            case "mul", [a, b] if not node.shape:
                return self._product(self._tight(a, POWER), self._tight(b, POWER))
            case "mul", [a, b]:
                return Formula(style(".*", self._tight(a, POWER), self._tight(b, POWER)), HADAMARD)
            case "transpose", [inside]:
                return Formula(self._transposed(inside), POWER)
            case "diag", [inside] if inside == ones(inside.shape):
                return Formula("I", ATOM)
            case (("diag" | "diagonal" | "cumsum"), [inside]):
                axis = [f"{node.data + 1}"] if node.op == "cumsum" and len(node.shape) > 1 else []
                return Formula(style.function(node.op.removesuffix("onal"), self(inside), *axis), ATOM)
            case "take", [inside]:
                return self._take(node, inside)
            case "put", [inside]:
                return self._put(node, inside)
            case "array", entries:
                cells = np.array([self(entry) for entry in entries]).reshape(node.shape[0], -1, order="F")
                return Formula(style.matrix(cells.tolist()), ATOM)
        return self._call(node.data.name, *map(self, node.args))

    def _operand(self, term: Term) -> str:
        """A factor of a matrix product, where even plain text must show a vector of ones."""
        node = term.node
        if node is not None and node.op == "times":
            return self.style(
                "()", self.style.beside(self._tight(node.args[0], POWER), self._operand(node.args[1]))
            )
        if node is not None and node.op == "ones":
            return self._operator(node).written
        return self._tight(term, PRODUCT)

    def _inner(self, node: Node, a: Term, b: Term) -> Formula:
        style = self.style
        inside = summed_function(node)
        if inside is not None and inside.op in ("square", "abs"):
            norm = Formula(style("norm", self(inside.args[0])), ATOM)
            if inside.op == "abs":
                return Formula(style("_", norm.written, "1"), POWER)
            return self._power(
                Formula(style("_", norm.written, "F"), ATOM) if len(a.shape) > 1 else norm, "2"
            )
        index = "ijklmn"[: len(a.shape)]
        plain = a == ones(a.shape)
        if plain and b.affine and not style.is_latex:
            return self._call("sum", self(b))
        curved = any(part.node.op in FUNCTIONS for part in b.parts) or not b.affine
        if (curved and a.constant) or len(a.shape) > 2 or (plain and len(a.shape) == 2):
            entry = self._tight(b, PRODUCT, index)
            if a.node is not None and a.node.op == "power" and a.node.data.p == -1:
                entry = self._fraction(self._term(b, index), self._term(a.node.args[0], index)).written
            elif not plain:
                entry = style.beside(self._tight(a, PRODUCT, index), entry)
            return Formula(style("sum over", index, entry), PRODUCT)
        if len(a.shape) == 1:
            left = style("'", style("ones")) if plain else self._transposed(a)
            return self._product(left, self._operand(b))
        if a == linear.eye(a.shape[0]):
            return self._call("tr", self(b))
        flipped = linear.transpose(a)
        left = self._operand(flipped) if flipped.depth <= a.depth else self._transposed(a)
        return self._call("tr", style.beside(left, self._operand(b)))

    def _take(self, node: Node, inside: Term) -> Formula:
        places = node.data.array
        if (index := _slices(places, inside.shape)) is not None:
            return self._indexed(inside, *index)
        column = self._operand(inside) if len(inside.shape) == 1 else self.style.function("vec", self(inside))
        if not linear.is_reshape(node):
            return self._shaped(node, self._product(self._selection(node.data, inside.size), column))
        return self._call("mat", self(inside)) if len(node.shape) > 1 else Formula(column, POWER)

    def _put(self, node: Node, inside: Term) -> Formula:
        if not inside.shape:
            place = ",".join(_slices(node.data.array, node.shape) or ())
            unit = self.style("_", "e" if len(node.shape) == 1 else "E", place)
            return self._product("" if inside == ones() else self._tight(inside, POWER), unit)
        if len(node.shape) <= 2 and _slices(node.data.array, node.shape) is not None:
            return self._block(node, inside)
        column = self._operand(inside) if len(inside.shape) == 1 else self.style.function("vec", self(inside))
        return self._shaped(
            node, self._product(self.style("'", self._selection(node.data, node.size)), column)
        )

    def _block(self, node: Node, inside: Term) -> Formula:
        """One row or column of a matrix as a product with a unit vector, or a block among zeros."""
        style = self.style
        runs = [np.unique(axis) for axis in np.unravel_index(node.data.array, node.shape, order="F")]
        if len(inside.shape) < len(node.shape):
            axis = 0 if len(runs[0]) == 1 else 1
            line = linear.put(inside, runs[1 - axis], (node.shape[1 - axis],))
            unit = linear.put(ones(), runs[axis], (node.shape[axis],))
            return self._operator(Node("outer", (line, unit) if axis else (unit, line), node.shape))
        # The lengths before the block, of the block (None) and after it, along each axis.
        lengths = [
            [k for k in (int(run[0]), None, size - 1 - int(run[-1])) if k != 0]
            for run, size in zip(runs, node.shape, strict=True)
        ]
        rows, columns = lengths if len(lengths) == 2 else (lengths[0], [None])

        def cell(i: int | None, j: int | None) -> str:
            if i is None and j is None:
                return self(inside)
            # Between two blocks of zeros, the place of the block needs their lengths.
            needed = [k for k, side in ((i, rows), (j, columns)) if k is not None and len(side) == 3]
            return style.below("0", list(map(str, needed))) if len(needed) == 1 else "0"

        cells = [[cell(i, j) for j in columns] for i in rows]
        return Formula(style.matrix(cells, stacked=True), ATOM)

    def _shaped(self, node: Node, column: Formula) -> Formula:
        return column if len(node.shape) == 1 else self._call("mat", column.written)

    def _selection(self, places: Positions, size: int) -> str:
        self.selections[places, size] = None
        return self.style.symbol(self.notation.selection((places, size)))


def _slices(places: Indices, shape: Shape) -> list[str] | None:
    """Subscripts such as 3, 2:5 or (2, :), counted from 1, if the places are a block."""
    ranges = [np.unique(axis) for axis in np.unravel_index(places, shape, order="F")]
    if any(len(run) != run[-1] - run[0] + 1 for run in ranges):
        return None
    block = np.ravel_multi_index(np.ix_(*ranges), shape, order="F").squeeze()
    if not np.array_equal(block, places):
        return None
    return [
        f"{run[0] + 1}" if len(run) == 1 else ":" if len(run) == length else f"{run[0] + 1}:{run[-1] + 1}"
        for run, length in zip(ranges, shape, strict=True)
    ]
