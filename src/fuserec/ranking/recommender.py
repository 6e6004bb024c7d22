"""The one object that every fitted model is."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fuserec import progress
from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.data import Id, Ids, Interactions
from fuserec.data.arrow import take, text_array, to_arrow
from fuserec.errors import FuserecError
from fuserec.ranking import explanation, storage
from fuserec.ranking.scorer import Scorer
from fuserec.ranking.similarity import Similarity

Several = Id | Iterable[Id]
ROWS_AT_ONCE = 1 << 19  # of a streamed result


class UnknownIdsWarning(UserWarning):
    """Some items of a history or a filter are not in the model, and were ignored."""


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

    def __post_init__(self) -> None:
        self.scorer.check()

    def __repr__(self) -> str:
        return f"Recommender({self.info.get('model', 'custom')}, {self.data!r})"

    def recommend(
        self,
        users: Several | None = None,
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
            users: One id or several. By default, everyone.
            allow: Recommend only these items.
            deny: Never recommend these.
            include_seen: Let a user's past items be recommended again.
        """
        return _joined(self.stream(users, k, allow=allow, deny=deny, include_seen=include_seen))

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
            return _joined(self.stream(history, k, allow=allow, deny=deny, include_seen=include_seen))
        items = np.unique(self._known_items(history, "history"))
        users, names = (np.array([-1]), pa.nulls(1, pa.string())) if user is None else self._users([user])
        fresh = Rows.from_sizes(np.array([len(items)]), items)
        return self._lists(names, users, fresh, _count(k), self._allowed(allow, deny), include_seen)

    def stream(
        self,
        users: Several | Interactions | None = None,
        k: int = 10,
        *,
        allow: Several | None = None,
        deny: Several | None = None,
        include_seen: bool = False,
    ) -> Iterator[pa.Table]:
        """The rows of `recommend`, or of `recommend_from_history` for a log, in tables of bounded size."""
        k, allowed, fresh = _count(k), self._allowed(allow, deny), None
        if isinstance(users, Interactions):
            numbers, names = self.data.users.find(users.users), users.users.take(np.arange(len(users.users)))
            items = self.data.items.find(users.items)
            _warn_of(users.items.take(np.flatnonzero(items < 0)).to_pylist(), "histories")
            items = items[users.pairs.indices]
            fresh = Rows.from_pairs(users.pairs.owners()[items >= 0], items[items >= 0], len(numbers))
        else:
            numbers, names = self._users(users)
        size = min(max(ROWS_AT_ONCE // min(k, self.scorer.size), 1), 8192)
        if len(numbers) <= size:
            yield self._lists(names, numbers, fresh, k, allowed, include_seen)
            return
        with progress.bar("Recommending", len(numbers), " users") as bar:
            for first in range(0, len(numbers), size):
                rows = np.arange(first, min(first + size, len(numbers)))
                part = None if fresh is None else fresh.take(rows)
                yield self._lists(names.slice(first, size), numbers[rows], part, k, allowed, include_seen)
                bar.update(len(rows))

    def similar_items(self, item: Id, k: int = 10) -> pa.Table:
        """The items most like this one, by cosine: item_id, score, rank and any title."""
        items, scores = self._item_similarity.nearest(_one(self.data.items, item, "item"), _count(k))
        return self._with_items(items, score=to_arrow(scores), rank=to_arrow(np.arange(len(items)) + 1))

    def similar_users(self, user: Id, k: int = 10) -> pa.Table:
        """The users most like this one, by cosine: user_id, score, rank."""
        users, scores = self._user_similarity.nearest(_one(self.data.users, user, "user"), _count(k))
        columns = self.data.users.take(users), to_arrow(scores), to_arrow(np.arange(len(users)) + 1)
        return pa.Table.from_arrays(list(columns), ["user_id", "score", "rank"])

    def explain(self, user: Id | None, item: Id, *, history: Several = ()) -> pa.Table:
        """Where a score comes from: reason, item_id, contribution and any title, largest first.

        The contributions add up to the score. There is one for each past item, and one each for the item's
        popularity and the user's own vector if the model has those.

        Args:
            history: Further past items, as in `recommend_from_history`.
        """
        number = -1 if user is None else int(self.data.users.find([user])[0])
        past = np.union1d(
            self.data.pairs.take(np.array([number])).indices, self._known_items(history, "history")
        )
        if not len(past):
            who = "The history has no known item" if user is None else f"The model has no user {user!r}"
            raise FuserecError(f"{who}, so the list is simply the most popular items.")
        reasons, items, shares = explanation.shares(
            self.scorer, number, past, _one(self.data.items, item, "item")
        )
        return self._with_items(items, contribution=to_arrow(shares)).add_column(
            0, "reason", text_array(reasons)
        )

    def history(self, user: Id) -> pa.Table:
        """A user's past items, the latest first if the log had times: item_id and any title."""
        number = _one(self.data.users, user, "user")
        items, start = self.data.pairs.row(number), self.data.pairs.indptr[number]
        if self.data.times is not None:
            items = items[np.argsort(-self.data.times[start : start + len(items)], kind="stable")]
        return self._with_items(items)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model into a folder, atomically. Only an earlier model is ever replaced."""
        storage.write(Path(path), self.data, self.scorer, self.info, self.state)

    @cached_property
    def popular(self) -> Scorer:
        """The fallback for users with no history."""
        return popularity(self.data)

    def _lists(
        self,
        names: pa.Array,
        users: Ints,
        fresh: Rows | None,
        k: int,
        allowed: Mask | None,
        include_seen: bool,
    ) -> pa.Table:
        history = self.data.pairs.take(users)
        if fresh is not None:
            history = history.union(fresh) if len(history.indices) else fresh
        items, scores = self.scorer.top_k(self.scorer.queries(users, history, include_seen), k, allowed)
        cold = history.sizes == 0
        if cold.any():
            nobody = self.popular.queries(np.array([-1]), Rows.empty(1))
            items[cold], scores[cold] = self.popular.top_k(nobody, k, allowed)
        filled = items >= 0
        rows, places = filled.nonzero()
        table = self._with_items(
            items[filled],
            score=to_arrow(scores[filled]),
            rank=to_arrow(places + 1),
            fallback=to_arrow(cold[rows]),
        )
        return table.add_column(0, "user_id", names.take(to_arrow(rows)))

    def _with_items(self, items: Ints, **columns: pa.Array) -> pa.Table:
        columns = {"item_id": self.data.items.take(items), **columns}
        if self.data.titles is not None:
            columns["title"] = take(self.data.titles, items)
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _users(self, users: Several | None) -> tuple[Ints, pa.Array]:
        """Their numbers, and their ids as the result shows them."""
        ids = self.data.users
        asked = [] if users is None else _listed(users)
        numbers = np.arange(len(ids)) if users is None else ids.find(asked)
        names = ids.take(numbers)
        if names.null_count:
            texts = [
                str(own if known is None else known)
                for own, known in zip(asked, names.to_pylist(), strict=True)
            ]
            names = Ids(text_array(texts), ids.integer)
            names = names.take(np.arange(len(texts))) if names.spell_integers() else names.text
        return numbers, names

    def _known_items(self, items: Several, where: str) -> Ints:
        asked = _listed(items)
        numbers = self.data.items.find(asked)
        _warn_of([asked[place] for place in np.flatnonzero(numbers < 0)], where)
        return numbers[numbers >= 0]

    def _allowed(self, allow: Several | None, deny: Several | None) -> Mask | None:
        if allow is None and deny is None:
            return None
        allowed = np.full(self.scorer.size, allow is None)
        for items, value, where in ((allow, True, "allow list"), (deny, False, "deny list")):
            if items is not None:
                allowed[self._known_items(items, where)] = value
        return allowed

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


def _listed(ids: Several) -> list[Id]:
    if isinstance(ids, pa.Array | pa.ChunkedArray):
        return list(ids.to_pylist())
    return [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else list(ids)


def _one(ids: Ids, one: Id, kind: str) -> int:
    if (number := int(ids.find([one])[0])) < 0:
        raise FuserecError(f"The model has no {kind} {one!r}.")
    return number


def _count(k: int) -> int:
    if not isinstance(k, Integral) or k < 1:
        raise FuserecError(f"k must be a whole number of at least 1, not {k!r}.")
    return k


def _warn_of(unknown: list[Id], where: str) -> None:
    if unknown:
        named = ", ".join(map(repr, unknown[:10])) + ", ..." * (len(unknown) > 10)
        message = f"Ignored {len(unknown):,} unknown item{'s' * (len(unknown) > 1)} in the {where}: {named}"
        warnings.warn(message, UnknownIdsWarning, stacklevel=4)


def _joined(tables: Iterable[pa.Table]) -> pa.Table:
    first, *others = tables
    return pa.concat_tables([first, *others]) if others else first
