"""Programs and pickles from a release keep working. `record.py` wrote each release's folder."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dualforms as dfm
from tests.release import record
from tests.support import ROOT

HERE = Path(__file__).parent
PICKLES = sorted(HERE.glob("*/*.pickle"))
ENTRIES = [
    json.loads(line) for f in HERE.glob("*/interface.jsonl") for line in f.read_text("utf-8").splitlines()
]
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")

# The pickles also name the scikit-learn that wrote them, which warns under any other.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def breaks(old, new):
    """The ways in which a call that suited the old parameters might not suit the new."""
    if old is None:
        return []
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    faults = []
    for place, (name, kind, default) in enumerate(old):
        if name not in now:
            faults.append(f"{name} is gone")
        elif kind in POSITIONAL and now[name][:2] != (place, kind):
            faults.append(f"{name} has moved")
        elif default is not None and now[name][2] != default:
            faults.append(f"{name} has another default")
    added = [entry for entry in new if entry[0] not in [name for name, _, _ in old]]
    return faults + [
        f"{n} is required" for n, kind, default in added if default is None and "VAR" not in kind
    ]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return record.results(tmp_path_factory.mktemp("release"))


def test_every_documented_name_keeps_its_path_and_signature(results):
    faults = []
    for group, name, old in ENTRIES:
        thing = results[name] if group == "results" else record.named(name)
        if group == "names":
            faults += [f"{name}: {fault}" for fault in breaks(old, record.parameters(thing))]
            continue
        now = record.members(thing, old)
        faults += [f"{name}.{member} is gone" for member in old.keys() - now.keys()]
        faults += [f"{name}.{m}: {fault}" for m in now for fault in breaks(old[m], now[m])]
    assert len(ENTRIES) > 100
    assert not faults


@pytest.mark.parametrize(
    "changed",
    [lambda b=1, a=0: 0, lambda a, b=2: 0, lambda a: 0, lambda a, *, b=1: 0, lambda a, b=1, *, c: 0],
    ids=["reordered", "default", "removed", "keyword only", "required"],
)
def test_the_guard_sees_a_break(changed):
    old = record.parameters(lambda a, b=1: 0)
    assert breaks(old, record.parameters(changed))
    assert not breaks(old, record.parameters(lambda a, b=1, c=2: 0))


@pytest.mark.parametrize("file", PICKLES, ids=lambda file: f"{file.parent.name} {file.stem}")
def test_a_released_pickle_predicts_and_shows_its_certificate(file, tmp_path):
    expected = json.loads(file.with_suffix(".json").read_text("utf-8"))
    model = pickle.loads(pickle.dumps(pickle.loads(file.read_bytes())))
    found = record.outputs(model)
    for name, values in expected["outputs"].items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(found[name], values, rtol=1e-11, atol=1e-12)
        else:
            assert found[name] == values
    certificate = model.certificate_
    assert certificate.verdict is dfm.Verdict.OPTIMAL
    assert list(certificate.bracket) == expected["bracket"]
    for part in (certificate, *certificate.parts.values()):
        assert "optimal" in str(part)
        assert "optimal" in part._repr_html_()
        assert json.loads(json.dumps(part.to_dict()))["worst"]
    if "laplacian" not in file.stem:  # that kernel is Python code, which a model file cannot hold
        dfm.save(model, tmp_path / "model.npz")
        assert np.array_equal(dfm.load(tmp_path / "model.npz").predict(record.X), model.predict(record.X))


@pytest.mark.parametrize("file", sorted(HERE.glob("*/solutions.pkl")), ids=lambda file: file.parent.name)
def test_a_released_solution_predicts_and_its_problem_solves(file):
    for solution, values in pickle.loads(file.read_bytes()):
        np.testing.assert_allclose(solution.decision_function(record.X + 0.1), values, atol=1e-12)
        assert solution.to_dict()["verdict"] == "optimal"
        again = dfm.solve(solution.problem, warm_start=solution)
        assert again.objective == pytest.approx(solution.objective)


def test_a_released_pickle_loads_before_dualforms_is_imported():
    load = "str(pickle.load(open(file, 'rb')).certificate_.verdict)"
    code = f"import pickle, sys; print({{{load} for file in sys.argv[1:]}})"
    shown = subprocess.check_output([sys.executable, "-c", code, *PICKLES], cwd=ROOT, text=True)
    assert shown.strip() == "{'optimal'}"
