"""A penalty and its conjugate as formulas. One that is not built in is shown as R, with its name."""

from __future__ import annotations

from dualforms._core import tex
from dualforms.penalties import L1, L2, ElasticNet, Penalty


def shares(penalty: Penalty) -> tuple[float, float] | None:
    """The coefficients of sum |w_j| and of 1/2 |w|^2. None for a subclass, which may be another penalty."""
    return (penalty.kink, penalty.convexity) if type(penalty) in (L1, L2, ElasticNet) else None


def penalty_formula(penalty: Penalty) -> str:
    if (found := shares(penalty)) is None:
        return "R(w)"
    terms = tex.terms([found[0], found[1] / 2], [r"\lVert w \rVert_1", r"\lVert w \rVert^2"])
    return tex.bracket(tex.joined(terms)) if all(found) else tex.joined(terms)


def minus_conjugate(penalty: Penalty) -> list[str]:
    """The penalty's term of the dual objective, if it has one."""
    if (found := shares(penalty)) is None:
        return ["- R^*(v)"]
    l1, l2 = found
    excess = rf"\max(0, \lvert v \rvert - {tex.number(l1)})" if l1 else "v"
    return [tex.term(-1 / (2 * l2), rf"\lVert {excess} \rVert^2")] if l2 else []


def penalty_definitions(penalty: Penalty, dual: bool) -> list[str]:
    if shares(penalty) is not None:
        return []
    conjugate = [r"R^*(v) = \sup_w \left(v^\top w - R(w)\right)"] if dual else []
    return [*conjugate, rf"R \text{{ is the penalty }} {tex.text(repr(penalty))}"]
