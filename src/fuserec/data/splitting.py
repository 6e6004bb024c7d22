"""Which events a split holds out. A basket is never cut."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data.events import Events
from fuserec.data.moments import Moment, nanoseconds, shown
from fuserec.errors import FuserecError

SplitBy = Literal["random", "time", "last"]
NEVER = np.iinfo(np.int64).max


class Cut(NamedTuple):
    held_out: Mask
    """Whether each event is in the test part."""
    times: Ints | None = None
    """For each user, the time from which nothing may reach training."""


def cut(events: Events, share: float, by: SplitBy, seed: int, at: Moment | None, unit: str | None) -> Cut:
    """The arguments are those of `Interactions.split`, and the `unit` of the log's times."""
    if by not in get_args(SplitBy):
        raise FuserecError(f"Cannot split by {by!r}: choose random, time or last.")
    if not 0 < share < 1:
        raise FuserecError(f"The test share must lie between 0 and 1, not {share}.")
    if at is not None and by == "last":
        raise FuserecError("A split is either at a date or by each user's last basket, not both.")
    if at is not None or by == "time":
        found = _by_time(events, share, at, unit)
    elif by == "last":
        found = _last_baskets(events)
    else:
        found = Cut(_at_random(events, share, np.random.default_rng(seed)))
    if found.held_out.all() or not found.held_out.any():
        raise FuserecError(f"Too few interactions to split ({len(events)}): one part would be empty.")
    return found


def _by_time(events: Events, share: float, at: Moment | None, unit: str | None) -> Cut:
    if events.times is None:
        raise FuserecError("Splitting by time needs times, and this log has none: name the time column.")
    # A basket that straddles the cut is held out whole.
    times = np.maximum.reduceat(events.times, _step_starts(events))[events.steps]
    first, last = times.min(), times.max()
    if first == last:
        raise FuserecError("Every event has the same time, so none is later. Split at random instead.")
    if unit == "number" and isinstance(at, str) and at.replace(".", "", 1).isdecimal():
        at = float(at)
    moment = _nearest_cut(times, share) if at is None else nanoseconds(at)
    if not first < moment <= last:
        span = " to ".join(shown(time, unit) for time in (first, last))
        raise FuserecError(f"Splitting at {at} leaves one part empty: the log runs from {span}.")
    return Cut(times >= moment, np.full(events.rows.height, moment))


def _nearest_cut(times: Ints, share: float) -> int:
    """The time from which the events come nearest to this share, with equal times on one side."""
    distinct, counts = np.unique(times, return_counts=True)
    later = len(times) - np.cumsum(counts[:-1])
    return int(distinct[1:][np.abs(later - share * len(times)).argmin()])


def _last_baskets(events: Events) -> Cut:
    """Each user's last basket that has a target, and whatever follows it. A first basket always stays."""
    if not events.has_order:
        raise FuserecError(
            "Splitting by 'last' needs times or an order, and this log has neither: "
            "name the time column, or pass --ordered."
        )
    steps, firsts = events.steps, events.rows.indptr[:-1]
    last = np.maximum.reduceat(np.where(events.is_target, steps, -1), firsts)
    last[last <= steps[firsts]] = NEVER
    if (last == NEVER).all():
        raise FuserecError(
            "No user has a second basket, so none has a last one to hold out. "
            "If rows of one time happened in their order, pass --ordered."
        )
    held_out = steps >= last.repeat(events.rows.sizes)
    if events.times is None:
        return Cut(held_out)
    return Cut(held_out, np.minimum.reduceat(np.where(held_out, events.times, NEVER), firsts))


def _at_random(events: Events, share: float, rng: np.random.Generator) -> Mask:
    """Whole baskets. Where no user has two, as in a log with no order, whole pairs."""
    if events.has_order:
        baskets = np.searchsorted(_step_starts(events), events.rows.indptr)
        if np.diff(baskets).max(initial=0) > 1:
            return _share_of_each(baskets, share, rng)[events.steps]
    pairs: Rows = events.pairs
    marked = _share_of_each(pairs.indptr, share, rng)
    return marked if pairs is events.rows else marked[pairs.locate(events.rows.owners(), events.items)]


def _step_starts(events: Events) -> Ints:
    return np.flatnonzero(np.diff(events.steps, prepend=-1))


def _share_of_each(indptr: Ints, share: float, rng: np.random.Generator) -> Mask:
    """Mark this share of each row's entries, and always leave it one."""
    sizes = np.diff(indptr)
    # Rounding at random keeps the overall share right when most rows are short.
    wanted = np.minimum((sizes * share + rng.random(len(sizes))).astype(np.int64), sizes - 1)
    marked = np.zeros(indptr[-1], bool)
    # Draw for all rows at once, and again for the draws that fell on an entry already taken.
    while wanted.any():
        rows = np.repeat(np.arange(len(sizes)), wanted)
        drawn = indptr[rows] + rng.integers(sizes[rows])
        drawn, first = np.unique(drawn, return_index=True)
        wanted -= np.bincount(rows[first[~marked[drawn]]], minlength=len(sizes))
        marked[drawn] = True
    return marked
