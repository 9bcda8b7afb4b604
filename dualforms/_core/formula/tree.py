"""A formula as a tree. This reads the LaTeX that the package writes, and no other."""

from __future__ import annotations

import re
import unicodedata
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple


class Kind(IntEnum):
    """The first are leaves. TeX's own classes of atom decide the spaces between them."""

    LETTER = auto()
    NUMBER = auto()
    TEXT = auto()
    FUNCTION = auto()
    SYMBOL = auto()
    LARGE = auto()
    BINARY = auto()
    RELATION = auto()
    OPEN = auto()
    CLOSE = auto()
    COMMA = auto()
    SPACE = auto()  # one that is typeset
    BLANK = auto()  # one in the source, which only plain text keeps
    STYLE = auto()
    GROUP = auto()
    FENCED = auto()  # its first and last parts grow with the rest
    SCRIPTS = auto()  # base, below, above
    FRACTION = auto()
    ROOT = auto()
    ACCENT = auto()
    UNDER = auto()  # what is below, then the base
    GRID = auto()  # of groups, one for each row, of cells


class Node(NamedTuple):
    kind: Kind
    text: str = ""  # as a reader sees it; for a node with parts, the command that made it
    parts: tuple[Node, ...] = ()
    spelling: str = ""  # in ASCII, where that differs


NOTHING = Node(Kind.GROUP)
# Command -> its kind, its character, and its spelling in ASCII.
_SYMBOLS = {
    r"\le": (Kind.RELATION, "≤", "<="),
    r"\ge": (Kind.RELATION, "≥", ">="),
    r"\ne": (Kind.RELATION, "≠", "!="),
    r"\approx": (Kind.RELATION, "≈", "~"),
    r"\in": (Kind.RELATION, "∈", "in"),
    r"\succ": (Kind.RELATION, "≻", ">"),
    r"\succeq": (Kind.RELATION, "⪰", ">>"),
    r"\sim": (Kind.RELATION, "~", "~"),
    r"\cdot": (Kind.BINARY, "·", "*"),
    r"\odot": (Kind.BINARY, "⊙", ".*"),
    r"\times": (Kind.BINARY, "\N{MULTIPLICATION SIGN}", "x"),
    r"\pm": (Kind.BINARY, "±", "+-"),
    r"\lVert": (Kind.OPEN, "‖", "||"),
    r"\rVert": (Kind.CLOSE, "‖", "||"),
    r"\lvert": (Kind.OPEN, "|", "|"),
    r"\rvert": (Kind.CLOSE, "|", "|"),
    r"\sum": (Kind.LARGE, "∑", "sum"),
    r"\top": (Kind.SYMBOL, "\N{DOWN TACK}", "'"),
    r"\infty": (Kind.SYMBOL, "∞", "inf"),
    r"\dots": (Kind.SYMBOL, "…", "..."),
    r"\cdots": (Kind.SYMBOL, "⋯", "..."),
    r"\backslash": (Kind.SYMBOL, "\\", "\\"),
    r"\ell": (Kind.LETTER, "\N{SCRIPT SMALL L}", "l"),
    r"\varepsilon": (Kind.LETTER, "ε", "epsilon"),
    r"\phi": (Kind.LETTER, "ϕ", "phi"),
    r"\quad": (Kind.SPACE, "\N{EM SPACE}", " "),
    "\\ ": (Kind.SPACE, " ", " "),
    "+": (Kind.BINARY, "+", "+"),
    "-": (Kind.BINARY, "\N{MINUS SIGN}", "-"),
    "*": (Kind.SYMBOL, "\N{ASTERISK OPERATOR}", "*"),
    ",": (Kind.COMMA, ",", ","),
    **{mark: (Kind.RELATION, mark, mark) for mark in "=<>:"},
    **{mark: (Kind.OPEN, mark, mark) for mark in "(["},
    **{mark: (Kind.CLOSE, mark, mark) for mark in ")]"},
}
STYLES = (r"\displaystyle", r"\textstyle", r"\scriptstyle", r"\scriptscriptstyle")
_ARGUMENTS = {
    **dict.fromkeys([r"\frac", r"\tfrac"], (Kind.FRACTION, 2)),
    **dict.fromkeys([r"\hat", r"\tilde"], (Kind.ACCENT, 1)),
    **dict.fromkeys([r"\mathbf", r"\mathcal", r"\bigl", r"\bigr"], (Kind.GROUP, 1)),
    r"\sqrt": (Kind.ROOT, 1),
    r"\underset": (Kind.UNDER, 2),
}
_TOKEN = re.compile(
    r"\\(?:text|operatorname|begin|end)\{[^{}]*\}|\\\\(?:\[-?\d+pt\])?|\\[a-zA-Z]+|\\.|\d+(?:\.\d+)?|\s+|."
)


