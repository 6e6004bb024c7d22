"""Results as Arrow tables. For one list, Arrow's and NumPy's general routines would outlast the search."""

from typing import Any

import numpy as np
import pyarrow as pa

from fuserec.arrays import Floats, Ints, Mask
from fuserec.data.arrow import to_arrow
from fuserec.kernels.compiling import kernel

_TEXT, _FLOAT, _INTEGER, _BOOLEAN = pa.string(), pa.float32(), pa.int64(), pa.bool_()


class Names:
    """Ids or titles, to be looked up by number."""

    def __init__(self, values: pa.Array) -> None:
        self._values, self._text = values, None
        if values.type == _TEXT and len(values) and not values.null_count:
            _, offsets, letters = values.buffers()
            self._text = np.frombuffer(offsets, np.int32)[values.offset :], np.frombuffer(letters, np.uint8)

    def take(self, numbers: Ints) -> pa.Array:
        if self._text is None:
            return self._values.take(to_arrow(numbers))
        offsets, letters = _gather(*self._text, numbers)
        return pa.Array.from_buffers(
            _TEXT, len(numbers), [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
        )


def table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def flatten(
    users: Ints, items: Ints, scores: Floats, fallback: Mask
) -> tuple[Ints, Ints, pa.Array, pa.Array, pa.Array]:
    """A row for each entry of padded lists: its user and item, and the columns score, rank and fallback."""
    users, items, scores, ranks, bits = _flatten(users, items, scores, fallback)
    column, size = pa.Array.from_buffers, len(items)
    return (
        users,
        items,
        column(_FLOAT, size, [None, pa.py_buffer(scores)]),
        column(_INTEGER, size, [None, pa.py_buffer(ranks)]),
        column(_BOOLEAN, size, [None, pa.py_buffer(bits)]),
    )


@kernel
def _flatten(users: Any, items: Any, scores: Any, fallback: Any) -> tuple[Any, ...]:
    size, at = np.count_nonzero(items + 1), 0
    owners, found, values = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32)
    ranks, bits = np.empty(size, np.int64), np.zeros((size + 7) // 8, np.uint8)
    for row in range(len(items)):
        for place in range(items.shape[1]):
            if items[row, place] >= 0:
                owners[at], found[at], values[at] = users[row], items[row, place], scores[row, place]
                ranks[at] = place + 1
                bits[at // 8] |= np.uint8(fallback[row]) << at % 8
                at += 1
    return owners, found, values, ranks, bits


@kernel
def _gather(offsets: Any, letters: Any, numbers: Any) -> tuple[Any, Any]:
    ends, size = np.zeros(len(numbers) + 1, np.int32), 0
    for row, number in enumerate(numbers):
        size += offsets[number + 1] - offsets[number]
        ends[row + 1] = size
    if size >= 2**31:
        raise OverflowError("An Arrow text column holds less than 2 GiB.")
    taken = np.empty(size, np.uint8)
    for row, number in enumerate(numbers):
        for place in range(ends[row + 1] - ends[row]):
            taken[ends[row] + place] = letters[offsets[number] + place]
    return ends, taken
