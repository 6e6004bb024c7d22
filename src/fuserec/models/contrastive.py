"""A baseline whose contrastive weight has to suit the data."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Self

from fuserec.models.base import Values
from fuserec.models.search import climb
from fuserec.models.trained import Trained
from fuserec.training.method import ContrastWeight
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.blending.validation import Validation
    from fuserec.data import Interactions

WEAKER = (125, 25, 5)


class Contrastive(Trained):
    """The published weights suit large sparse logs. On a small or dense one they push like users apart."""

    contrast_weight: ContrastWeight = 1.0

    def choose(self, data: Interactions, validation: Validation, run: Run) -> tuple[Self, Values]:
        ladders = {"contrast_weight": [self._weakened(divisor) for divisor in WEAKER]}
        chosen = cache(lambda model: Trained.choose(model, data, validation, run))
        return chosen(climb(self, ladders, lambda model: chosen(model)[1]["scores"][self.name])[0])

    def unvalidated(self, data: Interactions) -> Self:
        return super().unvalidated(data).but(contrast_weight=self._weakened(WEAKER[1]))

    def _weakened(self, divisor: int) -> float:
        """A weight that was given is kept."""
        return self.contrast_weight / (1 if "contrast_weight" in self.model_fields_set else divisor)
