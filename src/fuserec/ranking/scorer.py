"""The first stage's score: a sum of terms, each a weighting of the user's events times a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Ids
from fuserec.kernels.threads import in_threads
from fuserec.ranking import products
from fuserec.ranking.histories import Histories, ListName, Scope
from fuserec.ranking.search import Queries, Search, best_candidates
from fuserec.ranking.tables import Factors, Neighbours, Table, prepared, stacked, widened
from fuserec.ranking.weighting import Weighted, Weighting, weigh

USERS_A_THREAD = 256


class Term(NamedTuple):
    table: str
    weighting: Weighting = Weighting()
    weight: float = 1.0
    reason: str | None = None
    """What an explanation calls it. By default "past item", or "popularity" for a number for each item."""


Ranker = Callable[["Scorer", Queries, int, Mask | None], tuple[Ints, Floats]]
"""What can stand in for `Scorer.top_k`, such as an index or a search on a GPU."""


class _ItemVectors:
    """Worked out on first use, and then shared by the scorers over the same tables."""

    def __init__(self, size: int, blocks: list[Floats]) -> None:
        self.blocks = blocks or [np.empty((size, 0), np.float32)]

    @cached_property
    def joined(self) -> Floats:
        return self.blocks[0] if len(self.blocks) == 1 else np.hstack(self.blocks)

    @cached_property
    def scales(self) -> Floats:
        lengths = np.sqrt(np.einsum("ij,ij->i", self.joined, self.joined))
        scales: Floats = 1 / np.maximum(lengths, np.float32(1e-15))
        return scales


class Scorer:
    """Scores every item for any history.

    Args:
        size: The number of items.
        tables: Each by its name. To begin with, each is one term, in which all past items count equally.
    """

    def __init__(self, size: int, **tables: Table | None) -> None:
        given = {name: prepared(table) for name, table in tables.items() if table is not None}
        self.size = size
        self.factors = {name: table for name, table in given.items() if isinstance(table, Factors)}
        item_item = {name: table for name, table in given.items() if isinstance(table, Neighbours)}
        self._stack, self.neighbours = stacked(item_item)
        self.tables: dict[str, Table] = {**given, **self.neighbours}
        self.terms = tuple(Term(name) for name in given)
        self._item_vectors = _ItemVectors(size, [table.items for table in self.factors.values()])

    def with_terms(self, terms: Iterable[Term]) -> Scorer:
        """Another sum over the same tables, which are shared and not copied.

        Args:
            terms: Each names one of the tables.
        """
        scorer = copy(self)
        scorer.terms = tuple(terms)
        for derived in ("weightings", "bias", "search", "_weights", "_neighbour_weights"):
            vars(scorer).pop(derived, None)
        return scorer

    def rank(
        self,
        histories: Histories,
        k: int,
        scope: Scope = "new",
        allowed: Mask | None = None,
        ranker: Ranker | None = None,
    ) -> tuple[Ints, Floats]:
        """Each history's best items and their scores. Ties go to the lower item, and -1 pads a short list.

        Args:
            histories: Whom to score for.
            k: The length of each list.
            scope: Which of a user's items compete: "new", "any" or "seen".
            allowed: A flag for each item, or None for all.
            ranker: What searches in place of `top_k`.
        """
        if scope != "seen":
            return (ranker or Scorer.top_k)(self, self.queries(histories, scope), k, allowed)
        candidates = histories.repeatable()
        if allowed is not None:
            candidates = candidates.select(allowed[candidates.indices])
        scores = self.term_scores(histories, candidates) @ self.term_weights
        return best_candidates(candidates, scores, min(k, self.size))

    def top_k(self, queries: Queries, k: int, allowed: Mask | None = None) -> tuple[Ints, Floats]:
        """Each query's best items and their scores, by the exact search.

        Args:
            queries: What the method `queries` gave.
            k: The length of each list.
            allowed: A flag for each item, or None for all.
        """
        return self.search.top_k(queries, k, allowed)

    def queries(self, histories: Histories, scope: Scope = "new") -> Queries:
        """All the terms of each history, gathered into one vector and one sum of item-item rows.

        Args:
            histories: Whom to score for.
            scope: With "new", the items that a user has had are excluded.
        """
        weighted = weigh(histories, self.weightings)
        vectors = self._vectors(histories.users, weighted)
        if not self.neighbours:
            return Queries(vectors, histories.excluded(scope))
        indptr, rows, amounts = products.stacked_rows(
            *weighted.past, weighted.amounts, *self._neighbour_weights, self.size
        )
        return Queries(vectors, histories.excluded(scope), Rows(indptr, rows), amounts)

    def user_vectors(self, histories: Histories) -> Floats:
        """What `item_vectors` are multiplied by.

        Args:
            histories: Whom to score for.
        """
        return self._vectors(histories.users, weigh(histories, self.weightings))

    def term_scores(self, histories: Histories, candidates: Rows) -> Floats:
        """A row for each candidate and a column for each term, before the term's weight.

        Args:
            histories: Whom to score for.
            candidates: A row of items for each history.
        """
        scores = np.empty((len(candidates.indices), len(self.terms)), np.float32)

        def fill(first: int, last: int) -> None:
            rows = np.arange(first, last)
            out = scores[candidates.indptr[first] : candidates.indptr[last]]
            self._fill_term_scores(histories.take(rows), candidates.take(rows), out)

        in_threads(fill, candidates.height, USERS_A_THREAD)
        return scores

    @property
    def term_weights(self) -> Floats:
        """The weight of each term."""
        return np.array([term.weight for term in self.terms], np.float32)

    @cached_property
    def weightings(self) -> tuple[Weighting, ...]:
        """The distinct ones, so that each is computed once."""
        return tuple(dict.fromkeys(term.weighting for term in self.terms if self.reads_history(term)))

    @cached_property
    def bias(self) -> Floats | None:
        """The sum of the terms that are the same for everyone."""
        tables = ((term.weight, self.tables[term.table]) for term in self.terms)
        shares = [np.float32(weight) * table for weight, table in tables if isinstance(table, np.ndarray)]
        return np.sum(shares, axis=0) if shares else None

    @cached_property
    def search(self) -> Search:
        """The exact search over these tables."""
        return Search(self.item_vectors, self.bias, self._stack)

    @cached_property
    def item_vectors(self) -> Floats:
        """Those of every table of vectors, side by side."""
        return self._item_vectors.joined

    @property
    def item_scales(self) -> Floats:
        """What brings each of `item_vectors` to length 1."""
        return self._item_vectors.scales

    def reads_history(self, term: Term) -> bool:
        """Whether a term depends on the user.

        Args:
            term: One of `terms`.
        """
        return term.table in self.factors or term.table in self.neighbours

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        """For each table that reads histories, the weight of each weighting."""
        weights = {
            name: np.zeros(len(self.weightings), np.float32) for name in (*self.factors, *self.neighbours)
        }
        for term in filter(self.reads_history, self.terms):
            weights[term.table][self.weightings.index(term.weighting)] += term.weight
        return weights

    @cached_property
    def _neighbour_weights(self) -> tuple[Floats, Floats]:
        powers = np.array([table.power for table in self.neighbours.values()])
        return np.stack([self._weights[name] for name in self.neighbours]), powers

    def _vectors(self, users: Ints, weighted: Weighted) -> Floats:
        vectors, offset = np.zeros((len(users), self.item_vectors.shape[1]), np.float32), 0
        for name, table in self.factors.items():
            add_user_vectors(table, users, weighted, self._weights[name], vectors, offset)
            offset += table.items.shape[1]
        return vectors

    def _fill_term_scores(self, histories: Histories, candidates: Rows, out: Floats) -> None:
        weighted = weigh(histories, self.weightings)
        for name, table in self.tables.items():
            terms = [number for number, term in enumerate(self.terms) if term.table == name]
            if isinstance(table, np.ndarray):
                out[:, terms] = table[candidates.indices, None]
                continue
            columns = [self.weightings.index(self.terms[number].weighting) for number in terms]
            if isinstance(table, Factors):
                for number, column in zip(terms, columns, strict=True):
                    out[:, number] = _vector_scores(table, histories.users, weighted, column, candidates)
                continue
            for first in range(0, len(terms), products.LANES):
                some = slice(first, first + products.LANES)
                out[:, terms[some]] = _neighbour_scores(table, weighted, columns[some], candidates)


def add_user_vectors(
    table: Factors, users: Ints, weighted: Weighted, weights: Floats, out: Floats, offset: int = 0
) -> None:
    """Add one table's vectors of these users, under each weighting and times its weight."""
    own = table.items[:0] if table.own is None else table.own
    histories = users.astype(np.int64, copy=False), *weighted.past, weighted.amounts
    products.add_user_vectors(*histories, weights, own, table.history, table.unit, offset, out)


