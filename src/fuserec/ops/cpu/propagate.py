"""Sums over a graph's edges, a whole row in registers at a time.

`hop` and `gather` are compiled for each width of row: constant offsets save a seventh of a hop's time.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import prange

from fuserec.kernels.compiling import kernel, threaded_kernel
from fuserec.kernels.simd import load, prefetch, splat, store, where_above, zeros
from fuserec.ops.tuned import lanes_for

EDGES_AHEAD, ROWS_AHEAD = 80, 12  # between a prefetch and its use: enough to cover the delay of main memory
ALL, TARGETS, SOURCES = range(3)  # which side of a hop is limited to linked nodes


@kernel
def link(rows: Any, head: Any, following: Any) -> None:
    """See `Links`."""
    head[:] = -1
    for place in range(len(rows)):
        following[place] = head[rows[place]]
        head[rows[place]] = place


@cache
def hop(dim: int) -> Callable[..., None]:
    """The kernel for a hop.

    Args:
        dim: The length of a widened row.
    """
    lanes = lanes_for(dim)

    @threaded_kernel
    def hop(
        runs: Any,
        indptr: Any,
        indices: Any,
        scale: Any,
        source: Any,
        target: Any,
        post: Any,
        head: Any,
        following: Any,
        seeds: Any,
        weight: float,
        directions: Any,
        picks: Any,
        linked: int,
    ) -> None:
        """See `Hop`. An empty array stands for one that is absent. Unsigned indices need no wrapping."""
        for run in prange(len(runs)):
            first, last = runs[run, 0], runs[run, 1]
            zero = zeros(lanes)
            bounds, edges = _edges(indptr, indices, head, first, last, linked)
            for column in range(0, dim, lanes):
                for node in range(first, last):
                    place = head[np.uint64(node)]
                    total = zero
                    if linked == TARGETS and place < 0:
                        continue
                    if len(seeds):
                        coming = head[np.uint64(min(node + ROWS_AHEAD, last - 1))]
                        prefetch(seeds, max(coming, 0) * dim + column, zero)
                    if len(source):
                        start, end = bounds[np.uint64(node - first)], bounds[np.uint64(node - first + 1)]
                        ahead = EDGES_AHEAD if end + EDGES_AHEAD <= len(edges) else 0
                        for edge in range(start, end):
                            prefetch(source, edges[np.uint64(edge + ahead)] * dim + column, zero)
                            total = total + load(source, edges[np.uint64(edge)] * dim + column, zero)
                        total = total * splat(scale[np.uint64(node)], zero)
                    if len(picks):
                        move = load(directions, picks[np.uint64(node)] * dim + column, zero)
                        back = where_above(zero, total, zero - move, zero)
                        total = total + where_above(total, zero, move, back)
                    while len(seeds) and place >= 0:
                        total = total + load(seeds, place * dim + column, zero) * splat(weight, zero)
                        place = following[np.uint64(place)]
                    store(target, node * dim + column, total * splat(post[np.uint64(node)], zero))

    return hop


@kernel
def _edges(indptr: Any, indices: Any, head: Any, first: int, last: int, linked: int) -> tuple[Any, Any]:
    """A run's edges that matter, packed together so that prefetching goes on from one node to the next."""
    bounds = indptr[first : last + 1]
    edges = indices.view(np.uint32)
    if linked == ALL:
        return bounds, edges
    kept_bounds = np.empty(len(bounds), np.int64)
    kept = np.empty(bounds[-1] - bounds[0], np.uint32)
    count = 0
    for row in range(len(bounds) - 1):
        kept_bounds[row] = count
        start, end = bounds[row], bounds[row + 1]
        if linked == SOURCES:
            for edge in range(start, end):
                neighbour = edges[np.uint64(edge)]
                kept[np.uint64(count)] = neighbour
                count += head[neighbour] >= 0  # no branch to mispredict
        elif head[first + row] >= 0:
            for edge in range(end - start):
                kept[np.uint64(count + edge)] = edges[np.uint64(start + edge)]
            count += end - start
    kept_bounds[-1] = count
    return kept_bounds, kept[:count]


@cache
def gather(dim: int) -> Callable[..., None]:
    """The kernel that reads rows of a layer.

    Args:
        dim: The length of a widened row.
    """
    lanes = lanes_for(dim)

    @threaded_kernel
    def gather(layer: Any, post: Any, rows: Any, weight: float, out: Any, add: bool) -> None:
        """See `Tuned.gather`."""
        for place in prange(len(rows)):
            node = rows[place]
            coming = rows[min(np.int64(place) + 2 * ROWS_AHEAD, len(rows) - 1)]
            factor = splat(weight / post[node], zeros(lanes))
            for column in range(0, dim, lanes):
                prefetch(layer, coming * dim + column, factor)
                at = np.int64(place) * dim + column
                value = load(layer, node * dim + column, factor) * factor
                store(out, at, value + load(out, at, factor) if add else value)

    return gather
