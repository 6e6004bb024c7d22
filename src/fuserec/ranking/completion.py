"""What goes with a cart. A cart is the last basket of its user's history, or the only one of nobody's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Events, Id, Ids, Interactions
from fuserec.data.arrow import take
from fuserec.data.baskets import Baskets
from fuserec.errors import FuserecError
from fuserec.io.carts import CartTable, read_carts
from fuserec.ranking import requests
from fuserec.ranking.constraints import Constraints
from fuserec.ranking.filters import Filters
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.requests import Audience
from fuserec.ranking.results import in_batches, list_table

if TYPE_CHECKING:
    from fuserec.ranking.recommender import Recommender

CARTS_AT_ONCE = 2048  # each of which gets a copy of its user's events
_NO_ID, _NOBODY = pa.nulls(1, pa.string()), np.array([-1])
_EMPTY, _ALONE, _WITH_USER = range(3)  # the ways to complete a cart


class Request(NamedTuple):
    """Some carts, in the model's own numbers."""

    items: Rows
    audience: Audience
    ids: pa.Array = _NO_ID
    shows_users: bool = False


def stream(rec: Recommender, source: Any, k: int, user: Id | None, filters: Filters) -> Iterator[pa.Table]:
    """The rows of `Recommender.complete`, in tables of bounded size."""
    check(rec)
    data, k, scope = rec.data, requests.checked_k(k), filters.scope
    constraints, request = rec.constraints(filters), _request(data, source, user)
    everyone = np.arange(request.items.height)

    def table(rows: slice, histories: Histories) -> pa.Table:
        carts = request.items if rows == slice(None) else request.items.take(everyone[rows])
        lists = rank(rec, histories, carts, k, scope, constraints)
        found = list_table(data, request.ids, everyone[rows], *lists, key="basket_id")
        if not request.shows_users:
            return found
        owners = everyone[rows].repeat((lists[0] >= 0).sum(1))
        return found.append_column("user_id", take(request.audience.shown(data), owners))

    histories = filters.histories(data, request.audience)
    return (table(*batch) for batch in in_batches(histories, min(k, rec.scorer.size), CARTS_AT_ONCE))


def check(rec: Recommender) -> None:
    """Refuse a model that has not learned to complete carts."""
    if "cart" not in rec.pipelines:
        raise FuserecError(_why_not(rec))


def rank(
    rec: Recommender, users: Histories, carts: Rows, k: int, scope: Scope, constraints: Constraints
) -> tuple[Ints, Floats, Mask]:
    """As `Recommender.rank`, with a cart for each history. An empty one gets its user's own list."""
    scope = "seen" if scope == "seen" else "any"
    ways = np.where(users.is_empty, _ALONE, _WITH_USER) * (carts.sizes > 0)
    distinct = set(ways.tolist())
    if len(distinct) == 1:
        return _rank_one_way(rec, distinct.pop(), users, carts, k, scope, constraints)
    shape = carts.height, min(k, rec.scorer.size)
    items, scores, fallback = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape[0], bool)
    for way in distinct:
        rows = np.flatnonzero(ways == way)
        lists = _rank_one_way(rec, way, users.take(rows), carts.take(rows), k, scope, constraints)
        items[rows], scores[rows], fallback[rows] = lists
    return items, scores, fallback


def _rank_one_way(
    rec: Recommender, way: int, users: Histories, carts: Rows, k: int, scope: Scope, constraints: Constraints
) -> tuple[Ints, Floats, Mask]:
    if way == _EMPTY:
        return rec.rank(users, k, scope, constraints)
    if way == _ALONE:  # which reads no times or kinds, so the cart can be the whole history
        pipeline = rec.pipelines["cart"]
        histories = users._replace(events=Events(carts), rows=np.arange(carts.height)).barring(carts)
    else:
        pipeline, histories = rec.pipelines["user cart"], users.with_carts(carts, rec.data.last_time + 1)
    return *constraints.rank(pipeline, histories, k, scope), np.zeros(carts.height, bool)


def _request(data: Interactions, source: Any, user: Id | None) -> Request:
    if isinstance(source, Interactions):
        raise FuserecError("Give carts as a file or a frame of baskets and items, not as a log.")
    # A list is always of ids, even if files have those names.
    if isinstance(source, CartTable) or (
        not isinstance(source, list) and requests.is_log(source, data.items)
    ):
        if user is not None:
            raise FuserecError("A table of carts names its own users. Give `user` only with one cart.")
        return _of_table(data, read_carts(source, data.reading))
    asked = requests.listed(source)
    if any(isinstance(one, list | tuple | set | dict) for one in asked):
        raise FuserecError("A cart is a list of item ids. Give many carts as a table of baskets and items.")
    numbers = sorted({*requests.item_numbers(data.items, asked, "cart").tolist()} - {-1})
    items = Rows(np.array([0, len(numbers)]), np.array(numbers, np.int32))
    if user is not None:
        return Request(items, requests.of_users(data, [user]))
    return Request(items, Audience(Histories(data.events, _NOBODY, _NOBODY, data.end), _NO_ID))


def _of_table(data: Interactions, table: CartTable) -> Request:
    numbers = data.items.find(Ids(table.items))
    requests.warn_of(table.items.take(np.flatnonzero(numbers < 0)).to_pylist(), "carts")
    items = Rows.from_pairs(table.carts[numbers >= 0], numbers[numbers >= 0], len(table.baskets))
    ids = Ids(pa.nulls(items.height, pa.string()) if table.users is None else table.users)
    users = data.users.find(ids)
    histories = Histories(data.events, users, users, data.end, data.exclusions_of(ids))
    shown = Ids(ids.text, data.users.integer and ids.spell_integers()).as_given
    return Request(items, Audience(histories, shown), table.baskets, table.users is not None)


def _why_not(rec: Recommender) -> str:
    if Baskets.of(rec.data) is None:
        return (
            "This model cannot complete carts: its log has no baskets of several items, and no times "
            "that show such visits. Train on a log with baskets (--basket COLUMN) or times, or give the "
            "items to `recommend` as a history."
        )
    return (
        "This model has not learned to complete carts. Only the default model does, unless its `carts` is "
        "None or an earlier release saved it. Train again with no --model."
    )
