"""Marking: which checks belong to an exercise, and what is printed for each."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from course.answers import Missing, Unreadable


class Mark(NamedTuple):
    right: bool
    hint: str = ""


class Part(NamedTuple):
    """One line of marking: a check, and the kind of each answer that it reads."""

    check: Callable[..., Mark]
    kinds: dict


# By notebook and exercise.
PARTS = defaultdict(list)


def marks(notebook, exercise, **kinds):
    """Register a check. It takes these answers, and by name any of the data given to `marker`."""

    def register(check):
        PARTS[notebook, exercise].append(Part(check, kinds))
        return check

    return register


def judged(right, *hints):
    """A mark with the first hint that applies. A hint is whether it is true of the answer, and its words."""
    return Mark(True) if right else Mark(False, next((words for true, words in hints if true), ""))


def kinds_of(notebook, exercise):
    return {name: kind for part in PARTS[notebook, exercise] for name, kind in part.kinds.items()}


def blank(notebook, exercise):
    """The exercise's cell before anyone has typed in it."""
    kinds = kinds_of(notebook, exercise)
    stubs = "\n".join(kind.blank(name) for name, kind in kinds.items())
    source = f"{stubs}\n\nmark({exercise}, {', '.join(kinds)})"
    return re.sub(r"\n{4,}", "\n\n\n", source).lstrip()


def marker(notebook, **data):
    """The function `mark` for one notebook. It keeps the data, so an answer's code may reuse their names."""

    def mark(exercise, *answers):
        names = list(kinds_of(notebook, exercise))
        if len(answers) != len(names):
            print(f"End the cell with mark({exercise}, {', '.join(names)}).")
            return
        given = dict(zip(names, answers, strict=True))
        lines = [line for part in PARTS[notebook, exercise] for line in report(part, given, data)]
        print(*dict.fromkeys(lines), sep="\n")

    return mark


def report(part, given, data):
    """The lines for one part: its mark, or what kept it from being marked."""
    answers = {}
    faults = []
    for name, kind in part.kinds.items():
        try:
            if given[name] is None:
                raise Missing
            answers[name] = kind.read(given[name])
        except (Missing, Unreadable) as error:
            faults.append(fault(name, error))
    if faults:
        return faults
    label = " and ".join(answers)
    wanted = inspect.signature(part.check).parameters
    try:
        result = part.check(**answers, **{name: data[name] for name in wanted if name not in answers})
    except (Missing, Unreadable) as error:
        return [fault(label, error)]
    return [f"{label}: correct." if result.right else f"{label}: not right yet. {result.hint}".rstrip()]


def fault(name, error):
    if isinstance(error, Missing):
        return f"{name}: not attempted. Replace None with your answer."
    return f"{name} {error}"
