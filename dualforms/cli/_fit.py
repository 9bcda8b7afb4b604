"""`dualforms fit`."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from dualforms._core.columns import in_use, narrowed
from dualforms._core.files import STANDARD
from dualforms._core.text import table
from dualforms._core.types import Rows
from dualforms.cli import _console, _options, _verdict
from dualforms.cli._program import examples
from dualforms.cli._recipe import Recipe
from dualforms.cli._search import Search, search
from dualforms.cli._source import Source, targets
from dualforms.data import Dataset, Scaling, Schema
from dualforms.data._text import quoted
from dualforms.errors import InputError
from dualforms.post.certificate import Certificate
from dualforms.post.certify import TOL
from dualforms.post.machine import Machine
from dualforms.post.parts import part_of
from dualforms.post.solution import Solution
from dualforms.solving import solve

if TYPE_CHECKING:
    from dualforms.persistence import Model

FOLDS = 5
# For one such problem an estimator would add nothing, and loading scikit-learn takes longer than most fits.
SOLVED_AS_STATED = ("svm", "svr", "ridge", "logistic")
# Features whose spreads differ by more than this earn a hint.
UNEVEN = 100


class _Fit(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click's own optional values would take DATA for the number in `--cv DATA`."""
        counted = [following.isdigit() for following in [*args[1:], ""]]
        args = [f"--cv={FOLDS}" if a == "--cv" and not n else a for a, n in zip(args, counted, strict=False)]
        return super().parse_args(ctx, args)


@click.command(
    cls=_Fit,
    short_help="Fit a model, print its certificate and save it.",
    epilog=examples(
        "fit train.csv --standardize --cv -o model.npz",
        "fit penguins.csv --target species --drop-missing --standardize --method logistic -o model.npz",
        "fit promoters.data --kernel subsequence --length 4 -o model.npz",
        "fit normal.csv --method one_class --nu 0.05 --standardize -o model.npz",
    ),
)
@click.argument("data")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The .npz file to write, or -.")
@click.option(
    "--cv",
    type=click.IntRange(min=2),
    metavar="[FOLDS]",
    help=f"Choose C, lam or nu, and gamma, unless given, by cross-validation on {FOLDS} folds or FOLDS.",
)
@_options.problem("rbf")
@_options.data
@_options.tol
@click.option("--max-time", type=_options.POSITIVE, metavar="SECONDS", help="Stop each fit after this long.")
@_options.jobs
@_options.as_json
def fit(output: str, cv: int | None, jobs: int | None, as_json: bool, **options: Any) -> int:
    """Fit a model to DATA, with any number of classes, a numeric target, or none.

    DATA is a CSV, xlsx, LIBSVM, ARFF or .npy file, or - for standard input.
    The exit status is 1 if the model that was saved is neither optimal nor inexact.
    """
    source = _options.gathered(Source, options)
    _console.check_files(output, source.data, as_json=as_json)
    if output == STANDARD and sys.stdout and sys.stdout.isatty():
        raise InputError("A model is binary, so -o - is for a pipe, not a terminal. Name a file to write.")
    if options["tol"] > TOL:
        _console.note(f"fit always certifies to {TOL:g} or better, so a larger --tol changes nothing.")
    recipe, dataset = _options.gathered(Recipe, options).in_own_terms().read(source, "rbf")
    schema = dataset.schema
    dataset = _with_discrete_labels(dataset)
    X, scaling = source.scaled(dataset)
    settings = {"tol": min(options["tol"], TOL), "max_time": options["max_time"]}
    if weights := recipe.class_weights(dataset):
        settings["class_weight"] = weights
    if scaling is None and source.standardize is None:
        _hint_at_scaling(X, schema)
    found = None
    if cv is not None and recipe.detects_novelty:
        raise InputError(f"--cv needs labels to score, and {recipe.method} uses none. Leave it out.")
    if cv is not None:
        with _console.working(jobs=jobs):
            found = search(recipe, dataset, X, cv, scaling is not None, jobs, settings)
        recipe = replace(recipe, **found.best)
    with _console.working("fitting", jobs):
        settings |= {"n_jobs": jobs} if recipe.classifies else {}
        model, certificate = _fitted(recipe, dataset, X, settings)
    _save(model, output, schema, scaling)
    dataset = replace(dataset, schema=schema)
    (_show_json if as_json else _show)(model, certificate, dataset, found, output)
    return _verdict.status(certificate)


