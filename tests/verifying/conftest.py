import pytest


@pytest.fixture
def no_diagnosis(monkeypatch):
    """A diagnosis changes no verdict, and would take most of the time."""
    monkeypatch.setattr("dualforms.verifying.verification.diagnosed", lambda *arguments: arguments[-1])
