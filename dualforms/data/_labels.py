"""The target column as numbers or as class labels."""

from __future__ import annotations

import math
import re
from collections import defaultdict

import numpy as np

from dualforms._core.types import Array
from dualforms.data._column import Column
from dualforms.data._numbers import is_number
from dualforms.data._text import TARGET, listed, matched, quoted, tidy
from dualforms.data.schema import Label, Schema
from dualforms.errors import InputError

# More different numbers than this are taken for a quantity.
MOST_CLASSES = 20
_SAME_NUMBER = re.compile(r"^\+|[.,]0*$")
_CHECK = f"Correct the cell, or choose another target with {TARGET}"


def values(column: Column, task: str | None, schema: Schema | None, notes: list[str]) -> tuple[Array, Array]:
    """The target of each row, and where it is missing."""
    known = [label for label in (schema.labels or ()) if isinstance(label, str)] if schema else []
    is_text = column.plain is None and column.counts and not any(map(is_number, column.counts))
    if task == "regression" and not schema and is_text:
        column.refuse_units()
        raise InputError(
            f"The target, {column}, holds text such as {quoted(next(iter(column.counts)))}, and a regression "
            f"needs numbers. Choose another with {TARGET}, or use a classifier."
        )
    if not known and (schema or task == "regression" or column.is_numeric):
        y = column.numbers("Correct the cell" if schema else _CHECK)
        if task == "regression" or (schema and not schema.labels):
            return y, np.isnan(y)
        return _kept_apart(column, y, task, schema is None, notes), np.isnan(y)
    if not schema:
        column.refuse_units()
    spelled = matched(column.counts, known) if schema else column.spellings(notes)
    texts = [spelled.get(cell, "") for cell in column.cells]
    if max(map(len, texts)) > 1000:
        raise InputError(
            f"The labels in {column} run to over 1,000 characters. Choose another with {TARGET}."
        )
    y = np.array(texts)
    return y, y == ""


def _kept_apart(column: Column, y: Array, task: str | None, training: bool, notes: list[str]) -> Array:
    """The numbers y, or their text where they are classes that numbers would merge, as `1.1` and `1.10`."""
    distinct = np.unique(y[~np.isnan(y)])
    if task is None and len(distinct) > max(2, min(MOST_CLASSES, len(y) / 2)):
        return y
    # The first cell of each value, for each way to write it. +1, 1 and 1.0 are one way.
    ways: defaultdict[float, dict[str, str]] = defaultdict(dict)
    texts = {}
    for cell, value in dict(zip(column.cells, y.tolist(), strict=True)).items():
        if not math.isnan(value):
            way = f"{value:.15g}" if "e" in cell.lower() else _SAME_NUMBER.sub("", cell)
            texts[cell] = ways[value].setdefault(way, cell)
    merged = [cell for each in ways.values() if len(each) > 1 for cell in each.values()]
    merged += [cell for cell in texts if cell.lstrip("+-").isdigit() and abs(float(cell)) > 2**53]
    if not merged:
        if respelled := [f"{quoted(cell)} as {quoted(text)}" for cell, text in texts.items() if cell != text]:
            notes.append(f"Read {listed(respelled, 4)} in {column}: they are the same number.")
        return y
    cells = listed(map(quoted, dict.fromkeys(merged)), 4)
    if training and (
        task or len(distinct) <= 2 or _whole(distinct).dtype.kind == "i" or distinct[-1] > 2**53
    ):
        notes.append(f"Read {column} as text, since numbers would not keep {cells} apart.")
        return np.array([tidy(texts.get(cell, "")) for cell in column.cells])
    remedy = " To keep them apart as classes, pass --method svm (task='classification')." if training else ""
    notes.append(f"Read {cells} in {column} as numbers, so some are equal.{remedy}")
    return y


def classes(y: Array, column: Column, task: str | None) -> tuple[Array, tuple[Label, ...] | None]:
    """The labels in their final type, and the distinct ones if they are classes."""
    is_text = y.dtype.kind == "U"
    if task != "classification" and not is_text and not (column.is_nominal and task is None):
        return y, None
    distinct = np.unique(y := _whole(y))
    if len(distinct) > max(MOST_CLASSES, len(y) / 2) or (
        y.dtype.kind == "f" and len(distinct) > MOST_CLASSES
    ):
        raise InputError(
            f"The target, {column}, has {len(distinct):,} different values in {len(y):,} rows, so they "
            f"are not classes. Choose another with {TARGET}"
            + ("." if is_text else ", or use a regression loss.")
        )
    return y, tuple(distinct.tolist())


def as_trained(y: Array, schema: Schema, notes: list[str]) -> Array:
    """Labels to score predictions against, in the type that training gave them."""
    if schema.labels is None:
        return y
    y = _whole(y) if isinstance(schema.labels[0], int) else y
    if unseen := sorted(set(y.tolist()) - set(schema.labels)):
        notes.append(
            f"The training data had no label {listed(map(quoted, unseen))}, so it is never predicted."
        )
    return y


def _whole(y: Array) -> Array:
    fits = y.dtype.kind == "f" and np.all(y == np.round(y)) and np.all(np.abs(y) < 2**53)
    return y.astype(np.int64) if fits else y
