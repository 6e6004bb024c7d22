"""VGCL: Yang et al., SIGIR 2023, as the authors' TensorFlow code computes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import Contrastive
from fuserec.training.method import ContrastWeight, Epochs, Hops, Temperature

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class VGCL(Contrastive):
    """Two samples around each node's vector, which agree with each other and with their cluster."""

    name = "vgcl"
    on_benchmarks = {"douban-book": {"layers": 2}}

    layers: Hops = 3
    epochs: Epochs = 30
    temperature: Temperature = 0.2
    contrast_weight: ContrastWeight = 0.2
    cluster_weight: float = Field(0.4, ge=0)
    """γ, the cluster term's weight beside the node term's."""
    cluster_temperature: float = Field(0.13, ge=0.001)
    """τ2, the cluster term's temperature."""
    user_clusters: int = Field(900, ge=1)
    """The number of clusters of users."""
    item_clusters: int = Field(300, ge=1)
    """The number of clusters of items."""

    @property
    def mix(self) -> list[float]:
        return self.mean_of(1, self.layers)

    def fill_randomly(self, net: Network) -> None:
        net.fill([0.01, 0.01], normal=True)

    def prepare(self, net: Network) -> None:
        super().prepare(net)
        net.add("weights", 0.01 * net.normal(self.dim, self.dim))
        net.add("offsets", net.table.new_zeros(self.dim))

    def begin_epoch(self, net: Network, epoch: int) -> None:
        means = net.propagate([self.mix])[0]
        vectors = means + 0.01 * self._spread(net, means) * net.normal(*means.shape)
        counts = zip(net.sides, (self.user_clusters, self.item_clusters), strict=True)
        net.notes["cluster"] = net.cat([net.cluster(vectors[side], count)[1] for side, count in counts])

    def _spread(self, net: Network, means: Tensor) -> Tensor:
        return (means @ net.state["weights"] + net.state["offsets"]).exp()

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        means, pairs = views.squeeze(0), nodes[:2]
        spread = self._spread(net, means)
        first = means + 0.01 * spread * net.normal(*means.shape)
        second = means[:2] + 0.01 * spread[:2] * net.normal(*pairs.shape, self.dim)
        agreement = net.nce(first[:2], second, self.temperature, pairs)
        agreement = agreement + self.cluster_weight * self._cluster_term(net, pairs, first[:2], second)
        divergence = (means.square() + (2 * spread).exp() - 2 * spread - 1).sum(-1).mean() / 2
        size = net.state["weights"].square().sum() + net.state["offsets"].square().sum()
        rest = divergence / nodes.shape[-1] + 0.005 * self.l2 * size
        return net.bpr(first) + 2 * self.contrast_weight * agreement + rest

    def _cluster_term(self, net: Network, nodes: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """-log of the mean, over a node's cluster within the batch, of its softmax over the batch."""
        nodes, first, second = (
            nodes.flatten(0, 1),
            net.unit(first).flatten(0, 1),
            net.unit(second).flatten(0, 1),
        )
        weights, cluster = net.once_each(nodes), net.notes["cluster"][nodes]
        counted = weights > 0
        everyone, own = (
            net.contrast(
                first, second, 0 * weights, self.cluster_temperature, weights, (of, of.where(counted, -1))
            )
            for of in (0 * cluster, cluster)
        )
        sizes = weights.new_zeros(len(nodes), max(self.user_clusters, self.item_clusters))
        sizes = sizes.scatter_add(1, cluster, counted.to(sizes)).gather(1, cluster)
        return everyone - own + (weights * sizes.log()).sum()
