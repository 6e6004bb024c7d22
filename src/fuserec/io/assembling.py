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
from fuserec.io.cleaning import Cleaned, first_lines
from fuserec.io.guessing import Columns
from fuserec.io.names import ANONYMOUS, ID_ROLES, Role, plain
from fuserec.io.numbering import Numbering, number_categories
from fuserec.io.options import ReadOptions
from fuserec.io.placeholders import refuse_placeholder
from fuserec.io.table import shorten
from fuserec.io.times import DAY, NO_TIME, Times, join_times
from fuserec.io.values import is_missing

_UNITS = {
    "serial": "Times are a spreadsheet's serial days.",
    "number": "The times are no dates, so they give only an order. If they give none, pass --time none.",
}


@dataclass
class Account:
    """What is found out about a log while it is read."""

    name: str
    columns: Columns
    """Those of the first table that has each."""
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
        is_later: Whether the log follows an earlier one.
    """

    def __init__(
        self, pieces: list[Cleaned], options: ReadOptions, like: Reading, account: Account, is_later: bool
    ) -> None:
        self.options, self.like, self.account, self.is_later = options, like, account, is_later
        self.codes = {role: [piece.ids[role] for piece in pieces] for role in ID_ROLES}
        self.times = [piece.times or Times(np.full(len(piece.rejected), NO_TIME)) for piece in pieces
                      if "time" in account.columns]  # fmt: skip
        self.categories = {role: _categories(pieces, role) for role in ("basket", "event", "status")}
        self.quantities = None
        if "quantity" in account.columns:
            amounts = [np.ones(len(p.rejected)) if p.quantities is None else p.quantities for p in pieces]
            self.quantities = np.concatenate(amounts, dtype=np.float32, casting="unsafe")
        self.rejected: Mask = np.concatenate([piece.rejected for piece in pieces])
        self.kept: Mask = ~self.rejected
        pieces.clear()

    def log(self, numberings: dict[Role, Numbering], pool: Executor) -> Interactions:
        """The events, with the rejections beside them."""
        jobs = {role: pool.submit(numberings[role].finish, self.codes[role]) for role in ID_ROLES}
        user_ids, users = jobs.pop("user").result()
        item_ids, items = jobs.pop("item").result()
        times = self._times()
        basket_ids, baskets = self._numbered_baskets()
        if self.quantities is not None:
            self._drop("quantity is zero or less", self.quantities <= 0)
        self._drop_called_off(users, times, baskets)
        times = self._without_gaps(times)
        kinds = self._kinds()
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow's pool holds
        height = len(user_ids)

        rejected = None
        if self.rejected.any():
            events = Events.from_columns(height, *_marked(self.rejected, users, items, times))
            rejected = _without_unused_ids(Interactions(user_ids, item_ids, events))

        users, items, times, baskets = _marked(self.kept, users, items, times, baskets)
        if not self.options.trust_ids and len(users):
            refuse_placeholder("user", self.account.columns["user"][-1], user_ids, users, self.is_later)
            refuse_placeholder("item", self.account.columns["item"][0], item_ids, items, self.is_later)
        if baskets is not None and not self._are_baskets(height, users, items, times, baskets):
            basket_ids = baskets = None
        events = Events.from_columns(height, users, items, times, baskets, kinds, self._is_ordered(times))
        repeat = "repeated event" if events.has_order or kinds else "repeated pair"
        self.account.dropped[repeat] = len(users) - len(events)
        log = Interactions(user_ids, item_ids, events, baskets=basket_ids, rejected=rejected)
        return log if self.kept.all() and basket_ids is None else _without_unused_ids(log)

    def _drop(self, reason: str, mask: Mask) -> None:
        self.account.dropped[reason] += int(np.count_nonzero(mask & self.kept))
        self.kept &= ~mask

    def _times(self) -> Ints | None:
        """With NO_TIME where one is missing."""
        pieces, self.times = self.times, []
        if not pieces:
            return None
        column = self.account.columns["time"][0]
        name = f"{column} of {self.account.name}"
        times, unit, order = join_times(pieces, name, column.header, self.options.time_format, self.like)
        self.account.reading["time_unit"] = unit
        self.account.notes += [_UNITS[unit]] if unit in _UNITS else []
        if order:
            self.account.reading["date_order"] = order
        if order and order != self.like.get("date_order"):
            self.account.notes.append(f"Dates are in {order} order, the only one that fits them all.")
        return times

    def _without_gaps(self, times: Ints | None) -> Ints | None:
        """A first log drops its rows with no time. A rejection or a later row takes that of the row above."""
        if times is None or times.min() != NO_TIME:
            return times
        timed = times != NO_TIME
        if not self.is_later:
            self._drop("no time", ~timed)
        if not timed.any():
            del self.account.reading["time_unit"]
            return None
        # The row above gives the same time in every export that overlaps this one, so no repeat is invented.
        if untimed := np.count_nonzero(~timed & (self.kept | self.rejected)):
            self.account.notes.append(f"Rows with no time ({untimed:,}) take that of the row above.")
        filled: Ints = times[timed][np.maximum(np.cumsum(timed) - 1, 0)]
        return filled

    def _drop_called_off(self, users: Ints, *orders: Ints | None) -> None:
        pieces = self.categories.pop("status")
        if not pieces:
            return
        ids, codes = number_categories(pieces, lambda statuses: statuses)
        statuses = ids.text.to_pylist()
        keys = [key for key in orders if key is not None]
        if keys and "" in statuses:  # an order may go on from one piece to the next
            codes = codes[first_lines(codes == statuses.index(""), users, *keys)]
        for code, status in enumerate(statuses):
            if status not in ("", meanings.FINE):
                self._drop(f"status is {shorten(status)}", codes == code)
        # A shop's returns are few. A library's loans are nearly all returned, and are likes.
        are_loans = self.account.dropped["status is 'returned'"] > np.count_nonzero(self.kept)
        if are_loans and self.options.status is None and not self.is_later:
            raise FuserecError(
                f"Most rows of {self.account.name} have the status 'returned'. Pass --status none to keep "
                f"them, or --status {self.account.reading['status']!r} to drop them."
            )

    def _kinds(self) -> Kinds | None:
        """The kinds of the kept rows, once those that are never likes have been taken out."""
        pieces, given = self.categories.pop("event"), self.options.listed("target")
        if not pieces:
            if given and "target" not in self.like:
                raise FuserecError("--target needs kinds of event: name their column with --event.")
            return None
        ids, codes = number_categories(pieces, _kind_names)
        if len(ids) > meanings.MAX_KINDS:
            doubt = f"it has {len(ids):,} values, and a log has at most {meanings.MAX_KINDS} kinds"
            if given or self._was_named("event"):
                column = self.account.columns["event"][0]
                raise FuserecError(f"{column} cannot be the event: {doubt}. Pass --event none.")
            self._leave_out("event", doubt)
            return None
        names: list[str] = ids.text.to_pylist()
        for code, name in enumerate(names):
            if meanings.is_never_a_like(name):
                self.rejected |= (codes == code) & meanings.is_rejection(name)
                self._drop(f"event is {shorten(name)}", codes == code)
        wanted = np.bincount(codes[self.kept], minlength=len(names)) > 0
        kept_names = tuple(name for name, keep in zip(names, wanted, strict=True) if keep)
        targets = meanings.choose_targets(kept_names, given, self.like.get("target", ()))
        if not targets:
            return None
        self.account.reading["target"] = list(targets)
        others = "other events are evidence" if set(kept_names) - set(targets) else "each is taken as a like"
        listing = ", ".join(map(shorten, targets))
        if len({*kept_names, *targets}) > 1:
            self.account.notes.append(f"Lists predict {listing}, and {others}; see --target and --drop.")
        places = np.cumsum(wanted, dtype=np.int16) - 1
        return Kinds(places[codes[self.kept]], kept_names, targets)

    def _numbered_baskets(self) -> tuple[Ids, Ints] | tuple[None, None]:
        pieces = self.categories.pop("basket")
        if not pieces:
            return None, None
        ids, baskets = number_categories(pieces, tidy)
        return ids, np.where(is_missing(ids.text)[baskets], np.int32(NO_BASKET), baskets)

    def _are_baskets(self, height: int, users: Ints, items: Ints, times: Ints | None, baskets: Ints) -> bool:
        doubt = "" if self._was_named("basket") else why_not_baskets(height, users, items, times, baskets)
        if doubt:
            self._leave_out("basket", doubt)
        elif times is None:
            self.account.notes.append("There are no times, so baskets are taken in the order of the file.")
        return not doubt

    def _is_ordered(self, times: Ints | None) -> bool:
        ordered = self.like.get("ordered") if self.options.ordered is None else self.options.ordered
        is_session = (
            self.account.columns["user"][0].is_named(ANONYMOUS[1]) and "basket" not in self.account.columns
        )
        if ordered is None and is_session and times is not None and not (times[:1000] % DAY).any():
            self.account.notes.append(
                "Sessions have only a date, so their rows are taken in the order of the file."
            )
            ordered = True
        if ordered:
            self.account.reading["ordered"] = True
        return bool(ordered)

    def _was_named(self, role: Role) -> bool:
        """Whether the user chose the column, now or for the first log, so that it is not in doubt."""
        remembered = role in self.like and plain(self.like[role]) == plain(self.account.reading.get(role, ""))
        return remembered or getattr(self.options, role) is not None

    def _leave_out(self, role: Role, doubt: str) -> None:
        self.account.notes.append(f"{self.account.columns[role][0]} is not read as the {role}: {doubt}.")
        self.account.reading[role] = "none"


def _categories(pieces: list[Cleaned], role: Role) -> list[pa.DictionaryArray]:
    """The pieces of a column, which is blank in any table that lacks it."""
    if not any(role in piece.categories for piece in pieces):
        return []
    return [p.categories[role] if role in p.categories else _blanks(len(p.rejected)) for p in pieces]


def _marked(mask: Mask, *columns: Any) -> list[Any]:
    return [column if column is None or mask.all() else column[mask] for column in columns]


def _without_unused_ids(log: Interactions) -> Interactions:
    return log.select(np.ones(len(log.events), bool))


def _kind_names(texts: pa.Array) -> pa.Array:
    return text_array(map(meanings.kind_name, tidy(texts).to_pylist()))


def _blanks(count: int) -> pa.DictionaryArray:
    return pc.dictionary_encode(pa.repeat(text_scalar(""), count))
