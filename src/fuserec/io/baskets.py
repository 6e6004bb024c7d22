"""Whether a column that is named like a basket holds baskets."""

import numpy as np

from fuserec.arrays import Ints, Rows
from fuserec.data.events import NO_BASKET, Events
from fuserec.io.times import DAY

_STRAYS = 0.1  # the share of exceptions that real baskets may have


def why_not_baskets(height: int, users: Ints, items: Ints, times: Ints | None, baskets: Ints) -> str:
    """What shows that these values are no baskets, or nothing if they may be.

    Args:
        height: The number of users.
        users: Each row's user. Like the columns below, it is in the order of the file.
        items: Each row's item.
        times: Each row's time.
        baskets: Each row's value, numbered in rising order, or NO_BASKET.
    """
    named = baskets != NO_BASKET
    if not named.any():
        return "it is empty"
    users, items, baskets = users[named], items[named], baskets[named]
    times = None if times is None else times[named]
    groups = Rows.from_pairs(users, baskets, height)
    count = len(groups.indices)
    if count == len(users) and not _tells_repeats_apart(
        Events.from_columns(height, users, items, times), count
    ):
        return "no two rows of a user share a value"
    users_share_values = count > (1 + _STRAYS) * np.count_nonzero(np.bincount(baskets))
    if users_share_values and not _counts_upwards(users, times, baskets):
        return "users share its values, and they do not count each user's baskets in order"
    if times is not None and _last_for_days(groups.locate(users, baskets), times):
        return "rows that share a value are days apart"
    return ""


def _tells_repeats_apart(without: Events, rows: int) -> bool:
    """Whether one basket for each row would save more repeats than it takes rows from baskets of one time."""
    repeats = rows - len(without)
    sharing_a_time = 0 if without.times is None else len(without) - 1 - int(without.steps[-1])
    return repeats > sharing_a_time


def _counts_upwards(users: Ints, times: Ints | None, baskets: Ints) -> bool:
    """A user's first, second and third order do. A position within an order starts again."""
    order = np.argsort(users, kind="stable") if times is None else np.lexsort((baskets, times, users))
    same_user = np.diff(users[order]) == 0
    changes = np.diff(baskets[order])[same_user]
    return bool(np.count_nonzero(changes < 0) <= _STRAYS * np.count_nonzero(changes))


def _last_for_days(groups: Ints, times: Ints) -> bool:
    sizes = np.bincount(groups)
    latest = np.full(len(sizes), times.min())
    np.maximum.at(latest, groups, times)
    early = np.count_nonzero(latest[groups] - times > DAY)
    return bool(early > _STRAYS * (len(groups) - len(sizes)))
