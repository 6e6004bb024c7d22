"""NCL: Lin et al., WWW 2022."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import Baseline
from fuserec.training.method import ContrastWeight, Epochs, Rivals, Temperature, TwoHops

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class NCL(Baseline):
    """LightGCN, with each node drawn to its own second layer and to the centre of its cluster."""

    name = "ncl"
    views = 3
    on_benchmarks = {"amazon-book": {"item_weight": 0.8, "l2": 1e-6}}
    quick = {"rivals": "batch", "warmup": 1, "clusters": 250}

    layers: TwoHops = 3
    epochs: Epochs = 100
    temperature: Temperature = 0.05
    contrast_weight: ContrastWeight = 1e-6
    item_weight: float = Field(1.5, ge=0)
    """α, the items' weight beside the users' in the structure term."""
    prototype_weight: float = Field(1e-7, ge=0)
    """The weight of the prototype term."""
    clusters: int = Field(2000, ge=1)
    """k, for users and for items alike."""
    warmup: int = Field(20, ge=0)
    """The epochs before the prototype term joins."""
    rivals: Rivals = "all"

    def begin_epoch(self, net: Network, epoch: int) -> None:
        if epoch >= self.warmup:
            net.notes["clusters"] = [net.cluster(net.table[side], self.clusters) for side in net.sides]

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        return net.propagate([self.mix, self.layer(0), self.layer(2)], nodes)

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        (final, own, second), tau = views, self.temperature
        if self.rivals == "batch":
            users, items = net.nce_batch(second[:2], nodes[:2], own[:2], tau)
        else:
            users, items = net.nce_all(second[:2], nodes[:2], net.table, tau)
        loss: Tensor = self.contrast_weight * (users + self.item_weight * items)
        for side, (centroids, nearest) in enumerate(net.notes.get("clusters", ())):
            chosen = nearest[nodes[side] - net.sides[side].start]
            loss = loss + self.prototype_weight * net.nce_among(own[side], chosen, centroids, tau)
        return net.bpr(final) + nodes.shape[-1] * loss  # the paper sums these terms over a batch
