"""`dualforms predict`."""

from __future__ import annotations

import csv
import io
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from dualforms._core.files import STANDARD, write_text
from dualforms._core.types import Array
from dualforms.cli import _console, _options
from dualforms.cli._program import examples
from dualforms.cli._source import Source
from dualforms.cli._stored import rows_for
from dualforms.data import Dataset, csv_cell
from dualforms.data._labels import MOST_CLASSES
from dualforms.data._text import quoted
from dualforms.errors import InputError

if TYPE_CHECKING:
    from dualforms.persistence import Model

Columns = list[tuple[str, Array]]


@click.command(
    short_help="Write a saved model's prediction for each row, as CSV.",
    epilog=examples(
        "predict model.npz test.csv > predictions.csv",
        "predict model.npz new.xlsx --probabilities --drop-missing -o predictions.csv",
    ),
)
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", default=STANDARD, help="[default: -, which is standard output]"
)
@click.option("--decision", is_flag=True, help="Add a classifier's decision values.")
@click.option("--probabilities", is_flag=True, help="Add a logistic model's probability of each class.")
@click.option(
    "--header/--no-header", default=None, help="Name the output's columns. [default: if there are several]"
)
@_options.data
def predict(
    model_path: str,
    output: str,
    decision: bool,
    probabilities: bool,
    header: bool | None,
    **options: Any,
) -> None:
    """Write one CSV row for each row of DATA. If DATA has labels, the score goes to standard error.

    A one_class or svdd model predicts 1 for an inlier and -1 for an outlier.

    Columns are matched by name, and encoded and scaled as in training. Options that choose columns must
    agree with MODEL. The rows that --drop-missing and --classes skip are left empty. MODEL or DATA may
    be -, for standard input.
    """
    from dualforms.persistence import load

    source = _options.gathered(Source, options)
    _console.check_files(output, model_path, source.data)
    model = load(model_path)
    if probabilities and not model.has_probabilities:
        raise InputError("--probabilities does not apply to this model. Fit one with --method logistic.")
    if decision and model.classes is None:
        raise InputError("--decision does not apply to a regression, whose prediction is that value.")
    whole = rows_for(model, source)
    dataset = source.chosen(whole)
    with _console.working("predicting"):
        columns = _columns(model, dataset.X, decision, probabilities)
    text = _csv(columns, dataset.lines, sorted(whole.lines + whole.dropped), header)
    _console.flush()
    write_text(output, text)
    if model.detects_novelty:
        for line in _outliers(dataset, columns[0][1]):
            _console.say(line)
    elif dataset.y is not None and model.scheme != "targets":
        _console.say(_score(model, dataset, columns[0][1]))


def _columns(model: Model, X: Any, decision: bool, probabilities: bool) -> Columns:
    classes = [] if model.classes is None else model.classes.tolist()
    columns = _named("prediction", model.predict(X), range(1, len(model.intercept) + 1))
    if decision:
        pairs = [f"{a} against {b}" for k, a in enumerate(classes) for b in classes[k + 1 :]]
        by_pair = model.scheme == "ovo" and not model._machine.by_class
        columns += _named("decision", model.decision_function(X), pairs if by_pair else classes)
    if probabilities:
        columns += _named("probability", model.predict_proba(X), classes)
    return columns


def _named(name: str, values: Array, keys: Any) -> Columns:
    if values.ndim == 1:
        return [(name, values)]
    return [(f"{name} {key}", column) for key, column in zip(keys, values.T, strict=True)]


def _csv(columns: Columns, predicted: list[int], lines: list[int], header: bool | None) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if len(columns) > 1 if header is None else header:
        writer.writerow(csv_cell(name) for name, _ in columns)
    cells = [map(csv_cell, values.tolist()) for _, values in columns]
    rows = dict(zip(predicted, zip(*cells, strict=True), strict=True))
    writer.writerows(rows.get(line, [""] * len(columns)) for line in lines)
    return text.getvalue()


def _outliers(dataset: Dataset, predicted: Array) -> list[str]:
    """Their share of all the rows, and of each label's, if there are a few."""
    outside = predicted < 0
    lines = [f"Outliers {_share(outside)}"]
    if dataset.y is not None and 1 < len(labels := np.unique(dataset.y)) <= MOST_CLASSES:
        lines += [
            f"  with the label {quoted(_typed(k))}: {_share(outside[dataset.y == k])}"
            for k in labels.tolist()
        ]
    return lines


def _typed(label: Any) -> Any:
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _share(chosen: Array) -> str:
    return f"{chosen.mean():.2%} ({chosen.sum():,} of {len(chosen):,} rows)"


def _score(model: Model, dataset: Dataset, predicted: Array) -> str:
    assert dataset.y is not None
    y = dataset.y
    n = len(predicted)
    if model.classes is not None:
        right = sum(a == b for a, b in zip(predicted.tolist(), y.tolist(), strict=True))
        return f"Accuracy {right / n:.2%} ({right:,} of {n:,} rows)"
    error = float(np.mean((predicted - y) ** 2))
    explained = f", R^2 {1 - error / y.var():.4f}" if np.ptp(y) else ""
    return f"Root mean squared error {error**0.5:.6g}{explained} ({n:,} rows)"
