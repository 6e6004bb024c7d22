"""How one of a model's lists is made: the first stage's best items, in the order that any trees give them."""

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.ranking.features import describe
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.scorer import Ranker, Scorer
from fuserec.ranking.search import best_candidates
from fuserec.ranking.tables import LARGEST
from fuserec.ranking.trees import Trees

SHORTLIST = 100  # the items that the trees reorder


class Pipeline(NamedTuple):
    scorer: Scorer
    trees: Trees | None = None

    def rank(
        self,
        histories: Histories,
        k: int,
        scope: Scope = "new",
        allowed: Mask | None = None,
        ranker: Ranker | None = None,
    ) -> tuple[Ints, Floats]:
        """As `Scorer.rank`. Filters apply before the shortlist, and items past it keep their order."""
        if self.trees is None:
            return self.scorer.rank(histories, k, scope, allowed, ranker)
        items, scores = self.scorer.rank(histories, max(k, SHORTLIST), scope, allowed, ranker)
        scores += self.lifts(histories, items, scores)
        return best_candidates(Rows.from_padded(items), scores[items >= 0], min(k, self.scorer.size))

    def lifts(self, histories: Histories, items: Ints, scores: Floats) -> Floats:
        """What the trees add to each entry of the first stage's lists."""
        lifts = np.zeros_like(scores)
        if self.trees is None:
            return lifts
        shortlists, listed = items[:, :SHORTLIST], items[:, :SHORTLIST] >= 0
        features, spreads = describe(
            self.scorer, histories, Rows.from_padded(shortlists), scores[:, :SHORTLIST][listed]
        )
        found = np.full(shortlists.shape, LARGEST, np.float32)
        found[listed] = self.trees.predict(features)
        # No lift is negative, so that the shortlist stays above the items that follow it.
        lifts[:, :SHORTLIST] = (found - found.min(1, keepdims=True)) * listed * spreads[:, None]
        return lifts
