"""Reads LaTeX back as arithmetic, as a student with a calculator would. It shares no code with display."""

import re

import numpy as np

TOKEN = re.compile(r"\\begin\{bmatrix\}|\\end\{bmatrix\}|\\[a-zA-Z]+|\\\\|\d+\.?\d*|\S")
RELATIONS = ("=", r"\le", r"\ge")
ENDS = {"+", "-", ")", "}", ",", "&", r"\\", r"\rvert", r"\rVert", r"\end{bmatrix}", None, *RELATIONS}
FUNCTIONS = {r"\log": np.log, r"\exp": np.exp, r"\tanh": np.tanh, r"\max": np.maximum, r"\min": np.minimum}


def column(values):
    return np.asarray(values, dtype=float).reshape(-1, 1)


def times(a, b):
    value = a @ b if np.size(a) > 1 and np.size(b) > 1 else a * b
    return np.ravel(value)[0] if np.size(value) == 1 else value


class Reader:
    """Vectors are columns. `names` holds numbers, vectors and functions, and "rows" the range of a sum."""

    def __init__(self, latex, names):
        latex = re.sub(r"\\left|\\right|\\quad", "", latex).replace(r"\ell^*", r"\conjugate")
        latex = re.sub(r"\\?(xi|mu|eta|a)\^\*", r"\\\1star ", latex)
        latex = re.sub(r"\\operatorname\{(\w+)\}|\\text\{(\w+)\}", lambda m: "\\" + (m[1] or m[2]), latex)
        self.tokens, self.at, self.names = [*TOKEN.findall(latex), None], 0, dict(names)

    def peek(self):
        return self.tokens[self.at]

    def take(self, expected=None):
        self.at += 1
        assert expected in (None, self.tokens[self.at - 1]), (expected, self.tokens, self.at)
        return self.tokens[self.at - 1]

    def relation(self):
        """Value, sign, value, ... up to the end."""
        parts = [self.sum()]
        while self.peek() in RELATIONS:
            parts += [self.take(), self.sum()]
        assert self.peek() is None, (self.tokens, self.at)
        return parts

    def sum(self):
        total = 0 if self.peek() == "-" else self.product()
        while self.peek() in ("+", "-"):
            total = total + (1 if self.take() == "+" else -1) * self.product()
        return total

    def product(self):
        value = self.factor()
        while self.peek() not in ENDS:
            entrywise = self.peek() in (r"\odot", r"\cdot") and self.take()
            value = value * self.factor() if entrywise else times(value, self.factor())
        return value

    def factor(self):
        value = self.atom()
        while self.peek() in ("^", "_"):
            if self.take() == "_":
                value = self.entries(value)
            elif self.peek() == r"\top":
                value = self.take() and np.transpose(value)
            else:
                value = value ** self.atom()
        return value

    def entries(self, value):
        if self.peek() != "{":
            picked = [self.take()]
        else:
            end = self.tokens.index("}", self.at)
            picked, self.at = [t for t in self.tokens[self.at + 1 : end] if t != ","], end + 1
        where = [int(t) - 1 if t.isdigit() else self.names[t] for t in picked]
        if picked in (["i", "j"], ["i", "i"]):
            return value[tuple(where)]
        return times(1, column(np.ravel(value)[where]))

    def closed(self, end):
        value = self.sum()
        self.take(end)
        return value

    def arguments(self):
        self.take("(")
        values = [self.sum()]
        while self.take() == ",":
            values.append(self.sum())
        return values

    def atom(self):
        token = self.take()
        if token[0].isdigit():
            return float(token)
        if token in "({":
            return self.closed(")" if token == "(" else "}")
        if method := getattr(self, "read_" + token.strip("\\}").replace("{", "_"), None):
            return method()
        if token == "w" and self.tokens[self.at : self.at + 2] == ["_", "0"]:
            self.at += 2
            return self.names["w0"]
        value = FUNCTIONS.get(token) or self.names[token.lstrip("\\")]
        return value(*self.arguments()) if callable(value) else value

    def read_frac(self):
        return self.atom() / self.atom()

    read_tfrac = read_frac

    def read_lvert(self):
        return np.abs(self.closed(r"\rvert"))

    def read_lVert(self):
        vector = np.ravel(self.closed(r"\rVert"))
        return np.linalg.norm(vector, self.take() and self.atom() if self.peek() == "_" else 2)

    def read_mathbf(self):
        self.at += len(["{", "1", "}", "^", r"\top"])
        return np.sum(self.factor())

    def read_sum(self):
        self.take("_")
        index, start, total = self.take(), self.at, 0
        outer = self.names.get(index)
        for row in self.names["rows"]:
            self.names[index], self.at = row, start
            total = total + self.product()
        self.names[index] = outer
        return total

    def read_phi(self):
        entry = self.peek() == "_" and self.take() and self.take()
        assert [self.take() for _ in range(5)] == list("(x_i)")
        features = self.names["Phi"][self.names["i"]]
        return features[self.names[entry]] if entry else column(features)

    def read_begin_bmatrix(self):
        rows = [[self.sum()]]
        while (mark := self.take()) != r"\end{bmatrix}":
            rows += [[]] * (mark != "&")
            rows[-1].append(self.sum())
        return np.array(rows)


