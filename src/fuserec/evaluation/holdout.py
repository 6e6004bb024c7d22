"""Held-out events, matched to a model's own numbering."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data import Ids, Interactions
from fuserec.evaluation.metrics import ndcg
from fuserec.ranking import Histories, Pipeline, Ranker, Scope, Scorer, requests


@dataclass(frozen=True)
class Holdout:
    """The users who can be scored: they have a history, and a test item that the list may hold."""

    histories: Histories
    truth: Rows
    """Their test items that the model knows."""
    relevant: Ints
    """How many test items each has. Unknown items count, and the model always misses them."""
    counts: dict[str, int]
    scope: Scope = "new"
    new_items: Rows | None = None
    """Their test items that have no training event, known or not, as `item_numbers` numbers them."""

    @classmethod
    def of(
        cls, train: Interactions, test: Interactions, scope: Scope = "new", later: Interactions | None = None
    ) -> Holdout:
        """Match a test log to a training log.

        Args:
            train: What the model learned from.
            test: The held-out events.
            scope: Which of a user's items compete.
            later: Histories that the model was not trained on. Their users are scored, and no others.
        """
        user_ids, histories = _audience(train, later)
        user_numbers, numbers = user_ids.find(test.users), item_numbers(train.items, test.items, test.items)
        wanted = _targets(train, test)
        wanted = wanted.select(user_numbers[wanted.owners()] >= 0)
        users, items = user_numbers[wanted.owners()], numbers[wanted.indices]
        seen = histories.events.targets.pairs.contains(histories.rows[users], items)
        if later is not None:  # it may have items that the model lacks
            had = _targets(train, later)
            rows, columns = later.users.find(test.users), later.items.find(test.items)
            seen |= had.contains(rows[wanted.owners()], columns[wanted.indices])
        competing = {"new": ~seen, "any": np.ones_like(seen), "seen": seen}[scope]
        scored, rows, relevant = np.unique(users[competing], return_inverse=True, return_counts=True)
        items = items[competing]
        counts = {
            "users": len(scored),
            "unknown_users": int((user_numbers < 0).sum()),
            "unknown_items": int((~test.is_new[numbers >= len(train.items)]).sum()),
            "seen_pairs": int(seen.sum()) if scope == "new" else 0,
        }
        is_known = items < len(train.items)
        is_new = np.append(train.is_new, True).take(items, mode="clip")
        truth, new = (Rows.from_pairs(rows[keep], items[keep], len(scored)) for keep in (is_known, is_new))
        return cls(histories.take(scored), truth, relevant, counts, scope, new)

    def __len__(self) -> int:
        return len(self.relevant)

    def take(self, rows: Ints) -> Holdout:
        """Some of the users."""
        return replace(
            self,
            histories=self.histories.take(rows),
            truth=self.truth.take(rows),
            relevant=self.relevant[rows],
            new_items=self.new_items and self.new_items.take(rows),
        )

    def hits(self, items: Ints) -> Mask:
        """Which entries of each user's list are test items."""
        return self.truth.contains(np.arange(len(self))[:, None], items)

    def lists(self, model: Scorer | Pipeline, k: int, ranker: Ranker | None = None) -> Ints:
        return model.rank(self.histories, k, self.scope, None, ranker)[0]

    def ndcg(self, items: Ints, k: int) -> float:
        return float(ndcg(self.hits(items), self.relevant, k).mean())


def item_numbers(known: Ids, tested: Ids, asked: Ids) -> Ints:
    """The model's number for each item. The test's other items follow those, and any other item is -1.

    Args:
        known: The model's items.
        tested: The test's items.
        asked: The items to number.
    """
    numbers, in_test = known.find(asked), tested.find(asked)
    return np.where((numbers < 0) & (in_test >= 0), len(known) + in_test, numbers)


def _audience(train: Interactions, later: Interactions | None) -> tuple[Ids, Histories]:
    if later is None:
        return train.users, Histories.of(train)
    audience = requests.of_log(train, later)
    assert audience.ids is not None
    return Ids(audience.ids.cast(pa.string())), audience.histories


def _targets(train: Interactions, test: Interactions) -> Rows:
    """The test's pairs of the kinds that the model predicts."""
    ours, theirs = train.events.kinds, test.events.kinds
    if ours is None or theirs is None:
        return test.events.targets.pairs
    return test.events.select(theirs.mask(ours.targets)).pairs
