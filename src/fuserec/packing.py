"""Arrays in half their bytes, where that loses nothing: small integers, and floats that are bfloat16."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_INTEGERS, _FLOATS = ":int32", ":float32"  # after the name of a packed array, what it stands for
_LOW, _HIGH = np.uint32(0xFFFF), np.uint32(0xFFFF0000)
_SAMPLE = 256  # values that are tried first, since most arrays that cannot be packed show it at once


def to_bfloat16(values: NDArray[Any], overwrite: bool = False) -> NDArray[Any]:
    """The nearest floats that `packed` can halve. Each moves by at most 0.4%. Other types stay."""
    if values.dtype != np.float32 or _lacks(values, _LOW):
        return values
    bits = (values if overwrite else values.copy()).view(np.uint32)
    bits += np.uint32(0x8000)
    bits &= _HIGH
    return bits.view(np.float32)


def packed(name: str, array: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """A contiguous array as 16-bit words under a marked name, or else both as they are."""
    if array.dtype == np.int32 and _lacks(array, _HIGH):
        return name + _INTEGERS, array.astype(np.uint16)
    if array.dtype == np.float32 and _lacks(array, _LOW):
        words = np.empty(array.shape, np.uint16)
        return name + _FLOATS, np.right_shift(array.view(np.uint32), 16, out=words, casting="unsafe")
    return name, array


def unpacked(name: str, array: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """What was given to `packed`. It is always a copy."""
    if name.endswith(_INTEGERS):
        return name.removesuffix(_INTEGERS), array.astype(np.int32)
    if name.endswith(_FLOATS):
        return name.removesuffix(_FLOATS), np.left_shift(array, 16, dtype=np.uint32).view(np.float32)
    return name, array.copy()


def _lacks(array: NDArray[Any], bits: np.uint32) -> bool:
    """Whether no value has any of these bits."""
    words = array.reshape(-1).view(np.uint32)
    return not any(np.bitwise_or.reduce(some) & bits for some in (words[:_SAMPLE], words))
