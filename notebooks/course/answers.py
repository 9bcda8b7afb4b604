"""The kinds of answer that an exercise asks for, and how each is read."""

import numbers
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

# Squares and products of anything larger would overflow in a check.
LARGEST = 1e100


class Unreadable(Exception):
    """The answer is not of the kind that was asked for. The message goes on from the answer's name."""


class Missing(Exception):
    """The answer is still None."""


@dataclass(frozen=True)
class Numbers:
    """An array of floats. None in `shape` allows any size."""

    shape: tuple
    wanted: str

    def blank(self, name):
        return f"{name} = None  # {self.wanted}"

    def read(self, value):
        if isinstance(value, cp.Expression):
            raise Unreadable("is a cvxpy expression: give its .value.")
        array = floats(value, self.wanted)
        if self.shape == () and array.size == 1:
            array = array.reshape(())
        sizes = zip(array.shape, self.shape, strict=False)
        if array.ndim != len(self.shape) or not array.size or any(b not in (None, a) for a, b in sizes):
            raise Unreadable(f"should be {self.wanted}, but it is {described(array.shape)}.")
        if not (np.abs(array) < LARGEST).all():
            raise Unreadable("holds NaN, infinity or an enormous number.")
        return array


def floats(value, wanted):
    try:
        entries = np.array(value, dtype=object)
    except ValueError:
        raise Unreadable(f"should be {wanted}, but its rows differ in length.") from None
    for entry in entries.flat:
        is_real = isinstance(entry, numbers.Real | np.bool_)
        if not is_real and not (isinstance(entry, np.ndarray) and entry.shape == ()):
            raise Unreadable(f"should be {wanted}, but it holds {type(entry).__name__}.")
    return entries.astype(float)


def described(shape):
    if len(shape) > 1:
        return "an array of " + " by ".join(map(str, shape))
    if shape == (1,):
        return "a list of one number"
    return f"{shape[0]} numbers" if shape else "one number"


NUMBER = Numbers((), "one number")


def vector(size, detail=""):
    return Numbers((size,), f"{size} numbers{detail}")


def matrix(rows, columns=None):
    return Numbers((rows, columns), f"an array of {rows} " + (f"by {columns}" if columns else "rows"))


@dataclass(frozen=True)
class Function:
    """A function. What it raises becomes a sentence."""

    parameters: str

    def blank(self, name):
        return f"\n\ndef {name}({self.parameters}):\n    return None\n\n"

    def read(self, value):
        if not callable(value):
            raise Unreadable(f"should be a function of ({self.parameters}).")
        return value


def called(function, *arguments):
    """What a student's function returns."""
    try:
        result = function(*arguments)
    except Exception as error:
        raise Unreadable(f"raised {type(error).__name__}: {first_line(error)}") from None
    if result is None:
        raise Missing
    return result


def number_from(function, *arguments):
    result = called(function, *arguments)
    try:
        return float(NUMBER.read(result))
    except Unreadable:
        raise Unreadable("should return one finite number.") from None


def first_line(error):
    return str(error).strip().partition("\n")[0].rstrip(".") + "."


@dataclass(frozen=True)
class Instance:
    """An object of one class."""

    kind: type
    wanted: str

    def blank(self, name):
        return f"{name} = None  # {self.wanted}"

    def read(self, value):
        if not isinstance(value, self.kind):
            raise Unreadable(f"should be {self.wanted}, but it is of type {type(value).__name__}.")
        return value
