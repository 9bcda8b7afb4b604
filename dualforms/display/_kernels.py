"""Kernels as LaTeX."""

from __future__ import annotations

from typing import Any

from dualforms._core import tex
from dualforms.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from dualforms.kernels.combinators import Multiple, Product, Sum
from dualforms.kernels.series import Exponential, Power, Shifted

_DOT = r"x^\top z"


def definition(kernel: Kernel) -> str:
    return f"K(x, z) = {_formula(kernel)}"


def _formula(k: Any) -> str:
    # Exact types, since a subclass may compute something else.
    kind = type(k)
    if kind is Linear:
        return _DOT
    if kind is Polynomial:
        return f"({tex.joined(tex.terms([k.coef0, k.gamma], ['', _DOT]))})^{{{k.degree}}}"
    if kind is RBF:
        return r"\exp(" + tex.term(-k.gamma, r"\lVert x - z \rVert^2") + ")"
    if kind is Sigmoid:
        return rf"\tanh({tex.joined(tex.terms([k.gamma, k.coef0], [_DOT, '']))})"
    if kind is Sum:
        return f"{_formula(k.left)} + {_formula(k.right)}"
    if kind is Product:
        return rf"{_factor(k.left)} \cdot {_factor(k.right)}"
    if kind is Multiple:
        return rf"{tex.number(k.constant)} \cdot {_factor(k.kernel)}"
    if kind is Shifted:
        return f"{_formula(k.kernel)} + {tex.number(k.constant)}"
    if kind is Power:
        return f"({_formula(k.kernel)})^{{{k.degree}}}"
    if kind is Exponential:
        return rf"\exp({_formula(k.kernel)})"
    return tex.text(k.formula())


def _factor(kernel: Kernel) -> str:
    closed = type(kernel) in (Polynomial, RBF, Sigmoid, Power, Exponential)
    return _formula(kernel) if closed else f"({_formula(kernel)})"
