"""Break one long formula into lines, where a book would."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

INDENT = r"\quad "
# What a break costs, where one more line costs 10: between two relations, before a sign, and between factors.
_LINE = 10
_BEFORE = {"=": 2, r"\le": 2, r"\ge": 2, r"\in": 2, "+": 4, "-": 4, r"\quad": 1, r"\cdot": 12, r"\odot": 12}
_AFTER_COMMA = 3
_ELSEWHERE = 25
_IN_BRACKETS = 25  # more, for each pair
_MARKS = re.compile(r"\\text\{[^{}]*\}|\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|\\.|.")
# No line can end between these.
_BINDS = {"{": 1, r"\left": 1, r"\begin": 1, "}": -1, r"\right": -1, r"\end": -1}
_BRACKETS = dict.fromkeys(["(", "[", r"\lVert", r"\lvert"], 1)
_BRACKETS |= dict.fromkeys([")", "]", r"\rVert", r"\rvert"], -1)
Measure = Callable[[str], float]


class _Word(NamedTuple):
    text: str
    depth: int  # of the brackets that are open before it


def broken(formula: str, width: float, measure: Measure) -> list[str]:
    """Lines of at most this width, as far as there are any. Each but the first leaves room for `INDENT`."""
    if measure(formula) <= width:
        return [formula]
    lines = _lines(formula, width, measure)
    if max(map(measure, lines)) > width - measure(INDENT):
        loose = _lines(_loosened(formula), width, measure)
        return loose if max(map(measure, loose)) < max(map(measure, lines)) else lines
    return lines


def _loosened(formula: str) -> str:
    """With brackets that may close on another line, and each word of a text on its own."""
    formula = re.sub(r"\\left([(\[])(?!\\begin\{small)", r"\\bigl\1", formula)
    formula = re.sub(r"(?<!smallmatrix\})\\right([)\]])", r"\\bigr\1", formula)
    return re.sub(
        r"\\text\{[^{}]*\}", lambda m: re.sub(r"(?<=[^{ ]) (?=[^} ])", r" } \\text{", m[0]), formula
    )


def _words(formula: str) -> Iterator[_Word]:
    word = ""
    bound = depth = start = 0
    for mark in _MARKS.findall(formula):
        if mark == " " and not bound:
            if word:
                yield _Word(word, start)
            word = ""
            start = depth
            continue
        word += mark
        bound += _BINDS.get(mark.partition("{")[0] or mark, 0)
        depth += _BRACKETS.get(mark, 0)
    yield _Word(word, start)


def _cost(before: str, word: _Word) -> float:
    if before in _BEFORE or before.startswith(r"\sum") or before in (r"\lVert", r"\lvert"):
        return 4 * _ELSEWHERE
    own = 0 if before.endswith(r"\quad") else _AFTER_COMMA if before.endswith(",") else None
    return (_BEFORE.get(word.text, _ELSEWHERE) if own is None else own) + _IN_BRACKETS * word.depth


def _lines(formula: str, width: float, measure: Measure) -> list[str]:
    """The cheapest breaks, by dynamic programming."""
    words = list(_words(formula))
    # Between two empty groups, a sign has the spaces that it will have in its line.
    ends = [0.0, *accumulate(measure("{}" + word.text + "{}") for word in words)]
    indent = measure(INDENT)
    best: list[tuple[float, list[int]]] = [(0, [0])]
    for stop in range(1, len(words) + 1):
        cost = _LINE + (_cost(words[stop - 1].text, words[stop]) if stop < len(words) else 0)
        options: list[tuple[float, int]] = []
        for start in range(stop - 1, -1, -1):
            if options and ends[stop] - ends[start] + indent * bool(start) > width:
                break
            options.append((best[start][0] + cost, start))
        total, start = min(options, key=lambda option: option[0])
        best.append((total, [*best[start][1], stop]))
    cuts = best[-1][1]
    lines = (" ".join(word.text for word in words[a:b]) for a, b in pairwise(cuts))
    return [line.removesuffix(r"\quad").removeprefix(INDENT).strip() for line in lines]
