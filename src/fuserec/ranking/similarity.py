"""Nearest neighbours by cosine, found by the same search as recommendations."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.ranking.search import Queries, Search
from fuserec.ranking.tables import Neighbours, unit_rows


class Similarity(NamedTuple):
    search: Search
    members: Rows | None = None

    @classmethod
    def of_vectors(cls, vectors: Floats) -> Similarity:
        return cls(Search(unit_rows(vectors)))

    @classmethod
    def of_overlaps(cls, members: Rows, holders: Rows) -> Similarity:
        """For a model with no vectors: the cosine between rows of `members`, whose transpose is `holders`."""
        weights = (members.sizes.astype(np.float32) ** np.float32(-0.5))[holders.indices]
        no_vectors = np.empty((members.height, 0), np.float32)
        return cls(Search(no_vectors, neighbours=Neighbours(holders, weights)), members)

    def nearest(self, number: int, k: int) -> tuple[Ints, Floats]:
        one = np.array([number])
        query = Queries(self.search.vectors[one], Rows.from_sizes(np.array([1]), one))
        if self.members is not None:
            sources = self.members.take(one)
            count = len(sources.indices)
            query = query._replace(sources=sources, amounts=np.full(count, count**-0.5, np.float32))
        found, scores = self.search.top_k(query, k)
        related = found >= 0 if self.members is None else scores > 0
        return found[related], scores[related]
