"""Each method's whole loss on one batch of nodes (u, i, j)."""

import torch
import torch.nn.functional as F
from torch import nn

from .common import Method, bpr, in_batch, mean, nce, unit


class LightGCN(Method):
    def loss(self, u, i, j):
        e = self.final()
        return bpr(e[u], e[i], e[j]) + self.reg(u, i, j)


class MF(LightGCN):
    def final(self):
        return self.table


class HFGCL(Method):
    def final(self):
        return mean(self.layers()[self.s.first_layer :])

    def loss(self, u, i, j):
        s, e, tau = self.s, self.final(), self.s.temperature
        user, item, cl = e[u], e[i], 0
        if s.contrast == "fusion":
            a, b = unit(user), unit(item)
            fused = 2 * (s.alpha * a + (1 - s.alpha) * b)
            cl = ((fused @ torch.cat([a, b]).T / tau).logsumexp(1) - (a * b).sum(1) / tau).mean()
        if s.contrast in ("pair", "pair+self"):
            cl = cl + in_batch(user, item, tau) + in_batch(item, user, tau)
        if s.contrast in ("self", "pair+self"):
            cl = cl + in_batch(user, user, tau) + in_batch(item, item, tau)
        return bpr(user, item, e[j]) + s.contrast_weight * cl + self.reg(u, i, j)


class LightCCF(Method):
    def loss(self, u, i, j):
        e, tau = self.final(), self.s.temperature
        user, item = e[u], e[i]
        a, b = unit(user), unit(item)
        ratio = ((a * b).sum(1) / tau).exp() / (a @ (a + b).T / tau).exp().sum(1)
        aggregation = -(ratio + 1e-5).log().mean()
        return bpr(user, item, e[j]) + self.s.contrast_weight * aggregation + self.reg(u, i, j)


def among_rivals(method, to_users, to_items, layer, u, i):
    """Each pair's InfoNCE for its user and its item. In a batch, each gets the mean over distinct nodes."""
    tau, losses = method.s.temperature, []
    for anchors, nodes, everyone in ((to_users, u, layer[: method.m]), (to_items, i, layer[method.m :])):
        if method.s.rivals == "all":
            losses.append(nce(anchors, layer[nodes], everyone, tau))
        else:
            first = ~(nodes[:, None] == nodes).tril(-1).any(1)
            losses.append(in_batch(anchors[first], layer[nodes[first]], tau).expand(len(nodes)))
    return losses


class SGL(Method):
    def begin_epoch(self, epoch):
        hops = self.s.layers
        if self.s.augmentation == "rw":
            self.views = [[self.corrupted() for _ in range(hops)] for _ in range(2)]
        else:
            self.views = [[self.corrupted()] * hops for _ in range(2)]

    def corrupted(self):
        rho, edges = self.s.dropout, self.pairs.shape[1]
        if self.s.augmentation == "nd":
            left = torch.cat([self.random.subset(n, round((1 - rho) * n)) for n in (self.m, self.n)])
            return self.normalised(self.pairs[:, left[self.pairs].all(0)])
        return self.normalised(self.pairs[:, self.random.subset(edges, int((1 - rho) * edges))])

    def loss(self, u, i, j):
        e = self.final()
        a, b = (mean(self.layers(graphs)) for graphs in self.views)
        cl = sum(among_rivals(self, a[u], a[i], b, u, i)).mean()
        return bpr(e[u], e[i], e[j]) + self.s.contrast_weight * cl + self.reg(u, i, j)


class SimGCL(Method):
    def final(self):
        return mean(self.layers()[1:])

    def views(self):
        """The vectors for BPR, and the two that are contrasted."""
        return self.final(), *(mean(self.layers(noise=self.s.noise)[1:]) for _ in range(2))

    def loss(self, u, i, j):
        e, a, b = self.views()
        cl = sum(in_batch(a[nodes], b[nodes], self.s.temperature) for nodes in (u.unique(), i.unique()))
        return bpr(e[u], e[i], e[j]) + self.s.contrast_weight * cl + self.reg(u, i, j)


class XSimGCL(SimGCL):
    def views(self):
        layers = self.layers(noise=self.s.noise)
        z = mean(layers[1:])
        return z, z, layers[self.s.contrast_layer]


class NCL(Method):
    def begin_epoch(self, epoch):
        sides = self.table.detach().split([self.m, self.n]) if epoch >= self.s.warmup else ()
        self.prototypes = [self.kmeans(side, self.s.clusters) for side in sides]

    def loss(self, u, i, j):
        s, layers, tau = self.s, self.layers(), self.s.temperature
        e, e0, e2 = mean(layers), layers[0], layers[2]
        users, items = among_rivals(self, e2[u], e2[i], e0, u, i)
        loss = bpr(e[u], e[i], e[j]) + s.contrast_weight * (users + s.item_weight * items).sum()
        for (centroids, nearest), nodes, first in zip(self.prototypes, (u, i), (0, self.m), strict=False):
            own = centroids[nearest[nodes - first]]
            loss = loss + s.prototype_weight * nce(e0[nodes], own, centroids, tau).sum()
        return loss + self.reg(u, i, j)


