"""`dualforms compare`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from dualforms import comparing
from dualforms._core.files import STANDARD
from dualforms.cli import _console, _options
from dualforms.cli._program import FAILED, examples
from dualforms.cli._recipe import Recipe
from dualforms.cli._source import Source, sample
from dualforms.convex import backends
from dualforms.data import Dataset
from dualforms.errors import InputError, TooLargeError
from dualforms.solvers import SOLVERS

MANY = 1000


@click.command(
    short_help="Solve the primal and the dual with each solver, side by side.",
    epilog=examples(
        "compare",
        "compare heart_scale --kernel rbf --gamma 1/13 -C 1",
        "compare wine.csv --target quality --standardize --method ridge --lam 0.1",
        "compare --method logistic --report logistic.html",
    ),
)
@click.argument("data", required=False)
@_options.problem("linear")
@_options.data
@click.option("--rows", type=click.IntRange(min=2), metavar="N", help="Use a random sample of N rows.")
@click.option(
    "--solver",
    "solvers",
    metavar="NAME",
    multiple=True,
    help="A cvxpy solver, smo, newton or proximal. Repeat for others. [default: Clarabel, OSQP, ECOS, ours]",
)
@_options.tol
@_options.as_json
@_options.report
@click.option("--progress/--no-progress", default=True, help="Name each run on a terminal. [default: on]")
def compare(
    solvers: tuple[str, ...],
    rows: int | None,
    tol: float,
    as_json: bool,
    report: str | None,
    progress: bool,
    **options: Any,
) -> int:
    """Solve one problem in every form with each solver, and certify each answer.

    DATA is a CSV, xlsx, LIBSVM, ARFF or .npy file, or - for standard input. Without it, this uses
    scikit-learn's breast-cancer data, standardised. The exit status is 1 if no run is certified optimal.
    """
    source = _options.gathered(Source, options)
    _console.check_files(report, source.data, as_json=as_json)
    recipe, dataset = _options.gathered(Recipe, options).in_own_terms().read(source, "linear", signs=True)
    available = len(dataset.lines)
    if rows is not None:
        dataset = sample(dataset, rows)
    with _console.working():
        problem = recipe.problem(dataset, source.scaled(dataset)[0])
        if problem.n > MANY and not problem.raw_gram.explicit:
            _console.note(f"Dense forms of {problem.n:,} rows are slow to solve. --rows 500 takes a sample.")
        try:
            comparison = comparing.compare(problem, _installed(solvers), tol=tol, progress=progress)
        except TooLargeError as error:
            error.remedy = "Take a sample with --rows 500, or use 'dualforms fit'."
            raise
    _console.write_report(report, comparison, problem, _provenance(source, dataset, available))
    if as_json:
        _console.json_result(comparison.to_dict())
    else:
        _console.result(str(comparison), aside=report == STANDARD)
    return 0 if any(run.verdict == "optimal" for run in comparison) else FAILED


def _provenance(source: Source, dataset: Dataset, available: int) -> str:
    """Which rows these are. A report may be passed on, so a file goes by its name without its folder."""
    parts = ["scikit-learn's breast-cancer data"]
    if source.data is not None:
        parts = ["standard input" if source.data == STANDARD else Path(source.data).name]
    if dataset.schema.kind == "table" and dataset.schema.target:
        parts.append(f"target {dataset.schema.target}")
    if source.classes is not None:
        parts.append(f"only the classes {source.classes}")
    if dataset.dropped:
        parts.append(f"{len(dataset.dropped):,} of its rows dropped for missing values")
    used = len(dataset.lines)
    sampled = f"a random sample of {used:,} of the {available:,} rows, which --rows {used} draws again"
    parts.append(sampled if used < available else f"all {used:,} rows")
    scaled = source.data is None if source.standardize is None else source.standardize
    return "; ".join([*parts, "standardised" if scaled else "not standardised"]) + "."


def _installed(solvers: tuple[str, ...]) -> list[str] | None:
    names = [name.strip().upper() for text in solvers for name in text.split(",")]
    for name in names:
        if name.lower() not in SOLVERS and name not in backends.installed():
            known = ", ".join([*backends.installed(), *SOLVERS])
            raise InputError(f"--solver {name!r} is not installed. Use one of {known}.")
    return list(dict.fromkeys(names)) or None
