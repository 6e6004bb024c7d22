"""The map between the user's own ids and row numbers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints

Id = str | int


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids as text, shortest first and then in code-point order, whatever order they came in.

    `integer` says that they were given as integers, and so come back as integers.
    """

    text: pa.Array
    integer: bool = False

    @classmethod
    def number(cls, column: pa.Array, integer: bool = False) -> tuple[Ids, Ints]:
        """The distinct ids of a text column, and the number of each of its entries."""
        import pyarrow.compute as pc

        coded = pc.dictionary_encode(column)
        text = coded.dictionary
        keys = pa.table({"length": pc.binary_length(text), "text": text})
        order = pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]).to_numpy()
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.arange(len(order))
        return cls(text.take(order), integer), numbers[coded.indices.to_numpy()]

    def __len__(self) -> int:
        return len(self.text)

    def find(self, ids: Ids | Iterable[Id]) -> Ints:
        """The number of each id, or -1 where it is unknown."""
        if isinstance(ids, Ids):
            import pyarrow.compute as pc

            found: Ints = pc.index_in(ids.text, value_set=self.text).fill_null(-1).to_numpy()
            return found
        return np.array([self._numbers.get(str(one), -1) for one in ids], np.int32)

    def take(self, numbers: Ints) -> pa.Array:
        """The ids with these numbers, as the user gave them."""
        return self._as_given.take(numbers)

    def subset(self, numbers: Ints) -> Ids:
        return Ids(self.text.take(numbers), self.integer)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {text: number for number, text in enumerate(self.text.to_pylist())}

    @cached_property
    def _as_given(self) -> pa.Array:
        return self.text.cast(pa.int64()) if self.integer else self.text
