"""What the methods share: the graph, the random draws, and the usual losses."""

import warnings

import torch
import torch.nn.functional as F
from torch import nn


class Random:
    """Every random draw after the start, so that a test can supply its own."""

    def __init__(self, device):
        self.device = device

    def uniform(self, like):
        return torch.rand_like(like)

    def normal(self, like):
        return torch.randn_like(like)

    def subset(self, count, kept):
        return torch.randperm(count, device=self.device) < kept


class Symmetric(torch.autograd.Function):
    """Autograd would transpose a CSR matrix at every step, which loses all that it gains over COO."""

    @staticmethod
    def forward(ctx, matrix, x):
        ctx.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(ctx, gradient):
        return None, ctx.matrix @ gradient


class Method(nn.Module):
    """LightGCN's encoder. Nodes are the users and then the items, and `s` holds the settings."""

    def __init__(self, settings, matrix, layout="coo", dtype=torch.float32, device="cpu"):
        super().__init__()
        self.s, self.layout, self.random = settings, layout, Random(device)
        self.m, self.n = matrix.shape
        users, items = (torch.tensor(side, device=device).long() for side in matrix.nonzero())
        self.pairs = torch.stack([users, items + self.m])
        sides = [nn.init.xavier_uniform_(torch.empty(count, settings.dim)) for count in matrix.shape]
        self.table = nn.Parameter(torch.cat(sides))
        self.build()
        self.to(device, dtype)
        self.adjacency = self.normalised(self.pairs)

    def build(self):
        """Add further parameters."""

    def begin_epoch(self, epoch):
        """Draw whatever stays fixed for an epoch."""

    def end_step(self):
        """Update whatever is not trained."""

    def normalised(self, pairs):
        edges, size = torch.cat([pairs, pairs.flip(0)], 1), self.m + self.n
        degrees = edges[0].bincount(minlength=size).to(self.table.dtype)
        values = (degrees[edges[0]] * degrees[edges[1]]).rsqrt()
        matrix = torch.sparse_coo_tensor(edges, values, (size, size), check_invariants=False).coalesce()
        if self.layout == "dense":
            return matrix.to_dense()
        if self.layout == "coo":
            return matrix
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
            rows = matrix.to_sparse_csr()
            structure = rows.crow_indices().int(), rows.col_indices().int()  # 32 bits are the quicker
            return torch.sparse_csr_tensor(*structure, rows.values(), rows.shape, check_invariants=True)

    def layers(self, graphs=None, noise=0.0):
        layers = [self.table]
        product = {"dense": torch.mm, "coo": torch.sparse.mm, "csr": Symmetric.apply}[self.layout]
        for graph in graphs or [self.adjacency] * self.s.layers:
            x = product(graph, layers[-1])
            if noise:
                x = x + noise * x.detach().sign() * unit(self.random.uniform(x))
            layers.append(x)
        return layers

    def final(self):
        """The vectors whose inner products are the scores."""
        return mean(self.layers())

    def reg(self, u, i, j):
        return self.s.l2 * sum(self.table[rows].square().sum() for rows in (u, i, j)) / 2 / len(u)

    def kmeans(self, x, k):
        """Ten rounds of Lloyd's algorithm: the centroids, and each row's cluster."""
        centroids = x[self.random.subset(len(x), k)]
        for _ in range(10):
            nearest = torch.cdist(x, centroids).argmin(1)
            sizes = nearest.bincount(minlength=len(centroids))[:, None]
            sums = torch.zeros_like(centroids).index_add(0, nearest, x)
            centroids = torch.where(sizes > 0, sums / sizes, centroids)
        return centroids, nearest


def mean(layers):
    return torch.stack(layers).mean(0) if len(layers) > 1 else layers[0]


def unit(x):
    return F.normalize(x, dim=-1)


def bpr(user, positive, negative):
    return F.softplus((user * negative).sum(1) - (user * positive).sum(1)).mean()


def nce(anchors, positives, candidates, tau):
    """InfoNCE on cosines, for each anchor."""
    anchors = unit(anchors)
    return (anchors @ unit(candidates).T / tau).logsumexp(1) - (anchors * unit(positives)).sum(1) / tau


def in_batch(anchors, positives, tau):
    return nce(anchors, positives, positives, tau).mean()
