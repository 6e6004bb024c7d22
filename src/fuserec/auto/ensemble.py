"""A model made of whichever of its fields are parts. It knows none of them by name."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from pydantic import Field

from fuserec.errors import FuserecError
from fuserec.models.base import Choice, Learned, Model
from fuserec.selection.blend import Blend, part_of
from fuserec.selection.part import Cost, Part, Stage
from fuserec.training.method import Dim
from fuserec.training.run import Run, rank_and_size

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Scope, Scorer
    from fuserec.selection.signals import Signals
    from fuserec.selection.validation import Validation

VALIDATION_COST = Cost(0.5, 2.0)
SCORES_A_CHECK, SCORES_AN_UPDATE = 6e8, 2.5e8
FINER_PAIRS = 5e6  # above which the last fit is no finer than the trials


class Ensemble(Model):
    presets = ()

    dim: Dim = 64
    time_budget: float | None = Field(None, gt=0)
    """Seconds for the whole fit. Parts and trials that would take longer are left out."""
    trees: bool = True
    """Try boosted trees as a second stage."""
    blend: Blend = Blend()

    @property
    def parts(self) -> dict[str, Part]:
        """The parts that are not None, by name."""
        return {name: value for name, value in self if isinstance(value, Part)}

    def resolved(self, data: Interactions) -> Self:
        """With only the parts that suit the log and that any given blend reads."""
        parts = {name: part for name, part in self.parts.items() if part.suits(data)}
        if self.blend.weights:
            parts = {name: part for name, part in parts.items() if name in self.blend.parts}
        quick = {
            name: part
            for name, part in parts.items()
            if name in self.model_fields_set or part.scales_to(data)
        }
        if _costly(quick):
            parts = quick
        if "dim" in self.model_fields_set:
            parts |= {
                name: part.with_defaults(dim=self.dim) for name, part in parts.items() if hasattr(part, "dim")
            }
        return self._with_parts({name: part.resolved(data) for name, part in parts.items()})

    def unvalidated(self, data: Interactions) -> Self:
        model = self.resolved(data)
        if self.time_budget is None:
            return model
        costs = {name: part.cost.of(data) for name, part in model.parts.items() if part.cost}
        slow = [name for name in list(costs)[1:] if costs[name] > self.time_budget / len(costs)]
        return model.with_settings(**dict.fromkeys(slow))

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        from fuserec.selection.lists import fit_lists
        from fuserec.selection.mixing import Blended
        from fuserec.selection.parts import ForwardSelection

        parts = self.resolved(data).parts
        given = {name: self._given(name) for name in parts}
        if self.time_budget is None:
            for part in parts.values():
                part.check_feasible(data, run)
        sample = validation.sample(SCORES_A_CHECK)
        selection = ForwardSelection(sample, run, self.blend)
        mixture = selection.select(parts, given)
        summary = sample.summary(
            **{self.name: mixture.score}, **{n: one.score for n, one in selection.alone.items()}
        )
        blend, chosen = self.blend, []
        if selection.fits_weights:
            passes = 2 if selection.spare_seconds > 8 * selection.check_seconds else 0
            first = Blended(mixture.score, mixture.blend)
            blend, summary["lists"] = fit_lists(mixture.signals, sample, first, passes, self.name)
            summary["scores"][self.name] = summary["lists"][sample.holdout.scope]["scores"][self.name]
            chosen.append("blend")
        trees = {}
        if self.trees and selection.fits_weights:
            from fuserec.selection.trees import fit_trees

            for scope, scorer in _served(mixture.signals, blend).items():
                if scope in validation.holdouts and selection.spare_seconds > 8 * selection.check_seconds:
                    holdout = validation.sample(4 * SCORES_A_CHECK).holdouts[scope]
                    found = fit_trees(scorer, holdout, run.seed, selection.spare_seconds / 2)
                    if found is not None:
                        trees[scope], summary["lists"][scope]["trees"] = found
        kept = {name: trial.part for name, trial in mixture.trials.items() if name in blend.parts}
        for name, part in kept.items():
            finer = (
                part.size_for("fit", data) if self.time_budget is None and len(data) <= FINER_PAIRS else {}
            )
            finer = {setting: value for setting, value in finer.items() if setting not in given[name]}
            kept[name] = part.with_settings(**finer)
            chosen += [
                f"{name}.{setting}" for setting in (*part.ladders, *finer) if setting not in given[name]
            ]
        summary["chosen"] = chosen
        return Choice(self._with_parts(kept).with_settings(blend=blend), summary, trees)

    def revised(self, previous: Recommender, new: Interactions, run: Run) -> Self:
        """Only what the first fit chose is revised. The parts stay, and so do any trees."""
        from fuserec.selection.revision import probe_setting, revised_blend
        from fuserec.selection.signals import Signal
        from fuserec.selection.validation import SHARE, Validation

        summary, old = previous.info.get("validation"), previous.data
        chosen = summary.get("chosen", []) if summary else []
        model = self.resolved(old)
        parts = model._sized("update", old, chosen)
        validation = Validation.on(old, new, "time") if "blend" in chosen else None
        if validation is None:
            return model._with_parts(parts)
        share = min(int(validation.holdout.relevant.sum()) / (SHARE * len(old)), 1.0)
        validation, trials = validation.sample(SCORES_AN_UPDATE), model._sized("trial", old, chosen)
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
            value, signals[name] = probe_setting(
                name, trials[name], setting, signals, validation, self.blend, share
            )
            parts[name] = parts[name].with_settings(**{setting: value})
        return model._with_parts(parts).with_settings(
            blend=revised_blend(signals, validation, self.blend, share)
        )

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.ranking import Scorer

        tables, state = {}, dict[str, "Floats"]()
        # The costliest first, so that a log too large for memory is refused before any long work.
        for name, part in reversed(self.parts.items()):
            tables[name], own_state = part.final_table(data, run, previous)
            state |= own_state
        return Learned(Scorer(len(data.items), **tables), state)

    def describe(self) -> list[str]:
        weights = next(iter(self.blend.weights.values()), {})
        lines = ["Parts and their weights:"]
        for name, part in reversed(self.parts.items()):
            total = sum(weight for term, weight in weights.items() if part_of(term) == name)
            if any(part_of(term) == name for term in weights):
                lines.append(f"  {name:<14}{total:5.2f}  {part.caption()}".rstrip())
        return lines

    def _blended(self, data: Interactions, scorer: Scorer) -> tuple[Self, Mapping[Scope, Scorer]]:
        from fuserec.selection.lists import with_every_list
        from fuserec.selection.signals import Signal

        signals = {name: Signal.of(part, data, scorer.tables[name]) for name, part in self.parts.items()}
        blend = with_every_list(self.blend, signals)
        return self.with_settings(blend=blend), _served(signals, blend)

    def _plan(self, data: Interactions, run: Run) -> Choice[Self]:
        if rank_and_size()[1] > 1:
            raise FuserecError(
                f"{self.name} runs in one process. For several, use --model hfgcl or lightgcn."
            )
        if not _costly(self.resolved(data).parts) and not self.blend.weights:
            names = [
                name
                for name, field in type(self).model_fields.items()
                if getattr(field.default, "cost", None)
            ]
            raise FuserecError(
                f"{self.name} needs at least one part that suits the log, among: {', '.join(names)}."
            )
        if self.time_budget is not None:
            if VALIDATION_COST.of(data) > self.time_budget:
                return Choice(self.unvalidated(data))
            run = replace(run, deadline=min(run.deadline, time.monotonic() + self.time_budget))
        return super()._plan(data, run)

    def _given(self, name: str) -> set[str]:
        """The settings of a part that validation must leave alone."""
        return self.parts[name].model_fields_set | (self.model_fields_set & {"dim"})

    def _sized(self, stage: Stage, data: Interactions, chosen: list[str]) -> dict[str, Part]:
        """The parts at their size for this stage, as far as the first fit chose it."""
        return {
            name: part.with_settings(
                **{k: v for k, v in part.size_for(stage, data).items() if f"{name}.{k}" in chosen}
            )
            for name, part in self.parts.items()
        }

    def _with_parts(self, parts: Mapping[str, Part]) -> Self:
        """With these parts, and no others."""
        return self.with_settings(**dict.fromkeys(self.parts) | dict(parts))


def _costly(parts: Mapping[str, Part]) -> bool:
    return any(part.cost is not None for part in parts.values())


def _served(signals: Signals, blend: Blend) -> Mapping[Scope, Scorer]:
    from fuserec.auto.pruning import pruned
    from fuserec.selection.signals import scorers

    return pruned(scorers(signals, blend), next(iter(signals.values())).data)
