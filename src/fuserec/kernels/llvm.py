"""What vector instructions are written with. `builder` is always llvmlite's, for the code being emitted."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I32 = ir.IntType(32)

instruction: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)
"""Marks a function that takes Numba's types, and returns a signature and a function to emit its code."""


def constant(like: Any, value: float) -> Any:
    """A vector with one number in every lane.

    Args:
        like: A vector of the type that is wanted.
        value: The number.
    """
    return ir.Constant(like.type, [value] * like.type.count)


def shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """A vector of lanes picked from two others.

    Args:
        a: The first.
        b: The second, whose lanes are counted on from the first's.
        lanes: The numbers of those to pick.
    """
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with one value in every lane.

    Args:
        scalar: The value.
        lanes: The length of the vector.
    """
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, _I32(0))
    return shuffle(builder, first, first, [0] * lanes)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, pointee: Any) -> Any:
    """The address of a number in an array.

    Args:
        context: Numba's target context.
        array_type: Numba's type of the array.
        array: Its value.
        offset: That of the number, in the flat array.
        pointee: The LLVM type to read or write there.
    """
    if array_type.dtype == types.uint32:  # a word holds two numbers
        offset = builder.lshr(offset, offset.type(1))
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's intrinsics.

    Args:
        name: Its name.
        result: The LLVM type that it returns.
        args: Its arguments.
    """
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
