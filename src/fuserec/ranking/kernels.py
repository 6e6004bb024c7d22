"""Exact top-K, in two steps: an upper bound on every score, then the score itself where that might matter.

The bound comes from item vectors rounded to 8 bits, which are a quarter as much to read and quicker to
multiply. It is compared in registers, a tile at a time, and never stored. The most promising items come
first, and a user leaves the search once none of the others can reach their list.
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
    ceilings: Any,
    neighbours: Any,
    items: Any,
    scores: Any,
) -> None:
    """Fill each row of `items` and `scores`, best first, with -1 where there are too few eligible items.

    Args:
        rounded: The same items, as `RoundedItems`.
        base: In that order, each item's bias, or minus infinity if it is not allowed.
        ceilings: For each block, the most that an item from there on can have beside its product.
        neighbours: With these, the order must be the items' own.
    """
    order, words, steps, slack, longest = rounded
    depth, zero, hopeful = 4 * words.shape[1], zeros(TILE_LANES), np.empty(TILE_ROWS, np.int64)
    # A user has a seat, with their rounded vector, its length, and the limit that a bound must pass.
    seated, limits = np.arange(len(items)), np.full(len(items), -np.inf, np.float32)
    directions, lengths = round_users(vectors, depth)
    # What a score has beside the product: a row for each seat of a group, or with no neighbours one for all.
    rest, stride, group = base, 0, GROUP
    if len(neighbours.weights):
        stride, group = len(base), min(max(GROUP_BYTES // (4 * TILE_ROWS * len(base)), 1) * TILE_ROWS, GROUP)
        rest = np.empty(min(group, len(items)) * stride, np.float32)
    items[:], scores[:] = -1, -np.inf

    def offer(seat: int, item: int, beside: float) -> None:
        user = seated[seat]
        score = _dot(vectors, user, item_vectors, item) + beside
        better = score > scores[user, 0] or (score == scores[user, 0] and item < items[user, 0])
        if better and not _holds(excluded.indptr, excluded.indices, user, item):
            _replace_worst(items, scores, user, items.shape[1], item, score)
            worst = scores[user, 0]
            # Out of their own order, a lower item may yet come and win a tie.
            limits[seat] = worst if stride else worst - abs(worst) * 2.0**-22 - 1e-30

    def search(first: int, top: int, down: int, block: int, start: int, across: int) -> None:
        """One tile, whose row r is seat `top + r * down` against the items from `start + r * across`."""
        left = top * depth, down * depth, 4
        right = block * depth // 2 + 2 * (start - block), 2 * across, 2 * BLOCK
        tile, marks = whole_product(directions, left, words, right, words.shape[1]), 0
        for row in range(TILE_ROWS):
            seat, place = top + row * down, start + row * across
            bound = tile[row] * load(steps, place, zero) + load(slack, place, zero)
            bound = bound * splat(lengths[np.uint64(seat)], zero)
            bound = bound + load(rest, (seat - first) * stride + place, zero)
            hopeful[row] = lanes = lanes_above(bound, limits[np.uint64(seat)])
            marks |= lanes
        for row in range(TILE_ROWS if marks else 0):
            seat, lanes = top + row * down, hopeful[row]
            while lanes:
                place = start + row * across + trailing_zeros(lanes)
                offer(seat, order[place], rest[(seat - first) * stride + place])
                lanes &= lanes - 1

    for first in range(0, len(items), group):
        last = min(first + group, len(items))
        for user in range(first, last if stride else first):
            past = history.indices[history.indptr[user] : history.indptr[user + 1]]
            _add_neighbours(base, past, neighbours, rest[(user - first) * stride :])
        for number, block in enumerate(range(0, len(base), BLOCK)):
            for seat in range(last - 1, first - 1, -1):
                if lengths[seat] * longest[number] + ceilings[number] <= limits[seat]:
                    last -= 1  # the last user takes the seat, so that tiles stay full
                    seated[seat], lengths[seat], limits[seat] = seated[last], lengths[last], limits[last]
                    for column in range(depth):
                        directions[seat, column] = directions[last, column]
            tiled = last - (last - first) % TILE_ROWS
            for top in range(first, tiled, TILE_ROWS):
                for start in range(block, block + BLOCK, TILE_LANES):
                    search(first, top, 1, block, start, 0)
            for seat in range(tiled, last):
                search(first, seat, 0, block, block, TILE_LANES)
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
def _holds(indptr: Any, indices: Any, row: int, item: int) -> Any:
    place, count = indptr[row], indptr[row + 1] - indptr[row]
    while count > 1:
        place += count // 2 * (indices[place + count // 2] <= item)
        count -= count // 2
    return count > 0 and indices[place] == item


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
