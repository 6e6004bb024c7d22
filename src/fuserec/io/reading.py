"""Read a log from files, a table or a matrix."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fuserec.arrays import Rows
from fuserec.data.arrow import text_array
from fuserec.data.events import Events
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions, Reading
from fuserec.data.kcore import in_kcore
from fuserec.errors import FuserecError
from fuserec.io.assembling import Account, Assembly
from fuserec.io.catalogue import with_items
from fuserec.io.cleaning import Cleaned, Cleaner
from fuserec.io.columns import choose
from fuserec.io.conditions import rules_for
from fuserec.io.evidence import Column, Columns
from fuserec.io.header import Request
from fuserec.io.names import ID_ROLES
from fuserec.io.numbering import Numbering
from fuserec.io.options import CATALOGUE_OPTIONS, ReadOptions
from fuserec.io.placeholders import notes_on
from fuserec.io.remembering import CARRIED, as_later, describe
from fuserec.io.sources import tables
from fuserec.io.table import Parse, Table
from fuserec.io.titles import Titles, read_titles, titles_of
from fuserec.kernels.threads import thread_count

_THREADS = 8  # about as many as one thread can feed with text


def read(source: Any, **options: Any) -> Interactions:
    """Read a log. The result's `notes` say what was detected, and `dropped` counts the rows left out.

    Args:
        source: A file, a folder of parts, "-" for standard input, a pandas, polars or Arrow table, a SciPy
            sparse matrix with a row for each user, or a list of these.
        **options: The fields of `ReadOptions`, such as `user`, `item`, `time` and `min_rating`.
    """
    return _read(source, _checked(options), None)


def as_log(source: Any, like: Reading | None = None, **overrides: Any) -> Interactions:
    """The source if it is a log already, and otherwise what is read from it.

    Args:
        source: A log, or anything that `read` takes.
        like: The `reading` of a model's own log. With it the source is a later file: it is read in the same
            way where it has the same columns, its rows need no times, and it may have no events.
        **overrides: Options of `read`, which win over those in `like`.
    """
    if not isinstance(source, Interactions):
        return _read(source, _checked(overrides), like)
    for name, value in overrides.items():
        if value is not None and name not in CATALOGUE_OPTIONS:
            raise FuserecError(f"This log has been read already, so give {name}= to fuserec.read.")
    return with_items(source if like is None else as_later(source, like), _checked(overrides), like)


def _checked(options: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in options:
        if name not in known:
            raise FuserecError(f"There is no reading option {name!r}. The options are {', '.join(known)}.")
    return ReadOptions(**options)


def _read(source: Any, options: ReadOptions, like: Reading | None) -> Interactions:
    with ThreadPoolExecutor(min(thread_count(), _THREADS)) as pool:
        return _Reader(options, like, pool).read(source)


class _Reader:
    """Gathers the rows of one table after another."""

    def __init__(self, options: ReadOptions, like: Reading | None, pool: Executor) -> None:
        self.given = options
        self.pool = pool
        self.is_later = like is not None
        self.like = like or {}
        self.account = Account("", {}, {}, [], Counter())
        self.first: tuple[Table, Columns] | None = None
        self.layouts: dict[str, list[str]] = {}  # how tables were read, and their names
        self.numberings = {role: Numbering() for role in ID_ROLES}
        self.pieces: list[Cleaned] = []
        self.ratings: Counter[float] = Counter()
        self.titles: list[Titles] = []

    def read(self, source: Any) -> Interactions:
        for table in tables(source, Request.for_log(self.given, self.like)):
            self._add(table)
        if self.first is None:
            if not self.is_later:
                raise FuserecError(f"There is nothing to read in {source}.")
            notes = (f"There is nothing to read in {source}.",) if source else ()
            return self._with_items(replace(_no_events(), notes=notes))
        table, columns = self.first
        like, options = self._memory(table)
        if "rating" in columns:
            self._check_ratings(options.min_rating)
        log = _no_events()
        if self.pieces:
            log = Assembly(self.pieces, options, like, self.account, self.is_later).log(
                self.numberings, self.pool
            )
        if len(log.events):
            log = self._in_kcore(log)
        elif not self.is_later or self._dropped().keys() == {"no item"}:
            raise self._nothing_left()
        log = replace(log, dropped=self._dropped(), notes=self._notes(log), reading=self._reading(table))
        return self._with_items(log)

    def _with_items(self, log: Interactions) -> Interactions:
        """With any catalogue and titles. A title that was given wins over the catalogue's."""
        notes = list(log.notes)
        found, is_given = self.titles, self.given.titles is not None
        if is_given and len(log.items):
            found = list(read_titles(self.given, self.like, log.items, notes))
        log = with_items(replace(log, notes=tuple(notes)), self.given, self.like if self.is_later else None)
        if not len(log.items) or not found:
            return log
        titles = titles_of(log.items, found)
        named = len(log.items) - titles.null_count
        if is_given:
            if not named:
                raise FuserecError(
                    "No id in the table given as --titles is an item of the log: see --id-column."
                )
            log = replace(log, notes=(*log.notes, f"{named:,} of {len(log.items):,} items have a title."))
        if not named:
            return log
        return replace(log, titles=titles if log.titles is None else pc.coalesce(titles, log.titles))

    def _memory(self, table: Table) -> tuple[Reading, ReadOptions]:
        """The reading that a table is to follow, and the options with what that carries over."""
        like = table.saved.reading if table.saved else self.like
        carried = {name: like[name] for name in CARRIED if name in like and getattr(self.given, name) is None}
        if like.get("time_unit") == "number" and self.given.time_format is None:
            carried["time_format"] = "number"
        if (
            table.saved or not table.sample
        ):  # a part of a split was checked before, and a matrix has no guests
            carried["trust_ids"] = True
        return like, replace(self.given, **carried)

    def _add(self, table: Table) -> None:
        table, columns = self._choose_columns(table)
        like, options = self._memory(table)
        rules = rules_for(table, options, like)
        cleaner = Cleaner(columns, rules, options, self.numberings)
        self.layouts.setdefault(_layout(table, columns, cleaner.positions), []).append(table.name)
        for piece in _map_in_order(self.pool, cleaner.clean, table.load(cleaner.positions)):
            self.account.dropped += piece.dropped
            self.ratings += piece.ratings
            if piece.titles is not None:
                self.titles.append(piece.titles)
            if piece.ids:
                self.pieces.append(piece)

    def _choose_columns(self, table: Table) -> tuple[Table, Columns]:
        """Parts of one layout are read alike, whatever the first rows of each may suggest."""
        if self.first is not None and self.first[0].sample:
            first, columns = self.first
            is_cut_from_it = table.header is None and (table.kind, table.width) == (first.kind, first.width)
            if is_cut_from_it or (table.header and table.header == first.header):
                table = table._replace(header=first.header)
                return table, {
                    role: [Column(table, one.position) for one in some] for role, some in columns.items()
                }
        columns = choose(table, self.given, self._memory(table)[0])
        if self.first is None:
            self.first = table, columns
            self.account.name = table.name
            self.account.reading = describe(table, columns, self.given)
        if ("time" in columns) != ("time" in self.first[1]) and not self.is_later:
            raise FuserecError(
                f"Only one of {self.account.name} and {table.name} has times: pass --time none."
            )
        self.account.columns = columns | self.account.columns
        return table, columns

    def _check_ratings(self, least: float | None) -> None:
        """Zero says no on a scale of 0 and 1, but on a longer one it may mean "read and not rated"."""
        ratings, reading = self.ratings, self.account.reading
        if least is not None:
            reading["min_rating"] = float(least)
            return
        reading["graded"] = any(0 < one != 1 for one in ratings) or self.like.get("graded", False)
        if np.isfinite(min(ratings, default=np.inf)):
            reading["lowest_rating"] = min(ratings)
        low = sum(count for rating, count in ratings.items() if -np.inf < rating <= 0)
        if low > ratings[0] or (low and not reading["graded"]):
            raise FuserecError(
                f"{self.account.name} has ratings of zero or less ({low:,}), which may mean no. Pass "
                "--min-rating, such as --min-rating 1, to drop them, or --rating none to keep every row."
            )
        if low:
            self.account.notes.append(
                f"Ratings of 0 ({low:,}) count as interactions; --min-rating drops them."
            )

    def _in_kcore(self, log: Interactions) -> Interactions:
        k = self.given.k_core
        if k is None:
            return log
        keep = in_kcore(log, k)
        if not keep.any():
            raise FuserecError(f"--k-core {k} leaves nothing of {self.account.name}.")
        self.account.dropped[f"outside the {k}-core"] = int(np.count_nonzero(~keep))
        return log.select(keep)

    def _nothing_left(self) -> FuserecError:
        dropped = self._dropped()
        if not dropped:
            return FuserecError(f"There are no rows of data in {self.account.name}.")
        reasons = ", ".join(f"{count:,} with {reason!r}" for reason, count in dropped.items())
        hint = " Pass --time none to keep rows that have no time." if "no time" in dropped else ""
        return FuserecError(f"Every row of {self.account.name} was dropped: {reasons}.{hint}")

    def _dropped(self) -> dict[str, int]:
        return {reason: count for reason, count in self.account.dropped.most_common() if count}

    def _notes(self, log: Interactions) -> tuple[str, ...]:
        notes = []
        for layout, names in self.layouts.items():
            listing = ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"
            notes.append(f"{listing}: {layout}")
        notes += self.account.notes
        notes += notes_on("user", log.users) + notes_on("item", log.items)
        if self.account.dropped["no time"]:
            notes.append("Rows with no time are dropped; --time none keeps them.")
        return tuple(notes)

    def _reading(self, first: Table) -> Reading:
        reading = self.account.reading
        if first.saved and first.saved.origin:  # later files will be like the export, not like this part
            chosen = {name: reading[name] for name in ("target", "ordered") if name in reading}
            reading = {
                name: value for name, value in first.saved.origin.items() if name != "ordered"
            } | chosen
        return reading | {"later": True} if self.is_later else reading


def _layout(table: Table, columns: Columns, read: Sequence[int]) -> str:
    roles = ", ".join(f"{role} = {' and '.join(map(str, some))}" for role, some in columns.items())
    remarks = [table.kind, roles]
    if table.skipped:
        remarks.append(f"skipped {table.skipped} title row{'s' if table.skipped > 1 else ''}")
    unread = [Column(table, position) for position in range(table.width) if position not in read]
    if names := [str(column) for column in unread if column.header or column.values]:
        remarks.append(f"not read: {', '.join(names)}")
    return "; ".join(remarks)


def _no_events() -> Interactions:
    nobody = Ids(text_array([]))
    return Interactions(nobody, nobody, Events(Rows.empty(0)))


def _map_in_order(
    pool: Executor, work: Callable[[Parse], Cleaned], pieces: Iterable[Parse]
) -> Iterator[Cleaned]:
    """Like `pool.map`, but it reads only a few pieces ahead."""
    running: deque[Future[Cleaned]] = deque()
    for piece in pieces:
        running.append(pool.submit(work, piece))
        if len(running) > 2 * _THREADS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
