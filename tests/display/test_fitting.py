"""LaTeX fits a slide, says the same once it does, and reads as text and as MathML."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualforms as dfm
from dualforms import display, kernels
from dualforms._core import tex
from dualforms._core.formula.fitting import Room, fitted, pages
from dualforms._core.formula.mathml import as_mathml
from dualforms._core.formula.plain import as_text
from dualforms.display._typeset import unfitted
from tests.display import reader

FOUR = dfm.svm([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], C=10)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(6, 6))
Y = ["malignant", "benign"] * 3
WEIGHTS = RNG.uniform(0.5, 2, 6)
SVM = dfm.svm(X, Y, sample_weight=WEIGHTS)
TUBE = dfm.nu_svr(X, X[0], kernels.RBF(1), sample_weight=WEIGHTS)
# What fitting may add, remove or exchange.
LAYOUT = re.compile(
    r"\\(quad|\w*style|left|right|big[lr]|text|(begin|end)\{\w+\})|\\\\(\[-\d+pt\])?|\\t?frac|[\s&{},\[\]]"
)


def has_beamer():
    return shutil.which("kpsewhich") and not subprocess.call(["kpsewhich", "beamer.cls", "pgfmath.sty"])


@pytest.mark.skipif(not has_beamer(), reason="needs TeX with Beamer")
def test_nothing_overflows_a_default_beamer_slide(tmp_path):
    x = cp.Variable(6, name="x", nonneg=True)
    program = cp.Problem(cp.Maximize(X[0] @ x), [X @ x <= WEIGHTS])
    problems = [FOUR, SVM, TUBE, dfm.svdd(1e-6 * X, C=0.3), dfm.svm(X[:, :2], Y, penalty="l1")]
    forms = [*map(dfm.primal, problems), *map(dfm.dual, problems), dfm.dual(program)]
    derivation = dfm.derive(TUBE)
    formulas = [form.latex() for form in forms] + [step.latex for step in derivation.steps]
    results = [dfm.solve(SVM), dfm.verify(SVM, alpha=WEIGHTS), SVM.gram, dfm.path(SVM, C=[1, 2])]
    named = dfm.svm(X[:, :2].round(), Y, kernels.Polynomial(2), feature_names=["a_$%&", r"\input{x}"])
    report = dfm.kkt(cp.Problem(cp.Minimize(cp.sum(x)), [3 * x >= 1]), at={x: 1 / 3})
    keys = [
        dfm.solve(named).exact(),
        dfm.verify(FOUR, [0.25, 0.5, 0.75, 0], decimals=2),
        report,
        report.exact(),
    ]
    long = [derivation, dfm.compare(FOUR, ["CLARABEL", "smo"]), dfm.path(FOUR, C=[1] * 30)]
    frames = [("", rf"\[{formula}\]") for formula in formulas] + [("", display.latex(r)) for r in results]
    frames += [("", key.latex()) for key in keys]
    frames += [("[allowframebreaks]", display.latex(result)) for result in long]
    frames.append(
        ("", rf"\[{unfitted(forms[5])}\]")
    )  # the four-row dual as it is, to show that this can fail
    body = [f"\\begin{{frame}}{option}{{Title}}\n{text}\n\\end{{frame}}" for option, text in frames]
    head = r"\documentclass{beamer}\begin{document}"
    (tmp_path / "a.tex").write_text(
        "\n".join([head, *body[:-1], r"\typeout{CONTROL}", body[-1], r"\end{document}"])
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    ours, control = done.stdout.split("CONTROL")
    assert re.findall("Overfull.*", ours) == []
    assert "Overfull" in control


BLOCKS = [unfitted(dfm.dual(FOUR)), unfitted(dfm.primal(dfm.ridge(X[:3, :3], X[0, :3])))]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(BLOCKS), st.floats(8, 30), st.floats(8, 30))
def test_fitting_changes_no_symbol(block, width, height):
    room = Room(width, height, smallest=3)
    symbols = LAYOUT.sub("", block)
    assert LAYOUT.sub("", fitted(block, room)) == symbols
    assert LAYOUT.sub("", "".join(pages(block, room))) == symbols


def test_a_line_breaks_between_terms_and_not_within_brackets():
    broken = fitted(r"L = a (b + c + d) + \sum_i e_i (f_i - g_i)", Room(10))
    assert tex.rows_of(broken) == [["L = a (b + c + d)"], [r"\quad + \sum_i e_i (f_i - g_i)"]]


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_the_matrices_that_stand_for_long_sums_hold_the_data(scale):
    block = dfm.primal(dfm.svr(scale * X, X[0])).latex()
    y, Phi = re.findall(r"(10\^\{-?\d+\})?(?:\\left\[)?\\begin\{\w+matrix\}(.*?)\\end", block)
    for (factor, entries), expected in ((y, X[:1]), (Phi, scale * X)):
        shown = reader.value(rf"{factor}\begin{{bmatrix}}{entries}\end{{bmatrix}}", {})
        assert shown == pytest.approx(expected, abs=5e-4 * np.abs(expected).max())


def test_a_form_prints_as_mathematics_and_keeps_its_source():
    form = dfm.dual(FOUR)
    lines = [" ".join(line.split()) for line in str(form).splitlines()]
    assert "maximize sum_i alpha_i - 1/2 sum_i sum_j y_i y_j alpha_i alpha_j K_ij" in lines
    assert "sum_i y_i alpha_i = 0 [w_0]" in lines
    assert "[0 -4 4 6]" in lines
    assert "cp.Maximize" in form.source
    assert "cp." not in str(form)


def test_a_notebook_exports_formulas_as_latex():
    formatters = pytest.importorskip("IPython.core.formatters")
    data, _ = formatters.DisplayFormatter().format(dfm.dual(FOUR))
    assert "\\[\n\\begin{aligned}" in data["text/latex"]
    assert "text/latex" not in formatters.DisplayFormatter().format(FOUR)[0]


def test_mathml_has_the_structure_of_the_formula():
    root = ElementTree.fromstring(as_mathml(r"\tfrac{1}{2} \sum_i a^*_i \le \lVert w \rVert^2"))
    (row,) = root
    assert [(part.tag, "".join(part.itertext())) for part in row] == [
        *(("mfrac", "12"), ("munder", "∑i"), ("msubsup", "ai\N{ASTERISK OPERATOR}")),
        *(("mo", "≤"), ("mo", "‖"), ("mi", "w"), ("msup", "‖2")),
    ]


@settings(max_examples=50, derandomize=True)
@given(st.text(st.sampled_from("<>&$\\{}_#%[]()-'ab|~"), min_size=1))
def test_typed_text_stays_text(typed):
    formula = tex.aligned([("x", tex.text(typed))])
    assert as_text(formula) == f"x  {typed}"
    assert "".join(ElementTree.fromstring(as_mathml(formula)).itertext()) == f"x{typed}"
