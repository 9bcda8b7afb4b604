"""Everything public documents its parameters, its result and an example, and every example runs."""

import doctest
import functools
import importlib
import inspect
import re
from enum import Enum

import pytest
from matplotlib import pyplot

import dualforms as dfm
from tests.support import ROOT

PACKAGES = ["kernels", "losses", "penalties", "estimators", "display", "plot", "testing", "data", "libsvm"]
# What public calls return or take, though no package above exports it.
OTHERS = {
    "comparing": ["Run"],
    "convex.checking": ["DualCheck"],
    "convex.comparing": ["DualComparison", "SideRun"],
    "convex.duals": ["Dual"],
    "convex.solving": ["DualSolution"],
    "convex.optimality": ["KKTReport"],
    "convex.rational": ["ExactOptimum"],
    "exact": ["ExactSolution"],
    "forms": ["EditedForm", "EditedSolution"],
    "gram": ["Gram", "GramRecord"],
    "loo": ["LeaveOneOut"],
    "losses.base": ["Box"],
    "losses.piecewise": ["PiecewiseLoss"],
    "paths": ["Event", "ExactPath", "Path"],
    "persistence": ["Model", "StoredCertificate"],
    "post.certificate": ["Finding", "Row"],
    "post.conditions": ["Condition"],
    "post.solution": ["Attempt"],
}
BUILT_ONLY_BY_US = {"Form", "EditedForm", "Dual", "Gram"}
PENDING = ("dualforms.post.solution",)
SOURCES = sorted(path for path in (ROOT / "dualforms").rglob("*.py") if ">>>" in path.read_text("utf-8"))


@functools.cache
def named_in_the_manual():
    """The names that the pages for users call, define, or set alone in code type."""
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.name != "architecture.md"]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    names = set(re.findall(r"(?:[`.]|def )([a-z]\w*)\(", text))
    return names.difference(dir(dict)) | {"__call__"}  # a call of `values()` there is a dict's


def exported():
    found = [getattr(dfm, name) for name in dfm.__all__]
    for package in PACKAGES:
        module = importlib.import_module(f"dualforms.{package}")
        found += [getattr(module, name) for name in module.__all__]
    for module, names in OTHERS.items():
        found += [getattr(importlib.import_module(f"dualforms.{module}"), name) for name in names]
    return [item for item in found if inspect.isclass(item) or inspect.isfunction(item)]


def methods(cls):
    """Those of ours that the manual names, each where it is first defined: an override inherits its text."""
    found = {}
    for base in cls.__mro__:
        for name in sorted(vars(base).keys() & named_in_the_manual()):
            member = inspect.unwrap(getattr(base, name))
            if inspect.isroutine(member) and (getattr(member, "__module__", None) or "").startswith(
                "dualforms."
            ):
                found[name] = member
    return found.values()


def public():
    items = exported()
    items += [method for cls in items if inspect.isclass(cls) for method in methods(cls)]
    return {f"{item.__module__}.{item.__qualname__}": item for item in items}


def sections(item):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(item.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def described(section):
    """The names that head an entry with a description below it."""
    heads = re.findall(r"^(\S[^:\n]*)(?::.*)?\n +\S", section, flags=re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


def parameters(item):
    if inspect.isclass(item):
        inherits_all = issubclass(item, Exception) and "__init__" not in vars(item)
        if inherits_all or issubclass(item, Enum) or item.__name__ in BUILT_ONLY_BY_US:
            return set()
    return {
        name for name in inspect.signature(item).parameters if name not in ("self", "cls") and name[0] != "_"
    }


def faults(item):
    found, wanted = sections(item), parameters(item)
    listed = described(found.get("Parameters", ""))
    attributes = described(found.get("Attributes", "")) if inspect.isclass(item) else set()
    yield from (f"{name} is not documented" for name in sorted(wanted - listed - attributes))
    yield from (f"{name} is documented, but is no parameter" for name in sorted(listed - wanted))
    gives = not inspect.isclass(item) and inspect.signature(item).return_annotation not in ("None", None)
    if gives and not found.keys() & {"Returns", "Yields"}:
        yield "the result is not documented"
    if ">>>" not in found.get("Examples", ""):
        yield "there is no example"


def test_everything_public_documents_its_parameters_its_result_and_an_example():
    items = {name: item for name, item in public().items() if not name.startswith(PENDING)}
    assert {"dualforms.solving.solve", "dualforms.forms.form.Form.solve"} <= items.keys()
    found = [f"{name}: {fault}" for name, item in items.items() for fault in faults(item)]
    assert not found, "\n".join(found)


def test_a_lapse_is_noticed():
    def function(a, b) -> int:
        """Summary.

        Parameters
        ----------
        a, c : int
            Described.
        b : int
        """

    assert list(faults(function)) == [
        "b is not documented",
        "c is documented, but is no parameter",
        "the result is not documented",
        "there is no example",
    ]


@pytest.mark.parametrize("name", [name for name in dfm.estimators.__all__ if name[0].isupper()])
def test_an_estimator_documents_what_fit_leaves(name):
    model = getattr(dfm.estimators, name)(**({} if name.startswith("Linear") else {"kernel": "linear"}))
    model.fit([[1], [2], [4], [5]], [0, 0, 1, 1])
    fitted = {key for key in dir(model) if key.endswith("_") and not key.startswith("_")}
    assert described(sections(type(model))["Attributes"]) == fitted | {"feature_names_in_"}


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.relative_to(ROOT / "dualforms").as_posix())
def test_examples_run_and_print_what_is_shown(source, tmp_path, monkeypatch):
    name = ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    if name.endswith("_explorer"):
        pytest.importorskip("ipywidgets")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    # With no globals, an example has only what it imports, as it would for a reader.
    results = doctest.testmod(importlib.import_module(name), globs={}, optionflags=flags, verbose=False)
    pyplot.close("all")
    assert not results.failed
    assert results.attempted == len(re.findall(r"^ *>>> ", source.read_text("utf-8"), flags=re.MULTILINE))
