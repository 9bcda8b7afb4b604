"""One column of cells, and its reading as numbers or as categories."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dualforms._core.types import Array
from dualforms.data import _numbers
from dualforms.data._text import HEADER, folded, listed, quoted, tidy
from dualforms.errors import InputError

_WITH_UNIT = re.compile(r"([$€£¥<>~] ?)?[-+]?\d[\d.,]*( ?[^\d\s.,-][^\d]{0,11}\d?)?")
_FIRST_CELLS = 20  # which nearly always prove the decimal mark
_R_REPEAT = re.compile(r"[1-9]\d*\.[1-9]\d?")


class Parsed(Sequence[str]):
    """Cells whose text is slow to get. `values` is what `_numbers.plain` would make of them."""

    values: Array | None
    may_have_point: bool


@dataclass(eq=False)
class Column:
    name: str
    has_name: bool
    cells: Sequence[str]
    lines: Sequence[int]
    # The decimal marks that the whole file is known to use.
    file_marks: frozenset[str] = frozenset()
    # A cell whose point may well group thousands.
    doubtful: str | None = None
    # Whether the file declares that the cells are categories.
    is_nominal: bool = False

    def __str__(self) -> str:
        return f"column {quoted(self.name)}" if self.has_name else self.name

    def error(self, cell: str, problem: str) -> InputError:
        return InputError(f"Line {self.lines[self.cells.index(cell)]}, {self}: {quoted(cell)} {problem}")

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each cell occurs, apart from the missing ones."""
        counts = Counter(self.cells)
        for cell in _numbers.MISSING:
            del counts[cell]
        return counts

    @cached_property
    def plain(self) -> Array | None:
        """The values, if every cell is a finite number with at most a decimal point."""
        return self.cells.values if isinstance(self.cells, Parsed) else _numbers.plain(self.cells)

    @property
    def has_point(self) -> bool:
        may_have = not isinstance(self.cells, Parsed) or self.cells.may_have_point
        return may_have and any("." in cell for cell in self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether numbers were meant, so that a word among them is a mistake and not a category."""
        if self.plain is not None:
            return True
        numbers = {cell for cell in self.counts if _numbers.is_number(cell)}
        words = [cell for cell in self.counts if cell not in numbers and not _numbers.is_absent(cell)]
        n_numbers, n_words = (sum(self.counts[cell] for cell in cells) for cells in (numbers, words))
        # A short scale such as 2, 3, 4, "more".
        if len(self.counts) <= 8 and all(map(str.isdigit, numbers)) and n_words >= max(5, n_numbers / 4):
            return False
        # Identifiers, some of which happen to be numbers.
        if len(words) > max(8, len(self.cells) / 3):
            return False
        return bool(numbers) and (n_numbers >= n_words or len(numbers) > max(len(words), 5))

    @property
    def hardly_repeats(self) -> bool:
        """As names, identifiers and sequences do."""
        return len(self.counts) > max(8, self.counts.total() / 2)

    @property
    def is_distinct(self) -> bool:
        return self.hardly_repeats or len(self.counts) == len(self.cells)

    @property
    def counts_up(self) -> bool:
        """Whether ten or more rows count from 0 or 1. Joined frames start again, but seldom."""
        values = self.plain
        if values is None or len(values) < 10 or values.min() not in (0, 1):
            return False
        return bool(np.mean(np.diff(values) == 1) >= 0.9)

    @property
    def could_name_rows(self) -> bool:
        """Whether it holds text, or nearly only whole numbers. R calls a repeat of its row 3 `3.1`."""
        # Repeats count only where they are under twice the whole numbers, so these shares settle it.
        if self.plain is not None and not 0.29 < (share := np.mean(self.plain % 1 == 0)) < 0.91:
            return bool(share > 0.9)
        whole = sum(n for cell, n in self.counts.items() if _numbers.is_whole(cell))
        repeats = sum(n for cell, n in self.counts.items() if _R_REPEAT.fullmatch(cell))
        if len(self.counts) == len(self.cells) and whole > repeats / 2:
            whole += repeats
        return not self.is_numeric or whole > 0.9 * self.counts.total()

    @property
    def is_unique_text(self) -> bool:
        return not (self.is_numeric or self.is_nominal) and self.hardly_repeats

    def numbers(self, remedy: str = "Correct the cell") -> Array:
        """The values, with NaN where one is missing."""
        if self.doubtful:
            raise self._ambiguous(self.doubtful)
        if self.plain is not None and "," not in self.file_marks:
            return self.plain
        mark = self._decimal_mark()
        values = dict.fromkeys(_numbers.MISSING, math.nan)
        for cell in self.counts:
            value = math.nan if _numbers.is_absent(cell) else _numbers.parse(cell, mark)
            if value is None and _numbers.is_number(cell):
                raise self.error(cell, f"does not use the decimal mark '{mark}' as the others do. {remedy}.")
            if value is None or math.isinf(value):
                if self.has_name and tidy(cell) == self.name:
                    raise self.error(cell, "repeats the header. Delete the line.")
                if cell == self.cells[0] and not re.search(r"[\d#]|inf", cell):
                    header = "a second header, delete it" if self.has_name else f"a header, pass {HEADER}"
                    remedy += f". If the line is {header}"
                raise self.error(cell, f"is not a finite number. {remedy}.")
            values[cell] = value
        return np.array([values[cell] for cell in self.cells])

    def _decimal_mark(self) -> str:
        if own := _numbers.proven_marks(self.counts):
            return Counter(own).most_common(1)[0][0]
        if len(self.file_marks) == 1:
            return next(iter(self.file_marks))
        for cell in self.counts:
            if ("," in cell or ("." in cell and self.file_marks)) and _numbers.is_number(cell):
                raise self._ambiguous(cell)
        return "."

    def _ambiguous(self, cell: str) -> InputError:
        return self.error(
            cell,
            f"could be {_numbers.parse(cell, '.'):g} or {_numbers.parse(cell, ','):g}. "
            "Save the file with commas between the cells, decimal points and no thousands separators.",
        )

    def refuse_units(self) -> None:
        """Amounts such as `39.1 mm` or `$5` must not pass for categories, though `3G` or `2nd` may."""
        amounts = [cell for cell in self.counts if _WITH_UNIT.fullmatch(cell)]
        units = {re.sub(r"[-+\d.,\s]", "", cell) for cell in amounts} - {""}
        measured = len(amounts) > 5 or any(re.search(r"\d[.,]\d|[%$€£¥]", cell) for cell in amounts)
        if measured and not self.is_nominal and len(units) == 1 and 2 * len(amounts) > len(self.counts):
            cell = next(cell for cell in amounts if not _numbers.is_number(cell))
            raise self.error(cell, "is a number with a unit. Keep only the numbers in this column.")

    def spellings(self, notes: list[str]) -> dict[str, str]:
        """The category of each cell. A rare other spelling is a slip; a common one may be meant."""
        groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        written = {cell: tidy(cell) for cell in self.counts}
        for cell, text in written.items():
            groups[folded(text)][text] += self.counts[cell]
        usual = {key: group.most_common(1)[0][0] for key, group in groups.items()}
        for cell, text in written.items():
            group = groups[folded(text)]
            main = usual[folded(text)]
            if text == main:
                continue
            if group[text] > max(1, group.total() / 10):
                raise self.error(
                    cell,
                    f"({group[text]} rows) is nearly {quoted(main)} ({group[main]} rows). "
                    "Spell them alike if they are the same, or rename one if they are not.",
                )
            notes.append(f"Read {quoted(text)} as {quoted(main)} in {self}.")
        return {cell: usual[folded(text)] for cell, text in written.items()}


def settle_decimal_marks(columns: list[Column]) -> None:
    """Let a 1,5 or a 1.5 anywhere in the file say what a 1,500 or a 1.500 elsewhere means."""
    with_commas = (column for column in columns if column.plain is None and "," in "".join(column.cells))
    if any(column.is_numeric for column in with_commas):
        numeric = (column for column in columns if column.is_numeric)
        marks = frozenset(mark for column in numeric for mark in _numbers.proven_marks(column.counts))
        for column in columns:
            column.file_marks = marks


def question_points(columns: list[Column], notes: list[str]) -> None:
    """Where nothing proves the decimal mark, 1.250 gets a note, and beside a bare 980 it is an error."""
    numeric = [column for column in columns if column.is_numeric]
    if any(_numbers.proven_marks(islice(column.cells, _FIRST_CELLS)) for column in numeric):
        return
    dotted = [column for column in numeric if column.has_point]
    if any(c.file_marks or any(_numbers.proven_marks([cell]) for cell in c.cells) for c in dotted):
        return
    noted = []
    for column in dotted:
        cell = next((cell for cell in column.counts if "." in cell and _numbers.is_number(cell)), None)
        digits = {len(bare) for other in column.counts if (bare := other.lstrip("+-")).isdigit()}
        if cell and max(digits, default=0) == 3:
            column.doubtful = cell
        elif cell and max(digits, default=0) < 3:
            noted.append(f"{quoted(cell)} in {column}")
    if noted:
        notes.append(
            f"Read the point as a decimal mark in {listed(noted, 3)}. If it groups thousands, remove it."
        )
