"""From learned parts and their weights to a scorer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import numpy as np

from fuserec.arrays import Floats, Rows
from fuserec.blending.blend import Blend, Term
from fuserec.data import Interactions
from fuserec.ranking import Factors, Neighbours, Scorer

RECENT = 0.1  # the share of a log that counts as its latest
TYPICAL_USERS = 512


@dataclass(frozen=True, eq=False)
class Parts:
    """What was learned from a log, ready to blend. Item-item parts are sparse, and named by their term."""

    data: Interactions
    factors: Factors | None = None
    neighbours: Mapping[str, Neighbours] = field(default_factory=dict)

    def scorer(self, blend: Blend) -> Scorer:
        size, factors, neighbours = len(self.data.items), None, None
        if self.factors:
            stretch = np.exp(blend.length_power * self.log_lengths) / self.lengths
            factors = self.factors._replace(items=self.factors.items * stretch[:, None], unit=True)
        terms = [self._weighted(name, blend.term(name), blend.history_power) for name in self.neighbours]
        if len(terms) > 1:
            total = reduce(add, (rows.to_scipy(size, weights) for rows, weights, _ in terms))
            rows = Rows(total.indptr.astype(np.int64), total.indices.astype(np.int32, copy=False))
            neighbours = Neighbours(rows, total.data, blend.history_power)
        elif terms:
            neighbours = terms[0]
        bias = blend.popularity * self.log_degrees + blend.trend * self.log_recent
        return Scorer(size, factors, bias, neighbours)

    def _weighted(self, name: str, term: Term, history_power: float) -> Neighbours:
        rows, weights, _ = self.neighbours[name]
        scale = term.weight * self.typical_size**history_power / self.typical_best[name]
        scaled = (scale * np.exp(term.target_power * self.log_degrees)).take(rows.indices)
        scaled *= np.exp(term.source_power * self.log_degrees).repeat(rows.sizes)
        scaled *= weights
        return Neighbours(rows, scaled, history_power)

    @cached_property
    def lengths(self) -> Floats:
        assert self.factors is not None
        lengths: Floats = np.maximum(np.linalg.norm(self.factors.items, axis=1), np.float32(1e-12))
        return lengths

    @cached_property
    def log_lengths(self) -> Floats:
        return self._centred(np.log(self.lengths))

    @cached_property
    def log_degrees(self) -> Floats:
        return self._centred(np.log(self.data.item_degrees, dtype=np.float32))

    @cached_property
    def log_recent(self) -> Floats:
        data = self.data
        if data.times is None:
            return np.zeros(len(data.items), np.float32)
        recent = data.events.items[data.times >= np.quantile(data.times, 1 - RECENT, method="lower")]
        counts = np.bincount(recent, minlength=len(data.items))
        return np.log((counts + 1) / (RECENT * data.item_degrees + 1), dtype=np.float32)

    @cached_property
    def typical_size(self) -> float:
        return float(np.exp(np.log(self.data.pairs.sizes).mean()))

    @cached_property
    def typical_best(self) -> dict[str, float]:
        """For each item-item part, a typical user's best score."""
        pairs, typical = self.data.pairs, {}
        users = np.unique(np.linspace(0, pairs.height - 1, TYPICAL_USERS).astype(np.int64))
        for name, neighbours in self.neighbours.items():
            alone = Scorer(len(self.data.items), neighbours=neighbours)
            best = alone.top_k(alone.queries(users, pairs.take(users)), 1)[1]
            typical[name] = float(np.median(best[best > 0])) if (best > 0).any() else 1.0
        return typical

    def _centred(self, values: Floats) -> Floats:
        """On the typical pair's item."""
        return values - np.float32(np.average(values, weights=self.data.item_degrees))
