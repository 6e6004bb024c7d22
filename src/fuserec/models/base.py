"""What every model shares: presets, and the way from settings to a `Recommender`."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from fuserec.errors import FuserecError
from fuserec.settings import Settings
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.blending.validation import Validation
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Scorer

Values = Mapping[str, Any]
MODELS: dict[str, type[Model]] = {}
"""Every model that has a name, including any defined outside this package."""


class Learned(NamedTuple):
    scorer: Scorer
    state: Mapping[str, Floats] = {}


class Model(Settings):
    """Holds settings, whose defaults are its paper's. A setting that is given overrides any preset."""

    name: ClassVar[str]
    presets: ClassVar[tuple[str, ...]] = ("paper",)
    on_benchmarks: ClassVar[Mapping[str, Values]] = {}
    """Where the paper's settings differ by data set."""

    preset: Literal["paper", "fast"] | None = None
    """paper: the published method, nothing added. fast: its accuracy, sooner. With neither, validation
    chooses what matters, and the model then learns from all the data."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "name" in vars(cls):
            MODELS[cls.name] = cls

    def model_post_init(self, _: Any) -> None:
        if self.preset not in (None, *self.presets):
            has = " or ".join(self.presets) or "none"
            raise FuserecError(f"{self.name} has no preset {self.preset!r} (it has {has}): add --model hfgcl")

    def fit(self, data: Interactions | Any, seed: int = 0, **options: Any) -> Recommender:
        """Learn from a log, or from anything that `read` takes. The options are those of `Run`."""
        from fuserec.io.reading import as_log
        from fuserec.ranking import Recommender

        began, run = time.perf_counter(), Run(seed, **options)
        data = as_log(data)
        model, validation = self._plan(data, run)
        scorer, state = model.learn(data, run)
        settings = model.model_dump(mode="json")
        info = {"model": self.name, "settings": settings, "seed": int(seed), "validation": validation}
        return Recommender(data, scorer, info | {"seconds": time.perf_counter() - began}, state)

    def resolved(self, data: Interactions) -> Self:
        """With the settings that the preset and the data imply."""
        return self.with_defaults(**self.defaults_for(data))

    def defaults_for(self, data: Interactions) -> Values:
        from fuserec.datasets.known import recognise

        known = recognise(data) if self.on_benchmarks and self.preset == "paper" else None
        return self.on_benchmarks.get(known or "", {})

    def choose(self, data: Interactions, validation: Validation, run: Run) -> tuple[Self, Values]:
        """With no preset: the settings to learn `data` with, and the summary of their validation."""
        scorer = self.resolved(validation.train).learn(validation.train, run).scorer
        return self.resolved(data), validation.summary(**{self.name: validation.score(scorer)})

    def unvalidated(self, data: Interactions) -> Self:
        """With no preset, the settings for a log that is too small to validate."""
        return self.resolved(data)

    def revised(self, previous: Recommender, new: Interactions, run: Run) -> Self:
        """The settings for an update of `previous`, which was learned with these."""
        return self

    def describe(self) -> list[str]:
        """A few lines on the settings that were used."""
        return [f"Settings: {listed(self)}"] if listed(self) else []

    @abstractmethod
    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        """Learn with exactly these settings. `previous` is the same kind of model, from part of the data."""

    def _plan(self, data: Interactions, run: Run) -> tuple[Self, Values | None]:
        from fuserec.blending.validation import Validation

        if self.preset is not None:
            return self.resolved(data), None
        if (validation := Validation.of(data, run.seed)) is None:
            return self.unvalidated(data), None
        return self.choose(data, validation, replace(run, watch=None))


def listed(settings: Settings) -> str:
    """The settings that differ from their defaults, or all of them if they are few."""
    many, words = len(type(settings).model_fields) > 5, []
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if isinstance(value, Settings):
            words += [f"{name} ({listed(value)})"] if value != field.default else []
        elif value is not None and not (many and value == field.default):
            words.append(f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}")
    return ", ".join(words)
