"""Each user's best items so far, as a heap with the worst at its root.

An entry is one integer that sorts as the lists do, by score and then by the lower item. So a heap is kept
with no branch that a processor could guess wrong.
"""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import kernel

_UNUSED = np.iinfo(np.int64).max  # fills a heap's last level


@kernel
def empty_heaps(users: int, k: int) -> Any:
    """A row for each user, with the root in column 1."""
    width = 2
    while width <= k:
        width *= 2
    heaps = np.full((users, width), _UNUSED)
    heaps[:, 1 : k + 1] = entry(-1, -np.inf)
    return heaps


@kernel
def entry(item: int, score: float) -> Any:
    bits = np.float32(np.float32(score) + np.float32(0)).view(np.int32)  # the sum makes -0 equal to 0
    return _in_order(np.int64(bits)) << 32 | ~item & 0xFFFFFFFF


@kernel
def item_of(entry: int) -> Any:
    return np.int32(~entry)


@kernel
def score_of(entry: int) -> Any:
    return np.int32(_in_order(entry >> 32)).view(np.float32)


@kernel
def replace_worst(heaps: Any, user: int, entry: int) -> None:
    row, place = np.uint64(user), 1
    while 2 * place < heaps.shape[1]:
        left, right = heaps[row, np.uint64(2 * place)], heaps[row, np.uint64(2 * place + 1)]
        heaps[row, np.uint64(place)], entry = min(entry, left, right), max(entry, min(left, right))
        place = 2 * place + (right < left)
    heaps[row, np.uint64(place)] = entry


@kernel
def drain(heaps: Any, items: Any, scores: Any) -> None:
    """Write each heap as a list, best first."""
    for user in range(len(items)):
        for place in range(items.shape[1] - 1, -1, -1):
            items[user, place], scores[user, place] = item_of(heaps[user, 1]), score_of(heaps[user, 1])
            replace_worst(heaps, user, _UNUSED)


@kernel
def _in_order(bits: Any) -> Any:
    """Between a float's bits and an integer of the same order."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)
