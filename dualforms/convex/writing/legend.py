"""What the symbols of a formula stand for, where the user did not choose them."""

from __future__ import annotations

from collections.abc import Mapping

from dualforms.convex.algebra import linear
from dualforms.convex.algebra.numbers import evaluate
from dualforms.convex.algebra.terms import Node, Term, of
from dualforms.convex.writing.statements import MOST_RELATIONS, Page

# An array of at most this many rows and columns is shown with its numbers.
_WRITTEN_OUT = 6


def legend(page: Page, unknowns: list[Node], atoms: Mapping[Node, Term], gram: bool = True) -> list[str]:
    """A line for each unknown, then for each constant that the page has shown and that has no name.

    `atoms` has the atom that each slope belongs to.
    """
    lines = [_unknown(page, node, atoms.get(node)) for node in unknowns[:MOST_RELATIONS]]
    if gram and page.write.notation.gram:
        lines.insert(0, gram_line(page))
    invented = [node for node in page.write.leaves if node.op == "data" and _is_unexplained(node)]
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


def _is_unexplained(constant: Node) -> bool:
    return constant.data.name is None or bool(constant.data.meaning)


def _size(shape: tuple[int, ...]) -> str:
    return " x ".join(f"{length:,}" for length in shape)


def _sized(page: Page, node: Node) -> str:
    """A symbol and its size."""
    symbol = page.write(of(node))
    symmetric = node.op == "unknown" and node.data.symmetric
    if not node.shape:
        return symbol
    if not page.style.is_latex:
        return f"{symbol} ({'symmetric, ' if symmetric else ''}{_size(node.shape)})"
    lengths = r" \times ".join(map(str, node.shape[:1] if symmetric else node.shape))
    return rf"{symbol} \in \mathbf{{{'S' if symmetric else 'R'}}}^{{{lengths}}}"


def _unknown(page: Page, node: Node, atom: Term | None) -> str:
    words = page.style.words
    symbol = _sized(page, node)
    if atom is not None:
        return symbol + words(" is dual to ") + page.formula(atom)
    if node.data.role == "variable":
        return symbol + words(" is a variable")
    if node.data.name == node.data.meaning and page.write.notation(node).name == node.data.name:
        return symbol + words(" is the multiplier of the constraint so named")
    return symbol + words(
        f" is {'a' if node.data.role == 'cone' else 'the'} multiplier of {node.data.meaning}"
    )


def gram_line(page: Page) -> str:
    notation = page.write.notation
    gram = notation.gram
    assert gram is not None
    K = page.style.symbol(notation.K)
    if gram.given:
        return K + page.style.words(f" is the given Gram matrix ({_size((gram.size,) * 2)})")
    product = linear.matmul(gram.X, linear.transpose(gram.X))
    line = f"{K} = {page.write(product)}"
    if gram.size <= _WRITTEN_OUT and not gram.X.live and not gram.is_named:
        line += f" = {_numbers(page, product)}"
    return line


def _constant(page: Page, node: Node) -> str:
    symbol = page.write(of(node))
    if node.data.meaning:
        return _sized(page, node) + page.style.words(f" {node.data.meaning}")
    if not node.live and len(node.shape) <= 2 and max(node.shape) <= _WRITTEN_OUT:
        return f"{symbol} = {_numbers(page, of(node))}"
    kind = f"the parameter {node.data.parameter.name()}" if node.live else "a constant with no name"
    return _sized(page, node) + page.style.words(f" is {kind}")


def _numbers(page: Page, term: Term) -> str:
    rows = evaluate(term).reshape(term.shape[0], -1).tolist()
    return page.style.matrix([[page.style.number(x) for x in row] for row in rows])
