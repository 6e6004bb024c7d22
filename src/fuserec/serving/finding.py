"""What the page looks up: items by their words, customers by what they had, and values to filter by."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data import Interactions
from fuserec.data.arrow import take, text_array, text_scalar, to_numpy, where_true
from fuserec.data.catalogue import Column
from fuserec.ranking.facets import Facet

MOST_WORDS = 20
COMMON = 8  # values of a column that are offered as filters
FEW = 0.25  # the share of matches below which it pays to copy them out for the next word
REFINED = 5000  # of the most popular matches, among which those with whole words come first


class Finder:
    def __init__(self, data: Interactions) -> None:
        self._data = data
        self._by_popularity = np.argsort(-data.item_degrees, kind="stable").astype(np.int32)
        self._texts = take(_folded(_item_texts(data)), self._by_popularity)

    def items(self, query: str) -> Ints:
        """Those that hold every word, in any order. The best match is first, and then the most popular."""
        words = _words(query)
        places = _holding(self._texts, words)
        first = take(self._texts, places[:REFINED])
        starts = np.zeros(len(first))
        for word in words:  # so "red" is likelier to mean RED than COVERED
            starts += to_numpy(pc.match_substring_regex(first, rf"(^|[^\pL\pN]){_literal(word)}"))
        places[:REFINED] = places[np.argsort(-starts, kind="stable")]
        return _with_first(self._data.items.find([query]), self._by_popularity[places])

    def customers(self, text: str, items: Ints | None) -> Ints:
        """Those whose id holds any text, and then those who had one of the items. With no items, everyone."""
        users, order = self._data.users, self._by_activity
        if items is None:
            return order
        named = np.zeros(len(users), bool)
        if text.strip():
            named = to_numpy(pc.match_substring(users.text, text.strip(), ignore_case=True))
        had = self._had(items) & ~named
        return _with_first(users.find([text]), np.concatenate([order[named[order]], order[had[order]]]))

    @cached_property
    def columns(self) -> dict[str, list[tuple[str, int]]]:
        """Those to filter by. A category or tags has its commonest values, each with its number of items."""
        attributes = self._data.attributes
        columns = {} if attributes is None else attributes.of_kind("category", "tags", "number")
        return {name: [] if one.kind == "number" else _commonest(one) for name, one in columns.items()}

    def _had(self, items: Ints) -> Mask:
        """Whether each user had any of these."""
        wanted, pairs = np.zeros(len(self._data.items), bool), self._data.pairs
        wanted[items] = True
        had: Mask = np.logical_or.reduceat(wanted[pairs.indices], pairs.indptr[:-1])
        return had

    @cached_property
    def _by_activity(self) -> Ints:
        """The users, the latest first. With no times, those with the most items."""
        data = self._data
        latest = None if data.times is None else data.times[data.events.rows.indptr[1:] - 1]
        return np.argsort(-(data.pairs.sizes if latest is None else latest), kind="stable")


def _commonest(column: Column) -> list[tuple[str, int]]:
    values, holders = Facet.of(column)
    places = np.argsort(-holders.sizes, kind="stable")[:COMMON]
    return list(zip(take(values, places).to_pylist(), holders.sizes[places].tolist(), strict=True))


def _item_texts(data: Interactions) -> pa.Array:
    """Each item's id, title, categories and tags. Descriptions would match nearly anything."""
    space, texts = text_scalar(" "), [data.items.text]
    if data.titles is not None:
        texts.append(data.titles)
    if data.attributes is not None:
        texts += [column.values for column in data.attributes.of_kind("category").values()]
        texts += [pc.binary_join(column.values, space) for column in data.attributes.of_kind("tags").values()]
    large = [text.cast(pa.large_string()) for text in texts]
    return pc.binary_join_element_wise(*large, space.cast(pa.large_string()), null_handling="skip")


def _folded(texts: pa.Array) -> pa.Array:
    """In lower case, and without accents."""
    foreign = pc.invert(pc.string_is_ascii(texts))
    plain = pc.replace_substring_regex(pc.utf8_normalize(texts.filter(foreign), "NFKD"), r"\p{Mn}", "")
    return pc.ascii_lower(pc.replace_with_mask(texts, foreign, pc.utf8_lower(plain)))


def _words(query: str) -> list[str]:
    """The longest first, as it leaves the fewest items for the others."""
    words = dict.fromkeys(_folded(text_array([query]))[0].as_py().split()[:MOST_WORDS])
    return sorted(words, key=len, reverse=True)


def _holding(texts: pa.Array, words: list[str]) -> Ints:
    """Which texts hold every word."""
    places, holds = np.arange(len(texts)), np.ones(len(texts), bool)
    for word in words:
        if np.count_nonzero(holds) < FEW * len(holds):
            places, texts, holds = places[holds], where_true(texts, holds), holds[holds]
        holds &= to_numpy(pc.match_substring_regex(texts, _literal(word)))  # quicker than match_substring
    return places[holds]


def _literal(word: str) -> str:
    """A pattern for just these characters."""
    return "".join(rf"\x{{{ord(character):x}}}" for character in word)


def _with_first(exact: Ints, found: Ints) -> Ints:
    return found if exact[0] < 0 else np.concatenate([exact, found[found != exact[0]]])
