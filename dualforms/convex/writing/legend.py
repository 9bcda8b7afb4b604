"""What the symbols of a formula stand for, where the user did not choose them."""

from __future__ import annotations

from collections.abc import Mapping

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.terms import Node, Term, nodes, of
from dualforms.convex.writing.statements import MOST_RELATIONS, Page

# An array of at most this many rows and columns is shown with its numbers.
_WRITTEN_OUT = 6


def legend(page: Page, unknowns: list[Node], atoms: Mapping[Node, Term], gram: bool = True) -> list[str]:
    """A line for each unknown, then for each constant that the page has shown and that has no name.

    `atoms` has the atom that each slope belongs to.
    """
    lines = [_unknown(page, node, atoms.get(node)) for node in unknowns[:MOST_RELATIONS]]
    if gram and page.write.notation.gram:
        lines.insert(0, _gram(page))
    invented = [node for node in page.write.leaves if node.op == "data" and node.data.name is None]
    lines += [_constant(page, node) for node in invented[:MOST_RELATIONS]]
    for places, size in list(page.write.selections)[:MOST_RELATIONS]:
        symbol = page.style.symbol(page.write.notation.selection((places, size)))
        picked = (places.array.ravel(order="F") + 1).tolist()
        which = (
            f"entries {', '.join(map(str, picked))}"
            if len(picked) <= _WRITTEN_OUT
            else f"{len(picked):,} entries"
        )
        lines.append(symbol + page.style.words(f" picks {which} of {size:,}"))
    return lines


def _size(shape: tuple[int, ...]) -> str:
    return " x ".join(f"{length:,}" for length in shape)


def _unknown(page: Page, node: Node, atom: Term | None) -> str:
    words = page.style.words
    size = f" ({'symmetric, ' if node.data.symmetric else ''}{_size(node.shape)})" if node.shape else ""
    symbol = page.write(of(node))
    if atom is not None:
        return symbol + words(f"{size} is dual to ") + page.formula(atom)
    if node.data.role == "variable":
        return symbol + words(f"{size} is a variable")
    if node.data.name == node.data.meaning and page.write.notation(node).name == node.data.name:
        return symbol + words(f"{size} is the multiplier of the constraint so named")
    return symbol + words(
        f"{size} is {'a' if node.data.role == 'cone' else 'the'} multiplier of {node.data.meaning}"
    )


def _gram(page: Page) -> str:
    notation = page.write.notation
    gram = notation.gram
    assert gram is not None
    K = page.style.symbol(notation.K)
    if gram.given:
        return K + page.style.words(f" is the given Gram matrix ({_size((gram.size,) * 2)})")
    product = linear.matmul(gram.X, linear.transpose(gram.X))
    line = f"{K} = {page.write(product)}"
    named = any(leaf.data.name for leaf in nodes([gram.X]) if leaf.op == "data")
    if gram.size <= _WRITTEN_OUT and not gram.X.live and not named:
        line += f" = {_numbers(page, product)}"
    return line


def _constant(page: Page, node: Node) -> str:
    symbol = page.write(of(node))
    if not node.live and len(node.shape) <= 2 and max(node.shape) <= _WRITTEN_OUT:
        return f"{symbol} = {_numbers(page, of(node))}"
    size = f" ({_size(node.shape)})" if node.shape else ""
    kind = f"the parameter {node.data.parameter.name()}" if node.live else "a constant with no name"
    return symbol + page.style.words(f"{size} is {kind}")


def _numbers(page: Page, term: Term) -> str:
    rows = evaluate(term).reshape(term.shape[0], -1).tolist()
    return page.style.matrix([[page.style.number(x) for x in row] for row in rows])
