"""HFGCL: Zhang, Sang, Zhang, Zhang and Yang, Fusion Self-supervised Learning for Recommendations, 2024.

The equations are reconstructed from the paper's prose: see docs/method.md.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from fuserec.models.sparse import LARGE_CATALOGUE
from fuserec.models.trained import Trained, shareable
from fuserec.selection.part import Cost, Part, Stage
from fuserec.settings import Values
from fuserec.training.method import L2, MOST_BATCHES, ContrastWeight, Epochs, Temperature
from fuserec.training.run import Progress, Run

if TYPE_CHECKING:
    from torch import Tensor

    from fuserec.arrays import Floats
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender, Table
    from fuserec.training.network import Network


ABLATIONS: dict[str, Values] = {
    "b": {"first_layer": 0, "contrast": "pair"},
    "h": {"contrast": "pair"},
    "s": {"contrast": "pair+self"},
    "w/o high": {"first_layer": 0},
    "w/o GCN": {"first_layer": 0, "layers": 0},
    "w/o view": {"contrast": "self"},
    "w/o CL": {"contrast": "none"},
}
FAST_STEPS, PAIRS_A_NODE = 300, 35  # in the whole schedule
FAST: Values = {
    "batch_size": 1024,
    "learning_rate": 1.6e-3,
    "beta1": 0.8,
    "beta2": 0.9,
    "spectral_rounds": 16,
}
ONE_LAYER: Values = {
    "first_layer": 1,
    "layers": 1,
    "temperature": 0.4,
}  # on a dense log, further hops only blur


class HFGCL(Trained, Part):
    """High-order layers only, and a contrastive loss whose anchor fuses a user with their item."""

    name = "hfgcl"
    presets = ("paper", "fast")
    splits_columns = True
    start_deviation = 0.004
    on_benchmarks = {"amazon-book": {"batch_size": 4096}, "tmall": {"batch_size": 4096}}
    cost = Cost(2.0, 3.0)
    prior_weight = 1.0
    prior_power = 0.5

    l2: L2 = 1e-6
    epochs: Epochs = 12
    temperature: Temperature = 0.29
    contrast_weight: ContrastWeight = 1.0
    first_layer: int = Field(2, ge=0)
    """h, the lowest layer in the final vectors."""
    alpha: float = Field(0.5, ge=0, le=1)
    """α, the user's share of the fused anchor."""
    contrast: Literal["fusion", "pair", "self", "pair+self", "none"] = "fusion"
    """The contrastive loss. All but fusion are the paper's ablations."""

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.first_layer > self.layers:
            raise ValueError(f"first_layer ({self.first_layer}) cannot be above layers ({self.layers})")
        return self

    def defaults_for(self, data: Interactions) -> Values:
        if self.preset == "paper":
            return super().defaults_for(data)
        # A sparse log takes more passes, and can spare more of them for cooling down.
        passes = min(max(round(PAIRS_A_NODE * (len(data.users) + len(data.items)) / len(data)), 2), 6)
        # The same number of steps for any log: a large one takes larger steps, and a small one more epochs.
        # Epochs are whole, since a part of one favours the pairs that it happens to hold.
        size = self.batch_size if "batch_size" in self.model_fields_set else FAST["batch_size"]
        batches = shareable(passes * len(data) / size / FAST_STEPS)
        epochs = min(max(round(FAST_STEPS * batches * size / len(data)), passes), 40)
        return {**FAST, "epochs": epochs, "batches_per_step": batches, "cooldown": 0.4 if passes > 2 else 0.1}

    def continued(self) -> Self:
        # Whole epochs again, made cheap by smaller batches in larger steps.
        size, batches = max(self.batch_size // 4, 2), min(10 * self.batches_per_step, MOST_BATCHES)
        schedule = {"epochs": math.ceil(self.epochs * self.stop_at / 3), "stop_at": 1, "cooldown": 0.3}
        return self.with_settings(**schedule, batch_size=size, batches_per_step=batches, spectral_rounds=0)

    @property
    def carried(self) -> float:
        # The contrastive loss ignores lengths, which would grow with each update until steps had no effect.
        return 0.7 if self.contrast != "none" and self.contrast_weight else 1.0

    @property
    def mix(self) -> list[float]:
        return self.mean_of(self.first_layer, self.layers)  # Eq. 7

    def loss(self, net: Network, nodes: Tensor, views: Tensor) -> Tensor:
        triples, tau = views.squeeze(0), self.temperature
        loss, pairs = net.bpr(triples), triples[:2]
        if self.contrast == "fusion":
            # Eq. 8: 2 (α û + (1 - α) î), which is not normalised again.
            fused, units, cosines = net.fuse(triples, 2 * self.alpha, 2 * (1 - self.alpha))
            return loss + self.contrast_weight * net.contrast(fused, units, cosines, tau)  # Eq. 9
        # Each of these is a term for users plus one for items, which is twice the mean over both.
        if "pair" in self.contrast:
            loss = loss + 2 * self.contrast_weight * net.nce(pairs, pairs.flip(0), tau)  # Eq. 6
        if "self" in self.contrast:
            loss = loss + 2 * self.contrast_weight * net.nce(pairs, pairs, tau)  # Eq. 10
        return loss

    # As a part of the default model.

    def table(self, data: Interactions) -> Table:
        return self.final_table(data, Run(), None)[0]

    def trial_table(self, data: Interactions, run: Run) -> Table:
        def watch(_: Progress) -> None:
            if run.seconds_left < 0:
                raise TimeoutError

        return self.final_table(data, replace(run, watch=watch), None)[0]

    def final_table(
        self, data: Interactions, run: Run, previous: Recommender | None
    ) -> tuple[Table, Mapping[str, Floats]]:
        scorer, state = self.learn(data, run, previous)
        return scorer.tables["factors"], state

    def previous_table(self, previous: Recommender, run: Run) -> Table:
        return self._trainer(previous.data.warm, run, previous).scorer().tables["factors"]

    def variants(self, data: Interactions) -> list[Values]:
        return [] if len(data.items) > LARGE_CATALOGUE else [ONE_LAYER]

    def size_for(self, stage: Stage, data: Interactions) -> Values:
        return {"dim": 128} if stage == "fit" and len(data.items) > LARGE_CATALOGUE else {}

    def caption(self) -> str:
        return f"dim {self.dim}, layers {self.first_layer} to {self.layers}, temperature {self.temperature:g}"
