"""A part that walks from an item to a user to an item, as RP3β does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.sparse import LONGEST_HISTORY, kept_weights
from fuserec.selection.part import Cost, Part

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours

ALPHA, BETA = 0.6, 0.3  # as in RP3β: the powers of the degrees of the first item and of the last


class Walk(Part):
    """The users that two items share, with heavy users and popular items held back."""

    cost = Cost(0.0, 0.3)
    prior_weight = 0.4
    prior_power = -0.1  # a walk leans to popular items

    user_power: float = 0.4
    """A user with n items has weight n^-user_power."""
    neighbours: int = Field(128, ge=1, le=100_000)
    """The most weights that an item keeps."""

    def table(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import overlaps, thinned

        pairs = thinned(data.pairs, LONGEST_HISTORY)
        kept = kept_weights(self.neighbours, data)
        return overlaps(pairs, len(data.items), self.user_power, ALPHA, BETA, kept)

    def caption(self) -> str:
        return "item-item"
