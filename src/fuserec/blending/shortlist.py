"""Blend weights are fitted on each user's shortlist, which costs a hundredth of a full ranking.

They maximise the likelihood of the held-out items under a softmax over the list. That is smooth, and far
less noisy than NDCG itself.
"""

import math
from collections.abc import Container
from typing import Any

import numpy as np

from fuserec.arrays import Floats, Ints
from fuserec.blending import kernels
from fuserec.blending.blend import Blend, Term
from fuserec.blending.parts import Parts
from fuserec.evaluation import Holdout
from fuserec.kernels.threads import in_threads
from fuserec.ranking import Scorer

Weights = dict[tuple[str, str], float]
"""By (term, name). The term "" is the blend itself, and a term's weight is held as its logarithm."""
# How far each weight may move on one shortlist, beyond which other items would have made the list.
REACH = {
    "length_power": 0.7,
    "popularity": 0.12,
    "trend": 0.25,
    "history_power": 0.5,
    "weight": 1.2,
    "source_power": 0.4,
    "target_power": 0.3,
}


class Shortlist:
    def __init__(self, parts: Parts, holdout: Holdout, lists: Ints, start: Blend, timed: bool) -> None:
        hits = holdout.hits(lists)
        useful = np.flatnonzero(hits.any(1) & (lists[:, -1] >= 0))
        self._parts, self._start, self._holdout, self._lists = (
            parts,
            start,
            holdout.take(useful),
            lists[useful],
        )
        # As in NDCG, a hit is worth less to a user who has many.
        ideals = np.cumsum(1 / np.log2(np.arange(20) + 2))[np.minimum(self._holdout.relevant, 20) - 1]
        self._worth = (hits[useful] / ideals[:, None]).astype(np.float32)
        self._degrees, self._recent = parts.log_degrees[self._lists], parts.log_recent[self._lists]
        self._sizes = np.log(self._holdout.history.sizes / parts.typical_size, dtype=np.float32)[:, None]
        self._sums = {name: self._neighbour_sums(name) for name in parts.neighbours}
        free = ["popularity"] + ["trend"] * timed
        if parts.factors:
            self._cosines, self._lengths = (
                self._products() / parts.lengths[self._lists],
                parts.log_lengths[self._lists],
            )
            free += ["length_power"] + ["history_power"] * bool(parts.neighbours)
        self.weights: Weights = {("", name): getattr(start, name) for name in free}
        for name in parts.neighbours:
            term = start.term(name)
            values = term.model_dump() | {"weight": math.log(max(term.weight, 1e-6))}
            self.weights |= {(name, key): value for key, value in values.items()}

    def improved(self, fixed: Container[str] = ()) -> Blend:
        """The best weights within reach. Those with a name in `fixed` stay."""
        from scipy.optimize import minimize

        if not len(self._lists):
            return self._start
        origin, reach = (
            np.array(list(self.weights.values())),
            np.array([REACH[key] for _, key in self.weights]),
        )

        def moved(moves: Any) -> Weights:
            return dict(zip(self.weights, (origin + reach * moves[:-1]).tolist(), strict=True))

        def cost(moves: Any) -> tuple[float, Any]:
            scores, slopes = self.scores(moved(moves))
            loss, by_score, by_sharpness = _surprise(scores, self._worth, 0.4 + 0.3 * float(moves[-1]))
            gradient = np.r_[
                reach * [np.einsum("ij,ij", by_score, slopes[key]) for key in self.weights],
                0.3 * by_sharpness,
            ]
            # A weak pull towards the start settles the directions that the data says little about.
            return (loss + moves @ moves) / scale, (gradient + 2 * moves) / scale

        scale = float(self._worth.sum()) / 20
        bounds = [(0, 0) if key in fixed else (-1, 1) for _, key in self.weights] + [(-1, 1)]
        found = minimize(
            cost, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxfun": 25, "ftol": 1e-6}
        )
        return self._blend(moved(found.x))

    def scores(self, weights: Weights) -> tuple[Floats, dict[tuple[str, str], Floats]]:
        """What `Parts.scorer` would give the listed items, and its slope by each weight."""
        slopes = {("", "popularity"): self._degrees, ("", "trend"): self._recent}
        scores = (
            weights["", "popularity"] * self._degrees
            + weights.get(("", "trend"), self._start.trend) * self._recent
        )
        if self._parts.factors:
            vectors = self._cosines * np.exp(weights["", "length_power"] * self._lengths)
            scores, slopes["", "length_power"] = scores + vectors, vectors * self._lengths
        by_history = weights.get(("", "history_power"), self._start.history_power) * self._sizes
        for name, (s0, s1, s2, s3) in self._sums.items():
            scale = np.exp(
                weights[name, "target_power"] * self._degrees + (weights[name, "weight"] - by_history)
            )
            shift = weights[name, "source_power"] - self._start.term(name).source_power
            term = slopes[name, "weight"] = scale * (s0 + shift * (s1 + shift * (s2 + shift * s3)))
            slopes[name, "source_power"] = scale * (s1 + shift * (2 * s2 + 3 * shift * s3))
            slopes[name, "target_power"] = term * self._degrees
            slopes["", "history_power"] = slopes.get(("", "history_power"), 0) - term * self._sizes
            scores += term
        return scores, slopes

    def _blend(self, weights: Weights) -> Blend:
        changes: dict[str, Any] = {
            name: round(value, 4) for (term, name), value in weights.items() if not term
        }
        for term in self._sums:
            values = {name: round(value, 4) for (own, name), value in weights.items() if own == term}
            changes[term] = Term(**values | {"weight": round(math.exp(values["weight"]), 4)})
        return self._start.with_settings(**changes)

    def _products(self) -> Floats:
        assert self._parts.factors is not None
        factors, lists = self._parts.factors._replace(unit=True), self._lists
        users = Scorer(len(factors.items), factors).user_vectors(self._holdout.users, self._holdout.history)
        out = np.empty(lists.shape, np.float32)
        in_threads(lambda a, b: kernels.products(users, factors.items, lists, a, b, out), len(out), 1024)
        return out

    def _neighbour_sums(self, name: str) -> Floats:
        """The first terms of the sums' Taylor series in `source_power`, so that they are taken only once."""
        logs = self._parts.log_degrees
        first = np.exp(self._start.term(name).source_power * logs) / self._parts.typical_best[name]
        sources = np.stack([first * logs**order / math.factorial(order) for order in range(kernels.LANES)], 1)
        out = np.zeros((*self._lists.shape, kernels.LANES), np.float32)
        given = self._holdout.history, *self._parts.neighbours[name][:2], sources, self._lists
        in_threads(lambda first, last: kernels.neighbour_sums(*given, first, last, out), len(out), 256)
        return np.moveaxis(out, 2, 0).copy()


def _surprise(scores: Floats, worth: Floats, sharpness: float) -> tuple[float, Floats, float]:
    """-Σ worth · log softmax(sharpness · standardised scores), and its gradients by scores and sharpness."""
    spread = scores.std(1, keepdims=True) + 1e-12
    standard = (scores - scores.mean(1, keepdims=True)) / spread
    powers = np.exp(sharpness * standard)
    totals, wanted = powers.sum(1, keepdims=True), worth.sum(1, keepdims=True)
    loss = (wanted * np.log(totals)).sum(dtype=float) - sharpness * (worth * standard).sum(dtype=float)
    pull = powers * (wanted / totals) - worth
    along = (pull * standard).mean(1, keepdims=True)
    return loss, (pull - standard * along) * (sharpness / spread), float(along.sum()) * scores.shape[1]
