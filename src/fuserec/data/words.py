"""Items as bags of words, from every column of a catalogue but its vectors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Rows
from fuserec.data.arrow import to_arrow, to_numpy

if TYPE_CHECKING:
    from fuserec.data.catalogue import Catalogue, Column, ColumnKind

WORDED: tuple[ColumnKind, ...] = ("text", "category", "tags", "number")
LONGEST_TEXT = 2000  # characters of a cell that are read
ITEMS_AT_ONCE = 1 << 16
RANGES = 4, 12  # a number is a word for its range in each of these divisions
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\x{30fc}]\p{M}*"


class Words(NamedTuple):
    """One word in two columns is two words. A word that only one item has is left out."""

    bags: Rows
    """Each item's distinct words."""
    columns: Ints
    """For each word, the number of its column."""

    @classmethod
    def of(cls, catalogue: Catalogue) -> Words:
        owners, words, columns = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        count = 0
        for number, column in enumerate(catalogue.of_kind(*WORDED).values()):
            bags = _bags(column)
            is_shared = np.bincount(bags.indices) > 1
            bags = bags.select(is_shared[bags.indices])
            owners.append(bags.owners())
            words.append((np.cumsum(is_shared, dtype=np.int32) + (count - 1))[bags.indices])
            columns.append(np.full(is_shared.sum(), number, np.int32))
            count += len(columns[-1])
        bags = Rows.from_pairs(np.concatenate(owners), np.concatenate(words), len(catalogue))
        return cls(bags, np.concatenate(columns))


def split_words(text: pa.Array) -> pa.Array:
    """A list of words for each cell, without case or Latin accents. Some of the words are empty.

    Where a script has no spaces, each pair of neighbouring characters is a word.
    """
    text = pc.utf8_slice_codeunits(text, 0, LONGEST_TEXT)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKD"), r"(\p{Latin})\p{M}+", r"\1")
        text = pc.replace_substring_regex(text, f"(?:{_UNSPACED})+", r" \0 ")
        text = pc.replace_substring_regex(text, _UNSPACED, r"\0 \0")  # so "abc" is "a ab bc c"
    return pc.split_pattern_regex(pc.utf8_lower(text), r"[^\p{L}\p{M}\p{N}]+")


def _bags(column: Column) -> Rows:
    owners, pieces = zip(*_pieces(column), strict=True)
    coded = pa.chunked_array(pieces).dictionary_encode()  # whose chunks share one dictionary
    codes = np.concatenate([np.empty(0, np.int32), *(to_numpy(chunk.indices) for chunk in coded.chunks)])
    return Rows.from_pairs(np.concatenate(owners), codes, len(column.values))


def _pieces(column: Column) -> Iterator[tuple[Ints, pa.Array]]:
    """The item of each word and the words, for some items at a time."""
    kind, values = column
    present = np.flatnonzero(to_numpy(values.is_valid())).astype(np.int32)
    if kind == "category" or not len(present):
        yield present, pc.utf8_lower(values.drop_null()) if len(present) else to_arrow(present)
    elif kind == "number":
        numbers = to_numpy(values.drop_null())
        for count in RANGES:
            # Equal numbers share a range, wherever the quantiles fall.
            places = np.searchsorted(np.sort(numbers), numbers) * count // len(numbers)
            yield present, to_arrow(places + count * max(RANGES))
    else:
        for first in range(0, len(values), ITEMS_AT_ONCE):
            cells = values[first : first + ITEMS_AT_ONCE]
            lists = split_words(cells) if kind == "text" else cells
            owners = np.arange(first, first + len(cells), dtype=np.int32)
            owners, words = owners.repeat(to_numpy(pc.list_value_length(lists))), lists.flatten()
            words = words if kind == "text" else pc.utf8_lower(words)
            kept = to_numpy(pc.binary_length(words)) > 0
            yield owners[kept], words.filter(to_arrow(kept))
