"""Exact top-K, in two steps: an upper bound on every score, then the score itself where that might matter.

The bound comes from item vectors rounded to 8 bits, which are a quarter as much to read and quicker to
multiply. It is compared in registers, a tile at a time, and never stored. The most promising items come
first, and a user leaves the search once none of the others can reach their list.

Item-item scores are added afterwards. No item that the search left out has more from the vectors than the
last one it listed, so only the few whose item-item score could make up the gap need their product.
"""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import compiled, kernel
from fuserec.kernels.simd import (
    TILE_LANES,
    TILE_ROWS,
    first_lane,
    lanes_above,
    load,
    prefetch,
    splat,
    store,
    where_above,
    whole_product,
    zeros,
)
from fuserec.ranking.heaps import drain, empty_heaps, entry, item_of, replace_worst, score_of
from fuserec.ranking.rounding import BLOCK, length, round_users

GROUP = 64  # users who share one pass over the items
MARKS = (
    2048  # words, with a bit for each user of a group, that tell most items from the excluded ones at once
)
LINE, AHEAD = 16, 48  # item-item weights in a cache line, and lines fetched before they are needed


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
    excluded: Any,
    item_vectors: Any,
    rounded: Any,
    base: Any,
    ceilings: Any,
    items: Any,
    scores: Any,
) -> None:
    """Fill each row of `items` and `scores`, best first, with -1 where there are too few eligible items.

    Args:
        rounded: The same items, as `RoundedItems`.
        base: In that order, each item's bias, or minus infinity if it is not allowed.
        ceilings: For each block, the most that an item from there on can have beside its product.
    """
    order, words, steps, slack, longest = rounded
    depth, zero, hopeful = 4 * words.shape[1], zeros(TILE_LANES), np.empty(TILE_ROWS, np.int64)
    # A user has a seat, with their rounded vector, its length, and the limit that a bound must pass.
    seated, limits = np.arange(len(items)), np.full(len(items), -np.inf, np.float32)
    (directions, lengths), heaps = round_users(vectors, depth), empty_heaps(*items.shape)
    marked_for = np.empty(MARKS, np.int64)

    def offer(seat: int, item: int, bias: float) -> None:
        user = seated[seat]
        new = entry(item, _dot(vectors, user, item_vectors, item) + bias)
        marked = marked_for[np.uint32(item) % MARKS] >> user % GROUP & 1
        if new > heaps[user, 1] and not (marked and _holds(excluded.indptr, excluded.indices, user, item)):
            replace_worst(heaps, user, new)
            limits[seat] = _just_below(score_of(heaps[user, 1]))  # a lower item may yet come and win a tie

    def search(top: int, down: int, block: int, start: int, across: int) -> None:
        """One tile, whose row r is seat `top + r * down` against the items from `start + r * across`."""
        left = top * depth, down * depth, 4
        right = block * depth // 2 + 2 * (start - block), 2 * across, 2 * BLOCK
        tile, marks = whole_product(directions, left, words, right, words.shape[1]), 0
        for row in range(TILE_ROWS):
            seat, place = top + row * down, start + row * across
            bound = tile[row] * load(steps, place, zero) + load(slack, place, zero)
            bound = bound * splat(lengths[np.uint64(seat)], zero) + load(base, place, zero)
            hopeful[row] = lanes = lanes_above(bound, limits[np.uint64(seat)])
            marks |= lanes
        for row in range(TILE_ROWS if marks else 0):
            seat, lanes = top + row * down, hopeful[row]
            while lanes:
                place = start + row * across + first_lane(lanes)
                offer(seat, order[place], base[place])
                lanes &= lanes - 1

    for first in range(0, len(items), GROUP):
        last = min(first + GROUP, len(items))
        marked_for[:] = 0
        for user in range(first, last):
            for place in range(excluded.indptr[user], excluded.indptr[user + 1]):
                marked_for[excluded.indices[place] % MARKS] |= 1 << user % GROUP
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
                    search(top, 1, block, start, 0)
            for seat in range(tiled, last):
                search(seat, 0, block, block, TILE_LANES)
    drain(heaps, items, scores)


