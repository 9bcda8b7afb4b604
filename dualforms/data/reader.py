"""The one reader of data files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from dualforms._core import files
from dualforms._core.inputs import choice, flag
from dualforms._core.types import Array
from dualforms.data import (
    _bulk,
    _delimited,
    _encode,
    _labels,
    _libsvm,
    _roles,
    _source,
    _table,
    _typed,
    _workbook,
)
from dualforms.data._column import Column, question_points
from dualforms.data._header import Expected
from dualforms.data._numbers import is_number
from dualforms.data._text import DROP_MISSING, IGNORE, listed, name_key, on_lines, quoted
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
    keep: Iterable[str | int] | str | int = (),
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read delimited text, xlsx, LIBSVM, ARFF or .npy, plain or compressed with gzip, bz2 or xz.

    Columns go by name, or by a position that counts from 1 (-1 is the last).

    Parameters
    ----------
    path : str or path
        The file, whose content decides its format. "-" is standard input.
    target : str or int, optional
        The column to predict. The default is the last.
    ignore : columns, optional
        Columns to leave out.
    sequence : str, int or True, optional
        The one column to use, as strings. True finds it.
    drop_missing : bool
        Drop incomplete rows, which are otherwise an error.
    task : {"classification", "regression", "novelty"}, optional
        How the target is checked. With "novelty", a table has none unless `target` names one.
    schema : Schema, optional
        That of a training set. The file then gets the same columns and encodings, and needs no target.
    keep : columns, optional
        Columns to use although they look like row numbers or identifiers.
    header : bool, optional
        Whether the table's first row names its columns. By default that is judged from the rows below.
    separator : str, optional
        The character between the cells. " " is any run of blanks.
    encoding : str, optional
        Any that Python knows. The default is UTF-8, UTF-16 or Windows-1252, whichever fits.

    Returns
    -------
    Dataset
        X and y, the schema, and a note on each thing that the reader decided.

    Examples
    --------
    >>> from pathlib import Path
    >>> from dualforms.data import read
    >>> _ = Path("fruit.csv").write_text("id,mass,kind\\n1,1.5,pear\\n2,2.25,apple\\n")
    >>> data = read("fruit.csv")
    >>> data.feature_names, data.X.tolist(), data.y.tolist()
    (['mass'], [[1.5], [2.25]], ['pear', 'apple'])
    """
    choice(task, "task", ("classification", "regression", "novelty", None))
    header = None if header is None else flag(header, "header")
    sequence = None if sequence is False else sequence
    _check_layout(separator, encoding)
    unlabelled = task == "novelty" and target is None
    task = None if task == "novelty" else task
    job = _Reading(
        target, _columns(ignore), _columns(keep), sequence, drop_missing, task, schema, header, unlabelled
    )
    if schema is not None and not isinstance(schema, Schema):
        raise InputError("schema is not a Schema. Pass a Dataset's schema, or use Schema.from_dict.")
    if schema and (target is not None or job.ignore or job.keep or sequence is not None):
        raise InputError("The schema already fixes the columns. Leave out target, ignore, keep and sequence.")
    with files.reading(path) as file:
        return job.of(_source.content(file, encoding, job.notes), separator)


def _columns(given: Iterable[str | int] | str | int) -> list[str | int]:
    columns = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [column for column in columns if column is not None]


def _check_layout(separator: object, encoding: Any) -> None:
    is_character = isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n\0'
    if separator is not None and not is_character:
        raise InputError(
            f"The separator is {quoted(separator)}. Give one character, such as a comma or a tab."
        )
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"The encoding {quoted(encoding)} is unknown. Name one such as cp1250.") from None


