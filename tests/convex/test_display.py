"""Whatever the problem, the LaTeX says what the dual is."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualforms as dfm
from dualforms.convex.algebra.numbers import Evaluator
from dualforms.convex.algebra.terms import nodes, of
from dualforms.convex.writing.styles import LATEX
from tests.convex import reader
from tests.convex.test_coverage import composed
from tests.convex.test_textbook import NAMES, first

BRACES = str.maketrans("", "", "{}")


def symbols(work, page, value, length, terms):
    """The value of each symbol that a page has shown. Unit vectors and I have this length."""
    known = {"e": list(np.eye(length)), "I": np.eye(length)}
    leaves = [node for node in nodes(terms) if node.op in ("unknown", "data")]
    known |= {
        work.notation(node).latex.replace("\\", "").translate(BRACES): value(of(node)) for node in leaves
    }
    for places, size in page.write.selections:
        known[work.notation.selection((places, size)).text] = np.eye(size)[places.array.ravel(order="F")]
    if work.gram is not None:
        known[work.notation.K.text] = value(work.gram.X) @ value(work.gram.X).T
    return {name.replace("^*", "_star"): entry for name, entry in known.items()}


def assert_reads_back(dual, length=3):
    """At a random point, the objective and the worst violation are those of the terms that are solved."""
    work = dual._work
    rng = np.random.default_rng(0)
    point = {}
    for node in work.program.unknowns:
        entries = rng.uniform(0.2, 0.4, node.shape)
        point[node] = entries + entries.T + np.eye(len(entries)) if node.data.symmetric else entries
    value = Evaluator(point)
    page = work.page(LATEX)
    found = reader.sections(page.block(page.program(work.program)))
    known = symbols(work, page, value, length, work.program.terms)
    objective = " ".join(found["maximize" if work.program.maximise else "minimize"])
    pairs = []
    with np.errstate(all="ignore"):
        for part in work.program.objective.summands():  # the whole is often outside some part's domain
            pairs.append((page.formula(part), value(part)))
        for latex, expected in [*pairs, (objective, value(work.program.objective))]:
            if np.isfinite(expected) and "more terms" not in latex:
                assert reader.value(latex, known).item() == pytest.approx(expected, rel=1e-4, abs=1e-3), latex
        for relation in work.program.relations:
            lines = page.relations([relation])
            shown = max([0, *(excess for line in lines for excess in reader.violations(line, known))])
            expected = relation.violation(value)
            assert not np.isfinite(expected) or shown == pytest.approx(expected, rel=1e-4, abs=1e-4), lines


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_random_compositions_read_back(seed):
    assert_reads_back(dfm.dual(composed(seed)))


def cells(block):
    """The last cell of each row of an aligned block."""
    rows = block.removeprefix("\\begin{aligned}\n").removesuffix("\n\\end{aligned}").split(" \\\\\n")
    return [row.removeprefix("& ").split("&& ")[-1].strip() for row in rows]


# A ball by its radius has the unknowns of its squared form. The reader has no vector (f_i)_i, for softmax.
@pytest.mark.parametrize("name", [name for name in NAMES if "radius" not in name and "softmax" not in name])
def test_the_lagrangian_and_the_conditions_of_a_derivation_hold_at_the_optimum(name):
    problem, names, dual = first(name)
    work = dual._work
    result = dual.solve()
    point = {node: result.variables[work.name(node)] for node in work.program.unknowns}
    solved = Evaluator(point)
    point |= {node: solved(work.in_unknowns(of(node))) for node in work.lagrangian.dual.unknowns}
    point |= {variable.unknown: result.primal[key] for key, variable in work.primal.variables.items()}
    known = symbols(
        work, work.page(LATEX), Evaluator(point), 0, work.lagrangian.dual.terms + work.primal.program.terms
    )
    steps = {step.title: cells(step.latex) for step in dfm.derive(problem, names)._unfitted}
    lagrangian = " ".join(steps["Lagrangian"]).removeprefix("L =")
    assert reader.value(lagrangian, known).item() == pytest.approx(result.value, rel=1e-5)
    for line in steps["Stationarity"] + steps["KKT conditions"]:
        assert max(reader.violations(line, known)) < 1e-4, line
