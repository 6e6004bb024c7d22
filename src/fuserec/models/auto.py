"""The default model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.blending.blend import Blend, Term
from fuserec.models.base import Learned, Model
from fuserec.models.hfgcl import HFGCL
from fuserec.models.sparse import Ridge, Walk
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender


class Auto(Model):
    """HFGCL, popularity and sparse item-item weights, blended."""

    name = "auto"
    presets = ()

    graph: HFGCL | None = HFGCL(preset="fast")
    ridge: Ridge | None = Ridge()
    walk: Walk | None = Walk()
    blend: Blend = Blend(ridge=Term(weight=0.5, target_power=-0.1), walk=Term(weight=0.3))

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.blending.parts import Parts

        sparse = {"walk": self.walk, "ridge": self.ridge}
        neighbours = {name: part.weights(data) for name, part in sparse.items() if part}
        graph = self.graph and self.graph.settled(data).learn(data, run, previous)
        parts = Parts(data, graph and graph.scorer.factors, neighbours)
        return Learned(parts.scorer(self.blend), graph.state if graph else {})
