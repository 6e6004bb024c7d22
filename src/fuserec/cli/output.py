"""Write results to a file, a pipe or a terminal."""

import io
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from fuserec.errors import FuserecError
from fuserec.files import naming_failures, replacing
from fuserec.io.escaping import escape_cells, printable

Records = Sequence[Mapping[str, Any]]


def write(tables: Iterable[pa.Table], path: Path | None) -> None:
    """Stream tables of one schema to a file, which appears only when it is complete.

    With no path they go to standard output: aligned on a terminal, and as CSV otherwise.
    """
    if path is None and sys.stdout.isatty():
        _print_aligned(batch.to_pylist() for batch in _batches(tables))
    elif path is None:
        sys.stdout.flush()
        _write_csv(_batches(tables), sys.stdout.buffer)
        sys.stdout.flush()
    else:
        writer = _writer_for(path)
        # Resolved, so as to write through a link and not over it.
        with naming_failures(path), replacing(path.resolve()) as partial, partial.open("wb") as file:
            writer(_batches(tables), file)


def show(rows: Records) -> None:
    """Print a few rows with the same keys as an aligned table."""
    _print_aligned([rows])


def _writer_for(path: Path) -> Callable[[Iterator[pa.RecordBatch], BinaryIO], None]:
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".jsonl": _write_jsonl}
    if path.is_dir():
        raise FuserecError(f"Cannot write to {path}: it is a folder.")
    if path.suffix.lower() not in writers:
        raise FuserecError(f"Cannot write to {path}: the name must end in .csv, .parquet or .jsonl.")
    if not path.parent.is_dir():
        raise FuserecError(f"Cannot write to {path}: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise FuserecError(f"Cannot write to {path}: the folder is read-only.")
    return writers[path.suffix.lower()]


def _batches(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    """Pieces of bounded size. An empty table gives an empty piece, so that its columns are still written."""
    for table in tables:
        empty = pa.record_batch([pa.nulls(0, field.type) for field in table.schema], schema=table.schema)
        yield from table.to_batches(max_chunksize=1 << 17) or [empty]


def _write_csv(batches: Iterator[pa.RecordBatch], file: BinaryIO) -> None:
    from pyarrow import csv

    for number, batch in enumerate(batches):
        if number == 0:
            file.write(",".join(batch.schema.names).encode() + b"\n")
        columns = [
            escape_cells(c) if c.type in (pa.string(), pa.large_string()) else c for c in batch.columns
        ]
        # Arrow quotes every text or none, and refuses the second where a value needs quotes.
        for quoting in ("none", "needed"):
            text = io.BytesIO()
            options = csv.WriteOptions(include_header=False, quoting_style=quoting, batch_size=1 << 14)
            try:
                csv.write_csv(pa.record_batch(columns, batch.schema.names), text, options)
                break
            except pa.ArrowInvalid:
                if quoting == "needed":
                    raise
        file.write(text.getbuffer())


def _write_parquet(batches: Iterator[pa.RecordBatch], file: BinaryIO) -> None:
    from pyarrow import parquet

    first = next(batches, pa.record_batch([], names=[]))
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _write_jsonl(batches: Iterator[pa.RecordBatch], file: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for batch in batches:
        # Through text, so that a float32 0.1 is not written as 0.10000000149011612.
        columns = [
            c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in batch.columns
        ]
        rows = pa.record_batch(columns, batch.schema.names).to_pylist()
        file.write("".join(encode(row) + "\n" for row in rows).encode())


def _print_aligned(pages: Iterable[Records]) -> None:
    """Text to the left and numbers to the right. Columns widen if a later page needs it."""
    from rich.cells import cell_len

    widths: dict[str, int] = {}
    for rows in filter(None, pages):
        heading = [] if widths else [{name: name for name in rows[0]}]
        columns = []
        for name in rows[0]:
            cells = _cells([row.get(name) for row in (*heading, *rows)])
            width = widths[name] = max(widths.get(name, 0), *map(cell_len, cells))
            right = not any(isinstance(row.get(name), str) for row in rows)
            gaps = (" " * (width - cell_len(cell)) for cell in cells)
            columns.append(
                [gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
            )
        text = "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _cells(values: Sequence[Any]) -> list[str]:
    """Numbers get four decimals, or as many as show three digits of the largest."""
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0)
    places = 2 - math.floor(math.log10(largest)) if 0 < largest < 0.01 else 4
    return [
        f"{value:.{places}f}" if isinstance(value, float) else "" if value is None else printable(str(value))
        for value in values
    ]
