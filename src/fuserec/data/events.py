"""Each user's events in order, as numbers. Logs, saved histories and queries are all made of these."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows

NO_BASKET = -1


class Kinds(NamedTuple):
    """The kind of each event, such as a view or a purchase."""

    codes: Ints
    """Each event's place in `names`."""
    names: tuple[str, ...]
    targets: tuple[str, ...]
    """The kinds that lists predict. The others are only evidence."""

    def take(self, positions: Ints | Mask) -> Kinds:
        return self._replace(codes=self.codes[positions])

    def mask(self, names: tuple[str, ...]) -> Mask:
        """Whether each event is of one of these kinds."""
        return np.array([name in names for name in self.names], bool)[self.codes]


@dataclass(frozen=True, eq=False)
class Events:
    """A row of events for each user, the earliest first, with each basket's events together.

    A log with no order and no kinds has nothing to tell repeats apart, so it holds only its distinct pairs.
    """

    rows: Rows
    """The item of each event."""
    times: Ints | None = None
    """Nanoseconds since 1970."""
    baskets: Ints | None = None
    """A code that names the basket among its user's, or NO_BASKET."""
    kinds: Kinds | None = None
    ordered: bool = False
    """Whether events outside baskets follow one another even where no time says so."""
    quantities: Floats | None = None
    """How many were bought, to tell a whole return from a part. Only a log with an order keeps them."""

    @classmethod
    def from_columns(
        cls,
        height: int,
        users: Ints,
        items: Ints,
        times: Ints | None = None,
        baskets: Ints | None = None,
        kinds: Kinds | None = None,
        ordered: bool = False,
        quantities: Floats | None = None,
    ) -> Events:
        """Sort rows into histories. Rows of one time keep their order, and exact duplicates become one."""
        if times is None and baskets is None and not ordered:
            quantities = None
            if kinds is None:
                return cls(Rows.from_pairs(users, items, height))
        order = _history_order(users, times, baskets)
        rows = Rows.from_sizes(np.bincount(users, minlength=height), items)
        events = cls(rows, times, baskets, kinds, ordered, quantities)._at(order, rows.indptr)
        duplicates, originals = events._duplicates()
        if not len(duplicates):
            return events
        if events.quantities is not None:
            np.add.at(events.quantities, originals, events.quantities[duplicates])
        keep = np.ones(len(events), bool)
        keep[duplicates] = False
        return events.select(keep)

    def __len__(self) -> int:
        return len(self.rows.indices)

    @property
    def items(self) -> Ints:
        return self.rows.indices

    @property
    def has_order(self) -> bool:
        return self.ordered or self.times is not None or self.baskets is not None

    @cached_property
    def pairs(self) -> Rows:
        """Each user's distinct items, of any kind of event."""
        if not self.has_order and self.kinds is None:
            return self.rows
        return Rows.from_pairs(self.rows.owners(), self.items, self.rows.height)

    @property
    def targets(self) -> Events:
        """The events that lists predict."""
        # To cache `self` would make a cycle, and a server would keep the log of each model that it replaced.
        return self if self.kinds is None else self._targets

    @cached_property
    def _targets(self) -> Events:
        return self.select(self.is_target)

    @property
    def amounts(self) -> Floats:
        """The quantities, which are 1 where the log gives none."""
        return np.ones(len(self), np.float32) if self.quantities is None else self.quantities

    @property
    def is_target(self) -> Mask:
        return np.ones(len(self), bool) if self.kinds is None else self.kinds.mask(self.kinds.targets)

    @cached_property
    def steps(self) -> Ints:
        """A number for each event's basket, which rises by one with each basket and each user.

        Where no basket is named, a user's events of one time are one basket.
        """
        starts = np.full(len(self), self.ordered)
        if self.times is not None:
            starts |= _changes(self.times)
        if self.baskets is not None:
            starts &= self.baskets == NO_BASKET
            starts |= _changes(self.baskets)
        steps: Ints = np.cumsum(starts | self._user_starts()) - 1
        return steps

    @property
    def step_count(self) -> int:
        return int(self.steps[-1]) + 1 if len(self) else 0

    @property
    def repeat_count(self) -> int:
        """How many events are not the first of their pair."""
        return len(self) - len(self.pairs.indices)

    @cached_property
    def latest_times(self) -> Ints:
        """For each of the pairs, the time of its last event."""
        assert self.times is not None
        latest: Ints = np.full(len(self.pairs.indices), np.iinfo(np.int64).min)
        np.maximum.at(latest, self.pairs.locate(self.rows.owners(), self.items), self.times)
        return latest

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a model may read, in this numbering."""
        digest = hashlib.sha256(repr(self.kinds and self.kinds[1:]).encode())
        for array in (*self.rows, self.steps, self.times, self.kinds and self.kinds.codes):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    def take(self, users: Ints) -> Events:
        """The histories of these users, in this order. User -1 has none."""
        if self.times is None and self.baskets is None and self.kinds is None:
            return Events(self.rows.take(users), ordered=self.ordered)
        return self._at(*self.rows.positions(users))

    def select(self, keep: Mask) -> Events:
        """The marked events. Every user keeps a row."""
        positions = np.flatnonzero(keep)
        return self._at(positions, np.searchsorted(positions, self.rows.indptr))

    def renumbered(self, height: int, users: Ints, items: Ints) -> Events:
        """With user u as `users[u]` and item i as `items[i]`. The events of a -1 are left out."""
        owners, numbers = users[self.rows.owners()], items[self.items]
        kept = np.flatnonzero((owners >= 0) & (numbers >= 0))
        if not self.has_order and self.kinds is None:
            return Events(Rows.from_pairs(owners[kept], numbers[kept], height))
        rows = Rows.from_sizes(np.bincount(owners[kept], minlength=height), numbers)
        return replace(self, rows=rows)._at(kept[_stable_order(owners[kept])], rows.indptr)

    def _at(self, positions: Ints, indptr: Ints) -> Events:
        return Events(
            Rows(indptr.astype(np.int64, copy=False), self.rows.indices[positions]),
            None if self.times is None else self.times[positions],
            None if self.baskets is None else self.baskets[positions],
            None if self.kinds is None else self.kinds.take(positions),
            self.ordered,
            None if self.quantities is None else self.quantities[positions],
        )

    def _user_starts(self) -> Mask:
        starts = np.zeros(len(self) + 1, bool)
        starts[self.rows.indptr] = True
        return starts[:-1]

    def _duplicates(self) -> tuple[Ints, Ints]:
        """The events that equal an earlier one in user, time, basket, item and kind, and the first ones."""
        starts = self._user_starts()
        if self.times is not None:
            starts |= _changes(self.times)
        elif self.ordered:  # only a basket can show that two such rows are one event
            starts |= True if self.baskets is None else self.baskets == NO_BASKET
        if self.baskets is not None:
            starts |= _changes(self.baskets)
        tied = np.flatnonzero(~starts | np.r_[~starts[1:], False][: len(self)])
        keys = np.cumsum(starts[tied]) * (int(self.items.max(initial=0)) + 1) + self.items[tied]
        if self.kinds is not None:
            keys = keys * len(self.kinds.names) + self.kinds.codes[tied]
        order = np.argsort(keys, kind="stable")
        is_first = _changes(keys[order])
        tied = tied[order]
        return tied[~is_first], tied[is_first][np.cumsum(is_first)[~is_first] - 1]


def _changes(values: Ints) -> Mask:
    """Whether each value differs from the one before it."""
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _history_order(users: Ints, times: Ints | None, baskets: Ints | None) -> Ints:
    """By user, then time, then row. A basket stands at its latest time, or with no times at its first row."""
    order: Ints = np.arange(len(users)) if times is None else _time_order(times)
    if baskets is not None:
        order = order[_stable_order(_basket_places(users[order], baskets[order], last=times is not None))]
    return order[_stable_order(users[order])]


def _time_order(times: Ints) -> Ints:
    """A stable `argsort`, by the fraction and then by the second, so that `_stable_order` can do it."""
    seconds = times // 10**9
    if not len(times) or np.ptp(seconds) >= 2**31 or (times[1:] >= times[:-1]).all():
        return np.argsort(times, kind="stable")
    fractions = (times - seconds * 10**9).astype(np.int32)
    seconds = (seconds - seconds.min()).astype(np.int32)
    if not fractions.any():
        return _stable_order(seconds)
    order = _stable_order(fractions)
    return order[_stable_order(seconds[order])]


def _basket_places(users: Ints, baskets: Ints, last: bool) -> Ints:
    """For each row, the first or last row of its basket."""
    rows = np.arange(len(users))
    by_user = _stable_order(users)
    by_basket = by_user[_stable_order(baskets[by_user] - NO_BASKET)]
    starts = _changes(users[by_basket]) | _changes(baskets[by_basket]) | (baskets[by_basket] == NO_BASKET)
    ends = np.r_[starts[1:], True][: len(rows)]
    rows[by_basket] = by_basket[ends if last else starts][np.cumsum(starts) - 1]
    return rows


def _stable_order(keys: Ints) -> Ints:
    """A stable `argsort` of keys below 2^31. NumPy sorts five times as fast as it finds an order."""
    packed = keys.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed
