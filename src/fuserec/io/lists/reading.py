"""Read another system's lists from files or a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import where_true
from fuserec.data.ids import Ids
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import column_name
from fuserec.io.header import Request
from fuserec.io.lists import places, shapes
from fuserec.io.lists.columns import LIST_NAMES, Order, given_order, layout_of, named_order
from fuserec.io.lists.options import ListOptions
from fuserec.io.lists.places import Key
from fuserec.io.lists.shapes import Sheet
from fuserec.io.names import matches, plain
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import Table
from fuserec.io.values import filled, refuse

_OPTIONS = [field.name for field in fields(ListOptions)]
_SHARED = [field.name for field in fields(ReadOptions) if field.name in _OPTIONS]
_ORDERS = {"rank": "ranked by {}", "score": "highest {} first", "distance": "lowest {} first"}


class Exported(NamedTuple):
    """The lists of a file. The arrays have an entry for each listed item, list by list and best first."""

    name: str
    note: str
    """How it was read."""
    user_ids: Ids
    item_ids: Ids
    users: Ints
    items: Ints
    places: Ints
    """Counted from 0. They may have gaps."""


class _Part(NamedTuple):
    """A table with one row for each place in a list."""

    name: str
    layout: str
    users: pa.Array
    items: pa.Array
    keys: list[Key]
    """The one that orders it, or else any columns that might."""
    is_bare: bool
    """Whether it has a row for each item, and nothing says that their order is meant."""


def read_lists(source: Any, like: Reading, known: Ids, **options: Any) -> Exported:
    """Read lists.

    Args:
        source: Anything that `read` takes.
        like: How the log was read, for its encoding and the names of its columns.
        known: The items of the logs, which tell an id with a space in it from a list of ids.
        **options: The fields of `ListOptions`.
    """
    for name in options.keys() - _OPTIONS:
        raise FuserecError(f"There is no option {name!r} for lists. The options are {', '.join(_OPTIONS)}.")
    if hasattr(source, "tocoo") or isinstance(source, np.ndarray):
        raise FuserecError("A matrix has no ids. Give lists as a table of user, item and rank.")
    given = ListOptions(**options)
    with _own_flags():
        found = [_part(table, given, like, known) for table in tables(source, _request(given, like))]
        parts = [part for part in found if filled(part.items).any()]
        if not parts:
            raise FuserecError(f"There are no lists in {found[0].name if found else source}.")
        return _joined(parts, given)


@contextmanager
def _own_flags() -> Iterator[None]:
    """The reader's messages name the log's flags, and lists have their own."""
    try:
        yield
    except FuserecError as error:
        flags = rf"(?<![\w-])--(no-)?({'|'.join(_OPTIONS)})\b"
        raise FuserecError(re.sub(flags, r"--\1lists-\2", str(error))) from None


def _request(options: ListOptions, like: Reading) -> Request:
    layout = ReadOptions(**{name: getattr(options, name) for name in _SHARED})
    users, items = Request.for_log(layout, like).keys
    # Lines of equal length are lists too, unless their users recur.
    usual = {"format": "adjacency", "encoding": like.get("encoding")}
    return Request(layout, (users, items | LIST_NAMES), usual, has_lists=True)


def _part(table: Table, options: ListOptions, like: Reading, known: Ids) -> _Part:
    user, items = layout_of(table, options, like)
    given = given_order(table, options)
    others = [n for n in range(table.width) if n != user and n not in items]
    if given:
        others = [given[1]]
    elif len(items) > 1:
        others = []
    elif table.header:
        others = [n for n in others if table.header[n]]  # pandas' index has no name
        named = named_order(table.name, [column_name(table, n) for n in others], options)
        others = [others[named[1]]] if named else others
    positions = [user, *items, *others]
    whole = Sheet.of(table, positions, [column_name(table, n) for n in positions])
    whole = shapes.below_numbers(whole, table)
    sheet = _long(whole, len(items), known)
    users, listed = sheet.ids(0), sheet.ids(1)
    has_user = filled(users)
    keys = _keys(sheet, (given[0], 0) if given else None, options, has_user & filled(listed))
    columns = whole.titles[1] if len(items) == 1 else f"{whole.titles[1]} to {whole.titles[len(items)]}"
    return _Part(
        table.name,
        f"{table.kind}; user = {whole.titles[0]}, item = {columns}",
        where_true(users, has_user),
        where_true(listed, has_user),
        [key._replace(values=key.values[has_user]) for key in keys],
        sheet is whole,
    )


def _long(sheet: Sheet, width: int, known: Ids) -> Sheet:
    """The sheet with a row for each listed item: its user, the item, and any further columns."""
    if width > 1:
        return shapes.stacked(sheet)
    sheet = shapes.with_records(sheet)
    if not shapes.is_list(sheet.columns[1]):
        return shapes.split_text(sheet, known) or sheet
    long = shapes.unpacked(sheet)
    item = 1 + next(iter(matches("item", [plain(title) for title in long.titles[1:]])), 0)
    order = [0, item, *(n for n in range(1, len(long.columns)) if n != item)]
    return long._replace(titles=[long.titles[n] for n in order], columns=[long.columns[n] for n in order])


def _keys(sheet: Sheet, given: tuple[Order, int] | None, options: ListOptions, needed: Mask) -> list[Key]:
    """The column that orders the lists, or else the columns of numbers."""
    if given and len(sheet.columns) < 3:
        raise FuserecError(f"{sheet.name} has whole lists in its rows, so no other column can order them.")
    named = given or named_order(sheet.name, sheet.titles[2:], options)
    if named:
        column = 2 + named[1]
        values = sheet.numbers(column)
        with sheet.naming(column):
            refuse(np.isnan(values) & needed, "is empty, so the item has no place")
        return [Key(sheet.titles[column], values, named[0])]
    keys = []
    for column in range(2, len(sheet.columns)):
        with suppress(FuserecError):
            keys.append(Key(sheet.titles[column], sheet.numbers(column)))
    return keys


def _joined(parts: list[_Part], options: ListOptions) -> Exported:
    name = parts[0].name
    for part in parts:
        if [(key.title, key.order) for key in part.keys] != [(key.title, key.order) for key in parts[0].keys]:
            raise FuserecError(f"{name} and {part.name} do not order their lists by the same column.")
    user_ids, users = Ids.number(pa.concat_arrays([part.users for part in parts]))
    item_ids, items = Ids.number(pa.concat_arrays([part.items for part in parts]))
    keys = [
        key._replace(values=np.concatenate([part.keys[n].values for part in parts]))
        for n, key in enumerate(parts[0].keys)
    ]
    key = keys[0] if keys and keys[0].order else None
    if key is None and "none" not in (options.rank, options.score):
        key = places.among_unnamed(name, users, keys)
        if not keys and parts[0].is_bare:
            places.check_rows(name, users, items)
    elif key and key.order == "score" and options.score is None:
        places.check_scores(name, users, key)
    if key:  # only a row with no item can lack a value
        valued = ~np.isnan(key.values)
        users, items, key = users[valued], items[valued], key._replace(values=key.values[valued])
    rows, positions = places.placed(name, users, items, key)
    has_item = filled(item_ids.text)[items[rows]]  # an empty cell has held its place until now
    rows = rows[has_item]
    order = _ORDERS[key.order].format(key.title) if key and key.order else "in the order given"
    more = f" and {len(parts) - 1} more" if len(parts) > 1 else ""
    note = f"{name}{more}: {parts[0].layout}; {order}"
    return Exported(name, note, user_ids, item_ids, users[rows], items[rows], positions[has_item])