def parse(formula: str) -> Node:
    return _Parser(formula).group()


@lru_cache(maxsize=1024)
def _leaf(token: str) -> Node:
    if token in _SYMBOLS:
        kind, character, spelling = _SYMBOLS[token]
        return Node(kind, character, spelling=spelling)
    if token in STYLES:
        return Node(Kind.STYLE, token)
    command, _, argument = token.removesuffix("}").partition("{")
    if command == r"\text":
        return Node(Kind.TEXT, argument)
    if command == r"\operatorname":
        return Node(Kind.FUNCTION, argument.replace("\\", ""))
    name = token.removeprefix("\\")
    if name.isalpha() and len(name) > 1:
        return _named(name)
    kind = Kind.LETTER if name.isalpha() else Kind.NUMBER if name[0].isdigit() else Kind.SYMBOL
    return Node(kind, name)


def _named(name: str) -> Node:
    """A Greek letter, or else a function such as log."""
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    try:
        letter = unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    except KeyError:
        return Node(Kind.FUNCTION, name)
    return Node(Kind.LETTER, letter, spelling=name)


class _Parser:
    def __init__(self, formula: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(formula)[::-1]

    def group(self) -> Node:
        """Up to whatever closes it, which is left for the caller."""
        parts: list[Node] = []
        while self.tokens and not self._closes(token := self.tokens[-1]):
            if token in ("_", "^"):
                parts.append(self._with_script(parts.pop() if parts else NOTHING))
            elif token.isspace():
                parts.append(Node(Kind.BLANK, self.tokens.pop()))
            else:
                parts.append(self._atom())
        return Node(Kind.GROUP, parts=tuple(parts))

    @staticmethod
    def _closes(token: str) -> bool:
        return token in ("}", "&", r"\right") or token.startswith((r"\\", r"\end{"))

    def _with_script(self, base: Node) -> Node:
        parts = list(base.parts) if base.kind is Kind.SCRIPTS else [base, NOTHING, NOTHING]
        place = 1 if self.tokens.pop() == "_" else 2
        parts[place] = self._atom()
        return Node(Kind.SCRIPTS, parts=tuple(parts))

    def _atom(self) -> Node:
        token = self.tokens.pop()
        if token == "{":
            inner = self.group()
            self.tokens.pop()
            return inner
        if token == r"\left":
            opening = self._atom()
            inner = self.group()
            self.tokens.pop()
            return Node(Kind.FENCED, parts=(opening, inner, self._atom()))
        if token.startswith(r"\begin{"):
            return self._grid(token.removeprefix(r"\begin{").removesuffix("}"))
        if token in _ARGUMENTS:
            kind, count = _ARGUMENTS[token]
            return Node(kind, token, tuple(self._atom() for _ in range(count)))
        return _leaf(token)

    def _grid(self, environment: str) -> Node:
        rows = [[self.group()]]
        while not (mark := self.tokens.pop()).startswith(r"\end{"):
            if mark != "&":
                rows.append([])
            rows[-1].append(self.group())
        return Node(Kind.GRID, environment, tuple(Node(Kind.GROUP, parts=tuple(row)) for row in rows))
