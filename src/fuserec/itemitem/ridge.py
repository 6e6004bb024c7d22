"""EASE: each item is predicted from the others by ridge regression.

With P = (RᵀWR + diag(penalties))⁻¹, the weight from item a to item b is -P[a, b] / P[b, b].
"""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from fuserec import progress
from fuserec.arrays import Floats, Ints, Rows
from fuserec.errors import FuserecError
from fuserec.itemitem import kernels
from fuserec.itemitem.overlap import powers
from fuserec.kernels.threads import in_threads
from fuserec.ranking import Neighbours
from fuserec.ranking.scorer import unit_rows

STRIP = 512  # rows mirrored at once


def ease(pairs: Rows, count: int, penalty: float) -> Neighbours:
    """The published weights, in one items-by-items matrix."""
    from scipy.linalg import lapack

    factor = _cholesky(pairs, np.ones(pairs.height, np.float32), np.full(count, penalty, np.float32))
    matrix = lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    for first in range(0, len(matrix), STRIP):
        strip = slice(first, first + STRIP)
        matrix[strip, :first] = matrix[:first, strip].T
        matrix[strip, strip] = np.triu(matrix[strip, strip]) + np.triu(matrix[strip, strip], 1).T
    matrix /= -matrix.diagonal()
    np.fill_diagonal(matrix, 0)
    return Neighbours.dense(matrix)


def local_ease(
    pairs: Rows,
    count: int,
    penalty: float,
    user_power: float,
    k: int,
    support: int,
    seconds: float = math.inf,
) -> Neighbours:
    """Each group of like items is regressed on the `support` items nearest to it, and keeps k weights each.

    So time and memory grow in step with the catalogue. A user with n items has weight n^-user_power, and an
    item's penalty grows with the root of its degree. A TimeoutError says that `seconds` would not be enough.
    """
    from scipy.linalg import blas
    from scipy.sparse import csr_array

    began, support, k = time.monotonic(), min(support, count), min(k, support, count)
    by_user, holders = pairs.to_scipy(count), pairs.transpose(count)
    degrees, users = powers(holders, 1), powers(pairs, -user_power)
    # Relative to the typical pair's user and item, so that one penalty suits logs of any size.
    users /= np.average(users, weights=pairs.sizes)
    penalties = penalty * np.sqrt(degrees * np.exp(np.average(np.log(degrees), weights=degrees)))
    groups: list[Ints] = [np.arange(count)]
    if support < count:
        groups = list(_groups(groups[0], _sketch(by_user, degrees), max(support // 4, 1)))
    sources, values = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
    with progress.bar("Relating items", count, " items") as bar:
        for done, group in enumerate(groups):
            if done > len(groups) // 8 and (time.monotonic() - began) * len(groups) / done > seconds:
                raise TimeoutError
            reach = holders.take(group).to_scipy(pairs.height).T @ (1 / degrees[group])
            near = np.flatnonzero(reach)
            affinity = by_user[near].T @ (reach * users)[near] / np.sqrt(degrees)
            affinity[group] = np.inf
            # With the group last, its columns of P take one triangular solve.
            nearest = np.argpartition(affinity, count - support)[count - support :]
            items = np.r_[np.setdiff1d(nearest, group), group]
            factor = _cholesky(holders.take(items).transpose(pairs.height), users, penalties[items])
            size = len(group)
            columns = np.zeros((support, size), np.float32, "F")
            columns[-size:] = blas.strsm(
                1, factor[-size:, -size:], np.eye(size, dtype=np.float32), lower=True
            )
            weights = blas.strsm(1, factor, columns, lower=True, trans_a=True, overwrite_b=True).T
            weights /= -weights[:, -size:].diagonal()[:, None]
            np.fill_diagonal(weights[:, -size:], 0)
            best = np.argpartition(np.abs(weights) * -np.sqrt(degrees[items]), k - 1)[:, :k]
            sources[group], values[group] = items[best], np.take_along_axis(weights, best, 1)
            bar.update(size)
    by_target = Rows(np.arange(count + 1) * k, sources.ravel()).to_scipy(count, values.ravel())
    by_source = csr_array(by_target.T)
    return Neighbours(Rows(by_source.indptr.astype(np.int64), by_source.indices), by_source.data)


def _cholesky(pairs: Rows, users: Floats, penalties: Floats) -> Floats:
    """The lower factor of RᵀWR + diag(penalties), in Fortran's order."""
    from scipy.linalg import lapack

    count = len(penalties)
    holders, gram = pairs.transpose(count), np.empty((count, count), np.float32)
    in_threads(lambda first, last: kernels.gram(holders, pairs, users, first, last, gram), count, 128)
    gram[np.diag_indices(count)] += penalties
    factor: Floats
    factor, failed = lapack.spotrf(gram.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise FuserecError("The item-item regression has no stable solution. Raise its penalty.")
    return factor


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
