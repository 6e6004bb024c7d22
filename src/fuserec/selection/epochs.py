"""Follow a training by its score on held-out users, and find its best epoch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fuserec.arrays import Ints
from fuserec.evaluation import Holdout
from fuserec.ranking import Ranker
from fuserec.selection.blend import Blend
from fuserec.selection.mixing import Blended
from fuserec.selection.validation import DEPTH
from fuserec.training.method import Method
from fuserec.training.run import Progress

if TYPE_CHECKING:
    from fuserec.training.loop import Trainer

SPACING = 1.1  # each check comes a tenth later than the last, so a long run has few
FEWEST_STEPS = 1000  # before stopping: a graph model scores well untrained, then worse, and only then better
SCORES_A_CHECK = 3e8


class Check(NamedTuple):
    epoch: float
    seconds: float
    """Of training."""
    score: float


class EarlyStopping(NamedTuple):
    """When to check a training, and when to end it. By default, it never ends one."""

    last_epoch: float
    patience: float = float("inf")
    earliest_stop: float = 0.0
    first_check: float = 0.0

    @classmethod
    def of(cls, method: Method, patience: int, pairs: int) -> EarlyStopping:
        earliest = FEWEST_STEPS * min(method.batch_size * method.batches_per_step / pairs, 1)
        return cls(method.epochs * method.stop_at, patience, earliest)

    def is_due(self, checks: Sequence[Check], epoch: float) -> bool:
        if not checks:
            return epoch >= self.first_check
        return epoch >= min(SPACING * checks[-1].epoch, 0.999 * self.last_epoch)

    def should_stop(self, checks: Sequence[Check]) -> bool:
        scores = [check.score for check in checks]
        misses = len(scores) - 1 - scores.index(max(scores))
        rising = len(scores) >= 3 and scores[-3] < scores[-2] < scores[-1]
        return misses >= self.patience and checks[-1].epoch >= self.earliest_stop and not rising


def best_stop(
    trainer: Trainer, stopping: EarlyStopping, judge: Callable[[Progress, Blend | None], Blended]
) -> tuple[float, Blended]:
    """Train until it stops paying. Gives the best `stop_at`, with its score and blend.

    Args:
        judge: Scores the model as it is now, given the blend of the check before.
    """
    notes = trainer.notes  # which a checkpoint holds
    for progress in trainer.rounds("Validating"):
        checks = [Check(*check) for check in notes.get("checks", [])]
        if not stopping.is_due(checks, progress.epoch) and trainer.step < trainer.batches.steps:
            continue
        score, blend = judge(progress, Blend(**notes["blend"]) if checks else None)
        score = trainer.group.least(score)
        if all(score > check.score for check in checks):
            notes["best"] = trainer.step / trainer.batches.horizon, score, blend.model_dump()
        checks.append(Check(progress.epoch, progress.seconds, score))
        notes |= {"checks": checks, "blend": blend.model_dump(), "done": stopping.should_stop(checks)}
    stop_at, score, best = notes["best"]
    return stop_at, Blended(score, Blend(**best))


@dataclass
class Watcher:
    """Follows a fit by the NDCG of its plain vectors on some held-out users, as `Run.watch`."""

    judge: Holdout
    stopping: EarlyStopping
    depth: int = DEPTH
    aside: Callable[[], AbstractContextManager[None]] = nullcontext
    report: Callable[[float], None] = lambda score: None
    rounds: list[tuple[float, float]] = field(default_factory=list)
    """The epoch and the seconds of training after each."""
    curve: list[Check] = field(default_factory=list)
    ranker: Ranker | None = None
    best_lists: Ints = field(init=False)

    def __call__(self, progress: Progress) -> bool:
        self.rounds.append((progress.epoch, progress.seconds))
        self.ranker = progress.ranker
        if not self.stopping.is_due(self.curve, progress.epoch):
            return False
        with self.aside():
            lists = self.judge.lists(progress.scorer(), self.depth, progress.ranker)
            self.curve.append(Check(progress.epoch, progress.seconds, self.judge.ndcg(lists, DEPTH)))
        self.report(self.curve[-1].score)
        if self.best is self.curve[-1]:
            self.best_lists = lists
        return self.stopping.should_stop(self.curve)

    @property
    def best(self) -> Check:
        return max(self.curve, key=lambda check: check.score)

    @property
    def at_limit(self) -> bool:
        """Whether the best epoch was the last allowed."""
        return self.best.epoch >= 0.999 * self.stopping.last_epoch

    @property
    def epoch_seconds(self) -> float:
        """The median over rounds, so that preparation in the first does not count."""
        epochs, seconds = np.diff([(0.0, 0.0), *self.rounds], axis=0).T
        rates = seconds / epochs
        return float(np.median(rates[1:] if len(rates) > 1 else rates))
