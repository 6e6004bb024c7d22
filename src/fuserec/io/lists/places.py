"""Each item's place in its list. Where a file leaves that in doubt, it is refused and not guessed."""

import warnings
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Ints, Mask
from fuserec.errors import FuserecError
from fuserec.io.lists.columns import Order
from fuserec.io.values import Numbers

_LAST_PLACE = 1 << 31
_BEYOND_CHANCE = 30  # so many neighbours, all in one order
_BY_ROWS = "If each list is in the order of its rows, pass --rank none."


class Key(NamedTuple):
    """A column of numbers, and the way in which it orders the lists."""

    title: str
    values: Numbers
    order: Order | None = None


def among_unnamed(source: str, users: Ints, keys: list[Key]) -> Key | None:
    """A column that counts the places, or None if no column speaks against the order of the rows.

    Args:
        source: What messages call the table.
        users: Each row's user.
        keys: The table's other columns of numbers.
    """
    doubtful = []
    for key in keys:
        steps = _steps(users, key.values)
        counts_rows = (np.diff(key.values) >= 1).all() and users.any()
        if counts_rows or not (steps > 0).any():
            continue
        firsts = key.values[np.unique(users, return_index=True)[1]]
        if (steps >= 1).all() and np.median(firsts) in (0, 1):
            return key._replace(order="rank")
        doubtful.append(key.title)
    if doubtful:
        raise FuserecError(
            f"Cannot tell whether {doubtful[0]} orders the lists in {source}. If it does, name it with "
            f"--rank, --score or --distance. {_BY_ROWS}"
        )
    return None


def check_rows(source: str, users: Ints, items: Ints) -> None:
    """Refuse rows that a database has sorted by id, and that so have lost their order."""
    steps = _steps(users, items)
    if np.count_nonzero(steps) >= _BEYOND_CHANCE and (steps >= 0).all():
        raise FuserecError(
            f"{source} has no rank or score, and each user's items are in the order of their ids. {_BY_ROWS}"
        )


def check_scores(source: str, users: Ints, key: Key) -> None:
    """Warn of scores that rise down every list, as distances would."""
    steps = _steps(users, key.values)
    if np.count_nonzero(steps) >= _BEYOND_CHANCE and (steps >= 0).all():
        warnings.warn(
            f"{key.title} rises down every list in {source}, and the highest is taken as the best. "
            "If the lowest is, name that column with --lists-distance (distance= in Python).",
            stacklevel=2,
        )


def placed(source: str, users: Ints, items: Ints, key: Key | None) -> tuple[Ints, Ints]:
    """The rows, list by list and best first, and the place of each from 0. Ties keep the rows' order.

    Args:
        source: What messages call the table.
        users: Each row's user.
        items: Each row's item.
        key: The column that orders them, if any.
    """
    if key is None:
        rows = np.argsort(users, kind="stable")
    else:
        rows = np.lexsort((-key.values if key.order == "score" else key.values, users))
    if key is None or key.order != "rank":
        return rows, _counted(_starts(users[rows]))
    # A row that was exported twice names one place, and so takes no other.
    same = np.lexsort((items, key.values, users))
    again = np.zeros(len(rows), bool)
    again[same] = ~_starts(users[same], key.values[same], items[same])
    rows = rows[~again[rows]]
    return rows, _ranked(source, users[rows], key._replace(values=key.values[rows]))


def _ranked(source: str, users: Ints, key: Key) -> Ints:
    """A gap stays a gap: closing it would move up items that were never shown so high."""
    starts, new_ranks = _starts(users), _starts(users, key.values)
    ties = np.diff(np.flatnonzero(new_ranks), append=len(users))
    tied = ties.repeat(ties)
    first = 0 if key.values.min() < 1 else 1
    # Tied items may all have the last of their places as their rank, or the mean.
    wanted = np.clip(key.values - first - (tied - 1), 0, _LAST_PLACE).astype(np.int64)
    counted, lists = _counted(starts), 2 * _LAST_PLACE * (np.cumsum(starts) - 1)
    skipped = np.maximum.accumulate(np.maximum(wanted - counted, 0) + lists) - lists
    advice = "If it is no rank, pass --rank none."
    is_score = key.values.min() < 0 or (2 * key.values % 1 > 0).any()
    if is_score or np.mean(skipped[starts] > 0) > 0.5:
        raise FuserecError(f"{key.title} in {source} does not count each list from 0 or 1. {advice}")
    if np.mean(tied[starts] > 1) > 0.5:
        raise FuserecError(
            f"Most users in {source} have several items in first place, as if it held the lists of several "
            f"days or systems. Keep one list for each user. {advice}"
        )
    places: Ints = counted + skipped
    return places


def _steps(users: Ints, values: Numbers | Ints) -> Numbers:
    """The change from each row to the same user's next."""
    rows = np.argsort(users, kind="stable")
    with np.errstate(invalid="ignore"):  # two infinite scores
        steps: Numbers = np.nan_to_num(np.diff(values[rows])[np.diff(users[rows]) == 0])
    return steps


def _starts(*columns: Numbers | Ints) -> Mask:
    """Whether each row differs from the one before it."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def _counted(starts: Mask) -> Ints:
    """Each row's distance from the start of its run."""
    rows = np.arange(len(starts))
    counted: Ints = rows - np.maximum.accumulate(rows * starts)
    return counted
