"""Approximate search for very large catalogues, on faiss: only the clusters nearest to a user are scored."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuserec.arrays import Floats, Ints, Mask
from fuserec.errors import FuserecError
from fuserec.ranking.export import item_side, user_side
from fuserec.ranking.scorer import Scorer
from fuserec.ranking.search import Queries

K = 10  # the length of the lists on which recall is measured
SPARE = 100  # items fetched beyond k, to stand in for those that are seen or not allowed
COST = 16  # of scoring an item in the index, in items of the exact search


@dataclass(frozen=True, eq=False)
class Index:
    scorer: Scorer
    clusters: Any
    probes: int
    """How many clusters a search looks in."""
    recall: float = 0.0
    """The share of the exact top 10 that it found, for users on whom `probes` was not chosen."""

    @classmethod
    def of(cls, scorer: Scorer, tuning: Queries, check: Queries, recall: float) -> Index | None:
        """The narrowest search that reaches this recall, or None if that would not be quicker than exact."""
        if not 0 < recall < 1:
            raise FuserecError(f"The recall of an index must be between 0 and 1, not {recall}.")
        if scorer.neighbours or not scorer.factors:
            raise FuserecError("An index needs a model of vectors alone, such as --model hfgcl.")
        index = cls(scorer, _cluster(item_side(scorer)), 1)
        exact, scores = scorer.top_k(tuning, K)
        # The exact search skips the short vectors of a long tail, and is then hard to beat.
        most = index.clusters.nlist * scorer.search.share_searched(tuning.vectors, scores[:, -1]) / COST
        while index.probes <= most:
            if index._share_found(tuning, exact) >= recall:
                return replace(index, recall=index._share_found(check, scorer.top_k(check, K)[0]))
            index = replace(index, probes=math.ceil(index.probes * 1.4))
        return None

    def top_k(self, scorer: Scorer, queries: Queries, k: int, allowed: Mask | None) -> tuple[Ints, Floats]:
        """A `Ranker`. A list that would come out short, or is another scorer's, is searched exactly."""
        if scorer is not self.scorer:
            return scorer.top_k(queries, k, allowed)
        items, scores = self._search(queries, min(k, scorer.size), allowed)
        short = np.flatnonzero(items[:, -1] < 0)
        if len(short):
            items[short], scores[short] = scorer.top_k(queries.take(short), k, allowed)
        return items, scores

    def _search(self, queries: Queries, k: int, allowed: Mask | None) -> tuple[Ints, Floats]:
        import faiss

        how = faiss.SearchParametersIVF()
        how.nprobe = self.probes
        scores, items = self.clusters.search(user_side(self.scorer, queries.vectors), k + SPARE, params=how)
        items[queries.excluded.contains(np.arange(len(items))[:, None], items)] = -1
        if allowed is not None:
            items[~allowed[items]] = -1
        best = np.argsort(items < 0, kind="stable")[:, :k]
        return np.take_along_axis(items, best, 1).astype(np.int32), np.take_along_axis(scores, best, 1)

    def _share_found(self, queries: Queries, exact: Ints) -> float:
        found = self._search(queries, K, None)[0]
        return float((exact[:, :, None] == found[:, None]).any(2).mean())


def describe(index: Index | None) -> str:
    if index is None:
        return "No index reaches that recall sooner than the exact search, so the lists are exact."
    return f"The index finds {index.recall:.1%} of the exact top {K}."


def _cluster(vectors: Floats) -> Any:
    try:
        import faiss
    except ModuleNotFoundError:
        raise FuserecError("An index needs faiss. Install fuserec with its `index` extra.") from None

    count = math.isqrt(len(vectors))
    clusters: Any = faiss.index_factory(vectors.shape[1], f"IVF{count},Flat", faiss.METRIC_INNER_PRODUCT)
    clusters.cp.min_points_per_centroid, clusters.cp.max_points_per_centroid = 1, 64
    clusters.train(vectors)
    clusters.add(vectors)
    return clusters
