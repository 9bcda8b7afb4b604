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


def symbols(work, page, value, length):
    """The value of each symbol that a page has shown. Unit vectors and I have this length."""
    known = {"e": list(np.eye(length)), "I": np.eye(length)}
    leaves = [node for node in nodes(work.program.terms) if node.op in ("unknown", "data")]
    known |= {
        work.notation(node).latex.replace("\\", "").translate(BRACES): value(of(node)) for node in leaves
    }
    for places, size in page.write.selections:
        known[work.notation.selection((places, size)).text] = np.eye(size)[places.array.ravel(order="F")]
    if work.gram is not None:
        known[work.notation.K.text] = value(work.gram.X) @ value(work.gram.X).T
    return {name.replace("^*", "_star"): entry for name, entry in known.items()}


BRACES = str.maketrans("", "", "{}")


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
    known = symbols(work, page, value, length)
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


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_random_compositions_read_back(seed):
    assert_reads_back(dfm.dual(composed(seed)))
