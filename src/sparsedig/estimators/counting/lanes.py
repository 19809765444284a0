"""A vector of 32-bit numbers at a time, for Numba.

The plane kernel gives each candidate parent a lane. Its loops are too short for the automatic
vectoriser, so it states its vectors. LLVM maps them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# Those of the processor that Numba compiles for. They are part of the key of its cache.
TRIPLE, _, FEATURES = cpu_target.target_context.codegen().magic_tuple()
MAX_LANES = 16
LANES = MAX_LANES if "+avx512bw" in FEATURES else 8
WORD = 32  # rows in one packed word
PLANES = 64  # planes in one word of the row-major bit matrix
STACK = 64

INT = ir.IntType(32)
INTS = ir.VectorType(INT, LANES)
FLOATS = ir.VectorType(ir.FloatType(), LANES)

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
        super().__init__(manager, lanes, FLOATS if lanes.dtype == types.float32 else INTS)


def operation(result: Callable[..., types.Type], arity: int) -> Callable[..., Any]:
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
                lambda _, a, b, c, d, e, f: typed(a, b, c, d, e, f),
            )[arity - 1]
        )

    return decorate


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def vector_at(builder: Any, data: Any, index: Any, count: int = LANES) -> Any:
    vector = ir.VectorType(data.type.pointee, count)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * kind.count)


def broadcast(builder: Any, value: Any, count: int = LANES) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(blank, value, INT(0))
    return builder.shuffle_vector(first, blank, constant(ir.VectorType(INT, count), 0))


@operation(lambda array, index: Lanes(array.dtype), 2)
def load(builder: Any, data: Any, index: Any) -> Any:
    """The lanes that start at a flat index."""
    return builder.load(vector_at(builder, data, index), align=4)


@operation(lambda *_: types.void, 3)
def store(builder: Any, data: Any, index: Any, lanes: Any) -> None:
    builder.store(lanes, vector_at(builder, data, index), align=4)


@operation(lambda array, index: Lanes(array.dtype), 2)
def spread(builder: Any, data: Any, index: Any) -> Any:
    """One element, in every lane."""
    return broadcast(builder, builder.load(builder.gep(data, [index])))


@operation(lambda array: Lanes(array.dtype), 1)
def zeros_like(builder: Any, data: Any) -> Any:
    return ir.Constant(ir.VectorType(data.type.pointee, LANES), None)


@operation(lambda lanes: lanes, 1)
def rough_log2(builder: Any, lanes: Any) -> Any:
    """`LOG_SCALE × (log2(x) + LOG_OFFSET)` for x from 1 up, to `LOG_ERROR`. It is finite at 0.

    The scale and the offset save two multiplications. The offset cancels in any entropy.
    """
    bits, one = builder.bitcast(lanes, INTS), constant(INTS, 0x3F800000)
    mantissa = builder.bitcast(
        builder.or_(builder.and_(bits, constant(INTS, 0x7FFFFF)), one), FLOATS
    )
    # Read as an integer, a float is its exponent plus its mantissa: the straight part of the log.
    straight = builder.sitofp(builder.sub(bits, one), FLOATS)
    result, *terms = (constant(FLOATS, coefficient * LOG_SCALE) for coefficient in _CURVE)
    for term in (*terms, straight):
        result = call(builder, f"llvm.fmuladd.v{LANES}f32", FLOATS, result, mantissa, term)
    return result


@operation(lambda array: types.CPointer(array.dtype), 1)
def pointer(builder: Any, data: Any) -> Any:
    return data


@operation(lambda array: types.CPointer(array.dtype), 1)
def stack_like(builder: Any, data: Any) -> Any:
    """Room for `STACK` vectors. Used only at fixed places, they become registers."""
    room = cgutils.alloca_once(builder, ir.VectorType(data.type.pointee, LANES), size=STACK)
    return builder.bitcast(room, data.type)


@operation(lambda *_: types.int64, 2)
def at_most(builder: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which `left <= right`."""
    mask = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(LANES))
    return builder.zext(mask, ir.IntType(64))


def _define(symbol: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    @operation(lambda left, right: left, 2)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        if left.type == FLOATS:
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
