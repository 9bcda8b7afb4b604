"""A symbol for every unknown and constant: the user's where there is one, and else the customary letter."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator

from dualforms.convex.algebra.relations import Program
from dualforms.convex.algebra.terms import Node, Term, nodes, of
from dualforms.convex.gram import Gram
from dualforms.convex.writing.styles import Symbol

# The letters for each kind of thing, the most usual first. A matrix takes the capitals.
_LETTERS = {
    "kernel": ("alpha beta gamma", "A B U"),
    "<=": ("lambda mu eta gamma", "Lambda M Gamma"),
    "==": ("nu theta zeta", "N Theta"),
    "psd": ("z", "Z Y"),
    "slope": ("u v s r", "U V"),
    "variable": ("x y z t", "X Y W"),
    "data": ("b d a q h r g c", "A B C D F G H P Q"),
    "parameter": ("p theta", "P Theta"),
    "selection": ("S", "S T E"),
}
_FIXED = ("I", "e", "i", "j")  # the identity, unit vectors and indices


class Notation:
    """Call it on a leaf for its symbol. Those not yet met take the next free letter.

    `leaves` are those of the primal and the untidied dual. The unknowns of `dual` choose first.
    `objective` is the primal's.
    """

    def __init__(self, leaves: list[Node], dual: Program, gram: Gram | None, objective: Term) -> None:
        self.gram = gram
        linear = (p.node for p in objective.parts if p.node.op == "inner" and p.node.affine)
        self._costs = {node.args[0].node for node in linear}
        self._symbols: dict[Hashable, Symbol] = {}
        self._taken: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}
        for leaf in leaves:
            if leaf.data.name is not None and leaf not in self._symbols and _shows_as_named(leaf):
                self._symbols[leaf] = self._claim(Symbol(leaf.data.name))
        self._taken.update(_FIXED)
        self.K = self._first_free(["K", "G", "Q"]) if gram else Symbol("K")
        uses = [gram.use(node) for node in nodes(dual.terms)] if gram else []
        self._kernel = frozenset().union(*(use.v.unknowns for use in uses if use and use.v))
        signed = (node for node in nodes(dual.terms) if node.op == "mul" and _is_labels(node.args[0].node))
        self._kernel |= {unknown for node in signed for unknown in node.unknowns}
        variables = [leaf for leaf in leaves if leaf.data.role == "variable"]
        multipliers = [leaf for leaf in leaves if leaf.op == "unknown" and leaf.data.role != "slope"]
        self._pending = [dual.unknowns, variables, multipliers]

    def __call__(self, leaf: Node) -> Symbol:
        while self._pending and leaf not in self._symbols:
            self._name_together(self._pending.pop(0))
        if leaf not in self._symbols:
            self._name_together([leaf])
        return self._symbols[leaf]

    def adopt(self, entry: Node, array: Node, place: list[int]) -> None:
        """Name a scalar as an entry of an array."""
        self._symbols[entry] = self(array).under(*place)

    def selection(self, key: Hashable) -> Symbol:
        if key not in self._symbols:
            self._symbols[key] = self._first_free(_LETTERS["selection"][1].split())
        return self._symbols[key]

    def _name_together(self, leaves: list[Node]) -> None:
        """Several scalars of a kind, or more than two arrays, share a letter and are numbered."""
        kinds: dict[tuple[str, bool], list[Node]] = {}
        for leaf in leaves:
            if leaf not in self._symbols:
                kinds.setdefault((self._kind(leaf), len(leaf.shape) > 1), []).append(leaf)
        for (kind, matrix), members in sorted(kinds.items(), key=lambda item: item[0][0] != "kernel"):
            letters = _LETTERS[kind][matrix].split()
            scalars = [leaf for leaf in members if not leaf.shape]
            arrays = [leaf for leaf in members if leaf.shape]
            if kind == "kernel" and len(arrays) == 2 and arrays[0].shape == arrays[1].shape:
                first = self._first_free(letters)
                self._symbols[arrays[0]] = first
                self._symbols[arrays[1]] = self._claim(Symbol(f"{first.name}_star"))
                arrays = []
            for group in sorted(filter(None, [arrays, scalars]), key=lambda group: group[0].serial):
                self._name_group(group, letters, kind)

    def _name_group(self, group: list[Node], letters: list[str], kind: str) -> None:
        worded = [leaf for leaf in group if leaf.data.name is not None and not leaf.shape]
        apart = len(group) == 1 or (len(group) <= 2 and bool(group[0].shape)) or kind in ("data", "parameter")
        if not worded and (apart or (kind == "variable" and len(group) <= len(letters))):
            self._symbols |= {leaf: self._first_free([*self._customary(leaf), *letters]) for leaf in group}
            return
        letter = self._first_free(letters)
        for k, leaf in enumerate(group, 1):
            self._symbols[leaf] = self._claim(letter.under(leaf.data.name if leaf in worded else k))

    def _customary(self, leaf: Node) -> list[str]:
        """D for differences, c for costs, y for labels and X for the rows of a Gram matrix."""
        if leaf.op != "data" or leaf.live:
            return []
        if leaf.data.letters:
            return str(leaf.data.letters).split()
        if leaf in self._costs:
            return ["c" if len(leaf.shape) == 1 else "C"]
        if self._kernel and _is_labels(leaf):
            return ["y"]
        return ["X"] if self.gram and self.gram.occurs_in([of(leaf)]) else []

    def _kind(self, leaf: Node) -> str:
        if leaf.op == "data":
            return "parameter" if leaf.live else "data"
        if leaf in self._kernel and leaf.shape and leaf.data.role in ("<=", "slope"):
            return "kernel"
        if leaf.data.role == "soc":
            return "<="
        return str(leaf.data.role) if leaf.data.role in _LETTERS else "slope"

    def _first_free(self, letters: list[str]) -> Symbol:
        free = (symbol for symbol in map(Symbol, letters) if symbol.latex not in self._taken)
        return self._claim(next(free, Symbol(letters[0])))

    def _claim(self, wanted: Symbol) -> Symbol:
        symbol = wanted
        while symbol.latex in self._taken:
            symbol = wanted.under(next(self._numbers.setdefault(wanted.latex, itertools.count(2))))
        self._taken.add(symbol.latex)
        return symbol


def _is_labels(node: Node | None) -> bool:
    if node is None or node.op != "data" or node.live or len(node.shape) != 1:
        return False
    return bool((abs(node.data.value) == 1).all())


def _shows_as_named(leaf: Node) -> bool:
    """A constraint called "budget" does not lend its multiplier that word, as one called "mu" does."""
    return (
        leaf.op == "data" or leaf.data.role == "variable" or not Symbol(leaf.data.name).latex.startswith("{")
    )
