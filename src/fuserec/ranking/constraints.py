"""Filters in a model's own numbers, and the ranking that obeys them."""

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.scorer import Ranker


class Constraints(NamedTuple):
    """What `Filters` ask of every list of a request. By default, nothing.

    Args:
        allowed: A flag for each item, or None for all.
        denied: A few more items to leave out, in rising order.
    """

    allowed: Mask | None = None
    denied: Ints = np.empty(0, np.int32)

    def rank(
        self, pipeline: Pipeline, histories: Histories, k: int, scope: Scope, ranker: Ranker | None = None
    ) -> tuple[Ints, Floats]:
        """Each history's best items that obey these, and their scores. -1 pads a short list.

        Args:
            pipeline: What scores the items.
            histories: Whom to rank for.
            k: The length of each list.
            scope: Which of a user's items compete.
            ranker: What stands in for the exact search.
        """
        if len(self.denied):
            count = len(histories.rows)
            denied = Rows.from_sizes(np.full(count, len(self.denied)), np.tile(self.denied, count))
            histories = histories.barring(denied)
        return pipeline.rank(histories, k, scope, self.allowed, ranker)


UNCONSTRAINED = Constraints()
