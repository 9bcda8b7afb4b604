"""The runs of a comparison, and their table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dualforms._core.description import Description, Line, Notes, State, Table
from dualforms._core.displayable import Displayable
from dualforms._core.records import record
from dualforms._core.timing import milliseconds
from dualforms._core.verdict import Verdict
from dualforms.comparing import conclusion
from dualforms.comparing.run import Run
from dualforms.polish.process import rank
from dualforms.post.solution import Solution
from dualforms.problem import Problem

# Field -> heading and number format.
COLUMNS = {
    "form": ("form", ""),
    "solver": ("solver", ""),
    "variables": ("vars", "d"),
    "constraints": ("cons", "d"),
    "objective_as_written": ("as written", "#.10g"),
    "objective": ("objective", "#.10g"),
    "raw_gap": ("raw gap", ".0e"),
    "gap": ("gap", ".0e"),
    "support": ("SVs", "d"),
    "max_difference": ("f diff", ".0e"),
    "solver_seconds": ("solver ms", "f"),
    "our_seconds": ("our ms", "f"),
    "verdict": ("verdict", ""),
}
_MINOR = ("vars", "cons", "as written", "objective", "SVs", "f diff", "our ms")
_LEGEND = (
    "as written, raw gap: the solver's own objective, and its true relative gap.",
    "objective, gap: after the polish, in the primal's units.",
    "f diff: the largest difference from the decision values of the best run, which is marked *.",
    "solver ms, our ms: the time to solve, and to polish and certify. Neither has importing or compiling.",
)


@dataclass(frozen=True, repr=False)
class Comparison(Displayable):
    """What `compare` returns: a sequence of runs that prints as a table.

    Attributes
    ----------
    problem : Problem
        What was solved.
    rows : tuple of Run
        One for each solver on each form.

    Examples
    --------
    >>> import dualforms as dfm
    >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
    >>> [run.form for run in dfm.compare(problem, ["CLARABEL"])]
    ['slack primal', 'hinge primal', 'dual']
    """

    problem: Problem
    rows: tuple[Run, ...]

    def __iter__(self) -> Iterator[Run]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Run:
        return self.rows[index]

    @property
    def best(self) -> Solution | None:
        """The solution with the best certificate."""
        return min((run.solution for run in self.rows if run.solution), key=rank, default=None)

    @property
    def verdict(self) -> Verdict:
        """The verdict on `best`, or `undecided` if no run gave an answer."""
        return self.best.verdict if self.best else Verdict.UNDECIDED

    @property
    def notes(self) -> tuple[str, ...]:
        """Why each run that gave no answer failed, and then the notes on `best`."""
        failures = tuple(note for run in self.rows if not run.solution for note in run.notes)
        return failures + self.best.notes if self.best else failures

    @property
    def conclusion(self) -> tuple[str, ...]:
        """What the measurements say, in a few sentences."""
        return tuple(conclusion.sentences(self.rows, self.problem, self.best))

    def to_dict(self) -> dict[str, Any]:
        """The problem, every row and the conclusion, as JSON data.

        Returns
        -------
        dict
            `verdict`, `notes` and the rest, ready for `json.dumps`. A number that is not finite is None.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"]).to_dict()["rows"][0]["solver"]
        'smo'
        """
        return record(self, "problem", "rows", "conclusion")

    def to_dataframe(self) -> Any:
        """The runs as a table of pandas.

        Returns
        -------
        pandas.DataFrame
            One row for each run, with the fields of `Run` but for its solution.

        Examples
        --------
        >>> import dualforms as dfm
        >>> problem = dfm.svm([[0], [1], [3], [4]], [0, 0, 1, 1], C=10)
        >>> dfm.compare(problem, ["smo"]).to_dataframe()["verdict"].tolist()
        ['optimal']
        """
        import pandas as pd

        return pd.DataFrame([run._columns() for run in self.rows])

    def __repr__(self) -> str:
        return str(self)

    def _describe(self) -> Description:
        headings = [heading for heading, _ in COLUMNS.values()]
        align = "".join("r" if style else "l" for _, style in COLUMNS.values())
        best = self.best
        cells = [[_cell(run, name, best) for name in COLUMNS] for run in self.rows]
        body = Table(headings, cells, align, keys=2, minor=_MINOR)
        ending = Notes(self.conclusion, "Conclusion")
        return Description(
            "Comparison", [Notes([self.problem]), body, Notes(_LEGEND), Notes(self.notes), ending]
        )


def _cell(run: Run, name: str, best: Solution | None) -> Line:
    if name == "verdict":
        return [State(run.verdict), " *" if best is not None and run.solution is best else ""]
    if (value := getattr(run, name)) is None:
        return "-"
    return milliseconds(value) if name.endswith("seconds") else format(value, COLUMNS[name][1])
