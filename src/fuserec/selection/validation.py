"""A part of the training data, held back to choose settings and weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.data.splitting import SplitBy
from fuserec.errors import FuserecError
from fuserec.evaluation import Holdout
from fuserec.ranking import Pipeline, Ranker, Scope, Scorer
from fuserec.ranking.info import ValidationSummary
from fuserec.ranking.popularity import popularity
from fuserec.selection.part import has, kinds_of

DEPTH = 20
METRIC = f"ndcg@{DEPTH}"
SHARE = 0.1
AMPLE_USERS, WIDER_SHARE = 200, 0.25  # with fewer users in the latest tenth, more is held out
RETURNING = 0.02  # the least share of the users that a split by time must score
NEW_SHARE = 0.05  # of the items, which are held out whole
FEWEST_USERS, FEWEST_PAIRS = 30, 200  # below which a choice would be mostly luck


@dataclass(frozen=True)
class Validation:
    train: Interactions
    holdouts: Mapping[Scope, Holdout]
    """For each list that enough of the held-out events can judge."""
    by: str
    share: float = SHARE
    report: Callable[[float], None] = lambda score: None
    """Takes the score of each check of a training, and may raise to end it."""
    held: Interactions | None = None
    """The events that are held out."""

    @classmethod
    def of(cls, data: Interactions, seed: int) -> Validation | None:
        """Looking forward if that leaves enough users to score, else at random. None for a tiny log."""
        if not has(data, "order"):
            return cls._split(data, "random", seed)
        # Where each event is a step of its own, the next one is what matters.
        by_time = None if data.events.ordered else cls._by_time(data, seed)
        return by_time or cls._split(data, "last", seed) or cls._split(data, "random", seed)

    @classmethod
    def _by_time(cls, data: Interactions, seed: int) -> Validation | None:
        """None if hardly anyone returns, as in a log of sessions."""
        found = cls._split(data, "time", seed)
        if found is None or len(found.holdout) < AMPLE_USERS:
            found = cls._split(data, "time", seed, WIDER_SHARE) or found
        if found is None or len(found.holdout) < RETURNING * len(found.train.users):
            return None
        # Kinds of event bring more terms than a few users can weigh.
        return None if kinds_of(data) and len(found.holdout) < AMPLE_USERS else found

    @classmethod
    def _split(cls, data: Interactions, by: SplitBy, seed: int, share: float = SHARE) -> Validation | None:
        try:
            train, held = data.split(share, by, seed)
        except FuserecError:
            return None
        found = cls.on(_with_new_items(train, held, seed), held, by)
        return found and replace(found, share=share)

    @classmethod
    def on(cls, train: Interactions, held: Interactions, by: str) -> Validation | None:
        """None if too little of `held` can be scored."""
        targets = train.events.targets
        has_repeats = len(targets) > len(targets.pairs.indices)
        scopes: tuple[Scope, ...] = get_args(Scope) if has_repeats else ("new",)
        holdouts = {scope: Holdout.of(train, held, scope) for scope in scopes}
        enough = {
            scope: holdout
            for scope, holdout in holdouts.items()
            if len(holdout) >= FEWEST_USERS and len(holdout.truth.indices) >= FEWEST_PAIRS
        }
        return cls(train, enough, by, held=held) if enough else None

    @property
    def holdout(self) -> Holdout:
        """The one that settings are chosen on: that of new items, if there is one."""
        return next(iter(self.holdouts.values()))

    def sample(self, scores: float) -> Validation:
        """The same with fewer users, so that ranking for them takes about this many scores."""
        count = int(np.clip(scores / len(self.train.items), 1000, 20_000))
        return replace(self, holdouts={scope: sampled(one, count) for scope, one in self.holdouts.items()})

    def score(self, model: Scorer | Pipeline, ranker: Ranker | None = None) -> float:
        return self.holdout.ndcg(self.holdout.lists(model, DEPTH, ranker), DEPTH)

    def summary(self, **scores: float) -> ValidationSummary:
        popular = self.score(Scorer(len(self.train.items), bias=popularity(self.train)))
        scores = {**scores, "popularity": popular}
        return {
            "by": self.by,
            "share": self.share,
            "users": len(self.holdout),
            "metric": METRIC,
            "scores": scores,
        }


def _with_new_items(train: Interactions, held: Interactions, seed: int) -> Interactions:
    """Where few held-out events are of new items, some listed items lose their events and so become new."""
    if train.catalogue is None:
        return train
    numbers = train.items.find(held.items)[held.pairs.indices]
    if np.count_nonzero(train.is_new[numbers] & (numbers >= 0)) >= NEW_SHARE / 2 * len(numbers):
        return train
    is_hidden = np.random.default_rng(seed).random(len(train.items)) < NEW_SHARE
    is_hidden &= train.catalogue.ids.find(train.items) >= 0
    # Losing a very popular item would skew all that is chosen.
    is_hidden &= train.item_degrees < max(NEW_SHARE / 5, 2 / len(train.warm.items)) * len(train)
    return train.select(~is_hidden[train.events.items])


def sampled(holdout: Holdout, count: int) -> Holdout:
    if count >= len(holdout):
        return holdout
    return holdout.take(np.sort(np.random.default_rng(0).choice(len(holdout), count, replace=False)))


def evenly(rows: Ints, most: float) -> Ints:
    """At most so many of the rows, spread over them all."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, int(most)).astype(np.int64)]
