"""Softmax over many keys and both its gradients, for a few queries at a time.

Logits are held as (keys, queries), so a vector spans queries and the softmax never sums across lanes.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from fuserec.simd import (
    TILE_LANES,
    TILE_ROWS,
    exp2,
    kernel,
    load,
    product,
    splat,
    store,
    threaded_kernel,
    where_above,
    zeros,
)

QUERIES = 32  # in hand at once
KEYS = 64  # whose weights stay in the first-level cache while both gradients read them
LOG2_E = math.log2(math.e)


@threaded_kernel
def attend(
    queries: Any,
    keys: Any,
    scale: float,
    weights: Any,
    cutoffs: Any,
    query_groups: Any,
    key_groups: Any,
    sums: Any,
    by_queries: Any,
    by_keys: Any,
) -> None:
    """See `Tuned.attend`. Each block is shared among `len(by_keys)` tasks, whose key gradients add up."""
    parts, blocks = by_keys.shape[:2]
    for task in prange(blocks * parts):
        block, part = divmod(np.int64(task), parts)
        _attend_part(
            part,
            parts,
            queries[block],
            keys[block],
            scale,
            weights[block],
            cutoffs[block],
            query_groups[block],
            key_groups[block],
            sums[block],
            by_queries[block],
            by_keys[part, block],
        )


@kernel
def _attend_part(
    part: int,
    parts: int,
    queries: Any,
    keys: Any,
    scale: float,
    weights: Any,
    cutoffs: Any,
    query_groups: Any,
    key_groups: Any,
    sums: Any,
    by_queries: Any,
    by_keys: Any,
) -> None:
    count, dim = keys.shape
    scratch = np.empty((count + 2 * dim + 3) * QUERIES, np.float32)
    scratch = scratch[-scratch.ctypes.data % 64 // 4 :]  # start on a cache line
    across, pulled = scratch[: dim * QUERIES], scratch[dim * QUERIES :]
    peaks, totals = pulled[dim * QUERIES :], pulled[(dim + 1) * QUERIES :]
    powers = totals[QUERIES:]
    by_keys[:] = 0
    for first in range(part * QUERIES, len(queries), parts * QUERIES):
        for query in range(QUERIES):
            for column in range(dim):
                across[column * QUERIES + query] = queries[first + query, column] * np.float32(scale * LOG2_E)
        _exponentiate(across, keys, query_groups[first:], key_groups, powers, peaks, totals)
        for query in range(QUERIES):
            row = first + query
            sums[row] = peaks[query] / LOG2_E + math.log(totals[query])
            totals[query] = scale * weights[row] / (1 + math.exp(sums[row] - cutoffs[row])) / totals[query]
            for column in range(dim):
                pulled[query * dim + column] = queries[row, column] * totals[query]
                by_queries[row, column] = 0
        _add_gradients(powers, totals, pulled, keys, by_queries[first:], by_keys)


@kernel
def _exponentiate(
    across: Any, keys: Any, query_groups: Any, key_groups: Any, powers: Any, peaks: Any, totals: Any
) -> None:
    """Fill `powers` with 2^(logit - peak), and give each query's peak and total."""
    count, dim = keys.shape
    zero = zeros(TILE_LANES)
    excluded = splat(-1e30, zero)
    for lane in range(0, QUERIES, TILE_LANES):
        peak = excluded
        for key in range(0, count, TILE_ROWS):
            tile = product(keys, (key * dim, dim, 1), across, (lane, QUERIES), dim)
            for row in range(TILE_ROWS):
                logits = tile[row]
                if len(key_groups):
                    gap = load(query_groups, lane, zero) - splat(key_groups[key + row], zero)
                    logits = where_above(gap * gap, zero, excluded, logits)
                peak = where_above(logits, peak, logits, peak)
                store(powers, (key + row) * QUERIES + lane, logits)
        total = zero
        for at in range(lane, count * QUERIES, QUERIES):
            power = exp2(load(powers, at, zero) - peak)
            total = total + power
            store(powers, at, power)
        store(peaks, lane, peak)
        store(totals, lane, total)


@kernel
def _add_gradients(powers: Any, pulls: Any, pulled: Any, keys: Any, by_queries: Any, by_keys: Any) -> None:
    count, dim = keys.shape
    zero = zeros(TILE_LANES)
    for first in range(0, count, KEYS):
        depth = min(KEYS, count - first)
        for column in range(0, dim, TILE_LANES):
            for query in range(0, QUERIES, TILE_ROWS):
                left, right = (first * QUERIES + query, 1, QUERIES), (first * dim + column, dim)
                tile = product(powers, left, keys, right, depth)
                for row in range(TILE_ROWS):
                    at = (query + row) * dim + column
                    store(
                        by_queries,
                        at,
                        load(by_queries, at, zero) + tile[row] * splat(pulls[query + row], zero),
                    )
        for key in range(first, first + depth, TILE_ROWS):
            for column in range(0, dim, TILE_LANES):
                tile = product(powers, (key * QUERIES, QUERIES, 1), pulled, (column, dim), QUERIES)
                for row in range(TILE_ROWS):
                    at = (key + row) * dim + column
                    store(by_keys, at, load(by_keys, at, zero) + tile[row])
