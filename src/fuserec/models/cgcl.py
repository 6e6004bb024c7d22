"""CGCL: He et al., SIGIR 2023."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import ScaledSteps
from fuserec.training.method import ContrastWeight, Epochs, Temperature, TwoHops

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class CGCL(ScaledSteps):
    """LightGCN, with three contrasts between layers 0, 1 and 2, each against all users or all items."""

    name = "cgcl"
    views = 3
    on_benchmarks = {"amazon-book": {"user_share": 0.6}, "gowalla": {"user_share": 0.4}}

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

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        return net.propagate([self.mix, self.layer(1), self.layer(2)], nodes)

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        (final, first, second), pairs, tau = views, nodes[:2], self.temperature
        all_first = net.propagate([self.layer(1)]).squeeze(0)
        users, items = (
            self.contrast_weight * net.nce_all(second[:2], pairs, net.table, tau)
            + self.candidate_weight * net.nce_all(first[:2].flip(0), pairs, net.table, tau)
            + self.neighbour_weight * net.nce_all(second[:2].flip(0), pairs, all_first, tau)
        )
        contrasts: Tensor = items.lerp(users, self.user_share)
        return net.bpr(final) + nodes.shape[-1] * contrasts  # summed over a batch
