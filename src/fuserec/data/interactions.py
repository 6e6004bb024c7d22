"""Who interacted with what."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data.arrow import take, text_array, to_numpy
from fuserec.data.ids import Ids
from fuserec.data.merging import merge_repeats
from fuserec.data.splitting import SplitBy, held_out


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Distinct (user, item) pairs. Every user and every item has at least one."""

    users: Ids
    items: Ids
    pairs: Rows
    """Each user's items."""
    times: Ints | None = None
    """When each pair first occurred, in nanoseconds since 1970 and in the order of `pairs.indices`."""
    titles: pa.Array | None = None
    """Each item's title, or null where it has none."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows of the source were left out, by reason."""
    notes: tuple[str, ...] = ()
    """How the source was read."""

    @classmethod
    def from_events(
        cls, users: Ids, items: Ids, rows: Ints, columns: Ints, times: Ints | None
    ) -> Interactions:
        """Merge the repeats among (user number, item number) events, keeping each pair's earliest time."""
        if times is None:
            return cls(users, items, Rows.from_pairs(rows, columns, len(users)))
        return cls(users, items, *merge_repeats(rows, columns, times, len(users), len(items)))

    def __len__(self) -> int:
        return len(self.pairs.indices)

    def __repr__(self) -> str:
        return f"Interactions({len(self.users):,} users, {len(self.items):,} items, {len(self):,} pairs)"

    @cached_property
    def item_degrees(self) -> Ints:
        return np.bincount(self.pairs.indices, minlength=len(self.items))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the pairs under their ids, whatever file, order or format they came in."""
        digest = hashlib.sha256()
        for ids in (self.users, self.items):
            digest.update(repr(ids.text.to_pylist()).encode())
        for array in self.pairs:
            digest.update(array.data)
        return digest.hexdigest()[:16]

    def to_scipy(self) -> Any:
        """The binary users-by-items matrix."""
        return self.pairs.to_scipy(len(self.items))

    def select(self, keep: Mask) -> Interactions:
        """The marked pairs, less the users and items that have none left."""
        sizes = np.add.reduceat(keep, self.pairs.indptr[:-1], dtype=np.int64)
        columns = self.pairs.indices[keep]
        used = np.zeros(len(self.items), bool)
        used[columns] = True
        users, items = np.flatnonzero(sizes), np.flatnonzero(used)
        return replace(
            self,
            users=self.users.subset(users),
            items=self.items.subset(items),
            pairs=Rows.from_sizes(sizes[users], (np.cumsum(used, dtype=np.int32) - 1)[columns]),
            times=None if self.times is None else self.times[keep],
            titles=None if self.titles is None else take(self.titles, items),
        )

    def merge(self, other: Interactions) -> Interactions:
        """The pairs of both logs. Times are kept if both have them, and the other's titles win."""
        users, our_users, their_users = self.users.union(other.users)
        items, our_items, their_items = self.items.union(other.items)
        merged = Interactions.from_events(
            users,
            items,
            np.concatenate([our_users[self.pairs.owners()], their_users[other.pairs.owners()]]),
            np.concatenate([our_items[self.pairs.indices], their_items[other.pairs.indices]]),
            None if self.times is None or other.times is None else np.concatenate([self.times, other.times]),
        )
        titles, positions = text_array([]), np.full(len(items), -1)
        for log, numbers in ((self, our_items), (other, their_items)):
            if log.titles is not None:
                named = np.flatnonzero(to_numpy(log.titles.is_valid()))
                positions[numbers[named]] = len(titles) + named
                titles = pa.concat_arrays([titles, log.titles.cast(pa.string())])
        return replace(merged, titles=take(titles, positions) if len(titles) else None)

    def split(
        self, test: float = 0.2, by: SplitBy = "random", seed: int = 0
    ) -> tuple[Interactions, Interactions]:
        """Divide the pairs into a training part and a test part.

        Args:
            test: The share of the pairs to hold out. Not used with `by="last"`.
            by: "random" holds out that share of each user's pairs, always leaving them one. "time" holds
                out the latest pairs of the whole log, and "last" each user's latest pair.
            seed: Fixes the random choice.
        """
        is_test = held_out(self.pairs, self.times, test, by, seed)
        return self.select(~is_test), self.select(is_test)
