"""Nearest neighbours by cosine, found by the same search as recommendations."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.ranking.scorer import Factors, Neighbours, Queries, Scorer, unit_rows


class Similarity(NamedTuple):
    scorer: Scorer
    vectors: Floats
    members: Rows

    @classmethod
    def of_vectors(cls, vectors: Floats) -> Similarity:
        units = unit_rows(vectors)
        return cls(Scorer(len(units), Factors(units, units)), units, Rows.empty(len(units)))

    @classmethod
    def of_overlaps(cls, members: Rows, holders: Rows) -> Similarity:
        """For a model with no vectors: the cosine between rows of `members`, whose transpose is `holders`."""
        weights = (members.sizes.astype(np.float32) ** np.float32(-0.5))[holders.indices]
        scorer = Scorer(members.height, neighbours=Neighbours(holders, weights, 0.5))
        return cls(scorer, np.empty((members.height, 0), np.float32), members)

    def nearest(self, number: int, k: int) -> tuple[Ints, Floats]:
        one = np.array([number])
        itself = Rows.from_sizes(np.array([1]), one)
        found, scores = self.scorer.top_k(Queries(self.vectors[one], self.members.take(one), itself), k)
        related = found >= 0 if self.scorer.factors else scores > 0
        return found[related], scores[related]
