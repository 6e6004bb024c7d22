"""A model whose vectors are trained by the shared loop."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from fuserec.blending.blend import Blend
from fuserec.models.base import Learned, Model, Values
from fuserec.training.method import Method
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.blending.validation import Validation
    from fuserec.data import Interactions
    from fuserec.ranking import Factors, Recommender
    from fuserec.training.loop import Trainer

STEPS_AN_EPOCH = 128  # with no preset, a step grows with the data beyond this, so that time stays linear
FEWEST_STEPS = 1000  # before stopping: a graph model scores well untrained, then worse, and only then better
SCORES_A_CHECK = 1.5e8
SAFE_BLEND = Blend(popularity=0.05, length_power=0.5)


class Trained(Method, Model):
    patience: int = Field(8, ge=1)
    """With no preset, stop after this many validations with no gain. They are a tenth of the run apart."""
    blend: Blend | None = None
    """The popularity term, which validation fits. Without it, a score is a plain inner product."""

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
        return self.with_settings(epochs=self.epochs, blend=self.blend or SAFE_BLEND).resolved(data)

    def continued(self) -> Self:
        """The short schedule on which an update goes on from trained vectors."""
        return self.with_settings(epochs=self.epochs * self.stop_at / 8, stop_at=1, cooldown=1)

    @property
    def carried(self) -> float:
        """The share of their length that trained vectors have at the start of an update."""
        return 1.0

    def check_feasible(self, data: Interactions, run: Run) -> None:
        """Refuse a training that could not finish, before any time goes on validation."""
        from fuserec.training.loop import check_feasible

        check_feasible(self, data, run)

    def choose(self, data: Interactions, validation: Validation, run: Run) -> tuple[Self, Values]:
        from fuserec.blending.parts import Parts
        from fuserec.training.loop import Trainer

        model = self.resolved(data)
        model.check_feasible(data, run)
        trainer, validation = Trainer(model, validation.train, run), validation.sample(SCORES_A_CHECK)
        notes: dict[str, Any] = trainer.notes  # so that a checkpoint holds them
        notes |= {"step": 0, "score": -1.0, "misses": 0, "latest": (self.blend or Blend()).model_dump()}
        for progress in trainer.rounds("Validating"):
            if trainer.step < min(1.1 * notes["step"], trainer.batches.steps):
                continue
            parts = Parts(validation.train, progress.scorer().factors)
            passes = 0 if self.blend else 1 if notes["step"] else 3
            score, blend = validation.blend(parts, Blend(**notes["latest"]), passes, progress.ranker)
            notes |= {"step": trainer.step, "misses": notes["misses"] + 1, "latest": blend.model_dump()}
            if (score := trainer.group.least(score)) > notes["score"]:
                best = {"stop_at": trainer.step / trainer.batches.horizon, "blend": notes["latest"]}
                notes |= {"score": score, "misses": 0, "best": best}
            notes["done"] = notes["misses"] >= self.patience and trainer.step >= FEWEST_STEPS
        return model.with_settings(**notes["best"]), validation.summary(**{self.name: notes["score"]})

    def factors(self, previous: Recommender, run: Run) -> Factors | None:
        """The vectors of a fitted model before any blend, as an update starts from them."""
        return self._trainer(previous.data, run, previous).scorer().factors

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.blending.parts import Parts

        trainer = self._trainer(data, run, previous)
        for progress in trainer.rounds():
            if run.watch is not None and run.watch(progress):
                break
        scorer = trainer.scorer()
        return Learned(
            Parts(data, scorer.factors).scorer(self.blend) if self.blend else scorer, trainer.state()
        )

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
