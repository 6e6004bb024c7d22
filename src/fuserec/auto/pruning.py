"""A smaller model with nearly the same scores: fewer item-item weights, and fewer bits in every weight.

Popular items are in most histories and have long rows of small weights, so pruning saves most of the reading.
"""

from collections.abc import Collection, Mapping

import numpy as np

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.models.sparse import LARGE_CATALOGUE
from fuserec.packing import to_bfloat16
from fuserec.ranking import Factors, Neighbours, Scorer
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


def rounded(scorers: Mapping[ListName, Scorer], copies: Collection[str]) -> Mapping[ListName, Scorer]:
    """With vectors and item-item weights that are saved in 16 bits, and so load exactly as they are.

    Args:
        copies: The tables whose items' vectors nothing else reads, which are rounded in place.
    """
    first = next(iter(scorers.values()))
    tables = dict(first.tables)
    for name, table in first.factors.items():
        items = to_bfloat16(table.items, overwrite=name in copies)
        tables[name] = with_rounded_users(table)._replace(items=items)
    for name, weighted in first.neighbours.items():
        tables[name] = weighted._replace(weights=to_bfloat16(weighted.weights))
    return with_tables(scorers, first.size, tables)


def with_rounded_users(table: Factors) -> Factors:
    """No power scales this side, so it can be rounded early, which spares a large catalogue a copy."""
    own = None if table.own is None else to_bfloat16(table.own)
    return table._replace(history=to_bfloat16(table.history), own=own)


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
