import importlib

from tests.support import ROOT


def test_a_slice_of_the_study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    study = importlib.import_module("verify_study")
    slow = ("gamma", "kernel", "stopped", "needs", "family: other-strength")
    kinds = [kind for kind in study.KINDS if not any(word in kind for word in slow)]
    fits, faults = study.study(fits_each=1, faults_each=1, kinds=kinds)
    assert not any(study.errors(fits, faults).values()), study.errors(fits, faults)
    assert {record.kind for record in faults if record.named or record.sound} == set(kinds)
