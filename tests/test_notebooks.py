"""The course: every notebook runs, its prose agrees with its outputs, and its exercises mark truly."""

import copy
import re
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("nbclient")

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
refresh = runpy.run_path(str(FOLDER / "refresh.py"))
PATHS = refresh["notebooks"]()
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)

NUMBER = r"-?\d+(?:[./]\d+)?%?"
CHECK = "\nif attempted("
MACHINE_PATH = re.compile(r"/(?:home|Users|tmp|root|work|usr|opt|var)/|site-packages|\b[A-Z]:\\\\?[A-Z]\w+")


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


def answered(exercise, answer):
    """The exercise's cell, with `answer` run just before its check."""
    setup, check = exercise.source.split(CHECK)
    return nbformat.v4.new_code_cell(f"{setup}\n{answer}\n{CHECK}{check}")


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


@each_notebook
def test_runs_unanswered_then_rejects_mistakes_and_accepts_solutions(path):
    notebook = read(path)
    lesson, exercises = list(notebook.cells), tagged(notebook, "exercise")
    wrong, right = [], []
    for exercise, solution in zip(exercises, tagged(notebook, "solution"), strict=True):
        (code,) = re.findall(r"```python\n(.*?)```", solution.source, flags=re.DOTALL)
        wrong.append(answered(exercise, exercise.metadata["mistake"]))
        right.append(answered(exercise, code))
    notebook.cells += right + wrong
    refresh["execute"](notebook)

    assert_clean(notebook.cells)
    assert all(text(cell).startswith("Not attempted") for cell in exercises)
    for cell in right:
        assert {line[:8] for line in text(cell).splitlines()} == {"Correct."}, text(cell)
    for cell in wrong:
        assert "Not right yet" in text(cell), cell.source
    assert [bool(cell.get("outputs")) for cell in lesson] == [
        bool(c.get("outputs")) for c in read(path).cells
    ]


@each_notebook
def test_reads_well_as_stored(path):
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

    solutions = tagged(notebook, "solution")
    assert len(solutions) >= 2
    assert all(cell.source.startswith("<details>") for cell in solutions)
    assert all(text(cell).startswith("Not attempted") for cell in tagged(notebook, "exercise"))


def test_the_syllabus_lists_all_thirteen_and_every_link_leads_somewhere():
    syllabus = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert [int(path.name[:2]) for path in PATHS] == list(range(1, 14))
    assert all(f"({path.name})" in syllabus for path in PATHS)
    prose = [cell.source for path in PATHS for cell in read(path).cells if cell.cell_type == "markdown"]
    links = re.findall(r"\]\(([\w./-]+\.(?:ipynb|md|py))\)", "\n".join([syllabus, *prose]))
    assert [link for link in links if not (FOLDER / link).exists()] == []


def test_a_stale_figure_is_noticed():
    output = nbformat.v4.new_output("stream", text="margin 0.75, 13 rows")
    code = nbformat.v4.new_code_cell(outputs=[output])
    prose = nbformat.v4.new_markdown_cell("A margin of **0.75** on **3** rows.")
    assert unsupported_figures([code, prose]) == ["3"]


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
