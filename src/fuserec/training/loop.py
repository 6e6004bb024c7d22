"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from fuserec import ops, progress
from fuserec.arrays import Floats
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.ops.plain import Moments, Plain
from fuserec.ops.tuned import Tuned
from fuserec.ranking import Ranker, Scorer
from fuserec.training import memory, rehearsal, vectors
from fuserec.training.batches import Batches
from fuserec.training.checkpoints import Checkpoints
from fuserec.training.distributed import ProcessGroup, own_device
from fuserec.training.method import Method
from fuserec.training.network import Network
from fuserec.training.run import Progress, Run, Stage, seed_for


def check_feasible(method: Method, data: Interactions, run: Run) -> tuple[Plain, ProcessGroup]:
    """The operations and the processes for a training. One that could not finish is refused here.

    Args:
        method: The settings, encoder and loss.
        data: The log to train on.
        run: The seed, the device and the other options of the fit.
    """
    chosen = ops.choose(own_device(run.device), run.kernels)
    with _on(chosen.device):
        group = ProcessGroup(chosen.device, half=run.kernels == "tuned")
        if group.size > 1:
            _check_distributed(method, data, run, group)
        kernels = run.kernels if isinstance(chosen, Tuned) else "plain"  # a card may lack the tuned ones
        memory.check(method, data, group, kernels)
    return chosen, group


def _check_distributed(method: Method, data: Interactions, run: Run, group: ProcessGroup) -> None:
    name = type(method).__name__
    if not method.splits_columns:
        raise FuserecError(f"{name} cannot be trained by several processes. HFGCL and LightGCN can.")
    schedule = [getattr(method, setting) for setting in Method.model_fields]
    if not group.agree(f"{data.fingerprint} {name} {schedule} {run.seed}"):
        raise FuserecError("The processes were given different logs, settings or seeds.")


@contextmanager
def _on(device: torch.device) -> Iterator[None]:
    try:
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            yield
    except torch.OutOfMemoryError:  # another program may have taken what was free
        raise FuserecError(f"{device} ran out of memory. Lower --dim or --batches-per-step.") from None


