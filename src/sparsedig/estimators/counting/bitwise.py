"""The three operations on packed bits that no processor has a single instruction for."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparsedig.estimators.counting.lanes import (
    FEATURES,
    FLOATS,
    INT,
    INTS,
    LANES,
    PLANES,
    TRIPLE,
    WORD,
    Lanes,
    broadcast,
    call,
    constant,
    operation,
    vector_at,
)

# NEON counts the bits of bytes, and the newer AVX-512 those of words. Other x86 processors look
# them up, which takes so long that adding up the words first is worth it.
COUNTS_WORDS = "+avx512vpopcntdq" in FEATURES
ADDS_FIRST = not COUNTS_WORDS and TRIPLE.startswith("x86")
RUNS = (4, 1) if COUNTS_WORDS else (15, 7, 3, 1)  # words at a time; a byte must hold their count
CACHED_WORDS = 120  # of two groups, which stay in the nearest cache

_BYTE = ir.IntType(8)
_BYTES = ir.VectorType(_BYTE, 4 * LANES)
_EIGHT = ir.VectorType(INT, 8)
# For each byte, the places of its set bits, and how many there are.
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_PLACES, _COUNTS = np.argsort(-_BITS, kind="stable"), _BITS.sum(axis=1)


def _byte_counts(builder: Any, words: list[Any]) -> Any:
    """The set bits of each byte, summed over the words, through carry-save adders if they pay."""
    carries = []
    while ADDS_FIRST and len(words) > 2:
        first, second, third, *words = words
        odd = builder.xor(first, second)
        carries.append(builder.or_(builder.and_(first, second), builder.and_(odd, third)))
        words.append(builder.xor(odd, third))
    name = f"llvm.ctpop.v{_BYTES.count}i8"
    counts = [call(builder, name, _BYTES, builder.bitcast(word, _BYTES)) for word in words]
    if carries:
        counts += [_byte_counts(builder, carries)] * 2
    return reduce(builder.add, counts[::-1])


def _popcount(builder: Any, words: list[Any]) -> Any:
    if COUNTS_WORDS:
        name = f"llvm.ctpop.v{LANES}i32"
        return reduce(builder.add, [call(builder, name, INTS, word) for word in words])
    counts = _byte_counts(builder, words)
    for half in (8, 16):
        kind = ir.VectorType(ir.IntType(2 * half), LANES * 16 // half)
        counts = builder.bitcast(counts, kind)
        low = builder.and_(counts, constant(kind, (1 << half) - 1))
        counts = builder.add(low, builder.lshr(counts, constant(kind, half)))
    return counts


@operation(lambda *_: Lanes(types.float32), 6)
def overlap(
    builder: Any, masks: Any, mask: Any, step: Any, bits: Any, first: Any, words: Any
) -> Any:
    """For each lane, the bits that it shares with one plane, in so many `words`.

    The lanes start at `bits[first]`. The plane's words are `step` apart from `masks[mask]` on.
    """
    index = words.type
    total, done = (cgutils.alloca_once_value(builder, kind(None)) for kind in (INTS, index))
    masks, bits = builder.gep(masks, [mask]), builder.gep(bits, [first])
    for run in RUNS:
        check, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(check)
        builder.position_at_end(check)
        start = builder.load(done)
        stop = builder.add(start, index(run))
        builder.cbranch(builder.icmp_signed("<=", stop, words), body, after)
        builder.position_at_end(body)
        shared = []
        for word in (builder.add(start, index(each)) for each in range(run)):
            plane = builder.load(builder.gep(masks, [builder.mul(word, step)]))
            lanes = builder.load(vector_at(builder, bits, builder.mul(word, index(LANES))), align=4)
            shared.append(builder.and_(lanes, broadcast(builder, plane)))
        builder.store(builder.add(builder.load(total), _popcount(builder, shared)), total)
        builder.store(stop, done)
        _not_unrolled(builder.branch(check))
        builder.position_at_end(after)
    return builder.sitofp(builder.load(total), FLOATS)


def _not_unrolled(branch: Any) -> None:
    module = branch.module
    # LLVM wants a loop's metadata to begin with a reference to itself.
    loop = ir.MDValue(module, [], str(len(module.metadata)))
    loop.operands = (ir.FormattedConstant(loop.type, loop.get_reference()),)
    loop.operands += (module.add_metadata(["llvm.loop.unroll.disable"]),)
    branch.set_metadata("llvm.loop", loop)


@operation(lambda *_: types.int64, 4)
def store_places(builder: Any, data: Any, index: Any, first: Any, word: Any) -> Any:
    """Store `first` plus the place of each set bit, from `index` on, and return where they end.

    Up to eight numbers after those are overwritten.
    """
    places, counts = (
        cgutils.global_constant(
            builder.module,
            builder.module.get_unique_name("table"),
            cgutils.make_bytearray(table.astype(np.uint8).tobytes()),
        )
        for table in (_PLACES, _COUNTS)
    )
    places = builder.bitcast(places, ir.VectorType(_BYTE, 8).as_pointer())
    counts = builder.bitcast(counts, _BYTE.as_pointer())
    base = broadcast(builder, builder.trunc(first, INT), 8)
    for shift in range(0, WORD, 8):
        byte = builder.zext(builder.trunc(builder.lshr(word, INT(shift)), _BYTE), index.type)
        found = builder.zext(builder.load(builder.gep(places, [byte]), align=1), _EIGHT)
        found = builder.add(found, builder.add(base, constant(_EIGHT, shift)))
        builder.store(found, vector_at(builder, data, index, 8), align=4)
        count = builder.load(builder.gep(counts, [byte]))
        index = builder.add(index, builder.zext(count, index.type))
    return index


@operation(lambda *_: types.void, 6)
def transpose(
    builder: Any, words: Any, rows: Any, first: Any, packed: Any, index: Any, stride: Any
) -> None:
    """Turn the 64-bit `words` of 32 `rows` into a 32-bit word for each of the 64 planes.

    Plane `8 * i + j` is bit `8 * j + i` of a row. The groups of lanes go to `packed`, `stride`
    apart from `index` on.
    """
    four, vectors = ir.VectorType(words.type.pointee, 4), []
    for bit in range(8):
        vector = ir.Constant(four, ir.Undefined)
        for byte in range(4):
            row = builder.load(builder.gep(rows, [builder.add(first, first.type(8 * byte + bit))]))
            word = builder.load(builder.gep(words, [builder.zext(row, first.type)]))
            vector = builder.insert_element(vector, word, INT(byte))
        vectors.append(vector)
    # Transpose the 8 × 8 bits that one byte has in the eight vectors, by swapping blocks.
    for size, mask in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        shift, kept = constant(four, size), constant(four, mask * 0x0101010101010101)
        for low in (each for each in range(8) if not each & size):
            one, other = vectors[low], vectors[low + size]
            change = builder.and_(builder.xor(builder.lshr(one, shift), other), kept)
            vectors[low] = builder.xor(one, builder.shl(change, shift))
            vectors[low + size] = builder.xor(other, change)
    picks = [lane // 8 * 32 + 8 * byte + lane % 8 for lane in range(LANES) for byte in range(4)]
    order = ir.Constant(ir.VectorType(INT, len(picks)), picks)
    vectors = [builder.bitcast(each, ir.VectorType(_BYTE, 32)) for each in vectors]
    for group in range(PLANES // LANES):
        halves = vectors[group * LANES // 8], vectors[(group + 1) * LANES // 8 - 1]
        lanes = builder.bitcast(builder.shuffle_vector(*halves, order), INTS)
        place = builder.add(index, builder.mul(stride, stride.type(group)))
        builder.store(lanes, vector_at(builder, packed, place), align=4)
