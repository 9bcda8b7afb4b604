"""Which column of a training table is the target, which are features, and which are left out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile
from numbers import Integral
from statistics import median

import numpy as np

from dualforms._core.types import Array
from dualforms.data._column import Column
from dualforms.data._numbers import plain
from dualforms.data._table import Table
from dualforms.data._text import IGNORE, KEEP, SEQUENCE, TARGET, listed, name_key, quoted
from dualforms.errors import InputError

# Matched against a name's key. The first line has what pandas, R and their kin call a saved index.
_INDEX_NAME = re.compile(
    r"unnamed:.*|level\d|indexlevel\d|\.\.\.\d+|(index|idx)(\.\d+|\(\d+\))?|row\.?(names?|index|idx)|#|obs"
    r"|(row|serial|s[lr]?|case|record|sample|subject|patient|user|customer)\.?(id|no|nr|#|(code)?num(ber)?)"
    r"|(u|uu|gu)?id(\.?\d+|\(\d+\)|no|num(ber)?|#|code)?|identifier|observation"
)
_ID_AFFIX = re.compile(r".*([ _.-](id|Id|ID)|[a-z](Id|ID))|(id|Id|ID)[_.].*")
# These also name measurements (nitric oxide, a coordinate), so the values must agree. X is R's saved index.
_DOUBTFUL_NAME = re.compile(r"X(\.\d+)?|(?i:(no|nr|row)\.?)")
_DOUBTFUL_FIRST_NAMES = frozenset(["record", "case", "sample", "subject", "serial", "s/n", "key", "pk"])
# Too many measurements end like this (acid, atomic number) to leave one out, so it gets a note.
_SUSPECT_NAME = re.compile(r".*(id|no\.?|nr\.?|num|number|#|index|idx|code|key)")
_TARGET_NAMES = frozenset(["label", "class", "target", "outcome", "response"])
_NOT_TARGET_NAMES = frozenset(
    ["year", "date", "timestamp", "id", "name", "note", "notes", "comment", "comments", "remarks"]
)


def assign(
    table: Table,
    target: object,
    ignore: Iterable[object],
    keep: Iterable[object],
    sequence: object,
    notes: list[str],
    unlabelled: bool = False,
) -> tuple[Column | None, list[Column]]:
    """The target, unless the table is `unlabelled`, and the features or the one column of sequences."""
    ignored = [column for choice in ignore for column in _find_each(table, choice, IGNORE)]
    kept = [column for choice in keep for column in _find_each(table, choice, KEEP)]
    y = None if target is None else _find(table, target, TARGET)
    strings = None if sequence is None or sequence is True else _find(table, sequence, SEQUENCE)
    for chosen in filter(None, (y, strings, *kept)):
        if chosen in ignored or chosen is y is strings:
            raise InputError(f"The {chosen} has two roles. Give it one of target, ignore, keep and sequence.")
    free = [column for column in table.columns if column not in (*ignored, y, strings)]
    if sequence is True:
        free.remove(strings := _find_sequences(free))
    seeks_target = y is None and not unlabelled
    for column in [column for column in free if column not in kept and _is_index(column, table)]:
        is_label = seeks_target and column is free[-1] and not column.is_distinct  # as a last `class_id` is
        if len(free) > seeks_target + (strings is None) and not is_label:
            free.remove(column)
            notes.append(f"Left out {column}: it numbers or names the rows. To use it, pass {KEEP}.")
    if seeks_target and free:
        free.remove(y := _label_of_sequences(free) if strings else _last(free, table))
        notes.append(f"The target is {y}. Choose another with {TARGET}.")
    if unlabelled:
        if not strings:
            _require_features(free, kept, notes)
    elif y is None or not (free or strings):
        raise InputError(
            f"A target and at least one feature are needed, and the columns are {table.names()}. "
            "Separate the cells by commas, semicolons, tabs or blanks, and ignore fewer of them."
        )
    first = table.columns[0]
    if first in free and not (strings or first in kept) and _may_number_rows(first):
        notes.append(f"The whole numbers in {first} are a feature. If they are identifiers, pass {IGNORE}.")
    if strings:
        rest = f" Not used: {listed(free)}." if free else ""
        notes.append(f"The sequences are in {strings}.{rest}")
    return y, [strings] if strings else free


def _require_features(free: list[Column], kept: list[Column], notes: list[str]) -> None:
    """With no target, a column of labels would become a feature unnoticed."""
    if not free:
        raise InputError("No column is left to be a feature. Ignore fewer of them.")
    if labelled := [c for c in free if c not in kept and name_key(c.name) in _TARGET_NAMES]:
        raise InputError(
            f"This method needs no target, but the {labelled[0]} is named like one. Leave it out of the "
            f"features with {TARGET}, or use it with {KEEP}."
        )
    notes.append(f"There is no target, so {free[-1]} is a feature too. To leave labels out, pass {TARGET}.")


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


def _find_each(table: Table, choice: object, option: str) -> list[Column]:
    is_list = isinstance(choice, str) and not table.named(choice)
    return [_find(table, part, option) for part in (str(choice).split(",") if is_list else [choice])]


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
    """Whether it is named like an index or is an unnamed first column, and holds no measurements."""
    if not table.has_header:
        return column is table.columns[0] and _numbers_rows(column, table)
    if not column.has_name:
        is_named = column in takewhile(lambda other: not other.has_name, table.columns)
    elif column.name == "X" and any(other.name == "Y" for other in table.columns):
        is_named = column.counts_up and column.is_distinct
    elif _DOUBTFUL_NAME.fullmatch(column.name):
        is_placed = column.name[0] != "X" or (column.is_numeric and column in table.columns[:3])
        is_named = is_placed and (column.is_distinct or column.counts_up)
    elif column is table.columns[0] and name_key(column.name) in _DOUBTFUL_FIRST_NAMES:
        is_named = column.hardly_repeats or column.counts_up
    else:
        is_named = bool(_INDEX_NAME.fullmatch(name_key(column.name)) or _ID_AFFIX.fullmatch(column.name))
    return is_named and column.could_name_rows


def _may_number_rows(column: Column) -> bool:
    is_suspect = not column.has_name or _SUSPECT_NAME.fullmatch(name_key(column.name))
    if not ((column.counts_up or is_suspect) and column.is_numeric and column.could_name_rows):
        return False
    return column.counts_up or column.hardly_repeats


def _numbers_rows(column: Column, table: Table) -> bool:
    """With no name to go by: whether whole numbers count the rows, sample them, or are long codes."""
    n = len(column.cells)
    if column.counts_up:  # but not round and round, as the days of a month do
        return len(column.counts) > 31 or 2 * len(column.counts) >= n
    values = column.plain
    if values is None or n < 30 or not (_is_whole(values) and column.hardly_repeats):
        return False
    if 0 <= values.min() <= values.max() <= n:  # in a sample, a number repeats only with its whole row
        return len(set(zip(*(other.cells for other in table.columns), strict=True))) == len(column.counts)
    return bool(np.median(values) >= 1e5 and np.mean(values % 10 == 0) < 0.5)  # prices are round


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
    values = [v for column in rest if (v := _present_values(column)) is not None and len(v)]
    if len(values) < max(2, len(rest)):
        return False
    *middle, last = map(_is_whole, values)
    if not last:
        is_label = _has_few_values(first) and (not first.is_numeric or _is_whole(first.numbers()))
        return is_label and not any(middle)
    if not (all(middle) and _has_few_values(first)):
        return False
    distinct = len(rest[-1].counts)
    if first.is_numeric:
        return distinct > 2 * len(first.counts) and distinct > 10
    return 2 * distinct > median(len(column.counts) for column in rest[:-1]) and distinct > 2


def _present_values(column: Column) -> Array | None:
    return plain(list(column.counts)) if column.plain is None else column.plain


def _has_few_values(column: Column) -> bool:
    most = min(100, len(column.cells) / 2)
    if column.plain is not None and len(np.unique(column.plain[:1000])) > most:  # spares reading its text
        return False
    return len(column.counts) <= most


def _is_whole(values: Array) -> bool:
    return bool(np.all(values == np.round(values)))