class Trainer:
    """Trains one method on one log. Iterate over `rounds()`, and read the model between or after them.

    Args:
        method: The settings, encoder and loss.
        data: The log to train on.
        run: The seed, the device and the other options of the fit.
        rehearse: Check a recorded step against the plain one first.
    """

    def __init__(self, method: Method, data: Interactions, run: Run, rehearse: bool = True) -> None:
        self.method = method
        self.run = run
        self.ops, self.group = check_feasible(method, data, run)
        is_recorded = self.ops.records_steps and self.group.size == 1
        if rehearse and is_recorded and not rehearsal.passes(method, run, partial(Trainer, rehearse=False)):
            self.ops, self.group = check_feasible(method, data, replace(run, kernels="plain"))
        device = self.ops.device
        self._on_device = partial(_on, device)
        with self._on_device():
            graph = ops.Graph.of(data.pairs, len(data.items), device)
            self.net = Network(self.ops, graph, method.dim, self.group)
        self.batches = Batches(method, self.ops, graph, run.seed, self.group.size)
        self.ranker: Ranker = partial(vectors.top_k, device) if device.type == "cuda" else Scorer.top_k
        self.step = 0
        self.seconds = 0.0
        self.notes: dict[str, Any] = {}
        """What the caller wants back after a resume. Setting `notes["done"]` ends training."""
        self._moments: dict[str, Moments] = {}
        self._gradients = torch.empty(0)
        self._checkpoints = None
        if run.checkpoints is not None:
            identity = f"{data.fingerprint} {method!r}"
            self._checkpoints = Checkpoints(run.checkpoints, identity, run, self.group)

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
        self.ops.release()
        self.seconds += time.perf_counter() - began

    def rounds(self, description: str = "Training") -> Iterator[Progress]:
        """Train, once: the optimiser's state is given up at the end.

        Args:
            description: The label of the progress bar.
        """
        if not self._moments:
            self.prepare()
        if self.run.resume:
            self._restore(description)
        if not self.notes.get("done"):
            yield from self._rounds(description)
        self._moments = {}
        self._gradients = torch.empty(0)

    def _rounds(self, description: str) -> Iterator[Progress]:
        take_step = None
        with progress.bar(description, self.batches.steps, " steps", self.step) as bar, self._on_device():
            for steps in self.batches.rounds(self.step):
                began = time.perf_counter()
                self.net.generator.manual_seed(seed_for(self.run.seed, Stage.NOISE, steps.start))
                if self._has_epoch_hook and self._between_epochs:
                    with torch.no_grad():
                        self.method.begin_epoch(self.net, self.step // self.batches.steps_an_epoch)
                    take_step = None  # a recorded step would still read the last epoch's notes
                if take_step is None:
                    take_step = self._repeatable_step()
                loss = self._train_round(steps, take_step, bar)
                self.seconds += time.perf_counter() - began
                yield Progress(self.epoch, loss, self.seconds, self.scorer, self.ranker)
                if self.group.least(self.run.seconds_left) < 0:
                    return
                done = self.notes.get("done", False) or self.step == self.batches.steps
                self._checkpoint_if_due(done)
                if done:
                    return

    def _repeatable_step(self) -> Callable[..., Tensor]:
        if self.group.size > 1:  # exchanges are not recorded
            return self.take_step
        return self.ops.repeatable(self.take_step, self.net.generator)

    def _train_round(self, steps: range, take_step: Callable[..., Tensor], bar: Any) -> float:
        """Take the steps, and return their mean loss."""
        total = torch.zeros((), device=self.net.device)
        for nodes, rates in zip(self.batches.nodes(steps), self.batches.rates(steps), strict=True):
            total += take_step(nodes, rates)
            bar.update()
        self.step = steps.stop
        loss = float(self.group.total(total)) / len(steps)
        if not math.isfinite(loss):
            raise FuserecError(
                f"The loss became {loss} in epoch {math.ceil(self.epoch)}, so training stopped. "
                "Lower the learning rate or the loss weights, or raise the temperature."
            )
        return loss

    def _checkpoint_if_due(self, done: bool) -> None:
        # What `begin_epoch` notes is not saved, so a method that uses it cannot resume within an epoch.
        resumable = done or self._between_epochs or not self._has_epoch_hook
        if self._checkpoints and resumable and self._checkpoints.due(done):
            arrays = {name: vectors.to_numpy(tensor) for name, tensor in self.tensors().items()}
            self._checkpoints.save(self.step, arrays, self.notes)

    @property
    def _has_epoch_hook(self) -> bool:
        return type(self.method).begin_epoch is not Method.begin_epoch

    @property
    def _between_epochs(self) -> bool:
        return self.step % self.batches.steps_an_epoch == 0

    @property
    def epoch(self) -> float:
        """The passes over the pairs so far."""
        return self.step / self.batches.steps_an_epoch

    def scorer(self) -> Scorer:
        """The model as it is now."""
        self.ops.release()
        with self._on_device():
            return Scorer(self.net.graph.items, factors=vectors.factors(self.net, self.method.mix))

    def state(self) -> dict[str, Floats]:
        """The parameters on the host, with the columns of every process."""
        with self._on_device():
            return {name: self.group.collect(values) for name, values in self.net.state.items()}

    def backward(self, nodes: Tensor) -> Tensor:
        """Put a step's gradients on the parameters, and return this process's share of its loss.

        The graph is crossed once each way. In between, the loss is taken a piece at a time by each process.

        Args:
            nodes: One step of `Batches.nodes`.
        """
        group = self.group
        encoded = self.method.encode(self.net, nodes.flatten())
        if self._gradients.shape != encoded.shape:
            self._gradients = encoded.new_empty(encoded.shape)

        def by_turn(rows: Tensor) -> tuple[Tensor, ...]:
            """The rows of each turn, in which every process takes one piece."""
            pieces: Tensor = rows.unflatten(1, nodes.shape).transpose(0, 1)
            return tuple(pieces.split(group.size))

        total = encoded.new_zeros(())
        turns = zip(nodes.split(group.size), by_turn(encoded.detach()), by_turn(self._gradients), strict=True)
        for pieces, columns, gradients in turns:
            views = group.to_rows(columns).detach().requires_grad_()
            loss = self.method.loss(self.net, pieces[group.rank], views) / len(nodes)
            loss.backward()
            gradients.copy_(group.to_columns(views.grad))  # type: ignore[arg-type]
            total += loss.detach()
        # As `encoded.backward(gradients)`, which would spend a third of a second importing SymPy.
        encoded.register_hook(lambda _: self._gradients)
        encoded.sum().backward()
        return total

    def penalties(self, nodes: Tensor) -> Tensor:
        """The `l2` penalty's gradient for row n of the table is this times the row.

        Args:
            nodes: One step of `Batches.nodes`.
        """
        each = self.net.table.new_full((nodes.numel(),), 3 * self.method.l2 / nodes.numel())
        return each.new_zeros(self.net.graph.nodes).index_add_(0, nodes.flatten(), each)

    def take_step(self, nodes: Tensor, rates: Tensor) -> Tensor:
        """Update the parameters once, and return this process's share of the loss.

        Args:
            nodes: One step of `Batches.nodes`.
            rates: The same step of `Batches.rates`.
        """
        loss = self.backward(nodes)
        betas = self.method.beta1, self.method.beta2
        for name, moments in self._moments.items():
            values = self.net.state[name]
            if values.grad is not None:
                penalties = self.penalties(nodes) if name == "table" else None
                self.ops.update(values.detach(), values.grad, moments, rates, betas, penalties)
                values.grad = None
        return loss

    def tensors(self) -> dict[str, Tensor]:
        """The parameters and their moments, which are what a checkpoint holds."""
        tensors = {f"state.{name}": values.detach() for name, values in self.net.state.items()}
        for name, moments in self._moments.items():
            tensors |= {f"first.{name}": moments.first, f"second.{name}": moments.second}
        return tensors

    def _restore(self, description: str) -> None:
        assert self._checkpoints is not None
        with self._on_device():
            found = self._checkpoints.load()
        if found is None:
            return progress.say(
                f"{description} starts from the beginning: it has no checkpoint with this log, "
                "these settings, this seed and this number of processes."
            )
        self.step, arrays, notes = found
        for name, tensor in self.tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        self.notes |= notes
        progress.say(f"{description} resumes from its checkpoint at epoch {self.epoch:.4g}.")
