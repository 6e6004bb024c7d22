"""Regressions between items, a group of like items at a time, so that no items-by-items matrix is held."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fuserec import progress
from fuserec.arrays import Floats, Ints, Rows
from fuserec.ranking import Neighbours
from fuserec.ranking.tables import unit_rows
from fuserec.training.run import rank_and_size
from fuserec.training.sharing import add_up, from_first

Solve = Callable[[Ints], tuple[Ints, Floats]]
"""Gives the items that a group is regressed on, with the group last, and each member's row of weights."""


def in_blocks(pairs: Rows, degrees: Floats, solve: Solve, k: int, support: int, seconds: float) -> Neighbours:
    """Each item keeps the k weights into it that matter most. A TimeoutError says that time would run out.

    Under torchrun, the groups are dealt among the processes.
    """
    began, count = time.monotonic(), len(degrees)
    k = min(k, support, count)
    groups: list[Ints] = [np.arange(count)]
    if support < count:
        groups = list(_groups(groups[0], _sketch(pairs.to_scipy(count), degrees), max(support // 4, 1)))
    rank, processes = rank_and_size()
    groups = from_first(groups)[rank::processes]
    sources, values = np.zeros((count, k), np.int32), np.zeros((count, k), np.float32)
    with progress.bar("Relating items", sum(map(len, groups)), " items") as bar:
        for done, group in enumerate(groups):
            if done > len(groups) // 8 and (time.monotonic() - began) * len(groups) / done > seconds:
                raise TimeoutError
            items, weights = solve(group)
            np.fill_diagonal(weights[:, -len(group) :], 0)
            best = np.argpartition(np.abs(weights) * -np.sqrt(degrees[items]), k - 1)[:, :k]
            sources[group], values[group] = items[best], np.take_along_axis(weights, best, 1)
            bar.update(len(group))
    add_up(sources, values)
    by_target = Rows(np.arange(count + 1) * k, sources.ravel()).to_scipy(count, values.ravel())
    by_target.eliminate_zeros()
    return Neighbours.sparse(by_target.T)


def nearest_items(affinity: Any, group: Ints, support: int) -> Ints:
    """The `support` items of the highest affinity, with the group last."""
    affinity[group] = np.inf
    others = max(len(affinity) - support, 0)
    nearest = np.argpartition(affinity, others)[others:]
    return np.concatenate([np.setdiff1d(nearest, group), group])


def _sketch(by_user: Any, degrees: Floats) -> Floats:
    """Short vectors that are alike for items with like users, by subspace iteration."""
    vectors = np.random.default_rng(0).standard_normal((len(degrees), 32), np.float32)
    sizes, roots = np.maximum(np.diff(by_user.indptr), 1).astype(np.float32)[:, None], degrees[:, None] ** 0.5
    for _ in range(8):
        vectors = by_user.T @ (by_user @ (vectors / roots) / sizes) / roots
        vectors -= roots @ (roots.T @ vectors) / degrees.sum()
        spreads, axes = np.linalg.eigh(vectors.T @ vectors)
        vectors = vectors @ (axes / np.maximum(spreads, spreads[-1] * 1e-6 + 1e-30) ** 0.25)
    return unit_rows(vectors)


def _groups(items: Ints, vectors: Floats, size: int) -> Iterator[Ints]:
    """Groups of at most `size`, by cutting across the main axis again and again."""
    parts = -(-len(items) // size)
    if parts == 1:
        yield items
        return
    centred = vectors[items] - vectors[items].mean(0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    for half in np.split(items[order], [len(items) * (parts // 2) // parts]):
        yield from _groups(half, vectors, size)
