"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import one_array, to_numpy
from fuserec.errors import FuserecError
from fuserec.io.escaping import unescape_cells
from fuserec.io.formats import spaced
from fuserec.io.formats.quoting import refuse_swallowed_rows, row_pattern, whole_rows
from fuserec.io.header import TITLE_ROWS, Request, usual_width
from fuserec.io.table import SAMPLE_ROWS, Parse, Piece, Table
from fuserec.io.text import Block

_KINDS = {"\t": "tab", "::": "'::'", ",": "comma", ";": "semicolon", "|": "pipe"}
_UNIT = "\x1f"  # stands in for "::", as parsers take one character
_OURS = {"user_id", "item_id", "score", "rank"}  # the files that we write have escapes to undo


def open_table(first: Block, blocks: Iterable[Block], name: str, request: Request) -> Table:
    """A table of separated cells, or of words if no separator is found.

    Args:
        first: The first block that is not blank.
        blocks: That one and the rest.
        name: What messages call the file.
        request: The options, and how a header is known.
    """
    head = first.text[: csv.field_size_limit()]
    whole_lines = head[: head.rfind(b"\n") + 1]
    text = (whole_lines or head).decode(errors="ignore")
    separator = _separator(text, name, request)
    if separator == " ":
        return spaced.open_table(first, blocks, name, request)
    quotes = _has_quotes(separator, request)
    rows, last_lines = _first_rows(text, separator, quotes, SAMPLE_ROWS)
    header, sample, start, skipped = request.top(rows, name)
    if separator == "\t" and header is None and request.is_log and spaced.mixes_tabs(sample, request):
        return spaced.open_table(first, blocks, name, request)
    if header and sample and all(row[len(header) :] == [""] for row in sample):
        header.append("")  # every row but the header ends with a separator
    lines_above = last_lines[start - 1] if start else 0
    top_row = start - 1 if header else start
    top_line = text.split("\n")[last_lines[top_row] - 1]
    padded = top_line.count(separator) == top_line.count(separator + " ")
    byte = (_UNIT if separator == "::" else separator).encode()
    escaped, doubts_quotes = set(header or ()) >= _OURS, quotes and request.options.quotes is None
    parser = _Parser(name, byte, quotes, len(header or sample[0]), escaped, doubts_quotes)

    if doubts_quotes and request.is_log:  # before the sample misleads
        refuse_swallowed_rows(Block(whole_lines, first.line), byte, parser.width, name)

    def prepared() -> Iterator[Block]:
        for block in blocks:
            skip = lines_above if block is first else 0
            body = block.text.split(b"\n", skip)[-1]
            if separator == "::":
                body = body.replace(b"::", byte)
            if padded and quotes:  # Arrow sees a quote only straight after the separator
                body = body.replace(byte + b' "', byte + b'"')
            if body:
                yield Block(body, block.line + skip)

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        for block in whole_rows(prepared(), byte, name) if quotes else prepared():
            yield partial(parser.parse, block, positions)

    kind = f"{_KINDS.get(separator, repr(separator))}-separated"
    return Table(name, kind, header, sample, load, skipped, {"separator": separator, "quotes": quotes})


def _has_quotes(separator: str, request: Request) -> bool:
    quotes = request.options.quotes
    if quotes is None and separator == request.like.get("separator"):
        quotes = request.like.get("quotes")
    return quotes is not False and separator != "::"


class _Fit(NamedTuple):
    """How well a separator fits a file, with the weightiest sign first."""

    finds_header: bool
    even_rows: float
    """The share of rows that have the usual width."""
    rare_in_cells: bool
    """Commas turn up in titles and decimals, and tabs only between cells."""
    remembered: bool
    width: int


def _separator(text: str, name: str, request: Request) -> str:
    options = request.options
    if options.format in ("adjacency", "triples"):
        return " "
    if options.separator:
        return "\t" if options.separator == "tab" else options.separator
    if options.format == "tsv":
        return "\t"
    remembered = request.like.get("separator")
    fits = {}
    for separator in (*_KINDS, remembered):
        if separator and separator in text:
            rows, _ = _first_rows(text, separator, _has_quotes(separator, request), 4 * TITLE_ROWS)
            width, share = usual_width(rows)
            finds_header = request.named_row(rows) is not None
            fits[separator] = _Fit(
                finds_header, share, separator in ("\t", "::"), separator == remembered, width
            )
    best = max(fits.values(), default=None)
    if best is None or not (best.finds_header or best.even_rows > 0.3):
        return "," if options.format == "csv" else " "
    tied = [separator for separator, fit in fits.items() if fit == best]
    if len(tied) > 1:
        raise FuserecError(f"{name} splits as well at {tied[0]!r} as at {tied[1]!r}: pass --separator.")
    return tied[0]


def _first_rows(text: str, separator: str, quotes: bool, count: int) -> tuple[list[list[str]], list[int]]:
    """Some rows, and the count of lines up to the end of each."""
    if separator == "::":
        text, separator = text.replace("::", _UNIT), _UNIT
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in islice(reader, count)]
    return [row for row, _ in rows], [line for _, line in rows]


@dataclass(frozen=True)
class _Parser:
    name: str
    separator: bytes
    quotes: bool
    width: int
    escaped: bool
    doubts_quotes: bool

    def parse(self, block: Block, positions: Sequence[int]) -> Piece:
        columns = self._columns(block, positions, strict=False)
        if (
            self.doubts_quotes
            and b'"' in block.text
            and (not columns or len(columns[0]) < block.count_lines())
        ):
            refuse_swallowed_rows(block, self.separator, self.width, self.name)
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
            hint = " If each line is a user and their items, pass --format adjacency."
            raise FuserecError(
                f"{self.name}, {self._where(block, row.number - 1)}: expected {self.width} cells but found "
                f"{row.actual_columns}. The file may be cut short, or a cell may lack its quotes."
                + (hint if self.separator == b"\t" else "")
            ) from None
        return [one_array(table[names[n]]) for n in positions]

    def _where(self, block: Block, row: int) -> str:
        rows = re.finditer(row_pattern(self.separator) if self.quotes else rb".*\n", block.text)
        starts = [found.start() for found in rows if found[0] != b"\n"]
        above = block.text.count(b"\n", 0, starts[min(row, len(starts) - 1)])
        return f"line {block.line + above}"


def _may_have_blank_row(columns: Sequence[pa.Array]) -> bool:
    short = np.ones(len(columns[0]), bool)
    for column in columns:
        short &= to_numpy(pc.binary_length(column)) <= 1
        if not short.any():
            return False
    return True
