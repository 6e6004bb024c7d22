"""A sparse regression between items, and the limits that keep every item-item part in step with its log."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.selection.part import Cost, Part, Stage
from fuserec.settings import Values

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours
    from fuserec.training.run import Run

LONGEST_HISTORY = 2000  # a longer one is sampled, since its cost grows with its square
MOST_PAIRS = 2e7  # above this, a regression learns from a sample of the users
EXACT_ITEMS = 4096  # up to this, one regression takes every item
LARGE_CATALOGUE = 10_000
MOST_ITEMS = 200_000  # above this, regressions take too long
# On a large catalogue. An update's takes a third of the time of the last fit's, for 0.2% of the accuracy.
SUPPORTS = {"trial": 1024, "fit": 4096, "update": 2048}


class Regression(Part):
    """A ridge regression of each item on those nearest to it."""

    cost = Cost(0.3, 1.0)
    ladders = {"penalty": (0.3, 0.8, 2.0, 6.0, 16.0, 45.0, 120.0)}
    prior_weight = 1.0
    prior_power = -0.1

    penalty: float = Field(6.0, gt=0)
    """The ridge penalty, in units of a typical item's degree."""
    neighbours: int = Field(400, ge=1, le=100_000)
    """The most weights that an item keeps."""
    support: int = Field(SUPPORTS["trial"], ge=1, le=20_000)
    """How many items each regression takes."""

    @abstractmethod
    def solve(self, data: Interactions, kept: int, support: int, seconds: float) -> Neighbours:
        """A TimeoutError says that these seconds would not be enough."""

    def table(self, data: Interactions, seconds: float = math.inf) -> Neighbours:
        support = len(data.items) if len(data.items) <= EXACT_ITEMS else self.support
        return self.solve(data, kept_weights(self.neighbours, data), support, seconds)

    def trial_table(self, data: Interactions, run: Run) -> Neighbours:
        return self.table(data, run.seconds_left)

    def scales_to(self, data: Interactions) -> bool:
        return len(data.warm.items) <= MOST_ITEMS

    def size_for(self, stage: Stage, data: Interactions) -> Values:
        return {"support": SUPPORTS[stage]} if len(data.items) > LARGE_CATALOGUE else {}

    def caption(self) -> str:
        return f"item-item, penalty {self.penalty:g}"


class Ridge(Regression):
    """EASE, normalised by degrees, and solved among each item's nearest."""

    user_power: float = 0.5
    """A user with n items has weight n^-user_power."""

    def solve(self, data: Interactions, kept: int, support: int, seconds: float) -> Neighbours:
        from fuserec.models.itemitem import local_ease, thinned

        pairs = thinned(data.pairs, LONGEST_HISTORY, MOST_PAIRS)
        return local_ease(pairs, len(data.items), self.penalty, self.user_power, kept, support, seconds)


def kept_weights(most: int, data: Interactions) -> int:
    """For each item. Fewer on a large catalogue, so that the weights never far outweigh the log."""
    return min(most, max(2 * len(data), 20_000_000) // len(data.items))
