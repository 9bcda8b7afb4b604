"""From the data options to rows and labels."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualforms._core.types import Array, Rows
from dualforms.cli import _console
from dualforms.data import Dataset, Scaling, Schema, read
from dualforms.data._text import listed, quoted
from dualforms.errors import InputError


@dataclass(frozen=True)
class Source:
    """`data` is None for the built-in set."""

    data: str | None
    target: str | None
    ignore: tuple[str, ...]
    keep: tuple[str, ...]
    sequence: str | None
    drop_missing: bool
    classes: str | None
    standardize: bool | None
    input_header: bool | None
    separator: str | None
    encoding: str | None

    @property
    def layout(self) -> dict[str, Any]:
        """What was said outright about the file, as arguments for `read`."""
        return {"header": self.input_header, "separator": self.separator, "encoding": self.encoding}

    def read(self, task: str | None, sequences: bool = False) -> Dataset:
        if sequences and self.standardize:
            raise InputError("--standardize does not apply to sequences. Leave it out.")
        if self.classes is not None and task == "regression":
            raise InputError("--classes does not apply to regression. Leave it out, or use --method svm.")
        if self.data is None:
            return self._breast_cancer(task, sequences)
        dataset = read(
            self.data,
            target=self.target,
            ignore=self.ignore,
            sequence=sequences if self.sequence is None else self.sequence,
            drop_missing=self.drop_missing,
            task=task if self.classes is None else "classification",
            keep=self.keep,
            **self.layout,
        )
        _console.note(*dataset.notes)
        chosen = self.chosen(dataset)
        # Novelty detection predicts no label, and is later scored on all of them.
        return replace(chosen, schema=dataset.schema) if task == "novelty" else chosen

    def chosen(self, dataset: Dataset) -> Dataset:
        """The rows of the classes that were asked for."""
        if self.classes is None:
            return dataset
        y = targets(dataset)
        known = dataset.schema.labels or ()
        labels = sorted({label(text, known, "--classes") for text in self.classes.split(",")})
        keep = np.flatnonzero(np.isin(y, labels))
        _console.note(f"Kept the {len(keep):,} of {len(y):,} rows labelled {listed(map(quoted, labels))}.")
        return replace(_subset(dataset, keep), schema=replace(dataset.schema, labels=tuple(labels)))

    def scaled(self, dataset: Dataset) -> tuple[Rows, Scaling | None]:
        if not (self.data is None if self.standardize is None else self.standardize):
            return dataset.X, None
        if dataset.schema.kind == "libsvm":
            _console.note("Sparse features are scaled but not centred, so that they stay sparse.")
        scaling = Scaling.fit(dataset.X)
        return scaling.apply(dataset.X), scaling

    def _breast_cancer(self, task: str | None, sequences: bool) -> Dataset:
        from sklearn.datasets import load_breast_cancer

        of_a_file = [self.target, self.ignore, self.keep, self.drop_missing, self.classes, sequences]
        if any(of_a_file) or any(value is not None for value in self.layout.values()):
            raise InputError("The built-in data has fixed numeric columns. Name a file to use that option.")
        bunch = load_breast_cancer()
        state = "as measured" if self.standardize is False else "standardised"
        if task == "regression":
            y = 1.0 - 2 * bunch.target
            labels = None
            state += ", with +1 for malignant and -1 for benign"
        else:
            y = bunch.target_names[bunch.target]
            labels = tuple(sorted(bunch.target_names.tolist()))
        _console.note(f"No file is named, so this is scikit-learn's breast-cancer data, {state}.")
        features = tuple(bunch.feature_names.tolist())
        schema = Schema("table", "diagnosis", len(features), labels, (*features, "diagnosis"), features)
        return Dataset(bunch.data, y, list(range(1, len(y) + 1)), [], [], schema)


def targets(dataset: Dataset) -> Array:
    if dataset.y is None:
        raise InputError("The file has no labels. Add the column of the target.")
    return dataset.y


def sample(dataset: Dataset, size: int) -> Dataset:
    """The same rows on every run."""
    if size >= (n := len(dataset.lines)):
        return dataset
    _console.note(f"Using a random sample of {size:,} of the {n:,} rows.")
    return _subset(dataset, np.sort(np.random.default_rng(0).choice(n, size, replace=False)))


def _subset(dataset: Dataset, rows: Array) -> Dataset:
    lines = [dataset.lines[i] for i in rows]
    return replace(
        dataset, X=some(dataset.X, rows), y=None if dataset.y is None else dataset.y[rows], lines=lines
    )


def some(X: Rows, rows: Array) -> Rows:
    return [X[i] for i in rows] if isinstance(X, list) else X[rows]


def label(text: str, labels: tuple[Any, ...], option: str) -> Any:
    """The label that the user typed: +1 is 1."""
    spellings: list[Any] = [text.strip()]
    with suppress(ValueError):
        spellings.append(float(text))
    for known in labels:
        if known in spellings:
            return known
    raise InputError(f"{option} names {quoted(text)}, but the labels are {listed(map(quoted, labels))}.")
