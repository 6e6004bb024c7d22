"""From a table of any shape to one row for each listed item."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data.arrow import take, to_numpy
from fuserec.data.ids import Ids, tidy
from fuserec.errors import FuserecError
from fuserec.io.table import BadValue, Table, shorten
from fuserec.io.values import Numbers, as_ids, as_numbers, as_text, filled

_AROUND_A_LIST = "[]{}() "
_NUMPY_SCALAR = r"np\.\w+\(([^)]*)\)"  # as a Python list prints it
_AROUND_AN_ID = "'\" "


class Sheet(NamedTuple):
    """Some whole columns of a table."""

    name: str
    titles: list[str]
    """What a message calls each column."""
    columns: list[pa.Array]
    where: Callable[[int], str]

    @classmethod
    def of(cls, table: Table, positions: Sequence[int], titles: list[str]) -> Sheet:
        pieces = [parse() for parse in table.load(positions)]
        columns = [_joined([piece.columns[n] for piece in pieces]) for n in range(len(positions))]
        starts = np.cumsum([0, *(len(piece.columns[0]) for piece in pieces)])
        places = [piece.where for piece in pieces]

        def where(row: int) -> str:
            number = int(np.searchsorted(starts, row, "right")) - 1
            return places[number](row - int(starts[number]))

        return cls(table.name, titles, columns, where)

    def ids(self, column: int) -> pa.Array:
        with self.naming(column):
            return tidy(as_ids(self.columns[column])[0])

    def numbers(self, column: int) -> Numbers:
        with self.naming(column):
            return as_numbers(self.columns[column], is_rating=True)

    @contextmanager
    def naming(self, column: int) -> Iterator[None]:
        """Turn a bad cell of a column into an error that says where it is."""
        try:
            yield
        except BadValue as bad:
            place = f"{self.name}, {self.where(bad.row)}"
            raise FuserecError(f"{place}: the cell in {self.titles[column]} {bad.problem}.") from None

    def spread(self, rows: Ints, titles: list[str], columns: list[pa.Array]) -> Sheet:
        """Another sheet, whose rows come from these rows of this one. Its first column stays the users."""
        users = take(self.columns[0], rows)
        where = self.where
        return Sheet(self.name, [self.titles[0], *titles], [users, *columns], lambda row: where(rows[row]))


def below_numbers(sheet: Sheet, table: Table) -> Sheet:
    """Without a first row of 0, 1, 2 and so on, which is how pandas names the columns of an array."""
    if table.header or table.width < 4 or list(table.sample[0]) != list(map(str, range(table.width))):
        return sheet
    rows = np.arange(1, len(sheet.columns[0]))
    return sheet.spread(rows, sheet.titles[1:], [column[1:] for column in sheet.columns[1:]])


def stacked(sheet: Sheet) -> Sheet:
    """From users and a column for each place in their lists."""
    height, width = len(sheet.columns[0]), len(sheet.columns) - 1
    by_column = pa.concat_arrays([sheet.ids(column) for column in range(1, width + 1)])
    items = take(by_column, np.arange(width * height).reshape(width, height).T.ravel())
    return sheet.spread(np.arange(height).repeat(width), [sheet.titles[1]], [items])


def is_list(cells: pa.Array) -> bool:
    return hasattr(cells.type, "value_field")


def with_records(sheet: Sheet) -> Sheet:
    """The same, with its second column parsed if that holds lists of JSON objects."""
    cells = sheet.columns[1]
    if cells.type != pa.string() or not pc.any(pc.match_substring_regex(cells[:1000], r"^\[\s*\{")).as_py():
        return sheet
    with suppress(ValueError, TypeError, RecursionError):  # `split_text` then says what is wrong
        lists = [json.loads(cell or "[]", parse_int=str, parse_float=str) for cell in cells.to_pylist()]
        return sheet._replace(titles=sheet.titles[:2], columns=[sheet.columns[0], pa.array(lists)])
    return sheet


def unpacked(sheet: Sheet) -> Sheet:
    """From users and a list in the second column. A record's fields, and any like lists, become columns."""
    rows = to_numpy(pc.list_parent_indices(sheet.columns[1]))
    titles: list[str] = []
    columns: list[pa.Array] = []
    for title, cells in zip(sheet.titles, sheet.columns, strict=True):
        if not is_list(cells) or not np.array_equal(to_numpy(pc.list_parent_indices(cells)), rows):
            continue
        values = cells.flatten()
        if pa.types.is_struct(values.type):
            titles += [shorten(field.name) for field in values.type]
            columns += values.flatten()
        else:
            titles.append(title)
            columns.append(values)
    return sheet.spread(rows, titles, columns)


def split_text(sheet: Sheet, known: Ids) -> Sheet | None:
    """From users and a list that is written as text, such as `[4, 9]`, `4 9` or `4|9`. None if it is not."""
    with sheet.naming(1):
        cells = as_text(sheet.columns[1])
    sample = cells.slice(0, 1000).to_pylist()
    # An id may itself hold a space or a comma, so the known ones settle it.
    strange = [cell for cell, number in zip(sample, known.find(sample), strict=True) if cell and number < 0]
    lists = [cell for cell in strange if re.search(r"^\[|[\s,;|]", cell)]
    if len(lists) <= np.count_nonzero(filled(cells)[:1000]) / 2 or _users_recur(sheet):
        return None
    if nested := next((cell for cell in lists if re.search(r"^[\[({]\s*[\[({]|:\s*-?\d*\.\d", cell)), None):
        raise FuserecError(
            f"{sheet.name} has more than ids in a list: {shorten(nested)}. Export a row for each item."
        )
    text = "\n".join(lists)
    cells = pc.replace_substring_regex(cells, _NUMPY_SCALAR, r"\1") if "np." in text else cells
    separator = next((re.escape(mark) for mark in "|;," if mark in text), r"\s+")
    pieces = pc.split_pattern_regex(pc.utf8_trim(cells, _AROUND_A_LIST), separator)
    items = pc.utf8_trim(pieces.flatten(), _AROUND_AN_ID)
    return sheet.spread(to_numpy(pc.list_parent_indices(pieces)), [sheet.titles[1]], [items])


def _users_recur(sheet: Sheet) -> bool:
    users = sheet.ids(0)
    return bool(pc.count_distinct(users).as_py() <= len(users) / 2)


def _joined(pieces: list[pa.Array]) -> pa.Array:
    if len({piece.type for piece in pieces}) > 1:  # a piece of JSON with mixed types comes as text
        pieces = [piece.cast(pa.string()) for piece in pieces]
    return pa.concat_arrays(pieces) if pieces else pa.nulls(0, pa.string())
