"""LightCCF: Zhang et al., SIGIR 2025, as its code computes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.models.adapting import Contrastive
from fuserec.training.method import ContrastWeight, Epochs, Temperature

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class LightCCF(Contrastive):
    """A user is drawn to their item, and pushed from the batch's other pairs."""

    name = "lightccf"
    splits_columns = True
    on_benchmarks = {
        "amazon-book": {"batch_size": 4096, "temperature": 0.22, "contrast_weight": 5.0},
        "tmall": {"layers": 0, "batch_size": 4096, "temperature": 0.24, "contrast_weight": 5.0},
        "douban-book": {"layers": 0},
    }

    epochs: Epochs = 20
    temperature: Temperature = 0.28
    contrast_weight: ContrastWeight = 1.0

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        triples = views.squeeze(0)
        pairs, units, cosines = net.fuse(triples, 1, 1)
        users = units[:, : nodes.shape[-1]]
        aggregation = net.contrast(users, pairs, cosines, self.temperature, floor=1e-5)
        return net.bpr(triples) + self.contrast_weight * aggregation
