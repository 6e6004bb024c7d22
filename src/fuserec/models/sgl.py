"""SGL: Wu et al., SIGIR 2021."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fuserec.models.adapting import Contrastive
from fuserec.training.method import ContrastWeight, Epochs, Rivals, Temperature

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.ops import Graph
    from fuserec.training.network import Network


class SGL(Contrastive):
    """LightGCN, and agreement between two corrupted copies of the graph."""

    name = "sgl"
    views = 3
    on_benchmarks = {"amazon-book": {"contrast_weight": 0.5}}
    quick = {"rivals": "batch"}

    epochs: Epochs = 18
    temperature: Temperature = 0.2
    contrast_weight: ContrastWeight = 0.1
    augmentation: Literal["ed", "nd", "rw"] = "ed"
    """Drop edges (ed), nodes (nd), or other edges at each hop (rw)."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """ρ, the share that is dropped."""
    rivals: Rivals = "all"

    def begin_epoch(self, net: Network, epoch: int) -> None:
        hops = max(self.layers, 1)
        drawn = hops if self.augmentation == "rw" else 1
        net.notes["graphs"] = [[self._corrupt(net) for _ in range(drawn)] * (hops // drawn) for _ in range(2)]

    def _corrupt(self, net: Network) -> Graph:
        graph, share = net.graph, 1 - self.dropout
        if self.augmentation != "nd":
            return graph.subgraph(net.subset(graph.pairs, int(share * graph.pairs)))
        users, items = (net.subset(count, round(share * count)) for count in (graph.users, graph.items))
        by_user = users.repeat_interleave(graph.degrees[: graph.users])
        return graph.subgraph(by_user & items[graph.indices[: graph.pairs] - graph.users])

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        copies = net.notes["graphs"][: 1 if self.rivals == "all" else 2]
        return net.cat([net.propagate([self.mix], nodes, graphs) for graphs in (None, *copies)])

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        clean, first, *second = views
        if self.rivals == "batch":
            agreement = net.nce_batch(first[:2], nodes[:2], second[0][:2], self.temperature)
        else:
            everyone = net.propagate([self.mix], graphs=net.notes["graphs"][1]).squeeze(0)
            agreement = net.nce_all(first[:2], nodes[:2], everyone, self.temperature)
        return net.bpr(clean) + self.contrast_weight * agreement.sum()