@kernel
def top_k_with_neighbours(
    queries: Any,
    item_vectors: Any,
    bias: Any,
    neighbours: Any,
    listed: Any,
    parts: Any,
    items: Any,
    scores: Any,
) -> None:
    """As `top_k`, with item-item scores added.

    Args:
        bias: In the items' own order and padded, with minus infinity for an item that is not allowed.
        listed: The items that `top_k` found, in longer lists. With no vectors, in lists of no length.
        parts: Their scores.
    """
    vectors, history, excluded = queries.vectors, queries.history, queries.excluded
    sums, zero, heaps = np.zeros(len(bias), np.float32), zeros(TILE_LANES), empty_heaps(*items.shape)

    for user in range(len(items)):
        _add_neighbours(history.indices[history.indptr[user] : history.indptr[user + 1]], neighbours, sums)
        for place in range(excluded.indptr[user], excluded.indptr[user + 1]):
            sums[excluded.indices[place]] = -np.inf
        for place in range(listed.shape[1]):
            if listed[user, place] >= 0:
                _offer(heaps, user, listed[user, place], parts[user, place] + sums[listed[user, place]])
                sums[listed[user, place]] = -np.inf
        for start in range(0, len(bias), TILE_LANES):
            rest = load(bias, start, zero)
            if listed.shape[1]:  # an item that is allowed has at most the last listed score
                rest = where_above(rest, splat(-np.inf, zero), splat(parts[user, -1], zero), rest)
            worst = heaps[user, 1]
            limit = score_of(worst) if item_of(worst) < start else _just_below(score_of(worst))
            lanes = lanes_above(rest + load(sums, start, zero), limit)
            while lanes:
                item = start + first_lane(lanes)
                _offer(heaps, user, item, _dot(vectors, user, item_vectors, item) + bias[item] + sums[item])
                lanes &= lanes - 1
            store(sums, start, zero)
    drain(heaps, items, scores)


@compiled(fastmath={"reassoc", "contract"})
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
def _add_neighbours(past: Any, neighbours: Any, sums: Any) -> None:
    indptr, columns, weights = neighbours.rows.indptr, neighbours.rows.indices, neighbours.weights
    scale, line = np.float32(max(len(past), 1) ** -neighbours.power), zeros(LINE)

    def add(place: int) -> None:
        sums[np.uint32(columns[np.uint64(place)])] += scale * weights[np.uint64(place)]

    # Rows lie far apart in memory, so a second cursor goes through them ahead and fetches them.
    following, fetched, last, lead = 0, 0, 0, 0
    for item in past:
        start, end = indptr[item], indptr[item + 1]
        if not len(columns):
            row = weights[start:end]
            for place in range(len(row)):
                sums[place] += scale * row[place]
            continue
        for first in range(start, end, LINE):
            while lead < AHEAD and (fetched < last or following < len(past)):
                if fetched >= last:
                    fetched, last = indptr[past[following]], indptr[past[following] + 1]
                    following += 1
                prefetch(columns, fetched, line)
                prefetch(weights, fetched, line)
                fetched, lead = fetched + LINE, lead + (fetched < last)
            lead -= 1
            if first + LINE <= end:  # a fixed length, which is unrolled
                for place in range(LINE):
                    add(first + place)
            else:
                for place in range(first, end):
                    add(place)


@kernel
def _offer(heaps: Any, user: int, item: int, score: float) -> None:
    new = entry(item, score)
    if new > heaps[user, 1]:
        replace_worst(heaps, user, new)


@kernel
def _just_below(score: float) -> Any:
    return np.float32(score - abs(score) * 2.0**-22 - 1e-30)
