"""Tiles of a matrix product, in float32 or in bfloat16.

In bfloat16 a float32 word holds two numbers that follow one another along the sum. One instruction then
multiplies and adds both, which doubles the speed.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fuserec.kernels.simd import (
    TARGET_FEATURES,
    TILE_LANES,
    Vector,
    _broadcast,
    _call,
    _constant,
    _instruction,
    _pointer,
    _shuffle,
)

LANES = TILE_LANES
MULTIPLIES_BFLOAT16 = "+avx512bf16" in TARGET_FEATURES and LANES == 32
ROWS = 8 if LANES == 32 else 4  # enough sums in flight to fill the pipelines, and few enough for registers

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _BrainFloat(ir.Type):  # type: ignore[misc]
    """llvmlite has no name for LLVM's type."""

    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BrainFloat(), 32)


@_instruction
def pair(_: Any, low: Any, high: Any) -> Any:
    """Lane by lane, two numbers rounded to bfloat16 in one word."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        low, high = (builder.bitcast(vector, _WORDS) for vector in args)
        low, high = (builder.add(bits, _constant(bits, 0x8000)) for bits in (low, high))
        words = builder.or_(
            builder.lshr(low, _constant(low, 16)), builder.and_(high, _constant(high, -65536))
        )
        return builder.bitcast(words, _FLOATS)

    return low(low, high), emit


def _add_single(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=["contract"]), total, flags=["contract"])


def _add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    halves = []
    for lanes in (range(16), range(16, 32)):
        sums, *words = (_shuffle(builder, vector, vector, lanes) for vector in (total, right, left))
        factors = (builder.bitcast(vector, _PAIRS) for vector in words)
        halves.append(_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", sums.type, sums, *factors))
    return _shuffle(builder, halves[0], halves[1], range(32))


@_instruction
def product(_: Any, half: Any, a: Any, a_layout: Any, b: Any, b_layout: Any, depth: Any) -> Any:
    """ROWS vectors of LANES. If `half`, the words of `a` and `b` are pairs.

    With `a_layout = (start, row, step)` and `b_layout = (start, step)`, vector r is the sum over k < depth
    of the word `a[start + r * row + k * step]` times the words at `b[start + k * step]`.
    """
    tile = types.UniTuple(Vector(LANES), ROWS)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        a_start, a_row, a_step = cgutils.unpack_tuple(builder, args[2])
        b_start, b_step = cgutils.unpack_tuple(builder, args[4])
        sums = [cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None)) for _ in range(ROWS)]

        def read(array: Any, place: int, at: Any, kind: Any) -> Any:
            return builder.load(_pointer(context, builder, array, args[place], at, kind), align=4, typ=kind)

        def accumulate(add: Any) -> None:
            with cgutils.for_range(builder, args[5]) as loop:
                right = read(b, 3, builder.add(b_start, builder.mul(loop.index, b_step)), _FLOATS)
                at = builder.add(a_start, builder.mul(loop.index, a_step))
                for total in sums:
                    left = _broadcast(builder, read(a, 1, at, ir.FloatType()), LANES)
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

    layouts = types.UniTuple(types.int64, 3), types.UniTuple(types.int64, 2)
    return tile(types.boolean, a, layouts[0], b, layouts[1], types.int64), emit
