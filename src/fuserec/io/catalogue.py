"""Read the table of items, and hold its ids against the log's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data import Catalogue, Ids, Interactions
from fuserec.data.arrow import one_array, take, to_numpy
from fuserec.data.catalogue import Column, ColumnKind
from fuserec.data.ids import tidy
from fuserec.data.interactions import Reading
from fuserec.data.matching import changed_zeros
from fuserec.errors import FuserecError
from fuserec.io.attributes import as_column, kind_of
from fuserec.io.header import Request
from fuserec.io.names import all_names, plain, plain_names
from fuserec.io.options import ReadOptions
from fuserec.io.sources import tables
from fuserec.io.table import BadValue, Table, shorten
from fuserec.io.text_model import with_text_vectors
from fuserec.io.titles import best_id_position, id_positions, title_positions
from fuserec.io.values import as_ids, as_text, filled

LEAST_MATCH = 0.1  # of the items of the log or of the catalogue, whichever has fewer
MOST_COLUMNS = 2000
_SUMS = "total", "totals", "grand total", "sum"
IGNORED, EMPTY = "none", "nothing to read"


class Cells(NamedTuple):
    """A whole table, as it came."""

    name: str
    header: Sequence[str] | None
    columns: list[pa.Array]
    where: Callable[[int], str]


def with_items(log: Interactions, options: ReadOptions, like: Reading | None = None) -> Interactions:
    """The log with the catalogue `options.items`, whose titles fill any gaps.

    Args:
        log: What was read.
        options: What the user gave.
        like: How an earlier log was read. With it, the catalogue may hold nothing but new items.
    """
    if options.items is None:
        return log
    earlier = (like or {}).get("catalogue", {})
    id_names = [earlier.get("id"), options.item, log.reading.get("item"), (like or {}).get("item")]
    cells = _with_names(_load(options, like or {}, id_names), log.items)
    position = _id_position(cells, options, id_names, log.items if like is None else None)
    ids, rows = _distinct_ids(cells, position)
    if like is None:
        _check_match(cells, position, ids, log.items)
    kinds = _kinds(cells, position, rows, earlier.get("kinds", {}), options)
    read = {name: kind for name, kind in kinds.items() if kind not in (IGNORED, EMPTY)}
    columns = {name: _column(cells, name, kind).take(rows) for name, kind in read.items()}
    if not columns and like is None:
        raise FuserecError(f"{cells.name} has no column with values, other than its ids.")
    catalogue = with_text_vectors(Catalogue(ids, columns), options.text_model, earlier.get("text_model"))
    reading = {"id": _names(cells)[position], "kinds": kinds, "text_model": catalogue.text_model}
    described = ", ".join(f"{name} = {kind}" for name, kind in kinds.items())
    noun = "item" if len(ids) == 1 else "items"
    note = f"{cells.name}: {len(ids):,} {noun}; item = {reading['id']}, {described}"
    joined = _with_titles(log.with_catalogue(catalogue))
    return replace(joined, notes=(*log.notes, note), reading={**log.reading, "catalogue": reading})


def _load(options: ReadOptions, like: Reading, id_names: list[Any]) -> Cells:
    keys = all_names("item") | plain_names("id", options.id_column, *id_names)
    # Options on layout describe the log, and this is another file.
    own_options = ReadOptions(encoding=options.encoding, quotes=options.quotes)
    request = Request(own_options, (keys, keys), {"encoding": like.get("encoding")}, is_log=False)
    first, pieces, places = None, [], []
    for table in tables(options.items, request):
        first = first or table
        if table.width > MOST_COLUMNS:
            raise FuserecError(
                f"{table.name} has over {MOST_COLUMNS:,} columns. Keep a vector in one column."
            )
        if (table.width, table.header or first.header) != (first.width, first.header):
            raise FuserecError(f"{table.name} has other columns than {first.name}.")
        for parse in table.load(range(table.width)):
            piece = parse()
            pieces.append(piece.columns)
            places.append((table.name, piece.where))
    if first is None:
        raise FuserecError(f"There is nothing to read in {options.items}.")
    starts = np.cumsum([0, *(len(piece[0]) for piece in pieces)])

    def where(row: int) -> str:
        piece = int(np.searchsorted(starts, row, "right")) - 1
        name, in_piece = places[piece]
        return f"{name}, {in_piece(row - int(starts[piece]))}"

    whole = [_joined([piece[n] for piece in pieces]) for n in range(first.width)]
    return Cells(first.name, first.header, whole, where)


def _joined(pieces: list[pa.Array]) -> pa.Array:
    if len({piece.type for piece in pieces}) != 1:
        pieces = [as_text(piece) for piece in pieces]
    return one_array(pa.chunked_array(pieces, pieces[0].type if pieces else pa.string()))


def _with_names(cells: Cells, items: Ids) -> Cells:
    """A first row with no usual name is still a header, if it has no digit and no known item."""
    if cells.header is not None or not len(cells.columns[0]):
        return cells
    first = [str(column[0].as_py() or "").strip() for column in cells.columns]
    if any(map(str.isdigit, "".join(first))) or (items.find(first) >= 0).any():
        return cells
    return Cells(
        cells.name, first, [column[1:] for column in cells.columns], lambda row: cells.where(row + 1)
    )


def _names(cells: Cells) -> list[str]:
    """A column with no name, or with that of an earlier one, goes by its position."""
    header = [name.strip() for name in cells.header or [""] * len(cells.columns)]
    return [name if name and name not in header[:n] else f"column{n + 1}" for n, name in enumerate(header)]


def _id_position(cells: Cells, options: ReadOptions, id_names: list[Any], items: Ids | None) -> int:
    table = Table(cells.name, "", _names(cells), [], lambda _: ())
    positions = id_positions(table, options, id_names)
    ids = {n: as_text(cells.columns[n]) for n in positions if not pa.types.is_nested(cells.columns[n].type)}
    return best_id_position(table, ids, items) if items and len(ids) > 1 else positions[0]


def _distinct_ids(cells: Cells, position: int) -> tuple[Ids, Ints]:
    """The ids, and the row of each. Left out are a row with no id, an exact copy, and a last row of sums."""
    try:
        text, integer = as_ids(cells.columns[position])
    except BadValue as bad:
        raise FuserecError(f"{cells.where(bad.row)}: the id {bad.problem}.") from None
    kept = np.flatnonzero(filled(text))
    if len(kept) and text[int(kept[-1])].as_py().casefold() in _SUMS:
        kept = kept[:-1]
    ids, numbers = Ids.number(tidy(take(text, kept)), integer)
    rows = kept[np.unique(numbers, return_index=True)[1]]
    first_rows = rows[numbers]
    is_repeat = first_rows != kept
    repeats, firsts = kept[is_repeat], first_rows[is_repeat]
    others = [column for n, column in enumerate(cells.columns) if n != position]
    if not all(take(column, repeats).equals(take(column, firsts)) for column in others):
        first, repeat = next(
            (first, repeat)
            for first, repeat in zip(firsts.tolist(), repeats.tolist(), strict=True)
            if not all(column[first].equals(column[repeat]) for column in others)
        )
        raise FuserecError(
            f"The id {shorten(text[repeat].as_py())} is repeated with other values ({cells.where(first)} and "
            f"{cells.where(repeat)}). A catalogue has one row for each item: join several values with |."
        )
    return ids, rows


def _check_match(cells: Cells, position: int, ids: Ids, items: Ids) -> None:
    name = _names(cells)[position]
    change = changed_zeros(items, ids)
    if change:
        raise FuserecError(f"The ids in {cells.name} {change.replace('the model', 'the log')}.")
    shared = np.count_nonzero(items.find(ids) >= 0)
    if shared and shared >= LEAST_MATCH * min(len(ids), len(items)):
        return
    theirs, ours = (", ".join(map(shorten, one.text[:3].to_pylist())) or "none" for one in (ids, items))
    counts = [_shared_with(column, items) for column in cells.columns]
    best = _names(cells)[int(np.argmax(counts))]
    advice = f" Its column {best!r} matches {max(counts):,}: see --id-column." if max(counts) > shared else ""
    raise FuserecError(
        f"Only {shared:,} of the log's {len(items):,} items are in {cells.name}. Its column {name!r} has ids "
        f"such as {theirs}, and the log such as {ours}.{advice}"
    )


def _shared_with(column: pa.Array, items: Ids) -> int:
    try:
        return int(to_numpy(pc.is_in(items.text, value_set=tidy(as_ids(column)[0]))).sum())
    except BadValue:
        return 0


def _kinds(
    cells: Cells, position: int, rows: Ints, earlier: dict[str, str], options: ReadOptions
) -> dict[str, str]:
    """What was given, else what a column was before, else what its values show."""
    names = _names(cells)
    stated = {plain(name): kind for name, kind in earlier.items() if kind != EMPTY}
    choices = (*get_args(ColumnKind), IGNORED)
    for entry in options.listed("item_column"):
        name, _, kind = entry.rpartition("=")
        if kind not in choices:
            raise FuserecError(f"--item-column takes NAME=KIND, one of {', '.join(choices)}, not {entry!r}.")
        if plain(name) not in map(plain, names):
            raise FuserecError(f"{cells.name} has no column {name!r}. It has {', '.join(names)}.")
        stated[plain(name)] = kind
    spellings = {plain(name): name for name in earlier}
    return {
        spellings.get(plain(name), name): stated.get(plain(name))
        or kind_of(name, take(column, rows))
        or EMPTY
        for number, (name, column) in enumerate(zip(names, cells.columns, strict=True))
        if number != position
    }


def _column(cells: Cells, name: str, kind: str) -> Column:
    names = _names(cells)
    position = names.index(name) if name in names else [plain(one) for one in names].index(plain(name))
    try:
        return as_column(cast(ColumnKind, kind), cells.columns[position])
    except BadValue as bad:
        raise FuserecError(
            f"{cells.where(bad.row)}: the cell of {name!r} {bad.problem}. "
            f"To read the column in another way, pass --item-column {shorten(name + '=category')}."
        ) from None


def _with_titles(log: Interactions) -> Interactions:
    assert log.attributes is not None
    texts = log.attributes.of_kind("text")
    found = title_positions([plain(name) for name in texts])
    if not found:
        return log
    titles = list(texts.values())[found[0]].values
    return replace(log, titles=titles if log.titles is None else pc.coalesce(log.titles, titles))
