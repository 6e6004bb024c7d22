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
from fuserec.ranking.rounding import BLOCK, round_users

GROUP = 64  # users who share one pass over the items
# Words, with a bit for each user of a group, that tell most items from the excluded ones at once.
MARKS = 2048
SCAN_COST = 32  # items that a scan of the sums passes in the time that visiting one weight again takes
LINE, AHEAD = 16, 48  # item-item weights in a cache line, and lines fetched before they are needed


@kernel
def by_vectors(
    vectors: Any,
    excluded_indptr: Any,
    excluded: Any,
    item_vectors: Any,
    order: Any,
    words: Any,
    steps: Any,
    slack: Any,
    longest: Any,
    base: Any,
    ceilings: Any,
    items: Any,
    scores: Any,
) -> None:
    """Fill each row of `items` and `scores`, best first, with -1 where there are too few eligible items.

    Args:
        order: This and the next four are the same items, as `RoundedItems`.
        base: In that order, each item's bias, or minus infinity if it is not allowed.
        ceilings: For each block, the most that an item from there on can have beside its product.
    """
    depth, zero, hopeful = 4 * words.shape[1], zeros(TILE_LANES), np.empty(TILE_ROWS, np.int64)
    # A user has a seat, with their rounded vector, its length, and the limit that a bound must pass.
    seated, limits = np.arange(len(items)), np.full(len(items), -np.inf, np.float32)
    (directions, lengths), heaps = round_users(vectors, depth), empty_heaps(*items.shape)
    marked_for = np.empty(MARKS, np.int64)

    def offer(seat: int, item: int, bias: float) -> None:
        user = seated[seat]
        new = entry(item, _dot(vectors, user, item_vectors, item) + bias)
        marked = marked_for[np.uint32(item) % MARKS] >> user % GROUP & 1
        if new > heaps[user, 1] and not (marked and _holds(excluded_indptr, excluded, user, item)):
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
            for place in range(excluded_indptr[user], excluded_indptr[user + 1]):
                marked_for[excluded[place] % MARKS] |= 1 << user % GROUP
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
def with_neighbours(
    vectors: Any,
    excluded_indptr: Any,
    excluded: Any,
    source_indptr: Any,
    sources: Any,
    amounts: Any,
    item_vectors: Any,
    bias: Any,
    by_bias: Any,
    indptr: Any,
    columns: Any,
    weights: Any,
    listed: Any,
    listed_scores: Any,
    items: Any,
    scores: Any,
) -> None:
    """As `by_vectors`, with item-item scores added.

    Args:
        sources: The item-item rows that each user reads, and `amounts` says how much of each.
        bias: In the items' own order and padded, with minus infinity for an item that is not allowed.
        by_bias: With no vectors, the allowed items from the best bias down.
        listed: The items that `by_vectors` found, in longer lists. With no vectors, in lists of no length.
    """
    sums, zero, heaps = np.zeros(len(bias), np.float32), zeros(TILE_LANES), empty_heaps(*items.shape)
    for user in range(len(items)):
        reading = slice(source_indptr[user], source_indptr[user + 1])
        barred = excluded[excluded_indptr[user] : excluded_indptr[user + 1]]
        read = _add_rows(sources[reading], amounts[reading], indptr, columns, weights, sums)
        for item in barred:
            sums[item] = -np.inf
        if not listed.shape[1] and read * SCAN_COST < len(bias):
            _offer_reached(heaps, user, sources[reading], indptr, columns, bias, by_bias, sums)
            for item in barred:
                sums[item] = 0
            continue
        for place in range(listed.shape[1]):
            item = listed[user, place]
            if item >= 0:
                _offer(heaps, user, item, listed_scores[user, place] + sums[item])
                sums[item] = -np.inf
        for start in range(0, len(bias), TILE_LANES):
            rest = load(bias, start, zero)
            if listed.shape[1]:  # an item that is allowed has at most the last listed score
                rest = where_above(rest, splat(-np.inf, zero), splat(listed_scores[user, -1], zero), rest)
            worst = heaps[user, 1]
            limit = score_of(worst) if item_of(worst) < start else _just_below(score_of(worst))
            lanes = lanes_above(rest + load(sums, start, zero), limit)
            while lanes:
                item = start + first_lane(lanes)
                _offer(heaps, user, item, _dot(vectors, user, item_vectors, item) + bias[item] + sums[item])
                lanes &= lanes - 1
            store(sums, start, zero)
    drain(heaps, items, scores)


@kernel
def among(indptr: Any, candidates: Any, candidate_scores: Any, items: Any, scores: Any) -> None:
    """Fill the lists from each user's own candidates."""
    heaps = empty_heaps(*items.shape)
    for user in range(len(items)):
        for place in range(indptr[user], indptr[user + 1]):
            _offer(heaps, user, candidates[place], candidate_scores[place])
    drain(heaps, items, scores)


@kernel
def _offer_reached(
    heaps: Any, user: int, sources: Any, indptr: Any, columns: Any, bias: Any, by_bias: Any, sums: Any
) -> None:
    """The items that the rows reach, and the best of the rest, with no scan. It clears their sums."""
    for source in sources:
        for item in columns[indptr[source] : indptr[source + 1]]:
            _offer(heaps, user, item, bias[item] + sums[item])
            sums[item] = -np.inf
    for item in by_bias:
        if entry(item, bias[item]) < heaps[user, 1]:
            break
        _offer(heaps, user, item, bias[item] + sums[item])
    for source in sources:
        for item in columns[indptr[source] : indptr[source + 1]]:
            sums[item] = 0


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
def _add_rows(sources: Any, amounts: Any, indptr: Any, columns: Any, weights: Any, sums: Any) -> int:
    """Add so much of each row to the sums, and count the weights that were read."""
    line, read = zeros(LINE), 0

    def add(place: int, scale: float) -> None:
        sums[np.uint32(columns[np.uint64(place)])] += scale * weights[np.uint64(place)]

    # Rows lie far apart in memory, so a second cursor goes through them ahead and fetches them.
    following, fetched, last, lead = 0, 0, 0, 0
    for number in range(len(sources)):
        start, end, scale = indptr[sources[number]], indptr[sources[number] + 1], amounts[number]
        read += end - start
        if not len(columns):
            row = weights[start:end]
            for place in range(len(row)):
                sums[place] += scale * row[place]
            continue
        for first in range(start, end, LINE):
            while lead < AHEAD and (fetched < last or following < len(sources)):
                if fetched >= last:
                    fetched, last = indptr[sources[following]], indptr[sources[following] + 1]
                    following += 1
                prefetch(columns, fetched, line)
                prefetch(weights, fetched, line)
                fetched, lead = fetched + LINE, lead + (fetched < last)
            lead -= 1
            if first + LINE <= end:  # a fixed length, which is unrolled
                for place in range(LINE):
                    add(first + place, scale)
            else:
                for place in range(first, end):
                    add(place, scale)
    return read


@kernel
def _offer(heaps: Any, user: int, item: int, score: float) -> None:
    """Minus infinity marks an item that is not eligible, or that has been offered already."""
    new = entry(item, score)
    if new > heaps[user, 1] and score > -np.inf:
        replace_worst(heaps, user, new)


@kernel
def _just_below(score: float) -> Any:
    return np.float32(score - abs(score) * 2.0**-22 - 1e-30)
