"""One run: fit a model, choose its epoch in the way that was asked, and score it."""

from __future__ import annotations

from functools import cache
from typing import Any

from fuserec import ops
from fuserec.data import Interactions
from fuserec.datasets.synthetic import shop, synthetic
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.evaluation.figures import Hits
from fuserec.models import Model, Trained
from fuserec.ranking import Scope
from fuserec.selection.epochs import SCORES_A_CHECK, EarlyStopping, Watcher
from fuserec.selection.trials import best_epoch
from fuserec.selection.validation import Validation
from fuserec.studies.entries import Entry
from fuserec.studies.folder import Result
from fuserec.studies.meter import Meter, hardware
from fuserec.training.run import Run
from fuserec.version import __version__


class Runner:
    """Runs entries one after another in this process, on one split."""

    def __init__(
        self, train: Interactions, test: Interactions, scope: Scope, depth: int, device: str, kernels: str
    ) -> None:
        self._train, self._depth = train, depth
        # A catalogue changes the items' numbers, but not who is scored or on what.
        self._holdout_of = cache(lambda log: Holdout.of(log, test, scope))
        self._device = ops.choose(device, "plain").device
        self._options: dict[str, Any] = {"device": device, "kernels": kernels}
        self._warm: set[str] = set()

    def __call__(self, entry: Entry, seed: int) -> Result:
        train = entry.log(self._train)
        model, way = entry.ready(train), entry.epoch_chosen
        run, meter, holdout = Run(seed, **self._options), Meter(self._device), self._holdout_of(train)
        watched = {holdout.scope: self._holdout_of(train.warm)}  # vectors train on the items with events
        sample = Validation(train.warm, watched, "test").sample(SCORES_A_CHECK).holdout
        self._warm_up(model, train, run)
        facts: dict[str, Any] = {}
        with meter:
            if way == "validation" and isinstance(model, Trained):
                model, facts = _validated(model, train, run)
            watcher = Watcher(sample, EarlyStopping(_last_epoch(model)), aside=meter.paused)
            if way == "test" and isinstance(model, Trained):
                stopping = EarlyStopping.of(model, model.patience, len(train))
                watcher = Watcher(holdout, stopping, self._depth, meter.paused)
            rec = model.fit(train, seed, watch=watcher, **self._options)
        if way == "test":
            lists = watcher.best_lists
        else:
            lists = holdout.lists(rec.pipeline(holdout.scope), self._depth, watcher.ranker)
        if watcher.curve:
            epochs, seconds = watcher.best[:2] if way == "test" else watcher.rounds[-1]
            facts |= {"epochs": epochs, "training_seconds": seconds, "epoch_seconds": watcher.epoch_seconds}
            facts |= {"curve": watcher.curve, "curve_users": len(watcher.judge)}
            if way == "test":
                facts["at_limit"] = watcher.at_limit
        about = {"model": model.name, "settings": rec.info["settings"], "seed": seed, "epoch_chosen": way}
        where = {"hardware": hardware(self._device), "kernels": run.kernels, "version": __version__}
        facts = {"validation": rec.info["validation"]} | about | where | meter.readings() | facts
        return Result(facts | {"catalogue": train.catalogue is not None}, Hits.of(holdout, lists))

    def _warm_up(self, model: Model, train: Interactions, run: Run) -> None:
        """One step, or a tiny log, so that no model's time includes loading or compiling its kernels."""
        if repr(model) in self._warm:
            return
        self._warm.add(repr(model))
        if isinstance(model, Trained):
            model.resolved(train).with_settings(stop_at=1e-12).learn(train, run)
        elif type(model).__module__.startswith("fuserec."):
            model.fit(
                shop(200, 200, 4500) if train.events.has_order else synthetic(200, 200, 4500),
                **self._options,
            )


def _validated(model: Trained, train: Interactions, run: Run) -> tuple[Trained, dict[str, Any]]:
    """The same model, stopping at the epoch that was best on a part of the training data."""
    validation = Validation.of(train, run.seed)
    if validation is None:
        raise FuserecError("The training data is too small to choose an epoch on a part of it.")
    summary, chosen, watcher = best_epoch(model, validation.sample(SCORES_A_CHECK), run)
    facts = {"validation": summary, "validation_curve": watcher.curve, "at_limit": watcher.at_limit}
    return model.with_settings(**chosen), facts


def _last_epoch(model: Model) -> float:
    return model.epochs * model.stop_at if isinstance(model, Trained) and model.preset else float("inf")
