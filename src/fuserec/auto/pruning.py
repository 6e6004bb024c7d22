"""Fewer item-item weights on a large catalogue, for nearly the same scores.

Popular items are in most histories and have long rows of small weights, so most of the reading is saved.
"""

from collections.abc import Mapping

import numpy as np

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.models.sparse import LARGE_CATALOGUE
from fuserec.ranking import Neighbours, Scorer
from fuserec.ranking.histories import ListName
from fuserec.ranking.scorer import with_tables

SHARE = 0.06  # of the weights' sum of squares that is given up
SAMPLE = 1 << 18  # weights from which the threshold is found


def pruned(scorers: Mapping[ListName, Scorer], data: Interactions) -> Mapping[ListName, Scorer]:
    """The same scorers, which share their tables, with the smallest weights of each gone."""
    first = next(iter(scorers.values()))
    if len(data.warm.items) <= LARGE_CATALOGUE or not first.neighbours:
        return scorers
    tables = {
        name: without_smallest(table, data.item_degrees, SHARE) for name, table in first.neighbours.items()
    }
    return with_tables(scorers, first.size, first.tables | tables)


def without_smallest(table: Neighbours, degrees: Ints, share: float) -> Neighbours:
    """Without the weights that make about this share of the sum of squares that users read."""
    rows, weights, power = table
    if not len(weights) or table.is_dense:
        return table
    places = np.arange(0, len(weights), len(weights) // SAMPLE + 1)
    places = places[np.argsort(np.abs(weights[places]))]
    readers = degrees[np.searchsorted(rows.indptr, places, "right") - 1]
    squares = np.cumsum(readers * weights[places].astype(float) ** 2)
    kept = np.abs(weights) >= abs(weights[places[np.searchsorted(squares, share * squares[-1])]])
    return Neighbours(rows.select(kept), weights[kept], power)
