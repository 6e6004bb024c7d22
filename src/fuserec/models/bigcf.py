"""BIGCF: Zhang, Sang and Zhang, SIGIR 2024, in its version for full ranking."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fuserec.models.adapting import Contrastive
from fuserec.training.method import ContrastWeight, Epochs, Hops, Temperature

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network


class BIGCF(Contrastive):
    """Each vector is blurred along a mixture of learned intents, and both are spread by contrast."""

    name = "bigcf"

    layers: Hops = 3
    epochs: Epochs = 23
    temperature: Temperature = 0.2
    contrast_weight: ContrastWeight = 0.8
    intents: int = Field(128, ge=1, le=8192)
    """K, the number of intents, for users and for items alike."""

    @property
    def mix(self) -> list[float]:
        return [0.0] + [1.0] * self.layers

    def prepare(self, net: Network) -> None:
        super().prepare(net)
        bound = (6 / (self.dim + self.intents)) ** 0.5
        net.add("intents", (2 * net.uniform(2, self.dim, self.intents) - 1) * bound)

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        means, (by_users, by_items), tau = views.squeeze(0), net.state["intents"], self.temperature
        intents = net.cat([by_users[None], by_items[None], by_items[None]])
        leanings = ((means.flatten(1, 2) @ intents).softmax(-1) @ intents.mT).view_as(means)
        triples = means + leanings * net.normal(*means.shape)
        spread = net.cat([triples[:2], leanings[:2]])
        contrast = net.nce(triples[0], triples[1], tau) + 4 * net.nce(spread, spread, tau)
        size = net.state["intents"].square().sum() / (2 * self.dim)
        return net.bpr(triples) + self.contrast_weight * contrast + self.l2 * size
