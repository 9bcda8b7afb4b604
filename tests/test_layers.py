"""Each layer imports only from those before it, and heavy libraries load on first use."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "dualforms"
LAYERS = [
    {"errors", "verdict", "resources", "kernels", "losses"},
    {"gram", "problem"},
    {"post", "exact", "optimality"},
    {"forms", "solvers", "interop"},
    {"solving", "comparing", "verifying", "paths", "loo", "estimators", "testing"},
    {"display", "plot", "data", "persistence", "libsvm", "cli", "__main__"},
]
SIDE_BY_SIDE = LAYERS[3]
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]


def layer(part):
    if part.startswith("_") and part != "__main__":
        return 0
    return next(k for k, parts in enumerate(LAYERS) if part in parts)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this test cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_from_a_later_layer():
    faults = []
    for path in MODULES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in {name.split(".")[1] for name in imports(path) if name.startswith("dualforms.")} - {own}:
            if layer(part) > layer(own) or {own, part} <= SIDE_BY_SIDE:
                faults.append(f"{path.relative_to(ROOT)} imports {part}")
    assert not faults


def test_the_certificate_names_no_solver():
    named = {name.split(".")[0] for path in (PACKAGE / "post").glob("*.py") for name in imports(path)}
    assert not named & {"cvxpy", "numba", "sklearn", "osqp", "clarabel", "ecos"}


@pytest.mark.parametrize(
    "work", ["", "dfm.verify(dfm.svm([[0], [1]], [0, 1], C=9), alpha=[2, 2])"], ids=["import", "verify"]
)
def test_heavy_libraries_stay_unloaded(work):
    code = f"import sys, dualforms as dfm\n{work}\nprint(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split())
    assert not loaded & {"cvxpy", "numba", "sklearn", "pandas", "matplotlib"}
