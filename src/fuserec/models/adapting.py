"""With no preset, what the baselines change. Their papers take many small steps, on large and sparse logs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from fuserec.models.trained import Trained, shareable
from fuserec.selection.ladders import coordinate_search
from fuserec.settings import Values
from fuserec.training.method import ContrastWeight
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.models.base import Choice
    from fuserec.selection.validation import Validation

STEPS = 200  # in the first schedule that is tried, on a log of any size
QUICK: Values = {"batch_size": 1024, "beta1": 0.8, "beta2": 0.9, "cooldown": 0.7, "spectral_rounds": 8}
SPARSE = 7  # pairs a node, at which `passes` and `quick_rate` apply as they are
LENGTHS = (0.5, 1, 2, 4, 8)  # of the schedules that validation may try, beside the first
LEAST_GAIN = 0.01  # which is worth another training
WEAKER = (125, 25, 5, 1)


class Baseline(Trained):
    """A spectral start and a few large steps that decay to nothing, for as long as validation gains by it."""

    passes: ClassVar[int] = 5
    """The epochs of the first schedule. A denser log takes fewer."""
    quick_rate: ClassVar[float] = 0.015
    """Its learning rate. A denser log takes a higher one, as its vectors have further to go."""
    quick: ClassVar[Values] = {}
    """Any other settings that differ from the paper's."""

    def defaults_for(self, data: Interactions) -> Values:
        if self.preset is not None:
            return super().defaults_for(data)
        size = self.batch_size if "batch_size" in self.model_fields_set else QUICK["batch_size"]
        density = max(len(data) / (len(data.users) + len(data.items)) / SPARSE, 1)
        passes = math.ceil(self.passes / min(density, 2))
        batches = max(round(passes * len(data) / size / STEPS), 1)
        schedule = {
            "epochs": max(passes, min(STEPS * size // len(data), 40)),
            "batches_per_step": shareable(batches) if batches > 2 else batches,
            "learning_rate": self.quick_rate * min(density, 4),
        }
        return {**QUICK, **schedule, **self.quick}

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        start, given = self.resolved(data), self.model_fields_set
        lengths = [math.ceil(start.epochs * length) for length in LENGTHS]
        ladders = {**self._ladders(), "epochs": lengths}
        ladders = {name: values for name, values in ladders.items() if name not in given}

        def attempt(model: Self) -> Choice[Self]:
            # Epochs that were given are only a limit. Any other schedule is judged once it has cooled.
            return model.validated(data, validation, run, early="epochs" in given)

        return coordinate_search(start, ladders, attempt, LEAST_GAIN)

    def unvalidated(self, data: Interactions) -> Self:
        return self.resolved(data)

    def continued(self) -> Self:
        model = super().continued()
        # The schedule has so few epochs that an eighth of it would miss some of the new events.
        return model if self.preset else model.with_settings(epochs=math.ceil(model.epochs))

    def _ladders(self) -> Mapping[str, Sequence[Any]]:
        return self.ladders


class Contrastive(Baseline):
    """On a small or dense log the published contrastive weight pushes like users apart, so less is tried."""

    contrast_weight: ContrastWeight = 1.0

    def defaults_for(self, data: Interactions) -> Values:
        weaker = {} if self.preset else {"contrast_weight": self._published_weight / 5}
        return {**super().defaults_for(data), **weaker}

    def unvalidated(self, data: Interactions) -> Self:
        return self.with_defaults(contrast_weight=self._published_weight / 25).resolved(data)

    def _ladders(self) -> Mapping[str, Sequence[Any]]:
        return {"contrast_weight": [self._published_weight / divisor for divisor in WEAKER]}

    @property
    def _published_weight(self) -> float:
        return float(type(self).model_fields["contrast_weight"].default)
