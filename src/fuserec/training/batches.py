"""How a schedule divides into rounds, steps and batches, and the sampling of those."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fuserec.ops import Graph, Plain
from fuserec.training.method import Method
from fuserec.training.run import Stage, seed_for

PAIRS_A_ROUND = 1 << 22  # sampled at once
FEWEST_ROUNDS = 8  # so that even a short schedule can be validated, checkpointed and stopped
PAIRS_A_PIECE = {"cpu": 1 << 12, "cuda": 1 << 18}  # whose loss is taken at once: on a CPU, within the cache
MOST_BATCHES_A_PIECE = 1 << 12  # one axis of a CUDA grid, which ends at 65,535
PAIRS_A_SHUFFLE = 1 << 27  # a GPU shuffles by sorting, at some 32 bytes a pair and only below 2^31


class Step(NamedTuple):
    """How many batches a step has, and of what size."""

    batches: int
    size: int
    copies: int
    """Processes take equal shares of a step, which is repeated until its batches divide among them."""

    @classmethod
    def of(cls, method: Method, pairs: int, processes: int) -> "Step":
        """The step of a method on a log.

        Args:
            method: The settings, encoder and loss.
            pairs: The size of the log.
            processes: How many train together.
        """
        size = min(method.batch_size, pairs)
        batches = min(method.batches_per_step, math.ceil(pairs / size))
        return cls(batches, size, processes // math.gcd(batches, processes))


class Batches:
    """An epoch is a shuffled pass over the pairs, whose last step is topped up from its first.

    Args:
        method: The settings, encoder and loss.
        ops: The operations of the device.
        graph: The training graph.
        seed: Fixes the order and the negatives.
        processes: How many train together.
    """

    def __init__(self, method: Method, ops: Plain, graph: Graph, seed: int, processes: int) -> None:
        self._method = method
        self._ops = ops
        self._graph = graph
        self._seed = seed
        self._epoch = -1
        step = Step.of(method, graph.pairs, processes)
        self._copies = step.copies
        self.pairs_a_step = step.size * step.batches
        self.steps_an_epoch = math.ceil(graph.pairs / self.pairs_a_step)
        self.horizon = max(round(method.epochs * self.steps_an_epoch), 1)
        """The steps of the whole schedule."""
        self.steps = max(round(self.horizon * method.stop_at), 1)
        """Those of them that are taken."""
        # A piece is the most batches that are within its limits and divide a process's share of a step.
        share = step.batches * step.copies // processes
        most = min(max(PAIRS_A_PIECE[ops.device.type] // step.size, 1), MOST_BATCHES_A_PIECE)
        piece = max(number for number in range(1, most + 1) if share % number == 0)
        self._shape = step.batches // piece, piece, step.size

    def rounds(self, first: int) -> Iterator[range]:
        """Runs of steps, none of which crosses the end of an epoch.

        Args:
            first: The step to start from.
        """
        longest = min(PAIRS_A_ROUND // self.pairs_a_step, math.ceil(self.horizon / FEWEST_ROUNDS))
        rounds_an_epoch = math.ceil(self.steps_an_epoch / max(longest, 1))
        length = math.ceil(self.steps_an_epoch / rounds_an_epoch)
        while first < self.steps:
            end_of_epoch = first + self.steps_an_epoch - first % self.steps_an_epoch
            last = min(first + length, end_of_epoch, self.steps)
            yield range(first, last)
            first = last

    def nodes(self, steps: range) -> Tensor:
        """The nodes (u, i, j) of a round, with shape (steps, pieces, 3, batches, batch size).

        Args:
            steps: One of `rounds`.
        """
        epoch, first = divmod(steps.start, self.steps_an_epoch)
        places = torch.arange(len(steps) * self.pairs_a_step, device=self._ops.device)
        picks = self._shuffled(epoch, (places + first * self.pairs_a_step) % self._graph.pairs)
        draws = torch.randint(1 << 62, picks.shape, **self._random(Stage.NEGATIVES, steps.start))
        nodes = self._ops.sample(self._graph, picks, draws).view(3, len(steps), *self._shape)
        return nodes.movedim(0, 2).repeat(1, self._copies, 1, 1, 1)

    def rates(self, steps: range) -> Tensor:
        """For each step, the two factors that `update` takes.

        Args:
            steps: One of `rounds`.
        """
        method = self._method
        done = np.array(steps)
        cooling = np.minimum((self.horizon - done) / max(method.cooldown * self.horizon, 1), 1)
        first = 1 - method.beta1 ** (done + 1)
        second = 1 - method.beta2 ** (done + 1)
        rates = np.stack([method.learning_rate * cooling / first, 1 / second], 1)
        return torch.tensor(rates, dtype=torch.float32, device=self._ops.device)

    def _shuffled(self, epoch: int, places: Tensor) -> Tensor:
        """The pairs at these places of an epoch.

        A vast log is taken in turns, each of every nth pair. All share one order, moved along for each.
        """
        turns = math.ceil(self._graph.pairs / PAIRS_A_SHUFFLE)
        length = self._graph.pairs // turns
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = torch.empty(0)  # the last order goes before the next is made
            self._order = torch.randperm(length, dtype=torch.int32, **self._random(Stage.SHUFFLE, epoch))
        if turns == 1:
            return self._order[places].long()
        turn = places // length
        picks = (self._order[places % length] + turn * (length // turns)) % length * turns + turn
        return torch.where(turn < turns, picks, places)

    def _random(self, *stage: int) -> dict[str, Any]:
        generator = torch.Generator(self._ops.device).manual_seed(seed_for(self._seed, *stage))
        return {"generator": generator, "device": self._ops.device}
