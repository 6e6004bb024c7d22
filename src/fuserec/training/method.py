"""What the loop needs to know about a method: its schedule, its encoder and its loss."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from fuserec.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.training.network import Network

MOST_BATCHES = 1 << 20
# A method that changes a default keeps the limits by using the same type.
Dim = Annotated[int, Field(ge=1, le=8192, description="The length of each vector.")]
Layers = Annotated[int, Field(ge=0, le=16, description="L, the number of hops over the graph.")]
Hops = Annotated[int, Field(ge=1, le=16, description="L, the number of hops over the graph.")]
TwoHops = Annotated[int, Field(ge=2, le=16, description="L, the number of hops over the graph.")]
L2 = Annotated[float, Field(ge=0, description="The weight of the penalty on the batch's layer-0 vectors.")]
Epochs = Annotated[
    float, Field(gt=0, le=100_000, description="Passes over the pairs. With no preset, the most to try.")
]
Temperature = Annotated[float, Field(ge=0.001, description="τ, the temperature of the contrastive loss.")]
Rivals = Annotated[
    Literal["all", "batch"],
    Field(description="Whom a node is contrasted with: all users or all items, or only those of its batch."),
]
ContrastWeight = Annotated[float, Field(ge=0, description="λ, the weight of the contrastive loss.")]


class Method(Settings):
    splits_columns: ClassVar[bool] = False
    """Whether several processes may each own some columns: true if the loss reads nothing but `views`."""
    views: ClassVar[int] = 1
    """How many views `encode` gives, for the estimate of memory."""
    start_deviation: ClassVar[float] = 0.1
    """The standard deviation of the table after a spectral start."""

    dim: Dim = 64
    layers: Layers = 3
    l2: L2 = 1e-4
    epochs: Epochs = 20
    learning_rate: float = Field(1e-3, gt=0)
    """Adam's step size."""
    batch_size: int = Field(2048, ge=2, le=1 << 20)
    """The pairs of a batch, which are one another's negatives in a contrastive loss."""
    batches_per_step: int = Field(1, ge=1, le=MOST_BATCHES)
    """Batches that share one pass over the graph and one update."""
    beta1: float = Field(0.9, ge=0, lt=1)
    """Adam's memory for the gradient."""
    beta2: float = Field(0.999, ge=0, lt=1)
    """Adam's memory for the squared gradient."""
    cooldown: float = Field(0.0, ge=0, le=1)
    """The last share of the epochs, over which the learning rate falls to zero."""
    stop_at: float = Field(1.0, gt=0, le=1)
    """Stop after this share of the epochs. With no preset, validation chooses it."""
    spectral_rounds: int = Field(0, ge=0, le=1000)
    """Start from vectors smoothed over the graph this many times, and not from random ones."""

    @property
    def mix(self) -> list[float]:
        """Each layer's weight in the final vectors."""
        return self.mean_of(0, self.layers)

    def mean_of(self, first: int, last: int) -> list[float]:
        """The mix that averages some layers.

        Args:
            first: The lowest of them, where the table is layer 0.
            last: The highest, which is included.
        """
        return [(first <= layer <= last) / (last - first + 1) for layer in range(self.layers + 1)]

    def layer(self, number: int) -> list[float]:
        """The mix of one layer alone.

        Args:
            number: Its hops from the table.
        """
        return self.mean_of(number, number)

    def prepare(self, net: Network) -> None:
        """Give `net.table` its first values, and add any further parameters.

        Args:
            net: The parameters, and the operations on them.
        """
        from fuserec.training.start import spectral

        if self.spectral_rounds:
            spectral(net, self.start_deviation, self.spectral_rounds)
        else:
            self.fill_randomly(net)

    def fill_randomly(self, net: Network) -> None:
        """The start that `prepare` gives `net.table` with no spectral rounds.

        Args:
            net: The parameters, and the operations on them.
        """
        net.fill_xavier()

    def begin_epoch(self, net: Network, epoch: int) -> None:
        """Put into `net.notes` whatever stays fixed for an epoch.

        Args:
            net: The parameters, and the operations on them.
            epoch: Counted from 0.
        """

    def encode(self, net: Network, nodes: Tensor) -> Tensor:
        """The views of the step's nodes, with shape (views, nodes, dim).

        Args:
            net: The parameters, and the operations on them.
            nodes: All the nodes of the step, flat and with repeats.
        """
        return net.propagate([self.mix], nodes)

    @abstractmethod
    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        """The mean loss of some batches, less the `l2` penalty, which the update applies.

        Args:
            net: The parameters, and the operations to write the loss with.
            nodes: Shape (3, batches, batch size): users, their items, and items that they lack.
            views: What `encode` gave for those nodes, with shape (views, 3, batches, batch size, dim).
        """
