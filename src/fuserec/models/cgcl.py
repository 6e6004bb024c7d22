"""CGCL: He et al., SIGIR 2023."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import Baseline
from fuserec.training.method import ContrastWeight, Epochs, Rivals, Temperature, TwoHops

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class CGCL(Baseline):
    """LightGCN, with three contrasts between layers 0, 1 and 2, each against all users or all items."""

    name = "cgcl"
    views = 4
    on_benchmarks = {"amazon-book": {"user_share": 0.6}, "gowalla": {"user_share": 0.4}}
    quick = {"rivals": "batch"}

    layers: TwoHops = 3
    epochs: Epochs = 50
    temperature: Temperature = 0.1
    contrast_weight: ContrastWeight = 1e-5
    candidate_weight: float = Field(1e-5, ge=0)
    """λ2, the weight of layer 1 against the partner's layer 0."""
    neighbour_weight: float = Field(1e-6, ge=0)
    """λ3, the weight of layer 2 against the partner's layer 1."""
    user_share: float = Field(0.5, ge=0, le=1)
    """The share of each term that is contrasted among users."""
    rivals: Rivals = "all"

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        layers = (1, 2) if self.rivals == "all" else (1, 2, 0)
        return net.propagate([self.mix, *map(self.layer, layers)], nodes)

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        (final, first, second, *own), pairs, tau = views, nodes[:2], self.temperature
        if self.rivals == "batch":
            keys = own[0][:2], first[:2]
        else:
            keys = net.table, net.propagate([self.layer(1)]).squeeze(0)
        nce = net.nce_batch if self.rivals == "batch" else net.nce_all
        users, items = (
            self.contrast_weight * nce(second[:2], pairs, keys[0], tau)
            + self.candidate_weight * nce(first[:2].flip(0), pairs, keys[0], tau)
            + self.neighbour_weight * nce(second[:2].flip(0), pairs, keys[1], tau)
        )
        contrasts: Tensor = items.lerp(users, self.user_share)
        return net.bpr(final) + nodes.shape[-1] * contrasts  # summed over a batch
