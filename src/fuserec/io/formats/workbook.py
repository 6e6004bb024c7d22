"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.data.arrow import one_array, take, text_scalar, to_numpy
from fuserec.data.ids import PADDING
from fuserec.errors import FuserecError
from fuserec.io.header import Request
from fuserec.io.table import SAMPLE_ROWS, Parse, Piece, Table, shorten


def open_sheets(content: bytes, name: str, request: Request) -> list[Table]:
    try:
        import fastexcel
    except ImportError:
        raise FuserecError(f"Reading {name} needs an extra: pip install 'fuserec[excel]'") from None

    wanted = request.options.sheet
    try:
        book = fastexcel.read_excel(content)
        if wanted is None and request.like.get("sheet") in ("all", *book.sheet_names):
            wanted = request.like["sheet"]
        if wanted not in (None, "all", *book.sheet_names):
            raise FuserecError(f"{name} has no sheet {wanted!r}, only {_listing(book.sheet_names)}.")
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string", eager=True)
            for title in ([wanted] if wanted in book.sheet_names else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise FuserecError(f"{name} is damaged: {str(error).splitlines()[0]}") from None
    sheets = {title: cells for title, cells in sheets.items() if cells.num_rows}
    if not sheets:
        raise FuserecError(f"{name} is empty.")
    if wanted is None:  # a sheet of notes beside the log needs no choice
        logs = {title: cells for title, cells in sheets.items() if request.named_row(_top(cells)) is not None}
        sheets = logs or sheets
    if len(sheets) > 1 and wanted is None:
        raise FuserecError(
            f"{name} has the sheets {_listing(list(sheets))}: pass --sheet NAME or --sheet all."
        )
    return [_table(cells, f"{name}, sheet {shorten(title)}", request) for title, cells in sheets.items()]


def _table(cells: pa.RecordBatch, name: str, request: Request) -> Table:
    columns = [one_array(column).fill_null(text_scalar("")) for column in cells.columns]
    header, sample, start, skipped = request.top(_top(cells), name)
    filled = np.flatnonzero(sum(to_numpy(pc.binary_length(pc.utf8_trim(c, PADDING))) for c in columns))
    filled = filled[filled >= start]

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        yield partial(Piece, [take(columns[n], filled) for n in positions], lambda n: f"row {filled[n] + 1}")

    return Table(name, "workbook", header, sample, load, skipped)


def _top(cells: pa.RecordBatch) -> list[list[str]]:
    return [[cell or "" for cell in row.values()] for row in cells[:SAMPLE_ROWS].to_pylist()]


def _listing(titles: Sequence[str]) -> str:
    return ", ".join(map(shorten, titles))
