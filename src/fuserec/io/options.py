"""The options of `fuserec.read`, which are also the flags of every command that reads a log."""

import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from fuserec.errors import FuserecError

Format = Literal["csv", "tsv", "triples", "adjacency", "jsonl", "parquet", "xlsx"]
DateOrder = Literal["dmy", "mdy", "ymd"]
CATALOGUE_OPTIONS = ("items", "id_column", "item_column", "text_model")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a log. Whatever is left out, or None, is found from the data.

    Args:
        user: The column of user ids, by name or by position from 1. With `user_id,anonymous_id`, a row that
            has no user in the first column takes the second.
        item: The column of item ids.
        item_separator: What stands between the items, where a cell holds a list of them: a mark, or "space".
        time: The column of times, or its parts, as in `date,time`. Here and for the columns below, "none"
            means to use no such column.
        time_format: How times are spelled: a pattern such as `%d.%m.%Y %H.%M`, "unix", "serial" for a
            spreadsheet's days, or "number" where they give only an order.
        ordered: Each user's rows follow one another, even with no times or with equal ones.
        basket: The column of orders, invoices or visits. With none, a user's rows of one time are a basket.
        event: The column of kinds of event, such as view, cart and purchase.
        target: The kinds of event that lists predict. By default the purchases, or else every kind.
        status: The column of order statuses. Cancelled, refunded and failed orders are dropped.
        rating: The column of ratings.
        label: A yes/no or 1/0 column. Rows that say no are rejections, and not likes.
        quantity: A column of counts. Rows with zero or less are dropped.
        title: The column of item titles, in the table of titles if there is one and otherwise in the log.
        titles: A table of item ids and their titles.
        id_column: The column of item ids in the table of titles and in the catalogue.
        items: The catalogue: a table of item ids and any text, category, number and vector columns.
        item_column: How to read a catalogue's column, as NAME=text, category, tags, number, vector or none.
        text_model: A sentence-transformers model, by name or folder, to make vectors of the catalogue's text.
        keep: Read only the rows where this holds, such as `country=DE,AT` or `seconds>=30`.
        drop: Leave out the rows where this holds, such as `user_id=0` or `type=rate and value<3`.
        trust_ids: Take every id as real, even one that has most of the rows and seems to stand for guests.
        min_rating: Rows rated below this are rejections, and not likes.
        k_core: Keep only users and items that have at least this many interactions.
        format: The kind of file, where two readings are plausible.
        encoding: The encoding of text files, such as latin-1 or utf-16, if it is not UTF-8.
        separator: What stands between cells: one character, "tab" or "::".
        quotes: Whether a double quote at the start of a cell encloses the cell, as is usual.
        header: Whether the table starts with a row of column names.
        date_order: The order of day, month and year in dates such as 01/02/2024.
        sheet: The sheet of a workbook, or "all".
    """

    user: str | None = None
    item: str | None = None
    item_separator: str | None = None
    time: str | None = None
    time_format: str | None = None
    ordered: bool | None = None
    basket: str | None = None
    event: str | None = None
    target: tuple[str, ...] | None = None
    status: str | None = None
    rating: str | None = None
    label: str | None = None
    quantity: str | None = None
    title: str | None = None
    titles: Path | None = None
    id_column: str | None = None
    items: Path | None = None
    item_column: tuple[str, ...] | None = None
    text_model: str | None = None
    keep: tuple[str, ...] | None = None
    drop: tuple[str, ...] | None = None
    trust_ids: bool | None = None
    min_rating: float | None = None
    k_core: int | None = None
    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None

    def listed(self, option: str) -> list[str]:
        """An option that may be repeated. In Python it may be one value, and values may be numbers.

        Args:
            option: Its name.
        """
        given = getattr(self, option)
        return [str(one) for one in ([given] if isinstance(given, str | int) else given or ())]

    def __post_init__(self) -> None:
        for flag, value, choices in (
            ("--format", self.format, get_args(Format)),
            ("--date-order", self.date_order, get_args(DateOrder)),
        ):
            if value is not None and value not in choices:
                raise FuserecError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")
        if self.separator is not None and not re.fullmatch(r"tab|::|[\x01-\t -!#-~]", self.separator):
            raise FuserecError(f"--separator must be one ASCII character, tab or ::, not {self.separator!r}.")
        if self.items is None and (self.item_column or self.text_model):
            raise FuserecError("--item-column and --text-model describe a catalogue: name it with --items.")
        if self.time_format is not None and not re.fullmatch(r".*%.*|unix|serial|number", self.time_format):
            raise FuserecError("--time-format takes a pattern such as %d.%m.%Y, or unix, serial or number.")
        if self.item_separator == "":
            raise FuserecError("--item-separator cannot be empty.")
        if self.k_core is not None and self.k_core < 1:
            raise FuserecError(f"--k-core must be 1 or more, not {self.k_core}.")
        if self.min_rating is not None and not math.isfinite(self.min_rating):
            raise FuserecError(f"--min-rating must be a finite number, not {self.min_rating}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise FuserecError(f"--encoding {self.encoding!r} is not a text encoding.") from None
