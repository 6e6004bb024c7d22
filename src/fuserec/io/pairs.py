"""Pairs of a user and an item, such as those to score or to deny. Unlike a log's, they stay as given."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import pyarrow as pa

from fuserec.data.arrow import where_true
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Interactions, Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import choose
from fuserec.io.header import Request
from fuserec.io.names import ID_ROLES, ROLES
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import BadValue, Table
from fuserec.io.values import as_ids, filled

FEW = 1000


class Pairs(NamedTuple):
    """Ids in the order of their source, with any repeats. A missing id is empty."""

    users: Ids | list[str]
    """A few are a list, since Arrow would hash all of a model's ids to find them."""
    items: Ids | list[str]


def read_pairs(source: Any, like: Reading, options: ReadOptions | None = None) -> Pairs:
    """The pairs in a source.

    Args:
        source: A list of (user, item), a log, or anything that `read` takes.
        like: How a model's log was read, for the names of its columns.
        options: How the source is laid out, and which columns hold the ids.
    """
    if isinstance(source, Pairs):
        return source
    if isinstance(source, Interactions):
        return Pairs(source.users.subset(source.pairs.owners()), source.items.subset(source.pairs.indices))
    if isinstance(source, list | tuple | set | frozenset | zip):
        source = list(source)
        if not source or not all(isinstance(one, PathLike) for one in source):
            return _of_list(source)
    only_ids: dict[str, Any] = {role: "none" for role in ROLES if role not in ID_ROLES}
    options = replace(options or ReadOptions(), **only_ids)
    pieces = [
        piece
        for table in tables(source, Request.for_log(options, like))
        for piece in _of(table, options, like)
    ]
    if not pieces:
        return Pairs([], [])
    sides = [tidy(pa.concat_arrays(side)) for side in zip(*pieces, strict=True)]
    return Pairs(*(side.to_pylist() if len(side) <= FEW else Ids(side) for side in sides))


def _of_list(pairs: list[Any]) -> Pairs:
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise FuserecError(f"Expected a list of (user, item) pairs, but it holds {pair!r}.")
    return Pairs(*(["" if pair[side] is None else str(pair[side]) for pair in pairs] for side in (0, 1)))


def _of(table: Table, options: ReadOptions, like: Reading) -> list[tuple[pa.Array, pa.Array]]:
    try:
        columns = choose(table, options, like)
    except FuserecError:
        if options.user or options.item:
            raise
        # The reader's own advice names flags that belong to a log.
        raise FuserecError(
            f"Cannot tell which columns of {table.name} hold the users and the items. "
            "Give it a header that names them user_id and item_id."
        ) from None
    pieces = []
    for parse in table.load([columns[role][0].position for role in ID_ROLES]):
        cells, where = parse()
        try:
            users, items = (as_ids(column)[0] for column in cells)
        except BadValue as bad:
            raise FuserecError(f"{table.name}, {where(bad.row)}: an id {bad.problem}.") from None
        is_row = filled(users) | filled(items)
        pieces.append((where_true(users, is_row), where_true(items, is_row)))
    return pieces
