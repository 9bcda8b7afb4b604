"""The target column as numbers or as class labels."""

from __future__ import annotations

import numpy as np

from dualforms._core.types import Array
from dualforms.data._column import Column
from dualforms.data._numbers import is_number
from dualforms.data._text import TARGET, listed, quoted
from dualforms.data.schema import Label, Schema
from dualforms.errors import InputError

_CHECK = f"Correct the cell, or choose another target with {TARGET}"


def values(column: Column, task: str | None, schema: Schema | None, notes: list[str]) -> tuple[Array, Array]:
    """The target of each row, and where it is missing."""
    known = [label for label in (schema.labels or ()) if isinstance(label, str)] if schema else []
    if task == "regression" and not schema and column.counts and not any(map(is_number, column.counts)):
        column.refuse_units()
        raise InputError(
            f"The target, {column}, holds text such as {quoted(next(iter(column.counts)))}, and a regression "
            f"needs numbers. Choose another with {TARGET}, or use a classifier."
        )
    if not known and (schema or task == "regression" or column.is_numeric):
        y = column.numbers("Correct the cell" if schema else _CHECK)
        return y, np.isnan(y)
    if not schema:
        column.refuse_units()
    spelled = column.matched(known) if schema else column.spellings(notes)
    texts = [spelled.get(cell, "") for cell in column.cells]
    if max(map(len, texts)) > 1000:
        raise InputError(
            f"The labels in {column} run to over 1,000 characters. Choose another with {TARGET}."
        )
    y = np.array(texts)
    return y, y == ""


def classes(y: Array, column: Column, task: str | None) -> tuple[Array, tuple[Label, ...] | None]:
    """The labels in their final type, and the distinct ones if they are classes."""
    is_text = y.dtype.kind == "U"
    if task != "classification" and not is_text:
        return y, None
    distinct = np.unique(y := _whole(y))
    if len(distinct) > max(20, len(y) / 2) or (y.dtype.kind == "f" and len(distinct) > 20):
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
