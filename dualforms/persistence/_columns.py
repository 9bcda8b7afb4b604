"""From a DataFrame to the columns that a model was fitted on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dualforms._core import inputs
from dualforms._core.types import Array
from dualforms.data import Schema
from dualforms.errors import InputError


def features(frame: Any, names: Sequence[str] | None, schema: Schema | None) -> Any:
    """Columns go by name where both sides have names. Text is one-hot encoded as the schema says."""
    given = list(frame.columns)
    named = any(isinstance(name, str) for name in given)
    if schema is not None and schema.kind != "libsvm":
        if named and schema.has_header:
            encoded = schema.categories and set(schema.feature_names) <= set(given)
            if not encoded:
                return _encoded(_select(frame, schema.features), schema)
            names = schema.feature_names
        elif len(given) == len(schema.features) and not (named and names):
            return _encoded([frame[name] for name in given], schema)
    if not named or names is None:
        return frame
    return np.column_stack([np.asarray(column) for column in _select(frame, names)])


def _select(frame: Any, names: Sequence[str]) -> list[Any]:
    counts = Counter(frame.columns)
    if lacking := [name for name in names if not counts[name]]:
        raise InputError(
            f"X lacks the columns {lacking[:10]}, and has {list(counts)[:20]}. Add or rename them."
        )
    if repeated := [name for name in names if counts[name] > 1]:
        raise InputError(f"X has several columns named {repeated[0]!r}. Keep one.")
    return [frame[name] for name in names]


def _encoded(columns: list[Any], schema: Schema) -> Any:
    if schema.kind == "sequences":
        return list(columns[0])
    blocks = [
        _one_hot(column, name, schema.categories[name])
        if name in schema.categories
        else inputs.vector(column, f"Column {name!r}", len(column))
        for name, column in zip(schema.features, columns, strict=True)
    ]
    return np.column_stack(blocks)


def _one_hot(column: Any, name: str, known: tuple[str, ...]) -> Array:
    """A cell that is no category as it stands may differ from just one in case or padding."""
    loose = Counter(text.casefold() for text in known)
    exact = {text: k for k, text in enumerate(known)}
    near = {text.casefold(): k for text, k in exact.items() if loose[text.casefold()] == 1}
    cells = list(column)
    texts = [str(cell).strip() if isinstance(cell, str | int) else "" for cell in cells]
    codes = np.array([exact.get(text, near.get(text.casefold(), -1)) for text in texts], dtype=int)
    if (codes < 0).any():
        row = int(codes.argmin())
        raise InputError(
            f"Column {name!r} has {repr(cells[row])[:60]} in row {row}, which is not among the training "
            f"data's categories {list(known[:20])}. Correct the cell, or fit again on data that has it."
        )
    return np.asarray(codes[:, None] == np.arange(len(known)), dtype=float)
