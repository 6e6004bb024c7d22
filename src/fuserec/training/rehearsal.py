"""A recorded step has not passed its tests on a real card, so it must first agree with the plain one."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

import torch

from fuserec import progress
from fuserec.data import Interactions
from fuserec.datasets.synthetic import synthetic
from fuserec.training.method import Method
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.training.loop import Trainer

ROUNDS = 4  # of one step each. The first is run as usual, and the second is recorded.
MOST_ERROR = 0.15  # of the change in the vectors. Rounding and other draws of noise make up to 0.05.

Start = Callable[[Method, Interactions, Run], "Trainer"]
_verdicts: dict[tuple[type, int, str], bool] = {}


def passes(method: Method, run: Run, start: Start) -> bool:
    """Whether the tuned steps move the vectors of a small log as the plain ones do. If not, it says so.

    Args:
        method: What is about to be trained.
        run: Its device and kernels.
        start: Makes a trainer that asks for no rehearsal.
    """
    key = type(method), method.dim, f"{run.device} {run.kernels}"
    if key not in _verdicts:
        problem = _problem(method, run, start)
        if problem:
            progress.say(
                f"The GPU's quick step failed its check, so it uses slower, plain PyTorch: {problem}"
            )
        _verdicts[key] = problem is None
    return _verdicts[key]


def _problem(method: Method, run: Run, start: Start) -> str | None:
    data = synthetic(600, 300, 12_000)
    short = method.with_settings(epochs=1, stop_at=1, batch_size=768, batches_per_step=2)
    plain = _change(start(short, data, Run(device=run.device, kernels="plain")))
    try:
        tuned = _change(start(short, data, Run(device=run.device, kernels=run.kernels)))
    except Exception as error:  # Triton and CUDA each have errors of their own
        return repr(error)
    difference = float((tuned - plain).norm() / plain.norm())
    return None if difference < MOST_ERROR else f"its first steps are off by {difference:.0%}."


def _change(trainer: Trainer) -> torch.Tensor:
    """Of the table, from one fixed start."""
    trainer.prepare()
    table = trainer.net.table.detach()
    first = 0.1 * torch.randn(table.shape, generator=torch.Generator().manual_seed(0))
    table.copy_(first)
    for _ in islice(trainer.rounds("Checking"), ROUNDS):
        pass
    return table.cpu() - first
