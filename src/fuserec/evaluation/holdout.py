"""Held-out pairs, matched to a model's own numbering."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from fuserec import progress
from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.evaluation.metrics import PerUser, metrics, ndcg
from fuserec.ranking import Ranker, Recommender, Scorer

CELLS_AT_ONCE = 1 << 18  # users times k


@dataclass(frozen=True)
class Holdout:
    """The users who can be scored: those who were in training and have a new item in the test."""

    users: Ints
    history: Rows
    truth: Rows
    """Their test items that the model knows."""
    relevant: Ints
    """How many test items each has. Unknown items count, and are always missed."""
    counts: dict[str, int]

    @classmethod
    def of(cls, train: Interactions, test: Interactions) -> Holdout:
        user_numbers, item_numbers = train.users.find(test.users), train.items.find(test.items)
        users, items = user_numbers[test.pairs.owners()], item_numbers[test.pairs.indices]
        users, items = users[users >= 0], items[users >= 0]
        seen = train.pairs.contains(users, items)
        scored, rows, relevant = np.unique(users[~seen], return_inverse=True, return_counts=True)
        items = items[~seen]
        counts = {
            "users": len(scored),
            "unknown_users": int((user_numbers < 0).sum()),
            "unknown_items": int((item_numbers < 0).sum()),
            "seen_pairs": int(seen.sum()),
        }
        truth = Rows.from_pairs(rows[items >= 0], items[items >= 0], len(scored))
        return cls(scored, train.pairs.take(scored), truth, relevant, counts)

    def take(self, rows: Ints) -> Holdout:
        """Some of the users."""
        parts = self.history.take(rows), self.truth.take(rows)
        return replace(
            self, users=self.users[rows], history=parts[0], truth=parts[1], relevant=self.relevant[rows]
        )

    def hits(self, items: Ints) -> Mask:
        """Which entries of each user's list are test items."""
        return self.truth.contains(self._rows, items)

    def lists(self, scorer: Scorer, k: int, ranker: Ranker = Scorer.top_k) -> Ints:
        return ranker(scorer, scorer.queries(self.users, self.history), k)[0]

    def ndcg(self, items: Ints, k: int) -> float:
        return float(ndcg(self.hits(items), self.relevant, k).mean())

    def measure(
        self, scorer: Scorer, ks: Iterable[int], ranker: Ranker = Scorer.top_k
    ) -> tuple[dict[str, PerUser], dict[str, float]]:
        """Each user's value of every metric, and the share of the catalogue that the lists cover."""
        if not len(self.users):
            raise FuserecError(
                f"Nobody can be scored: {self.counts['unknown_users']:,} test users are not in the model, "
                f"and {self.counts['seen_pairs']:,} test pairs were in training."
            )
        covered = {k: np.zeros(scorer.size + 1, bool) for k in ks}  # padding marks the spare last place
        size, chunks = max(CELLS_AT_ONCE // min(max(covered), scorer.size), 1), []
        with progress.bar("Evaluating", len(self.users), " users") as bar:
            for first in range(0, len(self.users), size):
                part = self.take(np.arange(first, min(first + size, len(self.users))))
                items = part.lists(scorer, max(covered), ranker)
                hits, values = part.hits(items), dict[str, PerUser]()
                for k, marks in covered.items():
                    marks[items[:, :k]] = True
                    values |= metrics(hits, part.relevant, k)
                chunks.append(values)
                bar.update(len(items))
        per_user = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
        return per_user, {f"coverage@{k}": float(marks[:-1].mean()) for k, marks in covered.items()}

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(len(self.users))[:, None]


def evaluate(rec: Recommender, test: Interactions, k: int | Iterable[int] = (10, 20)) -> dict[str, float]:
    """Mean recall, NDCG, precision, hit rate, MAP and MRR, and catalogue coverage, as "ndcg@20" and so on.

    Every item that a user has not trained on competes. Also counted: `users` who were scored,
    `unknown_users` who could not be, `unknown_items`, which count as misses, and `seen_pairs`, which were in
    training too and are left out.
    """
    ks = list(k) if isinstance(k, Iterable) else [k]
    if not ks or not all(isinstance(one, Integral) and 1 <= one < 2**31 for one in ks):
        raise FuserecError(f"Each k must be a whole number of at least 1, not {k!r}.")
    holdout = Holdout.of(rec.data, test)
    search = rec.index or rec.scorer
    per_user, coverage = holdout.measure(rec.scorer, ks, lambda _, queries, k: search.top_k(queries, k))
    return {name: float(values.mean()) for name, values in per_user.items()} | coverage | holdout.counts
