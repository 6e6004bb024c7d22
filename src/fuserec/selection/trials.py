"""One trial: score some settings on validation data, just as `fit` would."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fuserec.blending.validation import Blended, Validation
from fuserec.data import Interactions
from fuserec.models import Model, Trained
from fuserec.selection.epochs import SCORES_A_CHECK, best_epoch
from fuserec.training.run import Run

Report = Callable[[float], None]


@dataclass(frozen=True)
class _Reporting(Validation):
    """Passes on the score of each check that a model makes while it validates itself."""

    report: Report = lambda score: None

    def blend(self, *arguments: Any, **options: Any) -> Blended:
        best = super().blend(*arguments, **options)
        self.report(best.score)
        return best


def try_out(
    model: Model, data: Interactions, validation: Validation, run: Run, report: Report
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The summary of a model's validation, and any settings that `fit` would not choose again by itself.

    Args:
        report: Takes the scores along the way, and may raise to end the trial.
    """
    if model.preset is None:
        reporting = _Reporting(validation.train, validation.holdout, validation.by, report=report)
        # Only a training's checks are in step from one trial to the next.
        return dict(model.choose(data, reporting if isinstance(model, Trained) else validation, run)[1]), {}
    model, validation = model.resolved(data), validation.sample(SCORES_A_CHECK)
    if not isinstance(model, Trained):
        score = validation.score(model.learn(validation.train, run).scorer)
        return validation.summary(**{model.name: score}), {}
    stop_at, watcher = best_epoch(model, validation, run, report=report)
    return validation.summary(**{model.name: watcher.best[2]}), {"stop_at": stop_at}
