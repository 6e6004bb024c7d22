"""Exact top-K of: user vector · item vectors + bias + a weighted sum of item-item rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.kernels.threads import in_threads, thread_count
from fuserec.ranking import products
from fuserec.ranking import top_k as kernels
from fuserec.ranking.cache import Cache
from fuserec.ranking.rounding import BLOCK, RoundedItems, largest_onwards
from fuserec.ranking.tables import Neighbours

WORTH_A_THREAD = 2_500_000  # users times items, which take a millisecond or two
USERS_A_THREAD = 256
SPARE = 3  # items that the vectors list beyond k, before item-item scores lower some
# The shares of the items up to which those allowed are copied together: for many searches, and for one.
FEW_ALLOWED, FEWEST_ALLOWED = 0.25, 0.02
_MINUS_INFINITY = np.float32(-np.inf).view(np.uint32)
_NO_ITEMS, _NO_VALUES = np.empty(0, np.int32), np.empty(0, np.float32)
_NO_NEIGHBOURS = Neighbours(Rows.empty(0), _NO_VALUES)


class Queries(NamedTuple):
    """A row for each list."""

    vectors: Floats
    excluded: Rows
    sources: Rows | None = None
    """The item-item rows to add."""
    amounts: Floats = np.empty(0, np.float32)
    """How much of each."""

    def take(self, rows: Ints) -> Queries:
        if self.sources is None:
            return Queries(self.vectors[rows], self.excluded.take(rows))
        amounts = self.amounts[self.sources.positions(rows)[0]]
        return Queries(self.vectors[rows], self.excluded.take(rows), self.sources.take(rows), amounts)


class _Eligible(NamedTuple):
    """The items that a search may list, as its kernels' arguments. Any that they do not read is empty."""

    bias: Floats
    by_bias: Ints = _NO_ITEMS
    ordered_bias: Floats = _NO_VALUES
    ceilings: Floats = _NO_VALUES
    rounded: RoundedItems | None = None
    """Only these items, where they are few."""


