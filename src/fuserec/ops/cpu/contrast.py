"""Softmax over many keys and both its gradients, for a strip of queries at a time.

A vector of logits spans queries, so the softmax never sums across lanes. The three products sum over
columns, keys and queries in turn, so in bfloat16 each needs its own pairing of its factors.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from fuserec.ops.cpu.tiles import LANES, ROWS, pair, product
from fuserec.simd import exp2, kernel, load, splat, store, threaded_kernel, where_above, zeros

QUERIES = 64  # in a strip
KEYS = 128  # whose weights stay in the first-level cache until the queries' gradient has read them
LOG2_E = math.log2(math.e)
SAFE_LOGIT = 28  # within this of zero, no peak has to be taken off before exp


@threaded_kernel
def attend(parts: int, blocks: int, *arguments: Any) -> None:
    for task in prange(blocks * parts):
        _attend_part(np.int64(task) // parts, np.int64(task) % parts, *arguments)


@kernel
def _attend_part(
    block: Any,
    part: Any,
    half: bool,
    bounded: bool,
    scale: float,
    queries: Any,
    keys: Any,
    weights: Any,
    cutoffs: Any,
    query_groups: Any,
    key_groups: Any,
    sums: Any,
    by_queries: Any,
    by_keys: Any,
) -> None:
    """See `Tuned.attend`. A block's strips are dealt to `len(by_keys)` parts, whose key gradients add up."""
    parts, (count, dim), zero, each = len(by_keys), keys.shape[1:], zeros(LANES), 2 if half else 1
    queries, keys, by_queries, by_keys = queries[block], keys[block], by_queries[block], by_keys[part, block]
    query_groups, key_groups, words = query_groups[block], key_groups[block], dim // each

    along, down = (_scratch(count * words), _scratch(count * words)) if half else (keys.ravel(), keys.ravel())
    strip, across, pulled = _scratch(LANES * dim), _scratch(LANES * dim), _scratch(QUERIES * dim)
    by_key, by_query, totals = _scratch(KEYS * LANES), _scratch(count * QUERIES // each), _scratch(2 * LANES)
    along_pairs, strip_pairs, by_query_pairs = (
        along.view(np.uint32),
        strip.view(np.uint32),
        by_query.view(np.uint32),
    )
    for key in range(0, count, 2):
        for at in range(key * dim, (key + 1) * dim, LANES):
            store(by_keys, at, zero), store(by_keys, at + dim, zero)
            if half:
                upper, lower = load(keys, at, zero), load(keys, at + dim, zero)
                store(along_pairs, at, upper), store(along_pairs, at + dim, lower)
                store(down, at - key * words, pair(upper, lower))

    for start in range(part * QUERIES, len(queries), parts * QUERIES):
        for lane in range(0, QUERIES, LANES):
            first = start + lane
            for at in range(0, LANES * dim, LANES):
                store(by_queries, first * dim + at, zero)
                scaled = load(queries, first * dim + at, zero) * splat(scale * LOG2_E, zero)
                store(strip_pairs, at, scaled) if half else store(strip, at, scaled)
            for query in range(LANES):
                for word in range(words):
                    across[np.uint64(word * LANES + query)] = strip[np.uint64(query * words + word)]
            groups = load(query_groups, first, zero)

            peak = zero
            if not bounded:
                peak = splat(-1e30, zero)
                for key in range(0, count, ROWS):
                    tile = product(half, along, (key * words, words, 1), across, (0, LANES), words)
                    for row in range(ROWS):
                        logits = _if_met(groups, key_groups, key + row, tile[row], peak)
                        peak = where_above(logits, peak, logits, peak)

            total = splat(1e-30, zero)  # a query that is only padding may meet no key
            for base in range(0, count, KEYS):
                depth = min(KEYS, count - base)
                for key in range(base, base + depth, ROWS):
                    tile = product(half, along, (key * words, words, 1), across, (0, LANES), words)
                    for row in range(0, ROWS, 2):
                        upper = _if_met(groups, key_groups, key + row, exp2(tile[row] - peak), zero)
                        lower = _if_met(groups, key_groups, key + row + 1, exp2(tile[row + 1] - peak), zero)
                        total = total + (upper + lower)
                        near, far = (key + row - base) * LANES, (key + row) * QUERIES + lane
                        if half:
                            store(by_key, near >> 1, pair(upper, lower))
                            store(by_query_pairs, far, upper), store(by_query_pairs, far + QUERIES, lower)
                        else:
                            store(by_key, near, upper), store(by_key, near + LANES, lower)
                            store(by_query, far, upper), store(by_query, far + QUERIES, lower)
                for column in range(0, dim, LANES):
                    for query in range(0, LANES, ROWS):
                        right = base * words + column, dim
                        tile = product(half, by_key, (query, 1, LANES), down, right, depth // each)
                        _add_tile(by_queries, (first + query) * dim + column, dim, tile)

            store(totals, 0, total), store(totals, LANES, peak)
            for query in range(LANES):
                row = first + query
                sums[block, row] = totals[LANES + query] / LOG2_E + math.log(totals[query])
                weight = weights[block, row] / (1 + math.exp(sums[block, row] - cutoffs[block, row]))
                pull = splat(scale * weight / totals[query], zero)
                for at in range(row * dim, (row + 1) * dim, LANES):
                    store(by_queries, at, load(by_queries, at, zero) * pull)
                    store(strip, at - first * dim, load(queries, at, zero) * pull)
            for at in range(0, LANES * words, LANES):
                value = load(strip, at, zero)
                if half:  # `store` paired each query with the one half a vector on
                    value = pair(value, load(strip, at + LANES * words, zero))
                store(pulled, lane * words + at, value)

        steps = QUERIES // each
        for key in range(0, count, ROWS):
            for column in range(0, dim, LANES):
                tile = product(half, by_query, (key * steps, steps, 1), pulled, (column, dim), steps)
                _add_tile(by_keys, key * dim + column, dim, tile)


@kernel
def _scratch(size: int) -> Any:
    """An empty array that starts on a cache line."""
    room = np.empty(size + 16, np.float32)
    start = (64 - np.int64(room.ctypes.data) % 64) % 64 // 4
    return room[start : start + size]


@kernel
def _if_met(query_groups: Any, key_groups: Any, key: int, value: Any, otherwise: Any) -> Any:
    if not len(key_groups):
        return value
    gap = query_groups - splat(key_groups[np.uint64(key)], value)
    return where_above(gap * gap, splat(0, value), otherwise, value)


@kernel
def _add_tile(out: Any, start: int, width: int, tile: Any) -> None:
    for row in range(ROWS):
        store(out, start + row * width, load(out, start + row * width, tile[row]) + tile[row])
