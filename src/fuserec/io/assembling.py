"""From the cleaned pieces of a log to its events: what can be decided only once every row is known."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Floats, Ints, Mask
from fuserec.data import returning
from fuserec.data.arrow import text_array, text_scalar
from fuserec.data.events import NO_BASKET, Events, Kinds
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Interactions, Reading
from fuserec.errors import FuserecError
from fuserec.io import kinds as meanings
from fuserec.io.baskets import why_not_baskets
from fuserec.io.cleaning import Cleaned, first_lines
from fuserec.io.evidence import Columns
from fuserec.io.names import ID_ROLES, SESSION, Role, plain
from fuserec.io.numbering import Numbering, number_categories
from fuserec.io.options import ReadOptions
from fuserec.io.placeholders import refuse_placeholder
from fuserec.io.table import shorten
from fuserec.io.times import DAY, NO_TIME, Times, join_times
from fuserec.io.values import is_missing

_RETURNED = "purchase was returned"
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


class _Rows(NamedTuple):
    users: Ints
    items: Ints
    quantities: Floats | None
    times: Ints | None
    baskets: Ints | None

    def marked(self, mask: Mask) -> "_Rows":
        rows = slice(None) if mask.all() else np.flatnonzero(mask)
        columns: list[Any] = [None if one is None else one[rows] for one in self]
        return _Rows(*columns)

    def events(self, height: int, kinds: Kinds | None, ordered: bool) -> Events:
        users, items, quantities, times, baskets = self
        return Events.from_columns(height, users, items, times, baskets, kinds, ordered, quantities)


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
        self.quantities: Floats | None = None
        if "quantity" in account.columns:
            amounts = [np.ones(len(p.rejected)) if p.quantities is None else p.quantities for p in pieces]
            self.quantities = np.nan_to_num(np.concatenate(amounts).clip(-1e9, 1e9), nan=1).astype(np.float32)
        self.rejected: Mask = np.concatenate([piece.rejected for piece in pieces])
        self.kept: Mask = ~self.rejected
        self.returned: Floats = np.zeros(len(self.kept), np.float32)  # below 0 in a row that gives back
        pieces.clear()

    def log(self, numberings: dict[Role, Numbering], pool: Executor) -> Interactions:
        """The events, with the rejections beside them."""
        jobs = {role: pool.submit(numberings[role].finish, self.codes[role]) for role in ID_ROLES}
        user_ids, users = jobs.pop("user").result()
        item_ids, items = jobs.pop("item").result()
        times = self._times()
        basket_ids, baskets = self._numbered_baskets()
        if self.quantities is not None:
            self.returned = np.minimum(self.quantities, 0) * self.kept
            self._drop("quantity is zero or less", self.quantities <= 0)
        self._drop_called_off(users, times, baskets)
        times = self._without_gaps(times)
        kinds = self._kinds()
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow's pool holds
        height = len(user_ids)

        rejected = None
        if self.rejected.any():
            events = _Rows(users, items, None, times, None).marked(self.rejected).events(height, None, False)
            rejected = _without_unused_ids(Interactions(user_ids, item_ids, events))

        back = _Rows(users, items, self.returned, times, baskets).marked(self.returned < 0)
        rows = _Rows(users, items, self.quantities, times, baskets).marked(self.kept)
        del users, items, times, baskets
        if not self.options.trust_ids and len(rows.users):
            refuse_placeholder("user", self.account.columns["user"][-1], user_ids, rows.users, self.is_later)
            refuse_placeholder("item", self.account.columns["item"][0], item_ids, rows.items, self.is_later)
        if basket_ids is not None and not self._are_baskets(height, rows):
            basket_ids, rows, back = None, rows._replace(baskets=None), back._replace(baskets=None)
        ordered = self._is_ordered(rows.times)
        has_order = ordered or rows.times is not None or rows.baskets is not None
        if len(back.users) and not has_order:
            rows, kinds = self._less_returned(rows, kinds, back)
        events = rows.events(height, kinds, ordered)
        self.account.dropped["repeated event" if has_order or kinds else "repeated pair"] = len(
            rows.users
        ) - len(events)
        log = Interactions(
            user_ids, item_ids, events, None, basket_ids, rejected, reading=self.account.reading
        )
        if not len(back.users) or not has_order:
            return log if self.kept.all() and basket_ids is None else _without_unused_ids(log)
        returns = Interactions(user_ids, item_ids, back.events(height, None, ordered), baskets=basket_ids)
        log = log.with_returns(_without_unused_ids(returns))
        self.account.dropped[_RETURNED] = len(events) - len(log.events)
        return log

    def _less_returned(self, rows: _Rows, kinds: Kinds | None, back: _Rows) -> tuple[_Rows, Kinds | None]:
        """A log with no order keeps no quantities, so its returns are settled now and not remembered."""
        bought = np.ones(len(rows.users), np.float32) if rows.quantities is None else rows.quantities
        if kinds is not None:
            bought = bought * kinds.mask(self.account.reading.get("purchases", ()))
        assert back.quantities is not None
        users, items = np.append(rows.users, back.users), np.append(rows.items, back.items)
        keep = ~returning.cancelled(users, items, np.append(bought, back.quantities), None, None)[
            : len(bought)
        ]
        self.account.dropped[_RETURNED] = len(keep) - int(np.count_nonzero(keep))
        return rows.marked(keep), kinds and kinds.take(keep)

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
            self.returned[~timed] = 0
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
            if keys and meanings.is_return(status):
                self.returned[(codes == code) & self.kept] = returning.WHOLE_ORDER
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
        purchases = sorted({*filter(meanings.is_purchase, names), *self.like.get("purchases", ())})
        if purchases:
            self.account.reading["purchases"] = purchases
        for code, name in enumerate(names):
            if meanings.is_return(name) and (purchases or self.is_later):
                rows = (codes == code) & self.kept
                self.returned[rows] = -1 if self.quantities is None else -self.quantities[rows]
            elif name not in purchases:
                self.returned[codes == code] = 0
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

    def _are_baskets(self, height: int, rows: _Rows) -> bool:
        users, items, _, times, baskets = rows
        assert baskets is not None
        doubt = "" if self._was_named("basket") else why_not_baskets(height, users, items, times, baskets)
        if doubt:
            self._leave_out("basket", doubt)
        elif times is None:
            self.account.notes.append("There are no times, so baskets are taken in the order of the file.")
        return not doubt

    def _is_ordered(self, times: Ints | None) -> bool:
        ordered = self.like.get("ordered") if self.options.ordered is None else self.options.ordered
        is_session = (
            self.account.columns["user"][0].is_named(SESSION) and "basket" not in self.account.columns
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


def _without_unused_ids(log: Interactions) -> Interactions:
    return log.select(np.ones(len(log.events), bool))


def _kind_names(texts: pa.Array) -> pa.Array:
    return text_array(map(meanings.kind_name, tidy(texts).to_pylist()))


def _blanks(count: int) -> pa.DictionaryArray:
    return pc.dictionary_encode(pa.repeat(text_scalar(""), count))
