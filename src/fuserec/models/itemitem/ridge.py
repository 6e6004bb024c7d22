"""EASE: each item is predicted from the others by ridge regression.

With P = (RᵀWR + diag(penalties))⁻¹, the weight from item a to item b is -P[a, b] / P[b, b].
"""

import math

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.errors import FuserecError
from fuserec.kernels.threads import in_threads
from fuserec.models.itemitem import kernels
from fuserec.models.itemitem.blocks import in_blocks, nearest_items
from fuserec.models.itemitem.overlap import powers
from fuserec.ranking import Neighbours

STRIP = 512  # rows mirrored at once


def ease(pairs: Rows, count: int, penalty: float) -> Neighbours:
    """The published weights, in one items-by-items matrix."""
    from scipy.linalg import lapack

    factor = cholesky(pairs, np.ones(pairs.height, np.float32), np.full(count, penalty, np.float32))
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

    by_user, holders = pairs.to_scipy(count), pairs.transpose(count)
    degrees, users = powers(holders, 1), powers(pairs, -user_power)
    users /= np.average(users, weights=pairs.sizes)  # relative to the typical pair's user
    penalties = degree_penalties(degrees, penalty)

    def solve(group: Ints) -> tuple[Ints, Floats]:
        reach = holders.take(group).to_scipy(pairs.height).T @ (1 / degrees[group])
        near = np.flatnonzero(reach)
        items = nearest_items(by_user[near].T @ (reach * users)[near] / np.sqrt(degrees), group, support)
        factor = cholesky(holders.take(items).transpose(pairs.height), users, penalties[items])
        # With the group last, its columns of P take one triangular solve.
        size = len(group)
        columns = np.zeros((len(items), size), np.float32, "F")
        columns[-size:] = blas.strsm(1, factor[-size:, -size:], np.eye(size, dtype=np.float32), lower=True)
        weights = blas.strsm(1, factor, columns, lower=True, trans_a=True, overwrite_b=True).T
        weights /= -weights[:, -size:].diagonal()[:, None]
        return items, weights

    return in_blocks(pairs, degrees, solve, k, support, seconds)


def degree_penalties(degrees: Floats, penalty: float) -> Floats:
    """By the root of each degree and of a typical one, so that one penalty suits any log."""
    typical = np.exp(np.average(np.log(degrees), weights=degrees))
    penalties: Floats = penalty * np.sqrt(degrees * typical)
    return penalties


def cholesky(rows: Rows, row_weights: Floats, penalties: Floats, values: Floats | None = None) -> Floats:
    """The lower factor of RᵀWR + diag(penalties), in Fortran's order. R has these values, or else ones."""
    from scipy.linalg import lapack

    count = len(penalties)
    holders, gram = rows.transpose(count), np.empty((count, count), np.float32)
    matrix = *holders, *rows, np.empty(0, np.float32) if values is None else values
    in_threads(lambda first, last: kernels.gram(*matrix, row_weights, first, last, gram), count, 128)
    gram[np.diag_indices(count)] += penalties
    factor: Floats
    factor, failed = lapack.spotrf(gram.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise FuserecError("The item-item regression has no stable solution. Raise its penalty.")
    return factor