@dataclass(frozen=True, eq=False)
class Search:
    vectors: Floats
    """A row for each item, which may have no columns."""
    bias: Floats | None = None
    neighbours: Neighbours | None = None

    def top_k(self, queries: Queries, k: int, allowed: Mask | None = None) -> tuple[Ints, Floats]:
        """Each query's best items and their scores. Ties go to the lower item, and -1 pads a short list."""
        size, count = len(self.vectors), len(queries.vectors)
        items, scores = _lists(count, min(k, size))
        eligible = self._everything if allowed is None else self._eligible(allowed, count)

        def rank(first: int, last: int) -> None:
            vectors, out = queries.vectors[first:last], (items[first:last], scores[first:last])
            excluded = queries.excluded.indptr[first : last + 1], queries.excluded.indices
            if not self.vectors.shape[1]:
                found = _lists(len(vectors), 0)
            else:
                found = _lists(len(vectors), min(k + SPARE, size)) if self.neighbours else out
                rounded = *(eligible.rounded or self._rounded), eligible.ordered_bias, eligible.ceilings
                kernels.by_vectors(vectors, *excluded, self.vectors, *rounded, *found)
            if found is not out:
                sources, neighbours = queries.sources or Rows.empty(count), self.neighbours or _NO_NEIGHBOURS
                reading = sources.indptr[first : last + 1], sources.indices, queries.amounts
                model = self.vectors, eligible.bias, eligible.by_bias, *neighbours.rows, neighbours.weights
                kernels.with_neighbours(vectors, *excluded, *reading, *model, *found, *out)

        if count == 1:
            rank(0, 1)
        else:
            share = max(-(-count // thread_count()), WORTH_A_THREAD // max(size, 1), 1)
            # With no vectors, what a call costs is mostly its array of sums, so fewer calls are better.
            in_threads(rank, count, min(share, 4 * kernels.GROUP) if self.vectors.shape[1] else share)
        return items, scores

    def scores(self, queries: Queries, candidates: Rows) -> Floats:
        """The score of each query's own candidates, which are distinct."""
        scores = np.empty(len(candidates.indices), np.float32)
        sources, neighbours = queries.sources, self.neighbours
        # The kernel sums several weightings at once, and only its first is used.
        amounts = np.zeros((len(queries.amounts), products.LANES), np.float32)
        amounts[:, 0] = queries.amounts
        sums = np.zeros((len(scores), products.LANES), np.float32)

        def fill(first: int, last: int) -> None:
            asked = candidates.indptr[first : last + 1], candidates.indices
            products.vector_scores(queries.vectors[first:last], self.vectors, *asked, scores)
            if sources is not None and neighbours is not None:
                reading = sources.indptr[first : last + 1], sources.indices, amounts
                # The amounts are final, and this power leaves them as they are.
                products.neighbour_scores(*reading, *neighbours.rows, neighbours.weights, 0.5, *asked, sums)

        in_threads(fill, candidates.height, USERS_A_THREAD)
        scores += sums[:, 0]
        return scores if self.bias is None else scores + self.bias[candidates.indices]

    def share_searched(self, vectors: Floats, worst: Floats) -> float:
        """How much of the catalogue `top_k` goes through, for users whose lists end with these scores."""
        reach = np.outer(np.linalg.norm(vectors, axis=1), self._rounded.longest) + self._everything.ceilings
        return float((reach >= worst[:, None]).mean())

    def _eligible(self, allowed: Mask, lists: int) -> _Eligible:
        """On a large catalogue this is more work than a search, so it is kept."""
        bits, share = np.packbits(allowed).tobytes(), int(np.count_nonzero(allowed)) / len(allowed)
        will_recur = lists >= kernels.GROUP or any((bits, way) in self._cache for way in (False, True))
        is_copied = share <= (FEW_ALLOWED if will_recur else FEWEST_ALLOWED) and self.vectors.size > 0
        return self._cache.get((bits, is_copied), lambda: self._narrowed(allowed, is_copied))

    def _narrowed(self, allowed: Mask, is_copied: bool) -> _Eligible:
        everything, bias = self._everything, _NO_VALUES
        if self.neighbours or not self.vectors.shape[1]:
            bias = _masked(everything.bias, allowed)
        if not self.vectors.shape[1]:
            return _Eligible(bias, everything.by_bias[allowed.take(everything.by_bias)])
        if not is_copied:
            rounded, ordered_bias = None, _masked(everything.ordered_bias, allowed.take(self._rounded.order))
        else:
            places = np.sort(self._places[np.flatnonzero(allowed)])
            rounded, ordered_bias = self._rounded.only(places), _padded(everything.ordered_bias[places])
        return _Eligible(bias, _NO_ITEMS, ordered_bias, largest_onwards(ordered_bias), rounded)

    @cached_property
    def _everything(self) -> _Eligible:
        if not self.vectors.shape[1]:
            return _Eligible(_padded(self._bias), np.argsort(-self._bias, kind="stable").astype(np.int32))
        ordered_bias = _padded(self._bias[self._rounded.order])
        return _Eligible(_padded(self._bias), _NO_ITEMS, ordered_bias, largest_onwards(ordered_bias))

    @property
    def _bias(self) -> Floats:
        return np.zeros(len(self.vectors), np.float32) if self.bias is None else self.bias

    @cached_property
    def _rounded(self) -> RoundedItems:
        lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        return RoundedItems.of(self.vectors, np.argsort(-(lengths + self._bias)))

    @cached_property
    def _places(self) -> Ints:
        """Each item's place in the order of the search."""
        places = np.empty(len(self.vectors), np.int32)
        places[self._rounded.order] = np.arange(len(places))
        return places

    @cached_property
    def _cache(self) -> Cache:
        return Cache()


def _padded(values: Floats) -> Floats:
    padded = np.full(len(values) + -len(values) % BLOCK, -np.inf, np.float32)
    padded[: len(values)] = values
    return padded


def _masked(padded: Floats, allowed: Mask) -> Floats:
    """By a sum, since `np.where` takes four times as long on a mask with no pattern."""
    masked = padded.copy()
    masked[: len(allowed)] += (~allowed * _MINUS_INFINITY).view(np.float32)
    return masked


def best_candidates(candidates: Rows, scores: Floats, k: int) -> tuple[Ints, Floats]:
    """As `Search.top_k`, among a few items for each user whose scores are known."""
    items, best = _lists(candidates.height, k)
    kernels.among(*candidates, scores, items, best)
    return items, best


def _lists(users: int, length: int) -> tuple[Ints, Floats]:
    return np.empty((users, length), np.int32), np.empty((users, length), np.float32)