def value(latex, names):
    (found,) = Reader(latex, names).relation()
    return found


def instances(latex, names):
    """A relation's parts for each value of its free index, where it has one."""
    if r"\phi_k" in latex:
        free = [{"k": k} for k in range(names["Phi"].shape[1])]
    else:
        unbound = re.sub(r"\\sum_i.*?(?==|\\[lg]e|$)", "", latex)
        free = [{"i": i} for i in names["rows"]] if "_i" in unbound else [{}]
    return [Reader(latex, names | index).relation() for index in free]


def cells(block):
    """The lines of an aligned block, each split into its cells."""
    lines = block.removeprefix("\\begin{aligned}\n").removesuffix("\n\\end{aligned}").split(" \\\\\n")
    return [[cell.strip() for cell in line.removeprefix("&").split("&&")] for line in lines]


def statements(block):
    """The statement in symbols and, if it is there, the one in numbers. Each maps a heading to its lines."""
    found, heading = [], None
    for head, *rest in cells(block):
        if match := re.match(r"\\underset\{(.*)\}\{\\text\{(\w+)\}\}", head):
            found.append({"variables": match[1], "sense": match[2], "subject to": [], "where": []})
        if head:
            heading = "objective" if match else head.removeprefix(r"\text{").removesuffix("}")
        if rest[0]:
            found[-1].setdefault(heading, []).append(rest)
    return found


def relations(lines):
    return [part for line in lines for part in line[0].split(r",\quad ")]


def defined(lines, names):
    """`names`, with all that the lines after "where" define."""
    names, parts = dict(names), [re.sub(r" \\quad \\text.*", "", part) for part in relations(lines)]
    for part in parts:
        if match := re.fullmatch(r"\\?(C|lambda|nu|varepsilon|n) = (?:\\sum_i s_i = )?(.*)", part):
            names[match[1]] = value(match[2], {})
        elif (
            match := re.fullmatch(r"(H|\\ell|\\ell\^\*|\\operatorname\{huber\})\((.*?)\) = (.*)", part)
        ) and r"\sup" not in part:
            name = {"H": "H", r"\ell": "ell", r"\ell^*": "conjugate"}.get(match[1], "huber")
            names[name] = function(match[2].split(", "), match[3], names)
        elif match := re.search(r"K\(x, z\) = (.*)", part):
            K, X = function("xz", match[1], {}), names["X"]
            names["K"] = np.array([[K(column(a), column(b)) for b in X] for a in X])
    for part in parts:
        if match := re.fullmatch(r"\\?(alpha|b|f)_(\w) = (.*)", part):
            vector = names[match[1]] = np.array(names.get(match[1], np.zeros((len(names["X"]), 1))))
            for i in names["rows"] if match[2] == "i" else [int(match[2]) - 1]:
                vector[i] = value(match[3], names | {"i": i})
    return names


def function(parameters, body, names):
    return lambda *values: value(body, names | dict(zip(parameters, values, strict=True)))
