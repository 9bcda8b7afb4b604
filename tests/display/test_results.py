"""Every result describes itself once, and everything with a verdict has the same three members."""

import functools
import importlib
import inspect
import json
import pkgutil
import shutil
import subprocess
import tempfile
from pathlib import Path

import cvxpy as cp
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import display, kernels, losses
from dualforms._core.description import Description, Figures, Labelled, Notes, State, Table, Verbatim
from dualforms._core.displayable import Displayable
from dualforms._core.rendering import html, latex, plain
from tests.display.test_html import LABEL, NAMED, SHOWS, Page, X, Y, edited


def loaded():
    with tempfile.TemporaryDirectory() as folder:
        dfm.save(dfm.solve(dfm.svm(X, NAMED)), Path(folder, "model"))
        return dfm.load(Path(folder, "model"))


def raising(X, y, C):
    raise ValueError(LABEL)


def solved_program():
    x = cp.Variable(name="x")
    problem = cp.Problem(cp.Minimize(cp.square(x)), [x >= 1])
    problem.solve()
    return problem


def marked_dual():
    dual = dfm.dual(solved_program())
    multiplier = cp.Variable()
    wrong = cp.Problem(cp.Maximize(multiplier - cp.square(multiplier)), [multiplier >= 0])
    return dual.check(wrong, {dual.problem.constraints[0]: multiplier}, samples=4)


# A new class with a verdict needs a line here, unless one of these already holds an instance of it.
MAKERS = [
    *(make for make, _ in SHOWS.values()),
    edited,
    loaded,
    lambda: dfm.primal(dfm.svm(X, NAMED, kernels.RBF())),
    lambda: dfm.testing.check_solver(raising),
    lambda: kernels.check(kernels.Sigmoid(1, -1), X),
    lambda: losses.check(losses.Hinge()),
    lambda: dfm.kkt(solved_program()).exact(),
    marked_dual,
]


@functools.cache
def classes():
    found = set()
    for info in pkgutil.walk_packages(dfm.__path__, "dualforms."):
        if not info.name.endswith(("__main__", "_native", "lowering")):
            members = vars(importlib.import_module(info.name)).values()
            found |= {
                member for member in members if inspect.isclass(member) and member.__module__ == info.name
            }
    return found


def has(cls, name):
    return hasattr(cls, name) or any(name in inspect.get_annotations(base) for base in cls.__mro__)


def within(value):
    """The value, and the objects of ours that its public fields hold."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from within(item)
    elif type(value) in classes():
        yield value
        names = [name for name in getattr(value, "__dataclass_fields__", ()) if not name.startswith("_")]
        yield from within([getattr(value, name) for name in names])


@pytest.fixture(scope="module")
def results():
    return [make() for make in MAKERS]


def test_everything_with_a_verdict_has_notes_and_is_json(results):
    judged = {cls for cls in classes() if has(cls, "verdict")}
    judged |= {cls for cls in classes() if issubclass(cls, Displayable) and has(cls, "certificate")}
    assert {dfm.Solution, dfm.Certificate, dfm.Comparison} <= judged
    assert not [
        cls for cls in judged if not (has(cls, "verdict") and has(cls, "notes") and has(cls, "to_dict"))
    ]

    instances = [value for value in within(results) if type(value) in judged]
    untried = [cls for cls in judged if not any(issubclass(cls, type(value)) for value in instances)]
    assert not untried
    for value in instances:
        data = value.to_dict()
        assert json.loads(json.dumps(data, allow_nan=False)) == data
        assert data["verdict"] == value.verdict
        assert isinstance(value.notes, tuple)
        assert data["notes"] == list(value.notes)


def test_a_solution_as_data_by_hand():
    data = dfm.solve(dfm.svm([[0], [2]], [0, 1], C=9)).to_dict()
    assert (data["verdict"], data["support"], data["certificate"]["verdict"]) == (
        "optimal",
        [0, 1],
        "optimal",
    )
    assert [*data["alpha"], *data["w"], data["w0"], data["objective"]] == pytest.approx(
        [0.5, 0.5, 1, -1, 0.5]
    )


def test_a_collection_is_never_called_optimal_without_a_certificate():
    assert dfm.compare(dfm.svm(X, Y), "NONE").verdict == "undecided"
    assert dfm.testing.check_solver(raising).verdict == "error"
    assert dfm.testing.check_solver(lambda X, y, C: 0 * y).verdict == "suboptimal"
    assert dfm.path(dfm.svm(X, Y), C=[1])[:0].verdict == "undecided"
    estimate = dfm.leave_one_out(dfm.logistic(X, Y), approximate=True)
    assert estimate.verdict == "undecided"
    assert "10 of 10" in estimate.notes[0]


def test_no_class_writes_its_own_html_or_text_beside_its_description():
    shown = {cls for cls in classes() if issubclass(cls, Displayable)} - {Displayable}
    assert not [cls for cls in shown if cls._describe is Displayable._describe]
    assert not [cls for cls in classes() - {Displayable} if "_repr_html_" in vars(cls)]
    # These two have a one-line name, which messages and their own descriptions quote.
    assert {cls for cls in shown if "__str__" in vars(cls)} == {dfm.Problem, kernels.Kernel}


def test_the_page_shows_every_word_that_is_printed(results):
    for result in results:
        if not hasattr(result, "cvxpy") and not isinstance(
            result, kernels.Kernel | display.Derivation
        ):  # typeset
            page = Page(display.html(result)).text.lower()
            words = [word for word in str(result).lower().split() if word.strip("-")]
            assert [word for word in words if word not in page] == [], type(result)


def everywhere(text):
    """A description with `text` in each place that can hold any."""
    blocks = [
        Figures([(text, [State(text), text])]),
        Table([text], [[text], [text]], footer=text),
        Notes([text, Labelled(text, text)]),
        Notes([text], text, text),
        Verbatim(text),
    ]
    return Description(text, blocks, lead=[text, text])


@given(st.text(st.sampled_from("<>&$\\\"'/b\x1b\r\u202e"), min_size=1))
def test_text_stays_text(text):
    shown = plain.line(text)
    assert plain.render(everywhere(text)).count(shown) >= 17
    assert not set(plain.render(everywhere(text))) & set("\x1b\r\u202e")
    source = html.render(everywhere(text))
    assert Page(source).text.count(shown) >= 17
    assert "b" not in Page(source).tags
    assert "$$" not in source


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)
def test_every_result_compiles_and_typed_text_reads_back(results, tmp_path):
    typed = r"[*\end{x}5%&#1$|<b>--!"
    body = [latex.render(everywhere(typed)), *(latex.render(result._describe()) for result in results)]
    assert display.latex(results[1]) in body
    head = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([head, *body, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    text = subprocess.check_output(["pdftotext", "-layout", "all.pdf", "-"], cwd=tmp_path, text=True)
    assert "".join(text.split()).count(typed) == 17
