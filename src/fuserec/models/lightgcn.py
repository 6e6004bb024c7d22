"""LightGCN: He et al., SIGIR 2020. With no layers it is BPR-MF: Rendle et al., UAI 2009."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.models.trained import Trained
from fuserec.settings import Values
from fuserec.training.method import Epochs, Layers

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.data import Interactions
    from fuserec.training.network import Network


class LightGCN(Trained):
    """The mean of all layers, trained by BPR alone."""

    name = "lightgcn"
    splits_columns = True
    on_benchmarks = {"amazon-book": {"batch_size": 8192}}

    epochs: Epochs = 700

    def defaults_for(self, data: Interactions) -> Values:
        values = super().defaults_for(data)
        if self.preset or not self.layers:
            return values
        # At the paper's rate, accuracy dips for dozens of epochs, which validation takes for the end.
        return {**values, "learning_rate": min(5 * values["learning_rate"], 0.01)}

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        return net.bpr(views.squeeze(0))


class MF(LightGCN):
    """Matrix factorisation, trained by BPR."""

    name = "mf"
    on_benchmarks = {}

    layers: Layers = 0
    epochs: Epochs = 100
