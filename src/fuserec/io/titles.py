"""Item titles, from a table of their own or from a column of the log."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import take, text_array, to_numpy, where_true
from fuserec.data.ids import Ids, tidy
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import column_name, locate
from fuserec.io.header import Request
from fuserec.io.names import all_names, matches, plain, plain_names
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import BadValue, Piece, Table
from fuserec.io.values import as_ids, as_text, filled


class Titles(NamedTuple):
    ids: pa.Array
    titles: pa.Array


def first_titles(ids: pa.Array, titles: pa.Array) -> Titles:
    """Each id's first title that is not empty."""
    named = filled(titles)
    ids, titles = where_true(ids, named), where_true(titles, named)
    # The encoder numbers ids as it meets them, so an id is new where the highest number so far rises.
    coded = pc.dictionary_encode(ids)
    is_new = np.diff(np.maximum.accumulate(to_numpy(coded.indices)), prepend=-1) > 0
    return Titles(coded.dictionary, where_true(titles, is_new))


def titles_of(items: Ids, found: Sequence[Titles]) -> pa.Array:
    """The first title of each item, or null."""
    ids = pa.concat_arrays([part.ids for part in found])
    titles = pa.concat_arrays([part.titles for part in found])
    return take(titles, to_numpy(pc.index_in(items.text, value_set=tidy(ids)), null=-1))


def read_titles(options: ReadOptions, like: Reading, items: Ids, notes: list[str]) -> Iterator[Titles]:
    """The parts of the table `options.titles`.

    Args:
        options: What the user gave.
        like: How an earlier log was read, for its encoding.
        items: Those of the log.
        notes: Takes a line on how each table is read.
    """
    id_names = all_names("item") | plain_names("id", options.item, options.id_column)
    title_names = all_names("title") | plain_names("name", options.title)
    # Options on layout describe the log, and this is another file.
    own_options = ReadOptions(encoding=options.encoding, quotes=options.quotes)
    request = Request(own_options, (id_names, title_names), {"encoding": like.get("encoding")}, is_log=False)
    for table in tables(options.titles, request):
        title = _title_position(table, options)
        positions = [n for n in id_positions(table, options, [options.item]) if n != title] or [0]
        pieces = [parse() for parse in table.load([title, *positions])]
        columns = [pa.concat_arrays([_text(table, piece, n) for piece in pieces] or [text_array([])])
                   for n in range(1 + len(positions))]  # fmt: skip
        item = best_id_position(table, dict(zip(positions, columns[1:], strict=True)), items)
        names = f"item = {column_name(table, item)}, title = {column_name(table, title)}"
        notes.append(f"{table.name}: {table.kind}; {names}")
        yield first_titles(columns[1 + positions.index(item)], columns[0])


def id_positions(table: Table, options: ReadOptions, own_names: Sequence[str | None]) -> list[int]:
    """The columns of a table of items that may hold their ids, from the likeliest down."""
    if options.id_column is not None:
        return [locate(table, "id-column", str(options.id_column))]
    names = [plain(name) for name in table.header or []]
    own = [n for choice in own_names for n, name in enumerate(names) if name in plain_names(choice)]
    usual = [n for n in matches("item", names) if n not in matches("title", names)]
    return list(dict.fromkeys([*own, *usual, *(n for n, name in enumerate(names) if name == "id")])) or [0]


def title_positions(names: Sequence[str]) -> list[int]:
    """Of the plain names of a table of items, those that may hold their titles, from the likeliest down."""
    return [names.index(name) for name in ("title", "name") if name in names] or matches("title", names)


def best_id_position(table: Table, columns: Mapping[int, pa.Array], items: Ids) -> int:
    """Of some columns of ids, the one that has most of the log's items. Their names may mislead."""
    rows = {n: to_numpy(pc.index_in(items.text, value_set=tidy(ids)), null=-1) for n, ids in columns.items()}
    counts = {n: np.count_nonzero(found >= 0) for n, found in rows.items()}
    best, *others = sorted(counts, key=lambda n: -counts[n])
    for other in others:
        if counts[other] > 0.9 * counts[best] and (rows[other] != rows[best]).mean() > 0.5:
            names = f"{column_name(table, best)} and {column_name(table, other)}"
            raise FuserecError(
                f"{names} of {table.name} both match the log's items: choose with --id-column."
            )
    return best


def _text(table: Table, piece: Piece, place: int) -> pa.Array:
    try:
        return as_ids(piece.columns[place])[0] if place else as_text(piece.columns[0])
    except BadValue as bad:
        raise FuserecError(f"{table.name}, {piece.where(bad.row)}: a cell {bad.problem}.") from None


def _title_position(table: Table, options: ReadOptions) -> int:
    if options.title is not None:
        return locate(table, "title", str(options.title))
    names = [plain(name) for name in table.header or []]
    titles = title_positions(names)
    if not titles and names and table.width != 2:
        raise FuserecError(f"Cannot tell which column of {table.name} holds the titles: pass --title.")
    return titles[0] if titles else 1
