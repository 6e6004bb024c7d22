"""A model made of whichever of its fields are parts. It knows none of them by name."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from pydantic import Field

from fuserec.auto.carts import Carts
from fuserec.errors import FuserecError
from fuserec.models.base import Choice, Learned, Model
from fuserec.selection.blend import Blend
from fuserec.selection.part import Cost, Part
from fuserec.training.method import Dim
from fuserec.training.run import Run, rank_and_size

if TYPE_CHECKING:
    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Scorer, Table
    from fuserec.ranking.histories import ListName
    from fuserec.selection.signals import Signals
    from fuserec.selection.validation import Validation

VALIDATION_COST = Cost(0.5, 2.0)
FULL_SIZE_PAIRS = 5e6  # above which the parts stay at the size of their trials


class Ensemble(Model):
    presets = ()

    dim: Dim = 64
    time_budget: float | None = Field(None, gt=0)
    """Seconds for the whole fit. Parts and trials that would take longer are left out."""
    trees: bool = True
    """Try boosted trees as a second stage."""
    columns: tuple[str, ...] | None = None
    """The catalogue's columns to learn from. By default, those that bear on which items occur together."""
    blend: Blend = Blend()
    carts: Carts | None = Carts()
    """How `complete` is learned, or None to go without it."""

    @property
    def parts(self) -> dict[str, Part]:
        """The parts that are not None, by name."""
        return {name: value for name, value in self if isinstance(value, Part)}

    def learnable(self, data: Interactions) -> Interactions:
        if self.columns is None or data.catalogue is None:
            return data
        return replace(data, catalogue=data.catalogue.only(self.columns)) if self.columns else data.warm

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
        if _any_costly(quick):
            parts = quick
        if "dim" in self.model_fields_set:
            parts |= {
                name: part.with_defaults(dim=self.dim) for name, part in parts.items() if hasattr(part, "dim")
            }
        return self._with_parts({name: part.resolved(part.learnable(data)) for name, part in parts.items()})

    def unvalidated(self, data: Interactions) -> Self:
        model = self.resolved(data)
        if self.time_budget is None:
            return model
        costs = {name: part.cost.of(data) for name, part in model.parts.items() if part.cost}
        # The cheapest stays, whatever the budget.
        slow = [name for name in list(costs)[1:] if costs[name] > self.time_budget / len(costs)]
        return model.with_settings(**dict.fromkeys(slow))

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        from fuserec.selection.ensembles import EnsembleSearch

        parts = self.resolved(data).parts
        has_budget = self.time_budget is not None
        if not has_budget:
            for part in parts.values():
                part.check_feasible(part.learnable(data), run)
        search = EnsembleSearch(
            name=self.name,
            parts=parts,
            given={name: self._given(name) for name in parts},
            blend=self.blend,
            tries_trees=self.trees,
            served=self._served,
            full_size_on=None if has_budget or len(data) > FULL_SIZE_PAIRS else data,
        )
        best = search.select(validation, run)
        model = self._with_parts(best.parts).with_settings(blend=best.blend)
        if self.carts is not None:
            model = model.with_settings(carts=self.carts.fitted(self.name, best, validation, data, run.seed))
        return Choice(model, best.summary, best.trees)

    def revised(self, previous: Recommender, new: Interactions, run: Run) -> Self:
        """Only what the first fit chose is revised. The parts stay, and so do any trees."""
        from fuserec.selection.revision import revise

        if self.columns:
            previous = replace(previous, data=self.learnable(previous.data))
        model = self.resolved(previous.data)
        parts, blend = revise(model.parts, self.blend, previous, new, run)
        return model._with_parts(parts).with_settings(blend=blend)

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.auto.pruning import with_rounded_users
        from fuserec.packing import to_bfloat16
        from fuserec.ranking import Factors, Scorer
        from fuserec.selection.signals import for_all_items

        tables = {}
        state: dict[str, Floats] = {}
        # The costliest first, so that a log too large for memory is refused before any long work.
        for name, part in reversed(self.parts.items()):
            table, own_state = part.final_table(part.learnable(data), run, previous)
            table = with_rounded_users(table) if isinstance(table, Factors) else table
            tables[name] = for_all_items(part, data, table)
            state |= {key: to_bfloat16(values) for key, values in own_state.items()}
        return Learned(Scorer(len(data.items), **tables), state)

    def catalogue_tables(self, data: Interactions) -> dict[str, Table]:
        from fuserec.selection.signals import Signal

        data = self.learnable(data)
        parts = {name: part for name, part in self.parts.items() if "catalogue" in part.needs}
        return self._attribute_tables(data) | {
            name: Signal.of(part, data, part.table(data)).scaled(name, self.blend)
            for name, part in parts.items()
            if name in self.blend.parts
        }

    def describe(self) -> list[str]:
        lines = ["Parts and their weights:"]
        for name, part in reversed(self.parts.items()):
            weights = self.blend.weights_of(name)
            if weights:
                lines.append(f"  {name:<16}{sum(weights):5.2f}  {part.caption()}".rstrip())
        return lines

    def _blended(self, data: Interactions, scorer: Scorer) -> tuple[Self, Mapping[ListName, Scorer]]:
        from fuserec.selection.lists import with_every_list
        from fuserec.selection.signals import Signal

        signals = {
            name: Signal.of_widened(part, data, scorer.tables[name]) for name, part in self.parts.items()
        }
        blend = with_every_list(self.blend, signals)
        lists = (signals, blend) if self.carts is None else self.carts.added_to(signals, blend, data)
        return self.with_settings(blend=blend), self._served(*lists)

    def _served(self, signals: Signals, blend: Blend) -> Mapping[ListName, Scorer]:
        from fuserec.auto.pruning import pruned, rounded
        from fuserec.selection.signals import log_of, scorers

        data = log_of(signals)
        scaled = [name for name, signal in signals.items() if signal.has_item_power]
        return rounded(pruned(scorers(signals, blend, self._attribute_tables(data)), data), scaled)

    def _attribute_tables(self, data: Interactions) -> dict[str, Table]:
        """Only of columns that the first fit fixed, since trees know theirs by number."""
        from fuserec.ranking.attributes import attribute_tables

        return attribute_tables(data.attributes) if self.trees and self.columns and data.attributes else {}

    def _plan(self, data: Interactions, run: Run) -> Choice[Self]:
        if data.catalogue is not None and self.columns is None:
            from fuserec.models.content.relevance import relevant_columns

            model = self.with_settings(columns=relevant_columns(data))
            return model._plan(model.learnable(data), run)
        if rank_and_size()[1] > 1:
            self._check_distributed(data, run)
        if not _any_costly(self.resolved(data).parts) and not self.blend.weights:
            fields = type(self).model_fields
            names = [name for name, field in fields.items() if getattr(field.default, "cost", None)]
            raise FuserecError(
                f"{self.name} needs at least one part that suits the log, among: {', '.join(names)}."
            )
        if self.time_budget is not None:
            if VALIDATION_COST.of(data) > self.time_budget:
                return Choice(self.unvalidated(data))
            run = replace(run, deadline=min(run.deadline, time.monotonic() + self.time_budget))
        return super()._plan(data, run)

    def _check_distributed(self, data: Interactions, run: Run) -> None:
        """Every process must take the same steps, or one would wait for ever."""
        from fuserec.training.distributed import ProcessGroup

        if self.time_budget is not None:
            raise FuserecError("Several processes cannot share a time budget. Leave out --time-budget.")
        if not ProcessGroup.of_hosts().agree(
            f"{data.fingerprint} {data.events.fingerprint} {run.seed} {self}"
        ):
            raise FuserecError("The processes were given different logs, settings or seeds.")

    def _given(self, name: str) -> set[str]:
        """The settings of a part that validation must leave alone."""
        return self.parts[name].model_fields_set | (self.model_fields_set & {"dim"})

    def _with_parts(self, parts: Mapping[str, Part]) -> Self:
        """With these parts, and no others."""
        return self.with_settings(**dict.fromkeys(self.parts) | dict(parts))


def _any_costly(parts: Mapping[str, Part]) -> bool:
    return any(part.cost is not None for part in parts.values())
