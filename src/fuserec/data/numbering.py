"""Number a column of ids that arrives in pieces."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data.arrow import to_numpy
from fuserec.data.ids import Ids, tidy

HELD_BYTES = 256 << 20  # of text, before it is boiled down to its distinct ids and four bytes a row


class Numbering:
    def __init__(self) -> None:
        self._integer = True
        self._held: list[pa.Array] = []
        self._held_bytes = 0
        self._distinct: list[pa.Array] = []
        self._codes: list[tuple[int, Ints]] = []

    def add(self, ids: pa.Array, integer: bool) -> None:
        if len(ids):
            self._integer &= integer
            self._held.append(ids)
            self._held_bytes += ids.nbytes

    @property
    def is_full(self) -> bool:
        return self._held_bytes > HELD_BYTES

    def compact(self) -> None:
        if self._held:
            chunks = pc.dictionary_encode(pa.chunked_array(self._held)).chunks
            start = sum(map(len, self._distinct))
            self._codes += [(start, to_numpy(chunk.indices)) for chunk in chunks]
            self._distinct.append(tidy(chunks[-1].dictionary))
            self._held, self._held_bytes = [], 0

    def finish(self) -> tuple[Ids, Ints]:
        """The ids, and the number of each row's."""
        self.compact()
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow holds on to
        ids, numbers = Ids.number(pa.concat_arrays(self._distinct), self._integer)
        rows, end = np.empty(sum(len(codes) for _, codes in self._codes), np.int32), 0
        for start, codes in self._codes:
            rows[end : (end := end + len(codes))] = numbers[start:].take(codes)
        self._distinct, self._codes = [], []
        return ids, rows
