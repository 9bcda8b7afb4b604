"""The course: every notebook runs, its prose agrees with its outputs, and its exercises mark truly."""

import ast
import contextlib
import copy
import io
import re
import runpy
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tests.notebook_answers import MANY_ANSWERS, RIGHT, WRONG

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("nbclient")

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
refresh = runpy.run_path(str(FOLDER / "refresh.py"))
PATHS = refresh["notebooks"]()
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)

NUMBER = r"-?\d+(?:[./]\d+)?%?"
MACHINE_PATH = re.compile(r"/(?:home|Users|tmp|root|work|usr|opt|var)/|site-packages|\b[A-Z]:\\\\?[A-Z]\w+")


@pytest.fixture(autouse=True)
def _beside_the_course(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(FOLDER), *sys.path])


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def text(cell):
    """What a cell printed or showed, without its pictures or markup."""
    parts = []
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "text/html" in data:
            parts.append(re.sub(r"<style.*?</style>|<[^>]*>", " ", data["text/html"], flags=re.DOTALL))
        elif "image/png" not in data:
            parts.append(output.get("text") or data.get("text/plain", ""))
    return "\n".join(parts)


def unsupported_figures(cells):
    """A bold number in the prose quotes an output. These are the ones that the nearest code does not give."""
    missing, shown = [], []
    for cell in cells:
        if cell.cell_type == "code":
            shown.append(re.findall(NUMBER, text(cell)))
            continue
        for figure in re.findall(rf"\*\*({NUMBER})\*\*", cell.source):
            if not any(figure in numbers for numbers in shown[-2:]):
                missing.append(figure)
    return missing


def assert_clean(cells):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert unsupported_figures(cells) == []


def run(source, names):
    """A cell's outputs. It runs in this process, since a kernel's imports cost more than most lessons."""
    import matplotlib.pyplot as plt
    from IPython.core.formatters import DisplayFormatter

    tree = ast.parse(source)
    shows = isinstance(tree.body[-1], ast.Expr) and not source.endswith(";")
    last = ast.Expression(tree.body.pop().value if shows else ast.Constant(None))
    streams = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    with (
        contextlib.redirect_stdout(streams["stdout"]),
        contextlib.redirect_stderr(streams["stderr"]),
        warnings.catch_warnings(record=True) as caught,
    ):
        exec(compile(tree, "<cell>", "exec"), names)
        value = eval(compile(ast.fix_missing_locations(last), "<cell>", "eval"), names)
        shown = [] if value is None else [DisplayFormatter().format(value)[0]]
        for figure in map(plt.figure, plt.get_fignums()):
            figure.set_layout_engine("none")  # the layout draws it twice more, and can show nothing new
            figure.draw_without_rendering()
            shown.append({"image/png": ""})
        plt.close("all")
    streams["stderr"].writelines(str(w.message) for w in caught if w.category is not DeprecationWarning)
    printed = {name: stream.getvalue() for name, stream in streams.items() if stream.getvalue()}
    return [
        *(nbformat.v4.new_output("stream", name=name, text=words) for name, words in printed.items()),
        *(nbformat.v4.new_output("display_data", data=data) for data in shown),
    ]


class Exercise:
    """One exercise, solved once. Other answers are tried on a copy of the names that its solution leaves."""

    def __init__(self, cell, solution, lesson):
        from course.marking import kinds_of

        self.key = tuple(cell.metadata["exercise"])
        self.call = cell.source.splitlines()[-1]
        self.kinds = kinds_of(*self.key)
        (self.solution,) = re.findall(r"```python\n(.*?)```", solution.source, flags=re.DOTALL)
        self.names = dict(lesson)
        exec(self.solution, self.names)
        self.numbers = {
            name: np.array(self.names[name], dtype=float)
            for name, kind in self.kinds.items()
            if hasattr(kind, "shape")
        }

    def feedback(self, code="", **answers):
        names = self.names | {name: self.names[name] * 1 for name in self._arrays()} | answers
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            exec(f"{code}\n{self.call}", names)
        return printed.getvalue().splitlines()

    def _arrays(self):
        return [name for name in self.numbers if isinstance(self.names[name], np.ndarray)]

    def complaint(self, code="", **answers):
        """The one line that is not a pass."""
        lines = [line for line in self.feedback(code, **answers) if not line.endswith(": correct.")]
        assert len(lines) == 1, (self.key, code, answers, lines)
        return lines[0]

    def assert_passes(self, code="", **answers):
        lines = self.feedback(code, **answers)
        assert all(line.endswith(": correct.") for line in lines), (self.key, code, answers, lines)
        assert all(any(name in line for line in lines) for name in self.kinds)

    def assert_fails(self, code="", words="", **answers):
        line = self.complaint(code, **answers)
        assert ": not right yet." in line, (self.key, code, line)
        assert words in line, (self.key, code, line)
        self.assert_keeps_its_secret(line)

    def assert_keeps_its_secret(self, words):
        """The 0 and 1 of a condition, such as y f = 1, are the only numbers that a hint may hold."""
        assert set(re.findall(r"(?<![\w.])\d+(?:[./]\d+)?", words)) <= {"0", "1"}, (self.key, words)


