"""One trial of `tune`: score some settings on validation data, just as `fit` would."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fuserec.data import Interactions
from fuserec.ranking.info import ValidationSummary
from fuserec.selection.epochs import SCORES_A_CHECK, EarlyStopping, Watcher
from fuserec.selection.validation import Validation
from fuserec.settings import Values
from fuserec.training.method import Method
from fuserec.training.run import Run

Model = Any
"""A `fuserec.models.Model`. That package is built on this one, which so cannot name the class."""


def try_out(
    model: Model, data: Interactions, validation: Validation, run: Run, report: Callable[[float], None]
) -> tuple[ValidationSummary, Values]:
    """The summary of a model's validation, and any settings that `fit` would not choose again by itself.

    Args:
        report: Takes the scores along the way, and may raise to end the trial.
    """
    if model.preset is None:
        return model.choose(data, replace(validation, report=report), run).summary, {}
    model, validation = model.resolved(data), validation.sample(SCORES_A_CHECK)
    if not isinstance(model, Method):
        score = validation.score(model.fit(validation.train, run.seed).scorer)
        return validation.summary(**{model.name: score}), {}
    summary, chosen, _ = best_epoch(model, validation, run, report=report)
    return summary, chosen


def best_epoch(
    model: Model, validation: Validation, run: Run, **options: Any
) -> tuple[ValidationSummary, Values, Watcher]:
    """Under a preset: the summary and `stop_at` of a training's best epoch, and the search's record."""
    stopping = EarlyStopping.of(model, model.patience, len(validation.train))
    watcher = Watcher(validation.holdout, stopping, **options)
    model.learn(validation.train, replace(run, watch=watcher))
    stop_at = min(watcher.best.epoch / model.epochs, model.stop_at)
    return validation.summary(**{model.name: watcher.best.score}), {"stop_at": stop_at}, watcher
