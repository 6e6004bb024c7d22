"""Number a column of ids that arrives in pieces.

With Arrow's dictionary encoder in place of this hash table, `fuserec.read` takes 40% longer on the 10 million
rows of benchmarks/reading.py. The table lasts from piece to piece, so the text is never kept, and it looks up
many rows at a time, so the waits for memory overlap.
"""

import os
from collections.abc import Callable
from functools import reduce
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import to_numpy, where_true
from fuserec.data.ids import Ids, tidy

Words = NDArray[np.uint64]


class Codes(NamedTuple):
    """Stand-ins for ids, until all are known and can be put in order."""

    entries: Ints
    widths: Ints
    """The table that each entry is in, or one for them all."""


class Numbering:
    def __init__(self) -> None:
        self._tables: dict[int, _Table] = {}  # by width, so that one long id does not widen the rest
        self._integer = True
        self._lock = Lock()

    def code(self, ids: pa.Array, integer: bool) -> Codes:
        """Stand-ins for ids that are neither empty nor end with a NUL. Threads may call this together."""
        widths = (to_numpy(pc.binary_length(ids)) + 7) >> 3
        present = np.flatnonzero(np.bincount(widths)) if np.ptp(widths) else widths[:1]
        entries = np.empty(len(ids), np.int32)
        for width in present.tolist():
            chosen = widths == width
            padded = pc.ascii_rpad(where_true(ids, chosen), 8 * width, "\0")
            words = np.frombuffer(padded.buffers()[2], np.uint64, len(padded) * width).reshape(-1, width)
            with self._lock:
                self._integer &= integer
                if width not in self._tables:
                    self._tables[width] = _Table(width)
                entries[chosen] = self._tables[width].enter(words)
        return Codes(entries, (widths if len(present) > 1 else present).astype(np.uint8))

    def finish(self, pieces: list[Codes]) -> tuple[Ids, Ints]:
        """The ids, and the number of each row's. Empties `pieces`."""
        starts = np.zeros(max(self._tables) + 1, np.int32)
        texts: list[pa.Array] = []
        while self._tables:
            width, table = self._tables.popitem()
            starts[width] = sum(map(len, texts)) - 1
            texts.append(table.text())
        ids, numbers = Ids.number(tidy(pa.concat_arrays(texts)), self._integer)
        end = sum(len(piece.entries) for piece in pieces)
        rows = np.empty(end, np.int32)
        while pieces:
            entries, widths = pieces.pop()
            rows[end - len(entries) : end] = numbers.take(entries + starts[widths])
            end -= len(entries)
        return ids, rows


class _Table:
    """An open-addressing hash table of keys that are a fixed number of words long. Entry 0 means none."""

    def __init__(self, width: int) -> None:
        self._keys: Words = np.zeros((1, width), np.uint64)
        self._count = 1
        self._slots = np.zeros(2, np.int32)
        # Random, so that no file is slow by design. The numbers that `finish` gives do not depend on it.
        self._factors = np.frombuffer(os.urandom(8 * width), np.uint64) | np.uint64(1)

    def enter(self, keys: Words) -> Ints:
        """The entry of each key, adding those that are new."""
        if self._count + len(keys) > len(self._keys):
            self._grow(self._count + len(keys))
        rows = np.arange(len(keys))
        slots = self._first_slots(keys)
        entries = found = self._slots.take(slots)
        while True:
            missed = np.flatnonzero(self._differ(found, keys))
            if not len(missed):
                return entries
            rows, slots, keys = rows[missed], slots[missed], keys.take(missed, axis=0)
            is_free = found[missed] == 0
            self._claim(slots[is_free], keys[is_free])
            slots = (slots + ~is_free) & (len(self._slots) - 1)
            found = self._slots.take(slots)
            entries[rows] = found

    def text(self) -> pa.Array:
        keys = self._keys[1 : self._count]
        padded = pa.Array.from_buffers(pa.binary(keys[0].nbytes), len(keys), [None, pa.py_buffer(keys)])
        return pc.ascii_rtrim(padded.cast(pa.string()), "\0")

    def _first_slots(self, keys: Words) -> Ints:
        mixed = np.zeros(len(keys), np.uint64)
        for words, factor in zip(keys.T, self._factors, strict=True):
            mixed += words
            mixed *= factor
            mixed ^= mixed >> 32
        mixed *= self._factors[0]
        mixed >>= 65 - len(self._slots).bit_length()
        return mixed.view(np.int64)

    def _differ(self, entries: Ints, keys: Words) -> Mask:
        unequal: Mask = self._keys.take(entries, axis=0) != keys
        differ: Mask = reduce(np.logical_or, unequal.T)  # `any` is slow along a short axis
        return differ

    def _claim(self, slots: Ints, keys: Words) -> None:
        """Put keys in free slots. Of several that want one slot, the last gets it."""
        bids = np.arange(len(slots))
        self._slots[slots] = bids
        won = np.flatnonzero(self._slots[slots] == bids)
        self._slots[slots[won]] = np.arange(self._count, self._count + len(won))
        self._keys[self._count : self._count + len(won)] = keys[won]
        self._count += len(won)

    def _grow(self, needed: int) -> None:
        keys = self._keys[: self._count]
        size = 1 << needed.bit_length()
        self._keys = np.zeros((size, keys.shape[1]), np.uint64)
        self._keys[: self._count] = keys
        self._slots = np.zeros(4 * size, np.int32)
        slots = self._first_slots(keys[1:])
        entries = np.arange(1, self._count)
        while len(entries):
            free = self._slots[slots] == 0
            self._slots[slots[free]] = entries[free]
            left = self._slots[slots] != entries
            slots = (slots[left] + 1) & (len(self._slots) - 1)
            entries = entries[left]


def number_categories(
    pieces: list[pa.DictionaryArray], spelling: Callable[[pa.Array], pa.Array]
) -> tuple[Ids, Ints]:
    """The distinct values of a column, and the number of each row's.

    Args:
        pieces: The column, each piece with a dictionary of its own.
        spelling: Gives one spelling to the texts that mean the same.
    """
    ids, numbers = Ids.number(spelling(pa.concat_arrays([piece.dictionary for piece in pieces])))
    starts = np.cumsum([0, *(len(piece.dictionary) for piece in pieces)])
    rows = [numbers[start:][to_numpy(piece.indices)] for start, piece in zip(starts, pieces, strict=False)]
    return ids, np.concatenate(rows)
