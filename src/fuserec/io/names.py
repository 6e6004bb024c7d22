"""The usual names of columns."""

import re
from collections.abc import Sequence
from typing import Literal, get_args

Role = Literal[
    "user", "item", "time", "clock", "basket", "event", "status", "rating", "label", "quantity", "title"
]
ROLES: tuple[Role, ...] = get_args(Role)
ID_ROLES: tuple[Role, ...] = ("user", "item")
CATEGORY_ROLES: tuple[Role, ...] = ("basket", "event")


def plain(name: str) -> str:
    """A name without case, spacing, punctuation or RecBole's type: `User-ID:token` is `userid`."""
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", name.casefold())


def plain_names(*choices: str | int | None) -> set[str]:
    """The plain names among some options for columns, which may also be positions or not given."""
    texts = [str(choice) for choice in choices if choice is not None]
    return {plain(text) for text in texts if not text.isdecimal()} - {""}


def _joined(stems: str, endings: str) -> list[str]:
    return [stem + ending for stem in stems.split() for ending in endings.split()]


def _ids(stems: str) -> list[list[str]]:
    return [[*_joined(stem, "id code no number key uuid idx"), f"id{stem}", stem] for stem in stems.split()]


def _each(names: str | list[str]) -> list[list[str]]:
    return [[name] for name in (names.split() if isinstance(names, str) else names)]


_USERS = "user customer cust client member visitor reviewer buyer shopper account reader listener player"
_ITEMS = "item product movie film book article song track artist video game anime business recipe stock"
_EVENTS = "event invoice order purchase transaction interaction review rating click view visit created"
_BASKETS = "basket order invoice receipt transaction"
_ACTIONS = "event action behavior behaviour interaction activity"

# For each role, tiers from the surest down. A tier holds groups, and a group the spellings of one thing,
# best first. Columns from two groups of one tier are a choice that only the user can make.
NAMES: dict[Role, list[list[list[str]]]] = {
    "user": [
        _ids(_USERS) + _each("uid"),
        _each(_joined(_USERS, "name email")),
        _ids("session"),
    ],
    "item": [
        _each("parentasin"),  # in Amazon's 2023 files, `asin` is a size or colour of this
        _ids(_ITEMS) + _ids("sku") + _each("iid asin isbn"),
        _each(_joined(_ITEMS, "name title")),
    ],
    "time": [
        _each("timestamp datetime unixtime unixreviewtime ts timestampms epoch"),
        [_joined(stem, "timestamp datetime date time at") for stem in _EVENTS.split()]
        + _each("date time tdat purchasedat orderedat ratedat viewedat playedat"),
    ],
    "basket": [[[*_joined(_BASKETS + " cart", "id no number num code key uuid ref"), *_BASKETS.split()]]],
    "event": [
        [[*_joined(_ACTIONS + " feedback transaction", "type kind"), "eventname", *_ACTIONS.split(), "type"]]
    ],
    "status": [[[*_joined("order financial payment transaction invoice", "status"), "status"]]],
    "rating": [_each("rating ratings overall stars starrating bookrating userrating"), _each("score")],
    "label": [_each("label click clicked isclick like liked islike purchased bought converted interacted")],
    "quantity": [_each("quantity qty units count plays playcount clicks views purchases"), _each("weight")],
    "title": [_each(_joined(_ITEMS, "title name")), _each("title"), _each("description")],
}


def all_names(role: Role) -> set[str]:
    return {name for tier in NAMES[role] for group in tier for name in group}


def matches(role: Role, names: Sequence[str]) -> list[int]:
    """The positions of the plain names that have the best claim to a role."""
    for tier in NAMES[role]:
        best = [next((name for name in group if name in names), None) for group in tier]
        found = [position for position, name in enumerate(names) if name in best]
        if found:
            return found
    return []
