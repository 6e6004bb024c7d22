"""A table of carts to complete: a row for each item, with its basket and perhaps its user."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data.arrow import take, text_array, to_numpy, where_true
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import locate
from fuserec.io.header import Request
from fuserec.io.names import Role, all_names, matches, plain, plain_names
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import BadValue, Table
from fuserec.io.values import as_ids, filled

_ROLES: tuple[Role, ...] = ("basket", "item", "user")  # as they stand in a table with no header


class CartTable(NamedTuple):
    """The carts are in the order of their first rows."""

    baskets: pa.Array
    """Each cart's id."""
    users: pa.Array | None
    """Each cart's user as text, or null. None if there is no such column."""
    carts: Ints
    """The cart of each of `items`."""
    items: pa.Array


def read_carts(source: Any, like: Reading, options: ReadOptions | None = None) -> CartTable:
    """The carts in a source.

    Args:
        source: Anything that `read` takes.
        like: How a model's log was read, for the names of its columns.
        options: How the source is laid out, and which columns hold the ids.
    """
    if isinstance(source, CartTable):
        return source
    options = options or ReadOptions()
    names = {role: all_names(role) | plain_names(getattr(options, role), like.get(role)) for role in _ROLES}
    request = Request(options, (names["basket"] | names["user"], names["item"]), like)
    pieces: dict[Role, list[pa.Array]] = {role: [text_array([])] for role in _ROLES}
    has_users, is_integer = False, True
    for table in tables(source, request):
        columns = _columns(table, options, like)
        has_users |= "user" in columns
        positions = sorted(set(columns.values()))
        for parse in table.load(positions):
            cells, where = parse()
            try:
                ids = {role: as_ids(cells[positions.index(position)]) for role, position in columns.items()}
                nameless = ~filled(ids["basket"][0]) & filled(ids["item"][0])
                if nameless.any():
                    raise BadValue(nameless.argmax(), "of a basket is missing")
            except BadValue as bad:
                raise FuserecError(f"{table.name}, {where(bad.row)}: an id {bad.problem}.") from None
            is_integer &= ids["basket"][1]
            is_row = filled(ids["basket"][0])
            for role in _ROLES:
                text = ids[role][0] if role in ids else as_ids(pa.nulls(len(is_row), pa.string()))[0]
                pieces[role].append(where_true(text, is_row))
    found = _grouped(*(tidy(pa.concat_arrays(pieces[role])) for role in _ROLES))
    baskets = Ids(found.baskets, is_integer and len(found.baskets) > 0).as_given
    return found._replace(baskets=baskets, users=found.users if has_users else None)


def _columns(table: Table, options: ReadOptions, like: Reading) -> dict[Role, int]:
    """As given, as in the model's log, by name or else by position. With no baskets, each user has one."""
    given = {role: str(getattr(options, role)) for role in _ROLES if getattr(options, role) is not None}
    columns = {role: locate(table, role, name) for role, name in given.items() if name != "none"}
    for role in _ROLES:
        free = [position for position in range(table.width) if position not in columns.values()]
        found = _named(table, role, like, free) if table.header else free
        if role not in given and found:
            columns[role] = found[0]
    if "basket" not in columns and "user" in columns:
        columns["basket"] = columns["user"]
    for role in ("basket", "item"):
        if role not in columns:
            raise FuserecError(
                f"Cannot tell which column of {table.name} holds the {role}s. "
                "Name the columns basket, item and, if there is one, user."
            )
    return columns


def _named(table: Table, role: Role, like: Reading, free: list[int]) -> list[int]:
    names = [plain(name) if position in free else "" for position, name in enumerate(table.header or [])]
    remembered = plain_names(like.get(role))
    return [position for position, name in enumerate(names) if name in remembered] or matches(role, names)


def _grouped(baskets: pa.Array, items: pa.Array, users: pa.Array) -> CartTable:
    """Users may share a basket's id, as where each one's are numbered from 1."""
    basket_codes, user_codes = (to_numpy(pc.dictionary_encode(ids).indices) for ids in (baskets, users))
    # An export may name the customer in only one row of an order.
    named = np.flatnonzero(filled(users))
    first_named = np.full(len(baskets), -1)
    first_named[basket_codes[named[::-1]]] = named[::-1]
    user_rows = first_named[basket_codes]
    user_rows[named] = named
    keys = basket_codes.astype(np.int64) << 32 | np.where(user_rows < 0, 0, user_codes[user_rows] + 1)
    _, firsts, carts = np.unique(keys, return_index=True, return_inverse=True)
    carts, firsts = firsts.argsort().argsort()[carts], np.sort(firsts)
    is_item = filled(items)
    return CartTable(
        take(baskets, firsts), take(users, user_rows[firsts]), carts[is_item], where_true(items, is_item)
    )
