"""The default model."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from pydantic import Field

from fuserec.blending.blend import Blend, Term
from fuserec.errors import FuserecError
from fuserec.models.base import Learned, Model, Values
from fuserec.models.hfgcl import HFGCL
from fuserec.models.sparse import LARGE_CATALOGUE, RIDGE_ITEMS, Ridge, Walk
from fuserec.training.method import Dim
from fuserec.training.run import Run, rank_and_size

if TYPE_CHECKING:
    from fuserec.blending.validation import Validation
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender

# What to expect of two cores, before anything has been measured: seconds, and seconds a million pairs.
LEAST_SECONDS = {"validation": (0.5, 2.0), "walk": (0.0, 0.0), "ridge": (0.3, 1.0), "hfgcl": (2.0, 3.0)}
PRUNED = 0.06  # the share of the item-item weights' sum of squares that a large catalogue gives up


class Auto(Model):
    """HFGCL, popularity and two sparse item-item models, with the weights that validation gives them.

    Validation leaves alone whatever is given. A part that is None is left out.
    """

    name = "auto"
    presets = ()

    dim: Dim = 64
    time_budget: float | None = Field(None, gt=0)
    """Seconds for the whole fit. Parts and trials that would take longer are left out."""
    walk: Walk | None = Walk()
    ridge: Ridge | None = Ridge()
    hfgcl: HFGCL | None = HFGCL(preset="fast")
    blend: Blend = Blend(length_power=0.5, ridge=Term(target_power=-0.1), walk=Term(weight=0.4))

    @property
    def parts(self) -> dict[str, Walk | Ridge | HFGCL]:
        """The cheapest first."""
        parts = {"walk": self.walk, "ridge": self.ridge, "hfgcl": self.hfgcl}
        return {name: part for name, part in parts.items() if part}

    def defaults_for(self, data: Interactions) -> Values:
        return {"ridge": None} if len(data.items) > RIDGE_ITEMS else {}

    def resolved(self, data: Interactions) -> Self:
        model = super().resolved(data)
        if self.hfgcl is None:
            return model
        return model.with_settings(hfgcl=self.hfgcl.with_defaults(dim=self.dim).resolved(data))

    def unvalidated(self, data: Interactions) -> Self:
        each = self.time_budget and self.time_budget / len(self.parts)
        slow = [name for name in list(self.parts)[1:] if not self.affords(name, data, each)]
        safe = self.blend.with_settings(
            walk=self.blend.walk.with_settings(target_power=-0.1)
        )  # a walk leans to popular items
        return self.with_settings(**dict.fromkeys(slow)).with_defaults(blend=safe).resolved(data)

    def affords(self, work: str, data: Interactions, seconds: float | None) -> bool:
        fixed, each = LEAST_SECONDS[work]
        return seconds is None or fixed + each * len(data) / 1e6 <= seconds

    def choose(self, data: Interactions, validation: Validation, run: Run) -> tuple[Self, Values]:
        from fuserec.models.choosing import Search

        settings, summary = Search(self, data, validation, run).best()
        return self.with_settings(**settings), summary

    def revised(self, previous: Recommender, new: Interactions, run: Run) -> Self:
        from fuserec.models.revising import revised

        return revised(self, previous, new, run)

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.blending.parts import Parts
        from fuserec.itemitem import pruned

        # Vectors first, so that a log too large for memory is refused before any long work.
        graph = self.hfgcl and self.hfgcl.learn(data, run, previous)
        sparse = {
            name: part.weights(data) for name, part in self.parts.items() if not isinstance(part, HFGCL)
        }
        scorer = Parts(data, graph.scorer.factors if graph else None, sparse).scorer(self.blend)
        if scorer.neighbours and self.ridge and len(data.items) > LARGE_CATALOGUE:
            scorer = replace(scorer, neighbours=pruned(scorer.neighbours, data.item_degrees, PRUNED))
        return Learned(scorer, graph.state if graph else {})

    def describe(self) -> list[str]:
        blend, lines = self.blend, []
        if graph := self.hfgcl:
            layers = f"layers {graph.first_layer} to {graph.layers}"
            lines.append(f"hfgcl       1.00  dim {graph.dim}, {layers}, temperature {graph.temperature:g}")
        if self.ridge:
            lines.append(f"ridge      {blend.ridge.weight:5.2f}  item-item, penalty {self.ridge.penalty:g}")
        if self.walk:
            lines.append(f"walk       {blend.walk.weight:5.2f}  item-item")
        lines.append(f"popularity {blend.popularity:5.2f}")
        lines += [f"trend      {blend.trend:5.2f}"] if blend.trend else []
        return ["Parts and their weights:", *(f"  {line}" for line in lines)]

    def _plan(self, data: Interactions, run: Run) -> tuple[Self, Values | None]:
        if rank_and_size()[1] > 1:
            raise FuserecError("auto runs in one process. For several, use --model hfgcl or lightgcn.")
        if not self.parts:
            raise FuserecError("auto needs at least one of its parts: walk, ridge or hfgcl.")
        if not self.affords("validation", data, self.time_budget):
            return self.unvalidated(data), None
        if self.time_budget:
            run = replace(run, deadline=min(run.deadline, time.monotonic() + self.time_budget))
        return super()._plan(data, run)
