"""Propagation and the contrastive loss in terms of a few kernels, which the CPU and the GPU each supply."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fuserec.ops.graph import Graph
from fuserec.ops.plain import Mix, Noise, Plain, floored

COLUMNS = 32  # kernels take whole cache lines of bfloat16; other widths are padded with zeros


class Links(NamedTuple):
    """Where each node occurs in a list of rows: first at `head[node]`, then at `next[that]`, until -1.

    Following them sums a node's repeats with no scatter, and so with no two threads writing one row.
    """

    head: Tensor
    next: Tensor


class Hop(NamedTuple):
    """target[n] = post[n] * (scale[n] * Σ source[neighbours of n] + noise + weight * Σ seeds[links of n])."""

    graph: Graph
    source: Tensor | None
    target: Tensor
    post: Tensor
    links: Links
    seeds: Tensor | None = None
    weight: float = 0.0
    noise: Noise | None = None
    linked: Literal["targets", "sources"] | None = None
    """Which side matters only at linked nodes, so that the rest may be skipped."""


class AllNodes(NamedTuple):
    """Every node as a list of rows, with its links and a scale of ones."""

    rows: Tensor
    links: Links
    ones: Tensor


class Tuned(Plain, ABC):
    """Layers live in two reused buffers, already multiplied by the next hop's scale.

    Args:
        device: Where the tensors are.
        half: Whether layers and products may be in bfloat16.
    """

    def __init__(self, device: torch.device, half: bool = True) -> None:
        super().__init__(device)
        self.half = half
        self._buffers: dict[tuple[int, int], list[Tensor]] = {}
        self._all_nodes: dict[int, AllNodes] = {}

    @abstractmethod
    def empty(self, rows: int, dim: int, half: bool = False) -> Tensor:
        """An empty table.

        Args:
            rows: Its height.
            dim: The length of a widened row.
            half: Whether it holds bfloat16.
        """

    @abstractmethod
    def link(self, rows: Tensor, nodes: int) -> Links:
        """Where each node occurs in a list of rows.

        Args:
            rows: Nodes, which may repeat.
            nodes: The number of nodes.
        """

    @abstractmethod
    def hop(self, hop: Hop) -> None:
        """Sum over the graph's edges once.

        Args:
            hop: What to read and where to write.
        """

    @abstractmethod
    def gather(
        self, layer: Tensor, post: Tensor, rows: Tensor, weight: float, out: Tensor, add: bool
    ) -> None:
        """Write, or add, `weight * layer[rows] / post[rows]` to `out`.

        Args:
            layer: A vector for each node.
            post: The scale that `layer` has been multiplied by.
            rows: The nodes to read.
            weight: The layer's weight in its mix.
            out: Shape (rows, dim).
            add: Whether to keep what `out` holds.
        """

    @abstractmethod
    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        scale: float,
        weights: Tensor,
        cutoffs: Tensor,
        groups: tuple[Tensor, Tensor] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each query's s = log Σ_k exp(scale * q·k), and the gradients of Σ g s by queries and by keys.

        g = weight * sigmoid(cutoff - s) counts as a constant.

        Args:
            queries: Shape (blocks, m, dim).
            keys: Shape (blocks, n, dim).
            scale: One over the temperature.
            weights: Shape (blocks, m).
            cutoffs: Shape (blocks, m).
            groups: As for `contrast`.
        """

    def exact(self) -> Plain:
        return type(self)(self.device, half=False)

    def propagate(
        self,
        graphs: Sequence[Graph],
        table: Tensor,
        mixes: Sequence[Mix],
        rows: Tensor | None = None,
        noise: Noise | None = None,
    ) -> Tensor:
        dim = table.shape[1]
        if noise is not None:
            noise = Noise(widen(noise.directions), noise.picks)
        out: Tensor = _Propagate.apply(widen(table), self, graphs, mixes, rows, noise)
        return out if dim == out.shape[-1] else out[..., :dim]

    def contrast(
        self,
        queries: Tensor,
        keys: Tensor,
        positives: Tensor,
        temperature: float,
        weights: Tensor | None = None,
        groups: tuple[Tensor, Tensor] | None = None,
        floor: float = 0.0,
    ) -> Tensor:
        if weights is None:
            weights = torch.full_like(positives, 1 / positives.numel())
        loss: Tensor = _Contrast.apply(
            widen(queries), widen(keys), positives, self, temperature, weights.contiguous(), groups, floor
        )
        return loss

    def buffers(self, nodes: int, dim: int) -> list[Tensor]:
        """The two layers that hops take turns to write.

        Args:
            nodes: The number of nodes.
            dim: The length of a widened row.
        """
        if (nodes, dim) not in self._buffers:
            self._buffers[nodes, dim] = [self.empty(nodes, dim, self.half) for _ in range(2)]
        return self._buffers[nodes, dim]

    def all_nodes(self, nodes: int) -> AllNodes:
        """What a pass over every node needs, made once.

        Args:
            nodes: The number of nodes.
        """
        if nodes not in self._all_nodes:
            rows = torch.arange(nodes, device=self.device)
            ones = torch.ones(nodes, device=self.device)
            self._all_nodes[nodes] = AllNodes(rows, self.link(rows, nodes), ones)
        return self._all_nodes[nodes]


