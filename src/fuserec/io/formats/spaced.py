"""Text that is separated by spaces: adjacency lists, and tables such as triples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints
from fuserec.data.arrow import take, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.header import Cells, Request
from fuserec.io.table import SAMPLE_ROWS, Parse, Piece, Table, shorten
from fuserec.io.text import Block

_CHOICE = (
    "Pass --format adjacency if each line is a user and their items, "
    "or --format {} if each is one interaction."
)


class _Words(NamedTuple):
    """The words of a block. The other fields have an entry for each line that has any."""

    words: pa.Array
    starts: Ints
    """The index of the line's first word."""
    sizes: Ints
    lines: Ints
    """The line's number."""


def open_table(first: Block, blocks: Iterable[Block], name: str, request: Request) -> Table:
    """The arguments are those of `delimited.open_table`."""
    lines = first.text[: 1 << 15].decode(errors="ignore").split("\n", SAMPLE_ROWS)
    rows = [re.findall(r"\S+", line, re.ASCII) for line in lines[:-1] or lines]
    if _is_adjacency(first, rows, name, request):
        load_lists = partial(_load_lists, blocks)
        return Table(
            name,
            "adjacency lists",
            ["user", "item"],
            [],
            load_lists,
            0,
            {"format": "adjacency"},
            is_text=False,
        )
    header, sample, start, skipped = request.top(rows, name)

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        for block in blocks:
            yield partial(_cells, block, positions, len(header or sample[0]), first.line + start, name)

    return Table(name, "space-separated", header, sample, load, skipped, {"format": "triples"})


def mixes_tabs(sample: Cells, request: Request) -> bool:
    """Whether the tabs of a file with no header are only some of the spaces between its ids."""
    if request.options.format or request.options.separator or request.like.get("separator") == "\t":
        return False
    if request.like.get("format") in ("adjacency", "triples"):
        return True
    has_spaces = sum(" " in "".join(row) for row in sample) >= len(sample) / 2
    return has_spaces and all(
        re.fullmatch(r"([^\W\d]*\d[\d.]*( +|$))*", cell) for row in sample for cell in row
    )


def _is_adjacency(first: Block, rows: Cells, name: str, request: Request) -> bool:
    """Lists have one line for each user and differ in length. A table has one width, and users recur."""
    options = request.options
    if options.format in ("adjacency", "triples"):
        return options.format == "adjacency"
    if options.separator or options.header or not request.is_log or request.named_row(rows) is not None:
        return False
    words, starts, sizes, _ = _split(first)
    users_recur = pc.count_distinct(take(words, starts)).as_py() < len(starts)
    widths = np.bincount(sizes[:-1] if first.unfinished and len(sizes) > 1 else sizes)
    only_pairs = (sizes == 2).all()  # which mean the same either way
    if only_pairs or (users_recur and widths.max() >= 0.9 * widths.sum()):
        return False
    if request.like.get("format") in ("adjacency", "triples"):
        return bool(request.like["format"] == "adjacency")
    odd = next((word for row in rows for word in row if not re.fullmatch(r"(?=\D*\d)[\w.-]+", word)), None)
    if odd is not None:
        raise FuserecError(
            f"Cannot tell the format of {name}: it has no usual separator, and words such as {shorten(odd)}. "
            f"{_CHOICE.format('triples')}"
        )
    if users_recur or (widths.max() == widths.sum() and widths.argmax() > 2):
        raise FuserecError(f"{name} could hold adjacency lists or triples. {_CHOICE.format('triples')}")
    return True


def _split(block: Block) -> _Words:
    lines = pc.ascii_trim_whitespace(pc.split_pattern(block.to_arrow(), "\n").values)
    filled = to_numpy(pc.binary_length(lines)) > 0
    words = pc.ascii_split_whitespace(where_true(lines, filled))
    offsets = to_numpy(words.offsets)
    return _Words(words.values, offsets[:-1], np.diff(offsets), block.line + np.flatnonzero(filled))


def _cells(block: Block, positions: Sequence[int], width: int, first_line: int, name: str) -> Piece:
    words, starts, sizes, lines = _split(block)
    below_header = lines >= first_line
    starts, sizes, lines = starts[below_header], sizes[below_header], lines[below_header]
    misfits = np.flatnonzero(sizes != width)
    if len(misfits):
        raise FuserecError(
            f"{name}, line {lines[misfits[0]]}: expected {width} cells but found {sizes[misfits[0]]}. The "
            "file may be cut short. If each line is a user and their items, pass --format adjacency."
        )
    return Piece([take(words, starts + n) for n in positions], lambda row: f"line {lines[row]}")


def _load_lists(blocks: Iterable[Block], positions: Sequence[int]) -> Iterator[Parse]:
    return (partial(_lists, block, positions) for block in blocks)


def _lists(block: Block, positions: Sequence[int]) -> Piece:
    """A row for each item, and one with no item for a user who has none."""
    words, starts, sizes, lines = _split(block)
    counts = np.maximum(sizes - 1, 1)
    items = np.arange(len(words))
    items[starts] = -1
    pair = np.repeat(starts, counts), np.delete(items, starts[sizes > 1])
    return Piece([take(words, pair[n]) for n in positions], lambda row: f"line {lines.repeat(counts)[row]}")
