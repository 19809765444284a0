"""Sixteen 32-bit numbers at a time, for Numba.

The plane kernel gives each candidate parent a lane. Its loops are too short for the automatic
vectoriser, so it states its vectors. LLVM maps them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
WORD = 32  # rows in one packed word
PLANES = 64  # planes in one word of the row-major bit matrix
STACK = 64

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)

# A polynomial for log2(m) − m + 1 on [1, 2), highest power first, without its constant term.
_CURVE = (-0.0816162, 0.6451451, -2.1206818, 3.0700977)
LOG_SCALE, LOG_OFFSET, LOG_ERROR = 2.0**23, 1.5128572, 1e-4


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _FLOATS if lanes.dtype == types.float32 else _INTS)


def _operation(result: Callable[..., types.Type], arity: int) -> Callable[..., Any]:
    """Turn `build(builder, *values)` into a Numba function. Arrays arrive as data pointers."""

    def decorate(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            built = build(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.void else built

        def typed(*kinds: types.Type) -> tuple[Any, Any]:
            return result(*kinds)(*kinds), generate

        # Numba reads the number of arguments from the signature.
        return intrinsic(
            (
                lambda _, a: typed(a),
                lambda _, a, b: typed(a, b),
                lambda _, a, b, c: typed(a, b, c),
                lambda _, a, b, c, d: typed(a, b, c, d),
                lambda _, a, b, c, d, e: typed(a, b, c, d, e),
            )[arity - 1]
        )

    return decorate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _at(builder: Any, data: Any, index: Any) -> Any:
    vector = ir.VectorType(data.type.pointee, LANES)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _all(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * kind.count)


@_operation(lambda array, index: Lanes(array.dtype), 2)
def load(builder: Any, data: Any, index: Any) -> Any:
    """The lanes that start at a flat index."""
    return builder.load(_at(builder, data, index), align=4)


@_operation(lambda *_: types.void, 3)
def store(builder: Any, data: Any, index: Any, lanes: Any) -> None:
    builder.store(lanes, _at(builder, data, index), align=4)


@_operation(lambda array, index: Lanes(array.dtype), 2)
def spread(builder: Any, data: Any, index: Any) -> Any:
    """One element, in every lane."""
    value = builder.load(builder.gep(data, [index]))
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, blank, _all(_INTS, 0))


@_operation(lambda array: Lanes(array.dtype), 1)
def zeros_like(builder: Any, data: Any) -> Any:
    return ir.Constant(ir.VectorType(data.type.pointee, LANES), None)


@_operation(lambda lanes: lanes, 1)
def popcount(builder: Any, lanes: Any) -> Any:
    return _call(builder, "llvm.ctpop.v16i32", _INTS, lanes)


@_operation(lambda lanes: Lanes(types.float32), 1)
def to_float(builder: Any, lanes: Any) -> Any:
    return builder.sitofp(lanes, _FLOATS)


@_operation(lambda lanes: lanes, 1)
def rough_log2(builder: Any, lanes: Any) -> Any:
    """`LOG_SCALE × (log2(x) + LOG_OFFSET)` for x from 1 up, to `LOG_ERROR`. It is finite at 0.

    The scale and the offset save two multiplications. The offset cancels in any entropy.
    """
    bits, one = builder.bitcast(lanes, _INTS), _all(_INTS, 0x3F800000)
    mantissa = builder.bitcast(builder.or_(builder.and_(bits, _all(_INTS, 0x7FFFFF)), one), _FLOATS)
    # Read as an integer, a float is its exponent plus its mantissa: the straight part of the log.
    straight = builder.sitofp(builder.sub(bits, one), _FLOATS)
    result, *terms = (_all(_FLOATS, coefficient * LOG_SCALE) for coefficient in _CURVE)
    for term in (*terms, straight):
        result = _call(builder, "llvm.fmuladd.v16f32", _FLOATS, result, mantissa, term)
    return result


@_operation(lambda array: types.CPointer(array.dtype), 1)
def pointer(builder: Any, data: Any) -> Any:
    return data


@_operation(lambda array: types.CPointer(array.dtype), 1)
def stack_like(builder: Any, data: Any) -> Any:
    """Room for `STACK` vectors. Used only at fixed places, they become registers."""
    room = cgutils.alloca_once(builder, ir.VectorType(data.type.pointee, LANES), size=STACK)
    return builder.bitcast(room, data.type)


@_operation(lambda *_: types.int64, 2)
def at_most(builder: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which `left <= right`."""
    mask = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(LANES))
    return builder.zext(mask, ir.IntType(64))


@_operation(lambda *_: types.int64, 4)
def store_selected(builder: Any, data: Any, index: Any, lanes: Any, bits: Any) -> Any:
    """Store the lanes whose bit is set, side by side, and return how many there were."""
    low = builder.trunc(bits, ir.IntType(LANES))
    arguments = lanes, builder.gep(data, [index]), builder.bitcast(low, _MASK)
    _call(builder, "llvm.masked.compressstore.v16i32", ir.VoidType(), *arguments)
    return builder.zext(builder.ctpop(low), ir.IntType(64))


@_operation(lambda *_: types.void, 5)
def transpose(builder: Any, words: Any, rows: Any, first: Any, packed: Any, stride: Any) -> None:
    """Turn the 64-bit `words` of 32 `rows` into a 32-bit word for each of the 64 planes.

    They go to four groups of lanes in `packed`, `stride` apart.
    """
    octets, wide = ir.VectorType(ir.IntType(8), PLANES), ir.VectorType(_INT, PLANES)
    result = _all(wide, 0)
    for octet in range(WORD // 8):
        gathered = _all(octets, 0)
        for bit in range(8):
            row = builder.load(builder.gep(rows, [builder.add(first, first.type(8 * octet + bit))]))
            word = builder.load(builder.gep(words, [builder.zext(row, first.type)]))
            mask = builder.bitcast(word, ir.VectorType(ir.IntType(1), PLANES))
            gathered = builder.select(mask, builder.add(gathered, _all(octets, 1 << bit)), gathered)
        result = builder.or_(
            result, builder.shl(builder.zext(gathered, wide), _all(wide, 8 * octet))
        )
    for group in range(PLANES // LANES):
        picks = ir.Constant(_INTS, list(range(group * LANES, (group + 1) * LANES)))
        place = _at(builder, packed, builder.mul(stride, stride.type(group)))
        builder.store(builder.shuffle_vector(result, result, picks), place, align=4)


def _define(symbol: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    @_operation(lambda left, right: left, 2)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        if left.type == _FLOATS:
            return getattr(builder, on_floats)(left, right, flags=("contract",))
        return getattr(builder, on_integers)(left, right)

    @overload(symbol, strict=False)
    def on_lanes(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) and left == right:
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.and_, "", "and_")
