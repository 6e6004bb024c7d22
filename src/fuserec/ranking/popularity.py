"""How popular each item is, over all time or lately."""

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats
from fuserec.data import Events, Interactions

TIE_BREAK = 1e-9  # times an item's share of users: too little to reorder scores that differ


def user_counts(events: Events, items: int, lifetime: float | None = None) -> NDArray[np.float64]:
    """How many users have had each item. With a lifetime in seconds, each fades since they last did."""
    targets = events.targets
    if lifetime is None or targets.times is None or not len(targets):
        return np.bincount(targets.pairs.indices, minlength=items).astype(np.float64)
    times = targets.latest_times
    weights = np.exp((times - times.max()) / (1e9 * lifetime))
    return np.bincount(targets.pairs.indices, weights, items).astype(np.float64)


def popularity(data: Interactions, lifetime: float | None = None) -> Floats:
    """The share of users who have had each item. Items that tie go by their users in events of any kind."""
    counts = user_counts(data.events, len(data.items), lifetime)
    return ((counts + TIE_BREAK * data.item_degrees) / len(data.users)).astype(np.float32)
