"""Small logs whose right answers are known."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.io.reading import read
from fuserec.ranking import Histories, Recommender

CLUSTERS = 20


def log_of(matrix: ArrayLike) -> Interactions:
    """The log of a users-by-items table of 0 and 1. Ids are row and column numbers."""
    return read(csr_array(np.asarray(matrix, np.float32)))


def planted(users: int = 340, items: int = 280, seed: int = 0) -> Interactions:
    """User u has most of the items i with i % CLUSTERS == u % CLUSTERS, and few others."""
    together = np.arange(users)[:, None] % CLUSTERS == np.arange(items) % CLUSTERS
    return log_of(np.random.default_rng(seed).random((users, items)) < np.where(together, 0.6, 0.002))


def scattered(pairs: int) -> ArrayLike:
    """A table with exactly this many pairs, at most 64."""
    return np.random.default_rng(0).permutation(64).reshape(8, 8) < pairs


def all_scores(rec: Recommender) -> Floats:
    """Every user's score for every item, in the model's own numbering."""
    users, items = len(rec.data.users), len(rec.data.items)
    lists, scores = (
        rec.scorer.rank(Histories.of(rec.data), items, "any"),
        np.empty((users, items), np.float32),
    )
    np.put_along_axis(scores, *lists, 1)
    return scores
