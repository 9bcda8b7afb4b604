"""The options that the commands share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import fields
from fractions import Fraction
from typing import Any, TypeVar

import click

from dualforms.post.certify import TOL

T = TypeVar("T")
Decorator = Callable[[Any], Any]
METHOD_NAMES = ("svm", "nu_svm", "logistic", "ridge", "svr", "nu_svr", "one_class", "svdd")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def real(text: str) -> float:
    """A decimal number, or a fraction such as 1/13."""
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ZeroDivisionError, OverflowError):
        raise ValueError(text) from None


class Number(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "number"

    def __init__(self, wanted: str, accepts: Callable[[float], bool], words: tuple[str, ...] = ()) -> None:
        self.wanted = wanted
        self.accepts = accepts
        self.words = words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value in self.words:
            return value
        try:
            if self.accepts(x := real(str(value))):
                return x
        except ValueError:
            pass
        self.fail(f"{value!r} is not {self.wanted}.", param, ctx)


class _Method(click.Choice):  # type: ignore[type-arg,unused-ignore]
    """one-class is one_class, as a command line would spell it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(str(value).replace("-", "_"), param, ctx)


POSITIVE = Number("a finite number above 0", lambda x: 0 < x < math.inf)
FINITE = Number("a finite number", math.isfinite)


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def gathered(kind: type[T], options: dict[str, Any]) -> T:
    """A dataclass filled from the options of its fields' names."""
    return kind(**{field.name: options[field.name] for field in fields(kind)})  # type: ignore[arg-type]


data = together(
    click.option(
        "--target",
        metavar="COLUMN",
        help="The column to predict: a name, or a position from 1. [default: the last, if one is needed]",
    ),
    click.option("--ignore", metavar="COLUMNS", multiple=True, help="Columns to leave out, between commas."),
    click.option("--keep", metavar="COLUMNS", multiple=True, help="Use these although they look like IDs."),
    click.option("--sequence", metavar="COLUMN", help="The column of strings for the subsequence kernel."),
    click.option("--drop-missing", is_flag=True, help="Leave out rows with missing values."),
    click.option(
        "--input-header/--no-input-header",
        default=None,
        help="Whether DATA's first row names its columns. [default: judged from the rows]",
    ),
    click.option(
        "--separator",
        metavar="CHARACTER",
        callback=lambda _, __, text: text and _SEPARATORS.get(text.lower(), text),
        help="What stands between DATA's cells, or 'tab' or 'space'. [default: the one that fits]",
    ),
    click.option(
        "--encoding", metavar="NAME", help="DATA's encoding. [default: UTF-8, UTF-16 or Windows-1252]"
    ),
    click.option("--classes", metavar="A,B", help="Use only the rows with these labels."),
    click.option(
        "--standardize/--no-standardize",
        "--standardise/--no-standardise",
        default=None,
        help="Give each feature mean 0 and variance 1.",
    ),
)

_method = together(
    click.option(
        "--method",
        metavar="NAME",
        type=_Method(METHOD_NAMES, case_sensitive=False),
        help=f"{', '.join(METHOD_NAMES)}. [default: svm for classes, ridge for a numeric target]",
    ),
    click.option(
        "-C",
        "-c",
        "--C",
        "C",
        type=Number("a number above 0, or inf", lambda x: x > 0),
        help="svm, svr, nu_svr, svdd: the cost of the loss; inf allows none. [default: 1]",
    ),
    click.option(
        "--nu",
        type=Number("a number above 0, up to 1", lambda x: 0 < x <= 1),
        help="nu_svm, nu_svr, one_class: the most margin errors, as a share of the rows. [default: 0.5]",
    ),
    click.option("--lam", type=POSITIVE, help="ridge, logistic: the weight of the penalty. [default: 1]"),
    click.option(
        "--epsilon",
        type=Number("a finite number from 0", lambda x: 0 <= x < math.inf),
        help="svr: errors up to this size are free. [default: 0.1]",
    ),
    click.option(
        "--class-weight",
        metavar="LABEL=WEIGHT",
        multiple=True,
        help="svm, logistic: multiply the loss of one class. Repeat for others, or pass 'balanced'.",
    ),
)

_kernel_settings = together(
    click.option(
        "--gamma",
        type=Number("a finite number above 0, 'scale' or 'auto'", POSITIVE.accepts, ("scale", "auto")),
        help="rbf, poly, sigmoid: a number, 'scale' or 'auto'. [default: scale; 1 for poly]",
    ),
    click.option("--degree", type=click.IntRange(1, 1000), metavar="N", help="poly. [default: 2]"),
    click.option("--coef0", type=FINITE, help="poly, sigmoid. [default: 1 for poly, 0 for sigmoid]"),
    click.option(
        "--length", type=click.IntRange(1, 1000), metavar="N", help="subsequence: symbols. [default: 3]"
    ),
    click.option("--decay", type=POSITIVE, help="subsequence: the factor for each step. [default: 0.5]"),
    click.option(
        "--normalize/--no-normalize", default=None, help="subsequence: make K(x, x) = 1. [default: on]"
    ),
)


def problem(default_kernel: str) -> Decorator:
    names = ["linear", "poly", "polynomial", "rbf", "sigmoid", "subsequence"]
    kernel = click.option(
        "--kernel",
        metavar="NAME",
        type=click.Choice(names, case_sensitive=False),
        help=f"linear, poly, rbf, sigmoid or subsequence. [default: {default_kernel}]",
    )
    return together(_method, kernel, _kernel_settings)


tol = click.option(
    "--tol", type=POSITIVE, default=TOL, help=f"The relative gap that counts as optimal. [default: {TOL:g}]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the text.")
report = click.option("--report", metavar="FILE.html", help="Also write a page of tables and plots.")
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Worker processes for the parts of a large job. [default: 1]",
)
