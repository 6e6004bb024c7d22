"""Take users or items out of a fitted model, with no new fit."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Id, Ids, Interactions
from fuserec.data.interactions import ASIDES
from fuserec.errors import FuserecError
from fuserec.ranking.popularity import popularity
from fuserec.ranking.recommender import Recommender
from fuserec.ranking.requests import Several, UnknownIdsWarning, examples, listed
from fuserec.ranking.scorer import Scorer
from fuserec.ranking.tables import Factors, Neighbours, Table

_NETWORK_TABLE = "table"  # in `state`: a row for each user, and then for each item that has events


def forget(rec: Recommender, users: Several = (), items: Several = ()) -> Recommender:
    """The model without these users and items, or `rec` itself if it has none of them.

    Their ids, events, rejections, returns, titles, attributes and vectors go, and so do any user and any item
    outside the catalogue who are left with no event. What their events taught the weights of other users and
    items stays until the next `fit`. Ids that the model lacks are named in an `UnknownIdsWarning`.

    Args:
        rec: The model. It is not changed.
        users: One id or several.
        items: One id or several.
    """
    old, logs = rec.data, [rec.data, *filter(None, (getattr(rec.data, name) for name in ASIDES))]
    users = _held(listed(users), [log.users for log in logs], "user")
    items = _held(listed(items), [log.items for log in logs], "item")
    if not users and not items:
        return rec
    data = _without(old, users, items)
    if not len(data.events):
        raise FuserecError("That would leave the model with no events. Delete its folder instead.")
    user_rows, item_rows = old.users.find(data.users), old.items.find(data.items)
    tables = {name: _narrowed(one, user_rows, item_rows) for name, one in rec.scorer.tables.items()}
    scorer = Scorer(len(item_rows), **tables).with_terms(rec.scorer.terms)
    pipelines = {
        name: one._replace(scorer=scorer if one.scorer is rec.scorer else scorer.with_terms(one.scorer.terms))
        for name, one in rec.pipelines.items()
    }
    state, fallback = _state(rec, data, user_rows, item_rows), _fallback(rec, data, item_rows)
    return replace(
        rec, data=data, scorer=scorer, pipelines=pipelines, state=state, fallback=fallback, index=None
    )


def _held(asked: list[Id], places: list[Ids], role: str) -> list[Id]:
    """The ids that are in any of these places."""
    is_held = np.max([ids.find(asked) for ids in places], axis=0) >= 0
    unknown = [asked[place] for place in np.flatnonzero(~is_held)]
    if unknown:
        warnings.warn(f"Not in the model, so not forgotten: {role} {examples(unknown)}", UnknownIdsWarning, 3)
    return [asked[place] for place in np.flatnonzero(is_held)]


def _without(log: Interactions, users: list[Id], items: list[Id]) -> Interactions:
    asides: dict[str, Any] = {
        name: _without(aside, users, items) or None for name in ASIDES if (aside := getattr(log, name))
    }
    catalogue = log.catalogue
    if catalogue is not None and items:
        catalogue = catalogue.for_items(catalogue.ids.subset(np.flatnonzero(_others(catalogue.ids, items))))
    keep = (
        _others(log.users, users).repeat(log.events.rows.sizes) & _others(log.items, items)[log.events.items]
    )
    # The notes of a log that was just read may quote ids.
    return replace(log, catalogue=catalogue, notes=(), **asides).select(keep)


def _others(ids: Ids, named: list[Id]) -> Mask:
    others = np.ones(len(ids) + 1, bool)  # the spare last place takes the unknown
    others[ids.find(named)] = False
    return others[:-1]


def _narrowed(table: Table, users: Ints, items: Ints) -> Table:
    """The table of only these users and items."""
    if isinstance(table, Factors):
        own = None if table.own is None else table.own[users]
        return table._replace(items=table.items[items], history=table.history[items], own=own)
    if not isinstance(table, Neighbours):
        return table[items]
    size = table.rows.height
    if len(items) == size:
        return table
    if table.is_dense:
        return Neighbours.dense(table.weights.reshape(size, size)[np.ix_(items, items)], table.power)
    numbers = np.full(size, -1, np.int32)
    numbers[items] = np.arange(len(items))
    columns = numbers.take(table.rows.indices)
    keep = (columns >= 0) & (numbers >= 0).repeat(table.rows.sizes)
    indptr = table.rows.indptr[np.append(items, size)]
    indptr -= np.searchsorted(np.flatnonzero(~keep), indptr)
    return Neighbours(Rows(indptr, columns[keep]), table.weights[keep], table.power)


def _state(rec: Recommender, data: Interactions, users: Ints, items: Ints) -> Mapping[str, Floats]:
    """An update starts any other array with a row for each user or item afresh, so those are left out."""
    if not rec.state:
        return {}
    was_trained, user_count = ~rec.data.is_new, len(rec.data.users)
    trained_count = int(was_trained.sum())
    heights = user_count, trained_count, len(was_trained), user_count + trained_count
    state = {name: one for name, one in rec.state.items() if not one.ndim or len(one) not in heights}
    if _NETWORK_TABLE in rec.state:
        item_rows = user_count + np.cumsum(was_trained)[items[~data.is_new]] - 1
        state[_NETWORK_TABLE] = rec.state[_NETWORK_TABLE][np.append(users, item_rows)]
    return state


def _fallback(rec: Recommender, data: Interactions, items: Ints) -> Floats | None:
    """One that a fit made is counted again."""
    if rec.fallback is None or "fallback_days" not in rec.info:
        return None if rec.fallback is None else rec.fallback[items]
    days = rec.info["fallback_days"]
    return popularity(data, None if days is None else days * 86_400)
