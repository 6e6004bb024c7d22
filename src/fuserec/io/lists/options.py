"""The options for reading lists, which are also the flags that begin with `--lists-`."""

from dataclasses import dataclass

from fuserec.io.options import Format


@dataclass(frozen=True, kw_only=True)
class ListOptions:
    """How to read another system's lists. Whatever is left out is found from the file.

    Args:
        user: The column of user ids, by name or by position from 1.
        item: The column of item ids, or of whole lists.
        rank: The column of places, counted from 0 or 1. With "none", a score or the rows' order is used.
        score: The column that is highest for the best item, or "none".
        distance: The column that is lowest for the best item.
        format: The kind of file, where two readings are plausible.
        encoding: The encoding of a text file, if it is not UTF-8.
        separator: What stands between cells: one character, "tab" or "::".
        quotes: Whether a double quote at the start of a cell encloses the cell, as is usual.
        header: Whether the table starts with a row of column names.
        sheet: The sheet of a workbook, or "all".
    """

    user: str | None = None
    item: str | None = None
    rank: str | None = None
    score: str | None = None
    distance: str | None = None
    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    sheet: str | None = None
