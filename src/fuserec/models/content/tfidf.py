"""Items as TF-IDF vectors, and the largest cosines between them."""

from typing import Any, NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Interactions
from fuserec.models.itemitem import strongest_products
from fuserec.ranking import Neighbours

FULL_LIFT = 1.5  # a column whose words linked items share this much more often than by chance counts in full
LEAST_COLUMN_WEIGHT = 0.01
SAMPLED_LINKS = 50_000
LEAST_PRODUCTS, PRODUCTS_AN_ITEM = 3e8, 1500  # the search for neighbours may take the larger of these


class TfIdf(NamedTuple):
    """Item i has `item_scales[i] · word_weights[w]` for each word w of its bag, which makes length 1."""

    bags: Rows
    word_weights: Floats
    item_scales: Floats

    @classmethod
    def of(cls, data: Interactions, links: Any) -> "TfIdf":
        """A column that says nothing about which items are linked hardly counts."""
        assert data.catalogue is not None
        words = data.catalogue.words
        bags = words.bags.take(data.catalogue.ids.find(data.items))
        matrix = bags.to_scipy(len(words.columns))
        squares = np.log((len(data.catalogue) + 1) / matrix.sum(0)) ** 2
        squares *= _column_weights(matrix, squares, words.columns, links)[words.columns]
        lengths = np.sqrt(matrix @ squares.astype(np.float32))
        return cls(bags, np.sqrt(squares).astype(np.float32), 1 / np.maximum(lengths, np.float32(1e-12)))

    def to_scipy(self) -> Any:
        values = self.word_weights[self.bags.indices] * self.item_scales.repeat(self.bags.sizes)
        return self.bags.to_scipy(len(self.word_weights), values)

    def cosines(self, is_new: Mask, k: int) -> Neighbours:
        """Each item's k nearest items with events, and its k nearest new ones."""
        holders = self.bags.transpose(len(self.word_weights))
        holders = holders.select(_affordable(holders.sizes, self.bags.height).repeat(holders.sizes))
        factors = self.word_weights**2, self.item_scales, self.item_scales
        of_warm, of_new = (
            strongest_products(self.bags, holders.select(among[holders.indices]), *factors, k)
            for among in (~is_new, is_new)
        )
        warm, new = (one.rows.to_scipy(len(is_new), one.weights) for one in (of_warm, of_new))
        return Neighbours.sparse(warm + new)


def _column_weights(matrix: Any, squares: Any, columns: Ints, links: Any) -> Any:
    """By how much more of a column linked items share than the same items do when paired at random."""
    if not links.sum():
        return np.ones(columns.max(initial=0) + 1)
    totals = np.cumsum(links.data, dtype=float)
    drawn = np.searchsorted(totals, (np.arange(SAMPLED_LINKS) + 0.5) * totals[-1] / SAMPLED_LINKS)
    first, second = np.searchsorted(links.indptr, drawn, "right") - 1, links.indices[drawn]
    shuffled = np.random.default_rng(0).permutation(second)

    def shared(others: Ints) -> Any:
        """The mean weight in each column of the words that a pair of two items shares."""
        differ = first != others
        counts = (matrix[first[differ]] * matrix[others[differ]]).sum(0)
        return np.bincount(columns, counts * squares) / max(differ.sum(), 1) + 1e-4

    return np.clip((shared(second) / shared(shuffled) - 1) / (FULL_LIFT - 1), LEAST_COLUMN_WEIGHT, 1)


def _affordable(counts: Ints, items: int) -> Mask:
    """All but the commonest words, whose cost is the square of their count. The vectors still read those."""
    order = np.argsort(counts, kind="stable")
    kept = np.zeros(len(counts), bool)
    kept[order] = np.cumsum(counts[order].astype(float) ** 2) <= max(LEAST_PRODUCTS, PRODUCTS_AN_ITEM * items)
    return kept