def lanes_for(dim: int) -> int:
    """How many columns of a widened row a kernel takes at once.

    Args:
        dim: The length of a widened row.
    """
    return COLUMNS if dim % (2 * COLUMNS) else 2 * COLUMNS


def widen(vectors: Tensor) -> Tensor:
    """Pad with zeros to a multiple of COLUMNS.

    Args:
        vectors: Shape (..., dim).
    """
    spare = -vectors.shape[-1] % COLUMNS
    return F.pad(vectors, (0, spare)) if spare else vectors.contiguous()


class _Propagate(torch.autograd.Function):
    """The encoder is linear and symmetric, so backward is the same hops in reverse and saves no layer."""

    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        ops: Tuned,
        graphs: Sequence[Graph],
        mixes: Sequence[Mix],
        rows: Tensor | None,
        noise: Noise | None,
    ) -> Tensor:
        nodes, dim = table.shape
        all_rows, all_links, ones = ops.all_nodes(nodes)
        if rows is None:
            rows, links = all_rows, all_links
        else:
            links = ops.link(rows, nodes)
        depth = max(level for mix in mixes for level, weight in enumerate(mix) if weight)
        ctx.call = ops, graphs, depth, mixes, links
        out = ops.empty(len(mixes) * len(rows), dim).view(len(mixes), len(rows), dim)

        def collect(level: int, layer: Tensor, post: Tensor) -> None:
            for mix, total in zip(mixes, out, strict=True):
                if mix[level]:
                    ops.gather(layer, post, rows, mix[level], total, add=any(mix[:level]))

        collect(0, table, ones)
        source, target = ops.buffers(nodes, dim)
        if depth:
            ops.hop(Hop(graphs[0], None, source, graphs[0].scale, all_links, table, 1.0))
        for level, graph in enumerate(graphs[:depth], 1):
            last = level == depth
            post = ones if last else graphs[level].scale
            moves = None if noise is None else Noise(noise.directions, noise.picks[level - 1])
            ops.hop(Hop(graph, source, target, post, links, noise=moves, linked="targets" if last else None))
            collect(level, target, post)
            source, target = target, source
        return out

    @staticmethod
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor | None, ...]:
        ops, graphs, depth, mixes, links = ctx.call
        _, rows, dim = gradients.shape
        nodes = len(links.head)
        gradients = gradients.contiguous()
        source = None
        # Horner's rule: each level adds its share of the gradient to the hop from the level above.
        for level in range(depth, -1, -1):
            shares = [(g, mix[level]) for g, mix in zip(gradients, mixes, strict=True) if mix[level]]
            if len(shares) > 1:
                shares = [(sum(gradient * weight for gradient, weight in shares), 1.0)]
            seeds, weight = shares[0] if shares else (None, 0.0)
            target = ops.buffers(nodes, dim)[level % 2] if level else ops.empty(nodes, dim)
            post = graphs[level - 1].scale if level else ops.all_nodes(nodes).ones
            sparse = level == depth - 1 and rows < nodes // 4
            graph = graphs[min(level, len(graphs) - 1)]
            ops.hop(
                Hop(graph, source, target, post, links, seeds, weight, linked="sources" if sparse else None)
            )
            source = target
        return source, None, None, None, None, None


class _Contrast(torch.autograd.Function):
    """Takes the gradients while each tile of logits is at hand, so the logits are never stored."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        positives: Tensor,
        ops: Tuned,
        temperature: float,
        weights: Tensor,
        groups: tuple[Tensor, Tensor] | None,
        floor: float,
    ) -> Tensor:
        logits = (positives / temperature).contiguous()
        cutoffs = logits - (math.log(floor) if floor else -math.inf)
        sums, by_queries, by_keys = ops.attend(queries, keys, 1 / temperature, weights, cutoffs, groups)
        pull = weights * torch.sigmoid(cutoffs - sums) if floor else weights
        ctx.save_for_backward(by_queries, by_keys, pull / -temperature)
        return (floored(logits - sums, floor) * weights).sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_queries, by_keys, by_positives = (saved * gradient for saved in ctx.saved_tensors)
        return by_queries, by_keys, by_positives, None, None, None, None, None
