"""Exact top-K of: user vector · item vectors + bias + a weighted sum of item-item rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.kernels.threads import in_threads, thread_count
from fuserec.ranking import top_k as kernels
from fuserec.ranking.rounding import BLOCK, RoundedItems, largest_onwards
from fuserec.ranking.tables import Neighbours

WORTH_A_THREAD = 2_500_000  # users times items, which take a millisecond or two
SPARE = 3  # items that the vectors list beyond k, before item-item scores lower some
_NO_NEIGHBOURS = Neighbours(Rows.empty(0), np.empty(0, np.float32))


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
        bias = self._bias if allowed is None else self._padded(np.where(allowed, self._bias[:size], -np.inf))
        if self.vectors.shape[1]:
            ordered_bias = self._ordered_bias if allowed is None else self._padded(bias[self._rounded.order])
            by_bias: Ints = self._rounded.order[:0]
        else:
            by_bias = self._by_bias if allowed is None else self._by_bias[allowed[self._by_bias]]

        def rank(first: int, last: int) -> None:
            vectors, out = queries.vectors[first:last], (items[first:last], scores[first:last])
            excluded = queries.excluded.indptr[first : last + 1], queries.excluded.indices
            if not self.vectors.shape[1]:
                found = _lists(len(vectors), 0)
            else:
                found = _lists(len(vectors), min(k + SPARE, size)) if self.neighbours else out
                kernels.by_vectors(
                    vectors, *excluded, self.vectors, *self._rounded, ordered_bias, self._ceilings, *found
                )
            if found is not out:
                sources, neighbours = queries.sources or Rows.empty(count), self.neighbours or _NO_NEIGHBOURS
                reading = sources.indptr[first : last + 1], sources.indices, queries.amounts
                model = self.vectors, bias, by_bias, *neighbours.rows, neighbours.weights
                kernels.with_neighbours(vectors, *excluded, *reading, *model, *found, *out)

        if count == 1:
            rank(0, 1)
        else:
            share = max(-(-count // thread_count()), WORTH_A_THREAD // max(size, 1), 1)
            # With no vectors, what a call costs is mostly its array of sums, so fewer calls are better.
            in_threads(rank, count, min(share, 4 * kernels.GROUP) if self.vectors.shape[1] else share)
        return items, scores

    def share_searched(self, vectors: Floats, worst: Floats) -> float:
        """How much of the catalogue `top_k` goes through, for users whose lists end with these scores."""
        reach = np.outer(np.linalg.norm(vectors, axis=1), self._rounded.longest) + self._ceilings
        return float((reach >= worst[:, None]).mean())

    @cached_property
    def _bias(self) -> Floats:
        return self._padded(np.zeros(len(self.vectors), np.float32) if self.bias is None else self.bias)

    @cached_property
    def _by_bias(self) -> Ints:
        return np.argsort(-self._bias[: len(self.vectors)], kind="stable").astype(np.int32)

    @cached_property
    def _rounded(self) -> RoundedItems:
        lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        return RoundedItems.of(self.vectors, np.argsort(-(lengths + self._bias[: len(lengths)])))

    @cached_property
    def _ordered_bias(self) -> Floats:
        """The bias in the order of the search."""
        return self._padded(self._bias[self._rounded.order])

    @cached_property
    def _ceilings(self) -> Floats:
        return largest_onwards(self._ordered_bias)

    def _padded(self, values: Floats) -> Floats:
        padded = np.full(len(values) + -len(values) % BLOCK, -np.inf, np.float32)
        padded[: len(values)] = values
        return padded


def best_candidates(candidates: Rows, scores: Floats, k: int) -> tuple[Ints, Floats]:
    """As `Search.top_k`, among a few items for each user whose scores are known."""
    items, best = _lists(candidates.height, k)
    kernels.among(*candidates, scores, items, best)
    return items, best


def _lists(users: int, length: int) -> tuple[Ints, Floats]:
    return np.empty((users, length), np.int32), np.empty((users, length), np.float32)
