"""A problem's nonlinear atoms: their cones, their arguments, and their values at a point."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from dualforms._core.types import Array, Indices, Matrix
from dualforms.convex.algebra.functions import function
from dualforms.convex.algebra.linear import reshape
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.relations import Relation, nonnegative
from dualforms.convex.algebra.terms import LINEAR, Node, Term, in_order, nodes, of
from dualforms.convex.cones import atom_name, through_cones
from dualforms.convex.reading.atoms import loses_its_domain
from dualforms.convex.reading.names import unique
from dualforms.convex.reading.primal import Primal
from dualforms.convex.restating import evaluation
from dualforms.convex.restating.affine import flat

# Where a slope is infinite, the tangent is taken this far inside the domain, in steps of the variables.
EDGE = 1e-12
# A negative eigenvalue below this share of the largest is taken for rounding.
_PSD_ROUNDING = 1e-10
_VARIABLES_NAMED = 3


@dataclass(eq=False)
class Atom:
    """`epigraph` ties the atom's value to its arguments by cones. A quadratic has none, being done apart.

    The model fills in `slot`, the places of its value, and `span`, those of its arguments among all atoms'.
    """

    node: Node
    name: str
    epigraph: list[Relation] = field(default_factory=list)
    domain: list[Relation] = field(default_factory=list)
    slot: Indices = field(init=False)
    span: slice = field(init=False)

    def __post_init__(self) -> None:
        fixed = self.node.op in ("quad", "huber")  # the last argument is a matrix, or M
        self.varying = self.node.args[:1] if fixed else self.node.args
        self.data: list[Any] = [Evaluator().matrix(self.node.args[1])] if fixed else []
        self.quadratic = self.node.op in evaluation.QUADRATIC

    def split(self, entries: Array) -> list[Array]:
        ends = np.cumsum([z.size for z in self.varying])[:-1]
        pieces = zip(np.split(entries, ends), self.varying, strict=True)
        return [piece.reshape(z.shape, order="F") for piece, z in pieces]

    def inside(self, entries: Array, depth: Array) -> Array:
        moved = evaluation.moved_inside(self.node, self.split(entries), self.split(depth))
        return np.concatenate([flat(z) for z in moved])

    def value(self, entries: Array, depth: Array) -> Array:
        """On the edge of the domain for arguments beyond it, since the domain is judged apart."""
        found = self._value(self.inside(entries, 0 * depth))
        if not np.isfinite(found).all() and self.node.op in ("rel_entr", "squares_over", "foreign"):
            # A solver may leave 0 / 0 as 1e-9 / -1e-9.
            found = np.where(np.isfinite(found), found, self._value(self._reflected(entries, depth)))
        return found

    def _reflected(self, entries: Array, depth: Array) -> Array:
        noise = np.abs(entries) <= depth / np.sqrt(EDGE)
        return self.inside(np.where(noise, np.abs(entries), entries), depth)

    def _value(self, entries: Array) -> Array:
        return flat(evaluation.value(self.node, [*self.split(entries), *self.data]))

    def slope(self, entries: Array) -> Array:
        return np.concatenate(
            [flat(u) for u in evaluation.slopes(self.node, [*self.split(entries), *self.data])]
        )

    def square(self, step: Array) -> Array:
        """What a quadratic gains over its tangent."""
        return self._value(step)

    @property
    def hessian(self) -> Matrix:
        """Half that of a quadratic's sum."""
        P = sparse.csr_array(self.data[0]) if self.data else sparse.eye_array(self.node.size, format="csr")
        return (P + P.T) / 2

    @property
    def is_size(self) -> bool:
        """Whether it is convex and never negative."""
        node = self.node
        if node.op == "maximum":
            return not node.args[-1]
        return node.op != "foreign" and function(node).nonnegative and not function(node).concave

    @property
    def fades(self) -> bool:
        return self.node.op in ("exp", "logistic") or (self.node.op == "power" and self.node.data.p < 0)

    def is_convex(self) -> bool:
        """psd_wrap checks nothing, and a stationary point of an indefinite form need not be optimal."""
        if self.node.op != "quad":
            return True
        P = self.hessian
        if (2 * P.diagonal() >= abs(P).sum(axis=1)).all():
            return True
        try:
            np.linalg.cholesky(P.toarray() + _PSD_ROUNDING * np.linalg.norm(P.data) * np.eye(P.shape[0]))
        except np.linalg.LinAlgError:
            return False
        return True


def nonlinear(terms: Iterable[Term]) -> list[Node]:
    return [node for node in nodes(terms) if node.unknowns and node.op not in (*LINEAR, "unknown")]


def read_atoms(primal: Primal) -> tuple[list[Atom], list[Node]]:
    """The problem's atoms, inner ones first, and the further nodes that their cones bring."""
    reader = primal.reader
    places = [(name, [reader(term)]) for name, term in primal.names.expressions.items()]
    given = {node: name for name, terms in places for node in nonlinear(terms)}
    places = [
        ("the objective", [primal.objective]),
        *((c.name, [*c.relation.args]) for c in primal.constraints),
    ]
    places.append(("a term of weight zero", [of(node) for node in reader.restricted]))
    variables = {variable.unknown: name for name, variable in primal.variables.items()}
    found: dict[Node, Atom] = {}
    taken = set(primal.reported)
    for place, terms in places:
        for node in nonlinear(terms):
            if node not in found:
                used = [variables[x] for x in in_order(node.unknowns) if x in variables][:_VARIABLES_NAMED]
                name = unique(f"{atom_name(node)} of {', '.join(used)} in {place}", taken)
                taken.add(name)
                found[node] = Atom(node, given.get(node, name))
    known = dict.fromkeys(found)
    for atom in found.values():
        atom.domain = _domain(atom.node, primal)
        waiting = [] if atom.quadratic else [atom.node]
        while waiting:
            relations = _epigraph(waiting.pop(), primal)
            atom.epigraph += relations
            new = [node for node in nonlinear(z for r in relations for z in r.args) if node not in known]
            known |= dict.fromkeys(new)
            waiting += new
    return sorted(found.values(), key=lambda atom: atom.node.depth), [n for n in known if n not in found]


def _hidden(primal: Primal) -> list[Relation]:
    """The constraints that the reader has gathered since it was last asked."""
    before = len(primal.constraints)
    primal.read_hidden()
    return [constraint.relation for constraint in primal.constraints[before:]]


def _epigraph(node: Node, primal: Primal) -> list[Relation]:
    bound = reshape(through_cones(node, primal.reader), node.shape)
    return [nonnegative(evaluation.curvature(node) * (of(node) - bound)), *_hidden(primal)]


def _domain(node: Node, primal: Primal) -> list[Relation]:
    if node.op == "log_det":
        return [Relation("psd", node.args)]
    if node.op != "foreign":
        return [nonnegative(node.args[k]) for k in function(node).needs_nonnegative if node.args[k].unknowns]
    # cvxpy declares x >= 0 for an exact x^6, and then solves with |x|^6.
    if not evaluation.is_implicit(node) and not (
        node.data.name == "Power" and loses_its_domain(node.data.atom)
    ):
        primal.reader.inner += [c for c in node.data.atom._domain() if c.is_dcp() and c.variables()]
    return _hidden(primal)
