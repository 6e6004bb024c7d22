"""Parts that keep only a graph's smoothest directions, and so relate items that never occurred together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.sequences import DECAY, recent_first
from fuserec.models.sparse import LARGE_CATALOGUE, MOST_ITEMS
from fuserec.selection.part import Cost, Part

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Factors, Weighting

SMOOTHING = 2.0  # added to each item's mass, so that a rare one makes no direction of its own


class Spectral(Part):
    """Projects a history on the first right singular vectors V of the normalised graph: D^-½ V Vᵀ D^½."""

    cost = Cost(0.1, 1.0)
    ladders = {"rank": (16, 32, 64, 128)}
    prior_power = 1.0

    rank: int = Field(32, ge=1, le=1024)
    """The number of singular vectors."""

    def table(self, data: Interactions) -> Factors:
        import numpy as np

        from fuserec.models.itemitem import right_singular_vectors
        from fuserec.ranking import Factors

        pairs, roots = data.pairs, np.sqrt(data.item_degrees, dtype=np.float32)
        values = 1 / (np.sqrt(pairs.sizes, dtype=np.float32).repeat(pairs.sizes) * roots[pairs.indices])
        vectors = right_singular_vectors(pairs.to_scipy(len(roots), values), self.rank)
        return Factors(vectors * roots[:, None], vectors * np.reciprocal(roots)[:, None])

    def scales_to(self, data: Interactions) -> bool:
        """On a large catalogue a few directions add little, and would slow every query."""
        return len(data.warm.items) <= LARGE_CATALOGUE and len(data.items) <= MOST_ITEMS

    def caption(self) -> str:
        return f"rank {self.rank}"


class NearbyVectors(Part):
    """The first singular vectors of normalised directed co-occurrence, less the one that all items share."""

    needs = ("order",)
    cost = Cost(0.2, 3.0)

    rank: int = Field(128, ge=1, le=1024)
    """The number of singular vectors."""

    def table(self, data: Interactions) -> Factors:
        import numpy as np

        from fuserec.models.itemitem import directed_counts, right_singular_vectors
        from fuserec.ranking import Factors
        from fuserec.ranking.tables import unit_rows

        counts = directed_counts(data.events, len(data.items), DECAY)
        by_row, by_column = ((counts.sum(axis) + SMOOTHING) ** -0.5 for axis in (1, 0))
        counts.data *= by_row.repeat(np.diff(counts.indptr)) * by_column[counts.indices]
        vectors = right_singular_vectors(counts, self.rank + 1)[:, 1:]
        return Factors(vectors, unit_rows(counts @ vectors))

    def weightings(self, data: Interactions) -> dict[str, Weighting]:
        return recent_first(super().weightings(data))

    def scales_to(self, data: Interactions) -> bool:
        return len(data.items) <= MOST_ITEMS

    def caption(self) -> str:
        return f"rank {self.rank}, in order"
