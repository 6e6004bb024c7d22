"""The items most like an item, and the users most like a user. Each is a list like any other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Events, Interactions
from fuserec.ranking.constraints import UNCONSTRAINED, Constraints
from fuserec.ranking.histories import Histories
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.results import in_batches, list_table
from fuserec.ranking.scorer import Scorer, Term
from fuserec.ranking.tables import Factors, Neighbours, unit_rows

LEAST_WEIGHT = 1e-3  # of a table, as a share of the largest, since for a new item it may be the only one


class Similarity(NamedTuple):
    """Number n is like whatever the scorer gives row n of `sources`, as a history."""

    scorer: Scorer
    sources: Events

    @classmethod
    def of_items(cls, data: Interactions, scorer: Scorer, carts: Pipeline | None) -> Similarity:
        """By all of a model's tables, or by cosine if it has only one that reads a history."""
        weights = _table_weights(scorer, scorer.terms + (carts.scorer.terms if carts else ()))
        if len(weights) > 1:
            terms = (Term(name, weight=weight) for name, weight in weights.items())
            alike = scorer.with_terms(terms)
            alike.item_vectors = _unstretched(scorer, data.is_new)
            return cls(alike, _each_alone(scorer.size))
        if scorer.factors:
            return cls._of_vectors(scorer.item_vectors)
        return cls._of_overlaps(data.pairs.transpose(scorer.size), data.pairs)

    @classmethod
    def of_users(cls, data: Interactions, scorer: Scorer) -> Similarity:
        """By cosine."""
        if scorer.factors:
            return cls._of_vectors(scorer.user_vectors(Histories.of(data)))
        return cls._of_overlaps(data.pairs, data.pairs.transpose(scorer.size))

    @classmethod
    def _of_vectors(cls, vectors: Floats) -> Similarity:
        units = unit_rows(vectors)
        return cls(Scorer(len(units), cosines=Factors(units, units)), _each_alone(len(units)))

    @classmethod
    def _of_overlaps(cls, members: Rows, holders: Rows) -> Similarity:
        """The cosine between rows of `members`, whose transpose is `holders`."""
        scales = np.maximum(members.sizes, 1).astype(np.float32) ** np.float32(-0.5)
        overlaps = Neighbours(holders, scales[holders.indices], power=0.5)
        return cls(Scorer(members.height, overlaps=overlaps), Events(members))

    def nearest(self, number: int, k: int, constraints: Constraints = UNCONSTRAINED) -> tuple[Ints, Floats]:
        """One list, and its scores."""
        found, scores = self._rank(self._histories(np.array([number])), k, constraints)
        return found[found >= 0], scores[found >= 0]

    def stream(self, data: Interactions, items: Ints, k: int, constraints: Constraints) -> Iterator[pa.Table]:
        """The lists of these items, in tables of bounded size."""
        for rows, histories in in_batches(self._histories(items), min(k, self.scorer.size)):
            lists = self._rank(histories, k, constraints)
            yield list_table(data, data.items.as_given, items[rows], *lists, key="source_id")

    def _histories(self, numbers: Ints) -> Histories:
        themselves = Rows(np.arange(len(numbers) + 1), numbers.astype(np.int32))
        return Histories(self.sources, numbers, np.full(len(numbers), -1), rejected=themselves)

    def _rank(self, histories: Histories, k: int, constraints: Constraints) -> tuple[Ints, Floats]:
        found, scores = constraints.rank(Pipeline(self.scorer), histories, k, "any")
        if self.scorer.factors:  # a list of only zeros is that of something that the model knows nothing of
            found[~((scores != 0) & (found >= 0)).any(1)] = -1
        else:
            found[scores <= 0] = -1
        return found, scores


def _table_weights(scorer: Scorer, terms: tuple[Term, ...]) -> dict[str, float]:
    """For each table that reads a history, its weight for a history of one event."""
    totals = dict.fromkeys((*scorer.factors, *scorer.neighbours), 0.0)
    for term in filter(scorer.reads_history, terms):
        totals[term.table] += term.weight
    least = LEAST_WEIGHT * (max(map(abs, totals.values()), default=0) or 1)
    return {name: max(total, least) for name, total in totals.items()}


def _unstretched(scorer: Scorer, is_new: Mask) -> Floats:
    """The item vectors, with none of a new item longer than the mean of the others in its table.

    A user's list lengthens them, to make up for the tables that know nothing of a new item. Here that would
    make any new item seem more alike than a true match.
    """
    if not is_new.any() or not scorer.factors:
        return scorer.item_vectors
    blocks = []
    for table in scorer.factors.values():
        lengths = np.linalg.norm(table.items, axis=1)
        usual = lengths[~is_new].mean()
        scales = np.divide(usual, lengths, out=np.ones_like(lengths), where=is_new & (lengths > usual))
        blocks.append(table.items * scales[:, None])
    return np.hstack(blocks)


def _each_alone(count: int) -> Events:
    return Events(Rows(np.arange(count + 1), np.arange(count, dtype=np.int32)))
