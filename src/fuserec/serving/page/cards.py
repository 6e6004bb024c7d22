"""How an item, a customer and a column of the catalogue are shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Ints
from fuserec.data import Interactions
from fuserec.serving.page.reasons import Reasons

MOST_TAGS = 6  # of one column, on a card
LATEST = 3  # items on a customer's card


class Attribute(NamedTuple):
    column: str
    value: str
    is_link: bool
    """Whether other items are likely to share it."""


@dataclass
class ItemCard:
    id: str
    name: str
    attributes: list[Attribute]
    is_new: bool
    customers: int
    rank: int | None = None
    score: float | None = None
    reasons: Reasons | None = None

    @classmethod
    def of(cls, data: Interactions, item: int) -> "ItemCard":
        customers = int(data.item_degrees[item])
        attributes = list(_attributes(data, item))
        return cls(data.items.text[item].as_py(), _name(data, item), attributes, not customers, customers)


class CustomerCard(NamedTuple):
    id: str
    items: int
    last_day: str | None
    latest: list[str]

    @classmethod
    def of(cls, data: Interactions, user: int, sought: Ints | None = None) -> "CustomerCard":
        """It names the latest items, or those among them that were sought."""
        last = data.events.rows.indptr[user + 1] - 1
        day = None if data.times is None else str(np.datetime64(int(data.times[last]), "ns").astype("M8[D]"))
        latest = list(dict.fromkeys(data.events.rows.row(user)[::-1].tolist()))
        matches = [] if sought is None else np.array(latest)[np.isin(latest, sought)].tolist()
        names = [_name(data, item) for item in (matches or latest)[:LATEST]]
        return cls(data.users.text[user].as_py(), len(latest), day, names)


def _name(data: Interactions, item: int) -> str:
    title = None if data.titles is None else data.titles[item].as_py()
    return str(title or data.items.text[item].as_py())


def _attributes(data: Interactions, item: int) -> Iterator[Attribute]:
    if data.attributes is None:
        return
    for name, (kind, values) in data.attributes.of_kind("category", "tags", "number", "text").items():
        value = values[item].as_py()
        if value is None or (kind == "text" and value == _name(data, item)):
            continue
        if kind == "tags":
            yield from (Attribute(name, tag, True) for tag in value[:MOST_TAGS])
        else:
            yield Attribute(name, f"{value:.10g}" if kind == "number" else value, kind == "category")
