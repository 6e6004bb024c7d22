"""Items as TF-IDF vectors, and the largest cosines between them."""

from typing import Any, NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Interactions
from fuserec.models.content.inputs import word_matrix
from fuserec.models.content.relevance import Likeness
from fuserec.models.itemitem import strongest_products
from fuserec.ranking import Neighbours

FULL_LIFT = 1.5  # a column whose words linked items share this much more often than by chance counts in full
LEAST_COLUMN_WEIGHT = 0.01
LEAST_PRODUCTS, PRODUCTS_AN_ITEM = 3e8, 1500  # the search for neighbours may take the larger of these


class TfIdf(NamedTuple):
    """Item i has `item_scales[i] · word_weights[w]` for each word w of its bag, which makes length 1."""

    bags: Rows
    word_weights: Floats
    item_scales: Floats

    @classmethod
    def of(cls, data: Interactions, links: Any) -> "TfIdf":
        """A column counts for less if it says little about which items are linked."""
        assert data.catalogue is not None
        matrix, weights = word_matrix(data)
        if links.sum():
            weights *= np.sqrt(_column_weights(data, links))[data.catalogue.words.columns]
        lengths = np.sqrt(matrix @ weights**2)
        return cls(Neighbours.sparse(matrix).rows, weights, 1 / np.maximum(lengths, np.float32(1e-12)))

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


def _column_weights(data: Interactions, links: Any) -> Any:
    likeness = Likeness.of_words(data, links)
    lifts = likeness.linked / (likeness.shuffled + 1e-9)
    return np.clip((lifts - 1) / (FULL_LIFT - 1), LEAST_COLUMN_WEIGHT, 1)


def _affordable(counts: Ints, items: int) -> Mask:
    """All but the commonest words, whose cost is the square of their count. The vectors still read those."""
    order = np.argsort(counts, kind="stable")
    kept = np.zeros(len(counts), bool)
    kept[order] = np.cumsum(counts[order].astype(float) ** 2) <= max(LEAST_PRODUCTS, PRODUCTS_AN_ITEM * items)
    return kept
