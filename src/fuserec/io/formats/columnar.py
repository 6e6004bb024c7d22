"""Sources that come in typed columns: Parquet files, data frames and sparse matrices."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any

import pyarrow as pa

from fuserec.data.arrow import one_array, text_array, to_arrow
from fuserec.errors import FuserecError
from fuserec.io.table import METADATA_KEY, PIECE_ROWS, SAMPLE_ROWS, BadValue, Parse, Piece, Saved, Table
from fuserec.io.values import as_text

Batches = Callable[[Sequence[int]], Iterable[Sequence[pa.Array]]]


def open_parquet(file: IO[bytes], name: str) -> Table:
    from pyarrow import parquet

    reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    names = reader.schema_arrow.names

    def batches(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        wanted = [names[n] for n in positions]
        for batch in reader.iter_batches(PIECE_ROWS, columns=list(dict.fromkeys(wanted)), use_threads=False):
            batch.validate(full=True)
            yield [batch.column(batch.schema.names.index(key)) for key in wanted]

    first = next(reader.iter_batches(SAMPLE_ROWS, use_threads=False), None)
    return _table(name, "Parquet", names, first.columns if first else [], batches)._replace(
        saved=_saved(reader.schema_arrow, name)
    )


def _saved(schema: pa.Schema, name: str) -> Saved | None:
    text = (schema.metadata or {}).get(METADATA_KEY)
    try:
        return None if text is None else Saved(**json.loads(text))
    except (ValueError, TypeError):
        raise FuserecError(f"{name} is damaged: its metadata cannot be read.") from None


def open_object(source: Any) -> Table:
    """A pandas, polars or Arrow table, or a SciPy matrix with a row for each user."""
    if hasattr(source, "tocoo") and source.ndim == 2:
        entries = source.tocoo()
        if entries.dtype.kind == "c" or entries.dtype.itemsize > 8:
            raise FuserecError(f"Cannot read a matrix of {entries.dtype}: convert it to float64.")
        arrays = [entries.row, entries.col, entries.data, entries.data]
        header = ["user", "item", "rating", "quantity"]
        return _table("the matrix", "sparse", header, [], _in_slices(lambda n: to_arrow(arrays[n])))
    import narwhals

    try:
        frame = narwhals.from_native(pa.table(source) if isinstance(source, pa.RecordBatch) else source)
    except narwhals.exceptions.DuplicateError:
        raise FuserecError("The table has two columns with one name.") from None
    except TypeError:
        raise FuserecError(
            f"Cannot read a {type(source).__name__}: pass a path, a list of paths, "
            "a pandas, polars or Arrow table, or a two-dimensional SciPy sparse matrix."
        ) from None
    whole = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    names = list(whole.columns)

    def column(position: int, rows: int | None = None) -> pa.Array:
        series = whole.get_column(names[position])[:rows]
        try:
            return series.to_arrow()
        except (pa.ArrowException, OverflowError, UnicodeError):  # Python objects of mixed or vast kinds
            cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
            return text_array("" if missing else str(cell) for cell, missing in cells)

    first = [one_array(column(position, SAMPLE_ROWS)) for position in range(len(names))]
    return _table(
        "the table", type(source).__name__, [str(name) for name in names], first, _in_slices(column)
    )


def _in_slices(column: Callable[[int], pa.Array]) -> Batches:
    def batches(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        columns = [column(position) for position in positions]
        for start in range(0, len(columns[0]), PIECE_ROWS):
            # Copies, since a bare slice would bring the whole column's text along.
            yield [pa.concat_arrays([one_array(values.slice(start, PIECE_ROWS))]) for values in columns]

    return batches


def _table(name: str, kind: str, header: Sequence[str], first: Sequence[pa.Array], batches: Batches) -> Table:
    if not header:
        raise FuserecError(f"There are no columns in {name}.")

    def load(positions: Sequence[int]) -> Iterator[Parse]:
        start = 1
        for columns in batches(positions):
            yield partial(Piece, columns, partial(_where, start))
            start += len(columns[0])

    return Table(name, kind, header, list(zip(*map(_as_sample, first), strict=True)), load, is_text=False)


def _as_sample(cells: pa.Array) -> list[str]:
    try:
        return list(
            as_text(cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells).to_pylist()
        )
    except BadValue:
        return [""] * len(cells)


def _where(start: int, row: int) -> str:
    return f"row {start + row}"
