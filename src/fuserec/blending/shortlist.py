"""Blend weights are searched on each user's shortlist, which costs a hundredth of a full ranking."""

from functools import cached_property

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.blending import kernels
from fuserec.blending.blend import Blend
from fuserec.blending.parts import Parts
from fuserec.evaluation import Holdout
from fuserec.ranking import Scorer
from fuserec.ranking.scorer import in_threads

DEPTH = 20
BLUR = 0.3
# Each weight's first move. `vectors` stays fixed, since only ratios matter.
MOVES = {
    "neighbours": 0.5,  # of its logarithm
    "popularity": 0.03,
    "length_power": 0.3,
    "target_power": 0.12,
    "source_power": 0.2,
    "history_power": 0.2,
    "trend": 0.06,
}


class Shortlist:
    def __init__(self, parts: Parts, holdout: Holdout, lists: Ints) -> None:
        hits = holdout.hits(lists)
        useful = np.flatnonzero(hits.any(1) & (lists[:, -1] >= 0))
        self._parts, self._holdout, self._lists = parts, holdout.take(useful), lists[useful]
        self._hits = Rows.from_sizes(hits[useful].sum(1), hits[useful].nonzero()[1])
        ideals = np.cumsum(1 / np.log2(np.arange(DEPTH) + 2))
        self._worth = 1 / ideals[np.minimum(self._holdout.relevant, DEPTH) - 1]
        self._sums: dict[float, Floats] = {}

    def improve(self, blend: Blend, free: list[str], sweeps: int) -> Blend:
        """A pattern search: try each free weight up and down, and halve its move when neither helps."""
        best, moves = self.gain(blend), {name: MOVES[name] for name in free}
        for _ in range(sweeps):
            for name, move in moves.items():
                value = getattr(blend, name)
                for signed in (move, -move):
                    moved = value * np.exp(signed) if name == "neighbours" else value + signed
                    trial = blend.model_copy(update={name: round(float(moved), 4)})
                    if (gain := self.gain(trial)) > best:
                        blend, best, moves[name] = trial, gain, signed * 1.3
                        break
                else:
                    moves[name] = move / 2
        return blend

    def gain(self, blend: Blend) -> float:
        return float(kernels.smooth_gain(self.scores(blend), self._hits, self._worth, DEPTH, BLUR))

    def scores(self, blend: Blend) -> Floats:
        """What `Parts.scorer` would give the listed items."""
        parts, lists = self._parts, self._lists
        scores = parts.bias(blend).take(lists)
        if parts.factors and blend.vectors:
            scores += self._products * parts.stretch(blend).take(lists)
        if parts.neighbours and blend.neighbours:
            sizes = self._holdout.history.sizes.astype(np.float32)[:, None]
            scores += (
                self._neighbour_sums(blend) * parts.targets(blend).take(lists) / sizes**blend.history_power
            )
        return scores

    @cached_property
    def _products(self) -> Floats:
        assert self._parts.factors is not None
        factors, lists = self._parts.factors._replace(unit=True), self._lists
        users = Scorer(len(factors.items), factors).user_vectors(self._holdout.users, self._holdout.history)
        out = np.empty(lists.shape, np.float32)
        in_threads(lambda *run: kernels.products(users, factors.items, lists, *run, out), len(out), 1024)
        return out

    def _neighbour_sums(self, blend: Blend) -> Floats:
        if blend.source_power not in self._sums:
            assert self._parts.neighbours is not None
            out = self._sums[blend.source_power] = np.empty(self._lists.shape, np.float32)
            given = (
                self._holdout.history,
                *self._parts.neighbours[:2],
                self._parts.sources(blend),
                self._lists,
            )
            in_threads(lambda first, last: kernels.neighbour_sums(*given, first, last, out), len(out), 512)
        return self._sums[blend.source_power]
