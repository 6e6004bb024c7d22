"""A model whose vectors are trained by the shared loop."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Self

from pydantic import Field

from fuserec.models.base import Choice, Learned, Model
from fuserec.selection.blend import Blend
from fuserec.settings import Values
from fuserec.training.method import Method
from fuserec.training.run import Progress, Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender
    from fuserec.selection.mixing import Blended
    from fuserec.selection.validation import Validation
    from fuserec.training.loop import Trainer

STEPS_AN_EPOCH = 128  # with no preset, a step grows with the data beyond this, so that time stays linear
SCORES_A_CHECK = 1.5e8


class Trained(Method, Model):
    """Subclass this to add a method: give it a `name`, any settings as fields, and a `loss`."""

    patience: int = Field(8, ge=1)
    """With no preset, stop after this many validations with no gain. They are a tenth of the run apart."""
    blend: Blend | None = Blend()

    def defaults_for(self, data: Interactions) -> Values:
        if self.preset is not None:
            return super().defaults_for(data)
        batches = math.ceil(len(data) / self.batch_size / STEPS_AN_EPOCH)
        batches = shareable(batches) if batches > 2 else batches
        rate = self.learning_rate * min(batches**0.3, 4)
        # With fewer steps, a long memory of the first large gradients would stall Adam for many epochs.
        beta2 = 0.98 if batches > 1 else self.beta2
        return {"epochs": 1000, "batches_per_step": batches, "learning_rate": rate, "beta2": beta2}

    def unvalidated(self, data: Interactions) -> Self:
        return self.with_settings(epochs=self.epochs).resolved(data)

    def continued(self) -> Self:
        """The short schedule on which an update goes on from trained vectors."""
        epochs = self.epochs * self.stop_at / 8
        return self.with_settings(epochs=epochs, stop_at=1, cooldown=1, spectral_rounds=0)

    @property
    def carried(self) -> float:
        """The share of their length that trained vectors have at the start of an update."""
        return 1.0

    def check_feasible(self, data: Interactions, run: Run) -> None:
        """Refuse a training that could not finish, before any time goes on validation.

        Args:
            data: The log.
            run: The options of `fit`.
        """
        from fuserec.training.loop import check_feasible

        check_feasible(self, data, run)

    def choose(self, data: Interactions, validation: Validation, run: Run) -> Choice[Self]:
        return self.validated(data, validation, run)

    def validated(
        self, data: Interactions, validation: Validation, run: Run, early: bool = True
    ) -> Choice[Self]:
        """Train once on the validation's part of the log, and give the best place to stop, with its score.

        Args:
            data: The whole log.
            validation: A part of it to learn from, and the rest to judge by.
            run: The options of `fit`.
            early: Whether to look at the model before the end of its schedule.
        """
        from fuserec.models.terms import validate
        from fuserec.selection.epochs import EarlyStopping, best_stop
        from fuserec.training.loop import Trainer

        model, train = self.resolved(data), validation.train
        model.check_feasible(data, run)
        sample = validation.sample(SCORES_A_CHECK)

        def check(progress: Progress, latest: Blend | None) -> Blended:
            found = validate(progress.scorer(), sample, self.blend, latest, progress.ranker)
            validation.report(found.score)
            return found

        stopping = EarlyStopping.of(model, self.patience, len(train))
        if not early:
            stopping = stopping._replace(first_check=math.inf)
        stop_at, best = best_stop(Trainer(model, train, run), stopping, check)
        return model.with_settings(stop_at=stop_at)._as_choice(best, sample)

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        trainer = self._trainer(data, run, previous)
        for progress in trainer.rounds():
            if run.watch is not None and run.watch(progress):
                break
        return Learned(trainer.scorer(), trainer.state())

    def _trainer(self, data: Interactions, run: Run, previous: Recommender | None) -> Trainer:
        from fuserec.training.loop import Trainer
        from fuserec.training.start import carry_over

        trainer = Trainer(self if previous is None else self.continued(), data, run)
        trainer.prepare()
        if previous is not None:
            carry_over(trainer.net, data, previous, self.carried)
        return trainer


def shareable(batches: float) -> int:
    """About so many batches, in a number that several processes can divide among them."""
    unit = 2 if batches < 16 else 8
    return unit * max(round(batches / unit), 1)
