"""Who interacted with what, under the user's own ids."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import joining, returning, splitting
from fuserec.data.arrow import take, text_array, to_numpy
from fuserec.data.catalogue import Catalogue
from fuserec.data.events import NO_BASKET, Events
from fuserec.data.ids import Id, Ids
from fuserec.data.moments import Moment
from fuserec.data.splitting import SplitBy

Reading = Mapping[str, Any]
"""How a log was read, as JSON, so that a later file can be read in the same way."""
ASIDES = ("rejected", "returns", "cancelled")
"""The fields of a log that are logs themselves, each with ids of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """A log of events. Its length is its number of pairs.

    Every user has an event. So has every item, but for those that only the catalogue lists: the new items.
    """

    users: Ids
    items: Ids
    events: Events
    titles: pa.Array | None = None
    """Each item's title, or null where it has none."""
    baskets: Ids | None = None
    """The names behind `events.baskets`."""
    rejected: Interactions | None = None
    """What users said no to, or rated too low. It has ids of its own, since some have no other event."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows of the source were left out, by reason."""
    notes: tuple[str, ...] = ()
    """What was detected in the source."""
    reading: Reading = field(default_factory=dict)
    catalogue: Catalogue | None = None
    """What is known about some of the items. `attributes` has it in the order of `items`."""
    returns: Interactions | None = None
    """The rows that give something back, with quantities below 0."""
    cancelled: Interactions | None = None
    """The purchases that `returns` undo. A split by time restores those that had not come back by then."""

    def __len__(self) -> int:
        return len(self.pairs.indices)

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {len(self):,} pairs)"

    @property
    def pairs(self) -> Rows:
        """Each user's distinct items, which is all that the graph models read."""
        return self.events.pairs

    @property
    def times(self) -> Ints | None:
        """The time of each event, in nanoseconds since 1970."""
        return self.events.times

    @property
    def time_unit(self) -> str | None:
        """It is "number" where the times are no dates, and give only an order."""
        return self.reading.get("time_unit")

    @cached_property
    def span(self) -> int:
        """The nanoseconds from the first event to the last, or 0 with no times."""
        return 0 if self.times is None or not len(self.times) else self.end - int(self.times.min())

    @cached_property
    def end(self) -> int:
        """The time of the last event, or 0 with no times."""
        return 0 if self.times is None or not len(self.times) else int(self.times.max())

    @property
    def last_time(self) -> int:
        """The time of the last event or rejection. Whatever comes later with no time follows it."""
        return self.end if self.rejected is None else max(self.end, self.rejected.end)

    @cached_property
    def item_degrees(self) -> Ints:
        """Each item's number of users."""
        return np.bincount(self.pairs.indices, minlength=len(self.items))

    @cached_property
    def attributes(self) -> Catalogue | None:
        """The catalogue with a row for each of `items`."""
        return None if self.catalogue is None else self.catalogue.for_items(self.items)

    @property
    def is_new(self) -> Mask:
        """Whether each item has no event."""
        return self.item_degrees < 1

    @cached_property
    def warm(self) -> Interactions:
        """The log without its catalogue and new items, which is all that collaborative filtering reads."""
        if self.catalogue is None:
            return self
        log = replace(self, catalogue=None)
        return log.select(np.ones(len(self.events), bool)) if self.is_new.any() else log

    def with_catalogue(self, catalogue: Catalogue) -> Interactions:
        """The same events, among the items of both the log and this catalogue, which replaces any other.

        Args:
            catalogue: Its items need have no events.
        """
        log = self.warm
        items = log.items.union(catalogue.ids)
        numbers = items.find(log.items)  # which rise, so each row stays in its order
        rows = Rows.from_sizes(log.events.rows.sizes, numbers[log.events.items])
        events, titles = replace(log.events, rows=rows), _latest_titles(items, log)
        return replace(log, items=items, events=events, titles=titles, catalogue=catalogue)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the pairs under their ids, whatever file, order or format they came in."""
        digest = hashlib.sha256()
        for ids in (self.users, self.items):
            digest.update(repr(ids.text.to_pylist()).encode())
        for array in self.pairs:
            digest.update(array.data)
        return digest.hexdigest()[:16]

    @cached_property
    def exclusions(self) -> Interactions | None:
        """The rejections that still hold. Only a later event of the same pair undoes one."""
        rejected = self.rejected
        if rejected is None or rejected.times is None or self.times is None:
            return rejected
        return rejected._less_liked_in(self)

    @cached_property
    def excluded_items(self) -> Rows | None:
        """For each user, the items of `exclusions`."""
        return self.exclusions_of(self.users)

    def exclusions_of(self, users: Ids | Iterable[Id], fresh: Events | None = None) -> Rows | None:
        """The items that each of some users rejected, or None if nobody rejected any.

        Args:
            users: Their ids. They need have no event in this log.
            fresh: A row of later events for each of them, whose likes undo rejections.
        """
        if not self.exclusions:
            return None
        rows = self.exclusions.users.find(users)
        if fresh is None:
            return self._exclusion_events.pairs.take(rows)
        theirs = self._exclusion_events.take(rows)
        return theirs.select(~joining.undone(theirs, fresh)).pairs

    @cached_property
    def _exclusion_events(self) -> Events:
        assert self.exclusions is not None
        return self.exclusions.events_in(self.exclusions.users, self.items)

    def _less_liked_in(self, log: Interactions) -> Interactions:
        """These rejections, less those that a like in the log undoes."""
        return self.select(~joining.undone(self.events, log.events_in(self.users, self.items)))

    def to_scipy(self) -> Any:
        """The binary users-by-items matrix, as a `scipy.sparse.csr_array`."""
        return self.pairs.to_scipy(len(self.items))

    def events_in(self, users: Ids, items: Ids, baskets: Ids | None = None) -> Events:
        """The events in another numbering, less those whose user or item it lacks.

        Args:
            users: The ids that number the rows.
            items: The ids that number the items.
            baskets: The ids that number the baskets. They must include this log's.
        """
        events = self.events.renumbered(len(users), users.find(self.users), items.find(self.items))
        if baskets is None or self.baskets is None or events.baskets is None:
            return events
        codes = np.append(baskets.find(self.baskets), np.int32(NO_BASKET))
        return replace(events, baskets=codes[events.baskets])

    def select(self, keep: Mask) -> Interactions:
        """Some of the events, less the users, items, baskets and kinds that have none left.

        The catalogue's items all stay.

        Args:
            keep: A flag for each event, in the order of `events`.
        """
        events = self.events.select(keep)
        users = np.flatnonzero(events.rows.sizes)
        listed = None if self.catalogue is None else self.items.find(self.catalogue.ids)
        items, numbers = _compacted(events.items, len(self.items), listed)
        events = replace(events, rows=Rows.from_sizes(events.rows.sizes[users], numbers))
        baskets = self.baskets
        if baskets is not None and events.baskets is not None:
            used, codes = _compacted(events.baskets, len(baskets))
            baskets, events = baskets.subset(used), replace(events, baskets=codes)
        kinds = events.kinds
        if kinds is not None:
            used, codes = _compacted(kinds.codes, len(kinds.names))
            names = tuple(kinds.names[code] for code in used)
            events = replace(events, kinds=kinds._replace(codes=codes.astype(kinds.codes.dtype), names=names))
        return replace(
            self,
            users=self.users.subset(users),
            items=self.items.subset(items),
            events=events,
            titles=None if self.titles is None else take(self.titles, items),
            baskets=baskets,
        )

    def merge(self, later: Interactions) -> Interactions:
        """The events of both logs, with this one's times, order and reading options.

        Args:
            later: Its titles and attributes win. Events that this log already has are not counted again.
        """
        merged = self._gross()._joined(later._gross(), joining.merge)
        returns = _in_time(later.returns, self, merged.events)
        if self.returns and returns:
            returns = self.returns._joined(returns, joining.merge)
        merged = replace(merged, rejected=_merged_rejections(self, later, merged.events))
        return merged.with_returns(returns or self.returns)

    def _joined(self, later: Interactions, join: Callable[[Events, Events, int], Events]) -> Interactions:
        users, items = self.users.union(later.users), self.items.union(later.items)
        baskets = _all_baskets(self, later)
        old, new = (log.events_in(users, items, baskets) for log in (self, later))
        events = join(old, new, self.last_time)
        baskets = None if events.baskets is None else baskets
        titles = _latest_titles(items, self, later)
        joined = Interactions(users, items, events, titles, baskets, self.rejected, reading=self.reading)
        return _with_both_catalogues(joined, self, later)

    def _gross(self) -> Interactions:
        """The log as it would be if nothing had been returned."""
        return self._joined(self.cancelled, joining.append) if self.cancelled else self

    def with_returns(self, returns: Interactions | None) -> Interactions:
        """The log less the purchases that some returns undo, which it keeps aside with them.

        Args:
            returns: Events with quantities below 0. They replace any that the log has.
        """
        events = self.events
        if not returns or not events.has_order or not returns.events.has_order:
            return self
        baskets = _all_baskets(self, returns)
        back = returns.events_in(self.users, self.items, baskets)
        is_purchase = True if events.kinds is None else events.kinds.mask(self.reading.get("purchases", ()))
        times = orders = None
        if events.times is not None and back.times is not None:
            times = np.concatenate([events.times, back.times])
        if baskets and self.baskets and events.baskets is not None and back.baskets is not None:
            orders = np.concatenate(
                [np.append(baskets.find(self.baskets), NO_BASKET)[events.baskets], back.baskets]
            )
        gone = returning.cancelled(
            np.concatenate([events.rows.owners(), back.rows.owners()]),
            np.concatenate([events.items, back.items]),
            np.concatenate([events.amounts * is_purchase, back.amounts]),
            times,
            orders,
        )[: len(events)]
        cancelled = Interactions(self.users, self.items, events, baskets=self.baskets).select(gone)
        return replace(self.select(~gone), returns=returns, cancelled=cancelled or None)

    def split(
        self, test: float = 0.2, by: SplitBy = "random", seed: int = 0, *, at: Moment | None = None
    ) -> tuple[Interactions, Interactions]:
        """Divide the events into a training part and a test part. No basket is cut.

        Args:
            test: The share to hold out. Not used with `by="last"` or `at`.
            by: "random" holds out that share of each user's baskets, or of their items in a log with no
                order, and always leaves them one. "time" holds out the latest events of the whole log, and
                "last" each user's last basket.
            seed: Fixes the random choice.
            at: Hold out everything from this date on, such as "2024-01-31". With no zone it is in UTC.
        """
        held_out, times = splitting.cut(self.events, test, by, seed, at, self.time_unit)
        train, later = self.select(~held_out), replace(self, catalogue=None).select(held_out)
        before: dict[str, Any] = {}
        after: dict[str, Any] = dict.fromkeys(ASIDES)
        for name in ASIDES:
            aside = getattr(self, name)
            if times is not None and aside is not None and aside.times is not None:
                # A user with no event has no cut of their own, and takes the earliest.
                cuts = np.append(times, times.min())[self.users.find(aside.users)]
                is_later = aside.times >= cuts.repeat(aside.events.rows.sizes)
                before[name], after[name] = aside.select(~is_later) or None, aside.select(is_later) or None
        train = replace(train, **before)
        if after["returns"]:  # which nobody knew of at the cut
            train = train._gross().with_returns(train.returns)
        return train, replace(later, **after)


def _all_baskets(first: Interactions, second: Interactions) -> Ids | None:
    if first.baskets and second.baskets:
        return first.baskets.union(second.baskets)
    return first.baskets or second.baskets


def _in_time(aside: Interactions | None, first: Interactions, events: Events) -> Interactions | None:
    """Later rejections or returns. If they have no times and the merged events have, they come last."""
    if not aside or aside.times is not None or events.times is None:
        return aside
    now = events.times.max(initial=first.last_time)
    return replace(aside, events=replace(aside.events, times=np.full(len(aside.events), now)))


def _merged_rejections(first: Interactions, later: Interactions, events: Events) -> Interactions | None:
    """Where times cannot say whether a like or a rejection came last, the later log wins."""
    old, new = first.rejected, _in_time(later.rejected, first, events)
    if old and any(log.times is None for log in (first, old, later)):
        old = old._less_liked_in(later)
    return old.merge(new) if old and new else old or new or None


def _with_both_catalogues(merged: Interactions, first: Interactions, later: Interactions) -> Interactions:
    if later.catalogue is None:
        return replace(merged, catalogue=first.catalogue)
    if first.catalogue is not None:
        return replace(merged, catalogue=first.catalogue.merge(later.catalogue))
    reading = {**first.reading, "catalogue": later.reading.get("catalogue", {})}
    return replace(merged, catalogue=later.catalogue, reading=reading)


def _compacted(numbers: Ints, count: int, kept: Ints | None = None) -> tuple[Ints, Ints]:
    """The numbers that occur or are to be kept, and the place of each entry among them. -1 stays -1."""
    used = np.zeros(count + 1, bool)
    used[numbers] = True
    if kept is not None:
        used[kept] = True
    places = np.cumsum(used, dtype=np.int32) - 1
    places[-1] = -1
    return np.flatnonzero(used[:-1]), places[numbers]


def _latest_titles(items: Ids, *logs: Interactions) -> pa.Array | None:
    titles, positions = text_array([]), np.full(len(items), -1)
    for log in logs:
        if log.titles is not None:
            named = np.flatnonzero(to_numpy(log.titles.is_valid()))
            positions[items.find(log.items)[named]] = len(titles) + named
            titles = pa.concat_arrays([titles, log.titles.cast(pa.string())])
    return take(titles, positions) if len(titles) else None
