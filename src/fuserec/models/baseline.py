"""With no preset, what the baselines change: their published settings suit large, sparse logs."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Self

from fuserec.models.base import Values
from fuserec.models.search import climb
from fuserec.models.trained import STEPS_AN_EPOCH, Trained
from fuserec.training.method import ContrastWeight
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.blending.validation import Validation
    from fuserec.data import Interactions

MOST_HASTE = 5
WEAKER = (125, 25, 5)


class Baseline(Trained):
    def defaults_for(self, data: Interactions) -> Values:
        """A small log has few steps an epoch, so each is made longer."""
        haste = min(STEPS_AN_EPOCH * self.batch_size / len(data), MOST_HASTE)
        faster = {"learning_rate": self.learning_rate * haste} if haste > 1 and not self.preset else {}
        return {**super().defaults_for(data), **faster}


class Contrastive(Baseline):
    """On a small or dense log the published contrastive weight pushes like users apart, so less is tried."""

    contrast_weight: ContrastWeight = 1.0

    def choose(self, data: Interactions, validation: Validation, run: Run) -> tuple[Self, Values]:
        ladders = {"contrast_weight": [self._weakened(divisor) for divisor in WEAKER]}
        chosen = cache(lambda model: Trained.choose(model, data, validation, run))
        return chosen(climb(self, ladders, lambda model: chosen(model)[1]["scores"][self.name])[0])

    def unvalidated(self, data: Interactions) -> Self:
        return super().unvalidated(data).with_settings(contrast_weight=self._weakened(WEAKER[1]))

    def _weakened(self, divisor: int) -> float:
        """A weight that was given is kept."""
        return self.contrast_weight / (1 if "contrast_weight" in self.model_fields_set else divisor)
