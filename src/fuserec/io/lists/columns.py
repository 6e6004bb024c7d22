"""Which columns of a table of lists hold the users, the items and their order."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import column_name, locate
from fuserec.io.lists.options import ListOptions
from fuserec.io.names import Role, matches, plain, plain_names
from fuserec.io.table import Table

Order = Literal["rank", "score", "distance"]

LIST_NAMES = {
    before + stem + after
    for stem in ("item", "product", "sku", "rec", "recommendation", "prediction", "")
    for before in ("", "recommended", "top")
    for after in ("", "s", "id", "ids", "list")
} - {"", "s", "id", "ids"}
# Patterns for plain names, from the surest down.
_ORDER_NAMES: tuple[tuple[Order, str], ...] = (
    ("rank", r"ranks?|ranking|position|pos|rnk|rn|rownum(ber)?|slot"),
    ("score", r"scores?"),
    ("distance", r"distances?|dist"),
    ("rank", r"(rec|recommendation|item|product|list)(rank|position)"),
    ("score", r"(rec|recommendation|model|pred|predicted|prediction|relevance|similarity)(score|rating)"),
    ("score", r"predictions?|pred|est|relevance|probability|prob|confidence|similarity"),
)
_NO_ITEMS = r".*(score|rank|prob|probability|rating|title|name|distance)"


class Layout(NamedTuple):
    """Positions in the table."""

    user: int
    items: list[int]
    """One column, or one for each place in the lists."""


def layout_of(table: Table, options: ListOptions, like: Reading) -> Layout:
    """The columns of ids: as given, as in the log, or else by name or by convention.

    Args:
        table: The table whose columns they are.
        options: What the user gave.
        like: How the log was read.
    """
    names = [plain(name) for name in table.header or []]
    user = _found(table, "user", options.user, like)
    if user is None and not any(names[:1]):  # pandas writes an index with no name
        user = 0
    others = [n for n in range(table.width) if n != user]
    item = _found(table, "item", options.item, like)
    if item is not None:
        items = [item]
    elif names:
        named = [n for n in others if names[n] in LIST_NAMES]
        items = _numbered(names) or named[:1] or (others if len(others) == 1 else [])
    else:
        one_row_each = len({row[user or 0] for row in table.sample}) > 0.9 * len(table.sample)
        items = others if one_row_each else others[:1]
    if user is None or not items or user in items:
        listing = ", ".join(column_name(table, n) for n in range(min(table.width, 30)))
        raise FuserecError(
            f"Cannot tell which of the columns of {table.name} hold the users and the items: {listing}. "
            "Choose with --user and --item, by name or by position from 1."
        )
    return Layout(user, items)


def given_order(table: Table, options: ListOptions) -> tuple[Order, int] | None:
    """The column that the `options` name for the order of `table`, if any."""
    flags: dict[Order, str | None] = {
        "rank": options.rank,
        "score": options.score,
        "distance": options.distance,
    }
    given = {order: str(name) for order, name in flags.items() if name not in (None, "none")}
    if len(given) > 1:
        raise FuserecError("One column orders the lists, so give one of --rank, --score and --distance.")
    for order, name in given.items():
        return order, locate(table, order, name)
    return None


def named_order(source: str, names: Sequence[str], options: ListOptions) -> tuple[Order, int] | None:
    """The column whose name says that it orders the lists, if any.

    Args:
        source: What messages call the table.
        names: Those of its columns, less the ids.
        options: What the user gave.
    """
    for order, pattern in _ORDER_NAMES:
        found = [n for n, name in enumerate(names) if re.fullmatch(pattern, plain(name))]
        if not found or getattr(options, order) == "none":
            continue
        if len(found) > 1:
            listing = " and ".join(names[n] for n in found)
            raise FuserecError(f"{listing} could each order {source}. Choose one with --{order}.")
        return order, found[0]
    return None


def _found(table: Table, role: Role, given: str | None, like: Reading) -> int | None:
    if given is not None:
        return locate(table, role, str(given))
    names = [plain(name) for name in table.header or []]
    found = [n for n, name in enumerate(names) if name in plain_names(like.get(role))] or matches(role, names)
    if len(found) > 1:
        listing = " and ".join(column_name(table, n) for n in found)
        raise FuserecError(f"{listing} could each be the {role} in {table.name}. Choose one with --{role}.")
    return found[0] if found else None


def _numbered(names: Sequence[str]) -> list[int]:
    """Columns such as rec_1, rec_2 and so on, in the order of their numbers."""
    series: dict[str, dict[int, int]] = {}
    for position, name in enumerate(names):
        parts = re.fullmatch(r"(\D*)(\d{1,6})(\D*)", name)
        stem = parts[1] + parts[3] if parts else ""
        if parts and (stem == "rank" or not re.fullmatch(_NO_ITEMS, stem)):
            series.setdefault(stem, {})[int(parts[2])] = position
    if len(series) > 1:
        series.pop("rank", None)
    if len(series) != 1:
        return []
    (places,) = series.values()
    return [places[number] for number in sorted(places)]
