"""Explicit float32 vectors for Numba kernels.

Numba's own vectoriser will not keep a row of sums in registers across a loop. A `Vector` is an LLVM vector
of any length, which LLVM splits over whatever registers the processor has: AVX2, AVX-512 or NEON.
Arrays are addressed flat, by the offset of a number, and nothing is bounds-checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from fuserec.kernels.llvm import broadcast, call, constant, instruction, pointer, shuffle

# Those of the processor that Numba compiles for, which its variables may set to another than this one.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
TARGET_FEATURES = frozenset(_FEATURES.split(","))

# A matrix product is built from tiles of this shape, which just fill the multiply-add pipelines.
TILE_ROWS = 4
TILE_LANES = 32 if "+avx512f" in TARGET_FEATURES else 16

_I32, _F32 = ir.IntType(32), ir.FloatType()


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """An empty array that starts on a pair of cache lines. NumPy puts large ones on huge pages.

    Args:
        shape: That of the array.
        dtype: Its type.
    """
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + 128, np.uint8)
    start = -raw.ctypes.data % 128
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for `lanes` float32 numbers in registers."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)  # type: ignore[untyped-decorator]
def _vector_model(manager: Any, vector: Vector) -> Any:
    return models.PrimitiveModel(manager, vector, ir.VectorType(_F32, vector.lanes))


def _define_operator(function: Any, name: str) -> None:
    def result_type(a: Any, b: Any) -> Vector | None:
        return a if isinstance(a, Vector) and a == b else None

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return getattr(builder, name)(*args, flags=["contract"])

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, Vector, Vector)(emit)


for _name in ("add", "sub", "mul"):
    _define_operator(getattr(operator, _name), f"f{_name}")


@instruction
def zeros(_: Any, lanes: Any) -> Any:
    """A vector of zeros.

    Args:
        lanes: Its length, which must be a constant.
    """
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@instruction
def splat(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane.

    Args:
        value: A number.
        like: Any vector of the length that is wanted.
    """
    return like(types.float32, like), lambda _, builder, __, args: broadcast(builder, args[0], like.lanes)


@instruction
def load(_: Any, array: Any, offset: Any, like: Any) -> Any:
    """Read a vector from float32, or from the bfloat16 pairs that `store` packs into uint32.

    Args:
        array: Contiguous, of float32 or of packed uint32.
        offset: That of the first number.
        like: Any vector of the length that is wanted.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        packed = array.dtype == types.uint32
        kind = ir.VectorType(_I32, like.lanes // 2) if packed else args[2].type
        value = builder.load(pointer(context, builder, array, args[0], args[1], kind), align=4, typ=kind)
        if packed:
            low = builder.shl(value, constant(value, 16))
            high = builder.and_(value, constant(value, -65536))
            value = builder.bitcast(shuffle(builder, low, high, range(like.lanes)), args[2].type)
        return value

    return like(array, types.int64, like), emit


@instruction
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector. In uint32 its two halves share words, so unpacking needs no special instruction.

    Args:
        array: Contiguous, of float32 or of packed uint32.
        offset: That of the first number.
        vector: What to write.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = args[2]
        lanes = vector.lanes
        if array.dtype == types.uint32:
            bits = builder.bitcast(value, ir.VectorType(_I32, lanes))
            bits = builder.add(bits, constant(bits, 0x8000))  # round to nearest
            low = shuffle(builder, bits, bits, range(lanes // 2))
            high = shuffle(builder, bits, bits, range(lanes // 2, lanes))
            low = builder.lshr(low, constant(low, 16))
            value = builder.or_(low, builder.and_(high, constant(high, -65536)))
        builder.store(value, pointer(context, builder, array, args[0], args[1], value.type), align=4)

    return types.void(array, types.int64, vector), emit


@instruction
def prefetch(_: Any, array: Any, offset: Any, like: Any) -> Any:
    """Start fetching what the same `load` will read.

    Args:
        array: Contiguous, of float32 or of packed uint32.
        offset: That of the first number.
        like: Any vector of the length that is wanted.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        start = pointer(context, builder, array, args[0], args[1], ir.IntType(8))
        for line in range(0, like.lanes * (2 if array.dtype == types.uint32 else 4), 64):
            address = builder.gep(start, [_I32(line)])
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.int64, like), emit


