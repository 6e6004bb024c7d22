"""Write tables of results as CSV, Parquet or JSON Lines."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from fuserec.errors import FuserecError
from fuserec.files import naming_failures, replacing
from fuserec.io.escaping import escape_cells


def write(tables: Iterable[pa.Table], path: Path) -> None:
    """Stream tables to a file, which appears only when it is complete.

    Args:
        tables: All with one schema.
        path: Its ending chooses the format.
    """
    check_destination(path)
    # Resolved, so as to write through a link and not over it.
    with naming_failures(path), replacing(path.resolve()) as partial, partial.open("wb") as file:
        _WRITERS[path.suffix.lower()](tables, file)


def check_destination(path: Path) -> None:
    """Refuse a `path` that `write` could not write to."""
    if path.is_dir():
        raise FuserecError(f"Cannot write to {path}: it is a folder.")
    if path.suffix.lower() not in _WRITERS:
        raise FuserecError(f"Cannot write to {path}: the name must end in .csv, .parquet or .jsonl.")
    if not path.parent.is_dir():
        raise FuserecError(f"Cannot write to {path}: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise FuserecError(f"Cannot write to {path}: the folder is read-only.")


def batches(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    """`tables` in pieces of bounded size. An empty table gives an empty piece, which has its columns."""
    for table in tables:
        empty = pa.record_batch([pa.nulls(0, field.type) for field in table.schema], schema=table.schema)
        yield from table.to_batches(max_chunksize=1 << 17) or [empty]


def write_csv(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write CSV in which no text can act as a spreadsheet's formula.

    Args:
        tables: All with one schema.
        file: An open file or pipe.
    """
    for number, batch in enumerate(batches(tables)):
        if number == 0:
            file.write(",".join(batch.schema.names).encode() + b"\n")
        columns = [escape_cells(column) if _is_text(column) else column for column in batch.columns]
        inert = pa.record_batch(columns, batch.schema.names)
        # Arrow quotes every text or none, and refuses the second where a value needs quotes.
        try:
            file.write(_csv_rows(inert, "none"))
        except pa.ArrowInvalid:
            file.write(_csv_rows(inert, "needed"))


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _csv_rows(batch: pa.RecordBatch, quoting: str) -> memoryview:
    from pyarrow import csv

    text = io.BytesIO()
    csv.write_csv(
        batch, text, csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=1 << 14)
    )
    return text.getbuffer()


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    from pyarrow import parquet

    pieces = batches(tables)
    first = next(pieces, pa.record_batch([], names=[]))
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], pieces):
            writer.write_batch(batch)


def _write_jsonl(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for batch in batches(tables):
        rows = pa.record_batch(list(map(_widened, batch.columns)), batch.schema.names).to_pylist()
        file.write("".join(encode(row) + "\n" for row in rows).encode())


def _widened(column: pa.Array) -> pa.Array:
    """Through text, so that a float32 0.1 is not written as 0.10000000149011612."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


_WRITERS: dict[str, Callable[[Iterable[pa.Table], BinaryIO], None]] = {
    ".csv": write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_jsonl,
}
