"""One run: fit a model, choose its epoch in the way that was asked, and score it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fuserec import __version__, ops
from fuserec.arrays import Mask
from fuserec.blending.validation import Validation
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.models import Model, Trained
from fuserec.ranking import Ranker, Scorer
from fuserec.studies.entries import Entry
from fuserec.studies.folder import Result
from fuserec.studies.meter import Meter, hardware
from fuserec.training.run import Progress, Run

SPACING = 1.1  # each check comes a tenth later than the last, so a long run has few
SCORES_A_CHECK = 3e8


@dataclass
class Watcher:
    """Follows a training by its NDCG on some held-out users. With a patience, it also stops it."""

    judge: Validation
    last_epoch: float
    patience: float = float("inf")
    aside: Callable[[], AbstractContextManager[None]] = nullcontext
    on_best: Callable[[Scorer, Ranker], None] = lambda scorer, ranker: None
    rounds: list[tuple[float, float]] = field(default_factory=list)
    curve: list[tuple[float, float, float]] = field(default_factory=list)
    """Epoch, seconds of training and score."""
    ranker: Ranker | None = None

    def __call__(self, progress: Progress) -> bool:
        self.rounds.append((progress.epoch, progress.seconds))
        self.ranker = progress.ranker
        if self.curve and progress.epoch < min(SPACING * self.curve[-1][0], self.last_epoch):
            return False
        with self.aside():
            scorer = progress.scorer()
            self.curve.append((progress.epoch, progress.seconds, self.judge.score(scorer, progress.ranker)))
            if self.best is self.curve[-1]:
                self.on_best(scorer, progress.ranker)
            del scorer
        return len(self.curve) - self.curve.index(self.best) > self.patience

    @property
    def best(self) -> tuple[float, float, float]:
        return max(self.curve, key=lambda point: point[2])

    @property
    def epoch_seconds(self) -> float:
        """The median over rounds, so that preparation in the first does not count."""
        epochs, seconds = np.diff([(0.0, 0.0), *self.rounds], axis=0).T
        return float(np.median((seconds / epochs)[len(epochs) > 1 :]))


class Runner:
    """Runs entries one after another in this process, on one split."""

    def __init__(self, train: Interactions, holdout: Holdout, depth: int, device: str, kernels: str) -> None:
        self._train, self._holdout, self._depth = train, holdout, depth
        self._device = ops.choose(device, "plain").device
        self._options: dict[str, Any] = {"device": device, "kernels": kernels}
        self._warm: set[type] = set()

    def __call__(self, entry: Entry, seed: int) -> Result:
        model, way, run = entry.ready(self._train), entry.epoch_chosen, Run(seed, **self._options)
        self._warm_up(model, run)
        meter, best, facts = Meter(self._device), list[Mask](), dict[str, Any]()
        test = Validation(self._train, self._holdout, "test")

        def keep(scorer: Scorer, ranker: Ranker) -> None:
            best[:] = [self._holdout.hits(self._holdout.lists(scorer, self._depth, ranker))]

        with meter:
            if way == "validation" and isinstance(model, Trained):
                model, facts = self._validated(model, run)
            watcher = Watcher(test.sample(SCORES_A_CHECK), _last_epoch(model), aside=meter.paused)
            if way == "test" and isinstance(model, Trained):
                watcher = replace(watcher, judge=test, patience=model.patience, on_best=keep)
            rec = model.fit(self._train, seed, watch=watcher, **self._options)
        if not best:
            keep(rec.scorer, watcher.ranker or Scorer.top_k)
        if watcher.curve:
            epochs, seconds = watcher.best[:2] if way == "test" else watcher.rounds[-1]
            facts |= {"epochs": epochs, "training_seconds": seconds, "epoch_seconds": watcher.epoch_seconds}
            facts |= {"curve": watcher.curve, "curve_users": len(watcher.judge.holdout.users)}
            if way == "test":
                facts["at_limit"] = watcher.best[0] >= 0.999 * watcher.last_epoch
        about = {"model": model.name, "settings": rec.info["settings"], "seed": seed, "epoch_chosen": way}
        where = {"hardware": hardware(self._device), "kernels": run.kernels, "version": __version__}
        facts = {"validation": rec.info["validation"]} | about | where | meter.readings() | facts
        return Result(facts, best[0], self._holdout.relevant, self._holdout.history.sizes)

    def _validated(self, model: Trained, run: Run) -> tuple[Trained, dict[str, Any]]:
        """The same model, stopping at the epoch that was best on a part of the training data."""
        if (validation := Validation.of(self._train, run.seed)) is None:
            raise FuserecError("The training data is too small to choose an epoch on a part of it.")
        validation = validation.sample(SCORES_A_CHECK)
        watcher = Watcher(validation, _last_epoch(model), model.patience)
        model.learn(validation.train, replace(run, watch=watcher))
        epoch, _, score = watcher.best
        facts = {"validation": validation.summary(**{model.name: score}), "validation_curve": watcher.curve}
        facts["at_limit"] = epoch >= 0.999 * watcher.last_epoch
        return model.but(stop_at=min(epoch / model.epochs, model.stop_at)), facts

    def _warm_up(self, model: Model, run: Run) -> None:
        """One step, so that no model's time includes loading or compiling its kernels."""
        if isinstance(model, Trained) and type(model) not in self._warm:
            model.settled(self._train).but(stop_at=1e-12).learn(self._train, run)
            self._warm.add(type(model))


def _last_epoch(model: Model) -> float:
    return model.epochs * model.stop_at if isinstance(model, Trained) and model.preset else float("inf")
