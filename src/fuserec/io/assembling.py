"""From the cleaned pieces of a log to its events: what can be decided only once every row is known."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import text_array, text_scalar
from fuserec.data.events import NO_BASKET, Events, Kinds
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Interactions, Reading
from fuserec.errors import FuserecError
from fuserec.io import kinds as meanings
from fuserec.io.baskets import why_not_baskets
from fuserec.io.cleaning import Cleaned
from fuserec.io.names import CATEGORY_ROLES, ID_ROLES, Role, plain
from fuserec.io.numbering import Numbering, number_categories
from fuserec.io.options import ReadOptions
from fuserec.io.table import shorten
from fuserec.io.times import join_times
from fuserec.io.values import is_missing


@dataclass
class Account:
    """What is found out about a log while it is read."""

    name: str
    reading: dict[str, Any]
    notes: list[str]
    dropped: Counter[str]


class Assembly:
    """The whole columns of a log, in the order of its files.

    Args:
        pieces: Those that have rows. The list is emptied, to free their memory.
        options: What the user gave.
        like: How an earlier log was read.
        account: Takes what is detected and dropped.
    """

    def __init__(self, pieces: list[Cleaned], options: ReadOptions, like: Reading, account: Account) -> None:
        self.options, self.like, self.account = options, like, account
        self.codes = {role: [piece.ids[role] for piece in pieces] for role in ID_ROLES}
        self.times = [piece.times for piece in pieces if piece.times is not None]
        self.timed = [piece.timed for piece in pieces] if self.times else []
        self.categories = {role: _categories(pieces, role) for role in CATEGORY_ROLES}
        self.rejected: Mask = np.concatenate([piece.rejected for piece in pieces])
        self.kept: Mask = ~self.rejected
        pieces.clear()

    def log(self, numberings: dict[Role, Numbering], pool: Executor) -> Interactions:
        """The events, with the rejections beside them."""
        jobs = {role: pool.submit(numberings[role].finish, self.codes[role]) for role in ID_ROLES}
        user_ids, users = jobs.pop("user").result()
        item_ids, items = jobs.pop("item").result()
        times = self._times()
        kinds = self._kinds()
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow's pool holds
        height = len(user_ids)

        rejected = None
        if self.rejected.any():
            events = Events.from_columns(height, *_marked(self.rejected, users, items, times))
            rejected = _without_unused_ids(Interactions(user_ids, item_ids, events))

        users, items, times = _marked(self.kept, users, items, times)
        basket_ids, baskets = self._baskets(height, users, items, times)
        ordered = self.like.get("ordered") if self.options.ordered is None else self.options.ordered
        if ordered:
            self.account.reading["ordered"] = True
        events = Events.from_columns(height, users, items, times, baskets, kinds, bool(ordered))
        repeat = "repeated event" if events.has_order or kinds else "repeated pair"
        self.account.dropped[repeat] = len(users) - len(events)
        log = Interactions(user_ids, item_ids, events, baskets=basket_ids, rejected=rejected)
        return log if self.kept.all() and basket_ids is None else _without_unused_ids(log)

    def _times(self) -> Ints | None:
        if not self.times:
            return None
        column = f"{self._column('time')} of {self.account.name}"
        times, note, date_order = join_times(self.times, column, self.like.get("date_order"))
        self.times.clear()
        if note:
            self.account.notes.append(note)
        if date_order:
            self.account.reading["date_order"] = date_order
        if len(times) == len(self.kept):
            return times
        # The row above gives the same time in every export that overlaps this one, so no repeat is invented.
        untimed = len(self.kept) - len(times)
        self.account.notes.append(f"Rows with no time ({untimed:,}) take that of the row above.")
        latest_timed: Ints = np.maximum(np.cumsum(np.concatenate(self.timed)) - 1, 0)
        return times[latest_timed]

    def _kinds(self) -> Kinds | None:
        """The kinds of the kept rows, once those that are never likes have been taken out."""
        pieces = self.categories.pop("event")
        if not pieces:
            if self.options.targets and "target" not in self.like:
                raise FuserecError("--target needs kinds of event: name their column with --event.")
            return None
        ids, codes = number_categories(pieces, _kind_names)
        if not self._are_kinds(ids):
            return None
        names: list[str] = ids.text.to_pylist()
        counts = np.bincount(codes[self.kept], minlength=len(names))
        for name, count in zip(names, counts.tolist(), strict=True):
            if meanings.is_never_a_like(name):
                self.account.dropped[f"event is {shorten(name)}"] += count
        self.rejected |= np.array([meanings.is_rejection(name) for name in names])[codes]
        wanted = np.array([not meanings.is_never_a_like(name) for name in names]) & (counts > 0)
        self.kept &= wanted[codes]
        kept_names = tuple(name for name, keep in zip(names, wanted, strict=True) if keep)
        targets = meanings.choose_targets(kept_names, self.options.targets, self.like.get("target", ()))
        if not targets:
            return None
        self.account.reading["target"] = list(targets)
        if set(kept_names) - set(targets):
            listing = ", ".join(map(shorten, targets))
            self.account.notes.append(
                f"Lists predict {listing}, and other events are evidence; see --target."
            )
        places = np.cumsum(wanted, dtype=np.int16) - 1
        return Kinds(places[codes[self.kept]], kept_names, targets)

    def _are_kinds(self, ids: Ids) -> bool:
        named = self._was_named("event") or bool(self.options.targets)
        if len(ids) > meanings.MAX_KINDS:
            doubt = f"it has {len(ids):,} values, and a log has at most {meanings.MAX_KINDS} kinds"
            if named:
                raise FuserecError(
                    f"{self._column('event')} cannot be the event: {doubt}. Pass --event none."
                )
            self._leave_out("event", doubt)
            return False
        is_vague = plain(self.account.reading.get("event", "")) == "type"
        if is_vague and not named and not meanings.are_mostly_events(ids.text.to_pylist()):
            self._leave_out("event", "its values are no usual kinds of event")
            return False
        return True

    def _baskets(
        self, height: int, users: Ints, items: Ints, times: Ints | None
    ) -> tuple[Ids, Ints] | tuple[None, None]:
        pieces = self.categories.pop("basket")
        if not pieces:
            return None, None
        ids, baskets = number_categories(pieces, tidy)
        baskets = np.where(is_missing(ids.text)[baskets], np.int32(NO_BASKET), baskets)[self.kept]
        doubt = "" if self._was_named("basket") else why_not_baskets(height, users, items, times, baskets)
        if doubt:
            self._leave_out("basket", doubt)
            return None, None
        if times is None:
            self.account.notes.append("There are no times, so baskets are taken in the order of the file.")
        return ids, baskets

    def _was_named(self, role: Role) -> bool:
        """Whether the user chose the column, now or for the first log, so that it is not in doubt."""
        remembered = role in self.like and plain(self.like[role]) == plain(self.account.reading.get(role, ""))
        return remembered or getattr(self.options, role) is not None

    def _leave_out(self, role: Role, doubt: str) -> None:
        self.account.notes.append(f"{self._column(role)} is not read as the {role}: {doubt}.")
        self.account.reading[role] = "none"

    def _column(self, role: Role) -> str:
        name = self.account.reading.get(role, "")
        return shorten(name) if name and not name.isdecimal() else f"the {role} column"


def _categories(pieces: list[Cleaned], role: Role) -> list[pa.DictionaryArray]:
    """The pieces of a column, which is blank in any table that lacks it."""
    if not any(role in piece.categories for piece in pieces):
        return []
    return [
        piece.categories[role] if role in piece.categories else _blanks(len(piece.timed)) for piece in pieces
    ]


def _marked(mask: Mask, users: Ints, items: Ints, times: Ints | None) -> tuple[Ints, Ints, Ints | None]:
    if mask.all():
        return users, items, times
    return users[mask], items[mask], None if times is None else times[mask]


def _without_unused_ids(log: Interactions) -> Interactions:
    return log.select(np.ones(len(log.events), bool))


def _kind_names(texts: pa.Array) -> pa.Array:
    return text_array(map(meanings.kind_name, tidy(texts).to_pylist()))


def _blanks(count: int) -> pa.DictionaryArray:
    return pc.dictionary_encode(pa.repeat(text_scalar(""), count))
