"""From the ids and counts that a caller gives to the numbers that a scorer takes."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Id, Ids, Interactions
from fuserec.errors import FuserecError

Several = Id | Iterable[Id]


class UnknownIdsWarning(UserWarning):
    """Some items of a history or a filter are not in the model, and were ignored."""


def listed(ids: Several) -> list[Id]:
    if isinstance(ids, str):
        return [ids]
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return list(ids.to_pylist())
    if isinstance(ids, Mapping) or hasattr(ids, "columns"):  # iterating would not give its rows
        raise FuserecError(
            f"Expected ids, not a {type(ids).__name__}. Pass a log through fuserec.read first."
        )
    return list(ids) if isinstance(ids, Iterable) else [ids]


def one(ids: Ids, asked: Id, kind: str) -> int:
    if (number := int(ids.find([asked])[0])) < 0:
        raise FuserecError(f"The model has no {kind} {asked!r}.")
    return number


def count(k: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise FuserecError(f"k must be a whole number of at least 1, not {k!r}.")
    return int(k)


def known_items(ids: Ids, items: Several, where: str) -> Ints:
    """The distinct numbers of the items that the model has, in rising order."""
    asked = listed(items)
    numbers = ids.find(asked)
    _warn_of([asked[place] for place in np.flatnonzero(numbers < 0)], where)
    return np.unique(numbers[numbers >= 0])


def known_histories(ids: Ids, log: Interactions) -> Rows:
    """Each user's items in the model's numbering, less those that it does not have."""
    items = ids.find(log.items)
    _warn_of(log.items.take(np.flatnonzero(items < 0)).to_pylist(), "histories")
    items = items[log.pairs.indices]
    return Rows.from_pairs(log.pairs.owners()[items >= 0], items[items >= 0], len(log.users))


def allowed(ids: Ids, allow: Several | None, deny: Several | None) -> Mask | None:
    if allow is None and deny is None:
        return None
    mask = np.full(len(ids), allow is None)
    for items, value, where in ((allow, True, "allow list"), (deny, False, "deny list")):
        if items is not None:
            mask[known_items(ids, items, where)] = value
    return mask


def _warn_of(unknown: list[Id], where: str) -> None:
    if unknown := list(dict.fromkeys(unknown)):
        named = ", ".join(map(repr, unknown[:10])) + ", ..." * (len(unknown) > 10)
        message = f"Ignored {len(unknown):,} unknown item{'s' * (len(unknown) > 1)} in the {where}: {named}"
        warnings.warn(message, UnknownIdsWarning, stacklevel=4)
