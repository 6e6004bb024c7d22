"""Tiles of a matrix product, in float32 or in bfloat16.

In bfloat16 a float32 word holds two numbers that follow one another along the sum. One instruction then
multiplies and adds both, which doubles the speed.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fuserec.kernels.llvm import broadcast, call, constant, instruction, pointer, shuffle
from fuserec.kernels.simd import TARGET_FEATURES, TILE_LANES, Vector

LANES = TILE_LANES
MULTIPLIES_BFLOAT16 = "+avx512bf16" in TARGET_FEATURES and LANES == 32
ROWS = 8 if LANES == 32 else 4  # enough sums in flight to fill the pipelines, and few enough for registers

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)


class _BrainFloat(ir.Type):  # type: ignore[misc]
    """llvmlite has no name for LLVM's type."""

    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BrainFloat(), 32)


@instruction
def pair(_: Any, low: Any, high: Any) -> Any:
    """Lane by lane, two numbers rounded to bfloat16 in one word.

    Args:
        low: The vector for the low halves.
        high: That for the high halves.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        low, high = (builder.bitcast(vector, _WORDS) for vector in args)
        low, high = (builder.add(bits, constant(bits, 0x8000)) for bits in (low, high))
        words = builder.or_(builder.lshr(low, constant(low, 16)), builder.and_(high, constant(high, -65536)))
        return builder.bitcast(words, _FLOATS)

    return low(low, high), emit


def _add_single(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=["contract"]), total, flags=["contract"])


def _add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    halves = []
    for lanes in (range(16), range(16, 32)):
        sums, *words = (shuffle(builder, vector, vector, lanes) for vector in (total, right, left))
        factors = (builder.bitcast(vector, _PAIRS) for vector in words)
        halves.append(call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", sums.type, sums, *factors))
    return shuffle(builder, halves[0], halves[1], range(32))


@instruction
def product(_: Any, half: Any, a: Any, a_layout: Any, b: Any, b_layout: Any, depth: Any) -> Any:
    """ROWS vectors of LANES.

    Vector r is the sum over k < depth of the word `a[start + r * row + k * step]` times the words at
    `b[start + k * step]`.

    Args:
        half: Whether the words of `a` and `b` are pairs.
        a: The left factor.
        a_layout: Its `(start, row, step)`.
        b: The right factor.
        b_layout: Its `(start, step)`.
        depth: The length of the sum.
    """
    tile = types.UniTuple(Vector(LANES), ROWS)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        a_start, a_row, a_step = cgutils.unpack_tuple(builder, args[2])
        b_start, b_step = cgutils.unpack_tuple(builder, args[4])
        sums = [cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None)) for _ in range(ROWS)]

        def read(array: Any, place: int, at: Any, kind: Any) -> Any:
            return builder.load(pointer(context, builder, array, args[place], at, kind), align=4, typ=kind)

        def accumulate(add: Any) -> None:
            with cgutils.for_range(builder, args[5]) as loop:
                right = read(b, 3, builder.add(b_start, builder.mul(loop.index, b_step)), _FLOATS)
                at = builder.add(a_start, builder.mul(loop.index, a_step))
                for total in sums:
                    left = broadcast(builder, read(a, 1, at, ir.FloatType()), LANES)
                    builder.store(add(builder, builder.load(total), left, right), total)
                    at = builder.add(at, a_row)

        if MULTIPLIES_BFLOAT16:
            with builder.if_else(args[0]) as (paired, single):
                with paired:
                    accumulate(_add_pairs)
                with single:
                    accumulate(_add_single)
        else:
            accumulate(_add_single)
        return context.make_tuple(builder, tile, [builder.load(total) for total in sums])

    three_numbers = types.UniTuple(types.int64, 3)
    two_numbers = types.UniTuple(types.int64, 2)
    return tile(types.boolean, a, three_numbers, b, two_numbers, types.int64), emit
