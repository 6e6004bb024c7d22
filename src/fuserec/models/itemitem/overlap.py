"""Each item's strongest neighbours by the users that they share."""

import math

import numpy as np

from fuserec.arrays import Floats, Rows
from fuserec.kernels.threads import in_threads
from fuserec.models.itemitem import kernels
from fuserec.ranking import Neighbours


def overlaps(pairs: Rows, count: int, user: float, source: float, target: float, k: int) -> Neighbours:
    """D^-source Rᵀ D^-user R D^-target for `count` items, with no diagonal and each row's k largest entries.

    The time grows with the sum of the users' squared degrees, and the memory with what is kept.
    """
    holders = pairs.transpose(count)
    users, sources, targets = powers(pairs, -user), powers(holders, -source), powers(holders, -target)
    return strongest_products(holders, pairs, users, sources, targets, k)


def strongest_products(
    holders: Rows, pairs: Rows, users: Floats, sources: Floats, targets: Floats, k: int
) -> Neighbours:
    """diag(sources) · holders · diag(users) · pairs · diag(targets), cut down as in `overlaps`."""
    count = holders.height
    size = max(count // 256, 256)
    parts = {}

    def fill(first: int, last: int) -> None:
        values = np.zeros((last - first, min(k, count)), np.float32)
        items = np.empty(values.shape, np.int32)
        kernels.strongest_overlaps(holders, pairs, users, targets, first, items, values)
        kept = values > 0
        parts[first] = kept.sum(1), items[kept], (values * sources[first:last, None])[kept]

    in_threads(fill, count, size)
    sizes, items, values = map(np.concatenate, zip(*(parts[first] for first in sorted(parts)), strict=True))
    return Neighbours(Rows.from_sizes(sizes, items), values)


def powers(rows: Rows, power: float) -> Floats:
    """Each row's degree to a power."""
    return np.maximum(rows.sizes, 1).astype(np.float32) ** np.float32(power)


def thinned(pairs: Rows, most: int, total: float = math.inf) -> Rows:
    """The pairs, with about `most` left of any user who has more, and whole users left out above `total`."""
    sizes, rng = pairs.sizes, np.random.default_rng(0)
    if sizes.max() <= most and len(pairs.indices) <= total:
        return pairs
    chances = (most / sizes).astype(np.float32) * (rng.random(len(sizes)) < total / len(pairs.indices))
    kept = rng.random(len(pairs.indices), np.float32) < chances.repeat(sizes)
    sizes = np.add.reduceat(kept, pairs.indptr[:-1], dtype=np.int64)
    return Rows.from_sizes(sizes[sizes > 0], pairs.indices[kept])
