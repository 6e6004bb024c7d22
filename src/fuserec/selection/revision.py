"""How an update keeps a blend and its parts' settings suited to a growing log.

The old model has never seen the new events, so they validate it with no training. Each update moves only
part of the way to what they favour, so a few events cannot undo what a tenth of the log chose.
"""

from collections.abc import Mapping

from fuserec.selection.blend import Blend
from fuserec.selection.mixing import fit_blend
from fuserec.selection.part import Part
from fuserec.selection.signals import Signal, Signals
from fuserec.selection.validation import Validation

PROBE = 2.5  # a setting this many times lower is compared with one this many times higher


def probe_setting(
    name: str, part: Part, setting: str, signals: Signals, validation: Validation, blend: Blend, share: float
) -> tuple[float, Signal]:
    """The setting, moved that share of the way to the better of two probes, and that probe's signal."""
    value, train = getattr(part, setting), validation.train
    trials = {}
    for factor in (1 / PROBE, PROBE):
        probe = part.with_settings(**{setting: value * factor})
        signal = Signal.of(probe, train, probe.table(train))
        trials[factor] = fit_blend({**signals, name: signal}, validation.holdout, blend, 1).score, signal
    best = max(trials, key=lambda factor: trials[factor][0])
    ladder = part.ladders[setting]
    return round(min(max(value * best**share, min(ladder)), max(ladder)), 4), trials[best][1]


def revised_blend(signals: Signals, validation: Validation, blend: Blend, share: float) -> Blend:
    """That share of the way to the blend that the validation favours. Each list keeps its terms."""
    weights = dict(blend.weights)
    for scope, holdout in validation.holdouts.items():
        if scope in weights:
            is_first = holdout is validation.holdout
            found = fit_blend(signals, holdout, blend, 1, powers=is_first).blend
            weights[scope] = _towards(weights[scope], found.weights[scope], share)
            blend = blend.with_settings(
                item_powers=_towards(blend.item_powers, found.item_powers, share),
                history_powers=_towards(blend.history_powers, found.history_powers, share),
            )
    return blend.with_settings(weights=weights)


def _towards(start: Mapping[str, float], end: Mapping[str, float], share: float) -> dict[str, float]:
    moved = {name: value + share * (end.get(name, value) - value) for name, value in start.items()}
    return {name: float(f"{value:.4g}") for name, value in moved.items()}
