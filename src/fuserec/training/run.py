"""How a fit is carried out, as opposed to what is fitted."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from fuserec.errors import FuserecError

if TYPE_CHECKING:
    from fuserec.ranking import Ranker, Scorer

Kernels = Literal["tuned", "float32", "plain"]


class Progress(NamedTuple):
    """Where training stands after a round, which is an epoch or part of one."""

    epoch: float
    loss: float
    seconds: float
    """Spent on training so far, leaving out whatever watches it."""
    scorer: Callable[[], Scorer]
    """Computes the model as it is now."""
    ranker: Ranker
    """The quickest top-K on the training device."""


@dataclass(frozen=True)
class Run:
    """The options of `fit`.

    Args:
        seed: Fixes every random choice. On a CPU the same seed gives the same model.
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
        checkpoints: A folder in which to keep the state of training.
        checkpoint_seconds: The time between checkpoints.
        resume: Go on from the checkpoints of the same data, settings and seed.
        watch: Called after each round of the final training, which stops if it returns true.
        deadline: A `time.monotonic()` after which training stops at the end of its round.
    """

    seed: int = 0
    device: str = "auto"
    kernels: Kernels = "tuned"
    checkpoints: Path | None = None
    checkpoint_seconds: float = 60.0
    resume: bool = False
    watch: Callable[[Progress], bool | None] | None = None
    deadline: float = float("inf")

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**63:
            raise FuserecError(f"The seed must be a whole number from 0 to 2^63 - 1, not {self.seed!r}.")
        if self.kernels not in get_args(Kernels):
            raise FuserecError(f"The kernels must be tuned, float32 or plain, not {self.kernels!r}.")
        if self.resume and self.checkpoints is None:
            raise FuserecError("Resuming needs the folder of checkpoints.")

    @property
    def seconds_left(self) -> float:
        """Until the deadline."""
        return self.deadline - time.monotonic()


def rank_and_size() -> tuple[int, int]:
    """This process's place among those that torchrun started."""
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


class Stage(IntEnum):
    """The uses of randomness in training, for `seed_for`."""

    SHUFFLE = 1
    NEGATIVES = 2
    NOISE = 3


def seed_for(*numbers: int) -> int:
    """A seed for each stage, so that a resumed run needs no generator's state.

    Args:
        numbers: The run's seed, and then whatever tells this use from the others.
    """
    from numpy.random import SeedSequence

    return int(SeedSequence(numbers).generate_state(1, "uint64")[0] >> 1)
