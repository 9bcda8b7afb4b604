"""Reads the LaTeX of a dual back into numbers, as a person would. It shares no code with the writer."""

import contextlib
import itertools
import re

import numpy as np

TOKEN = re.compile(
    r"\\\\|\\(?:begin|end)\{bmatrix\}|\\mathbf\{1\}|\\operatorname\{[\w\\]+\}|\\[a-zA-Z]+|\d+\.?\d*|\S"
)
ENDS = {"", "+", "-", ")", "}", ",", "&", "\\\\", r"\end{bmatrix}", r"\rVert", r"\rvert"}
EACH = r",\quad \text{for each }i"
FUNCTIONS = {
    r"\log": lambda z: np.log(np.where(z, z, 1e-300)),  # so that 0 log 0 is 0
    r"\exp": np.exp,
    r"\operatorname{tr}": np.trace,
    r"\operatorname{geo\_mean}": lambda z: np.prod(z) ** (1 / z.size),
    r"\operatorname{vec}": lambda M: M.reshape(-1, 1, order="F"),
    r"\operatorname{diag}": lambda M: np.diag(M.ravel()) if M.shape[1] == 1 else np.diag(M)[:, None],
}


class Ones(np.ndarray):
    """A multiple of the bold 1, whose length is whatever its neighbour needs."""


def column(value):
    value = np.asarray(value, dtype=float)
    return value.reshape(-1, 1) if value.ndim < 2 else value


def times(a, b):
    if isinstance(a, Ones) != isinstance(b, Ones) and max(a.size, b.size) > 1:
        if isinstance(a, Ones):
            return a.item() * np.asarray(b).sum(axis=0, keepdims=True)
        return b.item() * np.asarray(a).sum(axis=1, keepdims=True)
    return a * b if 1 in (a.size, b.size) else a @ b


