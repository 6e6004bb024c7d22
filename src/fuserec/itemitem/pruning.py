"""Fewer item-item weights, for nearly the same scores."""

import numpy as np

from fuserec.arrays import Ints, Rows
from fuserec.ranking import Neighbours

SAMPLE = 1 << 18  # weights from which the threshold is found


def pruned(neighbours: Neighbours, degrees: Ints, share: float) -> Neighbours:
    """Without the smallest weights, which make about this share of the sum of squares that users read.

    Popular items are in most histories and have long rows of small weights, so most of the reading is saved.
    """
    rows, weights, power = neighbours
    if not len(weights):
        return neighbours
    places = np.arange(0, len(weights), len(weights) // SAMPLE + 1)
    places = places[np.argsort(np.abs(weights[places]))]
    readers = degrees[np.searchsorted(rows.indptr, places, "right") - 1]
    squares = np.cumsum(readers * weights[places].astype(float) ** 2)
    least = abs(weights[places[np.searchsorted(squares, share * squares[-1])]])
    kept = np.flatnonzero(np.abs(weights) >= least)
    return Neighbours(Rows(np.searchsorted(kept, rows.indptr), rows.indices[kept]), weights[kept], power)
