"""`Interactions.reading`: how a log was read, so that a later file can be read in the same way.

It is a JSON object with these keys, each left out where there is nothing to say:

- `user`, `item`, `time` and the other roles: the column's name, or "none". With no header, a given position.
- `min_rating`, `target`, `ordered`, `date_order`, `format`, `encoding`, `separator`, `quotes` and `sheet`:
  the option, whether it was given or detected.
- `columns`: the names of all the columns, which are empty where there is no header.
- `given`: the options that the user gave.
- `graded` and `lowest_rating`: whether the scale is longer than 0 and 1, and the lowest of the ratings.
- `later`: the log was itself read like an earlier one.
"""

from dataclasses import replace
from typing import Any

from fuserec.data.interactions import Interactions, Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import Columns
from fuserec.io.names import ROLES, plain
from fuserec.io.options import ReadOptions
from fuserec.io.table import Table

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
    reading |= {name: given[name] for name in ("date_order", "encoding", "sheet") if name in given}
    for role in ROLES:
        if role in columns and table.header:
            reading[role] = table.header[columns[role]]
        elif role in given and (role in columns or given[role] == "none"):
            reading[role] = str(given[role])
    return reading


def as_later(log: Interactions, like: Reading) -> Interactions:
    """A log that was read by itself, if reading it like an earlier one would have kept the same events.

    Args:
        log: What `read` gave.
        like: How the earlier log was read.
    """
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
    lost_its_order = not log.events.has_order and len(log) > len(log.users)
    if like.get("ordered") and "ordered" not in own["given"] and lost_its_order:
        return "ordered"
    return None
