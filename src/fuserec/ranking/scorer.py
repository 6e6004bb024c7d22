"""The numbers of a fitted model, and the one way to rank with them."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.errors import FuserecError
from fuserec.ranking import kernels
from fuserec.simd import TILE_LANES, TILE_ROWS, aligned


class Factors(NamedTuple):
    """A user's vector is `own[user] + Σ history[past item] / √(number of past items)`.

    So a new user needs no training, and each past item has its share in a score.
    """

    items: Floats
    history: Floats
    own: Floats | None = None
    unit: bool = False
    """Whether that vector is then scaled to length 1."""


class Neighbours(NamedTuple):
    """Item-item weights: a row for each past item, summed over a history of n items and divided by n^power.

    With no column indices, every row is whole.
    """

    rows: Rows
    weights: Floats
    power: float = 0.0

    @classmethod
    def dense(cls, matrix: Floats, power: float = 0.0) -> Neighbours:
        rows = Rows(np.arange(len(matrix) + 1) * len(matrix), np.empty(0, np.int32))
        return cls(rows, np.ascontiguousarray(matrix, np.float32).reshape(-1), power)

    def column(self, past: Ints, item: int) -> Floats:
        """The weight from each past item to `item`."""
        starts = self.rows.indptr[past]
        if len(self.weights) > len(self.rows.indices):
            return self.weights[starts + item]
        found = [
            self.weights[start + np.flatnonzero(self.rows.row(p) == item)]
            for p, start in zip(past, starts, strict=True)
        ]
        return np.array([weights.sum() for weights in found], np.float32)

    def history_weights(self, history: Rows) -> Floats:
        return np.maximum(history.sizes, 1).astype(np.float32) ** np.float32(-self.power)


class Queries(NamedTuple):
    """Whom to rank for: each row's vector, past items, and items to leave out."""

    vectors: Floats
    history: Rows
    excluded: Rows


Ranker = Callable[["Scorer", Queries, int], tuple[Ints, Floats]]
_NO_NEIGHBOURS = Neighbours(Rows.empty(0), np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class Scorer:
    """score(user, ·) = user vector · item vectors + bias + history · neighbours. Any part may be absent."""

    size: int
    """The number of items."""
    factors: Factors | None = None
    bias: Floats | None = None
    neighbours: Neighbours | None = None

    def check(self) -> None:
        """Refuse numbers that would give meaningless lists."""
        arrays = [*(self.factors or ())[:3], self.bias, self.neighbours and self.neighbours.weights]
        # The extremes are NaN or infinite if any value is, and need no array of flags.
        if not all(np.isfinite([a.min(initial=0), a.max(initial=0)]).all() for a in arrays if a is not None):
            raise FuserecError("The model holds numbers that are not finite.")

    def user_vectors(self, users: Ints, history: Rows, unit: bool = True) -> Floats:
        """The vectors of users with these histories. User -1 was not in training."""
        if self.factors is None:
            return np.empty((len(users), 0), np.float32)
        if self.factors.own is None:
            vectors = np.zeros((len(users), self.factors.items.shape[1]), np.float32)
        else:
            vectors = self.factors.own[users] * (users >= 0)[:, None]
        kernels.sum_histories(*history, self.factors.history, vectors)
        return unit_rows(vectors) if unit and self.factors.unit else vectors

    def queries(self, users: Ints, history: Rows, include_seen: bool = False) -> Queries:
        excluded = Rows.empty(len(users)) if include_seen else history
        return Queries(self.user_vectors(users, history), history, excluded)

    def top_k(self, queries: Queries, k: int, allowed: Mask | None = None) -> tuple[Ints, Floats]:
        """Each query's best items and their scores. Ties go to the lower item, and -1 pads a short list."""
        count = len(queries.vectors)
        items = np.empty((count, min(k, self.size)), np.int32)
        scores = np.empty(items.shape, np.float32)
        vectors = np.zeros((count + TILE_ROWS, self._panels.shape[1]), np.float32)
        vectors[:count] = queries.vectors
        base = self._base
        if allowed is not None:
            base = base.copy()
            base[: self.size][~allowed] = -np.inf
        neighbours = self.neighbours or _NO_NEIGHBOURS
        weights = neighbours.history_weights(queries.history) if self.neighbours else neighbours.weights

        def rank(first: int, last: int) -> None:
            history, excluded = (Rows(rows.indptr[first : last + 1], rows.indices) for rows in queries[1:])
            sparse = history, weights[first:], neighbours.rows, neighbours.weights
            out = items[first:last], scores[first:last]
            kernels.top_k(vectors[first:], self._panels, base, *sparse, excluded, *out)

        in_threads(rank, count, 4 * kernels.GROUP)
        return items, scores

    @cached_property
    def _base(self) -> Floats:
        base = np.full(self.size + -self.size % TILE_LANES, -np.inf, np.float32)
        base[: self.size] = 0 if self.bias is None else self.bias
        return base

    @cached_property
    def _panels(self) -> Floats:
        vectors = self.factors.items if self.factors else np.empty((self.size, 0), np.float32)
        whole, dim = self.size // TILE_LANES, vectors.shape[1]
        panels = aligned((len(self._base) // TILE_LANES, dim, TILE_LANES))
        panels[:whole] = vectors[: whole * TILE_LANES].reshape(whole, TILE_LANES, dim).transpose(0, 2, 1)
        panels[whole:] = 0
        panels[whole:, :, : self.size % TILE_LANES] = vectors[whole * TILE_LANES :].T
        return panels


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    units: Floats = vectors / np.maximum(lengths, np.float32(1e-20))[:, None]
    return units


def in_threads(work: Callable[[int, int], None], count: int, size: int) -> None:
    """Call `work(first, last)` on runs of `size` out of `count`, on every core.

    These are ordinary threads, because Numba's own pool is not safe in a threaded or forking server.
    """
    if count <= size:
        return work(0, count)
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        list(pool.map(lambda first: work(first, min(first + size, count)), range(0, count, size)))
