"""Each layer imports only from those before it, and heavy libraries load on first use."""

import ast
import functools
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = [
    {"_core", "errors"},
    {"kernels", "losses", "penalties", "convex"},
    {"gram", "problem"},
    {"exact"},
    {"post"},
    {"polish"},
    {"forms", "solvers", "interop"},
    {"solving", "comparing", "verifying", "paths", "loo", "estimators", "testing"},
    {"display", "plot", "data", "persistence", "libsvm", "cli", "__main__"},
]
SIDE_BY_SIDE = [LAYERS[1], LAYERS[6]]
OPTIMISERS = ("dualforms.polish", "dualforms.solvers", "dualforms.forms", "dualforms.solving")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "dualforms").rglob("*.py"))
}


def part(module):
    return module.split(".")[1]


def layer(module):
    return next(k for k, parts in enumerate(LAYERS) if part(module) in parts)


@functools.cache
def imports(module):
    """Every module that it names, inside functions and for type checking too."""
    named = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            named.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import, which this test cannot follow"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            named.update(name if name in MODULES else node.module for name in inner)
    return named


def own_imports(module):
    return (imports(module) & MODULES.keys()) - {"dualforms"}


def reach(module):
    """Our modules that it imports, directly or not."""
    found, waiting = set(), [module]
    while waiting:
        new = own_imports(waiting.pop()) - found
        found |= new
        waiting += new
    return found


def test_no_module_imports_from_a_later_layer():
    faults = [
        f"{module} imports {other}"
        for module in MODULES.keys() - {"dualforms"}
        for other in own_imports(module)
        if part(module) != part(other)
        and (layer(other) > layer(module) or any({part(module), part(other)} <= row for row in SIDE_BY_SIDE))
    ]
    assert not faults


def test_the_post_processor_imports_nothing_that_optimises():
    for module in (name for name in MODULES if name.startswith(("dualforms.post", "dualforms.exact"))):
        assert not [other for other in reach(module) if other.startswith(OPTIMISERS)], module
        libraries = {name.split(".")[0] for name in imports(module)}
        assert not libraries & {"cvxpy", "numba", "sklearn", "osqp", "clarabel", "ecos"}, module


def test_the_verdict_rests_on_no_search():
    """Not even on the searches that describe an answer, or that prove one in fractions."""
    searches = ("dualforms.exact", "dualforms.problem.separability", "dualforms.post.support")
    assert not [other for other in reach("dualforms.post.certify") if other.startswith(searches)]


def test_imports_run_in_no_circle():
    """But for the kernels: `a + b` on the base class builds a Sum, which is a kernel."""
    circular = [module for module in MODULES if module in reach(module)]
    assert not [module for module in circular if part(module) != "kernels"]


@pytest.mark.parametrize(
    "work", ["", "dfm.verify(dfm.svm([[0], [1]], [0, 1], C=9), alpha=[2, 2])"], ids=["import", "verify"]
)
def test_heavy_libraries_stay_unloaded(work):
    code = f"import sys, dualforms as dfm\n{work}\nprint(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split())
    assert not loaded & {"cvxpy", "numba", "sklearn", "pandas", "matplotlib", "flint"}
