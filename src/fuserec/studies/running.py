"""One run: fit a model, choose its epoch in the way that was asked, and score it."""

from __future__ import annotations

from typing import Any

from fuserec import __version__, ops
from fuserec.blending.validation import Validation
from fuserec.data import Interactions
from fuserec.datasets.synthetic import synthetic
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.models import Model, Trained
from fuserec.selection.epochs import SCORES_A_CHECK, Watcher, best_epoch
from fuserec.studies.entries import Entry
from fuserec.studies.folder import Result
from fuserec.studies.meter import Meter, hardware
from fuserec.training.run import Run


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
                watcher = Watcher.searching(model, self._test, depth=self._depth, aside=meter.paused)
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
                facts["at_limit"] = watcher.at_limit
        about = {"model": model.name, "settings": rec.info["settings"], "seed": seed, "epoch_chosen": way}
        where = {"hardware": hardware(self._device), "kernels": run.kernels, "version": __version__}
        facts = {"validation": rec.info["validation"]} | about | where | meter.readings() | facts
        return Result(facts, holdout.hits(lists), holdout.relevant, holdout.history.sizes)

    def _validated(self, model: Trained, run: Run) -> tuple[Trained, dict[str, Any]]:
        """The same model, stopping at the epoch that was best on a part of the training data."""
        if (validation := Validation.of(self._train, run.seed)) is None:
            raise FuserecError("The training data is too small to choose an epoch on a part of it.")
        validation = validation.sample(SCORES_A_CHECK)
        stop_at, watcher = best_epoch(model, validation, run)
        summary = validation.summary(**{model.name: watcher.best[2]})
        facts = {"validation": summary, "validation_curve": watcher.curve, "at_limit": watcher.at_limit}
        return model.with_settings(stop_at=stop_at), facts

    def _warm_up(self, model: Model, run: Run) -> None:
        """One step, or a tiny log, so that no model's time includes loading or compiling its kernels."""
        if repr(model) in self._warm:
            return
        self._warm.add(repr(model))
        if isinstance(model, Trained):
            model.resolved(self._train).with_settings(stop_at=1e-12).learn(self._train, run)
        elif type(model).__module__.startswith("fuserec."):
            model.fit(synthetic(200, 200, 4500), **self._options)


def _last_epoch(model: Model) -> float:
    return model.epochs * model.stop_at if isinstance(model, Trained) and model.preset else float("inf")
