"""How a schedule divides into rounds, steps and batches, and the sampling of those."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from fuserec.ops import Graph, Plain
from fuserec.training.method import Method
from fuserec.training.run import seed_for

PAIRS_A_ROUND = 1 << 22  # sampled at once
FEWEST_ROUNDS = 8  # so that even a short schedule can be validated, checkpointed and stopped
PAIRS_A_PIECE = {"cpu": 1 << 12, "cuda": 1 << 18}  # whose loss is taken at once: on a CPU, within the cache


class Batches:
    """An epoch is a shuffled pass over the pairs, whose last step is topped up from its first."""

    def __init__(self, method: Method, ops: Plain, graph: Graph, seed: int, processes: int) -> None:
        self._method, self._ops, self._graph, self._seed = method, ops, graph, seed
        self._generator = torch.Generator(ops.device)
        self._epoch = -1
        size = min(method.batch_size, graph.pairs)
        count = min(method.batches_per_step, math.ceil(graph.pairs / size))
        self.pairs_a_step = size * count
        self.steps_an_epoch = math.ceil(graph.pairs / self.pairs_a_step)
        self.horizon = max(round(method.epochs * self.steps_an_epoch), 1)
        self.steps = max(round(self.horizon * method.stop_at), 1)
        # Processes take equal shares of a step's pieces, or all take a copy if there are too few batches.
        self._copies = processes // math.gcd(count, processes)
        share = count // math.gcd(count, processes)
        most = max(PAIRS_A_PIECE[ops.device.type] // size, 1)
        together = max(number for number in range(1, most + 1) if share % number == 0)
        self._shape = count // together, together, size

    def rounds(self, first: int) -> Iterator[range]:
        """Runs of steps, none of which crosses the end of an epoch."""
        longest = max(min(PAIRS_A_ROUND // self.pairs_a_step, math.ceil(self.horizon / FEWEST_ROUNDS)), 1)
        longest = math.ceil(self.steps_an_epoch / math.ceil(self.steps_an_epoch / longest))
        while first < self.steps:
            last = min(first + longest, first + self.steps_an_epoch - first % self.steps_an_epoch, self.steps)
            yield range(first, last)
            first = last

    def nodes(self, steps: range) -> Tensor:
        """The nodes (u, i, j) of a round, with shape (steps, pieces, 3, batches, batch size)."""
        (epoch, first), pairs = divmod(steps.start, self.steps_an_epoch), self._graph.pairs
        random = {"generator": self._generator, "device": self._ops.device}
        if epoch != self._epoch:
            self._generator.manual_seed(seed_for(self._seed, 1, epoch))
            kind = torch.int32 if pairs < 2**31 else torch.int64
            self._epoch, self._order = epoch, torch.randperm(pairs, dtype=kind, **random)  # type: ignore[call-overload]
        self._generator.manual_seed(seed_for(self._seed, 2, steps.start))
        places = torch.arange(len(steps) * self.pairs_a_step, device=self._ops.device)
        picks = self._order[(places + first * self.pairs_a_step) % pairs].long()
        draws = torch.randint(1 << 62, picks.shape, **random)  # type: ignore[call-overload]
        nodes = self._ops.sample(self._graph, picks, draws).view(3, len(steps), *self._shape)
        return nodes.movedim(0, 2).repeat(1, self._copies, 1, 1, 1)

    def rates(self, steps: range) -> Tensor:
        """For each step, the two factors that `update` takes."""
        method, done = self._method, np.array(steps)
        cooling = np.minimum((self.horizon - done) / max(method.cooldown * self.horizon, 1), 1)
        first, second = (1 - beta ** (done + 1) for beta in (method.beta1, method.beta2))
        rates = np.stack([method.learning_rate * cooling / first, 1 / second], 1)
        return torch.tensor(rates, dtype=torch.float32, device=self._ops.device)
