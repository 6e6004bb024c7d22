"""How the default model chooses its parts, their settings and their weights."""

from __future__ import annotations

import math
import time
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fuserec import progress
from fuserec.blending.blend import Blend
from fuserec.blending.parts import Parts
from fuserec.blending.validation import Validation
from fuserec.data import Interactions
from fuserec.models import caution
from fuserec.models.base import Values
from fuserec.models.hfgcl import HFGCL
from fuserec.models.search import climb
from fuserec.models.sparse import LARGE_CATALOGUE, Ridge, Walk
from fuserec.ranking import Factors, Neighbours
from fuserec.training.run import Progress, Run

if TYPE_CHECKING:
    from fuserec.models.auto import Auto

SCORES_A_CHECK = 6e8
PENALTIES = 0.3, 0.8, 2.0, 6.0, 16.0, 45.0, 120.0
SHALLOW = {"first_layer": 1, "layers": 1, "temperature": 0.4}  # on a dense log, further hops only blur
SLIGHT, LEAST_GAIN = 0.15, 0.005  # a part with under that share of the largest weight must gain this much
AGAIN = 1.25  # the time to learn a part from all the data, beside its time on the validation's
# The last fit of a large catalogue is finer than the trials, whose weights carry over.
FINER = {"ridge": {"support": 4096}, "hfgcl": {"dim": 128}}
FINER_PAIRS = 5e6  # above which that takes too long


@dataclass(frozen=True)
class Part:
    settings: Walk | Ridge | HFGCL
    learned: Factors | Neighbours
    seconds: float


@dataclass(frozen=True)
class Mixture:
    parts: Mapping[str, Part]
    score: float
    blend: Blend

    def weight(self, name: str) -> float:
        return 1.0 if name == "hfgcl" else self.blend.term(name).weight


