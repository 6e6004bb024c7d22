"""From a piece of a table to the rows of it that may be events or rejections."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import take, text_array, text_scalar, to_arrow, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.conditions import Rule
from fuserec.io.evidence import Column, Columns
from fuserec.io.kinds import FINE, status_of
from fuserec.io.names import ID_ROLES, Role
from fuserec.io.numbering import Codes, Numbering
from fuserec.io.options import ReadOptions
from fuserec.io.placeholders import NOBODY
from fuserec.io.table import BadValue, Parse, shorten
from fuserec.io.times import NO_DATE, Times, as_times
from fuserec.io.titles import Titles, first_titles
from fuserec.io.values import Numbers, as_ids, as_numbers, as_text, filled


@dataclass
class Cleaned:
    """The rows of a piece that are kept, with an account of the rest."""

    rejected: Mask
    """Whether each row says no."""
    dropped: Counter[str]
    ratings: Counter[float]
    """How often each occurs, where no threshold applied to them. A missing one counts as -inf."""
    times: Times | None = None
    quantities: Numbers | None = None
    ids: dict[Role, Codes] = field(default_factory=dict)
    categories: dict[Role, pa.DictionaryArray] = field(default_factory=dict)
    """The baskets, the kinds of event and the statuses."""
    titles: Titles | None = None


@dataclass(frozen=True)
class Cleaner:
    """Parses the pieces of one table and filters their rows. Each counts under its first reason to go."""

    columns: Columns
    rules: Sequence[Rule]
    options: ReadOptions
    numberings: Mapping[Role, Numbering]

    @property
    def positions(self) -> list[int]:
        """The columns that a piece must have."""
        tested = [test.position for rule in self.rules for tests in rule.conditions for test in tests]
        return list(
            dict.fromkeys([*(one.position for some in self.columns.values() for one in some), *tested])
        )

    def clean(self, parse: Parse) -> Cleaned:
        rows = _Rows(parse, self.columns, self.positions)
        rows.read_statuses()
        rows.split_items(self.options.item_separator)
        integer = {role: rows.read_ids(role) for role in ID_ROLES}
        rows.drop_repeated_headers()
        for rule in self.rules:
            rows.filter_by(rule)
        rows.filter_by_label()
        ratings = rows.filter_by_rating(self.options.min_rating)
        cleaned = Cleaned(rows.rejected, rows.dropped, ratings)
        if not len(rows.rejected):
            return cleaned
        cleaned.times = rows.read_times(self.options) if "time" in self.columns else None
        cleaned.quantities = rows.numbers("quantity") if "quantity" in self.columns else None
        cleaned.ids = {role: self.numberings[role].code(rows.cells[role], integer[role]) for role in ID_ROLES}
        for role in ("basket", "event", "status"):
            if role in self.columns:
                cleaned.categories[role] = pc.dictionary_encode(rows.text(role))
        if "title" in self.columns:
            cleaned.titles = first_titles(rows.cells["item"], rows.text("title"))
        return cleaned


def first_lines(is_blank: Mask, *keys: Ints) -> Ints:
    """The row whose status each row has. Some shops give it only on the first line of an order."""
    goes_on = is_blank.copy()
    for key in keys:
        goes_on[1:] &= key[1:] == key[:-1]
    return np.maximum.accumulate(np.where(goes_on, 0, np.arange(len(goes_on))))


class _Rows:
    """The rows of a piece that are still kept. A dropped row's other cells are never read."""

    def __init__(self, parse: Parse, columns: Columns, positions: Sequence[int]) -> None:
        piece = parse()
        self.columns, self.where = columns, piece.where
        # A column is under its position until it has been read for a role.
        self.cells: dict[Role | int, pa.Array] = {
            position: cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
            for position, cells in zip(positions, piece.columns, strict=True)
        }
        self.table = columns["user"][0].table
        self.rows = np.arange(len(piece.columns[0]))
        self.rejected: Mask = np.zeros(len(self.rows), bool)
        self.dropped: Counter[str] = Counter()

    def text(self, role: Role, part: int = 0) -> pa.Array:
        if role in self.cells:
            return self.cells[role]
        with self._reading(role, self.columns[role][part]) as cells:
            return as_text(cells)

    def numbers(self, role: Role) -> Numbers:
        with self._reading(role, self.columns[role][0]) as cells:
            return as_numbers(cells, is_rating=role == "rating")

    def read_statuses(self) -> None:
        """One status for each row, from all the columns that give one."""
        if "status" not in self.columns:
            return
        names = [column.name for column in self.columns["status"]]
        parts = [self.text("status", part) for part in range(len(names))]
        coded = pc.dictionary_encode(pc.binary_join_element_wise(*parts, text_scalar("\0")))
        statuses = [status_of(names, cells.split("\0")) for cells in coded.dictionary.to_pylist()]
        codes = to_numpy(coded.indices)
        if "" in statuses and set(statuses) - {"", FINE}:
            shown = [self.text(role) for role in ("user", "time", "basket") if role in self.columns]
            keys = [to_numpy(pc.dictionary_encode(text).indices) for text in shown]
            if len(keys) > 1:
                codes = codes[first_lines(np.array([not status for status in statuses])[codes], *keys)]
        self.cells["status"] = take(text_array(statuses), codes)

    def split_items(self, separator: str | None) -> None:
        """A row for each item of a list."""
        position = self.columns["item"][0].position
        lists = self.cells[position]
        if separator not in (None, "none") and not pa.types.is_nested(lists.type):
            lists = pc.split_pattern(self.text("item"), {"space": " "}.get(str(separator), separator))
        if pa.types.is_nested(lists.type) and not pa.types.is_struct(lists.type):
            parents = to_numpy(pc.list_parent_indices(lists))
            self.rows, self.rejected = self.rows[parents], self.rejected[parents]
            self.cells = {key: take(cells, parents) for key, cells in self.cells.items()}
            items = lists.flatten()
            self.cells[position] = pc.utf8_trim(items, "[]{}\"' ") if items.type == pa.string() else items

    def read_ids(self, role: Role) -> bool:
        """Turn a column into ids, and say whether they were integers."""
        first, *others = self.columns[role]
        with self._reading(role, first) as cells:
            ids, integer = as_ids(cells)
        for column in others:
            with self._reading(role, column) as cells:
                # Or visitor 5 would be customer 5.
                spare = pc.replace_substring_regex(as_ids(cells)[0], r"^(\d+)(\.0)?$", r"guest:\1")
            ids, integer = pc.if_else(pc.match_substring_regex(ids, f"^$|{NOBODY}"), spare, ids), False
        self.cells[role] = ids
        self._drop(f"no {role}", ~filled(ids))
        return integer

    def drop_repeated_headers(self) -> None:
        """As when parts were joined with `cat`."""

        def has_name(role: Role) -> Mask:
            return to_numpy(pc.equal(self.cells[role], text_scalar(self.columns[role][0].header)))

        if self.table.header and self.table.is_text and has_name("user").any():
            self._drop("repeated header", has_name("user") & has_name("item"))

    def filter_by(self, rule: Rule) -> None:
        holds = np.zeros(len(self.rows), bool)
        for tests in rule.conditions:
            passes = np.ones(len(self.rows), bool)
            for test in tests:
                with self._reading("cell", Column(self.table, test.position)) as cells:
                    passes &= test.passes(cells)
            holds |= passes
        self._drop(rule.reason, holds != rule.keeps)

    def filter_by_label(self) -> None:
        if "label" in self.columns:
            labels = self.numbers("label")
            self._reject("label is not yes", labels <= 0)
            self._drop("label is not yes", np.isnan(labels))

    def filter_by_rating(self, least: float | None) -> Counter[float]:
        if "rating" not in self.columns:
            return Counter()
        ratings = self.numbers("rating")
        counts = ~self.rejected
        if "quantity" in self.columns:  # a return needs no rating
            counts &= ~(self.numbers("quantity") <= 0)
        if least is None:
            found = pc.value_counts(to_arrow(np.fmax(ratings[counts], -np.inf)))
            return Counter(dict(zip(*(to_numpy(field).tolist() for field in found.flatten()), strict=True)))
        # In the column's own precision, or a float32 3.1 would be below 3.1.
        is_single = self.cells[self.columns["rating"][0].position].type == pa.float32()
        self._reject(
            f"rating is below {least:g}", counts & (ratings < (np.float32(least) if is_single else least))
        )
        self._drop("no rating", counts & np.isnan(ratings))
        return Counter()

    def read_times(self, options: ReadOptions) -> Times:
        """The parts of a time are joined. A count after a day only orders the rows of that day."""
        parts = self.columns["time"]
        has_count = len(parts) == 2 and parts[1].holds(r"\d+") and "%" not in (options.time_format or "")
        texts = [self.text("time", part) for part in range(len(parts))] if len(parts) > 1 else []
        if texts and not has_count:
            joined = pc.binary_join_element_wise(*texts, text_scalar(" "))
            self.cells[parts[0].position] = pc.if_else(to_arrow(filled(texts[0])), joined, texts[0])
        with self._reading("time", parts[0]) as cells:
            times = as_times(cells, options.date_order, options.time_format)
        if not has_count:
            return times
        with self._reading("time", parts[1]) as cells:
            counts = np.nan_to_num(as_numbers(cells)).astype(np.int64)
        return times._replace(values=np.where(times.values > NO_DATE, times.values + counts, times.values))

    def _reject(self, reason: str, mask: Mask) -> None:
        self.dropped[reason] += int(np.count_nonzero(mask & ~self.rejected))
        self.rejected |= mask

    def _drop(self, reason: str, mask: Mask) -> None:
        """A rejection always stays, and was counted already."""
        keep = ~mask | self.rejected
        if not keep.all():
            self.dropped[reason] += len(keep) - int(np.count_nonzero(keep))
            self.rows, self.rejected = self.rows[keep], self.rejected[keep]
            self.cells = {key: where_true(cells, keep) for key, cells in self.cells.items()}

    @contextmanager
    def _reading(self, role: str, column: Column) -> Iterator[pa.Array]:
        """The column's cells. If one cannot be read, the error names it."""
        cells = self.cells[column.position]
        try:
            yield cells
        except BadValue as bad:
            place = f"{self.table.name}, {self.where(int(self.rows[bad.row]))}"
            fix = f" Mend it, or pass --{role} none to leave the column out."
            if role == "time":
                fix = " Give its spelling with --time-format, such as '%d.%m.%Y %H.%M', or pass --time none."
            fix = "" if role in (*ID_ROLES, "cell") else fix
            raise FuserecError(
                f"{place}: the {role} {_shown(cells, bad.row)} in {column} {bad.problem}.{fix}"
            ) from None


def _shown(cells: pa.Array, row: int) -> str:
    try:
        return shorten(as_text(cells[row : row + 1])[0].as_py())
    except BadValue:
        return "value"
