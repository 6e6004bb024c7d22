"""Which column holds what."""

import re
from collections.abc import Sequence

from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.header import NUMBER
from fuserec.io.names import ID_ROLES, NAMES, ROLES, Role, matches, plain
from fuserec.io.options import ReadOptions
from fuserec.io.table import Table, shorten

Columns = dict[Role, int]

_DATE = re.compile(r"(\d{1,4}([-/.])\w{1,3}\2\d{2,4}|\d\d? [A-Za-z]{3,9} \d{4})([T ,]+\d\d?:.*)?")
_EPOCH = re.compile(r"\d{8,19}(\.\d+)?")
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_ASIN = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]")
_REVIEWER = re.compile(r"A[0-9A-Z]{8,}")


def choose(table: Table, options: ReadOptions, like: Reading) -> Columns:
    """The position of each column to be read: as given, as remembered, or else by name or by convention.

    Args:
        table: The table whose columns they are.
        options: What the user gave.
        like: How an earlier log was read.
    """
    given = {role: str(getattr(options, role)) for role in NAMES if getattr(options, role) is not None}
    if options.titles is not None:
        given["title"] = "none"
    unused = {role for role in NAMES if given.get(role, like.get(role)) == "none"} - set(ID_ROLES)
    if options.min_rating is not None and "rating" not in given:
        unused.discard("rating")
    if options.targets and "event" not in given:
        unused.discard("event")
    columns = {role: locate(table, role, name) for role, name in given.items() if role not in unused}
    for role, position in _remembered(table, like).items():
        overridden = role in given or (role == "clock" and "time" in given)
        if not overridden and position not in columns.values():
            columns[role] = position
    wanted = [role for role in NAMES if role not in columns and role not in unused]
    detect = _by_name if table.header else _by_convention
    columns |= detect(table, wanted, columns)
    for role in ID_ROLES:
        if role not in columns:
            hint = " If the first row is data, pass --no-header." if table.header and table.sample else ""
            raise FuserecError(
                f"Cannot tell which column of {table.name} holds the {role}s. {_listing(table)} "
                f"Choose with --user and --item, by name or by position from 1.{hint}"
            )
    if columns["user"] == columns["item"]:
        raise FuserecError(
            f"--user and --item both mean {column_name(table, columns['user'])} of {table.name}."
        )
    if options.min_rating is not None and "rating" not in columns:
        raise FuserecError(f"--min-rating needs ratings: name their column in {table.name} with --rating.")
    return {role: columns[role] for role in ROLES if role in columns}


def locate(table: Table, role: Role, name: str) -> int:
    """The column that an option names, or numbers from 1."""
    header = table.header or []
    found = [n for n, cell in enumerate(header) if cell == name]
    found = found or [n for n, cell in enumerate(header) if plain(cell) == plain(name) != ""]
    if len(found) > 1:
        raise FuserecError(f"{table.name} has several columns named {name!r}: give --{role} a position.")
    if not found and not (name.isdecimal() and 1 <= int(name) <= table.width):
        raise FuserecError(f"--{role}: {table.name} has no column {name!r}. {_listing(table)}")
    return found[0] if found else int(name) - 1


def column_name(table: Table, position: int) -> str:
    name = table.header[position] if table.header else ""
    return shorten(name) if name else f"column {position + 1}"


def unread_labels(table: Table, columns: Columns) -> list[int]:
    """Columns that are not read, though their zeros and ones may say no and yes."""
    unread = [] if "label" in columns else [n for n in range(table.width) if n not in columns.values()]
    return [n for n in unread if set(_cells(table, n)) == {"0", "1"}]


def _remembered(table: Table, like: Reading) -> Columns:
    """The earlier log's columns that this table has: by name, or by position if neither has a header."""
    if table.header:
        names = [plain(name) for name in table.header]
    elif like.get("columns") == [""] * table.width:
        names = [str(position + 1) for position in range(table.width)]
    else:
        return {}
    wanted = {role: plain(like[role]) for role in ROLES if like.get(role, "none") != "none"}
    columns = {role: names.index(name) for role, name in wanted.items() if name and names.count(name) == 1}
    if "time" not in columns:
        columns.pop("clock", None)
    return columns


def _by_name(table: Table, wanted: Sequence[Role], taken: Columns) -> Columns:
    names = [plain(name) if n not in taken.values() else "" for n, name in enumerate(table.header or [])]
    # A ranked list's score is no rating, a review's title no item's, and a parcel's weight no count.
    for name, others in {"score": ["rank"], "title": ["text", "helpfulvote"]}.items():
        if any(other in names for other in others):
            names = ["" if each == name else each for each in names]
    if table.width > 4:
        names = ["" if each == "weight" else each for each in names]
    columns: Columns = {}
    for role in wanted:
        found = matches(role, names)
        clocks = [n for n in found if role == "time" and _looks_like(_CLOCK, table, n)]
        if clocks and len(found) == 2:
            columns["clock"] = clocks[0]
            found.remove(clocks[0])
        if len(found) > 1 and role not in ("basket", "event", "status", "title"):
            raise FuserecError(
                f"{table.name} has several columns that could be the {role}: "
                f"{' and '.join(column_name(table, n) for n in found)}. Choose one with --{role}."
            )
        if found:
            columns[role] = found[0]
            names[found[0]] = ""
    return columns


def _by_convention(table: Table, wanted: Sequence[Role], taken: Columns) -> Columns:
    """With no header: the user, the item, and then a rating, a time or both, known by their looks."""
    ids = [role for role in wanted if role in ID_ROLES]
    if len(ids) == 2 and _looks_like(_ASIN, table, 0) and _looks_like(_REVIEWER, table, 1):
        ids.reverse()  # Amazon's 2018 files
    free = [n for n in range(table.width) if n not in taken.values()]
    columns: Columns = dict(zip(ids, free, strict=False))
    rest = [n for n in free[len(ids) :] if _cells(table, n)]
    times = [n for n in rest if _looks_like(_DATE, table, n) or _looks_like(_EPOCH, table, n)]
    numbers = [n for n in rest if n not in times and _looks_like(NUMBER, table, n)]
    unusual = len(times) > 1 or len(numbers) > 1 or len(times) + len(numbers) < len(rest)
    if ids and (unusual or any(_looks_like(_DATE, table, n) for n in columns.values())):
        return {}
    if "time" in wanted and len(times) == 1:
        columns["time"] = times[0]
    if "rating" in wanted and len(numbers) == 1:
        columns["rating"] = numbers[0]
    return columns


def _cells(table: Table, position: int) -> list[str]:
    return [row[position] for row in table.sample if position < len(row) and row[position]]


def _looks_like(pattern: re.Pattern[str], table: Table, position: int) -> bool:
    """Whether a column looks like this, but for a few strays."""
    cells = _cells(table, position)
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) > 0.9 * len(cells)


def _listing(table: Table) -> str:
    cells = table.header or table.sample[0]
    listed = ", ".join(shorten(cell, 30) for cell in cells[:30])
    if len(cells) > 30:
        listed += ", ..."
    return f"Its columns are {listed}." if table.header else f"It has no header, and starts with {listed}."
