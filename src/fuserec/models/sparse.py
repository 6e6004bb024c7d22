"""The default model's two item-item parts, whose cost grows in step with any log."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.settings import Settings

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours

LONGEST_HISTORY = 2000  # a longer one is sampled, since its cost grows with its square
RIDGE_PAIRS = 2e7  # above this, the regression learns from a sample of the users
EXACT_ITEMS = 4096  # up to this, one regression takes every item
LARGE_CATALOGUE = 10_000
RIDGE_ITEMS = 200_000  # above this, the walk does the work alone


class Walk(Settings):
    """A walk from an item to a user to an item, as in RP3β."""

    user_power: float = 0.4
    """A user with n items has weight n^-user_power."""
    neighbours: int = Field(128, ge=1, le=100_000)
    """The most weights that an item keeps."""

    def weights(self, data: Interactions, seconds: float = math.inf) -> Neighbours:
        from fuserec.itemitem import overlaps, thinned

        pairs = thinned(data.pairs, LONGEST_HISTORY)
        return overlaps(pairs, len(data.items), self.user_power, 0.6, 0.3, _kept(self.neighbours, data))


class Ridge(Settings):
    """EASE, normalised by degrees, and solved among each item's nearest."""

    penalty: float = Field(6.0, gt=0)
    """The ridge penalty, in units of a typical item's degree."""
    user_power: float = 0.5
    """A user with n items has weight n^-user_power."""
    neighbours: int = Field(400, ge=1, le=100_000)
    """The most weights that an item keeps."""
    support: int = Field(1024, ge=1, le=20_000)
    """How many items each regression takes."""

    def weights(self, data: Interactions, seconds: float = math.inf) -> Neighbours:
        from fuserec.itemitem import local_ease, thinned

        pairs, count = thinned(data.pairs, LONGEST_HISTORY, RIDGE_PAIRS), len(data.items)
        support = count if count <= EXACT_ITEMS else self.support
        kept = _kept(self.neighbours, data)
        return local_ease(pairs, count, self.penalty, self.user_power, kept, support, seconds)


def _kept(most: int, data: Interactions) -> int:
    """Fewer on a large catalogue, so that the weights never far outweigh the log."""
    return min(most, max(2 * len(data), 20_000_000) // len(data.items))
