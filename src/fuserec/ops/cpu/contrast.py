"""Softmax over many keys and both its gradients, for a strip of queries at a time.

A vector of logits spans queries, so the softmax never sums across lanes. The three products sum over
columns, keys and queries in turn, so in bfloat16 each needs its own pairing of its factors.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from fuserec.kernels.compiling import kernel, threaded_kernel
from fuserec.kernels.simd import exp2, load, splat, store, where_above, zeros
from fuserec.ops.cpu.tiles import LANES, ROWS, pair, product

QUERIES = 64  # in a strip
KEYS = 128  # whose weights stay in the first-level cache until the queries' gradient has read them
LOG2_E = math.log2(math.e)
SAFE_LOGIT = 28  # within this of zero, no peak has to be taken off before exp


@threaded_kernel
def attend(parts: int, blocks: int, *arguments: Any) -> None:
    """Run `_attend_part` for each part of each block."""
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
    queries = queries[block]
    keys = keys[block]
    by_queries = by_queries[block]
    by_own_keys = by_keys[part, block]
    count, dim = keys.shape
    along, down = _paired_keys(keys) if half else (keys.ravel(), keys.ravel())
    powers = _scratch(count * QUERIES // (1 + half))
    pulled = _scratch(QUERIES * dim)
    totals = _scratch(LANES)
    peaks = _scratch(LANES)
    strip = _scratch(LANES * dim)
    by_own_keys[:] = 0
    for start in range(part * QUERIES, len(queries), len(by_keys) * QUERIES):
        for lane in range(0, QUERIES, LANES):
            first = start + lane
            across = _transposed(half, queries[first:], scale * LOG2_E)
            groups = load(query_groups[block], first, zeros(LANES))
            peak = zeros(LANES) if bounded else _peaks(half, across, along, groups, key_groups[block])
            out = powers[lane // (1 + half) :], by_queries[first : first + LANES]
            total = _exponentiate(half, across, along, down, groups, key_groups[block], peak, *out)
            store(totals, 0, total)
            store(peaks, 0, peak)
            for row in range(first, first + LANES):
                sums[block, row] = peaks[row - first] / LOG2_E + math.log(totals[row - first])
                weight = weights[block, row] / (1 + math.exp(sums[block, row] - cutoffs[block, row]))
                pull = splat(scale * weight / totals[row - first], peak)
                for at in range(row * dim, (row + 1) * dim, LANES):
                    store(by_queries, at, load(by_queries, at, pull) * pull)
                    store(strip, at - first * dim, load(queries, at, pull) * pull)
            size = LANES * dim // (1 + half)
            for at in range(0, size, LANES):
                value = load(strip, at, peak)
                if half:  # as in `powers`, a query shares its word with the one half a vector on
                    value = pair(value, load(strip, at + size, peak))
                store(pulled, lane // LANES * size + at, value)
        steps = QUERIES // (1 + half)
        for key in range(0, count, ROWS):
            for column in range(0, dim, LANES):
                tile = product(half, powers, (key * steps, steps, 1), pulled, (column, dim), steps)
                _add_tile(by_own_keys, key * dim + column, dim, tile)


@kernel
def _paired_keys(keys: Any) -> tuple[Any, Any]:
    """The keys in bfloat16 twice: with pairs along each row, and with pairs down each column."""
    count, dim = keys.shape
    zero = zeros(LANES)
    along, down = _scratch(keys.size // 2), _scratch(keys.size // 2)
    packed = along.view(np.uint32)
    for key in range(0, count, 2):
        for at in range(key * dim, (key + 1) * dim, LANES):
            upper, lower = load(keys, at, zero), load(keys, at + dim, zero)
            store(packed, at, upper)
            store(packed, at + dim, lower)
            store(down, at - key * dim // 2, pair(upper, lower))
    return along, down


@kernel
def _transposed(half: bool, queries: Any, factor: float) -> Any:
    """The first LANES queries times `factor`, with a row for each word of a query."""
    words = queries.shape[1] // (1 + half)
    zero = zeros(LANES)
    rows, across = _scratch(LANES * words), _scratch(LANES * words)
    packed = rows.view(np.uint32)
    for at in range(0, LANES * queries.shape[1], LANES):
        scaled = load(queries, at, zero) * splat(factor, zero)
        if half:
            store(packed, at, scaled)
        else:
            store(rows, at, scaled)
    for query in range(LANES):
        for word in range(words):
            across[np.uint64(word * LANES + query)] = rows[np.uint64(query * words + word)]
    return across


@kernel
def _peaks(half: bool, across: Any, along: Any, groups: Any, key_groups: Any) -> Any:
    """Each query's highest logit."""
    words = len(across) // LANES
    peak = splat(-1e30, groups)
    for key in range(0, len(along) // words, ROWS):
        tile = product(half, along, (key * words, words, 1), across, (0, LANES), words)
        for row in range(ROWS):
            logits = _if_met(groups, key_groups, key + row, tile[row], peak)
            peak = where_above(logits, peak, logits, peak)
    return peak


@kernel
def _exponentiate(
    half: bool,
    across: Any,
    along: Any,
    down: Any,
    groups: Any,
    key_groups: Any,
    peak: Any,
    powers: Any,
    out: Any,
) -> Any:
    """Put 2^(logit - peak) in `powers` and the keys weighted by it in `out`. Returns each query's total."""
    words = len(across) // LANES
    count = len(along) // words
    dim = out.shape[1]
    zero = zeros(LANES)
    recent = _scratch(KEYS * LANES)
    packed = powers.view(np.uint32)
    total = splat(1e-30, zero)  # a query that is only padding may meet no key
    out[:] = 0
    for base in range(0, count, KEYS):
        depth = min(KEYS, count - base)
        for key in range(base, base + depth, ROWS):
            tile = product(half, along, (key * words, words, 1), across, (0, LANES), words)
            for row in range(0, ROWS, 2):
                upper = _if_met(groups, key_groups, key + row, exp2(tile[row] - peak), zero)
                lower = _if_met(groups, key_groups, key + row + 1, exp2(tile[row + 1] - peak), zero)
                total = total + (upper + lower)
                near = (key + row - base) * LANES
                far = (key + row) * QUERIES
                if half:
                    store(recent, near >> 1, pair(upper, lower))
                    store(packed, far, upper)
                    store(packed, far + QUERIES, lower)
                else:
                    store(recent, near, upper)
                    store(recent, near + LANES, lower)
                    store(powers, far, upper)
                    store(powers, far + QUERIES, lower)
        for column in range(0, dim, LANES):
            for query in range(0, LANES, ROWS):
                right = base * words + column, dim
                tile = product(half, recent, (query, 1, LANES), down, right, depth // (1 + half))
                _add_tile(out, query * dim + column, dim, tile)
    return total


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