@dataclass
class _Reading:
    """The options of one call, and the notes that it gathers."""

    target: str | int | None
    ignore: list[str | int]
    keep: list[str | int]
    sequence: str | int | bool | None
    drop_missing: bool
    task: str | None
    schema: Schema | None
    header: bool | None
    unlabelled: bool
    notes: list[str] = field(default_factory=list)

    def of(self, content: bytes | list[str], separator: str | None) -> Dataset:
        wants_sparse = self.schema is not None and self.schema.kind == "libsvm"
        if isinstance(content, bytes) and content.startswith(_source.ZIP):
            table = _table.build(_workbook.split(content, self.notes), self._expected(), self.notes)
        elif isinstance(content, bytes):
            table = _typed.from_npy(content)
        elif _typed.is_arff(content):
            table = _typed.from_arff(content)
        elif separator in (None, " ", "\t") and _libsvm.recognises(content, wants_sparse):
            return self._sparse(_libsvm.parse(content, self.notes))
        else:
            table = self._delimited(content, separator)
        if wants_sparse:
            raise InputError(
                "It is a table, and the model was fitted on a LIBSVM file. Use that format for both."
            )
        return self._table_to_predict(table, self.schema) if self.schema else self._table_to_train(table)

    def _delimited(self, lines: list[str], separator: str | None) -> _table.Table:
        may_be_one_column = len(self.schema.features) == 1 if self.schema else self.unlabelled
        lines, separator = _delimited.prepared(lines, separator, may_be_one_column)
        expected = self._expected()
        table = _bulk.table(lines, separator, expected, self.notes) or _table.build(
            _delimited.split(lines, separator), expected, self.notes
        )
        if separator in (";", "\t"):  # what spreadsheets write where a point groups thousands
            question_points(table.columns, self.notes)
        return table

    def _expected(self) -> Expected:
        schema = self.schema
        choices = schema.columns if schema else [self.target, self.sequence, *self.ignore, *self.keep]
        names = frozenset(name_key(c) for c in choices if isinstance(c, str) and not is_number(c))
        if schema is None:
            return Expected(names, header=self.header)
        values = frozenset(
            v for v in chain(schema.labels or (), *schema.categories.values()) if type(v) is str
        )
        return Expected(names, values, schema.features if schema.has_header else (), self.header)

    def _table_to_train(self, table: _table.Table) -> Dataset:
        target, features = _roles.assign(
            table, self.target, self.ignore, self.keep, self.sequence, self.notes, self.unlabelled
        )
        is_table = self.sequence is None
        text = [column for column in features if is_table and (column.is_nominal or not column.is_numeric)]
        gaps = {str(c): _encode.gaps(c, is_table and c not in text, training=True) for c in features}
        y = labels = None
        if target is not None:
            y, gaps[str(target)] = _labels.values(target, self.task, None, self.notes)
        keep = self._complete_rows(gaps, table.lines)
        if target is not None and y is not None:
            y, labels = _labels.classes(y[keep], target, self.task)
        categories = {column.name: _encode.categories(column, keep, self.notes) for column in text}
        schema = Schema(
            kind="table" if is_table else "sequences",
            target="" if target is None else target.name,
            n_features=len(features) - len(text) + sum(map(len, categories.values())),
            labels=labels,
            columns=tuple(column.name for column in table.columns),
            features=tuple(column.name for column in features),
            categories=categories,
            has_header=table.has_header,
        )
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
        if self.header:
            raise InputError("It is a LIBSVM file, which has no header. Leave out that option.")
        lines = list(file.labels.lines)
        gaps = {"the values": np.bincount(file.rows[np.isnan(file.values)], minlength=len(lines)) > 0}
        if schema := self.schema:
            keep = self._complete_rows(gaps, lines)
            width = self._sparse_width(file, schema)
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
        last = int(file.indices.max(initial=0))
        trained = schema.n_features + schema.first_index - 1
        if last > trained:
            self.notes.append(
                f"The features run to index {last}, and those of the training file to {trained}. "
                "The training rows count as zero in the rest."
            )
        return max(last, trained) + 1 - schema.first_index

    def _labels_to_score(self, target: Column | None, keep: Array, schema: Schema) -> Array | None:
        """A row without a label can still be predicted, so it is never dropped."""
        if target is None or (target.plain is None and not target.counts):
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