def accepts_right_answers(exercise):
    exercise.assert_passes()
    for other in RIGHT.get(exercise.key, []):
        exercise.assert_passes(other(exercise.solution) if callable(other) else other)
    for places in (2, 4) if exercise.numbers else ():
        # A small answer keeps two significant figures.
        small = {name: np.abs(value).max() or 1 for name, value in exercise.numbers.items()}
        digits = {name: max(places, 1 - int(np.floor(np.log10(size)))) for name, size in small.items()}
        exercise.assert_passes(**{name: exercise.numbers[name].round(digits[name]) for name in digits})


def rejects_near_misses(exercise):
    assert len(WRONG[exercise.key]) >= 3
    for code, words in WRONG[exercise.key]:
        exercise.assert_fails(code, words)
    for name, value in exercise.numbers.items() if exercise.key not in MANY_ANSWERS else ():
        nudged = value.copy()
        nudged.flat[np.abs(value).argmax()] += 0.0213 * (np.abs(value).max() or 1)
        exercise.assert_fails(**{name: nudged})
        if value.any():
            exercise.assert_fails(**{name: 0.9787 * value})
            exercise.assert_fails(**{name: 0 * value})


def names_what_it_cannot_read(exercise):
    # The other answers are left blank, since to mark them again would cost a solve each time.
    blanks = dict.fromkeys(exercise.kinds)
    for name in exercise.kinds:
        assert exercise.complaint(**{name: None}).startswith(f"{name}: not attempted.")
        unreadable = ["one", {1: 2}, [[1, 2], [3]], np.ones((7, 1, 2)), lambda: 0]
        if name in exercise.numbers:
            value = exercise.numbers[name]
            unreadable += [value * np.nan, value * 1j, np.stack([value, value]), []]
        for bad in unreadable:
            lines = exercise.feedback(**blanks | {name: bad})
            (line,) = (line for line in lines if "not attempted" not in line)
            assert re.fullmatch(rf"{name} (should|holds|raised) [^\n]*\.", line), (exercise.key, bad, line)
            assert ". " not in line


