"""Vectors of 32 floats for numba code.

numba vectorises only simple loops, and never an exponential. These types go to LLVM as generic vectors,
which it splits into whatever registers the processor has. Nothing here checks bounds. numba's cache does
not see this file, so delete the __pycache__ folders after editing it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
# The low bits of a float in which `tagged` keeps a position.
TAG_MASK = 8191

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
    """2^t for t <= 0. It stops at 2^-700, since subnormal numbers would slow all that follows."""
    t = _maximum(builder, _minimum(builder, t, _constant(0.0)), _constant(-700.0))
    rounded = builder.fadd(t, _constant(_ROUNDER))
    r = builder.fsub(t, builder.fsub(rounded, _constant(_ROUNDER)))
    power = _constant(_EXP2[0])
    for coefficient in _EXP2[1:]:
        power = _fma(builder, power, r, _constant(coefficient))
    exponent = builder.shl(builder.bitcast(rounded, _INTS), _constant(52, _INTS))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)


def _tagged(builder: Any, v: Any, start: Any) -> Any:
    """v with each lane's position written over its last digits, so that a maximum also says where it is."""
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


def _define(emit: Callable[..., Any], arity: int, result: Any = vector, name: Any = None) -> Any:
    """A function for compiled code, whose arguments are vectors, or scalars that stand for vectors."""

    def placeholder(*args: Any) -> Any:
        raise NotImplementedError("This exists only in compiled code.")

    def typed(*args: Any) -> Any:
        return result if name is None or vector in args else None

    typers = {1: lambda a: typed(a), 2: lambda a, b: typed(a, b), 3: lambda a, b, c: typed(a, b, c)}
    function = name or placeholder
    type_callable(function)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *(_spread(builder, arg) for arg in args))

    operands = [(_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)]
    for kinds in operands if name else [(types.Any,) * arity]:
        lower_builtin(function, *kinds)(lower)
    return function


_define(ir.IRBuilder.fadd, 2, name=operator.add)
_define(ir.IRBuilder.fsub, 2, name=operator.sub)
_define(ir.IRBuilder.fmul, 2, name=operator.mul)
_define(ir.IRBuilder.fdiv, 2, name=operator.truediv)
splat = _define(lambda builder, x: x, 1)
fma = _define(_fma, 3)
maximum = _define(_maximum, 2)
exp2 = _define(_exp2, 1)
tagged = _define(_tagged, 2)
where_equal = _define(_where_equal, 3)
argmax = _define(_argmax, 1, types.int64)
total = _define(_total, 1, types.float64)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _FLOATS.as_pointer())


def _load(typing: Any, array: Any, position: Any) -> Any:
    """The lanes from a position in a contiguous float array, counted as if it were flat."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return vector(array, types.intp), lower


def _store(typing: Any, array: Any, position: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), lower


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)


def padded(n: int) -> int:
    return -(-n // LANES) * LANES
