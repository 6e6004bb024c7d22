"""Notice a later log whose ids only look new: its columns are swapped, or its leading zeros have changed."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fuserec.arrays import Ints
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions
from fuserec.errors import FuserecError

_FEW = 3  # fewer ids than this can match by chance
_UNEXPECTED = 0.1  # the share of a column that is allowed for ids which are new in its role
_CONVINCING = 8.0  # a log likelihood ratio: about four ids that are known only in the other role
_INSIST = "If these ids really are new, pass --accept-new-ids (accept_new_ids=True in Python)."


def check_ids(known: Interactions, later: Interactions) -> None:
    """Refuse a later log whose users or items are known ones in another column or spelling.

    Args:
        known: A model's log.
        later: The log that is about to join it.
    """
    for role, old, new in (("user", known.users, later.users), ("item", known.items, later.items)):
        change = changed_zeros(old, new)
        if change:
            raise FuserecError(f"The new log's {role} ids {change}. Export them as before. {_INSIST}")
    if len(later) and _swapped(known, later):
        raise FuserecError(
            "The new log's user and item columns seem to be swapped: its users look like the model's items. "
            f"Name the columns with --user and --item. {_INSIST}"
        )


def changed_zeros(old: Ids, new: Ids, owner: str = "the model") -> str | None:
    """How the `new` ids have lost or gained leading zeros beside the `old` ones of this `owner`, if so."""
    unknown = new.subset(np.flatnonzero(old.find(new) < 0)).text
    bare = _without_zeros(old.text)
    matches = pc.index_in(_without_zeros(unknown).cast(bare.type), value_set=bare)
    respelt = unknown.filter(matches.is_valid())
    twins = len(bare) - len(bare.unique())  # such as 007 beside 7, which show that zeros matter in this log
    if len(respelt) < max(1, min(_FEW, len(new))) + 10 * twins:
        return None
    now, before = respelt[0].as_py(), old.text[matches.drop_null()[0].as_py()].as_py()
    texts = new.text.to_pylist()
    if len(now) < len(before):
        verb = "lost"
        as_before = sum(text.startswith("0") and len(text) >= len(before) for text in texts)
    else:
        verb = "gained"
        as_before = sum(text.isdigit() and len(text) < len(now) for text in texts)
    if as_before > len(respelt):
        return None
    return f"have {verb} leading zeros: it has {now!r} where {owner} has {before!r}"


def _without_zeros(ids: pa.Array) -> pa.Array:
    return pc.utf8_ltrim(ids, "0")


class _Column(NamedTuple):
    """The ids of a later log's column that the model knows in either role, and their numbers of pairs."""

    later: Ints
    as_user: Ints
    as_item: Ints

    @classmethod
    def of(cls, ids: Ids, degrees: Ints, known: Interactions) -> "_Column":
        # An unknown id is number -1, and so takes the appended 0.
        as_user = np.append(known.pairs.sizes, 0)[known.users.find(ids)]
        as_item = np.append(known.item_degrees, 0)[known.items.find(ids)]
        either = as_user + as_item > 0
        return cls(degrees[either], as_user[either], as_item[either])


def _swapped(known: Interactions, later: Interactions) -> bool:
    """Small integers can be users and items at once, so being known in the other role proves nothing."""
    users = _Column.of(later.users, later.pairs.sizes, known)
    items = _Column.of(later.items, later.item_degrees, known)
    misplaced = np.count_nonzero(users.as_user == 0) + np.count_nonzero(items.as_item == 0)
    if misplaced >= _FEW and _item_odds(users, known) >= _CONVINCING and _item_odds(items, known) <= 0:
        return True
    # Where the ranges of ids say too little, popularity tells: popular items stay popular.
    crossed = _correlation(users.later, users.as_item)
    straight = max(_correlation(items.later, items.as_item), _correlation(users.later, users.as_user))
    standard_error = 1 / np.sqrt(np.count_nonzero(users.as_item) or 1)
    return bool(crossed > 5 * standard_error and crossed > straight + 0.2)


def _item_odds(column: _Column, known: Interactions) -> float:
    """The log likelihood ratio of the column being the model's items, against being its users."""
    if not len(column.later):
        return 0.0

    def chances(degrees: Ints) -> NDArray[np.float64]:
        return (1 - _UNEXPECTED) * degrees / len(known) + _UNEXPECTED / (len(known.users) + len(known.items))

    ratios = np.log(chances(column.as_item) / chances(column.as_user))
    # One id's rows are not independent, so the evidence grows only with the number of ids.
    return float(np.average(ratios, weights=column.later)) * len(ratios)


def _correlation(later: Ints, earlier: Ints) -> float:
    """Of the logarithms of two counts, over the ids that have both."""
    counts = np.stack([later, earlier])[:, earlier > 0]
    if counts.shape[1] < _FEW or not np.ptp(counts, axis=1).all():
        return 0.0
    return float(np.corrcoef(np.log(counts))[0, 1])
