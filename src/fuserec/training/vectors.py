"""From a trained table to the vectors that rank, and ranking on the training device."""

import numpy as np
import torch
from torch import Tensor

from fuserec.arrays import Floats, Ints, Mask
from fuserec.ops.plain import Mix
from fuserec.ranking import Factors, Queries, Scorer
from fuserec.training.network import Network

SCORES_AT_ONCE = 1 << 27


@torch.no_grad()
def factors(net: Network, mix: Mix) -> Factors:
    """A user's layers above 0 are sums over their items, so those are kept by item."""
    graph, (users, items), ops, collect = net.graph, net.sides, net.ops.exact(), net.group.collect
    if any(mix[1:]):
        nodes = torch.arange(graph.users, graph.nodes, device=net.device)
        final, below = ops.propagate([graph] * (len(mix) - 1), net.table, [mix, [*mix[1:], 0.0]], nodes)
        del ops  # with its buffers
        own = collect(net.table[users] * mix[0]) if mix[0] else None
        return Factors(collect(final), collect(below * graph.scale[items, None]), own)
    # With no hops, history stands for the linear map that best predicts users from their items.
    ours = ops.propagate([graph], net.table / graph.scale[:, None], [[0.0, 1.0]])[0, users]
    del ops
    sums, table = torch.from_numpy(collect(ours)), torch.from_numpy(collect(net.table * mix[0]))
    gram = (sums.T @ sums).double()
    ridge = torch.eye(net.dim) * (1e-4 * gram.diagonal().mean() + 1e-30)
    linear = torch.linalg.solve(gram + ridge, (sums.T @ table[users]).double()).float()
    history = table[items] @ linear / mix[0]
    rest = table[users].addmm_(sums, linear, alpha=-1)
    return Factors(to_numpy(table[items]), to_numpy(history), to_numpy(rest))


def to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().contiguous().numpy()


def top_k(
    device: torch.device, scorer: Scorer, queries: Queries, k: int, allowed: Mask | None = None
) -> tuple[Ints, Floats]:
    """`Scorer.top_k` in plain PyTorch, for vectors and a bias. Ties may fall either way."""
    if not scorer.factors or scorer.neighbours or allowed is not None:
        return scorer.top_k(queries, k, allowed)
    bias = np.zeros(scorer.size, np.float32) if scorer.bias is None else scorer.bias
    arrays = queries.vectors, scorer.item_vectors, bias, queries.excluded.owners(), queries.excluded.indices
    vectors, items, item_bias, rows, columns = (torch.tensor(array, device=device) for array in arrays)
    size = max(SCORES_AT_ONCE // scorer.size, 1)
    bounds = queries.excluded.indptr
    tops = []
    for first in range(0, len(vectors), size):
        scores = item_bias.addmm(vectors[first : first + size], items.T)
        seen = slice(bounds[first], bounds[first + len(scores)])
        scores[rows[seen] - first, columns[seen]] = -torch.inf
        tops.append(scores.topk(min(k, scorer.size)))
    best, found = (torch.cat(parts) for parts in zip(*tops, strict=True))
    return found.masked_fill(best.isneginf(), -1).int().cpu().numpy(), to_numpy(best)
