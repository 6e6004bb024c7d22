"""Where a table starts, and whether its first row holds names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuserec.data.ids import PADDING
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.evidence import NUMBER
from fuserec.io.names import ID_ROLES, Names, all_names, matches, plain, plain_names
from fuserec.io.options import ReadOptions

Cells = Sequence[Sequence[str]]

TITLE_ROWS = 50


class Top(NamedTuple):
    header: list[str] | None
    sample: list[list[str]]
    start: int
    """The index of the first row below the header."""
    skipped: int


@dataclass(frozen=True)
class Request:
    """What a format needs to know in order to open a table."""

    options: ReadOptions
    keys: tuple[Names, Names]
    """The plain names of the two columns by which a header is known."""
    like: Reading
    """How an earlier log was read. It settles only what this file leaves open."""
    is_log: bool = True
    has_lists: bool = False
    """Whether a cell may hold a list, though the rows are those of a log."""

    @classmethod
    def for_log(cls, options: ReadOptions, like: Reading) -> "Request":
        users = all_names("user") | plain_names(*options.listed("user"), like.get("user"))
        items = all_names("item") | plain_names(options.item, like.get("item"))
        return cls(options, (users, items), like)

    def named_row(self, rows: Cells) -> int | None:
        """The row that names both key columns. A sparser one just above it only names groups of columns."""
        named = [number for number, row in enumerate(rows[:TITLE_ROWS]) if self._names_keys(row)]
        if self.options.header is False or not named:
            return None
        first = named[0]
        names_groups = first + 1 in named and _filled(rows[first + 1]) > _filled(rows[first])
        return first + 1 if names_groups else first

    def top(self, cells: Cells, name: str) -> Top:
        """Sort the first rows into title rows, a header and data."""
        rows = [[cell.strip(PADDING) for cell in row] for row in cells]
        if not any(map(any, rows)):
            raise FuserecError(f"{name} is empty.")
        first = self.named_row(rows)
        has_header = first is not None
        if first is None:
            width = usual_width(rows)[0]
            first = next((n for n, row in enumerate(rows) if not _is_title(row, width)), None)
            if first is None:
                raise FuserecError(f"{name} has no row with two filled cells. Is --separator needed?")
            has_header = self._has_header([row for row in rows[first:] if len(row) == len(rows[first])], name)
        start = first + 1 if has_header else first
        sample = [row for row in rows[start:] if any(row)]
        title_rows = sum(map(any, rows[:first]))
        if not has_header and any(re.fullmatch(r"\d+:", "".join(row)) for row in rows[:first]):
            raise FuserecError(
                f"{name} has the layout of the Netflix Prize, where a line such as '12:' names the item of "
                "the rows below it. Put that id in each of its rows."
            )
        return Top(rows[first] if has_header else None, sample, start, title_rows)

    def _names_keys(self, row: Sequence[str]) -> bool:
        if any(map(NUMBER.fullmatch, row)):
            return False
        names = [plain(cell) for cell in row[:1000] if len(cell) < 100]
        return all(any(name in keys for name in names) for keys in self.keys)

    def _has_header(self, rows: Cells, name: str) -> bool:
        if self.options.header is not None:
            return self.options.header
        if not self.is_log:  # a header read as data adds a title that no item uses
            return False
        first = rows[0]
        columns = [[cell for cell in column[1:] if cell] for column in zip(*rows, strict=True)]
        tops = [
            (cell, below) for cell, below in zip(first, columns, strict=True) if cell and cell not in below
        ]
        if any(matches(role, [plain(cell)]) for cell, _ in tops for role in ID_ROLES):
            return True
        # One stray word among numbers, such as NA, makes no header.
        over_numbers = [cell for cell, below in tops if below and all(map(NUMBER.fullmatch, below))]
        words = sum(not re.search(r"\d", cell) for cell in over_numbers)
        if words > 1 or (words and not any(map(NUMBER.fullmatch, first))):
            return True
        if _is_numbered(first) and not all(c[0].startswith(first[0][0]) for c in columns if c):
            return True
        if any(re.search(r"\d", cell) or cell in below for cell, below in zip(first, columns, strict=True)):
            return False
        if self.like.get("columns") == [""] * len(first):  # the first log had no header
            return False
        if str(self.options.user).isdecimal() and str(self.options.item).isdecimal():
            raise FuserecError(
                f"{name} may or may not start with column names: pass --header or --no-header."
            )
        return True


def usual_width(rows: Cells) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    return width, count / max(1, widths.total())


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_title(row: Sequence[str], width: int) -> bool:
    if len(row) == width == 2 and _filled(row) == 1:  # or a pair that lacks an id
        return " " in row[0]
    return _filled(row) < 2 or (len(row) < width and not any(map(NUMBER.fullmatch, row)))


def _is_numbered(row: Sequence[str]) -> bool:
    """Whether these are the names that tools give unnamed columns, such as col1, col2 or V1, V2."""
    stem = row[0][:-1]
    return (
        bool(stem)
        and not stem[-1].isdigit()
        and any(list(row) == [f"{stem}{first + n}" for n in range(len(row))] for first in (0, 1))
    )
