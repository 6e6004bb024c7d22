"""From a piece of a table to the rows of it that count as interactions."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Mask
from fuserec.data.arrow import text_scalar, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.columns import Columns, label
from fuserec.io.names import Role
from fuserec.io.numbering import Codes, Numbering
from fuserec.io.options import ReadOptions
from fuserec.io.table import BadValue, Parse, Table, shorten
from fuserec.io.times import NO_TIME, Times, as_times
from fuserec.io.titles import Titles, first_titles
from fuserec.io.values import as_ids, as_numbers, as_text, filled


@dataclass
class Cleaned:
    codes: dict[Role, Codes] = field(default_factory=dict)
    """The users and the items, or nothing if no row is left."""
    times: Times | None = None
    titles: Titles | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    ratings: Counter[str] = field(default_factory=Counter)
    """How many of the ratings are "negative", "zero", "one" and "other"."""


def clean(
    parse: Parse, table: Table, columns: Columns, options: ReadOptions, ids: dict[Role, Numbering]
) -> Cleaned:
    """A row is counted under its first reason to be dropped, and its other cells are then not read."""
    piece, events, integer = parse(), Cleaned(), {}
    cells = {
        role: values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        for role, values in zip(columns, piece.columns, strict=True)
    }
    rows = np.arange(len(cells["user"]))

    def drop(reason: str, mask: Mask) -> None:
        nonlocal rows
        if count := int(np.count_nonzero(mask)):
            events.dropped[reason] += count
            rows = rows[~mask]
            cells.update({role: where_true(values, ~mask) for role, values in cells.items()})

    role: Role
    try:
        for role in ids:
            cells[role], integer[role] = as_ids(cells[role])
            drop(f"no {role}", ~filled(cells[role]))
        if table.header and table.sample:  # as when parts were joined with `cat`
            same = (to_numpy(pc.equal(cells[r], text_scalar(table.header[columns[r]]))) for r in ids)
            if (users := next(same)).any():
                drop("repeated header", users & next(same))
        if (role := "label") in cells:
            drop("label is not yes", ~(as_numbers(cells[role], sign_only=True) > 0))
        if (role := "quantity") in cells:
            drop("quantity is zero or less", as_numbers(cells[role], sign_only=True) <= 0)
        if (role := "rating") in cells:
            ratings = as_numbers(cells[role], sign_only=False)
            if options.min_rating is not None:
                unrated = np.isnan(ratings)
                drop("no rating", unrated)
                # In the column's own precision, or a float32 3.1 would be below 3.1.
                least = (
                    np.float32(options.min_rating) if cells[role].type == pa.float32() else options.min_rating
                )
                drop(f"rating is below {options.min_rating:g}", ratings[~unrated] < least)
            else:
                other = (ratings > 0) & (ratings != 1)
                kinds = {"negative": ratings < 0, "zero": ratings == 0, "one": ratings == 1, "other": other}
                events.ratings.update({kind: int(np.count_nonzero(mask)) for kind, mask in kinds.items()})
        if (role := "time") in cells:
            if "clock" in cells:
                parts = as_text(cells[role]), as_text(cells["clock"])
                cells[role] = pc.binary_join_element_wise(*parts, text_scalar(" "))
            times = as_times(cells[role], options.date_order)
            untimed = np.atleast_2d(times.values)[0] == NO_TIME
            drop("no time", untimed)
            events.times = times._replace(values=times.values[..., ~untimed]) if untimed.any() else times
        if (role := "title") in cells:
            events.titles = first_titles(cells["item"], as_text(cells[role]))
    except BadValue as bad:
        fix = "" if role in ("user", "item") else f" Mend it, or pass --{role} none to leave the column out."
        raise FuserecError(
            f"{table.name}, {piece.where(int(rows[bad.row]))}: "
            f"the {role} {_shown(cells[role], bad.row)} in {label(table, columns[role])} {bad.problem}.{fix}"
        ) from None
    if len(rows):
        events.codes = {role: numbering.code(cells[role], integer[role]) for role, numbering in ids.items()}
    return events


def _shown(cells: pa.Array, row: int) -> str:
    try:
        return shorten(as_text(cells[row : row + 1])[0].as_py())
    except BadValue:
        return "value"
