"""Small logs whose right answers are known."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fuserec.arrays import Floats
from fuserec.data import Events, Interactions
from fuserec.io.reading import read
from fuserec.ranking import Histories, Recommender

CLUSTERS = 20
START, DAY = 1_700_000_000, 86_400  # in seconds


def log_of(matrix: ArrayLike) -> Interactions:
    """The log of a users-by-items table of 0 and 1. Ids are row and column numbers."""
    return read(csr_array(np.asarray(matrix, np.float32)))


def planted(users: int = 340, items: int = 280, seed: int = 0) -> Interactions:
    """User u has most of the items i with i % CLUSTERS == u % CLUSTERS, and few others."""
    same_cluster = np.arange(users)[:, None] % CLUSTERS == np.arange(items) % CLUSTERS
    return log_of(np.random.default_rng(seed).random((users, items)) < np.where(same_cluster, 0.6, 0.002))


def timed(data: Interactions) -> Interactions:
    """The same pairs, at times in a year. Items with higher numbers tend to come later."""
    users, items = data.pairs.owners(), data.pairs.indices
    years = 0.3 * items / len(data.items) + 0.7 * np.random.default_rng(0).random(len(items))
    times = (START + 365 * DAY * years).astype(np.int64) * 10**9
    return replace(data, events=Events.from_columns(len(data.users), users, items, times))


def visits(users: int = 120, items: int = 60, days: int = 10, seed: int = 0) -> pa.Table:
    """A shop's export, with the columns user, item, time, order_id and event.

    Each day, each user views two items and buys two, often again. User u keeps to the i with i % 4 == u % 4.
    """
    rng = np.random.default_rng(seed)
    day, user, place = np.indices((days, users, 4)).reshape(3, -1)
    item = (rng.random(len(user)) ** 2 * (items // 4)).astype(np.int64) * 4 + user % 4
    columns = {"user": user, "item": item, "time": START + day * DAY + user, "order_id": day * users + user}
    return pa.table(columns | {"event": np.where(place < 2, "view", "purchase")})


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
