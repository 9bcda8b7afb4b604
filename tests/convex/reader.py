"""Reads the LaTeX of a dual back into numbers, as a person would. It shares no code with the writer."""

import itertools
import re

import numpy as np

TOKEN = re.compile(r"\\mathbf\{1\}|\\operatorname\{\w+\}|\\[a-zA-Z]+|\d+\.?\d*|\S")
ENDS = {"", "+", "-", ")", "}", ",", r"\rVert", r"\rvert"}
FUNCTIONS = {
    r"\log": np.log,
    r"\exp": np.exp,
    r"\operatorname{tr}": np.trace,
    r"\operatorname{vec}": lambda M: M.reshape(-1, 1),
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

    def entry(self, value, letters):
        return column(value[tuple(self.indices[letter] for letter in letters)])

    def norm(self):
        inside = self.sum()
        self.take(r"\rVert")
        order = self.raw_group() if self.skips("_") else "2"
        assert inside.shape[1] == 1 or order == "F"
        return column(np.linalg.norm(inside.ravel(), {"F": 2, r"\infty": np.inf}.get(order) or float(order)))

    def primary(self):
        token = self.tokens[self.at]
        if token in "({":
            return self.group(token, ")" if token == "(" else "}")
        self.take()
        if token[0].isdigit():
            return column(float(token))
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
        }
        return special[token]() if token in special else self.symbol(token.lstrip("\\"))

    def symbol(self, name):
        if self.tokens[self.at] == "_" and self.tokens[self.at + 2].isdigit():
            self.take()
            number = self.raw_group()
            if f"{name}_{number}" not in self.names:
                return column(self.names[name][int(number) - 1])
            name = f"{name}_{number}"
        if self.tokens[self.at : self.at + 2] == ["^", "*"]:
            self.at += 2
            name += "_star"
        return column(self.names[name])


def value(latex, names):
    reader = Reader(latex, names)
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


def violations(line, names):
    """How far each relation on a line is from holding."""
    for relation in line.split(r",\quad"):
        pieces = re.split(r"(\\le\b|\\ge\b|\\succeq|=)", relation)
        for left, sign, right in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            excess = value(left, names) - value(right, names)
            if sign == r"\succeq":
                excess = -np.linalg.eigvalsh(excess)
            yield float({"=": np.abs(excess), r"\ge": -excess}.get(sign, excess).max())
