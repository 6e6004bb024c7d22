"""LightGCN: He et al., SIGIR 2020. With no layers it is BPR-MF: Rendle et al., UAI 2009."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.models.adapting import Baseline
from fuserec.training.method import Epochs, Layers

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class LightGCN(Baseline):
    """The mean of all layers, trained by BPR alone."""

    name = "lightgcn"
    splits_columns = True
    on_benchmarks = {"amazon-book": {"batch_size": 8192}}
    passes = 28
    quick_rate = 0.02
    quick = {"l2": 3e-4}
    ladders = {"l2": [1e-5, 1e-4, 3e-4, 1e-3, 3e-3]}

    epochs: Epochs = 700

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        return net.bpr(views.squeeze(0))


class MF(LightGCN):
    """Matrix factorisation, trained by BPR."""

    name = "mf"
    on_benchmarks = {}
    passes = 40
    quick = {"l2": 0.01, "learning_rate": 0.01}  # with no graph to smooth it, MF needs a far larger penalty
    ladders = {"l2": [3e-4, 1e-3, 3e-3, 0.01, 0.02, 0.04]}

    layers: Layers = 0
    epochs: Epochs = 100
