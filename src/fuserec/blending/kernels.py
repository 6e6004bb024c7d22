"""Scores of listed (user, item) pairs."""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import compiled, kernel
from fuserec.kernels.simd import load, splat, store, zeros

LANES = 4


@compiled(nogil=True, fastmath={"reassoc", "contract"})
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
    """Σ_j sources[j] · W[j, item] over each user's past items j, for each item in their list.

    Each source is LANES numbers, and so is each sum.
    """
    length, zero = lists.shape[1], zeros(LANES)
    slots = np.full(len(sources), length, np.int32)
    for user in range(first, last):
        for place in range(length):
            slots[lists[user, place]] = place
        for past in history.indices[history.indptr[user] : history.indptr[user + 1]]:
            source = load(sources, past * LANES, zero)
            for entry in range(rows.indptr[past], rows.indptr[past + 1]):
                place = slots[np.uint64(rows.indices[np.uint64(entry)])]
                if place < length:
                    at = (user * length + place) * LANES
                    store(out, at, load(out, at, zero) + source * splat(weights[np.uint64(entry)], zero))
        for item in lists[user]:
            slots[item] = length
