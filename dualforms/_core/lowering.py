"""The compiled meaning of each function in `simd`.

numba vectorises only simple loops, and never an exponential. These types go to LLVM as generic vectors,
which it splits into whatever registers the processor has. numba's cache does not see this file, so delete
the __pycache__ folders after editing it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, overload, register_model, type_callable

from dualforms._core import simd
from dualforms._core.simd import LANES, LEAST_EXPONENT, TAG_MASK

_DOUBLE = ir.DoubleType()
_INT = ir.IntType(64)
_FLOATS = ir.VectorType(_DOUBLE, LANES)
_INTS = ir.VectorType(_INT, LANES)
# 2^r on [-1/2, 1/2], highest power first: its Taylor series, economised by Chebyshev polynomials to 3e-18.
_EXP2 = (
    4.456675463639859e-10,
    7.074194562613105e-09,
    1.0178051192117847e-07,
    1.3215432534254118e-06,
    1.5252733856295574e-05,
    0.00015403530463727982,
    0.001333355814639035,
    0.009618129107587253,
    0.0555041086648217,
    0.24022650695910158,
    0.6931471805599453,
    1.0,
)
# Adding this rounds a float to a whole number, which lands in the low bits.
_ROUNDER = 1.5 * 2**52


class _Vector(types.Type):  # type: ignore[misc]
    """numba's name for LANES floats."""


vector = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _spread(builder: Any, x: Any) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(x.type, ir.VectorType):
        return x
    empty = ir.Constant(ir.VectorType(x.type, LANES), None)
    index = ir.IntType(32)
    first = builder.insert_element(empty, x, index(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(index, LANES), None))


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, args, fastmath=flags)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", _FLOATS, a, b, c)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _exp2(builder: Any, t: Any) -> Any:
    t = _maximum(builder, _minimum(builder, t, _constant(0.0)), _constant(LEAST_EXPONENT))
    rounded = builder.fadd(t, _constant(_ROUNDER))
    r = builder.fsub(t, builder.fsub(rounded, _constant(_ROUNDER)))
    power = _constant(_EXP2[0])
    for coefficient in _EXP2[1:]:
        power = _fma(builder, power, r, _constant(coefficient))
    exponent = builder.shl(builder.bitcast(rounded, _INTS), _constant(52, _INTS))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)


def _tagged(builder: Any, v: Any, start: Any) -> Any:
    positions = builder.add(start, ir.Constant(_INTS, list(range(LANES))))
    cleared = builder.and_(builder.bitcast(v, _INTS), _constant(~TAG_MASK, _INTS))
    return builder.bitcast(builder.or_(cleared, positions), _FLOATS)


def _argmax(builder: Any, v: Any) -> Any:
    largest = _call(builder, "vector.reduce.fmax", _DOUBLE, v, flags=("nnan",))
    return builder.and_(builder.bitcast(largest, _INT), _INT(TAG_MASK))


def _total(builder: Any, v: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", _DOUBLE, _DOUBLE(-0.0), v, flags=("reassoc",))


def _where_equal(builder: Any, a: Any, b: Any, v: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", a, b), v, _constant(0.0))


def _define(function: Any, emit: Callable[..., Any], arity: int, result: Any = vector) -> None:
    """Give `function` a compiled meaning, on vectors and on scalars that stand for vectors."""
    is_operator = function.__module__ != simd.__name__

    def typed(*args: Any) -> Any:
        return result if vector in args or not is_operator else None

    typers = {1: lambda a: typed(a), 2: lambda a, b: typed(a, b), 3: lambda a, b, c: typed(a, b, c)}
    type_callable(function)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(_spread(builder, arg) for arg in args))

    operands = [(_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)]
    for kinds in operands if is_operator else [(types.Any,) * arity]:
        lower_builtin(function, *kinds)(lower)


_define(operator.add, ir.IRBuilder.fadd, 2)
_define(operator.sub, ir.IRBuilder.fsub, 2)
_define(operator.mul, ir.IRBuilder.fmul, 2)
_define(operator.truediv, ir.IRBuilder.fdiv, 2)
_define(simd.splat, lambda builder, x: x, 1)
_define(simd.fma, _fma, 3)
_define(simd.maximum, _maximum, 2)
_define(simd.exp2, _exp2, 1)
_define(simd.tagged, _tagged, 2)
_define(simd.where_equal, _where_equal, 3)
_define(simd.argmax, _argmax, 1, types.int64)
_define(simd.total, _total, 1, types.float64)
overload(simd.lanes, inline="always")(lambda start, stop: lambda start, stop: range(start, stop, LANES))
overload(simd.each, inline="always")(lambda n: lambda n: range(n))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), _FLOATS.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=8)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=8)
    return context.get_dummy_value()


type_callable(simd.load)(lambda context: lambda array, position: vector)
type_callable(simd.store)(lambda context: lambda array, position, v: types.void)
lower_builtin(simd.load, types.Array, types.Number)(_load)
lower_builtin(simd.store, types.Array, types.Number, _Vector)(_store)
