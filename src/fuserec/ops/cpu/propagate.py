"""Sums over a graph's edges, a whole row in registers at a time."""

from functools import cache
from typing import Any

import numpy as np
from numba import prange

from fuserec.simd import kernel, load, prefetch, splat, store, threaded_kernel, where_above, zeros

EDGES_AHEAD, ROWS_AHEAD = 80, 12  # between a prefetch and its use: enough to cover the delay of main memory
ALL, TARGETS, SOURCES = range(3)  # which side of a hop is limited to linked nodes


@kernel
def link(rows: Any, head: Any, following: Any) -> None:
    head[:] = -1
    for place in range(len(rows)):
        following[place] = head[rows[place]]
        head[rows[place]] = place


@cache
def hop(lanes: int) -> Any:
    """The kernel for rows that are a multiple of `lanes` wide. A width that is not used is not compiled."""

    def hop(parts: Any, *arguments: Any) -> None:
        for run in prange(len(parts) - 1):
            _hop_nodes(zeros(lanes), parts[run], parts[run + 1], *arguments)

    return threaded_kernel(hop)


@kernel
def _hop_nodes(
    zero: Any,
    first: int,
    last: int,
    lanes: int,
    dim: int,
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
    """See `Hop`. An empty array stands for one that is absent."""
    bounds, edges = indptr[first : last + 1], indices
    if len(source) and linked != ALL:
        bounds, edges = _linked_edges(bounds, edges, head, first, linked)
    for column in range(0, dim, lanes):
        for node in range(first, last):
            place = head[np.uint64(node)]
            if linked == TARGETS and place < 0:
                continue
            total = zero
            if len(seeds):
                prefetch(
                    seeds, max(head[np.uint64(min(node + ROWS_AHEAD, last - 1))], 0) * dim + column, zero
                )
            if len(source):
                start, end = bounds[np.uint64(node - first)], bounds[np.uint64(node - first + 1)]
                ahead = EDGES_AHEAD if end + EDGES_AHEAD <= len(edges) else 0
                for edge in range(start, end):
                    prefetch(source, edges[np.uint64(edge + ahead)] * dim + column, zero)
                    total = total + load(source, edges[np.uint64(edge)] * dim + column, zero)
                total = total * splat(scale[np.uint64(node)], zero)
            if len(picks):
                move = load(directions, picks[np.uint64(node)] * dim + column, zero)
                total = total + where_above(total, zero, move, where_above(zero, total, zero - move, zero))
            while len(seeds) and place >= 0:
                total = total + load(seeds, place * dim + column, zero) * splat(weight, zero)
                place = following[np.uint64(place)]
            store(target, node * dim + column, total * splat(post[np.uint64(node)], zero))


@kernel
def _linked_edges(bounds: Any, edges: Any, head: Any, first: int, linked: int) -> tuple[Any, Any]:
    """The edges that matter, packed together so that prefetching runs on from one node to the next."""
    kept_bounds, kept, count = np.empty(len(bounds), np.int64), np.empty(bounds[-1] - bounds[0], np.int32), 0
    for row in range(len(bounds) - 1):
        kept_bounds[row], start, end = count, bounds[row], bounds[row + 1]
        if linked == SOURCES:
            for edge in range(start, end):
                neighbour = edges[np.uint64(edge)]
                kept[np.uint64(count)] = neighbour
                count += head[np.uint64(neighbour)] >= 0  # no branch to mispredict
        elif head[first + row] >= 0:
            for edge in range(end - start):
                kept[np.uint64(count + edge)] = edges[np.uint64(start + edge)]
            count += end - start
    kept_bounds[-1] = count
    return kept_bounds, kept[:count]


@cache
def gather(lanes: int) -> Any:
    def gather(layer: Any, post: Any, rows: Any, weight: float, out: Any, add: bool) -> None:
        for place in prange(len(rows)):
            _gather_row(zeros(lanes), lanes, np.int64(place), layer, post, rows, weight, out, add)

    return threaded_kernel(gather)


@kernel
def _gather_row(
    zero: Any, lanes: int, place: int, layer: Any, post: Any, rows: Any, weight: float, out: Any, add: bool
) -> None:
    dim, node, coming = out.shape[1], rows[place], rows[min(place + ROWS_AHEAD, len(rows) - 1)]
    for column in range(0, dim, lanes):
        prefetch(layer, coming * dim + column, zero)
        at = place * dim + column
        value = load(layer, node * dim + column, zero) * splat(weight / post[node], zero)
        store(out, at, value + load(out, at, zero) if add else value)
