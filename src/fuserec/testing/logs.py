"""Small logs whose right answers are known."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fuserec.arrays import Floats
from fuserec.data import Interactions, read
from fuserec.ranking import Recommender


def log_of(matrix: ArrayLike) -> Interactions:
    """The log of a users-by-items table of 0 and 1. Ids are row and column numbers."""
    return read(csr_array(np.asarray(matrix, np.float32)))


def all_scores(rec: Recommender) -> Floats:
    """Every user's score for every item, in the model's own numbering."""
    users, items = len(rec.data.users), len(rec.data.items)
    lists, scores = rec.rank(np.arange(users), items, include_seen=True), np.empty((users, items), np.float32)
    np.put_along_axis(scores, lists.items, lists.scores, 1)
    return scores
