"""Read a log from files, a table or a matrix."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import fields, replace
from functools import partial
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
from fuserec.io.cleaning import Cleaned, Ratings, clean
from fuserec.io.columns import Columns, choose, column_name, unread_labels
from fuserec.io.header import Request
from fuserec.io.names import ID_ROLES
from fuserec.io.numbering import Numbering
from fuserec.io.options import CATALOGUE_OPTIONS, ReadOptions
from fuserec.io.remembering import as_later, describe
from fuserec.io.sources import tables
from fuserec.io.table import Parse, Table
from fuserec.io.titles import Titles, read_titles, titles_of
from fuserec.kernels.threads import thread_count

_THREADS = 8  # about as many as one thread can feed with text
_DOUBTFUL_IDS = {
    r"(?i)^(#?n/?a|null|none|nan|\\n|undefined|total)$": "only an empty cell is missing",
    r"^\d\.\d+[eE]\+\d+$": "a spreadsheet may have rounded several ids to it",
}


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
        self.options = options
        self.pool = pool
        self.is_later = like is not None
        self.like = like or {}
        self.account = Account("", {}, [], Counter())
        self.first: tuple[Table, Columns] | None = None
        self.layouts: dict[str, list[str]] = {}  # how tables were read, and their names
        self.numberings = {role: Numbering() for role in ID_ROLES}
        self.pieces: list[Cleaned] = []
        self.ratings = Ratings()
        self.titles: list[Titles] = []

    def read(self, source: Any) -> Interactions:
        if self.options.titles is not None:
            self.titles += read_titles(self.options, self.like, self.account.notes)
        for table in tables(source, Request.for_log(self.options, self.like)):
            self._add(table)
        if self.first is None:
            if not self.is_later:
                raise FuserecError(f"There is nothing to read in {source}.")
            notes = (f"There is nothing to read in {source}.",) if source else ()
            return self._with_items(replace(_no_events(), notes=notes))
        table, columns = self.first
        if "rating" in columns:
            self._check_ratings()
        self._check_returns()
        log = _no_events()
        if self.pieces:
            like = table.saved.reading if table.saved else self.like
            log = Assembly(self.pieces, self.options, like, self.account).log(self.numberings, self.pool)
        if len(log.events):
            log = self._in_kcore(log)
        elif not self.is_later or self._dropped().keys() == {"no item"}:
            raise self._nothing_left()
        log = replace(log, dropped=self._dropped(), notes=self._notes(log), reading=self._reading(table))
        return self._with_items(log)

    def _with_items(self, log: Interactions) -> Interactions:
        """With any catalogue and titles. A title that was given wins over the catalogue's."""
        log = with_items(log, self.options, self.like if self.is_later else None)
        if not len(log.items) or not self.titles:
            return log
        titles = titles_of(log.items, self.titles)
        named = len(log.items) - titles.null_count
        if self.options.titles is not None:
            if not named:
                raise FuserecError("No id in the table given as --titles is an item of the log.")
            log = replace(log, notes=(*log.notes, f"{named:,} of {len(log.items):,} items have a title."))
        if not named:
            return log
        return replace(log, titles=titles if log.titles is None else pc.coalesce(titles, log.titles))

    def _add(self, table: Table) -> None:
        table, columns = self._choose_columns(table)
        work = partial(
            clean,
            table=table,
            columns=columns,
            options=replace(self.options, min_rating=self._min_rating()),
            numberings=self.numberings,
            keep_untimed=self.is_later,
        )
        for piece in _map_in_order(self.pool, work, table.load(list(columns.values()))):
            self.account.dropped += piece.dropped
            self.ratings.add(piece.ratings)
            if piece.titles is not None:
                self.titles.append(piece.titles)
            if piece.ids:
                self.pieces.append(piece)

    def _choose_columns(self, table: Table) -> tuple[Table, Columns]:
        first = self.first[0] if self.first else table
        if table.header is None and (table.kind, table.width) == (first.kind, first.width):
            table = table._replace(header=first.header)  # a part that was cut from a larger file
        columns = choose(table, self.options, table.saved.reading if table.saved else self.like)
        if self.first is None:
            self.first = table, columns
            self.account.name = table.name
            self.account.reading = describe(table, columns, self.options)
        if ("time" in columns) != ("time" in self.first[1]) and not self.is_later:
            raise FuserecError(f"Only one of {first.name} and {table.name} has times: pass --time none.")
        self.layouts.setdefault(_layout(table, columns), []).append(table.name)
        return table, columns

    def _min_rating(self) -> float | None:
        given = self.options.min_rating
        return self.like.get("min_rating") if given is None else given

    def _check_ratings(self) -> None:
        """Zero says no on a scale of 0 and 1, but on a longer one it may mean "read and not rated"."""
        ratings, reading = self.ratings, self.account.reading
        least = self._min_rating()
        if least is not None:
            reading["min_rating"] = float(least)
            return
        reading["graded"] = ratings.graded or self.like.get("graded", False)
        if not ratings.missing and np.isfinite(ratings.lowest):
            reading["lowest_rating"] = ratings.lowest
        if ratings.negative or (ratings.zero and not reading["graded"]):
            count = ratings.negative + ratings.zero
            raise FuserecError(
                f"{self.account.name} has ratings of zero or less ({count:,}), which may mean no. Pass "
                "--min-rating, such as --min-rating 1, to drop them, or --rating none to keep every row."
            )
        if ratings.zero:
            note = f"Ratings of 0 ({ratings.zero:,}) count as interactions; --min-rating drops them."
            self.account.notes.append(note)

    def _check_returns(self) -> None:
        """A shop's returns are few. A library's loans are nearly all returned, and are likes."""
        returned = self.account.dropped["status is 'returned'"]
        kept = sum(len(piece.timed) for piece in self.pieces)
        if returned > kept and self.options.status is None and not self.is_later:
            raise FuserecError(
                f"Most rows of {self.account.name} have the status 'returned'. Pass --status none to keep "
                f"them, or --status {self.account.reading.get('status', 'COLUMN')!r} to drop them."
            )

    def _in_kcore(self, log: Interactions) -> Interactions:
        k = self.options.k_core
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
        for role, ids in (("user", log.users), ("item", log.items)):
            for pattern, doubt in _DOUBTFUL_IDS.items():
                found = ids.text.filter(pc.match_substring_regex(ids.text, pattern))
                if len(found):
                    notes.append(f"{found[0].as_py()!r} is read as a real {role}: {doubt}.")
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


def _layout(table: Table, columns: Columns) -> str:
    roles = ", ".join(f"{role} = {column_name(table, position)}" for role, position in columns.items())
    remarks = [table.kind, roles]
    if table.skipped:
        remarks.append(f"skipped {table.skipped} title row{'s' if table.skipped > 1 else ''}")
    for position in unread_labels(table, columns):
        remarks.append(f"{column_name(table, position)} holds 0 and 1, and is read only with --label")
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