def _fitted(recipe: Recipe, dataset: Dataset, X: Rows, settings: dict[str, Any]) -> tuple[Model, Certificate]:
    from dualforms.persistence.files import as_model

    if recipe.method == "svdd" or (
        recipe.method in SOLVED_AS_STATED and len(dataset.schema.labels or ()) < 3
    ):
        problem = recipe.problem(dataset, X)
        solution = solve(problem, tol=settings["tol"], max_time=settings["max_time"], progress=False)
        return _as_estimator_saves(as_model(solution), solution), solution.certificate
    y = None if recipe.detects_novelty else targets(dataset)
    estimator = recipe.estimator(recipe.built_kernel(X), **settings).fit(X, y)
    return as_model(estimator), estimator.certificate_


def _as_estimator_saves(model: Model, solution: Solution) -> Model:
    """The schema names the columns, and an SVM's support vectors are grouped by class."""
    problem = solution.problem
    machine = model._machine
    if machine.classes is not None and not (machine.logistic or machine.novelty):
        parts = [part_of(solution, np.arange(problem.n))]
        codes = (problem.y > 0).astype(np.intp)
        machine = Machine.of(parts, problem.kernel, problem.X, machine.scheme, machine.classes, codes)
    return replace(model, _machine=machine, feature_names=None)


def _has_fractions(schema: Schema) -> bool:
    return schema.labels is not None and isinstance(schema.labels[0], float)


def _with_discrete_labels(dataset: Dataset) -> Dataset:
    """scikit-learn's conventions take 0.5 for no class, so such labels are fitted as text."""
    if not _has_fractions(dataset.schema):
        return dataset
    y = targets(dataset).astype(str)
    return replace(dataset, y=y, schema=replace(dataset.schema, labels=tuple(np.unique(y).tolist())))


def _save(model: Model, path: str, schema: Schema, scaling: Scaling | None) -> None:
    from dualforms.persistence.files import save

    if _has_fractions(schema) and not model.detects_novelty:
        model = replace(model, _machine=replace(model._machine, classes=model.classes_.astype(float)))
    save(model, path, schema=schema, scaling=scaling)


def _hint_at_scaling(X: Rows, schema: Schema) -> None:
    if isinstance(X, list):
        return
    columns = in_use(X)
    spread = Scaling.fit(narrowed(X, columns)).scale
    if (ratio := spread.max() / spread.min()) > UNEVEN:
        ends = [spread.argmax(), spread.argmin()]
        widest, narrowest = (_feature(schema, int(j)) for j in (ends if columns is None else columns[ends]))
        _console.note(
            f"The spread of {widest} is {ratio:.3g} times that of {narrowest}, so it will dominate the "
            "kernel. --standardize evens them out."
        )


def _feature(schema: Schema, j: int) -> str:
    return f"feature {j + schema.first_index}" if schema.kind == "libsvm" else quoted(schema.feature_names[j])


def _show(
    model: Model, certificate: Certificate, dataset: Dataset, found: Search | None, output: str
) -> None:
    classes = dataset.schema.labels
    lines = [
        ("saved to", _console.place(output)),
        ("support", f"{len(model.support):,} of {len(dataset.lines):,} rows"),
    ]
    if classes and not model.detects_novelty:
        lines.append(("classes", ", ".join(map(str, classes))))
    if found:
        lines.append(("chose", str(found)))
    if certificate.parts:
        verdicts = Counter(str(part.verdict) for part in certificate.parts.values())
        lines.append(("problems", ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())))
    _console.result(f"{table(lines)}\n\n{_verdict.text(certificate, dataset)}", aside=output == STANDARD)


def _show_json(
    model: Model, certificate: Certificate, dataset: Dataset, found: Search | None, output: str
) -> None:
    facts = {"model": output, "rows": len(dataset.lines), "support": np.size(model.support)}
    facts |= {"classes": dataset.schema.labels, "cv": found and found.to_dict()}
    _console.json_result(_verdict.figures(certificate, dataset) | facts)
