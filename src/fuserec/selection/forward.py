"""Forward selection of parts: add them one by one, and weigh each beside those already chosen."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from fuserec import progress
from fuserec.selection.blend import Blend
from fuserec.selection.ladders import coordinate_search
from fuserec.selection.mixing import fit_blend
from fuserec.selection.part import Part
from fuserec.selection.signals import Signal
from fuserec.selection.validation import Validation
from fuserec.training.run import Run

MINOR_WEIGHT = 0.15  # as a share of the largest part's
LEAST_GAIN = 0.005  # the share of the score that a minor part must add, to be kept
LEAST_STEP = 0.002  # likewise a step along a ladder, for the next to be tried
REFIT_TIME = 1.25  # the time to learn a part from all the data, beside its time on the validation's


class Trial(NamedTuple):
    part: Part
    signal: Signal
    seconds: float


class Mixture(NamedTuple):
    trials: Mapping[str, Trial]
    score: float
    blend: Blend

    @property
    def signals(self) -> dict[str, Signal]:
        return {name: trial.signal for name, trial in self.trials.items()}

    def weight(self, name: str) -> float:
        return sum(map(abs, self.blend.weights_of(name)))


class ForwardSelection:
    """It takes the parts in their order, so it can stop at any time and hold a sound model.

    Args:
        blend: With weights, these are kept and only the parts' settings are chosen.
    """

    def __init__(self, validation: Validation, run: Run, blend: Blend) -> None:
        self.validation = validation
        self.run = run
        self.fits_weights = not blend.weights
        self.counts: dict[str, Trial] = {}
        """The parts that cost nothing, which every mixture has."""
        self.mixture = Mixture({}, -math.inf, blend)
        self.alone: dict[str, Mixture] = {}
        """Each other part with only those."""
        self.check_seconds = 0.0

    def select(self, parts: Mapping[str, Part], given: Mapping[str, set[str]]) -> Mixture:
        """The best mixture of these parts. The settings that are `given` for a part stay as they are."""
        costly = {name: part for name, part in parts.items() if part.cost is not None}
        self.counts = {name: self._learn(part) for name, part in parts.items() if name not in costly}
        with progress.bar("Choosing parts", len(costly), " parts") as bar:
            for name, part in costly.items():
                with suppress(TimeoutError):
                    self._add(name, part, given[name])
                bar.update()
        if self.fits_weights:
            # Without the parts that read the catalogue, no new item could be ranked.
            needed = {name for name, signal in self.mixture.signals.items() if signal.reads_catalogue}
            rivals = [one for one in self.alone.values() if needed <= one.trials.keys()]
            self.mixture = max([self.mixture, *rivals], key=lambda one: one.score)
            with suppress(TimeoutError):
                for name in reversed(costly):
                    if name not in needed:
                        self._drop_if_minor(name)
                self.mixture = self._mix(self.mixture.trials, self.mixture.blend, passes=1)
        return self.mixture

    @property
    def spare_seconds(self) -> float:
        """Those that are not needed to learn the chosen parts from all the data."""
        refit = REFIT_TIME * sum(trial.seconds for trial in self.mixture.trials.values())
        return self.run.seconds_left - refit - self.check_seconds

    def has_time_for(self, checks: int) -> bool:
        """Whether that many more rankings for the validation's users fit in the spare time."""
        return self.spare_seconds > checks * self.check_seconds

    def _add(self, name: str, part: Part, given: set[str]) -> None:
        """Try a few settings of one more part."""
        others = self.mixture

        def attempt(settings: Part) -> Mixture:
            trials = {**self.counts, **others.trials, name: self._learn(settings)}
            # Other settings of the same part start from weights that are nearly right.
            is_first = self.mixture is others
            mixture = self._mix(trials, self.mixture.blend, passes=2 if is_first else 1)
            if is_first or mixture.score > self.mixture.score:
                self.mixture = mixture
            return mixture

        ladders = {setting: values for setting, values in part.ladders.items() if setting not in given}
        with suppress(TimeoutError):  # the settings that were tried so far still stand
            coordinate_search(part, ladders, attempt, LEAST_STEP)
            for variant in part.variants(part.learnable(self.validation.train)):
                if given.isdisjoint(variant):
                    attempt(part.with_settings(**variant))
        if not others.trials:
            self.alone[name] = self.mixture
        elif name in self.mixture.trials:
            trials = {**self.counts, name: self.mixture.trials[name]}
            self.alone[name] = self._mix(trials, self.mixture.blend, passes=1)

    def _drop_if_minor(self, name: str) -> None:
        mixture = self.mixture
        weights = {other: mixture.weight(other) for other in mixture.trials if other not in self.counts}
        if name in weights and weights[name] < MINOR_WEIGHT * max(weights.values()):
            rest = {other: trial for other, trial in mixture.trials.items() if other != name}
            without = self._mix(rest, mixture.blend, passes=0)
            if without.score >= (1 - LEAST_GAIN) * mixture.score:
                self.mixture = without

    def _learn(self, part: Part) -> Trial:
        """A TimeoutError says that there is no time to learn it now, weigh it, and learn it again."""
        began = time.monotonic()
        train = self.validation.train
        allowed = math.inf
        if self.mixture.trials and part.cost is not None:
            allowed = (self.spare_seconds - 4 * self.check_seconds) / (1 + REFIT_TIME)
            if part.cost.of(train) > allowed:
                raise TimeoutError
        table = part.trial_table(part.learnable(train), replace(self.run, deadline=began + allowed))
        return Trial(part, Signal.of(part, train, table), time.monotonic() - began)

    def _mix(self, trials: Mapping[str, Trial], start: Blend, passes: int) -> Mixture:
        passes = passes if self.fits_weights else 0
        if self.mixture.trials and self.spare_seconds < (passes + 1) * self.check_seconds:
            raise TimeoutError
        began = time.monotonic()
        signals = {name: trial.signal for name, trial in trials.items()}
        score, blend = fit_blend(signals, self.validation.holdout, start, passes)
        self.check_seconds = (time.monotonic() - began) / (passes + 1)
        return Mixture(trials, score, blend if self.fits_weights else start)
