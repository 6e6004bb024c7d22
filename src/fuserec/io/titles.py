"""Item titles, from a table of their own or from a column of the log."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import take, text_array, to_numpy, where_true
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import column_name, locate
from fuserec.io.header import Request
from fuserec.io.names import all_names, matches, plain
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import BadValue, Table
from fuserec.io.values import as_ids, as_text, filled


class Titles(NamedTuple):
    ids: pa.Array
    titles: pa.Array


def first_titles(ids: pa.Array, titles: pa.Array) -> Titles:
    """Each id's first title that is not empty."""
    named = filled(titles)
    ids, titles = where_true(ids, named), where_true(titles, named)
    distinct = pc.unique(ids)
    return Titles(distinct, titles.take(pc.index_in(distinct, value_set=ids)))


def titles_of(items: Ids, found: Sequence[Titles]) -> pa.Array:
    """The title of each item, or null."""
    ids, titles = (pa.concat_arrays([text_array([]), *(part[n] for part in found)]) for n in (0, 1))
    return take(titles, to_numpy(pc.index_in(items.text, value_set=tidy(ids)), null=-1))


def read_titles(options: ReadOptions, like: Reading, notes: list[str]) -> Iterator[Titles]:
    item = [] if str(options.item).isdecimal() or options.item is None else [plain(options.item)]
    title = [] if str(options.title).isdecimal() or options.title is None else [plain(options.title)]
    keys = {*all_names("item"), "id", *item}, {*all_names("title"), "name", *title}
    # Options on layout describe the log, and this is another file.
    own_options = ReadOptions(encoding=options.encoding, quotes=options.quotes)
    request = Request(own_options, keys, {"encoding": like.get("encoding")}, is_log=False)
    for table in tables(options.titles, request):
        positions = _columns(table, item, options.title)
        notes.append(
            f"{table.name}: {table.kind}; item = {column_name(table, positions[0])}, "
            f"title = {column_name(table, positions[1])}"
        )
        for parse in table.load(positions):
            (ids, titles), where = parse()
            try:
                yield first_titles(as_ids(ids)[0], as_text(titles))
            except BadValue as bad:
                raise FuserecError(f"{table.name}, {where(bad.row)}: a cell {bad.problem}.") from None


def _columns(table: Table, item: list[str], title: str | None) -> list[int]:
    names = [plain(name) for name in table.header or []]

    def named(choices: list[str]) -> list[int]:
        return [names.index(name) for name in choices if name in names]

    if title is not None:
        titles = [locate(table, "title", str(title))]
    else:
        titles = named(["title", "name"]) or matches("title", names) or [1] * (table.width == 2 or not names)
    if not titles:
        raise FuserecError(f"Cannot tell which column of {table.name} holds the titles: pass --title.")
    ids = [n for n in (*named(item), *matches("item", names), *named(["id"])) if n != titles[0]]
    return [ids[0] if ids else 0, titles[0]]
