"""The settings of the default model's two item-item parts, whose cost is bounded on any log."""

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


class Walk(Settings):
    """A walk from an item to a user to an item, as in RP3β."""

    neighbours: int = Field(128, ge=1, le=100_000)
    user_power: float = 0.4

    def weights(self, data: Interactions, seconds: float = math.inf) -> Neighbours:
        from fuserec.itemitem import overlaps, thinned

        pairs = thinned(data.pairs, LONGEST_HISTORY)
        return overlaps(pairs, len(data.items), self.user_power, 0.6, 0.3, self.neighbours)


class Ridge(Settings):
    """EASE, normalised by degrees and solved among each item's `support` nearest."""

    penalty: float = Field(6.0, gt=0)
    user_power: float = 0.5
    neighbours: int = Field(400, ge=1, le=100_000)
    support: int = Field(2048, ge=1, le=100_000)

    def weights(self, data: Interactions, seconds: float = math.inf) -> Neighbours:
        from fuserec.itemitem import local_ease, thinned

        pairs = thinned(data.pairs, LONGEST_HISTORY, RIDGE_PAIRS)
        settings = self.penalty, self.user_power, self.neighbours, self.support
        return local_ease(pairs, len(data.items), *settings, seconds)
