"""The numbers of a fitted model, and the one way to rank with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.errors import FuserecError
from fuserec.kernels.threads import in_threads, thread_count
from fuserec.ranking import kernels
from fuserec.ranking.rounding import BLOCK, WIDEST, RoundedItems, largest_onwards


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
LARGEST = 1e12  # below which no score overflows float32
WORTH_A_THREAD = 2_500_000  # users times items, which take a millisecond or two
SPARE = 3  # items that the vectors list beyond k, before item-item scores lower some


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
        # An extreme is NaN if any value is, and needs no array of flags.
        if not all(
            -LARGEST < a.min(initial=0) <= a.max(initial=0) < LARGEST for a in arrays if a is not None
        ):
            raise FuserecError("The model holds numbers that are not finite, or too large to multiply.")
        if self.factors and self.factors.items.shape[1] > WIDEST:
            raise FuserecError(f"A model's vectors can have at most {WIDEST:,} columns.")

    def user_vectors(self, users: Ints, history: Rows, unit: bool = True) -> Floats:
        """The vectors of users with these histories. User -1 was not in training."""
        factors = self._factors
        vectors = np.empty((len(users), factors.items.shape[1]), np.float32)
        if self.factors:
            own, unit = factors.own, unit and factors.unit
            kernels.user_vectors(users.astype(np.int64), *history, own, factors.history, unit, vectors)
        return vectors

    def queries(self, users: Ints, history: Rows, include_seen: bool = False) -> Queries:
        excluded = Rows.empty(len(users)) if include_seen else history
        return Queries(self.user_vectors(users, history), history, excluded)

    def top_k(self, queries: Queries, k: int, allowed: Mask | None = None) -> tuple[Ints, Floats]:
        """Each query's best items and their scores. Ties go to the lower item, and -1 pads a short list."""
        vectors, history, excluded = np.ascontiguousarray(queries.vectors, np.float32), *queries[1:]
        items, scores = _lists(len(vectors), min(k, self.size))
        item_vectors, bias, base = self._factors.items, self._bias, self._base
        if allowed is not None:
            bias = self._padded(np.where(allowed, bias[: self.size], -np.inf))
            base = self._padded(bias[self._rounded.order])
        model = item_vectors, self._rounded, base, self._ceilings

        def rank(first: int, last: int) -> None:
            some, out = vectors[first:last], (items[first:last], scores[first:last])
            barred = Rows(excluded.indptr[first : last + 1], excluded.indices)
            if not self.neighbours:
                return kernels.top_k(some, barred, *model, *out)
            found = _lists(len(some), min(k + SPARE, self.size) if self.factors else 0)
            if self.factors:
                kernels.top_k(some, barred, *model, *found)
            asked = Queries(some, Rows(history.indptr[first : last + 1], history.indices), barred)
            kernels.top_k_with_neighbours(asked, item_vectors, bias, self._neighbours, *found, *out)

        fewest = WORTH_A_THREAD // max(self.size, 1)
        even = -(-len(vectors) // thread_count())
        in_threads(rank, len(vectors), min(max(even, fewest, 1), 4 * kernels.GROUP))
        return items, scores

    def share_searched(self, vectors: Floats, worst: Floats) -> float:
        """How much of the catalogue `top_k` goes through, for users whose lists end with these scores."""
        reach = np.outer(np.linalg.norm(vectors, axis=1), self._rounded.longest) + self._ceilings
        return float((reach >= worst[:, None]).mean())

    # The parts as the kernels take them: all present, and of one type, so that they are compiled once.

    @cached_property
    def _factors(self) -> Factors:
        nothing = np.empty((self.size, 0), np.float32)
        items, history, own, unit = self.factors or Factors(nothing, nothing)
        items, history, own = map(_plain, (items, history, items[:0] if own is None else own))
        return Factors(items, history, own, bool(unit))

    @cached_property
    def _neighbours(self) -> Neighbours:
        rows, weights, power = self.neighbours or Neighbours(Rows.empty(0), np.empty(0, np.float32))
        return Neighbours(rows, _plain(weights), float(power))

    @cached_property
    def _bias(self) -> Floats:
        return self._padded(np.zeros(self.size, np.float32) if self.bias is None else self.bias)

    @cached_property
    def _base(self) -> Floats:
        """The bias in the order of the search."""
        return self._padded(self._bias[self._rounded.order])

    @cached_property
    def _ceilings(self) -> Floats:
        return largest_onwards(self._base)

    @cached_property
    def _rounded(self) -> RoundedItems:
        vectors = self._factors.items
        promise = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + self._bias[: self.size]
        return RoundedItems.of(vectors, np.argsort(-promise))

    def _padded(self, values: Floats) -> Floats:
        padded = np.full(self.size + -self.size % BLOCK, -np.inf, np.float32)
        padded[: self.size] = values
        return padded


def _lists(users: int, length: int) -> tuple[Ints, Floats]:
    return np.empty((users, length), np.int32), np.empty((users, length), np.float32)


def _plain(values: Floats) -> Floats:
    return np.require(values, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    units: Floats = vectors / np.maximum(lengths, np.float32(1e-20))[:, None]
    return units
