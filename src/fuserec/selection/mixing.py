"""Fit a blend on each validation user's shortlist, which costs a fraction of a full ranking."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats, Ints, Rows
from fuserec.evaluation import Holdout
from fuserec.evaluation.metrics import ideal_gains
from fuserec.kernels.threads import one_blas_thread
from fuserec.ranking import Factors, Ranker, Scorer
from fuserec.selection.blend import Blend, part_of
from fuserec.selection.signals import HISTORY_POWER, NEW_ITEM_POWER, Signals, scorers, with_priors
from fuserec.selection.softmax import SHARPNESS, Shortlists
from fuserec.selection.validation import DEPTH, evenly
from fuserec.training.sharing import from_first

LISTED = 64
MOST_LIST_TERMS = 250_000  # lists times terms, past which more lists only cost time
# How far a power may move on one shortlist, beyond which other items would have made the list.
LENGTH_REACH, DEGREE_REACH, HISTORY_REACH, NEW_ITEM_REACH = 0.7, 0.3, 0.5, 0.7
PULL = 5.0  # towards the start, which settles the directions that the data says little about
CANCELLING = 10.0  # the penalty on large terms that cancel one another
MOST_EVALUATIONS = 30

Vector = NDArray[np.float64]


class Blended(NamedTuple):
    score: float
    blend: Blend


def fit_blend(
    signals: Signals,
    holdout: Holdout,
    start: Blend,
    passes: int = 3,
    ranker: Ranker | None = None,
    powers: bool = True,
) -> Blended:
    """The best blend for the holdout's list. Each pass fits on the lists of the last, and is then checked."""
    blend, tried = with_priors(start, signals, holdout.scope), []
    for left in range(passes, -1, -1):
        scorer = scorers(signals, blend)[holdout.scope]
        lists = holdout.lists(scorer, LISTED if left else DEPTH, ranker)
        tried.append(Blended(holdout.ndcg(lists, DEPTH), blend))
        # A list teaches something only if it has a hit and a rival.
        is_useful = holdout.hits(lists).any(1) & (lists[:, 1:] >= 0).any(1)
        useful = evenly(np.flatnonzero(is_useful), MOST_LIST_TERMS / len(scorer.terms))
        if not left or not len(useful):
            break
        objective = Objective(signals, blend, scorer, holdout.take(useful), lists[useful], powers)
        del scorer  # or two copies of the tables would be held while the next is made
        with one_blas_thread():
            blend = objective.best_blend()
    return from_first(max(tried, key=lambda one: one.score))


class Power(NamedTuple):
    """One that can be fitted. Raising it by x multiplies its part's score by exp(x · logs)."""

    field: str
    part: str
    value: float
    reach: float
    logs: Floats


