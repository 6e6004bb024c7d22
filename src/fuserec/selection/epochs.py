"""Follow a training by its score on held-out users, and find its best epoch."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fuserec.arrays import Ints
from fuserec.blending.validation import DEPTH, Validation
from fuserec.evaluation import Holdout
from fuserec.models.trained import FEWEST_STEPS, Trained
from fuserec.ranking import Ranker, Scorer
from fuserec.training.run import Progress, Run

SPACING = 1.1  # each check comes a tenth later than the last, so a long run has few
SCORES_A_CHECK = 3e8


@dataclass
class Watcher:
    """Follows a training by its NDCG on some held-out users. With a patience, it also stops it."""

    judge: Holdout
    last_epoch: float
    patience: float = float("inf")
    earliest_stop: float = 0.0
    depth: int = DEPTH
    aside: Callable[[], AbstractContextManager[None]] = nullcontext
    report: Callable[[float], None] = lambda score: None
    rounds: list[tuple[float, float]] = field(default_factory=list)
    curve: list[tuple[float, float, float]] = field(default_factory=list)
    """Epoch, seconds of training and score."""
    ranker: Ranker = Scorer.top_k
    best_lists: Ints = field(init=False)

    @classmethod
    def searching(cls, model: Trained, on: Validation, **options: Any) -> Watcher:
        """One that stops a training on `on.train` once the model's patience runs out."""
        earliest = FEWEST_STEPS * model.batch_size * model.batches_per_step / len(on.train)
        return cls(on.holdout, model.epochs * model.stop_at, model.patience, earliest, **options)

    def __call__(self, progress: Progress) -> bool:
        self.rounds.append((progress.epoch, progress.seconds))
        self.ranker = progress.ranker
        if self.curve and progress.epoch < min(SPACING * self.curve[-1][0], self.last_epoch):
            return False
        with self.aside():
            lists = self.judge.lists(progress.scorer(), self.depth, progress.ranker)
            self.curve.append((progress.epoch, progress.seconds, self.judge.ndcg(lists, DEPTH)))
        self.report(self.curve[-1][2])
        if self.best is self.curve[-1]:
            self.best_lists = lists
        misses = len(self.curve) - 1 - self.curve.index(self.best)
        return misses >= self.patience and progress.epoch >= self.earliest_stop and not self._rising

    @property
    def _rising(self) -> bool:
        first, second, third = [-1.0, -1.0, *(score for *_, score in self.curve)][-3:]
        return first < second < third

    @property
    def best(self) -> tuple[float, float, float]:
        return max(self.curve, key=lambda point: point[2])

    @property
    def at_limit(self) -> bool:
        """Whether the best epoch was the last allowed."""
        return self.best[0] >= 0.999 * self.last_epoch

    @property
    def epoch_seconds(self) -> float:
        """The median over rounds, so that preparation in the first does not count."""
        epochs, seconds = np.diff([(0.0, 0.0), *self.rounds], axis=0).T
        return float(np.median((seconds / epochs)[len(epochs) > 1 :]))


def best_epoch(model: Trained, validation: Validation, run: Run, **options: Any) -> tuple[float, Watcher]:
    """The `stop_at` of the epoch that validates best, and the record of the search."""
    watcher = Watcher.searching(model, validation, **options)
    model.learn(validation.train, replace(run, watch=watcher))
    return min(watcher.best[0] / model.epochs, model.stop_at), watcher
