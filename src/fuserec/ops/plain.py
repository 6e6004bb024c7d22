"""What each operation means, in plain PyTorch on any device."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fuserec.ops.graph import Graph

Mix = Sequence[float]
"""A weight for each layer, from layer 0 up."""


class Noise(NamedTuple):
    """After hop l, node n moves by `directions[picks[l, n]]`, each coordinate away from zero."""

    directions: Tensor
    picks: Tensor


class Moments(NamedTuple):
    """Adam's running means of a gradient and of its square."""

    first: Tensor
    second: Tensor


EPSILON = 1e-8  # Adam's
SHORTEST = 1e-12  # a shorter vector is scaled as if it had this length


class Plain:
    """The definitions, which tuned subclasses override.

    Args:
        device: Where the tensors are.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def release(self) -> None:
        """Give up any memory that is kept for the next step."""

    def propagate(
        self,
        graphs: Sequence[Graph],
        table: Tensor,
        mixes: Sequence[Mix],
        rows: Tensor | None = None,
        noise: Noise | None = None,
    ) -> Tensor:
        """Weighted sums of the layers E⁰ = table, Eˡ = Ã Eˡ⁻¹, with shape (mixes, rows, dim).

        Args:
            graphs: Hop l uses `graphs[l - 1]`.
            table: Shape (nodes, dim).
            mixes: For each sum, a weight for each layer.
            rows: The nodes to return. By default, all.
            noise: Added after each hop.
        """
        layers = [table]
        for hop, graph in enumerate(graphs):
            layer = _SymmetricProduct.apply(graph.derived(_normalised, table.dtype), layers[-1])
            if noise is not None:
                layer = layer + layer.sign() * noise.directions[noise.picks[hop]]
            layers.append(layer)
        if rows is not None:
            layers = [layer.index_select(0, rows) for layer in layers]
        return torch.einsum("ml,lnd->mnd", table.new_tensor(mixes), torch.stack(layers))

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
        """The mean over queries q of -log( exp(positive/τ) / Σ_k exp(q·k/τ) + floor ).

        Args:
            queries: Shape (blocks, m, dim).
            keys: Shape (blocks, n, dim). A query meets the keys of its own block.
            positives: Each query's similarity to its positive, with shape (blocks, m).
            temperature: τ.
            weights: Replace the mean by a sum with these weights.
            groups: A whole number for each query and each key. A query meets only keys with its own number,
                of which there must be at least one. No query's number may be negative.
            floor: Added to the ratio, which bounds each query's loss.
        """
        logits = queries @ keys.mT / temperature
        if groups is not None:
            logits = logits.masked_fill(groups[0][..., None] != groups[1][..., None, :], -math.inf)
        losses = floored(positives / temperature - logits.logsumexp(-1), floor)
        return losses.mean() if weights is None else (losses * weights).sum()

    def unit(self, vectors: Tensor) -> Tensor:
        """Each vector scaled to length 1.

        Args:
            vectors: Shape (..., dim).
        """
        return F.normalize(vectors, dim=-1, eps=SHORTEST)

    def fuse(self, triples: Tensor, user_weight: float, item_weight: float) -> tuple[Tensor, Tensor, Tensor]:
        """With û = u / |u|: the weighted sum of û and î; each block's û followed by its î; and û·î.

        Args:
            triples: The stacked vectors (u, i, j), with shape (3, blocks, size, dim).
            user_weight: That of û in the sum.
            item_weight: That of î.
        """
        units = self.unit(triples[:2].transpose(0, 1))
        user, item = units.unbind(1)
        fused = (user_weight * user).add(item, alpha=item_weight)
        cosines = (user * item).sum(-1)
        return fused, units.flatten(1, 2), cosines

    def bpr(self, triples: Tensor) -> Tensor:
        """The mean of softplus(u·j - u·i).

        Args:
            triples: The stacked vectors (u, i, j), with shape (3, ..., dim).
        """
        user, positive, negative = triples
        return F.softplus((user * (negative - positive)).sum(-1)).mean()

    def sample(self, graph: Graph, picks: Tensor, draws: Tensor) -> Tensor:
        """The nodes (u, i, j) of the picked pairs, with j uniform over the items that u lacks.

        A draw (any large whole number) names which missing item to take, so nothing is ever redrawn.
        A user who has every item gets j = i, on which BPR has no gradient.

        Args:
            graph: The training graph.
            picks: The numbers of the pairs.
            draws: One for each pick.
        """
        users = torch.searchsorted(graph.indptr, picks, right=True) - 1
        positives = graph.indices[picks].long()
        missing = graph.items - graph.degrees[users]
        nth = draws % missing.clamp(min=1)
        owned_below = torch.searchsorted(graph.derived(_gaps), users * (graph.items + 1) + nth, right=True)
        negatives = graph.users + nth + owned_below - graph.indptr[users]
        return torch.stack([users, positives, torch.where(missing > 0, negatives, positives)])

    def update(
        self,
        values: Tensor,
        gradient: Tensor,
        moments: Moments,
        rates: Tensor,
        betas: tuple[float, float],
        penalties: Tensor | None = None,
    ) -> None:
        """One Adam step in place, after adding `penalties[n] * values[n]` to the gradient of row n.

        Args:
            values: The parameters.
            gradient: That of the loss.
            moments: Adam's state, which is updated too.
            rates: The learning rate over 1 - β₁ᵗ, and 1 / (1 - β₂ᵗ).
            betas: β₁ and β₂.
            penalties: A number for each row.
        """
        if penalties is not None:
            gradient = gradient.addcmul(values, penalties[:, None])
        moments.first.lerp_(gradient, 1 - betas[0])
        moments.second.lerp_(gradient.square(), 1 - betas[1])
        deviation = (moments.second * rates[1]).sqrt_().add_(EPSILON)
        values.addcdiv_(moments.first * -rates[0], deviation)

    @property
    def records_steps(self) -> bool:
        """Whether `repeatable` records a step and replays it."""
        return False

    def repeatable(self, step: Callable[..., Tensor], generator: torch.Generator) -> Callable[..., Tensor]:
        """`step`, ready to be called many times with tensors of the same shapes.

        Args:
            step: A function of tensors.
            generator: The one that it draws from.
        """
        return step

    def exact(self) -> "Plain":
        """These operations with no rounding to 16 bits."""
        return self


def floored(log_ratios: Tensor, floor: float) -> Tensor:
    """-log(ratio + floor).

    Args:
        log_ratios: The logarithms of the ratios.
        floor: Zero or more.
    """
    if not floor:
        return -log_ratios
    return -log_ratios.logaddexp(torch.full_like(log_ratios, math.log(floor)))


class _SymmetricProduct(torch.autograd.Function):
    """Spares autograd from transposing a matrix that is its own transpose."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, matrix: Tensor, vectors: Tensor) -> Tensor:
        ctx.save_for_backward(matrix)
        return matrix @ vectors

    @staticmethod
    def backward(ctx: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.saved_tensors[0] @ gradient  # type: ignore[attr-defined]


def _normalised(graph: Graph, dtype: torch.dtype) -> Tensor:
    scale = graph.degrees.clamp(min=1).to(dtype).rsqrt()
    values = scale.repeat_interleave(graph.degrees) * scale[graph.indices]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
        return torch.sparse_csr_tensor(
            graph.indptr, graph.indices.long(), values, (graph.nodes, graph.nodes), check_invariants=False
        )


def _gaps(graph: Graph) -> Tensor:
    """For each pair, how many lower items its user lacks, offset by user so that the whole is sorted."""
    starts = graph.indptr[: graph.users]
    offsets = torch.arange(graph.users, device=starts.device) * (graph.items + 1) + starts - graph.users
    gaps = offsets.repeat_interleave(graph.degrees[: graph.users]).add_(graph.indices[: graph.pairs])
    return gaps.sub_(torch.arange(graph.pairs, device=starts.device))  # in place, to halve the peak memory
