"""Ranking metrics with binary relevance, one value for each user."""

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Ints, Mask

PerUser = NDArray[np.float64]


def ndcg(hits: Mask, relevant: Ints, k: int) -> PerUser:
    """Discounted gain, over that of an ideal list with min(k, relevant) hits."""
    hits = hits[:, :k]
    values: PerUser = (hits * _discounts(hits.shape[1])).sum(1) / ideal_gains(relevant, k)
    return values


def ideal_gains(relevant: Ints, k: int) -> PerUser:
    """The discounted gain of a list whose first min(k, relevant) items are hits."""
    counts = np.minimum(relevant, k)
    gains: PerUser = _discounts(counts.max()).cumsum()[counts - 1]
    return gains


def _discounts(length: int) -> PerUser:
    return 1 / np.log2(np.arange(length) + 2)


def metrics(hits: Mask, relevant: Ints, k: int) -> dict[str, PerUser]:
    """Every metric at k.

    Args:
        hits: For each user and rank, whether the item there is one of their test items.
        relevant: How many test items each user has.
    """
    hits = hits[:, :k]
    found, ranks = hits.sum(1), np.arange(hits.shape[1]) + 1
    return {
        f"recall@{k}": found / relevant,
        f"ndcg@{k}": ndcg(hits, relevant, k),
        f"precision@{k}": found / k,
        f"hit_rate@{k}": np.minimum(found, 1.0),
        f"map@{k}": (hits * hits.cumsum(1) / ranks).sum(1) / np.minimum(relevant, k),
        f"mrr@{k}": (hits / ranks).max(1),
    }
