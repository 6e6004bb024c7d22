"""From a piece of a table to the rows of it that are events or rejections."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Mask
from fuserec.data.arrow import text_scalar, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.columns import Columns, column_name
from fuserec.io.kinds import is_called_off, kind_name
from fuserec.io.names import CATEGORY_ROLES, ID_ROLES, Role
from fuserec.io.numbering import Codes, Numbering
from fuserec.io.options import ReadOptions
from fuserec.io.table import BadValue, Parse, Table, shorten
from fuserec.io.times import NO_TIME, Times, as_times
from fuserec.io.titles import Titles, first_titles
from fuserec.io.values import as_ids, as_numbers, as_text, filled


@dataclass
class Ratings:
    """What the ratings of a log were like, where no threshold applied to them."""

    negative: int = 0
    zero: int = 0
    graded: bool = False
    """Whether any is above 0 and not 1."""
    missing: bool = False
    lowest: float = np.inf

    def add(self, other: "Ratings") -> None:
        self.negative += other.negative
        self.zero += other.zero
        self.graded |= other.graded
        self.missing |= other.missing
        self.lowest = min(self.lowest, other.lowest)


@dataclass
class Cleaned:
    """The rows of a piece that are kept, with an account of the rest."""

    rejected: Mask
    """Whether each row says no."""
    timed: Mask
    times: Times | None = None
    """Of the rows that are `timed`."""
    ids: dict[Role, Codes] = field(default_factory=dict)
    categories: dict[Role, pa.DictionaryArray] = field(default_factory=dict)
    """The baskets and the kinds of event."""
    titles: Titles | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    ratings: Ratings = field(default_factory=Ratings)


def clean(
    parse: Parse,
    table: Table,
    columns: Columns,
    options: ReadOptions,
    numberings: Mapping[Role, Numbering],
    keep_untimed: bool,
) -> Cleaned:
    """Parse a piece and filter its rows. Each is counted under its first reason to be dropped.

    Args:
        parse: Gives the piece.
        table: The table that the piece is from.
        columns: Its columns, in the order in which the piece has them.
        options: For the threshold on ratings and the order of dates.
        numberings: Give codes to the users and the items.
        keep_untimed: Whether a row needs no time.
    """
    rows = _Rows(parse, table, columns)
    integer = {role: rows.read_ids(role) for role in ID_ROLES}
    rows.drop_repeated_headers()
    rows.filter_by_label()
    rows.filter_by_quantity()
    rows.filter_by_status()
    ratings = rows.filter_by_rating(options.min_rating)
    timed, times = rows.read_times(options, keep_untimed)
    cleaned = Cleaned(rows.rejected, timed, times, dropped=rows.dropped, ratings=ratings)
    if not len(timed):
        return cleaned
    cleaned.ids = {role: numberings[role].code(rows.cells[role], integer[role]) for role in ID_ROLES}
    for role in CATEGORY_ROLES:
        if role in columns:
            cleaned.categories[role] = pc.dictionary_encode(rows.text(role))
    if "title" in columns:
        cleaned.titles = first_titles(rows.cells["item"], rows.text("title"))
    return cleaned


class _Rows:
    """The rows of a piece that are still kept. A dropped row's other cells are never read."""

    def __init__(self, parse: Parse, table: Table, columns: Columns) -> None:
        piece = parse()
        self.table, self.columns, self.where = table, columns, piece.where
        self.cells: dict[Role, pa.Array] = {
            role: cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
            for role, cells in zip(columns, piece.columns, strict=True)
        }
        self.positions = np.arange(len(self.cells["user"]))
        self.rejected: Mask = np.zeros(len(self.positions), bool)
        self.dropped: Counter[str] = Counter()

    def read_ids(self, role: Role) -> bool:
        """Turn a column into ids, and say whether they were integers."""
        with self._naming_bad_cells(role):
            self.cells[role], integer = as_ids(self.cells[role])
        self._drop(f"no {role}", ~filled(self.cells[role]))
        return integer

    def text(self, role: Role) -> pa.Array:
        with self._naming_bad_cells(role):
            return as_text(self.cells[role])

    def drop_repeated_headers(self) -> None:
        """As when parts were joined with `cat`."""
        header = self.table.header
        if not header or not self.table.sample:
            return

        def has_name(role: Role) -> Mask:
            return to_numpy(pc.equal(self.cells[role], text_scalar(header[self.columns[role]])))

        if has_name("user").any():
            self._drop("repeated header", has_name("user") & has_name("item"))

    def filter_by_label(self) -> None:
        if "label" in self.cells:
            with self._naming_bad_cells("label"):
                labels = as_numbers(self.cells["label"], sign_only=True)
            self._reject("label is not yes", labels <= 0)
            self._drop("label is not yes", np.isnan(labels))

    def filter_by_quantity(self) -> None:
        if "quantity" in self.cells:
            with self._naming_bad_cells("quantity"):
                quantities = as_numbers(self.cells["quantity"], sign_only=True)
            self._drop("quantity is zero or less", quantities <= 0)

    def filter_by_status(self) -> None:
        if "status" in self.cells:
            for status in filter(is_called_off, pc.unique(self.text("status")).to_pylist()):
                matches = to_numpy(pc.equal(self.text("status"), text_scalar(status)))
                self._drop(f"status is {shorten(kind_name(status))}", matches)

    def filter_by_rating(self, least: float | None) -> Ratings:
        if "rating" not in self.cells:
            return Ratings()
        with self._naming_bad_cells("rating"):
            ratings = as_numbers(self.cells["rating"], sign_only=False)
        if least is None:
            ratings = ratings[~self.rejected]
            return Ratings(
                negative=int(np.count_nonzero(ratings < 0)),
                zero=int(np.count_nonzero(ratings == 0)),
                graded=bool(((ratings > 0) & (ratings != 1)).any()),
                missing=bool(np.isnan(ratings).any()),
                lowest=float(np.fmin.reduce(ratings, initial=np.inf)),
            )
        # In the column's own precision, or a float32 3.1 would be below 3.1.
        threshold = np.float32(least) if self.cells["rating"].type == pa.float32() else least
        self._reject(f"rating is below {least:g}", ratings < threshold)
        self._drop("no rating", np.isnan(ratings))
        return Ratings()

    def read_times(self, options: ReadOptions, keep_untimed: bool) -> tuple[Mask, Times | None]:
        """Which of the rows have a time, and those times."""
        if "time" not in self.cells:
            return np.zeros(len(self.positions), bool), None
        if "clock" in self.cells:
            parts = self.text("time"), self.text("clock")
            self.cells["time"] = pc.binary_join_element_wise(*parts, text_scalar(" "))
        with self._naming_bad_cells("time"):
            times = as_times(self.cells["time"], options.date_order)
        timed = np.atleast_2d(times.values)[0] != NO_TIME
        if not timed.all():
            times = times._replace(values=times.values[..., timed])
            if not keep_untimed:
                timed = timed[self._drop("no time", ~timed)]
        return timed, times if timed.any() else None

    def _reject(self, reason: str, mask: Mask) -> None:
        self.dropped[reason] += int(np.count_nonzero(mask & ~self.rejected))
        self.rejected |= mask

    def _drop(self, reason: str, mask: Mask) -> Mask:
        """Drop the marked rows, and say which stay. A rejection always stays, and was counted already."""
        keep = ~mask | self.rejected
        if not keep.all():
            self.dropped[reason] += len(keep) - int(np.count_nonzero(keep))
            self.positions = self.positions[keep]
            self.rejected = self.rejected[keep]
            self.cells = {role: where_true(cells, keep) for role, cells in self.cells.items()}
        return keep

    @contextmanager
    def _naming_bad_cells(self, role: Role) -> Iterator[None]:
        try:
            yield
        except BadValue as bad:
            place = f"{self.table.name}, {self.where(int(self.positions[bad.row]))}"
            cell = f"{_shown(self.cells[role], bad.row)} in {column_name(self.table, self.columns[role])}"
            fix = "" if role in ID_ROLES else f" Mend it, or pass --{role} none to leave the column out."
            raise FuserecError(f"{place}: the {role} {cell} {bad.problem}.{fix}") from None


def _shown(cells: pa.Array, row: int) -> str:
    try:
        return shorten(as_text(cells[row : row + 1])[0].as_py())
    except BadValue:
        return "value"
