"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import one_array, to_numpy
from fuserec.errors import FuserecError
from fuserec.io.escaping import unescape_cells
from fuserec.io.formats import spaced
from fuserec.io.formats.quoting import row_ends, whole_rows
from fuserec.io.header import Request, usual_width
from fuserec.io.table import SAMPLE_ROWS, Parse, Piece, Table
from fuserec.io.text import Block

_KINDS = {"\t": "tab", "::": "'::'", ",": "comma", ";": "semicolon", "|": "pipe"}
_UNIT = "\x1f"  # stands in for "::", as parsers take one character
_OURS = {"user_id", "item_id", "score", "rank"}  # the files that we write have escapes to undo


def open_table(first: Block, blocks: Iterable[Block], name: str, request: Request) -> Table:
    head = first.text[: csv.field_size_limit()]
    text = (head[: head.rfind(b"\n") + 1] or head).decode(errors="ignore")
    separator = _separator(text, name, request)
    if separator == " ":
        return spaced.open_table(first, blocks, name, request)
    quotes = _has_quotes(separator, request)
    rows, last_lines = _first_rows(text, separator, quotes)
    header, sample, start, skipped = request.top(rows, name)
    if separator == "\t" and header is None and request.is_log and spaced.follows_tab(sample, name, request):
        return spaced.open_table(first, blocks, name, request)
    if header and sample and all(row[len(header) :] == [""] for row in sample):
        header.append("")  # every row but the header ends with a separator
    above = last_lines[start - 1] if start else 0
    top_line = text.split("\n")[last_lines[start - bool(header)] - 1]
    padded = top_line.count(separator) == top_line.count(separator + " ")
    single = (_UNIT if separator == "::" else separator).encode()
    parser = _Parser(name, single, quotes, len(header or sample[0]), escaped=set(header or ()) >= _OURS)

    def prepared() -> Iterator[Block]:
        for block in blocks:
            body, skip = block.text, above if block is first else 0
            body = body.split(b"\n", skip)[-1]
            if separator == "::":
                body = body.replace(b"::", single)
            if padded and quotes:  # Arrow sees a quote only straight after the separator
                body = body.replace(single + b' "', single + b'"')
            if body:
                yield Block(body, block.line + skip)

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        for block in whole_rows(prepared(), single, name) if quotes else prepared():
            yield partial(parser.parse, block, positions)

    kind = f"{_KINDS.get(separator, repr(separator))}-separated"
    return Table(name, kind, header, sample, load, skipped, {"separator": separator, "quotes": quotes})


def _has_quotes(separator: str, request: Request) -> bool:
    quotes = request.options.quotes
    if quotes is None and separator == request.like.get("separator"):
        quotes = request.like.get("quotes")
    return quotes is not False and separator != "::"


def _separator(text: str, name: str, request: Request) -> str:
    options = request.options
    if options.format in ("adjacency", "triples"):
        return " "
    if options.separator or options.format == "tsv":
        return "\t" if options.separator in (None, "tab") else options.separator or ""
    ranks = {}
    remembered = request.like.get("separator", ",")
    for separator in filter(text.__contains__, [*_KINDS, remembered]):
        rows = _first_rows(text, separator, _has_quotes(separator, request))[0]
        width, share = usual_width(rows)
        # Commas turn up in titles and decimals, and tabs only between cells.
        is_rare_in_cells = separator in ("\t", "::")
        is_remembered = separator == request.like.get("separator")
        ranks[separator] = (
            request.named_row(rows) is not None,
            share,
            is_rare_in_cells,
            is_remembered,
            width,
        )
    best = max(ranks.values(), default=(False, 0.0))
    if not best[0] and not best[1] > 0.3:
        return "," if options.format == "csv" else " "
    if len(tied := [separator for separator, rank in ranks.items() if rank == best]) > 1:
        raise FuserecError(f"{name} splits as well at {tied[0]!r} as at {tied[1]!r}: pass --separator.")
    return tied[0]


def _first_rows(text: str, separator: str, quotes: bool) -> tuple[list[list[str]], list[int]]:
    """Some rows, and the count of lines up to the end of each."""
    if separator == "::":
        text, separator = text.replace("::", _UNIT), _UNIT
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    return [row for row, _ in rows], [line for _, line in rows]


@dataclass(frozen=True)
class _Parser:
    name: str
    separator: bytes
    quotes: bool
    width: int
    escaped: bool

    def parse(self, block: Block, positions: Sequence[int]) -> Piece:
        columns = self._columns(block, positions, strict=False)
        if columns is None or _may_have_blank_row(columns):
            blank = b'(?m)^(?:[ \t%s]|""(?!"))++$' % re.escape(self.separator)
            block = Block(re.sub(blank, b"", block.text), block.line)
            columns = self._columns(block, positions, strict=True) or []
        if self.escaped:
            columns = [unescape_cells(column) for column in columns]
        return Piece(columns, partial(self._where, block))

    def _columns(self, block: Block, positions: Sequence[int], strict: bool) -> list[pa.Array] | None:
        from pyarrow import csv as arrow

        misfits = []

        def stop(row: arrow.InvalidRow) -> str:
            misfits.append(row)
            return "error"

        names = [str(n) for n in range(self.width)]
        wanted = {names[n]: pa.string() for n in positions}
        try:
            table = arrow.read_csv(
                pa.BufferReader(block.text),
                arrow.ReadOptions(column_names=names, use_threads=False, block_size=len(block.text) + 1),
                arrow.ParseOptions(
                    delimiter=self.separator.decode(),
                    quote_char=self.quotes and '"',
                    invalid_row_handler=stop if strict else None,
                ),
                arrow.ConvertOptions(column_types=wanted, include_columns=list(wanted), check_utf8=False),
            )
        except pa.ArrowInvalid:
            if not strict:
                return None
            if not misfits:
                raise
            row = misfits[0]
            raise FuserecError(
                f"{self.name}, {self._where(block, row.number - 1)}: expected {self.width} cells but found "
                f"{row.actual_columns}. The file may be cut short, or a cell may lack its quotes."
                + " If each line is a user and their items, pass --format adjacency."
                * (self.separator == b"\t")
            ) from None
        return [one_array(table[names[n]]) for n in positions]

    def _where(self, block: Block, row: int) -> str:
        if not self.quotes:
            block = Block(block.text.replace(b'"', b"'"), block.line)
        lines, ends = row_ends(block, self.separator, self.name)
        first_lines = np.r_[block.line, lines[:-1] + 1][np.diff(ends, prepend=-1) > 1]
        return f"line {first_lines[min(row, len(first_lines) - 1)]}"


def _may_have_blank_row(columns: Sequence[pa.Array]) -> bool:
    short = np.ones(len(columns[0]), bool)
    for column in columns:
        short &= to_numpy(pc.binary_length(column)) <= 1
        if not short.any():
            return False
    return True
