"""LightGCN: He et al., SIGIR 2020. With no layers it is BPR-MF: Rendle et al., UAI 2009."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.models.trained import Trained
from fuserec.training.method import Epochs, Layers

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class LightGCN(Trained):
    """The mean of all layers, trained by BPR alone."""

    name = "lightgcn"
    splits_columns = True
    on_benchmarks = {"amazon-book": {"batch_size": 8192}}

    epochs: Epochs = 700

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        return net.bpr(views.squeeze(0))


class MF(LightGCN):
    """Matrix factorisation, trained by BPR."""

    name = "mf"
    on_benchmarks = {}

    layers: Layers = 0
    epochs: Epochs = 100
