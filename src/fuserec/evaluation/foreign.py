"""Another system's lists, matched to a holdout. An entry that cannot be a hit keeps its place, as a miss."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fuserec import progress
from fuserec.arrays import Ints, Rows
from fuserec.data import Ids, Interactions
from fuserec.data.matching import changed_zeros
from fuserec.errors import FuserecError
from fuserec.evaluation.holdout import Holdout, item_numbers
from fuserec.io.escaping import printable
from fuserec.io.lists.reading import Exported, read_lists

FLAWS = {
    "users_without_list": "scored users have no list, and score 0",
    "short_lists": "lists are shorter than the largest k",
    "repeated_entries": "entries repeat an item of their list, and count as misses",
    "seen_entries": "entries are items that the user has had, and count as misses without --include-seen",
    "unknown_entries": "entries are items of neither log, and count as misses",
    "unscored_lists": "lists are for users who are not scored",
}


@dataclass(frozen=True)
class ForeignLists:
    """A list for each user of a holdout, in its numbers."""

    name: str
    entries: Rows
    """The items, best first. -1 stands for one that cannot be a hit."""
    places: Ints
    flaws: dict[str, int]
    """The counts that `FLAWS` describes."""

    @classmethod
    def read(
        cls,
        source: Any,
        train: Interactions,
        test: Interactions,
        holdout: Holdout,
        depth: int,
        **options: Any,
    ) -> ForeignLists:
        """Read and match lists, and say on standard error how they were read.

        Args:
            source: Anything that `read` takes.
            train: The training log. With no events, it only names the users.
            test: The held-out log.
            holdout: That of the two.
            depth: How many places of each list count.
            **options: The fields of `ListOptions`.
        """
        known = train.items.union(test.items)
        exported = read_lists(source, train.reading or test.reading, known, **options)
        progress.say(printable(exported.note))
        scored = train.users.subset(holdout.histories.users)
        owners = scored.find(exported.user_ids)
        _check_ids(exported, train.users.union(test.users), scored, known, whole=bool(len(train)))
        counted = np.flatnonzero((owners[exported.users] >= 0) & (exported.places < depth))
        counted = counted[np.argsort(owners[exported.users[counted]], kind="stable")]
        rows, listed = owners[exported.users[counted]], exported.items[counted]
        items = item_numbers(train.items, test.items, exported.item_ids)[listed]
        repeated = np.ones(len(rows), bool)
        repeated[np.unique(rows.astype(np.int64) << 32 | listed, return_index=True)[1]] = False
        sizes = np.bincount(rows, minlength=len(holdout))
        flaws = {
            "users_without_list": sizes == 0,
            "short_lists": (sizes > 0) & (sizes < depth),
            "repeated_entries": repeated,
            "seen_entries": holdout.histories.seen.contains(rows, items) & (holdout.scope == "new"),
            "unknown_entries": (items < 0) & bool(len(train)),
            "unscored_lists": owners < 0,
        }
        counts = {name: int(np.count_nonzero(marks)) for name, marks in flaws.items()}
        entries = Rows.from_sizes(sizes, np.where(repeated, -1, items))
        return cls(exported.name, entries, exported.places[counted], counts)

    @property
    def longest(self) -> int:
        return int(self.places.max(initial=0)) + 1

    def lists(self, rows: Ints, depth: int) -> Ints:
        """The lists of these `rows`, padded with -1. The `depth` is that with which they were read."""
        positions, indptr = self.entries.positions(rows)
        lists = np.full((len(rows), min(depth, self.longest)), -1, np.int32)
        owners = np.arange(len(rows)).repeat(np.diff(indptr))
        lists[owners, self.places[positions]] = self.entries.indices[positions]
        return lists


def _check_ids(exported: Exported, users: Ids, scored: Ids, items: Ids, whole: bool) -> None:
    """Refuse ids that are not the logs' own, which would score as bad lists.

    Args:
        whole: Whether the logs have nearly every user and item, as they do with a training log.
    """
    listed_users, listed_items = exported.user_ids, exported.item_ids
    for role, ours, theirs in (("user", users, listed_users), ("item", items, listed_items)):
        if change := changed_zeros(ours, theirs, "the log"):
            raise FuserecError(f"The {role} ids in {exported.name} {change}. Export them as in the log.")
    advice = "Give the log's own ids, and check the columns, which --lists-user and --lists-item choose."
    if not (scored.find(listed_users) >= 0).any():
        ours, theirs = (ids.text[0].as_py() for ids in (scored, listed_users))
        raise FuserecError(
            f"{exported.name} has no list for any user who is scored: it has users such as {theirs!r}, "
            f"and the test has {ours!r}. {advice}"
        )
    strange = items.find(listed_items)[exported.items] < 0
    if strange.all() or (whole and strange.mean() > 0.9):
        theirs = listed_items.text[exported.items[strange][0]].as_py()
        raise FuserecError(
            f"{strange.mean():.0%} of the items in {exported.name} are in no log: it has items such as "
            f"{theirs!r}, and the log has {items.text[0].as_py()!r}. {advice}"
        )
