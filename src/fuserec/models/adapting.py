"""With no preset, what the baselines change: their published settings suit large, sparse logs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from fuserec.models.trained import STEPS_AN_EPOCH, Trained
from fuserec.selection.ladders import coordinate_search
from fuserec.settings import Values
from fuserec.training.method import ContrastWeight
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.models.base import Choice
    from fuserec.selection.validation import Validation

MOST_SPEEDUP = 5
WEAKER = (125, 25, 5)


class ScaledSteps(Trained):
    def defaults_for(self, data: Interactions) -> Values:
        """A small log has few steps an epoch, so each is made longer."""
        speedup = min(STEPS_AN_EPOCH * self.batch_size / len(data), MOST_SPEEDUP)
        faster = {"learning_rate": self.learning_rate * speedup} if speedup > 1 and not self.preset else {}
        return {**super().defaults_for(data), **faster}


class Contrastive(ScaledSteps):
    """On a small or dense log the published contrastive weight pushes like users apart, so less is tried."""

    contrast_weight: ContrastWeight = 1.0

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        ladders = {"contrast_weight": [self._weakened(divisor) for divisor in WEAKER]}
        return coordinate_search(self, ladders, lambda model: Trained.choose(model, data, validation, run))

    def unvalidated(self, data: Interactions) -> Self:
        return super().unvalidated(data).with_settings(contrast_weight=self._weakened(WEAKER[1]))

    def _weakened(self, divisor: int) -> float:
        """A weight that was given is kept."""
        return self.contrast_weight / (1 if "contrast_weight" in self.model_fields_set else divisor)
