"""The one reader of data files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from dualforms._core.inputs import choice, file_path
from dualforms._core.text import printable
from dualforms._core.types import Array
from dualforms.data import _delimited, _encode, _labels, _libsvm, _roles, _source, _table, _workbook
from dualforms.data._column import Column, question_points
from dualforms.data._header import Expected
from dualforms.data._numbers import is_number
from dualforms.data._text import DROP_MISSING, IGNORE, listed, name_key, on_lines
from dualforms.data.dataset import Dataset
from dualforms.data.schema import Schema
from dualforms.errors import InputError


def read(
    path: str | os.PathLike[str],
    *,
    target: str | int | None = None,
    ignore: Iterable[str | int] | str | int = (),
    sequence: str | int | bool | None = None,
    drop_missing: bool = False,
    task: str | None = None,
    schema: Schema | None = None,
) -> Dataset:
    """Read delimited text, an xlsx workbook or a LIBSVM file, gzipped or not.

    `target`, `ignore` and `sequence` take column names, or positions that count from 1 (-1 is the last).
    The target is the last column by default, and `sequence=True` finds the column of sequences. `task`
    is "classification", "regression" or None, and decides how the labels are checked.

    With the `schema` of a training set, the file is read for prediction: it gets the same columns and
    encodings, and needs no target.
    """
    path = file_path(path)
    choice(task, "task", ("classification", "regression", None))
    ignored = list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    ignored = [column for column in ignored if column is not None]
    sequence = None if sequence is False else sequence
    if schema is not None and not isinstance(schema, Schema):
        raise InputError("schema is not a Schema. Pass a Dataset's schema, or use Schema.from_dict.")
    if schema and (target is not None or ignored or sequence is not None):
        raise InputError("The schema already fixes the columns. Leave out target, ignore and sequence.")
    try:
        return _Reading(target, ignored, sequence, drop_missing, task, schema).of(_source.load(path))
    except InputError as error:
        raise type(error)(f"{printable(str(path))}: {error}") from None


@dataclass
class _Reading:
    """The options of one call, and the notes that it gathers."""

    target: str | int | None
    ignore: list[str | int]
    sequence: str | int | bool | None
    drop_missing: bool
    task: str | None
    schema: Schema | None
    notes: list[str] = field(default_factory=list)

    def of(self, content: bytes) -> Dataset:
        wants_sparse = self.schema is not None and self.schema.kind == "libsvm"
        separator = None
        if content.startswith(b"PK\x03\x04"):
            grid = _workbook.split(content, self.notes)
        elif _libsvm.recognises(lines := _source.text_lines(content, self.notes), wants_sparse):
            return self._sparse(_libsvm.parse(lines, self.notes))
        else:
            grid, separator = _delimited.split(lines)
        if wants_sparse:
            raise InputError(
                "It is a table, and the model was fitted on a LIBSVM file. Use that format for both."
            )
        table = _table.build(grid, self._expected(), self.notes)
        if separator in (";", "\t"):  # what spreadsheets write where a point groups thousands
            question_points(table.columns, self.notes)
        return self._table_to_predict(table, self.schema) if self.schema else self._table_to_train(table)

    def _expected(self) -> Expected:
        choices, values = [self.target, self.sequence, *self.ignore], set()
        if schema := self.schema:
            choices = list(schema.columns)
            values = {
                v for v in chain(schema.labels or (), *schema.categories.values()) if isinstance(v, str)
            }
        return Expected({name_key(c) for c in choices if isinstance(c, str) and not is_number(c)}, values)

    def _table_to_train(self, table: _table.Table) -> Dataset:
        target, features = _roles.assign(table, self.target, self.ignore, self.sequence, self.notes)
        is_table = self.sequence is None
        gaps = {str(c): _encode.gaps(c, is_table and c.is_numeric, training=True) for c in features}
        y, gaps[str(target)] = _labels.values(target, self.task, None, self.notes)
        keep = self._complete_rows(gaps, table.lines)
        y, labels = _labels.classes(y[keep], target, self.task)
        text = [column for column in features if is_table and not column.is_numeric]
        categories = {column.name: _encode.categories(column, keep, self.notes) for column in text}
        schema = Schema(
            kind="table" if is_table else "sequences",
            target=target.name,
            n_features=len(features) - len(text) + sum(map(len, categories.values())),
            labels=labels,
            columns=tuple(column.name for column in table.columns),
            features=tuple(column.name for column in features),
            categories=categories,
            has_header=table.has_header,
        )
        if not any(column.is_numeric for column in table.columns):
            role = "the names of the columns" if table.has_header else "data, not as a header"
            self.notes.append(f"Took the table's first row as {role}.")
        X = _encode.matrix(features, schema, keep)
        if is_table:
            _encode.refuse_totals(X, np.array(table.lines)[keep])
        return self._dataset(X, y, table.lines, keep, schema)

    def _table_to_predict(self, table: _table.Table, schema: Schema) -> Dataset:
        target, features = _encode.match(table, schema, self.notes)
        gaps = {
            str(column): _encode.gaps(column, schema.kind == "table" and name not in schema.categories, False)
            for name, column in zip(schema.features, features, strict=True)
        }
        keep = self._complete_rows(gaps, table.lines)
        X = _encode.matrix(features, schema, keep)
        return self._dataset(X, self._labels_to_score(target, keep, schema), table.lines, keep, schema)

    def _sparse(self, file: _libsvm.Sparse) -> Dataset:
        if str(self.target) not in ("None", "1", "label") or self.ignore or self.sequence is not None:
            raise InputError(
                "It is a LIBSVM file, whose label comes first and whose features are all used. "
                "Leave out the target, ignore and sequence options."
            )
        lines = list(file.labels.lines)
        gaps = {"the values": np.bincount(file.rows[np.isnan(file.values)], minlength=len(lines)) > 0}
        if schema := self.schema:
            keep, width = self._complete_rows(gaps, lines), self._sparse_width(file, schema)
            y = self._labels_to_score(file.labels, keep, schema)
        else:
            y, gaps["the labels"] = _labels.values(file.labels, self.task, None, self.notes)
            keep = self._complete_rows(gaps, lines)
            y, labels = _labels.classes(y[keep], file.labels, self.task)
            first_index = int(file.indices.min(initial=1))
            width = int(file.indices.max(initial=first_index)) + 1 - first_index
            schema = Schema("libsvm", "label", width, labels, first_index=first_index)
        X = file.matrix(schema.first_index, width)
        return self._dataset(X if keep.all() else X[np.flatnonzero(keep)], y, lines, keep, schema)

    def _sparse_width(self, file: _libsvm.Sparse, schema: Schema) -> int:
        """Features that training never met are kept: they still move a row away from the support vectors."""
        if schema.kind != "libsvm":
            raise InputError(
                "It is a LIBSVM file, and the model was fitted on a table. Use a table for both."
            )
        if file.indices.min(initial=1) < schema.first_index:
            raise InputError(
                f"Line {file.labels.lines[file.rows[file.indices.argmin()]]} has the index 0, and the "
                "training file counted from 1. Number the features of both files alike."
            )
        last, trained = int(file.indices.max(initial=0)), schema.n_features + schema.first_index - 1
        if last > trained:
            self.notes.append(
                f"The features run to index {last}, and those of the training file to {trained}. "
                "The training rows count as zero in the rest."
            )
        return max(last, trained) + 1 - schema.first_index

    def _labels_to_score(self, target: Column | None, keep: Array, schema: Schema) -> Array | None:
        """A row without a label can still be predicted, so it is never dropped."""
        if target is None or not target.counts:
            return None
        y, missing = _labels.values(target, self.task, schema, self.notes)
        if (missing & keep).any():
            where = on_lines(np.array(target.lines)[missing & keep])
            self.notes.append(f"The labels are not used, because there is none on {where}.")
            return None
        return _labels.as_trained(y[keep], schema, self.notes)

    def _complete_rows(self, gaps: dict[str, Array], lines: list[int]) -> Array:
        """Which rows have every value. `gaps` says where each column lacks one."""
        missing: Array = np.logical_or.reduce(list(gaps.values()))
        if not missing.any():
            return ~missing
        if empty := [name for name, gap in gaps.items() if gap.all()]:
            remedy = "Fill it in" if self.schema else f"Fill it in, or leave it out with {IGNORE}"
            raise InputError(f"Every row has a missing value in {listed(empty)}. {remedy}.")
        places = listed((name for name, gap in gaps.items() if gap.any()), 5)
        where = f"{on_lines(np.array(lines)[missing])} (in {places})"
        if missing.all():
            raise InputError(f"No row is complete: values are missing on {where}. Fill them in.")
        if not self.drop_missing:
            raise InputError(f"Values are missing on {where}. Fill them in, or pass {DROP_MISSING}.")
        self.notes.append(f"Dropped {missing.sum():,} of {len(lines):,} rows for missing values: {where}.")
        return ~missing

    def _dataset(self, X: object, y: Array | None, lines: list[int], keep: Array, schema: Schema) -> Dataset:
        numbers = np.array(lines)
        return Dataset(X, y, numbers[keep].tolist(), numbers[~keep].tolist(), self.notes, schema)
