import re
import shutil
import subprocess
from html.parser import HTMLParser

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import display, kernels, losses
from dualforms._core import tex as _tex
from dualforms._core.displayable import Displayable
from tests.display import reader
from tests.problems import blobs

LABEL = "<b>$x_1$</b>"
X, Y = blobs(10)
NAMED = np.where(Y > 0, LABEL, "0")


class Page(HTMLParser):
    """The text that a browser would show. Every tag must be closed in order."""

    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.links, self.open = "", set(), [], []
        self.feed(source)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.open += [tag] * (tag not in ("meta", "img"))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


def edited():
    form = dfm.primal(dfm.svm(X, Y))
    return form.edit({LABEL: form.variables["w"][0] >= 3})


def own_kernel(A, B):
    return A @ B.T


own_kernel.__name__ = LABEL
SHOWS = {
    "problem": (lambda: dfm.svm(X, NAMED, feature_names=["a", "<i>"]), [LABEL, "a, <i>", "10 rows"]),
    "solution": (lambda: dfm.solve(dfm.svm(X, NAMED)), [LABEL, "optimal", "margin"]),
    "certificate": (
        lambda: dfm.verify(dfm.svm(X, Y, own_kernel), alpha=np.ones(10) / 9, w0=0),
        [LABEL, "worst rows"],
    ),
    "comparison": (lambda: dfm.compare(dfm.logistic(X, Y), ["CLARABEL", "OSQP"]), ["optimal", "unsupported"]),
    "record": (lambda: dfm.svm(X, Y, kernels.Sigmoid(1, -1)).gram.record, ["not PSD, so projected"]),
    "gram": (lambda: dfm.svm([[1], [2]], [0, 1]).gram, [r"1 & 2 \\ 2 & 4", "1 of 2"]),
    "kernel": (lambda: kernels.RBF(2), [r"\exp(- 2 \lVert x - z \rVert^2)"]),
    "kkt": (lambda: edited().solve().certificate, [LABEL, "optimal"]),
    "edited solution": (lambda: edited().solve(), [LABEL, "edited problem"]),
    "exact": (lambda: dfm.solve(dfm.svm([[0], [3]], [0, 1], C=9)).exact(), ["2/9"]),
    "path": (lambda: dfm.path(dfm.svm(X, Y), C=[0.5, 2]), ["0.5", "optimal"]),
    "exact path": (lambda: dfm.exact_path(dfm.svm(X, Y)), ["breakpoints", "inside"]),
    "leave one out": (lambda: dfm.leave_one_out(dfm.svm(X, Y)), ["support-vector bound"]),
    "battery": (lambda: dfm.testing.check_solver(lambda X, y, C: 0 * y), ["problems pass", "skipped"]),
    "derivation": (lambda: dfm.derive(dfm.ridge(X, Y)), ["Lagrangian", "KKT conditions"]),
}


@pytest.mark.parametrize("name", SHOWS)
def test_each_result_has_a_view_of_its_own(name):
    make, expected = SHOWS[name]
    source = make()._repr_html_()
    page = Page(source)
    assert [word for word in expected if word not in page.text] == []
    assert not page.tags & {"pre", "b", "i", "style"}
    # Only a badge, which sets both, may choose a colour: all else follows the theme.
    assert len(re.findall(r"[ \"]color:", source)) == source.count("background-color:")


def test_a_wrong_answer_never_looks_optimal():
    certificate = dfm.verify(dfm.svm(X, Y), alpha=np.full(10, 2.0))
    text = Page(display.html(certificate)).text
    assert "infeasible" in text
    assert "broken" in text
    assert not re.search(r"\boptimal\b", text)
    assert all(str(finding) in text for finding in certificate.diagnosis)


@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S", "Zs"])))
def test_any_other_object_shows_its_text_as_typed(text):
    class Other(Displayable):
        def __str__(self):
            return f"{text}\n{LABEL}"

    page = Page(Other()._repr_html_())
    assert page.text == f"{text}\n{LABEL}"
    assert page.tags <= {"pre", "span"}


def test_labels_are_text_in_latex():
    typed = r"{<}\text{b}{>}\$\text{x}\_\text{1}\${<}\text{/b}{>}"
    loss = losses.from_cvxpy(lambda y, f: cp.square(y - f), name=LABEL)
    forms = [
        dfm.dual(dfm.svm(X, NAMED)),
        dfm.dual(dfm.svm(X, Y, own_kernel)),
        dfm.dual(dfm.Problem(X, Y, loss)),
    ]
    for form in [*forms, edited()]:
        assert typed in display.latex(form)
        assert "b" not in Page(display.html(form)).tags


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not on PATH")
def test_latex_compiles_with_amsmath_alone(tmp_path):
    labels = np.where(Y > 0, LABEL, r"\end{x} 5% & #1 ~^|")[:4]
    problems = [dfm.svm(X[:4], labels, own_kernel), dfm.logistic(X, Y, sample_weight=np.arange(10))]
    problems += [dfm.Problem(X[:3], Y[:3], losses.Huber(), penalty="l1"), dfm.ridge(X, Y, kernels.RBF())]
    forms = [edited(), *map(dfm.primal, problems), *map(dfm.dual, problems)]
    body = [rf"\[ {display.latex(form)} \]" for form in forms] + [dfm.derive(p).latex() for p in problems]
    head = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "forms.tex").write_text("\n\n".join([head, *body, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "forms.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@given(st.floats(-1e30, 1e30))
def test_a_number_reads_back_to_the_digits_claimed(x):
    close = 1e-12 if _tex.is_exact(x) else 5.1e-4
    assert reader.value(_tex.number(x), {}) == pytest.approx(x, rel=close, abs=1e-300)


REPORTS = {
    "comparison": (lambda p: display.report(dfm.compare(p, "CLARABEL")), 4, ["CLARABEL", "Certificate"]),
    "certificate": (lambda p: display.report(dfm.verify(p, np.ones(10), w0=0), p), 2, ["worst rows"]),
    "no answer": (lambda p: display.report(dfm.compare(p, "NONE")), 1, ["unsupported"]),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_is_one_page_that_needs_nothing_else(name):
    make, pictures, expected = REPORTS[name]
    source = make(dfm.svm(X, NAMED))
    page = Page(source)
    assert source.isascii()
    assert all(word in page.text for word in [LABEL, *expected])
    assert [link.partition(",")[0] for link in page.links] == ["data:image/png;base64"] * pictures
    assert not page.tags & {"script", "link", "b"}
    assert "$$" not in page.text


def test_a_report_on_sequences_leaves_out_the_boundary():
    problem = dfm.svm(["cat", "car", "dog", "dot"], [0, 0, 1, 1], kernels.Subsequence(2, 0.5))
    assert len(Page(display.report(dfm.solve(problem))).links) == 2


@pytest.mark.parametrize("function", [display.latex, display.derive, display.report])
def test_the_wrong_kind_of_object_is_refused(function):
    with pytest.raises(dfm.InputError, match="is a str"):
        function("svm")
