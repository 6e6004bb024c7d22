"""Lists that hold at most so many items of a group, such as a brand.

Such a list is the plain one, less each item that would overfill a group. So it is read from a longer list,
and the few that run out go on with the items of their full groups masked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.kernels.compiling import kernel
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import SHORTLIST, Pipeline
from fuserec.ranking.scorer import Ranker

DEEPER = 3  # how many times as long each search is as the one before, or as the list
DEEPEST = 500  # past which a mask of its own is quicker for a list than a longer search
CHEAP_DEPTH = 0.0025  # the share of the catalogue that a search lists in about twice its least time
LARGE = 0.1  # the share of the catalogue from which a full group is worth masking
MOST_LARGE = 8  # groups, so that a set of them is one byte, and many lists share a mask
ENTRIES_AT_ONCE = 1 << 21


class Caps(NamedTuple):
    members: Rows
    """For each group, its items."""
    groups: Rows
    """For each item, the groups that it is in."""
    limits: NDArray[np.int32]
    """For each group, the most items that a list may have."""
    bits: NDArray[np.uint8]
    """For each group, a bit of its own if it is large, and otherwise 0."""
    item_bits: NDArray[np.uint8]
    """For each item, the bits of its groups."""

    @classmethod
    def of(cls, columns: Sequence[tuple[Rows, int]], size: int) -> Caps:
        """From each column's groups, as rows of items, and its limit."""
        sizes = np.concatenate([groups.sizes for groups, _ in columns])
        members = Rows.from_sizes(sizes, np.concatenate([groups.indices for groups, _ in columns]))
        limits = np.concatenate([np.full(groups.height, most, np.int32) for groups, most in columns])
        bits, item_bits = np.zeros(len(sizes), np.uint8), np.zeros(size, np.uint8)
        for place, group in enumerate(np.argsort(-sizes, kind="stable")[:MOST_LARGE]):
            if sizes[group] >= LARGE * size:
                bits[group] = 1 << place
                item_bits[members.row(group)] |= bits[group]
        return cls(members, Rows.from_pairs(members.indices, members.owners(), size), limits, bits, item_bits)

    def rank(
        self,
        pipeline: Pipeline,
        histories: Histories,
        k: int,
        scope: Scope,
        allowed: Mask | None,
        ranker: Ranker | None,
    ) -> tuple[Ints, Floats]:
        """As `Pipeline.rank`, within the limits."""
        k = min(k, pipeline.scorer.size)
        depth = DEEPER * k if pipeline.trees is None else max(k, SHORTLIST)
        found = pipeline.rank(histories, depth, scope, allowed, ranker)
        items, scores, full, is_short = self._within_limits(*found, k)
        # Every item that the trees saw is now listed or ruled out, so the rest is the first stage's.
        cheap = int(CHEAP_DEPTH * pipeline.scorer.size)
        depth = max(depth, cheap)
        while is_short.any():
            short, is_deep = np.flatnonzero(is_short), depth > max(DEEPEST, DEEPER * cheap)
            runs = self._each_alone(short, items) if is_deep else self._together(short, full, depth)
            for rows, mask in runs:
                if allowed is not None:
                    mask = allowed if mask is None else mask & allowed
                others = histories.take(rows).barring(_as_sets(items[rows]))
                more = pipeline.scorer.rank(others, depth, scope, mask)
                both = np.hstack([items[rows], more[0]]), np.hstack([scores[rows], more[1]])
                items[rows], scores[rows], full[rows], is_short[rows] = self._within_limits(*both, k)
            depth *= 1 if is_deep else DEEPER
        return items, scores

    def _together(self, rows: Ints, full: Ints, depth: int) -> Iterator[tuple[Ints, Mask | None]]:
        """The lists that have filled the same large groups, and the items outside those."""
        kinds, most = full[rows], max(ENTRIES_AT_ONCE // depth, 1)
        for bits in set(kinds.tolist()):
            alike, outside = rows[kinds == bits], (self.item_bits & bits) == 0 if bits else None
            for first in range(0, len(alike), most):
                yield alike[first : first + most], outside

    def _each_alone(self, rows: Ints, items: Ints) -> Iterator[tuple[Ints, Mask | None]]:
        """Each list, and the items outside every group that it has filled."""
        for row in rows:
            groups, counts = np.unique(self.groups.take(items[row]).indices, return_counts=True)
            outside = np.ones(self.groups.height, bool)
            outside[self.members.take(groups[counts == self.limits[groups]]).indices] = False
            yield np.array([row]), outside

    def _within_limits(self, found: Ints, found_scores: Floats, k: int) -> tuple[Ints, Floats, Ints, Mask]:
        """The lists, the bits of their full groups, and which are short though there may be more items."""
        items, scores = np.full((len(found), k), -1, np.int32), np.full((len(found), k), -np.inf, np.float32)
        full = np.zeros(len(found), np.uint8)
        _pick(found, found_scores, *self.groups, self.limits, self.bits, items, scores, full)
        return items, scores, full, (items[:, -1] < 0) & (found[:, -1] >= 0)


def _as_sets(lists: Ints) -> Rows:
    return Rows.from_padded(np.sort(lists))


@kernel
def _pick(
    found: Any,
    found_scores: Any,
    indptr: Any,
    groups: Any,
    limits: Any,
    bits: Any,
    items: Any,
    scores: Any,
    full: Any,
) -> None:
    counts = np.zeros(len(limits), np.int32)
    for row in range(len(found)):
        length = 0
        for place in range(found.shape[1]):
            item = found[row, place]
            if item < 0 or length == items.shape[1]:
                continue
            has_room = True
            for entry in range(indptr[item], indptr[item + 1]):
                has_room &= counts[groups[entry]] < limits[groups[entry]]
            if not has_room:
                continue
            items[row, length], scores[row, length] = item, found_scores[row, place]
            length += 1
            for group in groups[indptr[item] : indptr[item + 1]]:
                counts[group] += 1
                if counts[group] == limits[group]:
                    full[row] |= bits[group]
        for item in items[row, :length]:
            for group in groups[indptr[item] : indptr[item + 1]]:
                counts[group] = 0
