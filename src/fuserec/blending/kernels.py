"""Scores of listed (user, item) pairs, and the ranks that they give."""

from typing import Any

import numba
import numpy as np

from fuserec.simd import kernel

# Sums may be reordered, so that they vectorise.
_reordered: Any = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_reordered  # type: ignore[untyped-decorator]
def products(users: Any, vectors: Any, lists: Any, first: int, last: int, out: Any) -> None:
    for row in range(first, last):
        for place in range(lists.shape[1]):
            total, item = np.float32(0), lists[row, place]
            for column in range(users.shape[1]):
                total += users[row, column] * vectors[item, column]
            out[row, place] = total


@kernel
def neighbour_sums(
    history: Any, rows: Any, weights: Any, sources: Any, lists: Any, first: int, last: int, out: Any
) -> None:
    """Σ_j sources[j] · W[j, item] over each user's past items j, for each item in their list."""
    sums = np.empty(len(sources), np.float32)
    for user in range(first, last):
        listed = lists[user]
        for item in listed:
            sums[item] = 0  # the other entries are never read
        for past in history.indices[history.indptr[user] : history.indptr[user + 1]]:
            start, source = rows.indptr[past], sources[past]
            if len(rows.indices) == len(weights):
                for place in range(start, rows.indptr[past + 1]):
                    sums[np.uint64(rows.indices[np.uint64(place)])] += source * weights[np.uint64(place)]
            else:
                for item in listed:
                    sums[np.uint64(item)] += source * weights[np.uint64(start + item)]
        for place in range(len(listed)):
            out[user, place] = sums[listed[place]]


@_reordered  # type: ignore[untyped-decorator]
def smooth_gain(scores: Any, hits: Any, worth: Any, depth: int, blur: float) -> float:
    """Σ worth[user] · discount(rank) over the hits, with ranks blurred so that luck counts for less.

    An item passes another gradually, over `blur` times the spread of the list's scores, and the discount
    fades out around `depth`.
    """
    total = 0.0
    for user in range(len(scores)):
        row = scores[user]
        width = np.float32(blur) * row.std() + np.float32(1e-12)
        for hit in hits.indices[hits.indptr[user] : hits.indptr[user + 1]]:
            rank, score, slope = np.float32(0.5), row[hit], np.float32(0.5 / width)
            for place in range(len(row)):
                rank += min(max((row[place] - score) * slope + np.float32(0.5), np.float32(0)), np.float32(1))
            total += worth[user] * min(max(1.5 - rank / depth, 0), 1) / np.log2(rank + 1)
    return total
