"""The plain training loop: autograd, torch.optim.Adam and a vectorised sampler."""

import torch

from .methods import METHODS


class ScaledSteps:
    """Trains the plain form of `model` on a SciPy matrix, with a "coo" or a "csr" adjacency."""

    def __init__(self, model, matrix, layout="coo", device="cpu"):
        self.method = METHODS[model.name](model, matrix, layout, device=device)
        self.adam = torch.optim.Adam(self.method.parameters(), model.learning_rate)
        self.size = self.method.m + self.method.n
        self.known = (self.method.pairs[0] * self.size + self.method.pairs[1]).sort().values

    def begin_epoch(self, epoch):
        """The epoch's batches: a shuffled pass over the pairs, each with an item that its user lacks."""
        method, count, device = self.method, len(self.known), self.known.device
        method.begin_epoch(epoch)
        u, i = method.pairs[:, torch.randperm(count, device=device)]
        j, unsettled = torch.empty_like(i), torch.arange(count, device=device)
        while len(unsettled):
            j[unsettled] = torch.randint(method.m, self.size, unsettled.shape, device=device)
            drawn = u[unsettled] * self.size + j[unsettled]
            unsettled = unsettled[
                self.known[torch.searchsorted(self.known, drawn).clamp(max=count - 1)] == drawn
            ]
        return torch.stack([u, i, j]).split(method.s.batch_size, 1)

    def step(self, batch):
        self.adam.zero_grad()
        loss = self.method.loss(*batch)
        loss.backward()
        self.adam.step()
        self.method.end_step()
        return loss.detach()
