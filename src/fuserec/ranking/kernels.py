"""Exact top-K. Scores are compared in registers, a tile at a time, and never stored."""

from typing import Any

import numpy as np

from fuserec.simd import TILE_LANES, TILE_ROWS, any_above, kernel, load, product, store, zeros

GROUP = 64  # users who share one pass over the items
GROUP_BYTES = 4 << 20  # fewer do if their item-item scores would take more than this


@kernel
def sum_histories(indptr: Any, indices: Any, vectors: Any, out: Any) -> None:
    """Add to each row of `out` the vectors of its items, over the square root of their number."""
    for row in range(len(indptr) - 1):
        weight = np.float32(max(indptr[row + 1] - indptr[row], 1) ** -0.5)
        for item in indices[indptr[row] : indptr[row + 1]]:
            for column in range(out.shape[1]):
                out[row, column] += weight * vectors[item, column]


@kernel
def top_k(
    vectors: Any,
    panels: Any,
    base: Any,
    history: Any,
    history_weights: Any,
    neighbours: Any,
    neighbour_weights: Any,
    excluded: Any,
    items: Any,
    scores: Any,
) -> None:
    """Fill each row of `items` and `scores`, best first, with -1 where there are too few eligible items.

    Args:
        vectors: The users' vectors, padded to a whole number of tiles.
        panels: The items' vectors as (panel, dim, item in panel).
        base: Each item's bias, or minus infinity if it is not allowed.
    """
    dim, zero = panels.shape[1], zeros(TILE_LANES)
    sparse = len(neighbour_weights) > 0
    group = min(max(GROUP_BYTES // (4 * TILE_ROWS * len(base)), 1) * TILE_ROWS, GROUP) if sparse else GROUP
    extra = np.zeros((min(group, len(items)) if sparse else 0, len(base)), np.float32)
    lanes, cursors = np.empty(TILE_LANES, np.float32), excluded.indptr[:-1].copy()
    items[:], scores[:] = -1, -np.inf
    for first in range(0, len(items), group):
        last = min(first + group, len(items))
        if sparse:
            for user in range(first, last):
                past = history.indices[history.indptr[user] : history.indptr[user + 1]]
                _add_neighbours(
                    past, history_weights[user], neighbours, neighbour_weights, extra[user - first]
                )
        for start in range(0, len(base), TILE_LANES):
            bias = load(base, start, zero)
            for top in range(first, last, TILE_ROWS):
                tile = product(vectors, (top * dim, dim, 1), panels, (start * dim, TILE_LANES), dim)
                for row in range(TILE_ROWS):
                    user = top + row
                    if user >= last:
                        break
                    total = tile[row] + bias
                    if sparse:
                        at = (user - first) * len(base) + start
                        total = total + load(extra, at, zero)
                        store(extra, at, zero)
                    if not any_above(total, scores[user, 0]):
                        continue
                    store(lanes, 0, total)
                    for lane in range(TILE_LANES):
                        # Items come in rising order, so a strict test gives a tie to the lower one.
                        if lanes[lane] > scores[user, 0]:
                            item, cursor, end = start + lane, cursors[user], excluded.indptr[user + 1]
                            while cursor < end and excluded.indices[cursor] < item:
                                cursor += 1
                            cursors[user] = cursor
                            if cursor == end or excluded.indices[cursor] != item:
                                _replace_worst(items, scores, user, items.shape[1], item, lanes[lane])
    for user in range(len(items)):
        for size in range(items.shape[1] - 1, 0, -1):
            item, score = items[user, size], scores[user, size]
            items[user, size], scores[user, size] = items[user, 0], scores[user, 0]
            _replace_worst(items, scores, user, size, item, score)


@kernel
def _add_neighbours(past: Any, weight: float, neighbours: Any, weights: Any, out: Any) -> None:
    for item in past:
        start, end = neighbours.indptr[item], neighbours.indptr[item + 1]
        row = weights[start:end]
        if len(neighbours.indices):
            columns = neighbours.indices[start:end]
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
