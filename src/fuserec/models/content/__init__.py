"""Parts that learn from the catalogue, and so can score an item that has no events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.sequences import recent_first
from fuserec.models.sparse import MOST_ITEMS, kept_weights
from fuserec.selection.part import Cost, Part
from fuserec.settings import Values

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Factors, Neighbours, Weighting


class NewItems(Part):
    """1 for an item with no events. Its weight puts such items on the scale of the rest."""

    needs = ("catalogue",)
    cost = None
    reason = "new item"
    prior_weight = 0.0

    def table(self, data: Interactions) -> Floats:
        return data.is_new.astype("float32")


class Content(Part):
    needs = ("catalogue",)
    reason = "similar content"
    least_weight = 1e-3  # since nothing else can order the new items

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        return recent_first(super().weightings(data))


class SharedWords(Content):
    """Squared cosines of TF-IDF, over words, categories, tags and the ranges of numbers."""

    cost = Cost(0.5, 2.0)

    neighbours: int = Field(100, ge=1, le=100_000)
    """The most weights that an item keeps, among items with events and again among new ones."""

    def table(self, data: Interactions) -> Neighbours:
        from fuserec.models.content.links import links
        from fuserec.models.content.tfidf import TfIdf

        cosines = TfIdf.of(data, links(data)).cosines(data.is_new, kept_weights(self.neighbours, data))
        return cosines._replace(weights=cosines.weights**2)  # one close match says more than many loose ones

    def suits(self, data: Interactions) -> bool:
        return data.catalogue is not None and len(data.catalogue.words.columns) > 0

    def caption(self) -> str:
        return "TF-IDF of the catalogue"


class ContentVectors(Content):
    """The directions of TF-IDF and of any vector columns in which items that occur together agree."""

    cost = Cost(1.5, 2.0)

    rank: int = Field(128, ge=1, le=1024)
    """The number of directions."""

    def table(self, data: Interactions) -> Factors:
        from fuserec.models.content.correlation import Features, canonical_vectors
        from fuserec.models.content.links import links
        from fuserec.ranking import Factors

        together = links(data)
        vectors = canonical_vectors(Features.of(data, together), together, self.rank)
        return Factors(vectors, vectors)

    def defaults_for(self, data: Interactions) -> Values:
        """A fit holds several copies of the vectors, which on a vast catalogue are most of its memory."""
        return {"rank": 64} if len(data.items) > MOST_ITEMS else {}

    def suits(self, data: Interactions) -> bool:
        return SharedWords().suits(data) or bool(data.catalogue and data.catalogue.of_kind("vector"))

    def caption(self) -> str:
        return f"rank {self.rank}, of the catalogue"
