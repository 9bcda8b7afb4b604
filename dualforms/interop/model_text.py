"""What the model files of LIBSVM and LIBLINEAR share: `key values` lines, a lone word, and then numbers."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from dualforms.errors import InputError

MAX_INDEX = 2**31 - 1  # indices and labels are C ints

# Each line that is not blank: its number, and its words.
Lines = list[tuple[int, list[str]]]


class Header:
    """`remedy` ends each complaint."""

    def __init__(self, lines: Lines, keys: Collection[str], remedy: str) -> None:
        self.remedy = remedy
        self.lines: dict[str, tuple[int, list[str]]] = {}
        for line, (key, *values) in lines:
            if next(reversed(self.lines), None) == "coef" and key not in keys:
                continue  # ThunderSVM's w for a linear kernel, which repeats what the support vectors say
            if key not in keys or key in self.lines:
                fault = "a second" if key in self.lines else "the unknown key"
                raise InputError(f"Line {line} has {fault} {key[:40]!r}. {remedy}")
            self.lines[key] = line, values

    @classmethod
    def split(cls, lines: Lines, last: str, keys: Collection[str], remedy: str) -> tuple[Header, Lines]:
        """The header, which ends with the word `last`, and the lines after it."""
        end = next((k for k, (_, words) in enumerate(lines) if words == [last]), None)
        if end is None:
            raise InputError(f"It has no line {last!r}, so it is cut short. {remedy}")
        return cls(lines[:end], keys, remedy), lines[end + 1 :]

    def _values(self, key: str, size: int) -> tuple[int, list[str]]:
        if key not in self.lines:
            raise InputError(f"Its header has no {key}. {self.remedy}")
        line, values = self.lines[key]
        if len(values) != size:
            raise InputError(
                f"Line {line} has {len(values)} values for {key}, and needs {size}. {self.remedy}"
            )
        return line, values

    def word(self, key: str, choices: Collection[str]) -> str:
        line, (word,) = self._values(key, 1)
        if word not in choices:
            raise InputError(f"Line {line} has the {key} {word[:40]!r}. The format has {', '.join(choices)}.")
        return word

    def numbers(self, key: str, size: int, kind: type) -> list[Any]:
        line, values = self._values(key, size)
        return [number(value, kind, line, self.remedy) for value in values]

    def count(self, key: str) -> int:
        return int(self.numbers(key, 1, int)[0])

    def labels(self, k: int) -> tuple[int, ...]:
        labels = self.numbers("label", k, int)
        if len(set(labels)) < k:
            raise InputError(f"Line {self.lines['label'][0]} repeats a label. {self.remedy}")
        return tuple(labels)


def number(text: str, kind: type, line: int, remedy: str) -> Any:
    try:
        value = kind(text)
        in_range = -MAX_INDEX - 1 <= value <= MAX_INDEX if kind is int else math.isfinite(value)
        if in_range and "_" not in text:
            return value
    except ValueError:
        pass
    wanted = "a 32-bit whole number" if kind is int else "a finite number"
    raise InputError(f"Line {line} has {text[:40]!r} in place of {wanted}. {remedy}")
