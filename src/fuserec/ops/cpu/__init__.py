"""The operations as Numba kernels, on as many threads as PyTorch uses."""

import weakref
from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fuserec.kernels.simd import aligned
from fuserec.kernels.threads import thread_count
from fuserec.ops.cpu import contrast, propagate, rows, tiles
from fuserec.ops.graph import Graph
from fuserec.ops.plain import Moments
from fuserec.ops.tuned import Hop, Links, Tuned

_LINKED = {None: propagate.ALL, "targets": propagate.TARGETS, "sources": propagate.SOURCES}
_NO_VECTORS, _NO_PICKS = np.empty((0, 0), np.float32), np.empty(0, np.int64)


class Cpu(Tuned):
    """Hands tensors to the kernels as NumPy arrays, with no copy."""

    def __init__(self, device: torch.device, half: bool = True) -> None:
        super().__init__(device, half)
        self._spare: dict[tuple[int, int, bool], list[Any]] = {}
        torch_threads = torch.get_num_threads()
        self.threads = min(torch_threads, thread_count(), numba.config.NUMBA_NUM_THREADS)
        numba.set_num_threads(self.threads)
        torch.set_num_threads(torch_threads)  # starting Numba's pool resets the OpenMP count that both share

    def empty(self, rows: int, dim: int, half: bool = False) -> Tensor:
        """A step's large tensors take the last step's memory, since fresh pages cost as much as a hop."""
        spare = self._spare.setdefault((rows, dim, half), [])
        if spare:
            memory = spare.pop()
        elif half:
            memory = aligned((rows, dim // 2), np.uint32)
        else:
            memory = aligned((rows, dim), np.float32)
        lent = memory.view()
        give_back = weakref.finalize(lent, spare.append, memory)
        give_back.atexit = False
        return torch.from_numpy(lent)

    def release(self) -> None:
        self._spare.clear()

    def link(self, rows: Tensor, nodes: int) -> Links:
        links = Links(torch.empty(nodes, dtype=torch.int32), torch.empty(len(rows), dtype=torch.int32))
        propagate.link(*_arrays(rows, *links))
        return links

    def hop(self, hop: Hop) -> None:
        graph = hop.graph
        target = hop.target.numpy()
        dim = target.shape[1] * (2 if target.dtype == np.uint32 else 1)
        propagate.hop(dim)(
            graph.derived(_runs, self.threads),
            *_arrays(graph.indptr, graph.indices, graph.scale),
            target[:0] if hop.source is None else hop.source.numpy(),
            target,
            *_arrays(hop.post, *hop.links),
            _NO_VECTORS if hop.seeds is None else hop.seeds.detach().numpy(),
            float(hop.weight),
            *((_NO_VECTORS, _NO_PICKS) if hop.noise is None else _arrays(*hop.noise)),
            _LINKED[hop.linked],
        )

    def gather(
        self, layer: Tensor, post: Tensor, rows: Tensor, weight: float, out: Tensor, add: bool
    ) -> None:
        propagate.gather(out.shape[1])(*_arrays(layer, post, rows), float(weight), out.numpy(), add)

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        scale: float,
        weights: Tensor,
        cutoffs: Tensor,
        groups: tuple[Tensor, Tensor] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        blocks, height, _ = queries.shape
        count = keys.shape[1]
        if groups is None:  # padded keys still have to be told from real ones
            groups = torch.zeros(blocks, height), torch.zeros(blocks, count if count % tiles.ROWS else 0)
        queries = _pad_rows(queries, contrast.QUERIES)
        weights = _pad_rows(weights, contrast.QUERIES)
        cutoffs = _pad_rows(cutoffs, contrast.QUERIES)
        query_groups = _pad_rows(groups[0].float(), contrast.QUERIES)
        keys = _pad_rows(keys, tiles.ROWS)
        key_groups = _pad_rows(groups[1].float(), tiles.ROWS, -1)
        # Where whole blocks would leave threads idle, each block is shared among them.
        parts = 1 if blocks % self.threads == 0 or blocks > 4 * self.threads else self.threads
        sums, by_queries = torch.empty_like(weights), torch.empty_like(queries)
        by_keys = torch.empty(parts, *keys.shape)
        longest = float(queries.norm(dim=-1).max() * keys.norm(dim=-1).max())
        contrast.attend(
            parts,
            blocks,
            self.half and tiles.MULTIPLIES_BFLOAT16,
            scale * longest < contrast.SAFE_LOGIT,
            scale,
            *_arrays(queries, keys, weights, cutoffs, query_groups, key_groups, sums, by_queries, by_keys),
        )
        by_keys = by_keys.sum(0) if parts > 1 else by_keys[0]
        return sums[:, :height], by_queries[:, :height], by_keys[:, :count]

    def unit(self, vectors: Tensor) -> Tensor:
        units: Tensor = _Unit.apply(vectors.reshape(-1, vectors.shape[-1]).contiguous())
        return units.view(vectors.shape)

    def fuse(self, triples: Tensor, user_weight: float, item_weight: float) -> tuple[Tensor, Tensor, Tensor]:
        fused, units, cosines = _Fuse.apply(triples.contiguous(), np.array([user_weight, item_weight], "f"))
        return fused, units, cosines

    def bpr(self, triples: Tensor) -> Tensor:
        flat = triples.reshape(3, -1, triples.shape[-1]).contiguous()
        return F.softplus(_Margins.apply(flat)).mean()

    def sample(self, graph: Graph, picks: Tensor, draws: Tensor) -> Tensor:
        out = torch.empty(3, len(picks), dtype=torch.int64)
        owners = graph.derived(_owners)
        rows.sample(graph.users, *_arrays(graph.indptr, graph.indices, owners, picks, draws, out))
        return out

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
        rows.update(betas, *_arrays(values, gradient.contiguous(), *moments, rates, penalties))


class _Unit(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        units, inverses = torch.empty_like(vectors), torch.empty(len(vectors))
        rows.unit(*_arrays(vectors, units, inverses))
        ctx.save_for_backward(units, inverses)
        return units

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        out = torch.empty(gradient.shape)
        rows.unit_gradient(*_arrays(*ctx.saved_tensors, gradient.contiguous(), out))
        return out


class _Fuse(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, triples: Tensor, weights: Any) -> tuple[Tensor, Tensor, Tensor]:
        _, blocks, size, dim = triples.shape
        fused = torch.empty(blocks, size, dim)
        units = torch.empty(blocks, 2 * size, dim)
        cosines = torch.empty(blocks, size)
        inverses = torch.empty(blocks, 2 * size)
        rows.fuse(weights, *_arrays(triples, units, inverses, cosines, fused))
        ctx.weights = weights
        ctx.save_for_backward(units, inverses)
        return fused, units, cosines

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        out = torch.empty(3, *gradients[0].shape)
        given = [gradient.contiguous() for gradient in gradients]
        rows.fuse_gradient(ctx.weights, *_arrays(*ctx.saved_tensors, *given, out))
        return out, None


class _Margins(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, triples: Tensor) -> Tensor:
        out = torch.empty(triples.shape[1])
        rows.margins(*_arrays(triples, out))
        ctx.save_for_backward(triples)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        out = torch.empty_like(ctx.saved_tensors[0])
        rows.margins_gradient(*_arrays(*ctx.saved_tensors, gradient.contiguous(), out))
        return out


def _arrays(*tensors: Tensor) -> list[Any]:
    return [tensor.detach().numpy() for tensor in tensors]


def _pad_rows(tensor: Tensor, multiple: int, value: float = 0) -> Tensor:
    """Pad the second axis to a whole number of tiles."""
    spare = -tensor.shape[1] % multiple
    if not spare:
        return tensor.contiguous()
    later_axes = (0, 0) * (tensor.ndim - 2)
    return F.pad(tensor, (*later_axes, 0, spare), value=value)


def _runs(graph: Graph, threads: int) -> Any:
    """The first and last node of runs of equal work, each small enough to repack in cache."""
    work = graph.indptr.numpy() + 8 * np.arange(graph.nodes + 1)
    count = threads * (1 + int(work[-1]) // (threads << 15))
    bounds = np.searchsorted(work, np.linspace(0, work[-1], count + 1))
    # Each thread takes one block of these. Dealt out in turn, none gets only the side that misses the cache.
    dealt = np.arange(count).reshape(-1, threads).T.ravel()
    return np.stack([bounds[dealt], bounds[dealt + 1]], 1)


def _owners(graph: Graph) -> Tensor:
    """The user of each pair."""
    return torch.from_numpy(np.repeat(np.arange(graph.users, dtype=np.int32), graph.degrees[: graph.users]))
