"""From learned parts and their weights to a scorer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuserec.arrays import Floats
from fuserec.blending.blend import Blend
from fuserec.data import Interactions
from fuserec.ranking import Factors, Neighbours, Scorer

RECENT = 0.1  # the share of a log that counts as its latest
TYPICAL_USERS = 512


@dataclass(frozen=True, eq=False)
class Parts:
    """What was learned from a log, ready to be blended."""

    data: Interactions
    factors: Factors | None = None
    neighbours: Neighbours | None = None

    def scorer(self, blend: Blend) -> Scorer:
        factors = neighbours = None
        if self.factors and blend.vectors:
            factors = self.factors._replace(
                items=self.factors.items * self.stretch(blend)[:, None], unit=True
            )
        if self.neighbours and blend.neighbours:
            rows, weights, _ = self.neighbours
            sources, targets = self.sources(blend), self.targets(blend)
            if len(rows.indices) == len(weights):
                weights = weights * np.repeat(sources, rows.sizes) * targets[rows.indices]
            else:
                weights = (weights.reshape(len(sources), -1) * sources[:, None] * targets).ravel()
            neighbours = Neighbours(rows, weights, blend.history_power)
        return Scorer(len(self.data.items), factors, self.bias(blend), neighbours)

    def stretch(self, blend: Blend) -> Floats:
        """What each item's vector is multiplied by."""
        lengths = self._lengths
        return np.asarray(
            blend.vectors * (lengths / np.median(lengths)) ** blend.length_power / lengths, "f4"
        )

    def sources(self, blend: Blend) -> Floats:
        return np.exp(np.float32(blend.source_power) * self._log_degrees)

    def targets(self, blend: Blend) -> Floats:
        size, best = self._typical
        scale = blend.neighbours * size**blend.history_power / best
        return np.asarray(scale * np.exp(blend.target_power * self._log_degrees), "f4")

    def bias(self, blend: Blend) -> Floats:
        bias = np.float32(blend.popularity) * self._log_degrees
        return bias + np.float32(blend.trend) * self._log_recent if blend.trend else bias

    @cached_property
    def _lengths(self) -> Floats:
        assert self.factors is not None
        lengths: Floats = np.maximum(np.linalg.norm(self.factors.items, axis=1), np.float32(1e-12))
        return lengths

    @cached_property
    def _log_degrees(self) -> Floats:
        """Centred on the typical pair's item."""
        logs = np.log(self.data.item_degrees)
        centred: Floats = (logs - np.average(logs, weights=self.data.item_degrees)).astype(np.float32)
        return centred

    @cached_property
    def _log_recent(self) -> Floats:
        data = self.data
        if data.times is None:
            return np.zeros(len(data.items), np.float32)
        recent = data.pairs.indices[data.times >= np.quantile(data.times, 1 - RECENT, method="lower")]
        counts = np.bincount(recent, minlength=len(data.items))
        return np.log((counts + 1) / (RECENT * data.item_degrees + 1), dtype=np.float32)

    @cached_property
    def _typical(self) -> tuple[float, float]:
        """A typical user's number of items, and their best item-item score."""
        pairs = self.data.pairs
        users = np.unique(np.linspace(0, pairs.height - 1, TYPICAL_USERS).astype(np.int64))
        alone = Scorer(len(self.data.items), neighbours=self.neighbours)
        best = alone.top_k(alone.queries(users, pairs.take(users)), 1)[1]
        best = best[best > 0]
        return float(np.exp(np.log(pairs.sizes).mean())), float(
            np.exp(np.log(best).mean()) if len(best) else 1
        )
