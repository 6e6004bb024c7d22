"""Which pairs a split holds out."""

from typing import Literal, get_args

import numpy as np

from fuserec.arrays import Ints, Mask, Rows
from fuserec.errors import FuserecError

SplitBy = Literal["random", "time", "last"]


def held_out(pairs: Rows, times: Ints | None, share: float, by: SplitBy, seed: int) -> Mask:
    """Mark the test pairs. Ties in time go by user and then item, so they fall the same way every run."""
    if by not in get_args(SplitBy):
        raise FuserecError(f"Cannot split by {by!r}: choose random, time or last.")
    if not 0 < share < 1:
        raise FuserecError(f"The test share must lie between 0 and 1, not {share}.")
    if by == "random":
        marked = _random(pairs, share, np.random.default_rng(seed))
    elif times is None:
        raise FuserecError(f"Splitting by {by!r} needs times, and this log has none: name the time column.")
    else:
        marked = _latest(times, share) if by == "time" else _last_of_each(pairs, times)
    if marked.all() or not marked.any():
        raise FuserecError(f"Too few interactions to split ({len(marked)}): one part would be empty.")
    return marked


def _random(pairs: Rows, share: float, rng: np.random.Generator) -> Mask:
    sizes = pairs.sizes
    # Rounding at random keeps the overall share right when most users have few pairs.
    wanted = np.minimum((sizes * share + rng.random(len(sizes))).astype(np.int64), sizes - 1)
    marked = np.zeros(len(pairs.indices), bool)
    # Draw for all users at once, and again for the draws that fell on a pair already taken.
    while wanted.any():
        users = np.repeat(np.arange(len(sizes)), wanted)
        drawn = pairs.indptr[users] + rng.integers(sizes[users])
        drawn, first = np.unique(drawn, return_index=True)
        wanted -= np.bincount(users[first[~marked[drawn]]], minlength=len(sizes))
        marked[drawn] = True
    return marked


def _latest(times: Ints, share: float) -> Mask:
    marked = np.ones(len(times), bool)
    marked[np.argsort(times, kind="stable")[: round(len(times) * (1 - share))]] = False
    return marked


def _last_of_each(pairs: Rows, times: Ints) -> Mask:
    latest = np.flatnonzero(times == np.repeat(np.maximum.reduceat(times, pairs.indptr[:-1]), pairs.sizes))
    last = latest[np.searchsorted(latest, pairs.indptr[1:]) - 1]
    marked = np.zeros(len(times), bool)
    marked[last[pairs.sizes > 1]] = True
    return marked
