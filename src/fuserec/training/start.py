"""Better first vectors than random ones."""

import numpy as np
import torch

from fuserec.data import Interactions
from fuserec.ranking import Recommender
from fuserec.training.network import ROWS_AT_ONCE, Network

DEGREE_POWER = 0.7  # how the first vectors' lengths grow with degree


@torch.no_grad()
def spectral(net: Network, deviation: float, rounds: int) -> None:
    """Smooth random vectors over the graph, and spread them out again, several times over.

    That is most of what the first epochs of contrastive training would do, at the cost of a few steps.
    """
    table, group = net.table.detach(), net.group
    roots = 1 / net.graph.scale[:, None]
    trivial = roots / roots.norm()  # the graph's first eigenvector, which says nothing
    net.fill([1.0, 1.0])
    for _ in range(rounds):
        smooth = net.propagate([[0.0, 0.5, 0.5]])[0]
        smooth.addmm_(trivial, trivial.T @ smooth, alpha=-1)
        # Equal lengths give a small community as much room as a large one.
        smooth *= roots / _lengths(net, smooth)
        shares = [group.to_rows(_dealt(rows, group.size)) for rows in smooth.split(ROWS_AT_ONCE)]
        gram = group.total(sum(rows.T @ rows for rows in shares))  # type: ignore[arg-type]
        spreads, axes = torch.linalg.eigh(gram.double().cpu())
        whitening = axes * (spreads + 1e-4 * spreads[-1] + 1e-30).rsqrt() @ axes.T
        for rows, out in zip(shares, table.split(ROWS_AT_ONCE), strict=True):
            out.copy_(group.to_columns(rows @ whitening.to(out)).flatten(0, 1)[: len(out)])
    lengths = roots ** (2 * DEGREE_POWER)
    for side in net.sides:
        lengths[side] *= deviation * net.dim**0.5 / lengths[side].square().mean().sqrt()
    table *= lengths / _lengths(net, table)


def _dealt(rows: torch.Tensor, processes: int) -> torch.Tensor:
    """An equal share for each process, filled up with zeros."""
    if spare := -len(rows) % processes:
        rows = torch.nn.functional.pad(rows, (0, 0, 0, spare))
    return torch.unflatten(rows, 0, (processes, -1))


def _lengths(net: Network, vectors: torch.Tensor) -> torch.Tensor:
    return net.group.total(vectors.norm(dim=1, keepdim=True).square()).sqrt().clamp(min=1e-20)


@torch.no_grad()
def carry_over(net: Network, data: Interactions, previous: Recommender, length: float) -> None:
    """Start from a model trained on part of the data. A new user or item starts among its neighbours."""
    for name, values in previous.state.items():
        if name != "table" and net.state[name].requires_grad:
            net.state[name].copy_(torch.tensor(values))
    users, items = data.users.find(previous.data.users), data.items.find(previous.data.warm.items)
    known = torch.tensor(np.r_[users, items + len(data.users)], device=net.device).long()
    trained = length * torch.tensor(previous.state["table"][:, net.columns], device=net.device)
    net.table.mul_(1e-3)[known] = trained
    net.table.add_(net.propagate([[0.0, 1.0]])[0])[known] = trained
