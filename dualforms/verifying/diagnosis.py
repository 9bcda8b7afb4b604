"""Which of the usual causes explains a failure."""

from __future__ import annotations

from dualforms.gram import Gram
from dualforms.post.certificate import Certificate, Finding
from dualforms.problem import Problem
from dualforms.verifying.answer import Answer


def diagnose(problem: Problem, gram: Gram, answer: Answer, certificate: Certificate) -> tuple[Finding, ...]:
    return tuple(Finding("not-finite", f"{name} holds a NaN or an infinity.") for name in answer.unusable())


OPEN_CAUSES = ("stopped-early", "unexplained", "bound", "equality", "margin")
