"""What every model shares: presets, and the way from settings to a `Recommender`."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from fuserec import registry
from fuserec.errors import FuserecError
from fuserec.io.options import CATALOGUE_OPTIONS
from fuserec.selection.blend import Blend
from fuserec.settings import Settings, Values
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Scorer, Table
    from fuserec.ranking.histories import ListName
    from fuserec.ranking.info import Info, ValidationSummary
    from fuserec.ranking.trees import Trees
    from fuserec.selection.mixing import Blended
    from fuserec.selection.validation import Validation

M = TypeVar("M", bound="Model", covariant=True)
SCORES_A_CHECK = 4e8


class Learned(NamedTuple):
    scorer: Scorer
    state: Mapping[str, Floats] = {}


@dataclass(frozen=True)
class Choice(Generic[M]):
    """What validation chose."""

    model: M
    summary: ValidationSummary | None = None
    trees: Mapping[ListName, Trees | None] = field(default_factory=dict)

    @property
    def score(self) -> float:
        assert self.summary is not None
        return self.summary["scores"][self.model.name]


class Model(Settings):
    """Holds settings, whose defaults are its paper's. A setting that is given overrides any preset."""

    name: ClassVar[str]
    presets: ClassVar[tuple[str, ...]] = ("paper",)
    on_benchmarks: ClassVar[Mapping[str, Values]] = {}
    """Where the paper's settings differ by data set."""
    ladders: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """With no preset, the values that validation tries for each setting that was not given."""

    preset: Literal["paper", "fast"] | None = None
    """paper: the published method, nothing added. fast: its accuracy, sooner. With neither, validation
    chooses what matters, and the model then learns from all the data."""
    blend: Blend | None = None
    """Popularity and trend terms, to add to the model's own score. With no preset, an empty one is fitted."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        registry.register(cls, vars(cls).get("name"))

    def model_post_init(self, _: Any) -> None:
        if self.preset not in (None, *self.presets):
            has = " or ".join(self.presets) or "none"
            raise FuserecError(f"{self.name} has no preset {self.preset!r} (it has {has}): add --model hfgcl")

    def fit(self, data: Interactions | Any, seed: int = 0, **options: Any) -> Recommender:
        """Learn from a log.

        Args:
            data: A log, or anything that `read` takes.
            seed: Fixes every random choice.
            **options: The fields of `Run`, such as `device`. And `items`, the catalogue, as in `read`.
        """
        from fuserec.io.reading import as_log

        began = time.perf_counter()
        of_catalogue = {name: options.pop(name) for name in CATALOGUE_OPTIONS if name in options}
        run = Run(seed, **options)
        log = as_log(data, **of_catalogue)
        if not len(log):
            raise FuserecError("The log has no events to learn from.")
        choice = self._plan(self.learnable(log), run)
        info: Info = {"model": self.name, "seed": int(seed), "validation": choice.summary}
        return choice.model.build(log, run, info, choice.trees, began)

    @abstractmethod
    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        """Learn the model's own tables, with exactly these settings.

        Args:
            data: The log.
            run: The options of `fit`.
            previous: In an update, the same kind of model, from part of the log.
        """

    def learnable(self, data: Interactions) -> Interactions:
        """What the model learns from. Unless it reads the catalogue, that is only the items with events.

        Args:
            data: The log.
        """
        return data.warm

    def defaults_for(self, data: Interactions) -> Values:
        from fuserec.datasets.known import recognise

        known = recognise(data) if self.on_benchmarks and self.preset == "paper" else None
        return self.on_benchmarks.get(known or "", {})

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        """With no preset: the settings to learn the log with.

        Args:
            data: The whole log.
            validation: A part of it to learn from, and the rest to judge by.
            run: The options of `fit`.
        """
        from fuserec.selection.ladders import coordinate_search

        sample = validation.sample(SCORES_A_CHECK)
        ladders = {name: values for name, values in self.ladders.items() if name not in self.model_fields_set}
        return coordinate_search(self, ladders, lambda model: model._scored(data, sample, run))

    def unvalidated(self, data: Interactions) -> Self:
        """With no preset, the settings for a log that is too small to validate.

        Args:
            data: The log.
        """
        return self.resolved(data)

    def revised(self, previous: Recommender, new: Interactions, run: Run) -> Self:
        """The settings for an update.

        Args:
            previous: The model so far, which was learned with these settings.
            new: The later events.
            run: The options of `update`.
        """
        return self

    def catalogue_tables(self, data: Interactions) -> dict[str, Table]:
        """Those of the tables that depend on the catalogue, learned again and ready to be served.

        Args:
            data: The same events as before, with a changed catalogue.
        """
        return {}

    def describe(self) -> list[str]:
        """A few lines on the settings that were used."""
        settings = self.with_settings(blend=type(self).model_fields["blend"].default).listed()
        lines = [f"Settings: {settings}"] if settings else []
        if self.blend is not None:
            terms = self.blend.first_weights
            lines.append("Weights: " + ", ".join(f"{name} {weight:.2f}" for name, weight in terms.items()))
        return lines

    def build(
        self,
        data: Interactions,
        run: Run,
        info: Info,
        trees: Mapping[ListName, Trees | None],
        began: float,
        previous: Recommender | None = None,
    ) -> Recommender:
        """The last step of a fit or an update: learn the tables, and put the lists together.

        Args:
            data: The whole log.
            run: The options of `fit`.
            info: What to record about the fit.
            trees: Each list's second stage, if it has one.
            began: The `time.perf_counter()` at which the fit began.
            previous: In an update, the model so far.
        """
        from fuserec.ranking import Pipeline, Recommender
        from fuserec.ranking.scorer import widened_tables, with_tables
        from fuserec.selection.fallback import choose_fallback

        source = self.learnable(data)
        scorer, state = self.learn(source, run, previous)
        model, scorers = self._blended(source, scorer)
        if len(source.items) < len(data.items):
            tables = widened_tables(scorers["new"], source.items, data.items)
            scorers = with_tables(scorers, len(data.items), tables)
        pipelines = {scope: Pipeline(one, trees.get(scope)) for scope, one in scorers.items()}
        fallback = choose_fallback(data)
        info = info | {"settings": model.model_dump(mode="json"), "fallback_days": fallback.days}
        info["seconds"] = time.perf_counter() - began
        return Recommender(data, scorers["new"], info, state, pipelines, fallback.scores)

    def _plan(self, data: Interactions, run: Run) -> Choice[Self]:
        from fuserec.selection.validation import Validation

        if self.preset is not None:
            # Nothing is added under a preset, unless its weights were given.
            blend = self.blend if self.blend and self.blend.weights else None
            return Choice(self.resolved(data).with_settings(blend=blend))
        validation = Validation.of(data, run.seed)
        if validation is None:
            return Choice(self.unvalidated(data))
        return self.choose(data, validation, replace(run, watch=None))

    def _blended(self, data: Interactions, scorer: Scorer) -> tuple[Self, Mapping[ListName, Scorer]]:
        """The settings with the weights that are used, and the scorer of each list."""
        from fuserec.models.terms import with_popularity_terms, with_tie_break
        from fuserec.selection.lists import with_every_list
        from fuserec.selection.signals import scorers

        if self.blend is None:
            return self, {"new": with_tie_break(scorer, data)}
        signals = with_popularity_terms(scorer, data)
        blend = with_every_list(self.blend, signals)
        return self.with_settings(blend=blend), scorers(signals, blend)

    def _scored(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        """These very settings, with their score on validation."""
        from fuserec.models.terms import validate

        learned = self.resolved(validation.train).learn(validation.train, run)
        return self.resolved(data)._as_choice(validate(learned.scorer, validation, self.blend), validation)

    def _as_choice(self, outcome: Blended, validation: Validation) -> Choice[Self]:
        model = self.with_settings(blend=None if self.blend is None else outcome.blend)
        return Choice(model, validation.summary(**{self.name: outcome.score}))
