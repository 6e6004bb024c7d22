"""SimGCL: Yu et al., SIGIR 2022. XSimGCL: Yu et al., TKDE 2023."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from fuserec.models.adapting import Contrastive
from fuserec.training.method import ContrastWeight, Epochs, Hops, Temperature

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


NoiseLength = Annotated[float, Field(ge=0, description="ε, the length of the noise added after each hop.")]


class SimGCL(Contrastive):
    """Agreement between two noisy passes over the graph."""

    name = "simgcl"
    views = 3
    on_benchmarks = {"amazon-book": {"contrast_weight": 2.0}, "douban-book": {"contrast_weight": 0.2}}

    layers: Hops = 3
    epochs: Epochs = 15
    temperature: Temperature = 0.2
    contrast_weight: ContrastWeight = 0.5
    noise: NoiseLength = 0.1

    @property
    def mix(self) -> list[float]:
        return self.mean_of(1, self.layers)

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        clean = net.propagate([self.mix], nodes)
        noisy = [net.propagate([self.mix], nodes, noise=self.noise).detach() for _ in range(2)]
        # Noise has no gradient, so one backward pass serves all three views.
        return clean + (net.cat([clean.detach(), *noisy]) - clean.detach())

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        vectors = views.unbind()
        agreement = net.nce(vectors[-2][:2], vectors[-1][:2], self.temperature, nodes[:2])
        return net.bpr(vectors[0]) + 2 * self.contrast_weight * agreement  # users plus items


class XSimGCL(SimGCL):
    """One noisy pass, whose final vectors agree with one of its own layers."""

    name = "xsimgcl"
    views = 2
    on_benchmarks = {
        name: {"temperature": 0.2} for name in ("amazon-book", "tmall", "gowalla", "douban-book")
    }

    temperature: Temperature = 0.15
    contrast_weight: ContrastWeight = 0.2
    noise: NoiseLength = 0.2
    contrast_layer: int = Field(1, ge=1)
    """l*, the layer that the final vectors are contrasted with."""

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.contrast_layer > self.layers:
            raise ValueError(f"contrast_layer ({self.contrast_layer}) cannot be above layers ({self.layers})")
        return self

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        return net.propagate([self.mix, self.layer(self.contrast_layer)], nodes, noise=self.noise)
