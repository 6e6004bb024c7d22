"""Item titles, from a table of their own or from a column of the log."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import take, to_numpy, where_true
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import column_name, locate
from fuserec.io.header import Request
from fuserec.io.names import all_names, matches, plain, plain_names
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
    """The first title of each item, or null."""
    ids = pa.concat_arrays([part.ids for part in found])
    titles = pa.concat_arrays([part.titles for part in found])
    return take(titles, to_numpy(pc.index_in(items.text, value_set=tidy(ids)), null=-1))


def read_titles(options: ReadOptions, like: Reading, notes: list[str]) -> Iterator[Titles]:
    """The pieces of the table `options.titles`.

    Args:
        options: What the user gave.
        like: How an earlier log was read, for its encoding.
        notes: Takes a line on how each table is read.
    """
    id_names = all_names("item") | plain_names("id", options.item)
    title_names = all_names("title") | plain_names("name", options.title)
    # Options on layout describe the log, and this is another file.
    own_options = ReadOptions(encoding=options.encoding, quotes=options.quotes)
    request = Request(own_options, (id_names, title_names), {"encoding": like.get("encoding")}, is_log=False)
    for table in tables(options.titles, request):
        item, title = _columns(table, options)
        names = f"item = {column_name(table, item)}, title = {column_name(table, title)}"
        notes.append(f"{table.name}: {table.kind}; {names}")
        for parse in table.load([item, title]):
            (ids, titles), where = parse()
            try:
                yield first_titles(as_ids(ids)[0], as_text(titles))
            except BadValue as bad:
                raise FuserecError(f"{table.name}, {where(bad.row)}: a cell {bad.problem}.") from None


def _columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    """The positions of the ids and of the titles."""
    names = [plain(name) for name in table.header or []]

    def named(*choices: str) -> list[int]:
        return [names.index(name) for name in choices if name in names]

    titles = named("title", "name") or matches("title", names)
    if options.title is not None:
        title = locate(table, "title", str(options.title))
    elif titles:
        title = titles[0]
    elif table.width == 2 or not names:
        title = 1
    else:
        raise FuserecError(f"Cannot tell which column of {table.name} holds the titles: pass --title.")
    ids = [*named(*plain_names(options.item)), *matches("item", names), *named("id")]
    return next((position for position in ids if position != title), 0), title
