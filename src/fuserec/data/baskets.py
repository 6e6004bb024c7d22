"""What was taken together: a log's baskets or visits, and a cart as the last basket of a history."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data.arrow import to_arrow
from fuserec.data.events import NO_BASKET, Events, Kinds
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions

VISIT_GAP = 30 * 60 * 10**9  # a longer pause, in nanoseconds, ends a visit
STRAY_SHARE, MOST_STRAYS = 0.01, 1000  # so few events together may be chance, and teach nothing
_CART = np.iinfo(np.int32).max  # a code that no basket of a log has

Unit = Literal["baskets", "visits"]


class Baskets(NamedTuple):
    """The baskets of a log that hold several items. Only events of the target kinds count."""

    log: Interactions
    """Its users are the baskets, each at the time of its last event. It keeps all the items."""
    users: Ints
    """Whose each basket is."""
    unit: Unit

    @classmethod
    def of(cls, data: Interactions) -> Baskets | None:
        """Those that the log names, or else its visits. None if it has neither."""
        events, found = data.events.targets, None
        if events.baskets is not None:
            found = cls._grouped(data.items, events, events.steps, "baskets")
        if found is None and events.times is not None:
            found = cls._grouped(data.items, events, _visits(events, events.times), "visits")
        return found

    @classmethod
    def _grouped(cls, items: Ids, events: Events, groups: Ints, unit: Unit) -> Baskets | None:
        lasts = np.flatnonzero(np.diff(groups, append=-1))
        rows = Rows.from_pairs(groups, events.items, len(lasts))
        kept = np.flatnonzero(rows.sizes > 1)
        rows, lasts = rows.take(kept), lasts[kept]
        if len(rows.indices) <= min(STRAY_SHARE * len(events), MOST_STRAYS):
            return None
        times = None if events.times is None else events.times[lasts].repeat(rows.sizes)
        return cls(_log(items, Events(rows, times)), events.rows.owners()[lasts], unit)

    @property
    def times(self) -> Ints | None:
        """That of each basket."""
        events = self.log.events
        return None if events.times is None else events.times[events.rows.indptr[:-1]]

    def select(self, keep: Mask) -> Baskets:
        events = self.log.events.take(np.flatnonzero(keep))
        return Baskets(_log(self.log.items, events), self.users[keep], self.unit)


def _visits(events: Events, times: Ints) -> Ints:
    """A rising number for each event's visit."""
    starts = np.diff(times, prepend=times[:1]) > VISIT_GAP
    starts[events.rows.indptr[:-1][events.rows.sizes > 0]] = True
    visits: Ints = np.cumsum(starts) - 1
    return visits


def _log(items: Ids, events: Events) -> Interactions:
    return Interactions(Ids(to_arrow(np.arange(events.rows.height)).cast(pa.string())), items, events)


def with_carts(events: Events, carts: Rows, time: int) -> Events:
    """Each row with one more basket of target events, at a time after all others. No sorting is needed."""
    rows = Rows(events.rows.indptr + carts.indptr, np.empty(len(events) + len(carts.indices), np.int32))
    is_past = np.ones(len(rows.indices), bool)
    is_past[events.rows.indptr[1:].repeat(carts.sizes) + np.arange(len(carts.indices))] = False

    def joined(past: Ints | int, fresh: int, dtype: type) -> Ints:
        values: Ints = np.full(len(is_past), fresh, dtype)
        values[is_past] = past
        return values

    rows.indices[is_past], rows.indices[~is_past] = events.items, carts.indices
    times = None if events.times is None else joined(events.times, time, np.int64)
    baskets = joined(NO_BASKET if events.baskets is None else events.baskets, _CART, np.int32)
    kinds = events.kinds
    if kinds is not None:
        names = tuple(dict.fromkeys(kinds.names + kinds.targets))
        kinds = Kinds(joined(kinds.codes, names.index(kinds.targets[0]), np.int16), names, kinds.targets)
    return replace(events, rows=rows, times=times, baskets=baskets, kinds=kinds)
