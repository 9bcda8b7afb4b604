"""Vectors of 64 single-precision floats, for compiled code that only steers a solver.

They fill the same registers as `simd`'s 32 doubles. Importing this module loads numba, and nothing here
checks bounds. numba's cache does not see this file, so delete the __pycache__ folders after editing it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64

_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
# 2^r on [-1/2, 1/2] to 1e-7, highest power first.
_EXP2 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
# Adding this rounds a float to a whole number, which lands in the low bits.
_ROUNDER = 1.5 * 2**23
# Far below what single precision can tell beside 1, and far above the subnormal numbers, which are slow.
_LEAST_EXPONENT = -50.0


class _Singles(types.Type):  # type: ignore[misc]
    """numba's name for LANES floats."""


_singles = _Singles("singles")
register_model(_Singles)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _spread(builder: Any, x: Any) -> Any:
    empty = ir.Constant(_FLOATS, None)
    first = builder.insert_element(empty, x, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_INTS, None))


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, args, fastmath=flags)


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit` gets the vector at the first two arguments, an array and a flat position, then the others."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), _FLOATS.as_pointer())
        return emit(builder, builder.load(address, align=4), *args[2:])

    return lower


def _plus(typing: Any, array: Any, position: Any, x: Any) -> Any:
    """The vector at a position, plus x."""
    lower = _lowered(lambda builder, v, x: builder.fadd(v, _spread(builder, x)))
    return _singles(array, types.intp, types.float32), lower


def _times_plus(typing: Any, array: Any, position: Any, x: Any, rest: Any) -> Any:
    """The vector at a position, times x, plus the vector `rest`."""
    lower = _lowered(
        lambda builder, v, x, rest: _call(builder, "fmuladd", _FLOATS, v, _spread(builder, x), rest)
    )
    return _singles(array, types.intp, types.float32, _singles), lower


def _dot_exp2(typing: Any, array: Any, position: Any, t: Any) -> Any:
    """The inner product of the vector at a position with 2^t, for t up to about 0."""

    def emit(builder: Any, v: Any, t: Any) -> Any:
        least = _constant(_LEAST_EXPONENT)
        t = builder.select(builder.fcmp_ordered(">", t, least), t, least)
        rounded = builder.fadd(t, _constant(_ROUNDER))
        r = builder.fsub(t, builder.fsub(rounded, _constant(_ROUNDER)))
        power = _constant(float(_EXP2[0]))
        for coefficient in _EXP2[1:]:
            power = _call(builder, "fmuladd", _FLOATS, power, r, _constant(float(coefficient)))
        exponent = builder.shl(builder.bitcast(rounded, _INTS), _constant(23, _INTS))
        values = builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)
        terms = builder.fmul(values, v)
        return _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), terms, flags=("reassoc",))

    return types.float32(array, types.intp, _singles), _lowered(emit)


plus: Any = intrinsic(_plus)
times_plus: Any = intrinsic(_times_plus)
dot_exp2: Any = intrinsic(_dot_exp2)
