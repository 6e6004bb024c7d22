"""The filters of a request, in the caller's own ids. Every list takes them, through every interface."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Ids, Interactions
from fuserec.data.ids import tidy
from fuserec.errors import FuserecError
from fuserec.ranking.conditions import conditions_of, limits_of
from fuserec.ranking.constraints import Constraints
from fuserec.ranking.facets import Facets
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.requests import Audience, Several, known_items, unknown, warn_of

SEEN_FILTERS = ("include_seen", "only_seen")
USER_FILTERS = ("deny_pairs", *SEEN_FILTERS)
FEW = 100  # denied items, up to which it is quicker to bar them from each list than to mask the catalogue


@dataclass(frozen=True, kw_only=True)
class Filters:
    """What a list may hold. Filters apply before ranking, so a list is full if enough items pass them.

    Args:
        allow: List only these items.
        deny: Never list these.
        where: Conditions on the catalogue, such as "brand=Acme" and "price<20". Several values of one column
            mean "or".
        max_per: The most items in a list that share a value of a column, such as {"brand": 2}.
        deny_pairs: Items to keep from particular users: a list of (user, item), a file or a frame.
        include_seen: List what a user will take next, whether or not they have had it.
        only_seen: List only what they have had, to buy again.
    """

    allow: Several | None = None
    deny: Several | None = None
    where: str | Iterable[str] | Mapping[str, Any] | None = None
    max_per: Mapping[str, int] | str | Iterable[str] | None = None
    deny_pairs: Any = None
    include_seen: bool = False
    only_seen: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any], without: Collection[str] = ()) -> Filters:
        """From the keywords of a query.

        Args:
            keywords: Any of the fields.
            without: The fields that mean nothing to this query.
        """
        for name in keywords:
            if name not in _NAMES or name in without:
                known = ", ".join(one for one in _NAMES if one not in without)
                raise FuserecError(f"This query has no filter {name!r}. Its filters are {known}.")
        return cls(**keywords)

    @property
    def scope(self) -> Scope:
        """Which of a user's own items compete."""
        return scope_of(self.include_seen, self.only_seen)

    def constraints(self, items: Ids, facets: Facets) -> Constraints:
        """The filters that are the same for every list, in a model's own numbers.

        Args:
            items: The model's items.
            facets: Their attributes.
        """
        conditions = () if self.where is None else conditions_of(self.where)
        limits = () if self.max_per is None else limits_of(self.max_per)
        allowed = facets.passing(conditions) if conditions else None
        caps = facets.caps(limits) if limits else None
        if self.allow is not None:
            allowed = _narrowed(allowed, len(items), known_items(items, self.allow, "allow list"), keep=True)
        if self.deny is None:
            return Constraints(allowed, caps=caps)
        denied = known_items(items, self.deny, "deny list")
        if len(denied) <= FEW:
            return Constraints(allowed, np.array(sorted(set(denied.tolist())), np.int32), caps)
        return Constraints(_narrowed(allowed, len(items), denied, keep=False), caps=caps)

    def histories(self, data: Interactions, audience: Audience) -> Histories:
        """The histories of a request, with each user barred from their items in `deny_pairs`.

        Args:
            data: The model's log.
            audience: The users of the request. One with a null id is in no pair.
        """
        if self.deny_pairs is None:
            return audience.histories
        from fuserec.io.pairs import read_pairs

        pairs = read_pairs(self.deny_pairs, data.reading)
        items = data.items.find(pairs.items)
        warn_of(unknown(pairs.items, items), "denied pairs")
        asked, users = _in_one_numbering(data.users, audience, pairs.users)
        # A user who is asked for twice has their pairs in the first of their places.
        in_order = np.append(np.sort(asked), -1)
        places = np.searchsorted(in_order[:-1], users)
        kept = (in_order[places] == users) & (users >= 0) & (items >= 0)
        denied = Rows.from_pairs(places[kept], items[kept], len(asked))
        return audience.histories.barring(denied.take(np.searchsorted(in_order[:-1], asked)))


_NAMES = [field.name for field in fields(Filters)]


def scope_of(include_seen: bool, only_seen: bool) -> Scope:
    if include_seen and only_seen:
        raise FuserecError("Ask either to include seen items or for only those, not for both.")
    return "seen" if only_seen else "any" if include_seen else "new"


def _in_one_numbering(known: Ids, audience: Audience, named: Ids | list[str]) -> tuple[Ints, Ints]:
    """The users of a request and of its pairs. Those of the request whom the model lacks follow its own."""
    asked, numbers = audience.histories.users, known.find(named)
    if audience.ids is None or asked.min(initial=0) >= 0:
        return asked, numbers
    texts = tidy(audience.ids.cast(known.text.type))
    others = Ids(texts.drop_null().unique())

    def continued(own: Ints, places: Ints) -> Ints:
        return np.where((own < 0) & (places >= 0), len(known) + places, own)

    return continued(asked, others.find(Ids(texts))), continued(numbers, others.find(named))


def _narrowed(allowed: Mask | None, size: int, named: Ints, keep: bool) -> Mask:
    """The allowed items that are among those named, or else those that are not."""
    mask = np.full(size, not keep)
    mask[named] = keep
    return mask if allowed is None else mask & allowed
