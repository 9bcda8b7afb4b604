"""`--cv`: C, lam or nu, and gamma, by cross-validation over a grid."""

from __future__ import annotations

import warnings
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from dualforms._core.process import progress_bar
from dualforms._core.types import Array, Indices, Rows
from dualforms.cli import _console
from dualforms.cli._recipe import KERNELS, Recipe, flag
from dualforms.cli._source import some, targets
from dualforms.data import Dataset, Scaling
from dualforms.errors import InputError

# Both run from the simplest model to the most flexible, so that the simpler wins a tie.
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
WIDTHS = (1 / 64, 1 / 16, 1 / 4, 1.0, 4.0)
# Shares of the largest nu that is feasible.
NUS = (0.8, 0.6, 0.4, 0.2, 0.1, 0.05, 0.02)
MOST_ROWS = 5000


@dataclass(frozen=True)
class Search:
    """`losses[i]` is the held-out error rate, or root mean squared error, of `grid[i]`."""

    grid: list[dict[str, Any]]
    losses: list[float]
    measure: str
    folds: int
    rows: int

    @property
    def best(self) -> dict[str, Any]:
        return self.grid[int(np.argmin(self.losses))]

    def to_dict(self) -> dict[str, Any]:
        grid = [point | {"loss": loss} for point, loss in zip(self.grid, self.losses, strict=True)]
        return {"folds": self.folds, "rows": self.rows, "loss": self.measure, "best": self.best, "grid": grid}

    def __str__(self) -> str:
        chosen = " ".join(f"{flag(name)} {value:g}" for name, value in self.best.items())
        return f"{chosen}, by {self.folds}-fold cross-validation: {self.measure} {min(self.losses):.4g}"


def search(
    recipe: Recipe, dataset: Dataset, X: Rows, folds: int, scaled: bool, jobs: int | None, settings: Any
) -> Search:
    """X is the data as the final fit will see it. Each fold is scaled on its own training rows."""
    from joblib import Parallel, delayed

    y = targets(dataset)
    fold = _folds(y, folds, recipe.classifies)
    axes = _axes(recipe, X, y, fold)
    grid: list[dict[str, Any]] = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    rows = np.flatnonzero(fold >= 0)
    if len(rows) < len(y):
        _console.note(f"Cross-validation uses a sample of {len(rows):,} rows. The final fit uses all.")
    data = some(dataset.X, rows), y[rows], fold[rows], scaled
    runs = Parallel(jobs, return_as="generator")(
        delayed(_held_out)(replace(recipe, **point), settings, *data) for point in grid
    )
    done = []
    with closing(progress_bar(desc="cross-validating", total=len(grid), unit="setting")) as bar:
        for run in runs:
            done.append(run)
            bar.update()
    if failed := sum(uncertified for _, uncertified in done):
        _console.warning(f"{failed} of the {len(grid) * folds} fits for cross-validation were not certified.")
    measure = "error rate" if recipe.classifies else "root mean squared error"
    found = Search(grid, [loss for loss, _ in done], measure, folds, len(rows))
    for name, values in axes.items():
        if found.best[name] in (values[0], values[-1]):
            _console.note(f"The best {name} is at an end of the range tried, so a better may lie beyond it.")
    return found


def _axes(recipe: Recipe, X: Rows, y: Array, fold: Indices) -> dict[str, list[float]]:
    """What was typed stays fixed. Values have three digits, so that the choice can be typed again."""
    axes = {recipe.strength: _strengths(recipe, y, fold)}
    if "gamma" in KERNELS[str(recipe.kernel)]:
        kernel: Any = replace(recipe, gamma="scale").built_kernel(X)
        axes["gamma"] = [kernel.gamma * width for width in WIDTHS]
    free = {name: [float(f"{v:.3g}") for v in axes[name]] for name in axes if name not in recipe.given()}
    if not free:
        raise InputError(f"--cv has nothing to choose. Leave out {' or '.join(map(flag, axes))}, or --cv.")
    return free


def _strengths(recipe: Recipe, y: Array, fold: Indices) -> list[float]:
    if recipe.strength == "lam":
        return [1 / C for C in COSTS]
    if recipe.strength == "C":
        size = 1.0 if recipe.classifies else float(y.std()) or 1.0
        return [C * size for C in COSTS]
    trainings = [y, *(y[(fold >= 0) & (fold != k)] for k in range(fold.max() + 1))]
    counts = [np.unique(labels, return_counts=True)[1] for labels in trainings]
    most = min(2 * each.min() / (each.min() + each.max()) for each in counts)
    return [share * most for share in NUS]


def _folds(y: Array, folds: int, by_class: bool) -> Indices:
    """Each row's fold, or -1 if it is left out of the sample. Each class is dealt out evenly."""
    rng = np.random.default_rng(0)
    groups = [np.flatnonzero(y == label) for label in np.unique(y)] if by_class else [np.arange(len(y))]
    share = MOST_ROWS / len(y)
    dealt = np.concatenate([rng.permutation(rows)[: max(folds, round(share * len(rows)))] for rows in groups])
    if folds > len(dealt):
        raise InputError(f"--cv {folds} is more folds than the {len(dealt):,} rows. Use fewer.")
    if by_class and sum(len(rows) > 1 for rows in groups) < 2:
        raise InputError("--cv needs two classes with two rows or more. Add rows, or leave it out.")
    fold = np.full(len(y), -1)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold


def _held_out(
    recipe: Recipe, settings: Any, X: Rows, y: Array, fold: Indices, scaled: bool
) -> tuple[float, int]:
    """The loss over all the folds, and how many fits were not certified."""
    predicted = y.copy()
    uncertified = 0
    for k in range(fold.max() + 1):
        train = np.flatnonzero(fold != k)
        test = np.flatnonzero(fold == k)
        A = some(X, train)
        B = some(X, test)
        if scaled:
            A, B = map(Scaling.fit(A).apply, (A, B))
        with warnings.catch_warnings(action="ignore"):  # the process is the command's own
            model = recipe.estimator(recipe.built_kernel(A), **settings).fit(A, y[train])
        predicted[test] = model.predict(B)
        uncertified += model.certificate_.verdict != "optimal"
    loss = np.mean(predicted != y) if recipe.classifies else np.sqrt(np.mean((predicted - y) ** 2))
    return float(loss), uncertified
