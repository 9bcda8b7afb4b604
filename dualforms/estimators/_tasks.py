"""The problems of one fit, and which of them share a Gram matrix."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dualforms._core import routing
from dualforms._core.resources import budget
from dualforms._core.types import Array, Indices, Rows
from dualforms.kernels import Kernel
from dualforms.problem.stack import side_by_side


class Task(NamedTuple):
    """One problem: these rows of X with these targets, which are -1 or +1 for a classifier."""

    key: Any
    rows: Indices
    y: Array
    lam: float | None = None  # where it differs between the tasks


class Batch(NamedTuple):
    """Some tasks, by their `places` among all, and the `rows` of X that hold all of theirs."""

    rows: Indices
    places: list[int]
    share: slice = slice(None)  # of the places, that one worker takes


def batches(tasks: Sequence[Task], kernel: Kernel, X: Rows) -> list[Batch]:
    """Tasks are all on the same rows, or else they are class pairs."""
    n = X.shape[0]
    first = tasks[0].rows
    if all(np.array_equal(task.rows, first) for task in tasks[1:]):
        return [Batch(first, list(range(len(tasks))))]
    most = min(routing.STORED_ROWS, math.sqrt(budget() / 48))  # room for a matrix, its factor and its parts
    groups = (
        [list(range(len(tasks)))]
        if n <= most or _needs_no_matrix(tasks, kernel, X)
        else _by_classes(tasks, most)
    )
    return [Batch(_union([tasks[k] for k in places], n), places) for places in groups]


def _needs_no_matrix(tasks: Sequence[Task], kernel: Kernel, X: Rows) -> bool:
    """Whether the pairs are so large, and the kernel so cheap, that each had better compute what it needs."""
    entries = sum(len(task.rows) ** 2 for task in tasks)
    return entries > routing.ENTRIES_PER_PROBLEM * len(tasks) and kernel.pairs(X, X).cheap


def _union(tasks: Sequence[Task], n: int) -> Indices:
    return np.flatnonzero(np.bincount(np.concatenate([task.rows for task in tasks]), minlength=n))


def _by_classes(tasks: Sequence[Task], most: float) -> list[list[int]]:
    """Classes go into blocks of at most half of `most` rows, and the pairs between two blocks are a batch."""
    block_of: dict[int, int] = {}  # a class is known by its first row
    sizes = [0]
    groups = defaultdict(list)
    for place, task in enumerate(tasks):
        blocks = []
        for side in (task.y > 0, task.y < 0):
            rows = task.rows[side]
            if rows[0] not in block_of:
                if sizes[-1] + len(rows) > most / 2:
                    sizes.append(0)
                sizes[-1] += len(rows)
                block_of[rows[0]] = len(sizes) - 1
            blocks.append(block_of[rows[0]])
        groups[min(blocks), max(blocks)].append(place)
    return list(groups.values())


def columns(tasks: Sequence[Task]) -> tuple[Indices, Indices, Array]:
    """The tasks' rows and targets side by side, and how many rows each has."""
    rows, n = side_by_side([task.rows for task in tasks])
    return rows, n, side_by_side([task.y for task in tasks])[0]
