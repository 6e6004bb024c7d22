"""One model's answers, as plain data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from fuserec.ranking import Histories, Recommender, Scope, requests
from fuserec.ranking.filters import Filters, scope_of
from fuserec.serving.schemas import Event, Filtered, ForMany, ForOne, Why

Json = dict[str, Any]


class Answers:
    def __init__(self, rec: Recommender) -> None:
        # Ids are always text, because many JSON readers round long integers.
        users, items = (replace(ids, integer=False) for ids in (rec.data.users, rec.data.items))
        self.rec = replace(rec, data=replace(rec.data, users=users, items=items), state={})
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
        self.rec.similar_items(item)

    def recommend(self, request: ForOne) -> Json:
        audience = requests.of_history(self.rec.data, request.user, self._known_events(request.history))
        [answer] = self._lists([request.user], audience.histories, request)
        asked = [*map(_item_of, request.history), *(request.allow or ()), *request.deny]
        return answer | {"unknown_items": self.unknown(asked)}

    def batch(self, request: ForMany) -> Json:
        unknown = self.unknown([*(request.allow or ()), *request.deny])
        return {"results": self.lists(request.users, request), "unknown_items": unknown}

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

    def lists(self, users: Sequence[str], filters: Filtered) -> list[Json]:
        return self._lists(users, requests.of_users(self.rec.data, users).histories, filters)

    def known(self, items: list[str]) -> list[str]:
        """The library would warn of the others, and a warning cannot be tied to one thread's request."""
        return [items[place] for place in np.flatnonzero(self.rec.data.items.find(items) >= 0)]

    def unknown(self, items: list[str]) -> list[str]:
        missing = np.flatnonzero(self.rec.data.items.find(items) < 0)
        return list(dict.fromkeys(items[place] for place in missing))

    def _known_events(self, history: list[str | Event]) -> list[Any]:
        numbers = self.rec.data.items.find(map(_item_of, history))
        known = [history[place] for place in np.flatnonzero(numbers >= 0)]
        return [one if isinstance(one, str) else one.model_dump() for one in known]

    def _lists(self, users: Sequence[str | None], histories: Histories, filters: Filtered) -> list[Json]:
        allow = None if filters.allow is None else self.known(filters.allow)
        deny = self.known(filters.deny) if filters.deny else None
        constraints = self.rec.constraints(Filters(allow=allow, deny=deny))
        scope = scope_of(filters.include_seen, filters.only_seen)
        lists = self.rec.rank(histories, filters.k, scope, constraints)
        rows = zip(users, lists.items.tolist(), lists.scores.tolist(), lists.fallback.tolist(), strict=True)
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


def _item_of(event: str | Event) -> str:
    return event if isinstance(event, str) else event.item
