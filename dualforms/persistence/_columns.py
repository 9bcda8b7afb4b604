"""From a DataFrame to the columns that a model was fitted on, by the rules that read its training file."""

from __future__ import annotations

import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array
from dualforms.data import Schema, _encode, _numbers, _table
from dualforms.data._text import name_key, tidy
from dualforms.errors import InputError


def features(frame: Any, names: Sequence[str] | None, schema: Schema | None) -> Any:
    """Columns go by name where both sides have names. Text is one-hot encoded as the schema says."""
    given = list(frame.columns)
    named = any(isinstance(name, str) for name in given)
    if schema is not None and schema.kind != "libsvm":
        if named and schema.has_header:
            encoded = schema.categories and set(schema.feature_names) <= set(given)
            if not encoded:
                return _encoded(_select(frame, schema.features, schema.columns), schema)
            names = schema.feature_names
        elif not (named and names) and (layout := _layout(frame, schema)):
            return _encoded([frame[given[layout.index(name)]] for name in schema.features], schema)
    if not named or names is None:
        return frame
    return np.column_stack([np.asarray(column) for column in _select(frame, names, None)])


def _layout(frame: Any, schema: Schema) -> tuple[str, ...] | None:
    """The training columns that the frame holds, in order, or None if it can only be X itself."""
    width = len(frame.columns)
    is_encoded = width == schema.n_features != len(schema.features) and all(
        np.asarray(frame[name]).dtype.kind in "biuf" for name in frame.columns
    )
    fitting = (names for names in _encode.layouts(schema).values() if len(names) == width)
    return None if is_encoded else next(fitting, None)


def _select(frame: Any, names: Sequence[str], trained: Sequence[str] | None) -> list[Any]:
    """The column of each name: the one spelled just so or, if a file's `trained` columns are known, the
    one that its reader would take.
    """
    given = list(frame.columns)
    keys = zip(given, _keys(given), strict=True)
    spare = {label: key for label, key in keys if trained and label not in trained}
    labels = []
    for name in names:
        found = [label for label in given if label == name]
        found = found or [label for label, key in spare.items() if key == name_key(name)]
        if len(found) > 1:
            raise InputError(f"X has several columns named {name!r}. Keep one.")
        labels.append(found[0] if found else None)
        spare.pop(labels[-1], None)
    if lacking := [name for name, label in zip(names, labels, strict=True) if label is None]:
        raise InputError(f"X lacks the columns {lacking[:10]}, and has {given[:20]}. Add or rename them.")
    return [frame[label] for label in labels]


def _keys(labels: list[Any]) -> list[str]:
    """The reader's key for each name. pandas calls a blank name `Unnamed: 2`, and a second x `x.1`."""
    written = []
    for k, name in enumerate(map(str, labels)):
        stem = re.sub(r"\.\d+$", "", name)
        written.append("" if name == f"Unnamed: {k}" else tidy(stem if stem in labels else name))
    return [name_key(name.removeprefix("# ")) for name in _table.distinct(written)]


def _encoded(columns: list[Any], schema: Schema) -> Any:
    if schema.kind == "sequences":
        return [cell.strip() if isinstance(cell, str) else cell for cell in columns[0]]
    blocks = [
        _one_hot(list(column), name, schema.categories[name])
        if name in schema.categories
        else inputs.vector(column, f"Column {name!r}", len(column))
        for name, column in zip(schema.features, columns, strict=True)
    ]
    return np.column_stack(blocks)


def _one_hot(cells: list[Any], name: str, known: tuple[str, ...]) -> Array:
    codes = _encode.category_codes(_as_written(cells, known), known)
    if (codes < 0).any():
        row = int(codes.argmin())
        raise InputError(
            f"Column {name!r} has {repr(cells[row])[:60]} in row {row}, which is not among the training "
            f"data's categories {list(known[:20])}. Correct the cell, or fit again on data that has it."
        )
    return np.asarray(codes[:, None] == np.arange(len(known)), dtype=float)


def _as_written(cells: list[Any], known: tuple[str, ...]) -> list[str]:
    """Each cell's text in the file. pandas reads the category 07 as 7 or 7.0, and `None` as missing."""
    values = [_numbers.parse(text, ".") for text in known]
    by_value = {value: text for value, text in zip(values, known, strict=True) if values.count(value) == 1}

    def text(cell: Any) -> str:
        if inputs.is_missing(cell):
            return "None" if "None" in known else ""
        if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
            return by_value.get(float(cell), str(cell))
        return str(cell)

    return [text(cell) for cell in cells]
