"""The baseline that every model has to beat."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fuserec.models.base import Learned, Model
from fuserec.training.run import Run

if TYPE_CHECKING:
    from fuserec.data import Interactions
    from fuserec.ranking import Recommender


class Popular(Model):
    """The items that most users have."""

    name = "popular"

    def learn(self, data: Interactions, run: Run, previous: Recommender | None = None) -> Learned:
        from fuserec.ranking import Scorer
        from fuserec.ranking.popularity import popularity

        return Learned(Scorer(len(data.items), bias=popularity(data)))
