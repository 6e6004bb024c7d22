"""A part of the training data, held back to choose settings and weights."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuserec.blending.blend import Blend
from fuserec.blending.parts import Parts
from fuserec.blending.shortlist import Shortlist
from fuserec.data import Interactions
from fuserec.data.splitting import SplitBy
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.ranking import Ranker, Scorer
from fuserec.ranking.recommender import popularity

DEPTH = 20
METRIC = f"ndcg@{DEPTH}"
SHARE = 0.1
FEWEST_USERS, FEWEST_PAIRS = 30, 200  # below which a choice would be mostly luck
LISTED = 64


class Blended(NamedTuple):
    score: float
    blend: Blend


@dataclass(frozen=True)
class Validation:
    train: Interactions
    holdout: Holdout
    by: str

    @classmethod
    def of(cls, data: Interactions, seed: int) -> Validation | None:
        """By time where that leaves enough users to score, else at random. None if the log is too small."""
        timed = data.times is not None and data.times.min() < data.times.max()
        ways: list[SplitBy] = ["time", "last", "random"] if timed else ["random"]
        for by in ways:
            try:
                train, held = data.split(SHARE, by, seed)
            except FuserecError:
                continue
            if validation := cls.on(train, held, by):
                return validation
        return None

    @classmethod
    def on(cls, train: Interactions, held: Interactions, by: str) -> Validation | None:
        """None if too little of `held` can be scored."""
        holdout = Holdout.of(train, held)
        enough = len(holdout.users) >= FEWEST_USERS and len(holdout.truth.indices) >= FEWEST_PAIRS
        return cls(train, holdout, by) if enough else None

    def sample(self, scores: float) -> Validation:
        """The same with fewer users, so that ranking for them takes about this many scores."""
        count = int(np.clip(scores / len(self.train.items), 1000, 20_000))
        if count >= len(self.holdout.users):
            return self
        rows = np.sort(np.random.default_rng(0).choice(len(self.holdout.users), count, replace=False))
        return replace(self, holdout=self.holdout.take(rows))

    def score(self, scorer: Scorer, ranker: Ranker = Scorer.top_k) -> float:
        return self.holdout.ndcg(self.holdout.lists(scorer, DEPTH, ranker), DEPTH)

    def summary(self, **scores: float) -> dict[str, object]:
        about = {"by": self.by, "users": len(self.holdout.users), "metric": METRIC}
        return about | {"scores": {**scores, "popularity": self.score(popularity(self.train))}}

    def blend(
        self,
        parts: Parts,
        start: Blend,
        passes: int = 3,
        ranker: Ranker = Scorer.top_k,
        fixed: Container[str] = (),
    ) -> Blended:
        """The best weights near `start`. Each pass searches on the lists of the last, and is then checked."""
        blend, tried = start, []
        for left in range(passes, -1, -1):
            lists = self.holdout.lists(parts.scorer(blend), LISTED if left else DEPTH, ranker)
            tried.append(Blended(self.holdout.ndcg(lists, DEPTH), blend))
            if left:
                # Most users have half the catalogue to choose from.
                listed = lists[:, : len(self.train.items) // 2 + 1]
                blend = Shortlist(parts, self.holdout, listed, blend, self.by != "random").improved(fixed)
        return max(tried, key=lambda one: one.score)