class Reader:
    def __init__(self, latex, names):
        self.tokens = [*TOKEN.findall(re.sub(r"\\left|\\right|\\quad", "", latex)), ""]
        self.at = 0
        self.names = names
        self.indices = {}

    def take(self, *expected):
        token = self.tokens[self.at]
        assert not expected or token in expected, (token, expected, self.tokens)
        self.at += 1
        return token

    def skips(self, token):
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def raw_group(self):
        if not self.skips("{"):
            return self.take()
        text = ""
        while not self.skips("}"):
            text += self.take()
        return text

    def group(self, opening="{", closing="}"):
        self.take(opening)
        value = self.sum()
        self.take(closing)
        return value

    def sum(self):
        value = -self.product() if self.skips("-") else self.product()
        while self.tokens[self.at] in ("+", "-"):
            value = np.asarray(value + (1 if self.take() == "+" else -1) * self.product())
        return value

    def product(self):
        value = self.factor()
        while self.tokens[self.at] not in ENDS:
            value = value * self.factor() if self.skips(r"\odot") else times(value, self.factor())
        return value

    def summation(self):
        """Each index runs until it falls off the end of an array."""
        self.take("_")
        letters = self.raw_group()
        start = self.at

        def total(remaining):
            if not remaining:
                self.at = start
                value = self.product()
                ends.append(self.at)
                return value
            terms = []
            for self.indices[remaining[0]] in itertools.count():
                try:
                    terms.append(total(remaining[1:]))
                except IndexError:
                    if not terms:
                        raise
                    return sum(terms)

        ends = []
        value = total(letters)
        self.at = ends[0]
        return value

    def factor(self):
        value = self.primary()
        while self.tokens[self.at] in ("^", "_"):
            mark = self.take()
            if mark == "_":
                value = self.entry(value, self.raw_group())
            elif self.skips(r"\top"):
                value = value.T
            else:
                power = self.group().item()
                value = np.linalg.inv(value) if power == -1 else value**power
        return value

    def entry(self, value, subscripts):
        """Subscripts such as ij, or 2, 3:5 and : between commas, counted from 1."""
        index = []
        for item in subscripts if subscripts.isalpha() else subscripts.split(","):
            first, colon, last = item.partition(":")
            if colon:
                index.append(slice(int(first) - 1, int(last)) if first else slice(None))
            else:
                index.append(self.indices[item] if item.isalpha() else int(item) - 1)
        return column(value[tuple(index)])

    def size(self):
        inside = self.sum()
        self.take(r"\rvert")
        return abs(inside)

    def matrix(self):
        rows = [[self.sum()]]
        while (mark := self.take("&", "\\\\", r"\end{bmatrix}")) != r"\end{bmatrix}":
            rows += [] if mark == "&" else [[]]
            rows[-1].append(self.sum())
        return np.block(rows)

    def maximum(self):
        self.take("(")
        values = [self.sum()]
        while self.take(",", ")") == ",":
            values.append(self.sum())
        return np.max(np.broadcast_arrays(*values), axis=0)

    def norm(self):
        inside = self.sum()
        self.take(r"\rVert")
        order = self.raw_group() if self.skips("_") else "2"
        if inside.shape[1] > 1 and order in "2*":
            return column(np.linalg.norm(inside, {"2": 2, "*": "nuc"}[order]))
        return column(np.linalg.norm(inside.ravel(), {"F": 2, r"\infty": np.inf}.get(order) or float(order)))

    def primary(self):
        token = self.tokens[self.at]
        if token in "({":
            return self.group(token, ")" if token == "(" else "}")
        self.take()
        if token[0].isdigit():
            return column(float(token))
        if token == r"\cdot":  # before a power of ten
            return column(1)
        if token == r"\log" and self.skips(r"\det"):
            return column(np.linalg.slogdet(self.group("(", ")"))[1])
        if token in FUNCTIONS:
            return column(FUNCTIONS[token](self.group("(", ")")))
        special = {
            r"\mathbf{1}": lambda: np.ones((1, 1)).view(Ones),
            r"\frac": lambda: self.group() / self.group(),
            r"\tfrac": lambda: self.group() / self.group(),
            r"\sqrt": lambda: np.sqrt(self.group()),
            r"\sum": self.summation,
            r"\lVert": self.norm,
            r"\lvert": self.size,
            r"\max": self.maximum,
            r"\begin{bmatrix}": self.matrix,
        }
        return special[token]() if token in special else self.symbol(token.lstrip("\\"))

    def symbol(self, name):
        """As many subscripts as make a known name belong to it, and the others pick entries."""
        subscripts = self.raw_group().split(",") if self.skips("_") else []
        star = "_star" * (self.tokens[self.at : self.at + 2] == ["^", "*"])
        self.at += 2 * bool(star)
        for k in range(len(subscripts), -1, -1):
            whole = f"{name}{star}_{','.join(subscripts[:k])}" if k else name + star
            if whole in self.names:
                break
        value = self.names[whole]
        rest = subscripts[k:]
        if isinstance(value, list):
            value = value[int(rest.pop(0)) - 1]
        return self.entry(column(value), ",".join(rest)) if rest else column(value)


def value(latex, names, **indices):
    reader = Reader(latex, names)
    reader.indices = indices
    result = reader.sum()
    reader.take("")
    return np.asarray(result)


def sections(block):
    """The lines of an aligned block, under the headings "maximize", "subject to" and "where"."""
    found = {}
    for row in block.removeprefix("\\begin{aligned}\n").removesuffix("\n\\end{aligned}").split(" \\\\\n"):
        head, body = row.removeprefix("& ").split("&& ")[:2]
        if head.strip():
            lines = found.setdefault(re.search(r"\{(.*)\}", head)[1], [])
        lines.append(body.strip())
    return found


def _for_each(relation, names):
    with contextlib.suppress(IndexError):
        for i in itertools.count():
            yield from violations(relation, names, i=i)


def violations(line, names, **indices):
    """How far each relation on a line is from holding."""
    if line.endswith(EACH):
        yield max(_for_each(line.removesuffix(EACH), names))
        return
    for relation in line.split(r",\quad"):
        pieces = re.split(r"(\\le\b|\\ge\b|\\succeq|=)", relation)
        for left, sign, right in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            excess = value(left, names, **indices) - value(right, names, **indices)
            if sign == r"\succeq":
                excess = -np.linalg.eigvalsh(excess)
            yield float({"=": np.abs(excess), r"\ge": -excess}.get(sign, excess).max())
