"""Add later events to earlier ones. Both are in one numbering, with a row for each user."""

from dataclasses import replace

import numpy as np

from fuserec.arrays import Ints, Mask
from fuserec.data.events import NO_BASKET, Events, Kinds


def merge(old: Events, new: Events, now: int = 0) -> Events:
    """The events of both, where exports may overlap: what `old` already holds is no repeat."""
    return append(old, not_held(old, new), now)


def not_held(old: Events, new: Events) -> Events:
    """Those of the new events that a merge adds."""
    old, new = _with_same_kinds(old, new)
    return new.select(~_already_held(old, new))


def append(old: Events, new: Events, now: int = 0) -> Events:
    """The events of both, with the times and the order that `old` has.

    New events with no time come after all the old ones, and after `now`.
    """
    old, new = _with_same_kinds(old, new)
    if not old.has_order and old.kinds is None:
        return Events(old.rows.union(new.rows))
    times = baskets = kinds = None
    if old.times is not None:
        later = new.times if new.times is not None else old.times.max(initial=now) + 1 + new.steps
        times = np.concatenate([old.times, later])
    if old.has_order and (old.baskets is not None or new.baskets is not None):
        baskets = np.concatenate([_baskets(old), _baskets(new)])
    if old.kinds and new.kinds:
        kinds = old.kinds._replace(codes=np.concatenate([old.kinds.codes, new.kinds.codes]))
    return Events.from_columns(
        old.rows.height,
        np.concatenate([old.rows.owners(), new.rows.owners()]),
        np.concatenate([old.items, new.items]),
        times,
        baskets,
        kinds,
        # With no times, new events that name no basket can only be told apart by their order.
        old.ordered or (old.times is None and old.has_order and new.baskets is None),
        None
        if old.quantities is None and new.quantities is None
        else np.concatenate([old.amounts, new.amounts]),
    )


def undone(rejections: Events, events: Events) -> Mask:
    """The rejections that a later like overrides. Unless both have times, every one of `events` is later."""
    likes = events.targets
    places = likes.pairs.locate(rejections.rows.owners(), rejections.items)
    if rejections.times is None or likes.times is None:
        return places >= 0
    latest = np.append(likes.latest_times, np.iinfo(np.int64).min)  # the last is for a pair with no like
    overridden: Mask = rejections.times < latest[places]
    return overridden


def _baskets(events: Events) -> Ints:
    return np.full(len(events), NO_BASKET, np.int32) if events.baskets is None else events.baskets


def _with_same_kinds(old: Events, new: Events) -> tuple[Events, Events]:
    """Both under one list of names, with the earlier targets. An event of no stated kind is a target."""
    stated = [events.kinds for events in (old, new) if events.kinds]
    if not stated:
        return old, new
    names = tuple(dict.fromkeys(name for kinds in stated for name in (*kinds.names, *kinds.targets)))
    targets = stated[0].targets

    def recoded(events: Events) -> Events:
        kinds = events.kinds or Kinds(np.zeros(len(events), np.int16), targets[:1], targets)
        codes = np.array([names.index(name) for name in kinds.names], np.int16)[kinds.codes]
        return replace(events, kinds=Kinds(codes, names, targets))

    return recoded(old), recoded(new)


def _already_held(old: Events, new: Events) -> Mask:
    """By the surest sign that both logs have: times, baskets, order, or only the pair."""
    if old.times is not None and new.times is not None:
        return _matching(old, new, old.times, new.times)
    if old.baskets is not None and new.baskets is not None:
        return _matching(old, new, old.baskets, new.baskets)
    if old.has_order and new.has_order:
        return _overlapping_runs(old, new)
    return _matching(old, new, np.zeros(len(old), np.int8), np.zeros(len(new), np.int8))


def _matching(old: Events, new: Events, old_marks: Ints, new_marks: Ints) -> Mask:
    """The new events whose user, item, kind and mark are those of an old one."""
    old_users = old.rows.owners()
    shared = np.flatnonzero(new.pairs.contains(old_users, old.items))
    columns = [
        np.concatenate([old_users[shared], new.rows.owners()]),
        np.concatenate([_tokens(old)[shared], _tokens(new)]),
        np.concatenate([old_marks[shared], new_marks]),
    ]
    order = np.lexsort(columns)  # which is stable, so an old event comes before its match
    held = np.zeros(len(order), bool)
    held[order[1:]] = np.all([np.diff(column[order]) == 0 for column in columns], axis=0)
    # A run of equal events is held only if an old one leads it.
    leaders = np.maximum.accumulate(np.where(held[order], 0, np.arange(len(order))))
    held[order] = order[leaders] < len(shared)
    return held[len(shared) :]


def _overlapping_runs(old: Events, new: Events) -> Mask:
    """Each user's first new events, where they repeat the end of the old ones or lie wholly within them."""
    held = np.zeros(len(new), bool)
    old_tokens, new_tokens = _tokens(old), _tokens(new)
    users = np.flatnonzero(new.rows.sizes)
    for user in users[old.pairs.contains(users, new.items[new.rows.indptr[users]])]:
        past = old_tokens[old.rows.indptr[user] : old.rows.indptr[user + 1]]
        first, last = new.rows.indptr[user : user + 2]
        fresh = new_tokens[first:last]
        for start in np.flatnonzero(past == fresh[0]):
            run = past[start : start + len(fresh)]
            if np.array_equal(run, fresh[: len(run)]):
                held[first : first + len(run)] = True
                break
    return held


def _tokens(events: Events) -> Ints:
    """One number for each event's item and kind."""
    if events.kinds is None:
        return events.items
    return events.items.astype(np.int64) * len(events.kinds.names) + events.kinds.codes