@each_notebook
def test_runs_unanswered_and_marks_truly(path):
    notebook = read(path)
    stored = copy.deepcopy(notebook.cells)
    lesson = {"__name__": "__main__"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = run(cell.source, lesson)
    assert_clean(notebook.cells)
    assert [bool(c.get("outputs")) for c in notebook.cells] == [bool(c.get("outputs")) for c in stored]

    for cell, solution in zip(tagged(notebook, "exercise"), tagged(notebook, "solution"), strict=True):
        exercise = Exercise(cell, solution, lesson)
        assert [line.split(": not attempted")[0] for line in text(cell).splitlines()] == list(exercise.kinds)
        accepts_right_answers(exercise)
        rejects_near_misses(exercise)
        names_what_it_cannot_read(exercise)


@each_notebook
def test_reads_well_as_stored(path):
    from course.marking import blank

    notebook = read(path)
    nbformat.validate(notebook)
    assert path.stat().st_size < 500_000
    assert_clean(notebook.cells)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("cp.Problem(" in cell.source for cell in code)

    bare = copy.deepcopy(notebook)
    for output in (output for cell in bare.cells for output in cell.get("outputs", [])):
        output.get("data", {}).pop("image/png", None)
    assert not MACHINE_PATH.search(nbformat.writes(bare))
    assert refresh["WIDGET"] not in nbformat.writes(bare)

    assert all(cell.source.startswith("<details>") for cell in tagged(notebook, "solution"))
    keys = [(int(path.name[:2]), number) for number in (1, 2, 3)]
    assert [cell.source for cell in tagged(notebook, "exercise")] == [blank(*key) for key in keys]
    assert [tuple(cell.metadata["exercise"]) for cell in tagged(notebook, "exercise")] == keys


def test_the_syllabus_lists_every_notebook_and_every_link_leads_somewhere():
    syllabus = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert [int(path.name[:2]) for path in PATHS] == list(range(1, len(PATHS) + 1))
    assert all(f"({path.name})" in syllabus for path in PATHS)
    prose = [cell.source for path in PATHS for cell in read(path).cells if cell.cell_type == "markdown"]
    links = re.findall(r"\]\(([\w./-]+\.(?:ipynb|md|py))\)", "\n".join([syllabus, *prose]))
    assert [link for link in links if not (FOLDER / link).exists()] == []


def test_a_stale_figure_is_noticed():
    output = nbformat.v4.new_output("stream", text="margin 0.75, 13 rows")
    code = nbformat.v4.new_code_cell(outputs=[output])
    prose = nbformat.v4.new_markdown_cell("A margin of **0.75** on **3** rows.")
    assert unsupported_figures([code, prose]) == ["3"]


@pytest.mark.parametrize(
    ("mine", "truth", "passes"),
    [
        (0.17, 1 / 6, True),
        (0.1667, 1 / 6, True),
        (0.1666, 1 / 6, False),
        (0.2, 1 / 6, False),
        (0.12, 1 / 8, True),
        (0.13, 1 / 8, True),
        (0.056, 1 / 18, True),
        (0.06, 1 / 18, False),
        (0, 0.004, False),
        (123, 123.4, True),
        (120, 123.4, False),
        (Fraction(1, 7), 0.14, False),
    ],
)
def test_an_answer_is_right_as_far_as_its_digits_go(mine, truth, passes):
    from course.comparing import close

    assert close(mine, truth) is passes


def make_handout(*arguments):
    return CliRunner().invoke(runpy.run_path(str(FOLDER / "handout.py"))["main"], list(map(str, arguments)))


def test_the_handout_is_the_course_without_solutions_or_outputs(tmp_path):
    assert "left out" not in make_handout(tmp_path).output
    assert [path.name for path in sorted(tmp_path.glob("*.ipynb"))] == [path.name for path in PATHS]
    for path in PATHS:
        whole, handout = read(path), read(tmp_path / path.name)
        nbformat.validate(handout)
        solutions = tagged(whole, "solution")
        assert [c.source for c in handout.cells] == [c.source for c in whole.cells if c not in solutions]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in handout.cells)
        for cell in tagged(handout, "exercise"):
            *stubs, call = ast.parse(cell.source).body
            assert all(ast.unparse(stub).endswith(" None") for stub in stubs)
            assert re.fullmatch(r"mark\(\d(, my_\w+)+\)", ast.unparse(call))
            assert not re.search(r"\d[./]\d|\d / \d|Fraction\(", cell.source)

    before = (tmp_path / PATHS[0].name).stat().st_mtime_ns
    assert "is not empty" in make_handout(tmp_path).output
    assert (tmp_path / PATHS[0].name).stat().st_mtime_ns == before


def test_the_handout_of_a_notebook_that_was_worked_in_is_blank_and_runs_by_itself(tmp_path):
    worked = read(PATHS[2])
    first = tagged(worked, "exercise")[0]
    first.source = first.source.replace("None", "[0.1667, 0.0556, 0.2222, 0]")
    place = worked.cells.index(first)
    worked.cells.insert(place, nbformat.v4.new_code_cell("s = 0.2222"))
    worked.cells.insert(place, nbformat.v4.new_markdown_cell("I get 0.2222."))
    worked.cells.insert(2, nbformat.v4.new_code_cell("my_value = 0.2222"))
    worked.metadata["widgets"] = {"state": "0.2222"}
    nbformat.write(worked, tmp_path / "worked.ipynb")

    result = make_handout(tmp_path / "out", tmp_path / "worked.ipynb")
    assert result.output.count("left out") == 3
    assert "0.2222" not in (tmp_path / "out" / "worked.ipynb").read_text(encoding="utf-8")
    handout = refresh["execute"](read(tmp_path / "out" / "worked.ipynb"), tmp_path / "out")
    assert_clean(handout.cells)
    assert text(tagged(handout, "exercise")[0]).startswith("my_alpha: not attempted")

    tagged(worked, "given")[0].source += "\nmy_alpha = 0.2222"
    nbformat.write(worked, tmp_path / "worked.ipynb")
    assert "An answer is typed" in make_handout(tmp_path / "refused", tmp_path / "worked.ipynb").output
    assert not (tmp_path / "refused").exists()


def test_refresh_stores_outputs_and_leaves_a_failing_notebook_alone(tmp_path):
    good, bad = tmp_path / "good.ipynb", tmp_path / "bad.ipynb"
    for path, source in ((good, "6 * 7"), (bad, "1 / 0")):
        nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), path)
    before = bad.read_bytes()
    result = CliRunner().invoke(refresh["main"], [str(bad), str(good)])
    assert result.exit_code == 1
    assert "ZeroDivisionError" in result.output
    assert bad.read_bytes() == before
    assert text(read(good).cells[0]) == "42"
