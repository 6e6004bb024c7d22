"""Sort timed events into distinct pairs."""

import numpy as np

from fuserec.arrays import Ints, Rows

KEY_BITS = 63


def merge_repeats(rows: Ints, columns: Ints, times: Ints, height: int, width: int) -> tuple[Rows, Ints]:
    """The distinct pairs, and the earliest time of each."""
    column_bits = width.bit_length()
    keys: Ints = rows.astype(np.int64)
    keys <<= column_bits
    keys |= columns
    keys, times = _sort_together(keys, times, height.bit_length() + column_bits)
    is_first = np.r_[True, keys[1:] != keys[:-1]]
    repeats = np.flatnonzero(~is_first)
    keys, earliest = keys[is_first], times[is_first]
    np.minimum.at(earliest, repeats - np.arange(len(repeats)) - 1, times[repeats])
    indptr = np.searchsorted(keys, np.arange(height + 1) << column_bits)
    keys &= (1 << column_bits) - 1
    return Rows(indptr, keys.astype(np.int32)), earliest


def _sort_together(keys: Ints, values: Ints, bits: int) -> tuple[Ints, Ints]:
    """NumPy sorts values five times as fast as it finds an order, so each position rides below its key.

    Keys too long for that are sorted in parts, lowest bits first.
    """
    position_bits = len(keys).bit_length()
    room = KEY_BITS - position_bits
    for low in range(0, bits, room):
        packed = keys if bits <= room else (keys >> low) & ((1 << room) - 1)
        packed <<= position_bits
        packed |= np.arange(len(keys), dtype=np.min_scalar_type(-len(keys)))
        packed.sort()
        order = packed & ((1 << position_bits) - 1)
        keys = np.right_shift(packed, position_bits, out=packed) if bits <= room else keys.take(order)
        values = values.take(order)
    return keys, values
