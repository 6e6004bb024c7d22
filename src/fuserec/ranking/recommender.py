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

from fuserec import progress
from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Id, Ids, Interactions
from fuserec.data.arrow import take, text_array, to_arrow
from fuserec.errors import FuserecError
from fuserec.ranking import asking, explanation, export, storage
from fuserec.ranking.asking import Several
from fuserec.ranking.index import Index
from fuserec.ranking.scorer import Scorer
from fuserec.ranking.similarity import Similarity
from fuserec.ranking.tables import Names, flatten, table

ROWS_AT_ONCE = 1 << 19  # of a streamed result


class Lists(NamedTuple):
    """A row for each user, in the model's own numbers."""

    items: Ints
    """Best first, padded with -1."""
    scores: Floats
    fallback: Mask
    """Whether the user had no history, and got the popular items."""


@dataclass(frozen=True, eq=False, repr=False)
class Recommender:
    """Answers queries in the user's own ids, as Arrow tables. Safe to share between threads."""

    data: Interactions
    """What it learned from."""
    scorer: Scorer
    info: Mapping[str, Any] = field(default_factory=dict)
    """The model's name and settings, and a summary of its training."""
    state: Mapping[str, Floats] = field(default_factory=dict)
    """The trained parameters, which only `update` needs."""
    index: Index | None = None
    """What `indexed` adds. It is not saved."""

    def __post_init__(self) -> None:
        self.scorer.check()

    def __repr__(self) -> str:
        return f"Recommender({self.info.get('model', 'custom')}, {self.data!r})"

    def recommend(
        self,
        users: Several | Interactions | None = None,
        k: int = 10,
        *,
        allow: Several | None = None,
        deny: Several | None = None,
        include_seen: bool = False,
    ) -> pa.Table:
        """The best items for each user: user_id, item_id, score, rank, fallback and any title.

        Every user gets min(k, eligible) distinct items. An unknown user gets the most popular ones, marked
        as `fallback`.

        Args:
            users: One id or several, or a log as for `recommend_from_history`. By default, everyone.
            allow: Recommend only these items.
            deny: Never recommend these.
            include_seen: Let a user's past items be recommended again.
        """
        first, *others = self.stream(users, k, allow=allow, deny=deny, include_seen=include_seen)
        return pa.concat_tables([first, *others]) if others else first

    def recommend_from_history(
        self,
        history: Several | Interactions,
        k: int = 10,
        *,
        user: Id | None = None,
        allow: Several | None = None,
        deny: Several | None = None,
        include_seen: bool = False,
    ) -> pa.Table:
        """Like `recommend`, counting events that the model has not been trained on.

        Args:
            history: One person's items, or a log of many people's. A user whom the model knows keeps their
                earlier items too. Unknown items are ignored, with an `UnknownIdsWarning`.
            user: Whose items these are, if the model may know them.
        """
        if isinstance(history, Interactions):
            return self.recommend(history, k, allow=allow, deny=deny, include_seen=include_seen)
        k, allowed = asking.count(k), asking.allowed(self.data.items, allow, deny)
        items = asking.known_items(self.data.items, history, "history")
        nobody = np.array([-1]), Names(pa.nulls(1, pa.string())), np.array([0])
        numbers, names, places = nobody if user is None else self._users([user])
        fresh = Rows.from_sizes(np.array([len(items)]), items)
        return self._rows(names, places, self.rank(numbers, k, fresh, allowed, include_seen))

    def stream(
        self,
        users: Several | Interactions | None = None,
        k: int = 10,
        *,
        allow: Several | None = None,
        deny: Several | None = None,
        include_seen: bool = False,
    ) -> Iterator[pa.Table]:
        """The rows of `recommend`, in tables of bounded size."""
        k, allowed, fresh = asking.count(k), asking.allowed(self.data.items, allow, deny), None
        places: Ints
        if isinstance(users, Interactions):
            numbers, places = self.data.users.find(users.users), np.arange(len(users.users))
            names, fresh = Names(users.users.take(places)), asking.known_histories(self.data.items, users)
        else:
            numbers, names, places = self._users(users)
        size = min(max(ROWS_AT_ONCE // min(k, self.scorer.size), 1), 8192)
        if len(numbers) <= size:
            yield self._rows(names, places, self.rank(numbers, k, fresh, allowed, include_seen))
            return
        with progress.bar("Recommending", len(numbers), " users") as bar:
            for first in range(0, len(numbers), size):
                rows = np.arange(first, min(first + size, len(numbers)))
                part = None if fresh is None else fresh.take(rows)
                yield self._rows(
                    names, places[rows], self.rank(numbers[rows], k, part, allowed, include_seen)
                )
                bar.update(len(rows))

    def rank(
        self,
        users: Ints,
        k: int,
        fresh: Rows | None = None,
        allowed: Mask | None = None,
        include_seen: bool = False,
    ) -> Lists:
        """What every recommendation comes from, in numbers and unchecked. User -1 is not in the model."""
        history = self.data.pairs.take(users)
        if fresh is not None:
            history = history.union(fresh) if len(history.indices) else fresh
        queries = self.scorer.queries(users, history, include_seen)
        items, scores = (self.index or self.scorer).top_k(queries, k, allowed)
        cold = history.indptr[1:] == history.indptr[:-1]
        if np.count_nonzero(cold):
            nobody = self.popular.queries(np.array([-1]), Rows.empty(1))
            items[cold], scores[cold] = self.popular.top_k(nobody, k, allowed)
        return Lists(items, scores, cold)

    def similar_items(self, item: Id, k: int = 10) -> pa.Table:
        """The items most like this one, by cosine: item_id, score, rank and any title."""
        number = asking.one(self.data.items, item, "item")
        items, scores = self._item_similarity.nearest(number, asking.count(k))
        return table(self._items(items, score=scores, rank=np.arange(len(items)) + 1))

    def similar_users(self, user: Id, k: int = 10) -> pa.Table:
        """The users most like this one, by cosine: user_id, score, rank."""
        number = asking.one(self.data.users, user, "user")
        users, scores = self._user_similarity.nearest(number, asking.count(k))
        ranks = to_arrow(np.arange(len(users)) + 1)
        return table({"user_id": self.data.users.take(users), "score": to_arrow(scores), "rank": ranks})

    def explain(self, user: Id | None, item: Id, *, history: Several = ()) -> pa.Table:
        """Where a score comes from: reason, item_id, contribution and any title, largest first.

        The contributions add up to the score. There is one for each past item, and one each for the item's
        popularity and the user's own vector if the model has those.

        Args:
            history: Further past items, as in `recommend_from_history`.
        """
        number = -1 if user is None else int(self.data.users.find([user])[0])
        fresh = asking.known_items(self.data.items, history, "history")
        past = np.union1d(self.data.pairs.take(np.array([number])).indices, fresh)
        if not len(past):
            who = "The history has no known item" if user is None else f"The model has no user {user!r}"
            raise FuserecError(f"{who}, so the list is simply the most popular items.")
        target = asking.one(self.data.items, item, "item")
        reasons, items, shares = explanation.shares(self.scorer, number, past, target)
        return table({"reason": text_array(reasons), **self._items(items, contribution=shares)})

    def history(self, user: Id) -> pa.Table:
        """A user's past items, the latest first if the log had times: item_id and any title."""
        number = asking.one(self.data.users, user, "user")
        items, start = self.data.events.rows.row(number), self.data.events.rows.indptr[number]
        if self.data.times is not None:
            items = items[np.argsort(-self.data.times[start : start + len(items)], kind="stable")]
        return table(self._items(items))

    def indexed(self, recall: float = 0.95) -> Recommender:
        """The same model with an approximate search, which pays for a catalogue of millions.

        It aims to find this share of each exact top 10, and `index.recall` says what it does find. Where
        that would be no quicker than the exact search, `index` is None and the lists stay exact.
        """
        users = np.random.default_rng(0).permutation(len(self.data.users))[:512]
        samples = users[: max(len(users) // 2, 1)], users[len(users) // 2 :]
        tuning, check = (self.scorer.queries(some, self.data.pairs.take(some)) for some in samples)
        return replace(self, index=Index.of(self.scorer, tuning, check, recall))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model into a folder, atomically. Only an earlier model is ever replaced."""
        storage.write(Path(path), self.data, self.scorer, self.info, self.state)

    def export(self, path: str | PathLike[str]) -> None:
        """Write ids and vectors into a folder, as Parquet and NumPy. Their inner product is the score.

        An item-item part cannot go along, and a `PartialExportWarning` says so.
        """
        export.write(Path(path), self.data, self.scorer)

    @cached_property
    def popular(self) -> Scorer:
        """The fallback for users with no history."""
        return popularity(self.data)

    def _rows(self, names: Names, places: Ints, lists: Lists) -> pa.Table:
        """The lists of the users `names[places]`."""
        users, items, scores, ranks, fallback = flatten(places, *lists)
        columns = {"user_id": names.take(users), "item_id": self._item_names.take(items)}
        columns |= {"score": scores, "rank": ranks, "fallback": fallback}
        if self._titles:
            columns["title"] = self._titles.take(items)
        return table(columns)

    def _items(self, items: Ints, **values: NDArray[Any]) -> dict[str, pa.Array]:
        """The columns item_id, those given, and any title. Item -1 is null."""
        columns = {"item_id": self.data.items.take(items)} | {name: to_arrow(v) for name, v in values.items()}
        return columns if self.data.titles is None else columns | {"title": take(self.data.titles, items)}

    def _users(self, users: Several | None) -> tuple[Ints, Names, Ints]:
        """Their numbers, and an array of ids with the place of each in it."""
        ids = self.data.users
        asked = [] if users is None else asking.listed(users)
        numbers = np.arange(len(ids)) if users is None else ids.find(asked)
        if not np.count_nonzero(numbers < 0):
            return numbers, self._user_names, numbers
        known, places = ids.take(numbers).to_pylist(), np.arange(len(numbers))
        texts = (str(own if name is None else name) for own, name in zip(asked, known, strict=True))
        names = Ids(text_array(texts), ids.integer)
        return numbers, Names(names.take(places) if names.spell_integers() else names.text), places

    @cached_property
    def _user_names(self) -> Names:
        return Names(self.data.users.take(np.arange(len(self.data.users))))

    @cached_property
    def _item_names(self) -> Names:
        return Names(self.data.items.take(np.arange(len(self.data.items))))

    @cached_property
    def _titles(self) -> Names | None:
        return None if self.data.titles is None else Names(self.data.titles)

    @cached_property
    def _item_similarity(self) -> Similarity:
        if self.scorer.factors:
            return Similarity.of_vectors(self.scorer.factors.items)
        return Similarity.of_overlaps(self.data.pairs.transpose(self.scorer.size), self.data.pairs)

    @cached_property
    def _user_similarity(self) -> Similarity:
        if self.scorer.factors:
            return Similarity.of_vectors(
                self.scorer.user_vectors(np.arange(len(self.data.users)), self.data.pairs)
            )
        return Similarity.of_overlaps(self.data.pairs, self.data.pairs.transpose(self.scorer.size))


def load(path: str | PathLike[str]) -> Recommender:
    """Open a saved model."""
    return Recommender(*storage.read(Path(path)))


def popularity(data: Interactions) -> Scorer:
    """Scores each item by the share of users who have it."""
    return Scorer(len(data.items), bias=(data.item_degrees / len(data.users)).astype(np.float32))
