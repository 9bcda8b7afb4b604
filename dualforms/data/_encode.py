"""A table to features: deciding the encodings when training, and finding them again when predicting."""

from __future__ import annotations

import numpy as np

from dualforms._core.files import check_size
from dualforms._core.types import Array, Rows
from dualforms.data import _source
from dualforms.data._column import Column
from dualforms.data._numbers import MISSING
from dualforms.data._table import Table
from dualforms.data._text import IGNORE, SEQUENCE, listed, matched, quoted
from dualforms.data.schema import Schema
from dualforms.errors import InputError

_FIX = f"Correct the cell, or leave the column out with {IGNORE}"
# Columns are joined so many rows at a time, which stay in the processor's cache.
_CACHED_ROWS = 1024


def gaps(column: Column, is_numeric: bool, training: bool) -> Array:
    """Where the column's value is missing."""
    if is_numeric:
        values = column.numbers(_FIX) if training else column.numbers()
        return np.zeros(len(values), dtype=bool) if values is column.plain else np.asarray(np.isnan(values))
    return np.array([cell in MISSING for cell in column.cells])


def categories(column: Column, keep: Array, notes: list[str]) -> tuple[str, ...]:
    """The categories of a text column, among the rows that are kept."""
    column.refuse_units()
    if column.is_unique_text:
        raise InputError(
            f"The text in {column} has {len(column.counts):,} values in {len(column.cells):,} rows, "
            f"such as {quoted(next(iter(column.counts)))}, so they are not categories. "
            f"Leave it out with {IGNORE}, or use {SEQUENCE} if they are sequences."
        )
    spelled = column.spellings(notes)
    found = tuple(sorted({spelled[cell] for cell, kept in zip(column.cells, keep, strict=True) if kept}))
    notes.append(f"One-hot encoded the text in {column}: {listed(map(quoted, found))}.")
    return found


def matrix(columns: list[Column], schema: Schema, keep: Array) -> Rows:
    """X for the rows that are kept. `columns` are in the order of the schema's features."""
    rows = np.flatnonzero(keep)
    if schema.kind == "sequences":
        return [columns[0].cells[i] for i in rows.tolist()]
    check_size(len(rows) * schema.n_features, _source.MAX_CELLS, "cells once text is one-hot encoded")
    chosen = slice(None) if len(rows) == len(keep) else rows  # a slice makes no copy
    blocks = [
        _one_hot(column, schema.categories[name], rows)
        if name in schema.categories
        else column.numbers()[chosen]
        for name, column in zip(schema.features, columns, strict=True)
    ]
    X = np.empty((len(rows), schema.n_features))
    for start in range(0, len(X), _CACHED_ROWS):
        part = slice(start, start + _CACHED_ROWS)
        X[part] = np.column_stack([block[part] for block in blocks])
    return X


def _one_hot(column: Column, known: tuple[str, ...], rows: Array) -> Array:
    cells = list(column.cells)
    codes = category_codes([cells[i] for i in rows.tolist()], known)
    if codes.min() < 0:
        raise column.error(
            column.cells[rows[codes.argmin()]],
            f"is not among the training data's categories ({listed(map(quoted, known))}). "
            "Correct the cell, or fit again on data that has it.",
        )
    return np.asarray(codes[:, None] == np.arange(len(known)))


def category_codes(cells: list[str], known: tuple[str, ...]) -> Array:
    """The place in `known` of the category that each cell spells, or -1."""
    places = {text: k for k, text in enumerate(known)}
    spelled = matched(cells, known)
    return np.array([places.get(spelled[cell], -1) for cell in cells], dtype=int)


def refuse_totals(X: Array, lines: Array) -> None:
    """A last row that adds up the others is a spreadsheet's row of totals."""
    with np.errstate(all="ignore"):
        adds_up = np.isclose(X[:-1].sum(axis=0), X[-1], rtol=1e-6, atol=0)
    if 2 * np.count_nonzero(adds_up) <= X.shape[1]:
        return
    telling = (np.count_nonzero(X[:-1], axis=0) > 4) & (
        np.abs(X[-1]) / 2 > np.abs(X[:-1]).max(axis=0, initial=0)
    )
    if 2 * np.count_nonzero(adds_up & telling) > X.shape[1]:
        raise InputError(f"Line {lines[-1]} holds the totals of the rows above it, not data. Delete it.")


def match(table: Table, schema: Schema, notes: list[str]) -> tuple[Column | None, list[Column]]:
    """The schema's target, if the table has it, and its features."""
    if table.has_header and schema.has_header:
        found = _by_name(table, schema, notes)
    else:
        found = _by_position(table, schema, notes)
    return found.get(schema.target), [found[name] for name in schema.features]


def _by_name(table: Table, schema: Schema, notes: list[str]) -> dict[str, Column]:
    exact = {column.name: column for column in table.columns}
    # A column that bears one trained name never stands in for another, as X might for x.
    spare = Table([exact[name] for name in exact.keys() - set(schema.columns)], table.lines, True)
    found = {name: column for name in schema.columns if (column := exact.get(name) or spare.named(name))}
    if lacking := [quoted(name) for name in schema.features if name not in found]:
        raise InputError(
            f"It lacks the column {listed(lacking)}, and has {table.names()}. Add or rename that column."
        )
    if len(set(found.values())) < len(found):
        raise InputError("One column's name fits two of the model's columns. Spell the names as in training.")
    if extra := [
        column for column in table.columns if column in spare.columns and column not in found.values()
    ]:
        notes.append(f"The model does not use {listed(extra)}.")
    return found


def layouts(schema: Schema) -> dict[str, tuple[str, ...]]:
    """What columns without names can be. Their count decides."""
    return {
        "all the training columns": schema.columns,
        "the training columns without the target": tuple(n for n in schema.columns if n != schema.target),
        "the features alone": schema.features,
    }


def _by_position(table: Table, schema: Schema, notes: list[str]) -> dict[str, Column]:
    for description, names in layouts(schema).items():
        if len(names) == len(table.columns):
            if table.has_header or schema.has_header or names != schema.columns:
                notes.append(f"Matched the columns by position, as {description}.")
            return dict(zip(names, table.columns, strict=True))
    raise InputError(
        f"It has {len(table.columns)} columns, and the training file had {len(schema.columns)}. "
        "Unless both files have a header, give the same columns in order, with or without the target."
    )
