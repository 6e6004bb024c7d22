"""One run: fit a model, choose its epoch in the way that was asked, and score it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fuserec import __version__, ops
from fuserec.arrays import Ints
from fuserec.blending.validation import DEPTH, Validation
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
FEWEST_STEPS = 1000  # a graph model scores well untrained, then worse, and only then better


@dataclass
class Watcher:
    """Follows a training by its NDCG on some held-out users. With a patience, it also stops it."""

    judge: Holdout
    last_epoch: float
    patience: float = float("inf")
    earliest_stop: float = 0.0
    depth: int = DEPTH
    aside: Callable[[], AbstractContextManager[None]] = nullcontext
    rounds: list[tuple[float, float]] = field(default_factory=list)
    curve: list[tuple[float, float, float]] = field(default_factory=list)
    """Epoch, seconds of training and score."""
    ranker: Ranker = Scorer.top_k
    best_lists: Ints = field(init=False)

    def __call__(self, progress: Progress) -> bool:
        self.rounds.append((progress.epoch, progress.seconds))
        self.ranker = progress.ranker
        if self.curve and progress.epoch < min(SPACING * self.curve[-1][0], self.last_epoch):
            return False
        with self.aside():
            lists = self.judge.lists(progress.scorer(), self.depth, progress.ranker)
            self.curve.append((progress.epoch, progress.seconds, self.judge.ndcg(lists, DEPTH)))
        if self.best is self.curve[-1]:
            self.best_lists = lists
        misses = len(self.curve) - 1 - self.curve.index(self.best)
        return misses >= self.patience and progress.epoch >= self.earliest_stop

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
        self._train, self._test, self._depth = train, Validation(train, holdout, "test"), depth
        self._sample = self._test.sample(SCORES_A_CHECK).holdout
        self._device = ops.choose(device, "plain").device
        self._options: dict[str, Any] = {"device": device, "kernels": kernels}
        self._warm: set[str] = set()

    def __call__(self, entry: Entry, seed: int) -> Result:
        model, way, run = entry.ready(self._train), entry.epoch_chosen, Run(seed, **self._options)
        self._warm_up(model, run)
        holdout, meter, facts = self._test.holdout, Meter(self._device), dict[str, Any]()
        with meter:
            if way == "validation" and isinstance(model, Trained):
                model, facts = self._validated(model, run)
            watcher = Watcher(self._sample, _last_epoch(model), aside=meter.paused)
            if way == "test" and isinstance(model, Trained):
                watcher = replace(_search(model, self._test), depth=self._depth, aside=meter.paused)
            rec = model.fit(self._train, seed, watch=watcher, **self._options)
        if way == "test":
            lists = watcher.best_lists
        else:
            lists = holdout.lists(rec.scorer, self._depth, watcher.ranker)
        if watcher.curve:
            epochs, seconds = watcher.best[:2] if way == "test" else watcher.rounds[-1]
            facts |= {"epochs": epochs, "training_seconds": seconds, "epoch_seconds": watcher.epoch_seconds}
            facts |= {"curve": watcher.curve, "curve_users": len(watcher.judge.users)}
            if way == "test":
                facts["at_limit"] = watcher.best[0] >= 0.999 * watcher.last_epoch
        about = {"model": model.name, "settings": rec.info["settings"], "seed": seed, "epoch_chosen": way}
        where = {"hardware": hardware(self._device), "kernels": run.kernels, "version": __version__}
        facts = {"validation": rec.info["validation"]} | about | where | meter.readings() | facts
        return Result(facts, holdout.hits(lists), holdout.relevant, holdout.history.sizes)

    def _validated(self, model: Trained, run: Run) -> tuple[Trained, dict[str, Any]]:
        """The same model, stopping at the epoch that was best on a part of the training data."""
        if (validation := Validation.of(self._train, run.seed)) is None:
            raise FuserecError("The training data is too small to choose an epoch on a part of it.")
        validation = validation.sample(SCORES_A_CHECK)
        watcher = _search(model, validation)
        model.learn(validation.train, replace(run, watch=watcher))
        epoch, _, score = watcher.best
        facts = {"validation": validation.summary(**{model.name: score}), "validation_curve": watcher.curve}
        facts["at_limit"] = epoch >= 0.999 * watcher.last_epoch
        return model.but(stop_at=min(epoch / model.epochs, model.stop_at)), facts

    def _warm_up(self, model: Model, run: Run) -> None:
        """One step, so that no model's time includes loading or compiling its kernels."""
        if isinstance(model, Trained) and repr(model) not in self._warm:
            model.settled(self._train).but(stop_at=1e-12).learn(self._train, run)
            self._warm.add(repr(model))


def _search(model: Trained, on: Validation) -> Watcher:
    earliest = FEWEST_STEPS * model.batch_size * model.batches_per_step / len(on.train)
    return Watcher(on.holdout, _last_epoch(model), model.patience, earliest)


def _last_epoch(model: Model) -> float:
    return model.epochs * model.stop_at if isinstance(model, Trained) and model.preset else float("inf")