def _vector_scores(table: Factors, users: Ints, weighted: Weighted, column: int, candidates: Rows) -> Floats:
    weights = np.zeros(weighted.amounts.shape[1], np.float32)
    weights[column] = 1
    vectors = np.zeros((len(users), table.items.shape[1]), np.float32)
    add_user_vectors(table, users, weighted, weights, vectors)
    scores = np.empty(len(candidates.indices), np.float32)
    products.vector_scores(vectors, table.items, *candidates, scores)
    return scores


def _neighbour_scores(table: Neighbours, weighted: Weighted, columns: list[int], candidates: Rows) -> Floats:
    amounts = np.zeros((len(weighted.amounts), products.LANES), np.float32)
    amounts[:, : len(columns)] = weighted.amounts[:, columns]
    scores = np.zeros((len(candidates.indices), products.LANES), np.float32)
    products.neighbour_scores(
        *weighted.past, amounts, *table.rows, table.weights, table.power, *candidates, scores
    )
    return scores[:, : len(columns)]


def with_tables(
    scorers: Mapping[ListName, Scorer], size: int, tables: Mapping[str, Table]
) -> dict[ListName, Scorer]:
    """The same terms over other tables, which the scorers again share."""
    shared = Scorer(size, **tables)
    return {scope: shared.with_terms(scorer.terms) for scope, scorer in scorers.items()}


def widened_tables(scorer: Scorer, known: Ids, items: Ids) -> dict[str, Table]:
    """The tables of a scorer of the known items, among these, which include them."""
    numbers = items.find(known)
    return {name: widened(table, numbers, len(items)) for name, table in scorer.tables.items()}
