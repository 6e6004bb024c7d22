"""`Interactions.reading`: how a log was read, so that a later file can be read in the same way.

It is a JSON object with these keys, each left out where there is nothing to say:

- `user`, `item`, `time` and the other roles: the columns' names or positions, or "none".
- `min_rating`, `target`, `keep`, `date_order`, `separator` and so on: the option, given or detected.
- `time_unit`: "date", "serial", or "number" where the times give only an order.
- `columns`: the names of all the columns, which are empty where there is no header.
- `given`: the options that the user gave.
- `graded` and `lowest_rating`: whether the scale is longer than 0 and 1, and the lowest of the ratings.
- `later`: the log was itself read like an earlier one.
"""

import re
from dataclasses import replace
from typing import Any

from fuserec.data.interactions import Interactions, Reading
from fuserec.errors import FuserecError
from fuserec.io.evidence import Columns
from fuserec.io.names import ROLES, plain
from fuserec.io.options import ReadOptions
from fuserec.io.table import Table

# The options that apply to every later file, unless it is given its own.
CARRIED = ("item_separator", "time_format", "trust_ids", "min_rating")
# The roles that decide which rows are kept, and whose they are.
_DECISIVE = ("user", "item", "event", "status", "label", "quantity")


def describe(table: Table, columns: Columns, options: ReadOptions) -> dict[str, Any]:
    """What the options and a log's first table say. Its rows add the rest.

    Args:
        table: The first table.
        columns: Those of its columns that are read.
        options: What the user gave.
    """
    given = {name: value for name, value in vars(options).items() if value is not None}
    reading: dict[str, Any] = {"columns": list(table.header or [""] * table.width), "given": list(given)}
    reading |= table.layout
    reading |= {name: given[name] for name in (*CARRIED, "date_order", "encoding", "sheet") if name in given}
    reading |= {name: options.listed(name) for name in ("keep", "drop") if name in given}
    reading |= {role: "none" for role in ROLES if given.get(role) == "none"}
    reading |= {role: ",".join(column.option for column in some) for role, some in columns.items()}
    return reading


def as_later(log: Interactions, like: Reading) -> Interactions:
    """A log that was read by itself, if reading it like an earlier one would have kept the same events.

    Args:
        log: What `read` gave.
        like: How the earlier log was read.
    """
    if (
        len({reading["time_unit"] == "number" for reading in (like, log.reading) if "time_unit" in reading})
        > 1
    ):
        raise FuserecError(
            "Of the first log and this one, one has dates and the other numbers. Pass its path or table in "
            "place of what fuserec.read gave."
        )
    option = _missed_option(log, like)
    if option is not None:
        raise FuserecError(
            f"The first log was read with {option}={like[option]!r}, and this one was not. Pass its path or "
            f"table in place of what fuserec.read gave, or give {option}= to fuserec.read."
        )
    kinds = log.events.kinds
    if kinds is None or "target" not in like or "target" in log.reading.get("given", ()):
        return log
    kinds = kinds._replace(targets=tuple(like["target"]))
    return replace(log, events=replace(log.events, kinds=kinds))


def _missed_option(log: Interactions, like: Reading) -> str | None:
    own = log.reading
    if own.get("later") or "columns" not in own:
        return None
    names = [plain(name) or str(position) for position, name in enumerate(own["columns"], 1)]

    def passed_over(role: str) -> bool:
        if role not in like or role in own["given"]:
            return False
        wanted = plain(like[role])
        return wanted in names and wanted != plain(own.get(role, ""))

    for role in _DECISIVE:
        if passed_over(role):
            return role
    if "min_rating" in like and "min_rating" not in own and own.get("rating") != "none":
        is_rated = "graded" in own
        if passed_over("rating") or (is_rated and own.get("lowest_rating", -1e300) < like["min_rating"]):
            return "min_rating"
    for option in ("keep", "drop"):
        tested = {plain(re.split("[!=<>]", text)[0]) for text in like.get(option, ())}
        if option not in own["given"] and not tested.isdisjoint(names):
            return option
    lost_its_order = not log.events.has_order and len(log) > len(log.users)
    if like.get("ordered") and "ordered" not in own["given"] and lost_its_order:
        return "ordered"
    return None
