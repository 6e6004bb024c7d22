"""What a method's encoder and loss are written with. It names no device and no kernel."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fuserec.ops import Graph, Noise, Plain
from fuserec.ops.plain import Mix
from fuserec.training.distributed import ProcessGroup

DIRECTIONS = 4096  # of noise, drawn afresh for each pass; one for every node would cost more than the pass
ROWS_AT_ONCE = 1 << 16


class Network:
    """The trainable table, whose rows are the users and then the items, and operations on it.

    Args:
        ops: The operations of the device.
        graph: The training graph.
        dim: The length of each vector.
        group: The processes that train together.
    """

    def __init__(self, ops: Plain, graph: Graph, dim: int, group: ProcessGroup) -> None:
        self.ops = ops
        self.graph = graph
        self.dim = dim
        self.group = group
        self.device = ops.device
        self.generator = torch.Generator(self.device)
        self.columns = group.columns(dim)
        self.sides = slice(0, graph.users), slice(graph.users, graph.nodes)
        table = torch.empty(graph.nodes, dim // group.size, device=self.device, requires_grad=True)
        self.state = {"table": table}
        """Everything that is saved. Whatever requires a gradient is trained."""
        self.notes: dict[str, Any] = {}
        self.unit = ops.unit
        self.fuse = ops.fuse
        self.bpr = ops.bpr
        self.contrast = ops.contrast
        self.cat = torch.cat

    @property
    def table(self) -> Tensor:
        """The layer-0 vectors, or this process's columns of them."""
        return self.state["table"]

    def add(self, name: str, values: Tensor, trained: bool = True) -> None:
        """Keep further numbers as `state[name]`.

        Args:
            name: Their key in `state`.
            values: Their first values.
            trained: Whether the optimiser updates them.
        """
        self.state[name] = values.requires_grad_(trained)

    def fill_xavier(self, normal: bool = False) -> None:
        """Xavier's start, for the users' table and the items' table separately.

        Args:
            normal: Draw from a normal distribution, and not a uniform one.
        """
        self.fill([(2 / (side.stop - side.start + self.dim)) ** 0.5 for side in self.sides], normal)

    @torch.no_grad()
    def fill(self, deviations: Sequence[float], normal: bool = False) -> None:
        """Random users and items, the same however many processes share the columns.

        Args:
            deviations: The standard deviation for the users, and that for the items.
            normal: Draw from a normal distribution, and not a uniform one.
        """
        for side, deviation in zip(self.sides, deviations, strict=True):
            for rows in self.table[side].split(ROWS_AT_ONCE):
                shape = len(rows), self.dim
                draws = self.normal(*shape) if normal else (self.uniform(*shape) - 0.5) * 12**0.5
                rows.copy_(draws[:, self.columns] * deviation)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal numbers, from the run's seed.

        Args:
            shape: That of the result.
        """
        return torch.randn(shape, generator=self.generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        """Uniform numbers from 0 to 1, from the run's seed.

        Args:
            shape: That of the result.
        """
        return torch.rand(shape, generator=self.generator, device=self.device)

    def subset(self, count: int, kept: int) -> Tensor:
        """A random mask.

        Args:
            count: Its length.
            kept: How many places are true.
        """
        return torch.randperm(count, generator=self.generator, device=self.device) < kept

    def propagate(
        self,
        mixes: Sequence[Mix],
        nodes: Tensor | None = None,
        graphs: Sequence[Graph] | None = None,
        noise: float = 0.0,
    ) -> Tensor:
        """Weighted sums of the table's layers, with shape (mixes, nodes, dim).

        Args:
            mixes: For each sum, a weight for each layer.
            nodes: By default, all.
            graphs: One for each hop. By default, the training graph.
            noise: After each hop, move every vector this far, in a random direction within its orthant.
        """
        if len(mixes[0]) == 1:
            mixes = [[*mix, 0.0] for mix in mixes]
        graphs = graphs or [self.graph] * (len(mixes[0]) - 1)
        moves = self.noise(noise, len(graphs)) if noise else None
        return self.ops.propagate(graphs, self.table, mixes, nodes, moves)

    def noise(self, length: float, hops: int) -> Noise:
        """Random moves for every node.

        Args:
            length: That of each move.
            hops: How many moves each node gets.
        """
        shape = hops, self.graph.nodes
        picks = torch.randint(DIRECTIONS, shape, generator=self.generator, device=self.device)
        return Noise(length * self.unit(self.uniform(DIRECTIONS, self.dim)), picks)

    def nce(
        self, anchors: Tensor, positives: Tensor, temperature: float, nodes: Tensor | None = None
    ) -> Tensor:
        """The mean InfoNCE loss on cosines, among each batch's positives. Shapes are (..., batch size, dim).

        Args:
            anchors: The vectors that look for their positives.
            positives: One for each anchor. The others of its batch are its negatives.
            temperature: τ.
            nodes: Whose vectors these are. If given, a node counts once in its batch.
        """
        size = anchors.shape[-2:]
        same = positives is anchors
        anchors = self.unit(anchors).reshape(-1, *size)
        positives = anchors if same else self.unit(positives).reshape(-1, *size)
        cosines = (anchors * positives).sum(-1)
        if nodes is None:
            return self.contrast(anchors, positives, cosines, temperature)
        weights = self.once_each(nodes).view(cosines.shape)
        groups = torch.zeros_like(weights, dtype=torch.int64), (weights > 0).long() - 1
        return self.contrast(anchors, positives, cosines, temperature, weights, groups)

    def nce_among(self, anchors: Tensor, targets: Tensor, candidates: Tensor, temperature: float) -> Tensor:
        """InfoNCE among the rows of one table.

        Args:
            anchors: Shape (..., dim).
            targets: Each anchor's own row of `candidates`.
            candidates: Shape (rows, dim).
            temperature: τ.
        """
        anchors = self.unit(anchors).flatten(0, -2)
        keys = self.unit(candidates)
        cosines = (anchors * keys.index_select(0, targets.flatten())).sum(-1)
        return self.contrast(anchors[None], keys[None], cosines[None], temperature)

    def nce_all(self, anchors: Tensor, pairs: Tensor, table: Tensor, temperature: float) -> Tensor:
        """Two losses: `anchors[0]` finds the pairs' users among all users, and `anchors[1]` their items.

        Args:
            anchors: Shape (2, ..., dim).
            pairs: The nodes of the users and of the items, with shape (2, ...).
            table: A vector for every node.
            temperature: τ.
        """
        tables = table.split([self.graph.users, self.graph.items])
        losses = [
            self.nce_among(queries, nodes - side.start, rows, temperature)
            for queries, nodes, side, rows in zip(anchors, pairs, self.sides, tables, strict=True)
        ]
        return torch.stack(losses)

    def nce_batch(self, anchors: Tensor, pairs: Tensor, own: Tensor, temperature: float) -> Tensor:
        """As `nce_all`, among only the users and the items of each batch.

        Args:
            anchors: Shape (2, ..., dim).
            pairs: The nodes of the users and of the items, with shape (2, ...).
            own: The vectors of those nodes.
            temperature: τ.
        """
        sides = zip(anchors, own, pairs, strict=True)
        return torch.stack([self.nce(queries, keys, temperature, nodes) for queries, keys, nodes in sides])

    def once_each(self, nodes: Tensor) -> Tensor:
        """Weights that average over batches, and within each over its distinct nodes. Repeats get 0.

        Args:
            nodes: Shape (..., batch size).
        """
        ordered, places = nodes.sort(stable=True)
        new = F.pad(ordered.diff() != 0, (1, 0), value=True).to(self.table.dtype)
        batches = new[..., 0].numel()
        weights = new / new.sum(-1, keepdim=True) / batches
        return torch.empty_like(new).scatter_(-1, places, weights)

    @torch.no_grad()
    def cluster(self, vectors: Tensor, count: int, rounds: int = 10) -> tuple[Tensor, Tensor]:
        """Euclidean k-means: the centroids, and each vector's cluster.

        Args:
            vectors: Shape (rows, dim).
            count: The number of clusters.
            rounds: The number of iterations.
        """
        centroids = vectors[self.subset(len(vectors), count)]
        for _ in range(rounds):
            offsets = centroids.square().sum(1) / -2
            nearest = torch.cat([offsets.addmm(rows, centroids.T).max(1)[1] for rows in vectors.split(4096)])
            centroids = centroids.scatter_reduce(
                0, nearest[:, None].expand_as(vectors), vectors, "mean", include_self=False
            )
        return centroids, nearest