class Objective:
    """The surprise of some shortlists, as a blend's weights and powers move. Terms are scored once."""

    def __init__(
        self, signals: Signals, blend: Blend, scorer: Scorer, holdout: Holdout, lists: Ints, powers: bool
    ) -> None:
        self.signals, self.blend, self.scope = signals, blend, holdout.scope
        self.names = list(blend.weights[holdout.scope])
        self.start = scorer.term_weights.astype(float)
        # As in NDCG, a hit is worth less to a user who has many.
        worth = holdout.hits(lists) / ideal_gains(holdout.relevant, DEPTH)[:, None]
        self.shortlists = Shortlists(worth.astype(np.float32), lists >= 0)
        self.terms = np.zeros((len(self.names), *lists.shape), np.float32)
        self.terms[:, lists >= 0] = scorer.term_scores(holdout.histories, Rows.from_padded(lists)).T
        weighed = {name: signal for name, signal in signals.items() if name in blend.parts}
        self.powers = _powers(weighed, blend, holdout, lists) if powers else []
        parts = [part_of(name) for name in self.names]  # a part's terms are together
        self.spans = {part: slice(parts.index(part), parts.index(part) + parts.count(part)) for part in parts}

    def evaluate(
        self, weights: Vector, moves: Vector, sharpness: float
    ) -> tuple[float, Vector, Vector, float]:
        """The loss, and its gradients by each of the arguments."""
        stretches: dict[str, Floats] = {}
        for power, move in zip(self.powers, moves.tolist(), strict=True):
            stretches[power.part] = stretches.get(power.part, 1) * np.exp(move * power.logs)
        shares = {
            part: np.tensordot(weights[span].astype(np.float32), self.terms[span], 1) * stretches.get(part, 1)
            for part, span in self.spans.items()
        }
        loss, by_score, by_sharpness = self.shortlists.surprise(reduce(np.add, shares.values()), sharpness)
        by_weight = [
            np.tensordot(self.terms[span], by_score * stretches.get(part, 1), 2)
            for part, span in self.spans.items()
        ]
        by_move = [(by_score * shares[power.part] * power.logs).sum(dtype=float) for power in self.powers]
        return loss, np.concatenate(by_weight).astype(float), np.array(by_move), by_sharpness

    def best_blend(self) -> Blend:
        from scipy.optimize import minimize

        count, covariance = len(self.names), self._covariance()
        least = np.array([self.signals[part_of(name)].least_weight for name in self.names])
        # A term that is the same throughout every list, such as repeats among new items, has nothing to say.
        varies = covariance.diagonal() > 1e-14
        # A step of 1 in any weight moves the scores by about their own spread.
        variance = max(self.start @ covariance @ self.start, 1e-20)
        units = np.sqrt(variance / np.where(varies, covariance.diagonal(), variance))
        reach = np.array([power.reach for power in self.powers])
        sharpness = self.shortlists.best_sharpness(np.tensordot(self.start.astype(np.float32), self.terms, 1))
        scale = float(self.shortlists.worth.sum()) / 4

        def cost(steps: Vector) -> tuple[float, Vector]:
            weights, moves = self.start + units * steps[:count], steps[count:-1]
            loss, by_weight, by_move, by_sharpness = self.evaluate(
                weights, moves, sharpness + float(steps[-1])
            )
            size, by_size = _relative_size(weights, covariance)
            loss, by_weight = loss + CANCELLING * size, by_weight + CANCELLING * by_size
            gradient = np.r_[units * by_weight, by_move, by_sharpness]
            return (loss + PULL * float(steps @ steps)) / scale, (gradient + 2 * PULL * steps) / scale

        lower = np.r_[np.minimum((least - self.start) / units, 0), -reach, SHARPNESS[0] - sharpness]
        upper = np.r_[np.full(count, np.inf), reach, SHARPNESS[1] - sharpness]
        options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-5}
        steps = minimize(cost, np.zeros(len(lower)), jac=True, bounds=np.c_[lower, upper], options=options).x
        weights = self.start + units * steps[:count]
        weights = np.maximum(weights / self._unit(weights), least)
        kept = np.flatnonzero(varies | (least > 0))
        changes = self.blend.powers
        for power, move in zip(self.powers, steps[count:-1].tolist(), strict=True):
            changes[power.field][power.part] = round(power.value + move, 4)
        named = {self.names[number]: float(f"{weights[number]:.4g}") for number in kept}
        return self.blend.with_settings(weights={self.scope: named}, **changes)

    def _covariance(self) -> Vector:
        """Of the terms within a list, from a sample of the lists."""
        rows = slice(None, None, len(self.shortlists.listed) // 1000 + 1)
        sample = Shortlists(self.shortlists.worth[rows], self.shortlists.listed[rows])
        terms = np.stack([sample.centred(term[rows].astype(float)).ravel() for term in self.terms])
        covariance: Vector = terms @ terms.T / sample.listed.sum()
        return covariance

    def _unit(self, weights: Vector) -> float:
        """The total weight of the strongest part, which a blend has as 1. Counts come last."""
        totals: defaultdict[str, float] = defaultdict(float)
        for name, weight in zip(self.names, weights, strict=True):
            totals[part_of(name)] += abs(weight)
        learned = [total for part, total in totals.items() if self.signals[part].has_item_power]
        return max([*(learned or totals.values()), 0.2 * max(totals.values()), 1e-9])


def _relative_size(weights: Vector, covariance: Vector) -> tuple[float, Vector]:
    """The sum of the weighted terms' variances over the variance of their sum, and its gradient."""
    variance = max(float(weights @ covariance @ weights), 1e-20)
    size = float(weights**2 @ covariance.diagonal()) / variance
    return size, 2 * (weights * covariance.diagonal() - size * covariance @ weights) / variance


def _powers(signals: Signals, blend: Blend, holdout: Holdout, lists: Ints) -> list[Power]:
    powers, sizes = [], holdout.histories.past.sizes[:, None]
    for name, signal in signals.items():
        if signal.has_item_power:
            reach = LENGTH_REACH if isinstance(signal.table, Factors) else DEGREE_REACH
            value = blend.item_powers.get(name, signal.prior_power)
            powers.append(Power("item_powers", name, value, reach, signal.item_logs[lists]))
        if signal.has_history_power:
            value = blend.history_powers.get(name, HISTORY_POWER)
            logs = np.log(signal.typical_size / sizes, dtype=np.float32)
            powers.append(Power("history_powers", name, value, HISTORY_REACH, logs))
        if signal.has_new_item_power:
            value = blend.new_item_powers.get(name, NEW_ITEM_POWER)
            logs = signal.data.is_new[lists].astype(np.float32)
            powers.append(Power("new_item_powers", name, value, NEW_ITEM_REACH, logs))
    return powers