class CGCL(Method):
    def loss(self, u, i, j):
        s, layers = self.s, self.layers()
        e, (e0, e1, e2) = mean(layers), layers[:3]

        def term(to_users, to_items, layer):
            users, items = among_rivals(self, to_users, to_items, layer, u, i)
            return (s.user_share * users + (1 - s.user_share) * items).sum()

        return (
            bpr(e[u], e[i], e[j])
            + s.contrast_weight * term(e2[u], e2[i], e0)
            + s.candidate_weight * term(e1[i], e1[u], e0)
            + s.neighbour_weight * term(e2[i], e2[u], e1)
            + self.reg(u, i, j)
        )


class VGCL(Method):
    def build(self):
        nn.init.normal_(self.table, std=0.01)
        self.w = nn.Parameter(0.01 * torch.randn(self.s.dim, self.s.dim))
        self.b = nn.Parameter(torch.zeros(self.s.dim))

    def final(self):
        return mean(self.layers()[1:])

    def distribution(self):
        mu = self.final()
        return mu, (mu @ self.w + self.b).exp()

    @torch.no_grad()
    def begin_epoch(self, epoch):
        mu, sigma = self.distribution()
        users, items = (mu + 0.01 * sigma * self.random.normal(mu)).split([self.m, self.n])
        found = self.kmeans(users, self.s.user_clusters), self.kmeans(items, self.s.item_clusters)
        self.cluster = torch.cat([nearest for _, nearest in found])

    def divergent(self, u, i, j):
        """The nodes that the KL term averages over."""
        return slice(None)

    def loss(self, u, i, j):
        s, (mu, sigma) = self.s, self.distribution()
        a, b = (mu + 0.01 * sigma * self.random.normal(mu) for _ in range(2))
        cl = 0
        for nodes in (u.unique(), i.unique()):
            first, second = a[nodes], b[nodes]
            p = (unit(first) @ unit(second).T / s.cluster_temperature).softmax(1)
            together = self.cluster[nodes, None] == self.cluster[nodes]
            clustered = -((p * together).sum(1) / together.sum(1)).log().mean()
            cl = cl + in_batch(first, second, s.temperature) + s.cluster_weight * clustered
        kl = -0.5 * (1 + 2 * sigma - mu.square() - (2 * sigma).exp()).sum(1)
        kl = kl[self.divergent(u, i, j)].mean() / len(u)
        size = 0.005 * (self.w.square().sum() + self.b.square().sum())
        return bpr(a[u], a[i], a[j]) + s.contrast_weight * cl + kl + self.reg(u, i, j) + s.l2 * size


class BIGCF(Method):
    def build(self):
        self.user_intents, self.item_intents = (
            nn.Parameter(nn.init.xavier_uniform_(torch.empty(self.s.dim, self.s.intents))) for _ in range(2)
        )

    def final(self):
        return torch.stack(self.layers()[1:]).sum(0)

    def loss(self, u, i, j):
        s, mu, intents = self.s, self.final(), (self.user_intents, self.item_intents)
        sides = zip(mu.split([self.m, self.n]), intents, strict=True)
        leaning = torch.cat([(side @ c).softmax(1) @ c.T for side, c in sides])
        e = mu + leaning * self.random.normal(mu)
        user, item = e[u], e[i]
        cl = in_batch(user, item, s.temperature)
        cl = cl + sum(in_batch(x, x, s.temperature) for x in (user, item, leaning[u], leaning[i]))
        size = sum(c.square().sum() for c in intents) / (2 * s.dim)
        return bpr(user, item, e[j]) + s.contrast_weight * cl + self.reg(u, i, j) + s.l2 * size


class RecDCL(Method):
    def build(self):
        d = self.s.dim
        for side in self.table.detach().split([self.m, self.n]):
            nn.init.xavier_normal_(side)
        layers = []
        for hidden in (True, True, False):
            layers += [nn.Linear(d, d, bias=False), nn.BatchNorm1d(d, affine=hidden)] + [nn.ReLU()] * hidden
        self.projector, self.predictor = nn.Sequential(*layers), nn.Linear(d, d)
        self.register_buffer("history", torch.randn(self.m + self.n, d))
        self.seen = []

    def loss(self, u, i, j):
        s, e = self.s, self.final()
        x, y = e[u], e[i]
        zx, zy = self.projector(unit(x)), self.projector(unit(y))
        c = zx.T @ zy / len(u)
        off_diagonal = c - c.diagonal().diag()
        t1 = ((c.diagonal() - 1).square().sum() + s.redundancy_weight * off_diagonal.square().sum()) / s.dim
        t2 = sum((z.T @ z + 1e-7).pow(4).mean().log() for z in (zx, zy)) / 2
        self.seen += [(u, x.detach()), (i, y.detach())]
        tu, ti = (s.momentum * self.history[n] + (1 - s.momentum) * now for n, now in self.seen[-2:])
        t3 = -(F.cosine_similarity(self.predictor(x), ti) + F.cosine_similarity(self.predictor(y), tu)) / 2
        loss = t1 + s.uniformity_weight * t2 + s.contrast_weight * t3.mean()
        return loss + self.reg(u, i, j) if s.l2 else loss

    def end_step(self):
        while self.seen:
            nodes, vectors = self.seen.pop()
            self.history[nodes] = vectors


METHODS = {
    method.__name__.lower(): method
    for method in (HFGCL, MF, LightGCN, SGL, SimGCL, XSimGCL, NCL, CGCL, VGCL, RecDCL, BIGCF, LightCCF)
}
