"""What each shelf of the page holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Ints
from fuserec.ranking import Filters, requests
from fuserec.serving.answers import Answers, Json
from fuserec.serving.page.cards import CustomerCard, ItemCard
from fuserec.serving.page.reasons import reasons
from fuserec.serving.page.view import View
from fuserec.serving.schemas import ForCart, ForItem, ForOne, Why


@dataclass
class Contents:
    """One page of a shelf."""

    items: Sequence[ItemCard] = ()
    customers: Sequence[CustomerCard] = ()
    total: int | None = None
    """On all its pages, where that is known."""
    goes_on: bool = False
    fallback: bool = False
    subject: ItemCard | None = None
    """The item whose like, or whose customers, are shown."""


class Shelves(NamedTuple):
    answers: Answers
    view: View

    def contents(self) -> Contents:
        match self.view.show:
            case "search":
                return self._found(self.answers.finder.items(self.view.find))
            case "history":
                return self._found(self._history())
            case "customers":
                return self._customers()
            case "similar":
                return self._similar()
            case "cart":
                return self._cart()
            case _:
                return self._recommended()

    def cards(self, ids: Sequence[str]) -> list[ItemCard]:
        data = self.answers.rec.data
        return [ItemCard.of(data, item) for item in data.items.find(ids).tolist() if item >= 0]

    def _recommended(self, history: Sequence[str] = ()) -> Contents:
        view = self.view
        scope = {"include_seen": view.show == "next", "only_seen": view.show == "again"}
        whose: Json = {"user": view.user or None, "history": list(history), **scope}
        question = ForOne.model_construct(None, **whose, **self._filters())
        among = self.answers.rec.data.is_new if view.show == "new" else None
        contents = self._ranked(self.answers.recommend(question, among))
        for card in () if contents.fallback else contents.items:
            shares = self.answers.explain(Why.model_validate({"item": card.id, **whose}))["contributions"]
            card.reasons = reasons(shares, card.score or 0)
        return contents

    def _similar(self) -> Contents:
        question = ForItem.model_construct(item=self.view.item, **self._filters())
        contents = self._ranked(self.answers.similar(question))
        [contents.subject] = self.cards([self.view.item])
        return contents

    def _cart(self) -> Contents:
        view = self.view
        if not view.cart:
            return Contents()
        if not self.answers.completes:
            return self._recommended(view.cart)
        question = ForCart.model_construct(items=view.cart, user=view.user or None, **self._filters())
        return self._ranked(self.answers.complete(question, question))

    def _history(self) -> Ints:
        data = self.answers.rec.data
        if data.users.find([self.view.user])[0] < 0:
            return np.empty(0, np.int32)
        return data.items.find(self.answers.rec.history(self.view.user)["item_id"].to_pylist())

    def _customers(self) -> Contents:
        view, data, finder = self.view, self.answers.rec.data, self.answers.finder
        subject = sought = None
        if view.item:
            item = requests.number_of(data.items, view.item, "item")
            subject, sought = ItemCard.of(data, item), np.array([item])
        elif view.find.strip():
            sought = finder.items(view.find)
        users = finder.customers(view.find, sought)
        cards = [CustomerCard.of(data, user, sought) for user in users[view.rows].tolist()]
        return Contents(
            customers=cards, total=len(users), goes_on=len(users) > view.rows.stop, subject=subject
        )

    def _found(self, items: Ints) -> Contents:
        allowed = self.answers.constraints(Filters(where=self.view.where)).allowed
        items = items if allowed is None else items[allowed[items]]
        cards = [ItemCard.of(self.answers.rec.data, item) for item in items[self.view.rows].tolist()]
        return Contents(cards, total=len(items), goes_on=len(items) > self.view.rows.stop)

    def _filters(self) -> Json:
        """Those of a question. It asks for one more item than is shown, to tell whether the list goes on."""
        return {"k": self.view.rows.stop + 1, "where": self.view.where, "max_per": self.view.max_per}

    def _ranked(self, answer: Json) -> Contents:
        rows = answer["items"][self.view.rows]
        cards = self.cards([row["item_id"] for row in rows])
        for card, row in zip(cards, rows, strict=True):
            card.rank, card.score = row["rank"], row["score"]
        goes_on = len(answer["items"]) > self.view.rows.stop
        return Contents(cards, goes_on=goes_on, fallback=answer.get("fallback", False))
