"""Parts that learn what follows what."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.sparse import Regression, kept_weights
from fuserec.selection.part import Cost, Part

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours, Weighting

DECAY = 0.7  # of an event's part in predicting a later one, with each basket between them


class Transitions(Part):
    """How often each item came in the basket straight after each other."""

    needs = ("order",)
    cost = None
    rule = "next"
    prior_weight = 0.0

    neighbours: int = Field(50, ge=1, le=100_000)
    """The most weights that an item keeps."""

    def table(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import transitions

        return transitions(data.events, len(data.items), kept_weights(self.neighbours, data))

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        from fuserec.ranking import Weighting

        return {"": Weighting(decay=0.0)}


class Nearby(Part):
    """Directed co-occurrence: how often an item comes soon after another, and at half weight before."""

    needs = ("order",)
    cost = Cost(0.1, 1.5)

    neighbours: int = Field(200, ge=1, le=100_000)
    """The most weights that an item keeps."""

    def table(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import directed_overlaps

        return directed_overlaps(data.events, data.item_degrees, DECAY, kept_weights(self.neighbours, data))

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        return recent_first(super().weightings(data))

    def caption(self) -> str:
        return "item-item, in order"


class Forward(Regression):
    """A forward regression: each basket is predicted from the events before it."""

    needs = ("order",)
    cost = Cost(0.3, 3.0)
    prior_power = 0.0

    def solve(self, data: Interactions, kept: int, support: int, seconds: float) -> Neighbours:
        from fuserec.models.itemitem import forward_regression

        return forward_regression(data.events, data.item_degrees, DECAY, self.penalty, kept, support, seconds)

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        return recent_first(super().weightings(data))

    def caption(self) -> str:
        return f"item-item, in order, penalty {self.penalty:g}"


def recent_first(weightings: dict[str, Weighting]) -> dict[str, Weighting]:
    """The first term has the prior weight, and these tables are made for the latest events."""
    return dict(sorted(weightings.items(), key=lambda pair: abs(pair[1].decay - DECAY)))
