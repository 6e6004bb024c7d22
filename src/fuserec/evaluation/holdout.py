"""Held-out events, matched to a model's own numbering."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from fuserec import progress
from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation.metrics import PerUser, metrics, ndcg
from fuserec.io.reading import as_log
from fuserec.ranking import Histories, Pipeline, Ranker, Recommender, Scope, Scorer
from fuserec.ranking.filters import scope_of

CELLS_AT_ONCE = 1 << 18  # users times k


@dataclass(frozen=True)
class Holdout:
    """The users who can be scored: they were in training, and have a test item that the list may hold."""

    histories: Histories
    truth: Rows
    """Their test items that the model knows."""
    relevant: Ints
    """How many test items each has. Unknown items count, and are always missed."""
    counts: dict[str, int]
    scope: Scope = "new"

    @classmethod
    def of(cls, train: Interactions, test: Interactions, scope: Scope = "new") -> Holdout:
        user_numbers, item_numbers = train.users.find(test.users), train.items.find(test.items)
        wanted = _targets(train, test)
        users, items = user_numbers[wanted.owners()], item_numbers[wanted.indices]
        users, items = users[users >= 0], items[users >= 0]
        seen = train.events.targets.pairs.contains(users, items)
        competing = {"new": ~seen, "any": np.ones_like(seen), "seen": seen}[scope]
        scored, rows, relevant = np.unique(users[competing], return_inverse=True, return_counts=True)
        items = items[competing]
        counts = {
            "users": len(scored),
            "unknown_users": int((user_numbers < 0).sum()),
            "unknown_items": int((item_numbers < 0).sum()),
            "seen_pairs": int(seen.sum()) if scope == "new" else 0,
        }
        truth = Rows.from_pairs(rows[items >= 0], items[items >= 0], len(scored))
        return cls(Histories.of(train, scored), truth, relevant, counts, scope)

    def __len__(self) -> int:
        return len(self.relevant)

    def take(self, rows: Ints) -> Holdout:
        """Some of the users."""
        return replace(
            self,
            histories=self.histories.take(rows),
            truth=self.truth.take(rows),
            relevant=self.relevant[rows],
        )

    def hits(self, items: Ints) -> Mask:
        """Which entries of each user's list are test items."""
        return self.truth.contains(np.arange(len(self))[:, None], items)

    def lists(self, model: Scorer | Pipeline, k: int, ranker: Ranker | None = None) -> Ints:
        return model.rank(self.histories, k, self.scope, None, ranker)[0]

    def ndcg(self, items: Ints, k: int) -> float:
        return float(ndcg(self.hits(items), self.relevant, k).mean())

    def measure(
        self, rank: Callable[[Histories, int], Ints], ks: Iterable[int], items: int
    ) -> tuple[dict[str, PerUser], dict[str, float]]:
        """Each user's value of every metric, and the share of the catalogue that the lists cover."""
        if not len(self):
            raise FuserecError(
                f"Nobody can be scored: {self.counts['unknown_users']:,} test users are not in the model, "
                f"and {self.counts['seen_pairs']:,} test pairs were in training."
            )
        covered = {k: np.zeros(items + 1, bool) for k in ks}  # padding marks the spare last place
        depth = max(covered)
        size = max(CELLS_AT_ONCE // min(depth, items), 1)
        chunks = []
        with progress.bar("Evaluating", len(self), " users") as bar:
            for first in range(0, len(self), size):
                part = self.take(np.arange(first, min(first + size, len(self))))
                lists = rank(part.histories, depth)
                hits = part.hits(lists)
                values: dict[str, PerUser] = {}
                for k, marks in covered.items():
                    marks[lists[:, :k]] = True
                    values |= metrics(hits, part.relevant, k)
                chunks.append(values)
                bar.update(len(lists))
        per_user = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
        return per_user, {f"coverage@{k}": float(marks[:-1].mean()) for k, marks in covered.items()}


def evaluate(
    rec: Recommender,
    test: Interactions | Any,
    k: int | Iterable[int] = (10, 20),
    *,
    include_seen: bool = False,
) -> dict[str, float]:
    """Mean recall, NDCG, precision, hit rate, MAP and MRR, and catalogue coverage, as "ndcg@20" and so on.

    The whole catalogue competes. Also counted: `users` who were scored, `unknown_users` who could not be,
    `unknown_items`, which count as misses, and `seen_pairs`, which were in training too and are left out.

    Args:
        rec: The model.
        test: The held-out log, or anything that `read` takes. That is read as the model's own log was.
        k: The length of the lists, or several lengths.
        include_seen: Score the list that includes seen items, so that repeats count.
    """
    ks = list(k) if isinstance(k, Iterable) else [k]
    if not ks or not all(isinstance(one, Integral) and 1 <= one < 2**31 for one in ks):
        raise FuserecError(f"Each k must be a whole number of at least 1, not {k!r}.")
    holdout = Holdout.of(rec.data, as_log(test, rec.data.reading), scope_of(include_seen, False))
    per_user, coverage = holdout.measure(
        lambda histories, depth: rec.rank(histories, depth, holdout.scope).items, ks, rec.scorer.size
    )
    return {name: float(values.mean()) for name, values in per_user.items()} | coverage | holdout.counts


def _targets(train: Interactions, test: Interactions) -> Rows:
    """The test's pairs of the kinds that the model predicts."""
    ours, theirs = train.events.kinds, test.events.kinds
    if ours is None or theirs is None:
        return test.events.targets.pairs
    return test.events.select(theirs.mask(ours.targets)).pairs
