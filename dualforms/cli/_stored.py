"""Reading new rows as a saved model's training file was read."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from dualforms.cli import _console
from dualforms.cli._source import Source
from dualforms.data import Dataset, Schema, read
from dualforms.data._text import name_key, quoted
from dualforms.errors import InputError

if TYPE_CHECKING:
    from dualforms.persistence import Model


def rows_for(model: Model, source: Source) -> Dataset:
    if source.standardize not in (None, model.scaling is not None):
        state = "without" if model.scaling is None else "with"
        raise InputError(
            f"The model was fitted {state} --standardize, and predicts so. Leave that option out."
        )
    if source.classes is not None and model.classes is None:
        raise InputError("--classes does not apply to a regression. Leave it out.")
    if model.schema is not None:
        _require_agreement(model.schema, source)
    schema = model.schema or _implied(model, source)
    dataset = read(str(source.data), schema=schema, drop_missing=source.drop_missing, **source.layout)
    _console.note(*dataset.notes)
    if model.schema is None and model.classes is not None and model.classes.dtype == bool:
        return replace(dataset, y=None if dataset.y is None else dataset.y == "True")
    return dataset


def _implied(model: Model, source: Source) -> Schema:
    """For a model saved from Python with no schema: its features, by name if it has names, then a target."""
    if source.ignore or source.sequence:
        raise InputError(
            "The model was saved without a schema, so --ignore and --sequence cannot apply. Give a file of "
            "its features alone, with any target last, or save it with schema=."
        )
    d = model._machine.n_inputs
    names = model.feature_names
    if source.target and not names:
        raise InputError("The model has no column names, so --target cannot apply. Put any target last.")
    features = names or tuple(f"column {k + 1}" for k in range(d or 1))
    target = source.target or f"column {len(features) + 1}"
    labels = None
    if model.classes is not None and not model.detects_novelty:
        labels = tuple((model.classes.astype(str) if model.classes.dtype == bool else model.classes).tolist())
    kind = "sequences" if d is None else "table"
    return Schema(kind, target, len(features), labels, (*features, target), features, {}, bool(names))


def _require_agreement(schema: Schema, source: Source) -> None:
    """So that one set of options can serve for both fit and predict."""
    if source.target is not None and _column(schema, source.target) != schema.target:
        own = f"the model's is {quoted(schema.target)}" if schema.target else "the model has none"
        raise InputError(f"--target is {quoted(source.target)}, but {own}. Leave it out.")
    if source.sequence is not None and (
        schema.kind != "sequences" or _column(schema, source.sequence) not in schema.features
    ):
        raise InputError(f"The model has no sequences in {quoted(source.sequence)}. Leave out --sequence.")
    used = (*schema.features, schema.target)
    for choice in _each(schema, source.ignore):
        if schema.kind == "libsvm" or _column(schema, choice) in used:
            raise InputError(f"The model uses {quoted(choice)}, so it cannot be ignored. Fit it again.")
    for choice in _each(schema, source.keep):
        if _column(schema, choice) not in used:
            raise InputError(f"The model does not use {quoted(choice)}, so it cannot be kept. Fit it again.")


def _each(schema: Schema, texts: tuple[str, ...]) -> list[str]:
    return [choice for text in texts for choice in ([text] if _column(schema, text) else text.split(","))]


def _column(schema: Schema, choice: str) -> str | None:
    columns = schema.columns or (schema.target,)
    known = {str(k - len(columns)): name for k, name in enumerate(schema.columns)}
    known |= {str(k + 1): name for k, name in enumerate(columns)} | {name_key(name): name for name in columns}
    return known.get(name_key(choice))
