"""Which column of a training table is the target, which are features, and which are left out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from numbers import Integral
from statistics import median

import numpy as np

from dualforms._core.types import Array
from dualforms.data._column import Column
from dualforms.data._numbers import plain
from dualforms.data._table import Table
from dualforms.data._text import IGNORE, SEQUENCE, TARGET, listed, name_key, quoted
from dualforms.errors import InputError

_INDEX_NAME = re.compile(r"unnamed:\d+|#|obs|observation|id|idx|index|row(id|names?|number)?|no|nr")
_ID_SUFFIX = re.compile(r".*([ _.](id|Id|ID)|[a-z](Id|ID))")
_TARGET_NAMES = frozenset(["label", "class", "target", "outcome", "response"])
_NOT_TARGET_NAMES = frozenset(
    ["year", "date", "timestamp", "id", "name", "note", "notes", "comment", "comments", "remarks"]
)


def assign(
    table: Table, target: object, ignore: Iterable[object], sequence: object, notes: list[str]
) -> tuple[Column, list[Column]]:
    """The target, and the features or the one column of sequences."""
    ignored = [column for choice in ignore for column in _find_each(table, choice)]
    y = None if target is None else _find(table, target, TARGET)
    strings = None if sequence is None or sequence is True else _find(table, sequence, SEQUENCE)
    for chosen in filter(None, (y, strings)):
        if chosen in ignored or y is strings:
            raise InputError(f"The {chosen} has two roles. Name it once among target, ignore and sequence.")
    free = [column for column in table.columns if column not in (*ignored, y, strings)]
    if sequence is True:
        free.remove(strings := _find_sequences(free))
    for column in [column for column in free if _is_index(column, table)]:
        if len(free) > (y is None) + (strings is None):
            free.remove(column)
            notes.append(f"Left out {column}: it numbers or names the rows.")
    if y is None and free:
        free.remove(y := _label_of_sequences(free) if strings else _last(free, table))
        notes.append(f"The target is {y}. Choose another with {TARGET}.")
    if y is None or not (free or strings):
        raise InputError(
            f"A target and at least one feature are needed, and the columns are {table.names()}. "
            "Separate the cells by commas, semicolons, tabs or blanks, and ignore fewer of them."
        )
    if strings:
        rest = f" Not used: {listed(free)}." if free else ""
        notes.append(f"The sequences are in {strings}.{rest}")
    return y, [strings] if strings else free


def _find(table: Table, choice: object, option: str) -> Column:
    """A name wins over a position. Positions count from 1, and from -1 at the end."""
    if isinstance(choice, str) and (column := table.named(choice)):
        return column
    if isinstance(choice, str | Integral) and re.fullmatch(r"[+-]?\d{1,9}", str(choice).strip()):
        position = int(str(choice))
        if 1 <= abs(position) <= len(table.columns):
            return table.columns[position - (position > 0)]
    names = f"one of {table.names()}, or " if table.has_header else ""
    raise InputError(
        f"There is no column {quoted(choice)}. Give {option} {names}a position from 1 to "
        f"{len(table.columns)} (-1 is the last)."
    )


def _find_each(table: Table, choice: object) -> list[Column]:
    is_list = isinstance(choice, str) and not table.named(choice)
    return [_find(table, part, IGNORE) for part in (str(choice).split(",") if is_list else [choice])]


def _find_sequences(columns: list[Column]) -> Column:
    lengths = {c: median(map(len, c.counts)) for c in columns if c.counts and not c.is_numeric}
    long = [column for column, length in lengths.items() if 2 * length > max(lengths.values())]
    if len(long) > 1:
        long = [column for column in long if 2 * len(column.counts) > len(column.cells)]
    if len(long) != 1:
        raise InputError(f"No one column stands out as the sequences. Name it with {SEQUENCE}.")
    return long[0]


def _label_of_sequences(columns: list[Column]) -> Column:
    candidates = [column for column in columns if not column.is_unique_text] or columns
    if len(candidates) > 1:
        raise InputError(f"The target could be {listed(candidates)}. Choose it with {TARGET}.")
    return candidates[0]


def _is_index(column: Column, table: Table) -> bool:
    is_first = column is table.columns[0]
    named = _INDEX_NAME.fullmatch(name_key(column.name)) or _ID_SUFFIX.fullmatch(column.name)
    if not (is_first or named) or len(column.counts) < len(column.cells):
        return False
    if table.has_header:
        whole = not column.is_numeric or all(cell.removesuffix(".0").isdigit() for cell in column.cells)
        return whole and (bool(named) or not column.has_name)
    n = len(column.cells)
    return n >= 10 and any(list(column.cells) == [str(i + base) for i in range(n)] for base in (0, 1))


def _last(columns: list[Column], table: Table) -> Column:
    """The last column, unless the file itself suggests that it is not the target."""
    *others, last = columns
    labelled = [column for column in others if name_key(column.name) in _TARGET_NAMES]
    if name_key(last.name) in _TARGET_NAMES or not others:
        return last
    if last.is_unique_text:
        last.refuse_units()
        doubt = f"its text hardly repeats. If it holds sequences, pass {SEQUENCE}"
    elif labelled:
        doubt = f"there is a {labelled[0]}"
    elif name_key(last.name) in _NOT_TARGET_NAMES:
        doubt = "its name suggests otherwise"
    elif not table.has_header and _label_comes_first(columns):
        doubt = f"it looks like a feature and {columns[0]} like a label"
    else:
        return last
    raise InputError(
        f"By default the target is the last column, here {last}, but {doubt}. "
        f"Choose the target with {TARGET}: a name, 1 for the first column or -1 for the last."
    )


def _label_comes_first(columns: list[Column]) -> bool:
    """Whether the first column has few values and is unlike the rest, among which the last blends in."""
    first, *rest = columns
    values = [v for column in rest if (v := plain(list(column.counts))) is not None and len(v)]
    if len(values) < max(2, len(rest)) or len(first.counts) > min(100, len(first.cells) / 2):
        return False
    *middle, last = values
    if not _is_whole(last):
        is_label = not first.is_numeric or _is_whole(first.numbers())
        return is_label and not any(map(_is_whole, middle))
    if not all(map(_is_whole, middle)):
        return False
    if first.is_numeric:
        return len(last) > 2 * len(first.counts) and len(last) > 10
    return 2 * len(last) > median(map(len, middle)) and len(last) > 2


def _is_whole(values: Array) -> bool:
    return bool(np.all(values == np.round(values)))
