"""The classic item-item models: ItemKNN, RP3β (Paudel et al., 2016) and EASE (Steck, WWW 2019)."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from fuserec import memory
from fuserec.models.base import Learned, Model
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Neighbours, Recommender

Kept = Annotated[int, Field(ge=1, le=100_000, description="How many weights each item keeps.")]


class ItemItem(Model):
    @abstractmethod
    def weights(self, data: Interactions) -> Neighbours: ...

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.ranking import Scorer

        return Learned(Scorer(len(data.items), neighbours=self.weights(data)))


class ItemKNN(ItemItem):
    """The cosine between items' sets of users."""

    name = "itemknn"
    ladders = {"neighbours": (12, 25, 50, 100, 200, 400, 800)}

    neighbours: Kept = 200

    def weights(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import overlaps

        return overlaps(data.pairs, len(data.items), 0, 0.5, 0.5, self.neighbours)


class RP3beta(ItemItem):
    """A walk from an item to a user to an item, with popular ends held back."""

    name = "rp3beta"
    ladders = {
        "alpha": (0.2, 0.4, 0.6, 0.8, 1.0, 1.2),
        "beta": (0.0, 0.15, 0.3, 0.45, 0.6, 0.75),
        "neighbours": (50, 100, 200, 400, 800),
    }

    neighbours: Kept = 200
    alpha: float = Field(0.6, ge=0, le=3)
    """α, the power of each step's probability."""
    beta: float = Field(0.3, ge=0, le=3)
    """β, the power of the last item's degree that divides its score."""

    def weights(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import overlaps

        return overlaps(data.pairs, len(data.items), self.alpha, self.alpha, self.beta, self.neighbours)


class EASE(ItemItem):
    """Each item is predicted from all the others by ridge regression, in one dense matrix."""

    name = "ease"
    on_benchmarks = {"gowalla": {"penalty": 80}, "amazon-book": {"penalty": 50}}
    ladders = {"penalty": (3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000)}

    penalty: float = Field(300, gt=0)
    """λ, the ridge penalty."""

    def weights(self, data: Interactions) -> Neighbours:
        from fuserec.models.itemitem import ease

        count = len(data.items)
        advice = "Use --model auto, whose item-item part is sparse, or --model rp3beta."
        # The matrix, and its copy while it is saved.
        memory.require(f"EASE on {count:,} items", 8 * count**2, memory.available(), advice)
        return ease(data.pairs, count, self.penalty)
