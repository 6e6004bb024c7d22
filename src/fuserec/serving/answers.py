"""One model's answers, as plain data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fuserec.arrays import Rows
from fuserec.ranking import Recommender, asking
from fuserec.serving.schemas import Filtered, ForMany, ForOne, Why

Json = dict[str, Any]


class Answers:
    def __init__(self, rec: Recommender) -> None:
        """Also does the work that the first request would otherwise wait for."""
        # Ids are always text, because many JSON readers round long integers.
        users, items = (replace(ids, integer=False) for ids in (rec.data.users, rec.data.items))
        self.rec = replace(rec, data=replace(rec.data, users=users, items=items), state={})
        self._ids = items.text.to_pylist()
        self._titles = None if rec.data.titles is None else rec.data.titles.to_pylist()
        self.recommend(ForOne(user="", deny=self._ids[:1]))

    def recommend(self, question: ForOne) -> Json:
        past = asking.known_items(self.rec.data.items, self.known(question.history), "history")
        [answer] = self.lists([question.user], question, Rows.from_sizes(np.array([len(past)]), past))
        unknown = self.unknown([*question.history, *(question.allow or ()), *question.deny])
        return answer | {"unknown_items": unknown}

    def batch(self, question: ForMany) -> Json:
        unknown = self.unknown([*(question.allow or ()), *question.deny])
        return {"results": self.lists(question.users, question), "unknown_items": unknown}

    def explain(self, question: Why) -> Json:
        table = self.rec.explain(question.user, question.item, history=self.known(question.history))
        shares = table.to_pylist()
        score = sum(share["contribution"] for share in shares)
        return {"score": score, "contributions": shares, "unknown_items": self.unknown(question.history)}

    def lists(self, users: Sequence[str | None], how: Filtered, fresh: Rows | None = None) -> list[Json]:
        numbers = np.array([-1]) if users == [None] else self.rec.data.users.find(map(str, users))
        allow = None if how.allow is None else self.known(how.allow)
        allowed = asking.allowed(self.rec.data.items, allow, self.known(how.deny) if how.deny else None)
        lists = self.rec.rank(numbers, how.k, fresh, allowed, how.include_seen)
        return [
            {"user_id": user, "fallback": fallback, "items": self._ranked(items, scores)}
            for user, items, scores, fallback in zip(users, *(part.tolist() for part in lists), strict=True)
        ]

    def known(self, items: list[str]) -> list[str]:
        """The library would warn of the others, and a warning cannot be tied to one thread's request."""
        return [items[place] for place in np.flatnonzero(self.rec.data.items.find(items) >= 0)]

    def unknown(self, items: list[str]) -> list[str]:
        return list(
            dict.fromkeys(items[place] for place in np.flatnonzero(self.rec.data.items.find(items) < 0))
        )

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
