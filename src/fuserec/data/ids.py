"""The map between the user's own ids and row numbers."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints
from fuserec.data.arrow import take, text_array, to_numpy

Id = str | int

# What exports leave around a value: spaces of every usual kind, padding and byte-order marks.
PADDING = " \t\n\r\0\xa0\u200b\u202f\u3000\ufeff"


def tidy(ids: pa.Array) -> pa.Array:
    """Ids without padding, and without the ".0" that a float column adds to a whole number."""
    import pyarrow.compute as pc

    ids = pc.utf8_trim(ids, PADDING)
    if pc.any(pc.or_(pc.ends_with(ids, ".0"), pc.ends_with(ids, ",0"))).as_py():
        return pc.replace_substring_regex(ids, r"^(0|-?[1-9][0-9]*)[.,]0$", r"\1")
    return ids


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
        order = to_numpy(pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]))
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.arange(len(order))
        return cls(take(text, order), integer), numbers[to_numpy(coded.indices)]

    def __len__(self) -> int:
        return len(self.text)

    def find(self, ids: Ids | Iterable[Id]) -> Ints:
        """The number of each id, or -1 where it is unknown. 17850, "17850" and "17850.0" are one id."""
        if isinstance(ids, Ids):
            import pyarrow.compute as pc

            return to_numpy(pc.index_in(ids.text, value_set=self.text), null=-1)
        texts = [str(one) for one in ids]
        numbers = [self._numbers.get(text, -1) for text in texts]
        found = np.array(numbers, np.int32)
        if -1 in numbers:
            missed = np.flatnonzero(found < 0)
            tidied = tidy(text_array(texts[position] for position in missed)).to_pylist()
            found[missed] = [self._numbers.get(text, -1) for text in tidied]
        return found

    def take(self, numbers: Ints) -> pa.Array:
        """The ids with these numbers, as the user gave them."""
        return take(self.as_given, np.asarray(numbers))

    def as_shown(self, asked: Iterable[Id], numbers: Ints) -> pa.Array:
        """The ids that `find` gave these numbers for: known ones as they are held, and others as asked."""
        known = self.take(numbers).to_pylist()
        texts = text_array(str(own if held is None else held) for own, held in zip(asked, known, strict=True))
        return Ids(texts, self.integer and Ids(texts).spell_integers()).as_given

    def subset(self, numbers: Ints) -> Ids:
        return Ids(take(self.text, numbers), self.integer)

    def union(self, other: Ids) -> Ids:
        both = pa.concat_arrays([self.text, other.text.cast(self.text.type)])
        # A file holds 17850 as text, which is no reason to stop answering with integers.
        return Ids.number(both, self.integer and (other.integer or other.spell_integers()))[0]

    def spell_integers(self) -> bool:
        try:
            return bool(self.text.cast(pa.int64()).cast(self.text.type).equals(self.text))
        except pa.ArrowInvalid:
            return False

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {text: number for number, text in enumerate(self.text.to_pylist())}

    @cached_property
    def as_given(self) -> pa.Array:
        """All the ids, as the user gave them."""
        if self.integer:
            for kind in (pa.int64(), pa.uint64()):
                with suppress(pa.ArrowInvalid):
                    return self.text.cast(kind)
        return self.text
