"""How an update keeps a blend and its parts' settings suited to a growing log.

The old model has never seen the new events, so they validate it with no training. Each update moves only
part of the way to what they favour, so a few events cannot undo what a tenth of the log chose.
"""

from collections.abc import Mapping

from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.ranking import Recommender
from fuserec.selection.blend import Blend
from fuserec.selection.mixing import fit_blend
from fuserec.selection.part import Part, Stage
from fuserec.selection.signals import Signal, Signals
from fuserec.selection.validation import SHARE, Validation
from fuserec.training.run import Run

SCORES_A_CHECK = 2.5e8
PROBE = 2.5  # a setting this many times lower is compared with one this many times higher


def revise(
    parts: Mapping[str, Part], blend: Blend, previous: Recommender, new: Interactions, run: Run
) -> tuple[dict[str, Part], Blend]:
    """The parts and the blend for an update. Whatever the first fit did not choose stays as it is."""
    old = previous.data
    summary = previous.info.get("validation")
    chosen = summary.get("chosen", []) if summary else []
    revised = _sized(parts, "update", old, chosen)
    validation = Validation.on(old, new, "time") if "blend" in chosen else None
    if validation is None:
        return revised, blend

    # New events that are as many as the first validation's move everything the whole way.
    share = min(int(validation.holdout.relevant.sum()) / (SHARE * len(old)), 1.0)
    sample = validation.sample(SCORES_A_CHECK)
    trials = _sized(parts, "trial", old, chosen)
    probed = {
        name: key
        for name, part in parts.items()
        for key in part.ladders
        if f"{name}.{key}" in chosen and isinstance(getattr(part, key), float)  # a size stays
    }
    signals = {
        name: Signal.of(part, old, part.previous_table(previous, run))
        for name, part in trials.items()
        if name not in probed
    }
    for name, setting in probed.items():
        value, signals[name] = probe_setting(name, trials[name], setting, signals, sample, blend, share)
        revised[name] = revised[name].with_settings(**{setting: value})
    return revised, revised_blend(signals, sample, blend, share)


def _sized(parts: Mapping[str, Part], stage: Stage, data: Interactions, chosen: list[str]) -> dict[str, Part]:
    """The parts at their size for this stage, as far as the first fit chose it."""
    sized = {}
    for name, part in parts.items():
        size = part.size_for(stage, part.learnable(data))
        sized[name] = part.with_settings(**{key: size[key] for key in size if f"{name}.{key}" in chosen})
    return sized


def probe_setting(
    name: str, part: Part, setting: str, signals: Signals, validation: Validation, blend: Blend, share: float
) -> tuple[float, Signal]:
    """The setting, moved that share of the way to the better of two probes, and that probe's signal."""
    value = getattr(part, setting)
    probes, scores = {}, {}
    for factor in (1 / PROBE, PROBE):
        probe = _scaled(part, setting, factor)
        probes[factor] = Signal.of(probe, validation.train, probe.table(probe.learnable(validation.train)))
        scores[factor] = fit_blend({**signals, name: probes[factor]}, validation.holdout, blend, 1).score
    best = max(scores, key=scores.__getitem__)
    return round(_on_ladder(part, setting, value * best**share), 4), probes[best]


def _scaled(part: Part, setting: str, factor: float) -> Part:
    """With a setting that many times larger, or at the end of its ladder if that would break its limits."""
    value = getattr(part, setting) * factor
    try:
        return part.with_settings(**{setting: value})
    except FuserecError:
        return part.with_settings(**{setting: _on_ladder(part, setting, value)})


def _on_ladder(part: Part, setting: str, value: float) -> float:
    """Between the ends of the setting's ladder."""
    ladder = part.ladders[setting]
    return float(min(max(value, min(ladder)), max(ladder)))


def revised_blend(signals: Signals, validation: Validation, blend: Blend, share: float) -> Blend:
    """That share of the way to the blend that the validation favours. Each list keeps its terms."""
    weights = dict(blend.weights)
    for scope, holdout in validation.holdouts.items():
        if scope in weights:
            is_first = holdout is validation.holdout
            found = fit_blend(signals, holdout, blend, 1, powers=is_first).blend
            weights[scope] = _towards(weights[scope], found.weights[scope], share)
            ends = found.powers
            powers = {field: _towards(start, ends[field], share) for field, start in blend.powers.items()}
            blend = blend.with_settings(**powers)
    return blend.with_settings(weights=weights)


def _towards(start: Mapping[str, float], end: Mapping[str, float], share: float) -> dict[str, float]:
    moved = {name: value + share * (end.get(name, value) - value) for name, value in start.items()}
    return {name: float(f"{value:.4g}") for name, value in moved.items()}
