"""Which items a request lets into its lists. They are filtered before ranking, so the lists stay full."""

import numpy as np

from fuserec.arrays import Ints, Mask
from fuserec.data import Ids
from fuserec.errors import FuserecError
from fuserec.ranking.histories import Scope
from fuserec.ranking.requests import Several, item_numbers, listed


def allowed_items(items: Ids, allow: Several | None, deny: Several | None) -> Mask | None:
    """Which items pass the filters, or None if there are none."""
    if allow is None and deny is None:
        return None
    allowed = np.full(len(items), allow is None)
    if allow is not None:
        allowed[_known(items, allow, "allow list")] = True
    if deny is not None:
        allowed[_known(items, deny, "deny list")] = False
    return allowed


def scope_of(include_seen: bool, only_seen: bool) -> Scope:
    """The filter that differs by user. `Histories` applies it, along with each user's rejections."""
    if include_seen and only_seen:
        raise FuserecError("Ask either to include seen items or for only those, not for both.")
    return "seen" if only_seen else "any" if include_seen else "new"


def _known(items: Ids, ids: Several, where: str) -> Ints:
    numbers = item_numbers(items, listed(ids), where)
    return numbers[numbers >= 0]
