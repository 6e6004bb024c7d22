"""Once the parts are chosen, each list gets weights of its own, and is held against the simple rules."""

from typing import get_args

from fuserec.evaluation import Holdout
from fuserec.ranking import Ranker, Scope
from fuserec.ranking.info import ListSummary
from fuserec.selection.blend import Blend
from fuserec.selection.mixing import Blended, fit_blend
from fuserec.selection.part import has
from fuserec.selection.signals import Signals, log_of, scorers, with_priors
from fuserec.selection.validation import DEPTH, Validation


def validate_blend(
    signals: Signals, validation: Validation, given: Blend, start: Blend | None, ranker: Ranker | None
) -> Blended:
    """A blend with its score. If the given one has no weights, those of every list are fitted first.

    Args:
        start: A blend that was fitted to much the same tables, from which one pass is enough.
    """
    if given.weights:
        return Blended(fit_blend(signals, validation.holdout, given, passes=0, ranker=ranker).score, given)
    passes = 3 if start is None else 1
    first = fit_blend(signals, validation.holdout, start or given, passes, ranker)
    blend, _ = fit_lists(signals, validation, first, passes=2)
    return Blended(first.score, blend)


def fit_lists(
    signals: Signals, validation: Validation, first: Blended, passes: int, name: str = "model"
) -> tuple[Blend, dict[Scope, ListSummary]]:
    """From the blend of the first list to that of all. They share its powers, and so their tables."""
    weights: dict[str, dict[str, float]] = {}
    summaries: dict[Scope, ListSummary] = {}
    latest = first
    for scope, holdout in validation.holdouts.items():
        if holdout is not validation.holdout:
            latest = fit_blend(signals, holdout, latest.blend, passes, powers=False)
        rules = _rules(signals, holdout)
        best = max([latest, *rules.values()], key=lambda one: one.score)
        weights[scope] = best.blend.weights[scope]
        scores = {name: best.score} | {rule: one.score for rule, one in rules.items()}
        summaries[scope] = {"users": len(holdout), "scores": scores}
    return with_every_list(first.blend.with_settings(weights=weights), signals), summaries


def with_every_list(blend: Blend, signals: Signals) -> Blend:
    """A list that was not validated starts from the one before it. With no repeats, one serves for all."""
    scopes: tuple[Scope, ...] = get_args(Scope) if has(log_of(signals), "repeats") else ("new",)
    weights = {}
    nearest = blend.first_weights or _tie_breaks(signals)
    for scope in scopes:
        if scope in blend.weights:
            nearest = blend.weights[scope]
        else:
            borrowed = blend.with_settings(weights={scope: nearest})
            nearest = with_priors(borrowed, signals, scope).weights[scope]
        weights[scope] = nearest
    return blend.with_settings(weights=weights)


def _tie_breaks(signals: Signals) -> dict[str, float]:
    """With no validation, popularity only orders the items that nothing else does."""
    counts = {name: signal for name, signal in signals.items() if not signal.has_item_power}
    return {name: signal.least_weight for name, signal in counts.items() if signal.least_weight > 0}


def _rules(signals: Signals, holdout: Holdout) -> dict[str, Blended]:
    """Each simple rule at its best, as a blend. Its ties go to the parts that must have some weight."""
    tie_breaks = {name: signal.least_weight for name, signal in signals.items() if signal.least_weight > 0}
    best: dict[str, Blended] = {}
    for name, signal in signals.items():
        if signal.rule is not None:
            first_term = next(iter(signal.terms(name)))
            blend = Blend(weights={holdout.scope: {first_term: 1.0} | tie_breaks})
            scorer = scorers(signals, blend)[holdout.scope]
            score = holdout.ndcg(holdout.lists(scorer, DEPTH), DEPTH)
            if signal.rule not in best or score > best[signal.rule].score:
                best[signal.rule] = Blended(score, blend)
    return best
