"""Which columns of a catalogue say anything about which items occur together, by a permutation test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.data.words import WORDED
from fuserec.models.content.inputs import centred_units, word_matrix
from fuserec.models.content.links import links

SAMPLED_LINKS, PERMUTATIONS = 20_000, 16
SIGNIFICANT = 3.5  # standard deviations, which noise passes about once in 600
FEWEST_ITEMS, FEWEST_PAIRS = 100, 2000  # with fewer, a useful column might fail the test

Values = NDArray[np.float64]


class Likeness(NamedTuple):
    """For each of some columns, how alike linked items are, and how alike with their rows shuffled."""

    linked: Values
    shuffled: Values
    spread: Values

    @classmethod
    def of(cls, mean_product: Callable[[Ints, Ints], Any], links: Any) -> "Likeness":
        """The function takes two items for each link, which are drawn by their weight."""
        totals = np.cumsum(links.data, dtype=float)
        drawn = np.searchsorted(totals, (np.arange(SAMPLED_LINKS) + 0.5) * totals[-1] / SAMPLED_LINKS)
        ends = np.r_[np.searchsorted(links.indptr, drawn, "right") - 1, links.indices[drawn]]
        items, places = np.unique(ends, return_inverse=True)
        rng = np.random.default_rng(0)
        orders = [items, *(rng.permutation(items) for _ in range(PERMUTATIONS))]
        linked, *shuffled = (np.atleast_1d(mean_product(*order[places].reshape(2, -1))) for order in orders)
        return cls(linked, np.mean(shuffled, axis=0), np.std(shuffled, axis=0, ddof=1))

    @classmethod
    def of_words(cls, data: Interactions, links: Any) -> "Likeness":
        """For each column that has words."""
        assert data.catalogue is not None
        matrix, rarities = word_matrix(data)
        columns, count = data.catalogue.words.columns, len(data.catalogue.of_kind(*WORDED))

        def mean_product(first: Ints, second: Ints) -> Any:
            shared = (matrix[first] * matrix[second]).sum(0)
            return np.bincount(columns, shared * rarities**2, count) / len(first)

        return cls.of(mean_product, links)

    @classmethod
    def of_vectors(cls, units: Any, links: Any) -> "Likeness":
        return cls.of(lambda first, second: np.vdot(units[first], units[second]) / len(first), links)

    @property
    def is_significant(self) -> list[bool]:
        return list(self.linked - self.shuffled > SIGNIFICANT * self.spread + 1e-6)


def relevant_columns(data: Interactions) -> tuple[str, ...]:
    """In the catalogue's order. A log that is too small to tell keeps them all."""
    assert data.attributes is not None
    catalogue, together = data.attributes, links(data)
    if np.count_nonzero(together.sum(1)) < FEWEST_ITEMS or len(data) < FEWEST_PAIRS:
        return tuple(catalogue.columns)
    verdicts = dict(
        zip(catalogue.of_kind(*WORDED), Likeness.of_words(data, together).is_significant, strict=True)
    )
    for name, column in catalogue.of_kind("vector").items():
        (verdicts[name],) = Likeness.of_vectors(centred_units(column), together).is_significant
    return tuple(name for name in catalogue.columns if verdicts[name])
