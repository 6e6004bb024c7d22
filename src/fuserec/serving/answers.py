"""One model's answers, as plain data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from fuserec.arrays import Floats, Ints, Mask, Rows
from fuserec.errors import FuserecError
from fuserec.ranking import Constraints, Filters, Histories, Recommender, Scope, completion, requests
from fuserec.ranking.filters import USER_FILTERS
from fuserec.serving.finding import Finder
from fuserec.serving.schemas import (
    Cart,
    CartQuery,
    Event,
    ForCart,
    ForCarts,
    ForItem,
    ForItems,
    ForList,
    ForMany,
    ForOne,
    ForPairs,
    SimilarQuery,
    Why,
)

Json = dict[str, Any]


class Unanswerable(FuserecError):
    """A filter is malformed or does not fit the catalogue, or the model has no such list."""


def status_of(error: FuserecError) -> int:
    """A well-formed question fails only by naming a user or an item that the model lacks."""
    return 422 if isinstance(error, Unanswerable | requests.EventError) else 404


class Answers:
    def __init__(self, rec: Recommender) -> None:
        # Ids are always text, because many JSON readers round long integers.
        users, items = (replace(ids, integer=False) for ids in (rec.data.users, rec.data.items))
        self.rec = replace(rec, data=replace(rec.data, users=users, items=items), state={})
        self.finder = Finder(self.rec.data)
        self._ids = items.text.to_pylist()
        self._titles = None if rec.data.titles is None else rec.data.titles.to_pylist()
        self._warm_up()

    def _warm_up(self) -> None:
        """Do the work that the first requests would otherwise wait for, and each worker repeat."""
        self.recommend(ForOne(user="", deny=self._ids[:1]))
        for scope in get_args(Scope):
            self.rec.rank(Histories.of(self.rec.data, np.array([0])), 1, scope)
        user, item = self.rec.data.users.text[0].as_py(), self._ids[0]
        self.explain(Why(user=user, item=item, history=[item]))
        self.similar(ForItem(item=item))
        for column in list(self.finder.columns)[:1]:
            self.recommend(ForOne(user=user, k=1, max_per={column: 1}))
        self.score(ForPairs(pairs=[[user, item]]))
        if self.completes:
            carts = [Cart(items=[item]), Cart(items=[item], user=user)]
            self.complete_each(carts, ForCarts(baskets=carts))

    @property
    def completes(self) -> bool:
        """Whether the model has learned what goes with a cart."""
        return "cart" in self.rec.pipelines

    def recommend(self, request: ForOne, among: Mask | None = None) -> Json:
        """
        Args:
            request: Whose list it is.
            among: The items that compete, if not all do.
        """
        audience = requests.of_history(self.rec.data, request.user, self._known_events(request.history))
        filters, unknown = self._known_filters(request.filters)
        constraints = self.constraints(filters)
        if among is not None:
            allowed = among if constraints.allowed is None else among & constraints.allowed
            constraints = constraints._replace(allowed=allowed)
        histories = filters.histories(self.rec.data, audience)
        [answer] = self._rows(
            [request.user], *self.rec.rank(histories, request.k, request.scope, constraints)
        )
        return answer | {"unknown_items": self.unknown([*map(_item_of, request.history), *unknown])}

    def batch(self, users: Sequence[str], request: ForMany | ForList) -> Json:
        filters, unknown = self._known_filters(request.filters)
        histories = filters.histories(self.rec.data, requests.of_users(self.rec.data, users))
        lists = self.rec.rank(histories, request.k, request.scope, self.constraints(filters))
        return {"results": self._rows(users, *lists), "unknown_items": unknown}

    def complete(self, cart: Cart, request: ForCart | CartQuery) -> Json:
        batch = self.complete_each([cart], request)
        return {**batch["results"][0], "unknown_items": batch["unknown_items"]}

    def complete_each(self, carts: Sequence[Cart], request: ForCart | ForCarts | CartQuery) -> Json:
        """By numbers, because `Recommender.complete` would take a caller's text for a file of that name."""
        data, users = self.rec.data, [cart.user for cart in carts]
        with _unanswerable():
            completion.check(self.rec)
        filters, unknown = self._known_filters(request.filters)
        asked = [item for cart in carts for item in cart.items]
        numbers = data.items.find(asked)
        owners = np.arange(len(carts)).repeat([len(cart.items) for cart in carts])
        contents = Rows.from_pairs(owners[numbers >= 0], numbers[numbers >= 0], len(carts))
        histories = filters.histories(data, requests.of_users(data, [user or "" for user in users]))
        lists = completion.rank(
            self.rec, histories, contents, request.k, request.scope, self.constraints(filters)
        )
        return {"results": self._rows(users, *lists), "unknown_items": self.unknown([*asked, *unknown])}

    def similar(self, request: ForItem | SimilarQuery) -> Json:
        requests.number_of(self.rec.data.items, request.item, "item")
        filters, unknown = self._known_filters(request.filters)
        return {"items": self._similar(request.item, request.k, filters), "unknown_items": unknown}

    def similar_to_each(self, request: ForItems) -> Json:
        """An unknown item gets an empty list, so that the results keep their places."""
        filters, unknown = self._known_filters(request.filters)
        numbers = self.rec.data.items.find(request.items).tolist()
        lists: dict[str, list[Json]] = {self._ids[number]: [] for number in numbers if number >= 0}
        for row in self._similar(list(lists), request.k, filters):
            lists[row.pop("source_id")].append(row)
        results = [
            {"source_id": item, "items": [] if number < 0 else lists[self._ids[number]]}
            for item, number in zip(request.items, numbers, strict=True)
        ]
        return {"results": results, "unknown_items": self.unknown([*request.items, *unknown])}

    def score(self, request: ForPairs) -> Json:
        data = self.rec.data
        users, items = ([pair[side] for pair in request.pairs] for side in (0, 1))
        user_numbers, item_numbers = data.users.find(users), data.items.find(items)
        scores = self.rec.pair_scores(user_numbers, item_numbers, request.scope).tolist()
        results = [
            {"user_id": user, "item_id": item, "score": score if number >= 0 else None}
            for user, item, number, score in zip(users, items, item_numbers.tolist(), scores, strict=True)
        ]
        unknown = {
            "unknown_items": _missing(items, item_numbers),
            "unknown_users": _missing(users, user_numbers),
        }
        return {"results": results, **unknown}

    def explain(self, request: Why) -> Json:
        shares = self.rec.explain(
            request.user,
            request.item,
            history=self._known_events(request.history),
            include_seen=request.include_seen,
            only_seen=request.only_seen,
        ).to_pylist()
        score = sum(share["contribution"] for share in shares)
        unknown = self.unknown(list(map(_item_of, request.history)))
        return {"score": score, "contributions": shares, "unknown_items": unknown}

    def constraints(self, filters: Filters) -> Constraints:
        with _unanswerable():
            return self.rec.constraints(filters)

    def known(self, items: Sequence[str]) -> list[str]:
        """The library would warn of the others, and a warning cannot be tied to one thread's request."""
        return [items[place] for place in np.flatnonzero(self.rec.data.items.find(items) >= 0).tolist()]

    def unknown(self, items: Sequence[str]) -> list[str]:
        return _missing(items, self.rec.data.items.find(items))

    def _known_filters(self, filters: Filters) -> tuple[Filters, list[str]]:
        """The filters without the items that the model lacks, and those items."""
        allow, deny = (requests.listed(ids or []) for ids in (filters.allow, filters.deny))
        pairs = filters.deny_pairs or []
        named = [*allow, *deny, *(item for _, item in pairs)]
        unknown = self.unknown(named) if named else []
        if not unknown:
            return filters, unknown
        missing = set(unknown)
        known = replace(
            filters,
            allow=None if filters.allow is None else self.known(allow),
            deny=self.known(deny),
            deny_pairs=[(user, item) for user, item in pairs if item not in missing] or None,
        )
        return known, unknown

    def _known_events(self, history: list[str | Event]) -> list[Any]:
        numbers = self.rec.data.items.find(map(_item_of, history))
        known = [history[place] for place in np.flatnonzero(numbers >= 0)]
        return [one if isinstance(one, str) else one.model_dump() for one in known]

    def _similar(self, items: str | list[str], k: int, filters: Filters) -> list[Json]:
        keywords = {name: value for name, value in vars(filters).items() if name not in USER_FILTERS}
        with _unanswerable():
            return list(self.rec.similar_items(items, k, **keywords).to_pylist())

    def _rows(self, users: Sequence[str | None], items: Ints, scores: Floats, fallback: Mask) -> list[Json]:
        rows = zip(users, items.tolist(), scores.tolist(), fallback.tolist(), strict=True)
        return [
            {"user_id": user, "fallback": fallback, "items": self._ranked(items, scores)}
            for user, items, scores, fallback in rows
        ]

    def _ranked(self, items: list[int], scores: list[float]) -> list[Json]:
        rows = [
            {"item_id": self._ids[item], "score": scores[place], "rank": place + 1}
            for place, item in enumerate(items)
            if item >= 0
        ]
        if self._titles:
            for row, item in zip(rows, items, strict=False):
                row["title"] = self._titles[item]
        return rows


@contextmanager
def _unanswerable() -> Iterator[None]:
    try:
        yield
    except FuserecError as error:
        raise Unanswerable(str(error)) from None


def _missing(ids: Sequence[str], numbers: Ints) -> list[str]:
    return list(dict.fromkeys(ids[place] for place in np.flatnonzero(numbers < 0).tolist()))


def _item_of(event: str | Event) -> str:
    return event if isinstance(event, str) else event.item