@instruction
def where_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a > b else otherwise`.

    Args:
        a: A vector.
        b: What it is compared with.
        then: The result where `a` is greater.
        otherwise: The result elsewhere, and for NaN.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return a(a, b, then, otherwise), emit


@instruction
def lanes_above(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that exceeds `limit`.

    Args:
        vector: Of at most 64 lanes.
        limit: A number.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], broadcast(builder, args[1], vector.lanes))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector, types.float32), emit


@instruction
def first_lane(_: Any, lanes: Any) -> Any:
    """The place of the lowest bit that is set.

    Args:
        lanes: From `lanes_above`, and not zero.
    """
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@instruction
def exp2(_: Any, vector: Any) -> Any:
    """2 to the power of each lane, to 3e-7.

    Args:
        vector: Its lanes must be under 127. Those under -70 count as -70.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        x = args[0]
        floor = constant(x, -70.0)  # keeps later products clear of slow denormal numbers
        x = builder.select(builder.fcmp_ordered(">", floor, x), floor, x)
        # Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
        magic = constant(x, 12582912.0)
        shifted = builder.fadd(x, magic)
        fraction = builder.fsub(x, builder.fsub(shifted, magic))
        fitted = np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5))
        highest, *others = fitted.convert(kind=np.polynomial.Polynomial).coef[::-1]
        power = constant(x, float(highest))
        for coefficient in others:
            term = builder.fmul(power, fraction, flags=["contract"])
            power = builder.fadd(term, constant(x, float(coefficient)), flags=["contract"])
        words = ir.VectorType(_I32, vector.lanes)
        whole = builder.bitcast(shifted, words)
        exponent = builder.shl(whole, constant(whole, 23))
        return builder.bitcast(builder.add(builder.bitcast(power, words), exponent), x.type)

    return vector(vector), emit


@instruction
def whole_product(_: Any, a: Any, a_layout: Any, b: Any, b_layout: Any, steps: Any) -> Any:
    """One tile of a product of int16 arrays, as TILE_ROWS vectors. Every sum must fit int32.

    Each layout is `(start, row, step)`. A step takes four numbers of `a` and two words for each lane of `b`.
    The first two numbers meet the words themselves, and the others meet the words shifted up by a byte. So
    a word holds two 8-bit values, and costs one shift to unpack.

    Args:
        a: The left factor.
        a_layout: Where its numbers are.
        b: The right factor.
        b_layout: Where its words are.
        steps: The length of the sum.
    """
    tile = types.UniTuple(Vector(TILE_LANES), TILE_ROWS)
    layout = types.UniTuple(types.int64, 3)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        size = args[4].type
        totals = ir.VectorType(_I32, TILE_LANES)
        shorts = ir.VectorType(ir.IntType(16), 2 * TILE_LANES)
        wide = ir.VectorType(_I32, 2 * TILE_LANES)

        def read(array: Any, place: int, row: int, offset: int, kind: Any) -> Any:
            start, down, along = cgutils.unpack_tuple(builder, args[place + 1])
            at = builder.add(builder.mul(down, size(row)), builder.mul(along, loop.index))
            at = builder.add(at, builder.add(start, size(offset)))
            return builder.load(pointer(context, builder, array, args[place], at, kind), align=2, typ=kind)

        sums = [cgutils.alloca_once_value(builder, ir.Constant(totals, None)) for _ in range(TILE_ROWS)]
        with cgutils.for_range(builder, args[4]) as loop:
            for row, total in enumerate(sums):
                words = read(b, 2, row, 0, shorts)
                for offset, right in ((0, words), (2, builder.shl(words, constant(words, 8)))):
                    pair = broadcast(builder, read(a, 0, row, offset, _I32), TILE_LANES)
                    # LLVM makes one instruction of multiplying pairs and adding each pair's products.
                    left = builder.sext(builder.bitcast(pair, shorts), wide)
                    terms = builder.mul(left, builder.sext(right, wide))
                    even = shuffle(builder, terms, terms, range(0, wide.count, 2))
                    odd = shuffle(builder, terms, terms, range(1, wide.count, 2))
                    builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        kind = ir.VectorType(_F32, TILE_LANES)
        return context.make_tuple(builder, tile, [builder.sitofp(builder.load(s), kind) for s in sums])

    return tile(a, layout, b, layout, types.int64), emit
