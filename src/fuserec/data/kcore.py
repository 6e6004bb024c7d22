"""The k-core: what is left once every user and item with too few interactions has gone."""

import numpy as np

from fuserec.arrays import Mask
from fuserec.data.interactions import Interactions


def in_kcore(data: Interactions, k: int) -> Mask:
    """Mark the events of the k-core. Each round visits only the neighbours of what has just been removed."""
    sides = data.pairs, data.pairs.transpose(len(data.items))
    degrees = [side.sizes for side in sides]
    alive = [degree >= k for degree in degrees]
    removed = [np.flatnonzero(~mask) for mask in alive]
    while any(map(len, removed)):
        touched = [sides[1].take(removed[1]).indices, sides[0].take(removed[0]).indices]
        for side, nodes in enumerate(touched):
            np.subtract.at(degrees[side], nodes, 1)
            removed[side] = np.unique(nodes[alive[side][nodes] & (degrees[side][nodes] < k)])
            alive[side][removed[side]] = False
    return np.repeat(alive[0], data.events.rows.sizes) & alive[1][data.events.items]
