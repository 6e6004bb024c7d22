"""Exact top-K, in two steps: an upper bound on every score, then the score itself where that might matter.

The bound comes from item vectors rounded to 8 bits, which are a quarter as much to read and quicker to
multiply. It is compared in registers, a tile at a time, and never stored.
"""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fuserec.ranking.rounding import BLOCK, length, round_users
from fuserec.simd import (
    TILE_LANES,
    TILE_ROWS,
    kernel,
    lanes_above,
    load,
    prefetch,
    splat,
    whole_product,
    zeros,
)

GROUP = 64  # users who share one pass over the items
GROUP_BYTES = 4 << 20  # fewer do if their item-item scores would take more than this


@kernel
def user_vectors(users: Any, indptr: Any, indices: Any, own: Any, history: Any, unit: bool, out: Any) -> None:
    """Fill `out` as `Factors` says. `own` may have no rows."""
    for row in range(len(users)):
        vector, weight = out[row], np.float32(max(indptr[row + 1] - indptr[row], 1) ** -0.5)
        for column in range(len(vector)):
            vector[column] = own[users[row], column] if 0 <= users[row] < len(own) else 0
        for item in indices[indptr[row] : indptr[row + 1]]:
            for column in range(len(vector)):
                vector[column] += weight * history[item, column]
        if unit:
            scale = np.float32(1 / max(length(vector), 1e-20))
            for column in range(len(vector)):
                vector[column] *= scale


@kernel
def top_k(
    vectors: Any,
    history: Any,
    excluded: Any,
    item_vectors: Any,
    rounded: Any,
    base: Any,
    neighbours: Any,
    items: Any,
    scores: Any,
) -> None:
    """Fill each row of `items` and `scores`, best first, with -1 where there are too few eligible items.

    Args:
        rounded: The same items, as `RoundedItems`.
        base: Each item's bias, or minus infinity if it is not allowed.
    """
    words, steps, slack = rounded
    depth, zero = 4 * words.shape[1], zeros(TILE_LANES)
    users, lengths = round_users(vectors, depth)
    # What a score has beside the product: a row for each user of a group, or with no neighbours one for all.
    rest, stride, group = base, 0, GROUP
    if len(neighbours.weights):
        stride, group = len(base), min(max(GROUP_BYTES // (4 * TILE_ROWS * len(base)), 1) * TILE_ROWS, GROUP)
        rest = np.empty(min(group, len(items)) * stride, np.float32)
    hopeful, cursors = np.empty(TILE_ROWS, np.int64), excluded.indptr[:-1].copy()
    items[:], scores[:] = -1, -np.inf

    def offer(user: int, item: int, beside: float) -> None:
        cursor, end = cursors[user], excluded.indptr[user + 1]
        while cursor < end and excluded.indices[cursor] < item:
            cursor += 1
        cursors[user] = cursor
        if cursor == end or excluded.indices[cursor] != item:
            score = _dot(vectors, user, item_vectors, item) + beside
            if score > scores[user, 0]:  # items come in rising order, so a tie goes to the lower one
                _replace_worst(items, scores, user, items.shape[1], item, score)

    def search(first: int, top: int, down: int, block: int, start: int, across: int) -> None:
        """One tile, whose row r is user `top + r * down` against the items from `start + r * across`."""
        left = top * depth, down * depth, 4
        right = block * depth // 2 + 2 * (start - block), 2 * across, 2 * BLOCK
        tile, marks = whole_product(users, left, words, right, words.shape[1]), 0
        for row in range(TILE_ROWS):
            user, item = top + row * down, start + row * across
            bound = tile[row] * load(steps, item, zero) + load(slack, item, zero)
            bound = bound * splat(lengths[np.uint64(user)], zero)
            bound = bound + load(rest, (user - first) * stride + item, zero)
            hopeful[row] = lanes = lanes_above(bound, scores[np.uint64(user), 0])
            marks |= lanes
        for row in range(TILE_ROWS if marks else 0):
            user, lanes = top + row * down, hopeful[row]
            while lanes:
                item = start + row * across + trailing_zeros(lanes)
                offer(user, item, rest[(user - first) * stride + item])
                lanes &= lanes - 1

    for first in range(0, len(items), group):
        last = min(first + group, len(items))
        tiled = last - (last - first) % TILE_ROWS
        for user in range(first, last if stride else first):
            past = history.indices[history.indptr[user] : history.indptr[user + 1]]
            _add_neighbours(base, past, neighbours, rest[(user - first) * stride :])
        for block in range(0, len(base), BLOCK):
            for top in range(first, tiled, TILE_ROWS):
                for start in range(block, block + BLOCK, TILE_LANES):
                    search(first, top, 1, block, start, 0)
            for user in range(tiled, last):
                search(first, user, 0, block, block, TILE_LANES)
    for user in range(len(items)):
        for size in range(items.shape[1] - 1, 0, -1):
            item, score = items[user, size], scores[user, size]
            items[user, size], scores[user, size] = items[user, 0], scores[user, 0]
            _replace_worst(items, scores, user, size, item, score)


@numba.njit(fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def _dot(a: Any, a_row: int, b: Any, b_row: int) -> Any:
    total = np.float32(0)
    for column in range(a.shape[1]):
        total += a[a_row, column] * b[b_row, column]
    return total


@kernel
def _add_neighbours(base: Any, past: Any, neighbours: Any, out: Any) -> None:
    for item in range(len(base)):
        out[item] = base[item]
    rows, weight = neighbours.rows, np.float32(max(len(past), 1) ** -neighbours.power)
    for number, item in enumerate(past):
        start, end = rows.indptr[item], rows.indptr[item + 1]
        following = rows.indptr[past[min(number + 1, len(past) - 1)]]
        row = neighbours.weights[start:end]
        if len(rows.indices):
            prefetch(rows.indices, following, zeros(128))
            prefetch(neighbours.weights, following, zeros(128))
            columns = rows.indices[start:end]
            for place in range(len(row)):
                out[np.uint64(columns[place])] += weight * row[place]
        else:
            for place in range(len(row)):
                out[place] += weight * row[place]


@kernel
def _replace_worst(items: Any, scores: Any, user: int, size: int, item: int, score: float) -> None:
    """Put an item in place of the root of a user's heap, which keeps its worst entry there."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            left, right = scores[user, child], scores[user, child + 1]
            child += (right < left) | ((right == left) & (items[user, child + 1] > items[user, child]))
        if scores[user, child] > score or (scores[user, child] == score and items[user, child] < item):
            break
        items[user, place], scores[user, place] = items[user, child], scores[user, child]
        place = child
    items[user, place], scores[user, place] = item, score
