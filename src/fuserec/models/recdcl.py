"""RecDCL: Zhang et al., WWW 2024."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import Baseline
from fuserec.training.method import L2, ContrastWeight, Dim, Epochs, Layers

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class RecDCL(Baseline):
    """No negatives: a user's and an item's features are made to correlate, and each predicts the other."""

    name = "recdcl"
    on_benchmarks = {"yelp2018": {"uniformity_weight": 5.0, "contrast_weight": 1.0, "momentum": 0.1}}
    quick = {"dim": 64, "learning_rate": 0.01}

    dim: Dim = 2048
    layers: Layers = 2
    l2: L2 = 0.0
    epochs: Epochs = 50
    contrast_weight: ContrastWeight = 10.0
    redundancy_weight: float = Field(0.01, ge=0)
    """γ, the weight of correlations between different features."""
    uniformity_weight: float = Field(0.2, ge=0)
    """α, the weight of the uniformity term."""
    momentum: float = Field(0.3, ge=0, le=1)
    """m, the share of a target that is the node's vector when it was last seen."""

    def fill_randomly(self, net: Network) -> None:
        net.fill_xavier(normal=True)

    def prepare(self, net: Network) -> None:
        dim = self.dim
        super().prepare(net)
        net.add(
            "maps", (2 * net.uniform(4, dim, dim) - 1) / dim**0.5
        )  # the projector's three and the predictor
        net.add("gains", net.table.new_ones(2, dim))
        net.add("offsets", net.table.new_zeros(3, dim))
        net.add("last_seen", net.normal(net.graph.nodes, dim), trained=False)

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        vectors, nodes, (*projector, predictor) = views[0, :2], nodes[:2], net.state["maps"]
        features = net.unit(vectors)
        for layer, linear in enumerate(projector):
            features = _standardised(features @ linear)
            if layer < 2:
                features = (features * net.state["gains"][layer] + net.state["offsets"][layer]).relu()
        correlations = features[0].mT @ features[1] / nodes.shape[-1]
        same = correlations.diagonal(dim1=-2, dim2=-1)
        others = correlations.square().sum((-2, -1)) - same.square().sum(-1)
        redundancy = ((same - 1).square().sum(-1) + self.redundancy_weight * others).mean() / self.dim
        uniformity = (features.mT @ features + 1e-7).square().square().mean((-2, -1)).log().mean()

        targets = vectors.detach().lerp(net.state["last_seen"][nodes], self.momentum)
        net.state["last_seen"][nodes] = vectors.detach()
        predictions = vectors @ predictor + net.state["offsets"][2]
        bootstrap = -(net.unit(predictions) * net.unit(targets.flip(0))).sum(-1).mean()
        return redundancy + self.uniformity_weight * uniformity + self.contrast_weight * bootstrap


def _standardised(features: Tensor) -> Tensor:
    centred = features - features.mean(-2, True)
    return centred * (centred.square().mean(-2, True) + 1e-5).rsqrt()
