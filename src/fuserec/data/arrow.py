"""Between NumPy, Python and Arrow.

`pa.array`, `to_numpy` and any Python scalar given to Arrow import pandas where it is installed, which makes
`fuserec inspect` 38% slower on a small log. These go through buffers instead.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_arrow_type = cache(pa.from_numpy_dtype)


def to_arrow(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array, null wherever `valid` is false."""
    data = (
        np.packbits(values, bitorder="little") if values.dtype.kind == "b" else np.ascontiguousarray(values)
    )
    validity = None if valid is None else to_arrow(valid).buffers()[1]
    return pa.Array.from_buffers(_arrow_type(values.dtype), len(values), [validity, pa.py_buffer(data)])


def to_numpy(values: pa.Array, null: float = 0) -> NDArray[Any]:
    """Numbers or booleans as a read-only NumPy array, with `null` in place of each null."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8()), null).view(bool)
    if values.null_count:
        values = values.fill_null(to_arrow(np.array([null])).cast(values.type)[0])
    return np.from_dlpack(values)


def text_array(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def text_scalar(text: str) -> pa.Scalar:
    return text_array([text])[0]


def take(values: pa.Array, positions: NDArray[np.integer[Any]]) -> pa.Array:
    """The values at these positions, and null for position -1."""
    return values.take(to_arrow(positions, positions >= 0))


def one_array(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return (
        values.chunk(0)
        if values.num_chunks == 1
        else pa.concat_arrays([pa.nulls(0, values.type), *values.chunks])
    )


def where_true(values: pa.Array, mask: NDArray[np.bool_]) -> pa.Array:
    return values if mask.all() else values.filter(to_arrow(mask))
