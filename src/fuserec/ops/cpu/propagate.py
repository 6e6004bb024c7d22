"""Sums over a graph's edges, a whole row in registers at a time."""

from typing import Any

import numpy as np
from numba import prange

from fuserec.simd import kernel, load, prefetch, splat, store, threaded_kernel, where_above, zeros

AHEAD = 12  # edges between a prefetch and its use: enough to cover the last-level cache's delay
ALL, TARGETS, SOURCES = range(3)  # which side of a hop is limited to linked nodes


@kernel
def link(rows: Any, head: Any, following: Any) -> None:
    head[:] = -1
    for place in range(len(rows)):
        following[place] = head[rows[place]]
        head[rows[place]] = place


@threaded_kernel
def hop(parts: Any, dim: int, *arguments: Any) -> None:
    for part in prange(len(parts) - 1):
        if dim % 64:
            _hop_nodes(zeros(32), parts[part], parts[part + 1], dim, *arguments)
        else:
            _hop_nodes(zeros(64), parts[part], parts[part + 1], dim, *arguments)


@kernel
def _hop_nodes(
    zero: Any,
    first: int,
    last: int,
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
    start = indptr[first]
    bounds, edges = indptr[first : last + 1] - start, indices[start : indptr[last]]
    if len(source) and linked != ALL:
        bounds, edges = _linked_edges(bounds, edges, head, first, linked)
    final = len(edges) - 1
    for node in range(first, last):
        if linked == TARGETS and head[node] < 0:
            continue
        for column in range(0, dim, 32 if dim % 64 else 64):
            total = zero
            if len(source):
                for edge in range(bounds[node - first], bounds[node - first + 1]):
                    prefetch(source, edges[np.uint64(min(edge + AHEAD, final))] * dim + column, zero)
                    total = total + load(source, edges[np.uint64(edge)] * dim + column, zero)
                total = total * splat(scale[node], zero)
            if len(picks):
                move = load(directions, picks[node] * dim + column, zero)
                total = total + where_above(total, zero, move, where_above(zero, total, zero - move, zero))
            place = head[node] if len(seeds) else -1
            while place >= 0:
                total = total + load(seeds, place * dim + column, zero) * splat(weight, zero)
                place = following[place]
            store(target, node * dim + column, total * splat(post[node], zero))


@kernel
def _linked_edges(bounds: Any, edges: Any, head: Any, first: int, linked: int) -> tuple[Any, Any]:
    """The edges that matter, packed together so that prefetching runs on from one node to the next."""
    kept_bounds, kept, count = np.empty_like(bounds), np.empty_like(edges), 0
    for row in range(len(bounds) - 1):
        kept_bounds[row] = count
        if linked == SOURCES or head[first + row] >= 0:
            for edge in range(bounds[row], bounds[row + 1]):
                neighbour = edges[np.uint64(edge)]
                kept[np.uint64(count)] = neighbour
                count += linked == TARGETS or head[np.uint64(neighbour)] >= 0  # no branch to mispredict
    kept_bounds[-1] = count
    return kept_bounds, kept[:count]


@threaded_kernel
def gather(layer: Any, post: Any, rows: Any, weight: float, out: Any, add: bool) -> None:
    for place in prange(len(rows)):
        if out.shape[1] % 64:
            _gather_row(zeros(32), place, layer, post, rows, weight, out, add)
        else:
            _gather_row(zeros(64), place, layer, post, rows, weight, out, add)


@kernel
def _gather_row(
    zero: Any, place: int, layer: Any, post: Any, rows: Any, weight: float, out: Any, add: bool
) -> None:
    dim, node, coming = out.shape[1], rows[place], rows[min(np.int64(place) + AHEAD, len(rows) - 1)]
    for column in range(0, dim, 32 if dim % 64 else 64):
        prefetch(layer, coming * dim + column, zero)
        at = np.int64(place) * dim + column
        value = load(layer, node * dim + column, zero) * splat(weight / post[node], zero)
        store(out, at, value + load(out, at, zero) if add else value)
