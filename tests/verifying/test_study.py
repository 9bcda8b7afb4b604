import importlib

from tests.support import ROOT


def test_a_slice_of_the_study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    study = importlib.import_module("verify_study")
    fits, faults = study.study(fits_each=1, faults_each=1)
    assert not any(study.errors(fits, faults).values()), study.errors(fits, faults)
    assert study.named_share(faults) >= 0.9
    assert {record.kind for record in faults} == set(study.KINDS)
