"""The operations as Triton kernels."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor
from triton import cdiv, next_power_of_2

from fuserec.ops.gpu import contrast, propagate, update
from fuserec.ops.gpu.replay import Replay
from fuserec.ops.graph import Graph
from fuserec.ops.plain import EPSILON, Moments, Plain
from fuserec.ops.tuned import Hop, Links, Tuned, lanes_for

WIDEST = 256  # a tile of wider vectors does not fit in shared memory


class Gpu(Tuned):
    """Launches the kernels, and records a whole step as one CUDA graph."""

    def empty(self, rows: int, dim: int, half: bool = False) -> Tensor:
        return torch.empty(rows, dim, dtype=torch.bfloat16 if half else torch.float32, device=self.device)

    def link(self, rows: Tensor, nodes: int) -> Links:
        head = torch.full((nodes,), -1, dtype=torch.int32, device=self.device)
        links = Links(head, head.new_empty(len(rows)))
        propagate.link[(cdiv(len(rows), 128),)](rows, *links, len(rows), 128)
        return links

    def hop(self, hop: Hop) -> None:
        graph = hop.graph
        dim = hop.target.shape[1]
        width = lanes_for(dim)
        ending = hop.target, hop.post, *hop.links, hop.seeds, float(hop.weight)
        if hop.source is None:
            propagate.seed[cdiv(graph.nodes, propagate.EDGES.value), dim // width](
                *ending, graph.nodes, dim, width
            )
            return
        bounds, hubs, starts = graph.derived(_segments)
        partials = self.empty(len(hubs) + 1, dim)
        edges = graph.indptr, graph.indices
        shape = dim, width, hop.linked or ""
        if len(hubs):
            propagate.sum_segments[len(hubs), dim // width](
                *edges, hubs, starts, hop.source, partials, hop.links.head, *shape, num_warps=1
            )
        noise = hop.noise or (None, None)
        propagate.hop[graph.nodes, dim // width](
            *edges, graph.scale, bounds, partials, hop.source, *ending, *noise, *shape, num_warps=1
        )

    def gather(
        self, layer: Tensor, post: Tensor, rows: Tensor, weight: float, out: Tensor, add: bool
    ) -> None:
        count, dim = out.shape
        grid = cdiv(count, propagate.EDGES.value), dim // lanes_for(dim)
        propagate.gather[grid](layer, post, rows, float(weight), out, count, dim, lanes_for(dim), add)

    def contrast(self, queries: Tensor, *arguments: object, **options: object) -> Tensor:
        kind = Plain if queries.shape[-1] > WIDEST else Tuned
        return kind.contrast(self, queries, *arguments, **options)  # type: ignore[arg-type]

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        scale: float,
        weights: Tensor,
        cutoffs: Tensor,
        groups: tuple[Tensor, Tensor] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        blocks, height, dim = queries.shape
        count = keys.shape[1]
        sums, pulls = torch.empty_like(weights), torch.empty_like(weights)
        by_queries, by_keys = torch.empty_like(queries), torch.empty_like(keys)
        if self.half:
            queries, keys = queries.bfloat16(), keys.bfloat16()
        numbers = [group.contiguous() for group in groups] if groups else (None, None)
        own, other = (64, 128) if self.half and dim <= 64 else (32, 32)
        shape = height, count, dim, next_power_of_2(dim), own, other
        contrast.attend_queries[cdiv(height, own), blocks](
            queries, keys, scale, weights, cutoffs, *numbers, sums, pulls, by_queries, *shape, num_stages=2
        )
        contrast.attend_keys[cdiv(count, own), blocks](
            queries, keys, scale, *numbers, sums, pulls, by_keys, *shape, num_stages=2
        )
        return sums, by_queries, by_keys

    def update(
        self,
        values: Tensor,
        gradient: Tensor,
        moments: Moments,
        rates: Tensor,
        betas: tuple[float, float],
        penalties: Tensor | None = None,
    ) -> None:
        if penalties is None:
            return super().update(values, gradient, moments, rates, betas)
        takes = 1 - betas[0], 1 - betas[1]
        count = values.numel()
        update.update[(cdiv(count, 1024),)](
            values,
            gradient.contiguous(),
            *moments,
            rates,
            *takes,
            penalties,
            EPSILON,
            count,
            values.shape[1],
            1024,
        )

    @property
    def records_steps(self) -> bool:
        return True

    def repeatable(self, step: Callable[..., Tensor], generator: torch.Generator) -> Callable[..., Tensor]:
        return Replay(step, generator)


def _segments(graph: Graph) -> tuple[Tensor, Tensor, Tensor]:
    """Each node's range of segments, and each segment's node and first edge. Only hubs have any."""
    size = propagate.SEGMENT.value
    counts = torch.where(graph.degrees > size, (graph.degrees + size - 1) // size, 0)
    bounds = F.pad(counts.cumsum(0), (1, 0))
    hubs = torch.repeat_interleave(counts)
    nth_of_hub = torch.arange(len(hubs), device=hubs.device) - bounds[hubs]
    return bounds, hubs, graph.indptr[hubs] + nth_of_hub * size
