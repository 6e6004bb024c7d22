"""The training loop."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fuserec import ops, progress
from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.ops.plain import Moments
from fuserec.ranking import Ranker, Scorer
from fuserec.training import memory, vectors
from fuserec.training.batches import Batches
from fuserec.training.checkpoints import Checkpoints
from fuserec.training.method import Method
from fuserec.training.network import Network
from fuserec.training.run import Progress, Run, seed_for
from fuserec.training.team import Team, own_device


class Trainer:
    """Trains one method on one log. Iterate over `rounds()`, and read the model between or after them."""

    def __init__(self, method: Method, data: Interactions, run: Run) -> None:
        self.method, self.run, self.ops = method, run, ops.choose(own_device(run.device), run.kernels)
        device = self.ops.device
        self._on_device = partial(torch.cuda.device, device) if device.type == "cuda" else nullcontext
        with self._on_device():
            self.team = Team(device)
            if self.team.size > 1 and not method.splits_columns:
                raise FuserecError(f"{type(method).__name__} cannot be trained by several processes.")
            memory.check(method, data, device, self.team.size)
            graph = ops.Graph.of(data.pairs, len(data.items), device)
            self.net = Network(self.ops, graph, method.dim, self.team)
        self.batches = Batches(method, self.ops, graph, run.seed, self.team.size)
        self.ranker: Ranker = partial(vectors.top_k, device) if device.type == "cuda" else Scorer.top_k
        self.step, self.seconds = 0, 0.0
        self.notes: dict[str, Any] = {}
        """What the caller wants back after a resume. Setting `notes["done"]` ends training."""
        self._moments: dict[str, Moments] = {}
        self._gradients = torch.empty(0)
        self._checkpoints = None
        if run.checkpoints is not None:
            identity = f"{data.fingerprint} {method!r}"
            self._checkpoints = Checkpoints(run.checkpoints, identity, run, self.team)

    def prepare(self) -> None:
        """Give the parameters their first values."""
        began = time.perf_counter()
        self.net.generator.manual_seed(seed_for(self.run.seed))
        with self._on_device(), torch.no_grad():
            self.method.prepare(self.net)
        self._moments = {
            name: Moments(torch.zeros_like(values), torch.zeros_like(values))
            for name, values in self.net.state.items()
            if values.requires_grad
        }
        self.seconds += time.perf_counter() - began

    def rounds(self, description: str = "Training") -> Iterator[Progress]:
        batches, net = self.batches, self.net
        if not self._moments:
            self.prepare()
        self._restore()
        has_epochs = type(self.method).begin_epoch is not Method.begin_epoch
        take_step = None
        with progress.bar(description, batches.steps, " steps", self.step) as bar, self._on_device():
            for steps in () if self.notes.get("done") else batches.rounds(self.step):
                began = time.perf_counter()
                net.generator.manual_seed(seed_for(self.run.seed, 3, steps.start))
                if has_epochs and steps.start % batches.steps_an_epoch == 0:
                    with torch.no_grad():
                        self.method.begin_epoch(net, steps.start // batches.steps_an_epoch)
                    take_step = None  # a recorded step would still read the last epoch's notes
                if take_step is None:
                    alone = self.team.size == 1
                    take_step = (
                        self.ops.repeatable(self.take_step, net.generator) if alone else self.take_step
                    )
                total = torch.zeros((), device=net.device)
                for nodes, rates in zip(batches.nodes(steps), batches.rates(steps), strict=True):
                    total += take_step(nodes, rates)
                    bar.update()
                loss, self.step = float(self.team.total(total)) / len(steps), steps.stop
                self.seconds += time.perf_counter() - began
                if not math.isfinite(loss):
                    raise FuserecError(
                        f"The loss became {loss} in epoch {math.ceil(self.epoch)}, so training stopped. "
                        "Lower the learning rate or the loss weights, or raise the temperature."
                    )
                yield Progress(self.epoch, loss, self.seconds, self.scorer, self.ranker)
                if self.team.least(self.run.seconds_left) < 0:
                    return
                done = self.notes.get("done", False) or self.step == batches.steps
                whole = done or not has_epochs or self.step % batches.steps_an_epoch == 0
                if self._checkpoints and whole and self._checkpoints.due(done):
                    arrays = {name: vectors.to_numpy(tensor) for name, tensor in self._tensors().items()}
                    self._checkpoints.save(self.step, arrays, self.notes)
                if done:
                    return

    @property
    def epoch(self) -> float:
        return self.step / self.batches.steps_an_epoch

    def scorer(self) -> Scorer:
        with self._on_device():
            return Scorer(self.net.graph.items, vectors.factors(self.net, self.method.mix))

    def state(self) -> dict[str, Floats]:
        return {name: vectors.to_numpy(self.team.join(t.detach())) for name, t in self.net.state.items()}

    def backward(self, nodes: Tensor) -> Tensor:
        """Put a step's gradients on the parameters, and return this process's share of its loss.

        The graph is crossed once each way. In between, the loss is taken a piece at a time.
        """
        encoded = self.method.encode(self.net, nodes.flatten())
        pieces = self.team.to_rows(encoded.detach().unflatten(1, nodes.shape).transpose(0, 1))
        if self._gradients.shape != pieces.shape:
            self._gradients = torch.empty_like(pieces)
        ours, total = nodes.chunk(self.team.size)[self.team.rank], encoded.new_zeros(())
        for piece, views, gradient in zip(ours, pieces, self._gradients, strict=True):
            views = views.detach().requires_grad_()
            loss = self.method.loss(self.net, piece, views) / len(nodes)
            loss.backward()
            gradient.copy_(views.grad)  # type: ignore[arg-type]
            total += loss.detach()
        encoded.backward(self.team.to_columns(self._gradients).transpose(0, 1).reshape(encoded.shape))
        return total

    def penalties(self, nodes: Tensor) -> Tensor:
        """The `l2` penalty's gradient for row n of the table is this times the row."""
        each = self.net.table.new_full((nodes.numel(),), 3 * self.method.l2 / nodes.numel())
        return each.new_zeros(self.net.graph.nodes).index_add_(0, nodes.flatten(), each)

    def take_step(self, nodes: Tensor, rates: Tensor) -> Tensor:
        loss, betas = self.backward(nodes), (self.method.beta1, self.method.beta2)
        for name, moments in self._moments.items():
            values = self.net.state[name]
            if values.grad is not None:
                penalties = self.penalties(nodes) if name == "table" else None
                self.ops.update(values.detach(), values.grad, moments, rates, betas, penalties)
                values.grad = None
        return loss

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"state.{name}": values.detach() for name, values in self.net.state.items()}
        for name, moments in self._moments.items():
            tensors |= {f"first.{name}": moments.first, f"second.{name}": moments.second}
        return tensors

    def _restore(self) -> None:
        if self._checkpoints and (found := self._checkpoints.load()):
            self.step, arrays, notes = found
            for name, tensor in self._tensors().items():
                tensor.copy_(torch.from_numpy(arrays[name]))
            self.notes |= notes
            progress.say(f"Resumed from a checkpoint at epoch {self.epoch:.4g}.")
