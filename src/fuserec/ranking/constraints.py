"""Filters in a model's own numbers, and the ranking that obeys them."""

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.ranking.caps import Caps
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.scorer import Ranker


class Constraints(NamedTuple):
    """What `Filters` ask of every list of a request. By default, nothing.

    Args:
        allowed: A flag for each item, or None for all.
        denied: A few more items to leave out, in rising order.
        caps: The limits on items of one group, if there are any.
    """

    allowed: Mask | None = None
    denied: Ints = np.empty(0, np.int32)
    caps: Caps | None = None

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
        if self.caps is not None:
            return self.caps.rank(pipeline, histories, k, scope, self.allowed, ranker)
        return pipeline.rank(histories, k, scope, self.allowed, ranker)


UNCONSTRAINED = Constraints()