class Search:
    """Adds the parts one by one, the cheapest first. So it can stop at any time, and hold a sound model."""

    def __init__(self, model: Auto, data: Interactions, validation: Validation, run: Run) -> None:
        self.model, self.data, self.run = model, data, run
        self.validation = validation.sample(SCORES_A_CHECK)
        self.large, self.weighs = len(data.items) > LARGE_CATALOGUE, "blend" not in model.model_fields_set
        self.mixture = Mixture({}, -math.inf, model.blend)
        self.alone: dict[str, Mixture] = {}
        self.check_seconds, self.cautious = 0.0, False

    def best(self) -> tuple[Values, Values]:
        """The settings that differ from the model's, and the summary of their validation."""
        parts = self.model.resolved(self.data).parts
        if isinstance(graph := parts.get("hfgcl"), HFGCL) and self.model.time_budget is None:
            graph.check_feasible(self.data, self.run)
        with progress.bar("Choosing parts", len(parts), " parts") as bar:
            for name, settings in parts.items():
                with suppress(TimeoutError):
                    self.add(name, settings)
                bar.update()
        self.mixture = max(self.mixture, *self.alone.values(), key=lambda one: one.score)
        with suppress(TimeoutError):
            if self.large and self.weighs and self.validation.by == "random":
                self.prefer_caution()
            for name in reversed(list(self.mixture.parts)):
                self.drop_if_idle(name)
        kept = {name: self.finer(name, part.settings) for name, part in self.mixture.parts.items()}
        scores = {name: one.score for name, one in ({self.model.name: self.mixture} | self.alone).items()}
        chosen = ["blend"] * self.weighs  # which an update may revise
        if "ridge" in kept:
            chosen += sorted({"penalty", "support"} - self.model.parts["ridge"].model_fields_set)
        summary = self.validation.summary(**scores) | {"chosen": chosen, "cautious": self.cautious}
        return dict.fromkeys(self.model.parts) | kept | {"blend": self.mixture.blend}, summary

    def add(self, name: str, settings: Walk | Ridge | HFGCL) -> None:
        """Try a few settings of one more part, each beside the parts that are already chosen."""
        others, given = self.mixture, self.model.parts[name].model_fields_set

        def attempt(settings: Walk | Ridge | HFGCL) -> float:
            part = self.learn(name, settings)
            trial = self.mix({**others.parts, name: part}, others.blend, 2)
            if self.mixture is others or trial.score > self.mixture.score:
                self.mixture = trial
                self.alone[name] = self.mix({name: part}, trial.blend, 1) if others.parts else trial
            return trial.score

        if isinstance(settings, Ridge):
            climb(settings, {} if "penalty" in given else {"penalty": PENALTIES}, attempt)
            return
        attempt(settings)
        # On a large catalogue a second training is tried only if the first falls well behind.
        behind = self.alone[name].score < 0.85 * max(one.score for one in self.alone.values())
        if isinstance(settings, HFGCL) and given.isdisjoint(SHALLOW) and (behind or not self.large):
            attempt(settings.with_settings(**SHALLOW))

    def prefer_caution(self) -> None:
        parts = dict(self.mixture.parts)
        if "hfgcl" not in parts or len(parts) == 1:
            return
        if self.model.ridge and "ridge" in parts and isinstance(chosen := parts["ridge"].settings, Ridge):
            penalty = max(chosen.penalty, self.model.ridge.penalty)
            firmer = self.model.ridge.with_defaults(penalty=penalty, user_power=caution.USER_POWER)
            parts["ridge"] = self.learn("ridge", firmer)
        cautious = self.mix(parts, caution.halfway(self.mix(parts, caution.START, 2, caution.FIXED).blend), 0)
        if cautious.score >= (1 - caution.COST) * self.mixture.score:
            self.mixture, self.cautious = cautious, True

    def finer(self, name: str, settings: Walk | Ridge | HFGCL) -> Walk | Ridge | HFGCL:
        if not self.large or self.model.time_budget or len(self.data) > FINER_PAIRS:
            return settings
        given = self.model.parts[name].model_fields_set | self.model.model_fields_set
        return settings.with_settings(
            **{key: value for key, value in FINER.get(name, {}).items() if key not in given}
        )

    def drop_if_idle(self, name: str) -> None:
        mixture = self.mixture
        if mixture.weight(name) < SLIGHT * max(map(mixture.weight, mixture.parts)):
            without = self.mix({n: part for n, part in mixture.parts.items() if n != name}, mixture.blend, 0)
            if without.score >= (1 - LEAST_GAIN) * mixture.score:
                self.mixture = without

    def learn(self, name: str, settings: Walk | Ridge | HFGCL) -> Part:
        """A TimeoutError says that there is no time to learn it now, weigh it, and learn it again."""
        train, began = self.validation.train, time.monotonic()
        allowed = (self.spare - 4 * self.check_seconds) / (1 + AGAIN) if self.mixture.parts else math.inf
        if not self.model.affords(name, train, allowed):
            raise TimeoutError

        def watch(_: Progress) -> None:
            if time.monotonic() - began > allowed:
                raise TimeoutError

        learned: Any
        if isinstance(settings, HFGCL):
            learned = settings.learn(train, replace(self.run, watch=watch)).scorer.factors
        else:
            learned = settings.weights(train, allowed)
        return Part(settings, learned, time.monotonic() - began)

    def mix(
        self, parts: Mapping[str, Part], start: Blend, passes: int, fixed: Container[str] = ()
    ) -> Mixture:
        """The best weights for these parts."""
        passes *= self.weighs
        if self.mixture.parts and self.spare < (passes + 1) * self.check_seconds:
            raise TimeoutError
        began, learned = time.monotonic(), {name: part.learned for name, part in parts.items()}
        factors: Any = learned.pop("hfgcl", None)
        sparse = {name: weights for name, weights in learned.items() if isinstance(weights, Neighbours)}
        blended = self.validation.blend(
            Parts(self.validation.train, factors, sparse), start, passes, fixed=fixed
        )
        self.check_seconds = (time.monotonic() - began) / (passes + 1)
        return Mixture(parts, *blended)

    @property
    def spare(self) -> float:
        """The seconds that are not needed to learn the chosen parts from all the data."""
        needed = AGAIN * sum(part.seconds for part in self.mixture.parts.values()) + self.check_seconds
        return self.run.seconds_left - needed
