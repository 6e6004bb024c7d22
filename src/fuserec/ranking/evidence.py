"""How a candidate's support is spread over the past items: one strong link, or many weak ones."""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import compiled, kernel

OF_LINKS, OF_COSINES = 3, 4  # columns
MOST_COSINES = 64  # past items of a user, taken evenly


@kernel
def links(
    past_indptr: Any,
    past: Any,
    indptr: Any,
    columns: Any,
    weights: Any,
    candidate_indptr: Any,
    candidates: Any,
    out: Any,
    offset: int,
) -> None:
    """Of the weights from the past items to each candidate: the largest, the count and the sum of squares."""
    slots = np.full(len(indptr) - 1, -1, np.int32)
    for user in range(len(past_indptr) - 1 if len(columns) else 0):
        first, last = candidate_indptr[user], candidate_indptr[user + 1]
        for place in range(first, last):
            slots[candidates[place]] = place - first
        for item in past[past_indptr[user] : past_indptr[user + 1]]:
            for entry in range(indptr[item], indptr[item + 1]):
                slot = slots[np.uint32(columns[np.uint64(entry)])]
                if slot >= 0:
                    place, weight = first + slot, weights[np.uint64(entry)]
                    out[place, offset] = max(out[place, offset], weight)
                    out[place, offset + 1] += 1
                    out[place, offset + 2] += weight * weight
        for place in range(first, last):
            slots[candidates[place]] = -1


@compiled(nogil=True, fastmath={"reassoc", "contract"})
def cosines(
    past_indptr: Any,
    past: Any,
    vectors: Any,
    scales: Any,
    candidate_indptr: Any,
    candidates: Any,
    out: Any,
    offset: int,
) -> None:
    """Of a candidate's cosines to the past items: the largest, the top three's mean, the mean, the spread."""
    for user in range(len(past_indptr) - 1):
        items = past[past_indptr[user] : past_indptr[user + 1]]
        items = items[:: (len(items) - 1) // MOST_COSINES + 1] if len(items) else items
        for place in range(candidate_indptr[user], candidate_indptr[user + 1] if len(items) else 0):
            candidate, scale = vectors[candidates[place]], scales[candidates[place]]
            best = second = third = np.float32(-1)
            total = squares = np.float32(0)
            for item in items:
                cosine, other = np.float32(0), vectors[item]
                for column in range(len(candidate)):
                    cosine += candidate[column] * other[column]
                cosine *= scale * scales[item]
                third = max(third, min(second, cosine))
                second = max(second, min(best, cosine))
                best = max(best, cosine)
                total += cosine
                squares += cosine * cosine
            mean = total / len(items)
            out[place, offset] = best
            out[place, offset + 1] = (best + second + third) / 3 if len(items) >= 3 else mean
            out[place, offset + 2] = mean
            out[place, offset + 3] = np.sqrt(np.abs(squares / len(items) - mean * mean))
