"""The columns to read: as given, as remembered, or else as guessed. A doubt stops the reading."""

import shlex
from collections.abc import Sequence

from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.escaping import printable
from fuserec.io.evidence import Column, Columns
from fuserec.io.guessing.by_name import by_name
from fuserec.io.guessing.by_position import by_position
from fuserec.io.guessing.guess import Doubt, Guess
from fuserec.io.names import ID_ROLES, ROLES, Role, matches, plain
from fuserec.io.options import ReadOptions
from fuserec.io.table import Table, shorten

_MOST = {"user": 9, "time": 3, "status": 9}  # the roles that may take several columns


def choose(table: Table, options: ReadOptions, like: Reading) -> Columns:
    """The columns of each role.

    Args:
        table: The table whose columns they are.
        options: What the user gave.
        like: How an earlier log was read.
    """
    given = {role: ",".join(options.listed(role)) for role in ROLES if getattr(options, role) is not None}
    if options.titles is not None:
        given["title"] = "none"
    unused = {role for role in ROLES if given.get(role, like.get(role)) == "none"} - set(ID_ROLES)
    if options.min_rating is not None and "rating" not in given:
        unused.discard("rating")
    if options.listed("target") and "event" not in given:
        unused.discard("event")
    places = {role: _several(table, role, name) for role, name in given.items() if role not in unused}
    for role in ROLES:
        remembered = recall(table, like, like[role]) if role in like and role not in given else []
        if remembered and not any(set(remembered) & set(taken) for taken in places.values()):
            places[role] = remembered
    every = [Column(table, position) for position in range(table.width)]
    found = {role: [every[position] for position in positions] for role, positions in places.items()}
    free = [column for column in every if not any(column in taken for taken in found.values())]
    guess = Guess(free, found, unused, {plain(name) for name in like.get("columns", ())})
    if table.header:
        by_name(guess)
    else:
        by_position(guess)
    columns, doubts = guess.found, guess.doubts
    if not guess.has_ids:
        raise _refusal(table, [Doubt("it needs a column of users and one of items", "")])
    if columns["user"] == columns["item"]:
        raise FuserecError(f"--user and --item both mean {columns['item'][0]} of {table.name}.")
    doubts += _on_lists(columns, options, like)
    if doubts:
        raise _refusal(table, doubts)
    if options.min_rating is not None and "rating" not in columns:
        raise FuserecError(f"--min-rating needs ratings: name their column in {table.name} with --rating.")
    return {role: columns[role] for role in ROLES if role in columns}


def locate(table: Table, flag: str, name: str) -> int:
    """The column that an option names, or numbers from 1."""
    found = _find(table, name)
    if len(found) > 1:
        raise FuserecError(f"{table.name} has several columns named {name!r}: give --{flag} a position.")
    if not found:
        raise FuserecError(f"--{flag}: {table.name} has no column {name!r}. It starts:\n{_first_rows(table)}")
    return found[0]


def recall(table: Table, like: Reading, names: str) -> list[int]:
    """Where a table has these columns of an earlier log. A position holds only in the same layout."""
    same_layout = like.get("columns") == list(table.header or [""] * table.width)
    parts = [names] if _find(table, names) else names.split(",")
    found = [_find(table, name) if same_layout or not name.isdecimal() else [] for name in parts]
    return [one[0] for one in found] if names != "none" and all(len(one) == 1 for one in found) else []


def column_name(table: Table, position: int) -> str:
    return str(Column(table, position))


def _on_lists(columns: Columns, options: ReadOptions, like: Reading) -> list[Doubt]:
    """Ids that a first log's values did not show to be lists stay whole, unless they are in brackets."""
    user, item = columns["user"][0], columns["item"][0]
    if not (options.trust_ids or like) and user.list_separator:
        return [Doubt(f"{user} holds lists of users", "", "If each cell is one id, pass --trust-ids.")]
    is_settled = options.item_separator or like.get("item_separator") or (like and not item.holds(r"\[.*\]"))
    if is_settled or not item.list_separator:
        return []
    flags = f"--item-separator {shlex.quote(item.list_separator.replace(' ', 'space'))}"
    return [Doubt(f"{item} holds lists of items", flags, "If each cell is one id, the separator is none.")]


def _find(table: Table, name: str) -> list[int]:
    header = table.header or []
    found = [n for n, cell in enumerate(header) if cell == name]
    found = found or [n for n, cell in enumerate(header) if plain(cell) == plain(name) != ""]
    return found or ([int(name) - 1] if name.isdecimal() and 1 <= int(name) <= table.width else [])


def _several(table: Table, role: Role, names: str) -> list[int]:
    parts = [names] if _find(table, names) else names.split(",", _MOST.get(role, 1) - 1)
    return [locate(table, role, name) for name in parts]


def _refusal(table: Table, doubts: Sequence[Doubt]) -> FuserecError:
    reasons = "; ".join(dict.fromkeys(doubt.reason for doubt in doubts))
    flags = " ".join(doubt.flags for doubt in doubts).strip()
    lines = [f"Cannot tell how to read {table.name}: {reasons}.", _first_rows(table)]
    lines += [f"For the likeliest reading, pass {flags}" if flags else "Choose with --user and --item."]
    lines += [doubt.otherwise for doubt in doubts if doubt.otherwise]
    if (
        table.header
        and table.is_text
        and not any(map(matches, ID_ROLES, [list(map(plain, table.header))] * 2))
    ):
        lines.append("If the first row is data, pass --no-header.")
    return FuserecError("\n".join(lines))


def _first_rows(table: Table) -> str:
    """Under the numbers of their columns."""
    numbers = [str(number) for number in range(1, table.width + 1)]
    rows = [numbers, *([table.header] if table.header else []), *table.sample[:3]]
    cells = [[printable(shorten(cell, 24)[1:-1]) for cell in row[:40]] for row in rows]
    widths = [max(len(row[n]) for row in cells if n < len(row)) for n in range(len(cells[0]))]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
