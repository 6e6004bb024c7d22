"""From the ids and events that a caller gives to the numbers that a scorer takes."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Rows
from fuserec.data import Events, Id, Ids, Interactions, Kinds, joining
from fuserec.data.moments import Moment, nanoseconds
from fuserec.errors import FuserecError
from fuserec.io.kinds import is_rejection, kind_name
from fuserec.ranking.histories import Histories

Several = Id | Iterable[Id]
_NO_ID = pa.nulls(1, pa.string())
_REFUSAL = ""  # stands for any kind of event that says no. No kind has an empty name.


class Event(TypedDict):
    """A fresh event that says more than its item."""

    item: Id
    time: NotRequired[Moment | None]
    kind: NotRequired[str | None]


History = Id | Iterable[Id | Event]


class EventError(FuserecError):
    """A fresh event is malformed, or of a kind that the model does not know."""


class UnknownIdsWarning(UserWarning):
    """Some ids of a request are not in the model. The rest of the request was answered."""


class Audience(NamedTuple):
    """The users of a request, in its order."""

    histories: Histories
    ids: pa.Array | None = None
    """As they are to be shown. None if the model knows them all."""

    def shown(self, data: Interactions) -> pa.Array:
        """The id of each."""
        return data.users.take(self.histories.users) if self.ids is None else self.ids


def listed(ids: Any) -> list[Any]:
    if isinstance(ids, str | int):
        return [ids]
    if isinstance(ids, list):
        return ids
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return list(ids.to_pylist())
    if isinstance(ids, Mapping) or _is_table(ids):  # iterating would not give its rows
        raise FuserecError(
            f"Expected a list of ids, not a {type(ids).__name__}. For a log, see fuserec.read."
        )
    return list(ids) if isinstance(ids, Iterable) else [ids]


def is_one(ids: Any) -> bool:
    """Whether this is one id, and not a collection of them."""
    return isinstance(ids, str) or not isinstance(ids, Iterable)


def number_of(ids: Ids, asked: Any, role: str) -> int:
    number = int(ids.find([asked])[0])
    if number < 0:
        raise FuserecError(f"The model has no {role} {asked!r}.")
    return number


def checked_k(k: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise FuserecError(f"k must be a whole number of at least 1, not {k!r}.")
    return int(k)


def is_log(source: Any, items: Ids) -> bool:
    """Whether this is a log of many users' events. Text is an item's id unless it can only be a file."""
    if isinstance(source, list | tuple):
        return bool(source) and all(is_log(one, items) for one in source)
    if isinstance(source, str):
        is_file = os.path.exists(os.path.expanduser(source))  # noqa: PTH110, PTH111 - Path's ways can raise
        return is_file and bool(items.find([source])[0] < 0)
    return isinstance(source, Interactions | os.PathLike) or _is_table(source)


def _is_table(source: Any) -> bool:
    """The type is asked, because a LazyFrame works its columns out, and warns of it."""
    return hasattr(type(source), "columns") or hasattr(type(source), "tocoo")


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
    warn_of(unknown(log.items, data.items.find(log.items)), "histories")
    fresh = log.events_in(users, data.items)
    if log.baskets is not None and data.baskets is not None and fresh.baskets is not None:
        known = data.baskets.find(log.baskets)
        codes = np.where(known >= 0, known, len(data.baskets) + np.arange(len(known)))
        fresh = replace(fresh, baskets=np.append(codes, -1).astype(np.int32)[fresh.baskets])
    rejected = data.exclusions_of(users, fresh)
    if log.exclusions:
        rejected = _union(rejected, log.exclusions.events_in(users, data.items).pairs)
    events = joining.merge(data.events.take(numbers), fresh, data.last_time)
    everyone = np.arange(len(users))
    return Audience(Histories(events, everyone, numbers, data.end, rejected), users.take(everyone))


def of_history(data: Interactions, user: Id | None, history: History) -> Audience:
    """One person, with these fresh events after any that the model has of them."""
    if user is None:
        nobody = np.array([-1])
        audience = Audience(Histories(data.events, nobody, nobody, data.end), _NO_ID)
    else:
        audience = of_users(data, [user])
    fresh, refusals = _fresh_events(data, listed(history))
    if not len(fresh) and refusals is None:
        return audience
    users = audience.histories.users
    rejected = None if user is None else data.exclusions_of([user], fresh)
    if refusals is not None:
        rejected = _union(rejected, refusals.select(~joining.undone(refusals, fresh)).pairs)
    events = joining.append(data.events.take(users), fresh)
    return Audience(Histories(events, np.array([0]), users, data.end, rejected), audience.ids)


def _union(first: Rows | None, second: Rows) -> Rows:
    return second if first is None else first.union(second)


def _fresh_events(data: Interactions, history: list[Id | Event]) -> tuple[Events, Events | None]:
    """The events of known items, and apart from them any that say no, such as a dislike."""
    events: list[Event] = [one if isinstance(one, Mapping) else {"item": one} for one in history]
    for event in events:
        if "item" not in event or not event.keys() <= {"item", "time", "kind"}:
            raise EventError(f"An event has an item, and may have a time and a kind, unlike {event!r}.")
    items = item_numbers(data.items, [event["item"] for event in events], "history")
    events = [event for event, item in zip(events, items.tolist(), strict=True) if item >= 0]
    items, times = items[items >= 0], _times(events, data.last_time)
    names = [_kind(event, data.events.kinds) for event in events]
    refusals = None
    if _REFUSAL in names:
        says_no = np.array([name == _REFUSAL for name in names])
        refusals = _one_row(items[says_no], times[says_no])
        items, times = items[~says_no], times[~says_no]
        names = [name for name in names if name != _REFUSAL]
    return _one_row(items, times, _coded(names, data.events.kinds)), refusals


def _one_row(items: Ints, times: Ints, kinds: Kinds | None = None) -> Events:
    if (times[1:] > times[:-1]).all():  # the usual request, which needs no sorting and has no duplicates
        return Events(Rows(np.array([0, len(items)]), items.astype(np.int32)), times, None, kinds)
    return Events.from_columns(1, np.zeros(len(items), np.int32), items, times, None, kinds)


def _times(events: list[Event], latest: int) -> Ints:
    """An event with no time follows those before it, and `latest`."""
    times = []
    for event in events:
        given = event.get("time")
        times.append(latest + 1 if given is None else nanoseconds(given))
        latest = max(latest, times[-1])
    return np.array(times, np.int64)


def _kind(event: Event, known: Kinds | None) -> str | None:
    """Any other unknown kind than a rejection is refused, as it too might mean "no"."""
    given = event.get("kind")
    if given is None:
        return None
    name = kind_name(str(given))
    names = _kind_names(known) if known else ()
    if name in names:
        return name
    if is_rejection(name):
        return _REFUSAL
    has = f"only {', '.join(names)}" if names else "as its log had no kinds"
    raise EventError(f"The model knows no event of kind {given!r}, {has}.")


def _coded(names: list[str | None], known: Kinds | None) -> Kinds | None:
    """An event of no stated kind is a target."""
    if known is None:
        return None
    every = _kind_names(known)
    codes = [every.index(name or known.targets[0]) for name in names]
    return Kinds(np.array(codes, np.int16), every, known.targets)


def _kind_names(kinds: Kinds) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kinds.names + kinds.targets))


def item_numbers(items: Ids, asked: list[Id], where: str) -> Ints:
    """The number of each. An unknown one gets -1, and a warning says where it was given."""
    numbers = items.find(asked)
    warn_of([one for one, number in zip(asked, numbers.tolist(), strict=True) if number < 0], where)
    return numbers


def known_items(items: Ids, asked: Several, where: str) -> Ints:
    """As `item_numbers`, less the unknown."""
    numbers = item_numbers(items, listed(asked), where)
    return numbers[numbers >= 0]


def unknown(asked: Ids | list[str], numbers: Ints) -> list[Id]:
    """Those of some ids that were given no number."""
    missed = np.flatnonzero(numbers < 0)
    if isinstance(asked, Ids) and len(missed):
        return list(asked.take(missed).unique().to_pylist())
    return [] if isinstance(asked, Ids) else [asked[place] for place in missed]


def warn_of(unknown: list[Id], where: str) -> None:
    count = len(set(unknown))
    if count:
        noun = "item" if count == 1 else "items"
        message = f"Ignored {count:,} unknown {noun} in the {where}: {examples(unknown)}"
        warnings.warn(message, UnknownIdsWarning, stacklevel=5)


def examples(ids: Iterable[Id]) -> str:
    """The first few distinct ones, for a message."""
    distinct = list(dict.fromkeys(ids))
    return ", ".join(map(repr, distinct[:10])) + (", ..." if len(distinct) > 10 else "")
