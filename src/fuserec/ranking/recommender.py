"""The one object that every fitted model is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fuserec.arrays import Floats, Ints, Mask
from fuserec.data import Id, Interactions
from fuserec.data.arrow import take, text_array, to_arrow
from fuserec.errors import FuserecError
from fuserec.ranking import completion, explanation, export, requests, scoring, storage, tables
from fuserec.ranking.constraints import UNCONSTRAINED, Constraints
from fuserec.ranking.facets import Facets
from fuserec.ranking.filters import USER_FILTERS, Filters, scope_of
from fuserec.ranking.histories import Histories, ListName, Scope
from fuserec.ranking.index import Index
from fuserec.ranking.info import Info
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.popularity import popularity
from fuserec.ranking.requests import Audience, History, Several
from fuserec.ranking.results import in_batches, joined, list_table, table
from fuserec.ranking.scorer import Scorer
from fuserec.ranking.similarity import Similarity


class Lists(NamedTuple):
    """A row for each user, in the model's own numbers."""

    items: Ints
    """Best first, padded with -1."""
    scores: Floats
    fallback: Mask
    """Whether the user had no history, and got the popular items."""


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """A fitted model. It answers in your own ids, as Arrow tables, and threads may share it."""

    data: Interactions
    """What it learned from."""
    scorer: Scorer
    """Its tables, and the first stage of any list that has no pipeline of its own."""
    info: Info = field(default_factory=Info)
    """The model's name and settings, and a summary of its training."""
    state: Mapping[str, Floats] = field(default_factory=dict)
    """The trained parameters, which only `update` needs."""
    pipelines: Mapping[ListName, Pipeline] = field(default_factory=dict)
    """The lists that have weights or trees of their own, over the same tables."""
    fallback: Floats | None = None
    """Each item's score for a user with no history. By default, the share of users who have it."""
    index: Index | None = None
    """What `indexed` adds. It is not saved."""

    def __post_init__(self) -> None:
        sizes = len(self.data.users), len(self.data.items)
        for name, learned in self.scorer.tables.items():
            tables.check(name, learned, *sizes)
        if self.fallback is not None:
            tables.check("fallback", self.fallback, *sizes)

    def __repr__(self) -> str:
        return f"Recommender({self.info.get('model', 'custom')}, {self.data!r})"

    def recommend(
        self,
        users: Several | Interactions | None = None,
        k: int = 10,
        **filters: Any,
    ) -> pa.Table:
        """The best items for each user: user_id, item_id, score, rank, fallback and any title.

        Every user gets min(k, eligible) distinct items, and none that they rejected. An unknown user gets
        the popular ones, marked as `fallback`.

        Args:
            users: One id or several, or a log as for `recommend_from_history`. By default, everyone.
            k: The length of each list.
            **filters: The fields of `Filters`, such as `allow`, `deny`, `where` and `include_seen`.
        """
        audience = self._audience(users)
        return joined(self._stream(audience, k, Filters.of(filters)))

    def recommend_from_history(
        self,
        history: History | Any,
        k: int = 10,
        *,
        user: Id | None = None,
        **filters: Any,
    ) -> pa.Table:
        """Like `recommend`, counting events that the model has not been trained on.

        A user whom the model knows keeps their earlier events too. Unknown items are ignored, with an
        `UnknownIdsWarning`.

        Args:
            history: One person's events, the earliest first: each an item's id, or a dict with an `item` and
                any `time` and `kind`. Or a log of many people's events, or anything that `read` takes.
            k: The length of each list.
            user: Whose events these are, if the model may know them.
            **filters: The fields of `Filters`, such as `allow`, `deny`, `where` and `include_seen`.
        """
        if not requests.is_log(history, self.data.items):
            audience = requests.of_history(self.data, user, history)
        elif user is None:
            audience = requests.of_log(self.data, history)
        else:
            raise FuserecError("A log names its own users. Give `user` only with one person's events.")
        return joined(self._stream(audience, k, Filters.of(filters)))

    def stream(
        self,
        users: Several | Interactions | None = None,
        k: int = 10,
        **filters: Any,
    ) -> Iterator[pa.Table]:
        """The rows of `recommend`, in tables of bounded size.

        Args:
            users: One id or several, or a log. By default, everyone.
            k: The length of each list.
            **filters: The fields of `Filters`, such as `allow`, `deny`, `where` and `include_seen`.
        """
        return self._stream(self._audience(users), k, Filters.of(filters))

    def complete(self, items: Several | Any, k: int = 10, user: Id | None = None, **filters: Any) -> pa.Table:
        """What goes with a cart: basket_id, item_id, score, rank, fallback, any title and any user_id.

        The items of the cart are never listed, but those that its user has had before may be. Unknown items
        are ignored, with an `UnknownIdsWarning`. Only the default model, of a log with baskets or visits, can
        do this.

        Args:
            items: The ids in one cart. Or many carts, as a file or frame with the columns basket, item and
                optionally user.
            k: The length of each list.
            user: Whose cart it is, so that their history counts.
            **filters: The fields of `Filters`, such as `allow`, `deny`, `where` and `only_seen`.
        """
        return joined(self.stream_completions(items, k, user, **filters))

    def stream_completions(
        self, items: Several | Any, k: int = 10, user: Id | None = None, **filters: Any
    ) -> Iterator[pa.Table]:
        """The rows of `complete`, in tables of bounded size.

        Args:
            items: One cart, or a file or frame of many.
            k: The length of each list.
            user: Whose cart it is.
            **filters: The fields of `Filters`.
        """
        return completion.stream(self, items, k, user, Filters.of(filters))

    def rank(
        self, histories: Histories, k: int, scope: Scope = "new", constraints: Constraints = UNCONSTRAINED
    ) -> Lists:
        """What every recommendation comes from, in the model's own numbers and unchecked.

        Args:
            histories: Whom to rank for.
            k: The length of each list.
            scope: Which of a user's items compete.
            constraints: What `constraints` made of a request's filters.
        """
        ranker = self.index.top_k if self.index else None
        items, scores = constraints.rank(self.pipeline(scope), histories, k, scope, ranker)
        cold = histories.is_empty
        if np.count_nonzero(cold):
            cold_histories = histories.take(np.flatnonzero(cold))
            items[cold], scores[cold] = constraints.rank(self._fallback, cold_histories, k, scope)
        return Lists(items, scores, cold)

    def constraints(self, filters: Filters) -> Constraints:
        """Filters in the model's own numbers, for `rank`.

        Args:
            filters: Those of a request. What differs by user is left to their `scope` and `histories`.
        """
        return filters.constraints(self.data.items, self._facets)

    def pipeline(self, scope: ListName) -> Pipeline:
        """How a list is made.

        Args:
            scope: Which of a user's items compete in it: "new", "any" or "seen". Or a list for carts.
        """
        return self.pipelines.get(scope) or Pipeline(self.scorer)

    def score(self, pairs: Any, *, include_seen: bool = False, only_seen: bool = False) -> pa.Table:
        """The score of each pair, in the order given: user_id, item_id, score.

        It is the score that the item has in the user's whole list with no filters, trees included. An unknown
        user gets the fallback's score, and an unknown item null. Both are named in an `UnknownIdsWarning`.

        Args:
            pairs: A list of (user, item), or a file or frame with a column of each.
            include_seen: Score as in the list that includes seen items.
            only_seen: Score as in the list of only those.
        """
        from fuserec.io.pairs import read_pairs

        scope, asked = scope_of(include_seen, only_seen), read_pairs(pairs, self.data.reading)
        return scoring.score_table(self, asked, scope)

    def pair_scores(self, users: Ints, items: Ints, scope: Scope = "new") -> Floats:
        """What `score` comes from, in the model's own numbers and unchecked.

        Args:
            users: The user of each pair, or -1 for the fallback's score.
            items: The item of each. The score of -1 means nothing.
            scope: The list to score as in.
        """
        return scoring.pair_scores(
            self.data, self.pipeline(scope), self._fallback.scorer, users, items, scope
        )

    def similar_items(self, item: Several | None = None, k: int = 10, **filters: Any) -> pa.Table:
        """The items most like an item: item_id, score, rank and any title.

        Args:
            item: One id. Or a list of ids, or by default every item: each row then starts with a source_id.
            k: The length of each list.
            **filters: `allow`, `deny`, `where` and `max_per`, as in `Filters`.
        """
        if item is None or not requests.is_one(item):
            return joined(self.stream_similar(item, k, **filters))
        number = requests.number_of(self.data.items, item, "item")
        constraints = self.constraints(Filters.of(filters, without=USER_FILTERS))
        items, scores = self._item_similarity.nearest(number, requests.checked_k(k), constraints)
        return table(self._items(items, score=scores, rank=np.arange(len(items)) + 1))

    def stream_similar(self, items: Several | None = None, k: int = 10, **filters: Any) -> Iterator[pa.Table]:
        """The rows of `similar_items` for many items, in tables of bounded size.

        Args:
            items: Their ids, or by default all. Unknown ones are ignored, with an `UnknownIdsWarning`.
            k: The length of each list.
            **filters: `allow`, `deny`, `where` and `max_per`, as in `Filters`.
        """
        ids = self.data.items
        numbers = np.arange(len(ids)) if items is None else requests.known_items(ids, items, "request")
        constraints = self.constraints(Filters.of(filters, without=USER_FILTERS))
        return self._item_similarity.stream(self.data, numbers, requests.checked_k(k), constraints)

    def similar_users(self, user: Id, k: int = 10) -> pa.Table:
        """The users most like this one, by cosine: user_id, score, rank.

        Args:
            user: Their id.
            k: How many to list.
        """
        number = requests.number_of(self.data.users, user, "user")
        users, scores = self._user_similarity.nearest(number, requests.checked_k(k))
        ranks = to_arrow(np.arange(len(users)) + 1)
        return table({"user_id": self.data.users.take(users), "score": to_arrow(scores), "rank": ranks})

    def explain(
        self,
        user: Id | None,
        item: Id,
        *,
        history: History = (),
        include_seen: bool = False,
        only_seen: bool = False,
    ) -> pa.Table:
        """Where a score comes from: reason, item_id, contribution and any title, largest first.

        The contributions add up to the item's score in a list with no filters.

        Args:
            user: Whose score it is, or None for someone known only by `history`.
            item: The item's id.
            history: Further events, as in `recommend_from_history`.
            include_seen: Explain the list that includes seen items.
            only_seen: Explain the list of only those.
        """
        scope = scope_of(include_seen, only_seen)
        histories = requests.of_history(self.data, user, history).histories
        if histories.is_empty[0]:
            who = "The history has no known item" if user is None else f"The model has no user {user!r}"
            raise FuserecError(f"{who}, so the list is simply the most popular items.")
        target = requests.number_of(self.data.items, item, "item")
        shares = explanation.explain(self.pipeline(scope), histories, target, scope)
        columns = self._items(shares.items, contribution=shares.sizes)
        return table({"reason": text_array(shares.reasons), **columns})

    def history(self, user: Id) -> pa.Table:
        """A user's past items, each once and the latest first if the log had an order: item_id and any title.

        Args:
            user: Their id.
        """
        items = self.data.events.rows.row(requests.number_of(self.data.users, user, "user"))
        if self.data.events.has_order:
            items = items[::-1]
        firsts = np.unique(items, return_index=True)[1]
        return table(self._items(items[np.sort(firsts)]))

    def indexed(self, recall: float = 0.95) -> Recommender:
        """The same model with an approximate search, which pays for a catalogue of millions.

        Where that would be no quicker than the exact search, `index` is None and the lists stay exact.

        Args:
            recall: The share of each exact top 10 to find. `index.recall` says what it does find.
        """
        users = np.random.default_rng(0).permutation(len(self.data.users))[:512]
        tuning = self.scorer.queries(Histories.of(self.data, users[: max(len(users) // 2, 1)]))
        check = self.scorer.queries(Histories.of(self.data, users[len(users) // 2 :]))
        return replace(self, index=Index.of(self.scorer, tuning, check, recall))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, atomically. Only an earlier model is ever replaced.

        Args:
            path: The model's folder.
        """
        saved = storage.Saved(self.data, self.scorer, self.info, self.state, self.pipelines, self.fallback)
        storage.write(Path(path), saved)

    def export(self, path: str | PathLike[str]) -> None:
        """Write ids and vectors as Parquet and NumPy. Their inner product is the score.

        Item-item weights and trees cannot go along, and a `PartialExportWarning` says so.

        Args:
            path: A folder that is new, empty or an earlier export.
        """
        export.write(Path(path), self.data, self.pipeline("new"))

    def _audience(self, users: Several | Interactions | None) -> Audience:
        if isinstance(users, Interactions):
            return requests.of_log(self.data, users)
        return requests.of_users(self.data, None if users is None else requests.listed(users))

    def _stream(self, audience: Audience, k: int, filters: Filters) -> Iterator[pa.Table]:
        k, scope, constraints = requests.checked_k(k), filters.scope, self.constraints(filters)
        ids = self.data.users.as_given if audience.ids is None else audience.ids
        places = audience.histories.users if audience.ids is None else np.arange(len(ids))
        batches = in_batches(filters.histories(self.data, audience), min(k, self.scorer.size))
        return (
            list_table(self.data, ids, places[rows], *self.rank(histories, k, scope, constraints))
            for rows, histories in batches
        )

    def _items(self, items: Ints, **values: NDArray[Any]) -> dict[str, pa.Array]:
        """The columns item_id, those given, and any title. Item -1 is null."""
        columns = {"item_id": self.data.items.take(items)} | {name: to_arrow(v) for name, v in values.items()}
        return columns if self.data.titles is None else columns | {"title": take(self.data.titles, items)}

    @cached_property
    def _facets(self) -> Facets:
        return Facets(self.data.attributes)

    @cached_property
    def _fallback(self) -> Pipeline:
        scores = popularity(self.data) if self.fallback is None else self.fallback
        return Pipeline(Scorer(self.scorer.size, bias=scores))

    @cached_property
    def _item_similarity(self) -> Similarity:
        return Similarity.of_items(self.data, self.scorer, self.pipelines.get("cart"))

    @cached_property
    def _user_similarity(self) -> Similarity:
        return Similarity.of_users(self.data, self.scorer)


def load(path: str | PathLike[str]) -> Recommender:
    """Open a saved model, of this release or an earlier one.

    Args:
        path: The model's folder.
    """
    saved = storage.read(Path(path))
    try:
        return Recommender(*saved)
    except FuserecError as error:
        raise FuserecError(f"The model in {path} is damaged. {error}") from None
