"""Whom to rank for, in the model's own numbers, and which items each of them may get."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Events, Interactions
from fuserec.data.baskets import with_carts

Scope = Literal["new", "any", "seen"]
"""Which items compete in a list: those that the user has not had, all, or those that they have had."""
CartList = Literal["cart", "user cart"]
"""The lists that complete a cart: by itself, and with its user's history."""
ListName = Literal[Scope, CartList]


class Histories(NamedTuple):
    """Some rows of a log of events. The log itself is not copied."""

    events: Events
    rows: Ints
    """Each history's row of `events`, or -1 for an empty one."""
    users: Ints
    """Each history's user in the model, or -1 for someone who was not in training."""
    now: int = 0
    """The time from which the age of an event is counted."""
    rejected: Rows | None = None
    """For each history, the items that its user said no to, or that a filter keeps from them."""

    @classmethod
    def of(cls, data: Interactions, users: Ints | None = None) -> Histories:
        """These users of a log, or all, with all their events."""
        users = np.arange(len(data.users)) if users is None else users
        rejected = None if data.excluded_items is None else data.excluded_items.take(users)
        return cls(data.events, users, users, data.end, rejected)

    def take(self, places: Ints) -> Histories:
        rejected = self.rejected and self.rejected.take(places)
        return Histories(self.events, self.rows[places], self.users[places], self.now, rejected)

    def barring(self, items: Rows) -> Histories:
        """With a row of further items that each user is not to get."""
        return self._replace(rejected=items if self.rejected is None else self.rejected.union(items))

    def with_carts(self, carts: Rows, time: int) -> Histories:
        """With one more basket for each, at a time after every event. Its items are not to be listed."""
        events = with_carts(self.events.take(self.rows), carts, time)
        return self._replace(events=events, rows=np.arange(len(self.rows))).barring(carts)

    @property
    def is_empty(self) -> Mask:
        indptr = self.events.rows.indptr
        empty: Mask = indptr[self.rows] >= indptr[self.rows + 1]  # so is row -1, from the end to the start
        return empty

    @property
    def past(self) -> Rows:
        """The distinct items of each history, from events of any kind."""
        return self.events.pairs.take(self.rows)

    @property
    def seen(self) -> Rows:
        """The items that each user has had. One that was only viewed is not among them."""
        return self.events.targets.pairs.take(self.rows)

    def excluded(self, scope: Scope) -> Rows:
        """The items that are kept out of each list, for a scope that searches the whole catalogue."""
        if scope == "new":
            return self.seen.union(self.rejected) if self.rejected else self.seen
        return self.rejected or Rows.empty(len(self.rows))

    def repeatable(self) -> Rows:
        """The items that each user may be offered again."""
        seen = self.seen
        if self.rejected is None:
            return seen
        return seen.select(np.logical_not(self.rejected.contains(seen.owners(), seen.indices)))
