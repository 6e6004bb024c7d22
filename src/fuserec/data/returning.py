"""Which purchases a log's returns undo. Only a purchase that has come back whole is cancelled."""

import numpy as np

from fuserec.arrays import Floats, Ints, Mask
from fuserec.data.events import NO_BASKET

WHOLE_ORDER = -np.inf
"""The quantity of a row that calls off its own order, and says nothing of any other."""


def cancelled(users: Ints, items: Ints, quantities: Floats, times: Ints | None, baskets: Ints | None) -> Mask:
    """Mark the purchases of which nothing is left.

    A return takes from the earlier purchases of its user and item, the latest first: from those of its own
    order, then from one of just its quantity, and then from any.

    Args:
        users: Each row's user.
        items: Each row's item.
        quantities: Above 0 for a purchase, and below 0 for a return.
        times: Each row's time. With none, the returns follow all the purchases.
        baskets: Each row's order.
    """
    gone = np.zeros(len(users), bool)
    pairs = users.astype(np.int64) << 32 | items
    slots = pairs % 1_000_003  # a quick sieve. The few pairs with no return that pass it lose nothing.
    rows = np.flatnonzero(np.isin(slots, slots[quantities < 0], kind="table"))
    if not len(rows):
        return gone
    moments = np.zeros(len(rows), np.int64) if times is None else times[rows]
    order = np.lexsort((quantities[rows] < 0, moments, pairs[rows]))
    rows, moments = rows[order], moments[order]
    pairs, quantities = pairs[rows], quantities[rows]
    named = np.full(len(rows), NO_BASKET) if baskets is None else baskets[rows]
    alone = -1 - np.arange(len(rows))
    # In thousandths, so that sums are exact.
    left = np.round(np.clip(np.nan_to_num(quantities, neginf=0), -1e9, 1e9).astype(float) * 1000).astype(
        np.int64
    )
    was_bought = left > 0

    called_off = quantities == WHOLE_ORDER
    if called_off.any():
        own_order = np.where(named != NO_BASKET, named, alone if times is None else moments)
        counted = np.where(called_off, -len(rows), was_bought)
        left[was_bought & (_settled(counted, pairs, own_order) == 0)] = 0
    left = _settled(left, pairs, np.where(named != NO_BASKET, named, alone))
    left = _settled(left, pairs, np.abs(left))
    left = _settled(left, pairs, pairs)
    gone[rows] = was_bought & (left == 0)
    return gone


def _settled(amounts: Ints, pairs: Ints, keys: Ints) -> Ints:
    """What is left of each purchase and each return, once those of one pair and key have been set off."""
    order = np.lexsort((keys, pairs))
    groups = np.cumsum(np.r_[0, (np.diff(pairs[order]) != 0) | (np.diff(keys[order]) != 0)])
    kept = _kept(amounts[order], groups)
    # Backwards in time, a return is to the purchases before it as a purchase is to the returns after it.
    unmatched = _kept(-amounts[order][::-1], groups[-1] - groups[::-1])[::-1]
    left = np.empty_like(amounts)
    left[order] = kept - unmatched
    return left


def _kept(amounts: Ints, groups: Ints) -> Ints:
    """Of each purchase, the part below the lowest level to which its group's stock falls afterwards."""
    sizes = np.add.reduceat(np.abs(amounts), np.flatnonzero(np.diff(groups, prepend=-1)))
    stock = np.cumsum(amounts) + (2 * np.cumsum(sizes) - sizes)[groups]  # each group lies above the last
    lowest = np.minimum.accumulate(stock[::-1])[::-1]
    kept: Ints = np.maximum(lowest - (stock - amounts), 0)
    return kept
