"""Read a log from files, a table or a matrix."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import fields, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.events import Events
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions, Reading
from fuserec.data.kcore import in_kcore
from fuserec.errors import FuserecError
from fuserec.io.cleaning import Cleaned, clean
from fuserec.io.columns import Columns, choose, label, unread_labels
from fuserec.io.header import Request
from fuserec.io.names import Role
from fuserec.io.numbering import Codes, Numbering
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import Parse, Table
from fuserec.io.times import Times, settle
from fuserec.io.titles import Titles, read_titles, titles_of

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
    known = [field.name for field in fields(ReadOptions)]
    if unknown := [name for name in options if name not in known]:
        raise FuserecError(f"There is no reading option {unknown[0]!r}. The options are {', '.join(known)}.")
    with ThreadPoolExecutor(min(pa.cpu_count(), _THREADS)) as pool:
        log = _Log(ReadOptions(**options), pool)
        for table in tables(source, Request.for_log(log.options)):
            log.add(table)
        if not log.readings:
            raise FuserecError(f"There is nothing to read in {source}.")
        return log.finish()


def as_log(source: Any, like: Reading | None = None, **overrides: Any) -> Interactions:
    """The source if it is a log already, and otherwise what is read from it.

    Args:
        source: A log, or anything that `read` takes.
        like: How a model's own log was read, for a later file.
        **overrides: Options of `read`, which win over those in `like`.
    """
    return source if isinstance(source, Interactions) else read(source, **overrides)


class _Log:
    """Gathers the events of one table after another."""

    def __init__(self, options: ReadOptions, pool: Executor) -> None:
        self.options, self.pool = options, pool
        self.first: tuple[Table, Columns] | None = None
        self.readings: dict[str, list[str]] = {}  # how tables were read, and their names
        self.notes: list[str] = []
        self.ids: dict[Role, Numbering] = {"user": Numbering(), "item": Numbering()}
        self.codes: dict[Role, list[Codes]] = {"user": [], "item": []}
        self.times: list[Times] = []
        self.titles: list[Titles] = [] if options.titles is None else list(read_titles(options, self.notes))
        self.dropped: Counter[str] = Counter()
        self.ratings: Counter[str] = Counter()

    def add(self, table: Table) -> None:
        table, columns = self._choose(table)
        work = partial(clean, table=table, columns=columns, options=self.options, ids=self.ids)
        for events in _in_order(self.pool, work, table.load(list(columns.values()))):
            self.dropped += events.dropped
            self.ratings += events.ratings
            for role, codes in events.codes.items():
                self.codes[role].append(codes)
            if events.codes:
                self.times += filter(None, [events.times])
                self.titles += filter(None, [events.titles])

    def finish(self) -> Interactions:
        assert self.first is not None
        (table, columns), options = self.first, self.options
        if not self.codes["user"]:
            reasons = ", ".join(f"{count:,} with {reason!r}" for reason, count in self.dropped.items())
            hint = " Pass --time none to keep rows that have no time." * ("no time" in self.dropped)
            raise FuserecError(
                f"Every row of {table.name} was dropped: {reasons}.{hint}"
                if reasons
                else f"There are no rows of data in {table.name}."
            )
        self._check_ratings(table.name)
        numbered = self.pool.map(Numbering.finish, self.ids.values(), self.codes.values())
        times = None
        if self.times:
            times, note = settle(self.times, f"{label(table, columns['time'])} of {table.name}")
            self.notes += filter(None, [note])
            self.times.clear()
        (users, rows), (items, numbers) = numbered
        pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow's pool holds
        data = Interactions(users, items, Events.from_columns(len(users), rows, numbers, times))
        self.dropped["repeated event" if data.events.has_order else "repeated pair"] = len(rows) - len(
            data.events
        )
        if options.k_core:
            keep = in_kcore(data, options.k_core)
            if not keep.any():
                raise FuserecError(f"--k-core {options.k_core} leaves nothing of {table.name}.")
            self.dropped[f"outside the {options.k_core}-core"] = int((~keep).sum())
            data = data.select(keep)
        return replace(
            data, titles=self._titles(data.items), dropped=self._reasons(), notes=self._notes(data)
        )

    def _choose(self, table: Table) -> tuple[Table, Columns]:
        first = self.first[0] if self.first else table
        if table.header is None and (table.kind, table.width) == (first.kind, first.width):
            table = table._replace(header=first.header)  # a part that `split` cut from a larger file
        columns = choose(table, self.options)
        first, theirs = self.first = self.first or (table, columns)
        if ("time" in columns) != ("time" in theirs):
            raise FuserecError(f"Only one of {first.name} and {table.name} has times: pass --time none.")
        reading = f"{table.kind}; " + ", ".join(f"{r} = {label(table, n)}" for r, n in columns.items())
        if table.skipped:
            reading += f"; skipped {table.skipped} title row{'s' * (table.skipped > 1)}"
        for position in unread_labels(table, columns):
            reading += f"; {label(table, position)} holds 0 and 1, and is read only with --label"
        self.readings.setdefault(reading, []).append(table.name)
        return table, columns

    def _check_ratings(self, name: str) -> None:
        """Zero says no on a scale of 0 and 1, but on a longer one it may mean "read and not rated"."""
        negative, zero = self.ratings["negative"], self.ratings["zero"]
        if negative or (zero and not self.ratings["other"]):
            raise FuserecError(
                f"{name} has ratings of zero or less ({negative + zero:,}), which may mean no. Pass "
                "--min-rating, such as --min-rating 1, to drop them, or --rating none to keep every row."
            )
        if zero:
            self.notes.append(f"Ratings of 0 ({zero:,}) count as interactions; --min-rating drops them.")

    def _titles(self, items: Ids) -> pa.Array | None:
        titles = titles_of(items, self.titles) if self.titles else None
        named = 0 if titles is None else len(items) - titles.null_count
        if self.options.titles is not None:
            if not named:
                raise FuserecError("No id in the table given as --titles is an item of the log.")
            self.notes.append(f"{named:,} of {len(items):,} items have a title.")
        return titles if named else None

    def _reasons(self) -> dict[str, int]:
        return {reason: count for reason, count in self.dropped.most_common() if count}

    def _notes(self, data: Interactions) -> tuple[str, ...]:
        readings = [
            f"{', '.join(names) if len(names) < 4 else f'{names[0]} and {len(names) - 1} more'}: {reading}"
            for reading, names in self.readings.items()
        ]
        for role, ids in (("user", data.users), ("item", data.items)):
            for pattern, doubt in _DOUBTFUL_IDS.items():
                if len(found := ids.text.filter(pc.match_substring_regex(ids.text, pattern))):
                    self.notes.append(f"{found[0].as_py()!r} is read as a real {role}: {doubt}.")
        if self.dropped["no time"]:
            self.notes.append("Rows with no time are dropped; --time none keeps them.")
        return (*readings, *self.notes)


def _in_order(pool: Executor, work: Callable[[Parse], Cleaned], pieces: Iterable[Parse]) -> Iterator[Cleaned]:
    """Like `pool.map`, but it reads only a few pieces ahead."""
    running: deque[Future[Cleaned]] = deque()
    for piece in pieces:
        running.append(pool.submit(work, piece))
        if len(running) > 2 * _THREADS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
