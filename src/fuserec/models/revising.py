"""How an update keeps the default model's weights and penalty suited to a growing log.

The old model has never seen the new pairs, so they validate it with no training. Each update moves only
part of the way to what they favour, so a few pairs cannot undo what a tenth of the log chose.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from fuserec.blending.blend import Blend, Term
from fuserec.blending.parts import Parts
from fuserec.blending.validation import SHARE, Blended, Validation
from fuserec.models import caution
from fuserec.models.choosing import PENALTIES
from fuserec.models.sparse import Ridge

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.models.auto import Auto
    from fuserec.ranking import Recommender
    from fuserec.training.run import Run

SCORES_A_CHECK = 2.5e8
PROBE = 2.5  # a penalty this many times lower is compared with one this many times higher
SUPPORT = 2048  # a third of the time of the first fit's finest, for 0.2% of the accuracy
A = TypeVar("A", bound="Auto")
S = TypeVar("S", Blend, Term)


def revised(model: A, previous: Recommender, new: Interactions, run: Run) -> A:
    """Only what the first fit chose is revised. The parts and their shapes stay."""
    first, old = previous.info["validation"] or {}, previous.data
    chosen, by = first.get("chosen", ()), "random" if new.times is None or old.times is None else "time"
    if model.ridge and "support" in chosen:
        model = model.with_settings(
            ridge=model.ridge.with_settings(support=min(model.ridge.support, SUPPORT))
        )
    if "blend" not in chosen or (validation := Validation.on(old, new, by)) is None:
        return model
    sample = validation.sample(SCORES_A_CHECK)
    factors = model.hfgcl.factors(previous, run) if model.hfgcl else None
    walk = {"walk": model.walk.weights(old)} if model.walk else {}

    def fitted(stretch: float) -> Blended:
        sparse = dict(walk)
        if ridge := model.ridge:
            trial = ridge.with_settings(
                penalty=ridge.penalty * stretch, support=min(ridge.support, Ridge().support)
            )
            sparse["ridge"] = trial.weights(old)
        if not first["cautious"]:
            return sample.blend(Parts(old, factors, sparse), model.blend, 1)
        score, blend = sample.blend(Parts(old, factors, sparse), caution.START, 1, fixed=caution.FIXED)
        return Blended(score, caution.halfway(blend))

    probes = "penalty" in chosen and not first["cautious"]
    trials = {stretch: fitted(stretch) for stretch in ((1 / PROBE, PROBE) if probes else (1.0,))}
    best = max(trials, key=lambda stretch: trials[stretch].score)
    share = min((len(new) - validation.holdout.counts["seen_pairs"]) / (SHARE * len(old)), 1.0)
    if probes and model.ridge:
        penalty = min(max(model.ridge.penalty * best**share, PENALTIES[0]), PENALTIES[-1])
        model = model.with_settings(ridge=model.ridge.with_settings(penalty=round(penalty, 4)))
    return model.with_settings(blend=_towards(model.blend, trials[best].blend, share))


def _towards(start: S, end: S, share: float) -> S:
    """That share of the way, which for a term's weight is taken in its logarithm."""
    values: dict[str, object] = {}
    for (name, a), (_, b) in zip(start, end, strict=True):
        if isinstance(a, Term):
            values[name] = _towards(a, b, share)
        else:
            values[name] = round(a ** (1 - share) * b**share if name == "weight" else a + share * (b - a), 4)
    return start.with_settings(**values)
