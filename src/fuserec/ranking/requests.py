"""From the ids, events and filters that a caller gives to the numbers that a scorer takes."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask
from fuserec.data import Events, Id, Ids, Interactions, Kinds, joining
from fuserec.data.moments import Moment, nanoseconds
from fuserec.errors import FuserecError
from fuserec.ranking.histories import Histories

Several = Id | Iterable[Id]


class Event(TypedDict):
    """A fresh event that says more than its item."""

    item: Id
    time: NotRequired[Moment | None]
    kind: NotRequired[str | None]


History = Id | Iterable[Id | Event]


class UnknownIdsWarning(UserWarning):
    """Some items of a history or a filter are not in the model, and were ignored."""


class Audience(NamedTuple):
    """The users of a request, in its order."""

    histories: Histories
    ids: pa.Array | None = None
    """As they are to be shown. None if the model knows them all."""


def listed(ids: Any) -> list[Any]:
    if isinstance(ids, str):
        return [ids]
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return list(ids.to_pylist())
    if isinstance(ids, Mapping) or hasattr(ids, "columns"):  # iterating would not give its rows
        raise FuserecError(f"Expected a list of ids, not a {type(ids).__name__}. For a log, see fuserec.read.")
    return list(ids) if isinstance(ids, Iterable) else [ids]


def number_of(ids: Ids, asked: Id, role: str) -> int:
    number = int(ids.find([asked])[0])
    if number < 0:
        raise FuserecError(f"The model has no {role} {asked!r}.")
    return number


def checked_k(k: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise FuserecError(f"k must be a whole number of at least 1, not {k!r}.")
    return int(k)


def allowed_items(items: Ids, allow: Several | None, deny: Several | None) -> Mask | None:
    """Which items pass the filters, or None if there are none."""
    if allow is None and deny is None:
        return None
    allowed = np.full(len(items), allow is None)
    for asked, value, where in ((allow, True, "allow list"), (deny, False, "deny list")):
        if asked is not None:
            numbers = _numbers(items, listed(asked), where)
            allowed[numbers[numbers >= 0]] = value
    return allowed


def is_log(source: Any, items: Ids) -> bool:
    """Whether this is a log of many users' events. Text is an item's id unless it can only be a file."""
    if (
        isinstance(source, Interactions | os.PathLike)
        or hasattr(source, "columns")
        or hasattr(source, "tocoo")
    ):
        return True
    if isinstance(source, str):
        return bool(items.find([source])[0] < 0 and os.path.exists(source))  # noqa: PTH110 - Path's can raise
    return isinstance(source, list | tuple) and bool(source) and all(is_log(one, items) for one in source)


def of_users(data: Interactions, users: Sequence[Id] | None) -> Audience:
    """Users with the events that the model has of them. By default, everyone."""
    if users is None:
        return Audience(Histories.of(data))
    numbers = data.users.find(users)
    if not np.count_nonzero(numbers < 0):
        return Audience(Histories.of(data, numbers))
    histories = Histories(data.events, numbers, numbers, data.end, data.exclusions_of(users))
    return Audience(histories, data.users.as_shown(users, numbers))


def of_log(data: Interactions, source: Any) -> Audience:
    """The users of a later log, with their events in it added to those that the model has."""
    from fuserec.io.reading import as_log

    log = as_log(source, data.reading)
    users = log.users.union(log.rejected.users) if log.rejected else log.users
    numbers = data.users.find(users)
    _warn_of(log.items.take(np.flatnonzero(data.items.find(log.items) < 0)).to_pylist(), "histories")
    fresh = log.events_in(users, data.items)
    if log.baskets is not None and data.baskets is not None and fresh.baskets is not None:
        known = data.baskets.find(log.baskets)
        codes = np.where(known >= 0, known, len(data.baskets) + np.arange(len(known)))
        fresh = replace(fresh, baskets=np.append(codes, -1).astype(np.int32)[fresh.baskets])
    rejected = data.exclusions_of(users)
    if log.exclusions:
        also = log.exclusions.events_in(users, data.items).pairs
        rejected = rejected.union(also) if rejected else also
    events, everyone = joining.merge(data.events.take(numbers), fresh), np.arange(len(users))
    return Audience(Histories(events, everyone, numbers, data.end, rejected), users.take(everyone))


def of_history(data: Interactions, user: Id | None, history: History) -> Audience:
    """One person, with these fresh events after any that the model has of them."""
    if user is None:
        nobody = np.array([-1])
        audience = Audience(Histories(data.events, nobody, nobody, data.end), pa.nulls(1, pa.string()))
    else:
        audience = of_users(data, [user])
    histories, fresh = audience.histories, _fresh_events(data, listed(history))
    if not len(fresh):
        return audience
    events = joining.append(data.events.take(histories.users), fresh)
    return audience._replace(histories=histories._replace(events=events, rows=np.array([0])))


def _fresh_events(data: Interactions, history: list[Id | Event]) -> Events:
    """In their order. One with no time follows the event before it, and all that the model has."""
    events: list[Event] = [one if isinstance(one, Mapping) else {"item": one} for one in history]
    for event in events:
        if "item" not in event or not set(event) <= {"item", "time", "kind"}:
            raise FuserecError(f"An event has an item, and may have a time and a kind, unlike {event!r}.")
    items = _numbers(data.items, [event["item"] for event in events], "history")
    times, latest = [], data.end
    for event in events:
        given = event.get("time")
        times.append(latest + 1 if given is None else nanoseconds(given))
        latest = max(latest, times[-1])
    known, kinds = np.flatnonzero(items >= 0), _kinds(data.events.kinds, events)
    return Events.from_columns(
        1,
        np.zeros(len(known), np.int32),
        items[known],
        np.array(times, np.int64)[known],
        None,
        kinds and kinds.take(known),
    )


def _kinds(known: Kinds | None, events: list[Event]) -> Kinds | None:
    """An event of no stated kind is a target. An unknown kind is refused, as it might mean "no"."""
    names, codes = known.names if known else (), []
    for event in events:
        kind = event.get("kind")
        name = kind if kind is None else str(kind).strip().casefold()
        if name is not None and name not in names:
            has = f"only {', '.join(names)}" if names else "as its log had no kinds"
            raise FuserecError(f"The model knows no event of kind {kind!r}, {has}.")
        codes.append(name)
    if known is None:
        return None
    names = tuple(dict.fromkeys(names + known.targets))
    return Kinds(
        np.array([names.index(name or known.targets[0]) for name in codes], np.int16), names, known.targets
    )


def _numbers(items: Ids, asked: list[Id], where: str) -> Ints:
    numbers = items.find(asked)
    _warn_of([asked[place] for place in np.flatnonzero(numbers < 0)], where)
    return numbers


def _warn_of(unknown: list[Id], where: str) -> None:
    distinct = list(dict.fromkeys(unknown))
    if distinct:
        named = ", ".join(map(repr, distinct[:10])) + ", ..." * (len(distinct) > 10)
        message = f"Ignored {len(distinct):,} unknown item{'s' * (len(distinct) > 1)} in the {where}: {named}"
        warnings.warn(message, UnknownIdsWarning, stacklevel=5)
